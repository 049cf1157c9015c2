//! Searches the Rust source of a game of plain functions (from `tickscope::watch`), so that a report can point at a
//! function's definition, or at the call that makes its replays differ. That is a call to the world outside, such as
//! `rand::random()` or `Instant::now()`, which does not go through `tickscope::ask` to have its result recorded.
//!
//! The search matches text and does not parse Rust, so it gives no answer if a name is ambiguous.

use std::path::Path;

use crate::error::Place;
use crate::files;
use crate::sim::Function;

/// No special advice: the call can simply be wrapped in `ask`.
const ASK: Option<&str> = None;
const OWN_GENERATOR: Option<&str> = Some(
    "keep a seeded generator in the state, or draw each number through `ask`, as in \
     `tickscope::ask(\"roll\", || rand::random::<f32>())`",
);
const OWN_CLOCK: Option<&str> = Some(
    "add up `dt` in the state, or read the clock through `ask`, as in \
     `tickscope::ask(\"clock\", || started.elapsed().as_secs_f64())`",
);
/// The names of common calls that give another result in each run, and the advice if `ask` cannot wrap them.
const OUTSIDE_CALLS: [(&str, Option<&str>); 14] = [
    ("gen_range", ASK),
    ("random", ASK),
    ("random_range", ASK),
    ("random_bool", ASK),
    ("rand", ASK),
    ("fastrand", ASK),
    ("get_time", ASK),
    ("get_frame_time", ASK),
    ("read_to_string", ASK),
    ("SystemTime::now", ASK),
    ("thread_rng", OWN_GENERATOR),
    ("rand::rng", OWN_GENERATOR),
    ("Instant::now", OWN_CLOCK),
    (".elapsed", OWN_CLOCK),
];

/// The Rust files of the game's package, each with its name and its text.
pub struct Sources(Vec<(String, String)>);

/// A function's definition: the index of its file, and where its name and its last brace are.
#[derive(Clone, Copy, PartialEq)]
struct Definition {
    file: usize,
    start: usize,
    end: usize,
}

fn is_in_a_name(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// The offset just past the bracket that closes the first `open` at or after `from`.
fn past_brackets(text: &str, from: usize, [open, close]: [char; 2]) -> Option<usize> {
    let mut depth = 0;
    text[from..].char_indices().find_map(|(at, letter)| {
        depth += i32::from(letter == open) - i32::from(letter == close);
        (letter == close && depth == 0).then_some(from + at + 1)
    })
}

/// The calls in a function's body that are not in a comment or a line with `ask`. Each has its offset and its path,
/// which for a method begins with a dot.
fn calls(text: &str, body: Definition) -> impl Iterator<Item = (usize, &str)> {
    // The first bracket is that of the function's own parameters.
    text[body.start..body.end].match_indices('(').skip(1).filter_map(move |(at, _)| {
        let before = &text[..body.start + at];
        // Skip a turbofish, as in `random::<f32>()`.
        let before = before.strip_suffix('>').and_then(|head| head.rsplit_once("::<")).map_or(before, |(path, _)| path);
        let rest = before.trim_end_matches(|letter| is_in_a_name(letter) || letter == ':');
        let start = rest.strip_suffix('.').unwrap_or(rest).len();
        let line = rest.rsplit('\n').next()?;
        (!line.contains("//") && !line.contains("ask(") && start < before.len()).then(|| (start, &before[start..]))
    })
}

impl Sources {
    /// Reads the files around the one that lists `function`. There are none if the game does not run in its own folder.
    pub fn around(function: &Function) -> Self {
        let Some(home) = files::find_source(function.home.file(), None) else { return Self(Vec::new()) };
        let working_folder = std::env::current_dir().unwrap_or_default();
        let home = home.strip_prefix(working_folder).unwrap_or(&home);
        Self(files::rust_files(home.ancestors().find(|folder| folder.ends_with("src")).unwrap_or(home)))
    }

    /// The one definition of the function with this path, such as `game::player::update` or `Enemy::new`.
    fn definition(&self, path: &str) -> Option<Definition> {
        let mut steps = path.trim_start_matches('.').rsplit("::");
        let heading = format!("fn {}", steps.next()?);
        // The type or the module that it is in.
        let owner = steps.next().unwrap_or_default();
        let mut candidates = Vec::new();
        for (file, (_, text)) in self.0.iter().enumerate() {
            let is_whole_name = |(at, _): &(usize, &str)| text[at + heading.len()..].starts_with(['(', '<']);
            for (at, _) in text.match_indices(&heading).filter(is_whole_name) {
                let start = at + "fn ".len();
                candidates.extend(past_brackets(text, at, ['{', '}']).map(|end| Definition { file, start, end }));
            }
        }
        // In `game::update`, the owner is the crate, which no file is named after.
        let is_at_the_root = steps.next().is_none() && self.0.iter().all(|(name, _)| !name.contains(owner));
        // Of several with this name, keep those in the owner's `impl` block or in the owner's file.
        if candidates.len() > 1 {
            candidates.retain(|found| {
                let (name, text) = &self.0[found.file];
                let is_a_method =
                    text[..found.start].rsplit('\n').next().is_some_and(|line| line.starts_with([' ', '\t']));
                let block = text[..found.start].rsplit_once("\nimpl").and_then(|(_, block)| block.split('{').next());
                match block.filter(|_| is_a_method) {
                    Some(block) => block.split(|letter| !is_in_a_name(letter)).any(|word| word == owner),
                    None if is_at_the_root => name.ends_with("main.rs") || name.ends_with("lib.rs"),
                    None => Path::new(name).with_extension("").iter().any(|step| step == owner),
                }
            });
        }
        if let [only] = candidates[..] { Some(only) } else { None }
    }

    fn place(&self, file: usize, offset: usize) -> Place {
        Place::of(&self.0[file].0.as_str().into(), &self.0[file].1, offset)
    }

    pub fn place_of(&self, function: &Function) -> Option<Place> {
        self.definition(function.path).map(|found| self.place(found.file, found.start))
    }

    /// Where `function`, or one that it calls, reads the world outside directly, and the advice for that.
    pub fn outside_call(&self, function: &Function) -> Option<(Place, String)> {
        // This is a breadth-first search of the game's own functions. It ends when `reached` runs out.
        let mut reached = vec![self.definition(function.path)?];
        for next in 0.. {
            let body = *reached.get(next)?;
            let text = &self.0[body.file].1;
            for (start, path) in calls(text, body) {
                let is_named = |name: &str| path == name || path.split("::").any(|step| step == name);
                let known =
                    OUTSIDE_CALLS.iter().rfind(|(name, _)| is_named(name) || path.ends_with(&format!("::{name}")));
                if let Some(callee) = self.definition(path).filter(|_| !path.contains("rand::")) {
                    if !reached.contains(&callee) {
                        reached.push(callee);
                    }
                } else if let Some((_, advice)) = known {
                    let call = &text[start..past_brackets(text, start, ['(', ')'])?];
                    let call = call.split_whitespace().collect::<Vec<&str>>().join(" ");
                    let name = path.rsplit("::").next()?;
                    let wrapped = format!("write `tickscope::ask(\"{name}\", || {call})`");
                    let advice = format!("`{call}` gives another result in each run: {}", advice.unwrap_or(&wrapped));
                    return Some((self.place(body.file, start), advice));
                }
            }
        }
        None
    }
}

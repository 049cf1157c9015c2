//! Tests of reading scenes, saves and recordings, and of saving a scene with its comments kept. Most try seeded random
//! input; set `TICKSCOPE_FUZZ_SECONDS` to run those for longer.

use std::time::{Duration, Instant};

use super::{Allow, Edit, FindingKind, Scene};
use crate::files::{self, LineEnds};
use crate::own_loop;
use crate::sim::{Clock, EntityOptions, EntitySpec, Kinds, TaskOptions, TaskSpec, Tier, period};
use crate::value::{EntityId, Name, Value, mix, parse};

const SCENE: &str = include_str!("../../tests/format1/scene.ron");
const SAVE: &str = include_str!("../../tests/format1/save.ron");
const RECORDING: &str = include_str!("../../tests/format1/recording.ron");

/// A seeded source of random values, edits and damage.
struct Dice(u64);

impl Dice {
    fn below(&mut self, sides: usize) -> usize {
        self.0 = mix(self.0, 0);
        (self.0 % sides.max(1) as u64) as usize
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    fn text(&mut self) -> Name {
        let pieces = ["a", "Ω", "\"", "#", "\"#", "\\", "\n", "\r", "\u{1b}", "//", "/*", " ", ",", ")", "None", "東"];
        (0..self.below(5)).map(|_| self.pick(&pieces)).collect()
    }

    /// Any value that a script's state may hold.
    fn value(&mut self, depth: usize) -> Value {
        match self.below(if depth == 0 { 6 } else { 8 }) {
            0 => Value::Int(self.pick(&[0, -7, i64::MIN, i64::MAX])),
            1 => Value::Float(f64::from_bits(mix(self.0, 1))),
            2 => Value::Float(self.pick(&[0.0, -0.0, 4.0, f64::NAN, f64::NEG_INFINITY])),
            3 => Value::Str(self.text()),
            4 => self.pick(&[Value::None, Value::Bool(true)]),
            5 => Value::Id(EntityId::from_key(self.0)),
            6 => Value::List((0..self.below(4)).map(|_| self.value(depth - 1)).collect()),
            _ => self.state(depth - 1),
        }
    }

    fn state(&mut self, depth: usize) -> Value {
        let field = |nth: usize| {
            (format!("{}{nth}", if self.below(4) == 0 { self.text() } else { "f".into() }).into(), self.value(depth))
        };
        Value::Struct((0..=depth).map(field).collect())
    }

    fn edit(&mut self, scene: &Scene) -> Edit {
        let entities: Vec<Name> =
            scene.setup.entities.iter().map(|entity| entity.name.clone()).chain(["hero".into()]).collect();
        let entity = self.pick(&entities);
        let task = self.pick(&["nest", "count", "render", "input"]).into();
        let new = format!("n{}", self.below(999));
        match self.below(13) {
            0 => Edit::SetField {
                name: entity,
                path: self.pick(&["x", "pos.y", "seen", "extra"]).into(),
                value: self.value(2),
            },
            1 => Edit::SetTier { name: entity, tier: self.pick(&Tier::ALL) },
            2 => Edit::SetEnabled { name: self.pick(&[entity, task]), enabled: self.below(2) == 0 },
            3 => Edit::SetSort { name: self.pick(&[entity, task]), sort: self.pick(&[None, Some(0), Some(-4)]) },
            4 => Edit::SetTiming {
                name: task,
                delay: self.pick(&[None, Some(0.5)]),
                every: self.pick(&[None, Some(2.0)]),
                fixed: false,
            },
            5 | 6 => {
                Edit::Move { names: vec![entity], before: Some(self.pick(&entities)).filter(|_| self.below(3) > 0) }
            }
            7 => Edit::AddEntity(Box::new(EntitySpec::new(&new, "Moth", self.state(2), &EntityOptions::new()))),
            8 => Edit::AddTask(Box::new(TaskSpec::new(&new, "Count", self.state(1), &TaskOptions::new()))),
            9 => Edit::Remove(self.pick(&[entity, task])),
            10 => Edit::SetClock(Clock { max_dt: self.pick(&[None, Some(0.05), Some(0.2)]), ..scene.setup.clock }),
            11 => Edit::SetScript { kind: self.pick(&["Moth", "New"]).into(), source: self.text() },
            _ => Edit::Allow(Allow { finding: FindingKind::LostWrite, names: vec![self.text()], why: self.text() }),
        }
    }

    fn mutate(&mut self, bytes: &mut Vec<u8>) {
        let syntax =
            ["(", ")", "[", "]", "{", "}", ",", ":", "\"", "r#\"", "/*", "//", "\n", "\\", "-", "None", "Some("];
        let numbers = ["NaN", "1e999", "0", "-1", "18446744073709551615", "4e9", "0.000000001"];
        let others = ["é", "“", "'", "killed: 0,", "count: 2,", "sort: 1,", "running: (),", "End\n"];
        let tokens = [&syntax[..], &numbers, &others].concat();
        let (at, length) = (self.below(bytes.len()), self.below(12));
        let range = at..bytes.len().min(at + length);
        let number = bytes[at..].iter().position(u8::is_ascii_digit).map(|offset| at + offset);
        match (self.below(7), number) {
            (0, _) => drop(bytes.drain(range)),
            (1, _) => drop(bytes.splice(at..at, self.pick(&tokens).bytes())),
            (2, _) => drop(bytes.splice(range, [self.below(256) as u8])),
            (3, _) => {
                let lines: Vec<Vec<u8>> = bytes.split_inclusive(|byte| *byte == b'\n').map(<[u8]>::to_vec).collect();
                let start = bytes[..at].iter().rposition(|byte| *byte == b'\n').map_or(0, |newline| newline + 1);
                bytes.splice(start..start, if lines.is_empty() { Vec::new() } else { self.pick(&lines) });
            }
            (_, Some(start)) => {
                let digits = bytes[start..].iter().take_while(|byte| byte.is_ascii_digit() || **byte == b'.').count();
                bytes.splice(start..start + digits, self.pick(&numbers).bytes());
            }
            _ => bytes.truncate(at),
        }
    }
}

/// Runs `case` with `count` seeds, or for as long as the environment asks.
fn for_seeds(count: u64, case: impl Fn(&mut Dice)) {
    let seconds = std::env::var("TICKSCOPE_FUZZ_SECONDS").ok().and_then(|text| text.parse().ok());
    let end = Instant::now() + Duration::from_secs(seconds.unwrap_or(0));
    let mut seed = 0;
    while seed < count || Instant::now() < end {
        crate::sim::guarded(|| case(&mut Dice(seed))).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        seed += 1;
    }
    println!("{seed} seeds");
}

fn kinds() -> Kinds {
    crate::stock::with_stock_kinds(Kinds::new())
}

fn read(text: &str) -> Scene {
    Scene::read("s", text.into(), LineEnds::default(), &kinds()).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// The scene with numbered comments in some of the places that RON allows them, outside scripts.
fn commented(dice: &mut Dice) -> (String, Vec<String>) {
    let (head, lists) = SCENE.split_once("    tasks:").expect("the scene lists tasks");
    let (mut text, mut comments) = (format!("{head}    tasks:"), Vec::new());
    let in_one_line = dice.below(4) == 0;
    for line in lists.lines() {
        let comment = format!("note {};", comments.len());
        let is_row = line.starts_with("        (");
        let written = match dice.below(5) {
            0 => format!("// {comment}\n{line}\n"),
            1 => format!("/* {comment} */ {line} "),
            2 if !is_row => format!("{line} // {comment}\n"),
            _ if in_one_line => line.trim().to_owned(),
            _ => format!("{line}\n"),
        };
        comments.extend(written.contains(&comment).then_some(comment));
        text += &written;
    }
    (text, comments)
}

#[test]
fn states_survive_a_save_and_are_ron() {
    for_seeds(200, |dice| {
        let mut scene = read(SCENE);
        scene.setup.entities[0].state = dice.state(3);
        let world = scene.start().unwrap();
        let text = scene.with_state_of(&world).unwrap().to_text().unwrap();
        ron::from_str::<serde::de::IgnoredAny>(&text).unwrap();
        let decoded = files::decode("s", text.as_bytes()).text;
        assert_eq!(read(&decoded).start().unwrap().hash(), world.hash(), "{text}");
    });
}

#[test]
fn edits_keep_every_comment_and_read_back_as_meant() {
    for_seeds(300, |dice| {
        let (text, comments) = commented(dice);
        let mut scene = read(&text);
        for _ in 0..dice.below(6) {
            dice.edit(&scene).apply_to_scene(&mut scene);
        }
        let written = scene.to_text().unwrap();
        assert!(super::splice::is_same(&read(&written).to_value().unwrap(), &scene.to_value().unwrap()), "{written}");
        assert!(comments.iter().all(|comment| written.contains(comment)), "{text}\nbecame\n{written}");
    });
}

#[test]
fn an_edit_changes_only_the_text_that_it_must() {
    let changed = |text: &str, edit: Edit| {
        let mut scene = read(text);
        assert!(edit.apply_to_scene(&mut scene));
        scene.to_text().unwrap()
    };
    let sort = |name: &str, sort| Edit::SetSort { name: name.into(), sort };
    assert_eq!(changed(SCENE, sort("nest", Some(4))), SCENE.replace("sort: 3,", "sort: 4,"));
    assert_eq!(changed(SCENE, sort("hero", None)), SCENE.replace("sort: 12, ", ""));
    assert_eq!(changed(SCENE, sort("statue", Some(1))), SCENE.replace("enabled: false)", "sort: 1, enabled: false)"));
    let unclamped = Edit::SetClock(Clock { max_dt: None, ..Clock::default() });
    assert_eq!(
        changed("(\n\tseed: 0x1F, // hex\n)", unclamped),
        "(\n\tseed: 0x1F, // hex\n\tclock: (max_dt: None),\n)"
    );
    let list = |first: &str, second: &str| format!("(entities: [\n  {first}\n  {second}\n])");
    let (a, b) = ("// about a\n  (name: a, kind: Patrol),", "(name: b, kind: Patrol), // about b");
    assert_eq!(changed(&list(a, b), Edit::Move { names: vec!["a".into()], before: None }), list(b, a));
}

#[test]
fn edits_are_made_in_place_whatever_a_variant_is_called() {
    let text = "Scene(entities: [(name: a, kind: Any, state: (mode: Idle))]) // kept";
    let one = || Value::Tuple(vec![Value::Int(1)]);
    let variants = [("lying-low", Value::Unit), ("lying-low", one()), ("None", Value::Unit), ("Some", one())];
    for (name, payload) in variants.into_iter().chain([("Empty", Value::Struct(Vec::new()))]) {
        let (mut scene, value) = (read(text), Value::variant(name, payload));
        assert!(
            Edit::SetField { name: "a".into(), path: "mode".into(), value: value.clone() }.apply_to_scene(&mut scene)
        );
        assert_eq!(scene.to_text().unwrap(), text.replace("Idle", &value.to_string()));
    }
}

#[test]
fn a_scene_with_only_comments_keeps_them() {
    let mut scene = read("Scene(\n    // to do\n)");
    scene.set_seed(3);
    assert_eq!(scene.to_text().unwrap(), "Scene(\n    seed: 3,\n    // to do\n)");
}

#[test]
fn a_file_written_afresh_keeps_the_old_text() {
    let scene = read(SCENE);
    let text = super::splice::afresh(SCENE, &scene.to_value().unwrap());
    assert!(read(&text) == scene && SCENE.lines().all(|line| text.contains(line)), "{text}");
}

#[test]
fn ids_of_a_removed_entity_are_written_as_dead_ones() {
    let mut scene = read(SCENE);
    assert!(Edit::Remove("guard".into()).apply_to_scene(&mut scene));
    let text = scene.to_text().unwrap();
    assert!(text.contains(&format!("friend: {:?}, ", EntityId::of("guard"))), "{text}");
    assert_eq!(read(&text), scene);
}

#[test]
fn mutated_scenes_saves_and_recordings_never_panic() {
    for_seeds(1500, |dice| {
        let mut bytes = dice.pick(&[SCENE, SAVE, RECORDING]).as_bytes().to_vec();
        (0..=dice.below(3)).for_each(|_| dice.mutate(&mut bytes));
        let outcome = own_loop::open_text("s", files::decode("s", &bytes), &kinds()).and_then(|mut opened| {
            opened.recording.journal.apply_edits(&mut opened.world);
            (0..8).try_for_each(|_| opened.world.step(period(20.0)))?;
            opened.recording.start.with_state_of(&opened.world)?.to_text()?;
            let mut scene = opened.recording.start;
            dice.edit(&scene).apply_to_scene(&mut scene);
            scene.to_text()
        });
        match outcome {
            Ok(text) => assert!(parse(&text, 0).is_ok(), "{text}"),
            Err(error) => {
                assert!(!error.message().contains("panicked"), "{error}\n{}", String::from_utf8_lossy(&bytes));
            }
        }
    });
}

//! Finds the completions that the Script panel offers for the word at the cursor: field names after a dot, and
//! functions elsewhere. It searches the text of the scripts and does not parse them.

use std::collections::BTreeMap;

use super::context::AppContext;
use crate::value::Value;

/// The scripting manual. The built-in function names are taken from the first column of its tables, so that there is no
/// second list to keep up to date.
const MANUAL: &str = include_str!("../../../docs/scripts.md");
const MOST_OFFERED: usize = 8;

/// One completion.
#[derive(Clone, Debug, PartialEq)]
pub struct Completion {
    /// The rest of the word, which is inserted at the cursor.
    pub rest: String,
    pub label: String,
}

fn is_in_a_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn first_word(text: &str) -> &str {
    &text[..text.find(|c| !is_in_a_word(c)).unwrap_or(text.len())]
}

/// The signatures of the functions that `sources` define, and then of those in the manual.
fn functions<'a>(sources: impl Iterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    let cells = MANUAL.lines().filter_map(|line| line.strip_prefix("| ")?.split(" | ").next());
    let listed = cells.flat_map(|cell| cell.split('`').skip(1).step_by(2));
    let defined =
        sources.flat_map(|source| source.split("fn ").skip(1)).filter_map(|rest| Some(&rest[..=rest.find(')')?]));
    // A bare name counts, as does a name followed by arguments.
    let is_a_function = |text: &&str| {
        !first_word(text).is_empty() && text[first_word(text).len()..].chars().next().is_none_or(|next| next == '(')
    };
    defined.chain(listed).filter(is_a_function)
}

/// The field names of `kind` (a type of entity or task), or of every kind if it is `None`. They come from the scene's
/// states, the selection's state, and the `defaults` and `this.name` uses in scripts. `text` is the script that is
/// being edited.
fn fields(app: &AppContext, kind: Option<&str>, text: &str) -> Vec<String> {
    let scene = app.document.scene();
    let declared = scene.setup.declared().map(|(_, kind, state)| (kind, state));
    let selected = app.snapshot.selection.inspected.iter().map(|inspected| (&inspected.actor.kind, &inspected.state));
    let states = declared
        .chain(selected)
        .filter(|(state_kind, state)| kind.is_none_or(|kind| *state_kind == kind) && matches!(state, Value::Struct(_)));
    let sources = scene.about.scripts.values().filter(|_| kind.is_none()).map(smol_str::SmolStr::as_str).chain([text]);
    let used = sources.flat_map(fields_in).map(str::to_owned);
    states.flat_map(|(_, state)| state.children().map(|(name, _)| name.to_string())).chain(used).collect()
}

/// The fields that a script uses as `this.name`, or gives a value in its `defaults`.
fn fields_in(source: &str) -> impl Iterator<Item = &str> {
    let word_is_followed_by = |text: &str, sign: char| text[first_word(text).len()..].starts_with(sign);
    let defaults = source.split_once("fn defaults").and_then(|(_, rest)| rest.split("fn ").next()).unwrap_or_default();
    let keys = defaults.split(['{', ',']).map(str::trim_start).filter(move |entry| word_is_followed_by(entry, ':'));
    source.split("this.").skip(1).filter(move |rest| !word_is_followed_by(rest, '(')).chain(keys).map(first_word)
}

/// The completions for `text`, the script of `kind`, with the cursor at byte `at`. Unless the user `asked` with
/// Ctrl+Space, there are none until two letters or a dot have been typed.
pub fn offers(app: &AppContext, kind: &str, text: &str, at: usize, asked: bool) -> Vec<Completion> {
    let before = text[..at].trim_end_matches(is_in_a_word);
    let word = &text[before.len()..at];
    let owner = before.strip_suffix('.');
    let line = before.rsplit('\n').next().unwrap_or_default();
    // Nothing is offered in a comment or a string, after the point of a number, or in the middle of a word.
    let is_code = !line.contains("//") && line.matches('"').count().is_multiple_of(2);
    let is_a_number = owner.is_some_and(|owner| {
        owner.rsplit(|c| !is_in_a_word(c)).next().is_some_and(|last| last.starts_with(char::is_numeric))
    });
    if !is_code || is_a_number || text[at..].starts_with(is_in_a_word) || (owner.is_none() && word.len() < 2 && !asked)
    {
        return Vec::new();
    }
    // The word being typed is cut out, so that it is not offered as a completion of itself.
    let rest = [before, &text[at..]].concat();
    // This maps the text that would be completed to its label in the popup.
    let mut labels = BTreeMap::<String, String>::new();
    if let Some(owner) = owner {
        let names = fields(app, owner.ends_with("this").then_some(kind), &rest);
        labels.extend(names.into_iter().map(|name| (name.clone(), name)));
    } else {
        for function in functions([rest.as_str(), &app.outline().helpers].into_iter()) {
            labels.entry(format!("{}(", first_word(function))).or_insert_with(|| function.into());
        }
    }
    // A word that is already complete needs no popup.
    if labels.contains_key(word) && !word.is_empty() && !asked {
        return Vec::new();
    }
    let offer = |(whole, label): (String, String)| {
        Some(Completion { rest: whole.strip_prefix(word).filter(|rest| !rest.is_empty())?.into(), label })
    };
    labels.into_iter().filter_map(offer).take(MOST_OFFERED).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn functions_come_from_the_manual_and_the_script() {
        let all: Vec<&str> = functions(["fn aim(at) { 1 }"].into_iter()).collect();
        assert!(["aim(at)", "kill(handle)", "sqrt", "fixed_update(dt)"].iter().all(|name| all.contains(name)));
        assert!(!all.iter().any(|name| name.starts_with("handle") || name.starts_with("a ")));
    }
}

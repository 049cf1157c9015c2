//! Formats the text of errors and reports for the whole crate: "did you mean" suggestions, plurals, rounded numbers,
//! and escaping that makes text safe to print to a terminal.

use std::borrow::Cow;
use std::io::Write;

/// The candidate that `word` most likely misspells.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    /// Comparing takes time in proportion to the length, and the word may be a whole file.
    const MOST_LETTERS: usize = 100;
    let word: String = word.to_lowercase().chars().take(MOST_LETTERS).collect();
    // About a third of the letters may be wrong, and at least two.
    let allowed = (word.chars().count() / 3).max(1) + 1;
    candidates
        .into_iter()
        .map(|candidate| (strsim::damerau_levenshtein(&word, &candidate.to_lowercase()), candidate))
        .filter(|(distance, candidate)| *distance <= allowed && *distance < candidate.chars().count())
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// The message "unknown `what` `word`", followed by the nearest valid name, or else by the first few valid names.
pub fn unknown<'a>(what: &str, word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    format!("unknown {what} `{}`{}", shorten(word, 80), suggestion(word, candidates))
}

/// The end of a message about a name that does not exist: "; did you mean …?", "; expected one of …", or nothing.
pub fn suggestion<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    const LISTED: usize = 16;
    let candidates: Vec<&str> = candidates.into_iter().collect();
    if let Some(near) = nearest(word, candidates.iter().copied()) {
        return format!("; did you mean `{near}`?");
    }
    if candidates.is_empty() {
        return String::new();
    }
    let listed: Vec<String> = candidates.iter().take(LISTED).map(|name| format!("`{name}`")).collect();
    format!("; expected one of {}{}", listed.join(", "), if candidates.len() > LISTED { ", …" } else { "" })
}

/// The first `most` characters of `text`, followed by an ellipsis if there were more.
pub fn shorten(text: &str, most: usize) -> Cow<'_, str> {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// Whether a terminal could take `c` as a command or a line break, or reorder the text around it.
pub fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` with every control code written as an escape. That includes newlines, since the text after one could be
/// mistaken for a line of tickscope's own output.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    text.chars().map(|c| if is_unprintable(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// Joins items as a sentence does, as in "a, b and c".
pub fn list(items: impl IntoIterator<Item = String>) -> String {
    match Vec::from_iter(items).as_slice() {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        one => one.concat(),
    }
}

/// A number with its noun in the singular or plural: "1 frame", "2 frames", "2 entities".
pub fn count(n: usize, noun: &str) -> String {
    match (n, noun.strip_suffix("ty")) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{n} {stem}ties"),
        _ => format!("{n} {noun}s"),
    }
}

/// An entity's name, or a field's address such as `player.x`, for people to read. A spawned entity is named after its
/// spawner with `#` and a number, which says little. So its kind (its type) comes first, as in `Rock waves#1#3.x`.
pub fn titled(kind: &str, address: &str) -> String {
    if needs_its_kind(kind, address) { format!("{kind} {address}") } else { address.into() }
}

/// Whether the name in `address` is a generated one that does not already begin with the kind, as `Coin#3` does. What
/// is built in has an empty kind.
pub fn needs_its_kind(kind: &str, address: &str) -> bool {
    let stem = address.split('.').next().and_then(|name| name.split_once('#'));
    !kind.is_empty() && stem.is_some_and(|(stem, _)| stem != kind)
}

/// Rounds a number to six significant digits.
pub fn rounded(n: f64) -> f64 {
    format!("{n:.5e}").parse().unwrap_or(n)
}

/// Formats a number to six significant digits, without trailing zeros. A very large or small one gets an exponent.
pub fn number(n: f64) -> String {
    let rounded = rounded(n);
    if n != 0.0 && !(1e-5..1e15).contains(&n.abs()) { format!("{rounded:e}") } else { rounded.to_string() }
}

/// Escapes the line breaks in a name, so that it stays on one line of a report.
pub fn one_line(name: &str) -> Cow<'_, str> {
    if name.contains('\n') { name.replace('\n', "\\n").into() } else { name.into() }
}

/// Prints a warning to standard error, for library code that cannot return it to a caller. A failure to print is
/// ignored, since a closed standard error is no reason to stop a game.
pub fn warn(text: &impl std::fmt::Display) {
    let line = format!("tickscope: {}\n", printable(&text.to_string()));
    let _ = std::io::stderr().write_all(line.as_bytes());
}

//! Helpers for messages.

use std::borrow::Cow;

/// The candidate that `word` most likely misspells.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word: String = word.to_lowercase().chars().take(100).collect();
    let allowed = (word.chars().count() / 3).max(1) + 1;
    candidates
        .into_iter()
        .map(|candidate| (strsim::damerau_levenshtein(&word, &candidate.to_lowercase()), candidate))
        .filter(|(distance, candidate)| *distance <= allowed && *distance < candidate.chars().count())
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// "unknown `what` `word`", with the nearest valid name, or else the first few.
pub fn unknown<'a>(what: &str, word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    format!("unknown {what} `{}`{}", shorten(word, 80), suggestion(word, candidates))
}

/// The end of a sentence about a name that does not exist.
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

/// At most `most` characters of `text`, ending in an ellipsis if it was cut.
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

/// `text` with every control code written as an escape. So is a newline, or what follows it would pass for a line of
/// our own.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    text.chars().map(|c| if is_unprintable(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// "1 frame", "2 frames".
pub fn count(n: usize, noun: &str) -> String {
    match (n, noun.strip_suffix("ty")) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{n} {stem}ties"),
        _ => format!("{n} {noun}s"),
    }
}

/// A name, or a field's address, for people to read. A name that the loop made up comes after its kind, as in
/// `Rock waves#1#3.x`.
pub fn titled(kind: &str, address: &str) -> String {
    let is_made_up = address.split('.').next().is_some_and(|name| name.contains('#'));
    if is_made_up && !kind.is_empty() { format!("{kind} {address}") } else { address.into() }
}

/// A number to six significant digits.
pub fn rounded(n: f64) -> f64 {
    format!("{n:.5e}").parse().unwrap_or(n)
}

/// The same as text, without trailing zeros.
pub fn number(n: f64) -> String {
    let rounded = rounded(n);
    if n != 0.0 && !(1e-5..1e15).contains(&n.abs()) { format!("{rounded:e}") } else { rounded.to_string() }
}

/// A name for a line of a report, where a line break would pass for a line of its own.
pub fn one_line(name: &str) -> Cow<'_, str> {
    if name.contains('\n') { name.replace('\n', "\\n").into() } else { name.into() }
}

/// For the library, where nobody is there to return it to. A closed standard error is no reason to stop a game.
pub fn warn(text: &impl std::fmt::Display) {
    let _ = std::io::Write::write_all(
        &mut std::io::stderr(),
        format!("tickscope: {}\n", printable(&text.to_string())).as_bytes(),
    );
}

//! Highlights syntax for the Script panel's code view. One simple tokenizer serves for both Rhai and Rust.

use egui::text::LayoutJob;
use egui::{Color32, TextFormat};

use crate::editor::ui::{Palette, theme};

const KEYWORDS: [&str; 30] = [
    "fn", "let", "const", "if", "else", "for", "in", "while", "loop", "do", "until", "switch", "return", "break",
    "continue", "throw", "try", "catch", "this", "true", "false", "private", "pub", "impl", "struct", "enum", "match",
    "mut", "use", "self",
];

/// The length of the string that `text` begins with, up to its closing `quote` or else the end.
fn quoted_length(text: &str, quote: char) -> usize {
    let mut letters = text.char_indices().skip(1);
    while let Some((at, letter)) = letters.next() {
        if letter == quote {
            return at + 1;
        } else if letter == '\\' {
            letters.next();
        }
    }
    text.len()
}

/// The length and the colour of the token that `text` begins with.
fn token(text: &str, colors: &Palette) -> (usize, Color32) {
    let until = |end: &str, from: usize| text[from..].find(end).map_or(text.len(), |at| from + at + end.len());
    let span = |belongs: &dyn Fn(char) -> bool| text.find(|c| !belongs(c)).unwrap_or(text.len());
    match text.chars().next() {
        _ if text.starts_with("//") => (until("\n", 0), colors.weak),
        _ if text.starts_with("/*") => (until("*/", 2), colors.weak),
        // A quote that is not closed soon begins a Rust lifetime, not a character.
        Some('\'') if !text.chars().skip(1).take(3).any(|c| c == '\'') => (1, colors.text),
        Some(quote @ ('"' | '`' | '\'')) => (quoted_length(text, quote), colors.green),
        Some(c) if c.is_ascii_digit() => (span(&|c| c.is_ascii_alphanumeric() || c == '.' || c == '_'), colors.orange),
        Some(c) if c.is_alphabetic() || c == '_' => match span(&|c| c.is_alphanumeric() || c == '_') {
            end if KEYWORDS.contains(&&text[..end]) => (end, colors.purple),
            end if text[end..].starts_with('(') => (end, colors.blue),
            end => (end, colors.text),
        },
        other => (other.map_or(0, char::len_utf8), colors.text),
    }
}

pub fn highlight(mut text: &str, colors: &Palette) -> LayoutJob {
    let mut job = LayoutJob::default();
    loop {
        let (length, color) = token(text, colors);
        job.append(&text[..length], 0.0, TextFormat::simple(theme::MONO, color));
        text = &text[length..];
        if text.is_empty() {
            return job;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::editor::ui::DARK;

    #[test]
    fn a_string_ends_at_its_own_quote_and_unfinished_text_is_kept() {
        assert_eq!(token(r#""a\"b" + 1"#, &DARK), (6, DARK.green));
        assert_eq!(token("let x", &DARK), (3, DARK.purple));
        for text in ["", "\"é\\", "/* é", "fn é(1.5) → `"] {
            assert_eq!(highlight(text, &DARK).text, text);
        }
    }
}

//! Words the RON parser's syntax errors. People write scene files by hand, so a message guesses at the mistake where it
//! can, as in "is a comma missing on line 4?".

use crate::words;

/// The message for finding something other than `wanted` at the byte offset `at`. `last` is where the previous value
/// ended, and `open` is the offset of the innermost open bracket.
#[cold]
pub fn unexpected(text: &str, at: usize, last: usize, open: Option<usize>, wanted: &str) -> String {
    let line = |offset: usize| text[..offset].matches('\n').count() + 1;
    let opened = open.map(|open| format!("the `{}` on line {}", &text[open..=open], line(open)));
    let (before, rest) = text.split_at(at);
    let Some(found) = rest.chars().next() else {
        let unclosed = opened.map(|opened| format!(", and {opened} is not closed")).unwrap_or_default();
        return format!("the file ends too soon; expected {wanted}{unclosed}");
    };
    // The parser wants a comma only after a value. `value` is the text up to the end of that, and `gap` is the rest.
    let after_value = wanted.starts_with("`,`");
    let (value, gap) = before.split_at(last.min(at));
    let hint = match found {
        '0'..='9' if matches!(before.as_bytes(), [.., b'0'..=b'9', b',']) => {
            "if the comma before this is a decimal mark, write a point".into()
        }
        _ if after_value && gap.is_empty() && value.ends_with('#') => {
            "the raw text ends at the `\"#` before this; to hold that, it needs more `#`s, as in `r##\"…\"##`".into()
        }
        _ if after_value && gap.is_empty() && value.ends_with('"') && !matches!(found, ')' | ']' | '}' | ':') => {
            "a quote is missing before this, or the text holds quotes and needs `r#\"…\"#` around it".into()
        }
        _ if rest.starts_with("<<<<<<<") => "this is a merge conflict".into(),
        _ if rest.starts_with("::") => "write a variant without its type, and a vector as `(1, 2)`".into(),
        _ if rest.starts_with("#{") => "outside scripts, fields go in round brackets, as in `(x: 1)`".into(),
        '{' if !gap.contains('\n') && value.ends_with(char::is_alphanumeric) => {
            "fields go in round brackets, as in `(x: 1)`".into()
        }
        '#' => "comments start with `//`".into(),
        _ if after_value && gap.contains('\n') && !matches!(found, ')' | ']' | '}' | ':') => {
            format!("is a comma missing on line {}?", line(value.len()))
        }
        // A bracket that was left open shows only further on, where what follows no longer fits in it.
        '(' | ')' | ']' | '}' | ':' if open.is_some_and(|open| text[open..at].contains('\n')) => {
            format!("is {} still open?", opened.unwrap_or_default())
        }
        _ => String::new(),
    };
    let word = rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().filter(|word| !word.is_empty());
    let found = words::shorten(word.unwrap_or(&rest[..found.len_utf8()]), 40);
    format!("expected {wanted}, found `{found}`{}{hint}", if hint.is_empty() { "" } else { "; " })
}

//! Writes a `Value` as RON: over several lines for files, on one line for `Display`, and shortened for messages.
//! `Some(…)` is left out wherever that is unambiguous, as with RON's `implicit_some`.

use std::cell::Cell;
use std::fmt::{self, Write};

use super::{EntityId, Name, Value};
use crate::words;

/// A value that fits in this many bytes stays on one line.
const WIDTH: usize = 140;
/// The most bytes of a value that a message shows.
const BRIEF: usize = 60;
const INDENT: &str = "    ";

pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Whether `name`, written bare, reads back as a variant.
fn is_variant_name(name: &str) -> bool {
    is_identifier(name) && name != "Some" && super::parse::keyword(name).is_none() && !EntityId::is_keyword(name)
}

/// Whether `value` is a struct with a field name that must be quoted, and so is written as a map.
fn needs_braces(value: &Value) -> bool {
    matches!(value, Value::Struct(fields) if !fields.iter().all(|(name, _)| is_identifier(name)))
}

/// A text buffer that fails as soon as it is given more than it has room for, so that measuring a large value is cheap.
struct BoundedText {
    text: String,
    room: usize,
}

impl Write for BoundedText {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let fits = text.floor_char_boundary(self.room);
        self.text.push_str(&text[..fits]);
        self.room -= fits;
        if fits < text.len() { Err(fmt::Error) } else { Ok(()) }
    }
}

/// Writes any value. `depth` is the level of indentation, or `None` to stay on one line.
fn write_value(out: &mut dyn Write, value: &Value, depth: Option<usize>) -> fmt::Result {
    match value {
        Value::Unit | Value::Blank => out.write_str("()"),
        Value::None => out.write_str("None"),
        Value::Bool(b) => write!(out, "{b}"),
        Value::Int(n) => write!(out, "{n}"),
        Value::Big(n) => write!(out, "{n}"),
        Value::Written(text) => out.write_str(text),
        Value::Float(n) => write!(out, "{n:?}"),
        Value::F32(n) => {
            // The text is read as an f64 first, and rounding twice can land on the neighbouring f32.
            let short = format!("{n:?}");
            let survives = short.parse::<f64>().is_ok_and(|read| read as f32 == *n);
            if survives { out.write_str(&short) } else { write!(out, "{:?}", f64::from(*n)) }
        }
        Value::Str(text) => write_text(out, text, depth.is_some()),
        Value::Id(id) => write!(out, "{id:?}"),
        Value::Some(inner) => {
            let ambiguous = matches!(**inner, Value::None | Value::Some(_)) || inner.is_empty();
            out.write_str(if ambiguous { "Some(" } else { "" })?;
            write_value(out, inner, depth)?;
            out.write_str(if ambiguous { ")" } else { "" })
        }
        Value::Variant(variant) => match &**variant {
            (name, Value::Unit) if is_variant_name(name) => out.write_str(name),
            (name, payload) if payload.children().len() == 0 && is_variant_name(name) => write!(out, "{name}()"),
            (name, payload) if payload.children().len() == 0 => write_text(out, name, false),
            (name, payload) if is_variant_name(name) && !needs_braces(payload) => {
                out.write_str(name)?;
                write_value(out, payload, depth)
            }
            (name, payload) => {
                write_value(out, &Value::Map(vec![(Value::Str(name.clone()), payload.data().clone())]), depth)
            }
        },
        Value::Named(named) => {
            // Without `r#`, a name such as `None` would read as the keyword.
            write!(out, "{}{}", if is_variant_name(&named.0) { "" } else { "r#" }, named.0)?;
            match &named.1 {
                Value::Struct(fields) => write_fields(out, "()", fields, depth),
                Value::List(items) => write_items(out, "()", items, depth, write_part),
                other => write_value(out, other, depth),
            }
        }
        Value::List(items) => write_items(out, "[]", items, depth, write_part),
        Value::Tuple(items) => write_items(out, "()", items, depth, write_part),
        Value::Struct(fields) => write_fields(out, if needs_braces(value) { "{}" } else { "()" }, fields, depth),
        Value::Map(entries) => write_items(out, "{}", entries, depth, |out, (key, value), depth| {
            write!(out, "{key}: ")?;
            write_part(out, value, depth)
        }),
    }
}

fn write_fields(out: &mut dyn Write, brackets: &str, fields: &[(Name, Value)], depth: Option<usize>) -> fmt::Result {
    write_items(out, brackets, fields, depth, |out, (name, value), depth| {
        if brackets == "()" && is_identifier(name) { out.write_str(name) } else { write_text(out, name, false) }?;
        out.write_str(": ")?;
        write_part(out, value, depth)
    })
}

/// Writes a value on one line if it fits, and otherwise over several. A list of structs, or a value with a line break
/// in its text, always takes several.
fn write_part(out: &mut dyn Write, value: &Value, depth: Option<usize>) -> fmt::Result {
    if depth.is_some() && !matches!(value, Value::Str(_)) {
        let mut line = BoundedText { text: String::new(), room: WIDTH };
        let is_table = matches!(value, Value::List(rows) if matches!(rows.first(), Some(Value::Struct(_))));
        if !is_table && write_value(&mut line, value, None).is_ok() && !line.text.contains("\\n") {
            return out.write_str(&line.text);
        }
    }
    write_value(out, value, depth)
}

/// Writes `items` between the two characters of `brackets`: one to a line, or all on one line if `depth` is `None`.
fn write_items<T>(
    out: &mut dyn Write,
    brackets: &str,
    items: &[T],
    depth: Option<usize>,
    write_item: impl Fn(&mut dyn Write, &T, Option<usize>) -> fmt::Result,
) -> fmt::Result {
    out.write_str(&brackets[..1])?;
    match depth {
        Some(depth) if !items.is_empty() => {
            let indent = INDENT.repeat(depth);
            for item in items {
                write!(out, "\n{indent}{INDENT}")?;
                write_item(out, item, Some(depth + 1))?;
                out.write_char(',')?;
            }
            write!(out, "\n{indent}")?;
        }
        _ => {
            for (index, item) in items.iter().enumerate() {
                out.write_str(if index == 0 { "" } else { ", " })?;
                write_item(out, item, None)?;
            }
        }
    }
    out.write_str(&brackets[1..])
}

/// Text with quotes or line breaks, as scripts have, is written raw where that is allowed, so that it stays readable.
fn write_text(out: &mut dyn Write, text: &Name, raw_allowed: bool) -> fmt::Result {
    let hidden = text.contains(|c: char| words::is_unprintable(c) && !matches!(c, '\n' | '\t'));
    if raw_allowed && !hidden && text.contains(['"', '\n']) {
        let longest = text.split('"').skip(1).map(|rest| rest.len() - rest.trim_start_matches('#').len()).max();
        let hashes = "#".repeat(longest.unwrap_or(0) + 1);
        return write!(out, "r{hashes}\"{text}\"{hashes}");
    }
    out.write_str(&ron::to_string(text.as_str()).map_err(|_| fmt::Error)?)
}

/// RON on one line.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_value(f, self, None)
    }
}

impl Value {
    /// RON over as many lines as it needs, for a place that is indented `depth` levels.
    pub fn pretty(&self, depth: usize) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = write_part(&mut text, self, Some(depth));
        text
    }

    /// RON for a whole file: one field to a line, however short.
    pub fn document(&self) -> String {
        let mut text = String::new();
        let _ = write_value(&mut text, self, Some(0));
        text + "\n"
    }

    /// One line of RON for messages and labels, with floats rounded, and cut short if long.
    pub fn brief(&self) -> String {
        match self {
            Self::Float(n) => words::number(*n),
            Self::F32(n) => words::number(f64::from(*n)),
            other => {
                let mut line = BoundedText { text: String::new(), room: BRIEF };
                let whole = write_value(&mut line, &other.rounded(&Cell::new(BRIEF)), None).is_ok();
                line.text + if whole { "" } else { "…" }
            }
        }
    }

    /// A copy with its floats rounded. It leaves out the items after the first `left`, so a long list costs little.
    fn rounded(&self, left: &Cell<usize>) -> Self {
        fn pairs<K: Clone>(pairs: &[(K, Value)], left: &Cell<usize>) -> Vec<(K, Value)> {
            while_any_left(pairs, left).map(|(key, part)| (key.clone(), part.rounded(left))).collect()
        }
        let items = |items: &[Self]| while_any_left(items, left).map(|item| item.rounded(left)).collect();
        match self {
            Self::Float(n) => Self::Float(words::rounded(*n)),
            Self::F32(n) => Self::Float(words::rounded(f64::from(*n))),
            Self::Some(inner) => Self::Some(inner.rounded(left).into()),
            Self::Variant(variant) => Self::variant(variant.0.clone(), variant.1.rounded(left)),
            Self::Named(named) => Self::Named((named.0.clone(), named.1.rounded(left)).into()),
            Self::List(parts) => Self::List(items(parts)),
            Self::Tuple(parts) => Self::Tuple(items(parts)),
            Self::Struct(fields) => Self::Struct(pairs(fields, left)),
            Self::Map(entries) => Self::Map(pairs(entries, left)),
            other => other.clone(),
        }
    }
}

/// Yields `items`, and counts `left` down for each, until it reaches 0.
fn while_any_left<'a, T>(items: &'a [T], left: &'a Cell<usize>) -> impl Iterator<Item = &'a T> {
    items.iter().take_while(|_| left.replace(left.get().saturating_sub(1)) > 0)
}

#[cfg(test)]
mod tests {
    use crate::value::to_value;

    #[test]
    fn a_brief_value_has_all_its_floats_rounded_and_says_when_it_is_cut() {
        assert_eq!(to_value(&(41.0 / 12.0, [Some(0.1_f32)], 2.0)).unwrap().brief(), "(3.41667, [0.1], 2.0)");
        assert_eq!(to_value(&vec![1; 10_000]).unwrap().brief(), format!("[{}1,…", "1, ".repeat(19)));
    }
}

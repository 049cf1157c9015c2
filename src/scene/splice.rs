//! Updates a scene file's RON text in place when a `Scene` is saved. People write these files by hand, so changing one
//! number in the editor must leave the rest as it was: comments, order and spelling.
//!
//! The old text is read twice: as written, with the position (`Span`) of every value, and as the scene that it means,
//! with defaults filled in. Text is replaced only where that meaning and the new one differ.

use rustc_hash::{FxHashMap, FxHashSet};

use super::format;
use crate::value::{Name, Span, Value, is_identifier, parse, skip_trivia};

/// Returns `text` changed to hold the scene `new`. `None` if the result would not read back as `new`; the caller then
/// falls back on [`afresh`].
pub fn splice(text: &str, new: &Value) -> Option<String> {
    let (written, span) = parse(text, usize::MAX).ok()?;
    let old = meaning(&written)?;
    if old == *new {
        return Some(text.to_owned());
    }
    let body = Splicer { text }.value(&written, &span, &old, new);
    let result = [&text[..span.value.start], &body, &text[span.value.end..]].concat();
    is_same(&meaning(&parse(&result, 0).ok()?.0)?, new).then_some(result)
}

/// A new file that keeps the whole of the old text in a comment, so that nothing is lost.
pub fn afresh(text: &str, new: &Value) -> String {
    let old: String = text.lines().flat_map(|line| ["// ", line, "\n"]).collect();
    format!("{}\n// The changes could not be made in place. The earlier text was:\n//\n{old}", format::document(new))
}

/// Whether two values say the same, whatever the order of their fields, their brackets and the width of their floats.
pub fn is_same(a: &Value, b: &Value) -> bool {
    if a == b {
        return true;
    }
    if !same_variant(a, b) || a.children().len() != b.children().len() {
        // A variant whose name is not a plain word is written as text or as a map, and reads back as that.
        return [a, b].iter().any(|value| matches!(value.bare(), Value::Variant(_))) && a.to_string() == b.to_string();
    }
    let parts: FxHashMap<Name, &Value> = b.children().collect();
    match parts.len() {
        0 => a.to_string() == b.to_string() || (has_fields(a) && has_fields(b)),
        _ => a.children().all(|(label, part)| parts.get(&label).is_some_and(|other| is_same(part, other))),
    }
}

/// The scene that parsed text describes, in the form that `format::write` gives, so that it can be compared with a new
/// one.
fn meaning(written: &Value) -> Option<Value> {
    let (about, setup) = format::read(written).ok()?;
    format::write(&about, &setup).ok()
}

/// The white space and comments around one item of a container (a struct, a list or a map) in the old text.
struct Trivia<'a> {
    /// The text before the item.
    before: &'a str,
    /// The text between the item and its comma.
    gap: &'a str,
    /// A `//` comment on the rest of the item's line, if there is one.
    line_comment: &'a str,
}

/// What goes in a container: an old item, perhaps rewritten, or a new one.
struct Item {
    /// Its index in the old container, whose comments it keeps. `None` for a new item.
    old: Option<usize>,
    text: String,
}

/// Builds the new text from the old. In its methods, `written` is a part as parsed and `span` is where that stands;
/// `old` is what it means, and `new` is what it must come to mean.
struct Splicer<'a> {
    text: &'a str,
}

fn has_fields(value: &Value) -> bool {
    matches!(value.contents(), Value::Struct(_) | Value::Map(_) | Value::Unit)
}

/// Whether both values have the same variant or struct name, or neither has one.
fn same_variant(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Some(inner), other) | (other, Value::Some(inner)) => same_variant(inner, other),
        (Value::Variant(a) | Value::Named(a), Value::Variant(b) | Value::Named(b)) => a.0 == b.0,
        (Value::Variant(_) | Value::Named(_), _) | (_, Value::Variant(_) | Value::Named(_)) => false,
        _ => true,
    }
}

/// `new` as a raw string with as many `#` as `literal` has, if that is one and can hold it.
fn in_the_same_quotes(literal: &str, new: &Value) -> Option<String> {
    let (hashes, _) =
        literal.strip_prefix('r')?.split_once('"').filter(|(hashes, _)| hashes.bytes().all(|byte| byte == b'#'))?;
    let Value::Str(text) = new else { return None };
    (!text.contains(&format!("\"{hashes}")) && !text.contains('\r')).then(|| format!("r{hashes}\"{text}\"{hashes}"))
}

fn has_comment(trivia: &str) -> bool {
    trivia.contains('/')
}

impl<'a> Splicer<'a> {
    /// The white space that the line holding `offset` starts with.
    fn indent(&self, offset: usize) -> &'a str {
        let line = &self.text[self.text[..offset].rfind('\n').map_or(0, |newline| newline + 1)..offset];
        &line[..line.len() - line.trim_start().len()]
    }

    /// Prints a value anew, indented `deeper` levels more than the line that holds `offset`.
    fn print(&self, value: &Value, offset: usize, deeper: usize) -> String {
        value.pretty(self.indent(offset).replace('\t', "    ").chars().count() / 4 + deeper)
    }

    /// The new text for one value.
    fn value(&self, written: &Value, span: &Span, old: &Value, new: &Value) -> String {
        if is_same(old, new) {
            return self.text[span.value.clone()].to_owned();
        }
        if let Some(raw) = in_the_same_quotes(&self.text[span.value.clone()], new) {
            return raw;
        }
        let is_list = |value: &Value| matches!(value.contents(), Value::List(_) | Value::Tuple(_));
        // A container of the same shape is updated item by item. Anything else is printed anew.
        let items = match &span.inside {
            Some(_) if !same_variant(old, new) => None,
            Some(_) if has_fields(written) && has_fields(old) && has_fields(new) => {
                self.fields(written, span, old, new)
            }
            Some(_)
                if (is_list(written) || *written == Value::Unit)
                    && is_list(old)
                    && is_list(new)
                    && written.children().len() == old.children().len() =>
            {
                Some(self.elements(written, span, old, new))
            }
            _ => None,
        };
        items.map_or_else(|| self.print(new, span.start, 0), |items| self.container(span, &items))
    }

    /// An old item with `value` as its value's text, and its field name or key as it was.
    fn kept(&self, index: usize, span: &Span, value: &str) -> Item {
        Item { old: Some(index), text: [&self.text[span.start..span.value.start], value].concat() }
    }

    /// The items of a struct or a map after the change. `None` if a new key cannot be written in the old brackets.
    fn fields(&self, written: &Value, span: &Span, old: &Value, new: &Value) -> Option<Vec<Item>> {
        let old_parts: FxHashMap<Name, &Value> = old.children().collect();
        let new_parts: FxHashMap<Name, &Value> = new.children().collect();
        let mut items = Vec::new();
        let mut old_index_of = FxHashMap::default();
        for (index, ((name, part), part_span)) in written.children().zip(&span.items).enumerate() {
            let value = match (old_parts.get(&name), new_parts.get(&name)) {
                (Some(old), None) => {
                    // A script that has been renamed keeps its place and its comments.
                    let is_renamed = |(new_name, part): &(Name, &Value)| {
                        *part == *old && !old_parts.contains_key(new_name) && !old_index_of.contains_key(new_name)
                    };
                    let has_quoted_key = self.text[part_span.start..].starts_with('"');
                    if has_quoted_key && let Some((renamed, _)) = new.children().find(is_renamed) {
                        let text = format!("{}: {}", Value::Str(renamed.clone()), &self.text[part_span.value.clone()]);
                        old_index_of.insert(renamed, index);
                        items.push(Item { old: Some(index), text });
                    }
                    continue;
                }
                // A default that is spelt out, and stays the default.
                (None, None) => self.text[part_span.value.clone()].to_owned(),
                (old, Some(new)) => self.value(part, part_span, old.unwrap_or(&part), new),
            };
            old_index_of.insert(name, index);
            items.push(self.kept(index, part_span, &value));
        }
        // Add the fields that the text lacks, each after the field that precedes it in `new`.
        let in_braces = matches!(written.contents(), Value::Map(_));
        let keys = if let Value::Map(entries) = new.contents() { &entries[..] } else { &[] };
        let mut after = 0;
        for (nth, (name, part)) in new.children().enumerate() {
            if let Some(index) = old_index_of.get(&name) {
                after = items.iter().position(|item| item.old == Some(*index)).map_or(after, |at| at + 1);
                continue;
            }
            let Some(part) = difference(old_parts.get(&name).copied(), part) else { continue };
            let key = match keys.get(nth) {
                Some((key, _)) if in_braces => key.to_string(),
                _ if in_braces => Value::Str(name).to_string(),
                None if is_identifier(&name) => name.to_string(),
                _ => return None,
            };
            items.insert(after, Item { old: None, text: format!("{key}: {}", self.print(&part, span.start, 1)) });
            after += 1;
        }
        Some(items)
    }

    /// The items of a list after the change. New ones are matched to old ones by their `name` field, or else by
    /// position.
    fn elements(&self, written: &Value, span: &Span, old: &Value, new: &Value) -> Vec<Item> {
        // The flag keeps a name such as "0" apart from the index 0.
        let key = |(index, item): (Name, &Value)| item.at("name").map_or((false, index), |name| (true, name.label()));
        let old_parts: Vec<(&Value, &Value)> =
            written.children().zip(old.children()).map(|(a, b)| (a.1, b.1)).collect();
        // The indices of the old items that have no match yet, with the first one last.
        let mut unused: FxHashMap<(bool, Name), Vec<usize>> = FxHashMap::default();
        for (index, child) in old.children().enumerate() {
            unused.entry(key(child)).or_default().insert(0, index);
        }
        let matches: Vec<Option<usize>> = new.children().map(|child| unused.get_mut(&key(child))?.pop()).collect();
        // If the length is the same, an unmatched item in an unmatched item's place is taken to be that one, renamed.
        let spare: FxHashSet<usize> =
            unused.into_values().flatten().filter(|_| matches.len() == old_parts.len()).collect();
        let item =
            |(nth, (_, part)): (usize, (Name, &Value))| match matches[nth].or(spare.contains(&nth).then_some(nth)) {
                Some(index) => {
                    let (written, old) = old_parts[index];
                    let span = &span.items[index];
                    self.kept(index, span, &self.value(written, span, old, part))
                }
                None => Item { old: None, text: self.print(part, span.start, 1) },
            };
        new.children().enumerate().map(item).collect()
    }

    /// What is around each item of a container, whether its last item has a comma, and what is left before the closing
    /// bracket.
    fn surroundings(&self, span: &Span, inside: &std::ops::Range<usize>) -> (Vec<Trivia<'a>>, bool, &'a str) {
        let (mut at, mut last_comma) = (inside.start, false);
        let mut surroundings = Vec::new();
        for (index, item) in span.items.iter().enumerate() {
            let before = &self.text[at..item.start];
            let next = skip_trivia(self.text, item.value.end);
            last_comma = self.text[next..].starts_with(',');
            let gap = if last_comma { &self.text[item.value.end..next] } else { "" };
            at = if last_comma { next + 1 } else { item.value.end };
            let rest = &self.text[at..span.items.get(index + 1).map_or(inside.end, |next| next.start)];
            let line = rest.split_once('\n').map_or("", |(line, _)| line);
            let line_comment = if line.trim_start().starts_with("//") { line } else { "" };
            at += line_comment.len();
            surroundings.push(Trivia { before, gap, line_comment });
        }
        (surroundings, last_comma, &self.text[at..inside.end])
    }

    /// Joins `items` inside the old brackets at `span`, with the old layout, commas and comments.
    fn container(&self, span: &Span, items: &[Item]) -> String {
        let inside = span.inside.clone().unwrap_or_default();
        let (surroundings, mut last_comma, end) = self.surroundings(span, &inside);
        let indent = self.indent(span.start);
        let mut end = end.to_owned();
        // What separates items: a line break and the indentation that the old ones have, or a space.
        let line_break = surroundings.last().and_then(|around| Some(&around.before[around.before.rfind('\n')?..]));
        let mut separator = line_break.unwrap_or(" ").to_owned();
        separator.truncate(separator.len() - separator.trim_start().len());
        // An empty container has no layout to copy. It gets one item to a line if it or its new items are large.
        if surroundings.is_empty()
            && (end.contains('\n') || items.iter().any(|item| item.text.starts_with('(') || item.text.contains('\n')))
        {
            separator = format!("\n{indent}    ");
            last_comma = true;
            end = format!("{}\n{indent}", end.trim_end());
        }
        let mut out = self.text[span.value.start..inside.start].to_owned();
        // After a `//` comment, whatever comes next must begin a new line.
        let mut line_is_commented = false;
        let mut push = |out: &mut String, trivia: &str, ends_commented: bool| {
            if std::mem::replace(&mut line_is_commented, ends_commented) && !trivia.starts_with('\n') {
                out.push('\n');
            }
            out.push_str(trivia);
        };
        for (nth, item) in items.iter().enumerate() {
            let around = item.old.map(|index| &surroundings[index]);
            // An old item keeps the text before it, unless that is only a space and the item has moved.
            let before = match around {
                Some(around) if has_comment(around.before) || item.old == Some(nth) || around.before.contains('\n') => {
                    around.before
                }
                _ if nth == 0 && !separator.contains('\n') => "",
                _ => &separator,
            };
            let (gap, line_comment) = around.map_or(("", ""), |around| (around.gap, around.line_comment));
            push(&mut out, before, !line_comment.is_empty());
            let comma = if last_comma || nth + 1 < items.len() { "," } else { "" };
            out.extend([item.text.as_str(), gap, comma, line_comment]);
        }
        // The comments around a removed item may be about its neighbours too, so they stay.
        let kept: FxHashSet<usize> = items.iter().filter_map(|item| item.old).collect();
        for (_, around) in surroundings.iter().enumerate().filter(|(index, _)| !kept.contains(index)) {
            let trivia = [around.before, around.gap, around.line_comment];
            for comment in trivia.into_iter().filter(|trivia| has_comment(trivia)) {
                push(&mut out, &format!("{separator}{}", comment.trim()), true);
            }
        }
        push(&mut out, &end, false);
        out + &self.text[inside.end..span.value.end]
    }
}

/// What must be written for a field that the text leaves out: nothing, or the parts that are not the defaults.
fn difference(old: Option<&Value>, new: &Value) -> Option<Value> {
    match (old, new) {
        (Some(old), _) if old == new => None,
        (Some(old @ Value::Struct(_)), Value::Struct(fields)) => {
            Some(Value::Struct(fields.iter().filter(|(name, part)| old.at(name) != Some(part)).cloned().collect()))
        }
        _ => Some(new.clone()),
    }
}

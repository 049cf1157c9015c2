//! Parses RON text, such as a scene or a recording, into a [`Value`], with the position of each part. It also accepts
//! some things that RON does not, such as fractions and typographic quotes.
//!
//! The ron crate gives neither variant names nor positions without knowing the type, and both are needed: for
//! script state, for located errors, and for editing a file in place. It does decode the escapes in strings.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::number::parse_number;
use super::{EntityId, Name, Step, Value, syntax};
use crate::{limits, words};

/// Where a value stands in the text, in byte offsets.
#[derive(Clone, Debug, Default)]
pub struct Span {
    /// Where its field name or key starts, or else the value.
    pub start: usize,
    pub value: Range<usize>,
    /// The range between its brackets, if it has any.
    pub inside: Option<Range<usize>>,
    /// The spans of its parts, in the order of [`Value::children`]. Empty below the depth that spans were asked for.
    pub items: Vec<Span>,
}

impl Span {
    /// The direct part of `value` that has this label, and its span. `self` is the span of `value`.
    pub fn child<'a>(&'a self, value: &'a Value, label: &str) -> Option<(&'a Value, &'a Span)> {
        value.children().zip(&self.items).find(|((name, _), _)| name == label).map(|((_, part), span)| (part, span))
    }

    /// The span of the deepest part on `path` that the text has, and whether that is the path's end.
    pub fn find<'a>(&'a self, value: &'a Value, path: &[Step]) -> (&'a Span, bool) {
        let Some((step, rest)) = path.split_first() else { return (self, true) };
        self.child(value, &step.to_string()).map_or((self, false), |(child, span)| span.find(child, rest))
    }
}

#[derive(Debug)]
pub struct SyntaxError {
    pub offset: usize,
    pub message: String,
}

type Parsed<T> = Result<T, SyntaxError>;

/// Reads one value. Spans are kept for parts down to `span_depth` levels, since they double the memory needed.
pub fn parse(text: &str, span_depth: usize) -> Parsed<(Value, Span)> {
    let (value, span) = parse_next(text, 0, span_depth)?;
    expect_end(text, span.value.end)?;
    Ok((value, span))
}

/// The offset of the first thing from `at` on that is neither white space nor a comment.
pub fn skip_trivia(text: &str, at: usize) -> usize {
    let mut parser = Parser::new(text, at, 0);
    // An unclosed comment is not skipped: the offset is then that of its start.
    let _ = parser.skip();
    parser.at
}

/// Fails unless only white space and comments follow the offset `at`.
pub fn expect_end(text: &str, at: usize) -> Parsed<()> {
    let mut parser = Parser::new(text, at, 0);
    parser.skip()?;
    if parser.rest().is_empty() { Ok(()) } else { Err(parser.unexpected("nothing more")) }
}

/// Reads the next value from the offset `at`, after any `#![…]` headers, and ignores what follows it.
pub fn parse_next(text: &str, at: usize, span_depth: usize) -> Parsed<(Value, Span)> {
    let mut parser = Parser::new(text, at, span_depth);
    parser.skip()?;
    while parser.rest().starts_with("#!") {
        let end = parser.rest().find(']').ok_or_else(|| parser.error("this `#![…]` header is not closed"))?;
        parser.at += end + 1;
        parser.skip()?;
    }
    if parser.rest().is_empty() {
        return Err(parser.error("the file is empty"));
    }
    parser.value()
}

/// A recursive-descent parser. `at` is the byte offset that it has reached.
struct Parser<'a> {
    text: &'a str,
    at: usize,
    /// Where the last value ended, for error messages.
    last: usize,
    /// Where the innermost open bracket is, for error messages.
    open: Option<usize>,
    depth: usize,
    span_depth: usize,
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || unicode_ident::is_xid_continue(c)
}

/// The words that stand for a value, unless they are written with `r#`.
pub(super) fn keyword(word: &str) -> Option<Value> {
    Some(match word {
        "true" => Value::Bool(true),
        "false" => Value::Bool(false),
        "None" | "null" => Value::None,
        "inf" | "inff32" | "inff64" => Value::Float(f64::INFINITY),
        "NaN" | "NaNf32" | "NaNf64" => Value::Float(f64::NAN),
        _ => return None,
    })
}

/// The id that `EntityId(key)` means, where `key` is a number or an entity's name.
fn entity_id(key: &Value) -> Option<EntityId> {
    match key {
        Value::Int(key @ 0..) => Some(EntityId::from_key(*key as u64)),
        Value::Big(key) => Some(EntityId::from_key(*key)),
        name => name.text().map(|name| EntityId::of(name)),
    }
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, at: usize, span_depth: usize) -> Self {
        Self { text, at, last: at, open: None, depth: 0, span_depth }
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn error(&self, message: impl Into<String>) -> SyntaxError {
        SyntaxError { offset: self.at, message: message.into() }
    }

    fn unexpected(&self, wanted: &str) -> SyntaxError {
        self.error(syntax::unexpected(self.text, self.at, self.last, self.open, wanted))
    }

    fn eat(&mut self, c: char) -> bool {
        let found = self.rest().starts_with(c);
        self.at += if found { c.len_utf8() } else { 0 };
        found
    }

    fn take_while(&mut self, keep: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let taken = &rest[..rest.find(|c| !keep(c)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    /// Skips white space and comments.
    fn skip(&mut self) -> Parsed<()> {
        loop {
            // Pasted text brings invisible marks with it, and an old DOS file ends in Ctrl+Z.
            self.take_while(|c| {
                c.is_whitespace() || matches!(c, '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}' | '\u{1a}')
            });
            if self.rest().starts_with("//") {
                self.take_while(|c| c != '\n');
            } else if self.rest().starts_with("/*") {
                self.skip_block_comment()?;
            } else {
                return Ok(());
            }
        }
    }

    /// Skips a `/* … */` comment, which may hold others.
    fn skip_block_comment(&mut self) -> Parsed<()> {
        let bytes = self.rest().as_bytes();
        let (mut open, mut index) = (0_usize, 0);
        while let Some(pair) = bytes.get(index..index + 2) {
            match pair {
                b"/*" => open += 1,
                b"*/" => open -= 1,
                _ => {
                    index += 1;
                    continue;
                }
            }
            index += 2;
            if open == 0 {
                self.at += index;
                return Ok(());
            }
        }
        Err(self.error("this comment is not closed"))
    }

    fn value(&mut self) -> Parsed<(Value, Span)> {
        let mut span = Span { start: self.at, ..Span::default() };
        let rest = self.rest();
        let value = match rest.chars().next() {
            Some('[') => Value::List(self.items(']', &mut span, Self::value)?),
            Some('{') => self.map(&mut span)?,
            Some('(') => self.parenthesised(&mut span)?,
            Some(quote @ ('"' | '\'')) => self.quoted(quote)?,
            Some('“' | '„' | '”') => self.typographic(&['”', '“'])?,
            Some('‘') => self.typographic(&['’'])?,
            Some('r') if rest[1..].trim_start_matches('#').starts_with('"') => self.raw()?,
            Some('b') if rest[1..].trim_start_matches(['r', '#']).starts_with('"') || rest.starts_with("b'") => {
                self.bytes()?
            }
            // A range such as `..5` has no start. `Unit` stands for that until `range` reads the rest, below.
            Some('.') if rest.starts_with("..") => Value::Unit,
            Some('0'..='9' | '-' | '+' | '.' | '−') => self.number()?,
            Some(c) if is_word(c) => self.named(&mut span)?,
            _ => return Err(self.unexpected("a value")),
        };
        let starts_a_range =
            (value == Value::Unit || value.number().is_some()) && self.rest().trim_start().starts_with("..");
        let value = if starts_a_range { self.range(value)? } else { value };
        span.value = span.start..self.at;
        self.last = self.at;
        Ok((value, span))
    }

    /// Reads comma-separated items with `item`, from an opening bracket to `close`, and records their spans in `span`.
    fn items<T>(
        &mut self,
        close: char,
        span: &mut Span,
        mut item: impl FnMut(&mut Self) -> Parsed<(T, Span)>,
    ) -> Parsed<Vec<T>> {
        if self.depth >= limits::NESTING {
            return Err(self.error(format!("this nests deeper than the limit of {} levels", limits::NESTING)));
        }
        self.depth += 1;
        let outer = self.open.replace(self.at);
        self.at += 1;
        let open = self.at;
        let mut items = Vec::new();
        self.skip()?;
        while !self.eat(close) {
            let (value, item_span) = item(self)?;
            items.push(value);
            if self.depth <= self.span_depth {
                span.items.push(item_span);
            }
            self.skip()?;
            if !self.eat(',') && !self.rest().starts_with(close) {
                return Err(self.unexpected(&format!("`,` or `{close}`")));
            }
            self.skip()?;
        }
        self.depth -= 1;
        self.open = outer;
        span.inside = Some(open..self.at - 1);
        items.shrink_to_fit();
        Ok(items)
    }

    /// Reads `: value` after a key that began at `start`.
    fn after_key(&mut self, start: usize, key: &Name, seen: &mut FxHashSet<Name>) -> Parsed<(Value, Span)> {
        if !seen.insert(key.clone()) {
            return Err(SyntaxError { offset: start, message: format!("`{key}` is given twice") });
        }
        self.skip()?;
        if !self.eat(':') {
            return Err(self.unexpected("`:`"));
        }
        self.skip()?;
        let (value, span) = self.value()?;
        Ok((value, Span { start, ..span }))
    }

    fn map(&mut self, span: &mut Span) -> Parsed<Value> {
        let mut seen = FxHashSet::default();
        Ok(Value::Map(self.items('}', span, |parser| {
            let (key, key_span) = parser.value()?;
            // The key `None` is not the same as the key `"None"`.
            let label = if key == Value::None { "(None)".into() } else { key.label() };
            let (value, span) = parser.after_key(key_span.start, &label, &mut seen)?;
            Ok(((key, value), span))
        })?))
    }

    fn identifier(&mut self) -> &'a str {
        if self.rest().starts_with("r#") {
            self.at += 2;
            return self.take_while(|c| is_word(c) || matches!(c, '.' | '+' | '-'));
        }
        self.take_while(is_word)
    }

    fn field_name(&mut self) -> Parsed<Option<Name>> {
        Ok(match self.rest().chars().next() {
            Some('"') => Some(self.quoted('"')?.label()),
            Some(c) if is_word(c) && !c.is_ascii_digit() => Some(self.identifier().into()),
            _ => None,
        })
    }

    /// Reads a struct, a tuple or `()`.
    fn parenthesised(&mut self, span: &mut Span) -> Parsed<Value> {
        let open = self.at;
        self.at += 1;
        self.skip()?;
        // This looks ahead for a field name. `=` counts too, so that `(x = 1)` gets the error that `:` is expected.
        let has_fields =
            matches!(self.field_name(), Ok(Some(_))) && self.skip().is_ok() && self.rest().starts_with([':', '=']);
        self.at = open;
        if !has_fields {
            let items = self.items(')', span, Self::value)?;
            return Ok(if items.is_empty() { Value::Unit } else { Value::Tuple(items) });
        }
        let mut seen = FxHashSet::default();
        Ok(Value::Struct(self.items(')', span, |parser| {
            let start = parser.at;
            let name = parser.field_name()?.ok_or_else(|| parser.unexpected("a field name"))?;
            let (value, span) = parser.after_key(start, &name, &mut seen)?;
            Ok(((name, value), span))
        })?))
    }

    /// Reads a word and any brackets after it: a keyword, `Some(…)`, `EntityId(…)`, or else a variant.
    fn named(&mut self, span: &mut Span) -> Parsed<Value> {
        let is_raw = self.rest().starts_with("r#");
        let name = self.identifier();
        let end = self.at;
        self.skip()?;
        if !self.rest().starts_with('(') {
            self.at = end;
            return Ok(keyword(name).filter(|_| !is_raw).unwrap_or_else(|| Value::variant(name, Value::Unit)));
        }
        Ok(match (name, self.parenthesised(span)?) {
            ("Some", Value::Tuple(mut items)) if items.len() == 1 && !is_raw => {
                let inner = span.items.pop().unwrap_or_default();
                span.inside = inner.inside;
                span.items = inner.items;
                Value::Some(Box::new(items.remove(0)))
            }
            (_, Value::Tuple(ref items))
                if !is_raw
                    && EntityId::is_keyword(name)
                    && let [key] = &items[..]
                    && let Some(id) = entity_id(key) =>
            {
                Value::Id(id)
            }
            (_, Value::Unit) => Value::variant(name, Value::Struct(Vec::new())),
            (_, payload) => Value::variant(name, payload),
        })
    }

    /// Reads a number, or a fraction such as `1/60`.
    fn number(&mut self) -> Parsed<Value> {
        let numerator = self.plain_number()?;
        let after = self.rest().trim_start_matches(' ');
        let Some(below) = after.strip_prefix('/').filter(|rest| !rest.starts_with(['/', '*'])) else {
            return Ok(numerator);
        };
        self.at = self.text.len() - below.trim_start_matches(' ').len();
        match (numerator.number(), self.plain_number()?.number()) {
            (Some(top), Some(bottom)) if bottom != 0.0 => Ok(Value::Float(top / bottom)),
            _ => Err(self.error("this fraction divides by zero")),
        }
    }

    fn plain_number(&mut self) -> Parsed<Value> {
        let offset = self.at;
        let token = self.take_while(|c| is_word(c) || matches!(c, '.' | '+' | '-' | '−'));
        let token = token.split("..").next().unwrap_or_default();
        self.at = offset + token.len();
        let message = || format!("`{}` is not a number", words::shorten(token, 40));
        parse_number(token).ok_or_else(|| SyntaxError { offset, message: message() })
    }

    /// Reads the rest of `0..5`, `0..=5`, `0..` or `..5`, as the struct with `start` and `end` that serde expects.
    fn range(&mut self, start: Value) -> Parsed<Value> {
        self.skip()?;
        self.at += "..".len();
        self.eat('=');
        let after = self.rest().trim_start();
        let end = if after.starts_with(|c| is_word(c) || matches!(c, '-' | '+' | '.')) {
            self.skip()?;
            if after.starts_with("b'") { self.bytes()? } else { self.plain_number()? }
        } else {
            Value::Unit
        };
        let ends = [("start".into(), start), ("end".into(), end)].into_iter();
        Ok(Value::Struct(ends.filter(|(_, end)| *end != Value::Unit).collect()))
    }

    /// Reads `b'a'` as a number, or `b"abc"` as a list of them.
    fn bytes(&mut self) -> Parsed<Value> {
        let start = self.at;
        self.at += 1;
        match self.rest().chars().next() {
            Some(quote @ ('"' | '\'')) => self.at += self.quoted_body(quote)?.len() + 2,
            _ => drop(self.raw()?),
        }
        let literal = &self.text[start..self.at];
        let int = |byte: u8| Value::Int(byte.into());
        let value = if literal.starts_with("b'") {
            ron::from_str(literal).map(int)
        } else {
            ron::from_str(literal).map(|bytes| match bytes {
                ron::Value::Bytes(bytes) => Value::List(bytes.into_iter().map(int).collect()),
                _ => Value::Unit,
            })
        };
        value.map_err(|error| SyntaxError { offset: start, message: format!("these are not bytes ({})", error.code) })
    }

    fn unclosed(&self) -> SyntaxError {
        self.error("the text that starts here has no closing quote")
    }

    /// The text between the quote at the current offset and its closing one, with its escapes still in it.
    fn quoted_body(&self, quote: char) -> Parsed<&'a str> {
        let body = &self.rest()[1..];
        let mut escaped = false;
        let end = body.find(|c| {
            let closes = c == quote && !escaped;
            escaped = c == '\\' && !escaped;
            closes
        });
        Ok(&body[..end.ok_or_else(|| self.unclosed())?])
    }

    fn quoted(&mut self, quote: char) -> Parsed<Value> {
        let body = self.quoted_body(quote)?;
        let text: Name = if body.contains('\\') {
            // Between single quotes, a double one may or may not be escaped already.
            let pieces = body.split("\\\\").map(|piece| piece.replace("\\\"", "\"").replace('"', "\\\""));
            let decoded = ron::from_str::<String>(&format!("\"{}\"", pieces.collect::<Vec<_>>().join("\\\\")));
            decoded
                .map_err(|e| self.error(format!("bad escape in this text ({}); write `\\\\` for `\\`", e.code)))?
                .into()
        } else {
            body.into()
        };
        self.at += body.len() + 2;
        Ok(Value::Str(text))
    }

    /// Reads text in the curly quotes that word processors and web pages put in.
    fn typographic(&mut self, closers: &[char]) -> Parsed<Value> {
        const QUOTE_BYTES: usize = '“'.len_utf8();
        let body = &self.rest()[QUOTE_BYTES..];
        let end = body.find(closers).ok_or_else(|| self.unclosed())?;
        self.at += end + 2 * QUOTE_BYTES;
        Ok(Value::Str(body[..end].into()))
    }

    /// Reads a raw string, such as `r#"…"#`.
    fn raw(&mut self) -> Parsed<Value> {
        let rest = &self.rest()[1..];
        let hashes = rest.len() - rest.trim_start_matches('#').len();
        let body = &rest[hashes + 1..];
        let end = body.find(&format!("\"{}", &rest[..hashes])).ok_or_else(|| self.unclosed())?;
        self.at += end + 2 * hashes + 3;
        Ok(Value::Str(body[..end].into()))
    }
}

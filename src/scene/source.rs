//! Keeps the text that a scene was parsed from. `Scene` uses it to give an error its line and column, and to save
//! without losing comments.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::error::{Error, Place, Result};
use crate::files::Spelling;
use crate::value::{Mismatch, Name, Span, SyntaxError, Value, parse_next};

/// A file's name and text, and where in that text the scene and its scripts are.
#[derive(Debug)]
pub struct SceneText {
    pub file: Arc<str>,
    pub text: Arc<str>,
    /// The byte offsets in `text` between which the value lies. A recording has more text around it.
    pub start: usize,
    pub end: usize,
    /// The file's line ends, which saving keeps.
    pub spelling: Spelling,
    /// Where each script's literal is in `text`. The helpers have the name `None`.
    literals: BTreeMap<Option<Name>, std::ops::Range<usize>>,
}

impl SceneText {
    /// Parses the value that starts at the byte `start`, and notes where its scripts are.
    pub fn parse(file: &str, text: Arc<str>, start: usize, spelling: Spelling) -> Result<(Self, Value)> {
        let mut source = Self { file: file.into(), text, start, end: start, spelling, literals: BTreeMap::new() };
        let (value, span) = parse_next(&source.text, start, 2).map_err(|error| source.syntax(&error))?;
        source.end = span.value.end;
        let field = |name: &str| value.children().zip(&span.items).find(|((own, _), _)| own == name);
        if let Some(((_, scripts), spans)) = field("scripts") {
            let each = scripts.children().zip(&spans.items);
            source.literals.extend(each.map(|((kind, _), span)| (Some(kind), span.value.clone())));
        }
        source.literals.extend(field("helpers").map(|(_, span)| (None, span.value.clone())));
        Ok((source, value))
    }

    pub fn place(&self, offset: usize) -> Place {
        Place::of(&self.file, &self.text, offset)
    }

    pub fn syntax(&self, error: &SyntaxError) -> Error {
        Error::input(error.message.clone()).at(self.place(error.offset))
    }

    /// Turns a fault into an error with its line and column. Positions are not kept for every value, so this parses the
    /// text again, as deep as the fault lies.
    pub fn locate(&self, fault: &Mismatch) -> Error {
        let offset = |(value, span): (Value, Span)| match span.find(&value, &fault.path) {
            (span, true) if !fault.in_name => span.value.start,
            (span, _) => span.start,
        };
        let found = parse_next(&self.text, self.start, fault.path.len() * 2 + 1).map_or(self.start, offset);
        Error::from(fault.clone()).at(self.place(found))
    }

    /// Where the script of `kind`, or the helpers for `None`, starts in the file, and whether its lines are the file's
    /// lines. Returns `None` if `code` is no longer what the file has.
    #[cfg(feature = "script")]
    pub fn script(&self, kind: Option<&Name>, code: &str) -> Option<(Place, bool)> {
        let range = self.literals.get(&kind.cloned())?;
        let literal = &self.text[range.clone()];
        if parse_next(literal, 0, 0).ok()?.0.label() != code {
            return None;
        }
        let opening = literal.find(['"', '\'']).map_or(0, |quote| quote + 1);
        // Escaped quotes shift columns a little, but only escaped line breaks shift lines.
        let same_lines = literal.matches('\n').count() == code.matches('\n').count();
        Some((self.place(range.start + opening), same_lines))
    }
}

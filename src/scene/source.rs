//! Keeps the text that a scene was parsed from. `Scene` uses it to give an error its line and column, and to save
//! without losing comments.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use crate::error::{Error, Place, Result};
use crate::files::LineEnds;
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
    pub line_ends: LineEnds,
    /// Where each script's literal is in `text`. The helpers, which all scripts share, have the name `None`.
    pub(super) literals: BTreeMap<Option<Name>, Range<usize>>,
}

impl SceneText {
    /// Parses the value that starts at the byte `start`, and notes where its scripts are.
    pub fn parse(file: &str, text: Arc<str>, start: usize, line_ends: LineEnds) -> Result<(Self, Value)> {
        let mut source = Self { file: file.into(), text, start, end: start, line_ends, literals: BTreeMap::new() };
        // Positions are wanted two levels deep, which reaches each entry of `scripts`.
        let (value, span) = parse_next(&source.text, start, 2).map_err(|error| source.syntax(&error))?;
        source.end = span.value.end;
        if let Some((scripts, spans)) = span.child(&value, "scripts") {
            let each = scripts.children().zip(&spans.items);
            source.literals.extend(each.map(|((kind, _), span)| (Some(kind), span.value.clone())));
        }
        source.literals.extend(span.child(&value, "helpers").map(|(_, span)| (None, span.value.clone())));
        Ok((source, value))
    }

    /// The line and column of the byte `offset`.
    pub fn place(&self, offset: usize) -> Place {
        Place::of(&self.file, &self.text, offset)
    }

    /// Turns the parser's error into one with a line and column.
    pub fn syntax(&self, error: &SyntaxError) -> Error {
        Error::input(error.message.clone()).at(self.place(error.offset))
    }

    /// Turns a fault, which has the path to a value, into an error with its line and column. Positions are not kept for
    /// every value, so this parses the text again, as deep as the fault lies.
    pub fn locate(&self, fault: &Mismatch) -> Error {
        // Point at the faulty value if the text has it. Otherwise point at its name, or at the nearest part around it.
        let offset = |(value, span): (Value, Span)| match span.find(&value, &fault.path) {
            (span, true) if !fault.points_at_the_name => span.value.start,
            (span, _) => span.start,
        };
        let found = parse_next(&self.text, self.start, fault.path.len() * 2 + 1).map_or(self.start, offset);
        Error::from(fault.clone()).at(self.place(found))
    }
}

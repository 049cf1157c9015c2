//! A script's source together with its position in the scene file, so that errors and traces can point at the file's
//! own lines. `scene` makes one for each script that it compiles.

use crate::error::Place;
use crate::value::Name;

/// A piece of Rhai, and where it stands in its file.
#[derive(Clone, Debug)]
pub struct Text {
    pub source: Name,
    /// The file, line and column of its first character.
    pub start: Place,
    /// Whether its lines are the file's lines. False if line breaks are written as escapes; every place is then
    /// `start`.
    pub verbatim: bool,
}

impl Text {
    /// Makes text that is in no file, such as a script just changed in the editor, with `title` for a file name. Its
    /// lines and columns are counted as in the editor's Script panel, which hides an opening line break and the
    /// indentation that all lines share.
    pub fn loose(title: &str, source: &str) -> Self {
        Self { source: source.into(), start: Place { file: title.into(), line: 1, column: 1 }, verbatim: true }
    }

    /// Converts a line and column within the script to a place in its file.
    pub(super) fn place(&self, line: usize, column: usize) -> Place {
        // Text in a file comes after a quote, so only loose text starts at the very beginning.
        if (self.start.line, self.start.column) == (1, 1) {
            let written = self.source.lines().filter(|line| !line.trim().is_empty());
            let indent = written.map(|line| line.len() - line.trim_start_matches(' ').len()).min().unwrap_or(0);
            let line = line.saturating_sub(usize::from(self.source.starts_with('\n')));
            return Place { line: line.max(1), column: column.saturating_sub(indent).max(1), ..self.start.clone() };
        }
        match (self.verbatim, line) {
            (false, _) => self.start.clone(),
            (true, ..=1) => Place { column: self.start.column + column.max(1) - 1, ..self.start.clone() },
            (true, _) => Place { line: self.start.line + line - 1, column: column.max(1), ..self.start.clone() },
        }
    }
}

//! Lets the editor jump from a traced call to its code, and back. It converts between a `Line`, as a trace of a frame
//! records it, and a `CodeLine`, which the editor can open: a line of a Rust file, of a Rhai script, or of the
//! *helpers* that all scripts share. In a script's `CodeLine`, line 0 means that the line is not known.
//!
//! A trace knows a script by the index of its *kind* (an entity's or a task's type) in the world's `Catalog`. A `Place`
//! is a file, a line and a column.

use crate::engine::{CodeLine, HELPERS};
use crate::error::Place;
use crate::sim::{Call, Catalog};
use crate::subject::Line;
use crate::value::Name;

/// How many lines a script has. The shared helpers are compiled after it, so higher line numbers are theirs.
fn line_count(source: &str) -> usize {
    source.matches('\n').count() + 1
}

impl CodeLine {
    /// The code at `line` of a kind's compiled script, which is either in the script itself or in the helpers.
    fn in_script(kind: &Name, source: &str, line: usize) -> Self {
        match line.checked_sub(line_count(source)) {
            Some(line @ 1..) => Self::Script(HELPERS.into(), line),
            _ => Self::Script(kind.clone(), line),
        }
    }

    pub(super) fn of_line(catalog: &Catalog, line: Line) -> Option<Self> {
        match line {
            Line::Rust(location) => Some(Self::File(location.into())),
            // Only an engine in another process, such as Bevy, records these.
            Line::Numbered(_) => None,
            Line::Script { kind, line } => {
                let kind = catalog.kinds().get(kind as usize)?;
                Some(Self::in_script(&kind.name, kind.script()?.source(), line as usize))
            }
        }
    }

    /// The code to show for a call: `line` if there is one, or else where the call asked for dt, or else where its code
    /// begins.
    pub(super) fn of_call(catalog: &Catalog, call: &Call, line: Option<Line>) -> Option<Self> {
        line.or(call.lines.dt).and_then(|line| Self::of_line(catalog, line)).or_else(|| {
            let kind = catalog.get(&call.actor().kind)?;
            Some(kind.script().map_or_else(
                || Self::File(kind.home.into()),
                |script| Self::in_script(&kind.name, script.source(), script.line_of(call.hook).unwrap_or(0)),
            ))
        })
    }

    /// The code at a place in a file. If a script is written at that place in a scene file, it is that script's line.
    pub(super) fn of_place(catalog: &Catalog, place: &Place) -> Self {
        let candidates = catalog.scripts().filter_map(|(kind, script)| {
            let places = (1..).map_while(|line| Some((line, script.place(line)?)));
            let mut matching = places.filter(|(_, at)| at.file == place.file && at.line == place.line).peekable();
            // The editor hides a script's opening line break, so prefer the next line if it has the same place.
            let hidden = matching.next_if(|(line, _)| *line == 1 && script.source().starts_with('\n'));
            let (line, at) = matching.next().or(hidden)?;
            // In a string with escapes, all lines have one place.
            let is_known = matching.next().is_none_or(|(next, _)| next > line_count(script.source()));
            let line_of_code = Self::in_script(kind, script.source(), if is_known { line } else { 0 });
            Some(((at.column <= place.column).then_some(at.column), line_of_code))
        });
        // Of several scripts on one line of the file, take the last that begins before the place.
        candidates.max_by_key(|(column, _)| *column).map_or_else(|| Self::File(place.clone()), |(_, code)| code)
    }

    /// The lines that a trace would record for this code. A line of the helpers gives one for every script, and a line
    /// of a Rust file gives none.
    pub(super) fn lines(&self, catalog: &Catalog) -> Vec<Line> {
        let Self::Script(name, line) = self else { return Vec::new() };
        let in_kind = |(index, kind): (u32, &crate::sim::Kind)| {
            let source = kind.script()?.source();
            let skipped = if name == HELPERS { line_count(source) } else { 0 };
            (name == HELPERS || kind.name == *name).then(|| Line::Script { kind: index, line: (skipped + line) as u32 })
        };
        (0..).zip(catalog.kinds()).filter_map(in_kind).collect()
    }
}

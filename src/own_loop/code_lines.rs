//! Turns the lines that the loop notes into lines that the editor can open, and back.

use crate::engine::{CodeLine, HELPERS};
use crate::error::Place;
use crate::sim::{Call, Catalog};
use crate::subject::Line;
use crate::value::Name;

/// A script is compiled with the helpers after it.
fn own_lines(source: &str) -> usize {
    source.matches('\n').count() + 1
}

impl CodeLine {
    fn in_script(kind: &Name, source: &str, line: usize) -> Self {
        match line.checked_sub(own_lines(source)) {
            Some(line @ 1..) => Self::Script(HELPERS.into(), line),
            _ => Self::Script(kind.clone(), line),
        }
    }

    pub(super) fn of_line(catalog: &Catalog, line: Line) -> Option<Self> {
        match line {
            Line::Rust(location) => Some(Self::File(location.into())),
            Line::Numbered(_) => None,
            Line::Script { kind, line } => {
                let kind = catalog.kinds().get(kind as usize)?;
                Some(Self::in_script(&kind.name, kind.script()?.source(), line as usize))
            }
        }
    }

    /// `line`, or else the nearest that can be known: where the call asked for dt, or where its code begins.
    pub(super) fn of_call(catalog: &Catalog, call: &Call, line: Option<Line>) -> Option<Self> {
        line.or(call.lines.dt).and_then(|line| Self::of_line(catalog, line)).or_else(|| {
            let kind = &catalog.kinds()[catalog.index_of(&call.actor().kind)?];
            Some(kind.script().map_or_else(
                || Self::File(kind.home.into()),
                |script| Self::in_script(&kind.name, script.source(), script.line_of(call.hook).unwrap_or(0)),
            ))
        })
    }

    /// A place in a scene's file is the script that stands there.
    pub(super) fn of_place(catalog: &Catalog, place: &Place) -> Self {
        let found = catalog.scripts().filter_map(|(kind, script)| {
            let places = (1..).map_while(|line| Some((line, script.place(line)?)));
            let mut there = places.filter(|(_, own)| own.file == place.file && own.line == place.line).peekable();
            // The hidden opening line can share its place with the first one that is shown.
            let hidden = there.next_if(|(line, _)| *line == 1 && script.source().starts_with('\n'));
            let (line, own) = there.next().or(hidden)?;
            // In a string with escapes, all lines have one place.
            let is_known = there.next().is_none_or(|(next, _)| next > own_lines(script.source()));
            let spot = Self::in_script(kind, script.source(), if is_known { line } else { 0 });
            Some(((own.column <= place.column).then_some(own.column), spot))
        });
        found.max_by_key(|(column, _)| *column).map_or_else(|| Self::File(place.clone()), |(_, spot)| spot)
    }

    /// A line of the helpers is a line of every script.
    pub(super) fn lines(&self, catalog: &Catalog) -> Vec<Line> {
        let Self::Script(name, line) = self else { return Vec::new() };
        let in_kind = |(index, kind): (u32, &crate::sim::Kind)| {
            let source = kind.script()?.source();
            let skipped = if name == HELPERS { own_lines(source) } else { (kind.name == *name).then_some(0)? };
            Some(Line::Script { kind: index, line: (skipped + line) as u32 })
        };
        (0..).zip(catalog.kinds()).filter_map(in_kind).collect()
    }
}

//! Script text that has been typed and not yet applied.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::debugger::{CodeLine, HELPERS, Outline};
use crate::error::Error;
use crate::scene::{Edit, Scene};
use crate::sim::Kinds;
use crate::threads;
use crate::value::Name;

/// By kind, each as it stands in the Script panel.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct PendingScripts(BTreeMap<Name, String>);

/// The code that runs. It is empty for a kind whose adding has been undone.
fn source<'a>(catalog: &'a Outline, kind: &str) -> &'a str {
    if kind == HELPERS {
        return &catalog.helpers;
    }
    catalog.scripts().find(|(own, _)| *own == kind).map_or("", |(_, script)| script)
}

/// The code that runs, as it is edited; and how many lines of its source come before that.
pub fn applied(catalog: &Outline, kind: &str) -> (String, usize) {
    let source = source(catalog, kind);
    let margin = Margin::of(source);
    (margin.strip(source), margin.opening.len())
}

/// As in `Creep:7`, with the line that the Script panel shows.
pub fn spot_title(catalog: &Outline, spot: &CodeLine) -> String {
    match spot {
        CodeLine::File(place) => {
            format!("{}:{}", place.file.rsplit(['/', '\\']).next().unwrap_or_default(), place.line)
        }
        CodeLine::Script(kind, line) => {
            let name = if kind == HELPERS { "helpers" } else { kind };
            match line.saturating_sub(Margin::of(source(catalog, kind)).opening.len()) {
                0 => name.into(),
                line => format!("{name}:{line}"),
            }
        }
    }
}

fn edit_for(kind: &str, source: &str) -> Edit {
    if kind == HELPERS {
        Edit::SetHelpers(source.into())
    } else {
        Edit::SetScript { kind: kind.into(), source: source.into() }
    }
}

/// Compiles a script by itself, in a scene that holds nothing else.
pub fn compile_error(catalog: &Outline, kind: &str, text: &str) -> Option<Error> {
    let mut scene = Scene::new(&Kinds::new());
    scene.about.helpers = catalog.helpers.clone();
    // An opening line break is not counted, so this keeps the numbers of a text that begins with an empty line.
    edit_for(kind, &format!("\n{text}")).apply_to_scene(&mut scene);
    threads::on_large_stack(|| scene.start().err())
}

impl PendingScripts {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn kinds(&self) -> impl Iterator<Item = &Name> {
        self.0.keys()
    }

    pub fn text(&self, kind: &str) -> Option<&str> {
        self.0.get(kind).map(String::as_str)
    }

    pub fn set(&mut self, kind: &str, text: String) {
        self.0.insert(kind.into(), text);
    }

    pub fn revert(&mut self, kind: &str) {
        self.0.remove(kind);
    }

    pub fn rename(&mut self, from: &str, to: &str) {
        if let Some(text) = self.0.remove(from) {
            self.set(to, text);
        }
    }

    /// What applies the text of `kind`, if there is any and it compiles.
    pub fn edit(&self, catalog: &Outline, kind: &str) -> Option<Edit> {
        let text = self.text(kind).filter(|text| compile_error(catalog, kind, text).is_none())?;
        Some(edit_for(kind, &Margin::of(source(catalog, kind)).restore(text)))
    }

    /// Drops whatever has become the code that runs.
    pub fn forget_applied(&mut self, catalog: &Outline) {
        self.0.retain(|kind, text| {
            let source = source(catalog, kind);
            let margin = Margin::of(source);
            *text != margin.strip(source) && margin.restore(text) != source
        });
    }
}

/// The indentation that a script has from standing in a scene file. It is hidden while editing, and put back.
struct Margin<'a> {
    opening: &'a str,
    indent: &'a str,
    closing: &'a str,
}

impl<'a> Margin<'a> {
    fn of(source: &'a str) -> Self {
        let opening = if source.starts_with('\n') { "\n" } else { "" };
        let indents = source
            .lines()
            .filter(|line| !line.trim().is_empty())
            .map(|line| &line[..line.len() - line.trim_start_matches(' ').len()]);
        Self {
            opening,
            indent: indents.min().unwrap_or_default(),
            closing: &source[source.trim_end().len().max(opening.len())..],
        }
    }

    fn strip(&self, source: &str) -> String {
        let body = &source[self.opening.len()..source.len() - self.closing.len()];
        body.split('\n').map(|line| line.strip_prefix(self.indent).unwrap_or(line)).collect::<Vec<_>>().join("\n")
    }

    fn restore(&self, text: &str) -> String {
        let lines =
            text.split('\n').map(|line| if line.is_empty() { String::new() } else { [self.indent, line].concat() });
        [self.opening, &lines.collect::<Vec<_>>().join("\n"), self.closing].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_is_edited_without_its_files_indentation_and_gets_it_back() {
        let source = "\n        fn run(dt) {\n            go();\n\n        }\n    ";
        assert_eq!(Margin::of(source).strip(source), "fn run(dt) {\n    go();\n\n}");
        for source in [source, "", "\n", " \n ", "fn draw() {}", "  a\nb\n"] {
            let margin = Margin::of(source);
            assert_eq!(margin.restore(&margin.strip(source)), source);
        }
    }
}

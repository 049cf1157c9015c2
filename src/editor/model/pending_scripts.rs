//! Holds the script text that has been typed in the Script panel but not yet applied to the running game. It also
//! converts between a script as the scene file has it, indented inside RON, and as the panel shows it, without that
//! indentation.
//!
//! Each script belongs to a *kind*, a type of entity or task, and the `Outline` lists the kinds that the game is
//! running. The functions that all scripts share are treated as the script of a kind named `HELPERS`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::debugger::{CodeLine, HELPERS, Outline};
use crate::error::Error;
use crate::scene::{Edit, Scene};
use crate::sim::Kinds;
use crate::threads;
use crate::value::Name;

/// The unapplied text of each kind's script, as the Script panel shows it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct PendingScripts(BTreeMap<Name, String>);

/// The source of the script that the run uses for `kind`. It is empty if there is none, as after undoing its addition.
fn source<'a>(outline: &'a Outline, kind: &str) -> &'a str {
    if kind == HELPERS {
        return &outline.helpers;
    }
    outline.scripts().find(|(name, _)| *name == kind).map_or("", |(_, script)| script)
}

/// The running script of `kind` as the Script panel shows it, and the number of leading lines that the panel hides.
pub fn applied(outline: &Outline, kind: &str) -> (String, usize) {
    let source = source(outline, kind);
    let margin = Margin::of(source);
    (margin.strip(source), margin.opening.len())
}

/// A short label for a line of code, such as `Creep:7`. A script's line is numbered as in the Script panel.
pub fn code_line_title(outline: &Outline, line_of_code: &CodeLine) -> String {
    match line_of_code {
        CodeLine::File(place) => {
            format!("{}:{}", place.file.rsplit(['/', '\\']).next().unwrap_or_default(), place.line)
        }
        CodeLine::Script(kind, line) => {
            let name = if kind == HELPERS { "helpers" } else { kind };
            match line.saturating_sub(Margin::of(source(outline, kind)).opening.len()) {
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

/// Compiles `text` in a scene that holds only it and the shared helpers, and returns the error if there is one.
pub fn compile_error(outline: &Outline, kind: &str, text: &str) -> Option<Error> {
    let mut scene = Scene::new(&Kinds::new());
    scene.about.helpers = outline.helpers.clone();
    // Line numbers skip a script's opening line break. Adding one keeps them right if `text` begins with an empty line.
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

    /// The edit that applies the typed text of `kind`, or `None` if there is no such text or it does not compile.
    pub fn edit(&self, outline: &Outline, kind: &str) -> Option<Edit> {
        let text = self.text(kind).filter(|text| compile_error(outline, kind, text).is_none())?;
        Some(edit_for(kind, &Margin::of(source(outline, kind)).restore(text)))
    }

    /// Drops each typed text that now matches the running script.
    pub fn forget_applied(&mut self, outline: &Outline) {
        self.0.retain(|kind, text| {
            let source = source(outline, kind);
            let margin = Margin::of(source);
            *text != margin.strip(source) && margin.restore(text) != source
        });
    }
}

/// The whitespace that a script has from being embedded in a scene file. It is removed for editing, and then restored.
struct Margin<'a> {
    /// The line break before the first line, if there is one.
    opening: &'a str,
    /// The indentation that all non-blank lines share.
    indent: &'a str,
    /// The whitespace after the last line.
    closing: &'a str,
}

impl<'a> Margin<'a> {
    fn of(source: &'a str) -> Self {
        let opening = if source.starts_with('\n') { "\n" } else { "" };
        let lines = source.lines().filter(|line| !line.trim().is_empty());
        let indents = lines.map(|line| &line[..line.len() - line.trim_start_matches(' ').len()]);
        let closing = &source[source.trim_end().len().max(opening.len())..];
        Self { opening, indent: indents.min().unwrap_or_default(), closing }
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

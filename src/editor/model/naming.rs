//! Supports the dialog that names a new entity, task or scripted *kind* (a type of entity or task), or renames one. It
//! validates and suggests names. Renaming does not rewrite code, so it also finds the scripts and the *rules*
//! (expressions that must always hold) that still use an old name.

use crate::debugger::{CodeLine, HELPERS, Outline};
use crate::scene::Scene;
use crate::value::{Name, Value};

/// What the user is being asked to name.
#[derive(Clone, Debug)]
pub enum Naming {
    /// A new script kind, which is added together with one entity or task of that kind.
    Script { is_task: bool },
    /// A new entity or task of an existing kind, which starts with `state`.
    Member { kind: Name, state: Value, is_task: bool },
    /// An existing entity or task, or a kind if `is_kind`.
    Rename { from: Name, is_kind: bool },
}

impl Naming {
    pub fn title(&self) -> String {
        match self {
            Self::Script { .. } => "Name the new script's kind".into(),
            Self::Member { kind, .. } => format!("Name the new {kind}"),
            Self::Rename { from, is_kind: true } => format!("Rename the kind {from}"),
            Self::Rename { from, .. } => format!("Rename {from}"),
        }
    }

    /// Why `name` cannot be used, or `None` if it can. `outline` lists the kinds that exist.
    pub fn objection(&self, name: &str, scene: &Scene, outline: &Outline) -> Option<String> {
        let is_kind = matches!(self, Self::Script { .. } | Self::Rename { is_kind: true, .. });
        let is_taken = if is_kind { outline.has(name) } else { scene.declares(name) };
        // `.`, `#` and `*` have meanings in `player.x`, `rock#3` and `Enemy*`, and the others would need escaping.
        match name.chars().find(|c| ".#*\"\\".contains(*c) || c.is_control()) {
            Some(forbidden) => Some(format!("A name cannot hold `{}`.", forbidden.escape_debug())),
            None => is_taken.then(|| format!("`{name}` is taken.")),
        }
    }
}

/// A name that the scene does not declare yet: `wanted` without any trailing number, then with `_2`, `_3` and so on.
pub fn free_name(scene: &Scene, wanted: &str) -> String {
    let stem = wanted.split('#').next().unwrap_or_default().trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
    let stem = if stem.is_empty() { "new".into() } else { stem.replace('.', "_") };
    let mut names = std::iter::once(stem.clone()).chain((2..u32::MAX).map(|number| format!("{stem}_{number}")));
    names.find(|name| !scene.declares(name)).unwrap_or(stem.clone())
}

/// The lines of scripts that have `name` in quotes, alone or as the start of a numbered copy such as `rock#3`.
pub fn scripts_using(scene: &Scene, name: &str) -> Vec<CodeLine> {
    let quoted = [format!("\"{name}\""), format!("\"{name}#"), format!("`{name}`"), format!("`{name}#")];
    let helpers = Name::from(HELPERS);
    let mut found = Vec::new();
    for (kind, source) in scene.about.scripts.iter().chain([(&helpers, &scene.about.helpers)]) {
        let lines = (1..).zip(source.split('\n')).filter(|(_, line)| quoted.iter().any(|text| line.contains(text)));
        found.extend(lines.map(|(number, _)| CodeLine::Script(kind.clone(), number)));
    }
    found
}

/// The names of the scene's rules that mention `name`. Whole words are matched, since a rule needs no quotes around it.
pub fn rules_using<'a>(scene: &'a Scene, name: &'a str) -> impl Iterator<Item = &'a Name> {
    let uses = move |text: &str| text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name);
    scene.about.rules.iter().filter(move |rule| uses(&rule.holds)).map(|rule| &rule.name)
}

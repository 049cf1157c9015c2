//! Compiles the Rhai code of a scene: its scripts, each of which is a kind (a type of entity or task); the helpers,
//! which are functions that all scripts share; and its rules, which are conditions that `check` tests in each frame.

use super::{Rule, SceneText};
use crate::error::Result;
use crate::script::{self, Expression, Text};
use crate::sim::{Catalog, World};
use crate::subject::RuleResult;
use crate::value::{Name, parse_next};

/// Compiles scripts, given as pairs of kind and code, and adds them to `catalog` or replaces them there. If a script is
/// unchanged since it was read from the file `source`, its errors point into that file.
pub fn compile_into<'a>(
    catalog: &mut Catalog,
    helpers: &Name,
    scripts: impl Iterator<Item = (&'a Name, &'a Name)>,
    source: Option<&SceneText>,
) -> Result<()> {
    let text = |kind: Option<&Name>, code: &Name| {
        let located = source.and_then(|source| locate_in_file(source, kind, code));
        located.unwrap_or_else(|| Text::loose(kind.map_or("helpers", Name::as_str), code))
    };
    let shared = text(None, helpers);
    script::check_helpers(&shared)?;
    for (kind, code) in scripts {
        catalog.set_script(kind, script::compile(kind, text(Some(kind), code), &shared)?);
    }
    catalog.helpers = helpers.clone();
    Ok(())
}

/// The script of `kind`, or the helpers for `None`, with its place in the file. Returns `None` if `code` is no longer
/// what the file has.
fn locate_in_file(source: &SceneText, kind: Option<&Name>, code: &Name) -> Option<Text> {
    let range = source.literals.get(&kind.cloned())?;
    let literal = &source.text[range.clone()];
    if parse_next(literal, 0, 0).ok()?.0.label() != *code {
        return None;
    }
    let opening = literal.find(['"', '\'']).map_or(0, |quote| quote + 1);
    // Escaped quotes shift columns a little, but only escaped line breaks shift lines.
    let verbatim = literal.matches('\n').count() == code.matches('\n').count();
    Some(Text { source: code.clone(), start: source.place(range.start + opening), verbatim })
}

impl Rule {
    /// Checks that the expression compiles, so that a mistake shows when the scene loads.
    pub fn compile(&self, catalog: &Catalog) -> Result<()> {
        Expression::compile(&self.holds, &catalog.helpers).map(drop)
    }

    /// Says whether the rule holds in `world`, and how many fields it read. The world is not changed.
    pub fn evaluate(&self, world: &mut World) -> (RuleResult, u64) {
        match Expression::compile(&self.holds, &world.catalog().helpers) {
            Ok(expression) => expression.rule_result(world),
            Err(error) => (RuleResult::Unknown(error.message().into()), 0),
        }
    }
}

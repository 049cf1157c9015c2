//! Builds a `World` that can run from a `Scene`: it compiles the scripts and rules, and creates the tasks and entities.
//! A fault is reported at its line and column in the scene's file, if there is one.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Scene;
use crate::error::{Error, Result};
use crate::limits;
use crate::sim::{Catalog, World, guarded};
use crate::value::{Mismatch, Name, dropping_unknown_fields};

impl Scene {
    /// Compiles the scripts and builds the world. Any fault that reading the file did not find is reported here.
    pub(crate) fn start(&self) -> Result<World> {
        Ok(self.start_noting_drops()?.0)
    }

    /// Like `start`, and also returns the fields of a save that were dropped because the game's types no longer have
    /// them.
    pub(crate) fn start_noting_drops(&self) -> Result<(World, BTreeSet<Name>)> {
        let mut catalog = Catalog::new(&self.kinds);
        if self.about.scripts.len() > limits::KINDS {
            return Err(self.locate(
                &Mismatch::new(format!("there are more than the limit of {}", limits::KINDS)).under("scripts"),
            ));
        }
        compile_into(&mut catalog, &self.about.helpers, self.about.scripts.iter(), self.source.as_deref())?;
        for (index, rule) in self.about.rules.iter().enumerate() {
            let fault = |error: Error| Mismatch {
                in_name: true,
                ..Mismatch::new(format!("in the rule `{}`: {}", rule.name, error.message()))
            };
            rule.compile(&catalog)
                .map_err(|error| self.locate(&fault(error).under("holds").under(index).under("rules")))?;
        }
        // Building runs each kind's `Deserialize`, which is game code and may panic.
        let build = || guarded(|| World::new(&self.setup, Arc::new(catalog)));
        let (world, dropped) =
            if self.setup.running.is_some() { dropping_unknown_fields(build) } else { (build(), BTreeSet::new()) };
        Ok((world?.map_err(|fault| self.locate(&fault))?, dropped))
    }

    /// The warning to show for the fields that `start_noting_drops` dropped, if there are any.
    pub(crate) fn drop_warning(&self, dropped: &BTreeSet<Name>) -> Option<Error> {
        let fields: Vec<String> = dropped.iter().map(|field| format!("`{field}`")).collect();
        let message =
            format!("the game no longer has or saves {}, so what was stored there is dropped", fields.join(", "));
        (!fields.is_empty())
            .then(|| Error::input(message).at(self.source.as_ref().map(|source| source.place(source.start))))
    }

    /// Turns a fault into an error with its place in the file, or with its path if the scene was made in code.
    fn locate(&self, fault: &Mismatch) -> Error {
        match &self.source {
            Some(source) => source.locate(fault),
            None => Error::from(fault.clone()).within(format_args!("at `{}`", fault.dotted_path())),
        }
    }
}

/// Compiles scripts, given as pairs of kind and code, and adds them to `catalog` or replaces them there. A script that
/// is still as `source` has it reports its errors at their place in that file.
#[cfg(feature = "script")]
pub fn compile_into<'a>(
    catalog: &mut Catalog,
    helpers: &Name,
    scripts: impl Iterator<Item = (&'a Name, &'a Name)>,
    source: Option<&super::SceneText>,
) -> Result<()> {
    use crate::script::{self, Text};

    let text = |kind: Option<&Name>, code: &Name| match source.and_then(|source| source.script(kind, code)) {
        Some((start, verbatim)) => Text { source: code.clone(), start, verbatim },
        None => Text::loose(kind.map_or("helpers", Name::as_str), code),
    };
    let shared = text(None, helpers);
    script::check_helpers(&shared)?;
    for (kind, code) in scripts {
        catalog.set_script(kind, script::compile(kind, text(Some(kind), code), &shared)?);
    }
    catalog.helpers = helpers.clone();
    Ok(())
}

#[cfg(not(feature = "script"))]
pub fn compile_into<'a>(
    _: &mut Catalog,
    _: &Name,
    mut scripts: impl Iterator<Item = (&'a Name, &'a Name)>,
    source: Option<&super::SceneText>,
) -> Result<()> {
    let Some((kind, _)) = scripts.next() else { return Ok(()) };
    let fault = Mismatch::new(format!("`{kind}` is a script, and this program was built without the `script` feature"));
    Err(source.map_or_else(|| fault.clone().into(), |source| source.locate(&fault.clone().under("scripts"))))
}

//! Builds a `World` that can run from a `Scene`, which only describes one. It compiles the Rhai scripts and the *rules*
//! (conditions that `check` tests) into the `Catalog` of entity and task types, and then creates the tasks and
//! entities. A fault, which is a `Mismatch` with the path to a value, is reported at its line and column in the scene's
//! file, if there is one.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Scene;
use super::scripts::compile_into;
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
            let fault = Mismatch::new(format!("there are more than the limit of {}", limits::KINDS));
            return Err(self.locate(&fault.under("scripts")));
        }
        compile_into(&mut catalog, &self.about.helpers, self.about.scripts.iter(), self.source.as_deref())?;
        for (index, rule) in self.about.rules.iter().enumerate() {
            if let Err(error) = rule.compile(&catalog) {
                let message = format!("in the rule `{}`: {}", rule.name, error.message());
                let fault = Mismatch { points_at_the_name: true, ..Mismatch::new(message) };
                return Err(self.locate(&fault.under("holds").under(index).under("rules")));
            }
        }
        // Building runs each kind's `Deserialize`, which is game code and may panic.
        let build = || guarded(|| World::new(&self.setup, Arc::new(catalog)));
        // An unknown field is a typo in a scene, whereas a save may simply be from an earlier build.
        let is_save = self.setup.running.is_some();
        let (world, dropped) = if is_save { dropping_unknown_fields(build) } else { (build(), BTreeSet::new()) };
        Ok((world?.map_err(|fault| self.locate(&fault))?, dropped))
    }

    /// The warning to show for the fields that `start_noting_drops` dropped, if there are any.
    pub(crate) fn drop_warning(&self, dropped: &BTreeSet<Name>) -> Option<Error> {
        if dropped.is_empty() {
            return None;
        }
        let fields = dropped.iter().map(|field| format!("`{field}`")).collect::<Vec<_>>().join(", ");
        let message = format!("the game no longer has or saves {fields}, so what was stored there is dropped");
        Some(Error::input(message).at(self.source.as_ref().map(|source| source.place(source.start))))
    }

    /// Turns a fault into an error with its place in the file, or with its path if the scene was made in code.
    fn locate(&self, fault: &Mismatch) -> Error {
        match &self.source {
            Some(source) => source.locate(fault),
            None => Error::from(fault.clone()).within(format_args!("at `{}`", fault.dotted_path())),
        }
    }
}

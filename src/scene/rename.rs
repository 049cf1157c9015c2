//! Carries out `Edit::Rename`: gives an entity, a task or a scripted kind (a type of entity or task that is written in
//! Rhai) another name, wherever the scene's data uses it. An entity's id is the hash of its name, so the ids that refer
//! to it change too. Names inside scripts and rules are not changed.

use rustc_hash::FxHashMap;
use smol_str::format_smolstr;

use super::Scene;
use super::ids::typed_state;
use crate::sim::{Builtin, Catalog};
use crate::value::{EntityId, Name, Value};

impl Scene {
    /// Returns `None` if the scene has no such name, or it is a built-in task's. In a save only kinds can be renamed,
    /// since the ids of spawned entities derive from the names of whatever spawned them.
    pub(super) fn rename(&mut self, from: &Name, to: &Name, is_kind: bool) -> Option<()> {
        let replace = |name: &mut Name| {
            if name == from {
                name.clone_from(to);
            }
        };
        if is_kind {
            let source = self.about.scripts.remove(from)?;
            self.about.scripts.insert(to.clone(), source);
            self.setup.entities.iter_mut().for_each(|entity| replace(&mut entity.kind));
            self.setup.tasks.iter_mut().for_each(|task| replace(&mut task.kind));
            self.setup.double_buffer.iter_mut().for_each(replace);
        } else {
            if self.setup.running.is_some() || Builtin::named(from).is_some() || !self.declares(from) {
                return None;
            }
            self.repoint_ids(from, to);
            self.setup.entities.iter_mut().for_each(|entity| replace(&mut entity.name));
            self.setup.tasks.iter_mut().for_each(|task| replace(&mut task.name));
        }
        self.about.allow.iter_mut().flat_map(|allow| &mut allow.names).for_each(replace);
        Some(())
    }

    /// Makes every id in the scene's states that refers to the entity `from`, or to a copy such as `from#2`, refer to
    /// `to` instead.
    fn repoint_ids(&mut self, from: &Name, to: &Name) {
        let Some(entity) = self.setup.entities.iter().find(|entity| entity.name == *from) else { return };
        let copies =
            (1..=entity.count).map(|nth| (EntityId::of(&format!("{from}#{nth}")), format_smolstr!("{to}#{nth}")));
        let names: FxHashMap<EntityId, Name> = copies.chain([(EntityId::of(from), to.clone())]).collect();
        let catalog = Catalog::new(&self.kinds);
        let entities = self.setup.entities.iter_mut().map(|entity| (&entity.kind, &mut entity.state));
        for (kind, state) in entities.chain(self.setup.tasks.iter_mut().map(|task| (&task.kind, &mut task.state))) {
            // An id may be written as a plain string, which shows as an id only once the state's Rust type has read it.
            let typed = typed_state(&catalog, &self.about, kind, state);
            let mut changes: Vec<(Name, &Name)> = Vec::new();
            typed.as_ref().unwrap_or(state).leaves("", &mut |path, leaf| {
                if let Value::Id(id) = leaf.contents() {
                    changes.extend(names.get(id).map(|name| (path.into(), name)));
                }
            });
            for (path, name) in changes {
                if let Some(written) = state.at_mut(&path).map(Value::contents_mut) {
                    *written =
                        if written.text().is_some() { Value::Str(name.clone()) } else { Value::Id(EntityId::of(name)) };
                }
            }
        }
    }
}

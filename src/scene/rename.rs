//! Carries out `Edit::Rename`: gives an entity, a task or a scripted kind another name, wherever the scene's data uses
//! it. Names inside scripts and rules are not changed.

use rustc_hash::FxHashMap;
use smol_str::format_smolstr;

use super::Scene;
use crate::sim::{Builtin, Catalog, guarded};
use crate::value::{EntityId, Name, Value};

impl Scene {
    /// Returns `None` if the scene has no such name, or it is a built-in task's. In a save only kinds can be renamed,
    /// since the ids of all that was spawned derive from the names of entities and tasks.
    pub(super) fn rename(&mut self, from: &Name, to: &Name, is_kind: bool) -> Option<()> {
        let replace = |name: &mut Name| {
            if name == from {
                name.clone_from(to);
            }
        };
        if is_kind {
            let source = self.about.scripts.remove(from)?;
            self.about.scripts.insert(to.clone(), source);
            let kinds = self.setup.entities.iter_mut().map(|entity| &mut entity.kind);
            kinds
                .chain(self.setup.tasks.iter_mut().map(|task| &mut task.kind))
                .chain(&mut self.setup.double_buffer)
                .for_each(replace);
        } else {
            if !(self.setup.running.is_none() && Builtin::named(from).is_none() && self.declares(from)) {
                return None;
            }
            self.repoint_handles(from, to);
            let names = self.setup.entities.iter_mut().map(|entity| &mut entity.name);
            names.chain(self.setup.tasks.iter_mut().map(|task| &mut task.name)).for_each(replace);
        }
        self.about.allow.iter_mut().flat_map(|allow| &mut allow.names).for_each(replace);
        Some(())
    }

    /// Makes every id in the scene's states that refers to the entity `from`, or to one of its copies, refer to `to`.
    fn repoint_handles(&mut self, from: &Name, to: &Name) {
        let Some(count) = self.setup.entities.iter().find(|entity| entity.name == *from).map(|entity| entity.count)
        else {
            return;
        };
        let copies =
            (1..=count).map(|number| (EntityId::of(&format!("{from}#{number}")), format_smolstr!("{to}#{number}")));
        let names: FxHashMap<EntityId, Name> = copies.chain([(EntityId::of(from), to.clone())]).collect();
        let catalog = Catalog::new(&self.kinds);
        let scripts = &self.about.scripts;
        let entities = self.setup.entities.iter_mut().map(|entity| (&entity.kind, &mut entity.state));
        for (kind, state) in entities.chain(self.setup.tasks.iter_mut().map(|task| (&task.kind, &mut task.state))) {
            // A Rust kind may write an id as plain text, which shows only when the state is read as its type.
            let rust = catalog.index_of(kind).filter(|_| !scripts.contains_key(kind));
            let typed = rust.and_then(|kind| guarded(|| catalog.kinds()[kind].complete(state)).ok()?.ok());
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

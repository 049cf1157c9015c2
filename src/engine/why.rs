//! Answers "who set `player.hp` to 0?" for `tickscope why` and the editor: it finds who changed a field, and who
//! spawned or killed the entity or task that owns it. It replays the history to do so, so nothing has to be watched in
//! advance.
//!
//! A change comes from a *call* (one run of an entity's, a task's or a system's code), which a `Probe` records during
//! the replay, or from an *edit*, which is made from outside the game between two frames.

use rustc_hash::FxHashMap;

use super::{History, Simulation};
use crate::error::Result;
use crate::sim::{Actor, Call, LifecycleEvent, Probe, Write};
use crate::subject::{CallInspection, InspectionResult};
use crate::value::{EntityId, Value, ValueChange, covers};

#[derive(Clone, Debug, PartialEq)]
pub enum ChangeKind {
    Wrote(Write),
    Spawned,
    Killed,
}

/// One answer to "who changed this?".
#[derive(Clone, Debug, PartialEq)]
pub struct FieldChange {
    pub frame: u64,
    /// The call that made the change, or `None` for an edit made after `frame`. Of the call's writes, only those to the
    /// field's owner are listed.
    pub call: Option<Call>,
    pub what: ChangeKind,
    /// For a write by Rust code, the statements that made it, once [`History::find_statements`] has looked.
    pub inspection_result: Option<InspectionResult>,
}

impl FieldChange {
    /// The field's owner, given its name. It may be dead by now.
    pub fn owner(&self, name: &str) -> Option<&Actor> {
        if let ChangeKind::Wrote(write) = &self.what {
            return Some(&write.owner);
        }
        self.call.as_ref()?.lifecycle.iter().find_map(|event| match event {
            LifecycleEvent::Spawned(actor, _) | LifecycleEvent::Killed(actor) if actor.answers_to(name) => Some(actor),
            _ => None,
        })
    }
}

/// The part of `write` that changes `path`, if any does. For `pos.x`, a write to all of `pos` is cut down to its `x`.
fn narrowed(write: &Write, path: &str) -> Option<Write> {
    if covers(path, &write.path) {
        return Some(write.clone());
    }
    if !covers(&write.path, path) {
        return None;
    }
    let rest = path[write.path.len()..].trim_start_matches('.');
    let [from, to] = [&write.from, &write.to].map(|value| value.at(rest).cloned().unwrap_or(Value::None));
    (from != to).then(|| Write { path: path.into(), from, to, ..write.clone() })
}

impl History {
    /// Lists what changed `path` of the entity or task `name`, up to and including frame `until`, latest first.
    ///
    /// The search goes back one keyframe (a stored copy of the game) at a time. It ends at `most` causes, at the
    /// owner's spawn, or when `go_on`, which is given the frame reached, returns false. The empty path means any field.
    /// For a name such as `Patrol*`, which means every entity of that type, only writes are listed.
    pub fn why(
        &self,
        name: &str,
        path: &str,
        until: u64,
        most: usize,
        mut go_on: impl FnMut(u64) -> bool,
    ) -> Result<Vec<FieldChange>> {
        let mut causes: Vec<FieldChange> = Vec::new();
        let starts: Vec<u64> = self.keyframes().filter(|frame| *frame <= until).collect();
        let mut end = until.min(self.last());
        let mut is_latest_stretch = true;
        for start in starts.into_iter().rev() {
            let mut found = Vec::new();
            let mut world = self.keyframe(start);
            loop {
                // A keyframe comes before its frame's edits, so those belong to the stretch that it starts.
                if world.frame() < end || is_latest_stretch {
                    self.edits_that_change(&mut world, name, path, &mut found);
                }
                let mut probe = Probe::following(name);
                if world.frame() >= end || !self.journal.replay_frame(&mut *world, Some(&mut probe))? {
                    break;
                }
                for call in probe.calls {
                    calls_that_change(world.frame(), &call, name, path, &mut found);
                }
            }
            causes.extend(found.into_iter().rev());
            end = start;
            is_latest_stretch = false;
            if let Some(spawn) = causes.iter().position(|cause| cause.what == ChangeKind::Spawned) {
                causes.truncate(spawn + 1);
                break;
            }
            if causes.len() >= most || !go_on(start) {
                break;
            }
        }
        causes.truncate(most);
        Ok(causes)
    }

    /// Finds the Rust statements behind a write, by replaying its frame and trapping the stores to the field. A
    /// script's write has its line already, and is left as it is.
    pub fn find_statements(&self, change: &mut FieldChange) {
        let (Some(call), ChangeKind::Wrote(write)) = (&change.call, &change.what) else { return };
        let Some(inspection) = CallInspection::at_write(call.id(), write).filter(|_| !call.is_the_engines()) else {
            return;
        };
        let Ok(mut world) = self.world_at(change.frame - 1) else { return };
        let mut probe = Probe::following(&write.owner.name);
        probe.inspection = Some(inspection);
        // The inspection is made on a copy just before the call, so it does not matter whether the frame fails later.
        let _ = self.journal.replay_frame(&mut *world, Some(&mut probe));
        change.inspection_result = probe.inspection_result;
    }

    /// Like `why`, but for the first `calls` calls of the recorded frame after `before`.
    pub fn why_within(&self, before: &Simulation, name: &str, path: &str, calls: usize) -> Result<Vec<FieldChange>> {
        let mut world = before.clone();
        let mut probe = Probe::following(name).stopping_at(calls);
        let mut found = Vec::new();
        self.journal.replay_frame(&mut *world, Some(&mut probe))?;
        for call in &probe.calls {
            calls_that_change(before.frame() + 1, call, name, path, &mut found);
        }
        found.reverse();
        Ok(found)
    }

    /// Applies the edits that follow the world's frame, and adds to `found` what they do to the field or its owner.
    fn edits_that_change(&self, world: &mut Simulation, name: &str, path: &str, found: &mut Vec<FieldChange>) {
        let states = |world: &Simulation| -> FxHashMap<EntityId, Value> {
            let is_alive = |id: &EntityId| world.entity(*id).is_none_or(|entity| !entity.dying);
            let ids = match name.strip_suffix('*') {
                Some(stem) => world.members(stem),
                None => Vec::from_iter(world.named(name).filter(is_alive)),
            };
            ids.into_iter().filter_map(|id| Some((id, world.state(id)?))).collect()
        };
        for edit in self.journal.edits(world.frame()) {
            // Input is only applied. Any other edit is judged by comparing the states before and after it.
            let before = (!edit.is_input()).then(|| states(world));
            let _ = world.apply(edit);
            let Some(before) = before else { continue };
            let mut note = |what: ChangeKind| {
                found.push(FieldChange { frame: world.frame(), call: None, what, inspection_result: None });
            };
            let after = states(world);
            // A name without a star has one state or none, so a change in their number is a spawn or a kill.
            if !name.ends_with('*') && before.len() != after.len() {
                note(if before.is_empty() { ChangeKind::Spawned } else { ChangeKind::Killed });
            }
            for (id, new) in &after {
                let (Some(owner), Some(old)) = (world.actor(*id), before.get(id)) else { continue };
                for ValueChange { path: changed, from, to } in old.diff(new) {
                    let write = Write { owner: owner.clone(), path: changed, from, to, line: None, shares: Vec::new() };
                    if let Some(write) = narrowed(&write, path) {
                        note(ChangeKind::Wrote(write));
                    }
                }
            }
        }
    }
}

/// Adds to `found` what `call` does to the field or its owner.
fn calls_that_change(frame: u64, call: &Call, name: &str, path: &str, found: &mut Vec<FieldChange>) {
    let mut events = call.lifecycle.iter();
    let spawned = events.clone().any(|event| matches!(event, LifecycleEvent::Spawned(actor, _) if actor.name == name));
    let killed = events.any(|event| matches!(event, LifecycleEvent::Killed(actor) if actor.name == name));
    let writes = call.writes.iter().filter_map(|write| narrowed(write, path)).map(ChangeKind::Wrote);
    let all =
        spawned.then_some(ChangeKind::Spawned).into_iter().chain(writes).chain(killed.then_some(ChangeKind::Killed));
    found.extend(all.map(|what| FieldChange { frame, call: Some(call.clone()), what, inspection_result: None }));
}

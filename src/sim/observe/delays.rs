//! Leaves chosen calls out of a replayed frame, so that `check` (the bug finder) can run one piece of code at a lower
//! frame rate than the rest of the game, and so learn whether that code depends on the frame rate.
//!
//! A *call* is one run of a task or of an entity's hook, such as `update`, and the frame loop asks here before it makes
//! one. A *skipped* call is simply lost. A *delayed* call gets all the dt that it has missed when it next runs. Times
//! are in *flicks*, of which a second has 705,600,000.

use rustc_hash::FxHashMap;

use crate::sim::cursor::Timing;
use crate::sim::time::{Flicks, Input};
use crate::subject::Actor;
use crate::value::{EntityId, Name};

/// The calls to leave out of one frame, and what earlier frames have left out.
#[derive(Default)]
pub struct Delays {
    /// The entities and tasks that do not run, and do not make up for it.
    pub skipped: Vec<EntityId>,
    /// The names of the entities, tasks and types whose once-a-frame calls are delayed.
    pub delayed: Vec<Name>,
    /// For each caller that has been delayed, the timing and the real dt of the frames that it has missed.
    missed: FxHashMap<EntityId, (Timing, Flicks)>,
    /// The axes that hold a movement since the last frame, such as the mouse's.
    pub movements: Vec<Name>,
    /// Each movement that a caller has missed: the caller, the axis and the amount.
    pub(in crate::sim) missed_movements: Vec<(EntityId, Name, f64)>,
}

impl Delays {
    pub fn is_empty(&self) -> bool {
        self.skipped.is_empty() && self.delayed.is_empty() && self.missed.is_empty()
    }

    /// Returns the `Delays` that the next frame starts from, which keep only what has been missed.
    #[must_use]
    pub fn carried_over(self) -> Self {
        Self { missed: self.missed, missed_movements: self.missed_movements, ..Self::default() }
    }

    /// Keeps this frame's movements for a `caller` that is left out of it.
    pub(in crate::sim) fn note_missed_movements(&mut self, caller: EntityId, input: &Input) {
        let controls = &input.progress().frames.controls;
        let missed = self.movements.iter().filter_map(|axis| Some((caller, axis.clone(), controls.get(axis)?.value)));
        self.missed_movements.extend(missed);
    }

    /// Returns the timing and the real dt for a once-a-frame call, with all that it has missed added. If the call is
    /// delayed in this frame too, it stores them and returns `None`.
    pub(in crate::sim) fn catch_up(
        &mut self,
        actor: &Actor,
        timing: Timing,
        real_dt: Flicks,
    ) -> Option<(Timing, Flicks)> {
        let total = self.missed.remove(&actor.id).map_or((timing, real_dt), |(missed, missed_real_dt)| {
            (Timing { dt: missed.dt + timing.dt, ..missed }, missed_real_dt + real_dt)
        });
        if self.delayed.iter().any(|name| *name == actor.name || name == actor.group()) {
            self.missed.insert(actor.id, total);
            return None;
        }
        Some(total)
    }
}

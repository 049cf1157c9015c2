//! Leaves chosen calls out of a frame, for `check` to see what code does at another pace than the rest of the game. The
//! probe holds this, and the code that makes a call asks it first.
//!
//! The *probe* is what `check` hands to a replay to observe and steer it. A call that is put off gets all the time that
//! it has missed when it next runs, as if its frame rate were lower.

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
    /// The kinds, entities and tasks whose once-a-frame calls are put off.
    pub delayed: Vec<Name>,
    /// For each caller that has been put off, the timing and the real dt of the frames that it has missed.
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

    /// What the next frame must know, which is only what has been missed.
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

    /// The timing and the real dt for a once-a-frame call, with all that it has missed. It is `None` if the call is put
    /// off.
    pub(in crate::sim) fn catch_up(
        &mut self,
        actor: &Actor,
        timing: Timing,
        real_dt: Flicks,
    ) -> Option<(Timing, Flicks)> {
        let whole = self.missed.remove(&actor.id).map_or((timing, real_dt), |(missed, real)| {
            (Timing { dt: missed.dt + timing.dt, ..missed }, real + real_dt)
        });
        if self.delayed.iter().any(|name| *name == actor.name || name == actor.group()) {
            self.missed.insert(actor.id, whole);
            return None;
        }
        Some(whole)
    }
}

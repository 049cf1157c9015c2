//! Defines `Frozen`, a read-only copy of a world. The flight recorder, which keeps a live game's last minutes for a
//! crash report, takes these as the game runs, so they must be cheap.
//!
//! A world keeps the states of each *kind* (type) of entity in one *column*. Each copy shares with the one before it
//! the columns that no code can have changed, such as a level's walls.

use std::sync::{Arc, Mutex, PoisonError};

use crate::sim::world::{AnyColumn, Core, World};

/// A copy of a world that can be shared between threads. Its parts are behind locks only because they are not `Sync`.
#[derive(Clone)]
pub struct Frozen {
    frame: u64,
    core: Arc<Mutex<Core>>,
    columns: Vec<Arc<Mutex<AnyColumn>>>,
}

fn copy<T: Clone>(part: &Mutex<T>) -> T {
    part.lock().unwrap_or_else(PoisonError::into_inner).clone()
}

impl Frozen {
    pub fn of(world: &World) -> Self {
        let mut frozen = Self { frame: 0, core: Arc::default(), columns: Vec::new() };
        frozen.follow(world);
        frozen
    }

    /// Updates the copy to the present state of `world`, which must be the world that it was last copied from.
    pub fn follow(&mut self, world: &World) {
        let mut core = world.core.clone();
        // What has changed is likely to change again, and the next frame would then have to copy it.
        if let Ok(earlier) = self.core.try_lock() {
            core.state.roster.unshare_if_changed(&earlier.state.roster);
        }
        self.frame = world.frame();
        self.core = Arc::new(Mutex::new(core));
        let caches = &world.core.caches;
        let mut earlier = std::mem::take(&mut self.columns).into_iter();
        for (kind, column) in (0..).zip(&world.columns) {
            // A Rust kind's own hooks change its states without marking the column.
            let updates_itself = !caches.is_scripted(kind) && caches.defines_an_update(kind);
            let may_have_changed = column.take_change() || updates_itself;
            // The old copy is dropped first, so that the new one can have its memory.
            let unchanged = earlier.next().filter(|_| !may_have_changed);
            self.columns.push(unchanged.unwrap_or_else(|| Arc::new(Mutex::new(column.clone()))));
        }
    }

    pub fn frame(&self) -> u64 {
        self.frame
    }

    /// Makes a world that can be run from this copy.
    pub fn thaw(&self) -> World {
        World { core: copy(&self.core), columns: self.columns.iter().map(|column| copy(column)).collect() }
    }
}

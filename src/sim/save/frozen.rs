//! A copy of a world that shares with the copy before it the kinds that no code has had the chance to change.

use std::sync::{Arc, Mutex, PoisonError};

use crate::sim::world::{Column, Core, World};
use crate::subject::Hook;

/// Its parts are behind locks only because they are not `Sync`.
#[derive(Clone)]
pub struct Frozen {
    frame: u64,
    core: Arc<Mutex<Core>>,
    columns: Vec<Arc<Mutex<Box<dyn Column>>>>,
}

fn copy<T: Clone>(part: &Mutex<T>) -> T {
    part.lock().unwrap_or_else(PoisonError::into_inner).clone()
}

impl Frozen {
    /// `earlier` must be the last that was made of this world.
    pub fn of(world: &World, earlier: Option<&Self>) -> Self {
        let mut core = world.core.clone();
        // What has changed is likely to change again, and the next frame would then have to copy it.
        if let Some(earlier) = earlier.and_then(|earlier| earlier.core.try_lock().ok()) {
            core.state.roster.unshare_if_changed(&earlier.state.roster);
        }
        let columns = world.columns.iter().enumerate().map(|(kind, column)| {
            let (caches, own) = (&world.core.caches, kind as u32);
            let runs = !caches.is_scripted(own)
                && [Hook::Update, Hook::FixedUpdate].iter().any(|hook| caches.defines(own, *hook));
            let may_have_changed = column.take_change() || runs;
            let same = earlier.and_then(|earlier| earlier.columns.get(kind)).filter(|_| !may_have_changed);
            same.cloned().unwrap_or_else(|| Arc::new(Mutex::new(column.clone())))
        });
        Self { frame: world.frame(), core: Arc::new(Mutex::new(core)), columns: columns.collect() }
    }

    pub fn frame(&self) -> u64 {
        self.frame
    }

    pub fn thaw(&self) -> World {
        World { core: copy(&self.core), columns: self.columns.iter().map(|column| copy(column)).collect() }
    }
}

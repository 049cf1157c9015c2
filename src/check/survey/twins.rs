//! Notices the frames in which two callers that look at others give the same reward, such as 40 health each. The survey
//! feeds it each traced frame, and the `double-handled` hint takes its suspects from here.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::samples::Samples;
use crate::subject::{Call, Life, Role, Source};
use crate::value::{EntityId, hash_text, mix};

/// The frames and the indexes of such pairs of calls, by the name of the field that they add to or the kind that they
/// spawn.
#[derive(Default)]
pub struct Twins(pub BTreeMap<u64, Samples<(u64, [usize; 2])>>);

/// The other entities that a call looks at.
pub fn looked_at(call: &Call) -> impl Iterator<Item = EntityId> + Clone {
    let ids = call.reads.iter().filter_map(|read| match read.source {
        Source::Field(id, _) | Source::Whole(id) | Source::Alive(id) => Some(id),
        Source::Members(_) | Source::FrameNumber => None,
    });
    ids.filter(|id| *id != call.actor().id)
}

impl Twins {
    /// Takes in the calls of one frame.
    pub fn frame(&mut self, frame: u64, calls: &[Call]) {
        /// A reward is a round number, in hundredths at least. Most movement is not.
        const SCALE: f64 = 100.0;
        const ROUNDING: f64 = 0.01;
        let mut givers = FxHashMap::<(u64, i64), &Call>::default();
        for call in calls.iter().filter(|call| call.role == Role::Game && looked_at(call).next().is_some()) {
            let added = call.writes.iter().filter_map(|write| {
                let amount = write.amount()? * SCALE;
                (amount.abs() >= 1.0 && (amount - amount.round()).abs() < ROUNDING)
                    .then(|| (hash_text(&write.path), amount.round() as i64))
            });
            let spawned = call.lives.iter().filter_map(|life| {
                if let Life::Spawned(actor, _) = life { Some((hash_text(&actor.kind), 0)) } else { None }
            });
            for reward in added.chain(spawned) {
                if let Some(first) = givers.insert(reward, call).filter(|first| first.actor().id != call.actor().id) {
                    self.0
                        .entry(mix(reward.0, reward.1.signum() as u64))
                        .or_default()
                        .offer(frame, || (frame, [first.index, call.index]));
                }
            }
        }
    }
}

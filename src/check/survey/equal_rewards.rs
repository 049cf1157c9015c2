//! Notices the frames in which two entities or tasks that read others give the same *reward*: they add the same amount
//! to fields of one name, such as 40 health each, or spawn the same kind. They may have taken one pickup twice. The
//! survey feeds it each traced frame of the play, and the `double-handled` hint takes its suspects from here.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::samples::Samples;
use crate::subject::{Call, Role};
use crate::value::{hash_text, mix};

/// The frames and the indexes of such pairs of calls, by the name of the field that they add to or the kind that they
/// spawn.
#[derive(Default)]
pub struct EqualRewards(pub BTreeMap<u64, Samples<(u64, [usize; 2])>>);

impl EqualRewards {
    /// Takes in the calls of one frame.
    pub fn frame(&mut self, frame: u64, calls: &[Call]) {
        /// A reward is a round number, in hundredths at least. Most movement is not.
        const SCALE: f64 = 100.0;
        const ROUNDING: f64 = 0.01;
        let mut givers = FxHashMap::<(u64, i64), &Call>::default();
        for call in calls.iter().filter(|call| call.role == Role::Game && call.others_read().next().is_some()) {
            let added = call.writes.iter().filter_map(|write| {
                let amount = write.amount()? * SCALE;
                (amount.abs() >= 1.0 && (amount - amount.round()).abs() < ROUNDING)
                    .then(|| (hash_text(&write.path), amount.round() as i64))
            });
            let spawned = call.spawned().map(|actor| (hash_text(&actor.kind), 0));
            for reward in added.chain(spawned) {
                if let Some(first) = givers.insert(reward, call).filter(|first| first.actor().id != call.actor().id) {
                    let pairs = self.0.entry(mix(reward.0, reward.1.signum() as u64)).or_default();
                    pairs.offer(frame, || (frame, [first.index, call.index]));
                }
            }
        }
    }
}

//! Notices when one pickup may have been taken twice, as when two players touch a health pack in the same frame and
//! both gain 40 health.
//!
//! It looks for two entities or tasks that each read some other entity and give the same *reward* in one frame: they
//! add the same amount to fields of the same name, or spawn the same kind of entity. The survey (the traced replay that
//! collects suspected bugs) feeds it each frame, and the `double-handled` hint tests the pairs that it finds.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::samples::Samples;
use crate::subject::{Call, Role};
use crate::value::{hash_text, mix};

/// Samples of such pairs, each a frame and the indexes of the two calls in it. The key is a hash of the field's path
/// and the amount's sign, or of the spawned kind.
#[derive(Default)]
pub struct EqualRewards(pub BTreeMap<u64, Samples<(u64, [usize; 2])>>);

impl EqualRewards {
    /// Takes in the calls of one frame.
    pub fn frame(&mut self, frame: u64, calls: &[Call]) {
        /// A reward is a whole number of hundredths, give or take `ROUNDING` of one. Most movement is not.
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
            for reward @ (name, amount) in added.chain(spawned) {
                if let Some(first) = givers.insert(reward, call).filter(|first| first.actor().id != call.actor().id) {
                    let pairs = self.0.entry(mix(name, amount.signum() as u64)).or_default();
                    pairs.offer(frame, || (frame, [first.index, call.index]));
                }
            }
        }
    }
}

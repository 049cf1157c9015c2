//! How fast each field moves when it moves, which says how far a frame's lateness can throw it.

use rustc_hash::FxHashMap;

use crate::check::replay::{Field, Key};
use crate::subject::{Call, Flicks, seconds};
use crate::value::{EntityId, Name};

struct Motion {
    group: Name,
    /// The clock at the end of the last frame that changed it, and of the one before that did.
    clocks: [Flicks; 2],
    /// What the last of those added.
    amount: f64,
    /// The rate of the change before that.
    rate: f64,
    speed: f64,
}

impl Motion {
    /// A jump is one large change among small ones, and a bounce turns round. So what counts is the lesser of two
    /// changes in a row that go the same way.
    fn settle(&mut self) {
        let rate = self.amount / seconds(self.clocks[1] - self.clocks[0]);
        let rate = if rate.is_finite() { rate } else { 0.0 };
        (self.speed, self.rate) =
            (self.speed.max(if rate * self.rate > 0.0 { rate.abs().min(self.rate.abs()) } else { 0.0 }), rate);
    }
}

#[derive(Default)]
pub struct Speeds {
    fields: FxHashMap<(EntityId, Name), Motion>,
    kinds: FxHashMap<Key, f64>,
}

impl Speeds {
    /// The frame lasted from `start` to `end`.
    pub fn frame(&mut self, [start, end]: [Flicks; 2], calls: &[Call]) {
        for write in calls.iter().flat_map(|call| &call.writes) {
            let Some(amount) = write.amount() else { continue };
            let new = || Motion {
                group: write.owner.group().clone(),
                clocks: [start, end],
                amount: 0.0,
                rate: 0.0,
                speed: 0.0,
            };
            let motion = self.fields.entry((write.owner.id, write.path.clone())).or_insert_with(new);
            if motion.clocks[1] != end {
                motion.settle();
                (motion.clocks, motion.amount) = ([motion.clocks[1], end], 0.0);
            }
            motion.amount += amount;
        }
    }

    pub fn finish(&mut self) {
        for ((_, path), motion) in &mut self.fields {
            motion.settle();
            let speed = self.kinds.entry((motion.group.clone(), crate::check::replay::pattern(path))).or_default();
            *speed = speed.max(motion.speed);
        }
    }

    /// In units a second. An item of a list, or an entity that was not seen to move, goes by the fastest of its kind.
    pub fn of(&self, field: &Field) -> f64 {
        let key = field.key();
        let own = self.fields.get(&(field.owner.id, field.path.clone())).filter(|_| key.1 == field.path);
        own.map(|motion| motion.speed).or_else(|| self.kinds.get(&key).copied()).unwrap_or(0.0)
    }
}

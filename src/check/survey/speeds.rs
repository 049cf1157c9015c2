//! Measures how fast each numeric field moves during the play, from the traced calls of each frame. Tests use the
//! speeds to tell a real difference between two replays from one that being a frame or two late would explain. A
//! *clock* is the time since the play began.

use rustc_hash::FxHashMap;

use crate::check::replay::{Field, Key, pattern};
use crate::subject::{Call, Flicks, seconds};
use crate::value::{EntityId, Name};

/// The recent changes of one field of one entity.
#[derive(Default)]
struct Motion {
    /// The entity's kind, or the task's name.
    group: Name,
    /// The clock at the end of the last frame that changed it, and of the one before that did.
    clocks: [Flicks; 2],
    /// What the last of those added.
    amount: f64,
    /// The rate of the change before that.
    rate: f64,
    /// The highest sustained speed so far, in units a second.
    speed: f64,
}

impl Motion {
    /// Folds the latest frame's change into `speed`. Only the lesser of two consecutive changes in one direction
    /// counts, so that a teleport or a bounce is not taken for speed.
    fn settle(&mut self) {
        let rate = self.amount / seconds(self.clocks[1] - self.clocks[0]);
        let rate = if rate.is_finite() { rate } else { 0.0 };
        self.speed = self.speed.max(if rate * self.rate > 0.0 { rate.abs().min(self.rate.abs()) } else { 0.0 });
        self.rate = rate;
    }
}

/// The top speed of each field, for each entity and for each kind.
#[derive(Default)]
pub struct Speeds {
    fields: FxHashMap<(EntityId, Name), Motion>,
    kinds: FxHashMap<Key, f64>,
}

impl Speeds {
    /// Takes in the calls of a frame that lasted from `start` to `end`.
    pub fn frame(&mut self, [start, end]: [Flicks; 2], calls: &[Call]) {
        for write in calls.iter().flat_map(|call| &call.writes) {
            let Some(amount) = write.amount() else { continue };
            let motion = self.fields.entry((write.owner.id, write.path.clone())).or_insert_with(|| Motion {
                group: write.owner.group().clone(),
                clocks: [start, end],
                ..Motion::default()
            });
            if motion.clocks[1] != end {
                motion.settle();
                motion.clocks = [motion.clocks[1], end];
                motion.amount = 0.0;
            }
            motion.amount += amount;
        }
    }

    /// Works out the speeds by kind. Call it once, after the last frame.
    pub fn finish(&mut self) {
        for ((_, path), motion) in &mut self.fields {
            motion.settle();
            let speed = self.kinds.entry((motion.group.clone(), pattern(path))).or_default();
            *speed = speed.max(motion.speed);
        }
    }

    /// The field's top speed, in units a second. An item of a list, or an entity that was not seen to move, goes by the
    /// fastest of its kind.
    pub fn of(&self, field: &Field) -> f64 {
        let key = field.key();
        let of_the_entity = self.fields.get(&(field.owner.id, field.path.clone())).filter(|_| key.1 == field.path);
        of_the_entity.map(|motion| motion.speed).or_else(|| self.kinds.get(&key).copied()).unwrap_or(0.0)
    }
}

//! Measures how fast each numeric field moves during the recorded play, from the writes of each traced frame. Tests use
//! the speeds as a tolerance: if a ball moves 5 units a frame, two replays that leave it 4 units apart differ only in
//! timing. A *clock* is the time since the play began, in the integer unit `Flicks`.

use rustc_hash::FxHashMap;

use crate::check::replay::{Field, Key, pattern};
use crate::subject::{Call, Flicks, seconds};
use crate::value::{EntityId, Name};

/// The recent changes of one field of one entity.
#[derive(Default)]
struct Motion {
    /// The entity's kind, or the task's name.
    group: Name,
    /// The clocks at the end of the last two frames that changed the field, earlier first.
    clocks: [Flicks; 2],
    /// What the later of those frames added to it.
    amount: f64,
    /// The signed rate of the change before that, in units a second.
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

    /// The field's top speed, in units a second. For an item of a list, or an entity whose field was never seen to
    /// change, it is the top speed of that field in any entity of the kind.
    pub fn of(&self, field: &Field) -> f64 {
        let key = field.key();
        let is_in_a_list = key.1 != field.path;
        let of_the_entity = self.fields.get(&(field.owner.id, field.path.clone())).filter(|_| !is_in_a_list);
        of_the_entity.map(|motion| motion.speed).or_else(|| self.kinds.get(&key).copied()).unwrap_or(0.0)
    }
}

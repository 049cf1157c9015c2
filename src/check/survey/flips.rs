//! Fields that go back and forth in every frame.

use rustc_hash::FxHashMap;

use crate::check::replay::Field;
use crate::subject::{Call, Flicks, Role, SECOND, Write};
use crate::value::{EntityId, Name};

/// A field that has flipped for half a second.
#[derive(Clone)]
pub struct Flip {
    pub field: Field,
    /// The clock when it began.
    pub since: Flicks,
    /// The last change, if the field is a number.
    pub size: Option<f64>,
}

#[derive(Default)]
struct FlipRun {
    since: Flicks,
    clock: Flicks,
    last: f64,
    is_told: bool,
}

#[derive(Default)]
pub struct Flips {
    runs: FxHashMap<(EntityId, Name), FlipRun>,
    /// In the order in which they were seen.
    pub found: Vec<Flip>,
}

/// Opposite changes have opposite signs, whatever the type.
fn change(write: &Write) -> f64 {
    write.amount().unwrap_or_else(|| (write.to.hash(0) >> 16) as f64 - (write.from.hash(0) >> 16) as f64)
}

impl Flips {
    /// The frame ended at `clock`. Changes up to `apart` from each other are in a row.
    pub fn frame(&mut self, clock: Flicks, apart: Flicks, calls: &[Call]) {
        let writes = calls.iter().filter(|call| call.role == Role::Game).flat_map(|call| &call.writes);
        let (mut sums, mut order) = (FxHashMap::<(EntityId, &str), f64>::default(), Vec::new());
        for write in writes {
            *sums.entry((write.owner.id, &write.path)).or_insert_with(|| {
                order.push(write);
                0.0
            }) += change(write);
        }
        for (write, sum) in
            order.into_iter().map(|write| (write, sums[&(write.owner.id, &*write.path)])).filter(|(_, sum)| *sum != 0.0)
        {
            let run = self.runs.entry((write.owner.id, write.path.clone())).or_default();
            let goes_on = clock - run.clock <= apart && sum * run.last < 0.0;
            (run.since, run.clock, run.last) = (if goes_on { run.since } else { clock }, clock, sum);
            if clock - run.since >= SECOND / 2 && !std::mem::replace(&mut run.is_told, true) {
                self.found.push(Flip {
                    field: Field::of(write),
                    since: run.since,
                    size: write.amount().map(|_| sum.abs()),
                });
            }
        }
    }
}

//! Detects fields that reverse direction in every frame, such as the position of an enemy that keeps overshooting its
//! target, which a player sees as flicker. The survey (the traced replay that collects suspected bugs) feeds it each
//! frame, and the `flicker` hint uses it again at another frame rate. A *clock* is the time since the checked play
//! began, in the integer unit `Flicks`.

use rustc_hash::FxHashMap;

use crate::check::replay::Field;
use crate::subject::{Call, Flicks, Role, SECOND, Write};
use crate::value::{EntityId, Name};

/// How long a field must keep flipping to be reported. A few reversals in a row can be an ordinary bounce.
const LEAST_DURATION: Flicks = SECOND / 2;

/// A field that has flipped for half a second.
#[derive(Clone)]
pub struct Flip {
    pub field: Field,
    /// The clock when it began.
    pub since: Flicks,
    /// The last change, if the field is a number.
    pub size: Option<f64>,
}

/// A field's current series of changes in alternating directions.
#[derive(Default)]
struct FlipRun {
    /// The clock at the first change of the series.
    since: Flicks,
    /// The clock at the latest change.
    clock: Flicks,
    /// The signed size of the latest change.
    last: f64,
    /// Whether the field is in `Flips::found` already.
    is_reported: bool,
}

/// Follows the writes of consecutive frames, and collects the fields that flip.
#[derive(Default)]
pub struct Flips {
    runs: FxHashMap<(EntityId, Name), FlipRun>,
    /// The flipping fields, in the order in which they were detected.
    pub found: Vec<Flip>,
}

/// The signed size of a write. For a value that is not a number it is the difference of the hashes, so that changing
/// back has the opposite sign. The shift makes a hash fit an `f64` exactly.
fn change(write: &Write) -> f64 {
    write.amount().unwrap_or_else(|| (write.to.hash(0) >> 16) as f64 - (write.from.hash(0) >> 16) as f64)
}

impl Flips {
    /// Takes in a frame that ended at `clock`. Changes within `max_gap` of each other count as consecutive.
    pub fn frame(&mut self, clock: Flicks, max_gap: Flicks, calls: &[Call]) {
        let writes = calls.iter().filter(|call| call.role == Role::Game).flat_map(|call| &call.writes);
        let mut sums = FxHashMap::<(EntityId, &str), f64>::default();
        for write in writes.clone() {
            *sums.entry((write.owner.id, &write.path)).or_default() += change(write);
        }
        for write in writes {
            // Each field is handled once, at its first write.
            let Some(sum) = sums.remove(&(write.owner.id, &*write.path)).filter(|sum| *sum != 0.0) else { continue };
            let run = self.runs.entry((write.owner.id, write.path.clone())).or_default();
            let is_reversal = clock - run.clock <= max_gap && sum * run.last < 0.0;
            run.since = if is_reversal { run.since } else { clock };
            run.clock = clock;
            run.last = sum;
            if clock - run.since >= LEAST_DURATION && !run.is_reported {
                run.is_reported = true;
                let size = write.amount().map(|_| sum.abs());
                self.found.push(Flip { field: Field::of(write), since: run.since, size });
            }
        }
    }
}

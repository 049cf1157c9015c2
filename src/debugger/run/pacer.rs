//! The frame limiter of the debugger's simulation thread: it decides when the next frame runs, and which dt that frame
//! is given. The user sets the speed, the frame rate and the jitter in a `Pacing`. Dts are in `Flicks`, an integer
//! unit.

use std::time::{Duration, Instant};

use crate::debugger::Pacing;
use crate::sim::{Flicks, flicks, seconds};
use crate::value::mix;

/// Times the frames of a run. Like a display's vertical sync, it gives a frame exactly its period, unless the game's
/// own last frame took longer. Time lost to the editor or the operating system is made up instead, so that their
/// load does not change the game.
#[derive(Default)]
pub struct Pacer {
    /// When the last frame was due. Deadlines follow one another exactly, so the rate holds without spinning.
    last: Option<Instant>,
}

/// Adds the pacing's jitter to the dt `steady`. The noise depends only on `frame`, so it is repeatable.
pub fn jittered(steady: Flicks, frame: u64, pacing: Pacing) -> Flicks {
    // The constant is an arbitrary salt. The hash's top 53 bits give a number from -1 to 1.
    let noise = (mix(frame, 0x6a69_7474) >> 11) as f64 / (1_u64 << 52) as f64 - 1.0;
    steady + (steady as f64 * pacing.jitter * noise) as Flicks
}

/// How long a frame of `dt` lasts on the wall clock at the pacing's speed.
fn wall_time(dt: Flicks, pacing: Pacing) -> Duration {
    /// A long stall in a recording is cut to this length.
    const LONGEST: Duration = Duration::from_secs(2);
    Duration::try_from_secs_f64(seconds(dt) / pacing.speed).map_or(LONGEST, |time| time.min(LONGEST))
}

impl Pacer {
    /// When a frame that is meant to take `dt` is due, or `None` for the first frame, which is due at once.
    pub fn deadline(&self, dt: Flicks, pacing: Pacing) -> Option<Instant> {
        self.last.map(|due| due + wall_time(dt, pacing))
    }

    /// Begins a frame that is meant to take `dt`, and returns its real dt. `worked` is how long the game's tasks took
    /// in the last frame.
    pub fn begin(&mut self, now: Instant, dt: Flicks, worked: Duration, pacing: Pacing) -> Flicks {
        /// A longer delay is not made up, since the game would then race to catch up.
        const MOST_MADE_UP: Duration = Duration::from_millis(200);
        // At any other speed the dt is never stretched, so that fast-forward does not change what the game does.
        let overran = self.last.is_some() && pacing.speed == 1.0 && worked > wall_time(dt, pacing);
        let due =
            self.deadline(dt, pacing).filter(|due| !overran && now.saturating_duration_since(*due) < MOST_MADE_UP);
        self.last = Some(due.unwrap_or(now));
        if overran { flicks(worked.as_secs_f64()) } else { dt }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);
    const PLAIN: Pacing = Pacing { speed: 1.0, fps: None, jitter: 0.0 };

    #[test]
    fn a_late_wake_is_made_up_and_only_the_games_own_work_lengthens_a_dt() {
        let (mut pacer, start, dt) = (Pacer::default(), Instant::now(), flicks(0.02));
        assert_eq!(pacer.begin(start, dt, 900 * MS, PLAIN), dt);
        assert_eq!(pacer.begin(start + 55 * MS, dt, MS, PLAIN), dt);
        assert_eq!(pacer.deadline(dt, PLAIN), Some(start + 40 * MS));
        assert_eq!(pacer.begin(start + 155 * MS, dt, 100 * MS, PLAIN), flicks(0.1));
        assert_eq!(pacer.deadline(dt, PLAIN), Some(start + 175 * MS));
    }

    #[test]
    fn speed_changes_when_frames_come_and_not_their_dt() {
        let (mut pacer, start, dt) = (Pacer::default(), Instant::now(), flicks(0.02));
        let slow = Pacing { speed: 0.25, ..PLAIN };
        pacer.begin(start, dt, MS, slow);
        assert_eq!(pacer.deadline(dt, slow), Some(start + 80 * MS));
        assert_eq!(pacer.begin(start + 500 * MS, dt, 400 * MS, slow), dt);
    }
}

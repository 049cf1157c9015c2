//! When the next frame is due, and the dt that it is given.

use std::time::{Duration, Instant};

use super::Pacing;
use crate::sim::{Flicks, flicks, seconds};
use crate::value::mix;

/// Like a display's vertical sync, it gives a frame that is on time exactly its period, and a late one the time that
/// really passed. Deadlines follow one another exactly, so the rate holds without spinning.
#[derive(Default)]
pub struct Pacer {
    /// When the last frame began, and when it was due.
    last: Option<(Instant, Instant)>,
}

/// The dt of new frame number `frame`.
pub fn jittered(steady: Flicks, frame: u64, pacing: Pacing) -> Flicks {
    let noise = (mix(frame, 0x6a69_7474) >> 11) as f64 / (1_u64 << 52) as f64 - 1.0;
    steady + (steady as f64 * pacing.jitter * noise) as Flicks
}

fn wall_time(dt: Flicks, pacing: Pacing) -> Duration {
    /// A recorded stall is not sat through again.
    const LONGEST: Duration = Duration::from_secs(2);
    Duration::try_from_secs_f64(seconds(dt) / pacing.speed).map_or(LONGEST, |time| time.min(LONGEST))
}

impl Pacer {
    /// When a frame that is meant to take `dt` is due. The first is due at once.
    pub fn deadline(&self, dt: Flicks, pacing: Pacing) -> Option<Instant> {
        self.last.map(|(_, due)| due + wall_time(dt, pacing))
    }

    /// Begins that frame, and returns its real dt.
    pub fn begin(&mut self, now: Instant, dt: Flicks, pacing: Pacing) -> Flicks {
        /// Sleeps overrun by about this much, however short the period.
        const SLACK: Duration = Duration::from_millis(4);
        let due = self.deadline(dt, pacing).unwrap_or(now);
        let late = now.saturating_duration_since(due) > SLACK.max(wall_time(dt, pacing) / 2);
        let last = self.last.replace((now, if late { now } else { due }));
        match last {
            Some((began, _)) if late && pacing.speed == 1.0 => flicks((now - began).as_secs_f64()).max(dt),
            _ => dt,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);
    const PLAIN: Pacing = Pacing { speed: 1.0, fps: None, jitter: 0.0 };

    #[test]
    fn a_frame_on_time_gets_its_period_and_a_late_one_the_time_that_passed() {
        let (mut pacer, start, dt) = (Pacer::default(), Instant::now(), flicks(0.02));
        assert_eq!(pacer.begin(start, dt, PLAIN), dt);
        assert_eq!(pacer.begin(start + 23 * MS, dt, PLAIN), dt);
        assert_eq!(pacer.deadline(dt, PLAIN), Some(start + 40 * MS));
        assert_eq!(pacer.begin(start + 123 * MS, dt, PLAIN), flicks(0.1));
        assert_eq!(pacer.deadline(dt, PLAIN), Some(start + 143 * MS));
    }

    #[test]
    fn speed_changes_when_frames_come_and_not_their_dt() {
        let (mut pacer, start, dt) = (Pacer::default(), Instant::now(), flicks(0.02));
        let slow = Pacing { speed: 0.25, ..PLAIN };
        pacer.begin(start, dt, slow);
        assert_eq!(pacer.deadline(dt, slow), Some(start + 80 * MS));
        assert_eq!(pacer.begin(start + 500 * MS, dt, slow), dt);
    }
}

//! `FrameLimiter`, which caps the frame rate by sleeping. A program with its own loop can use it to get the dt for
//! `Game::step`.

use std::time::{Duration, Instant};

/// Holds a frame rate by sleeping, and measures each frame's real dt.
///
/// Deadlines follow one another exactly, so a sleep that runs over is made up in the next frame and the rate holds
/// without spinning. After a stall it starts a new schedule, and does not rush to catch up.
///
/// ```
/// # let mut game = tickscope::Game::new(&tickscope::Scene::new(&tickscope::Kinds::new()))?;
/// let mut limiter = tickscope::FrameLimiter::new(240.0);
/// for _ in 0..3 {
///     game.step(limiter.wait())?;
/// }
/// # Ok::<(), tickscope::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct FrameLimiter {
    period: Duration,
    /// When the last frame began, and when the next is due.
    pace: Option<(Instant, Instant)>,
}

impl FrameLimiter {
    /// Caps the rate at `fps`. With 0, a negative number or NaN, it never sleeps and only measures.
    pub fn new(fps: f64) -> Self {
        let period = Duration::try_from_secs_f64(1.0 / fps).ok().filter(|_| fps >= 0.001);
        Self { period: period.unwrap_or_default(), pace: None }
    }

    /// Sleeps until the next frame is due, and returns the real seconds since the last one.
    /// The first call returns one period at once, so that loading time is not counted.
    pub fn wait(&mut self) -> f64 {
        if let Some(deadline) = self.deadline() {
            std::thread::sleep(deadline.saturating_duration_since(Instant::now()));
        }
        self.begin_frame(Instant::now()).as_secs_f64()
    }

    /// When the next frame is due; `None` for the first, which is due at once.
    pub(crate) fn deadline(&self) -> Option<Instant> {
        self.pace.map(|(_, deadline)| deadline)
    }

    /// Notes that a frame begins at `now`, sets the next deadline, and returns the time since the last frame began.
    pub(crate) fn begin_frame(&mut self, now: Instant) -> Duration {
        let (dt, due) =
            self.pace.map_or((self.period, now), |(began, due)| (now.saturating_duration_since(began), due));
        let stalled = now.saturating_duration_since(due) > self.period;
        self.pace = Some((now, if stalled { now } else { due } + self.period));
        dt
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);

    #[test]
    fn the_first_frame_does_not_count_loading_time() {
        assert_eq!(FrameLimiter::new(100.0).begin_frame(Instant::now() + 5000 * MS), 10 * MS);
    }

    #[test]
    fn a_late_wake_is_made_up_but_a_stall_is_not() {
        let (mut limiter, start) = (FrameLimiter::new(100.0), Instant::now());
        limiter.begin_frame(start);
        assert_eq!(limiter.begin_frame(start + 13 * MS), 13 * MS);
        assert_eq!(limiter.deadline(), Some(start + 20 * MS));
        limiter.begin_frame(start + 500 * MS);
        assert_eq!(limiter.deadline(), Some(start + 510 * MS));
    }

    #[test]
    fn what_is_no_rate_caps_nothing() {
        for fps in [0.0, -1.0, f64::NAN, f64::INFINITY, 1e-300] {
            assert_eq!(FrameLimiter::new(fps).period, Duration::ZERO);
        }
    }
}

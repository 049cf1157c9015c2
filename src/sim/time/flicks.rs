//! Converts between seconds and the loop's unit of time, the *flick* (1/705,600,000 s). Flicks are integers, and every
//! usual frame rate has a whole period in them, so sums of dts are exact and a replay reaches the very same times.
//!
//! The helpers here validate durations from the user, produce the dts of a run at a given frame rate, and write times
//! to files as seconds.

use crate::limits;
pub use crate::subject::{Flicks, SECOND, flicks, period, seconds};

/// Refuses a duration that is negative, not finite or absurdly long.
pub fn checked_seconds(what: &str, seconds: f64) -> Result<Flicks, String> {
    if (0.0..=limits::SECONDS).contains(&seconds) {
        return Ok(flicks(seconds));
    }
    Err(format!("`{what}` must be from 0 to {} seconds, not {seconds}", limits::SECONDS))
}

/// The real dt of frame number `frame` at a steady rate. Frame n ends at n divided by `fps`, so rounding does not add
/// up.
pub fn steady_dt(fps: f64, frame: u64) -> Flicks {
    let end = |frame: u64| match fps.fract() {
        0.0 => i128::from(frame) * i128::from(SECOND) / (fps as i128).max(1),
        _ => (frame as f64 * SECOND as f64 / fps) as i128,
    };
    (end(frame) - end(frame.saturating_sub(1))) as Flicks
}

/// When an entity or a task last ran. Its next dt counts from `time`, and it sees the button presses after `input` as
/// new.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Mark {
    #[serde(with = "as_seconds")]
    pub time: Flicks,
    /// How many times the loop had polled input, which its built-in `input` task does once a frame.
    pub input: u64,
}

/// Serializes flicks as seconds, for serde's `with`. The round trip is exact for the first month of game time, and
/// within a few flicks after that.
pub mod as_seconds {
    use serde::{Deserialize, Deserializer, Serializer, de};

    use super::{Flicks, flicks, limits, seconds};

    #[expect(clippy::trivially_copy_pass_by_ref, reason = "serde's `with` passes a reference")]
    pub fn serialize<S: Serializer>(time: &Flicks, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(seconds(*time))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Flicks, D::Error> {
        let time = f64::deserialize(deserializer)?;
        if (0.0..=limits::GAME_SECONDS + limits::SECONDS).contains(&time) {
            return Ok(flicks(time));
        }
        Err(de::Error::custom(format!("a time must be from 0 to {} seconds, not {time}", limits::GAME_SECONDS)))
    }
}

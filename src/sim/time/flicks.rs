//! Has the helpers for times, which the loop counts in flicks (1/705,600,000 s) so that sums are exact. They validate
//! durations from the user, produce the dts of a run at a given frame rate, and write times to files as seconds.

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

/// The moment of a caller's previous call: what its dt and its `pressed` count from.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Mark {
    #[serde(with = "as_seconds")]
    pub time: Flicks,
    /// How many times the `input` task had run.
    pub input: u64,
}

/// Files hold seconds. They give back the same flicks for the first month of game time, and within a few after it.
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

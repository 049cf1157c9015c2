//! Time as a whole number of flicks, so that common frame rates and steps add up exactly.

/// 1/705,600,000 of a second.
pub type Flicks = i64;

pub const SECOND: Flicks = 705_600_000;

pub fn flicks(seconds: f64) -> Flicks {
    (seconds * SECOND as f64).round() as Flicks
}

#[inline]
pub fn seconds(flicks: Flicks) -> f64 {
    flicks as f64 / SECOND as f64
}

/// One tick of a rate, rounded down.
pub fn period(hz: f64) -> Flicks {
    ((SECOND as f64 / hz) as Flicks).max(1)
}

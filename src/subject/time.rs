//! Time as an integer number of *flicks*. Every common frame rate (24, 30, 60, 144 and so on) has a period that is a
//! whole number of them, so frames and fixed steps add up without rounding. The loop and `check` keep their clocks in
//! this unit.

/// A time in flicks. One flick is 1/705,600,000 of a second.
pub type Flicks = i64;

/// The number of flicks in a second.
pub const SECOND: Flicks = 705_600_000;

/// Converts seconds to the nearest number of flicks.
pub fn flicks(seconds: f64) -> Flicks {
    (seconds * SECOND as f64).round() as Flicks
}

#[inline]
pub fn seconds(flicks: Flicks) -> f64 {
    flicks as f64 / SECOND as f64
}

/// The time between two ticks at `hz` ticks a second, rounded down, but at least one flick.
pub fn period(hz: f64) -> Flicks {
    ((SECOND as f64 / hz) as Flicks).max(1)
}

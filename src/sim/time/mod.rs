//! Holds the loop's time: the clock and tier settings, the timers that run from frame to frame, and the queue of timed
//! input. It uses nothing else in `sim`.

mod flicks;
mod input;
mod settings;
mod timers;

pub use flicks::{Flicks, Mark, SECOND, as_seconds, checked_seconds, flicks, period, seconds, steady_dt};
pub use input::{Action, Control, Input, InputEvent, InputProgress, POINTER_AXES};
pub use settings::{Clock, Tier, TierDt, TierTimer, Tiers, field_error, interval};
pub use timers::{Due, PHASES, TierProgress, TimerState};

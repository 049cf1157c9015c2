//! Finds game code that depends on the frame rate, such as `x += speed` without dt. A *pace* is the lengths of a run's
//! frames: a steady rate, jitter, or one long frame. Of the rest of `check`, this may use `survey` (what a traced
//! replay of the whole recording saw), `replay`, `not_finite`, `wording` and `report`.
//!
//! Even a correct game ends differently at two frame rates, through integration error, timing and chaos. So every test
//! starts from a recorded state, runs only briefly, and asks one of three questions:
//!
//! 1. Does anything happen in frames that take almost no time? `still` asks it of numbers, `chance` of events, and
//!    `unseen` of components without `Reflect`, which it judges by their effect on other state.
//! 2. Does something that comes at even intervals, such as a gun's fire, come less often at a lower rate? That is
//!    `intervals`.
//! 3. Does a stretch end differently at another rate? `subdivision` splits one slow frame into several, `presses`
//!    follows a button press, and `ladder` tries a range of rates.
//!
//! A field that differs is a *symptom*. `proof` rules out luck, `blame` finds the code, and `cause` names the mistake,
//! which makes it a *fault*. `fault` turns each into a *finding* for the report. Of the other files, `paced_run`
//! describes a replay at some pace, `track` compares two, `fps_meters` exempts frame-rate counters, and `failures`
//! reports the crashes and NaNs that the other tests have run into.

mod blame;
mod cause;
mod chance;
mod failures;
mod fault;
mod fps_meters;
mod intervals;
mod ladder;
mod paced_run;
mod presses;
mod proof;
mod still;
mod subdivision;
mod track;
mod unseen;

use super::replay::Context;
use super::report::{Finding, Verdicts};
use super::survey::Survey;
use crate::error::Result;
use fault::KnownFaults;

pub use ladder::{long_frame, other_pacings};
pub use paced_run::{FASTEST, FramePacing, PacedRun};

/// Runs the tests, the quickest first, and announces the findings as they come so that the user sees some soon. `nans`
/// are the NaNs and infinities that were found at the recorded frame rate.
pub fn check(context: &Context, survey: &Survey, nans: &[Finding]) -> Result<Verdicts> {
    let mut known = KnownFaults::new(fps_meters::find(context), nans);
    let moved_by_frames = still::check(context, survey, &mut known)?;
    chance::check(context, survey, moved_by_frames, &mut known)?;
    known.announce(context);
    presses::check_fixed_steps(context, survey, &mut known)?;
    unseen::check(context, survey, &mut known)?;
    known.announce(context);
    intervals::check(context, survey, &mut known)?;
    subdivision::check(context, survey, &mut known)?;
    presses::check(context, survey, &mut known)?;
    known.announce(context);
    let suspects = ladder::scan(context, survey, &mut known)?;
    // Every test has now made its first runs, so those that failed can be looked into.
    failures::check(context, nans, &mut known);
    ladder::prove(context, survey, suspects, &mut known);
    known.announce(context);
    Ok(known.verdicts)
}

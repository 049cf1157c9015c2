//! Runs the tests that prove a bug by replaying a frame's calls in another order: lost writes (a knockback that the
//! controller overwrites), races (player 1 wins every tie), stale reads (a camera that lags a frame) and ambiguous Bevy
//! systems. `examine` calls it after the *survey*, the traced replay of the recorded play that collects the suspects.
//! Of the rest of `check`, it may use `survey`, `replay` and `report`.

mod ambiguous;
mod fixes;
mod lost_write;
mod race;
mod stale;

pub use ambiguous::check as check_ambiguous_pairs;
pub use fixes::combine_fixes;

use super::replay::Context;
use super::report::Verdicts;
use super::survey::Survey;
use crate::error::Result;

/// Tests the suspects of the survey. One fault may fit several tests, so each is given the more serious findings so
/// far, and leaves out what they explain.
pub fn check(context: &Context, survey: &Survey) -> Result<Verdicts> {
    let mut verdicts = Verdicts::default();
    let mut lost = lost_write::check(context, survey, &mut verdicts)?;
    let lost_findings: Vec<_> = lost.iter().map(|lost| &lost.finding).collect();
    let races = race::check(context, survey, &lost_findings, &mut verdicts)?;
    let changes_lost = lost.iter().filter(|lost| !lost.may_be_a_flag).map(|lost| &lost.finding);
    let stale = stale::check(context, survey, &changes_lost.chain(&races).collect::<Vec<_>>(), &mut verdicts)?;
    // A flag that is cleared before it is read is meant to be cleared. The fault is that its reader runs at the wrong
    // time, so a stale read of it replaces the lost write.
    lost.retain(|lost| !lost.may_be_a_flag || stale.iter().all(|stale| stale.field != lost.finding.field));
    verdicts.findings.extend(lost.into_iter().map(|lost| lost.finding).chain(races).chain(stale));
    Ok(verdicts)
}

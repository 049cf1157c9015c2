//! Runs the tests that prove a fault by replaying calls in another order: lost writes, races, stale reads and ambiguous
//! systems. `examine` calls it after the *survey*, the one traced replay of the whole play, which has collected the
//! suspects. Of the rest of `check`, it may use `survey`, `replay` and `report`.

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

/// Tests the suspects of the survey. Where several kinds of finding fit one fault, the most serious is reported.
pub fn check(context: &Context, survey: &Survey) -> Result<Verdicts> {
    let mut verdicts = Verdicts::default();
    let mut lost = lost_write::check(context, survey, &mut verdicts)?;
    let lost_findings: Vec<_> = lost.iter().map(|lost| &lost.finding).collect();
    let races = race::check(context, survey, &lost_findings, &mut verdicts)?;
    let changes_lost = lost.iter().filter(|lost| !lost.may_be_a_flag).map(|lost| &lost.finding);
    let stale = stale::check(context, survey, &changes_lost.chain(&races).collect::<Vec<_>>(), &mut verdicts)?;
    // A flag that is cleared unseen is meant to be cleared; it is its reader that runs at the wrong time.
    lost.retain(|lost| !lost.may_be_a_flag || stale.iter().all(|stale| stale.field != lost.finding.field));
    verdicts.findings.extend(lost.into_iter().map(|lost| lost.finding).chain(races).chain(stale));
    Ok(verdicts)
}

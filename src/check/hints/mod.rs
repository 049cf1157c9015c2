//! What is as real as a finding, but may be meant. It may touch all the rest of `check`.

// Each uses only those above it.
mod picture;

mod double_handled;
mod flicker;
mod ignores_pause;
mod spawn_glitch;
mod stutter;

use super::replay::Context;
use super::report::{Finding, Verdicts};
use super::survey::Survey;
use crate::error::Result;

pub fn check(context: &Context, survey: &Survey, all: &mut Verdicts) -> Result<()> {
    let mut hints = Verdicts::default();
    for test in [stutter::check, flicker::check, spawn_glitch::check, double_handled::check, ignores_pause::check] {
        test(context, survey, &mut hints)?;
    }
    // A faulty piece of code does odd things of many kinds, and is one thing to fix.
    let is_explained = |hint: &Finding| {
        let shares_code =
            |finding: &Finding| finding.kinds.iter().take(2).any(|kind| !kind.is_empty() && hint.kinds.contains(kind));
        all.findings.iter().any(shares_code)
    };
    hints.findings.retain(|hint| !is_explained(hint));
    all.extend(hints);
    Ok(())
}

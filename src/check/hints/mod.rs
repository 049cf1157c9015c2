//! Runs the tests for hints, which are proved by replay as findings are, but may be what the author meant. `examine`
//! calls it after all the other tests. It may use the rest of `check`.
//!
//! Each file is one test. It takes its *suspects* from the *survey*, which is the one traced replay of the whole play.
//! It then proves or clears each by further replays, or lists it as untested.

// Each module uses only those that are declared above it.
mod picture;

mod double_handled;
mod flicker;
mod ignores_pause;
mod spawn_glitch;
mod streak;
mod stutter;

use super::replay::Context;
use super::report::{Finding, Verdicts};
use super::survey::Survey;
use crate::error::Result;

/// Adds the hints to `all`, but for those about a kind that has a finding already.
pub fn check(context: &Context, survey: &Survey, all: &mut Verdicts) -> Result<()> {
    let mut hints = Verdicts::default();
    for test in [
        stutter::check,
        streak::check,
        flicker::check,
        spawn_glitch::check,
        double_handled::check,
        ignores_pause::check,
    ] {
        test(context, survey, &mut hints)?;
    }
    // A faulty piece of code does odd things of many kinds, and is one thing to fix.
    let is_explained = |hint: &Finding| {
        let mut blamed_kinds = all.findings.iter().flat_map(Finding::main_kinds);
        blamed_kinds.any(|kind| !kind.is_empty() && hint.kinds.contains(kind))
    };
    hints.findings.retain(|hint| !is_explained(hint));
    all.extend(hints);
    Ok(())
}

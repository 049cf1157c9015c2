//! Runs the tests for *hints*: odd behaviour, such as a sprite that flickers, which a replay has proved but which the
//! author may have meant. They are reported apart from findings, which are bugs. `check` runs these after all its other
//! tests, and they may use the rest of it.
//!
//! Each module but `picture` is one test. It takes its suspects from the *survey*, a replay of the whole recording that
//! traces reads and writes. It then proves or clears each by further replays, or lists it as untested.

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

/// Adds the hints to `all`, except those about a kind (a type of entity or task) that has a finding already.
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
    // One bug can have many odd effects, and is still one thing to fix. Built-in tasks all have the empty kind, so that
    // does not count as a match.
    let is_explained = |hint: &Finding| {
        let mut blamed_kinds = all.findings.iter().flat_map(Finding::main_kinds);
        blamed_kinds.any(|kind| !kind.is_empty() && hint.kinds.contains(kind))
    };
    hints.findings.retain(|hint| !is_explained(hint));
    all.extend(hints);
    Ok(())
}

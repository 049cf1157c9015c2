//! The types in which a test says that a suspected bug is proved, cleared (shown to be no bug) or untested. A replay
//! that does not reach its end gives an error, so that no test can take it for "no difference". Being cleared is an
//! error too, so that a proof can be a chain of `?`. `Verdicts` collects the results for the report.
//!
//! A *suspect* is something that may be a bug, such as two systems that write one field. Its *examples* are the places
//! in the recorded play at which it can be tested. One example that proves it is enough.

use crate::error::{Error, ErrorKind};
use crate::subject::{Failure, Untested};

/// Why a replay did not reach its end.
#[derive(Clone, Debug)]
pub enum Halt {
    /// Game code failed.
    Failed(Failure),
    /// It could not be set up, as when a field does not take a value, or an entity is not there yet.
    Impossible(Error),
    /// It would have cost more work than the test may spend.
    OverBudget,
    Cancelled,
}

impl Halt {
    pub fn impossible(why: impl Into<String>) -> Self {
        Self::Impossible(Error::input(why))
    }

    /// The report's entry for `what`, which this has kept from being tested.
    pub fn leaves_untested(&self, what: impl Into<String>) -> Untested {
        let why = match self {
            Self::Failed(failure) => format!("the game fails in a replay: {}", failure.error.message()),
            Self::Impossible(error) => format!("a replay could not be made: {}", error.message()),
            Self::OverBudget => "replaying more of it would take too long".into(),
            Self::Cancelled => "the check was cancelled".into(),
        };
        Untested::new(what, why)
    }
}

impl From<Failure> for Halt {
    fn from(failure: Failure) -> Self {
        if failure.error.kind() == ErrorKind::Game { Self::Failed(failure) } else { Self::Impossible(failure.error) }
    }
}

/// What was learned from replays that all reached their end.
pub type Replayed<T> = Result<T, Halt>;

/// Why one example of a suspect proves no fault.
#[derive(Clone, Debug)]
pub enum Unproved {
    /// Its replays reached their end, and show that it is not this fault.
    Cleared,
    Halted(Halt),
}

impl From<Halt> for Unproved {
    fn from(halt: Halt) -> Self {
        Self::Halted(halt)
    }
}

/// The proof that one example gives, or why it gives none.
pub type Tested<T> = Result<T, Unproved>;

/// The first proof among `tests`. Without one they clear the suspect, unless one of them failed or was cut short. A
/// test that could not be set up says nothing either way, so it matters only if no other was made.
pub fn first_proof<T>(tests: impl IntoIterator<Item = Tested<T>>) -> Tested<T> {
    let mut halted = None;
    let mut impossible = None;
    let mut is_any_cleared = false;
    for test in tests {
        match test {
            Ok(proof) => return Ok(proof),
            Err(Unproved::Cleared) => is_any_cleared = true,
            Err(Unproved::Halted(halt @ Halt::Impossible(_))) => impossible = impossible.or(Some(halt)),
            Err(Unproved::Halted(halt)) => halted = halted.or(Some(halt)),
        }
    }
    let halt = if is_any_cleared { halted } else { halted.or(impossible) };
    Err(halt.map_or(Unproved::Cleared, Unproved::Halted))
}

/// [`Iterator::any`] for a question that takes a replay. If no item holds, a replay that halted is an error by the rule
/// of [`first_proof`].
pub fn any_of<T>(items: impl IntoIterator<Item = T>, mut holds: impl FnMut(T) -> Replayed<bool>) -> Replayed<bool> {
    let tests = items.into_iter().map(|item| if holds(item)? { Ok(()) } else { Err(Unproved::Cleared) });
    is_proved(first_proof(tests))
}

/// Whether the test gave a proof. A replay that halted is still an error.
pub fn is_proved<T>(test: Tested<T>) -> Replayed<bool> {
    match test {
        Ok(_) => Ok(true),
        Err(Unproved::Cleared) => Ok(false),
        Err(Unproved::Halted(halt)) => Err(halt),
    }
}

/// What came of one suspect. [`Verdicts::proof`](super::Verdicts::proof) takes it into the report.
#[must_use]
pub enum Verdict<T> {
    Proved(T),
    Cleared,
    Untested(Untested),
}

impl<T> Verdict<T> {
    /// `what` names the suspect, in case it stays untested.
    pub fn new(what: &str, test: Tested<T>) -> Self {
        match test {
            Ok(proof) => Self::Proved(proof),
            Err(Unproved::Cleared) => Self::Cleared,
            Err(Unproved::Halted(halt)) => Self::Untested(halt.leaves_untested(what)),
        }
    }

    /// Tries `examples` in turn until one proves the fault. If `is_spent` stops that before a fair number have been
    /// tried, nothing is known.
    pub fn of<E>(
        what: &str,
        examples: impl IntoIterator<Item = E>,
        is_spent: impl Fn() -> bool,
        mut prove: impl FnMut(E) -> Tested<T>,
    ) -> Self {
        /// How many examples must have been tried for a suspect to be cleared although the budget ran out.
        const FAIR: usize = 3;
        let tests = examples.into_iter().enumerate().map_while(|(nth, example)| match nth {
            _ if nth == 0 || !is_spent() => Some(prove(example)),
            ..FAIR => Some(Err(Halt::OverBudget.into())),
            _ => None,
        });
        Self::new(what, first_proof(tests))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::subject::Hook;

    fn failed() -> Tested<()> {
        Err(Halt::from(Failure { error: Error::game("boom"), actor: None, hook: Hook::Run }).into())
    }

    fn impossible() -> Tested<()> {
        Err(Halt::impossible("not there").into())
    }

    fn verdict(tests: Vec<Tested<()>>, is_spent: bool) -> String {
        match Verdict::of("it", tests, || is_spent, |test| test) {
            Verdict::Proved(()) => "proved".into(),
            Verdict::Cleared => "cleared".into(),
            Verdict::Untested(untested) => untested.why().into(),
        }
    }

    #[test]
    fn only_replays_that_reach_their_end_clear_a_suspect() {
        let cleared = || Err(Unproved::Cleared);
        assert_eq!(verdict(vec![cleared(), cleared()], false), "cleared");
        assert_eq!(verdict(vec![cleared(), failed(), cleared()], false), "the game fails in a replay: boom");
        assert_eq!(verdict(vec![cleared(), Err(Halt::Cancelled.into())], false), "the check was cancelled");
        assert_eq!(verdict(vec![cleared(), cleared()], true), "replaying more of it would take too long");
        assert_eq!(verdict(vec![failed(), Ok(())], false), "proved");
    }

    #[test]
    fn an_example_that_cannot_be_set_up_counts_for_nothing() {
        assert_eq!(verdict(vec![impossible()], false), "a replay could not be made: not there");
        assert_eq!(verdict(vec![impossible(), Err(Unproved::Cleared)], false), "cleared");
    }
}

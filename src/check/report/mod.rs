//! The results of a check: findings, the `allow` list that silences them, and what could not be judged. Every test
//! returns these types. This module uses nothing else in `check`.

pub mod allow;
mod cause;
mod finding;
mod kind;
mod summary;
mod verdict;

pub use allow::Allow;
pub use cause::Cause;
pub use finding::{BotPlay, ControlPosition, Curve, Finding, OtherPace};
pub use kind::FindingKind;
#[cfg(feature = "cli")]
pub use summary::Summary;
pub use summary::{Report, Verdicts, in_seconds};
pub use verdict::{Halt, Replayed, Tested, Unproved, Verdict, any_of, first_proof, is_proved};

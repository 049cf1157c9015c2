//! What a check says: findings, what was allowed, and what could not be judged. It touches nothing else in `check`.

pub mod allow;
mod finding;
mod kind;
mod summary;
mod verdict;

pub use allow::Allow;
pub use finding::{BotPlay, Cause, Curve, Finding, OtherPace, Position};
pub use kind::FindingKind;
pub use summary::{Report, Verdicts};
pub use verdict::{Halt, Replayed, Tested, Unproved, Verdict, any_of, first_proof, is_proved};

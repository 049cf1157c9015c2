//! What a check says: findings, what was allowed, and what could not be judged. It touches nothing else in `check`.

pub mod allow;
mod finding;
mod kind;
mod summary;

pub use allow::Allow;
pub use finding::{BotPlay, Cause, Curve, Finding, OtherPace, Position};
pub use kind::FindingKind;
pub use summary::{Report, Verdict, Verdicts};

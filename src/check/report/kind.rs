//! The kinds of bug that `check` reports, with their rank and the names by which reports and `allow` entries refer to
//! them. A *hint* is proved by replay as any finding is, but may be what the author meant, so it fails no test. A
//! *call* is one run of an entity's or a task's code, such as a Bevy system.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::words;

/// The kinds of fault that `check` finds. They compare by rank, most serious first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FindingKind {
    /// The same frame, replayed or saved and loaded, ends differently.
    Nondeterministic,
    /// A call stores NaN.
    NotFinite,
    /// A change is overwritten before anything reads it.
    LostWrite,
    /// The game does not declare the order of two calls, and swapping them changes the outcome.
    OrderRace,
    /// A call depends on a field that a later call of the same frame changes.
    StaleRead,
    /// A field differs at equal game time at another frame rate, under jitter or after a long frame.
    RateDependent,
    /// Game code fails at other frame lengths than those that were played.
    Crash,
    /// One of the scene's `rules` is false at the end of a frame.
    BrokenRule,
    /// A hint: something that is drawn stands still in some frames and leaps in others.
    Stutter,
    /// A hint: a value that is shown or used flips in every frame.
    Flicker,
    /// A hint: a new entity is first drawn in a place or a form that it never really has.
    SpawnGlitch,
    /// A hint: one press or one death is acted on twice.
    DoubleHandled,
    /// A hint: play depends on how long a pause lasted.
    IgnoresPause,
    /// A hint, for Bevy: a message is read a frame after it was written, although another order reads it at once.
    LateMessage,
    /// A hint: interpolation draws something that was teleported on its way there.
    Streak,
}

impl FindingKind {
    /// Every kind with its name in files and reports, most serious first. The hints come last, from `Stutter` on.
    const RANKED: [(Self, &'static str); 15] = [
        (Self::Nondeterministic, "nondeterministic"),
        (Self::Crash, "crash"),
        (Self::NotFinite, "not-finite"),
        (Self::BrokenRule, "broken-rule"),
        (Self::LostWrite, "lost-write"),
        (Self::OrderRace, "order-race"),
        (Self::StaleRead, "stale-read"),
        (Self::RateDependent, "rate-dependent"),
        (Self::Stutter, "stutter"),
        (Self::Streak, "streak"),
        (Self::Flicker, "flicker"),
        (Self::SpawnGlitch, "spawn-glitch"),
        (Self::DoubleHandled, "double-handled"),
        (Self::IgnoresPause, "ignores-pause"),
        (Self::LateMessage, "late-message"),
    ];

    pub(crate) fn is_hint(self) -> bool {
        self >= Self::Stutter
    }

    /// Whether it is proved by running calls in another order.
    pub(crate) fn is_about_order(self) -> bool {
        matches!(self, Self::LostWrite | Self::OrderRace | Self::StaleRead)
    }

    fn rank(self) -> usize {
        Self::RANKED.iter().take_while(|(kind, _)| *kind != self).count()
    }

    fn name(self) -> &'static str {
        Self::RANKED[self.rank()].1
    }
}

impl Ord for FindingKind {
    fn cmp(&self, other: &Self) -> Ordering {
        self.rank().cmp(&other.rank())
    }
}

impl PartialOrd for FindingKind {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// The name used in files and reports, as in `stale-read`.
impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for FindingKind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for FindingKind {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Case and separators are ignored, so `StaleRead` and `stale_read` are accepted too.
        let letters = |name: &str| name.to_lowercase().replace(['-', '_', ' '], "");
        let written = String::deserialize(deserializer)?;
        match Self::RANKED.into_iter().find(|(_, name)| letters(name) == letters(&written)) {
            Some((kind, _)) => Ok(kind),
            None => Err(de::Error::custom(words::unknown("finding", &written, Self::RANKED.map(|(_, name)| name)))),
        }
    }
}

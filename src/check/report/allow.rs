//! Matches findings against the game's `allow` list, in which its author declares a reported bug intended, much as
//! `#[allow]` does for a lint. The report drops what the list covers. The tests ask too, so that an allowed case, such
//! as one camera that is meant to lag, does not hide another in the same code.

use serde::{Deserialize, Serialize};

use super::finding::Finding;
use super::kind::FindingKind;
use crate::subject::{Actor, Call};
use crate::value::Name;

/// Silences a finding whose names include all of `names`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Allow {
    /// The kind of finding to silence.
    pub finding: FindingKind,
    /// Names or kinds of entities and tasks. Each may be a glob with `*` and `?`.
    #[serde(default)]
    pub names: Vec<Name>,
    /// The author's reason, which plays no part in matching.
    #[serde(default)]
    pub why: Name,
}

/// `*` matches any text and `?` any one character.
fn glob(pattern: &str, text: &str) -> bool {
    // This runs for every suspect pair of calls, so a name without wildcards is spared the allocation.
    if pattern.contains(['*', '?']) { wildmatch::WildMatch::new(pattern).matches(text) } else { pattern == text }
}

/// Whether an entry for `kind` has all of its patterns among `names`. A name such as `tower` also matches that entity's
/// copies and what it spawns, which have names such as `tower#3`.
fn covers<'a>(allows: &[Allow], kind: FindingKind, names: impl Iterator<Item = &'a str>) -> bool {
    let names: Vec<&str> = names.collect();
    let matches = |pattern: &str, name: &str| {
        glob(pattern, name) || name.split_once('#').is_some_and(|(base, _)| base == pattern)
    };
    let lists = |allow: &Allow| allow.names.iter().all(|pattern| names.iter().any(|name| matches(pattern, name)));
    allows.iter().any(|allow| allow.finding == kind && lists(allow))
}

/// Whether a finding of `kind` about these entities and tasks would be allowed.
pub fn covers_actors(allows: &[Allow], kind: FindingKind, actors: &[&Actor]) -> bool {
    !allows.is_empty() && covers(allows, kind, actors.iter().flat_map(|actor| [&*actor.name, &*actor.kind]))
}

/// Whether a finding of `kind` about these two calls would be allowed.
pub fn covers_calls(allows: &[Allow], kind: FindingKind, a: &Call, b: &Call) -> bool {
    covers_actors(allows, kind, &[a.actor(), b.actor(), &a.task, &b.task])
}

pub fn covers_finding(allows: &[Allow], finding: &Finding) -> bool {
    covers(allows, finding.kind, finding.names.iter().chain(&finding.kinds).map(Name::as_str))
}

#[cfg(feature = "attach")]
impl Finding {
    /// The entry that declares this finding intended. It lists spawned entities and copies, whose names have a `#`, by
    /// their kind, since the number may differ in another play.
    pub(crate) fn allow(&self, why: &str) -> Allow {
        let stable_name = |(name, kind): (&Name, &Name)| {
            if name.contains('#') && !kind.is_empty() { kind.clone() } else { name.clone() }
        };
        let mut names: Vec<Name> = self.main_names().iter().zip(&self.kinds).map(stable_name).collect();
        names.dedup();
        Allow { finding: self.kind, names, why: why.into() }
    }
}

#[cfg(test)]
mod tests {
    use super::glob;

    #[test]
    fn stars_and_question_marks_match() {
        assert!(glob("guard*", "guard#12") && glob("*#?", "guard#1") && glob("*a*d*", "guard") && glob("*", ""));
        assert!(!glob("guard?", "guard") && !glob("*x", "guard") && !glob("guard", "guards"));
    }
}

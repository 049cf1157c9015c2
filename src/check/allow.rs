//! The scene's `allow` list, and the ranking of what it leaves.

use super::{Finding, Report};
use crate::scene::{Allow, FindingKind};
use crate::sim::{Call, Party};

/// `*` matches any text and `?` any one character.
fn glob(pattern: &str, text: &str) -> bool {
    // A survey asks for every pair of calls, so a plain name is spared the allocation.
    if pattern.contains(['*', '?']) { wildmatch::WildMatch::new(pattern).matches(text) } else { pattern == text }
}

/// A declared name also stands for its copies and for what it spawns, whose names begin with it.
fn covers<'a>(allows: &[Allow], kind: FindingKind, names: impl Iterator<Item = &'a str>) -> bool {
    let names: Vec<&str> = names.collect();
    let matches = |pattern: &str, name: &str| {
        glob(pattern, name) || name.split_once('#').is_some_and(|(base, _)| base == pattern)
    };
    let lists = |allow: &Allow| allow.names.iter().all(|pattern| names.iter().any(|name| matches(pattern, name)));
    allows.iter().any(|allow| allow.finding == kind && lists(allow))
}

pub fn covers_parties<'a>(allows: &[Allow], kind: FindingKind, parties: impl Iterator<Item = &'a Party>) -> bool {
    covers(allows, kind, parties.flat_map(|party| [party.name.as_str(), party.kind.as_str()]))
}

pub fn covers_calls(allows: &[Allow], kind: FindingKind, a: &Call, b: &Call) -> bool {
    !allows.is_empty() && covers_parties(allows, kind, [a.actor(), b.actor(), &a.task, &b.task].into_iter())
}

pub fn covers_finding(allows: &[Allow], finding: &Finding) -> bool {
    covers(allows, finding.kind, finding.names.iter().chain(&finding.kinds).map(smol_str::SmolStr::as_str))
}

/// Puts the findings that are not allowed in the report: by kind, and then by how often they show.
pub fn sort_out(mut findings: Vec<Finding>, allows: &[Allow], report: &mut Report) {
    let found = findings.len();
    findings.retain(|finding| !covers_finding(allows, finding));
    findings.sort_by(|a, b| a.kind.cmp(&b.kind).then(b.weight.total_cmp(&a.weight)));
    report.allowed = found - findings.len();
    report.findings = findings;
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

//! Findings, as plain data for the window.

use serde::{Deserialize, Serialize};

use crate::check::{Allow, Curve, Finding, FindingKind, OtherPace, Report};
use crate::debugger::{CodeLine, FieldAddress};
use crate::engine::Simulation;
use crate::explore::edits_of;
use crate::scene::Edit;
use crate::value::Name;
use crate::words;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Findings {
    /// Of every stretch checked since the last edit, most serious first.
    pub list: Vec<Card>,
    pub last_check: Option<Tried>,
    pub error: Option<String>,
    /// The game has been edited since.
    pub outdated: bool,
}

/// What a check says beside its findings, in sentences.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tried {
    pub failure: Option<String>,
    pub untested: Vec<String>,
    pub notes: Vec<String>,
}

impl Tried {
    pub fn of(report: &Report) -> Self {
        let allowed =
            (report.allowed > 0).then(|| format!("{} allowed by the scene.", words::count(report.allowed, "finding")));
        Self {
            failure: report.failure.as_ref().map(ToString::to_string),
            untested: report
                .untested
                .iter()
                .map(|untested| format!("{}: {}.", untested.what(), untested.why()))
                .collect(),
            notes: [format!("Checked {}.", report.tried)]
                .into_iter()
                .chain(allowed)
                .chain(report.notes.clone())
                .chain(report.harmless_pairs())
                .collect(),
        }
    }
}

/// See [`Finding`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Card {
    /// What commands know it by.
    pub number: usize,
    pub kind: FindingKind,
    pub cause: Option<String>,
    pub frame: u64,
    pub first_call: Option<usize>,
    /// The first few that it names. A finding about a flock names it all.
    pub suspects: Vec<Name>,
    pub field: Option<FieldAddress>,
    pub message: String,
    pub details: Vec<String>,
    pub spot: Option<CodeLine>,
    /// In words, and as edits.
    pub fix: Option<(String, Vec<Edit>)>,
    pub advice: String,
    pub other_order: Option<Vec<Edit>>,
    pub curves: Vec<Curve>,
    pub pace: Option<OtherPace>,
    pub is_the_bots: bool,
    /// Without a reason yet.
    pub allow: Allow,
}

impl Card {
    pub fn of(finding: &Finding, number: usize, world: &Simulation) -> Self {
        Self {
            number,
            kind: finding.kind,
            cause: finding.cause().map(Into::into),
            frame: finding.frame,
            first_call: finding.calls.first().copied(),
            suspects: finding.names.iter().take(4).cloned().collect(),
            field: finding.field().map(FieldAddress::parse),
            message: finding.message.clone(),
            details: finding.details.clone(),
            spot: finding.place.as_ref().map(|place| world.code_line_at(place)),
            fix: finding.fix().zip(finding.fix.as_ref()).map(|(words, patch)| (words.into(), edits_of(patch))),
            advice: finding.advice.clone(),
            other_order: finding.other_order.as_ref().map(edits_of),
            curves: finding.curves.clone(),
            pace: finding.pace.clone(),
            is_the_bots: finding.bot.is_some(),
            allow: finding.allow(""),
        }
    }
}

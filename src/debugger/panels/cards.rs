//! Turns the *findings* of a check into plain data for the editor's Findings panel, which draws a card for each. A
//! finding is a bug that a replay has proved, such as a camera that reads the player's position before the player
//! moves. The editor may be in another process, so a card has only serializable text, and the edits behind its buttons.

use serde::{Deserialize, Serialize};

use crate::check::{Allow, Curve, Finding, FindingKind, OtherPace, Report};
use crate::debugger::{CodeLine, FieldAddress};
use crate::engine::Simulation;
use crate::explore::edits_of;
use crate::scene::Edit;
use crate::value::Name;
use crate::words;

const MOST_SUSPECTS: usize = 4;

/// The results of the background checks, as the editor lists them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Findings {
    /// The findings of every stretch checked since the last edit, most serious first.
    pub list: Vec<FindingCard>,
    pub last_check: Option<CheckSummary>,
    /// Why the last check could not run, if it could not.
    pub error: Option<String>,
    /// True if the game has been edited, or a new check asked for, since these were found.
    pub outdated: bool,
}

/// What a check reports besides its findings, as sentences for the user.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckSummary {
    pub failure: Option<String>,
    pub untested: Vec<String>,
    pub notes: Vec<String>,
}

impl CheckSummary {
    pub fn of(report: &Report) -> Self {
        let untested = report.untested.iter().map(|untested| format!("{}: {}.", untested.what(), untested.why()));
        let mut notes = vec![format!("Checked {}.", report.tried)];
        if report.allowed > 0 {
            notes.push(format!("{} allowed by the scene.", words::count(report.allowed, "finding")));
        }
        notes.extend(report.notes.clone());
        notes.extend(report.harmless_pairs());
        Self { failure: report.failure.as_ref().map(ToString::to_string), untested: untested.collect(), notes }
    }
}

/// One [`Finding`] as the editor shows it, in a form that can be sent to another process.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FindingCard {
    /// The number by which commands such as `Command::SaveRepro` refer to the finding.
    pub number: usize,
    pub kind: FindingKind,
    pub cause: Option<String>,
    pub frame: u64,
    /// The index, within `frame`, of the first call (one run of an entity's or a task's code) that is involved.
    pub first_call: Option<usize>,
    /// The first few entities or tasks that the finding names. It may name a great many more.
    pub suspects: Vec<Name>,
    pub field: Option<FieldAddress>,
    pub message: String,
    pub details: Vec<String>,
    /// The line of the game's code that the finding points at.
    pub line_of_code: Option<CodeLine>,
    /// The fix that a replay has confirmed: its description, and the edits that make it.
    pub fix: Option<(String, Vec<Edit>)>,
    pub advice: String,
    /// The edits that run the calls in the other order, for a preview.
    pub other_order: Option<Vec<Edit>>,
    pub curves: Vec<Curve>,
    /// The other frame pacing at which the game behaves differently, for a frame-rate finding.
    pub pace: Option<OtherPace>,
    /// True if it was found with the bot's random input, and not with the user's.
    pub is_the_bots: bool,
    /// The entry that would silence this finding in the scene. Its reason is left for the user to fill in.
    pub allow: Allow,
}

impl FindingCard {
    pub fn of(finding: &Finding, number: usize, world: &Simulation) -> Self {
        Self {
            number,
            kind: finding.kind,
            cause: finding.cause().map(Into::into),
            frame: finding.frame,
            first_call: finding.calls.first().copied(),
            suspects: finding.names.iter().take(MOST_SUSPECTS).cloned().collect(),
            field: finding.field().map(|field| FieldAddress::within(field, world)),
            message: finding.message.clone(),
            details: finding.details.clone(),
            line_of_code: finding.place.as_ref().map(|place| world.code_line_at(place)),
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

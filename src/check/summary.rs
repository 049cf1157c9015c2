//! The end of a report: what was tried, and what the check could not see.

use std::collections::BTreeSet;

use super::baseline::Baseline;
use super::survey::Survey;
use crate::sim::{Builtin, Hook, seconds};
use crate::value::Name;
use crate::words;

pub fn tried(baseline: &Baseline, orders: usize, paces: usize) -> String {
    let time = baseline.journal.real_time_after(baseline.first) - baseline.journal.real_time_after(baseline.last);
    format!(
        "{} s ({}), with {} in another order and {paces} at another pace",
        words::number((seconds(time) * 100.0).round() / 100.0),
        words::count(baseline.frames(), "frame"),
        words::count(orders, "replay"),
    )
}

fn listed<'a>(names: impl Iterator<Item = &'a Name>) -> Option<String> {
    const MOST: usize = 12;
    let names: Vec<String> = names.map(|name| format!("`{name}`")).collect();
    let rest = if names.len() > MOST { format!(" and {} more", names.len() - MOST) } else { String::new() };
    (!names.is_empty()).then(|| names[..names.len().min(MOST)].join(", ") + rest.as_str())
}

pub fn gaps(baseline: &Baseline, survey: &Survey) -> Vec<String> {
    let world = baseline.world(baseline.last);
    let mut notes = Vec::new();
    let meetings = survey.stale.values().flat_map(|by| by.values().map(|samples| samples.seen)).sum::<usize>()
        + survey.tied.values().flat_map(|by| by.values().map(|samples| samples.seen)).sum::<usize>();
    if meetings > 0 {
        notes.push(format!(
            "Orders were sampled, rare behaviour first, from {} where calls touch the same thing.",
            words::count(meetings, "place")
        ));
    }
    // A kind that is only data has nothing to run, and the stock kinds are not the game's.
    let present: BTreeSet<Name> = world.entities().map(|info| info.party.kind).collect();
    let stock = crate::stock::with_stock_kinds(crate::Kinds::new());
    let has_code = |kind: &&crate::sim::Kind| match kind.script() {
        Some(script) => {
            [Hook::Update, Hook::FixedUpdate, Hook::Destroy, Hook::Run].iter().any(|hook| script.defines(*hook))
        }
        None => !present.contains(&kind.name) && !stock.has(&kind.name),
    };
    let kinds = world.catalog().kinds().iter().filter(has_code).map(|kind| &kind.name);
    notes.extend(
        listed(kinds.filter(|name| !survey.ran.contains(*name)))
            .map(|names| format!("These kinds never ran, and so were not checked: {names}.")),
    );
    let tasks: BTreeSet<Name> =
        world.tasks().into_iter().filter(|task| task.entity.is_none()).map(|task| task.party.name).collect();
    let idle = tasks.iter().filter(|name| !survey.ran.contains(*name));
    notes.extend(listed(idle).map(|names| format!("These tasks never ran: {names}.")));
    let input = survey.graph.group(&crate::sim::Party {
        name: Builtin::Input.name().into(),
        is_task: true,
        ..Default::default()
    });
    let reads_input = survey.graph.readers.keys().any(|slot| Some(slot.0) == input);
    if reads_input && input.is_none_or(|input| survey.graph.written_by(input).next().is_none()) {
        notes.push("The game reads input but was given none; add `input` to the scene, or check a recording.".into());
    }
    if let Some(failure) = &baseline.failure {
        notes.push(format!(
            "Nothing after frame {} was checked, since the game failed: {}",
            baseline.last,
            failure.message()
        ));
    }
    notes
}

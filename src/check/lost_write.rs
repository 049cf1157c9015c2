//! `lost-write`: a relative change is overwritten, before anything reads it, by a write that ignores the old value.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::baseline::{Baseline, Traced};
use super::graph::{Site, top};
use super::samples::Samples;
use super::trial::{self, Trial};
use super::{Context, Finding, Verdicts, allow, parallel};
use crate::error::Result;
use crate::scene::{Allow, FindingKind};
use crate::sim::{Call, Source, Write};
use crate::value::{EntityId, Name};

/// How many frames apart the two writes may be. A slow tier's call comes within this.
const REACH: u64 = 40;

type Field = (EntityId, Name);

/// A frame and a call's index in it.
type Moment = (u64, usize);

struct Last {
    at: Moment,
    site: Site,
    actor: EntityId,
    read_since: bool,
    /// More than one piece of code writes the field.
    contested: bool,
}

struct Example {
    field: Field,
    change: Moment,
    overwrite: Moment,
}

/// The survey's notes on writes that follow another's write, with no read known between.
#[derive(Default)]
pub struct Overwrites {
    last: FxHashMap<Field, Last>,
    /// For a contested field and one of its writers: the frames with a write, the last of them, and the overwrites.
    counts: FxHashMap<(Field, Site), (usize, u64, usize)>,
    /// By the two sites and the top-level field.
    examples: BTreeMap<(Site, Site, Name), Samples<Example>>,
}

impl Overwrites {
    pub fn frame(&mut self, frame: u64, calls: &[Call], site_of: impl Fn(&Call) -> Site) {
        for call in calls {
            for read in &call.reads {
                if let Source::Field(id, name) = &read.source
                    && let Some(last) = self.last.get_mut(&(*id, name.clone()))
                {
                    last.read_since = true;
                }
            }
            for write in call.writes.iter().filter(|write| write.to.number().is_some()) {
                self.note((frame, call.index), site_of(call), call.actor().id, (write.owner.id, write.path.clone()));
            }
        }
        // Fields that are long dead would otherwise pile up over a long recording.
        if frame.is_multiple_of(10 * REACH) {
            self.last.retain(|_, last| last.contested || last.at.0 + REACH >= frame);
        }
    }

    fn note(&mut self, at: Moment, site: Site, actor: EntityId, field: Field) {
        let new = Last { at, site, actor, read_since: false, contested: false };
        let Some(last) = self.last.get_mut(&field) else {
            self.last.insert(field, new);
            return;
        };
        let is_another = last.site != site || last.actor != actor;
        if is_another && !last.read_since && last.at.0 + REACH >= at.0 {
            let counts = self.counts.entry((field.clone(), last.site)).or_insert((1, last.at.0, 0));
            counts.2 += 1;
            let example = || Example { field: field.clone(), change: last.at, overwrite: at };
            self.examples.entry((last.site, site, top(&field.1))).or_default().offer(last.at.0, example);
        }
        *last = Last { contested: last.contested || is_another, ..new };
        if last.contested {
            let counts = self.counts.entry((field, site)).or_default();
            counts.0 += usize::from(std::mem::replace(&mut counts.1, at.0) != at.0);
        }
    }
}

pub fn check(context: &Context) -> Result<Verdicts> {
    let Context { baseline, survey } = *context;
    let candidates: Vec<_> = survey.overwrites.examples.iter().collect();
    let tries = survey.affordable(baseline, candidates.len(), 6).min(16);
    let allows: &[Allow] = &baseline.scene.about.allow;
    let results = parallel::map(baseline.threads, &candidates, |nth, ((site, overwriter, _), examples)| {
        baseline.progress.advance(50, nth, candidates.len());
        let (mut found, mut replays) = (None, 0);
        let counts = |example: &&Example| {
            example.change.0 == example.overwrite.0 || !is_an_output(context, example, *site, *overwriter)
        };
        for example in examples.iter().filter(counts).take(tries) {
            replays += 1;
            let (written, _, lost) =
                survey.overwrites.counts.get(&(example.field.clone(), *site)).copied().unwrap_or_default();
            found = prove(baseline, example, written, lost.min(written)).or(found);
            if found.as_ref().is_some_and(|finding| !allow::covers_finding(allows, finding)) {
                break;
            }
        }
        (found, replays)
    })?;
    let mut verdicts = Verdicts { replays: results.iter().map(|(_, replays)| replays).sum(), ..Verdicts::default() };
    let mut causes = Vec::new();
    for (((_, overwriter, field), _), (found, _)) in candidates.iter().zip(results) {
        // The overwrite is the cause, however many changes it wipes out and however many parts the field has.
        let Some(finding) = found else { continue };
        let cause = (*overwriter, field, allow::covers_finding(allows, &finding));
        if !causes.contains(&cause) {
            causes.push(cause);
            verdicts.findings.push(finding);
        }
    }
    Ok(verdicts)
}

/// Whether the field is worked out afresh in every frame for the program to read: nothing in the game uses it but
/// those that adjust it, and the overwriter does nothing else. A change that lasts to the frame's end is then not lost.
fn is_an_output(context: &Context, example: &Example, changer: Site, overwriter: Site) -> bool {
    let graph = &context.survey.graph;
    let writes = |group, slot| graph.writers_of(slot).any(|site| site.0 == group);
    let field = top(&example.field.1);
    graph.written_by(overwriter.0).all(|slot| {
        let only_writers_read = || graph.readers_of(slot).all(|(reader, _)| writes(reader, slot));
        writes(changer.0, slot) && (slot.1 != field || only_writers_read())
    })
}

fn write_to<'a>(call: &'a Call, field: &Field) -> Option<&'a Write> {
    call.writes.iter().find(|write| write.owner.id == field.0 && write.path == field.1)
}

fn prove(baseline: &Baseline, example: &Example, written: usize, lost: usize) -> Option<Finding> {
    /// From this many frames on, a change is a steady force and not an event.
    const STEADY: usize = 20;
    // Gravity that the ground cancels, or motion that a teleport ends, is overwritten now and then by design.
    if written >= STEADY && lost * 10 < written * 9 {
        return None;
    }
    let (first, second) = (baseline.trace(example.change.0)?, baseline.trace(example.overwrite.0)?);
    let (changer, overwriter) = (first.calls.get(example.change.1)?, second.calls.get(example.overwrite.1)?);
    let (change, overwrite) = (write_to(changer, &example.field)?, write_to(overwriter, &example.field)?);
    let (before, after) = (Trial::new(&first, changer)?, Trial::new(&second, overwriter)?);
    let is_lost = after.overwrites(change)
        && before.adjusts(change)
        // A call that adds to a speed and then moves by it has used its own change.
        && !before.uses(change)
        && !after.uses(change)
        && !is_read_between(baseline, example, change)?
        && (lost * 2 >= written || overwrites_again(baseline, &second, overwriter, change) == Some(true));
    let kept = is_lost.then(|| before.with(change, &overwrite.to)?.value(change))??;

    let (who, other, field) = (&changer.actor().name, &overwriter.actor().name, change.field());
    let mut finding = Finding::new(
        FindingKind::LostWrite,
        first.frame(),
        format!("`{other}` overwrites the change that `{who}` makes to `{field}`"),
    );
    finding.involve([changer.actor(), overwriter.actor(), &change.owner, &changer.task, &overwriter.task]);
    let later =
        if second.frame() == first.frame() { "Then,".to_owned() } else { format!("In frame {},", second.frame()) };
    finding.details = vec![
        format!(
            "In frame {}, {} changes it from {} to {}.",
            first.frame(),
            trial::title(changer),
            change.from.brief(),
            change.to.brief()
        ),
        format!(
            "{later} before anything has read it, {} sets it to {}, whatever it was.",
            trial::title(overwriter),
            overwrite.to.brief()
        ),
        format!("Replayed after the overwrite instead, the change leaves it at {}.", kept.brief()),
        format!("It is lost in {lost} of the {} in which it is made.", crate::words::count(written, "frame")),
    ];
    finding.advice =
        format!("keep the change in a field of its own that is added in, or make it after `{other}` has set the value");
    finding.place = overwrite.line.or(change.line).and_then(|line| first.after.place(line));
    finding.calls =
        [example.change, example.overwrite].iter().filter(|at| at.0 == first.frame()).map(|at| at.1).collect();
    (finding.field, finding.weight) = (Some(field), lost as f64 / baseline.frames() as f64);
    Some(finding)
}

/// Rust code borrows whole entities and scripts whole structs, so those reads are confirmed by replay.
fn is_read_between(baseline: &Baseline, example: &Example, change: &Write) -> Option<bool> {
    /// With more possible readers than this, one of them is assumed to be real.
    const MOST: usize = 64;
    let mut tried = 0;
    for frame in example.change.0..=example.overwrite.0 {
        let traced = baseline.trace(frame)?;
        let between = traced
            .calls
            .iter()
            .filter(|call| example.change < (frame, call.index) && (frame, call.index) < example.overwrite);
        for call in
            between.filter(|call| call.reads.iter().any(|read| read.source.covers(change.owner.id, &change.path)))
        {
            tried += 1;
            if tried > MOST || Trial::new(&traced, call)?.uses(change) {
                return Some(true);
            }
        }
    }
    Some(false)
}

/// Whether the overwriter's next call would overwrite the field too, as a controller's does and a respawn's does not.
fn overwrites_again(baseline: &Baseline, after: &Traced, overwriter: &Call, change: &Write) -> Option<bool> {
    (after.frame() + 1..after.frame() + REACH).find_map(|frame| {
        let traced = baseline.trace(frame)?;
        let next = traced
            .calls
            .iter()
            .find(|call| call.actor().id == overwriter.actor().id && call.hook() == overwriter.hook())?;
        Some(Trial::new(&traced, next)?.overwrites(change))
    })
}

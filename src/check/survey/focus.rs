//! Chooses which entities to trace in a large game, since tracing 100,000 bullets would take too long. `examine` does
//! this before any test, and later replays use the resulting `Focus`.
//!
//! A kind (a type of entity) with many members is a *crowd*. Of each crowd, the focus has a regular sample, the members
//! that behave unusually, and those that read or change other entities or are read or changed by them. If the rest
//! affect nothing, they are *bystanders*, which replays need not run.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::check::replay::{Context, Key, Replayer, compare};
use crate::check::report::{Replayed, Verdicts};
use crate::subject::{Actor, Call, Flicks, Focus, SECOND, Source, TraceLevel};
use crate::value::{EntityId, Name, Value};

/// The share of the check's budget for finding entities that stand out. Those replays run every entity.
const SWEEP_SHARE: f64 = 0.08;
/// The share of the check's budget for finding entities that touch others.
const CONTACT_SHARE: f64 = 0.04;
/// A sweep looks at every entity after one frame. It runs several frames itself, so at most one is made for this many
/// played frames.
const FRAMES_PER_SWEEP: usize = 8;
/// This many sweeps, at the end and the middle of the play, are made even if the budget is spent.
const LEAST_SWEEPS: usize = 2;

/// A kind with more than twice this many members is sampled down to about this many. Each reason for watching an entity
/// can add this many more.
const OF_A_KIND: usize = 32;

/// Builds the focus.
#[derive(Default)]
struct Chooser {
    focus: Focus,
    chosen: FxHashSet<EntityId>,
    /// How many have been chosen for each reason and kind.
    counts: FxHashMap<(&'static str, Name), usize>,
}

impl Chooser {
    /// Adds the entity to the focus, unless too many were added for that reason. Returns whether it is now chosen.
    fn choose(&mut self, id: EntityId, reason: &'static str, group: &Name) -> bool {
        let count = self.counts.entry((reason, group.clone())).or_default();
        if *count < OF_A_KIND && self.chosen.insert(id) {
            *count += 1;
            self.focus.also.push(id);
        }
        self.chosen.contains(&id)
    }

    /// Runs every entity on from `frame`, and chooses those that hold NaN, that move while time all but stands still,
    /// or that end up elsewhere after two half frames than after a whole one.
    fn sweep(&mut self, replayer: &Replayer, frame: u64) -> Replayed<()> {
        /// A frame so short that whatever moves by dt all but stands still in it.
        const INSTANT: Flicks = SECOND / 60_000;
        /// How many of the entities that differ most are chosen for each field.
        const OUTLIERS: usize = 2;
        let after = |dts: &[Flicks]| -> Replayed<Vec<(Actor, Value)>> {
            let mut run = replayer.run_with(frame, &Focus::default(), None)?;
            dts.iter().try_for_each(|dt| run.step(Some(*dt), &[], TraceLevel::Nothing).map(drop))?;
            Ok(run.states())
        };
        let half = replayer.play.period / 2;
        for (dts, other_dts) in [(&[INSTANT][..], &[INSTANT; 3][..]), (&[2 * half], &[half; 2])] {
            let (one, other) = (after(dts)?, after(other_dts)?);
            for (actor, _) in one.iter().filter(|(_, state)| compare::holds_nan(state)) {
                self.choose(actor.id, "NaN", &actor.kind);
            }
            let mut furthest: BTreeMap<Key, Vec<(f64, EntityId)>> = BTreeMap::new();
            for difference in compare::differing_fields(&one, &other) {
                let size = difference.gap().unwrap_or(1.0);
                let list = furthest.entry(difference.field.key()).or_default();
                list.insert(list.partition_point(|(other, _)| *other >= size), (size, difference.field.owner.id));
                list.truncate(OUTLIERS);
            }
            for ((group, path), list) in furthest {
                for (_, id) in list {
                    self.choose(id, "outlier", &crate::value::join(&group, &path));
                }
            }
        }
        Ok(())
    }

    /// Chooses the other entities that the call reads or changes, and adds the kinds whose members it lists to
    /// `interacting`. Returns false if there are too many to choose them all.
    fn note_contacts(&mut self, call: &Call, interacting: &mut FxHashSet<Name>) -> bool {
        let actor = call.actor();
        let mut all_chosen = true;
        let changed = call.killed().chain(call.writes.iter().map(|write| &write.owner)).map(|other| other.id);
        for id in call.others_read().chain(changed).filter(|id| *id != actor.id) {
            all_chosen &= self.choose(id, "touched by", actor.group());
        }
        for read in &call.reads {
            if let Source::Members(kind) = &read.source {
                interacting.insert(kind.clone());
            }
        }
        all_chosen
    }
}

/// Returns the entities to trace: all of them, unless some kind is a crowd. Failed replays are noted in `verdicts`.
pub fn choose_focus(context: &Context, verdicts: &mut Verdicts) -> Focus {
    /// How many frames in a row are traced to see who touches whom.
    const STRETCH: u64 = 20;
    let play = context.play;
    let mut chooser = Chooser::default();
    let crowds = play.populations.iter().filter(|(_, count)| *count > 2 * OF_A_KIND);
    chooser.focus.one_in =
        crowds.map(|(kind, count)| (kind.clone(), (count / OF_A_KIND).next_power_of_two() as u64)).collect();
    let sweeping = context.replayer(SWEEP_SHARE);
    let contacts = context.replayer(CONTACT_SHARE);
    if chooser.focus.one_in.is_empty() {
        return chooser.focus;
    }
    // Reversing the bits gives 1, 1/2, 3/4, 1/4 and so on of the way through the play. The end comes first, since a
    // fault that starts at any time is likely to show there.
    let fractions = (0_u8..=255).map(|nth| 1.0 - f64::from(nth.reverse_bits()) / 256.0);
    for (nth, fraction) in fractions.take(play.frames().div_ceil(FRAMES_PER_SWEEP)).enumerate() {
        if nth >= LEAST_SWEEPS && sweeping.is_spent() {
            break;
        }
        let outcome = chooser.sweep(&sweeping, play.first + (fraction * play.frames() as f64) as u64);
        verdicts.unless_halted("which members of a crowd stand out", outcome);
    }
    // A scene tends to list an unusual entity first or last of its kind, so both of those are watched.
    for frame in [play.first, play.last()] {
        let Ok(run) = context.subject.run_from(frame, &Focus::default(), None) else { continue };
        let mut ends: BTreeMap<Name, [EntityId; 2]> = BTreeMap::new();
        for (actor, _) in run.states() {
            ends.entry(actor.kind).or_insert([actor.id; 2])[1] = actor.id;
        }
        for (kind, ids) in ends {
            for id in ids {
                chooser.choose(id, "end", &kind);
            }
        }
    }
    let mut interacting = FxHashSet::default();
    let mut all_chosen = true;
    let (_, outcome) = contacts.stretches(STRETCH, |start, end| {
        let mut run = contacts.run_with(start, &chooser.focus, None)?;
        for _ in start..end {
            let frame = run.step(None, &[], TraceLevel::Calls)?;
            for (untraced, changes_another) in frame.untraced_accessors {
                chooser.choose(untraced.id, "touches", &untraced.kind);
                if changes_another {
                    interacting.insert(untraced.kind);
                }
            }
            for call in &frame.calls {
                all_chosen &= chooser.note_contacts(call, &mut interacting);
            }
        }
        Ok(())
    });
    all_chosen &= verdicts.unless_halted("which members of a crowd touch others", outcome).is_some();
    // A crowd can be left out only if every contact was seen and chosen, and nothing depends on its other members.
    let kinds = chooser.focus.one_in.iter().map(|(kind, _)| kind.clone());
    chooser.focus.bystanders = kinds.filter(|kind| all_chosen && !interacting.contains(kind)).collect();
    chooser.focus
}

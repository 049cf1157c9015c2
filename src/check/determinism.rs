//! Tests for `nondeterministic`: the recorded play is replayed twice side by side, one run being saved and loaded as it
//! goes, and both must come out the same. That catches a wall clock, a hash map's order, or a field that serde skips.
//! Every other test compares replays, so `examine` runs this one first, and they then ignore the fields that differ
//! anyway.
//!
//! The replays are compared call by call, where a call is one run of an entity's or a task's code. Whatever a differing
//! call writes is *tainted*, and a call that reads tainted state is not blamed, so only the origin is reported.
//! *Bookkeeping* is state that nothing but its one writer can read, so a difference in it alone is harmless.

use rustc_hash::FxHashSet;

use super::replay::{Context, Field, Key, Replayer, compare};
use super::report::{Finding, FindingKind, Halt, Replayed, Verdicts};
use super::survey::Taint;
use crate::subject::{Call, Change, Failure, Flicks, LifecycleEvent, SECOND, TraceLevel, Untested, Write};
use crate::value::{Name, join};

/// This test's share of the check's budget. It is large, since each frame is traced at least twice.
const BUDGET_SHARE: f64 = 0.15;

/// Its share, and the frames that are compared in a row, where the engine has already seen the play repeat. Only
/// bookkeeping can then differ, and that shows at once.
const SHARE_IF_REPEATED: f64 = 0.02;
const STRETCH_IF_REPEATED: u64 = 4;
/// How many frames are compared in a row: a second at 60 fps.
const STRETCH: u64 = 60;
/// However costly a save is, one is made this often. A value that a save loses is caught if it matters for this long.
const LONGEST_UNSAVED: Flicks = SECOND / 4;

/// What the comparisons have found so far.
#[derive(Default)]
struct Comparison {
    /// The findings, each with the kind or task that it blames.
    findings: Vec<(Name, Finding)>,
    /// The fields that the two runs wrote differently.
    unstable: FxHashSet<Key>,
    /// Whether the whole game has been saved as text and loaded, which is done only once.
    has_saved_text: bool,
}

/// Returns the verdicts, and the fields that differ from one replay to the next. A fault that only a save brings
/// out adds no such field.
pub fn check(context: &Context) -> (Verdicts, FxHashSet<Key>) {
    let replayer = context.replayer(if context.play.is_known_to_repeat { SHARE_IF_REPEATED } else { BUDGET_SHARE });
    let length = if context.play.is_known_to_repeat { STRETCH_IF_REPEATED } else { STRETCH };
    let mut found = Comparison::default();
    let (visited, outcome) = replayer.stretches(length, |start, end| {
        if !context.abilities.saves_state {
            return found.compare(&replayer, start, end, SecondRun::Plain);
        }
        let mut through_saves = Comparison { has_saved_text: found.has_saved_text, ..Comparison::default() };
        let mut outcome = through_saves.compare(&replayer, start, end, SecondRun::SavedAt(start));
        found.has_saved_text = through_saves.has_saved_text;
        if !through_saves.findings.is_empty() {
            // The plain findings go in first, so that a save is blamed only for code that is fine without one.
            outcome = outcome.and(found.compare(&replayer, start, end, SecondRun::Plain));
            for (group, finding) in through_saves.findings {
                found.add(group, || finding);
            }
        }
        outcome
    });
    let findings = found.findings.into_iter().map(|(_, finding)| finding).collect();
    let mut verdicts = Verdicts { findings, ..Verdicts::default() };
    let mut withheld: Vec<_> = found.unstable.iter().map(|(group, path)| format!("`{}`", join(group, path))).collect();
    withheld.sort();
    let why = "it differs in every replay, so verdicts on it are withheld";
    verdicts.untested.extend(withheld.into_iter().map(|field| Untested::new(field, why)));
    verdicts.unless_halted("whether all of the play is deterministic", outcome);
    if visited < context.play.frames() && !context.play.is_known_to_repeat {
        verdicts.notes.push(format!("Determinism was tested on {visited} of the frames, spread over the play."));
    }
    (verdicts, found.unstable)
}

impl Comparison {
    /// Adds the finding, unless that kind or task has one already.
    fn add(&mut self, group: Name, finding: impl FnOnce() -> Finding) {
        if self.findings.iter().all(|(known, _)| *known != group) {
            self.findings.push((group, finding()));
        }
    }

    fn add_failure(&mut self, second_run: SecondRun, frame: u64, failure: &Failure) {
        let group = failure.actor.as_ref().map(|actor| actor.group().clone()).unwrap_or_default();
        self.add(group, || second_run.failure(frame, failure));
    }

    /// Runs the frames after `start` up to `end` twice, and records where the runs differ.
    fn compare(&mut self, replayer: &Replayer, start: u64, end: u64, mut second_run: SecondRun) -> Replayed<()> {
        /// If reloading the states takes this much work or more, the game is too large to be saved whole as text.
        const LARGEST_SAVED_WHOLE: u64 = 2_000_000;
        let mut one = replayer.run(start, None)?;
        let mut other = replayer.run(start, None)?;
        let mut taint = Taint::default();
        let mut last_save = None::<Flicks>;
        // The next save is due once the first run has done as much work again as the last save took.
        let mut due = 0;
        let mut save_work = 0;
        for frame in start + 1..=end {
            let is_due = second_run != SecondRun::Plain
                && last_save.is_none_or(|last| one.work() >= due || one.clock() - last >= LONGEST_UNSAVED);
            // Usually each state is only serialized and read back. A small game also goes through the whole text of a
            // save, once, in the second half of a stretch.
            let is_small = replayer.focus.one_in.is_empty() && (1..LARGEST_SAVED_WHOLE).contains(&save_work);
            let as_text = is_due && is_small && frame > u64::midpoint(start, end) && !self.has_saved_text;
            self.has_saved_text |= as_text;
            let change = is_due.then_some(if as_text { Change::SaveAndLoad } else { Change::Reload });
            let before = [one.work(), other.work()];
            let usual = match one.step(None, &[], TraceLevel::Calls) {
                // The frame did not fail when it was played, and this replay runs every entity.
                Err(Halt::Failed(failure)) if taint.is_empty() && replayer.focus.bystanders.is_empty() => {
                    self.add_failure(SecondRun::Plain, frame, &failure);
                    return Err(Halt::Failed(failure));
                }
                usual => usual?,
            };
            let (again, failure) = other.attempt(None, change.as_slice(), TraceLevel::Calls);
            if is_due {
                save_work = (other.work() - before[1]).saturating_sub(one.work() - before[0]).max(1);
                second_run = SecondRun::SavedAt(frame - 1);
                last_save = Some(replayer.play.clock_at(frame - 1));
                due = before[0] + save_work;
            }
            let pairs = usual.calls.iter().zip(&again.calls);
            for (first, second) in pairs.filter(|(first, second)| !is_same(first, second)) {
                if first.id() != second.id() {
                    return Err(Halt::impossible(format!("two replays of frame {frame} make different calls")));
                }
                let writes: Vec<&Write> = lone_writes(first, second).chain(lone_writes(second, first)).collect();
                self.unstable.extend(writes.iter().map(|write| write.key()));
                let is_bookkeeping = |write: &&Write| replayer.subject.is_bookkeeping(&write.owner);
                if !writes.is_empty() && writes.iter().all(is_bookkeeping) && first.lifecycle == second.lifecycle {
                    continue;
                }
                if !taint.reaches(first) && !first.is_the_engines() {
                    self.add(first.actor().group().clone(), || {
                        second_run.differing_call(replayer, frame, first, second, writes.first().copied())
                    });
                }
                taint.spread(first);
                taint.spread(second);
            }
            if let Some(failure) = failure {
                if taint.is_empty() {
                    self.add_failure(second_run, frame, &failure);
                }
                return Err(failure.into());
            }
        }
        // Only a comparison with the original run shows a wall clock, which the two replays read at nearly the same
        // time. A replay that starts at `end` gives its states, from the keyframes. They are comparable only if no
        // entity was left out.
        let ended = one.states();
        let played = if replayer.focus.bystanders.is_empty() { Some(replayer.run(end, None)?.states()) } else { None };
        let others = [Some((other.states(), second_run)), played.map(|states| (states, SecondRun::Plain))];
        for (states, run) in others.iter().flatten().filter(|_| taint.is_empty()) {
            let mut unequal = compare::unequal_fields(&ended, states);
            if let Some(difference) = unequal.find(|part| !replayer.subject.is_bookkeeping(&part.field.owner)) {
                self.add(difference.field.owner.group().clone(), || run.differing_state(end, &difference));
            }
        }
        Ok(())
    }
}

/// The writes of `call` that `other` does not make with the same result.
fn lone_writes<'a>(call: &'a Call, other: &'a Call) -> impl Iterator<Item = &'a Write> {
    let by_other = compare::index(other);
    call.writes
        .iter()
        .filter(move |write| by_other.get(&(write.owner.id, &*write.path)).is_none_or(|same| same.to != write.to))
}

/// Whether two replays of a call made exactly the same writes and spawns, and as many other lifecycle events. Even the
/// last bit of a float counts, since it can grow into anything.
fn is_same(a: &Call, b: &Call) -> bool {
    let is_spawn = |event: &&LifecycleEvent| matches!(event, LifecycleEvent::Spawned(..));
    let same_spawns = a.lifecycle.iter().filter(is_spawn).eq(b.lifecycle.iter().filter(is_spawn));
    let same_writes = a.writes == b.writes || lone_writes(a, b).chain(lone_writes(b, a)).next().is_none();
    a.id() == b.id() && same_writes && a.lifecycle.len() == b.lifecycle.len() && same_spawns
}

/// How the second run is made, which decides the words of a finding.
#[derive(Clone, Copy, PartialEq)]
enum SecondRun {
    /// It is replayed just as the first is.
    Plain,
    /// It is saved and loaded as it goes, most recently after this frame.
    SavedAt(u64),
}

impl SecondRun {
    fn finding(self, frame: u64, what: &str) -> Finding {
        let (when, causes) = match self {
            Self::SavedAt(saved) => {
                (format!("after a save at frame {saved} is loaded"), "a field that serde skips, or a hash map's order")
            }
            Self::Plain => (
                "when it is played again".to_owned(),
                "a static or shared variable, a wall clock, another random generator, a hash map's order, or a `Clone` that loses something",
            ),
        };
        let mut finding = Finding::new(FindingKind::Nondeterministic, frame, format!("{what} {when}"));
        finding.advice =
            format!("look for {causes}; keep all state in serde fields, and iterate over a `BTreeMap` or a `Vec`");
        finding
    }

    fn differing_call(
        self,
        replayer: &Replayer,
        frame: u64,
        first: &Call,
        second: &Call,
        write: Option<&Write>,
    ) -> Finding {
        let what = write
            .map_or("spawns or kills differently".into(), |write| format!("gives {} another value", write.label()));
        let mut finding = self.finding(frame, &format!("{} {what}", first.actor().label()));
        finding.involve([first.actor()].into_iter().chain(write.map(|write| &write.owner)).chain([&first.task]));
        finding.details.push(format!("In frame {frame}, {} is the first call to differ.", replayer.title(first)));
        finding.call_ids = vec![first.id()];
        finding.place = replayer.place(write.map_or(first.lines.life, |write| write.line), first);
        if let Some(write) = write {
            let result = |call: &Call| call.write_to_same(write).map_or(&write.from, |same| &same.to).clone();
            let (one, other) = compare::tell_apart(&result(first), &result(second));
            finding.details.push(format!("{} is {one} in one run and {other} in the other.", write.label()));
            finding.field = Field::of(write).address();
        }
        if let Some((place, advice)) = replayer.subject.outside_call(first) {
            finding.place = Some(place);
            finding.has_exact_place = true;
            finding.advice = advice;
        }
        finding
    }

    fn differing_state(self, frame: u64, difference: &compare::StateDifference) -> Finding {
        let mut finding = self.finding(frame, &format!("{} is not the same", difference.field.label()));
        finding.involve([&difference.field.owner]);
        finding.details.push(format!("In the second run, {}.", difference.sentence()));
        finding.field = difference.field.address();
        finding
    }

    fn failure(self, frame: u64, failure: &Failure) -> Finding {
        let mut finding = self.finding(frame, "the game fails");
        finding.involve(&failure.actor);
        finding.details.push(failure.error.message().into());
        finding.place = failure.error.place().cloned();
        if failure.actor.is_none() {
            finding.advice = "make each kind's `Deserialize` read what its `Serialize` writes".into();
        }
        finding
    }
}

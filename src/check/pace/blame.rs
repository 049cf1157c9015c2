//! Finds the code to blame for a proved *symptom*: a field that differs between a *steady* run, which is taken to be
//! right, and a *faulty* one with another *pace* (other lengths of frames). The field's owner need not be at fault: a
//! door differs because its lift has jammed. So the faulty runs are repeated with only some of the code kept at the
//! steady pace.
//!
//! That code is chosen by *group*: a kind (an entity's type) or a task (such as a Bevy system). The fewest groups for
//! which the difference goes away are the *culprits*, and the finding names the first of their fields to go wrong. A
//! *feeder* is code that runs once a frame and writes what a fixed step reads, such as a force. A *clock* is the time
//! since the checked stretch began, and the path `ALIVE` stands for whether an entity exists.

use std::collections::{BTreeMap, BTreeSet};

use super::cause::{self, Onset};
use super::fault::{KnownFaults, RateFault, is_allowed};
use super::paced_run::FramePacing;
use super::proof::{Proof, STUCK_FRAMES, Symptom, tail};
use super::track::StateLog;
use crate::check::replay::{ALIVE, Context, Field, Key, Replayer, Trial};
use crate::check::report::{Cause, Halt, Replayed};
use crate::check::survey::Survey;
use crate::subject::{Actor, Call, Flicks, Hook, Line, Problem, Role, Write};
use crate::value::{EntityId, Name};
use crate::words;

/// The share of the check's budget for blaming one symptom.
const BUDGET_SHARE: f64 = 0.08;

/// Adds the fault behind a symptom, unless that is known already, and notes all the fields that went wrong with it.
pub fn add_fault_behind(context: &Context, survey: &Survey, symptom: &Symptom, proof: &Proof, known: &mut KnownFaults) {
    let replayer = context.replayer(BUDGET_SHARE);
    if known.has(context, symptom.field) || known.explains(&replayer, survey, symptom.field, proof.runs()) {
        return;
    }
    let outcome = RunPair::new(&replayer, survey, symptom, proof).and_then(|pair| pair.add_fault(known));
    known.verdicts.unless_halted(&format!("why {} differs at other paces", symptom.field.label()), outcome);
}

/// Whether the call is of the game's own code, and runs outside the fixed steps.
fn is_per_frame(call: &Call) -> bool {
    call.step.is_none() && call.role == Role::Game
}

/// A symptom, and all that happened in its two runs.
struct RunPair<'a> {
    replayer: &'a Replayer<'a>,
    survey: &'a Survey,
    symptom: &'a Symptom<'a>,
    proof: &'a Proof,
    /// The states in the steady run and in the faulty one.
    logs: [StateLog; 2],
    /// Their calls, by frame.
    frames: [Vec<Vec<Call>>; 2],
}

impl<'a> RunPair<'a> {
    fn new(replayer: &'a Replayer, survey: &'a Survey, symptom: &'a Symptom, proof: &'a Proof) -> Replayed<Self> {
        let [steady, faulty] = proof.runs();
        let logs = [steady.states(replayer, |_| true)?, faulty.states(replayer, |_| true)?];
        let frames = [steady.calls(replayer, proof.clock())?, faulty.calls(replayer, proof.clock())?];
        Ok(Self { replayer, survey, symptom, proof, logs, frames })
    }

    /// The calls of both runs.
    fn calls(&self) -> impl DoubleEndedIterator<Item = &Call> {
        self.frames.iter().flatten().flatten()
    }

    /// The fields that differ between the runs, by group and path.
    fn differing_fields(&self) -> BTreeMap<Key, Vec<Field>> {
        let Self { replayer, survey, symptom, .. } = self;
        let end = self.proof.clock();
        // A field that just stores dt differs for as long as the pace lasts. So before `begin`, only fields that lag
        // behind the steady run count.
        let begin = match symptom.other {
            FramePacing::Long(_, long) => end.min(replayer.play.clock_at(symptom.start) + long + tail(symptom.steady)),
            _ => end,
        };
        let tolerance =
            |field: &Field| (!replayer.is_unstable(field)).then(|| symptom.tolerance(replayer, survey, field));
        let mut by_key = BTreeMap::from([(symptom.field.key(), vec![symptom.field.clone()])]);
        // Every third frame is enough. The stride is odd so that it sees both values of a field that flips in every
        // frame.
        for states in self.logs[1].0.iter().filter(|(clock, _)| *clock <= end).rev().step_by(3) {
            let differing = if states.0 < begin {
                self.logs[0].left_behind(states, tolerance)
            } else {
                self.logs[0].differences(states, tolerance).into_iter().map(|(field, _)| field).collect()
            };
            for field in differing {
                let fields = by_key.entry(field.key()).or_default();
                if !fields.contains(&field) {
                    fields.push(field);
                }
            }
        }
        by_key
    }

    /// The clock at which the field first differs between the runs, if it ever does.
    fn onset(&self, field: &Field) -> Option<Flicks> {
        let [steady, faulty] = self.logs.each_ref().map(|log| log.track(field));
        let tolerance = self.symptom.tolerance(self.replayer, self.survey, field);
        steady.first_difference(&faulty, tolerance).map(|(clock, _)| clock)
    }

    /// Puts fields in the order in which they began to differ, each with that clock.
    fn by_onset<'f>(&self, fields: impl Iterator<Item = &'f Field>) -> Vec<(Flicks, &'f Field)> {
        // Within one frame, a cause is written before its effect.
        let place_in_its_frame = |field: &Field| {
            let last = self.calls().rfind(|call| field.write_by(call).is_some());
            last.map_or(usize::MAX, |call| call.index)
        };
        // A randomly spawned entity is a different one in each run, so its fields say nothing about other kinds.
        let came_by_chance = |id: EntityId| {
            self.calls().filter(|call| call.draws > 0).flat_map(Call::spawned).any(|actor| actor.id == id)
        };
        let own_kind = self.symptom.field.owner.group();
        let relevant = fields.filter(|field| field.owner.group() == own_kind || !came_by_chance(field.owner.id));
        let mut fields: Vec<_> =
            relevant.map(|field| (self.onset(field).unwrap_or(self.proof.clock()), field)).collect();
        fields.sort_by_cached_key(|(onset, field)| (*onset, field.path == ALIVE, place_in_its_frame(field)));
        fields
    }

    /// Of the calls that `counts` accepts, the code and the line whose share of the field differs most between the
    /// runs.
    fn writer(&self, field: &Field, counts: impl Fn(&Call) -> bool) -> Option<(&Call, Option<Line>)> {
        let concerns = |write: &&Write| write.overlaps(field.owner.id, &field.path);
        let is_owner = |actor: &&Actor| field.path == ALIVE && actor.id == field.owner.id;
        let mut shares = BTreeMap::<(&Name, Hook, Option<Line>), (&Call, f64)>::new();
        for (frames, sign) in self.frames.iter().zip([1.0, -1.0]) {
            for call in frames.iter().flatten().filter(|call| counts(call)) {
                let lifecycle = call.spawned().chain(call.killed()).filter(is_owner).map(|_| (call.lines.life, 1.0));
                for (line, amount) in call.writes.iter().filter(concerns).flat_map(Write::amounts).chain(lifecycle) {
                    shares.entry((call.actor().group(), call.hook, line)).or_insert((call, 0.0)).1 += sign * amount;
                }
            }
        }
        let largest = shares.into_iter().max_by(|(_, a), (_, b)| a.1.abs().total_cmp(&b.1.abs()));
        largest.map(|((.., line), (call, _))| (call, line))
    }

    /// The kinds and tasks that run once a frame, the likeliest first: the writers of `fields`, and then those that the
    /// play has shown to affect the symptom. The rest may affect it at this pace alone.
    fn suspects(&self, fields: &[(Flicks, &Field)]) -> Vec<Name> {
        let writers = fields.iter().filter_map(|(_, field)| Some(self.writer(field, is_per_frame)?.0));
        let callers: BTreeSet<&Name> =
            self.calls().filter(|call| is_per_frame(call)).map(|call| call.actor().group()).collect();
        let affects_it = |group: &&Name| self.survey.graph.reaches(group, self.symptom.field.owner.group());
        let mut suspects: Vec<Name> = Vec::new();
        let likely = writers.map(|call| call.actor().group()).chain(callers.iter().copied()).filter(affects_it);
        for group in likely.chain(callers.iter().copied()) {
            if !suspects.contains(group) {
                suspects.push(group.clone());
            }
        }
        suspects
    }

    /// Whether the symptom is gone if the code of `chosen` runs at `pacing`, and that of the other `suspects` as
    /// before.
    fn is_ended_by(&self, pacing: FramePacing, chosen: &[Name], suspects: &[Name]) -> Replayed<bool> {
        let rest: Vec<Name> = suspects.iter().filter(|name| !chosen.contains(name)).cloned().collect();
        let play = self.replayer.play;
        self.proof.is_ended_by(self.replayer, self.symptom, |run| run.with_code_at(play, pacing, chosen, &rest))
    }

    /// The fewest of `suspects` that must be kept at the steady pace for the symptom to go. It is empty if that does
    /// not decide it, as when the fault lies in a fixed step or in the loop's settings.
    fn culprits(&self, suspects: &[Name]) -> Vec<Name> {
        let ends_it = |chosen: &[Name]| self.is_ended_by(self.symptom.steady, chosen, suspects).ok();
        if suspects.is_empty() || ends_it(&[]) != Some(false) {
            return Vec::new();
        }
        if ends_it(&suspects[..1]) == Some(true) {
            return suspects[..1].to_vec();
        }
        if ends_it(suspects) != Some(true) {
            return Vec::new();
        }
        // Suspects are let go from the least likely on, many at a time and then fewer and fewer.
        let mut culprits = suspects.to_vec();
        let mut at_a_time = suspects.len();
        while at_a_time > 1 {
            at_a_time = at_a_time.div_ceil(2);
            for innocent in culprits.clone().rchunks(at_a_time) {
                let fewer: Vec<Name> = culprits.iter().filter(|name| !innocent.contains(name)).cloned().collect();
                if !fewer.is_empty() && ends_it(&fewer) == Some(true) {
                    culprits = fewer;
                }
            }
        }
        culprits
    }

    /// The write by a feeder that best explains what `reader` does. The feeder is one of `culprits`, or any per-frame
    /// code if they are not known. The `bool` says whether a fixed step writes that field too, as when it consumes a
    /// flag or clears a force.
    fn fed_to(&self, reader: &Call, culprits: &[Name]) -> Option<(&Call, &Write, bool)> {
        let may_feed =
            |call: &&Call| is_per_frame(call) && (culprits.is_empty() || culprits.contains(call.actor().group()));
        let mut fed = BTreeMap::<(EntityId, &Name), (&Call, &Write)>::new();
        for call in self.calls().filter(may_feed) {
            // The last write to a flag is the one that wipes it.
            fed.extend(call.writes.iter().map(|write| ((write.owner.id, &write.path), (call, write))));
        }
        let is_seen = |write: &Write| self.calls().any(|call| call.is_same_caller(reader) && call.may_read(write));
        let is_consumed =
            |write: &Write| self.calls().any(|call| call.step.is_some() && call.write_to_same(write).is_some());
        let differs = |write: &Write| self.onset(&Field::of(write)).is_some();
        // A culprit may reach the reader only through others.
        let fed = fed.into_values().filter(|(_, write)| !culprits.is_empty() || is_seen(write));
        // The best is a field that a step consumes, then one that differs, then one that the reader reads, and then one
        // that is not a number.
        let rank = |(_, write): &(&Call, &Write)| {
            (!is_consumed(write), !differs(write), !is_seen(write), write.to.number().is_some())
        };
        fed.min_by_key(rank).map(|(call, write)| (call, write, is_consumed(write)))
    }

    /// Finds code in a fixed step that loses or repeats presses, with its write. It reads the input, and makes that
    /// write at least twice as often in one run as in the other. It is either `writer` itself, or code whose write
    /// `writer` reads.
    fn listener(&self, writer: &Call) -> Option<(&Call, &Write)> {
        /// What acts more often than this is steered by a held key.
        const MOST_ANSWERS: usize = 8;
        let presses: Vec<&Write> =
            self.calls().filter(|call| call.role == Role::Input).flat_map(|call| &call.writes).collect();
        let listens = |call: &&Call| call.step.is_some() && presses.iter().any(|press| call.may_read(press));
        let mut answers =
            self.calls().filter(listens).flat_map(|call| call.writes.iter().map(move |write| (call, write)));
        answers.find(|(call, write)| {
            let does_the_same = |other: &&Call| other.actor() == call.actor() && other.write_to_same(write).is_some();
            let [a, b] = self.frames.each_ref().map(|frames| frames.iter().flatten().filter(does_the_same).count());
            (call.actor() == writer.actor() || writer.may_read(write))
                && a.max(b) <= MOST_ANSWERS
                && a.min(b) * 2 <= a.max(b)
        })
    }

    /// The fault behind `field`, which is the first to go wrong, at the clock `onset`.
    fn fault(&self, onset: Flicks, field: &Field, culprits: &[Name]) -> Replayed<RateFault> {
        let Self { replayer, survey, symptom, .. } = *self;
        let by_a_culprit = self.writer(field, |call| call.step.is_none() && culprits.contains(call.actor().group()));
        let Some((call, line)) = by_a_culprit.or_else(|| self.writer(field, |_| true)) else {
            return Err(Halt::impossible(format!("no call that is watched changes {}", field.label())));
        };
        let frame = replayer.play.frame_at(onset - 2 * symptom.coarse()).max(symptom.start + 1);
        // Code that runs seldom is shown in a frame in which it does.
        let later = replayer.later_calls((frame - 1).max(replayer.play.first + 1), call, 1).unwrap_or_default();
        let frame = later.last().map_or(frame, |(next, _)| frame.max(*next));
        let tracks = self.logs.each_ref().map(|log| log.track(field));
        let is_stuck = self.proof.faulty_runs[0].is_stuck || tracks[1].ends_stuck(STUCK_FRAMES);
        let onset = Onset { clock: onset, field, call, line, tracks, is_stuck, frames: &self.frames };
        let (cause, measured) = cause::of(replayer, symptom, &onset)?;
        let blame =
            |cause: Cause, call: &Call, field: &Field| RateFault::new(cause, call, Some(field), frame, symptom.other);
        let mut fault = RateFault { line, ..blame(cause, call, field) };
        let shows = |patch: &_| symptom.shows(replayer, survey, Some(patch));
        let reads_input_itself = !replayer.abilities.hands_presses_to_steps;
        // The writer may only be passing on what a feeder gave it. `WrongClock` is exempt: code may store the frame's
        // dt, and the step that uses it is at fault.
        let is_fed =
            cause != Cause::WrongClock && by_a_culprit.is_none() && (call.step.is_some() || !culprits.is_empty());
        if let Some((listener, write)) = self.listener(call).filter(|_| reads_input_itself) {
            fault = blame(Cause::LostInput, listener, &Field::of(write));
        } else if let Some((feeder, write, is_consumed)) = self.fed_to(call, culprits).filter(|_| is_fed) {
            let is_a_press = call.step.is_some() && self.comes_of_a_press(feeder, write);
            // The feeder is blamed if a step consumes the field, or if it is a known culprit that passes on something
            // other than a press. A step that acts on a press without clearing it is at fault itself.
            if is_consumed || !(is_a_press || culprits.is_empty()) {
                fault = blame(cause, feeder, &Field::of(write));
            }
            fault.others = vec![call.actor().clone(), feeder.actor().clone()];
            if call.step.is_some() {
                fault.cause = if is_a_press { Cause::LostInput } else { Cause::FedPerFrame };
                fault.try_remedy(replayer, Problem::Feeder(feeder), shows);
            }
        } else if cause == Cause::LongFrame {
            fault.try_remedy(replayer, Problem::LongFrame, shows);
        } else if call.list > Some(0) && fault.try_remedy(replayer, Problem::SlowCaller(call), shows) {
            // The call is in a tier that skips frames, and the engine's remedy for such calls cures it.
            fault.cause = Cause::TierDt;
        }
        if fault.field.as_ref() != Some(symptom.field) {
            fault.evidence.push(format!("It shows in {}.", symptom.field.label()));
        }
        fault.evidence.push(self.proof.sentence.clone());
        fault.evidence.extend(measured);
        fault.ghost = Some(self.proof.ghost(symptom, replayer.play));
        Ok(fault)
    }

    /// Whether `call` computes the number from other fields, ignoring its old value, as for a copy of a position. That
    /// is tested in the played frame at `clock`.
    fn is_derived(&self, field: &Field, call: &Call, clock: Flicks) -> bool {
        let Ok(traced) = self.replayer.trace(self.replayer.play.frame_at(clock)) else { return false };
        let calls = traced.calls.iter().filter(|played| played.actor() == call.actor());
        let mut writes = calls.filter_map(|call| Some((call, field.write_by(call)?)));
        writes.next().is_some_and(|(call, write)| {
            write.amount().is_some() && matches!(Trial::new(self.replayer, &traced, call).overwrites(write), Ok(true))
        })
    }

    /// The fault behind the first of `fields`. Several of one piece of code may go wrong at about the same time, and
    /// then the one to name is one that builds on its own value and shows a cause.
    fn clearest_fault(&self, fields: &[(Flicks, &Field)], culprits: &[Name]) -> Replayed<RateFault> {
        /// The most fields that are tried, since each takes a run at every rate.
        const TRIED: usize = 4;
        let code = |field: &Field| self.writer(field, |_| true).map(|(call, _)| call);
        let (first_onset, first) = fields[0];
        let is_with_the_first = |(onset, field): &&(Flicks, &Field)| {
            *onset <= first_onset + 2 * self.symptom.coarse()
                && code(field).map(Call::actor) == code(first).map(Call::actor)
        };
        let mut together: Vec<&(Flicks, &Field)> = fields.iter().filter(is_with_the_first).take(TRIED).collect();
        together
            .sort_by_cached_key(|(onset, field)| code(field).is_some_and(|call| self.is_derived(field, call, *onset)));
        let mut faults = together.into_iter().map(|(onset, field)| self.fault(*onset, field, culprits));
        let fault = faults.next().unwrap_or_else(|| self.fault(first_onset, first, culprits))?;
        if fault.cause != Cause::Other {
            return Ok(fault);
        }
        Ok(faults.flatten().find(|other| other.cause == Cause::SkippedTest).unwrap_or(fault))
    }

    /// Whether a feeder passes on presses: it reads the input, and changes the field only around them.
    fn comes_of_a_press(&self, feeder: &Call, fed: &Write) -> bool {
        let inputs = || self.calls().filter(|call| call.brings_input());
        let feeding = || self.calls().filter(|call| call.actor() == feeder.actor());
        let listens = inputs().flat_map(|call| &call.writes).any(|button| feeding().any(|call| call.may_read(button)));
        // A press sets the field, and a later frame clears it.
        listens && feeding().filter(|call| call.write_to_same(fed).is_some()).count() <= 2 * inputs().count()
    }

    /// Adds to the evidence that the pace of `culprits` decides the fault, and tests whether moving them to the fixed
    /// step cures it.
    fn add_culprit_evidence(&self, fault: &mut RateFault, culprits: &[Name], suspects: &[Name]) {
        let code = words::list(culprits.iter().map(|name| format!("`{name}`")));
        let steady = self.symptom.steady.label();
        fault.evidence.push(format!("With only the code of {code} kept at {steady}, the difference is gone."));
        for culprit in culprits {
            fault.others.extend(self.calls().map(Call::actor).find(|actor| actor.group() == culprit).cloned());
        }
        // Where systems read the input themselves, one that is moved to a fixed step would lose presses.
        let listens =
            |group: &Name| self.survey.listeners.iter().any(|reader| self.survey.graph.name(*reader) == group);
        let can_move = self.replayer.abilities.entities_have_code || !culprits.iter().any(listens);
        let fixed_step = FramePacing::Steady(self.replayer.play.fixed_step);
        if can_move
            && fault.cause.may_go_in_a_fixed_step()
            && matches!(self.is_ended_by(fixed_step, culprits, suspects), Ok(true))
        {
            fault.cured_in_fixed_step = Some(code);
        }
    }

    /// Finds the culprits and their fault, and adds it to `known` with the fields that it accounts for.
    fn add_fault(&self, known: &mut KnownFaults) -> Replayed<()> {
        /// Of one field of one kind, this many entities or items are followed.
        const FOLLOWED: usize = 3;
        let Self { replayer, survey, symptom, .. } = *self;
        let by_key = self.differing_fields();
        // Fields with known faults may differ here too, but they have been shown not to cause this symptom.
        let followed = by_key.values().flat_map(|fields| fields.iter().take(FOLLOWED));
        let mut fields = self.by_onset(followed.filter(|field| *field == symptom.field || !known.has(replayer, field)));
        let suspects = self.suspects(&fields);
        let mut culprits = self.culprits(&suspects);
        // The loop that runs the fixed steps may have had to keep pace with a culprit, but it changes nothing itself.
        culprits.retain(|culprit| {
            self.calls()
                .any(|call| call.actor().group() == culprit && !(call.writes.is_empty() && call.lifecycle.is_empty()))
        });
        let is_a_culprit = |call: &Call| call.step.is_none() && culprits.contains(call.actor().group());
        let is_related = |field: &Field| {
            survey.graph.are_linked(field.owner.group(), symptom.field.owner.group())
                || self.writer(field, is_a_culprit).is_some()
        };
        fields.retain(|(_, field)| is_related(field));
        // Where a culprit feeds a fixed step, the step's field shows best what goes wrong.
        let is_near_the_fault =
            |field: &Field| self.writer(field, |call| is_a_culprit(call) || call.step.is_some()).is_some();
        if !culprits.is_empty() && fields.iter().any(|(_, field)| is_near_the_fault(field)) {
            fields.retain(|(_, field)| is_near_the_fault(field));
        }
        let mut is_unexplained =
            |field: &Field| field == symptom.field || !known.explains(replayer, survey, field, self.proof.runs());
        let Some(first) = fields.iter().position(|(_, field)| is_unexplained(field)) else { return Ok(()) };
        let mut fault = self.clearest_fault(&fields[first..], &culprits)?;
        // A random generator in state that cannot be read cannot be reseeded, so the proof has not ruled out luck.
        if fault.call.draws > 0 && fault.cause != Cause::LostInput && !replayer.abilities.shows_all_state {
            return Err(Halt::impossible(format!("{} draws random numbers", fault.call.actor().label())));
        }
        if culprits.contains(fault.call.actor().group()) && fault.call.step.is_none() {
            self.add_culprit_evidence(&mut fault, &culprits, &suspects);
        }
        let allowed = is_allowed(replayer, &fault.call, &symptom.field.owner);
        for (key, _) in by_key.iter().filter(|(_, fields)| is_related(&fields[0])) {
            known.add_key(key.clone(), allowed);
        }
        known.add_unless_repeated(replayer, fault);
        Ok(())
    }
}

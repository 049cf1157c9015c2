//! Tests for the `ignores-pause` hint: something keeps running while the game is paused, and that changes the game
//! afterwards. An example is a fuse that burns in real time, so that the bomb goes off sooner after a long pause. The
//! test compares a replay in which the fuse is held still during the pause with one in which it runs, perhaps for
//! longer.
//!
//! A *pause* is a stretch of frames in which game time did not advance, and a *running field* is one that changes in
//! frame after frame of it. The *play* is the recorded run. A *group* is a type of entity, or a task such as a Bevy
//! system, and `survey.graph` says which groups affect which.

use std::collections::{BTreeMap, BTreeSet};

use crate::check::replay::compare::{self, StateDifference, States};
use crate::check::replay::{Context, Field, Replayer, Runner, Traced};
use crate::check::report::Unproved::{Cleared, Halted};
use crate::check::report::{Finding, FindingKind, Halt, Replayed, Tested, Verdict, Verdicts, first_proof, in_seconds};
use crate::check::survey::Survey;
use crate::error::Result;
use crate::subject::{Actor, Call, Change, Flicks, LifecycleEvent, Play, Role, SECOND, TraceLevel, Write, seconds};
use crate::value::{Name, Value};

/// This test's share of the check's budget.
const BUDGET_SHARE: f64 = 0.08;
/// The times after a pause at which the replays are compared. There are several, since an effect may be brief or late.
const COMPARED_AFTER: [Flicks; 3] = [SECOND / 10, SECOND, 3 * SECOND];
/// The relative difference that a field must exceed to count as a change in the game.
const LEAST_DIFFERENCE: f64 = 0.01;
/// A pause's last frame must be this far after its first: it takes three frames to see what keeps changing.
const LEAST_PAUSE_SPAN: u64 = 2;
/// How much a pause is lengthened, so that a timer of a few seconds can run out in it.
const LONGER: Flicks = 4 * SECOND;
/// The most pauses that are tested, since each takes many long replays.
const PAUSES: usize = 4;

/// A field that changes in frame after frame of a pause.
struct RunningField {
    call: Call,
    /// Its write in the first of those frames, which starts from the value that the pause began with.
    write: Write,
}

impl RunningField {
    /// Gives it the value that it had when the pause began.
    fn hold(&self) -> Change {
        Change::set(&self.write.owner, &self.write.path, self.write.from.clone())
    }

    /// Gives it the value that it was played with when `frame` began.
    fn as_played(&self, frame: &Traced) -> Option<Change> {
        Some(Change::set(&self.write.owner, &self.write.path, frame.first_write(&self.write)?.from.clone()))
    }

    /// Whether it is a real-time clock, which has counted seconds or milliseconds ever since the play began. A timer is
    /// started or reset on the way. `frame` is the one in which `write` was made.
    fn is_a_clock(&self, play: &Play, frame: u64) -> bool {
        /// A clock may be off by this fraction, as one that is kept in whole milliseconds is.
        const TOLERANCE: f64 = 0.1;
        let [before, after] = [frame - 1, frame].map(|frame| seconds(play.clock_at(frame)));
        self.write.to.number().zip(self.write.amount()).is_some_and(|(to, amount)| {
            let counts_in = |unit: f64| {
                (amount / (unit * (after - before)) - 1.0).abs() < TOLERANCE && to / unit > (1.0 - TOLERANCE) * after
            };
            counts_in(1.0) || counts_in(1e3)
        })
    }
}

/// One pause of the play, and what keeps changing during it.
struct Pause<'a> {
    replayer: &'a Replayer<'a>,
    survey: &'a Survey,
    first: Traced,
    last: Traced,
    /// The entities and tasks whose code ends the pause, by setting the time scale.
    enders: Vec<Actor>,
    running: Vec<RunningField>,
}

/// How a replay goes through the pause.
#[derive(Clone, Copy, PartialEq)]
enum Treatment {
    /// The suspect's fields stand still, as if the pause had no length.
    Held,
    AsPlayed,
    /// They run for `LONGER` more, in extra frames that are inserted before this played frame. All other running fields
    /// are held still in those.
    LongerBefore(u64),
}

impl<'a> Pause<'a> {
    fn of(replayer: &'a Replayer, survey: &'a Survey, [first, last]: [u64; 2]) -> Replayed<Self> {
        let (first, second, last) = (replayer.trace(first)?, replayer.trace(first + 1)?, replayer.trace(last)?);
        let sets_time_scale = |call: &&Call| {
            call.lifecycle.iter().any(|event| matches!(event, LifecycleEvent::Controlled(what) if what == "time_scale"))
        };
        let enders = last.calls.iter().filter(sets_time_scale).map(|call| call.actor().clone()).collect();
        let mut running = Vec::new();
        for call in first.calls.iter().filter(|call| call.role == Role::Game) {
            // A field that is added to and cleared again in each frame starts every frame alike, and so is not running.
            let keeps_changing = |write: &&Write| {
                first.first_write(write) == Some(write)
                    && second.first_write(write).is_some_and(|next| next.from != write.from)
            };
            for write in call.writes.iter().filter(keeps_changing) {
                running.push(RunningField { call: call.clone(), write: write.clone() });
            }
        }
        Ok(Self { replayer, survey, first, last, enders, running })
    }

    /// The calls in the pause's first and last frames that may read a running field, except those of its writer.
    fn readers<'s>(&'s self, field: &'s RunningField) -> impl Iterator<Item = &'s Call> {
        let calls = self.last.calls.iter().chain(&self.first.calls).filter(|call| call.role == Role::Game);
        calls.filter(|call| call.may_read(&field.write) && call.actor() != field.call.actor())
    }

    /// The changes that hold `suspects` still in the pause's last frame. Code that times the pause by one of them must
    /// still end it, so that code alone sees the played value, and the field's other readers skip the frame.
    fn hold_in_the_last_frame(&self, suspects: &[&RunningField]) -> Vec<Change> {
        let is_an_ender = |call: &Call| self.enders.contains(call.actor());
        let mut changes = Vec::new();
        for field in suspects {
            if is_an_ender(&field.call) || self.readers(field).any(is_an_ender) {
                changes.extend(field.as_played(&self.last));
                let others = self.readers(field).filter(|call| !is_an_ender(call));
                changes.extend(others.map(|call| Change::Skip(call.actor().id)));
            } else {
                changes.push(field.hold());
            }
        }
        changes
    }

    /// Replays the pause, and the play after it up to the frame `end`.
    fn play(&self, suspects: &[&RunningField], treatment: Treatment, end: u64) -> Replayed<Runner<'a>> {
        let play = self.replayer.play;
        let (first, last) = (self.first.frame, self.last.frame);
        let mut run = self.replayer.run(first - 1, None)?;
        for frame in first..=end.max(play.last().min(last + 1)) {
            let mut changes = Vec::new();
            if treatment == Treatment::LongerBefore(frame) {
                let is_a_suspect = |field: &RunningField| suspects.iter().any(|suspect| suspect.write == field.write);
                let played = if frame == first { &self.first } else { &self.last };
                let others = self.running.iter().filter(|field| !is_a_suspect(field));
                changes.extend(others.filter_map(|field| field.as_played(played)));
                let waiting = self.enders.iter().map(|ender| Change::Delay(ender.name.clone()));
                let extra: Vec<Change> = changes.iter().cloned().chain(waiting).chain([Change::ExtraFrame]).collect();
                for _ in 0..LONGER / play.period {
                    run.step(Some(play.period), &extra, TraceLevel::Nothing)?;
                }
            } else if treatment == Treatment::Held && frame == last {
                changes = self.hold_in_the_last_frame(suspects);
            } else if treatment == Treatment::Held && frame <= last + 1 {
                changes.extend(suspects.iter().map(|field| field.hold()));
            }
            let level = if (last..=last + 1).contains(&frame) { TraceLevel::Order } else { TraceLevel::Nothing };
            let calls = run.step(Some(play.clock_at(frame) - play.clock_at(frame - 1)), &changes, level)?.calls;
            // The replay is comparable only if game time still stands in the frame `last`, and moves in the next.
            let has_time = calls.iter().any(|call| call.dt > 0);
            if level == TraceLevel::Order && has_time != (frame > last) {
                return Err(Halt::impossible("the pause does not end on the same frame"));
            }
        }
        Ok(run)
    }

    /// The states after two more frames with a dt of 0, in which fields that only mirror others catch up.
    ///
    /// The running fields are bound to differ between the replays, and only their effects matter. So if `held_states`
    /// is given, they first take their values from it. So does any timestamp taken from one, such as the time of the
    /// last shot, which is recognised by being off by the same amount.
    fn caught_up(&self, mut run: Runner, held_states: Option<&States>) -> Replayed<Vec<(Actor, Value)>> {
        let states = run.states();
        let differences: Vec<StateDifference> =
            held_states.iter().flat_map(|held_states| compare::unequal_fields(&states, held_states)).collect();
        let offset = |part: &StateDifference| Some(part.got.number()? - part.other.number()?);
        let offsets: Vec<f64> =
            differences.iter().filter(|part| self.is_running(&part.field)).filter_map(offset).collect();
        let is_a_timestamp = |part: &StateDifference| {
            offset(part).is_some_and(|by| offsets.iter().any(|other| compare::near(by, *other, 0.0, true)))
        };
        let to_equalize = differences.iter().filter(|part| self.is_running(&part.field) || is_a_timestamp(part));
        let set = |part: &StateDifference| Change::set(&part.field.owner, &part.field.path, part.other.clone());
        run.step(Some(0), &to_equalize.map(set).collect::<Vec<Change>>(), TraceLevel::Nothing)?;
        run.step(Some(0), &[], TraceLevel::Nothing)?;
        Ok(run.states())
    }

    fn is_running(&self, field: &Field) -> bool {
        self.running.iter().any(|running| running.write.key() == field.key())
    }

    /// The groups that use real time: those that end the pause or run during it, and those that read a real-time clock.
    /// A pause menu is among them, and its own state is not gameplay.
    fn real_time_users(&self) -> BTreeSet<&Name> {
        let mut groups: BTreeSet<&Name> = self.enders.iter().map(Actor::group).collect();
        for field in &self.running {
            groups.extend([field.call.actor().group(), field.write.owner.group()]);
            groups.extend(self.clock_readers(field).map(|call| call.actor().group()));
        }
        groups
    }

    /// If the field is a real-time clock, the calls that read it, except those that end the pause.
    fn clock_readers<'s>(&'s self, field: &'s RunningField) -> impl Iterator<Item = &'s Call> {
        let is_a_clock = field.is_a_clock(self.replayer.play, self.first.frame);
        self.readers(field).filter(move |call| is_a_clock && !self.enders.contains(call.actor()))
    }

    /// Whether a differing field is gameplay. The running fields are not, nor are those that differ in every replay.
    /// State that only the users of real time own and write is not either, unless it is a float that moves in game
    /// time.
    fn is_gameplay(&self, difference: &StateDifference, real_time_users: &BTreeSet<&Name>) -> bool {
        let (field, graph) = (&difference.field, &self.survey.graph);
        let slot = graph.slot(&field.owner, &field.path);
        let mut code = slot.iter().flat_map(|slot| graph.writers_of(slot)).map(|site| graph.name(site.0));
        let is_bookkeeping =
            real_time_users.contains(field.owner.group()) && code.all(|writer| real_time_users.contains(writer));
        let moves = matches!(difference.got, Value::Float(_) | Value::F32(_)) && self.survey.speeds.of(field) > 0.0;
        (moves || !is_bookkeeping) && !self.is_running(field) && !self.replayer.is_unstable(field)
    }

    /// Tests the running fields of one group.
    fn prove(&self, suspects: &[&RunningField]) -> Tested<Finding> {
        let play = self.replayer.play;
        let (first, last) = (self.first.frame, self.last.frame);
        let group = suspects[0].write.owner.group();
        let real_time_users = self.real_time_users();
        let is_reached = |actor: &Actor| self.survey.graph.reaches(group, actor.group());
        let start = self.replayer.run(first - 1, None)?.states();
        first_proof(COMPARED_AFTER.into_iter().map(|after| {
            self.replayer.check_budget()?;
            let end = play.frame_at(play.clock_at(last) + after);
            let held_run = self.play(suspects, Treatment::Held, end)?;
            let held_states = held_run.states();
            let held = self.caught_up(held_run, None)?;
            let compare_with = |treatment: Treatment| -> Tested<Finding> {
                let other = self.caught_up(self.play(suspects, treatment, end)?, Some(&held_states))?;
                let differences: Vec<StateDifference> = compare::differing_fields(&held, &other).collect();
                let in_gameplay = differences.iter().filter(|part| {
                    is_reached(&part.field.owner)
                        && part.size() > LEAST_DIFFERENCE
                        && self.is_gameplay(part, &real_time_users)
                });
                let in_gameplay = in_gameplay.min_by_key(|part| part.field.owner.group() != group);
                let lifecycle = || {
                    let counts =
                        |(actor, _): &&(Actor, Value)| is_reached(actor) && !real_time_users.contains(actor.group());
                    let [start, held, other] =
                        [&start, &held, &other].map(|states| states.iter().filter(counts).cloned().collect::<Vec<_>>());
                    compare::differing_lives(&start, &held, &other)
                };
                let sentence = in_gameplay.map(StateDifference::sentence).or_else(lifecycle).ok_or(Cleared)?;
                let more = if treatment == Treatment::AsPlayed { 0 } else { LONGER };
                let length = in_seconds(play.clock_at(last) - play.clock_at(first - 1) + more);
                let result = format!(
                    "After a pause of {length}, against one of no length, at the game time of frame {end}: {sentence}."
                );
                Ok(self.describe(suspects[0], in_gameplay.map(|part| &part.field.owner), result))
            };
            // Extra frames are best inserted at the end, where they cannot make a timed pause end early. But a pause
            // that ends through a queued change of state is already ending by then, so it gets them at its start.
            let longer = || match compare_with(Treatment::LongerBefore(last)) {
                Err(Halted(Halt::Impossible(_))) => compare_with(Treatment::LongerBefore(first)),
                tested => tested,
            };
            compare_with(Treatment::AsPlayed).or_else(|unproved| first_proof([Err(unproved), longer()]))
        }))
    }

    /// Builds the hint. A real-time clock is meant to keep running, so for one it blames the code that times gameplay
    /// by it.
    fn describe(&self, field: &RunningField, affected: Option<&Actor>, result: String) -> Finding {
        let RunningField { call: writer, write } = field;
        let graph = &self.survey.graph;
        let misuses_it = |call: &&Call| affected.is_none_or(|actor| graph.reaches(call.actor().group(), actor.group()));
        let reader = self.clock_readers(field).find(misuses_it);
        let what = write.label();
        let message = match reader.map(|reader| reader.actor().label()) {
            Some(who) => format!("{who} goes by {what}, which runs on during a pause, and that changes the game"),
            None => format!("{what} runs on during a pause, and that changes the game"),
        };
        let mut hint = Finding::new(FindingKind::IgnoresPause, self.first.frame, message);
        hint.involve(reader.map(Call::actor).into_iter().chain([writer.actor(), &write.owner]).chain(affected));
        let code = self.replayer.title(writer);
        let (first, last) = (self.first.frame, self.last.frame);
        hint.details =
            vec![format!("Game time stands still from frame {first} to {last}, while {code} changes it."), result];
        // Other code writes the field too, as a physics step clears a force, so it may just be piling up.
        let is_accumulator = graph.has_another_writer(writer, &write.owner, &write.path);
        let goes_by_real_time = write.amount().is_some_and(|amount| self.is_in_proportion_to_time(field, amount));
        let use_dt = "count it in `dt`, which is 0 during a pause, and not in `real_dt()` or in frames";
        hint.advice = match reader {
            Some(_) => "time this by the game's clock, which stands still during a pause",
            None if is_accumulator && !goes_by_real_time => {
                "add nothing to it while the game is paused, or clear it in those frames too"
            }
            None => self.replayer.subject.advice("real-time").unwrap_or(use_dt),
        }
        .into();
        hint.field = Some(write.field());
        let read =
            reader.and_then(|call| call.reads.iter().find(|read| read.source.covers(write.owner.id, &write.path)));
        hint.place = self.replayer.place(read.map_or(write.line, |read| read.line), reader.unwrap_or(writer));
        hint.call_ids = vec![reader.unwrap_or(writer).id()];
        hint
    }

    /// Whether the field changes by less than half of the played `amount` if the pause's first frame is a quarter as
    /// long.
    fn is_in_proportion_to_time(&self, RunningField { call, write }: &RunningField, amount: f64) -> bool {
        let dt = self.replayer.play.period / 4;
        let Ok(mut run) = self.replayer.run(self.first.frame - 1, None) else { return false };
        let Ok(frame) = run.step(Some(dt), &[], TraceLevel::At(call.actor().id)) else { return false };
        let added = frame.calls.iter().find_map(|call| call.write_to_same(write)?.amount());
        added.is_some_and(|added| 2.0 * added / amount < 1.0)
    }
}

/// A verdict on each group that has running fields in the pause.
fn prove(replayer: &Replayer, survey: &Survey, frames: [u64; 2]) -> Replayed<Vec<Verdict<Finding>>> {
    let pause = Pause::of(replayer, survey, frames)?;
    let mut groups = BTreeMap::<&Name, Vec<&RunningField>>::new();
    // What only the code that ends the pause writes and reads is its own timer.
    let is_shared =
        |field: &&RunningField| !pause.enders.contains(field.call.actor()) || pause.readers(field).next().is_some();
    for field in pause.running.iter().filter(is_shared) {
        groups.entry(field.write.owner.group()).or_default().push(field);
    }
    let verdict = |(group, fields): (&Name, Vec<&RunningField>)| {
        Verdict::new(&format!("whether `{group}` ignores a pause"), pause.prove(&fields))
    };
    Ok(groups.into_iter().map(verdict).collect())
}

pub fn check(context: &Context, survey: &Survey, hints: &mut Verdicts) -> Result<()> {
    const WHAT: &str = "what runs on during some of the pauses";
    let pauses: Vec<[u64; 2]> =
        context.play.pauses.iter().copied().filter(|[first, last]| last - first >= LEAST_PAUSE_SPAN).collect();
    let tried = context.within_budget(&pauses[..pauses.len().min(PAUSES)], BUDGET_SHARE, |replayer, pause| {
        prove(replayer, survey, *pause)
    })?;
    if tried.len() < pauses.len() {
        hints.halted(WHAT, &Halt::OverBudget);
    }
    let verdicts = hints.completed(WHAT, tried);
    hints.add_distinct(verdicts.into_iter().flatten());
    Ok(())
}

//! One replay of a baseline, at its own pace or at another.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::baseline::Baseline;
use crate::error::{Error, ErrorKind, Result};
use crate::files::Spelling;
use crate::scene::{Edit, Scene};
use crate::sim::{Action, Builtin, Flicks, InputEvent, Party, Probe, Sieve, World, guarded};
use crate::subject::{Change, FailedFrame, Failure, Frame, Life, Look, Ruling, Run, Shifter};
use crate::value::{EntityId, Name, Value};

/// Rough nanoseconds, from profiles of the example games.
mod cost {
    pub const FRAME: u64 = 2000;
    pub const ENTITY: u64 = 4;
    pub const SCRIPT_CALL: u64 = 1500;
    pub const SCRIPT_ACCESS: u64 = 700;
    pub const RUST_ACCESS: u64 = 20;
    pub const RECORD: u64 = 600;
    pub const SHAPE: u64 = 20;
    /// For each byte of a `Value`, to make or to read it and to compare it.
    pub const VALUE_BYTE: u64 = 3;
    /// Rust code cannot be counted, so it is taken to work through its state, at so many bytes a nanosecond.
    pub const RUST_BYTES: u64 = 3;
    pub const CLONE_BYTES: u64 = 4;
}

fn shift(shifter: &mut Shifter, at: Flicks, action: &Action, now: Flicks) -> Flicks {
    shifter.shift(at, action.name(), matches!(action, Action::Release(_)), now)
}

pub struct Replay<'a> {
    baseline: &'a Baseline<'a>,
    world: World,
    sieve: Arc<Sieve>,
    clock: Flicks,
    /// `None` while every frame has been the one that was played. After that, the next of the baseline's cues.
    cursor: Option<usize>,
    /// Cues that are nearly due, by their clock.
    upcoming: VecDeque<(Flicks, &'a Edit)>,
    shifter: Option<Shifter>,
    is_interlude: bool,
    /// For [`Probe::known`], from a frame that recorded every call to the next.
    known: FxHashMap<EntityId, Value>,
    /// What a frame costs apart from what the probe counts.
    frame_work: u64,
    work: Cell<u64>,
    /// By kind, why a state could not be serialized.
    unreadable: RefCell<BTreeMap<Name, Error>>,
}

impl<'a> Replay<'a> {
    pub fn new(baseline: &'a Baseline<'a>, world: World, sieve: Arc<Sieve>) -> Self {
        let kinds = baseline.play.populations.iter().zip(&baseline.bulk.bytes).enumerate();
        let costs = kinds.map(|(kind, ((_, count), (_, watched)))| {
            let is_rust =
                world.catalog().kinds().get(kind).is_some_and(|own| own.script().is_none() && world.has_code(kind));
            let is_large = *watched as u64 > cost::SCRIPT_CALL;
            *count as u64 * (cost::ENTITY + if is_rust && is_large { *watched as u64 / cost::RUST_BYTES } else { 0 })
        });
        let (frame, frame_work) = (world.frame(), cost::FRAME + costs.sum::<u64>());
        let work = Cell::new(baseline.bytes as u64 / cost::CLONE_BYTES + baseline.distance_to(frame) * frame_work);
        let (clock, upcoming) = (baseline.play.clock_at(frame), VecDeque::new());
        Self {
            baseline,
            world,
            sieve,
            clock,
            cursor: None,
            upcoming,
            shifter: None,
            is_interlude: false,
            known: FxHashMap::default(),
            frame_work,
            work,
            unreadable: RefCell::default(),
        }
    }

    fn spend(&self, work: u64) {
        self.work.set(self.work.get() + work);
    }

    /// The world gives a state that cannot be serialized as the text of the reason, which never changes. So every
    /// state that leaves this replay passes through here.
    fn note_if_unreadable(&self, id: EntityId, state: &Value) {
        if matches!(state, Value::Str(_))
            && let Some(party) = self.world.party(id)
            && !self.unreadable.borrow().contains_key(&party.kind)
            && let Some(fault) = self.world.state_fault(id)
        {
            let error = Error::game(format!("{} cannot be serialized: {fault}", party.label()));
            self.unreadable.borrow_mut().insert(party.kind, error);
        }
    }

    /// What it costs to write a state out and read it back.
    fn spend_on_setting(&self, id: EntityId) {
        let kind = self.world.party(id).and_then(|party| self.world.catalog().find(&party.kind).ok());
        let bytes = kind.and_then(|kind| self.baseline.bulk.bytes.get(kind)).map_or(0, |bytes| bytes.0);
        self.spend(cost::RECORD + 2 * cost::VALUE_BYTE * bytes as u64);
    }

    fn leave_the_journal(&mut self) -> usize {
        let (cues, frame) = (&self.baseline.cues, self.world.frame());
        *self.cursor.get_or_insert_with(|| cues.partition_point(|cue| cue.frame <= frame))
    }

    fn make(&mut self, change: &Change, probe: &mut Probe) -> Result<()> {
        match change {
            Change::Before(first, second) => {
                self.spend(self.baseline.bytes as u64);
                if !self.world.put_before(*first, *second) {
                    return Err(Error::lookup("one of the two is not in this frame"));
                }
            }
            Change::Set { owner, fields } => {
                self.spend_on_setting(*owner);
                let state = self.world.sifted_state(*owner, &self.sieve).unwrap_or_default();
                let _ =
                    self.world.set_fields(*owner, fields.iter().filter(|(path, _)| state.at(path).is_some()).cloned());
            }
            Change::SetBefore { call, owner, path, value } => {
                self.spend_on_setting(*owner);
                probe.set_before(*call, *owner, path, value);
            }
            // Every write of this loop is seen.
            Change::Skip(_) => {}
            Change::Reseed(salt) => self.world.reseed(*salt),
            Change::ShiftInput(rule) => {
                let mut shifter = Shifter::new(rule);
                // The queue goes by game time, and the cues by the clock.
                let (now, ahead) = (self.clock, self.clock - self.world.time());
                self.world.shift_input(|event| shift(&mut shifter, event.at + ahead, &event.action, now) - ahead);
                self.shifter = Some(shifter);
                self.leave_the_journal();
            }
            Change::Button(name, down) => {
                self.world
                    .queue_input(self.world.time(), if *down { Action::Press } else { Action::Release }(name.clone()));
            }
            Change::Interlude => {
                self.leave_the_journal();
                self.is_interlude = true;
            }
            Change::Reload => {
                for id in self.world.sifted_rust_ids(&self.sieve) {
                    self.spend_on_setting(id);
                    // A state that cannot be written at all is listed as untested.
                    if self.world.state_fault(id).is_none() {
                        self.world.set_fields(id, [])?;
                    }
                }
            }
            Change::SaveAndLoad => {
                let scene = self.baseline.scene;
                let Ok(saved) = scene.with_state_of(&self.world) else { return Ok(()) };
                let text = saved.to_text()?;
                self.spend(100 * text.len() as u64);
                let answers = self.world.answers_mut().clone();
                self.world = Scene::read("the save", text, Spelling::default(), &scene.kinds)?.start()?;
                *self.world.answers_mut() = answers;
            }
        }
        Ok(())
    }

    /// After a failure: why a field does not take the value that it was to be given, if it does not. The frame reports
    /// that as a failure of the call that came next, whose code is not at fault.
    fn refusal(&mut self, changes: &[Change]) -> Option<Error> {
        changes.iter().find_map(|change| {
            let Change::SetBefore { owner, path, value, .. } = change else { return None };
            let set = guarded(|| self.world.set_fields(*owner, [(path.clone(), value.clone())])).flatten();
            set.err().map(|error| error.with_kind(ErrorKind::Input))
        })
    }

    /// Makes the edits that are due before a frame of `dt` ends. Input is queued just after its time: the frames and
    /// steps that ended then had already run, and the next see it.
    fn play_cues(&mut self, dt: Flicks) {
        let (mut cursor, end) = (self.leave_the_journal(), self.clock + dt);
        let ahead = end + self.shifter.as_ref().map_or(0, |shifter| shifter.rule.most());
        while let Some(cue) = self.baseline.cues.get(cursor).filter(|cue| cue.clock <= ahead) {
            cursor += 1;
            let clock = match (&mut self.shifter, cue.edit) {
                (Some(shifter), Edit::Input(action)) => shift(shifter, cue.clock, action, self.clock),
                _ => cue.clock,
            };
            self.upcoming.insert(self.upcoming.partition_point(|(other, _)| *other <= clock), (clock, cue.edit));
        }
        self.cursor = Some(cursor);
        while let Some((clock, edit)) = self.upcoming.pop_front_if(|(clock, _)| *clock < end) {
            let (now, rules) = (self.world.time(), self.world.clock());
            let at = now + (rules.game_dt((clock - self.clock).max(0)) + 1).min(rules.game_dt(dt));
            // One that no longer fits is passed over: its entity may be dead by now.
            let _ = match edit {
                Edit::Input(action) => {
                    Edit::QueueInput(InputEvent { at, action: action.clone() }).apply(&mut self.world)
                }
                other => other.apply(&mut self.world),
            };
        }
    }

    fn run_frame(&mut self, dt: Option<Flicks>, look: Look, probe: &mut Probe) -> Result<()> {
        let (baseline, next) = (self.baseline, self.world.frame() + 1);
        let is_played = dt.is_none() && self.cursor.is_none() && next <= baseline.play.last();
        let played = baseline.journal.real_dt(next).filter(|_| is_played);
        let real_dt = played.or(dt).unwrap_or(baseline.play.period);
        let dt = self.world.clock().clamp(real_dt);
        if !std::mem::take(&mut self.is_interlude) {
            if !is_played {
                self.play_cues(dt);
            }
            self.clock += dt;
        }
        self.world.set_drawing(look == Look::CallsAndDrawing || look == Look::At(Builtin::Render.id()));
        self.world.step_probed(real_dt, probe)?;
        if is_played {
            baseline.journal.apply_edits(&mut self.world);
        }
        Ok(())
    }
}

impl Run for Replay<'_> {
    fn step(&mut self, dt: Option<Flicks>, changes: &[Change], look: Look) -> Result<Frame, Box<FailedFrame>> {
        let look = if look == Look::Drawing { Look::At(Builtin::Render.id()) } else { look };
        let caller = if let Look::At(id) = look { Some(id) } else { None };
        let mut probe = Probe::sifting(&self.sieve, look != Look::Nothing, caller);
        probe.ignores_reads = look == Look::Order;
        let is_traced = matches!(look, Look::Calls | Look::CallsAndDrawing) && !self.baseline.edits_states;
        probe.known =
            Some(std::mem::take(&mut self.known)).filter(|_| is_traced && changes.is_empty()).unwrap_or_default();
        let made = changes.iter().try_for_each(|change| guarded(|| self.make(change, &mut probe)).flatten());
        let failure = made.and_then(|()| self.run_frame(dt, look, &mut probe)).err().map(|error| {
            let (party, hook) = self.world.culprit();
            Failure { error: self.refusal(changes).unwrap_or(error), party, hook }
        });
        let watch = self.world.watch_mut();
        let (drawing, draw_fault) = (std::mem::take(&mut watch.drawing.shapes), watch.draw_fault.take());
        let Probe { calls, strangers, tally, known, .. } = probe;
        self.known = if is_traced { known } else { FxHashMap::default() };
        let records: usize = calls.iter().map(|call| 1 + call.writes.len() + call.reads.len() / 4).sum();
        self.spend(
            self.frame_work
                + cost::SCRIPT_CALL * tally.script_calls
                + cost::SCRIPT_ACCESS * tally.script_accesses
                + cost::RUST_ACCESS * tally.rust_accesses
                + cost::VALUE_BYTE * tally.bytes_compared
                + cost::RECORD * records as u64
                + cost::SHAPE * drawing.len() as u64,
        );
        for call in calls.iter().filter(|_| failure.is_none()) {
            for write in call.writes.iter().filter(|write| write.path.is_empty()) {
                self.note_if_unreadable(write.owner.id, &write.to);
            }
            for life in &call.lives {
                if let Life::Spawned(party, state) = life {
                    self.note_if_unreadable(party.id, state);
                }
            }
        }
        Frame { calls, strangers, drawing, draw_fault }.unless(failure)
    }

    fn clock(&self) -> Flicks {
        self.clock
    }

    fn state(&self, id: EntityId) -> Option<Value> {
        let state = self.world.sifted_state(id, &self.sieve)?;
        self.note_if_unreadable(id, &state);
        self.spend(cost::VALUE_BYTE * state.bytes() as u64);
        Some(state)
    }

    fn states(&self) -> Vec<(Party, Value)> {
        let states = self.world.sifted_states(&self.sieve);
        let bytes: usize = states.iter().map(|(_, state)| state.bytes()).sum();
        self.spend(cost::ENTITY * self.world.entity_count() as u64 + cost::VALUE_BYTE * bytes as u64);
        for (party, state) in &states {
            self.note_if_unreadable(party.id, state);
        }
        states
    }

    fn unreadable(&self) -> Vec<(String, Error)> {
        self.unreadable.borrow().iter().map(|(kind, error)| (format!("the state of `{kind}`"), error.clone())).collect()
    }

    fn rule(&mut self, nth: usize) -> Ruling {
        let (ruling, operations) = self.baseline.scene.about.rules[nth].evaluate(&mut self.world);
        self.spend(cost::SCRIPT_CALL + cost::SCRIPT_ACCESS * operations);
        ruling
    }

    fn work(&self) -> u64 {
        self.work.get()
    }
}

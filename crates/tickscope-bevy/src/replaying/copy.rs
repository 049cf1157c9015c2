//! `GameCopy` is a Bevy game at one frame, which the commands, the editor and `check` can step and clone.
//!
//! A Bevy world cannot be cloned, so a copy controls a replay in another process, and cloning forks that (on Windows,
//! takes a snapshot of its memory). Each copy also logs the requests that it has been sent. A clone that cannot be made
//! at once, or whose process is gone, is made when it is first used, by sending those requests again. To shorten that,
//! some replays are kept as *templates*, which are only ever copied.
//!
//! A *worker* is one of the threads of `check`. On Windows each has a process of its own, and so its own templates.

use std::cell::{OnceCell, RefCell};
use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tickscope::engine_api::{
    self, Actor, Change, Edit, EntityId, Error, Failure, Flicks, FrameOutput, Name, Picture, Relation, Result,
    TraceLevel, Value, mix,
};

use super::cores;
use super::game::RecordedGame;
use super::running::{RunningReplay, StatesById};
use crate::instrumentation::Description;
use crate::protocol::{BevyClocks, FrameReply, FrameRequest, ReplayEdit, ReplayRequest};
use crate::recording::InputMessage;

/// What all the copies of one game descend from.
pub struct CopyOrigin {
    pub game: Arc<RecordedGame>,
    /// Replays that wait before the first frame. Each reaps the processes forked from it, so it must outlive them.
    first: Templates,
}

/// Replays that stand at one frame and are only ever copied, by the number of the worker that owns them.
#[derive(Default)]
struct Templates(Mutex<FxHashMap<usize, RunningReplay>>);

impl Templates {
    /// Copies this worker's template, if it has one, and makes the copy ready for requests.
    fn copy(&self) -> Option<RunningReplay> {
        self.0.lock().get(&cores::worker().unwrap_or(0))?.copy().filter(RunningReplay::resume)
    }

    fn keep(&self, replay: RunningReplay) {
        self.0.lock().insert(replay.process.worker, replay);
    }
}

impl CopyOrigin {
    /// A replay before its first frame. It is a copy of the template if possible, else the template itself or a new
    /// process. None of these has a GPU.
    fn new_replay(&self) -> Result<RunningReplay> {
        if let Some(copy) = self.first.copy() {
            return Ok(copy);
        }
        let waiting = self.first.0.lock().remove(&cores::worker().unwrap_or(0));
        let waiting = waiting.filter(|replay| replay.resume() && !replay.process.is_lost());
        let replay = waiting.map_or_else(|| RunningReplay::start(&self.game, false), Ok)?;
        let Some(copy) = replay.copy() else { return Ok(replay) };
        self.first.keep(replay);
        Ok(copy)
    }
}

/// A linked list of the requests that a copy has been sent, latest first. Clones share their common past.
pub struct RequestLog {
    pub request: ReplayRequest,
    pub before: Option<Arc<RequestLog>>,
    /// A hash of what this request and the earlier ones have done to the game.
    pub stamp: u64,
    /// Whether the game was cloned at this point, which is noted only on Windows. A worker that replays past it then
    /// keeps a template, since it is likely to be needed again.
    is_cloned: AtomicBool,
    templates: Templates,
}

impl Drop for RequestLog {
    /// Frees the list in a loop. The default would recurse once for each frame, and overflow the stack.
    fn drop(&mut self) {
        let mut before = self.before.take();
        while let Some(mut done) = before.and_then(Arc::into_inner) {
            before = done.before.take();
        }
    }
}

/// The entities and resources at one moment.
#[derive(Clone)]
pub struct SortedStates {
    pub by_id: StatesById,
    /// The ids, sorted by kind and then by name.
    pub order: Vec<EntityId>,
}

impl SortedStates {
    pub fn new(by_id: StatesById) -> Self {
        let mut actors: Vec<&Actor> = by_id.values().map(|state| &state.0).collect();
        // The length comes first so that `Coin#9` is before `Coin#10`.
        actors.sort_by_key(|actor| (&actor.kind, actor.name.len(), &actor.name));
        let order = actors.into_iter().map(|actor| actor.id).collect();
        Self { by_id, order }
    }
}

/// What a frame measures, beside what it traces.
#[derive(Clone, Copy, PartialEq)]
pub enum Measure {
    Nothing,
    /// The time that each system takes.
    Costs,
    Checksums,
}

pub struct GameCopy {
    pub origin: Arc<CopyOrigin>,
    /// `None` until the copy is first used, unless its original could be copied at once.
    replay: RefCell<Option<RunningReplay>>,
    /// The log of the requests that have brought it here. `None` before the first.
    pub done: Option<Arc<RequestLog>>,
    pub frame: u64,
    /// The input for the next frame.
    pub input: Vec<InputMessage>,
    /// Whether every frame so far had the recorded dt and input, and nothing else was changed.
    follows_the_recording: bool,
    pub timing: BevyClocks,
    /// What each system took in the last frame, by its place in `description`. Empty unless costs are watched.
    pub costs: Vec<(usize, Duration)>,
    pub description: Arc<Description>,
    /// The numbers of systems and of schedule builds that `description` is for.
    described_at: (usize, usize),
    /// The present states, which are fetched from the process when they are first asked for.
    pub listing: OnceCell<SortedStates>,
    /// Likewise for what the editor's viewport draws, and for its tree of parents and children.
    pub picture: OnceCell<Option<Arc<Picture>>>,
    pub relations: OnceCell<Arc<[Relation]>>,
    pub failure: Option<Failure>,
    pub output: FrameOutput,
}

impl GameCopy {
    /// Starts the game with no window. It then stands before its first frame.
    pub fn start(game: RecordedGame) -> Result<Self> {
        let game = Arc::new(game);
        let first = Templates::default();
        first.keep(RunningReplay::start(&game, false)?);
        Ok(Self::before_the_first_frame(Arc::new(CopyOrigin { game, first })))
    }

    pub fn before_the_first_frame(origin: Arc<CopyOrigin>) -> Self {
        Self {
            origin,
            replay: RefCell::default(),
            done: None,
            frame: 0,
            input: Vec::new(),
            follows_the_recording: true,
            timing: BevyClocks::default(),
            costs: Vec::new(),
            description: Arc::default(),
            described_at: (0, 0),
            listing: OnceCell::new(),
            picture: OnceCell::new(),
            relations: OnceCell::new(),
            failure: None,
            output: FrameOutput::default(),
        }
    }

    pub fn game(&self) -> &RecordedGame {
        &self.origin.game
    }

    /// Calls `work` with this copy's replay, which is made first if there is none.
    pub fn with_replay<T>(&self, work: impl FnOnce(&mut RunningReplay) -> T) -> Result<T> {
        let mut slot = self.replay.borrow_mut();
        loop {
            if let Some(replay) = &mut *slot {
                let process = replay.process.clone();
                let _held = process.hold();
                if replay.resume() {
                    return Ok(work(replay));
                }
            }
            *slot = Some(self.rebuild()?);
        }
    }

    /// Sends a request that changes nothing, and waits for the reply.
    pub fn ask<T: DeserializeOwned>(&self, request: &ReplayRequest) -> Result<T> {
        self.with_replay(|replay| replay.process.ask(request))?
    }

    /// Makes a replay and brings it to this copy's frame, by repeating the requests since the nearest template.
    fn rebuild(&self) -> Result<RunningReplay> {
        let mut latest_first = Vec::new();
        let mut nearest = None;
        for done in std::iter::successors(self.done.as_deref(), |done| done.before.as_deref()) {
            nearest = done.templates.copy();
            if nearest.is_some() {
                break;
            }
            latest_first.push(done);
        }
        let mut replay = nearest.map_or_else(|| self.origin.new_replay(), Ok)?;
        for done in latest_first.into_iter().rev() {
            let process = replay.process.clone();
            let held = process.hold();
            // If it is gone already, the caller finds that too, and tries again.
            if !replay.resume() {
                break;
            }
            replay.repeat(&done.request)?;
            if done.is_cloned.load(Ordering::Relaxed) {
                // Fetching the states now saves each copy of the template from sending all of them.
                replay.states();
                let template = replay.copy();
                // Another thread may have locked the templates, and be waiting for the process.
                drop(held);
                if let Some(template) = template {
                    done.templates.keep(template);
                }
            }
        }
        Ok(replay)
    }

    /// The stamp that this copy has once it has done `what` too.
    fn stamp_after(&self, what: &impl Serialize) -> u64 {
        let so_far = self.done.as_ref().map_or(0, |done| done.stamp);
        mix(so_far, FxBuildHasher.hash_one(postcard::to_stdvec(what).unwrap_or_default()))
    }

    fn remember(&mut self, request: ReplayRequest) {
        let stamp = if let ReplayRequest::Frame(frame) = &request { frame.stamp } else { self.stamp_after(&request) };
        let before = self.done.take();
        let log = RequestLog { request, before, stamp, is_cloned: false.into(), templates: Templates::default() };
        self.done = Some(Arc::new(log));
        self.listing.take();
        self.picture.take();
        self.relations.take();
    }

    /// The present states. If the process has hung or died, they are the last that it sent.
    pub fn listing(&self) -> &SortedStates {
        let fetch = || self.with_replay(|replay| replay.states().clone()).unwrap_or_default();
        self.listing.get_or_init(|| SortedStates::new(fetch()))
    }

    /// Applies an edit, which is input or a change from outside the game. Input is queued for the next frame.
    pub fn take_edit(&mut self, edit: &Edit) -> Result<()> {
        match edit {
            Edit::SetField { name, path, value } => self.set_field(name, path, value),
            Edit::Move { names, before: Some(second) } => {
                names.iter().try_for_each(|first| self.change(ReplayEdit::Declare([first.clone(), second.clone()])))
            }
            Edit::SetClock(clock) => match Duration::try_from_secs_f64(1.0 / clock.fixed_hz) {
                Ok(step) if !step.is_zero() => self.change(ReplayEdit::SetFixedStep(step)),
                _ => Err(Error::input(format!("there cannot be {} fixed steps a second", clock.fixed_hz))),
            },
            Edit::Allow(_) => Ok(()),
            _ if edit.is_input() => {
                let input = self.game().input_for(edit);
                self.input.extend(input);
                Ok(())
            }
            _ => Err(Error::input("of a Bevy game, only values and the order of systems can be changed")),
        }
    }

    fn set_field(&mut self, name: &Name, path: &Name, value: &Value) -> Result<()> {
        let owner = self.listing().by_id.values().find(|state| state.0.name == *name).map(|state| state.0.id);
        let owner = owner.ok_or_else(|| Error::input(format!("there is no entity or resource `{name}`")))?;
        self.change(ReplayEdit::Set { owner, path: path.clone(), value: value.clone() })
    }

    /// Makes a lasting change to this copy, and so to those that are made of it.
    pub fn change(&mut self, edit: ReplayEdit) -> Result<()> {
        // `Follow` only skips those of Bevy's systems that make no difference to the game.
        let keeps_the_outcome = matches!(edit, ReplayEdit::Follow(_));
        let request = ReplayRequest::Edit(edit);
        self.with_replay(|replay| replay.change(&request))??;
        self.follows_the_recording &= keeps_the_outcome;
        self.remember(request);
        Ok(())
    }

    /// Runs one frame with the input that has been given. If it fails, [`Self::failure`] says how.
    pub fn run_frame(
        &mut self,
        real_dt: Flicks,
        changes: &[Change],
        level: TraceLevel,
        measure: Measure,
    ) -> FrameReply {
        self.frame += 1;
        let input = std::mem::take(&mut self.input);
        let (dt, is_verified) = self.compare_with_the_recording(real_dt, &input, changes);
        let wants_costs = measure == Measure::Costs;
        let sums_of = (is_verified || measure == Measure::Checksums).then(|| self.game().recording.read().sums_of);
        let is_recorded = self.follows_the_recording;
        let stamp = self.stamp_after(&(dt, &input, changes));
        let request =
            FrameRequest { dt, input, changes: changes.to_vec(), level, is_recorded, sums_of, wants_costs, stamp };
        let outcome = self.with_replay(|replay| {
            let reply = replay.run(request.clone(), is_verified);
            let is_described = !wants_costs || (reply.systems, reply.schedule_builds) == self.described_at;
            let description = if is_described { None } else { replay.describe().ok() };
            (replay.failure(&reply), description, reply)
        });
        self.remember(ReplayRequest::Frame(request));
        let (failure, description, mut reply) = outcome.unwrap_or_else(|error| {
            (Some(Failure { error, actor: None, hook: engine_api::Hook::Run }), None, FrameReply::default())
        });
        if let Some(description) = description {
            self.description = Arc::new(description);
            self.described_at = (reply.systems, reply.schedule_builds);
        }
        self.failure = failure;
        self.timing = reply.timing;
        self.costs = std::mem::take(&mut reply.costs);
        reply
    }

    /// Returns the frame's exact dt, and whether to compare its checksums, which is done once for each recorded frame.
    fn compare_with_the_recording(
        &mut self,
        real_dt: Flicks,
        input: &[InputMessage],
        changes: &[Change],
    ) -> (Duration, bool) {
        let game = &self.origin.game;
        let recording = game.recording.read();
        let recorded = recording.frame_lasting(self.frame, real_dt);
        self.follows_the_recording &= changes.is_empty() && recorded.is_some_and(|frame| frame.input == input);
        let has_sums = self.follows_the_recording && recorded.is_some_and(|frame| !frame.sums.is_empty());
        let wants_sums = has_sums && game.last_verified.fetch_max(self.frame, Ordering::Relaxed) < self.frame;
        (recording.exact_dt(self.frame, real_dt), wants_sums)
    }
}

impl Clone for GameCopy {
    fn clone(&self) -> Self {
        let mut slot = self.replay.borrow_mut();
        // Workers that shared a process would wait for one another.
        let usable = slot.as_mut().filter(|replay| cores::worker().is_none_or(|it| it == replay.process.worker));
        let replay = usable.and_then(|replay| {
            let process = replay.process.clone();
            let _held = process.hold();
            // Fetch the states first, so that each replay has only to send what changes from here on.
            if replay.lacks_states() && replay.resume() {
                replay.states();
            }
            replay.copy()
        });
        if let Some(done) = self.done.as_ref().filter(|_| cfg!(windows)) {
            done.is_cloned.store(true, Ordering::Relaxed);
        }
        Self {
            origin: self.origin.clone(),
            replay: RefCell::new(replay),
            done: self.done.clone(),
            input: self.input.clone(),
            costs: self.costs.clone(),
            description: self.description.clone(),
            listing: self.listing.clone(),
            picture: OnceCell::new(),
            relations: OnceCell::new(),
            failure: self.failure.clone(),
            output: FrameOutput::default(),
            ..*self
        }
    }
}

//! A handle on one running replay of the game, for the process that controls it. It sends requests, caches the states
//! of entities that come back, and compares checksums with the recording to notice a divergence. Each `GameCopy` has at
//! most one.
//!
//! On Linux a replay is a process of its own. On Windows it is a memory snapshot in a process that it shares with its
//! copies, and behaves the same.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use tickscope::engine_api::{Actor, EntityId, Error, Failure, Hook, Picture, Result, TraceLevel, Value};

use super::game::RecordedGame;
use super::process::{ProcessHandle, ReplayProcess};
use crate::bevy_version::SystemRole;
use crate::instrumentation::Description;
use crate::protocol::{FrameReply, FrameRequest, PictureReply, ReplayRequest, SnapshotId, StateChanges};
use crate::recording::{Checksum, ChecksumMismatch, ChecksumsOf, system_hash};

pub type StatesById = BTreeMap<EntityId, Arc<(Actor, Value)>>;

pub struct RunningReplay {
    pub game: Arc<RecordedGame>,
    /// The last frame that it has run.
    pub frame: u64,
    pub process: Arc<ReplayProcess>,
    /// Which of the process's snapshots this is. It is always 0 outside Windows.
    state: SnapshotId,
    /// How many of the recording's schedule orders it has been sent.
    orders: usize,
    /// How many of the recording's answers to `ask` it has been sent.
    answers: usize,
    states: StatesById,
    /// The frame that `states` is valid for. With `None`, it must be brought up to date.
    states_frame: Option<u64>,
}

impl RunningReplay {
    /// Starts a new replay process, which waits before its first frame. If it `draws`, it gets a real GPU.
    pub fn start(game: &Arc<RecordedGame>, draws: bool) -> Result<Self> {
        let (seed, patience, startup_answers) = {
            let recording = game.recording.read();
            let at_startup = recording.answers.iter().take_while(|answer| answer.at.frame == 0);
            (recording.seed, recording.patience(), at_startup.cloned().collect::<Vec<_>>())
        };
        let (child, connection) = game.launcher()?.start(seed, patience, draws, &startup_answers)?;
        let process = Arc::new(ReplayProcess::new(connection, ProcessHandle::Started(child)));
        let states = StatesById::new();
        Ok(Self { game: game.clone(), frame: 0, process, state: 0, orders: 0, answers: 0, states, states_frame: None })
    }

    /// Copies the replay, by a snapshot or a fork. Returns `None` if that cannot be done.
    pub fn copy(&self) -> Option<Self> {
        // A refusal takes seconds, and the game's other processes would refuse too.
        if self.game.has_refused_to_copy.load(Ordering::Relaxed) {
            return None;
        }
        let launcher = self.game.launcher().ok()?;
        let token = launcher.new_token();
        let copy = if cfg!(windows) {
            self.process.copy(self.state, token).then(|| (self.process.clone(), token))
        } else {
            let id = self.process.ask::<Option<u32>>(&ReplayRequest::Fork(token)).ok().flatten();
            let forked = launcher.connection_of(token).zip(id);
            forked.map(|(connection, id)| (Arc::new(ReplayProcess::new(connection, ProcessHandle::Forked(id))), 0))
        };
        // A replay that is gone cannot be copied either, but other replays of the game still may be.
        if copy.is_none() && self.resume() && !self.process.is_lost() {
            self.game.has_refused_to_copy.store(true, Ordering::Relaxed);
        }
        let (process, state) = copy?;
        Some(Self { game: self.game.clone(), process, state, states: self.states.clone(), ..*self })
    }

    /// Restores this snapshot if its process runs another, as any request needs. Returns false if it is gone.
    pub fn resume(&self) -> bool {
        self.process.resume(self.state)
    }

    /// Sends a `ReplayRequest::Edit`, and turns a refusal into an error.
    pub fn change(&mut self, request: &ReplayRequest) -> Result<()> {
        self.states_frame = None;
        self.process.ask::<Result<(), String>>(request)?.map_err(Error::input)
    }

    /// Repeats a request from another replay's log, to catch up with it. Nothing is traced or measured.
    pub fn repeat(&mut self, request: &ReplayRequest) -> Result<()> {
        let ReplayRequest::Frame(frame) = request else { return self.change(request) };
        let frame = FrameRequest { level: TraceLevel::Nothing, sums_of: None, wants_costs: false, ..frame.clone() };
        let reply = self.run(frame, false);
        self.failure(&reply).map_or(Ok(()), |failure| Err(failure.error))
    }

    /// What the editor draws. The images and meshes, or art, that another replay has sent are not sent again.
    pub fn picture(&self) -> Result<Picture> {
        /// Past this, the art that is kept is dropped. A game may make a new mesh in every frame.
        const MOST_BYTES: usize = 512 << 20;
        let mut kept = self.game.art.lock();
        if kept.values().flatten().map(|art| art.bytes()).sum::<usize>() > MOST_BYTES {
            kept.clear();
        }
        let (mut picture, used): PictureReply =
            self.process.ask(&ReplayRequest::Picture { known: kept.keys().copied().collect() })?;
        for (key, contents) in used {
            picture.art.extend(kept.entry(key).or_insert(contents.map(Arc::new)).clone().map(|art| (key, art)));
        }
        Ok(picture)
    }

    /// Runs one frame, after sending any orders and answers that the recording has gained. With `is_verified`, its
    /// checksums are compared with the recording's.
    pub fn run(&mut self, request: FrameRequest, is_verified: bool) -> FrameReply {
        let game = &self.game;
        let orders = game.recording.read().orders[self.orders..].to_vec();
        if !orders.is_empty() {
            self.orders += orders.len();
            self.process.tell(&ReplayRequest::Orders(orders));
        }
        let answers = game.recording.read().answers[self.answers..].to_vec();
        if !answers.is_empty() {
            self.answers += answers.len();
            self.process.tell(&ReplayRequest::Answers(answers));
        }
        let mut reply: FrameReply = self.process.ask(&ReplayRequest::Frame(request)).unwrap_or_else(|error| {
            FrameReply { failure: Some((error.message().into(), None, None)), ..FrameReply::default() }
        });
        self.frame += 1;
        if reply.has_hung {
            self.process.lose(self.failure(&reply).map(|failure| failure.error));
        }
        if !reply.places.is_empty() {
            game.places.lock().extend(reply.places.drain(..));
        }
        if is_verified && reply.failure.is_none() && game.departure.lock().is_none() {
            self.verify(&reply.sums);
        }
        reply
    }

    /// Compares the last frame's checksums with the recorded ones, and notes the first write that differs.
    fn verify(&self, sums: &[Checksum]) {
        let (sums_of, recorded) = {
            let recording = self.game.recording.read();
            (recording.sums_of, recording.frame(self.frame).map(|frame| frame.sums.clone()).unwrap_or_default())
        };
        let Some(mismatch) = sums_of.first_mismatch(&recorded, sums) else { return };
        let systems = self.describe().unwrap_or_default().systems;
        // Version 1 counted the systems of libraries as the game's, so its checksums say nothing about such a game.
        if sums_of == ChecksumsOf::Calls && systems.iter().any(|system| system.role == SystemRole::Library) {
            return;
        }
        let what = match mismatch {
            // Version 1 has one checksum for a whole call, with no field.
            ChecksumMismatch::Written(sum) if sum.field.is_empty() => {
                format!("`{}` is the first to do something else", sum.system)
            }
            ChecksumMismatch::Written(sum) if systems.iter().all(|system| system.actor.name != sum.system) => {
                format!("Bevy or a library is the first to do something else: it gives `{}` another value", sum.field)
            }
            ChecksumMismatch::Written(Checksum { system, field, .. }) => {
                format!("`{system}` is the first to do something else: it gives `{field}` another value")
            }
            ChecksumMismatch::Missing(hash) => {
                let mut names = systems.iter().filter(|facts| facts.belongs_to_game()).map(|facts| &facts.actor.name);
                match names.find(|name| Some(system_hash(name)) == hash) {
                    Some(name) => format!("`{name}` is the first to do something else: it leaves out a write"),
                    None => "something that the recording has does not happen".into(),
                }
            }
        };
        self.game.note_departure(self.frame, &what);
    }

    /// How the frame failed, if it did. `reply` must be the reply for the process's last frame.
    pub fn failure(&self, reply: &FrameReply) -> Option<Failure> {
        let (message, place, actor) = reply.failure.clone()?;
        let who = actor.as_ref().map(|actor| format!(", in {}", actor.label())).unwrap_or_default();
        let error = Error::game(format!("frame {}{who}: {message}", self.frame)).at(place);
        Some(Failure { error, actor, hook: Hook::Run })
    }

    pub fn describe(&self) -> Result<Description> {
        self.process.ask(&ReplayRequest::Describe { with_waivers: false })
    }

    /// Whether [`Self::states`] would have to ask the process.
    pub fn lacks_states(&self) -> bool {
        self.states_frame != Some(self.frame)
    }

    /// The state of every entity and resource. Those that a check has not asked to watch may be out of date.
    pub fn states(&mut self) -> &StatesById {
        if self.lacks_states() {
            self.states_frame = Some(self.frame);
            let (changed, gone): StateChanges = self.process.ask(&ReplayRequest::States).unwrap_or_default();
            for id in gone {
                self.states.remove(&id);
            }
            self.states.extend(changed.into_iter().map(|state| (state.0.id, Arc::new(state))));
        }
        &self.states
    }
}

impl Drop for RunningReplay {
    fn drop(&mut self) {
        self.process.forget(self.state);
    }
}

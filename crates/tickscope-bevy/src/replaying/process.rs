//! The controlling side's handle on one running replay. It sends requests, caches the states that come back, and compares
//! checksums with the recording. Each `GameCopy` has at most one. On Linux it is a process of its own. On Windows it is a
//! snapshot in a process that it shares with its copies, and behaves the same.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde::de::DeserializeOwned;
use tickscope::seam::{self, Actor, EntityId, Failure, Hook, Picture, Result, TraceLevel, Value};

use super::game::RecordedGame;
use super::link::{Link, ProcessHandle};
use crate::bevy_version::SystemRole;
use crate::inside::{Description, Placed};
use crate::protocol::{FrameReply, FrameRequest, PictureReply, ReplayRequest, SnapshotId, StateChanges};
use crate::recording::{Checksum, ChecksumsOf, Mismatch, system_hash};

pub type StatesById = BTreeMap<EntityId, Arc<(Actor, Value)>>;

pub struct Process {
    pub game: Arc<RecordedGame>,
    /// The last frame that it has run.
    pub frame: u64,
    pub link: Arc<Link>,
    /// Which of the process's states this is.
    state: SnapshotId,
    /// How many of the recording's schedule orders it has been sent.
    orders: usize,
    /// How many of the recording's answers to `ask` it has been sent.
    answers: usize,
    /// The cached states, after the frame that they are valid for. With `None`, they must be brought up to date.
    states: (Option<u64>, StatesById),
}

impl Process {
    /// Starts a new replay process, which waits before its first frame. If it `draws`, it gets a real GPU.
    pub fn start(game: &Arc<RecordedGame>, draws: bool) -> Result<Self> {
        let (seed, patience, startup_answers) = {
            let recording = game.recording.read();
            let at_startup = recording.answers.iter().take_while(|answer| answer.at.frame == 0);
            (recording.seed, recording.patience(), at_startup.cloned().collect::<Vec<_>>())
        };
        let (child, connection) = game.launcher()?.start(seed, patience, draws, &startup_answers)?;
        let link = Arc::new(Link::new(connection, ProcessHandle::Started(child)));
        Ok(Self { game: game.clone(), frame: 0, link, state: 0, orders: 0, answers: 0, states: Default::default() })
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
            self.link.copy(self.state, token).then(|| (self.link.clone(), token))
        } else {
            let id = self.link.ask::<Option<u32>>(&ReplayRequest::Fork(token)).ok().flatten();
            let forked = launcher.caller(token).zip(id);
            forked.map(|(connection, id)| (Arc::new(Link::new(connection, ProcessHandle::Forked(id))), 0))
        };
        // A state that is gone cannot be copied either, but that says nothing of the game.
        if copy.is_none() && self.resume() && !self.is_lost() {
            self.game.has_refused_to_copy.store(true, Ordering::Relaxed);
        }
        let (link, state) = copy?;
        Some(Self { game: self.game.clone(), link, state, states: self.states.clone(), ..*self })
    }

    /// Makes this the state that its process runs, as it must be for any request. Returns false if it is gone.
    pub fn resume(&self) -> bool {
        self.link.resume(self.state)
    }

    /// Sends a request that has no reply. If that fails, the next `ask` reports it.
    pub fn tell(&mut self, request: &ReplayRequest) {
        self.link.tell(request);
    }

    /// Sends a request and waits for the reply. After one failure, every later call returns the same error.
    pub fn ask<T: DeserializeOwned>(&mut self, request: &ReplayRequest) -> Result<T> {
        self.link.ask(request)
    }

    /// Whether the process has hung or died.
    pub fn is_lost(&self) -> bool {
        self.link.is_lost()
    }

    /// Changes a value or the order of systems, between two frames.
    pub fn change(&mut self, request: &ReplayRequest) -> Result<()> {
        self.states.0 = None;
        self.ask::<Option<String>>(request)?.map_or(Ok(()), |refusal| Err(seam::bad_input(refusal, None)))
    }

    /// Carries out a request that another replay has, and observes nothing.
    pub fn repeat(&mut self, request: &ReplayRequest) -> Result<()> {
        let ReplayRequest::Frame(step) = request else { return self.change(request) };
        let ran = self
            .run(FrameRequest { level: TraceLevel::Nothing, sums_of: None, wants_costs: false, ..step.clone() }, false);
        self.failure(&ran).map_or(Ok(()), |failure| Err(failure.error))
    }

    /// The editor's picture. Art that another replay has sent is not sent again.
    pub fn picture(&mut self) -> Result<Picture> {
        /// Past this, the art that is kept is dropped. A game may make a new mesh in every frame.
        const MOST_BYTES: usize = 512 << 20;
        let game = self.game.clone();
        let mut kept = game.art.lock();
        if kept.values().flatten().map(|art| art.bytes()).sum::<usize>() > MOST_BYTES {
            kept.clear();
        }
        let (mut picture, used): PictureReply =
            self.ask(&ReplayRequest::Picture { known: kept.keys().copied().collect() })?;
        for (key, contents) in used {
            picture.art.extend(kept.entry(key).or_insert(contents.map(Arc::new)).clone().map(|art| (key, art)));
        }
        Ok(picture)
    }

    pub fn positions(&mut self) -> Vec<Placed> {
        self.ask(&ReplayRequest::Positions).unwrap_or_default()
    }

    /// Runs one frame, after sending any orders and answers that the recording has gained. With `is_verified`, its
    /// checksums are compared with the recording's.
    pub fn run(&mut self, step: FrameRequest, is_verified: bool) -> FrameReply {
        let game = self.game.clone();
        let orders = game.recording.read().orders[self.orders..].to_vec();
        if !orders.is_empty() {
            self.orders += orders.len();
            self.tell(&ReplayRequest::Orders(orders));
        }
        let answers = game.recording.read().answers[self.answers..].to_vec();
        if !answers.is_empty() {
            self.answers += answers.len();
            self.tell(&ReplayRequest::Answers(answers));
        }
        let mut ran: FrameReply = self.ask(&ReplayRequest::Frame(step)).unwrap_or_else(|error| FrameReply {
            failure: Some((seam::error_parts(&error).0, None, None)),
            ..FrameReply::default()
        });
        self.frame += 1;
        if ran.has_hung {
            self.link.lose(self.failure(&ran).map(|failure| failure.error));
        }
        if !ran.places.is_empty() {
            game.places.lock().extend(ran.places.drain(..));
        }
        if is_verified && ran.failure.is_none() && game.departure.lock().is_none() {
            self.verify(&ran.sums);
        }
        ran
    }

    /// Compares the last frame's checksums with the recorded ones, and notes the first write that differs.
    fn verify(&mut self, sums: &[Checksum]) {
        let (sums_of, recorded) = {
            let recording = self.game.recording.read();
            (recording.sums_of, recording.frame(self.frame).map(|frame| frame.sums.clone()).unwrap_or_default())
        };
        let Some(mismatch) = sums_of.first_mismatch(&recorded, sums) else { return };
        let systems = self.describe().unwrap_or_default().systems;
        // Version 1 counted the systems of libraries as the game's, so its checksums say nothing about such a game.
        if sums_of == ChecksumsOf::Calls && systems.iter().any(|system| system.role() == SystemRole::Library) {
            return;
        }
        let what = match mismatch {
            Mismatch::Written(sum) if sum.field.is_empty() => {
                format!("`{}` is the first to do something else", sum.system)
            }
            Mismatch::Written(sum) if systems.iter().all(|system| system.actor.name != sum.system) => {
                format!("Bevy or a library is the first to do something else: it gives `{}` another value", sum.field)
            }
            Mismatch::Written(Checksum { system, field, .. }) => {
                format!("`{system}` is the first to do something else: it gives `{field}` another value")
            }
            Mismatch::Missing(hash) => {
                let mut own = systems.iter().filter(|system| system.belongs_to_game());
                own.find(|system| Some(system_hash(&system.actor.name)) == hash).map_or_else(
                    || "something that the recording has does not happen".into(),
                    |system| {
                        format!("`{}` is the first to do something else: it leaves out a write", system.actor.name)
                    },
                )
            }
        };
        self.game.note_departure(self.frame, &what);
    }

    /// How the frame failed, if it did. `ran` must be the reply for the process's last frame.
    pub fn failure(&self, ran: &FrameReply) -> Option<Failure> {
        let (message, place, actor) = ran.failure.clone()?;
        let who = actor.as_ref().map(|actor| format!(", in {}", actor.label())).unwrap_or_default();
        Some(Failure {
            error: seam::game_error(format!("frame {}{who}: {message}", self.frame), place),
            actor,
            hook: Hook::Run,
        })
    }

    pub fn describe(&mut self) -> Result<Description> {
        self.ask(&ReplayRequest::Describe { with_waivers: false })
    }

    /// Whether [`Self::states`] would have to ask the process.
    pub fn lacks_states(&self) -> bool {
        self.states.0 != Some(self.frame)
    }

    /// The state of every entity and resource. Those outside the focus may be out of date.
    pub fn states(&mut self) -> &StatesById {
        if self.states.0.replace(self.frame) != Some(self.frame) {
            let (changed, gone): StateChanges = self.ask(&ReplayRequest::States).unwrap_or_default();
            for id in gone {
                self.states.1.remove(&id);
            }
            self.states.1.extend(changed.into_iter().map(|state| (state.0.id, Arc::new(state))));
        }
        &self.states.1
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.link.forget(self.state);
    }
}

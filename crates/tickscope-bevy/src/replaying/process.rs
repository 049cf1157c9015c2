//! The controlling side's handle on one replay process. It sends requests, caches the states that come back, compares
//! checksums with the recording, and notices when the process hangs or dies. Each `GameCopy` has at most one.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::process::Child;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde::de::DeserializeOwned;
use tickscope::seam::{self, Actor, EntityId, Failure, Hook, Picture, Result, TraceLevel, Value};

use super::cores;
use super::game::RecordedGame;
use super::launcher::PATIENCE;
use crate::bevy_version::SystemRole;
use crate::inside::{Description, Placed};
use crate::protocol::{Connection, FrameReply, FrameRequest, PictureReply, ReplayRequest, StateChanges};
use crate::recording::{Checksum, ChecksumsOf, Mismatch, system_hash};

pub type StatesById = BTreeMap<EntityId, Arc<(Actor, Value)>>;

/// How the process was made.
enum ProcessHandle {
    /// It was started as a child of this process.
    Started(Child),
    /// It was forked from another replay, and has this process id.
    Copied(u32),
}

pub struct Process {
    pub game: Arc<RecordedGame>,
    /// The last frame that it has run.
    pub frame: u64,
    connection: Connection,
    origin: ProcessHandle,
    /// The core that it was last pinned to.
    core: Option<usize>,
    /// How many of the recording's schedule orders it has been sent.
    orders: usize,
    /// How many of the recording's answers to `ask` it has been sent.
    answers: usize,
    /// The cached states, after the frame that they are valid for. With `None`, they must be brought up to date.
    states: (Option<u64>, StatesById),
    /// Why it no longer answers, once it has hung or died.
    loss: Option<seam::Error>,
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
        let origin = ProcessHandle::Started(child);
        let states = Default::default();
        Ok(Self {
            game: game.clone(),
            frame: 0,
            connection,
            origin,
            core: None,
            orders: 0,
            answers: 0,
            states,
            loss: None,
        })
    }

    /// Forks the process. Returns `None` if it cannot be forked.
    pub fn copy(&mut self) -> Option<Self> {
        let game = self.game.clone();
        let launcher = game.launcher().ok()?;
        let token = launcher.new_token();
        let id = self.ask::<Option<u32>>(&ReplayRequest::Fork(token));
        let connection = launcher.caller(token);
        let id = id.ok()?;
        game.has_refused_to_fork.store(id.is_none(), Ordering::Relaxed);
        let origin = ProcessHandle::Copied(id?);
        let states = self.states.clone();
        Some(Self {
            connection: connection?,
            game: game.clone(),
            frame: self.frame,
            origin,
            core: self.core,
            orders: self.orders,
            answers: self.answers,
            states,
            loss: None,
        })
    }

    /// Sends a request that has no reply. If that fails, the next `ask` reports it.
    pub fn tell(&mut self, request: &ReplayRequest) {
        let _ = self.connection.send(request);
    }

    /// Sends a request and waits for the reply. After one failure, every later call returns the same error.
    pub fn ask<T: DeserializeOwned>(&mut self, request: &ReplayRequest) -> Result<T> {
        self.loss.clone().map_or(Ok(()), Err)?;
        let id = match &self.origin {
            ProcessHandle::Started(child) => child.id(),
            ProcessHandle::Copied(id) => *id,
        };
        cores::follow_this_thread(id, &mut self.core);
        self.connection.send(request).and_then(|()| self.connection.receive()).map_err(|cause| {
            let hangs = matches!(cause.kind(), ErrorKind::TimedOut | ErrorKind::WouldBlock);
            if hangs {
                kill(id);
            }
            let what = if hangs {
                format!("the game has not returned after {} s", PATIENCE.as_secs())
            } else {
                "the game has ended its process".into()
            };
            self.loss.insert(seam::game_error(what, None)).clone()
        })
    }

    /// Whether the process has hung or died.
    pub fn is_lost(&self) -> bool {
        self.loss.is_some()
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
            self.loss = self.failure(&ran).map(|failure| failure.error);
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

#[cfg(target_os = "linux")]
fn kill(id: u32) {
    let id = i32::try_from(id).ok().and_then(rustix::process::Pid::from_raw);
    id.map(|id| rustix::process::kill_process(id, rustix::process::Signal::KILL));
}

#[cfg(not(target_os = "linux"))]
fn kill(_: u32) {}

impl Drop for Process {
    /// Kills a process that was started here. A fork exits by itself once its connection closes.
    fn drop(&mut self) {
        if let ProcessHandle::Started(child) = &mut self.origin {
            let _ = (child.kill(), child.wait());
        }
    }
}

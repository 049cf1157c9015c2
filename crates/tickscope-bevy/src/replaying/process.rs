//! One process that replays, and what is known here of its state.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::process::Child;
use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use tickscope::seam::{self, EntityId, Failure, Hook, Look, Party, Result, Value};

use super::cores;
use super::game::Game;
use super::launcher::PATIENCE;
use crate::inside::Description;
use crate::protocol::{Connection, News, Ran, Request, Step};

pub type States = BTreeMap<EntityId, Arc<(Party, Value)>>;

enum Origin {
    Started(Child),
    /// With its process id.
    Copied(u32),
}

pub struct Process {
    pub game: Arc<Game>,
    /// The last frame that it has run.
    pub frame: u64,
    connection: Connection,
    origin: Origin,
    core: Option<usize>,
    /// How many of the recording's orders it has, and how many of its answers.
    orders: usize,
    answers: usize,
    /// As of that frame.
    states: (Option<u64>, States),
    /// Why it no longer answers.
    loss: Option<seam::Error>,
}

impl Process {
    /// Before its first frame.
    pub fn start(game: &Arc<Game>) -> Result<Self> {
        let (seed, startup_answers) = {
            let recording = game.recording.read();
            let at_startup = recording.answers.iter().take_while(|answer| answer.at.frame == 0);
            (recording.seed, at_startup.cloned().collect::<Vec<_>>())
        };
        let (child, connection) = game.launcher()?.start(seed, &startup_answers)?;
        let (origin, states) = (Origin::Started(child), Default::default());
        let mut process = Self {
            game: game.clone(),
            frame: 0,
            connection,
            origin,
            core: None,
            orders: 0,
            answers: 0,
            states,
            loss: None,
        };
        process.tell(&Request::Declare(game.declared.clone()));
        Ok(process)
    }

    /// `None` if it cannot be copied.
    pub fn copy(&mut self) -> Option<Self> {
        let game = self.game.clone();
        let launcher = game.launcher().ok()?;
        let token = launcher.new_token();
        let (id, connection) = (self.ask::<Option<u32>>(&Request::Fork(token)), launcher.caller(token));
        let (origin, states) = (Origin::Copied(id.ok()??), self.states.clone());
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

    /// A failure shows at the next question.
    pub fn tell(&mut self, request: &Request) {
        let _ = self.connection.send(request);
    }

    fn ask<T: DeserializeOwned>(&mut self, request: &Request) -> Result<T> {
        self.loss.clone().map_or(Ok(()), Err)?;
        let id = match &self.origin {
            Origin::Started(child) => child.id(),
            Origin::Copied(id) => *id,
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

    pub fn is_lost(&self) -> bool {
        self.loss.is_some()
    }

    /// The recorded frame of this number, if there is one.
    pub fn recorded_step(&self, frame: u64, verifies: bool) -> Option<Step> {
        let recording = self.game.recording.read();
        let recorded = recording.frame(frame)?;
        let wants_sums = verifies && !recorded.sums.is_empty() && self.game.declared.is_empty();
        let (dt, input) = (Duration::from_nanos(recorded.nanoseconds), recorded.input.clone());
        Some(Step { dt, input, changes: Vec::new(), look: Look::Nothing, wants_sums, wants_costs: false })
    }

    /// Runs frames until one fails, which is then the last.
    pub fn run(&mut self, steps: Vec<Step>) -> Vec<Ran> {
        let game = self.game.clone();
        let orders = game.recording.read().orders[self.orders..].to_vec();
        if !orders.is_empty() {
            self.orders += orders.len();
            self.tell(&Request::Orders(orders));
        }
        let answers = game.recording.read().answers[self.answers..].to_vec();
        if !answers.is_empty() {
            self.answers += answers.len();
            self.tell(&Request::Answers(answers));
        }
        let verified: Vec<bool> = steps.iter().map(|step| step.wants_sums).collect();
        let mut all: Vec<Ran> = self.ask(&Request::Frames(steps)).unwrap_or_else(|error| {
            vec![Ran { failure: Some((seam::error_parts(&error).0, None, None)), ..Ran::default() }]
        });
        for (ran, is_verified) in all.iter_mut().zip(verified) {
            self.frame += 1;
            if !ran.places.is_empty() {
                game.places.lock().extend(ran.places.drain(..));
            }
            if is_verified
                && ran.failure.is_none()
                && game.departure.lock().as_ref().is_none_or(|known| self.frame < known.frames[1])
            {
                self.verify(&ran.sums);
            }
        }
        all
    }

    fn verify(&mut self, sums: &[(usize, u16)]) {
        let recorded = self.game.recording.read().frame(self.frame).map(|frame| frame.sums.clone()).unwrap_or_default();
        let differs = |nth: &usize| sums.get(*nth).map(|(_, sum)| sum) != recorded.get(*nth);
        if let Some(nth) = (0..sums.len().max(recorded.len())).find(differs) {
            let systems = self.describe().unwrap_or_default().systems;
            let system = sums.get(nth).and_then(|(index, _)| systems.get(*index));
            self.game.note_departure(self.frame, system.map(|system| &system.party.name));
        }
    }

    /// Plays the recorded frames up to and with `last`, and shows each to `each`.
    pub fn play_to(&mut self, last: u64, verifies: bool, mut each: impl FnMut(&Ran)) -> Result<()> {
        /// So many frames of a slow game are still within the patience.
        const AT_ONCE: usize = 16;
        loop {
            let steps: Vec<Step> =
                (self.frame + 1..=last).take(AT_ONCE).map_while(|frame| self.recorded_step(frame, verifies)).collect();
            if steps.is_empty() {
                return Ok(());
            }
            for ran in self.run(steps) {
                self.failure(&ran).map_or(Ok(()), |failure| Err(failure.error))?;
                each(&ran);
            }
        }
    }

    /// `ran` is its last frame.
    pub fn failure(&self, ran: &Ran) -> Option<Failure> {
        let (message, place, party) = ran.failure.clone()?;
        let who = party.as_ref().map(|party| format!(", in {}", party.label())).unwrap_or_default();
        Some(Failure {
            error: seam::game_error(format!("frame {}{who}: {message}", self.frame), place),
            party,
            hook: Hook::Run,
        })
    }

    pub fn describe(&mut self) -> Result<Description> {
        self.ask(&Request::Describe)
    }

    /// Those out of focus may be out of date.
    pub fn states(&mut self) -> &States {
        if self.states.0.replace(self.frame) != Some(self.frame) {
            let (changed, gone): News = self.ask(&Request::States).unwrap_or_default();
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
    /// A copy ends by itself once its connection closes.
    fn drop(&mut self) {
        if let Origin::Started(child) = &mut self.origin {
            let _ = (child.kill(), child.wait());
        }
    }
}

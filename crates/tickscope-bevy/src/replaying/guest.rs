//! A recording, as the command line and the editor see it.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::RwLock;
use tickscope::seam::{
    self, Departure, Flicks, Guest, GuestRun, Leash, Line, Patch, Place, Reel, Result, Subject, flicks, seconds,
};

use super::game::Game;
use super::keyframes::Keyframes;
use super::process::Process;
use super::run::Replay;
use super::subject::Stretch;
use crate::recording::{self, Frame, Recording};

struct Replayable {
    game: Arc<Game>,
    leash: Option<Arc<dyn Leash>>,
    keyframes: OnceLock<Result<Arc<Keyframes>>>,
}

fn guest(game: Game, leash: Option<Arc<dyn Leash>>) -> Arc<dyn Guest> {
    Arc::new(Replayable { game: Arc::new(game), leash, keyframes: OnceLock::new() })
}

pub fn open(reel: Reel) -> Result<Arc<dyn Guest>> {
    let recording = match reel {
        Reel::Recording(path) => recording::read(path)?,
        Reel::Idle(frames, dt) => {
            let (mut recording, nanoseconds) =
                (Recording::new(0), Duration::from_secs_f64(seconds(dt)).as_nanos() as u64);
            (0..frames)
                .for_each(|nth| recording.push(Frame { nanoseconds: nanoseconds * nth.min(1), ..Frame::default() }));
            recording
        }
    };
    Ok(guest(Game::new(Arc::new(RwLock::new(recording)), Vec::new()), None))
}

/// The recording of a live game, which grows.
pub fn follow(recording: Arc<RwLock<Recording>>, leash: Arc<dyn Leash>) -> Arc<dyn Guest> {
    guest(Game::new(recording, Vec::new()), Some(leash))
}

impl Replayable {
    fn process_at(&self, frame: u64) -> Result<(Arc<Keyframes>, Process)> {
        let keyframes =
            self.keyframes.get_or_init(|| Ok(Arc::new(Keyframes::new(Process::start(&self.game)?)))).clone()?;
        keyframes.explore(frame);
        keyframes.start(frame).map(|process| (keyframes, process))
    }
}

impl Guest for Replayable {
    fn last(&self) -> u64 {
        self.game.recording.read().last()
    }

    fn real_dt(&self, frame: u64) -> Option<Flicks> {
        Some(flicks(self.game.recording.read().frame(frame)?.nanoseconds as f64 / 1e9))
    }

    fn replay_from(&self, frame: u64) -> Result<Box<dyn GuestRun>> {
        Ok(Box::new(Replay::shown(self.process_at(frame)?.1)))
    }

    /// The first frame builds the game and takes no time, so nothing is tried in it.
    fn subject(&self, first: u64, last: u64) -> Result<Box<dyn Subject>> {
        let (origin, process) = self.process_at(first.max(1))?;
        Ok(Box::new(Stretch::new(origin, process, last)?))
    }

    fn place(&self, line: Line) -> Option<Place> {
        self.game.places.lock().get(&line).cloned()
    }

    fn departure(&self) -> Option<Departure> {
        self.game.departure.lock().clone()
    }

    fn reordered(&self, patch: &Patch) -> Result<Arc<dyn Guest>> {
        Ok(guest(Game::new(self.game.recording.clone(), seam::orders_of(patch)), None))
    }

    fn leash(&self) -> Option<Arc<dyn Leash>> {
        self.leash.clone()
    }
}

//! All that a run tells the window. It is plain data, so the run may be in another process.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::debugger::{Command, EditGroup, FrameRecord, Snapshot, Stuck};
use crate::engine::History;
use crate::scene::Edit;
use crate::sim::{Flicks, LogLine};

/// A run, wherever it is. Neither method waits.
pub trait RunHandle {
    fn send(&mut self, command: Command);
    fn poll(&mut self) -> Vec<News>;
}

#[derive(Serialize, Deserialize)]
pub enum News {
    Snapshot(Arc<Snapshot>),
    Event(Event),
    Ran(FrameRecord),
    Frames(Frames),
    Stuck(Option<Stuck>),
}

/// What the history holds now.
#[derive(Serialize, Deserialize)]
pub struct Frames {
    pub first: u64,
    /// The real dts of all the frames that follow `after`. Earlier ones are as they were.
    pub after: u64,
    pub dts: Vec<Flicks>,
    pub keyframes: Vec<u64>,
    pub bytes: usize,
}

/// Something for the window to act on. Unlike snapshots, all of these arrive.
#[derive(Debug, Serialize, Deserialize)]
pub enum Event {
    Logged(LogLine),
    /// A frame or a `draw` failed.
    Fault(u64, String),
    /// The change was made after this frame.
    Changed(u64, EditGroup),
    /// A command could not be carried out.
    Refused(String),
    Saved(PathBuf),
    Note(String),
    Warning(String),
    /// An attached game can no longer be reached, and why.
    Gone(String),
}

impl Event {
    pub fn of_saving(outcome: crate::error::Result<()>, path: PathBuf) -> Self {
        outcome.map_or_else(|error| Self::Refused(error.to_string()), |()| Self::Saved(path))
    }
}

/// All that leaves the simulation thread beside the snapshots, in order.
pub enum Message {
    Event(Event),
    Ran(FrameRecord),
    /// These three keep the host's copy of the history current.
    History(Box<History>),
    Extended(Flicks),
    Edited(u64, Edit),
}

/// Sends messages and wakes the window.
#[derive(Clone)]
pub struct Outbox {
    pub messages: crossbeam_channel::Sender<Message>,
    pub wake: Arc<dyn Fn() + Send + Sync>,
}

impl Outbox {
    /// For what can wait until the next snapshot.
    pub fn post(&self, message: Message) {
        // If the window has gone, the thread finds out when it next looks for a command.
        let _ = self.messages.send(message);
    }

    pub fn tell(&self, event: Event) {
        self.post(Message::Event(event));
        (self.wake)();
    }
}

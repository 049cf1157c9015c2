//! All that the debugger tells the editor, and the channel that carries it. The simulation thread, which runs
//! the game, posts `Message`s to an `Outbox`. Its `Host`, the handle that lives outside that thread, uses some to keep
//! its own copy of the history, and passes the rest on as `News`. That is plain data, so the editor may be in another
//! process.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::debugger::{Command, EditGroup, FrameRecord, Snapshot, Stuck};
use crate::engine::{Art, ArtKey, History};
use crate::scene::Edit;
use crate::sim::{Flicks, LogLine};

/// A connection to a run, in this process or in an attached game. Neither method blocks.
pub trait RunHandle {
    fn send(&mut self, command: Command);
    fn poll(&mut self) -> Vec<News>;
}

/// One update for the editor.
#[derive(Serialize, Deserialize)]
pub enum News {
    /// All that the panels show of the present point on the timeline.
    Snapshot(Arc<Snapshot>),
    Event(Event),
    /// A frame has run, with these statistics.
    Ran(FrameRecord),
    Frames(Frames),
    /// An image or a mesh, which snapshots refer to from now on.
    Art(ArtKey, Arc<Art>),
    /// All the art so far can be dropped. What is still needed is sent again.
    ForgetArt,
    /// A call of game code seems to hang, or with `None`, no longer does.
    Stuck(Option<Stuck>),
}

/// An update to the editor's summary of the history.
#[derive(Serialize, Deserialize)]
pub struct Frames {
    /// The earliest frame that is still held.
    pub first: u64,
    /// `dts` replaces the real dts of all the frames after this one. Earlier dts have not changed.
    pub after: u64,
    pub dts: Vec<Flicks>,
    /// The frames at which copies of the game are kept.
    pub keyframes: Vec<u64>,
    /// The estimated memory that the history takes.
    pub bytes: usize,
}

/// Something for the editor to act on. Unlike snapshots, all of these arrive.
#[derive(Debug, Serialize, Deserialize)]
pub enum Event {
    Logged(LogLine),
    /// This frame, or a `draw` in it, failed with this message.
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

/// What the simulation thread sends to its `Host` besides snapshots. Messages arrive in order.
pub enum Message {
    /// The host passes this on to the editor.
    News(News),
    /// Replaces the host's copy of the history.
    History(Box<History>),
    /// Adds a frame of this real dt to the host's copy.
    Extended(Flicks),
    /// Adds an edit, made after this frame, to the host's copy.
    Edited(u64, Edit),
}

/// Sends messages and wakes the editor.
#[derive(Clone)]
pub struct Outbox {
    pub messages: crossbeam_channel::Sender<Message>,
    pub wake: Arc<dyn Fn() + Send + Sync>,
}

impl Outbox {
    pub fn send(&self, message: Message) {
        // If the editor has gone, the thread finds out when it next looks for a command.
        let _ = self.messages.send(message);
    }

    /// Sends news without waking the editor, for what can wait until the next snapshot.
    pub fn post(&self, news: News) {
        self.send(Message::News(news));
    }

    /// Sends an event and wakes the editor.
    pub fn tell(&self, event: Event) {
        self.post(News::Event(event));
        (self.wake)();
    }
}

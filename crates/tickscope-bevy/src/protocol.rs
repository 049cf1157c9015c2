//! What is said to a process that replays. Both ends are the same program. A message is its length in four bytes, and
//! then postcard.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, Write};
use std::path::PathBuf;
use std::time::Duration;

use interprocess::local_socket::prelude::*;
use interprocess::local_socket::{GenericFilePath, Stream};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tickscope::seam::{
    Actor, Answer, Call, Change, EntityId, Flicks, Focus, Line, Name, Place, SECOND, TraceLevel, Value,
    with_real_sockets,
};

use crate::recording::{InputMessage, ScheduleOrder};

const TICKET_VARIABLE: &str = "TICKSCOPE_REPLAY";

/// What a new process is told as it starts.
#[derive(Clone)]
pub struct ReplayTicket {
    pub seed: u64,
    /// It says this first, to be told from others that call.
    pub token: u64,
    pub socket: PathBuf,
}

impl ReplayTicket {
    pub fn of_this_process() -> Option<Self> {
        let text = std::env::var(TICKET_VARIABLE).ok()?;
        let mut words = text.splitn(3, ' ');
        Some(Self {
            seed: words.next()?.parse().ok()?,
            token: words.next()?.parse().ok()?,
            socket: words.next()?.into(),
        })
    }

    pub fn variable(&self) -> (&'static str, String) {
        (TICKET_VARIABLE, format!("{} {} {}", self.seed, self.token, self.socket.display()))
    }

    /// A file for the new process's standard input, with what `ask` was told before the first frame. The process needs that
    /// before it calls.
    pub fn startup_input(answers: &[Answer]) -> io::Result<File> {
        let mut file = tempfile::tempfile()?;
        file.write_all(&postcard::to_stdvec(answers).map_err(io::Error::other)?)?;
        file.rewind()?;
        Ok(file)
    }

    /// Reads that file.
    pub fn startup_answers() -> Vec<Answer> {
        let mut bytes = Vec::new();
        let _ = io::stdin().read_to_end(&mut bytes);
        postcard::from_bytes(&bytes).unwrap_or_default()
    }

    pub fn call(&self) -> io::Result<Connection> {
        let name = self.socket.as_path().to_fs_name::<GenericFilePath>()?;
        let mut connection = Connection::new(with_real_sockets(|| Stream::connect(name))?);
        connection.send(&self.token)?;
        Ok(connection)
    }
}

#[derive(Serialize, Deserialize)]
pub enum ReplayRequest {
    /// These three get no reply.
    Orders(Vec<ScheduleOrder>),
    Answers(Vec<Answer>),
    Focus(Focus),
    /// From now on the first system runs before the second. The reply to this and to `Set` is an `Option<String>`, which
    /// says why it was refused.
    Declare([Name; 2]),
    Set {
        owner: EntityId,
        path: Name,
        value: Value,
    },
    /// The reply is `None`, as if to `Set`.
    Reseed(u64),
    /// The reply is a [`FrameReply`].
    Frame(FrameRequest),
    /// The reply is each entity's `(Party, [f32; 2])`.
    Positions,
    /// [`StateChanges`].
    States,
    /// A `Description`.
    Describe,
    /// The copy calls with this token. The answer is its process id, or `None` if there can be no copy.
    Fork(u64),
}

/// The states that have changed, and who has gone.
pub type StateChanges = (Vec<(Actor, Value)>, Vec<EntityId>);

#[derive(Clone, Serialize, Deserialize)]
pub struct FrameRequest {
    pub dt: Duration,
    pub input: Vec<InputMessage>,
    pub changes: Vec<Change>,
    pub look: TraceLevel,
    pub wants_sums: bool,
    pub wants_costs: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct FrameReply {
    pub calls: Vec<Call>,
    pub positions: Vec<(Actor, [f32; 2])>,
    /// The message, the place and the system.
    pub failure: Option<(String, Option<Place>, Option<Actor>)>,
    pub places: Vec<(Line, Place)>,
    pub sums: Vec<(usize, u16)>,
    pub costs: Vec<(usize, Duration)>,
    pub timing: BevyClocks,
    pub systems_run: u32,
    pub entities: usize,
    /// How many systems there are, and how often a schedule has been built.
    pub shape: [usize; 2],
}

/// The game's clocks after a frame.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct BevyClocks {
    /// Game time at the frame's end, and how much of it passed in the frame.
    pub time: Flicks,
    pub dt: Flicks,
    pub longest_frame: Flicks,
    pub time_scale: f64,
    pub fixed_step: Flicks,
    pub steps: u32,
    /// The fraction of a step that is left in the accumulator.
    pub alpha: f64,
}

impl Default for BevyClocks {
    /// Bevy's own defaults, which stand in until a frame has run.
    fn default() -> Self {
        Self {
            time: 0,
            dt: 0,
            longest_frame: SECOND / 4,
            time_scale: 1.0,
            fixed_step: SECOND / 64,
            steps: 0,
            alpha: 0.0,
        }
    }
}

pub struct Connection(BufReader<Stream>);

impl Connection {
    pub fn new(stream: Stream) -> Self {
        Self(BufReader::new(stream))
    }

    pub fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let mut bytes = postcard::to_extend(message, vec![0; 4]).map_err(io::Error::other)?;
        let length = u32::try_from(bytes.len() - 4).map_err(io::Error::other)?;
        bytes[..4].copy_from_slice(&length.to_le_bytes());
        with_real_sockets(|| self.0.get_mut().write_all(&bytes))
    }

    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let mut length = [0; 4];
        with_real_sockets(|| self.0.read_exact(&mut length))?;
        let mut bytes = vec![0; u32::from_le_bytes(length) as usize];
        with_real_sockets(|| self.0.read_exact(&mut bytes))?;
        postcard::from_bytes(&bytes).map_err(io::Error::other)
    }
}

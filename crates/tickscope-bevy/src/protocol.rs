//! The messages between the process that was given a command such as `check` (`replaying`) and a windowless copy of the
//! game that it controls (`hosts/replay.rs`), and the local socket that carries them. Both ends are the same program. A
//! message is its length in four bytes, followed by its postcard encoding.
//!
//! An `Actor` names an entity, a resource or a system. `Flicks` is an integer time, with 705,600,000 to a second. `ask`
//! is the function by which a game reads a save or a clock; a replay gets the recorded *answers* instead.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, Write};
use std::path::PathBuf;
use std::time::Duration;

use interprocess::local_socket::Stream;
use rustc_hash::FxHashSet;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tickscope::engine_api::{
    Actor, Answer, Art, ArtKey, Call, Change, EntityId, Flicks, Focus, Line, Name, Picture, Place, SECOND, TraceLevel,
    Value, with_real_sockets,
};

use crate::instrumentation::{Placed, ReplayPlan};
use crate::recording::{Checksum, ChecksumsOf, InputMessage, ScheduleOrder};

const TICKET_VARIABLE: &str = "TICKSCOPE_REPLAY";

/// Takes the place of the first system's name in a `Declare`, to ask that every `GlobalTransform` be up to date when
/// the second system runs.
pub const FRESH_TRANSFORMS: &str = "GlobalTransform";

/// What a replay process is told as it starts, through an environment variable.
#[derive(Clone)]
pub struct ReplayTicket {
    /// The seed for the game's random numbers.
    pub seed: u64,
    /// The replay sends this as its first message, so that its connection can be told from those of other replays.
    pub token: u64,
    /// How long one system may take before it counts as hanging.
    pub patience: Duration,
    /// Whether it gets a real GPU, to draw the game for a window.
    pub draws: bool,
    pub socket: PathBuf,
}

impl ReplayTicket {
    /// The ticket that this process was started with. `None` if it is not a replay.
    pub fn of_this_process() -> Option<Self> {
        let text = std::env::var(TICKET_VARIABLE).ok()?;
        let mut words = text.splitn(5, ' ');
        Some(Self {
            seed: words.next()?.parse().ok()?,
            token: words.next()?.parse().ok()?,
            patience: Duration::from_secs(words.next()?.parse().ok()?),
            draws: words.next()?.parse().ok()?,
            socket: words.next()?.into(),
        })
    }

    /// The name and value of the environment variable that carries this ticket.
    pub fn variable(&self) -> (&'static str, String) {
        let Self { seed, token, patience, draws, socket } = self;
        (TICKET_VARIABLE, format!("{seed} {token} {} {draws} {}", patience.as_secs(), socket.display()))
    }

    /// Makes a file for the new process's standard input, holding the answers that `ask` got before the first frame.
    /// The process needs those before it connects.
    pub fn startup_input(answers: &[Answer]) -> io::Result<File> {
        let mut file = tempfile::tempfile()?;
        file.write_all(&postcard::to_stdvec(answers).map_err(io::Error::other)?)?;
        file.rewind()?;
        Ok(file)
    }

    /// Reads from standard input the answers that `startup_input` wrote.
    pub fn startup_answers() -> Vec<Answer> {
        let mut bytes = Vec::new();
        let _ = io::stdin().read_to_end(&mut bytes);
        postcard::from_bytes(&bytes).unwrap_or_default()
    }

    /// Connects to the controlling process, and sends the token.
    pub fn call(&self) -> io::Result<Connection> {
        let stream = with_real_sockets(|| tickscope::attach::dial(&self.socket))?;
        let mut connection = Connection::new(stream);
        connection.send(&self.token)?;
        Ok(connection)
    }
}

/// What the controlling process can ask of a replay.
#[derive(Serialize, Deserialize)]
pub enum ReplayRequest {
    /// Gives the recorded order of systems for some schedules. There is no reply.
    Orders(Vec<ScheduleOrder>),
    /// Gives recorded answers for `ask`. There is no reply.
    Answers(Vec<Answer>),
    /// Says which entities to watch, which in a large game are only a sample. There is no reply.
    Focus(Focus),
    /// Starts learning, from the frames that follow, which of Bevy's systems the game needs. There is no reply.
    Learn,
    /// Asks what it has learned. The reply is a `ReplayPlan`.
    Plan,
    /// Changes the game from now on. The reply is a `Result<(), String>`, whose error says why that was refused.
    Edit(ReplayEdit),
    /// Runs one frame. The reply is a [`FrameReply`].
    Frame(FrameRequest),
    /// Asks where the watched entities are. The reply is a `Vec<Placed>`.
    Positions,
    /// Asks for the sprites and meshes that the editor's viewport draws, less the `known` images and meshes. The reply
    /// is a [`PictureReply`].
    Picture { known: FxHashSet<ArtKey> },
    /// Asks for the tree of entities. The reply is an `FxHashMap` from each one's id to its parent and its `Ownership`.
    Relations,
    /// Renders the game, if this replay has a real GPU. The reply is an `Option<Screenshot>`.
    Draw,
    /// Asks what has changed since the last such request. The reply is a [`StateChanges`].
    States,
    /// Asks for the systems and their order. The reply is a `Description`. `with_waivers` adds the pairs that are
    /// marked `ambiguous_with`, which is slow.
    Describe { with_waivers: bool },
    /// Asks for a system set by which a game can order against this library system. The reply is an `Option<String>`.
    PublicSet(usize),
    /// Forks the replay. The copy gets a new connection with this token. The reply is the copy's process id, or `None`
    /// if the process cannot be forked.
    Fork(u64),
    /// Copies or restores a snapshot of the game's memory, as Windows does in place of a fork. The reply is a `bool`,
    /// which says whether that could be done.
    Snapshots(SnapshotRequest),
}

/// A lasting change to a replay, which is made between two frames.
#[derive(Serialize, Deserialize)]
pub enum ReplayEdit {
    /// Skips the systems that the plan finds unneeded.
    Follow(ReplayPlan),
    /// Runs the first system before the second, as `.before` would.
    Declare([Name; 2]),
    /// Sets a field of an entity or a resource.
    Set { owner: EntityId, path: Name, value: Value },
    /// Sets the length of a fixed step, which must not be zero.
    SetFixedStep(Duration),
    /// Mixes this number into the random seed.
    Reseed(u64),
}

/// Identifies one of the snapshots of the game that a process keeps on Windows. A new process runs number 0.
pub type SnapshotId = u64;

#[derive(Serialize, Deserialize)]
pub struct SnapshotRequest {
    pub of: SnapshotId,
    /// With an id, the state is copied. Without one, it becomes the state that is running.
    pub copy_as: Option<SnapshotId>,
    /// The states that are no longer needed.
    pub forget: Vec<SnapshotId>,
}

/// The states that have changed, and the entities that have been despawned.
pub type StateChanges = (Vec<(Actor, Value)>, Vec<EntityId>);

/// A picture, and a key for each image and mesh that it uses, with the contents of those that were not known.
pub type PictureReply = (Picture, Vec<(ArtKey, Option<Art>)>);

/// What the game's window would show.
#[derive(Serialize, Deserialize)]
pub struct Screenshot {
    pub title: String,
    pub size: [u32; 2],
    /// Rows of sRGB pixels with alpha, from the top. Each has `row_bytes`.
    #[serde(with = "serde_bytes")]
    pub pixels: Vec<u8>,
}

#[cfg(feature = "window")]
impl Screenshot {
    /// The length of a row, with the padding that a GPU asks for.
    pub fn row_bytes(width: u32) -> u32 {
        (4 * width).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT)
    }

    /// Describes a texture that can hold one.
    pub fn texture([width, height]: [u32; 2], usage: wgpu::TextureUsages) -> wgpu::TextureDescriptor<'static> {
        wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: wgpu::TextureFormat::Rgba8UnormSrgb,
            usage,
            view_formats: &[],
        }
    }
}

/// The dt and input of one frame, and what to observe in it.
#[derive(Clone, Serialize, Deserialize)]
pub struct FrameRequest {
    pub dt: Duration,
    pub input: Vec<InputMessage>,
    /// The experiments to make in this frame, such as swapping two systems.
    pub changes: Vec<Change>,
    pub level: TraceLevel,
    /// Whether the live game ran this very frame, so that it runs even after an `AppExit`.
    pub is_recorded: bool,
    /// What to make checksums of, if any are wanted.
    pub sums_of: Option<ChecksumsOf>,
    /// Whether to time each system.
    pub wants_costs: bool,
    /// A hash of this frame and of all that led up to it, by which images and rendered frames are cached.
    pub stamp: u64,
}

/// What happened in one frame. A system is identified by its index in the replay's `Description`.
#[derive(Default, Serialize, Deserialize)]
pub struct FrameReply {
    /// The trace, which is empty unless the request asked for one.
    pub calls: Vec<Call>,
    pub positions: Vec<Placed>,
    /// If the frame failed: the message, the place in the code, and the system that was running.
    pub failure: Option<(String, Option<Place>, Option<Actor>)>,
    /// The file and line behind each `Line` number in the trace that this process has not sent before.
    pub places: Vec<(Line, Place)>,
    /// The statements that wrote a field, if a `Change::Inspect` asked for them.
    pub inspection_result: Option<tickscope::engine_api::InspectionResult>,
    pub sums: Vec<Checksum>,
    /// Whether the game has sent `AppExit`, in this frame or before.
    pub has_exited: bool,
    /// Whether the failure is that a system never returned. The process has then ended.
    pub has_hung: bool,
    /// The time that each call of a system took, if that was asked for.
    pub costs: Vec<(usize, Duration)>,
    pub timing: BevyClocks,
    pub systems_run: u32,
    pub entities: usize,
    /// How many systems there are, and how often a schedule has been built. A change means that an earlier
    /// `Description` is out of date.
    pub systems: usize,
    pub schedule_builds: usize,
}

/// The game's clocks after a frame.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct BevyClocks {
    /// The game time at the frame's end.
    pub time: Flicks,
    /// The game time that passed in the frame.
    pub dt: Flicks,
    /// The limit to which `Time<Virtual>` clamps a frame's dt.
    pub longest_frame: Flicks,
    pub time_scale: f64,
    pub fixed_step: Flicks,
    /// How many fixed steps ran in the frame.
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

/// One end of the socket. It works even on a thread that is in the replay sandbox.
pub struct Connection(BufReader<Stream>);

impl Connection {
    pub fn new(stream: Stream) -> Self {
        Self(BufReader::new(stream))
    }

    pub fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let mut bytes = postcard::to_io(message, vec![0; 4]).map_err(io::Error::other)?;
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

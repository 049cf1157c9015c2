//! The recording of a Bevy game: each frame's dt and input, the order in which its systems ran, and checksums that show
//! whether a replay still matches. `hosts/live.rs` builds one while the game is played, and `replaying` feeds it to
//! replays. `Flicks` is tickscope's integer time, with 705,600,000 to a second.

mod checksums;
mod file;
mod input;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tickscope::engine_api::{Answer, Flicks, Name, flicks, seconds};

pub use checksums::{Checksum, ChecksumMismatch, ChecksumsOf, system_hash};
pub use file::{Writer, parse, read, to_text};
pub use input::{Capture, ControlState, Injector, InputMessage};

#[derive(Default)]
pub struct BevyRecording {
    /// The seed for the game's random numbers.
    pub seed: u64,
    pub sums_of: ChecksumsOf,
    pub orders: Vec<ScheduleOrder>,
    /// What the game read from outside through `ask`, in order. Those of frame 0 are from before the first frame.
    pub answers: Vec<Answer>,
    /// The frames in order. Index 0 holds frame 1.
    frames: Vec<RecordedFrame>,
}

/// The order in which one schedule's systems ran. It is recorded because Bevy picks one of the orders that a schedule
/// allows, and would pick another in a replay, which lacks the window's systems.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScheduleOrder {
    pub schedule: Name,
    pub systems: Vec<Name>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RecordedFrame {
    pub nanoseconds: u64,
    pub input: Vec<InputMessage>,
    /// The checksums of what the game's systems wrote, as `ChecksumsOf` encodes them. It is empty if the frame had no
    /// time to spare for them.
    pub sums: Vec<u16>,
}

impl RecordedFrame {
    pub fn dt(&self) -> Duration {
        Duration::from_nanos(self.nanoseconds)
    }

    /// The dt in tickscope's own unit of time, which is a little coarser than a nanosecond.
    pub fn dt_in_flicks(&self) -> Flicks {
        flicks(self.dt().as_secs_f64())
    }
}

impl BevyRecording {
    pub fn new(seed: u64) -> Self {
        Self { seed, ..Self::default() }
    }

    /// The number of the last frame, or 0 if there is none.
    pub fn last(&self) -> u64 {
        self.frames.len() as u64
    }

    pub fn frame(&self, number: u64) -> Option<&RecordedFrame> {
        self.frames.get(usize::try_from(number.checked_sub(1)?).ok()?)
    }

    /// The recorded frame of that `number`, if it lasted `real_dt`.
    pub fn frame_lasting(&self, number: u64, real_dt: Flicks) -> Option<&RecordedFrame> {
        self.frame(number).filter(|frame| frame.dt_in_flicks() == real_dt)
    }

    /// Converts the dt of frame `number` for Bevy. If it is the recorded dt, the recorded nanoseconds are used, since
    /// rounding through flicks would make the replay differ.
    pub fn exact_dt(&self, number: u64, real_dt: Flicks) -> Duration {
        self.frame_lasting(number, real_dt).map_or_else(|| Duration::from_secs_f64(seconds(real_dt)), RecordedFrame::dt)
    }

    pub fn all_input(&self) -> impl Iterator<Item = &InputMessage> {
        self.frames.iter().flat_map(|frame| &frame.input)
    }

    /// The median dt of the frames whose dt is not zero.
    pub fn median_dt(&self) -> Option<Duration> {
        let mut dts: Vec<Duration> = self.frames.iter().map(RecordedFrame::dt).filter(|dt| !dt.is_zero()).collect();
        dts.sort_unstable();
        dts.get(dts.len() / 2).copied()
    }

    /// How long one system may take in a replay before it counts as hanging: several times the longest recorded frame.
    pub fn patience(&self) -> Duration {
        const LEAST: Duration = Duration::from_secs(5);
        /// A frame that lasted longer was held up by something else, such as a debugger.
        const LONGEST_FRAME: Duration = Duration::from_secs(20);
        const IF_NEVER_PLAYED: Duration = Duration::from_secs(4);
        let longest = self.frames.iter().map(RecordedFrame::dt).max().unwrap_or(IF_NEVER_PLAYED);
        LEAST + 3 * longest.min(LONGEST_FRAME)
    }

    pub fn push(&mut self, frame: RecordedFrame) {
        self.frames.push(frame);
    }
}

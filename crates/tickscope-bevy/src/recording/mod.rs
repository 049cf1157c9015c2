//! What a play leaves behind: each frame's dt and input, and the order that its systems ran in.

mod file;
mod input;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tickscope::seam::{Answer, Name};

pub use file::{Writer, parse, read, to_text};
pub use input::{Capture, ControlState, Injector, InputMessage};

#[derive(Default)]
pub struct BevyRecording {
    /// Of the random numbers.
    pub seed: u64,
    pub orders: Vec<ScheduleOrder>,
    /// What `ask` was told, in order. Frame 0 is the start.
    pub answers: Vec<Answer>,
    /// The first is frame 1.
    frames: Vec<RecordedFrame>,
}

/// Bevy chooses among the orders that a schedule allows, and would choose another once the window's systems are gone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScheduleOrder {
    pub schedule: Name,
    pub systems: Vec<Name>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RecordedFrame {
    pub nanoseconds: u64,
    pub input: Vec<InputMessage>,
    /// A checksum of what each of the game's systems wrote, in turn. Empty where there was no time to make them.
    pub sums: Vec<u16>,
}

impl RecordedFrame {
    pub fn dt(&self) -> Duration {
        Duration::from_nanos(self.nanoseconds)
    }
}

impl BevyRecording {
    pub fn new(seed: u64) -> Self {
        Self { seed, ..Self::default() }
    }

    pub fn last(&self) -> u64 {
        self.frames.len() as u64
    }

    pub fn frame(&self, number: u64) -> Option<&RecordedFrame> {
        self.frames.get(usize::try_from(number.checked_sub(1)?).ok()?)
    }

    pub fn all_input(&self) -> impl Iterator<Item = &InputMessage> {
        self.frames.iter().flat_map(|frame| &frame.input)
    }

    /// Of the frames that took any time.
    pub fn median_dt(&self) -> Option<Duration> {
        let mut dts: Vec<Duration> = self.frames.iter().map(RecordedFrame::dt).filter(|dt| !dt.is_zero()).collect();
        dts.sort_unstable();
        dts.get(dts.len() / 2).copied()
    }

    pub fn push(&mut self, frame: RecordedFrame) {
        self.frames.push(frame);
    }
}

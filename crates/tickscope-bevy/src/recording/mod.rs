//! What a play leaves behind: each frame's dt and input, and the order that its systems ran in.

mod file;
mod input;

use serde::{Deserialize, Serialize};
use tickscope::seam::{Answer, Name};

pub use file::{Writer, read};
pub use input::{Capture, Injector, Input, Position};

#[derive(Default)]
pub struct Recording {
    /// Of the random numbers.
    pub seed: u64,
    pub orders: Vec<Order>,
    /// What `ask` was told, in order. Frame 0 is the start.
    pub answers: Vec<Answer>,
    /// The first is frame 1.
    frames: Vec<Frame>,
}

/// Bevy chooses among the orders that a schedule allows, and would choose another once the window's systems are gone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    pub schedule: Name,
    pub systems: Vec<Name>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frame {
    pub nanoseconds: u64,
    pub input: Vec<Input>,
    /// A checksum of what each of the game's systems wrote, in turn. Empty where there was no time to make them.
    pub sums: Vec<u16>,
}

impl Recording {
    pub fn new(seed: u64) -> Self {
        Self { seed, ..Self::default() }
    }

    pub fn last(&self) -> u64 {
        self.frames.len() as u64
    }

    pub fn frame(&self, number: u64) -> Option<&Frame> {
        self.frames.get(usize::try_from(number.checked_sub(1)?).ok()?)
    }

    pub fn push(&mut self, frame: Frame) {
        self.frames.push(frame);
    }
}

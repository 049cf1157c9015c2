//! The two kinds of address that the editor and the debugger share: a `Moment` says when, and a `FieldAddress` says
//! where in the game's state. A frame is a sequence of *calls*, each one run of a task's, a system's or an entity's
//! code. The debugger can stop between any two, so a frame number alone is not enough to say when.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::engine::Simulation;
use crate::value::{Name, join};

/// A point on the timeline: `frame` has ended, and `calls` calls of the next frame have been made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Moment {
    pub frame: u64,
    pub calls: usize,
    /// How many script lines the next call has reached, or 0 if it has not begun. The last of them has not run yet.
    pub lines: usize,
}

impl Moment {
    pub fn end_of(frame: u64) -> Self {
        Self { frame, calls: 0, lines: 0 }
    }

    /// Just before call number `index` of `frame`.
    pub fn before_call(frame: u64, index: usize) -> Self {
        Self { frame: frame.saturating_sub(1), calls: index, lines: 0 }
    }

    pub fn after_call(frame: u64, index: usize) -> Self {
        Self::before_call(frame, index + 1)
    }

    pub fn is_inside_a_frame(self) -> bool {
        self.calls > 0 || self.lines > 0
    }

    /// The frame that is under way, or else the one that has just ended.
    pub fn shown_frame(self) -> u64 {
        self.frame + u64::from(self.is_inside_a_frame())
    }
}

/// A part of an entity's or a task's state. The empty path is all of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FieldAddress {
    pub owner: Name,
    pub path: Name,
}

impl FieldAddress {
    pub fn new(owner: &str, path: &str) -> Self {
        Self { owner: owner.into(), path: path.into() }
    }

    /// Splits an address such as `player.pos.x` at its first dot.
    pub fn parse(address: &str) -> Self {
        let (owner, path) = address.split_once('.').unwrap_or((address, ""));
        Self::new(owner.trim(), path.trim())
    }

    /// Like `parse`, but `world` says where the owner's name ends. That name may have a dot, as the item `missiles.2`
    /// does.
    pub fn within(address: &str, world: &Simulation) -> Self {
        let (owner, path) = world.split_address(address);
        Self { owner, path }
    }

    /// The address as it is shown to the user. The owner's type, `kind`, is put before a generated name such as
    /// `wave#3`.
    pub fn title(&self, kind: &str) -> String {
        crate::words::titled(kind, &self.to_string())
    }
}

impl fmt::Display for FieldAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&join(&self.owner, &self.path))
    }
}

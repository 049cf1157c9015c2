//! The *survey* replays the recorded play once with every read and write traced, to collect suspected bugs, such as a
//! camera that reads the player's position before the player moves. Trying every experiment in every frame would take
//! too long, so the tests choose their replays from what it notes: which code touches which fields, how fast values
//! move, and in which frames something rare happens.
//!
//! Of the rest of `check`, it may use `replay` and `report`.

mod equal_rewards;
mod flips;
mod focus;
mod graph;
mod jumps;
pub mod links;
mod overwrites;
mod samples;
mod speeds;
mod surveyor;
mod taint;

pub use flips::{Flip, Flips};
pub use focus::choose_focus;
pub use graph::{Graph, Group, Site};
pub use overwrites::Overwrite;
pub use samples::{ByBehaviour, Samples, in_turns};
pub use speeds::Speeds;
pub use surveyor::{Pair, Survey};
pub use taint::Taint;

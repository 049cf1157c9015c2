//! The survey is one traced replay of the play. It notes which code touches which fields, how fast values move, and
//! when something new happens, and the tests choose their replays from that. Of the rest of `check`, it may use
//! `replay` and `report`.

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

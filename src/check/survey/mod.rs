//! One traced run, which chooses the replays to try: who touches what, how fast things move, and when something new
//! happens. It may touch `replay` and `report`.

mod flips;
mod focus;
mod graph;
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
pub use samples::{ByBehaviour, in_turns};
pub use speeds::Speeds;
pub use surveyor::{Pair, Survey};
pub use taint::Taint;

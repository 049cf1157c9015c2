//! What runs inside the game's own process, live or replayed: a wrapper round each system, and what those find out.

mod arranging;
mod checksum;
mod dice;
#[cfg(all(feature = "seeded-entropy", target_os = "linux", target_env = "gnu"))]
mod entropy;
mod mirror;
mod probe;
mod reflected;
mod roster;
mod schedules;
mod tracked;
mod wrapper;

pub use dice::{seed_this_thread, warn_unless_seeded};
pub use probe::FrameObservation;
pub use roster::{Description, SystemFacts};
pub use schedules::Instrumentation;

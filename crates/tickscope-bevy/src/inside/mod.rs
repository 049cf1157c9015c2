//! The instrumentation that runs inside the game's own process, whether that is live or a replay. It wraps each system,
//! fixes the order of each schedule, and observes what the systems write. The `hosts` module drives it through
//! `Instrumentation`.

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

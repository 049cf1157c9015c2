//! The instrumentation that runs inside the game's own process, whether that is live or a replay. It makes frames
//! repeatable, by fixing the order of each schedule, the random numbers and the entity ids. It also wraps each system,
//! to observe what that writes. The `hosts` module, which runs the frames, drives it through `Instrumentation`. A `no_`
//! file is the stub for builds that lack a module.

mod archetype_ids;
mod arranging;
mod bytes;
mod checksum;
mod delays;
mod entity_ids;
#[cfg(feature = "seeded-entropy")]
#[cfg_attr(
    not(any(all(target_os = "linux", target_env = "gnu"), all(windows, target_pointer_width = "64"))),
    path = "no_entropy.rs"
)]
mod entropy;
mod generators;
mod mirror;
#[cfg_attr(not(feature = "picture"), path = "no_picture.rs")]
pub mod picture;
mod probe;
mod pruning;
mod randomness;
mod reflected;
mod schedules;
mod sets;
#[cfg_attr(not(feature = "audio"), path = "no_sounds.rs")]
mod sounds;
mod systems;
pub mod tasks;
mod tracing;
mod tracked;
mod wrapper;

pub use archetype_ids::ArchetypeFiller;
pub use entity_ids::start_a_new_range;
pub use mirror::{Appearance, Placed, propagate_now};
pub use probe::{FrameObservation, SystemProbe};
pub use pruning::ReplayPlan;
pub use randomness::{seed_this_thread, warn_unless_seeded};
pub use schedules::Instrumentation;
pub use sounds::end_sound;
pub use systems::{Description, SystemFacts};

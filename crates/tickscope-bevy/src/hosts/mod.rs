//! The two ways in which a game's own process runs under `TICKSCOPE`: live while it is recorded, or as a replay that
//! another process controls. `wrap` chooses between them.

#[cfg(feature = "assets")]
mod assets;
mod driver;
mod editor;
mod fork;
mod headless;
mod live;
mod live_tasks;
#[cfg_attr(not(feature = "window"), path = "no_renderer.rs")]
mod renderer;
mod replay;
pub mod startup;
mod watcher;

pub use live::record;
pub use replay::serve;

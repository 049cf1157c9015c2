//! The two ways in which a game's own process runs under `TICKSCOPE`: live and recorded, or as a replay that another
//! process steers.

#[cfg(feature = "assets")]
mod assets;
mod driver;
mod editor;
mod fork;
mod headless;
mod live;
mod replay;
pub mod startup;

pub use live::record;
pub use replay::serve;

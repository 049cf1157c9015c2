//! The two ways in which a game's own code runs under `TICKSCOPE`: live while it is recorded (`record`), or as a
//! windowless replay that another process controls (`serve`). `wrap` chooses between them. A replay copies itself by
//! `fork` on Linux and by `snapshots` on Windows; a `no_` file is the stub for builds that lack a module.

#[cfg(feature = "assets")]
mod assets;
mod driver;
mod editor;
#[cfg_attr(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))), path = "no_fork.rs")]
mod fork;
mod headless;
mod live;
mod live_tasks;
#[cfg_attr(not(feature = "window"), path = "no_renderer.rs")]
mod renderer;
mod replay;
#[cfg_attr(not(all(windows, target_arch = "x86_64")), path = "no_snapshots.rs")]
mod snapshots;
pub mod startup;
mod watcher;

pub use live::record;
pub use replay::serve;

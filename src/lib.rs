//! A game loop, and a debugger that finds the bugs which live in game loops.
//!
//! A frame is a pure function of the state, a dt and the input. So the loop records only dts and input, and
//! everything else is a replay: rewinding, stepping one call, asking who changed a field, and proving that update
//! order or the frame rate changes the game.
//!
//! | To | Use |
//! |---|---|
//! | Debug a game that is one struct and some functions | [`watch()`] |
//! | Write game code | [`Entity`], [`Task`], [`Cx`] and [`Canvas`], on plain structs with serde derives |
//! | Say what a game starts from | [`Scene`], in RON or in code, with the program's [`Kinds`] |
//! | Run it in your own window | [`Game`], and [`Game::record`] for a flight recorder |
//! | Read a clock, a save or the window from game code | [`ask`], so that it replays |
//! | Find bugs from a test | [`assert_no_findings`], or [`check()`] for the [`Report`] |
//! | Get the editor and the commands | `tickscope::main` |
//!
//! # Features
//!
//! All are on by default. A shipped game turns them off, and keeps the loop, scenes, recording and `check`.
//!
//! | Feature | Adds |
//! |---|---|
//! | `script` | Kinds written in Rhai |
//! | `cli` | The commands, such as `check`, `why` and `record`, through `tickscope::main` or `TICKSCOPE` |
//! | `attach` | `Game::listen`, so that `tickscope attach` can show the running game |
//! | `editor` | The editor window; implies `cli` and `attach` |

// Each module uses only those above it. The hidden ones are public only for other engines' packages: see `engine_api`.
mod limits;
mod words;

#[cfg(windows)]
#[doc(hidden)]
pub mod windows;

mod error;
mod files;
mod guard;
mod memory;
mod stack;
mod threads;

#[allow(missing_docs, clippy::missing_errors_doc, clippy::return_self_not_must_use, reason = "`engine_api` is no API")]
mod value;

#[doc(hidden)]
mod file_type;
#[allow(missing_docs, clippy::missing_errors_doc, clippy::return_self_not_must_use, reason = "`engine_api` is no API")]
mod subject;

mod outside;

mod check;
mod sim;

#[cfg(feature = "script")]
mod script;
mod stock;

mod scene;

#[doc(hidden)]
mod engine;

#[doc(hidden)]
mod explore;

#[cfg(feature = "attach")]
#[doc(hidden)]
pub mod debugger;

#[cfg(feature = "attach")]
#[doc(hidden)]
pub mod attach;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

mod own_loop;

mod game;
mod watch;

#[cfg(all(feature = "editor", not(target_family = "wasm")))]
mod editor;

#[cfg(feature = "cli")]
mod program;

#[doc(hidden)]
pub mod engine_api;

pub use check::{Finding, FindingKind, Report};
pub use error::{Error, ErrorKind};
pub use game::{FrameLimiter, Game};
pub use outside::{ask, is_replay};
pub use own_loop::{assert_no_findings, check, check_file, explore};
#[cfg(feature = "cli")]
pub use program::main;
pub use scene::Scene;
pub use sim::{
    Canvas, Clock, Color, Cx, Entity, EntityOptions, Flow, Image, Kinds, Shape, Task, TaskOptions, Tier, TierDt,
    TierTimer, Tiers,
};
pub use subject::Untested;
pub use value::EntityId;
pub use watch::{Watch, Watched, watch};

/// The README's example is compiled as a test, so that it stays true.
#[cfg(all(doctest, feature = "cli"))]
#[doc = include_str!("../README.md")]
struct Readme;

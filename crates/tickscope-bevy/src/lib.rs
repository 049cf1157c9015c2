//! Finds update-order and frame-rate bugs in a Bevy game, by replay. Change one line:
//!
//! ```no_run
//! # use bevy_app::{App, NoopPluginGroup as DefaultPlugins};
//! App::new().add_plugins(tickscope_bevy::wrap(DefaultPlugins)).run();
//! ```
//!
//! Then play with `TICKSCOPE="record run.ron"`, and get the report with `TICKSCOPE="check run.ron"`. The manual is
//! `docs/bevy.md`.

// Each module uses only those above it. On the web all are left out but `web`, whose functions do nothing special.
#[cfg(not(target_family = "wasm"))]
mod bevy_version;
#[cfg(not(target_family = "wasm"))]
mod libraries;

#[cfg(not(target_family = "wasm"))]
mod names;

#[cfg(not(target_family = "wasm"))]
mod recording;

#[cfg(not(target_family = "wasm"))]
mod instrumentation;

#[cfg(not(target_family = "wasm"))]
mod protocol;

#[cfg(not(target_family = "wasm"))]
mod replaying;

#[cfg(not(target_family = "wasm"))]
mod hosts;

#[cfg(not(target_family = "wasm"))]
mod playing;
#[cfg(not(target_family = "wasm"))]
mod testing;

#[cfg(not(target_family = "wasm"))]
mod api;
#[cfg(target_family = "wasm")]
mod web;

#[cfg(target_family = "wasm")]
pub use web::{ask, is_replay, wrap};
#[cfg(not(target_family = "wasm"))]
pub use {
    api::{ask, is_replay, wrap},
    testing::Check,
};

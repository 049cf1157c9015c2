//! The product from outside: its commands and its public API. One binary, so that it is linked once.
#![cfg(all(feature = "cli", feature = "script"))]
#![allow(clippy::unwrap_used, clippy::unnecessary_debug_formatting)]

mod advice;
mod borrows;
mod commands;
mod contract;
mod explore;
mod files;
mod findings;
mod format1;
mod handles;
mod hints;
mod layout;
mod library;
mod limits;
mod passes;
mod plain;
mod recorder;
mod reports;
mod rules;
mod rust_findings;
mod script_state;
mod scripts;
mod serde_forms;
mod state;
mod support;

//! Runs tickscope and its peers in turn, in one process and on the same work, and prints medians and ratios.
//!
//! `cargo run --release` measures every row; `cargo run --release -- frame tasks` only those named.
//! With `--instructions` first, it counts those in place of time.

mod allocations;
mod meter;
mod patrol;
mod race;
mod rows;

use std::process::ExitCode;

/// Any failure ends the run, so nothing needs to tell errors apart.
type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> ExitCode {
    let mut arguments = std::env::args().skip(1).peekable();
    let counts = arguments.next_if_eq("--instructions").is_some();
    let wanted: Vec<String> = arguments.collect();
    if let Some(unknown) = wanted.iter().find(|name| rows::ALL.iter().all(|(row, _)| row != name)) {
        eprintln!("there is no row `{unknown}`; the rows are: {}", rows::ALL.map(|(name, _)| name).join(", "));
        return ExitCode::from(2);
    }
    if cfg!(debug_assertions) {
        eprintln!("this is a debug build, so its figures mean nothing; add `--release`");
    }
    if counts {
        return meter::count_instructions(&wanted)
            .inspect_err(|error| eprintln!("{error}"))
            .unwrap_or(ExitCode::FAILURE);
    }
    for (name, measure) in rows::ALL {
        if wanted.is_empty() || wanted.iter().any(|row| row == name) {
            println!("\n[{name}]");
            if let Err(error) = measure() {
                eprintln!("{name}: {error}");
                return ExitCode::FAILURE;
            }
        }
    }
    ExitCode::SUCCESS
}

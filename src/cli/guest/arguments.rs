//! The commands that the variable `TICKSCOPE` can hold.

use std::path::PathBuf;

use clap::{Args, Parser};

use crate::check::Allow;
use crate::cli::arguments::{Play, Trace, Why, duration};
use crate::cli::overwrite::Overwrite;
use crate::value::{Value, from_value};

/// Records a game, and finds update-order and frame-rate bugs in it by replay.
#[derive(Parser)]
#[command(name = "TICKSCOPE", no_binary_name = true)]
pub enum Command {
    /// Play as usual, and record. `tickscope attach` can show the game meanwhile
    Record {
        /// The recording to write
        out: PathBuf,
        #[command(flatten)]
        overwrite: Overwrite,
    },
    /// Look for update-order and frame-rate bugs, and prove each by replay
    Check(Check),
    /// Replay a recording without a window, and print how it ends
    Run(Play),
    /// Print every system of every frame, with what it changed
    Trace(Trace),
    /// List who changed a field, latest first
    Why(Why),
    /// Replay a recording without a window, for `tickscope attach` to look at
    Edit {
        /// A recording
        recording: PathBuf,
    },
}

#[derive(Args)]
pub struct Check {
    /// Recordings [default: the game plays by itself at 60 fps, with no input]
    pub recordings: Vec<PathBuf>,
    /// Seconds to check [default: 5, or all of a recording]
    #[arg(long, value_name = "S", value_parser = duration, allow_negative_numbers = true)]
    pub seconds: Option<f64>,
    /// Skip this many seconds first
    #[arg(long, value_name = "S", value_parser = duration, allow_negative_numbers = true)]
    pub from: Option<f64>,
    /// Silence a finding that is intended, as in stale-read:follow_player. It may be given several times
    #[arg(long, value_name = "FINDING:NAMES", value_parser = allow)]
    pub allow: Vec<Allow>,
    /// Print JSON, one line for each recording
    #[arg(long)]
    pub json: bool,
}

fn allow(text: &str) -> Result<Allow, String> {
    let (finding, names) = text.split_once(':').unwrap_or((text, ""));
    let finding = from_value(&Value::Str(finding.trim().into())).map_err(|mismatch| mismatch.to_string())?;
    let names = names.split(',').map(str::trim).filter(|name| !name.is_empty()).map(Into::into).collect();
    Ok(Allow { finding, names, why: "".into() })
}

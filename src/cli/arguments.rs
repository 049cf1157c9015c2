//! Declares the command line for clap: the commands, their flags, and the parsers of the flags' values. The doc
//! comments on clap's types are the text of `--help`. A scene is a level file, a save is a scene with a running game's
//! state, and a recording adds each frame's dt and input. `Flicks` are the loop's integer unit of time.

use std::path::{Path, PathBuf};

use clap::{Args, CommandFactory, Parser, Subcommand};

use super::overwrite::OverwriteArguments;
use crate::check::Allow;
use crate::error::Error;
use crate::sim::{Flicks, checked_seconds};
use crate::value::{Value, from_value, parse_typed_number};
use crate::{limits, words};

const AFTER_HELP: &str = "\
Examples:
  tickscope                          open the editor on an example
  tickscope attach                   open the editor on a running game
  tickscope check level.ron          look for update-order and frame-rate bugs
  tickscope why level.ron player.x   list who changed a field

Exit status: 0 if all is well, 1 for findings or failed game code, 2 for bad input.";

/// A game loop, and a debugger that finds update-order and frame-rate bugs by replay.
///
/// Without a command, it opens the editor. Wherever a SCENE is asked for, a save or a recording will do.
#[derive(Parser)]
#[command(name = "tickscope", version, args_conflicts_with_subcommands = true, after_help = AFTER_HELP)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<ProgramCommand>,
    #[command(flatten)]
    pub editor: EditorArguments,
}

#[derive(Args)]
pub struct EditorArguments {
    /// What to open in the editor [default: an example]
    pub scene: Option<PathBuf>,
    /// Start the editor paused
    #[arg(long)]
    pub paused: bool,
}

#[derive(Subcommand)]
pub enum ProgramCommand {
    #[command(flatten)]
    OnAFile(FileCommand),
    /// Open the editor on a running game that has called `game.listen()`
    Attach(AttachArguments),
}

/// The commands that every engine has.
#[derive(Subcommand)]
pub enum FileCommand {
    /// Run a scene without a window, and print how it ends
    Run(RunArguments),
    /// Print every call of every frame, with what it changed
    Trace(TraceArguments),
    /// List who changed a field, latest first
    Why(WhyArguments),
    /// Look for update-order and frame-rate bugs, and prove each by replay
    Check(CheckArguments),
    /// Replay to just before one call of Rust code, and stop there in gdb or lldb
    Debug(DebugArguments),
}

#[derive(Args)]
pub struct AttachArguments {
    /// A game's name or process id, or the path of its socket [default: whichever listens]
    pub game: Option<String>,
    /// Print one line of JSON for each game that listens, and open nothing
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct PlayerArguments {
    /// A scene, a save or a recording
    pub scene: PathBuf,
    /// Frames to run, counting on from a save [default: one second's, or all of a recording]
    #[arg(long, value_name = "N", value_parser = whole, allow_negative_numbers = true)]
    pub frames: Option<u64>,
    /// The frame rate [default: the scene's, or a recording's own dts]
    #[arg(long, value_name = "R", value_parser = rate, conflicts_with = "dts", allow_negative_numbers = true)]
    pub fps: Option<f64>,
    /// Real dts in seconds, repeated as needed, as in 1/60,1/30,0.5
    #[arg(long, value_name = "LIST", value_parser = dts, allow_hyphen_values = true)]
    pub dts: Option<Dts>,
    /// Print JSON in place of the readable report
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct PlaybackArguments {
    /// A recording
    pub recording: PathBuf,
    /// The frame rate that the game is given [default: the recording's own dts]
    #[arg(long, value_name = "R", value_parser = rate, allow_negative_numbers = true)]
    pub fps: Option<f64>,
    /// Skip to this game time first, in seconds
    #[arg(long, value_name = "S", value_parser = duration, allow_negative_numbers = true)]
    pub from: Option<f64>,
}

#[derive(Args)]
pub struct RunArguments {
    #[command(flatten)]
    pub play: PlayerArguments,
    /// Write the last moment as a save, which resumes exactly
    #[arg(long, value_name = "OUT")]
    pub save: Option<PathBuf>,
    /// Write the whole run as a recording
    #[arg(long, value_name = "OUT")]
    pub record: Option<PathBuf>,
    #[command(flatten)]
    pub overwrite: OverwriteArguments,
}

#[derive(Args)]
pub struct TraceArguments {
    #[command(flatten)]
    pub play: PlayerArguments,
    /// Skip to this game time first, in seconds; --frames counts on from there
    #[arg(long, value_name = "S", value_parser = duration, allow_negative_numbers = true)]
    pub from: Option<f64>,
}

#[derive(Args)]
pub struct WhyArguments {
    #[command(flatten)]
    pub play: PlayerArguments,
    /// A field, as in player.pos.x; or just a name, for all its fields
    pub field: String,
    /// The most writes to list [default: 20, or all with --json]
    #[arg(long, value_name = "N", value_parser = whole)]
    pub limit: Option<u64>,
}

#[derive(Args)]
pub struct DebugArguments {
    /// A scene, a save or a recording
    pub scene: PathBuf,
    /// The function, system, task or entity, as `trace` and `why` name it
    pub call: String,
    /// The frame in which it is called
    #[arg(long, value_name = "N", value_parser = whole)]
    pub frame: u64,
    /// The fixed step of that frame, from 1
    #[arg(long, value_name = "N")]
    pub step: Option<u32>,
    /// Use lldb in place of gdb
    #[arg(long)]
    pub lldb: bool,
}

#[derive(Args)]
pub struct CheckArguments {
    /// Scenes, saves or recordings
    #[arg(required = true, value_name = "SCENE")]
    pub scenes: Vec<PathBuf>,
    /// Seconds to play [default: 5, or all of a recording]
    #[arg(long, value_name = "S", value_parser = duration, allow_negative_numbers = true)]
    pub seconds: Option<f64>,
    /// Skip to this game time first, in seconds
    #[arg(long, value_name = "S", value_parser = duration, allow_negative_numbers = true)]
    pub from: Option<f64>,
    /// Stop after this many seconds of work, with what has been found so far. Ctrl+C does the same
    #[arg(long, value_name = "S", value_parser = duration, allow_negative_numbers = true)]
    pub time_limit: Option<f64>,
    /// Silence a finding that is intended, as in stale-read:follow_player. It may be given several times
    #[arg(long, value_name = "FINDING:NAMES", value_parser = allow)]
    pub allow: Vec<Allow>,
    /// Also let a seeded bot play, and check the plays that reach something new
    #[arg(long)]
    pub explore: bool,
    /// Write the shortest stretch and fewest inputs that show the first finding, as a recording
    #[arg(long, value_name = "OUT")]
    pub repro: Option<PathBuf>,
    /// Write the scene with every fix that replay confirmed; comments stay
    #[arg(long, value_name = "OUT")]
    pub fix: Option<PathBuf>,
    #[command(flatten)]
    pub overwrite: OverwriteArguments,
    /// Print JSON, one line for each scene
    #[arg(long)]
    pub json: bool,
}

/// Parses an `--allow` value such as `stale-read:follow,camera`.
fn allow(text: &str) -> Result<Allow, String> {
    let (finding, names) = text.split_once(':').unwrap_or((text, ""));
    let finding = from_value(&Value::Str(finding.trim().into())).map_err(|mismatch| mismatch.to_string())?;
    let names = names.split(',').map(str::trim).filter(|name| !name.is_empty()).map(Into::into).collect();
    Ok(Allow { finding, names, why: "".into() })
}

/// The error for a first argument that looks like a mistyped command. Clap would take it for a scene to open, and blame
/// whatever follows it.
pub fn mistyped_command() -> Option<Error> {
    let word = std::env::args_os().nth(1)?.into_string().ok()?;
    let program = Arguments::command();
    let commands = || program.get_subcommands().map(clap::Command::get_name).chain(["help"]);
    let is_word = word.chars().all(char::is_alphabetic) && !Path::new(&word).exists();
    if is_word && word == "play" {
        let how = "start the game itself with the variable `TICKSCOPE` set to `play FILE`";
        return Some(Error::input(format!("`play` shows a recording in the game's own window; {how}")));
    }
    let is_meant_as_command = std::env::args_os().len() > 2 || words::nearest(&word, commands()).is_some();
    (is_word && is_meant_as_command && commands().all(|command| command != word))
        .then(|| Error::input(words::unknown("command", &word, commands())))
}

/// The value of `--dts`: real dts, which are repeated as needed.
#[derive(Clone)]
pub struct Dts(pub Vec<Flicks>);

fn number(text: &str) -> Result<f64, String> {
    Ok(parse_typed_number(text)?.number().unwrap_or(f64::NAN))
}

fn whole(text: &str) -> Result<u64, String> {
    from_value(&parse_typed_number(text)?).map_err(|_| "expected a whole number, 0 or more".into())
}

fn duration(text: &str) -> Result<f64, String> {
    number(text).and_then(|seconds| checked_seconds("seconds", seconds).map(|_| seconds))
}

fn rate(text: &str) -> Result<f64, String> {
    let rate = number(text)?;
    if !(0.001..=limits::RATE_HZ).contains(&rate) {
        return Err(format!("a rate must be from 0.001 to {}", limits::RATE_HZ));
    }
    Ok(rate)
}

/// Commas separate the dts, unless semicolons do; a comma is then a decimal mark.
fn dts(text: &str) -> Result<Dts, String> {
    let separator = if text.contains(';') { ';' } else { ',' };
    let parts: Vec<&str> = text.split(separator).map(str::trim).filter(|part| !part.is_empty()).collect();
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    // Someone who writes decimal commas may mean `0,5` as half a second, so that is refused as ambiguous.
    if let Some([_, decimals]) =
        parts.array_windows().find(|[zero, next]| *zero == "0" && *next != "0" && is_digits(next))
        && separator == ','
        && text.contains(&format!("0,{decimals}"))
    {
        return Err(format!(
            "`0,{decimals}` could be one dt or two; write 0.{decimals} for one, or 0,{decimals}.0 for two"
        ));
    }
    let dts =
        parts.into_iter().map(|part| checked_seconds("dt", number(part)?)).collect::<Result<Vec<Flicks>, String>>()?;
    if dts.is_empty() { Err("expected at least one dt".into()) } else { Ok(Dts(dts)) }
}

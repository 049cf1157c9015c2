//! Carries out `tickscope debug`, which opens a past call in gdb or lldb, such as the player's `update` in frame 120. A
//! call is one run of an entity's hook, a scheduled task or a Bevy system. The game is replayed to just before it,
//! where the engine forks a copy of the process that waits for the debugger.

use std::process::Command;

use super::arguments::DebugArguments;
use super::exit::Stop;
use super::{GameFiles, output};
use crate::engine::{CodeLine, Opened, Simulation};
use crate::error::{Error, Result};
use crate::sim::{Flicks, Probe};
use crate::subject::{Call, CallInspection, InspectionResult, Role};
use crate::{files, words};

/// Runs the game up to the frame before `frame`, and returns the dt of `frame`. A scene has no recorded dts (its
/// journal is empty), so it is given steady ones.
fn play_up_to(opened: &mut Opened, frame: u64) -> Result<Flicks> {
    let Opened { recording, is_recording, world, .. } = opened;
    let journal = &mut recording.journal;
    if !*is_recording {
        journal.extend_to(frame.min(journal.first() + crate::limits::RECORDED_FRAMES), world.clock().fps);
    }
    let range = || format!("there is no frame {frame}; they go from {} to {}", journal.first() + 1, journal.last());
    let real_dt = journal.real_dt(frame).ok_or_else(|| Error::input(range()))?;
    journal.start_and_replay_to(world, frame - 1)?;
    Ok(real_dt)
}

/// Runs the next frame with a `Probe`, which logs its calls, and returns the one that the arguments name.
fn chosen_call(mut world: Simulation, real_dt: Flicks, arguments: &DebugArguments) -> Result<Call> {
    let mut probe = Probe::recording();
    let has_failed = world.replay(real_dt, Some(&mut probe)).is_err();
    // A call that fails is not in the trace, and is the likeliest one to be wanted.
    let calls = probe.calls.into_iter().chain(probe.unfinished.filter(|_| has_failed));
    // Only the game's own code can be chosen. A built-in task has an empty kind.
    let calls: Vec<Call> = calls.filter(|call| call.role == Role::Game && !call.actor().kind.is_empty()).collect();
    let is_meant =
        |call: &&Call| call.actor().name == arguments.call && arguments.step.is_none_or(|step| call.step == Some(step));
    // Without `--step`, an entity's `update` is preferred to its `fixed_update`.
    calls.iter().filter(is_meant).min_by_key(|call| call.step).cloned().ok_or_else(|| {
        let hint = words::suggestion(&arguments.call, calls.iter().map(|call| call.actor().name.as_str()));
        Error::input(format!("frame {} has no such call of `{}`{hint}", arguments.frame, arguments.call))
    })
}

/// The files and lines at which the call may begin: every function of its name in the game's source, of which the first
/// to be reached is the right one. A debugger cannot find functions by name in a build that has only line tables.
fn breakpoints(world: &Simulation, call: &Call) -> Vec<(String, usize)> {
    let known = match world.code_line_of_call(call, call.writes.iter().find_map(|write| write.line)) {
        Some(CodeLine::File(place)) => files::find_source(&place.file, None).map(|file| (file, place.line)),
        _ => None,
    };
    let working_folder = std::env::current_dir().unwrap_or_default();
    let package =
        known.as_ref().and_then(|(file, _)| file.ancestors().find(|folder| folder.join("Cargo.toml").is_file()));
    let headings = ['(', '<'].map(|bracket| format!("fn {}{bracket}", world.function_name(call)));
    let mut found = Vec::new();
    for (file, text) in files::rust_files(package.unwrap_or(&working_folder)) {
        let lines = (1..).zip(text.lines()).filter(|(_, line)| headings.iter().any(|heading| line.contains(heading)));
        found.extend(lines.map(|(number, _)| (file.clone(), number)));
    }
    // A closure has no name, and begins where it is listed.
    found.extend(known.filter(|_| found.is_empty()).map(|(file, line)| (file.display().to_string(), line)));
    found
}

/// The command line that attaches gdb to `process`, and lets that run to the first of the `breakpoints`. It passes
/// `SIGSYS` on, since the sandbox that keeps a replay from writing files works through that.
fn gdb(process: u32, breakpoints: &[(String, usize)]) -> Command {
    let mut gdb = Command::new("gdb");
    gdb.args(["-q", "-p", &process.to_string(), "-ex", "handle SIGSYS nostop noprint pass"]);
    gdb.args(["-ex", "set breakpoint pending on", "-ex", "set confirm off"]);
    for (file, line) in breakpoints {
        gdb.args(["-ex", &format!("break -source '{file}' -line {line}")]);
    }
    gdb.args(["-ex", "continue", "-ex", "delete"]);
    gdb
}

/// The same for lldb.
fn lldb(process: u32, breakpoints: &[(String, usize)]) -> Command {
    let mut lldb = Command::new("lldb");
    lldb.args(["-p", &process.to_string(), "-o", "process handle SIGSYS --stop false --notify false --pass true"]);
    for (file, line) in breakpoints {
        lldb.args(["-o", &format!("breakpoint set -f '{file}' -l {line}")]);
    }
    lldb.args(["-o", "continue", "-o", "breakpoint delete --force"]);
    lldb
}

pub fn debug(arguments: &DebugArguments, game: &GameFiles) -> Result<(), Stop> {
    let mut opened = game.open_with_warnings(Some(&arguments.scene))?;
    let mut probe = Probe::recording();
    let call = opened.world.abilities().replaying(|| {
        let real_dt = play_up_to(&mut opened, arguments.frame)?;
        let call = chosen_call(opened.world.clone(), real_dt, arguments)?;
        // An inspection without a field to watch asks for a waiting copy of the process.
        probe.inspection = Some(CallInspection { call: call.id(), field: None });
        // The copy is held before the call, so it does not matter how the frame ends here.
        let _ = opened.world.replay(real_dt, Some(&mut probe));
        Ok(call)
    })?;
    let Some(InspectionResult::Held(process)) = probe.inspection_result else {
        return Err(Error::input("`debug` needs Rust code, and Linux on x86-64").into());
    };
    let breakpoints = breakpoints(&opened.world, &call);
    if breakpoints.is_empty() {
        let function = opened.world.function_name(&call);
        return Err(Error::input(format!("`fn {function}` is in no file here; run this in the game's folder")).into());
    }
    let label = call.actor().label();
    output::say(format_args!("Stopping in {label} of frame {}. The replay ends with that call.", arguments.frame));
    // Ctrl+C is for the debugger. Without the handler it would also end this process, and the replay with it.
    #[cfg(any(unix, windows))]
    let _ = signal_hook::flag::register(signal_hook::consts::SIGINT, std::sync::Arc::default());
    let mut debugger = if arguments.lldb { lldb(process, &breakpoints) } else { gdb(process, &breakpoints) };
    let program = debugger.get_program().display().to_string();
    debugger.status().map(drop).map_err(|cause| Error::input(format!("cannot start `{program}`: {cause}")).into())
}

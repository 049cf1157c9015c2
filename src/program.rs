//! `tickscope::main`, which is the whole `tickscope` program: it reads the command line, and opens the editor or
//! carries out a command on tickscope's own loop. A game calls it with its `Kinds`, the Rust types of its entities and
//! tasks.

use std::path::Path;
use std::process::ExitCode;

use clap::Parser;

use crate::cli::arguments::{self, Arguments, AttachArguments, EditorArguments, ProgramCommand};
use crate::cli::{self, GameFiles, Stop, output};
use crate::engine::Opened;
use crate::error::Error;
use crate::file_type::FileType;
use crate::sim::Kinds;
use crate::{own_loop, threads};

/// The whole `tickscope` program, knowing a game's own kinds: the editor, `attach`, `run`, `trace`, `why` and `check`.
///
/// Call it from `main`, on the main thread. The editor needs the `editor` feature.
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     tickscope::main(tickscope::Kinds::new())
/// }
/// ```
pub fn main(kinds: Kinds) -> ExitCode {
    let kinds = crate::stock::with_stock_kinds(kinds);
    if let Some(error) = arguments::mistyped_command() {
        return ExitCode::from(cli::fail(&error));
    }
    let arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(error) => return ExitCode::from(output::usage(&error)),
    };
    let outcome = match arguments.command {
        None => open_editor(&kinds, &arguments.editor, None).map(|()| 0).map_err(Stop::from),
        Some(ProgramCommand::Attach(attach)) if attach.json => list_games(&attach).map(|()| 0),
        Some(ProgramCommand::Attach(attach)) => {
            open_editor(&kinds, &arguments.editor, Some(attach)).map(|()| 0).map_err(Stop::from)
        }
        Some(ProgramCommand::OnAFile(command)) => threads::on_large_stack(|| {
            cli::hangs::start_watching();
            // The arguments of this program always name a file.
            let open = |path: Option<&Path>| {
                own_loop::open(path.unwrap_or(Path::new("")), &kinds).map(Opened::into_any_engine)
            };
            cli::carry_out(&command, &GameFiles { open: &open, recording_type: FileType::Recording })
        }),
    };
    ExitCode::from(cli::status(outcome))
}

#[cfg(all(feature = "editor", not(target_family = "wasm")))]
fn open_editor(kinds: &Kinds, editor: &EditorArguments, attach: Option<AttachArguments>) -> Result<(), Error> {
    match attach {
        Some(attach) => crate::editor::attach(kinds, attach.game),
        None => crate::editor::open(kinds, editor.scene.as_deref(), editor.paused),
    }
}

#[cfg(any(not(feature = "editor"), target_family = "wasm"))]
fn open_editor(_: &Kinds, _: &EditorArguments, attach: Option<AttachArguments>) -> Result<(), Error> {
    let instead =
        attach.map_or("`run`, `trace`, `why` and `check` work without it", |_| "attach with the stock `tickscope`");
    Err(Error::input(format!("this program was built without the `editor` feature; {instead}")))
}

/// Carries out `attach --json`, which prints a line for each running game that an editor could attach to.
#[cfg(feature = "attach")]
fn list_games(attach: &AttachArguments) -> Result<(), Stop> {
    let mut out = output::Out::lock();
    for game in crate::attach::list(&crate::attach::folder_of_user(), attach.game.as_deref())? {
        match game.map(|game| game.status) {
            Ok(status) => out.json(&serde_json::json!({
                "game": status.game, "pid": status.pid, "frame": status.frame, "paused": status.paused,
            }))?,
            Err(error) => output::note("warning", error),
        }
    }
    out.finish()
}

#[cfg(not(feature = "attach"))]
fn list_games(_: &AttachArguments) -> Result<(), Stop> {
    Err(Error::input("this program was built without the `attach` feature").into())
}

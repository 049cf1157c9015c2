//! The command line.

mod arguments;
mod attach;
mod check;
mod exit;
#[cfg(feature = "attach")]
pub mod guest;
mod json;
mod lookout;
mod naming;
mod output;
mod overwrite;
mod play;
mod run;
mod trace;
mod why;

use std::process::ExitCode;

use clap::Parser;

use crate::error::{Error, ErrorKind};
use crate::outside::sandboxed;
use crate::sim::Kinds;
use arguments::{Arguments, Command};
use exit::{BAD_INPUT, FINDINGS_OR_FAILURE, Stop};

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
        return ExitCode::from(fail(&error));
    }
    let arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(error) => return output::usage(&error),
    };
    let outcome = match arguments.command {
        None => open_editor(&kinds, &arguments.editor).map(|()| 0).map_err(Stop::from),
        Some(Command::Attach(attach)) if !attach.json => attach::open(&attach, &kinds).map(|()| 0).map_err(Stop::from),
        Some(command) => crate::threads::on_large_stack(|| {
            lookout::start();
            match command {
                Command::Run(run) => run::run(&run, &kinds).map(|()| 0),
                Command::Trace(trace) => sandboxed(|| Ok(trace::trace(&trace, &kinds)))?.map(|()| 0),
                Command::Check(check) => check::check(&check, &kinds),
                Command::Why(why) => sandboxed(|| Ok(why::why(&why, &kinds)))?.map(|()| 0),
                Command::Attach(attach) => attach::list(&attach).map(|()| 0),
            }
        }),
    };
    ExitCode::from(status(outcome))
}

fn status(outcome: Result<u8, Stop>) -> u8 {
    match outcome {
        Ok(status) => status,
        Err(Stop::PipeClosed) => 0,
        Err(Stop::Failed(error)) => fail(&error),
    }
}

/// Reports an error, and returns the exit status for it.
fn fail(error: &Error) -> u8 {
    output::note("error", error);
    if error.kind() == ErrorKind::Game { FINDINGS_OR_FAILURE } else { BAD_INPUT }
}

#[cfg(feature = "editor")]
fn open_editor(kinds: &Kinds, editor: &arguments::Editor) -> Result<(), Error> {
    crate::editor::open(kinds, editor.scene.as_deref(), editor.paused)
}

#[cfg(not(feature = "editor"))]
fn open_editor(_: &Kinds, _: &arguments::Editor) -> Result<(), Error> {
    Err(Error::input(
        "this program was built without the `editor` feature; `run`, `trace`, `why` and `check` work without it",
    ))
}

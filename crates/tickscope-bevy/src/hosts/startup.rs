//! Handles the game's startup, from before `main` to the first frame. Every replay runs all of that again, and it is
//! where games read their saves and create their files. So, unless the game is played live, this enters a sandbox that
//! discards writes before `main` begins. It also has `ask`, by which a game reads from outside, recorded or replayed
//! from then on.

use std::cell::RefCell;
use std::sync::mpsc::{self, Sender};
use std::sync::{Once, OnceLock};

use tickscope::cli::variable;
use tickscope::engine_api::{self, Answer, Answers, Asking, FrameStart};

use crate::protocol::ReplayTicket;

type UnrestrictedJob = Box<dyn FnOnce() + Send>;

/// Sends jobs to a thread that was started before the main thread entered the sandbox, and so is outside it.
static UNRESTRICTED_THREAD: OnceLock<Sender<UnrestrictedJob>> = OnceLock::new();

thread_local! {
    /// Says how `ask` is answered until the first frame.
    static ASKING: RefCell<Option<Asking>> = const { RefCell::new(None) };
}

/// Has the loader call [`prepare`] before `main`, which may write files before it comes to `wrap`.
#[expect(unsafe_code, reason = "only a link section can run code before `main`")]
#[used]
// SAFETY: the section holds pointers to C functions, and this one needs nothing that Rust sets up for `main`.
#[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func,mod_init_funcs"))]
#[cfg_attr(not(any(windows, target_vendor = "apple")), unsafe(link_section = ".init_array"))]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn before_main() {
        prepare();
    }
    before_main
};

/// Unless the game is to be played live, this puts the thread in the sandbox. Only the first call does anything.
pub fn prepare() {
    static PREPARED: Once = Once::new();
    PREPARED.call_once(|| {
        let Some(command) = variable::text() else { return };
        // With a ticket, this process is a replay. Without, it records, or runs a command that starts replays.
        let ticket = ReplayTicket::of_this_process();
        if ticket.as_ref().is_some_and(|ticket| !ticket.draws) {
            super::snapshots::prepare();
        }
        if ticket.is_some() {
            let mut answers = Answers::default();
            answers.preload(&ReplayTicket::startup_answers());
            ASKING.set(Some(Asking::replay(&answers, FrameStart::default())));
        } else if variable::is_command(&command, "record") {
            ASKING.set(Some(Asking::live()));
            return;
        }
        // A command writes its results, and a GPU driver its cache. Other replays need no thread outside the sandbox.
        if ticket.is_none_or(|ticket| ticket.draws) {
            let (jobs, inbox) = mpsc::channel::<UnrestrictedJob>();
            std::thread::spawn(move || inbox.into_iter().for_each(|job| job()));
            UNRESTRICTED_THREAD.get_or_init(|| jobs);
        }
        if let Err(error) = engine_api::enter_sandbox() {
            std::process::exit(tickscope::cli::fail(&error).into());
        }
    });
}

/// Runs `work` outside the sandbox, where it can start replays and write what the command asks for.
pub fn unrestricted<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let Some(jobs) = UNRESTRICTED_THREAD.get() else { return work() };
    let (result, outcome) = mpsc::channel();
    let _ = jobs.send(Box::new(move || _ = result.send(work())));
    // If no result comes, the thread has panicked and printed why. 101 is the exit status of a Rust panic.
    outcome.recv().unwrap_or_else(|_| std::process::exit(101))
}

/// Ends the startup, just before the first frame. In live play, it returns the answers that `ask` got during it.
pub fn finish(answers: &mut Answers) -> Vec<Answer> {
    ASKING.take().map(|asking| asking.finish(answers, FrameStart::default())).unwrap_or_default()
}

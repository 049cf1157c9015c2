//! Runs replays on sandboxed threads. A replay runs recorded game code again, and the sandbox keeps that from changing
//! files or using the network. A thread can never leave the sandbox, so a thread that also runs the live game, or
//! writes tickscope's files, hands its replays to a dedicated one.

use std::cell::{Cell, OnceCell};

use rayon_core::{ThreadPool, ThreadPoolBuilder};

use super::sandbox;
use crate::error::{Error, Result};
use crate::guard::guarded;
use crate::threads;

thread_local! {
    /// `None` until the operating system has been asked.
    static IS_SANDBOXED: Cell<Option<bool>> = const { Cell::new(None) };
    /// A pool of one thread, which can run closures that borrow. Each thread has its own, so none waits for another.
    static REPLAY_THREAD: OnceCell<Option<ThreadPool>> = const { OnceCell::new() };
}

/// Whether this code is being replayed, and not played live.
///
/// A replay's writes to files vanish and it sends nothing, with no help from the game. Ask this before an effect
/// that no sandbox can stop, such as a message to one of the game's own threads. The game's state must not depend on
/// the answer, or the replay would differ from the play.
///
/// ```
/// # let (saver, _inbox) = std::sync::mpsc::channel();
/// # let best_score = 900;
/// if !tickscope::is_replay() {
///     saver.send(best_score)?;
/// }
/// # Ok::<(), std::sync::mpsc::SendError<i32>>(())
/// ```
#[inline]
pub fn is_replay() -> bool {
    IS_SANDBOXED.get().unwrap_or_else(|| {
        let is_sandboxed = sandbox::is_sandboxed();
        IS_SANDBOXED.set(Some(is_sandboxed));
        is_sandboxed
    })
}

/// Puts this thread in the sandbox permanently.
///
/// # Errors
/// If the operating system refuses. Nothing may then be replayed.
#[doc(hidden)]
pub fn enter_sandbox() -> Result<()> {
    if !is_replay() {
        sandbox::enter().map_err(|cause| refusal(&cause))?;
        IS_SANDBOXED.set(Some(true));
    }
    Ok(())
}

/// Like [`enter_sandbox`], for the thread that shows a replay in the game's window. Outside the game's frames, it can
/// still reach the display, the sound and the terminal.
///
/// # Errors
/// If the operating system refuses.
#[doc(hidden)]
pub fn enter_sandbox_with_a_window() -> Result<()> {
    enter_sandbox()?;
    sandbox::allow_a_window().map_err(|cause| refusal(&cause))
}

fn refusal(cause: &std::io::Error) -> Error {
    Error::input(format!("cannot replay, since the system refuses the sandbox that protects your files: {cause}"))
}

/// Runs `work` in the sandbox, and waits for it. A panic in it becomes an error.
///
/// Each frame of a replay calls this by itself. Changing threads takes some microseconds, so code that replays many
/// frames calls it once around them all.
pub fn sandboxed<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let work = || sandbox::running_frames(|| guarded(work))?;
    if is_replay() {
        return work();
    }
    let start = || {
        sandbox::report_exits();
        let name = |_| "tickscope replay".into();
        ThreadPoolBuilder::new().num_threads(1).thread_name(name).stack_size(threads::STACK_BYTES).build().ok()
    };
    REPLAY_THREAD.with(|thread| match thread.get_or_init(start) {
        Some(thread) => thread.install(|| enter_sandbox().and_then(|()| work())),
        None => Err(Error::input("cannot replay, since no thread can be started")),
    })
}

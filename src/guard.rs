//! Catches a panic in game code and turns it into an `Error` with the panic's message and source location. The crate
//! runs game code through `guarded`, so that a bug in a game fails a frame and does not end the debugger.

use std::backtrace::Backtrace;
use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::error::{Error, Place, Result};

thread_local! {
    /// Whether this thread is inside `guarded`.
    static GUARDING: Cell<bool> = const { Cell::new(false) };
    /// Where the last guarded panic happened. Only the panic hook is told that, so it leaves it here.
    static PLACE: Cell<Option<Place>> = const { Cell::new(None) };
    /// `Some` while a backtrace is wanted. It holds that of the last panic.
    static BACKTRACE: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Runs `work`, and gives a panic's message and place as an error instead of printing them.
///
/// The first call wraps the panic hook. Panics elsewhere reach the old hook as before, and so do these when
/// `RUST_BACKTRACE` asks for a backtrace.
#[doc(hidden)]
pub fn guarded<T>(work: impl FnOnce() -> T) -> Result<T> {
    static HOOK: Once = Once::new();
    if !std::thread::panicking() {
        HOOK.call_once(wrap_hook);
    }
    let outer = GUARDING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    GUARDING.set(outer);
    outcome.map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Error::game(format!("panicked: {}", text.unwrap_or("no message"))).at(PLACE.take())
    })
}

/// Runs `work`, and returns the backtrace of the last panic that `guarded` caught in it. Capturing one can take a
/// second.
#[cfg(any(feature = "cli", feature = "attach"))]
pub fn with_backtrace(work: impl FnOnce()) -> Option<String> {
    BACKTRACE.set(Some(String::new()));
    work();
    BACKTRACE.take().filter(|text| !text.is_empty())
}

/// Installs a panic hook that records guarded panics silently, and passes the others to the previous hook.
fn wrap_hook() {
    let previous = panic::take_hook();
    let prints_all = cfg!(panic = "abort") || std::env::var_os("RUST_BACKTRACE").is_some_and(|value| value != "0");
    panic::set_hook(Box::new(move |info| {
        if GUARDING.get() {
            PLACE.set(info.location().map(Place::from));
            BACKTRACE.with_borrow_mut(|wanted| {
                if let Some(text) = wanted {
                    *text = Backtrace::force_capture().to_string();
                }
            });
        }
        if prints_all || !GUARDING.get() {
            previous(info);
        }
    }));
}

impl From<&panic::Location<'_>> for Place {
    fn from(location: &panic::Location<'_>) -> Self {
        Self { file: location.file().into(), line: location.line() as usize, column: location.column() as usize }
    }
}

//! Names the frame and the entity when game code hangs, overflows its stack or aborts during a command, none of which
//! can be caught as a panic can. Each thread that runs a game notes in its `CurrentCall` which task (a scheduled piece
//! of game code) or entity it is running. A watchdog thread polls those, and prints the message.

use std::sync::Arc;
#[cfg(unix)]
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::output;
use crate::sim::{CurrentCall, seconds};
use crate::words;

/// A call that takes longer than this is reported. It is far longer than a frame that can be played.
const PATIENCE: Duration = Duration::from_secs(2);
/// How often the watching thread looks.
const PERIOD: Duration = Duration::from_millis(100);

/// The address of the `CurrentCall` of a thread that is aborting, or 0 if none is.
#[cfg(unix)]
static ABORTING: AtomicUsize = AtomicUsize::new(0);

pub fn start_watching() {
    CurrentCall::watch_all_threads();
    if std::thread::Builder::new().name("tickscope hangs".into()).spawn(watch).is_ok() {
        #[cfg(unix)]
        delay_aborts();
    }
}

/// Rust ends a stack overflow with an abort. The handler holds the process up until the watching thread has named the
/// call.
#[cfg(unix)]
#[expect(unsafe_code, reason = "a stack overflow cannot be caught but by a signal handler")]
fn delay_aborts() {
    let handler = || {
        ABORTING.store(CurrentCall::address_on_this_thread(), Ordering::Relaxed);
        std::thread::sleep(5 * PERIOD);
    };
    // SAFETY: the handler reads a thread-local number that has no destructor, stores an atomic and calls `nanosleep`.
    // None of those allocates, locks or panics, so it is async-signal-safe.
    let _ = unsafe { signal_hook::low_level::register(signal_hook::consts::SIGABRT, handler) };
}

/// Describes the running call, as in "frame 30 (dt 0.0167 s), Enemy `wave#3` in `entityUpdate`". `None` between calls.
fn call(current_call: &CurrentCall) -> Option<String> {
    let [task, entity, kind] = current_call.running();
    let [_, frame, dt] = current_call.frames();
    let who = if entity.is_empty() { format!("task `{task}`") } else { format!("{kind} `{entity}` in `{task}`") };
    (!task.is_empty()).then(|| format!("frame {frame} (dt {} s), {who}", words::number(seconds(dt as i64))))
}

fn watch() {
    // `seen` has, for each thread, its frame count and its call, and since when those have stayed the same.
    let mut seen = FxHashMap::<usize, ((u64, String), Instant)>::default();
    let mut reported = Vec::new();
    loop {
        std::thread::sleep(PERIOD);
        for current_call in CurrentCall::of_all_threads() {
            let (address, Some(call)) = (Arc::as_ptr(&current_call).addr(), call(&current_call)) else { continue };
            #[cfg(unix)]
            if ABORTING.load(Ordering::Relaxed) == address {
                output::note("error", format_args!("{call}: it has overflowed the stack or aborted"));
                // Rust's own `exit` would wait for a lock that the overflowing thread holds.
                signal_hook::low_level::exit(super::exit::FINDINGS_OR_FAILURE.into());
            }
            let [frames_begun, ..] = current_call.frames();
            let now = (frames_begun, call.clone());
            let since =
                seen.get(&address).filter(|(before, _)| *before == now).map_or_else(Instant::now, |(_, since)| *since);
            seen.insert(address, (now, since));
            // A call that is merely slow is reported once, and not in every frame.
            if since.elapsed() > PATIENCE && !reported.contains(&current_call.running()) {
                reported.push(current_call.running());
                let message = format!("it has not returned after {} s; does a loop never end?", PATIENCE.as_secs());
                output::note("warning", format_args!("{call}: {message}"));
            }
        }
    }
}

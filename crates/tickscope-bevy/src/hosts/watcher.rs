//! A thread that watches the game's thread during a frame, and steps in when a system blocks or hangs.
//!
//! To be repeatable, async tasks run only between frames. So a system that starts one and blocks on it, as physics
//! engines do, would wait for ever. The watcher sees that the game's thread sleeps, and runs the tasks for it. If a
//! replay still gets no further, the watcher reports the system that hangs. It learns which system is running from the
//! `SystemProbe`, which is told of the start and end of each.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tickscope::engine_api::Actor;

use crate::instrumentation::{SystemProbe, tasks};

/// The game's thread must have slept this long before tasks of the `IoTaskPool` are run for it. Most waits are for
/// something else, and an asset that loaded during one would come sooner than it does in other replays.
const BEFORE_IO_TASKS: Duration = Duration::from_millis(100);
/// Where the OS does not say whether a thread sleeps, this long in one Bevy system counts as sleeping.
const TAKEN_FOR_ASLEEP: Duration = Duration::from_millis(20);

/// What a replay does about a system that never returns.
pub struct HangLimit {
    pub patience: Duration,
    /// Reports the system that hangs, and ends the process.
    pub give_up: Box<dyn Fn(Actor) + Send + Sync>,
}

/// What the game's thread shares with the watching thread.
struct WatcherState {
    probe: Arc<Mutex<SystemProbe>>,
    /// `None` in live play, where a slow system is left alone and computing tasks have threads of their own.
    limit: Option<HangLimit>,
    is_in_frame: AtomicBool,
    is_stopped: AtomicBool,
}

pub struct Watcher {
    state: Arc<WatcherState>,
    thread: Option<JoinHandle<()>>,
}

impl Watcher {
    pub fn new(probe: Arc<Mutex<SystemProbe>>, limit: Option<HangLimit>) -> Self {
        let state = WatcherState { probe, limit, is_in_frame: false.into(), is_stopped: false.into() };
        Self { state: Arc::new(state), thread: None }
    }

    /// Watches this thread while it runs `frame`, which must not unwind.
    pub fn during<T>(&mut self, frame: impl FnOnce() -> T) -> T {
        let thread = self.thread.get_or_insert_with(|| {
            let state = self.state.clone();
            let game_thread = GameThread::this();
            thread::spawn(move || state.watch(&game_thread))
        });
        self.state.is_in_frame.store(true, Ordering::SeqCst);
        thread.thread().unpark();
        let result = frame();
        self.state.is_in_frame.store(false, Ordering::SeqCst);
        result
    }

    /// Ends the watching thread, so that the process can be forked. The next frame starts another.
    pub fn stop(&mut self) {
        if let Some(thread) = self.thread.take() {
            self.state.is_stopped.store(true, Ordering::SeqCst);
            thread.thread().unpark();
            let _ = thread.join();
            self.state.is_stopped.store(false, Ordering::SeqCst);
        }
    }
}

/// The file in which Linux tells the state of the game's thread.
struct GameThread(Option<std::fs::File>);

impl GameThread {
    fn this() -> Self {
        Self(cfg!(target_os = "linux").then(|| std::fs::File::open("/proc/thread-self/stat").ok()).flatten())
    }

    /// Returns `None` where the OS does not tell, which is everywhere but on Linux.
    fn is_asleep(&self) -> Option<bool> {
        use std::io::{Read, Seek};
        let mut file = self.0.as_ref()?;
        let mut start = [0; 64];
        file.rewind().and_then(|()| file.read_exact(&mut start)).ok()?;
        // The state is the letter that follows the thread's name, which is in brackets.
        Some(start.get(start.iter().rposition(|byte| *byte == b')')? + 2) == Some(&b'S'))
    }
}

impl WatcherState {
    fn watch(&self, game_thread: &GameThread) {
        /// A replay may block in every frame, so each block must be seen soon.
        const PERIOD_IN_A_REPLAY: Duration = Duration::from_millis(2);
        let period = if self.limit.is_some() { PERIOD_IN_A_REPLAY } else { BEFORE_IO_TASKS / 2 };
        let mut last_seen = None;
        let mut last_progress = Instant::now();
        let mut last_awake = Instant::now();
        while !self.is_stopped.load(Ordering::SeqCst) {
            if !self.is_in_frame.load(Ordering::SeqCst) {
                thread::park();
                continue;
            }
            thread::park_timeout(period);
            let is_asleep = game_thread.is_asleep();
            // The game cannot leave its system while the probe is locked, so it goes on only once the tasks have run.
            let Some(mut probe) = self.probe.try_lock() else { continue };
            let position = (probe.frame, probe.observation.systems_run, probe.innermost);
            // Only a system that was already running at the last look can be stuck.
            let Some(index) = probe.innermost.filter(|_| last_seen.replace(position) == Some(position)) else {
                last_progress = Instant::now();
                last_awake = last_progress;
                continue;
            };
            if is_asleep.unwrap_or(last_progress.elapsed() > TAKEN_FOR_ASLEEP) {
                if self.limit.is_some() {
                    probe.systems.entries[index].waits_for_tasks = true;
                    tasks::run_computing_tasks();
                }
                if last_awake.elapsed() > BEFORE_IO_TASKS {
                    tasks::run_io_tasks();
                }
            } else {
                last_awake = Instant::now();
            }
            if let Some(limit) = self.limit.as_ref().filter(|limit| last_progress.elapsed() > limit.patience) {
                (limit.give_up)(probe.systems.entries[index].facts.actor.clone());
            }
        }
    }
}

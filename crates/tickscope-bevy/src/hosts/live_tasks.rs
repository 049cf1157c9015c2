//! Runs the tasks of the `IoTaskPool` between the frames of a game that is being recorded. The game waits for them, so
//! that each asset arrives in the same frame as it does in a replay. A task that takes long and reads no asset, such as
//! a download, is left to finish in the background.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use parking_lot::Mutex;
use tickscope::engine_api::{Answer, Answers, Asking, FrameStart};

use crate::instrumentation::{self, tasks};

/// How long the game waits for tasks that read no asset.
const PATIENCE: Duration = Duration::from_millis(200);

/// How many asset files have been opened, and how many closed. A loader keeps its file open while it works.
pub static ASSETS_OPENED: AtomicU64 = AtomicU64::new(0);
pub static ASSETS_CLOSED: AtomicU64 = AtomicU64::new(0);

#[derive(Default)]
pub struct LiveTasks {
    /// What tasks have read from outside the game through `ask`, and is not yet in the recording.
    answers: Arc<Mutex<Vec<Answer>>>,
}

impl LiveTasks {
    /// Runs the tasks that are ready before the frame that begins at `start`. Returns the answers that tasks have got
    /// from `ask` since the last call.
    pub fn run(&self, seed: u64, start: FrameStart) -> Vec<Answer> {
        /// As much as a main thread has, since a loader may need that.
        const STACK_BYTES: usize = 8 << 20;
        // Nothing is sent on this channel. It disconnects when the thread ends.
        let (alive, ended) = mpsc::channel::<()>();
        let answers = self.answers.clone();
        // If no thread can be had, the tasks wait for a later frame.
        let _ = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            let _alive = alive;
            instrumentation::seed_this_thread(seed);
            let asking = Asking::live();
            tasks::run_io_tasks();
            answers.lock().extend(asking.finish(&mut Answers::default(), start));
        });
        let files = || [&ASSETS_OPENED, &ASSETS_CLOSED].map(|count| count.load(Ordering::SeqCst));
        loop {
            let before @ [opened, closed] = files();
            let is_running = ended.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout);
            // The game goes on once the tasks are done, or no asset has been open during a whole `PATIENCE`.
            if !is_running || (opened == closed && files() == before) {
                return std::mem::take(&mut self.answers.lock());
            }
        }
    }
}

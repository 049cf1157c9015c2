//! Ends a `check` early, with the report so far, when its `--time-limit` passes or Ctrl+C is pressed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

pub struct EarlyEnd {
    deadline: Option<Instant>,
    /// Whether Ctrl+C has been pressed.
    is_interrupted: Arc<AtomicBool>,
    /// While this is set, Ctrl+C ends the program as it usually does.
    ends_the_program: Arc<AtomicBool>,
}

impl EarlyEnd {
    pub fn new(time_limit: Option<f64>) -> Self {
        let deadline = time_limit.and_then(|limit| Instant::now().checked_add(Duration::from_secs_f64(limit)));
        let own = Self { deadline, is_interrupted: Arc::default(), ends_the_program: Arc::new(true.into()) };
        // Without the handlers, Ctrl+C ends the program at once, which does no harm.
        #[cfg(any(unix, windows))]
        {
            use signal_hook::consts::SIGINT;
            let _ = signal_hook::flag::register_conditional_default(SIGINT, own.ends_the_program.clone());
            for set in [&own.is_interrupted, &own.ends_the_program] {
                let _ = signal_hook::flag::register(SIGINT, set.clone());
            }
        }
        own
    }

    pub fn has_come(&self) -> bool {
        self.is_interrupted.load(Ordering::SeqCst) || self.deadline.is_some_and(|own| Instant::now() >= own)
    }

    /// Runs `work`, during which the first Ctrl+C is only noted. A second one ends the program.
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        self.ends_the_program.store(false, Ordering::SeqCst);
        let result = work();
        self.ends_the_program.store(true, Ordering::SeqCst);
        result
    }
}

//! Ends `tickscope check` early when its `--time-limit` passes or Ctrl+C is pressed. A check can take minutes, so it
//! polls `has_come` and stops with a report of what it has found so far, where Ctrl+C would otherwise lose it all.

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
        let end = Self { deadline, is_interrupted: Arc::default(), ends_the_program: Arc::new(true.into()) };
        // Without the handlers, Ctrl+C ends the program at once, which does no harm.
        #[cfg(any(unix, windows))]
        {
            use signal_hook::consts::SIGINT;
            // Handlers run in this order, so a Ctrl+C that is let through sets the flag that makes the next one fatal.
            let _ = signal_hook::flag::register_conditional_default(SIGINT, end.ends_the_program.clone());
            for flag in [&end.is_interrupted, &end.ends_the_program] {
                let _ = signal_hook::flag::register(SIGINT, flag.clone());
            }
        }
        end
    }

    pub fn has_come(&self) -> bool {
        self.is_interrupted.load(Ordering::SeqCst) || self.deadline.is_some_and(|time| Instant::now() >= time)
    }

    /// Runs `work`, during which the first Ctrl+C is only noted. A second one ends the program.
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        self.ends_the_program.store(false, Ordering::SeqCst);
        let result = work();
        self.ends_the_program.store(true, Ordering::SeqCst);
        result
    }
}

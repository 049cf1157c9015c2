//! Notices game code that does not return, and names it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::engine::History;
use crate::sim::{CurrentCall, guarded};
use crate::threads;

/// A call that takes longer than this is not merely slow.
const PATIENCE: Duration = Duration::from_secs(2);

/// A call that has not returned.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stuck {
    pub task: String,
    /// Empty in a task's own call, and until it is known.
    pub entity: String,
    /// The entity's.
    pub kind: String,
    pub seconds: u64,
}

/// A current call, and since when it has named the same call.
struct Watched {
    current_call: Arc<CurrentCall>,
    names: [String; 3],
    since: Instant,
}

impl Watched {
    fn new(current_call: Arc<CurrentCall>) -> Self {
        Self { current_call, names: Default::default(), since: Instant::now() }
    }

    /// `moved` is true if the thread is known to have got further, whatever its current call says.
    fn look(&mut self, moved: bool) {
        let names = self.current_call.running();
        if moved || names[..2] != self.names[..2] {
            (self.names, self.since) = (names, Instant::now());
        }
    }

    fn stuck(&self) -> Option<Stuck> {
        let ([task, entity, kind], waited) = (self.names.clone(), self.since.elapsed());
        (waited > PATIENCE && !(task.is_empty() && entity.is_empty())).then_some(Stuck {
            task,
            entity,
            kind,
            seconds: waited.as_secs(),
        })
    }
}

pub struct Watchdog {
    simulation: Watched,
    pulse: Arc<AtomicU64>,
    last_pulse: u64,
    /// Where the simulation names only tasks: the same frames on another thread, which names entities too.
    rerun: Option<Watched>,
}

impl Watchdog {
    pub fn new(current_call: Arc<CurrentCall>, pulse: Arc<AtomicU64>) -> Self {
        Self { simulation: Watched::new(current_call), pulse, last_pulse: 0, rerun: None }
    }

    /// `entities` is how many the game had when it was last heard from.
    pub fn look(&mut self, is_working: bool, history: &History, entities: usize) {
        let pulse = self.pulse.load(Ordering::Relaxed);
        self.simulation.look(std::mem::replace(&mut self.last_pulse, pulse) != pulse || !is_working);
        match (self.simulation.stuck(), &mut self.rerun) {
            (None, _) => self.rerun = None,
            (Some(_), Some(rerun)) => rerun.look(false),
            (Some(call), None) if call.entity.is_empty() && entities > CurrentCall::MOST_ENTITIES_NAMED => {
                self.rerun = Some(Watched::new(rerun(history.clone())));
            }
            (Some(_), None) => {}
        }
    }

    pub fn stuck(&self) -> Option<Stuck> {
        let call = self.simulation.stuck()?;
        let named = self.rerun.as_ref().and_then(Watched::stuck).filter(|again| again.task == call.task);
        Some(Stuck { seconds: call.seconds, ..named.unwrap_or(call) })
    }
}

/// Replays from the last keyframe, which is before any frame that has never ended.
fn rerun(history: History) -> Arc<CurrentCall> {
    let current_call = Arc::<CurrentCall>::default();
    let own = current_call.clone();
    // Without the thread, the call is still named by its task.
    let _ = threads::builder("rerun").spawn(move || {
        let _ = guarded(|| {
            let Ok(mut world) = history.world_at(history.keyframe_for(u64::MAX)) else { return };
            let watch = Arc::downgrade(&own);
            world.watch_mut().current_call = Some(own);
            world.set_drawing(true);
            // The world's own reference is the last once the watchdog has let go.
            while watch.strong_count() > 1 && history.journal().replay(&mut world, None) == Ok(true) {}
            watch.upgrade().inspect(|current_call| current_call.clear());
        });
    });
    current_call
}

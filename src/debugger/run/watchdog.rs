//! Notices game code that hangs the debugger's simulation thread, as an endless loop in an `update` does, and names the
//! task or entity whose code it is, so that the editor can say more than "not responding".
//!
//! The game's loop writes who is running to a shared `CurrentCall`. The `Host` polls that from outside the thread, and
//! a call that stays the same for two seconds is reported as stuck.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::engine::History;
use crate::sim::{CurrentCall, guarded};
use crate::threads;

/// A call that takes longer than this is reported as stuck.
const PATIENCE: Duration = Duration::from_secs(2);

/// A call that has not returned.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stuck {
    pub task: String,
    /// The entity's name. It is empty in a task's own call, and until it is known.
    pub entity: String,
    /// The entity's type.
    pub kind: String,
    pub seconds: u64,
}

/// One thread's record of its running call, and how long that has named the same call.
struct CallTimer {
    current_call: Arc<CurrentCall>,
    /// The task, the entity and the entity's type.
    names: [String; 3],
    since: Instant,
}

impl CallTimer {
    fn new(current_call: Arc<CurrentCall>) -> Self {
        Self { current_call, names: Default::default(), since: Instant::now() }
    }

    /// Reads the running call, and restarts the timer if it has changed or if the thread is known to have `moved` on.
    fn look(&mut self, moved: bool) {
        let names = self.current_call.running();
        if moved || names[..2] != self.names[..2] {
            self.names = names;
            self.since = Instant::now();
        }
    }

    fn stuck(&self) -> Option<Stuck> {
        let [task, entity, kind] = self.names.clone();
        let waited = self.since.elapsed();
        let is_stuck = waited > PATIENCE && !(task.is_empty() && entity.is_empty());
        is_stuck.then_some(Stuck { task, entity, kind, seconds: waited.as_secs() })
    }
}

pub struct Watchdog {
    simulation: CallTimer,
    /// A counter that the simulation thread raises with every piece of work.
    heartbeat: Arc<AtomicU64>,
    last_heartbeat: u64,
    /// To save time in a large game, the simulation thread records only the running task, and not the entity. After a
    /// hang, this watches a replay of the same frames on another thread, which records entities too.
    rerun: Option<CallTimer>,
}

impl Watchdog {
    pub fn new(current_call: Arc<CurrentCall>, heartbeat: Arc<AtomicU64>) -> Self {
        Self { simulation: CallTimer::new(current_call), heartbeat, last_heartbeat: 0, rerun: None }
    }

    /// Checks on the thread. `entities` is how many the game had in the last snapshot.
    pub fn look(&mut self, is_working: bool, history: &History, entities: usize) {
        let heartbeat = self.heartbeat.load(Ordering::Relaxed);
        self.simulation.look(std::mem::replace(&mut self.last_heartbeat, heartbeat) != heartbeat || !is_working);
        match (self.simulation.stuck(), &mut self.rerun) {
            (None, _) => self.rerun = None,
            (Some(_), Some(rerun)) => rerun.look(false),
            (Some(call), None) if call.entity.is_empty() && entities > CurrentCall::MOST_ENTITIES_NAMED => {
                self.rerun = Some(CallTimer::new(rerun(history.clone())));
            }
            (Some(_), None) => {}
        }
    }

    pub fn stuck(&self) -> Option<Stuck> {
        let call = self.simulation.stuck()?;
        let named = self.rerun.as_ref().and_then(CallTimer::stuck).filter(|again| again.task == call.task);
        Some(Stuck { seconds: call.seconds, ..named.unwrap_or(call) })
    }
}

/// Replays from the last keyframe on a new thread, so as to hang in the same call. Returns that thread's record of its
/// running call.
fn rerun(history: History) -> Arc<CurrentCall> {
    let current_call = Arc::<CurrentCall>::default();
    let for_thread = current_call.clone();
    // Without the thread, the call is still named by its task.
    let _ = threads::builder("rerun").spawn(move || {
        let _ = guarded(|| {
            let Ok(mut world) = history.world_at(history.keyframe_for(u64::MAX)) else { return };
            let watch = Arc::downgrade(&for_thread);
            world.output_mut().current_call = Some(for_thread);
            world.set_drawing(true);
            // The replay ends once the watchdog has dropped its reference, which leaves only the world's.
            while watch.strong_count() > 1 && history.journal().replay(&mut world, None) == Ok(true) {}
            watch.upgrade().inspect(|current_call| current_call.clear());
        });
    });
    current_call
}

//! `Worker`, a background thread that computes one value and caches it. Some of the editor's panels need a replay of
//! the game, which would stall the thread that runs it. So each has a worker, which is asked again for every snapshot
//! with a *key* that says what the value depends on, such as a frame number. The panel shows the last result until a
//! new one comes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};

use crate::check::Progress;
use crate::debugger::run::session::Session;
use crate::engine::History;
use crate::error::{Error, Result};
use crate::threads;

type Work<T> = Box<dyn FnOnce(&Progress) -> Result<T> + Send>;

/// How soon a worker should start on a new key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Urgency {
    /// Work starts as soon as possible, and work on any other key is cancelled.
    Now,
    /// Work under way finishes, and the worker rests before it starts again. This is for a running game, where the key
    /// changes with every frame.
    Patient,
}

/// The channels to a worker's thread and back.
type Channels<T> = (Sender<(Work<T>, Arc<Progress>)>, Receiver<Result<T>>);

fn start_thread<T: Send + 'static>(session: &Session) -> Channels<T> {
    let (requests, inbox) = crossbeam_channel::unbounded::<(Work<T>, Arc<Progress>)>();
    let (outbox, results) = crossbeam_channel::unbounded();
    let finished = session.worker_finished.clone();
    let abilities = session.history.abilities();
    // Without a thread the channels close, and `want` gives that as its result.
    let _ = threads::builder("panel worker").spawn(move || {
        for (work, progress) in inbox {
            let _ = outbox.send(abilities.replaying(|| work(&progress)));
            let _ = finished.try_send(());
        }
    });
    (requests, results)
}

struct PendingWork<K> {
    key: K,
    progress: Arc<Progress>,
    began: Instant,
}

/// Computes a `T` on its own thread and keeps the last result. The key `K` says what the value depends on.
pub struct Worker<K, T> {
    /// The thread is started for the first piece of work.
    thread: Option<Channels<T>>,
    pending: Option<PendingWork<K>>,
    done: Option<(K, Result<Arc<T>>)>,
    /// The time before which patient work does not start.
    rests_until: Instant,
}

impl<K, T> Default for Worker<K, T> {
    fn default() -> Self {
        Self { thread: None, pending: None, done: None, rests_until: Instant::now() }
    }
}

impl<K: PartialEq, T: Send + 'static> Worker<K, T> {
    /// Takes in a finished result. True if there was one.
    pub fn collect(&mut self) -> bool {
        /// To leave the cores to the game, patient work rests at least this long, and `REST_PER_WORK` times as long as
        /// it took.
        const LEAST_REST: Duration = Duration::from_millis(200);
        const REST_PER_WORK: u32 = 6;
        let Some(result) = self.thread.as_ref().and_then(|(_, results)| results.try_recv().ok()) else { return false };
        let Some(pending) = self.pending.take().filter(|pending| !pending.progress.is_cancelled()) else {
            return false;
        };
        self.rests_until = Instant::now() + LEAST_REST.max(pending.began.elapsed() * REST_PER_WORK);
        self.done = Some((pending.key, result.map(Arc::new)));
        true
    }

    /// Starts work on the value for `key`, unless that is known, or the worker is busy or resting; so call it again
    /// until the value comes. `prepare` makes the job. It runs on this thread, and only if work is to start.
    pub fn want<W>(&mut self, session: &Session, key: K, urgency: Urgency, prepare: impl FnOnce() -> W)
    where
        W: FnOnce(&Progress) -> Result<T> + Send + 'static,
    {
        if let Some(pending) = &self.pending {
            if urgency == Urgency::Now && pending.key != key {
                pending.progress.cancel();
            }
            return;
        }
        if self.key() == Some(&key) || (urgency == Urgency::Patient && Instant::now() < self.rests_until) {
            return;
        }
        let progress = Arc::new(Progress::default());
        let (requests, _) = self.thread.get_or_insert_with(|| start_thread(session));
        match requests.send((Box::new(prepare()), progress.clone())) {
            Ok(()) => self.pending = Some(PendingWork { key, progress, began: Instant::now() }),
            Err(_) => self.done = Some((key, Err(Error::game("no thread could be started")))),
        }
    }

    /// Like `want`, for `work` that needs only a copy of the session's history.
    pub fn want_replay<W>(&mut self, session: &Session, key: K, urgency: Urgency, work: W)
    where
        W: FnOnce(&History, &Progress) -> Result<T> + Send + 'static,
    {
        self.want(session, key, urgency, || {
            let history = session.history.clone();
            move |progress: &Progress| work(&history, progress)
        });
    }

    /// The key of the last result.
    pub fn key(&self) -> Option<&K> {
        self.done.as_ref().map(|(key, _)| key)
    }

    pub fn result(&self) -> Option<&Result<Arc<T>>> {
        self.done.as_ref().map(|(_, result)| result)
    }

    /// The last value, if its key is one that `fits`.
    pub fn value_if(&self, fits: impl FnOnce(&K) -> bool) -> Option<Arc<T>> {
        self.done.as_ref().filter(|(key, _)| fits(key)).and_then(|(_, result)| result.clone().ok())
    }
}

impl<K, T> Worker<K, T> {
    pub fn progress(&self) -> Option<&Arc<Progress>> {
        self.pending.as_ref().map(|pending| &pending.progress)
    }

    pub fn is_busy(&self) -> bool {
        self.pending.is_some()
    }

    /// Cancels any work, and forgets the last result.
    pub fn reset(&mut self) {
        self.progress().inspect(|progress| progress.cancel());
        self.done = None;
    }
}

impl<K, T> Drop for Worker<K, T> {
    fn drop(&mut self) {
        self.reset();
    }
}

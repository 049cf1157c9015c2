//! A connection to one OS process that replays the game, and to which requests are sent. On Linux each copy of the game
//! is a fork, so a process has one state of it. Windows cannot fork, so there a process keeps many states as memory
//! snapshots, and `resume` tells it which to restore before a request.

use std::cell::RefCell;
use std::io::ErrorKind;
use std::process::Child;

use parking_lot::{Mutex, ReentrantMutex, ReentrantMutexGuard};
use serde::de::DeserializeOwned;
use tickscope::engine_api::{Error, Result};

use super::cores;
use super::launcher::PATIENCE;
use crate::protocol::{Connection, ReplayRequest, SnapshotId, SnapshotRequest};

/// How the process was made.
pub enum ProcessHandle {
    /// It was started as a child of this process.
    Started(Child),
    /// It was forked from another replay, and has this process id.
    Forked(u32),
}

pub struct ReplayProcess {
    /// Which of a check's worker threads it was started for.
    pub worker: usize,
    inner: ReentrantMutex<RefCell<ProcessState>>,
    /// The snapshots that are no longer needed, and that the process has yet to be told of.
    unneeded: Mutex<Vec<SnapshotId>>,
}

pub struct ProcessState {
    connection: Connection,
    handle: ProcessHandle,
    /// The core that the process was last pinned to.
    core: Option<usize>,
    /// The state that is running.
    running: SnapshotId,
    /// Why the process no longer answers, once it has hung or died.
    loss: Option<Error>,
}

impl ReplayProcess {
    pub fn new(connection: Connection, handle: ProcessHandle) -> Self {
        let inner = ProcessState { connection, handle, core: None, running: SnapshotId::default(), loss: None };
        Self { worker: cores::worker().unwrap_or(0), inner: RefCell::new(inner).into(), unneeded: Mutex::default() }
    }

    /// No other thread can use the process for as long as the result is kept.
    pub fn hold(&self) -> ReentrantMutexGuard<'_, RefCell<ProcessState>> {
        self.inner.lock()
    }

    /// Sends a request that has no reply. If that fails, the next `ask` reports it.
    pub fn tell(&self, request: &ReplayRequest) {
        let _ = self.hold().borrow_mut().connection.send(request);
    }

    /// Sends a request and waits for the reply. After one failure, every later call returns the same error.
    pub fn ask<T: DeserializeOwned>(&self, request: &ReplayRequest) -> Result<T> {
        let inner = self.hold();
        let inner = &mut *inner.borrow_mut();
        if let Some(loss) = &inner.loss {
            return Err(loss.clone());
        }
        let id = match &inner.handle {
            ProcessHandle::Started(child) => child.id(),
            ProcessHandle::Forked(id) => *id,
        };
        cores::follow_this_thread(id, &mut inner.core);
        inner.connection.send(request).and_then(|()| inner.connection.receive()).map_err(|cause| {
            let what = if matches!(cause.kind(), ErrorKind::TimedOut | ErrorKind::WouldBlock) {
                kill(id);
                format!("the game has not returned after {} s", PATIENCE.as_secs())
            } else {
                "the game has ended its process".into()
            };
            inner.loss.insert(Error::game(what)).clone()
        })
    }

    /// Whether the process has hung or died.
    pub fn is_lost(&self) -> bool {
        self.hold().borrow().loss.is_some()
    }

    /// Notes that the process has reported a hang and exited, so that later requests fail with `why`.
    pub fn lose(&self, why: Option<Error>) {
        self.hold().borrow_mut().loss = why;
    }

    /// Copies the snapshot `of`, or restores it if `copy_as` is `None`. It also passes on which ones can be freed.
    fn ask_about_snapshots(&self, of: SnapshotId, copy_as: Option<SnapshotId>) -> bool {
        let forget = std::mem::take(&mut *self.unneeded.lock());
        let running = self.hold().borrow().running;
        // The running state is dropped only when another takes its place.
        if forget.contains(&running) {
            self.forget(running);
        }
        self.ask(&ReplayRequest::Snapshots(SnapshotRequest { of, copy_as, forget })).unwrap_or(false)
    }

    /// Has the process keep a copy of the state `of` as `new`. Returns whether it could.
    pub fn copy(&self, of: SnapshotId, new: SnapshotId) -> bool {
        self.ask_about_snapshots(of, Some(new))
    }

    /// Makes `state` the one that is running. Returns false if it is gone, as when another state has ended the process.
    pub fn resume(&self, state: SnapshotId) -> bool {
        let inner = self.hold();
        let is_running = inner.borrow().running == state;
        let is_resumed = is_running || self.ask_about_snapshots(state, None);
        if is_resumed {
            inner.borrow_mut().running = state;
        }
        is_resumed
    }

    /// Marks a snapshot as unneeded. The process frees it at the next request about snapshots.
    pub fn forget(&self, state: SnapshotId) {
        self.unneeded.lock().push(state);
    }
}

#[cfg(target_os = "linux")]
fn kill(id: u32) {
    if let Some(id) = i32::try_from(id).ok().and_then(rustix::process::Pid::from_raw) {
        let _ = rustix::process::kill_process(id, rustix::process::Signal::KILL);
    }
}

#[cfg(not(target_os = "linux"))]
fn kill(_: u32) {}

impl Drop for ProcessState {
    /// Kills a process that was started here. A fork exits by itself once its connection closes.
    fn drop(&mut self) {
        if let ProcessHandle::Started(child) = &mut self.handle {
            let _ = (child.kill(), child.wait());
        }
    }
}

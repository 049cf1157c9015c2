//! The editor's run, for a game on another engine. All that it shows is a replay, which follows a live game or plays a
//! recording.

mod questions;
mod showing;
mod viewer;

use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender};

use super::{Command, News, Run, Snapshot};
use crate::error::{Error, Result};
use crate::subject::{Guest, Leash};
use crate::threads;
use viewer::{Outlet, Viewer};

/// Dropping it lets a live game go on, and ends the thread without waiting for it.
pub struct GuestHost {
    commands: Sender<Command>,
    news: Receiver<News>,
    snapshots: Receiver<Snapshot>,
    leash: Option<Arc<dyn Leash>>,
}

impl GuestHost {
    pub fn start(guest: Arc<dyn Guest>, wake: impl Fn() + Send + Sync + 'static) -> Result<Self> {
        let ((commands, inbox), (told, news)) = (crossbeam_channel::unbounded(), crossbeam_channel::unbounded());
        let ((shown, snapshots), leash) = (crossbeam_channel::bounded(1), guest.leash());
        let outlet = Outlet { news: told, snapshots: shown, unread: snapshots.clone(), wake: Box::new(wake) };
        let thread = threads::builder("tickscope viewer").spawn(move || Viewer::new(guest, outlet).run(&inbox));
        thread.map_err(|cause| Error::game(format!("cannot start a thread: {cause}")))?;
        Ok(Self { commands, news, snapshots, leash })
    }
}

impl Run for GuestHost {
    fn send(&mut self, command: Command) {
        let _ = self.commands.send(command);
    }

    fn poll(&mut self) -> Vec<News> {
        // The snapshot comes first, so that all that was told before it is taken in with it.
        let snapshot = self.snapshots.try_recv().ok().map(|snapshot| News::Snapshot(Arc::new(snapshot)));
        self.news.try_iter().take(self.news.len()).chain(snapshot).collect()
    }
}

impl Drop for GuestHost {
    fn drop(&mut self) {
        self.leash.iter().for_each(|leash| leash.hold_after(None));
    }
}

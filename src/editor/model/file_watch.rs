//! Notices when another program saves the open file, so that the editor can reload it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::files::stamp;

const INTERVAL: Duration = Duration::from_millis(250);

/// Polls one file from its own thread, so that a paused window need not wake to do it. The thread ends when this is
/// dropped.
pub struct FileWatch {
    pub path: PathBuf,
    changed: Arc<AtomicBool>,
}

impl FileWatch {
    pub fn new(path: &Path, ctx: &egui::Context) -> Self {
        let changed = Arc::new(AtomicBool::new(false));
        let flag = Arc::downgrade(&changed);
        let watched = path.to_owned();
        let ctx = ctx.clone();
        let mut reported = stamp(path);
        // Without the thread, a change is still noticed when saving.
        let _ = std::thread::Builder::new().name("file watch".into()).spawn(move || {
            let mut previous = reported;
            while let Some(flag) = flag.upgrade() {
                let current = stamp(&watched);
                // A stamp is the modification time and the length. It must hold for two polls, since a file that is
                // still changing may be half written.
                if current == previous && current != reported && current.is_some() {
                    reported = current;
                    flag.store(true, Ordering::Relaxed);
                    ctx.request_repaint();
                }
                previous = current;
                std::thread::sleep(INTERVAL);
            }
        });
        Self { path: path.into(), changed }
    }

    /// Whether the file has changed since the last call.
    pub fn take_change(&self) -> bool {
        self.changed.swap(false, Ordering::Relaxed)
    }
}

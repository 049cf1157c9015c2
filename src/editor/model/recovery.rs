//! Keeps unsaved edits on disk as a draft, which the editor offers to recover at the next start after a crash.
//!
//! Each editor holds a lock beside its draft. The operating system releases it when the process ends, however it ends,
//! so a draft whose lock is free was left by a crash.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use super::document::{Document, Draft};
use super::pending_scripts::PendingScripts;
use super::ron_file;
use crate::error::Result;
use crate::scene::{Scene, VERSION};

/// This editor's draft file, and the lock that marks it as in use.
pub struct Recovery {
    file: PathBuf,
    lock: Option<File>,
    /// The scene and the typed scripts that the draft holds, and when it was written.
    written: Option<(Arc<Scene>, PendingScripts, Instant)>,
}

fn lock_path(draft: &Path) -> PathBuf {
    draft.with_extension("lock")
}

/// Deletes a draft and its lock file.
pub fn forget(draft: &Path) {
    let _ = fs::remove_file(draft);
    let _ = fs::remove_file(lock_path(draft));
}

/// The latest draft in `folder` that no running editor owns.
pub fn orphan(folder: &Path) -> Option<Draft> {
    let is_owned = |draft: &Path| {
        File::open(lock_path(draft)).is_ok_and(|lock| matches!(lock.try_lock(), Err(TryLockError::WouldBlock)))
    };
    let mut orphans = ron_file::list(folder).into_iter().rev().filter(|file| !is_owned(file));
    orphans.find_map(|file| Some(Draft { file: file.clone(), ..ron_file::read(&file).ok()? }))
}

impl Recovery {
    pub fn new(folder: &Path) -> Self {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        Self { file: folder.join(format!("{now}-{}.ron", std::process::id())), lock: None, written: None }
    }

    /// Writes the draft if the document has changed, and removes it once nothing is unsaved.
    pub fn update(&mut self, ctx: &egui::Context, document: &Document, pending_scripts: &PendingScripts) -> Result<()> {
        /// The least time between writes while only script text changes, so that typing does not wait for the disk.
        const TYPING_INTERVAL: Duration = Duration::from_millis(500);
        if !document.has_unsaved(pending_scripts) {
            self.clear();
            return Ok(());
        }
        if let Some((scene, typed, since)) = &self.written
            && Arc::ptr_eq(scene, document.scene())
        {
            if typed == pending_scripts {
                return Ok(());
            }
            if let Some(wait) = TYPING_INTERVAL.checked_sub(since.elapsed()) {
                ctx.request_repaint_after(wait);
                return Ok(());
            }
        }
        self.written = Some((document.scene().clone(), pending_scripts.clone(), Instant::now()));
        let draft = Draft {
            version: VERSION,
            title: document.title.clone(),
            path: document.path.clone().filter(|path| path.to_str().is_some()),
            on_disk: document.on_disk,
            text: document.scene().to_text()?,
            pending_scripts: pending_scripts.clone(),
            file: PathBuf::new(),
        };
        ron_file::write(&self.file, &draft)?;
        if self.lock.is_none() {
            self.lock = File::create(lock_path(&self.file)).ok().filter(|lock| lock.try_lock().is_ok());
        }
        Ok(())
    }

    /// Deletes this editor's draft, if it has written one.
    pub fn clear(&mut self) {
        if self.written.take().is_some() {
            self.lock = None;
            forget(&self.file);
        }
    }
}

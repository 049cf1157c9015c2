//! Names, locks and cleans up the files that the flight recorder keeps beside its recording's path. No run of the game
//! replaces a file that another has left or is still writing.
//!
//! Each running game keeps its recording so far in a *partial* file, in case it is killed: `PATH.partial`, or
//! `PATH.2.partial` and so on while other games record to the same path. Each crash is kept in a file too:
//! `PATH.crashed`, `PATH.2.crashed` and so on.

use std::cmp::Reverse;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::file_type::FileType;
use crate::words;

const PARTIAL: &str = "partial";
const CRASHED: &str = "crashed";

/// The most crash files that are kept. A run that is ended with Ctrl+C cannot be told from one that aborts, so there
/// must be room for many.
const MOST_CRASHES: usize = 100;
/// The limit on the total size of one path's crash files. It holds a dozen of the largest recordings that the
/// recorder's own budget allows.
const MOST_CRASH_BYTES: u64 = 1 << 30;

/// `PATH.ENDING` for number 1, and `PATH.N.ENDING` for the rest. The ending stays last because the editor recognises
/// the files that it can open by that.
fn numbered(path: &Path, number: u32, ending: &str) -> PathBuf {
    path.with_added_extension(if number == 1 { ending.to_owned() } else { format!("{number}.{ending}") })
}

/// The numbers of the files with this ending that exist, in order.
fn numbers(path: &Path, ending: &str) -> Vec<u32> {
    let entries = path.parent().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten();
    let number_of = |file: PathBuf| {
        let written = Path::new(file.file_stem()?).extension().and_then(|number| number.to_str()?.parse().ok());
        [Some(1), written].into_iter().flatten().find(|number| numbered(path, *number, ending) == file)
    };
    let mut numbers: Vec<u32> = entries.filter_map(|entry| number_of(entry.path())).collect();
    numbers.sort_unstable();
    numbers
}

/// Refuses a file that holds anything but a recording.
pub fn check_replaceable(path: &Path) -> Result<()> {
    match FileType::at(path) {
        None | Some(FileType::Recording) => Ok(()),
        Some(other) => Err(Error::io("write", path, format_args!("it is {other}, so it is left as it is"))),
    }
}

/// Creates the first free crash file, has `fill` write it, and returns its path. Old crashes are removed if there are
/// then too many.
pub fn keep_crash(path: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let mut number = 1;
    // Creating the file reserves its name, even against a game that crashes at the same moment.
    while let Err(cause) = File::create_new(numbered(path, number, CRASHED)) {
        if cause.kind() != io::ErrorKind::AlreadyExists {
            return Err(Error::io("write", &numbered(path, number, CRASHED), cause));
        }
        number += 1;
    }
    let crashed = numbered(path, number, CRASHED);
    if let Err(error) = fill(&crashed) {
        let _ = fs::remove_file(&crashed);
        return Err(error);
    }
    remove_oldest_crashes(path, &crashed);
    Ok(crashed)
}

/// Removes the oldest crash files until the rest are within the limits. `newest` stays, however large it is.
fn remove_oldest_crashes(path: &Path, newest: &Path) {
    let mut crashes: Vec<(PathBuf, fs::Metadata)> = numbers(path, CRASHED)
        .into_iter()
        .map(|number| numbered(path, number, CRASHED))
        .filter(|file| FileType::at(file) == Some(FileType::Recording))
        .filter_map(|file| fs::metadata(&file).ok().map(|metadata| (file, metadata)))
        .collect();
    // Sort the newest first. The sort is stable, so of two equal times the higher number counts as the newer.
    crashes.reverse();
    crashes.sort_by_key(|(file, metadata)| (file != newest, Reverse(metadata.modified().ok())));
    let mut bytes = 0;
    for (newer_count, (file, metadata)) in crashes.iter().enumerate() {
        bytes += metadata.len();
        let fits = newer_count < MOST_CRASHES && bytes <= MOST_CRASH_BYTES;
        if !fits && file != newest && fs::remove_file(file).is_ok() {
            words::warn(&format_args!(
                "removed {}, the oldest crash, to stay within {MOST_CRASHES} crashes and {} GB",
                file.display(),
                MOST_CRASH_BYTES >> 30
            ));
        }
    }
}

/// The exclusive right to one partial file's name, until this is dropped or the process dies.
///
/// The lock is on a hidden file of its own. The partial file is replaced now and then, and on Windows a lock on it
/// would keep others from reading it.
pub struct Claim {
    path: PathBuf,
    number: u32,
    lock: File,
}

fn lock_file_of(partial: &Path) -> PathBuf {
    let mut name = std::ffi::OsString::from(".");
    name.push(partial.file_name().unwrap_or_default());
    partial.with_file_name(name).with_added_extension("lock")
}

impl Claim {
    /// Claims the first partial file's name that no running game has. Before that, the partial files that dead games
    /// have left are renamed as crashes.
    pub fn first_free(path: &Path) -> Result<Self> {
        for number in numbers(path, PARTIAL) {
            drop(Self::take(path, number));
        }
        let mut number = 1;
        loop {
            if let Some(claim) = Self::take(path, number)? {
                return Ok(claim);
            }
            number += 1;
        }
    }

    /// Claims `PATH.partial`, if this claim is on a numbered file and that name has become free.
    pub fn try_unnumbered(&self) -> Option<Self> {
        if self.number == 1 { None } else { Self::take(&self.path, 1).ok().flatten() }
    }

    pub fn partial(&self) -> PathBuf {
        numbered(&self.path, self.number, PARTIAL)
    }

    /// Claims the partial file with this number. Returns `None` if a running game has it, or if a file of that name is
    /// not a recording. A partial file that a dead game has left is renamed as a crash.
    fn take(path: &Path, number: u32) -> Result<Option<Self>> {
        let partial = numbered(path, number, PARTIAL);
        if partial.is_dir() || check_replaceable(&partial).is_err() {
            return Ok(None);
        }
        let failed = |cause: io::Error| Error::io("write", &partial, cause);
        let lock =
            File::options().create(true).write(true).truncate(false).open(lock_file_of(&partial)).map_err(failed)?;
        // A file system that has no locks gives another error, and recording there is better than not. A lock
        // file that is not empty has just been removed by its owner; see `drop`.
        if matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) || lock.metadata().map_err(failed)?.len() > 0 {
            return Ok(None);
        }
        let claim = Self { path: path.to_owned(), number, lock };
        if partial.exists() {
            let rename = |crashed: &Path| {
                crate::files::rename(&partial, crashed).map_err(|cause| Error::io("write", crashed, cause))
            };
            let crashed = keep_crash(path, rename)?;
            words::warn(&format_args!(
                "an earlier run did not end cleanly; its recording is now {}",
                crashed.display()
            ));
        }
        Ok(Some(claim))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // Another game may have opened the lock file just before its removal. A length above 0 tells that game that its
        // lock is on a removed file, and is worthless.
        if fs::remove_file(lock_file_of(&self.partial())).is_ok() {
            let _ = self.lock.set_len(1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files;

    fn crash(path: &Path, nth: usize) -> PathBuf {
        keep_crash(path, |file| files::write(file, format!("Recording(version: 2) // {nth}").as_bytes())).unwrap()
    }

    #[test]
    fn only_the_oldest_crashes_give_way_and_never_a_file_of_another_sort() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("r.ron");
        let notes = numbered(&path, 1, CRASHED);
        fs::write(&notes, "my notes").unwrap();
        let crashes: Vec<PathBuf> = (0..=MOST_CRASHES).map(|nth| crash(&path, nth)).collect();
        assert!(!crashes[0].exists() && crashes[1..].iter().all(|file| file.exists()));

        let large = |file: &Path| {
            let mut file = File::create(file).unwrap();
            io::Write::write_all(&mut file, b"Recording(version: 2)").unwrap();
            file.set_len(MOST_CRASH_BYTES + 1).unwrap();
            Ok(())
        };
        assert_eq!(keep_crash(&path, large).unwrap(), crashes[0]);
        assert_eq!(numbers(&path, CRASHED), [1, 2]);
        assert_eq!(fs::read_to_string(notes).unwrap(), "my notes");
    }
}

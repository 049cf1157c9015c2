//! Reads and writes the project's text files, such as scenes, saves and recordings. Reading accepts UTF-8 or UTF-16
//! with any line ends. Writing goes through a temporary file, so that a failure leaves the old file whole. It also
//! finds a game's Rust source files, so that reports can quote them.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use crate::error::{Error, Place, Result};
use crate::{limits, words};

/// The line ends that a file was saved with, so that saving it again keeps them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LineEnds {
    crlf: bool,
}

#[doc(hidden)]
impl LineEnds {
    /// Encodes `text` with these line ends, as UTF-8 without a byte order mark.
    pub fn encode(self, text: &str) -> Vec<u8> {
        if self.crlf { text.replace('\n', "\r\n").into() } else { text.into() }
    }
}

/// A file's text with `\n` for every line end.
#[doc(hidden)]
pub struct Decoded {
    pub text: String,
    pub line_ends: LineEnds,
    /// Set if `text` stops short, at bytes that are not text.
    pub damage: Option<Error>,
}

#[doc(hidden)]
impl Decoded {
    /// The text and its line ends, or the error if only part of the file could be decoded.
    pub fn whole(self) -> Result<(String, LineEnds)> {
        self.damage.map_or(Ok((self.text, self.line_ends)), Err)
    }
}

/// Decodes UTF-8, or UTF-16 with a byte order mark. `name` is the file name to give in an error.
pub fn decode(name: &str, bytes: &[u8]) -> Decoded {
    let (text, _, damaged) = encoding_rs::UTF_8.decode(bytes);
    // Bad bytes have become U+FFFD, and nothing from there on is trusted.
    let mut text = if damaged { text.split('\u{fffd}').next().unwrap_or_default().into() } else { text.into_owned() };
    let crlf = text.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r'));
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n");
    }
    let damage = damaged.then(|| {
        let advice = if bytes.contains(&0) { "this is not a text file" } else { "save the file as UTF-8" };
        let place = Place::of(&name.into(), &text, text.len());
        Error::input(format!("the bytes here are not UTF-8 or UTF-16; {advice}")).at(place)
    });
    Decoded { text, line_ends: LineEnds { crlf }, damage }
}

/// Reads the first bytes of a file into `start`, and says whether they begin a recording. Recordings are exempt from
/// the limit on file size, since what was played cannot be made again.
fn starts_a_recording(file: impl Read, start: &mut Vec<u8>) -> io::Result<bool> {
    const OPENINGS: [&[u8]; 2] = [b"Recording(", b"BevyRecording("];
    file.take(OPENINGS[1].len() as u64).read_to_end(start)?;
    Ok(OPENINGS.iter().any(|opening| start.starts_with(opening)))
}

/// Reads and decodes a file, within the limit on size. If it is missing, the error suggests a file with a similar name.
#[doc(hidden)]
pub fn read(path: &Path) -> Result<Decoded> {
    let too_large = || io::Error::other(format!("it is larger than the limit of {} MB", limits::FILE_BYTES >> 20));
    let bytes = File::open(path).and_then(|mut file| {
        let mut bytes = Vec::new();
        if starts_a_recording(&mut file, &mut bytes)? {
            return file.read_to_end(&mut bytes).map(|_| bytes);
        }
        if file.metadata()?.len() > limits::FILE_BYTES {
            return Err(too_large());
        }
        // A pipe or a device has no length to ask for.
        file.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > limits::FILE_BYTES { Err(too_large()) } else { Ok(bytes) }
    });
    let bytes = bytes.map_err(|cause| {
        let near = (cause.kind() == io::ErrorKind::NotFound).then(|| nearest_file(path)).flatten();
        let hint = near.map(|near| format!("; did you mean {}?", near.display())).unwrap_or_default();
        Error::io("read", path, format_args!("{cause}{hint}"))
    })?;
    Ok(decode(&path.display().to_string(), &bytes))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The RON file beside `path` that it most likely misspells.
fn nearest_file(path: &Path) -> Option<PathBuf> {
    /// Comparing more names than this would delay the error.
    const COMPARED: usize = 10_000;
    let names = fs::read_dir(folder_of(path)).ok()?.take(COMPARED).flatten().map(|entry| entry.file_name());
    let stems: Vec<String> = names.filter_map(|name| Some(name.to_str()?.strip_suffix(".ron")?.to_owned())).collect();
    let near = words::nearest(path.file_stem()?.to_str()?, stems.iter().map(String::as_str))?;
    Some(path.with_file_name(format!("{near}.ron"))).filter(|near| near != path)
}

/// Whether two paths lead to the same regular file, which need not exist yet. It is false for a device.
#[cfg(feature = "cli")]
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    let resolved = |path: &Path| {
        let path = links(path).last()?;
        fs::canonicalize(&path).ok().or_else(|| Some(fs::canonicalize(folder_of(&path)).ok()?.join(path.file_name()?)))
    };
    resolved(a).is_some_and(|a| (a.is_file() || !a.exists()) && Some(a) == resolved(b))
}

/// Writes a temporary file beside `path` and renames it, so that whatever happens the file is wholly old or wholly new.
/// A symbolic link is followed, and permissions are kept.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_with(path, |file| file.write_all(bytes)).map(drop)
}

/// Like `write`, for whatever `content` writes. The file is returned open, at its end.
#[doc(hidden)]
pub fn write_with(path: &Path, content: impl FnOnce(&mut File) -> io::Result<()>) -> Result<File> {
    replace(path, content).map_err(|cause| write_error(path, &cause))
}

/// The error for a failed write.
fn write_error(path: &Path, cause: &io::Error) -> Error {
    // The cause may go on to name the temporary file, which means nothing to the user.
    let text = cause.to_string();
    let cause = text.split(" at path ").next().unwrap_or_default();
    Error::io("write", path, format_args!("{cause}{}", if path.is_file() { "; the old file is unchanged" } else { "" }))
}

/// Yields `path`, and then the target of each symbolic link in turn. The last need not exist.
fn links(path: &Path) -> impl Iterator<Item = PathBuf> {
    /// Links may form a loop. Linux gives up after as many.
    const MOST: usize = 40;
    std::iter::successors(Some(path.to_owned()), |link| Some(folder_of(link).join(fs::read_link(link).ok()?)))
        .take(MOST)
}

/// Whether `path` is a regular file that a rename can replace. A device or a pipe can only be appended to, and a folder
/// fails with its own message when it is opened.
fn is_replaceable(path: &Path, old: &fs::Metadata) -> bool {
    // `/dev/stdout` is a link through `/proc/self/fd`, and may lead to a log file that the shell has open.
    let is_descriptor = |step: PathBuf| {
        step.parent().is_some_and(|folder| folder.ends_with("fd"))
            && ["/dev", "/proc"].iter().any(|root| step.starts_with(root))
    };
    old.is_file() && !links(path).any(is_descriptor)
}

/// Whether [`write`] would take the place of a file that holds anything.
pub fn would_replace_content(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|old| old.len() > 0 && is_replaceable(path, &old))
}

/// When a file was last written, and its length. It changes whenever a program saves the file.
#[cfg(feature = "cli")]
pub fn stamp(path: &Path) -> Option<(std::time::SystemTime, u64)> {
    let metadata = fs::metadata(path).ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}

/// Does the work of `write_with`. It refuses a read-only file, and content that would be too large to read back.
fn replace(path: &Path, content: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<File> {
    let old = match fs::metadata(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
        old => Some(old?),
    };
    match &old {
        Some(old) if !is_replaceable(path, old) => {
            let mut file = File::options().append(true).open(path)?;
            return content(&mut file).map(|()| file);
        }
        Some(old) if old.permissions().readonly() => return Err(io::Error::other("the file is read-only")),
        _ => {}
    }
    let target = links(path).last().unwrap_or_default();
    let mut temporary = temporary_beside(&target)?;
    content(temporary.as_file_mut())?;
    if temporary.as_file().metadata()?.len() > limits::FILE_BYTES
        && !starts_a_recording(File::open(temporary.path())?, &mut Vec::new())?
    {
        let most = limits::FILE_BYTES >> 20;
        return Err(io::Error::other(format!("it would pass the limit of {most} MB, and not open again")));
    }
    if let Some(old) = old {
        temporary.as_file().set_permissions(old.permissions())?;
    }
    temporary.as_file().sync_all()?;
    // The `persist` of `tempfile` fails on Windows while the old file is open, as a recording in progress is.
    rename(temporary.path(), &target)?;
    temporary.disable_cleanup(true);
    Ok(temporary.into_file())
}

/// Renames a file, in place of any that has the new name. Windows refuses while another program has either of them
/// open, which a virus scanner does for a moment with every new file. So there it is tried several times.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    const ATTEMPTS: u32 = 8;
    const SHARING_VIOLATION: i32 = 32;
    let is_busy = |cause: &io::Error| {
        cause.kind() == io::ErrorKind::PermissionDenied || cause.raw_os_error() == Some(SHARING_VIOLATION)
    };
    for attempt in 1..ATTEMPTS {
        match fs::rename(from, to) {
            Err(cause) if cfg!(windows) && is_busy(&cause) => {
                std::thread::sleep(std::time::Duration::from_millis(1 << attempt));
            }
            outcome => return outcome,
        }
    }
    fs::rename(from, to)
}

/// Creates a temporary file in the folder of `path`. It gets a new file's usual permissions, where `tempfile` would
/// make it private to its owner.
fn temporary_beside(path: &Path) -> io::Result<tempfile::NamedTempFile> {
    tempfile::Builder::new()
        .prefix(".tickscope-")
        .suffix(".tmp")
        .make_in(folder_of(path), |path| File::create_new(path))
}

/// Checks that a file can be created in the folder of `path`, without touching `path` itself.
pub fn check_writable(path: &Path) -> Result<()> {
    temporary_beside(path).map(drop).map_err(|cause| write_error(path, &cause))
}

/// The Rust files at or under `root`, each with its name and its text. Hidden folders and `target` are left out.
pub fn rust_files(root: &Path) -> Vec<(String, String)> {
    /// This ends the search in a folder that is far more than one game, such as a home folder.
    const MOST_FILES: usize = 2000;
    let (mut pending, mut found) = (vec![root.to_owned()], Vec::new());
    let is_wanted = |entry: &fs::DirEntry| {
        entry.file_name().to_str().is_some_and(|name| name != "target" && !name.starts_with('.'))
    };
    while let Some(path) = pending.pop().filter(|_| found.len() < MOST_FILES) {
        if path.extension().is_some_and(|extension| extension == "rs") {
            found.extend(read(&path).map(|file| (path.display().to_string(), file.text)));
        } else if path == root || !path.is_symlink() {
            let entries = fs::read_dir(path).into_iter().flatten().flatten();
            pending.extend(entries.filter(is_wanted).map(|entry| entry.path()));
        }
    }
    found.sort();
    found
}

/// Finds a source file by the path that the compiler recorded. That is relative to a workspace, so this looks in every
/// folder at or above the working folder, `near` and the program.
pub fn find_source(file: &str, near: Option<&Path>) -> Option<PathBuf> {
    let starts = [std::env::current_dir().ok(), near.map(Path::to_owned), std::env::current_exe().ok()];
    let folders = starts.iter().flatten().flat_map(|start| start.ancestors());
    folders.map(|folder| folder.join(file)).find(|path| path.is_file())
}

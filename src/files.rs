//! Reading text as people save it, and writing files so that a failure leaves the old one whole.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use crate::error::{Error, Place, Result};
use crate::{limits, words};

/// The line ends that a file was saved with, so that saving it again keeps them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spelling {
    crlf: bool,
}

impl Spelling {
    /// As UTF-8, without a byte order mark.
    pub fn encode(self, text: &str) -> Vec<u8> {
        if self.crlf { text.replace('\n', "\r\n").into() } else { text.into() }
    }
}

/// A file's text with `\n` for every line end.
pub struct Decoded {
    pub text: String,
    pub spelling: Spelling,
    /// Set if `text` stops short, at bytes that are not text.
    pub damage: Option<Error>,
}

impl Decoded {
    pub fn whole(self) -> Result<(String, Spelling)> {
        self.damage.map_or(Ok((self.text, self.spelling)), Err)
    }
}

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
        Error::input(format!("the bytes here are not UTF-8 or UTF-16; {advice}")).at(Place::of(
            &name.into(),
            &text,
            text.len(),
        ))
    });
    Decoded { text, spelling: Spelling { crlf }, damage }
}

pub fn read(path: &Path) -> Result<Decoded> {
    let too_large = || io::Error::other(format!("it is larger than the limit of {} MB", limits::FILE_BYTES >> 20));
    let bytes = File::open(path).and_then(|file| {
        if file.metadata()?.len() > limits::FILE_BYTES {
            return Err(too_large());
        }
        // A pipe or a device has no length to ask for.
        let mut bytes = Vec::new();
        let length = file.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes)?;
        if length as u64 > limits::FILE_BYTES { Err(too_large()) } else { Ok(bytes) }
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
    const COMPARED: usize = 10_000;
    let names = fs::read_dir(folder_of(path)).ok()?.take(COMPARED).flatten().map(|entry| entry.file_name());
    let stems: Vec<String> = names.filter_map(|name| Some(name.to_str()?.strip_suffix(".ron")?.to_owned())).collect();
    let near = words::nearest(path.file_stem()?.to_str()?, stems.iter().map(String::as_str))?;
    Some(path.with_file_name(format!("{near}.ron"))).filter(|near| near != path)
}

/// Whether two paths lead to one file, which need not exist yet. A device is no file.
#[cfg(feature = "cli")]
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    let whole = |path: &Path| {
        fs::canonicalize(path).ok().or_else(|| Some(fs::canonicalize(folder_of(path)).ok()?.join(path.file_name()?)))
    };
    whole(a).is_some_and(|a| (a.is_file() || !a.exists()) && Some(a) == whole(b))
}

/// Writes beside `path` and then renames, so that the file is the old one or the new one whatever happens.
/// A link is followed, and permissions are kept.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, bytes).map_err(|cause| {
        // The cause may go on to name the temporary file, which means nothing to the user.
        let text = cause.to_string();
        let cause = text.split(" at path ").next().unwrap_or_default();
        Error::io(
            "write",
            path,
            format_args!("{cause}{}", if path.is_file() { "; the old file is unchanged" } else { "" }),
        )
    })
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if bytes.len() as u64 > limits::FILE_BYTES {
        return Err(io::Error::other(format!(
            "it would pass the limit of {} MB, and not open again",
            limits::FILE_BYTES >> 20
        )));
    }
    let old = fs::metadata(path).ok();
    match &old {
        // A device or a pipe cannot be replaced, only written to; a folder fails with its own message.
        Some(old) if !old.is_file() => return File::options().write(true).open(path)?.write_all(bytes),
        Some(old) if old.permissions().readonly() => return Err(io::Error::other("the file is read-only")),
        _ => {}
    }
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = folder_of(&target);
    // Opened as any new file is, since a temporary one would be private to its owner.
    let mut draft =
        tempfile::Builder::new().prefix(".tickscope-").suffix(".tmp").make_in(folder, |path| File::create_new(path))?;
    draft.write_all(bytes)?;
    if let Some(old) = old {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.as_file().sync_all()?;
    draft.persist(&target).map(drop).map_err(|failure| failure.error)
}

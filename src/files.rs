//! Reading text as people save it, and writing files so that a failure leaves the old one whole.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use crate::error::{Error, Place, Result};
use crate::{limits, words};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Encoding {
    #[default]
    Utf8,
    Utf8WithMark,
    Utf16 {
        big_endian: bool,
    },
}

/// How a file was saved, so that it can be saved the same way again.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spelling {
    encoding: Encoding,
    crlf: bool,
}

impl Spelling {
    pub fn encode(self, text: &str) -> Vec<u8> {
        let text = if self.crlf { text.replace('\n', "\r\n") } else { text.to_owned() };
        match self.encoding {
            Encoding::Utf8 => text.into_bytes(),
            Encoding::Utf8WithMark => format!("\u{feff}{text}").into_bytes(),
            Encoding::Utf16 { big_endian } => std::iter::once(0xfeff)
                .chain(text.encode_utf16())
                .flat_map(if big_endian { u16::to_be_bytes } else { u16::to_le_bytes })
                .collect(),
        }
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
    let utf16 = |big_endian: bool| Encoding::Utf16 { big_endian };
    let (encoding, body) = match bytes {
        [0xef, 0xbb, 0xbf, body @ ..] => (Encoding::Utf8WithMark, body),
        [0xff, 0xfe, body @ ..] => (utf16(false), body),
        [0xfe, 0xff, body @ ..] => (utf16(true), body),
        [1..=255, 0, _, 0, ..] => (utf16(false), bytes),
        [0, 1..=255, 0, ..] => (utf16(true), bytes),
        _ => (Encoding::Utf8, bytes),
    };
    let (mut text, whole) = if let Encoding::Utf16 { big_endian } = encoding {
        let (pairs, odd) = body.as_chunks();
        let units = pairs.iter().copied().map(if big_endian { u16::from_be_bytes } else { u16::from_le_bytes });
        let text: String = char::decode_utf16(units).map_while(Result::ok).collect();
        let whole = odd.is_empty() && text.encode_utf16().count() == pairs.len();
        (text, whole)
    } else {
        let valid = body.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        (valid.to_owned(), valid.len() == body.len())
    };
    let crlf = text.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r'));
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n");
    }
    let damage = (!whole).then(|| {
        let advice = if body.contains(&0) { "this is not a text file" } else { "save the file as UTF-8" };
        Error::input(format!("the bytes here are not UTF-8 or UTF-16; {advice}")).at(Place::of(
            &name.into(),
            &text,
            text.len(),
        ))
    });
    Decoded { text, spelling: Spelling { encoding, crlf }, damage }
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

//! Tells what type of file is at a path: a scene, a save (a scene with the state of a running game), a recording or
//! something else. Code that is about to write a file asks first, so that a recording, say, does not overwrite a scene.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::files;
use crate::value::{Value, parse_next};

/// How much of a file is read at first. A recording may be very long, so it is recognised by its header; this leaves
/// room for comments before that.
const HEADER_BYTES: u64 = 64 << 10;

/// The type of a file, judged by its content.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileType {
    Scene,
    Save,
    /// A recording of a game on tickscope's own loop, complete or partial.
    Recording,
    /// A recording of a Bevy game. Neither engine can read the other's recordings, so one must not replace the other.
    BevyRecording,
    /// Anything else, and whatever cannot be read.
    Other,
}

impl FileType {
    /// What writing to `path` would replace. `None` if nothing would be lost: there is no file or an empty one, or
    /// the path is that of a device or a pipe.
    pub fn at(path: &Path) -> Option<Self> {
        files::would_replace_content(path).then(|| Self::read(path).unwrap_or(Self::Other))
    }

    /// Classifies a file by its first value. The whole file is read only if its start does not hold all of that value.
    fn read(path: &Path) -> Option<Self> {
        let mut start = Vec::new();
        File::open(path).ok()?.take(HEADER_BYTES).read_to_end(&mut start).ok()?;
        let first_value = |text: &str| parse_next(text, 0, 0).ok().map(|(value, _)| value);
        let value = first_value(&files::decode("", &start).text).or_else(|| first_value(&files::read(path).ok()?.text));
        Some(Self::of(&value?))
    }

    /// The type of a file that begins with `value`. A scene may leave out its name, and is then known by its fields.
    fn of(value: &Value) -> Self {
        let name = if let Value::Variant(named) = value { Some(named.0.as_str()) } else { None };
        let has = |path: &str| value.at(path).is_some();
        let is_scene = match name {
            Some(name) => name.eq_ignore_ascii_case("Scene"),
            None => ["entities", "tasks", "scripts"].into_iter().any(has),
        };
        match name {
            Some("Recording") if has("version") => Self::Recording,
            Some("BevyRecording") if has("version") => Self::BevyRecording,
            _ if is_scene && has("running.frame") => Self::Save,
            _ if is_scene => Self::Scene,
            _ => Self::Other,
        }
    }
}

/// Writes the type with its article, as in "level.ron is a scene".
impl fmt::Display for FileType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Scene => "a scene",
            Self::Save => "a save",
            Self::Recording => "a recording",
            Self::BevyRecording => "a recording of a Bevy game",
            Self::Other => "a file of another sort",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_known_by_what_it_holds() {
        let long_save = format!("Scene(about: \"{}\", running: (frame: 3))", "x".repeat(2 * HEADER_BYTES as usize));
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file.ron");
        assert_eq!(FileType::at(&path), None);
        for (text, file_type) in [
            ("", None),
            ("Scene()", Some(FileType::Scene)),
            ("// Recording(version: 2)\n(entities: [(state: (running: (frame: 1)))])", Some(FileType::Scene)),
            ("Scene(running: None)", Some(FileType::Scene)),
            ("\u{feff}Scene(\r\nrunning: Some((frame: 3)))", Some(FileType::Save)),
            (&long_save, Some(FileType::Save)),
            ("// mine\nRecording(version: 2, partial: true)\nSce", Some(FileType::Recording)),
            (include_str!("../tests/format1/recording.ron"), Some(FileType::Recording)),
            ("BevyRecording(version:1,seed:7)\nFrame(ns:5)\n", Some(FileType::BevyRecording)),
            ("Recording notes: a BevyRecording has a seed", Some(FileType::Other)),
            ("Animation(running: (frame: 1))", Some(FileType::Other)),
            ("Scene(running: (frame: 3), oops", Some(FileType::Other)),
        ] {
            std::fs::write(&path, text).unwrap();
            assert_eq!(FileType::at(&path), file_type, "{text}");
        }
    }
}

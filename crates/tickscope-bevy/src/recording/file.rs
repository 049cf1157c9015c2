//! Writes and reads the file of a Bevy recording, which holds all that is needed to replay a game: its random seed, the
//! order of its systems, and each frame's dt and input. It is a sequence of RON values, one to a line, so that each
//! frame is appended as soon as it has run, and survives a crash.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tickscope::engine_api::{self, Answer, Error, FrameStart, Name, Place, Result};

use super::{BevyRecording, ChecksumsOf, InputMessage, RecordedFrame, ScheduleOrder};

/// Version 1 has a checksum for each call, and version 2 one for each field that a call wrote.
const VERSION: u32 = 2;
/// Hexadecimal digits in a checksum.
const DIGITS: usize = 4;
/// A frame must be shorter than this, which is one day, so that sums of dts cannot overflow.
const LONGEST_FRAME_NS: u64 = 86_400_000_000_000;

/// One value in the file. The header, `BevyRecording`, comes first.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
enum BevyRecord {
    BevyRecording {
        version: u32,
        seed: u64,
    },
    Order {
        schedule: Name,
        systems: Vec<Name>,
    },
    /// What the game read from outside through `ask`, such as a save. It precedes the frame in which it was read.
    Answer {
        name: Name,
        at: FrameStart,
        /// The answers, each as RON text.
        values: Vec<String>,
        is_steady: bool,
    },
    Frame {
        ns: u64,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        input: Vec<InputMessage>,
        /// The frame's checksums, joined as hexadecimal digits.
        #[serde(default, skip_serializing_if = "String::is_empty")]
        sums: String,
    },
}

/// Appends to a recording's file while the game plays.
pub struct Writer {
    path: PathBuf,
    /// `None` once writing has failed.
    file: Option<File>,
}

fn line(record: &BevyRecord) -> std::io::Result<String> {
    Ok(ron::to_string(record).map_err(std::io::Error::other)? + "\n")
}

fn lines<'a>(
    orders: &[ScheduleOrder],
    answers: &[Answer],
    frames: impl IntoIterator<Item = &'a RecordedFrame>,
) -> std::io::Result<String> {
    let orders =
        orders.iter().cloned().map(|ScheduleOrder { schedule, systems }| BevyRecord::Order { schedule, systems });
    let answers = answers.iter().map(|Answer { name, at, values, is_steady }| BevyRecord::Answer {
        name: name.clone(),
        at: *at,
        values: values.iter().map(ToString::to_string).collect(),
        is_steady: *is_steady,
    });
    let frames = frames.into_iter().map(|frame| {
        let digits = frame.sums.iter().flat_map(|sum| {
            (0..DIGITS).rev().filter_map(move |nth| char::from_digit(u32::from(sum >> (4 * nth) & 15), 16))
        });
        // A frame lasts longer than the limit if the computer has slept through it.
        let ns = frame.nanoseconds.min(LONGEST_FRAME_NS - 1);
        BevyRecord::Frame { ns, input: frame.input.clone(), sums: digits.collect() }
    });
    orders.chain(answers).chain(frames).map(|record| line(&record)).collect()
}

pub fn to_text(recording: &BevyRecording) -> Result<String> {
    let header = line(&BevyRecord::BevyRecording { version: VERSION, seed: recording.seed });
    let text = header.and_then(|header| Ok(header + &lines(&recording.orders, &recording.answers, &recording.frames)?));
    text.map_err(|cause| Error::input(format!("the recording cannot be written: {cause}")))
}

impl Writer {
    pub fn create(path: &Path, seed: u64) -> Result<Self> {
        let file = engine_api::write_file(path, |file| {
            file.write_all(line(&BevyRecord::BevyRecording { version: VERSION, seed })?.as_bytes())
        })?;
        Ok(Self { path: path.into(), file: Some(file) })
    }

    /// Appends a frame, after the orders and answers that are new in it. If that fails, as on a full disk, it warns
    /// once and the game plays on with no more written.
    pub fn add(&mut self, orders: &[ScheduleOrder], answers: &[Answer], frame: &RecordedFrame) {
        let Some(file) = &mut self.file else { return };
        if let Err(cause) = lines(orders, answers, [frame]).and_then(|text| file.write_all(text.as_bytes())) {
            engine_api::warn(&format_args!("cannot write {}: {cause}; the recording ends here", self.path.display()));
            self.file = None;
        }
    }
}

pub fn read(path: &Path) -> Result<BevyRecording> {
    // The text ends at the first invalid bytes, which a game leaves if it is killed partway through a character.
    parse(&path.display().to_string(), &engine_api::read_file(path)?.text)
}

/// Parses a recording. `name` is the file's name, for messages. A last line that is cut off is only a warning.
pub fn parse(name: &str, text: &str) -> Result<BevyRecording> {
    let mut recording = None::<BevyRecording>;
    let mut rest = text;
    let fault = |offset: usize, message: String| Error::input(message).at(Place::of(&name.into(), text, offset));
    let not_a_recording = "this is not a recording of a Bevy game; make one with `TICKSCOPE=\"record FILE\"`";
    let mut reader = ron::Deserializer::from_str(text).map_err(|_| fault(0, not_a_recording.into()))?;
    // `end` fails for as long as anything but whitespace and comments is left.
    while reader.end().is_err() {
        rest = &rest[rest.len() - reader.remainder().len()..];
        let start = text.len() - rest.len();
        match (BevyRecord::deserialize(&mut reader), &mut recording) {
            (Ok(BevyRecord::BevyRecording { version: version @ 1..=VERSION, seed }), None) => {
                let sums_of = if version == 1 { ChecksumsOf::Calls } else { ChecksumsOf::Fields };
                recording = Some(BevyRecording { sums_of, ..BevyRecording::new(seed) });
            }
            (Ok(BevyRecord::BevyRecording { version, .. }), None) => {
                let versions = format!("the recording has version {version}, and this program reads up to {VERSION}");
                return Err(fault(start, format!("{versions}; upgrade tickscope-bevy")));
            }
            (_, None) => return Err(fault(start, not_a_recording.into())),
            (Ok(BevyRecord::BevyRecording { .. }), Some(_)) => {
                return Err(fault(start, "a second recording begins here".into()));
            }
            (Ok(BevyRecord::Order { schedule, systems }), Some(recording)) => {
                recording.orders.push(ScheduleOrder { schedule, systems });
            }
            (Ok(BevyRecord::Answer { name, at, values, is_steady }), Some(recording)) => {
                let values = values.iter().map(|text| engine_api::parse_value(text)).collect::<Result<_, String>>();
                let values = values.map_err(|message| fault(start, message))?;
                recording.answers.push(Answer { name, at, values, is_steady });
            }
            (Ok(BevyRecord::Frame { ns: LONGEST_FRAME_NS.., .. }), _) => {
                return Err(fault(start, "a frame must be shorter than a day".into()));
            }
            (Ok(BevyRecord::Frame { ns, input, sums }), Some(recording)) => {
                let sum = |digits: &[u8]| u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
                let sums = sums.as_bytes().chunks(DIGITS).map(sum).collect::<Option<_>>();
                let sums = sums.ok_or_else(|| fault(start, "`sums` must be hexadecimal digits".into()))?;
                recording.push(RecordedFrame { nanoseconds: ns, input, sums });
            }
            // The game was killed while it wrote.
            (Err(_), Some(recording)) if !rest.contains('\n') => {
                engine_api::warn(&format_args!("{name} is cut off after frame {}", recording.last()));
                break;
            }
            (Err(cause), Some(_)) => return Err(fault(text.len() - reader.remainder().len(), cause.to_string())),
        }
    }
    recording.ok_or_else(|| fault(0, not_a_recording.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const TWO_FRAMES: &str = "BevyRecording(version:1,seed:7)\nFrame(ns:0,sums:\"00ffa001\")\nFrame(ns:5)\n";

    fn fault(text: &str) -> String {
        parse("run.ron", text).err().unwrap().to_string()
    }

    #[test]
    fn what_is_written_is_read() {
        let folder = tempfile::tempdir().unwrap();
        let (path, order) =
            (folder.path().join("run.ron"), ScheduleOrder { schedule: "Update".into(), systems: vec!["a".into()] });
        let frame = RecordedFrame { nanoseconds: 16, input: Vec::new(), sums: vec![0, 0xbeef] };
        let values = vec![engine_api::Value::Str("two\nlines".into()), engine_api::Value::Int(900)];
        let answers = [Answer { name: "best".into(), at: FrameStart::default(), values, is_steady: false }];
        Writer::create(&path, 3).unwrap().add(std::slice::from_ref(&order), &answers, &frame);
        let recording = read(&path).unwrap();
        assert_eq!(recording.answers, answers);
        assert_eq!((recording.seed, recording.orders, recording.frames), (3, vec![order], vec![frame]));
    }

    #[test]
    fn comments_and_a_last_line_that_is_cut_off_lose_no_frame() {
        for text in [
            format!("// mine\n{TWO_FRAMES}\n// end\n"),
            format!("{TWO_FRAMES}Frame(ns:1"),
            TWO_FRAMES.replace('(', "(\n  "),
        ] {
            let recording = parse("run.ron", &text).unwrap();
            assert_eq!((recording.last(), &recording.frames[0].sums[..]), (2, &[0xff, 0xa001][..]), "{text}");
        }
    }

    #[test]
    fn a_faulty_file_says_where_and_why() {
        assert!(fault("Scene(entities: [])").starts_with("run.ron:1:1: this is not a recording of a Bevy game"));
        assert!(fault("").contains("not a recording"));
        assert!(fault(&TWO_FRAMES.replace("version:1", "version:3")).contains("upgrade"));
        assert!(fault(&TWO_FRAMES.replace("ns:0", "ns:x")).starts_with("run.ron:2:10"));
        assert!(fault(&TWO_FRAMES.replace("00ff", "é0f")).contains("hexadecimal"));
        assert!(fault(&TWO_FRAMES.replace("ns:5", "ns:18446744073709551615")).contains("shorter than a day"));
    }
}

//! The file form of a journal: a header, a save, and then one record to a line, so that a damaged file opens as far
//! as it is whole.

use std::fmt::Write as _;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Journal;
use crate::error::{Error, Place, Result};
use crate::files::{self, Decoded};
use crate::limits;
use crate::scene::{Edit, Scene, Source, VERSION, check_version};
use crate::sim::{Flicks, Kinds, World, as_seconds, flicks, guarded};
use crate::value::{from_value, parse, skip_trivia, to_value};

const HEADER: &str = "Recording";

/// The hash that the recorded run had after a frame and so many of its edits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Checkpoint {
    pub frame: u64,
    pub edits: usize,
    pub hash: u64,
}

#[derive(Clone, Debug)]
pub struct Recording {
    pub start: Scene,
    pub journal: Journal,
    /// In order.
    pub checkpoints: Vec<Checkpoint>,
}

#[derive(Serialize, Deserialize)]
enum Record {
    Frames {
        count: u32,
        #[serde(with = "as_seconds")]
        dt: Flicks,
    },
    Edit(Edit),
    Hash(String),
    /// Without it, the file was cut short.
    End,
}

impl Recording {
    pub fn to_text(&self) -> Result<String> {
        let start = Scene { source: None, ..self.start.clone() };
        let mut text = format!("{HEADER}(version: {VERSION})\n{}", start.to_text()?);
        let mut records = Vec::new();
        let mut checkpoints = self.checkpoints.iter().peekable();
        for frame in self.journal.first()..=self.journal.last() {
            match (self.journal.real_dt(frame), records.last_mut()) {
                (Some(real_dt), Some(Record::Frames { count, dt })) if *dt == real_dt => *count += 1,
                (Some(dt), _) => records.push(Record::Frames { count: 1, dt }),
                (None, _) => {}
            }
            let edits = self.journal.edits(frame);
            for made in 0..=edits.len() {
                while let Some(checkpoint) = checkpoints.next_if(|next| (next.frame, next.edits) <= (frame, made)) {
                    records.push(Record::Hash(format!("{:016x}", checkpoint.hash)));
                }
                records.extend(edits.get(made).cloned().map(Record::Edit));
            }
        }
        for record in records.iter().chain([&Record::End]) {
            // Writing to a string cannot fail.
            let _ = writeln!(text, "{}", to_value(record)?);
        }
        Ok(text)
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        files::write(path, self.to_text()?.as_bytes())
    }

    /// Adds one line. True at the end record.
    fn add(&mut self, line: &str) -> Result<bool, String> {
        let (value, _) = parse(line, 0).map_err(|error| error.message)?;
        let frame = self.journal.last();
        match from_value(&value).map_err(|fault| fault.to_string())? {
            Record::Frames { count, dt } => {
                if frame - self.journal.first() + u64::from(count) > limits::RECORDED_FRAMES
                    || dt > flicks(limits::SECONDS)
                {
                    return Err(format!(
                        "it passes the limit of {} frames, or of a frame's length",
                        limits::RECORDED_FRAMES
                    ));
                }
                (0..count).for_each(|_| self.journal.push(dt));
            }
            Record::Edit(edit) => self.journal.add_edit(frame, edit),
            Record::Hash(digits) => {
                let hash = u64::from_str_radix(&digits, 16).map_err(|_| format!("`{digits}` is not a hash"))?;
                self.checkpoints.push(Checkpoint { frame, edits: self.journal.edits(frame).len(), hash });
            }
            Record::End => return Ok(true),
        }
        Ok(false)
    }
}

/// A scene, a save or a recording. A file without a journal has an empty one.
pub struct Opened {
    pub recording: Recording,
    pub is_recording: bool,
    /// The start, before the edits that follow its frame.
    pub world: World,
    /// Why a recording ends sooner than it should.
    pub damage: Option<Error>,
}

pub fn open(path: &Path, kinds: &Kinds) -> Result<Opened> {
    open_text(&path.display().to_string(), files::read(path)?, kinds)
}

pub fn open_text(file: &str, decoded: Decoded, kinds: &Kinds) -> Result<Opened> {
    let is_recording = decoded.text[skip_trivia(&decoded.text, 0)..].starts_with(HEADER);
    let opened = |start: Scene| {
        let world = start.start()?;
        let recording = Recording { start, journal: Journal::new(world.frame()), checkpoints: Vec::new() };
        Ok(Opened { recording, is_recording, world, damage: None })
    };
    if !is_recording {
        let (text, spelling) = decoded.whole()?;
        return opened(Scene::read(file, text, spelling, kinds)?);
    }
    let text: Arc<str> = decoded.text.into();
    let (header, value) = Source::parse(file, text.clone(), 0, decoded.spelling)?;
    check_version(&value).map_err(|fault| header.locate(&fault))?;
    let (start, mut offset) = Scene::read_at(file, text.clone(), header.end, decoded.spelling, kinds)
        .map_err(|error| error.within("the recording's starting state cannot be read"))?;
    let mut opened = opened(start)?;
    let mut cause = "it is cut short".to_owned();
    for line in text[offset..].split_inclusive('\n') {
        let blank = skip_trivia(line, 0) == line.len();
        match if blank { Ok(false) } else { opened.recording.add(line) } {
            Ok(true) => return Ok(opened),
            Ok(false) => offset += line.len(),
            Err(why) => {
                cause = if line.ends_with('\n') { why } else { cause };
                break;
            }
        }
    }
    let message =
        format!("the recording is damaged here ({cause}); it opens up to frame {}", opened.recording.journal.last());
    opened.damage = Some(Error::input(message).at(Place::of(&header.file, &text, offset)));
    Ok(opened)
}

/// Compares a replay with a recording's checkpoints.
#[derive(Clone, Debug, Default)]
pub struct Verifier {
    checkpoints: std::collections::VecDeque<Checkpoint>,
    agreed: u64,
    /// The last frame known to agree, and the first known to differ.
    pub departure: Option<(u64, u64)>,
}

impl Verifier {
    pub fn new(recording: &Recording) -> Self {
        Self {
            checkpoints: recording.checkpoints.iter().copied().collect(),
            agreed: recording.journal.first(),
            departure: None,
        }
    }

    /// Applies the edits that follow the world's frame, and compares each checkpoint among them.
    pub fn apply_edits(&mut self, journal: &Journal, world: &mut World) {
        let edits = journal.edits(world.frame());
        for made in 0..=edits.len() {
            while let Some(checkpoint) =
                self.checkpoints.pop_front_if(|next| (next.frame, next.edits) <= (world.frame(), made))
            {
                if guarded(|| world.hash()).flatten() == Ok(checkpoint.hash) {
                    self.agreed = checkpoint.frame;
                } else {
                    self.departure = Some((self.agreed, checkpoint.frame));
                    self.checkpoints.clear();
                }
            }
            let _ = edits.get(made).map(|edit| edit.apply(world));
        }
    }

    /// A sentence on where the replay departed, if it has.
    pub fn message(&self) -> Option<String> {
        let (agreed, differs) = self.departure?;
        Some(format!(
            "the replay departs from the recording after frame {agreed}, and by frame {differs}; \
             the game's code has changed, or is not deterministic"
        ))
    }
}

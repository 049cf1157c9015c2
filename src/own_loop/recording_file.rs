//! Reads and writes the recordings of tickscope's own loop. A file is a header, a save to start from, and then one
//! record to a line, so that a damaged file opens up to the damage. The flight recorder and the editor write it.
//! `open` also takes a plain scene or save, as a recording with no frames.
//!
//! A recording holds no states but the first. Its *journal* has each frame's dt, and the input and other *edits*
//! between frames. Its *checkpoints* are hashes of the state, by which a replay can tell that it still matches.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::engine::{Checkpoint, Journal, Opened, Recording, StateHash};
use crate::error::{Error, Place, Result};
use crate::files::{self, Decoded};
use crate::limits;
use crate::scene::{Edit, Scene, SceneText, check_version};
use crate::sim::{Fingerprint, Flicks, Kinds, World, as_seconds, flicks, guarded};
use crate::value::{Name, Value, dropping_unknown_fields, from_value, parse, skip_trivia, to_value};

const HEADER: &str = "Recording";
/// The format that is written. Format 1 is still read: it has `Hash` in place of `Check`, and no `partial`.
const VERSION: u32 = 2;

/// The most frames that are written on one line. A file of such lines needs memory in proportion to its size, so it may
/// have any number of frames. A line with a higher count, which could ask for billions, is held to a limit.
const FRAMES_PER_LINE: u32 = 100;

/// The first line of a recording. A `partial` recording is still being written, and so has no `End` record.
pub fn header(partial: bool) -> String {
    format!("{HEADER}(version: {VERSION}{})\n", if partial { ", partial: true" } else { "" })
}

/// One line of a recording, after the save.
#[derive(Serialize, Deserialize)]
enum Record {
    /// A run of frames that have the same dt.
    Frames {
        count: u32,
        #[serde(with = "as_seconds")]
        dt: Flicks,
    },
    /// Input or a change, made after the frames so far.
    Edit(Edit),
    /// The hash of the whole state at this point, in format 1.
    Hash(String),
    /// The hashes of the state's fields after `frame` and that many of its edits. It may be written after later frames.
    Check { frame: u64, edits: usize, fields: String },
    /// The last record. A file without it was cut short, or is partial.
    End,
}

/// The lines for a journal and its checkpoints. The first `skipped` edits of its first frame are left out, for
/// appending to a file that has them. With `ends`, the `End` record is added.
pub fn records(journal: &Journal, skipped: usize, checkpoints: &[Checkpoint], ends: bool) -> Result<String> {
    let record = |&Checkpoint { frame, edits, ref evidence }: &Checkpoint| match evidence {
        StateHash::Hash(hash) => Record::Hash(format!("{hash:016x}")),
        StateHash::Fields(fields) => Record::Check { frame, edits, fields: fields.to_string() },
    };
    let mut records = Vec::new();
    let mut checkpoints = checkpoints.iter().peekable();
    let mut text = String::new();
    for frame in journal.first()..=journal.last() {
        match (journal.real_dt(frame), records.last_mut()) {
            (Some(real_dt), Some(Record::Frames { count, dt })) if *dt == real_dt && *count < FRAMES_PER_LINE => {
                *count += 1;
            }
            (Some(dt), _) => records.push(Record::Frames { count: 1, dt }),
            (None, _) => {}
        }
        // Only the last record can still grow, and the text of the others takes less memory than they do.
        write_lines(&mut text, records.drain(..records.len().saturating_sub(1)))?;
        let edits = journal.edits(frame);
        // A checkpoint goes between the edits, at the point where it was taken.
        for edits_done in if frame == journal.first() { skipped } else { 0 }..=edits.len() {
            while let Some(checkpoint) = checkpoints.next_if(|next| (next.frame, next.edits) <= (frame, edits_done)) {
                records.push(record(checkpoint));
            }
            records.extend(edits.get(edits_done).cloned().map(Record::Edit));
        }
    }
    if ends {
        records.push(Record::End);
    }
    write_lines(&mut text, records.into_iter())?;
    Ok(text)
}

fn write_lines(text: &mut String, records: impl Iterator<Item = Record>) -> Result<()> {
    for record in records {
        text.push_str(&to_value(&record)?.to_string());
        text.push('\n');
    }
    Ok(())
}

pub fn recording_text(recording: &Recording) -> Result<String> {
    let start = Scene { source: None, ..recording.start.clone() };
    Ok([header(false), start.to_text()?, records(&recording.journal, 0, &recording.checkpoints, true)?].concat())
}

impl Recording {
    /// Adds the records in `text`. If it does not reach `End`, the error holds what is wrong with the line where it
    /// stopped (`None` if the text is only cut short), and that line's offset.
    fn add_lines(&mut self, text: &str, additions: &mut Vec<Addition>) -> Result<(), (Option<String>, usize)> {
        let mut offset = 0;
        for line in text.split_inclusive('\n') {
            let is_blank = skip_trivia(line, 0) == line.len();
            if !is_blank
                && self.add(line, offset, additions).map_err(|why| (line.ends_with('\n').then_some(why), offset))?
            {
                return Ok(());
            }
            offset += line.len();
        }
        Err((None, offset))
    }

    /// Adds the record on one line. Returns true if it is `End`.
    fn add(&mut self, line: &str, offset: usize, additions: &mut Vec<Addition>) -> Result<bool, String> {
        let (value, _) = parse(line, 0).map_err(|error| error.message)?;
        let frame = self.journal.last();
        match from_value(&value).map_err(|fault| fault.to_string())? {
            Record::Frames { count, dt } => {
                let is_too_many = count > FRAMES_PER_LINE
                    && frame - self.journal.first() + u64::from(count) > limits::RECORDED_FRAMES;
                if is_too_many || dt > flicks(limits::SECONDS) {
                    let most = limits::RECORDED_FRAMES;
                    return Err(format!("it passes the limit of {most} frames, or of a frame's length"));
                }
                (0..count).for_each(|_| self.journal.push(dt));
            }
            Record::Edit(edit) => {
                if matches!(edit, Edit::AddEntity(_) | Edit::AddTask(_)) {
                    additions.push(Addition { frame, index: self.journal.edits(frame).len(), offset });
                }
                self.journal.add_edit(frame, edit);
            }
            Record::Hash(digits) => {
                let hash = u64::from_str_radix(&digits, 16).map_err(|_| format!("`{digits}` is not a hash"))?;
                let edits = self.journal.edits(frame).len();
                self.checkpoints.push(Checkpoint { frame, edits, evidence: StateHash::Hash(hash) });
            }
            Record::Check { frame, edits, fields } => {
                let fields = Fingerprint::parse(&fields).ok_or_else(|| format!("`{fields}` are not hashes"))?;
                self.checkpoints.push(Checkpoint { frame, edits, evidence: StateHash::Fields(fields) });
            }
            Record::End => return Ok(true),
        }
        Ok(false)
    }
}

/// An edit that adds an entity or a task: its place in the journal, and the offset of its line for messages.
struct Addition {
    frame: u64,
    index: usize,
    offset: usize,
}

impl Addition {
    /// Checks that the added state can be read, by the same rules as the starting state. Returns the fields that are
    /// dropped because its type no longer has them.
    fn check(&self, journal: &Journal, world: &World) -> Result<BTreeSet<Name>> {
        let (kind, state) = match &journal.edits(self.frame)[self.index] {
            Edit::AddEntity(spec) => (&spec.kind, &spec.state),
            Edit::AddTask(spec) => (&spec.kind, &spec.state),
            _ => return Ok(BTreeSet::new()),
        };
        // The type's `Deserialize` is game code, so a panic in it is caught.
        let (outcome, dropped) = dropping_unknown_fields(|| guarded(|| Ok(world.check_state(kind, state)?)).flatten());
        let context = || format!("the `{kind}` that the recording adds after frame {} cannot be read", self.frame);
        outcome.map(|()| dropped).map_err(|error| error.within(context()))
    }
}

/// Opens a scene, a save or a recording, and starts its world. A damaged recording opens up to the damage, with
/// `Opened::damage` set.
pub fn open(path: &Path, kinds: &Kinds) -> Result<Opened<World>> {
    open_text(&path.display().to_string(), files::read(path)?, kinds)
}

/// Starts the world of a file, as a recording with no frames yet. Also returns the fields that its types no longer
/// have.
fn start_world(file: &str, mut start: Scene, is_recording: bool) -> Result<(Opened<World>, BTreeSet<Name>)> {
    // Only a game from `tickscope::watch` has a program. Its state comes from the file, and its tasks from its code.
    if let Some(program) = start.kinds.program().cloned() {
        if start.setup.running.as_ref().is_none_or(|running| running.state.is_none()) {
            return Err(Error::input(format!("{file} is not a recording or a save of a game of plain functions")));
        }
        program.arrange(&mut start.setup);
    }
    let (world, dropped) = start.start_noting_drops()?;
    let drops = start.drop_warning(&dropped);
    let journal = Journal::new(world.frame());
    let recording = Recording { start, journal, checkpoints: Vec::new() };
    Ok((Opened { recording, is_recording, world, damage: None, drops }, dropped))
}

/// Does what `open` does, for text that has been read already. `file` is its name in messages.
pub fn open_text(file: &str, decoded: Decoded, kinds: &Kinds) -> Result<Opened<World>> {
    let opening = &decoded.text[skip_trivia(&decoded.text, 0)..];
    if opening.starts_with("BevyRecording(") {
        return Err(Error::input(format!(
            "{file} is a recording of a Bevy game, which only that game can replay; run it with `TICKSCOPE` set to a \
             command, such as `check {file}` or `edit {file}`"
        )));
    }
    if !opening.starts_with(HEADER) {
        let (text, line_ends) = decoded.whole()?;
        return Ok(start_world(file, Scene::read(file, text, line_ends, kinds)?, false)?.0);
    }
    let text: Arc<str> = decoded.text.into();
    let (header, value) = SceneText::parse(file, text.clone(), 0, decoded.line_ends)?;
    check_version(&value, VERSION).map_err(|fault| header.locate(&fault))?;
    let (start, offset) = Scene::read_at(file, text.clone(), header.end, decoded.line_ends, kinds)
        .map_err(|error| error.within("the recording's starting state cannot be read"))?;
    let (mut opened, mut dropped) = start_world(file, start, true)?;
    let recording = &mut opened.recording;
    let is_partial = value.at("partial") == Some(&Value::Bool(true));
    let mut additions = Vec::new();
    // A partial recording is expected to be cut short, so only a faulty line counts as damage there.
    if let Err((cause, stopped_at)) = recording.add_lines(&text[offset..], &mut additions)
        && (cause.is_some() || !is_partial)
    {
        let cause = cause.as_deref().unwrap_or("it is cut short");
        let last = recording.journal.last();
        let message = format!("the recording is damaged here ({cause}); it opens up to frame {last}");
        opened.damage = Some(Error::input(message).at(Place::of(&header.file, &text, offset + stopped_at)));
    }
    for addition in additions {
        let locate = |error: Error| error.at(Place::of(&header.file, &text, offset + addition.offset));
        dropped.extend(addition.check(&recording.journal, &opened.world).map_err(locate)?);
    }
    // Without the dropped fields, a hash of the whole state cannot match.
    if !dropped.is_empty() {
        recording.checkpoints.retain(|checkpoint| matches!(checkpoint.evidence, StateHash::Fields(_)));
    }
    opened.drops = recording.start.drop_warning(&dropped);
    Ok(opened)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sim::SECOND;

    fn read_back(text: &str) -> Opened<World> {
        open_text("r.ron", files::decode("r.ron", text.as_bytes()), &Kinds::new()).unwrap()
    }

    #[test]
    fn only_a_recording_may_pass_the_limit_on_a_files_size() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("r.ron");
        let write_large = |start: &str| {
            files::write_with(&path, |file| {
                std::io::Write::write_all(file, start.as_bytes())?;
                file.set_len(limits::FILE_BYTES + 1)
            })
        };
        assert!(write_large("Scene(").unwrap_err().to_string().contains("limit of 256 MB"));
        write_large(&header(false)).unwrap();
        assert_eq!(files::read(&path).unwrap().text.len() as u64, limits::FILE_BYTES + 1);
    }

    /// It nests one level deeper in each frame.
    #[derive(Clone, Default, Serialize, Deserialize)]
    struct Tree {
        children: Vec<Tree>,
    }

    impl crate::Entity for Tree {
        fn update(&mut self, _: &mut crate::Cx) {
            self.children = vec![self.clone()];
        }
    }

    #[test]
    fn a_play_that_ends_in_a_state_that_cannot_be_saved_still_gives_its_recording() {
        let mut scene = Scene::new(&Kinds::new().entity::<Tree>("Tree"));
        scene.add_entity("tree", Tree::default(), &crate::EntityOptions::new()).unwrap();
        let mut world = crate::engine::Simulation::new(scene.start().unwrap());
        let mut history = crate::engine::History::unforgetting(&world, usize::MAX);
        for _ in 0..100 {
            world.replay(SECOND / 60, None).unwrap();
            history.note_frame(&world, SECOND / 60);
        }
        assert!(world.hash().is_err());
        let text = recording_text(&history.recording(&scene, Some(&world)).unwrap()).unwrap();
        let opened = open_text("r.ron", files::decode("r.ron", text.as_bytes()), &scene.kinds).unwrap();
        assert_eq!((opened.damage, opened.recording.journal.last()), (None, 100));
    }

    #[test]
    fn any_number_of_played_frames_is_read_back_but_one_line_cannot_ask_for_as_many() {
        let mut journal = Journal::new(0);
        (0..limits::RECORDED_FRAMES + 150).for_each(|_| journal.push(SECOND / 60));
        let recording = Recording { start: Scene::new(&Kinds::new()), journal, checkpoints: Vec::new() };
        let opened = read_back(&recording_text(&recording).unwrap());
        assert!(opened.damage.is_none() && opened.recording.journal == recording.journal);

        let opened = read_back("Recording(version: 2) Scene()\nFrames(count: 4000000000, dt: 0.01)\nEnd\n");
        assert!(opened.damage.unwrap().to_string().contains("limit of 20000000 frames"));
    }
}

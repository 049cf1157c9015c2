//! Converts between a Bevy recording and a `Journal`, which is the form that the commands and the editor work on for
//! any engine: each frame's dt, and the *edits* between frames, which are input or changes made in the editor.
//!
//! A journal cannot hold Bevy's input messages, so it holds an [`Edit::EngineEvent`] that points to each.

use std::sync::Arc;

use parking_lot::RwLock;
use tickscope::engine_api::{Action, Edit, Error, HISTORY_BYTES, History, Journal, Result, Simulation};

use super::copy::GameCopy;
use super::game::RecordedGame;
use crate::recording::{BevyRecording, ControlState, RecordedFrame};

/// The input of `frame`, whose number is `number`, as the edits to make before it.
pub fn events_of(number: u64, frame: &RecordedFrame) -> impl Iterator<Item = Edit> {
    frame.input.iter().enumerate().map(move |(index, input)| {
        let action = input.control().and_then(|(name, state)| match state {
            ControlState::Button(true) => Some(Action::Press(name)),
            ControlState::Button(false) => Some(Action::Release(name)),
            ControlState::Axis(value) => Some(Action::Axis(name, value.into())),
            ControlState::Repeat => None,
        });
        Edit::EngineEvent { frame: number, index, action }
    })
}

/// The journal of `recording`, up to and including the frame `last`.
pub fn journal_of(recording: &BevyRecording, last: u64) -> Journal {
    let mut journal = Journal::new(0);
    for (number, frame) in (1..=last).filter_map(|number| Some((number, recording.frame(number)?))) {
        events_of(number, frame).for_each(|edit| journal.add_edit(number - 1, edit));
        journal.push(frame.dt_in_flicks());
    }
    journal
}

/// What an editor is given when it attaches to a live game that has played `last` frames.
pub fn history_so_far(recording: Arc<RwLock<BevyRecording>>, last: u64) -> Result<(Simulation, History)> {
    let journal = journal_of(&recording.read(), last);
    let start = Simulation::new(GameCopy::start(RecordedGame::new(recording))?);
    let history = History::with_journal(&start, journal, HISTORY_BYTES);
    Ok((start, history))
}

/// Makes a recording from `journal`, such as one that the bot has played. It has no checksums, so it still replays
/// after the game's code is fixed. It fails if the journal changes a value or the order of systems.
pub fn recording_of(journal: &Journal, game: &RecordedGame) -> Result<BevyRecording> {
    let mut recording = {
        let original = game.recording.read();
        let mut recording = BevyRecording::new(original.seed);
        recording.orders.clone_from(&original.orders);
        recording.answers.clone_from(&original.answers);
        recording
    };
    for number in 1..=journal.last() {
        let edits = journal.edits(number - 1);
        if edits.iter().any(|edit| !edit.is_input() && !matches!(edit, Edit::Allow(_))) {
            let message =
                "a recording of a Bevy game holds only input; undo the changes to values and to the order first";
            return Err(Error::input(message));
        }
        let dt = game.recording.read().exact_dt(number, journal.real_dt(number).unwrap_or(0));
        let input = edits.iter().filter_map(|edit| game.input_for(edit)).collect();
        recording.push(RecordedFrame { nanoseconds: dt.as_nanos() as u64, input, sums: Vec::new() });
    }
    Ok(recording)
}

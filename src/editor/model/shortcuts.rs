//! Defines every global keyboard shortcut. The key handler, the menus, the buttons and the Help dialog all read these
//! definitions, so they agree.
//!
//! The debugger steps forward or back by a frame, a fixed step, a *task* (one entry in the frame's schedule, such as
//! updating all entities), a *call* (one run of a task's, a system's or a single entity's code) or a line of script.

use egui::{Key, KeyboardShortcut, Modifiers};

use super::action::{Dialog, UiAction};
use super::document::{DocumentSource, Leaving};
use super::file_choice::FilePurpose;
use crate::debugger::Direction::{Back, Forward};
use crate::debugger::{Command, Direction, Unit};

pub struct Shortcut {
    pub label: &'static str,
    pub keys: KeyboardShortcut,
    /// Makes the request that the editor carries out when the keys are pressed.
    pub action: fn() -> UiAction,
}

const fn on(label: &'static str, modifiers: Modifiers, key: Key, action: fn() -> UiAction) -> Shortcut {
    Shortcut { label, keys: KeyboardShortcut::new(modifiers, key), action }
}

/// The key is pressed with no modifier.
const ALONE: Modifiers = Modifiers::NONE;
const SHIFT: Modifiers = Modifiers::SHIFT;
/// This is Cmd on macOS.
const CTRL: Modifiers = Modifiers::COMMAND;
const CTRL_SHIFT: Modifiers = CTRL.plus(SHIFT);

pub const RUN: Shortcut = on("Run or pause", ALONE, Key::Space, || UiAction::ToggleRun);
/// A second key for `RUN`, because Space may go to the game while the user is playing it.
const RUN_WHILE_PLAYING: Shortcut = on("Run or pause, while playing", ALONE, Key::F5, || UiAction::ToggleRun);
pub const RESTART: Shortcut = on("Restart", CTRL, Key::R, || UiAction::Restart);
/// Runs one frame with a long dt, to see how the game copes with a hitch.
pub const LONG_FRAME: Shortcut = on("Long frame", ALONE, Key::L, || UiAction::Send(Command::LongFrame));
const TO_FIRST: Shortcut = on("Go to the first frame", ALONE, Key::Home, || UiAction::GoToFrame(0));
const TO_LATEST: Shortcut = on("Go to the latest frame", ALONE, Key::End, || UiAction::GoToFrame(u64::MAX));

const fn step(unit: Unit, direction: Direction) -> UiAction {
    UiAction::Send(Command::Step(unit, direction))
}

const FRAME_STEPS: [Shortcut; 2] = [
    on("Back a frame", ALONE, Key::ArrowLeft, || step(Unit::Frame, Back)),
    on("Forward a frame", ALONE, Key::ArrowRight, || step(Unit::Frame, Forward)),
];
const FIXED_STEPS: [Shortcut; 2] = [
    on("Back a fixed step", SHIFT, Key::ArrowLeft, || step(Unit::FixedStep, Back)),
    on("Forward a fixed step", SHIFT, Key::ArrowRight, || step(Unit::FixedStep, Forward)),
];
const TASK_STEPS: [Shortcut; 2] = [
    on("Back a task", SHIFT, Key::ArrowUp, || step(Unit::Task, Back)),
    on("Forward a task", SHIFT, Key::ArrowDown, || step(Unit::Task, Forward)),
];
const CALL_STEPS: [Shortcut; 2] = [
    on("Back a call", ALONE, Key::ArrowUp, || step(Unit::Call, Back)),
    on("Forward a call", ALONE, Key::ArrowDown, || step(Unit::Call, Forward)),
];
const BREAKPOINT_STEPS: [Shortcut; 2] = [
    on("Back to a breakpoint", SHIFT, Key::F8, || UiAction::Send(Command::RunToHit(Back))),
    on("Forward to a breakpoint", ALONE, Key::F8, || UiAction::Send(Command::RunToHit(Forward))),
];

/// The step buttons of the transport bar: each unit's name, with its shortcuts for back and forward.
pub const STEPS: [(&str, [Shortcut; 2]); 5] = [
    ("Frame", FRAME_STEPS),
    ("Fixed step", FIXED_STEPS),
    ("Task", TASK_STEPS),
    ("Call", CALL_STEPS),
    ("Breakpoint", BREAKPOINT_STEPS),
];

/// These are not in `STEPS`, because their buttons are in the Script panel.
pub const LINE_STEPS: [Shortcut; 2] = [
    on("Back a line of script", SHIFT, Key::F10, || step(Unit::Line, Back)),
    on("Forward a line of script", ALONE, Key::F10, || step(Unit::Line, Forward)),
];

pub const BOOKMARK: Shortcut = on("Bookmark this frame", ALONE, Key::B, || UiAction::ToggleBookmark);
pub const RENAME: Shortcut = on("Rename…", ALONE, Key::F2, || UiAction::RenameSelection);
pub const NEW: Shortcut = on("New", CTRL, Key::N, || UiAction::open(DocumentSource::Empty));
pub const OPEN: Shortcut = on("Open…", CTRL, Key::O, || UiAction::Browse(FilePurpose::Open));
/// In both ways of saving the scene, `None` means that nothing follows the save, such as quitting.
pub const SAVE: Shortcut = on("Save scene", CTRL, Key::S, || UiAction::Save { then: None });
pub const SAVE_AS: Shortcut =
    on("Save scene as…", CTRL_SHIFT, Key::S, || UiAction::Browse(FilePurpose::SaveScene(None)));
/// Saves the game's whole state at this frame, like a save game, whereas a scene is what the game starts from.
pub const SAVE_MOMENT: Shortcut = on("Save this moment…", CTRL, Key::M, || UiAction::Browse(FilePurpose::SaveMoment));
/// Saves the dt and the input of every frame, so that the run can be replayed.
pub const SAVE_RECORDING: Shortcut =
    on("Save recording…", CTRL, Key::E, || UiAction::Browse(FilePurpose::SaveRecording));
pub const QUIT: Shortcut = on("Quit", CTRL, Key::Q, || UiAction::Leave(Leaving::Quit));
pub const UNDO: Shortcut = on("Undo", CTRL, Key::Z, || UiAction::Undo);
pub const REDO: Shortcut = on("Redo", CTRL_SHIFT, Key::Z, || UiAction::Redo);
pub const HELP: Shortcut = on("Keys and mouse", ALONE, Key::F1, || UiAction::OpenDialog(Dialog::Help));

/// Every shortcut, in the order in which Help lists them.
pub fn all() -> impl Iterator<Item = Shortcut> {
    let stepping =
        STEPS.into_iter().flat_map(|(_, pair)| pair).chain(LINE_STEPS).chain([TO_FIRST, TO_LATEST, BOOKMARK]);
    let menu_entries = [NEW, OPEN, SAVE, SAVE_AS, SAVE_MOMENT, SAVE_RECORDING, UNDO, REDO, RENAME, QUIT, HELP];
    [RUN, RUN_WHILE_PLAYING, RESTART, LONG_FRAME].into_iter().chain(stepping).chain(menu_entries)
}

//! Defines every global keyboard shortcut. The key handler, the menus, the buttons and the Help dialog all read these
//! definitions, so they agree.

use egui::{Key, KeyboardShortcut, Modifiers};

use super::action::{Dialog, UiAction};
use super::document::{DocumentSource, Leaving};
use super::file_choice::FilePurpose;
use crate::debugger::Direction::{Back, Forward};
use crate::debugger::{Command, Direction, Unit};

pub struct Shortcut {
    pub label: &'static str,
    pub keys: KeyboardShortcut,
    pub action: fn() -> UiAction,
}

const fn on(label: &'static str, modifiers: Modifiers, key: Key, action: fn() -> UiAction) -> Shortcut {
    Shortcut { label, keys: KeyboardShortcut::new(modifiers, key), action }
}

const PLAIN: Modifiers = Modifiers::NONE;
const SHIFT: Modifiers = Modifiers::SHIFT;
const CTRL: Modifiers = Modifiers::COMMAND;
const CTRL_SHIFT: Modifiers = CTRL.plus(SHIFT);

pub const RUN: Shortcut = on("Run or pause", PLAIN, Key::Space, || UiAction::ToggleRun);
pub const RESTART: Shortcut = on("Restart", CTRL, Key::R, || UiAction::Restart);
pub const LONG_FRAME: Shortcut = on("Long frame", PLAIN, Key::L, || UiAction::Send(Command::LongFrame));
const TO_FIRST: Shortcut = on("Go to the first frame", PLAIN, Key::Home, || UiAction::GoToFrame(0));
const TO_LATEST: Shortcut = on("Go to the latest frame", PLAIN, Key::End, || UiAction::GoToFrame(u64::MAX));

const fn step(unit: Unit, direction: Direction) -> UiAction {
    UiAction::Send(Command::Step(unit, direction))
}

const FRAME_STEPS: [Shortcut; 2] = [
    on("Back a frame", PLAIN, Key::ArrowLeft, || step(Unit::Frame, Back)),
    on("Forward a frame", PLAIN, Key::ArrowRight, || step(Unit::Frame, Forward)),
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
    on("Back a call", PLAIN, Key::ArrowUp, || step(Unit::Call, Back)),
    on("Forward a call", PLAIN, Key::ArrowDown, || step(Unit::Call, Forward)),
];
const BREAKPOINT_STEPS: [Shortcut; 2] = [
    on("Back to a breakpoint", SHIFT, Key::F8, || UiAction::Send(Command::RunToHit(Back))),
    on("Forward to a breakpoint", PLAIN, Key::F8, || UiAction::Send(Command::RunToHit(Forward))),
];

/// The step buttons of the transport bar: each unit's name, with its shortcuts for back and forward.
pub const STEPS: [(&str, [Shortcut; 2]); 5] = [
    ("Frame", FRAME_STEPS),
    ("Fixed step", FIXED_STEPS),
    ("Task", TASK_STEPS),
    ("Call", CALL_STEPS),
    ("Breakpoint", BREAKPOINT_STEPS),
];

pub const LINE_STEPS: [Shortcut; 2] = [
    on("Back a line of script", SHIFT, Key::F10, || step(Unit::Line, Back)),
    on("Forward a line of script", PLAIN, Key::F10, || step(Unit::Line, Forward)),
];

pub const BOOKMARK: Shortcut = on("Bookmark this frame", PLAIN, Key::B, || UiAction::ToggleBookmark);
pub const RENAME: Shortcut = on("Rename…", PLAIN, Key::F2, || UiAction::RenameSelection);
pub const NEW: Shortcut = on("New", CTRL, Key::N, || UiAction::open(DocumentSource::Empty));
pub const OPEN: Shortcut = on("Open…", CTRL, Key::O, || UiAction::Browse(FilePurpose::Open));
pub const SAVE: Shortcut = on("Save scene", CTRL, Key::S, || UiAction::Save(None));
pub const SAVE_AS: Shortcut =
    on("Save scene as…", CTRL_SHIFT, Key::S, || UiAction::Browse(FilePurpose::SaveScene(None)));
pub const SAVE_MOMENT: Shortcut = on("Save this moment…", CTRL, Key::M, || UiAction::Browse(FilePurpose::SaveMoment));
pub const SAVE_RECORDING: Shortcut =
    on("Save recording…", CTRL, Key::E, || UiAction::Browse(FilePurpose::SaveRecording));
pub const QUIT: Shortcut = on("Quit", CTRL, Key::Q, || UiAction::Leave(Leaving::Quit));
pub const UNDO: Shortcut = on("Undo", CTRL, Key::Z, || UiAction::Undo);
pub const REDO: Shortcut = on("Redo", CTRL_SHIFT, Key::Z, || UiAction::Redo);
pub const HELP: Shortcut = on("Keys and mouse", PLAIN, Key::F1, || UiAction::Ask(Dialog::Help));

/// Every shortcut, in the order in which Help lists them.
pub fn all() -> impl Iterator<Item = Shortcut> {
    let running = [RUN, on("Run or pause, while playing", PLAIN, Key::F5, || UiAction::ToggleRun), RESTART, LONG_FRAME];
    let stepping =
        STEPS.into_iter().flat_map(|(_, pair)| pair).chain(LINE_STEPS).chain([TO_FIRST, TO_LATEST, BOOKMARK]);
    let files = [NEW, OPEN, SAVE, SAVE_AS, SAVE_MOMENT, SAVE_RECORDING, UNDO, REDO, RENAME, QUIT, HELP];
    running.into_iter().chain(stepping).chain(files)
}

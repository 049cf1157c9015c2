//! Decides whether a key goes to a shortcut, a widget or the game. The editor calls this at the start of each UI frame,
//! unless a dialog is open.

use egui::{Context, Key};

use crate::editor::model::{Shortcut, shortcuts};
use crate::editor::panels::{AppContext, Panels, viewport_id};

/// Consumes the key presses that are meant for shortcuts, and queues their actions. Other keys are left in the input.
pub fn dispatch(ctx: &Context, app: &mut AppContext, panels: &mut Panels) {
    let typing = ctx.text_edit_focused();
    // A widget that was reached with Tab needs Space and the arrows itself. The viewport is an exception, because it
    // needs keys only while the user plays the game, which `game_input` decides.
    let widget_has_focus = ctx.memory(|memory| memory.focused().is_some_and(|id| id != viewport_id()));
    let mut shortcuts: Vec<Shortcut> = shortcuts::all().collect();
    // A shortcut also matches with Shift held, so those that need it are tried first.
    shortcuts.sort_by_key(|shortcut| !shortcut.keys.modifiers.shift);
    for Shortcut { keys, action, .. } in shortcuts {
        let is_for_the_editor = match keys.logical_key {
            // Help, pausing and stepping work wherever the focus is.
            Key::F1 | Key::F5 | Key::F8 | Key::F10 => true,
            // A text field has its own undo and redo.
            Key::Z => !typing,
            key => keys.modifiers.command || !(widget_has_focus || panels.game_input.takes(ctx, app, key)),
        };
        if is_for_the_editor {
            let presses = ctx.input_mut(|input| input.count_and_consume_key(keys.modifiers, keys.logical_key));
            (0..presses).for_each(|_| app.act(action()));
        }
    }
}

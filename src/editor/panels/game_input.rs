//! Turns keys and the pointer into the game's input while the game runs and the viewport has the focus. The viewport
//! reports the pointer here, and at the end of each UI frame `send` tells the debugger what was pressed or released.
//!
//! A game reads *buttons* by name. A key presses the button of its own name, such as `space`, and a button like `fire`
//! that matches no key is given a digit key.

use std::collections::BTreeSet;
use std::sync::Arc;

use egui::{Context, Key, PointerButton, Pos2, Ui};

use super::context::AppContext;
use crate::debugger::{Activity, Command};
use crate::editor::ui::theme;
use crate::scene::Scene;
use crate::sim::{Action, POINTER_AXES};
use crate::value::Name;

const DIGITS: [Key; 9] =
    [Key::Num1, Key::Num2, Key::Num3, Key::Num4, Key::Num5, Key::Num6, Key::Num7, Key::Num8, Key::Num9];

const MOUSE: [(PointerButton, &str); 3] = [
    (PointerButton::Primary, "mouse_left"),
    (PointerButton::Secondary, "mouse_right"),
    (PointerButton::Middle, "mouse_middle"),
];

/// The buttons that a game seems to use, judging by its scene's input and scripts.
struct Buttons {
    /// Each button's name, with the digit key that presses it if no key has that name.
    list: Vec<(Name, Option<Key>)>,
    /// Whether the game may use Space. If not, Space still pauses it.
    takes_space: bool,
    /// Whether the game may use the mouse buttons. If not, they still select and move entities.
    takes_mouse: bool,
}

#[derive(Default)]
pub struct GameInput {
    /// The buttons of a scene, cached until the scene changes.
    cached_buttons: Option<(Arc<Scene>, Buttons)>,
    /// The buttons that are held with the mouse in this UI frame.
    clicked: BTreeSet<Name>,
    /// The buttons that the game was last told are down.
    held: BTreeSet<Name>,
    /// The pointer's position in the game's units, if it is yet to be sent.
    pointer: Option<Pos2>,
    sent_pointer: Option<Pos2>,
}

/// The egui id of the viewport. Keys go to the game only while it has the focus.
pub fn viewport_id() -> egui::Id {
    egui::Id::unique("viewport")
}

/// Whether the user is playing: the game runs in the editor, and the viewport has the keyboard focus.
pub fn is_playing(ctx: &Context, app: &AppContext) -> bool {
    // An attached game is played in its own window.
    !app.document.is_attached
        && app.snapshot.status.activity == Activity::Running
        && ctx.memory(|memory| memory.has_focus(viewport_id()))
}

fn key_name(key: Key) -> Name {
    key.name().to_lowercase().into()
}

/// The buttons in a scene's input, and those that its scripts ask about by a literal name.
fn buttons_of(scene: &Scene) -> Buttons {
    let presses = scene.setup.input.iter().filter(|event| !matches!(event.action, Action::Axis(..)));
    let mut names: BTreeSet<Name> = presses.map(|event| event.action.name().clone()).collect();
    for source in scene.about.scripts.values().chain([&scene.about.helpers]) {
        for call in ["held(\"", "pressed(\"", "released(\""] {
            names.extend(source.split(call).skip(1).filter_map(|rest| Some(rest.split_once('"')?.0.into())));
        }
    }
    let mut digits = DIGITS.into_iter().filter(|digit| !names.contains(&key_name(*digit)));
    let has_key = |name: &Name| Key::ALL.iter().any(|key| key_name(*key) == *name);
    let is_mouse = |name: &Name| MOUSE.iter().any(|(_, button)| name == button);
    let of_keys = names.iter().filter(|name| !is_mouse(name));
    let list = of_keys.map(|name| (name.clone(), if has_key(name) { None } else { digits.next() })).collect();
    // Rust code cannot be searched for names, so it may use any button. A kind (type) is in Rust if it has no script,
    // unless its name is empty, which marks a built-in task.
    let has_rust_code =
        scene.setup.declared().any(|(_, kind, _)| !kind.is_empty() && !scene.about.scripts.contains_key(kind));
    Buttons {
        list,
        takes_space: has_rust_code || names.contains(&key_name(Key::Space)),
        takes_mouse: has_rust_code || names.iter().any(is_mouse),
    }
}

impl GameInput {
    fn buttons(&mut self, scene: &Arc<Scene>) -> &Buttons {
        self.cached_buttons.take_if(|(cached, _)| !Arc::ptr_eq(cached, scene));
        &self.cached_buttons.get_or_insert_with(|| (scene.clone(), buttons_of(scene))).1
    }

    /// Whether `key` goes to the game, when pressed alone.
    pub fn takes(&mut self, ctx: &Context, app: &AppContext, key: Key) -> bool {
        is_playing(ctx, app)
            && match key {
                // The editor keeps the keys that leave the game, open Help, pause and step.
                Key::Escape | Key::F1 | Key::F5 | Key::F8 | Key::F10 => false,
                Key::Space => self.buttons(app.document.scene()).takes_space,
                _ => true,
            }
    }

    /// Whether the game may use the mouse buttons at all.
    pub fn uses_mouse(&mut self, app: &AppContext) -> bool {
        self.buttons(app.document.scene()).takes_mouse
    }

    /// Whether a press in the viewport would now go to the game. With Ctrl held, it goes to the editor.
    pub fn takes_mouse(&mut self, ctx: &Context, app: &AppContext) -> bool {
        is_playing(ctx, app) && !ctx.input(|input| input.modifiers.command) && self.uses_mouse(app)
    }

    /// Presses the game's mouse buttons for those that are down, or that were pressed during this UI frame.
    pub fn press_mouse(&mut self, ctx: &Context) {
        for (button, name) in MOUSE {
            if ctx.input(|input| input.pointer.button_down(button) || input.pointer.button_pressed(button)) {
                self.clicked.insert(name.into());
                ctx.request_repaint();
            }
        }
    }

    /// Draws the scene's buttons under the viewport, so that they can be held down with the mouse.
    pub fn show(&mut self, ui: &mut Ui, app: &AppContext) {
        for (name, digit) in self.buttons(app.document.scene()).list.clone().into_iter().take(DIGITS.len()) {
            let label = digit.map_or_else(|| name.to_string(), |digit| format!("{name} [{}]", digit.name()));
            let button =
                egui::Button::new(egui::RichText::new(label).font(theme::SMALL)).selected(self.held.contains(&name));
            let response =
                ui.add(button.sense(egui::Sense::CLICK | egui::Sense::DRAG)).on_hover_text("Hold to press this button");
            if response.is_pointer_button_down_on() || response.clicked() {
                self.clicked.insert(name);
                ui.request_repaint();
            }
        }
    }

    pub fn point_at(&mut self, world: Pos2) {
        self.pointer = Some(world);
    }

    /// Sends the game the presses, releases and pointer movement since the last call. Held keys are released when the
    /// user stops playing.
    pub fn send(&mut self, ctx: &Context, app: &mut AppContext) {
        let mut down = std::mem::take(&mut self.clicked);
        if is_playing(ctx, app) {
            // A tap can begin and end between two of the window's frames.
            let keys = ctx.input(|input| {
                let is_down =
                    |key: &&Key| !input.modifiers.command && (input.key_down(**key) || input.key_pressed(**key));
                Key::ALL.iter().filter(is_down).copied().collect::<Vec<Key>>()
            });
            let keys: Vec<Key> = keys.into_iter().filter(|key| self.takes(ctx, app, *key)).collect();
            let bound = &self.buttons(app.document.scene()).list;
            for key in keys {
                let button = bound.iter().find(|(_, digit)| *digit == Some(key));
                down.insert(button.map_or_else(|| key_name(key), |(name, _)| name.clone()));
            }
            if let Some(at) = self.pointer.take().filter(|at| self.sent_pointer.replace(*at) != Some(*at)) {
                for (axis, value) in POINTER_AXES.into_iter().zip([at.x, at.y]) {
                    app.send(Command::Input(Action::Axis(axis.into(), value.into())));
                }
            }
        }
        self.held.difference(&down).for_each(|name| app.send(Command::Input(Action::Release(name.clone()))));
        down.difference(&self.held).for_each(|name| app.send(Command::Input(Action::Press(name.clone()))));
        self.held = down;
    }
}

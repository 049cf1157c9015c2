//! Draws the "+ Add" menu of the Tasks and Entities panels. It lists the *kinds*, which are the game's types of entity
//! and task. Choosing one, or a new script, opens the dialog that asks for a name.

use egui::Ui;

use super::context::AppContext;
use crate::debugger::KindOutline;
use crate::editor::model::naming::free_name;
use crate::editor::model::{Dialog, Naming, UiAction};

/// Draws a menu of the task kinds if `is_task`, or else of the entity kinds. `label` is for screen readers.
pub fn menu(ui: &mut Ui, app: &mut AppContext, label: &str, is_task: bool) {
    let menu = ui.menu_button("+ Add", |ui| {
        let outline = app.outline();
        for kind in outline.kinds.iter().filter(|kind| if is_task { kind.is_task } else { kind.is_entity }) {
            if ui.button(kind.name.as_str()).clicked() {
                add(app, kind, is_task);
            }
        }
        if ui.button("New script…").clicked() {
            let stem = if is_task { "Job" } else { "Thing" };
            let mut names =
                (1..u32::MAX).map(|number| if number == 1 { stem.into() } else { format!("{stem}{number}") });
            let name = names.find(|name: &String| !outline.has(name)).unwrap_or_default();
            app.act(UiAction::OpenDialog(Dialog::Name(Naming::Script { is_task }, name)));
        }
    });
    menu.response.accessible_name(label);
}

/// Asks for the name of a new entity or task of `kind`.
fn add(app: &mut AppContext, kind: &KindOutline, is_task: bool) {
    // A script seldom has defaults, so the new one copies the state of the first of its kind in the scene.
    let scene = app.document.scene();
    let first = scene.setup.declared().find(|(_, kind_name, _)| **kind_name == kind.name);
    let state = first.map(|(.., state)| state.clone()).unwrap_or_default();
    let naming = Naming::Member { kind: kind.name.clone(), state, is_task };
    app.act(UiAction::OpenDialog(Dialog::Name(naming, free_name(scene, &kind.name.to_lowercase()))));
}

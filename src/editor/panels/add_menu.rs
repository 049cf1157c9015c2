//! Adding a task or an entity.

use egui::Ui;

use super::context::AppContext;

use crate::debugger::KindOutline;
use crate::editor::model::naming::free_name;
use crate::editor::model::{Action, Dialog, Naming};

/// A menu of the kinds of task, or of entity.
pub fn menu(ui: &mut Ui, app: &mut AppContext, label: &str, is_task: bool) {
    let menu = ui.menu_button("+ Add", |ui| {
        let catalog = &app.snapshot.game.outline;
        for kind in catalog.kinds.iter().filter(|kind| if is_task { kind.is_task } else { kind.is_entity }) {
            if ui.button(kind.name.as_str()).clicked() {
                add(app, kind, is_task);
            }
        }
        if ui.button("New script…").clicked() {
            let stem = if is_task { "Job" } else { "Thing" };
            let mut names =
                (1..u32::MAX).map(|number| if number == 1 { stem.into() } else { format!("{stem}{number}") });
            let name = names.find(|name: &String| !catalog.has(name)).unwrap_or_default();
            app.act(Action::Ask(Dialog::Name(Naming::Script { is_task }, name)));
        }
    });
    menu.response.accessible_name(label);
}

fn add(app: &mut AppContext, kind: &KindOutline, is_task: bool) {
    // A script seldom has defaults, and needs the fields that the scene gives others of its kind.
    let scene = app.document.scene();
    let entities = scene.setup.entities.iter().map(|entity| (&entity.kind, &entity.state));
    let mut declared = entities.chain(scene.setup.tasks.iter().map(|task| (&task.kind, &task.state)));
    let state = declared.find(|(own, _)| **own == kind.name).map(|(_, state)| state.clone()).unwrap_or_default();
    let naming = Naming::Member { kind: kind.name.clone(), state, is_task };
    app.act(Action::Ask(Dialog::Name(naming, free_name(scene, &kind.name.to_lowercase()))));
}

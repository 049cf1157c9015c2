//! Adding a task or an entity.

use egui::Ui;

use super::context::AppContext;
use super::{fields, script};
use crate::value::{Name, Value};

/// A name that nothing in the scene or among the tasks has, as near to `wanted` as can be.
pub fn free_name(app: &AppContext, wanted: &str) -> String {
    let stem = wanted.split('#').next().unwrap_or_default().trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
    let stem = if stem.is_empty() { "new".into() } else { stem.replace('.', "_") };
    let is_free = |name: &String| {
        !app.document.scene().declares(name) && app.snapshot.tasks.iter().all(|task| task.info.party.name != *name)
    };
    let mut names = std::iter::once(stem.clone()).chain((2..u32::MAX).map(|number| format!("{stem}_{number}")));
    names.find(is_free).unwrap_or(stem.clone())
}

/// A menu of the kinds of task, or of entity. Returns a name, the kind chosen and its simplest state.
pub fn menu(ui: &mut Ui, app: &mut AppContext, label: &str, tasks: bool) -> Option<(String, Name, Value)> {
    let (mut chosen, mut new) = (None, None);
    let menu = ui.menu_button("+ Add", |ui| {
        let kinds = app.snapshot.catalog.kinds().iter();
        for kind in kinds.filter(|kind| if tasks { kind.is_task() } else { kind.is_entity() }) {
            if ui.button(kind.name.as_str()).clicked() {
                chosen = Some(kind.clone());
            }
        }
        if ui.button("New script…").clicked() {
            new = Some(script::new_kind(app, tasks));
        }
    });
    menu.response.accessible_name(label);
    if let Some(kind) = new {
        app.open_script(kind.clone());
        return Some((free_name(app, &kind.to_lowercase()), kind, Value::default()));
    }
    let kind = chosen?;
    // A script seldom has defaults, and needs the fields that the scene gives others of its kind.
    let setup = &app.document.scene().setup;
    let entities = setup.entities.iter().map(|entity| (&entity.kind, &entity.state));
    let mut declared = entities.chain(setup.tasks.iter().map(|task| (&task.kind, &task.state)));
    let model = declared.find(|(own, _)| **own == kind.name).map(|(_, state)| state.clone()).unwrap_or_default();
    let state = app.accept(Some(fields::complete(&kind, &model).map_err(|fault| fault.to_string())))?;
    Some((free_name(app, &kind.name.to_lowercase()), kind.name, state))
}

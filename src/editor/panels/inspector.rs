//! The Inspector panel shows the selected entity or task: its settings, its fields, and who changed one of them.
//! `fields` draws the tree of fields, and `causes` draws the list of writes. A *kind* is an entity's or a task's type.
//! A *tuned* field is one that was changed in the running game but not in the scene that it starts from.

use egui::{RichText, ScrollArea, Ui};

use super::context::AppContext;
use super::fields::Fields;
use super::{causes, entities, tasks};
use crate::debugger::{CodeLine, FieldAddress, Inspected, LIFE};
use crate::editor::model::UiAction;
use crate::editor::ui::{Palette, theme, typing, widgets};
use crate::scene::Edit;
use crate::sim::TaskInfo;
use crate::value::Name;
use crate::words;

pub fn show(ui: &mut Ui, app: &mut AppContext, fields: &mut Fields) {
    // A new selection shows once the debugger has answered, so that the panel does not flash in between.
    let Some(name) = app.snapshot.selection.selected.clone() else {
        return widgets::placeholder(ui, "Select an entity or a task, in its list or in the viewport.");
    };
    let Some(inspected) = app.inspected() else {
        return absent(ui, app, &name);
    };
    header(ui, app, inspected);
    tuned(ui, app, &name);
    let traced_path = app.focus.question.clone().filter(|_| app.is_selected(&name));
    let room = ui.available_height() * if traced_path.is_some() { 0.45 } else { 1.0 };
    let scroll = ScrollArea::vertical().id_salt(&name).max_height(room).min_scrolled_height(44.0);
    scroll.auto_shrink([false, traced_path.is_some()]).show(ui, |ui| {
        fields.show(ui, app, inspected);
        if let Some(task) = &inspected.task {
            task_settings(ui, app, task);
        }
    });
    if let Some(path) = traced_path {
        ui.separator();
        causes::show(ui, app, &FieldAddress::new(&name, &path));
    }
}

/// Draws the panel for a selection that has no state to show: a whole kind, such as `Enemy*`, or something that is not
/// alive at this moment.
fn absent(ui: &mut Ui, app: &mut AppContext, name: &Name) {
    if let Some(kind) = name.strip_suffix('*') {
        ui.heading(format!("Every {kind}"));
        if app.outline().has(kind) && ui.link("Open as a table").clicked() {
            app.open_table(kind);
        }
    } else {
        ui.heading(app.snapshot.title(name));
        ui.weak("It is not alive at this moment.");
    }
    ui.separator();
    // With no field chosen, the special path `LIFE` lists who spawned or killed it.
    let field = FieldAddress::new(name, app.focus.question.as_deref().unwrap_or(LIFE));
    causes::show(ui, app, &field);
}

/// Draws the selection's kind and name, and for an entity its tier (how often it updates) and its menu.
fn header(ui: &mut Ui, app: &mut AppContext, inspected: &Inspected) {
    let name = &inspected.actor.name;
    let kind = &inspected.actor.kind;
    widgets::from_the_right(ui, |ui| {
        if let Some(info) = inspected.entity.as_ref().filter(|_| app.abilities().edits_setup) {
            ui.menu_button("…", |ui| entities::menu(ui, app, info)).response.accessible_name("More commands");
            if let Some(tier) = widgets::choice(ui, "Tier", info.tier, &entities::TIERS) {
                let label = format!("the tier of {}", inspected.actor.title());
                app.change(label, Edit::SetTier { name: name.clone(), tier });
            }
        }
        ui.with_layout(egui::Layout::left_to_right(egui::Align::Center), |ui| {
            ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
            if !app.outline().scripts().any(|(scripted, _)| scripted == kind) {
                ui.weak(if kind.is_empty() { "Built in" } else { kind });
            } else if ui.link(kind.as_str()).on_hover_text("Open its script").clicked() {
                app.open(CodeLine::Script(kind.clone(), 0));
            }
            ui.heading(name.as_str());
        });
    });
}

/// Offers to write values that were changed in this run back to the scene.
fn tuned(ui: &mut Ui, app: &mut AppContext, name: &Name) {
    let tuned = app.document.tuned().into_iter().filter(|(field, _)| field.owner == *name);
    let (paths, edits): (Vec<Name>, Vec<Edit>) = tuned.map(|(field, edit)| (field.path, edit.clone())).unzip();
    if edits.is_empty() {
        return;
    }
    // The offer is at the bottom, so that its appearing does not move a field that is being dragged.
    let frame = egui::Frame::NONE.inner_margin(egui::Margin { top: 4, ..egui::Margin::ZERO });
    egui::Panel::bottom("tuned").frame(frame).show(ui, |ui| {
        ui.horizontal(|ui| {
            if ui.button("Write to scene").on_hover_text("Start with these values from now on").clicked() {
                app.act(UiAction::EditScene(format!("writing {name} to the scene"), edits));
            }
            let text = RichText::new(format!("Tuned in this run: {}", paths.join(", "))).font(theme::SMALL);
            ui.add(egui::Label::new(text.color(Palette::of(ui).amber)).truncate());
        });
    });
}

/// Draws the settings that say when a task runs. Its *sort* is the number that orders it within the frame.
fn task_settings(ui: &mut Ui, app: &mut AppContext, task: &TaskInfo) {
    let name = &task.actor.name;
    let old = task.options;
    let mut new = old;
    let label = format!("the settings of {}", app.snapshot.title(name));
    ui.horizontal(|ui| {
        if ui.checkbox(&mut new.enabled, "Enabled").changed() {
            app.change(&label, tasks::enabled_edit(task, new.enabled));
        }
        if task.builtin.is_none() {
            ui.checkbox(&mut new.fixed, "In every fixed step");
        }
    });
    if let Some(sort) = app.setting(ui, "Sort", &old.sort.to_string(), "Lower runs first", typing::whole) {
        app.change(&label, tasks::sort_edit(task, sort));
    }
    let help = "Within a sort, higher runs first";
    if let Some(priority) = app.setting(ui, "Priority", &old.priority.to_string(), help, typing::whole) {
        app.change(&label, Edit::SetPriority { name: name.clone(), priority });
    }
    for (label, time, help) in [
        ("Delay", &mut new.delay, "Seconds of sleep before its first run, and after Again"),
        ("Every", &mut new.every, "Seconds between runs, without drift"),
    ] {
        let shown = time.map_or_else(|| "none".into(), words::number);
        *time = app.setting(ui, label, &shown, help, typing::optional_number).unwrap_or(*time);
    }
    if (new.delay, new.every, new.fixed) != (old.delay, old.every, old.fixed) {
        app.change(label, Edit::SetTiming { name: name.clone(), delay: new.delay, every: new.every, fixed: new.fixed });
    }
}

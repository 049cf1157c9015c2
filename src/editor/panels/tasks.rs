//! The Tasks panel lists the tasks in the order in which they run, with their sort and cost. The user reorders them by
//! dragging a row or by typing a sort.

use std::time::Duration;

use egui::{Align2, Rect, ScrollArea, Sense, Ui, pos2, vec2};

use super::add_menu;
use super::context::AppContext;
use crate::debugger::{Condition, EditScope, TaskRow, Turn};
use crate::editor::model::UiAction;
use crate::editor::ui::{Entered, Palette, ROW, ValueBox, theme, typing, widgets};
use crate::scene::Edit;
use crate::sim::{TaskInfo, seconds};
use crate::value::Name;

/// The offset of the sort column from a row's left edge, in points.
const SORT: f32 = 17.0;
/// The offset of the name column.
const NAME: f32 = 66.0;

/// The drag-and-drop payload of a row.
#[derive(Clone)]
struct DraggedTask(Name);

pub fn show(ui: &mut Ui, app: &mut AppContext) {
    let tasks = &app.snapshot.game.tasks;
    ui.horizontal(|ui| {
        let left = ui.max_rect().left();
        let y = ui.max_rect().center().y;
        let weak = Palette::of(ui).weak;
        ui.painter().text(pos2(left + NAME - 19.0, y), Align2::RIGHT_CENTER, "Sort", theme::SMALL, weak);
        ui.painter().text(pos2(left + NAME, y), Align2::LEFT_CENTER, "Name", theme::SMALL, weak);
        ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
            if app.snapshot.game.abilities.edits_setup {
                add_menu::menu(ui, app, "Add a task", true);
            }
        });
    });
    let costliest = tasks.iter().filter_map(|task| task.cost).max().unwrap_or_default();
    ui.spacing_mut().item_spacing.y = 0.0;
    ScrollArea::vertical().auto_shrink(false).show_rows(ui, ROW, tasks.len(), |ui, rows| {
        for index in rows {
            ui.push_id(tasks[index].info.actor.id, |ui| row(ui, app, index, costliest));
        }
    });
}

/// Draws the row of the task at `index`, with its cost bar relative to `costliest`.
fn row(ui: &mut Ui, app: &mut AppContext, index: usize, costliest: Duration) {
    let task = &app.snapshot.game.tasks[index];
    let colors = Palette::of(ui);
    let name = &task.info.actor.name;
    let options = task.info.options;
    let title = app.snapshot.title(name);
    let response = widgets::row(ui, "row", &format!("Task {title}"), app.is_selected(name));
    let (rect, y) = (response.rect, response.rect.center().y);
    widgets::turn_mark(ui, &response, task.turn);

    let label = format!("Sort of {title}");
    let sort = options.sort.to_string();
    let sort_box = ValueBox { label: &label, shown: &sort, exact: &|| sort.clone(), drag: None, outline: None };
    let place = Rect::from_x_y_ranges(rect.left() + SORT..=rect.left() + NAME - 14.0, y - 9.0..=y + 9.0);
    if let Some(Entered::Typed(text)) = sort_box.show(&mut ui.new_child(egui::UiBuilder::new()), place)
        && let Some(sort) = app.accept(Some(typing::whole(&text)))
    {
        app.change(format!("the sort of {title}"), sort_edit(&task.info, sort));
    }

    let idle = !options.enabled || task.info.wakes_in.is_some() || task.turn == Turn::Waiting;
    let chip = Rect::from_center_size(pos2(rect.left() + NAME - 8.0, y), vec2(5.0, 11.0));
    let color = app.task_color(colors, name);
    ui.painter().rect_filled(chip, 2, color.gamma_multiply(if idle { 0.4 } else { 1.0 }));
    let right = status(ui, task, rect, costliest, color);
    let ink = app.ink(colors, name, idle);
    let at = pos2(rect.left() + NAME, y);
    let mut end =
        widgets::text(ui.painter(), at, Align2::LEFT_CENTER, &title, (theme::BODY, ink), right - at.x).right();
    let priority = format!("p{}", options.priority);
    for (shown, tag, color, help) in [
        (app.has_breakpoint(&Condition::TaskRuns(name.clone())), "●", colors.red, "A breakpoint is set on it"),
        (
            task.tied,
            "tie",
            colors.amber,
            "Another task has this sort and priority, so only the order of adding decides",
        ),
        (options.priority != 0, &priority, colors.weak, "Its priority. Within a sort, higher runs first"),
        (options.fixed, "fixed", colors.purple, "It runs once in every fixed step"),
    ] {
        if shown {
            let at = pos2(end + 5.0, y);
            let place = widgets::text(ui.painter(), at, Align2::LEFT_CENTER, tag, (theme::SMALL, color), right - at.x);
            ui.interact(place, ui.make_persistent_id(tag), Sense::hover()).on_hover_text(help);
            end = place.right();
        }
    }

    if response.clicked() {
        app.select(name);
    }
    response.context_menu(|ui| menu(ui, app, task));
    if let Some((DraggedTask(moved), below)) = widgets::reorder(ui, &response, || DraggedTask(name.clone())) {
        let order: Vec<(&Name, i32)> =
            app.snapshot.game.tasks.iter().map(|task| (&task.info.actor.name, task.info.options.sort)).collect();
        let edit = |(name, sort): (Name, i32)| {
            let task = app.snapshot.game.tasks.iter().find(|task| task.info.actor.name == name)?;
            Some(sort_edit(&task.info, sort))
        };
        let edits: Vec<Edit> =
            resort(&order, &moved, index + usize::from(below)).into_iter().filter_map(edit).collect();
        if !edits.is_empty() {
            app.send_edits(format!("moving {}", app.snapshot.title(&moved)), edits, EditScope::RunAndScene);
        }
    }
}

/// Paints the cost or the countdown, and returns where the room for the name ends.
fn status(ui: &Ui, task: &TaskRow, rect: Rect, costliest: Duration, color: egui::Color32) -> f32 {
    let colors = Palette::of(ui);
    let at = rect.right_center() - vec2(4.0, 0.0);
    let (text, cost) = match (task.info.wakes_in, task.cost) {
        _ if !task.info.options.enabled => ("off".into(), None),
        (Some(left), _) => (format!("wakes in {:.2} s", seconds(left)), None),
        (None, cost) => (cost.map(widgets::duration).unwrap_or_default(), cost),
    };
    let painted = ui.painter().text(at, Align2::RIGHT_CENTER, text, theme::SMALL_MONO, colors.weak);
    if let Some(cost) = cost.filter(|_| !costliest.is_zero()) {
        widgets::cost_bar(ui, rect, cost, costliest, color);
    }
    painted.left().min(at.x - 46.0) - 4.0
}

fn menu(ui: &mut Ui, app: &mut AppContext, task: &TaskRow) {
    let name = &task.info.actor.name;
    let mut enabled = task.info.options.enabled;
    let title = app.snapshot.title(name);
    if ui.checkbox(&mut enabled, "Enabled").changed() {
        app.change(format!("switching {title}"), enabled_edit(&task.info, enabled));
    }
    app.breakpoint_entry(ui, "Break before it runs", Condition::TaskRuns(name.clone()));
    if task.info.builtin.is_none() && !app.document.is_attached && ui.button("Rename…").clicked() {
        app.select(name);
        app.act(UiAction::RenameSelection);
    }
    if task.info.entity.is_some() {
        if ui.button("Return to the entity list").clicked() {
            app.change(format!("the sort of {title}"), Edit::SetSort { name: name.clone(), sort: None });
        }
    } else if task.info.builtin.is_none() && ui.button("Remove").clicked() {
        app.change(format!("removing {name}"), Edit::RemoveTask(name.clone()));
    }
}

/// An entity may have the same name as a task, so the edit says which of the two it means.
pub fn sort_edit(task: &TaskInfo, sort: i32) -> Edit {
    let name = task.actor.name.clone();
    if task.entity.is_some() { Edit::SetSort { name, sort: Some(sort) } } else { Edit::SetTaskSort { name, sort } }
}

/// Like [`sort_edit`], for switching a task on or off.
pub fn enabled_edit(task: &TaskInfo, enabled: bool) -> Edit {
    let name = task.actor.name.clone();
    if task.entity.is_some() { Edit::SetEnabled { name, enabled } } else { Edit::SetTaskEnabled { name, enabled } }
}

/// The new sorts that put `moved` before the task at index `place` of `order`, which lists names and sorts. Later
/// tasks get a higher sort only where room is needed, and those that shared a sort still do.
fn resort(order: &[(&Name, i32)], moved: &Name, place: usize) -> Vec<(Name, i32)> {
    let is_moved = |at: usize| order.get(at).is_some_and(|(name, _)| *name == moved);
    if is_moved(place) || place.checked_sub(1).is_some_and(is_moved) {
        return Vec::new();
    }
    let set = |name: &Name, sort: i32| (name.clone(), sort);
    let (above, below) = order.split_at(place);
    let Some((_, last)) = above.last() else {
        return below.first().map(|(_, first)| set(moved, first.saturating_sub(1))).into_iter().collect();
    };
    let mut taken = last.saturating_add(1);
    let mut edits = vec![set(moved, taken)];
    for group in below.chunk_by(|a, b| a.1 == b.1) {
        if group[0].1 > taken {
            break;
        }
        taken = taken.saturating_add(1);
        edits.extend(group.iter().filter(|(name, _)| *name != moved).map(|(name, _)| set(name, taken)));
    }
    edits
}

#[cfg(test)]
mod tests {
    use super::*;

    fn moving(sorts: [i32; 4], moved: &str, place: usize) -> String {
        let names = ["a", "b", "c", "d"].map(Name::from);
        let edits = resort(&names.iter().zip(sorts).collect::<Vec<_>>(), &moved.into(), place);
        let show = |(name, sort): &(Name, i32)| format!("{name}={sort}");
        edits.iter().map(show).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_drag_changes_only_the_sorts_that_it_must() {
        assert_eq!(moving([0, 8, 10, 50], "b", 3), "b=11");
        assert_eq!(moving([0, 8, 10, 50], "d", 0), "d=-1");
        assert_eq!(moving([0, 8, 10, 50], "b", 2), "");
        assert_eq!(moving([0, 1, 1, 50], "d", 1), "d=1 b=2 c=2");
        assert_eq!(moving([0, 5, 5, 50], "d", 2), "d=6 c=7");
    }
}

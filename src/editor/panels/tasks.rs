//! The Tasks panel lists the tasks (the pieces of game code that run in each frame) in the order in which they run,
//! with their cost. That order is by *sort*, lowest first, and within one sort by *priority*, highest first. The user
//! reorders them by dragging a row or by typing a sort.

use std::ops::Range;
use std::time::Duration;

use egui::{Align2, Rect, ScrollArea, Sense, Ui, pos2, vec2};

use super::add_menu;
use super::context::AppContext;
use crate::debugger::{CallStatus, Condition, EditScope, TaskRow};
use crate::editor::model::UiAction;
use crate::editor::ui::{Palette, ROW, paint, theme, typed_box, typing, widgets};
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
            if app.abilities().edits_setup {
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
    let rect = response.rect;
    let y = rect.center().y;
    widgets::turn_mark(ui, &response, task.turn);

    let place = Rect::from_x_y_ranges(rect.left() + SORT..=rect.left() + NAME - 14.0, y - 9.0..=y + 9.0);
    let label = format!("Sort of {title}");
    let typed = typed_box(&mut ui.new_child(egui::UiBuilder::new()), place, &label, &options.sort.to_string(), None);
    if let Some(sort) = app.accept(typed.as_deref().map(typing::whole)) {
        app.change(format!("the sort of {title}"), sort_edit(&task.info, sort));
    }

    let idle = !options.enabled || task.info.wakes_in.is_some() || task.turn == CallStatus::Waiting;
    let color = app.task_color(colors, name);
    widgets::color_chip(ui, pos2(rect.left() + NAME - 8.0, y), color, idle);
    let right = status(ui, task, rect, costliest, color);
    let ink = app.ink(colors, name, idle);
    let at = pos2(rect.left() + NAME, y);
    let mut end = paint::left(ui.painter(), at, &title, (theme::BODY, ink), right - at.x).right();
    let priority = format!("p{}", options.priority);
    let tie_help = "Another task has this sort and priority, so only the order of adding decides";
    for (shown, tag, color, help) in [
        (app.has_breakpoint(&Condition::TaskRuns(name.clone())), "●", colors.red, "A breakpoint is set on it"),
        (task.tied, "tie", colors.amber, tie_help),
        (options.priority != 0, &priority, colors.weak, "Its priority. Within a sort, higher runs first"),
        (options.fixed, "fixed", colors.purple, "It runs once in every fixed step"),
    ] {
        if shown {
            let at = pos2(end + 5.0, y);
            let place = paint::left(ui.painter(), at, tag, (theme::SMALL, color), right - at.x);
            ui.interact(place, ui.make_persistent_id(tag), Sense::hover()).on_hover_text(help);
            end = place.right();
        }
    }

    if response.clicked() {
        app.select(name);
    }
    response.context_menu(|ui| menu(ui, app, task));
    if let Some((DraggedTask(moved), below)) = widgets::reorder(ui, &response, || DraggedTask(name.clone())) {
        let edits = edits_to_move(&app.snapshot.game.tasks, &moved, index + usize::from(below));
        if !edits.is_empty() {
            app.send_edits(format!("moving {}", app.snapshot.title(&moved)), edits, EditScope::RunAndScene);
        }
    }
}

/// Paints the task's cost, or the time left of its sleep, and returns the x coordinate at which the room for its name
/// ends.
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

/// The edit that sets a task's sort. A row may be an entity that updates in a task of its own, and an entity may have
/// the same name as a task, so the edit says which of the two it means.
pub fn sort_edit(task: &TaskInfo, sort: i32) -> Edit {
    let name = task.actor.name.clone();
    if task.entity.is_some() { Edit::SetSort { name, sort: Some(sort) } } else { Edit::SetTaskSort { name, sort } }
}

/// Like [`sort_edit`], for switching a task on or off.
pub fn enabled_edit(task: &TaskInfo, enabled: bool) -> Edit {
    let name = task.actor.name.clone();
    if task.entity.is_some() { Edit::SetEnabled { name, enabled } } else { Edit::SetTaskEnabled { name, enabled } }
}

/// What decides when a task runs: its sort, and its priority within that.
type Rank = (i32, i32);

/// The edits that put the task `moved` before the one at index `place`.
fn edits_to_move(tasks: &[TaskRow], moved: &Name, place: usize) -> Vec<Edit> {
    let rank = |task: &TaskRow| (task.info.options.sort, task.info.options.priority);
    let order: Vec<(Rank, bool)> = tasks.iter().map(|task| (rank(task), task.info.builtin.is_some())).collect();
    let Some(from) = tasks.iter().position(|task| task.info.actor.name == *moved) else { return Vec::new() };
    let edits = |(index, (sort, priority)): (usize, Rank)| {
        let task = &tasks[index].info;
        let new_sort = (sort != task.options.sort).then(|| sort_edit(task, sort));
        let new_priority =
            (priority != task.options.priority).then(|| Edit::SetPriority { name: task.actor.name.clone(), priority });
        new_sort.into_iter().chain(new_priority)
    };
    new_ranks(&order, from, place).into_iter().flat_map(edits).collect()
}

/// The new ranks, by index, that put the task at `from` before the one at `place`. `order` has each task's rank, and
/// whether it is built in.
///
/// No other task's sort changes. If no sort is free between its new neighbours, the moved task shares the sort of the
/// one above, with a lower priority. If no priority is free either, the tasks of that sort on one side are shifted to
/// make room: those below, unless one of them is built in.
fn new_ranks(order: &[(Rank, bool)], from: usize, place: usize) -> Vec<(usize, Rank)> {
    if place == from || place == from + 1 {
        return Vec::new();
    }
    let ((_, old_priority), _) = order[from];
    let above = place.checked_sub(1).map(|index| order[index].0);
    let Some((sort, priority)) = above else { return vec![(from, (order[0].0.0.saturating_sub(1), old_priority))] };
    let below = order.get(place).map(|(rank, _)| *rank);
    let Some((next_sort, next_priority)) = below.filter(|(next_sort, _)| next_sort.saturating_sub(sort) < 2) else {
        return vec![(from, (sort.saturating_add(1), old_priority))];
    };
    if next_sort != sort || priority.saturating_sub(next_priority) > 1 {
        return vec![(from, (sort, priority.saturating_sub(1)))];
    }
    let sharing_the_sort = |range: Range<usize>| range.filter(move |index| *index != from && order[*index].0.0 == sort);
    let has_builtin_below = sharing_the_sort(place..order.len()).any(|index| order[index].1);
    let (shifted, step, new_priority) = if has_builtin_below {
        (sharing_the_sort(0..place), 2, next_priority.saturating_add(1))
    } else {
        (sharing_the_sort(place..order.len()), -2, priority.saturating_sub(1))
    };
    let shifted = shifted.map(|index| (index, (sort, order[index].0.1.saturating_add(step))));
    [(from, (sort, new_priority))].into_iter().chain(shifted).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The third task is built in.
    fn moving(sorts: [i32; 4], from: usize, place: usize) -> Vec<(usize, Rank)> {
        let order: Vec<(Rank, bool)> =
            sorts.into_iter().enumerate().map(|(index, sort)| ((sort, 0), index == 2)).collect();
        new_ranks(&order, from, place)
    }

    #[test]
    fn a_drag_changes_no_other_sort_and_no_built_in_task() {
        assert_eq!(moving([0, 8, 10, 50], 1, 3), [(1, (11, 0))]);
        assert_eq!(moving([0, 8, 10, 50], 3, 0), [(3, (-1, 0))]);
        assert_eq!(moving([0, 8, 10, 50], 1, 2), []);
        assert_eq!(moving([0, 4, 5, 50], 3, 2), [(3, (4, -1))]);
        assert_eq!(moving([0, 5, 5, 50], 3, 2), [(3, (5, 1)), (1, (5, 2))]);
        assert_eq!(moving([4, 4, 5, 50], 3, 1), [(3, (4, -1)), (1, (4, -2))]);
    }
}

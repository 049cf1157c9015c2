//! For a Bevy game, this replaces the Tasks panel. It lists each schedule's systems with their cost, in the order in
//! which they ran. A system whose order relative to another is ambiguous is tagged "tie", and dragging one row onto
//! another orders the two.

use std::time::Duration;

use egui::{Align2, ScrollArea, Sense, Ui, pos2, vec2};

use super::context::AppContext;
use crate::editor::ui::{Palette, ROW, paint, theme, widgets};
use crate::engine::{CallStatus, SystemRow};
use crate::scene::Edit;

/// The drag-and-drop payload of a row.
#[derive(Clone)]
struct DraggedSystem(SystemRow);

#[derive(Default)]
pub struct SystemsPanel {
    /// Whether Bevy's own systems are listed as well as the game's.
    shows_bevys_own: bool,
}

impl SystemsPanel {
    pub fn show(&mut self, ui: &mut Ui, app: &mut AppContext, all: &[SystemRow]) {
        ui.checkbox(&mut self.shows_bevys_own, "Bevy's own systems too");
        let listed: Vec<&SystemRow> =
            all.iter().filter(|system| system.belongs_to_game || self.shows_bevys_own).collect();
        let costliest = listed.iter().filter_map(|system| system.cost).max().unwrap_or_default();
        // A line with a total is a schedule's heading. It borrows the schedule's first system for the name.
        let mut lines: Vec<(&SystemRow, Option<Duration>)> = Vec::new();
        for systems in listed.chunk_by(|a, b| a.schedule == b.schedule) {
            lines.push((systems[0], Some(systems.iter().filter_map(|system| system.cost).sum())));
            lines.extend(systems.iter().map(|system| (*system, None)));
        }
        ui.spacing_mut().item_spacing.y = 0.0;
        ScrollArea::vertical().auto_shrink(false).show_rows(ui, ROW, lines.len(), |ui, rows| {
            for &(system, total) in &lines[rows] {
                match total {
                    Some(total) => heading(ui, &system.schedule, total),
                    None => drop(ui.push_id(system.actor.id, |ui| row(ui, app, system, costliest))),
                }
            }
        });
    }
}

fn heading(ui: &mut Ui, schedule: &str, total: Duration) {
    let colors = Palette::of(ui);
    let (_, rect) = ui.allocate_space(vec2(ui.available_width(), ROW));
    let total = if total.is_zero() { String::new() } else { widgets::duration(total) };
    let at = rect.right_center() - vec2(4.0, 0.0);
    let total = ui.painter().text(at, Align2::RIGHT_CENTER, total, theme::SMALL_MONO, colors.weak);
    let room = total.left() - rect.left() - 6.0;
    paint::left(ui.painter(), rect.left_center(), schedule, (theme::SMALL, colors.weak), room);
}

/// Draws one system's row, with its cost bar relative to `costliest`. Dropping another row on it orders the two.
fn row(ui: &mut Ui, app: &mut AppContext, system: &SystemRow, costliest: Duration) {
    let name = &system.actor.name;
    let colors = Palette::of(ui);
    let response = widgets::row(ui, "row", &format!("System {name}"), app.is_selected(name));
    let rect = response.rect;
    let y = response.rect.center().y;
    let color = app.task_color(colors, name);
    widgets::turn_mark(ui, &response, system.turn);
    widgets::color_chip(ui, pos2(rect.left() + 21.0, y), color, system.cost.is_none());
    let right = rect.right() - 4.0;
    if let Some(cost) = system.cost {
        let text = widgets::duration(cost);
        ui.painter().text(pos2(right, y), Align2::RIGHT_CENTER, text, theme::SMALL_MONO, colors.weak);
        widgets::cost_bar(ui, rect, cost, costliest, color);
    }
    let is_idle = system.cost.is_none() || !system.belongs_to_game || system.turn == CallStatus::Waiting;
    let at = pos2(rect.left() + 29.0, y);
    let ink = app.ink(colors, name, is_idle);
    let room = right - 54.0 - at.x - if system.ambiguous_with.is_empty() { 0.0 } else { 20.0 };
    let end = paint::left(ui.painter(), at, name, (theme::BODY, ink), room).right();
    if !system.ambiguous_with.is_empty() {
        let tag = ui.painter().text(pos2(end + 5.0, y), Align2::LEFT_CENTER, "tie", theme::SMALL, colors.amber);
        let help = format!("Nothing orders it with {}", system.ambiguous_with.join(", "));
        ui.interact(tag, ui.make_persistent_id("tie"), Sense::hover()).on_hover_text(help);
    }
    if response.clicked() {
        app.select(name);
    }
    if let Some((DraggedSystem(moved), below)) = widgets::reorder(ui, &response, || DraggedSystem(system.clone()))
        && moved.actor != system.actor
    {
        let moved = moved.actor.name;
        let (first, second) = if below { (name.clone(), moved.clone()) } else { (moved.clone(), name.clone()) };
        app.change(format!("moving {moved}"), Edit::Move { names: vec![first], before: Some(second) });
    }
}

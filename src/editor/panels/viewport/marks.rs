//! Draws the editor's marks over the game in the viewport: a box and a name for the entity that is selected or under
//! the pointer, the selection's trail, and lines to the entities that its fields refer to.

use egui::{Align2, Color32, Painter, Pos2, Stroke, StrokeKind, Vec2, vec2};

use super::draw_list::DrawList;
use super::view2d::View2d;
use crate::editor::panels::AppContext;
use crate::editor::ui::{DARK, theme};
use crate::sim::{Actor, Canvas};
use crate::value::EntityId;

/// Returns a predicate that is true for the selected entity and its descendants.
pub fn is_of_the_selection<'a>(app: &AppContext<'a>) -> impl Fn(EntityId) -> bool + use<'a> {
    let inspected = app.inspected();
    move |id| inspected.is_some_and(|selected| selected.actor.id == id || selected.descendants.contains(&id))
}

/// Draws a line from the selection to each entity that it has a handle to. Returns a description for screen readers.
pub fn links(painter: &Painter, view: View2d, list: &DrawList, app: &AppContext) -> String {
    /// Each line takes a search through all that is drawn.
    const MOST: usize = 50;
    let Some(inspected) = app.inspected().filter(|inspected| !inspected.names.is_empty()) else {
        return String::new();
    };
    let Some(from) = list.extent(is_of_the_selection(app)).map(|extent| view.to_screen(extent.center())) else {
        return String::new();
    };
    let link = |target: &Actor| {
        let to = view.to_screen(list.extent(|owner| owner == target.id)?.center());
        let stroke = Stroke::new(1.2, DARK.teal.gamma_multiply(0.8));
        painter.line_segment([from, to], stroke);
        painter.circle_stroke(to, 3.5, stroke);
        Some(format!("A line to {}. ", target.title()))
    };
    inspected.names.values().filter(|target| target.id != inspected.actor.id).take(MOST).filter_map(link).collect()
}

/// Draws the selected entity's recent positions as a fading line.
pub fn trail(painter: &Painter, view: View2d, app: &AppContext) {
    let Some(inspected) = app.inspected() else { return };
    // These are the paths of its x and y fields, whose recent values the debugger sends.
    let Some(paths) = Canvas::position_paths(&inspected.state) else { return };
    let [Some((_, xs)), Some((_, ys))] = paths.map(|path| inspected.recent.iter().find(|(key, _)| key == path)) else {
        return;
    };
    let has_no_y = inspected.state.at(paths[1]).is_none();
    let points: Vec<Pos2> =
        xs.iter().zip(ys).map(|(x, y)| view.to_screen([*x as f32, if has_no_y { 0.0 } else { *y as f32 }])).collect();
    for (index, pair) in points.windows(2).enumerate().filter(|(_, pair)| pair.iter().all(|point| point.is_finite())) {
        let color = DARK.blue.gamma_multiply(0.1 + 0.6 * index as f32 / points.len() as f32);
        painter.line_segment([pair[0], pair[1]], Stroke::new(1.5, color));
        painter.circle_filled(pair[0], 1.6, color);
    }
}

/// Draws a box around what the `wanted` entities show, with the name of `actor` under it. Returns a description for
/// screen readers.
pub fn label(
    painter: &Painter,
    view: View2d,
    list: &DrawList,
    actor: &Actor,
    wanted: impl Fn(EntityId) -> bool,
    ink: Color32,
) -> String {
    let frame = list.extent(wanted).map(|extent| view.frame(extent));
    // A dot has no size of its own.
    let frame = frame.map(|frame| frame.expand(if frame.area() > 0.0 { 4.0 } else { 8.0 }));
    let Some(frame) = frame.filter(|frame| frame.intersects(view.screen)) else { return String::new() };
    let galley = painter.layout_no_wrap(actor.title(), theme::SMALL, DARK.text);
    let name = Align2::CENTER_TOP.anchor_size(frame.center_bottom() + vec2(0.0, 3.0), galley.size());
    // The name is pushed back inside the viewport if it would stick out.
    let inwards = (view.screen.min - name.min).max(Vec2::ZERO) + (view.screen.max - name.max).min(Vec2::ZERO);
    let name = name.translate(inwards);
    // The dark edge keeps it visible on a game of any colour.
    painter.rect_stroke(frame, 4, Stroke::new(3.0, Color32::from_black_alpha(110)), StrokeKind::Middle);
    painter.rect_stroke(frame, 4, Stroke::new(1.0, ink), StrokeKind::Middle);
    painter.rect_filled(name.expand2(vec2(3.0, 0.0)), 3, DARK.field.gamma_multiply(0.85));
    painter.galley(name.min, galley, DARK.text);
    format!("A label on {}. ", actor.title())
}

//! Draws the viewport's marks for the selected entity: its box, its trail, and lines to the entities that its handles
//! point at.

use std::collections::BTreeMap;

use egui::{Align2, Pos2, Rect, Stroke, vec2};

use super::context::AppContext;
use super::paint::{self, ViewTransform};
use crate::editor::ui::{DARK, theme};
use crate::sim::{Canvas, Shape};
use crate::value::EntityId;

/// The box around what each `wanted` entity has drawn, in the game's units. Text and cameras count only for an entity
/// that draws nothing else, in which case the flag is false.
fn extents(app: &AppContext, wanted: impl Fn(&EntityId) -> bool) -> BTreeMap<EntityId, (bool, Rect)> {
    let mut all = BTreeMap::new();
    for (owner, shape) in
        app.snapshot.viewport.drawing.iter().filter(|(owner, shape)| wanted(owner) && paint::extent(shape).is_finite())
    {
        let new = (!matches!(shape, Shape::Camera { .. } | Shape::Text { .. }), paint::extent(shape));
        let old = all.entry(*owner).or_insert(new);
        *old = match old.0.cmp(&new.0) {
            std::cmp::Ordering::Less => new,
            std::cmp::Ordering::Equal => (old.0, old.1.union(new.1)),
            std::cmp::Ordering::Greater => *old,
        };
    }
    all
}

/// The box around what the selected entity has drawn, in the game's units.
pub fn selected_extent(app: &AppContext) -> Option<Rect> {
    let id = app.snapshot.selection.inspected.as_ref()?.actor.id;
    extents(app, |owner| *owner == id).get(&id).map(|(_, extent)| *extent)
}

/// Draws a line from the selection to each entity that it has a handle to. Returns a description for screen readers.
pub fn links(painter: &egui::Painter, lens: ViewTransform, app: &AppContext) -> String {
    const MOST: usize = 200;
    let Some(inspected) = app.snapshot.selection.inspected.as_ref().filter(|inspected| !inspected.names.is_empty())
    else {
        return String::new();
    };
    let Some(from) = selected_extent(app).map(|extent| lens.to_screen(extent.center().into())) else {
        return String::new();
    };
    let targets = extents(app, |owner| *owner != inspected.actor.id && inspected.names.contains_key(owner));
    let link = |(id, (_, extent)): (EntityId, (bool, Rect))| {
        let to = lens.to_screen(extent.center().into());
        let stroke = Stroke::new(1.2, DARK.teal.gamma_multiply(0.8));
        painter.line_segment([from, to], stroke);
        painter.circle_stroke(to, 3.5, stroke);
        format!("A line to {}. ", inspected.names[&id].title())
    };
    targets.into_iter().take(MOST).map(link).collect()
}

/// Draws the selected entity's recent positions as a fading line.
pub fn trail(painter: &egui::Painter, lens: ViewTransform, app: &AppContext) {
    let Some(inspected) = &app.snapshot.selection.inspected else { return };
    let Some(paths) = Canvas::position_paths(&inspected.state) else { return };
    let [Some((_, xs)), Some((_, ys))] = paths.map(|path| inspected.recent.iter().find(|(own, _)| own == path)) else {
        return;
    };
    let flat = inspected.state.at(paths[1]).is_none();
    let points: Vec<Pos2> =
        xs.iter().zip(ys).map(|(x, y)| lens.to_screen([*x as f32, if flat { 0.0 } else { *y as f32 }])).collect();
    for (index, pair) in points.windows(2).enumerate().filter(|(_, pair)| pair.iter().all(|point| point.is_finite())) {
        let color = DARK.blue.gamma_multiply(0.1 + 0.6 * index as f32 / points.len() as f32);
        painter.line_segment([pair[0], pair[1]], Stroke::new(1.5, color));
        painter.circle_filled(pair[0], 1.6, color);
    }
}

/// Lays out the selection's marker without painting it. Returns its box on the screen, the area of its name, and the
/// name's text.
pub fn selection(
    painter: &egui::Painter,
    lens: ViewTransform,
    app: &AppContext,
) -> Option<(Rect, Rect, std::sync::Arc<egui::Galley>)> {
    let actor = &app.snapshot.selection.inspected.as_ref()?.actor;
    let own = app.snapshot.viewport.drawing.iter().filter(|(owner, _)| *owner == actor.id).map(|(_, shape)| shape);
    let solid = own.filter(|shape| !matches!(shape, Shape::Camera { .. } | Shape::Text { .. }));
    let frame = solid.map(|shape| lens.frame(shape)).filter(Rect::is_finite).reduce(Rect::union)?;
    let mut at = frame.center_bottom() + vec2(0.0, 7.0);
    if frame.intersects(lens.screen) {
        at.y = at.y.min(lens.screen.bottom() - 15.0);
    }
    let galley = painter.layout_no_wrap(actor.title(), theme::SMALL, DARK.text);
    Some((frame.expand(4.0), Align2::CENTER_TOP.anchor_size(at, galley.size()), galley))
}

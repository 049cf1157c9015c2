//! Paints in the viewport the shapes that a game has drawn on its canvas, and finds the one under the pointer. A
//! `Drawing` is the list of those shapes, each with the entity that drew it. A `Dot` stands for an entity that has a
//! position but draws nothing, and a `Camera` for the area that the game's camera sees.

use egui::{Color32, ColorImage, Mesh, Painter, Pos2, Rect, Stroke, StrokeKind, TextureHandle, Vec2, pos2, vec2};

use super::art_cache::ArtCache;
use super::draw_list::DrawList;
use super::renderer::FAINT;
use super::sprites::{FlatModel, SpriteBatch};
use super::view2d::View2d;
use crate::debugger::Drawing;
use crate::editor::ui::{DARK, theme};
use crate::engine::Model;
use crate::sim::{Color, Image, Shape};
use crate::value::{EntityId, hash_text};

/// With more shapes than this, the smallest are drawn as pixels of one texture and filled rectangles are not
/// anti-aliased, for speed.
const MANY: usize = 3000;
const MOST_TEXTS: usize = 300;
const DOT_RADIUS: f32 = 4.0;

/// A shape's box on the screen.
fn frame_of(shape: &Shape, view: View2d) -> Rect {
    let world = extent(shape);
    let rect = Rect::from_center_size(view.to_screen(world.center()), world.size() * view.scale);
    match shape {
        Shape::Dot { .. } => rect.expand(DOT_RADIUS),
        // The size of text is estimated, to save laying it out.
        Shape::Text { text, .. } => rect.expand2(vec2(text.len() as f32 * 3.2, 7.0)),
        _ => rect,
    }
}

/// Converts an image shape to a `Model`, the form in which sprites are painted. Returns `None` for any other shape, and
/// until the image has loaded.
fn model_of(shape: &Shape, art: &ArtCache) -> Option<Model> {
    let Shape::Image { center: [x, y], size: [width, height], image } = shape else { return None };
    let Image { part, angle, tint: Color { r, g, b, a }, .. } = **image;
    let whole = art.image(image.key())?.size;
    let (sin, cos) = angle.sin_cos();
    let transform = [cos * width, sin * width, 0.0, -sin * height, cos * height, 0.0, 0.0, 0.0, 1.0, *x, *y, 0.0];
    let mut model = Model::new(EntityId::default(), transform, [r, g, b, a]);
    model.image = image.key();
    if let Some([corner, size]) = part.map(|part| part.map(|pixels| glam::Vec2::from(pixels) / whole)) {
        model.part = [corner.x, corner.y, corner.x + size.x, corner.y + size.y];
    }
    Some(model)
}

/// A shape's box in the game's units.
pub fn extent(shape: &Shape) -> Rect {
    let around = |center: &[f32; 2], size: Vec2| Rect::from_center_size((*center).into(), size.abs());
    match shape {
        Shape::Circle { center, radius, .. } => around(center, Vec2::splat(2.0 * radius)),
        Shape::Rect { center, size, .. } | Shape::Camera { center, size } | Shape::Image { center, size, .. } => {
            around(center, (*size).into())
        }
        Shape::Triangle { corners, .. } => Rect::from_points(&corners.map(Pos2::from)),
        Shape::Line { from, to, .. } => Rect::from_two_pos((*from).into(), (*to).into()),
        Shape::Text { center, .. } | Shape::Dot { center, .. } => around(center, Vec2::ZERO),
    }
}

/// The area that the game's camera sees, if the drawing has one. Of several, the last counts.
pub fn camera(drawing: &Drawing) -> Option<Rect> {
    let cameras = drawing.iter().rev().filter(|(_, shape)| matches!(shape, Shape::Camera { .. }));
    cameras.map(|(_, shape)| extent(shape)).find(|rect| rect.is_finite() && rect.is_positive())
}

/// The entity that drew the smallest shape at `at`. Lines, outlines and text count as four times their size, so that
/// solid shapes are preferred. Dots count only `with_dots`.
pub fn pick(drawing: &Drawing, view: View2d, at: Pos2, with_dots: bool) -> Option<EntityId> {
    let candidates = drawing.iter().rev().filter_map(|(owner, shape)| {
        let frame = Some(frame_of(shape, view)).filter(|frame| frame.expand(3.0).contains(at))?;
        let solid = match shape {
            Shape::Camera { .. } => return None,
            Shape::Dot { .. } if !with_dots => return None,
            Shape::Circle { filled, .. } | Shape::Rect { filled, .. } => *filled,
            Shape::Triangle { .. } | Shape::Dot { .. } | Shape::Image { .. } => true,
            Shape::Line { .. } | Shape::Text { .. } => false,
        };
        Some((*owner, (frame.size().max_elem() + 6.0) * if solid { 1.0 } else { 4.0 }))
    });
    candidates.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(owner, _)| owner)
}

fn color_of(shape: &Shape) -> Color32 {
    match shape {
        Shape::Circle { color, .. }
        | Shape::Rect { color, .. }
        | Shape::Triangle { color, .. }
        | Shape::Line { color, .. }
        | Shape::Text { color, .. } => {
            let Color { r, g, b, a } = *color;
            Color32::from_rgba_unmultiplied(r, g, b, a)
        }
        Shape::Camera { .. } => DARK.amber.gamma_multiply(0.5),
        Shape::Image { .. } => DARK.weak,
        // A dot's label is not painted, so its colour tells which it is. Copies such as `rock#1` and `rock#2` share
        // one.
        Shape::Dot { label, .. } => {
            let hue = hash_text(label.split(['#', '.']).next().unwrap_or_default()) % 360;
            egui::ecolor::Hsva::new(hue as f32 / 360.0, 0.75, 1.0, 1.0).into()
        }
    }
}

/// Paints the background grid. Its spacing is the power of ten that suits the zoom.
pub fn grid(painter: &Painter, view: View2d) {
    let step = 10_f32.powf((14.0 / view.scale).log10().ceil());
    let stroke = Stroke::new(1.0, Color32::from_white_alpha(5));
    let corner = view.to_world(view.screen.left_bottom());
    let on_the_grid = |along: f32, sign: f32| sign * (sign * along / step).ceil() * step;
    let start = view.to_screen([on_the_grid(corner.x, 1.0), on_the_grid(corner.y, -view.y_sign)]);
    for nth in 0..=(view.screen.size().max_elem() / (step * view.scale)).min(400.0) as u16 {
        let along = f32::from(nth) * step * view.scale;
        painter.vline(start.x + along, view.screen.y_range(), stroke);
        painter.hline(view.screen.x_range(), start.y - along, stroke);
    }
}

/// Paints one shape. Text is skipped unless `with_text`.
fn paint_shape(painter: &Painter, view: View2d, shape: &Shape, color: Color32, with_text: bool) {
    let frame = frame_of(shape, view);
    let stroke = Stroke::new(1.3, color);
    match shape {
        Shape::Circle { filled: true, .. } => painter.circle_filled(frame.center(), frame.width() / 2.0, color),
        Shape::Circle { .. } => painter.circle_stroke(frame.center(), frame.width() / 2.0, stroke),
        Shape::Rect { filled: true, .. } => {
            painter.add(egui::epaint::RectShape::filled(frame, 0, color).with_round_to_pixels(false))
        }
        // An image that cannot be shown leaves its outline.
        Shape::Rect { .. } | Shape::Camera { .. } | Shape::Image { .. } => {
            painter.rect_stroke(frame, 0, stroke, StrokeKind::Middle)
        }
        Shape::Triangle { corners, .. } => {
            let [a, b, c] = corners.map(|corner| view.to_screen(corner));
            let clockwise = (b - a).x * (c - a).y > (b - a).y * (c - a).x;
            let corners = if clockwise { vec![a, b, c] } else { vec![a, c, b] };
            painter.add(egui::Shape::convex_polygon(corners, color, Stroke::NONE))
        }
        Shape::Line { from, to, .. } => painter.line_segment([view.to_screen(*from), view.to_screen(*to)], stroke),
        Shape::Text { .. } if !with_text => return,
        Shape::Text { text, .. } => {
            let galley = painter.layout_no_wrap(text.to_string(), theme::BODY, color);
            painter.add(egui::Shape::galley(frame.center() - galley.size() / 2.0, galley, color))
        }
        Shape::Dot { .. } => painter.circle_filled(frame.center(), DOT_RADIUS, color),
    };
}

fn is_in_sight(frame: Rect, view: View2d) -> bool {
    frame.is_finite() && frame.intersects(view.screen)
}

/// Paints all visible shapes. With more than `MANY`, the tiniest are written as pixels into one texture, which `specks`
/// keeps between frames.
pub fn drawing(painter: &Painter, view: View2d, list: &DrawList, with_dots: bool, specks: &mut Option<TextureHandle>) {
    let drawing = &*list.drawing;
    let mut sprites = SpriteBatch::new(painter, list.art);
    let crowded = drawing.len() > MANY;
    let size =
        if crowded { [view.screen.width(), view.screen.height()].map(|side| side.max(1.0) as usize) } else { [0; 2] };
    let mut image = ColorImage::filled(size, Color32::TRANSPARENT);
    let mut mesh = Mesh::default();
    let mut texts = 0;
    for (_, shape) in drawing {
        let frame = frame_of(shape, view);
        let color = color_of(shape);
        let is_dot = matches!(shape, Shape::Dot { .. });
        if let Some(model) = model_of(shape, list.art) {
            sprites.add(FlatModel::new(&model).through(view.screen_from_world()), 1.0);
            continue;
        }
        if !is_in_sight(frame, view) || (is_dot && !with_dots) {
            continue;
        }
        if crowded && (is_dot || frame.size().max_elem() < 4.0) {
            let corner = frame.center() - view.screen.min;
            let thickness = if is_dot { 2 } else { frame.width().max(1.0) as usize };
            let x = corner.x.max(0.0) as usize;
            let y = corner.y.max(0.0) as usize;
            for row in image.pixels.chunks_exact_mut(size[0]).skip(y).take(thickness) {
                row.iter_mut().skip(x).take(thickness).for_each(|pixel| *pixel = color);
            }
        } else if crowded && matches!(shape, Shape::Rect { filled: true, .. }) {
            mesh.add_colored_rect(frame, color);
        } else {
            // Batched sprites are painted first, to keep the drawing order.
            texts += usize::from(matches!(shape, Shape::Text { .. }));
            sprites.finish();
            paint_shape(painter, view, shape, color, texts <= MOST_TEXTS);
        }
    }
    sprites.finish();
    if crowded {
        let options = egui::TextureOptions::NEAREST;
        let texture =
            specks.get_or_insert_with(|| painter.ctx().load_texture("specks", ColorImage::example(), options));
        texture.set(image, options);
        let place = vec2(size[0] as f32, size[1] as f32);
        let whole = Rect::from_min_max(Pos2::ZERO, pos2(1.0, 1.0));
        painter.image(texture.id(), Rect::from_min_size(view.screen.min, place), whole, Color32::WHITE);
        painter.add(mesh);
    }
}

/// Outlines the shapes of `ghost`, a second run's draw list, that differ from the shape at the same index in `real`. An
/// image is painted faintly instead.
pub fn ghost(painter: &Painter, view: View2d, ghost: &DrawList, real: &Drawing, with_dots: bool, color: Color32) {
    let differing = ghost.drawing.iter().enumerate().filter(|(index, entry)| real.get(*index) != Some(entry));
    let in_sight =
        differing.map(|(_, (_, shape))| (shape, frame_of(shape, view))).filter(|(_, frame)| is_in_sight(*frame, view));
    let mut sprites = SpriteBatch::new(painter, ghost.art);
    for (shape, frame) in in_sight.take(MANY) {
        // What is faint in the game, as scenery is, stays faint here.
        let color = color.gamma_multiply(f32::from(color_of(shape).a()) / 255.0);
        let stroke = Stroke::new(1.2, color);
        match shape {
            // The ghost's text would overlap the real text and make it unreadable.
            Shape::Text { .. } => {}
            Shape::Dot { .. } if !with_dots => {}
            Shape::Image { .. } => {
                if let Some(model) = model_of(shape, ghost.art) {
                    sprites.add(FlatModel::new(&model).through(view.screen_from_world()), FAINT);
                }
            }
            Shape::Circle { .. } | Shape::Dot { .. } => {
                painter.circle_stroke(frame.center(), frame.width() / 2.0, stroke);
            }
            Shape::Triangle { corners, .. } => {
                painter.add(egui::Shape::closed_line(corners.map(|corner| view.to_screen(corner)).into(), stroke));
            }
            Shape::Line { .. } => paint_shape(painter, view, shape, color, false),
            Shape::Rect { .. } | Shape::Camera { .. } => {
                painter.rect_stroke(frame, 0, stroke, StrokeKind::Middle);
            }
        }
    }
    sprites.finish();
}

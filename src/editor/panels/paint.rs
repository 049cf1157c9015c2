//! Paints the shapes that the game has drawn, for the Viewport panel. It also converts between the game's coordinates
//! and the screen's, and finds the shape under the pointer.

use egui::{
    Align2, Color32, ColorImage, Mesh, Painter, Pos2, Rect, Stroke, StrokeKind, TextureHandle, Vec2, pos2, vec2,
};

use crate::debugger::Drawing;
use crate::editor::ui::{DARK, theme};
use crate::sim::{Color, Shape};
use crate::value::EntityId;

/// With more shapes than this, the smallest are drawn as pixels of one texture and filled rectangles are not
/// anti-aliased, for speed.
const MANY: usize = 3000;
const MOST_LABELS: usize = 300;
const DOT_RADIUS: f32 = 4.0;

/// The mapping between the game's coordinates and the screen's.
#[derive(Clone, Copy, PartialEq)]
pub struct ViewTransform {
    pub screen: Rect,
    /// The position in the game that is at the centre of `screen`.
    pub center: Pos2,
    /// The number of screen points for each of the game's units.
    pub scale: f32,
    /// 1 if the game's y points down, as the screen's does, and -1 if it points up.
    pub y_sign: f32,
}

impl ViewTransform {
    /// The lens that shows all of `world` as large as fits in `screen`.
    pub fn fitting(screen: Rect, world: Rect, y_sign: f32) -> Self {
        let scale = (screen.size() / world.size().max(Vec2::splat(1e-3))).min_elem();
        Self { screen, center: world.center(), scale: scale.clamp(1e-4, 1e5), y_sign }
    }

    pub fn to_screen(self, [x, y]: [f32; 2]) -> Pos2 {
        self.screen.center() + vec2(x - self.center.x, (y - self.center.y) * self.y_sign) * self.scale
    }

    pub fn to_world(self, at: Pos2) -> Pos2 {
        self.center + self.to_world_step(at - self.screen.center())
    }

    /// Converts a movement on the screen to one in the game's units.
    pub fn to_world_step(self, step: Vec2) -> Vec2 {
        vec2(step.x, step.y * self.y_sign) / self.scale
    }

    /// A shape's box on the screen.
    pub fn frame(self, shape: &Shape) -> Rect {
        let world = extent(shape);
        let rect = Rect::from_center_size(self.to_screen(world.center().into()), world.size() * self.scale);
        match shape {
            Shape::Dot { .. } => rect.expand(DOT_RADIUS),
            Shape::Text { text, .. } => rect.expand2(vec2(text.len() as f32 * 3.2, 7.0)),
            _ => rect,
        }
    }
}

/// A shape's box in the game's units.
pub fn extent(shape: &Shape) -> Rect {
    let around = |center: &[f32; 2], size: Vec2| Rect::from_center_size((*center).into(), size.abs());
    match shape {
        Shape::Circle { center, radius, .. } => around(center, Vec2::splat(2.0 * radius)),
        Shape::Rect { center, size, .. } | Shape::Camera { center, size } => around(center, (*size).into()),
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
/// solid shapes are preferred.
pub fn pick(drawing: &Drawing, lens: ViewTransform, at: Pos2) -> Option<EntityId> {
    let candidates = drawing.iter().rev().filter_map(|(owner, shape)| {
        let frame = Some(lens.frame(shape)).filter(|frame| frame.expand(3.0).contains(at))?;
        let solid = match shape {
            Shape::Camera { .. } => return None,
            Shape::Circle { filled, .. } | Shape::Rect { filled, .. } => *filled,
            Shape::Triangle { .. } | Shape::Dot { .. } => true,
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
        Shape::Dot { .. } => DARK.blue,
    }
}

/// Paints the background grid. Its spacing is the power of ten that suits the zoom.
pub fn grid(painter: &Painter, lens: ViewTransform) {
    let step = 10_f32.powf((14.0 / lens.scale).log10().ceil());
    let stroke = Stroke::new(1.0, Color32::from_white_alpha(5));
    let corner = lens.to_world(lens.screen.left_bottom());
    let on_the_grid = |along: f32, sign: f32| sign * (sign * along / step).ceil() * step;
    let start = lens.to_screen([on_the_grid(corner.x, 1.0), on_the_grid(corner.y, -lens.y_sign)]);
    for nth in 0..=(lens.screen.size().max_elem() / (step * lens.scale)).min(400.0) as u16 {
        let along = f32::from(nth) * step * lens.scale;
        painter.vline(start.x + along, lens.screen.y_range(), stroke);
        painter.hline(lens.screen.x_range(), start.y - along, stroke);
    }
}

/// Paints one shape. Text is skipped unless `labelled`.
fn one(painter: &Painter, lens: ViewTransform, shape: &Shape, color: Color32, labelled: bool) {
    let frame = lens.frame(shape);
    let stroke = Stroke::new(1.3, color);
    match shape {
        Shape::Circle { filled: true, .. } => painter.circle_filled(frame.center(), frame.width() / 2.0, color),
        Shape::Circle { .. } => painter.circle_stroke(frame.center(), frame.width() / 2.0, stroke),
        Shape::Rect { filled: true, .. } => {
            painter.add(egui::epaint::RectShape::filled(frame, 0, color).with_round_to_pixels(false))
        }
        Shape::Rect { .. } | Shape::Camera { .. } => painter.rect_stroke(frame, 0, stroke, StrokeKind::Middle),
        Shape::Triangle { corners, .. } => {
            let [a, b, c] = corners.map(|corner| lens.to_screen(corner));
            let clockwise = (b - a).x * (c - a).y > (b - a).y * (c - a).x;
            painter.add(egui::Shape::convex_polygon(
                if clockwise { vec![a, b, c] } else { vec![a, c, b] },
                color,
                Stroke::NONE,
            ))
        }
        Shape::Line { from, to, .. } => painter.line_segment([lens.to_screen(*from), lens.to_screen(*to)], stroke),
        Shape::Text { .. } if !labelled => return,
        Shape::Text { text, .. } => {
            let galley = painter.layout_no_wrap(text.to_string(), theme::BODY, color);
            painter.add(egui::Shape::galley(frame.center() - galley.size() / 2.0, galley, color))
        }
        Shape::Dot { .. } => painter.circle_filled(frame.center(), DOT_RADIUS, color),
    };
}

fn is_in_sight(frame: Rect, lens: ViewTransform) -> bool {
    frame.is_finite() && frame.intersects(lens.screen)
}

/// Writes a dot's name under it and adds that area to `taken`, unless it would overlap an area that is already there.
fn name_dot(painter: &Painter, dot: Rect, name: &str, taken: &mut Vec<Rect>) {
    let galley = painter.layout_no_wrap(name.into(), theme::SMALL, DARK.weak);
    let place = Align2::CENTER_TOP.anchor_size(dot.center_bottom(), galley.size());
    let sight = painter.clip_rect();
    let place =
        place.translate(vec2((sight.left() - place.left()).max(0.0) + (sight.right() - place.right()).min(0.0), 0.0));
    if !taken.iter().any(|other| other.intersects(place)) {
        painter.galley(place.min, galley, DARK.weak);
        taken.push(place);
    }
}

/// Paints all visible shapes. `specks` keeps the texture for the smallest ones between frames. `taken` lists the screen
/// areas that dots' names must not cover.
pub fn drawing(
    painter: &Painter,
    lens: ViewTransform,
    drawing: &Drawing,
    specks: &mut Option<TextureHandle>,
    mut taken: Vec<Rect>,
) {
    let crowded = drawing.len() > MANY;
    let size =
        if crowded { [lens.screen.width(), lens.screen.height()].map(|side| side.max(1.0) as usize) } else { [0; 2] };
    let mut image = ColorImage::filled(size, Color32::TRANSPARENT);
    let mut mesh = Mesh::default();
    let mut labels = 0;
    for (_, shape) in drawing {
        let (frame, color) = (lens.frame(shape), color_of(shape));
        if !is_in_sight(frame, lens) {
            continue;
        }
        let is_dot = matches!(shape, Shape::Dot { .. });
        if crowded && (is_dot || frame.size().max_elem() < 4.0) {
            let corner = frame.center() - lens.screen.min;
            let thickness = if is_dot { 2 } else { frame.width().max(1.0) as usize };
            let x = corner.x.max(0.0) as usize;
            let y = corner.y.max(0.0) as usize;
            for row in image.pixels.chunks_exact_mut(size[0]).skip(y).take(thickness) {
                row.iter_mut().skip(x).take(thickness).for_each(|pixel| *pixel = color);
            }
        } else if crowded && matches!(shape, Shape::Rect { filled: true, .. }) {
            mesh.add_colored_rect(frame, color);
        } else {
            labels += usize::from(is_dot || matches!(shape, Shape::Text { .. }));
            one(painter, lens, shape, color, labels <= MOST_LABELS);
            if let Shape::Dot { label, .. } = shape
                && labels <= MOST_LABELS
            {
                name_dot(painter, frame, label, &mut taken);
            }
        }
    }
    if crowded {
        let options = egui::TextureOptions::NEAREST;
        let texture =
            specks.get_or_insert_with(|| painter.ctx().load_texture("specks", ColorImage::example(), options));
        texture.set(image, options);
        let place = vec2(size[0] as f32, size[1] as f32);
        let whole = Rect::from_min_max(Pos2::ZERO, pos2(1.0, 1.0));
        painter.image(texture.id(), Rect::from_min_size(lens.screen.min, place), whole, Color32::WHITE);
        painter.add(mesh);
    }
}

/// Outlines the shapes of `ghost`, a second run's drawing, that differ from the shape at the same index in `real`.
pub fn ghost(painter: &Painter, lens: ViewTransform, ghost: &Drawing, real: &Drawing, color: Color32) {
    let differing = ghost.iter().enumerate().filter(|(index, own)| real.get(*index) != Some(own));
    let in_sight =
        differing.map(|(_, (_, shape))| (shape, lens.frame(shape))).filter(|(_, frame)| is_in_sight(*frame, lens));
    for (shape, frame) in in_sight.take(MANY) {
        // What is faint in the game, as scenery is, stays faint here.
        let color = color.gamma_multiply(f32::from(color_of(shape).a()) / 255.0);
        let stroke = Stroke::new(1.2, color);
        match shape {
            // Text would only be written over the real one's.
            Shape::Text { .. } => {}
            Shape::Circle { .. } | Shape::Dot { .. } => {
                painter.circle_stroke(frame.center(), frame.width() / 2.0, stroke);
            }
            Shape::Triangle { corners, .. } => {
                painter.add(egui::Shape::closed_line(corners.map(|corner| lens.to_screen(corner)).into(), stroke));
            }
            Shape::Line { .. } => one(painter, lens, shape, color, false),
            Shape::Rect { .. } | Shape::Camera { .. } => {
                painter.rect_stroke(frame, 0, stroke, StrokeKind::Middle);
            }
        }
    }
}

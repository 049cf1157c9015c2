//! The viewport's pan, zoom and rotation, which convert between the coordinates of a flat game and the screen's.

use egui::emath::Rot2;
use egui::{Pos2, Rect, Vec2, vec2};
use glam::Affine2;

/// The zoom limits: the minimum and the maximum of `View2d::scale`.
pub const SCALES: [f32; 2] = [1e-4, 1e5];

#[derive(Clone, Copy, PartialEq)]
pub struct View2d {
    pub screen: Rect,
    /// The position in the game that is at the centre of `screen`.
    pub center: Pos2,
    /// The number of screen points for each of the game's units.
    pub scale: f32,
    /// 1 if the game's y points down, as the screen's does, and -1 if it points up.
    pub y_sign: f32,
    /// The view's rotation, which follows that of the game's camera.
    pub turn: Rot2,
}

impl Default for View2d {
    fn default() -> Self {
        Self::of_the_screen(Rect::ZERO)
    }
}

impl View2d {
    /// The identity view, for a 3D game, which is already projected to the screen's coordinates.
    pub fn of_the_screen(screen: Rect) -> Self {
        Self { screen, center: screen.center(), scale: 1.0, y_sign: 1.0, turn: Rot2::IDENTITY }
    }

    /// This view, upright, and showing all of `world` as large as fits in `room`.
    pub fn fitting(self, world: Rect, room: Vec2) -> Self {
        let scale = (room / world.size().max(Vec2::splat(1e-3))).min_elem();
        Self { center: world.center(), scale: scale.clamp(SCALES[0], SCALES[1]), turn: Rot2::IDENTITY, ..self }
    }

    pub fn to_screen(self, at: impl Into<Pos2>) -> Pos2 {
        self.screen.center() + self.to_screen_step(at.into() - self.center)
    }

    fn to_screen_step(self, step: Vec2) -> Vec2 {
        self.turn.inverse() * step * vec2(self.scale, self.scale * self.y_sign)
    }

    pub fn to_world(self, at: Pos2) -> Pos2 {
        self.center + self.to_world_step(at - self.screen.center())
    }

    /// Converts a movement on the screen to one in the game's units.
    pub fn to_world_step(self, step: Vec2) -> Vec2 {
        self.turn * vec2(step.x, step.y * self.y_sign) / self.scale
    }

    pub fn screen_from_world(self) -> Affine2 {
        let [x, y] = [Vec2::X, Vec2::Y].map(|axis| self.to_screen_step(axis));
        let origin = self.to_screen(Pos2::ZERO);
        Affine2::from_cols_array(&[x.x, x.y, y.x, y.y, origin.x, origin.y])
    }

    /// The box on the screen around a box in the game.
    pub fn frame(self, world: Rect) -> Rect {
        let [across, up] = [world.size() * Vec2::X, world.size() * Vec2::Y].map(|side| self.to_screen_step(side).abs());
        Rect::from_center_size(self.to_screen(world.center()), across + up)
    }
}

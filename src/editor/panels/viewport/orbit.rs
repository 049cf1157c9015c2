//! The orbit camera with which the user looks around a 3D game in the viewport, independently of the game's own camera.
//! It circles a target point, with y up.

use glam::{EulerRot, Mat4, Quat, Vec2, Vec3};

use super::art_cache::Bounds;

/// The vertical field of view, which is the same as Bevy's default.
const FIELD_OF_VIEW: f32 = std::f32::consts::FRAC_PI_4;

#[derive(Clone, Copy)]
pub struct Orbit {
    pub target: Vec3,
    distance: f32,
    /// The turn about the y axis, and the tilt upwards, in radians.
    yaw: f32,
    pitch: f32,
}

impl Default for Orbit {
    fn default() -> Self {
        Self { target: Vec3::ZERO, distance: 10.0, yaw: 0.5, pitch: -0.5 }
    }
}

impl Orbit {
    /// Starts where a camera stands, and circles what is `distance` in front of it.
    pub fn at_camera(world_from_view: Mat4, distance: f32) -> Self {
        let (_, rotation, position) = world_from_view.to_scale_rotation_translation();
        let (yaw, pitch, _) = rotation.to_euler(EulerRot::YXZ);
        Self { target: position + rotation * Vec3::NEG_Z * distance, distance, yaw, pitch }
    }

    fn rotation(&self) -> Quat {
        Quat::from_euler(EulerRot::YXZ, self.yaw, self.pitch, 0.0)
    }

    /// Aims at `bounds`, from a distance at which they take up about `share` of the view's height.
    pub fn frame(&mut self, bounds: Bounds, share: f32) {
        self.target = bounds.min.midpoint(bounds.max);
        let radius = bounds.min.distance(bounds.max) / 2.0;
        if radius > 0.0 {
            self.distance = radius / share / (FIELD_OF_VIEW / 2.0).tan();
        }
    }

    /// Orbits the target. `drag` is the pointer's movement, as a fraction of the view's height.
    pub fn circle(&mut self, drag: Vec2) {
        const HIGHEST: f32 = std::f32::consts::FRAC_PI_2;
        self.yaw -= drag.x * std::f32::consts::PI;
        self.pitch = (self.pitch - drag.y * std::f32::consts::PI).clamp(-HIGHEST, HIGHEST);
    }

    /// Moves the target so that it stays under the pointer. The drag is as for `circle`.
    pub fn pan(&mut self, drag: Vec2) {
        let height = 2.0 * self.distance * (FIELD_OF_VIEW / 2.0).tan();
        self.target += self.rotation() * Vec3::new(-drag.x, drag.y, 0.0) * height;
    }

    pub fn zoom(&mut self, factor: f32) {
        self.distance = (self.distance / factor).clamp(1e-3, 1e6);
    }

    /// The view-projection matrix, with reversed depth as in Bevy. `aspect` is the view's width over its height.
    pub fn clip_from_world(&self, aspect: f32) -> Mat4 {
        let world_from_view =
            Mat4::from_rotation_translation(self.rotation(), self.target + self.rotation() * Vec3::Z * self.distance);
        Mat4::perspective_infinite_reverse_rh(FIELD_OF_VIEW, aspect, self.distance / 100.0) * world_from_view.inverse()
    }
}

//! The stub for `renderer.rs`, in a build without the Cargo feature `window`. The real one renders a replay into a
//! texture, whose pixels the command `play` shows in a window. Without the feature, `play` warns that it has no window,
//! and never asks a replay to draw. This only lets the replay's code compile.

#![expect(clippy::unused_self, reason = "it has the methods of the real one")]

use bevy_ecs::prelude::World;

use crate::protocol::Screenshot;

#[derive(Default)]
pub struct Renderer {}

impl Renderer {
    /// The real one updates the render world for a frame that is not shown.
    pub fn skip(&self, _: &mut World) {}

    /// Always returns `None`, for "no picture". The real one returns the pixels of the current frame.
    pub fn draw(&self, _: &mut World) -> Option<Screenshot> {
        None
    }
}

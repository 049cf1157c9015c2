//! Takes the place of `renderer.rs` in a build without the feature `window`, in which no replay is asked to draw.

#![expect(clippy::unused_self, reason = "it has the methods of the real one")]

use bevy_ecs::prelude::World;

use crate::protocol::Screenshot;

#[derive(Default)]
pub struct Renderer {}

impl Renderer {
    pub fn skip(&self, _: &mut World) {}

    pub fn draw(&self, _: &mut World) -> Option<Screenshot> {
        None
    }
}

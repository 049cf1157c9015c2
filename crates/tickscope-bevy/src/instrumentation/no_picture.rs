//! The stub for the module `picture`, in a build without the Cargo feature of that name. The real one describes a
//! replay's sprites, meshes, text and UI, for the editor's viewport to draw. With this one, the viewport only marks
//! where each of the game's entities is.

use bevy_ecs::prelude::World;
use rustc_hash::FxHashSet;
use tickscope::engine_api::{Art, ArtKey, Picture};

use super::mirror::Mirror;

/// The real one notes when each image and mesh has changed, so that it is sent to the editor only once.
#[derive(Default)]
pub struct ArtVersions {}

impl ArtVersions {
    #[expect(clippy::unused_self, reason = "it has the methods of the real one")]
    pub fn note_frame(&mut self, _: &World, _: u64) {}
}

/// A picture that has only the positions of entities, with a 3D game seen from above, and an empty list of images and
/// meshes. `mirror` is the replay's list of the entities that hold the game's state.
pub fn of(
    world: &World,
    mirror: &Mirror,
    _: &ArtVersions,
    _: &FxHashSet<ArtKey>,
) -> (Picture, Vec<(ArtKey, Option<Art>)>) {
    (Picture { origins: mirror.origins(world, true, |_| true), ..Picture::default() }, Vec::new())
}

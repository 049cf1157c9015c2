//! Takes the place of `picture`, which describes sprites and meshes, in a build without that feature. The editor is
//! then shown only where entities are.

use bevy_ecs::prelude::World;
use rustc_hash::FxHashSet;
use tickscope::engine_api::{Art, ArtKey, Picture};

use super::mirror::Mirror;

#[derive(Default)]
pub struct ArtVersions {}

impl ArtVersions {
    #[expect(clippy::unused_self, reason = "it has the methods of the real one")]
    pub fn note_frame(&mut self, _: &World, _: u64) {}
}

pub fn of(
    world: &World,
    mirror: &Mirror,
    _: &ArtVersions,
    _: &FxHashSet<ArtKey>,
) -> (Picture, Vec<(ArtKey, Option<Art>)>) {
    (Picture { origins: mirror.origins(world, true, |_| true), ..Picture::default() }, Vec::new())
}

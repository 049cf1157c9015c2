//! Notices the frames in which a drawn entity suddenly moves much further than it did in the frame before, as on a
//! respawn or a screen wrap. The survey (the traced replay that collects suspected bugs) feeds it the shapes of each
//! frame. The `streak` hint then tests whether such a jump is a teleport that interpolation smears across the screen.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::graph::Group;
use super::samples::Samples;
use crate::check::replay::compare;
use crate::subject::Shape;
use crate::value::EntityId;

/// A jump is more than this many times the previous move. The factor is low, since interpolation may show only part of
/// a teleport in one frame.
const SUDDEN: f32 = 3.0;

#[derive(Default)]
pub struct Jumps {
    /// For each entity: the last frame that drew it, where, and how far it moved in that frame.
    last: FxHashMap<EntityId, (u64, [f32; 2], f32)>,
    /// For each kind of entity, samples of its jumps: the frame, and the entity that jumped.
    pub by_group: BTreeMap<Group, Samples<(u64, EntityId)>>,
}

impl Jumps {
    /// Takes in one frame's shapes. An entity's position is that of its first shape.
    pub fn frame(&mut self, frame: u64, drawing: &[(EntityId, Shape)], group_of: impl Fn(EntityId) -> Option<Group>) {
        let shapes = drawing.chunk_by(|a, b| a.0 == b.0).map(|shapes| &shapes[0]);
        // A dot is only the debugger's marker for an entity that draws nothing.
        for (id, shape) in shapes.filter(|(_, shape)| !matches!(shape, Shape::Dot { .. })) {
            let at = compare::position(shape);
            let last = self.last.get(id).filter(|(drawn, ..)| drawn + 1 == frame);
            let moved = last.map_or(f32::INFINITY, |(_, from, _)| compare::distance(at, *from));
            if last.is_some_and(|(.., before)| moved > SUDDEN * before)
                && let Some(group) = group_of(*id)
            {
                self.by_group.entry(group).or_default().offer(frame, || (frame, *id));
            }
            self.last.insert(*id, (frame, at, moved));
        }
    }
}

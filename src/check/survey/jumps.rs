//! Notices the frames in which something that is drawn suddenly moves much further than it did in the frame before. The
//! survey, which is the one traced replay of the whole play, feeds it each drawing. The `streak` hint then tests
//! whether such a jump is a teleport that interpolation smears across the screen.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::graph::Group;
use super::samples::Samples;
use crate::check::replay::compare;
use crate::subject::Shape;
use crate::value::EntityId;

/// A jump is this many times the move before it. It is low, since a slow frame holds only a part of a step.
const SUDDEN: f32 = 3.0;

#[derive(Default)]
pub struct Jumps {
    /// For each entity: the last frame that drew it, where, and how far it moved in that frame.
    last: FxHashMap<EntityId, (u64, [f32; 2], f32)>,
    /// The frames and the entities, by their kind.
    pub by_group: BTreeMap<Group, Samples<(u64, EntityId)>>,
}

impl Jumps {
    /// Takes in one frame's drawing. An entity goes by its first shape.
    pub fn frame(&mut self, frame: u64, drawing: &[(EntityId, Shape)], group_of: impl Fn(EntityId) -> Option<Group>) {
        let shapes = drawing.chunk_by(|a, b| a.0 == b.0).map(|shapes| &shapes[0]);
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

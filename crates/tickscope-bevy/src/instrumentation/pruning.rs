//! Works out which systems the replays of `check` can skip, to run faster. Most of a Bevy frame prepares a picture that
//! a replay never draws: it lays out text, culls what is off screen and clusters lights.
//!
//! This starts from the *tracked* components, which count as the game's state, and from what the game's systems read.
//! It keeps the systems that write those, then those that write what they read, and so on. That may be wrong, so
//! `replaying/first_pass.rs` replays the recording with the result, and keeps it only if every checksum stays the same.

use std::collections::BinaryHeap;

use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::World;
use bevy_ecs::query::{Access, ComponentIdSet};
use bevy_ecs::resource::IsResource;
use bevy_time::{Time, Virtual};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use tickscope::engine_api::Name;

use super::systems::{SystemEntry, SystemList};
use super::tracked::Tracked;
use crate::bevy_version::SystemRole;

/// Stands for the last frame of a system that is needed in every frame.
pub const ALWAYS: u64 = u64::MAX;

/// What one full replay has taught about a game. Systems are given by their index in the `SystemList`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ReplayPlan {
    /// For each system, the last frame in which the game needs it. Menus need layout and picking, say, and the level
    /// that follows them does not. If this is empty, every system always runs.
    pub needed_until: Vec<u64>,
    /// The game's systems that never drew a random number, and so need no stream of their own.
    pub drawless: Vec<usize>,
    /// The types that are random generators.
    pub generators: Vec<Name>,
}

/// Notes which components the commands of Bevy's systems have inserted in this frame, since no system declares that.
/// `applied` has each of those systems by the change tick at which its commands were applied. The newest entity of each
/// archetype is a fair sample.
pub fn note_insertions(world: &World, systems: &mut SystemList, applied: &FxHashMap<u32, usize>) {
    let resource = world.component_id::<IsResource>();
    for archetype in world.archetypes().iter().filter(|archetype| resource.is_none_or(|id| !archetype.contains(id))) {
        let Some(newest) = archetype.entities().last().map(|entity| world.entity(entity.id())) else { continue };
        for id in archetype.components() {
            if let Some(index) = newest.get_change_ticks_by_id(*id).and_then(|ticks| applied.get(&ticks.changed.get()))
            {
                systems.entries[*index].inserted.insert(*id);
            }
        }
    }
}

/// The last frame in which a system is needed for its own sake, and not for what another reads.
fn needed_for_itself(entry: &SystemEntry) -> u64 {
    /// An experiment may have a system run this many frames later than it was recorded to.
    const MARGIN: u64 = 8;
    // Frame 0 stands for never.
    let with_margin = |frame: u64| if frame == 0 { 0 } else { frame + MARGIN };
    match entry.facts.role {
        SystemRole::Game => with_margin(entry.last_call.0),
        // An exclusive system declares no access, so it falls through and always runs.
        SystemRole::Engine if entry.access.is_some() => with_margin(entry.last_changed_the_game),
        // A library's systems hand each other data in ways that they do not declare, so all of them run.
        _ => ALWAYS,
    }
}

/// For each system, the last frame in which the game, a run condition or a needed system depends on it.
pub fn needed_until(world: &World, systems: &SystemList, tracked: &Tracked) -> Vec<u64> {
    // Much of Bevy can write these, and they carry nothing from it to a game: systems only add to an asset store, and
    // what a game reads of its window is input.
    let carries_nothing = |id| {
        let name = world.components().get_name(id).map(|name| name.as_string()).unwrap_or_default();
        name.starts_with("bevy_asset::assets::") || name == "bevy_window::window::Window"
    };
    let reads = |access: &Access| -> Vec<ComponentId> {
        let read = access.try_reads_and_writes().into_iter().flat_map(ComponentIdSet::iter);
        read.filter(|id| !carries_nothing(*id)).collect()
    };
    // Many of Bevy's systems could move an entity and few do, so for these components what counts is what they were
    // seen to do. The game's own systems count for as long as they were seen to run.
    let of_entities = tracked.archetypes.iter().filter(|archetype| !archetype.is_resource);
    let observed: ComponentIdSet = of_entities.flat_map(|it| &it.components).map(|component| component.id).collect();

    let mut until: Vec<u64> = systems.entries.iter().map(needed_for_itself).collect();
    let mut wanted: BinaryHeap<(u64, ComponentId)> = tracked.components().map(|it| (ALWAYS, it.id)).collect();
    wanted.extend(reads(&systems.read_by_conditions).into_iter().map(|id| (ALWAYS, id)));
    // The fixed loop goes by the clock, and as an exclusive system it does not declare that.
    wanted.extend(world.component_id::<Time<Virtual>>().map(|id| (ALWAYS, id)));
    for (entry, frame) in systems.entries.iter().zip(&until) {
        wanted.extend(entry.scope().into_iter().flat_map(reads).map(|id| (*frame, id)));
    }
    // Each component is taken once, with the latest frame for which it is wanted.
    let mut taken = ComponentIdSet::default();
    while let Some((frame, id)) = wanted.pop() {
        if taken.contains(id) {
            continue;
        }
        taken.insert(id);
        for (entry, until) in systems.entries.iter().zip(&mut until) {
            let goes_by_observation =
                entry.facts.belongs_to_game() || (entry.facts.role == SystemRole::Engine && observed.contains(id));
            let writes = |scope: &&Access| scope.has_write(id) || entry.inserted.contains(id);
            if let Some(scope) = entry.scope().filter(|scope| *until < frame && !goes_by_observation && writes(scope)) {
                *until = frame;
                wanted.extend(reads(scope).into_iter().map(|id| (frame, id)));
            }
        }
    }
    // These run in any case, but what they read need not stay up to date.
    for (entry, until) in systems.entries.iter().zip(&mut until) {
        if entry.facts.belongs_to_game() || !entry.is_initialized || entry.has_touched_the_game {
            *until = ALWAYS;
        }
    }
    until
}

//! Answers the queries that the editor's panels make of a world. A game may have 100,000 entities, so the panel that
//! lists them asks for only the page that is on screen.
//!
//! An entity's *kind* is its type, and its *tier* says how often it is updated. A killed entity stays *readable* until
//! its `destroy` hook has run, and keeps its *position* in the entity list (the `Roster`) for a while after that.

use std::ops::Range;

use super::inspect::EntityInfo;
use crate::sim::cursor::ActorRef;
use crate::sim::time::{Tier, TimerState};
use crate::sim::world::World;
use crate::subject::Actor;
use crate::value::EntityId;

/// Decides whether to list an entity, given its name, its kind and its tier.
pub type EntityFilter<'a> = dyn Fn(&str, &str, Tier) -> bool + 'a;

/// A part of the entity list.
#[derive(Clone, Debug, Default)]
pub struct Page {
    pub rows: Vec<EntityInfo>,
    /// How many rows there are on all pages.
    pub total: usize,
    /// The row of the entity that was asked for.
    pub sought: Option<usize>,
}

impl World {
    /// The range `rows` of the entities that `keep` accepts, or of all entities if it is `None`. It also finds the row
    /// of `sought`, on whichever page that is.
    pub fn page(&self, keep: Option<&EntityFilter>, rows: Range<usize>, sought: Option<EntityId>) -> Page {
        let roster = &self.core.state.roster;
        let kinds = self.core.catalog.kinds();
        let accepts = |keep: &EntityFilter, position: u32| {
            let details = roster.details(position);
            keep(&details.name, &kinds[roster.entry(position).kind as usize].name, details.tier)
        };
        let mut page = Page::default();
        let sought = sought.and_then(|id| roster.position(id));
        for position in roster.readable_positions().filter(|at| keep.is_none_or(|keep| accepts(keep, *at))) {
            if rows.contains(&page.total) {
                page.rows.push(self.entity_at(position));
            }
            if sought == Some(position) {
                page.sought = Some(page.total);
            }
            page.total += 1;
        }
        page
    }

    /// How many living entities each tier has.
    pub fn tier_sizes(&self) -> [usize; 3] {
        let mut sizes = [0; 3];
        for position in self.core.state.roster.positions() {
            sizes[self.core.state.roster.details(position).tier as usize] += 1;
        }
        sizes
    }

    /// The identity of an entity, even a dead one, as long as it is still in the entity list.
    pub fn remembered(&self, id: EntityId) -> Option<Actor> {
        self.core.state.roster.position(id).map(|position| self.core.actor(ActorRef::Entity(position)))
    }

    /// The readable entity of that name, even if it has been killed, or else the first task of that name.
    pub fn named(&self, name: &str) -> Option<EntityId> {
        let entity = self.entity(self.core.state.roster.id_of(name)).filter(|entity| entity.actor.name == name);
        entity.map(|entity| entity.actor.id).or_else(|| Some(self.task(name)?.actor.id))
    }

    pub fn timer_state(&self) -> &TimerState {
        &self.core.state.timers
    }
}

//! Works out when each entity is due for `update` and which dt it gets. An entity that is updated five times a second
//! must get all the time since its last update, even if it has changed tier meanwhile.
//!
//! A `Mark` is the time of that last update. A *tier* is a group of entities that are updated equally often, in one
//! *pass* over them. Most entities share their tier's mark, and those flagged `OWN_MARK` keep their own. A *staggered*
//! tier spreads its entities over its interval instead, each at its own *phase*. An entity's *position* is its index in
//! the entity list (the `Roster`).

use super::parts::Core;
use crate::sim::cursor::{ActorRef, Timing};
use crate::sim::entities::flag;
use crate::sim::spec::Hook;
use crate::sim::time::{Mark, PHASES, Tier, TierDt};

impl Core {
    /// Whether the entity's tier timer calls for an update of it in this frame.
    #[inline]
    pub fn is_due(&self, position: u32) -> bool {
        let details = self.state.roster.details(position);
        let due = self.cursor.due(details.tier);
        if self.settings.is_staggered(details.tier) {
            return due.phases.iter().any(|range| range.contains(&u64::from(details.phase)));
        }
        due.fired
    }

    #[inline]
    pub fn mark_now(&self) -> Mark {
        self.state.input.mark(self.state.timers.time)
    }

    /// The dt, and the input already seen, for the `update` of an entity that was last updated at `last`.
    #[inline]
    pub fn update_timing(&self, last: Mark) -> Timing {
        let dt = if self.settings.tiers().dt == TierDt::Frame {
            self.cursor.dt
        } else {
            (self.state.timers.time - last.time).max(0)
        };
        Timing { hook: Hook::Update, dt, seen: last.input }
    }

    /// When the entity was last updated. Most share their tier's mark, so that a pass need not write one for each.
    /// During that tier's pass, those up to the running entity `me` count as updated now.
    pub fn last_update(&self, position: u32, me: ActorRef) -> Mark {
        let details = self.state.roster.details(position);
        if self.state.roster.has(position, flag::OWN_MARK) {
            return details.last;
        }
        let is_already_updated =
            self.cursor.pass == Some(details.tier) && matches!(me, ActorRef::Entity(running) if position <= running);
        if is_already_updated || position >= self.state.roster.joined() {
            self.mark_now()
        } else {
            self.state.timers.tiers[details.tier as usize].last
        }
    }

    pub fn set_mark(&mut self, position: u32, mark: Mark) {
        self.state.roster.details_mut(position).last = mark;
        self.state.roster.set(position, flag::OWN_MARK, true);
    }

    /// Gives the entity its own copy of its mark, before it stops being updated together with its tier.
    pub fn give_own_mark(&mut self, position: u32, me: ActorRef) {
        self.set_mark(position, self.last_update(position, me));
    }

    /// Moves on the marks of all that `entityUpdate` would update, since time does not count while that is disabled.
    #[cold]
    pub fn leave_this_frame_out_of_dts(&mut self) {
        for tier in &mut self.state.timers.tiers {
            tier.last.time += self.cursor.dt;
        }
        let roster = &mut self.state.roster;
        for position in roster.positions().collect::<Vec<u32>>() {
            let is_in_the_pass = !roster.has(position, flag::DISABLED) && roster.details(position).task.is_none();
            if is_in_the_pass && roster.has(position, flag::OWN_MARK) {
                roster.details_mut(position).last.time += self.cursor.dt;
            }
        }
    }

    /// The phase for an entity that joins `tier`: where in the interval it is updated, if the tier is staggered.
    pub fn next_phase(&mut self, tier: Tier) -> u32 {
        if self.settings.is_staggered(tier) { self.state.timers.next_phase(tier) } else { 0 }
    }

    /// Divides each staggered tier's interval equally among its entities in list order, and puts each in the middle of
    /// its share.
    pub fn spread_phases(&mut self) {
        for tier in Tier::ALL {
            if !self.settings.is_staggered(tier) {
                continue;
            }
            let members: Vec<u32> =
                self.state.roster.positions().filter(|at| self.state.roster.details(*at).tier == tier).collect();
            for (nth, position) in (0..).zip(&members) {
                self.give_own_mark(*position, ActorRef::Host);
                self.state.roster.details_mut(*position).phase =
                    ((2 * nth + 1) * PHASES / (2 * members.len() as u64)) as u32;
            }
        }
        self.caches.forget_plan();
    }
}

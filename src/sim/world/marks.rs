//! When each entity is due, and how much time it is owed.

use super::parts::Core;
use crate::sim::cursor::{Me, Timing};
use crate::sim::entities::flag;
use crate::sim::spec::Hook;
use crate::sim::time::{Mark, PHASES, Tier, TierDt};

impl Core {
    #[inline]
    pub fn is_due(&self, position: u32) -> bool {
        let details = self.state.roster.details(position);
        let due = self.cursor.due(details.tier);
        if self.rules.is_staggered(details.tier) {
            return due.phases.iter().any(|range| range.contains(&details.phase.into()));
        }
        due.fired
    }

    #[inline]
    pub fn mark_now(&self) -> Mark {
        self.state.input.mark(self.state.timers.time())
    }

    #[inline]
    pub fn update_timing(&self, last: Mark) -> Timing {
        let dt = if self.rules.tiers().dt == TierDt::Frame {
            self.cursor.dt()
        } else {
            (self.state.timers.time() - last.time).max(0)
        };
        Timing { hook: Hook::Update, dt, seen: last.input }
    }

    /// When the entity was last updated. Most share their tier's mark, so that a pass need not write one for each.
    pub fn last_update(&self, position: u32, me: Me) -> Mark {
        let details = self.state.roster.details(position);
        if self.state.roster.has(position, flag::OWN_MARK) {
            return details.last;
        }
        let passed =
            self.cursor.pass() == Some(details.tier) && matches!(me, Me::Entity(running) if position <= running);
        if passed || position >= self.state.roster.joined() {
            self.mark_now()
        } else {
            self.state.timers.tiers()[details.tier as usize].last
        }
    }

    pub fn set_mark(&mut self, position: u32, mark: Mark) {
        self.state.roster.details_mut(position).last = mark;
        self.state.roster.set(position, flag::OWN_MARK, true);
    }

    /// Gives the entity a mark of its own, before it leaves its tier's rhythm.
    pub fn detach(&mut self, position: u32, me: Me) {
        self.set_mark(position, self.last_update(position, me));
    }

    /// The phase for a newcomer to `tier`.
    pub fn next_phase(&mut self, tier: Tier) -> u32 {
        if self.rules.is_staggered(tier) { self.state.timers.next_phase(tier) } else { 0 }
    }

    /// Spreads each staggered tier's entities exactly evenly, in list order.
    pub fn spread_phases(&mut self) {
        for tier in Tier::ALL {
            if !self.rules.is_staggered(tier) {
                continue;
            }
            let members: Vec<u32> =
                self.state.roster.positions().filter(|at| self.state.roster.details(*at).tier == tier).collect();
            for (nth, position) in (0..).zip(&members) {
                self.detach(*position, Me::Host);
                self.state.roster.details_mut(*position).phase =
                    ((2 * nth + 1) * PHASES / (2 * members.len() as u64)) as u32;
            }
        }
        self.caches.forget_plan();
    }
}

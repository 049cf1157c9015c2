//! The tiers' timers, and how much time each entity is owed.

use std::ops::Range;

use super::roster::flag;
use super::time::{Mark, flicks};
use super::world::{Core, Me};
use super::{Tier, TierTimer};

/// Phases run from 0 up to this.
const PHASES: u64 = 1 << 32;

/// Which entities of a tier are due in this frame.
#[derive(Clone, Default)]
pub struct Due {
    /// The timer reached its interval.
    pub fired: bool,
    /// The phases that the timer passed, before and after it wrapped round.
    pub phases: [Range<u64>; 2],
}

impl Core {
    pub fn advance_timers(&mut self) {
        self.due[0].fired = true;
        for tier in [Tier::Medium, Tier::Low] {
            let interval = flicks(self.tiers.interval(tier));
            let phase = |time: i64| (i128::from(time.min(interval)) * i128::from(PHASES) / i128::from(interval)) as u64;
            let timer = &mut self.timers[tier as usize].timer;
            let (before, reached) = (*timer, *timer + self.dt);
            let fired = reached >= interval;
            *timer = match self.tiers.timer {
                TierTimer::Carry => reached % interval,
                TierTimer::Reset if fired => 0,
                TierTimer::Reset => reached,
            };
            let phases = match (self.tiers.stagger, fired) {
                (false, _) => [0..0, 0..0],
                _ if self.dt >= interval => [0..PHASES, 0..0],
                (_, true) => [phase(before)..PHASES, 0..phase(*timer)],
                (_, false) => [phase(before)..phase(reached), 0..0],
            };
            self.due[tier as usize] = Due { fired, phases };
        }
    }

    pub fn is_due(&self, position: u32) -> bool {
        let details = self.roster.details(position);
        let due = &self.due[details.tier as usize];
        if self.is_staggered(details.tier) {
            return due.phases.iter().any(|range| range.contains(&details.phase.into()));
        }
        due.fired
    }

    #[inline]
    pub fn mark_now(&self) -> Mark {
        Mark { time: self.time, input: self.input.progress.runs }
    }

    /// When the entity was last updated. Most share their tier's mark, so that a pass need not write one for each.
    pub fn last_update(&self, position: u32, me: Me) -> Mark {
        let details = self.roster.details(position);
        if self.roster.has(position, flag::OWN_MARK) {
            return details.last;
        }
        let passed = self.pass == Some(details.tier) && matches!(me, Me::Entity(running) if position <= running);
        if passed || position >= self.roster.joined { self.mark_now() } else { self.timers[details.tier as usize].last }
    }

    pub fn set_mark(&mut self, position: u32, mark: Mark) {
        self.roster.details_mut(position).last = mark;
        self.roster.set(position, flag::OWN_MARK, true);
    }

    /// Gives the entity a mark of its own, before it leaves its tier's rhythm.
    pub fn detach(&mut self, position: u32, me: Me) {
        self.set_mark(position, self.last_update(position, me));
    }

    /// The phase for a newcomer to `tier`. Steps of the golden ratio stay even however many come.
    pub fn next_phase(&mut self, tier: Tier) -> u32 {
        if !self.is_staggered(tier) {
            return 0;
        }
        let given = &mut self.timers[tier as usize].phases;
        *given = given.wrapping_add(1);
        given.wrapping_mul(0x9e37_79b9)
    }

    /// Spreads each staggered tier's entities exactly evenly, in list order.
    pub fn spread_phases(&mut self) {
        for tier in Tier::ALL {
            if !self.is_staggered(tier) {
                continue;
            }
            let members: Vec<u32> =
                self.roster.positions().filter(|at| self.roster.details(*at).tier == tier).collect();
            for (nth, position) in (0..).zip(&members) {
                self.detach(*position, Me::Host);
                self.roster.details_mut(*position).phase = ((2 * nth + 1) * PHASES / (2 * members.len() as u64)) as u32;
            }
        }
        self.plan = None;
    }
}

//! The update lists, as runs of neighbours of one kind, so that a pass makes one virtual call per run.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::roster::flag;
use super::world::Core;
use super::{Hook, Tier, World};

/// Entities of one kind at consecutive positions and rows.
#[derive(Clone, Copy)]
pub struct Run {
    pub kind: u32,
    pub position: u32,
    pub row: u32,
    pub len: u32,
    /// It is one entity, of a Rust kind.
    pub lone: bool,
}

impl Run {
    /// What is left after the first `count`.
    #[inline]
    pub fn after(self, count: u32) -> Self {
        Self { position: self.position + count, row: self.row + count, len: self.len - count, ..self }
    }
}

/// Derived from the roster. Runs include the disabled and the dead, which a pass skips by their flags.
#[derive(Clone, Default)]
pub struct Plan {
    pub tiers: [Vec<Run>; 3],
    /// Phases and positions, in place of `tiers`, for the tiers that are staggered.
    pub staggered: [BTreeSet<(u32, u32)>; 3],
    pub fixed: Vec<Run>,
    /// Positions below this one are in the plan.
    covered: u32,
}

fn extend(runs: &mut Vec<Run>, one: Run) {
    match runs.last_mut() {
        Some(last) if last.kind == one.kind && last.position + last.len == one.position => {
            (last.len, last.lone) = (last.len + 1, false);
        }
        _ => runs.push(one),
    }
}

impl Plan {
    pub fn bytes(&self) -> usize {
        let runs = self.tiers.iter().map(Vec::len).sum::<usize>() + self.fixed.len();
        runs * size_of::<Run>() + self.staggered.iter().map(BTreeSet::len).sum::<usize>() * 16
    }
}

impl Core {
    /// The plan, brought up to date. That costs only as much as has joined, unless `plan` was set to `None`.
    pub fn plan(&mut self) -> Arc<Plan> {
        self.roster.prepare_shortcuts();
        let mut shared = self.plan.take().unwrap_or_default();
        if shared.covered < self.roster.joined {
            let plan = Arc::make_mut(&mut shared);
            for position in plan.covered..self.roster.joined {
                self.add_to_plan(plan, position);
            }
            plan.covered = self.roster.joined;
        }
        self.plan.insert(shared).clone()
    }

    fn add_to_plan(&self, plan: &mut Plan, position: u32) {
        let (entry, details) = (self.roster.entry(position), self.roster.details(position));
        let one = Run { kind: entry.kind, position, row: entry.row, len: 1, lone: !self.is_scripted(entry.kind) };
        if self.defines(entry.kind, Hook::FixedUpdate) {
            extend(&mut plan.fixed, one);
        }
        if details.task.is_some() {
            return;
        }
        if !self.is_staggered(details.tier) {
            extend(&mut plan.tiers[details.tier as usize], one);
        } else if !self.roster.has(position, flag::KILLED) {
            plan.staggered[details.tier as usize].insert((details.phase, position));
        }
    }

    pub fn is_staggered(&self, tier: Tier) -> bool {
        self.tiers.stagger && tier != Tier::High
    }

    #[inline]
    pub fn is_scripted(&self, kind: u32) -> bool {
        self.undefined[kind as usize] & World::SCRIPTED != 0
    }

    /// False for a script without `hook`, and for a Rust kind once its default method has been seen to run.
    #[inline]
    pub fn defines(&self, kind: u32, hook: Hook) -> bool {
        self.undefined[kind as usize] & hook.bit() == 0
    }
}

//! The update lists, as runs of neighbours of one kind, so that a pass makes one virtual call per run.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::roster::{Seat, flag};
use super::world::{Core, Me};
use super::{Cx, Hook, Tier, World};

/// Fewer neighbours of one kind than this are not worth a loop of their own.
const SHORTEST_RUN: usize = 8;

/// Entities at consecutive positions and rows.
#[derive(Clone, Copy)]
pub struct Run {
    /// `None` for Rust kinds that take turns, whose rows are those of [`List::mixed`].
    pub kind: Option<u32>,
    pub position: u32,
    pub row: u32,
    pub len: u32,
}

impl Run {
    /// What is left after the first `count`.
    #[inline]
    pub fn after(self, count: u32) -> Self {
        Self { position: self.position + count, row: self.row + count, len: self.len - count, ..self }
    }

    /// Calls `call` with each entity's item of `rows`, skipping the disabled and the dead, and returns how many it
    /// passed. It stops before one that has a flag of `stop`, and after a call that has disturbed `cx`.
    ///
    /// Flags are read ahead in bulk, so that the inner loop is as plain as one over a `Vec`. A call that may have
    /// changed them disturbs `cx`; where `call` never does, the compiler drops that test as well.
    #[inline]
    pub fn each<T>(self, rows: &[T], stop: u8, mut cx: Cx, call: impl Fn(&T, &mut Cx)) -> u32 {
        let mut left = self;
        while left.len > 0 {
            let passed = self.len - left.len;
            let flags = cx.core.roster.flags[left.position as usize];
            if flags & flag::SKIPPED != 0 {
                left = left.after(cx.core.roster.skipped(left.position, left.len));
                continue;
            }
            if flags & stop != 0 {
                return passed;
            }
            // Reading ahead no further than has been passed keeps a run linear, however often it is disturbed.
            let plain = cx.core.roster.unflagged(left.position, left.len.min(passed + 16));
            let rows = &rows[left.row as usize..][..plain.max(1) as usize];
            for (row, position) in rows.iter().zip(left.position..) {
                cx.me = Me::Entity(position);
                call(row, &mut cx);
                if cx.disturbed.get() {
                    return position + 1 - self.position;
                }
            }
            left = left.after(rows.len() as u32);
        }
        self.len
    }
}

/// The entities of one pass, in order.
#[derive(Clone, Default)]
pub struct List {
    pub runs: Vec<Run>,
    pub mixed: Vec<Seat>,
}

impl List {
    fn push(&mut self, position: u32, seat: Seat, scripted: bool) {
        let kind = scripted.then_some(seat.kind);
        let last = self.runs.last_mut().filter(|last| last.position + last.len == position);
        match last {
            Some(last) if last.kind == Some(seat.kind) => last.len += 1,
            Some(last) if last.kind.is_none() && !scripted => {
                last.len += 1;
                self.mixed.push(seat);
                self.split_off_run();
            }
            _ if scripted => self.runs.push(Run { kind, position, row: seat.row, len: 1 }),
            _ => {
                self.runs.push(Run { kind, position, row: self.mixed.len() as u32, len: 1 });
                self.mixed.push(seat);
            }
        }
    }

    /// Makes the end of the last run, which is mixed, a run of its own if enough of it is of one kind.
    fn split_off_run(&mut self) {
        let Some(last) = self.runs.last_mut() else { return };
        let Some(&tail) = self.mixed[last.row as usize..].last_chunk::<SHORTEST_RUN>() else { return };
        if tail.iter().all(|seat| seat.kind == tail[0].kind) {
            let len = SHORTEST_RUN as u32;
            last.len -= len;
            let run = Run { kind: Some(tail[0].kind), position: last.position + last.len, row: tail[0].row, len };
            self.mixed.truncate(self.mixed.len() - SHORTEST_RUN);
            self.runs.pop_if(|last| last.len == 0);
            self.runs.push(run);
        }
    }

    fn bytes(&self) -> usize {
        size_of_val(&self.runs[..]) + size_of_val(&self.mixed[..])
    }
}

/// Derived from the roster. Its lists include the disabled and the dead, which a pass skips by their flags.
#[derive(Clone, Default)]
pub struct Plan {
    pub tiers: [List; 3],
    /// Phases and positions, in place of `tiers`, for the tiers that are staggered.
    pub staggered: [BTreeSet<(u32, u32)>; 3],
    pub fixed: List,
    /// Positions below this one are in the plan.
    covered: u32,
}

impl Plan {
    pub fn bytes(&self) -> usize {
        let lists = self.tiers.iter().chain([&self.fixed]).map(List::bytes).sum::<usize>();
        lists + self.staggered.iter().map(BTreeSet::len).sum::<usize>() * 16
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
        let (seat, scripted) = (entry.seat(), self.is_scripted(entry.kind));
        if self.defines(entry.kind, Hook::FixedUpdate) {
            plan.fixed.push(position, seat, scripted);
        }
        if details.task.is_some() {
            return;
        }
        if !self.is_staggered(details.tier) {
            plan.tiers[details.tier as usize].push(position, seat, scripted);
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

//! Implements [`Subject`], the interface through which the bug finder `check` experiments on a game, for tickscope's
//! own loop. It starts replays at any frame, and lists what could not be tested. Questions about order and fixes are
//! passed on to `order.rs`, `moves.rs` and `remedies.rs`.
//!
//! The `Baseline` is the first play of the checked frames. A *patch* is a proposed fix, as edits to the world, and a
//! *kind* is the type of an entity or a task. The catalog of kinds has a *program* only in a game of plain functions
//! (from `tickscope::watch`), whose reports speak of functions and not of tasks.

use std::collections::BTreeSet;

use super::baseline::Baseline;
use super::run::WorldRun;
use super::source::Sources;
use super::{moves, order, plain_advice, remedies};
use crate::error::{Error, Place, Result};
use crate::explore::edits_of;
use crate::sim::{Function, guarded};
use crate::subject::{
    Abilities, Call, DEFAULT_LEAST_WORK, Focus, Hook, Line, Patch, Play, Problem, Reordering, Run, Subject, Tie,
    Untested,
};
use crate::value::Name;

impl Baseline<'_> {
    /// In a game of plain functions, the function whose task has this kind, and the game's source files.
    fn function(&self, kind: &str) -> Option<(&Function, &Sources)> {
        let function = self.catalog.program()?.functions.iter().find(|function| function.kind() == kind)?;
        Some((function, self.sources.get_or_init(|| Sources::around(function))))
    }
}

impl Subject for Baseline<'_> {
    fn abilities(&self) -> Abilities {
        self.abilities
    }

    fn play(&self) -> &Play {
        &self.play
    }

    fn run_from(&self, frame: u64, focus: &Focus, patch: Option<&Patch>) -> Result<Box<dyn Run + '_>> {
        // A kind's `Clone` is game code, so a panic in it is caught.
        let world = guarded(|| self.patched_world(frame, patch))??;
        if world.frame() < frame.min(self.play.last()) {
            let message = format!("the game failed on the way to frame {frame}, which it had reached before");
            return Err(Error::game(message));
        }
        Ok(Box::new(WorldRun::new(self, world, self.trace_filter(focus))))
    }

    fn place(&self, line: Line) -> Option<Place> {
        self.catalog.place(line)
    }

    fn home(&self, kind: &str, hook: Hook) -> Option<Place> {
        if let Some(place) = self.function(kind).and_then(|(function, sources)| sources.place_of(function)) {
            return Some(place);
        }
        let kind = self.catalog.get(kind)?;
        kind.script().map_or(Some(kind.home.into()), |script| script.place(script.line_of(hook)?))
    }

    fn outside_call(&self, call: &Call) -> Option<(Place, String)> {
        self.function(&call.task.kind).and_then(|(function, sources)| sources.outside_call(function))
    }

    fn title(&self, call: &Call, placed: bool) -> String {
        if self.is_plain_functions() { call.task.label() } else { order::title(call, placed) }
    }

    fn advice(&self, topic: &str) -> Option<&'static str> {
        self.catalog.program().and(plain_advice::on(topic))
    }

    fn tie(&self, first: &Call, second: &Call, calls: &[Call]) -> Option<Tie> {
        order::tie(first, second, calls)
    }

    fn ways_to_reorder(&self, reader: &Call, writer: &Call, calls: &[Call]) -> Vec<u8> {
        moves::ways(reader, writer, calls)
    }

    fn reorder(&self, request: &Reordering) -> Option<Patch> {
        let world = self.patched_world(request.frame - 1, Some(request.so_far)).ok()?;
        let this_round = moves::edits(self.scene, &world, request)?;
        let mut edits = edits_of(request.so_far);
        edits.retain(|old| !this_round.iter().any(|new| moves::replaces(new, old)));
        edits.extend(this_round);
        Some(self.patch(&edits, moves::sentence(&edits, &self.world(request.frame - 1)), moves::size(&edits)))
    }

    fn remedy(&self, frame: u64, problem: Problem) -> Option<Patch> {
        remedies::remedy(&self.world(frame), problem).map(|(edit, sentence)| self.patch(&[edit], sentence, 1))
    }

    fn least_work(&self) -> f64 {
        /// Following the objects of a game of plain functions takes up much of the usual budget.
        const FOR_PLAIN_FUNCTIONS: f64 = 2.0;
        DEFAULT_LEAST_WORK * if self.is_plain_functions() { FOR_PLAIN_FUNCTIONS } else { 1.0 }
    }

    fn rules(&self) -> Vec<Name> {
        self.scene.about.rules.iter().map(|rule| rule.name.clone()).collect()
    }

    fn untested(&self, ran: &BTreeSet<Name>) -> Vec<Untested> {
        let world = self.world(self.play.last());
        let mut untested = Vec::new();
        if let Some(how) = self.departure {
            untested
                .push(Untested::new("the play that was recorded", format!("{how}; what was checked is the replay")));
        }
        let tasks = world.tasks().into_iter().filter(|task| task.entity.is_none() && !ran.contains(&task.actor.name));
        // The author of a game of plain functions never sees the built-in tasks, so they are not listed.
        let tasks = tasks.filter(|task| task.builtin.is_none() || !self.is_plain_functions());
        let idle: BTreeSet<(Name, Name)> = tasks.map(|task| (task.actor.name, task.actor.kind)).collect();
        untested.extend(idle.iter().map(|(name, _)| Untested::unreached(format!("the task `{name}`"), "it never ran")));
        for (index, kind) in world.catalog().kinds().iter().enumerate() {
            // A program may register Rust kinds that this scene never uses, so one counts only if it had a member.
            let member = self.examples.get(index).copied().flatten();
            let is_covered = ran.contains(&kind.name) || idle.iter().any(|(_, task_kind)| *task_kind == kind.name);
            if world.has_code(index) && !is_covered && (kind.script().is_some() || member.is_some()) {
                untested.push(Untested::unreached(format!("the kind `{}`", kind.name), "its code never ran"));
            }
        }
        for (kind, path) in &self.skipped_fields.unwatched {
            let field = crate::value::join(&self.play.populations[*kind].0, path);
            let why = "it is large and seldom changes, so only its effects were compared";
            untested.push(Untested::new(format!("writes to `{field}`"), why));
        }
        untested
    }
}

//! Presents a range of frames of a Bevy recording to `check`, which finds bugs by replaying them in other ways, and
//! knows an engine only through the trait `Subject`. This starts those replays from *keyframes*, the copies of the game
//! that a first pass has kept. It also says which systems have no declared order, and lists what could not be tested.
//!
//! A `Call` is one run of a system, and two are *tied* if nothing orders them. A `Patch` is a proposed fix. *Work* is
//! an estimate in nanoseconds, which `check` charges to its budget.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use tickscope::engine_api::{
    self, Abilities, Actor, Call, Case, Fit, Focus, Hook, Journal, Line, Name, Patch, Place, Play, Problem, Progress,
    Reordering, Result, Role, Run, Subject, Tie, TiedBy, Untested, Write,
};

use super::copy::GameCopy;
use super::first_pass::FirstPass;
use super::game::RecordedGame;
use super::run::CheckedRun;
use super::{advice, cores, cost};

/// How many copies at recently requested frames are also kept, since one frame is often asked for many times in a row.
const MOST_RECENT: usize = 24;

/// The range of frames that is being checked.
pub struct BevySubject<'a> {
    game: Arc<RecordedGame>,
    journal: &'a Journal,
    pass: FirstPass,
    recent: Mutex<VecDeque<GameCopy>>,
}

impl<'a> BevySubject<'a> {
    /// Plays the frames of `case`, starting from `copy`, to measure them and to make keyframes.
    pub fn play(copy: GameCopy, case: &'a Case, progress: &Progress) -> Result<Self> {
        let game = copy.origin.game.clone();
        let pass = FirstPass::of(copy, case, progress)?;
        Ok(Self { game, journal: &case.journal, pass, recent: Mutex::default() })
    }

    /// Makes a copy of the game as it is after `frame`.
    fn copy_at(&self, frame: u64) -> Result<GameCopy> {
        /// For fewer frames than this, playing them again costs less than the extra fork that keeps a copy.
        const WORTH_KEEPING: u64 = 3;
        let keyframe = frame - self.pass.keyframes.distance_to(frame);
        let recent = {
            let recent = self.recent.lock();
            let useful = recent.iter().filter(|copy| (keyframe + 1..=frame).contains(&copy.frame));
            useful.max_by_key(|copy| copy.frame).cloned()
        };
        let mut copy = recent.unwrap_or_else(|| self.pass.keyframes.copy_for(frame));
        let is_far = frame >= copy.frame + WORTH_KEEPING;
        while copy.frame < frame && self.journal.replay(&mut copy, None)? {}
        if is_far && self.pass.abilities.copies_quickly {
            let kept = copy.clone();
            let mut recent = self.recent.lock();
            recent.push_front(kept);
            recent.truncate(MOST_RECENT);
        }
        Ok(copy)
    }

    /// The estimated nanoseconds that it takes to get a copy at `frame`.
    fn work_to_reach(&self, frame: u64) -> u64 {
        let ([base, each], frames) = if self.pass.abilities.copies_quickly {
            (cost::COPY, self.pass.keyframes.distance_to(frame) / 2)
        } else {
            (cost::START, frame)
        };
        base + each * self.pass.fixes.description.systems.len() as u64 + frames * self.pass.frame_work
    }
}

impl Subject for BevySubject<'_> {
    fn abilities(&self) -> Abilities {
        self.pass.abilities
    }

    fn play(&self) -> &Play {
        &self.pass.play
    }

    fn run_from(&self, frame: u64, focus: &Focus, patch: Option<&Patch>) -> Result<Box<dyn Run + '_>> {
        cores::settle_this_thread();
        let frame = frame.clamp(self.pass.play.first, self.pass.play.last());
        let mut copy = self.copy_at(frame)?;
        patch.into_iter().flat_map(engine_api::edits_of).try_for_each(|edit| copy.take_edit(&edit))?;
        Ok(Box::new(CheckedRun::new(copy, self.journal, &self.pass.play, focus.clone(), self.work_to_reach(frame))?))
    }

    fn place(&self, line: Line) -> Option<Place> {
        self.game.places.lock().get(&line).cloned()
    }

    /// Bevy does not say where a system is defined.
    fn home(&self, _: &str, _: Hook) -> Option<Place> {
        None
    }

    fn title(&self, call: &Call, _: bool) -> String {
        let schedule = self.pass.fixes.system(call).map(|(_, system)| format!(" (in `{}`)", system.schedule));
        call.task.label() + &schedule.unwrap_or_default()
    }

    fn tie(&self, first: &Call, second: &Call, _: &[Call]) -> Option<Tie> {
        let tie = Tie { first: first.task.id, second: second.task.id, by: TiedBy::Nothing };
        self.pass.fixes.are_tied(first, second).then_some(tie)
    }

    /// Whether the user would want to know that `reader` sees what `writer` does a frame late.
    fn minds_order(&self, reader: &Call, writer: &Call) -> bool {
        let is_for_the_user = match (reader.role, writer.role) {
            (Role::Game, _) | (Role::Render, Role::Game) => true,
            // A library takes what the game has set when its turn comes, by design.
            (Role::Engine, Role::Game) => self.pass.fixes.are_tied(reader, writer),
            _ => false,
        };
        is_for_the_user && !self.pass.fixes.is_waived(reader, writer)
    }

    /// Bevy's own components, such as a sprite's colour, may be read by the renderer, which no trace shows.
    fn is_read_between_frames(&self, write: &Write) -> bool {
        write.path.split('.').next().is_some_and(|name| self.pass.fixes.description.of_the_engine.contains(name))
    }

    /// A resource that only one system touches matters only by what that system does with it.
    fn is_bookkeeping(&self, owner: &Actor) -> bool {
        self.pass.fixes.description.unshared.contains(&owner.name)
    }

    /// There is only one way, which is to declare the order with `.before` or `.after`.
    fn ways_to_reorder(&self, _: &Call, _: &Call, _: &[Call]) -> Vec<u8> {
        vec![0]
    }

    fn reorder(&self, request: &Reordering) -> Option<Patch> {
        let mut pairs = request.late.iter().map(|(reader, writer)| (&request.calls[*reader], &request.calls[*writer]));
        pairs.try_fold(request.so_far.clone(), |patch, (reader, writer)| self.pass.fixes.extend(patch, writer, reader))
    }

    fn remedy(&self, _: u64, problem: Problem) -> Option<Patch> {
        self.pass.fixes.remedy(problem)
    }

    fn fit(&self, accepted: &[Patch], patch: &Patch) -> Fit {
        self.pass.fixes.fit(accepted, patch)
    }

    fn untested(&self, _: &BTreeSet<Name>) -> Vec<Untested> {
        let description = &self.pass.fixes.description;
        let mut untested = Vec::new();
        if let Some(departure) = &*self.game.departure.lock() {
            let why = format!("{}; what was checked is the replay", departure.message);
            untested.push(Untested::new("the play that was recorded", why));
        }
        if !self.pass.abilities.copies_quickly {
            let why =
                "the running game cannot be copied here, so each replay was a new process, and far fewer were made";
            untested.push(Untested::new("all that a full check tries", why));
        }
        for system in description.systems.iter().filter(|system| system.belongs_to_game() && !system.has_run) {
            let what = format!("the system {}", system.actor.label());
            untested.push(Untested::unreached(what, "this play never ran that code"));
        }
        let why = if description.registers_types {
            "such a type is judged only by its effects; give it `#[derive(Reflect)]`, and `register_type` if it is \
             generic"
        } else {
            "such a type is judged only by its effects; it needs `#[derive(Reflect)]` and `app.register_type`, since \
             this build of Bevy does not register types by itself"
        };
        untested.extend(description.unseen.iter().map(|name| Untested::new(format!("what `{name}` holds"), why)));
        untested
    }

    fn rules(&self) -> Vec<Name> {
        Vec::new()
    }

    /// The budget of a check: enough to try all of a small game, and for a large one the work of a few whole replays.
    /// The tests use up to about two budgets between them, on two cores.
    fn least_work(&self) -> f64 {
        const PLAIN_REPLAYS: u64 = 5;
        const NEW_PROCESSES: u64 = 500;
        let copy = self.work_to_reach(self.pass.play.first);
        let least =
            if self.pass.abilities.copies_quickly { cost::of_a_small_check(copy) } else { NEW_PROCESSES * copy };
        least.max(PLAIN_REPLAYS * self.pass.plain_replay) as f64
    }

    fn ambiguities(&self) -> Vec<[Actor; 2]> {
        let description = &self.pass.fixes.description;
        let pairs = description.ambiguous.iter().filter(|[a, b]| !description.is_waived(*a, *b));
        let pairs = pairs.map(|pair| pair.map(|index| &description.systems[index]));
        // Systems that never ran are reported separately, as untested.
        let pairs = pairs.filter(|pair| pair.iter().all(|system| system.has_run));
        pairs.map(|pair| pair.map(|system| system.actor.clone())).collect()
    }

    fn advice(&self, topic: &str) -> Option<&'static str> {
        advice::on(topic)
    }
}

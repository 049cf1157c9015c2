//! Presents a range of frames of a Bevy recording to `check`, as a `Subject`. It starts runs from the keyframes of the
//! first pass, says which systems have no declared order, and lists what could not be tested.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use tickscope::seam::{
    self, Abilities, Actor, Call, Case, Engine, EvenKeyframes, Fit, Focus, Hook, Journal, Line, Name, Patch, Place,
    Play, Problem, Progress, Reordering, Result, Role, Run, Subject, Tie, TiedBy, Untested, Write,
};

use super::copy::GameCopy;
use super::first_pass::FirstPass;
use super::fixes::Fixes;
use super::game::RecordedGame;
use super::run::CheckedRun;
use super::{advice, cores, cost};

/// How many copies at recently requested frames are also kept, since one frame is often asked for many times in a row.
const MOST_RECENT: usize = 24;

/// The range of frames that is being checked.
pub struct BevySubject<'a> {
    game: Arc<RecordedGame>,
    journal: &'a Journal,
    abilities: Abilities,
    keyframes: EvenKeyframes<GameCopy>,
    recent: Mutex<VecDeque<GameCopy>>,
    play: Play,
    fixes: Fixes,
    /// The estimated nanoseconds of a frame that is not traced.
    frame_work: u64,
    /// The estimated nanoseconds that `run` takes to replay the stretch.
    plain_replay: u64,
}

impl<'a> BevySubject<'a> {
    /// Plays the frames of `case`, starting from `copy`, to measure them and to make keyframes.
    pub fn play(copy: GameCopy, case: &'a Case, progress: &Progress) -> Result<Self> {
        let game = copy.origin.game.clone();
        let FirstPass { play, keyframes, frame_work, plain_replay, description, last_copy } =
            FirstPass::of(copy, case, progress)?;
        Ok(Self {
            game,
            journal: &case.journal,
            abilities: last_copy.abilities(),
            keyframes,
            recent: Mutex::default(),
            play,
            fixes: Fixes::new(description, last_copy),
            frame_work,
            plain_replay,
        })
    }

    /// Makes a copy of the game as it is after `frame`.
    fn copy_at(&self, frame: u64) -> Result<GameCopy> {
        /// For fewer frames than this, playing them again costs less than the extra fork that keeps a copy.
        const WORTH_KEEPING: u64 = 3;
        let keyframe = frame - self.keyframes.distance_to(frame);
        let recent = {
            let recent = self.recent.lock();
            let useful = recent.iter().filter(|copy| (keyframe + 1..=frame).contains(&copy.frame));
            useful.max_by_key(|copy| copy.frame).cloned()
        };
        let mut copy = recent.unwrap_or_else(|| self.keyframes.copy_for(frame));
        let is_far = frame >= copy.frame + WORTH_KEEPING;
        while copy.frame < frame && self.journal.replay(&mut copy, None)? {}
        if is_far && self.abilities.copies_quickly {
            let kept = copy.clone();
            let mut recent = self.recent.lock();
            recent.push_front(kept);
            recent.truncate(MOST_RECENT);
        }
        Ok(copy)
    }

    /// The estimated nanoseconds that it takes to get a copy at `frame`.
    fn work_to_reach(&self, frame: u64) -> u64 {
        let ([base, each], frames) = if self.abilities.copies_quickly {
            (cost::COPY, self.keyframes.distance_to(frame) / 2)
        } else {
            (cost::START, frame)
        };
        base + each * self.fixes.description.systems.len() as u64 + frames * self.frame_work
    }
}

impl Subject for BevySubject<'_> {
    fn abilities(&self) -> Abilities {
        self.abilities
    }

    fn play(&self) -> &Play {
        &self.play
    }

    fn run_from(&self, frame: u64, focus: &Focus, patch: Option<&Patch>) -> Result<Box<dyn Run + '_>> {
        cores::settle_this_thread();
        let frame = frame.clamp(self.play.first, self.play.last());
        let mut copy = self.copy_at(frame)?;
        patch.into_iter().flat_map(seam::edits_of).try_for_each(|edit| copy.take_edit(&edit))?;
        Ok(Box::new(CheckedRun::new(copy, self.journal, &self.play, focus.clone(), self.work_to_reach(frame))?))
    }

    fn place(&self, line: Line) -> Option<Place> {
        self.game.places.lock().get(&line).cloned()
    }

    fn home(&self, _: &str, _: Hook) -> Option<Place> {
        None
    }

    fn title(&self, call: &Call, _: bool) -> String {
        let schedule = self.fixes.system(call).map(|(_, system)| format!(" (in `{}`)", system.schedule));
        call.task.label() + &schedule.unwrap_or_default()
    }

    fn tie(&self, first: &Call, second: &Call, _: &[Call]) -> Option<Tie> {
        let tie = Tie { first: first.task.id, second: second.task.id, by: TiedBy::Nothing };
        self.fixes.are_tied(first, second).then_some(tie)
    }

    fn minds_order(&self, reader: &Call, writer: &Call) -> bool {
        let is_for_the_user = match (reader.role, writer.role) {
            (Role::Game, _) | (Role::Render, Role::Game) => true,
            // A library takes what the game has set when its turn comes, by design.
            (Role::Engine, Role::Game) => self.fixes.are_tied(reader, writer),
            _ => false,
        };
        is_for_the_user && !self.fixes.is_waived(reader, writer)
    }

    fn is_read_between_frames(&self, write: &Write) -> bool {
        write.path.split('.').next().is_some_and(|name| self.fixes.description.of_the_engine.contains(name))
    }

    fn is_bookkeeping(&self, owner: &Actor) -> bool {
        self.fixes.description.unshared.contains(&owner.name)
    }

    fn ways_to_reorder(&self, _: &Call, _: &Call, _: &[Call]) -> Vec<u8> {
        vec![0]
    }

    fn reorder(&self, request: &Reordering) -> Option<Patch> {
        let mut pairs = request.late.iter().map(|(reader, writer)| (&request.calls[*reader], &request.calls[*writer]));
        pairs.try_fold(request.so_far.clone(), |patch, (reader, writer)| self.fixes.extend(patch, writer, reader))
    }

    fn remedy(&self, _: u64, problem: Problem) -> Option<Patch> {
        self.fixes.remedy(problem)
    }

    fn fit(&self, accepted: &[Patch], patch: &Patch) -> Fit {
        self.fixes.fit(accepted, patch)
    }

    fn untested(&self, _: &BTreeSet<Name>) -> Vec<Untested> {
        let description = &self.fixes.description;
        let departure = self.game.departure.lock().clone();
        let departure = departure
            .map(|own| ("the play that was recorded".into(), own.message + "; what was checked is the replay"));
        let why = "the running game cannot be copied here, so each replay was a new process, and far fewer were made";
        let slow = (!self.abilities.copies_quickly).then(|| ("all that a full check tries".into(), why.into()));
        let idle = description.systems.iter().filter(|system| system.belongs_to_game() && !system.has_run);
        let idle = idle.map(|system| {
            seam::unreached(format!("the system {}", system.actor.label()), "this play never ran that code".into())
        });
        let why = if description.registers_types {
            "such a type is judged only by its effects; give it `#[derive(Reflect)]`, and `register_type` if it is generic"
        } else {
            "such a type is judged only by its effects; it needs `#[derive(Reflect)]` and `app.register_type`, since this \
             build of Bevy does not register types by itself"
        };
        let unseen = description.unseen.iter().map(|name| seam::untested(format!("what `{name}` holds"), why.into()));
        departure
            .into_iter()
            .chain(slow)
            .map(|(what, why)| seam::untested(what, why))
            .chain(idle)
            .chain(unseen)
            .collect()
    }

    fn rules(&self) -> Vec<Name> {
        Vec::new()
    }

    /// The tests use up to about two budgets between them, and two cores share that. So with what comes before the
    /// tests, a check takes somewhat more than this many plain replays. A small game gets enough to try all of it.
    fn least_work(&self) -> f64 {
        const PLAIN_REPLAYS: u64 = 5;
        const NEW_PROCESSES: u64 = 500;
        let least = if self.abilities.copies_quickly {
            cost::of_a_small_check(self.work_to_reach(self.play.first))
        } else {
            NEW_PROCESSES * self.work_to_reach(self.play.first)
        };
        least.max(PLAIN_REPLAYS * self.plain_replay) as f64
    }

    fn ambiguities(&self) -> Vec<[Actor; 2]> {
        let description = &self.fixes.description;
        let pairs = description.ambiguous.iter().filter(|[a, b]| !description.waived.contains(&(*a.min(b), *a.max(b))));
        let pairs = pairs.map(|pair| pair.map(|index| &description.systems[index]));
        // Systems that never ran are reported separately, as untested.
        pairs
            .filter(|pair| pair.iter().all(|system| system.has_run))
            .map(|pair| pair.map(|system| system.actor.clone()))
            .collect()
    }

    fn advice(&self, topic: &str) -> Option<&'static str> {
        advice::on(topic)
    }
}

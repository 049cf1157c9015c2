//! Presents a range of frames of a Bevy recording to `check`, as a `Subject`. It plays the range once and keeps
//! keyframes, so that `check` can start a run at any frame. It also says which systems have no declared order, and
//! words the fixes as Bevy code.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tickscope::seam::{
    self, Abilities, Actor, Call, Case, Engine, EntityId, EvenKeyframes, Focus, Hook, Journal, Line, Name, Patch,
    Place, Play, Problem, Reordering, Result, Run, SECOND, Subject, Tie, TiedBy, TraceLevel, Untested,
};

use super::copy::GameCopy;
use super::game::RecordedGame;
use super::process::Process;
use super::run::{CheckedRun, cost};
use super::{advice, cores};
use crate::inside::{Description, SystemFacts};

/// The limit on keyframes. Each is a process, which holds some megabytes.
const MOST_KEYFRAMES: usize = 96;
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
    description: Description,
    /// Each system's place in `description`.
    numbers: FxHashMap<EntityId, usize>,
    /// The most systems in a frame, and the most entities.
    size: [u64; 2],
}

impl<'a> BevySubject<'a> {
    /// Plays the frames of `case` once, starting from `copy`, to measure them and to make keyframes.
    pub fn play(mut copy: GameCopy, case: &'a Case) -> Result<Self> {
        let journal = &case.journal;
        // The first frame builds the game and has a dt of 0, so no experiment is made in it.
        if copy.frame == 0 {
            journal.replay(&mut copy, None)?;
        }
        let first = copy.frame;
        let mut play = Play { first, began: copy.timing.time, clocks: vec![0], ..Play::default() };
        let mut keyframes = EvenKeyframes::new(first, case.last.saturating_sub(first), &copy);
        let (mut size, mut timing) = ([0; 2], copy.timing);
        while let Some(real_dt) = journal.real_dt(copy.frame + 1).filter(|_| copy.frame < case.last) {
            let ran = copy.run_frame(real_dt, &[], TraceLevel::Nothing, false);
            if let Some(failure) = &copy.failure {
                play.failure = Some(failure.error.clone());
                break;
            }
            timing = ran.timing;
            play.add_frame(real_dt.min(timing.longest_frame), timing.dt > 0);
            size = [size[0].max(ran.systems_run.into()), size[1].max(ran.entities as u64)];
            journal.apply_edits(&mut copy);
            keyframes.offer(copy.frame, &copy, MOST_KEYFRAMES);
        }
        play.period = play.median_frame().unwrap_or(SECOND / 60);
        play.fixed_step = timing.fixed_step.max(1);
        play.longest_frame = Some(timing.longest_frame.max(1));
        let mut stretch = Self {
            game: copy.origin.game.clone(),
            journal,
            abilities: copy.abilities(),
            keyframes,
            recent: Mutex::default(),
            play,
            description: Description::default(),
            numbers: FxHashMap::default(),
            size,
        };
        let describe = |copy: &GameCopy| copy.with_process(Process::describe).flatten();
        // A failure may have ended the process.
        stretch.description = describe(&copy).or_else(|_| describe(&stretch.copy_at(stretch.play.last())?))?;
        stretch.play.populations.clone_from(&stretch.description.populations);
        stretch.numbers = stretch.description.systems.iter().map(|system| system.actor.id).zip(0..).collect();
        Ok(stretch)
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

    /// The index and the facts of the system that made `call`.
    fn system(&self, call: &Call) -> Option<(usize, &SystemFacts)> {
        self.numbers.get(&call.task.id).map(|index| (*index, &self.description.systems[*index]))
    }

    /// The estimated nanoseconds that it takes to get a copy at `frame`.
    fn work_to_reach(&self, frame: u64) -> u64 {
        let ([base, each], frames) = if self.abilities.copies_quickly {
            (cost::COPY, self.keyframes.distance_to(frame) / 2)
        } else {
            (cost::START, frame)
        };
        base + each * self.size[0] + frames * cost::frame(self.size)
    }

    /// Says what to change in the game's code so that `second` runs after `first`. `None` if there is no such change to
    /// suggest.
    fn ordering(&self, first: &Call, second: &Call) -> Option<String> {
        let ((a, earlier), (b, later)) = self.system(first).zip(self.system(second))?;
        let first_name = &earlier.actor.name;
        let second_name = &later.actor.name;
        let (moved, code) = match (earlier.belongs_to_game(), later.belongs_to_game()) {
            (true, false) if later.is_propagation() => {
                (earlier, format!("`{first_name}.before(TransformSystems::Propagate)`"))
            }
            (_, true) => (later, format!("`{second_name}.after({first_name})`")),
            _ => return None,
        };
        if earlier.schedule != later.schedule {
            let schedule = if moved.actor == later.actor { &earlier.schedule } else { &later.schedule };
            return (first.step.is_none() && second.step.is_none())
                .then(|| format!("move `{}` to `{schedule}`, as {code}", moved.actor.name));
        }
        let is_reversed = self.description.declared.contains(&(b, a));
        Some(if is_reversed {
            format!("declare {code}, in place of the order that puts them the other way round")
        } else {
            format!("add {code}")
        })
    }

    /// The edit that makes `first` run before `second` in a replay, with the advice for doing so in code.
    fn patch(&self, first: &Call, second: &Call) -> Option<Patch> {
        self.system(first).zip(self.system(second))?;
        Some(Patch {
            edits: vec![seam::order_edit([&first.task.name, &second.task.name])],
            sentence: self.ordering(first, second),
            size: 1,
        })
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
        let schedule = self.system(call).map(|(_, system)| format!(" (in `{}`)", system.schedule));
        call.task.label() + &schedule.unwrap_or_default()
    }

    fn tie(&self, first: &Call, second: &Call, _: &[Call]) -> Option<Tie> {
        let ((a, earlier), (b, later)) = self.system(first).zip(self.system(second))?;
        let is_declared = [(a, b), (b, a)].iter().any(|pair| self.description.declared.contains(pair));
        let is_tied = a != b && (&earlier.schedule, first.step) == (&later.schedule, second.step) && !is_declared;
        (is_tied && (earlier.belongs_to_game() || later.belongs_to_game())).then_some(Tie {
            first: first.task.id,
            second: second.task.id,
            by: TiedBy::Nothing,
        })
    }

    fn ways_to_reorder(&self, _: &Call, _: &Call, _: &[Call]) -> Vec<u8> {
        vec![0]
    }

    fn reorder(&self, request: &Reordering) -> Option<Patch> {
        let mut patch = request.so_far.clone();
        for (reader, writer) in &request.late {
            let Patch { edits, sentence, .. } = self.patch(&request.calls[*writer], &request.calls[*reader])?;
            let sentence = sentence?;
            patch.edits.extend(edits.into_iter().filter(|edit| patch.edits.last() != Some(edit)).collect::<Vec<_>>());
            if !patch.sentence.as_ref().is_some_and(|known| known.contains(&sentence)) {
                patch.sentence =
                    Some(patch.sentence.map_or_else(|| sentence.clone(), |known| format!("{known}, and {sentence}")));
                patch.size += 1;
            }
        }
        Some(patch)
    }

    fn remedy(&self, _: u64, problem: Problem) -> Option<Patch> {
        match problem {
            Problem::Tied(first, second, _) | Problem::Overwritten(first, second) => self
                .patch(second, first)
                .filter(|patch| patch.sentence.is_some() || self.tie(first, second, &[]).is_some()),
            Problem::Unordered(first, second) => {
                let (kept, other) = self.ordering(first, second).zip(self.ordering(second, first))?;
                let sentence = Some(format!("{kept} to keep the order that was played, or {other} for the other"));
                Some(Patch { sentence, ..self.patch(first, second)? })
            }
            Problem::Relied(first, second, _) => self.patch(first, second),
            _ => None,
        }
    }

    fn untested(&self, _: &BTreeSet<Name>) -> Vec<Untested> {
        let departure = self.game.departure.lock().clone();
        let departure = departure
            .map(|own| ("the play that was recorded".into(), own.message + "; what was checked is the replay"));
        let unseen = self.description.unseen.iter().map(|name| {
            let why =
                "only its effects can be seen; give it `#[derive(Reflect)]`, and `register_type` if it is generic";
            (format!("what `{name}` holds"), why.into())
        });
        let idle = self.description.systems.iter().filter(|system| system.belongs_to_game() && !system.has_run);
        let idle =
            idle.map(|system| seam::unreached(format!("the system {}", system.actor.label()), "it never ran".into()));
        let why = "the game cannot be forked here, so each replay was a new process, and far fewer were made";
        let slow = (!self.abilities.copies_quickly).then(|| ("all that a full check tries".into(), why.into()));
        departure
            .into_iter()
            .chain(slow)
            .chain(unseen)
            .map(|(what, why)| seam::untested(what, why))
            .chain(idle)
            .collect()
    }

    fn rules(&self) -> Vec<Name> {
        Vec::new()
    }

    /// Most of a check's work is in starting replays, so its least budget is the cost of starting a fixed number.
    fn least_work(&self) -> f64 {
        const COPIES: u64 = 1800;
        const NEW_PROCESSES: u64 = 500;
        let is_copied = self.abilities.copies_quickly;
        (self.work_to_reach(self.play.first) * if is_copied { COPIES } else { NEW_PROCESSES }) as f64
    }

    fn ambiguities(&self) -> Vec<[Actor; 2]> {
        let pairs = self.description.ambiguous.iter().map(|pair| pair.map(|index| &self.description.systems[index]));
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

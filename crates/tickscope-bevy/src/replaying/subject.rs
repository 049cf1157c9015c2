//! A stretch of a recording, as a subject for `check`.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tickscope::seam::{
    self, Ailment, Call, EntityId, Flicks, Focus, Hook, Line, Name, Party, Patch, Place, Play, Reordering, Result, Run,
    SECOND, Subject, Tie, TiedBy, Timing, Untested,
};

use super::game::Game;
use super::keyframes::Keyframes;
use super::process::Process;
use super::run::{Replay, cost};
use super::{advice, cores};
use crate::inside::{Description, SystemFacts};
use crate::protocol::Request;

pub struct Stretch {
    game: Arc<Game>,
    keyframes: Keyframes,
    play: Play,
    description: Description,
    numbers: FxHashMap<EntityId, usize>,
    /// The most systems in a frame, and the most entities.
    size: [u64; 2],
    /// The process that all copies come of clears them away when they end.
    _origin: Arc<Keyframes>,
}

fn play(first: u64, timings: &[Timing]) -> Play {
    let usual = timings.last().copied().unwrap_or_default();
    let mut play = Play { first, clocks: vec![0], fixed_step: usual.fixed_step.max(1), ..Play::default() };
    (play.began, play.longest_frame) =
        (timings.first().map_or(0, |own| own.time - own.dt), Some(usual.longest_frame.max(1)));
    for (timing, frame) in timings.iter().zip(first + 1..) {
        play.clocks.push(play.length() + timing.real_dt.min(usual.longest_frame));
        match play.pauses.last_mut() {
            _ if timing.real_dt == 0 || timing.dt > 0 => {}
            Some([_, last]) if *last + 1 == frame => *last = frame,
            _ => play.pauses.push([frame; 2]),
        }
    }
    let mut dts: Vec<Flicks> = play.clocks.array_windows().map(|[a, b]| b - a).filter(|dt| *dt > 0).collect();
    dts.sort_unstable();
    play.period = dts.get(dts.len() / 2).copied().unwrap_or(SECOND / 60);
    play
}

impl Stretch {
    /// From where `process` stands, up to and with frame `last`.
    pub fn new(origin: Arc<Keyframes>, process: Process, last: u64) -> Result<Self> {
        let (game, first, keyframes) = (process.game.clone(), process.frame, Keyframes::new(process));
        keyframes.explore(last);
        let mut pioneer = keyframes.pioneer.lock();
        let mut play = Play { failure: pioneer.failure.clone(), ..play(first, &pioneer.timings) };
        let description = pioneer.process.describe().or_else(|_| keyframes.start(play.last())?.describe())?;
        let size = pioneer.largest;
        drop(pioneer);
        play.populations.clone_from(&description.populations);
        let numbers = description.systems.iter().map(|system| system.party.id).zip(0..).collect();
        Ok(Self { game, keyframes, play, description, numbers, size, _origin: origin })
    }

    fn system(&self, call: &Call) -> Option<(usize, &SystemFacts)> {
        self.numbers.get(&call.task.id).map(|index| (*index, &self.description.systems[*index]))
    }

    fn work_to_reach(&self, frame: u64) -> u64 {
        let ([base, each], frames) =
            self.keyframes.distance_to(frame).map_or((cost::START, frame), |distance| (cost::COPY, distance / 2));
        base + each * self.size[0] + frames * cost::frame(self.size)
    }

    /// What to write so that `second` runs after `first`. `None` if that cannot be had.
    fn ordering(&self, first: &Call, second: &Call) -> Option<String> {
        let ((a, earlier), (b, later)) = self.system(first).zip(self.system(second))?;
        let (first_name, second_name) = (&earlier.party.name, &later.party.name);
        let (moved, code) = match (earlier.is_games(), later.is_games()) {
            (true, false) if later.is_propagation() => {
                (earlier, format!("`{first_name}.before(TransformSystems::Propagate)`"))
            }
            (_, true) => (later, format!("`{second_name}.after({first_name})`")),
            _ => return None,
        };
        if earlier.schedule != later.schedule {
            let schedule = if moved.party == later.party { &earlier.schedule } else { &later.schedule };
            return (first.step.is_none() && second.step.is_none())
                .then(|| format!("move `{}` to `{schedule}`, as {code}", moved.party.name));
        }
        let is_reversed = self.description.declared.contains(&(b, a));
        Some(if is_reversed {
            format!("declare {code}, in place of the order that puts them the other way round")
        } else {
            format!("add {code}")
        })
    }

    fn patch(&self, first: &Call, second: &Call) -> Option<Patch> {
        self.system(first).zip(self.system(second))?;
        Some(Patch {
            edits: vec![seam::order_edit([&first.task.name, &second.task.name])],
            sentence: self.ordering(first, second),
            size: 1,
        })
    }
}

impl Subject for Stretch {
    fn play(&self) -> &Play {
        &self.play
    }

    fn run_from(&self, frame: u64, focus: &Focus, patch: Option<&Patch>) -> Result<Box<dyn Run + '_>> {
        cores::settle_this_thread();
        let frame = frame.clamp(self.play.first, self.play.last());
        let mut process = self.keyframes.start(frame)?;
        if let Some(patch) = patch {
            process.tell(&Request::Declare(seam::orders_of(patch)));
        }
        let pace = [self.play.longest_frame.unwrap_or(Flicks::MAX), self.play.period];
        Ok(Box::new(Replay::new(process, focus.clone(), self.play.clock_at(frame), pace, self.work_to_reach(frame))))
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
        (is_tied && (earlier.is_games() || later.is_games())).then_some(Tie {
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

    fn remedy(&self, _: u64, ailment: Ailment) -> Option<Patch> {
        match ailment {
            Ailment::Tied(first, second, _) | Ailment::Overwritten(first, second) => self
                .patch(second, first)
                .filter(|patch| patch.sentence.is_some() || self.tie(first, second, &[]).is_some()),
            Ailment::Unordered(first, second) => {
                let (kept, other) = self.ordering(first, second).zip(self.ordering(second, first))?;
                let sentence = Some(format!("{kept} to keep the order that was played, or {other} for the other"));
                Some(Patch { sentence, ..self.patch(first, second)? })
            }
            Ailment::Relied(first, second, _) => self.patch(first, second),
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
        let idle = self.description.systems.iter().filter(|system| system.is_games() && !system.has_run);
        let idle = idle.map(|system| (format!("the system {}", system.party.label()), "it never ran".into()));
        let why = "the game cannot be forked here, so each replay was a new process, and far fewer were made";
        let slow = self
            .keyframes
            .distance_to(self.play.first)
            .is_none()
            .then(|| ("all that a full check tries".into(), why.into()));
        departure
            .into_iter()
            .chain(slow)
            .chain(unseen)
            .chain(idle)
            .map(|(what, why)| seam::untested(what, why))
            .collect()
    }

    fn rules(&self) -> Vec<Name> {
        Vec::new()
    }

    /// Most of the work is in starting replays, so it is counted in those.
    fn least_work(&self) -> f64 {
        const COPIES: u64 = 1800;
        const NEW_PROCESSES: u64 = 500;
        let is_copied = self.keyframes.distance_to(self.play.first).is_some();
        (self.work_to_reach(self.play.first) * if is_copied { COPIES } else { NEW_PROCESSES }) as f64
    }

    fn is_made_of_systems(&self) -> bool {
        true
    }

    fn ambiguities(&self) -> Vec<[Party; 2]> {
        let pairs = self.description.ambiguous.iter().map(|pair| pair.map(|index| &self.description.systems[index]));
        // Systems that never ran are listed by themselves.
        pairs
            .filter(|pair| pair.iter().all(|system| system.has_run))
            .map(|pair| pair.map(|system| system.party.clone()))
            .collect()
    }

    fn advice(&self, topic: &str) -> Option<&'static str> {
        advice::on(topic)
    }
}

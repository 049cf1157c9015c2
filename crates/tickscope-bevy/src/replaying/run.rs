//! One replay, at the recorded pace or at another.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::time::Duration;

use rustc_hash::FxHashMap;
use tickscope::seam::{
    self, Change, EntityId, FailedFrame, Flicks, Focus, Frame, GuestRun, Look, Name, Party, Ruling, Run, SECOND,
    Shifter, SystemRow, Timing, Value, flicks, seconds,
};

use super::process::Process;
use crate::inside::Description;
use crate::protocol::{Ran, Request, Step};
use crate::recording::{Input, Position};

/// Rough nanoseconds, from profiles of Bevy's examples.
pub mod cost {
    pub const MESSAGE: u64 = 30_000;
    pub const SYSTEM: u64 = 800;
    pub const ENTITY: u64 = 100;
    pub const RECORD: u64 = 400;
    pub const STATE: u64 = 1000;
    /// Copying a process, or starting one: this much, and this much more for each system that it runs.
    pub const COPY: [u64; 2] = [700_000, 10_000];
    pub const START: [u64; 2] = [5_000_000, 500_000];

    pub fn frame([systems, entities]: [u64; 2]) -> u64 {
        MESSAGE + SYSTEM * systems + ENTITY * entities
    }
}

/// The recorded input, by the clock, once a replay has left the recorded frames.
struct Cues {
    /// The next recorded frame to take input from, and the clock at its start.
    next: (u64, Flicks),
    upcoming: VecDeque<(Flicks, Input)>,
    shifter: Option<Shifter>,
}

/// How long a schedule stays listed after it last ran, in frames.
const LISTED_FOR: u64 = 120;

pub struct Replay {
    process: RefCell<Process>,
    focus: Focus,
    clock: Flicks,
    /// The dt clamp, and the dt of frames past the recording's end.
    pace: [Flicks; 2],
    cues: Option<Cues>,
    work: Cell<u64>,
    /// It is for a person to look at: it is timed, and compared with the recording.
    is_shown: bool,
    has_failed: bool,
    last: Ran,
    description: Description,
    /// The schedules in the order in which they run, each with the last frame in which it did.
    schedules: Vec<(Name, u64)>,
}

impl Replay {
    pub fn shown(process: Process) -> Self {
        Self { is_shown: true, ..Self::new(process, Focus::default(), 0, [Flicks::MAX, SECOND / 60], 0) }
    }

    pub fn new(mut process: Process, focus: Focus, clock: Flicks, pace: [Flicks; 2], work: u64) -> Self {
        if !focus.one_in.is_empty() {
            process.tell(&Request::Focus(focus.clone()));
        }
        let (process, last, description) = (RefCell::new(process), Ran::default(), Description::default());
        Self {
            process,
            focus,
            clock,
            pace,
            cues: None,
            work: work.into(),
            is_shown: false,
            has_failed: false,
            last,
            description,
            schedules: Vec::new(),
        }
    }

    fn spend(&self, work: u64) {
        self.work.set(self.work.get() + work);
    }

    fn leave_the_recording(&mut self) -> &mut Cues {
        let next = (self.process.get_mut().frame + 1, self.clock);
        self.cues.get_or_insert_with(|| Cues { next, upcoming: VecDeque::new(), shifter: None })
    }

    /// The input that came before the clock `end`.
    fn input_until(&mut self, end: Flicks) -> Vec<Input> {
        let (now, longest, game) = (self.clock, self.pace[0], self.process.get_mut().game.clone());
        let (recording, cues) = (game.recording.read(), self.leave_the_recording());
        let ahead = end + cues.shifter.as_ref().map_or(0, |shifter| shifter.rule.most());
        while let Some(frame) = recording.frame(cues.next.0).filter(|_| cues.next.1 <= ahead) {
            for input in &frame.input {
                let shifted = cues.shifter.as_mut().and_then(|shifter| {
                    let (control, position) = input.control()?;
                    Some(shifter.shift(cues.next.1, &control, position == Position::Button(false), now))
                });
                let clock = shifted.unwrap_or(cues.next.1);
                cues.upcoming
                    .insert(cues.upcoming.partition_point(|(other, _)| *other <= clock), (clock, input.clone()));
            }
            cues.next = (cues.next.0 + 1, cues.next.1 + flicks(frame.nanoseconds as f64 / 1e9).min(longest));
        }
        let due = cues.upcoming.partition_point(|(clock, _)| *clock < end);
        cues.upcoming.drain(..due).map(|(_, input)| input).collect()
    }

    /// An event of the recording that moves this button that way.
    fn button(&mut self, name: &Name, down: bool) -> Option<Input> {
        let recording = self.process.get_mut().game.recording.read();
        let mut all = (1..).map_while(|frame| recording.frame(frame)).flat_map(|frame| &frame.input);
        all.find(|input| input.control() == Some((name.clone(), Position::Button(down)))).cloned()
    }

    fn next_step(&mut self, dt: Option<Flicks>, changes: &[Change]) -> Step {
        let (mut pressed, mut is_interlude) = (Vec::new(), false);
        for change in changes {
            match change {
                Change::ShiftInput(rule) => self.leave_the_recording().shifter = Some(Shifter::new(rule)),
                Change::Button(name, down) => pressed.extend(self.button(name, *down)),
                Change::Interlude => is_interlude = true,
                _ => {}
            }
        }
        let process = self.process.get_mut();
        let recorded = process.recorded_step(process.frame + 1, self.is_shown);
        let mut step = recorded.filter(|_| dt.is_none() && self.cues.is_none() && !is_interlude).unwrap_or_else(|| {
            let dt = dt.unwrap_or(self.pace[1]);
            self.leave_the_recording();
            let input = if is_interlude { Vec::new() } else { self.input_until(self.clock + dt.min(self.pace[0])) };
            let dt = Duration::from_secs_f64(seconds(dt));
            Step { dt, input, changes: Vec::new(), look: Look::Nothing, wants_sums: false, wants_costs: false }
        });
        self.clock += if is_interlude { 0 } else { flicks(step.dt.as_secs_f64()).min(self.pace[0]) };
        step.input.extend(pressed);
        step
    }

    /// A schedule goes after the one that ran before it.
    fn note_schedules(&mut self) {
        let (frame, mut place) = (self.process.get_mut().frame, 0_usize);
        let ran = self.last.costs.iter().filter_map(|(index, _)| self.description.systems.get(*index));
        for schedule in ran.map(|system| &system.schedule) {
            let known = self.schedules.iter().position(|(own, _)| own == schedule);
            if known.is_none_or(|known| self.schedules[known].1 != frame) {
                known.map(|known| self.schedules.remove(known));
                place = known.map_or(place, |known| known.max(place.saturating_sub(1)));
                self.schedules.insert(place, (schedule.clone(), frame));
                place += 1;
            }
        }
        self.schedules.retain(|(_, last)| last + LISTED_FOR > frame);
    }
}

impl Run for Replay {
    fn step(&mut self, dt: Option<Flicks>, changes: &[Change], look: Look) -> Result<Frame, Box<FailedFrame>> {
        let step = Step { changes: changes.to_vec(), look, wants_costs: self.is_shown, ..self.next_step(dt, changes) };
        let process = self.process.get_mut();
        let mut ran = process.run(vec![step]).pop().unwrap_or_default();
        let (failure, calls) = (process.failure(&ran), std::mem::take(&mut ran.calls));
        if self.is_shown && ran.shape != self.last.shape {
            self.description = process.describe().unwrap_or_default();
        }
        // A hang must not be waited for again and again.
        let waited = if process.is_lost() { 1_000_000_000 } else { 0 };
        let records: usize = calls.iter().map(|call| 4 + call.writes.len() * 2 + call.reads.len() / 2).sum();
        let scans = if look == Look::Nothing { 0 } else { (calls.len() + 8) * ran.entities };
        self.spend(
            cost::frame([ran.systems_run.into(), ran.entities as u64])
                + cost::RECORD * records as u64
                + cost::ENTITY / 4 * scans as u64
                + waited,
        );
        let drawing = ran.positions.drain(..).map(|(party, at)| (party.id, seam::dot(at, &party.name))).collect();
        self.last = ran;
        self.note_schedules();
        self.has_failed |= failure.is_some();
        Frame { calls, drawing, ..Frame::default() }.unless(failure)
    }

    fn clock(&self) -> Flicks {
        self.clock
    }

    fn state(&self, id: EntityId) -> Option<Value> {
        self.spend(cost::MESSAGE);
        Some(self.process.borrow_mut().states().get(&id)?.1.clone())
    }

    fn states(&self) -> Vec<(Party, Value)> {
        let mut process = self.process.borrow_mut();
        let watched = process.states().values().filter(|state| self.focus.watches(&state.0));
        let states: Vec<(Party, Value)> = watched.map(|state| (**state).clone()).collect();
        self.spend(cost::MESSAGE + cost::STATE * states.len() as u64);
        states
    }

    /// A process that is lost between two frames was lost while its states were read, and gave those that it had before.
    fn unreadable(&self) -> Vec<(String, seam::Error)> {
        if self.has_failed || !self.process.borrow().is_lost() {
            return Vec::new();
        }
        let why = "the game ended or hung while its components were read".into();
        vec![("the state of the game in some replays".into(), seam::game_error(why, None))]
    }

    fn rule(&mut self, _: usize) -> Ruling {
        Ruling::Holds
    }

    fn work(&self) -> u64 {
        self.work.get()
    }
}

impl GuestRun for Replay {
    fn timing(&self) -> Timing {
        self.last.timing
    }

    fn systems(&self) -> Vec<SystemRow> {
        let Description { systems, lineups, ambiguous, .. } = &self.description;
        let mut costs = FxHashMap::<usize, Duration>::default();
        self.last.costs.iter().for_each(|(index, cost)| *costs.entry(*index).or_default() += *cost);
        let row = |index: &usize| {
            let others =
                ambiguous.iter().filter(|pair| pair.contains(index)).map(|[a, b]| if a == index { b } else { a });
            SystemRow {
                party: systems[*index].party.clone(),
                schedule: systems[*index].schedule.clone(),
                cost: costs.get(index).copied(),
                is_games: systems[*index].is_games(),
                ambiguous_with: others.map(|other| systems[*other].party.name.clone()).collect(),
            }
        };
        let lineup = |name: &Name| {
            lineups.iter().find(|lineup| lineup.first().is_some_and(|first| systems[*first].schedule == *name))
        };
        // These two only run the others.
        let listed =
            self.schedules.iter().map(|(name, _)| name).filter(|name| !["Main", "FixedMain"].contains(&name.as_str()));
        listed.filter_map(lineup).flatten().map(row).collect()
    }
}

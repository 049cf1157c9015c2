//! Proves that a *symptom*, a field that ends differently at another frame rate, is caused by the rate and not by luck.
//! A ball that only just grazes a paddle may miss it at 30 fps and hit it at 60, but any small disturbance would change
//! that too. The frame-rate tests call this on their suspects, and hand the `Proof` to `blame`, which finds the code.
//!
//! It works like a controlled experiment. A *pace* is the lengths of a run's frames.
//!
//! - The *reference* is the field in one run at the *steady* pace, which is taken to be right.
//! - The *trials* are runs at the other pace, with their frames shifted in time. Enough of them must differ from the
//!   reference.
//! - The *controls* are runs at the steady pace, disturbed in ways that should not matter. They must agree with it.
//!
//! A *salt* seeds a disturbance, and a *clock* is the time since the checked stretch began. `Err(Cleared)` means that
//! the suspect is innocent.

use super::paced_run::{FASTEST, FramePacing, Nudges, PacedRun, shortened};
use super::track::{Tolerance, Track, TrackPoint};
use crate::check::replay::{Field, Replayer};
use crate::check::report::Unproved::{self, Cleared};
use crate::check::report::{Halt, OtherPace, Replayed, Tested, any_of, first_proof, in_seconds, is_proved};
use crate::check::survey::Survey;
use crate::subject::{Call, Change, Flicks, Patch, Play, Shift, seconds};

/// A run begins with this many frames of random lengths, so that the rest fall at other moments.
const PHASE_FRAMES: usize = 2;
/// How many such runs are made at the other pace.
const TRIALS: u64 = 12;
/// The difference must show in at least this fraction of them.
const LEAST_SHOWING: f64 = 0.25;
/// How many controls are made. None of them may differ.
const CONTROLS: u64 = 16;
/// This many are made before the trials, since most suspects fail them.
const EARLY_CONTROLS: u64 = 2;
/// How many more are made with moving numbers nudged and input shifted in time. They may differ half as often as the
/// trials do.
const NUDGED_CONTROLS: u64 = 36;
/// A control counts as differing if it is off by this fraction of a typical trial's difference.
const CONTROL_FRACTION: f64 = 1.0 / 3.0;
/// A field that reverses in this many frames in a row is stuck, like a ball that has got into a wall.
pub const STUCK_FRAMES: usize = 8;
/// How many of the trials that differ are kept, to see whether a change ends the difference in all of them.
const KEPT_TRIALS: usize = 3;

/// The reference reaches this many of the longest frames beyond any time at which a run is judged, on both sides.
pub const MARGIN_FRAMES: Flicks = 6;

/// A field that differs after a stretch at another pace.
#[derive(Clone, Copy)]
pub struct Symptom<'a> {
    pub field: &'a Field,
    /// The played frame that the stretch starts after.
    pub start: u64,
    /// The pace at which the field should always come out the same.
    pub steady: FramePacing,
    pub other: FramePacing,
    pub length: Flicks,
    /// How long the difference must last, if that is more than two frames.
    pub lasting: Flicks,
    /// The fraction of the field's change by which two runs may differ.
    pub fraction: f64,
    /// Whether it is judged after a return to the steady pace, when fields that just store dt are back to normal.
    pub outlasts_the_pace: bool,
}

/// What else could be behind a symptom, and so which controls it needs.
#[derive(Clone, Copy, PartialEq)]
pub enum Doubt {
    /// A test for a specific mistake has found it, so the only doubt is the times at which frames happen to end.
    Timing,
    /// Random numbers, the moment of a press, a graze or a near tie could be behind it too.
    Luck,
    /// It turns back and forth in every frame, which nobody means and luck does not do. So the trials must do that too,
    /// and need only do it more often than the controls differ.
    Sticking,
}

/// A run at the other pace in which the symptom shows.
pub struct FaultyRun {
    pub run: PacedRun<'static>,
    /// Where the run is judged, and a second point at which it differs.
    pub points: [TrackPoint; 2],
    pub gap: f64,
    /// Whether the field turns in every frame while it is judged.
    pub is_stuck: bool,
}

/// The evidence for a symptom.
pub struct Proof {
    pub steady_run: PacedRun<'static>,
    /// The field in that run.
    pub reference: Track,
    /// A few runs in which the symptom shows. The first is the most typical.
    pub faulty_runs: Vec<FaultyRun>,
    /// How near to the reference a run must come for the symptom to be gone.
    pub tolerance: Tolerance,
    pub sentence: String,
    /// Whether it may be a close call: nudges change the outcome too, though much less often than the pace does.
    pub may_be_a_tie: bool,
}

impl Proof {
    /// The steady run, and the typical faulty one.
    pub fn runs(&self) -> [&PacedRun<'static>; 2] {
        [&self.steady_run, &self.faulty_runs[0].run]
    }

    /// The clock at which the typical faulty run is judged.
    pub fn clock(&self) -> Flicks {
        self.faulty_runs[0].points[0].0
    }

    /// Whichever of its two runs is not at the played pace, for the editor to draw over the recorded run.
    pub fn ghost(&self, symptom: &Symptom, play: &Play) -> OtherPace {
        let [steady, other] = self.runs();
        if symptom.other == FramePacing::played(play) {
            steady.as_ghost(symptom.steady)
        } else {
            other.as_ghost(symptom.other)
        }
    }

    /// Whether the symptom is gone from every faulty run once `change` has been made to it.
    pub fn is_ended_by<'a>(
        &self,
        replayer: &Replayer,
        symptom: &Symptom,
        change: impl Fn(&PacedRun<'a>) -> PacedRun<'a>,
    ) -> Replayed<bool> {
        let remains = any_of(&self.faulty_runs, |faulty| {
            replayer.check_budget()?;
            let clocks = faulty.points.map(|point| point.0);
            symptom.differs_at(replayer, &self.reference, change(&faulty.run), &clocks, self.tolerance)
        });
        Ok(!remains?)
    }
}

/// How long a run goes on at the steady pace after the stretch, before it is judged.
pub fn tail(steady: FramePacing) -> Flicks {
    /// After this many frames, a field that stores dt, or copies such a field, is back to normal.
    const FRAMES: Flicks = 4;
    FRAMES * steady.usual()
}

/// The difference that timing alone can make: two frames of the length `coarse`, both in time and at the field's top
/// speed. Each press within `clocks` (two changes of a button) can be held for a frame more or less, and adds a frame
/// of that motion.
pub fn tolerance(survey: &Survey, field: &Field, clocks: [Flicks; 2], coarse: Flicks, fraction: f64) -> Tolerance {
    let frames = 2.0 + (survey.inputs_within(clocks) / 2) as f64;
    Tolerance { time: 2 * coarse, amount: frames * seconds(coarse) * survey.speeds.of(field), fraction }
}

/// Whether the field changes only in frames in which input does, as a count of presses does.
pub fn answers_input(frames: &[Vec<Call>], field: &Field) -> bool {
    let writes = |calls: &&Vec<Call>| calls.iter().any(|call| field.write_by(call).is_some());
    let mut writing = frames.iter().filter(writes).peekable();
    writing.peek().is_some() && writing.all(|calls| calls.iter().any(Call::brings_input))
}

impl Symptom<'_> {
    /// The longest frame of either pace.
    pub fn coarse(&self) -> Flicks {
        self.steady.longest().max(self.other.longest())
    }

    pub fn tolerance(&self, replayer: &Replayer, survey: &Survey, field: &Field) -> Tolerance {
        let start = replayer.play.clock_at(self.start);
        tolerance(survey, field, [start, start + self.length], self.coarse(), self.fraction)
    }

    /// The steady pace without its offset, if it has one.
    fn settled(&self) -> FramePacing {
        FramePacing::Steady(self.steady.usual())
    }

    /// How long the difference must last.
    fn lasting(&self) -> Flicks {
        (2 * self.coarse()).max(self.lasting)
    }

    /// The run at each pace, undisturbed.
    pub fn runs(&self, play: &Play) -> [PacedRun<'static>; 2] {
        [self.steady, self.other].map(|pacing| self.run(play, pacing, None).0)
    }

    /// A run, and the time after its start at which it is judged. A salt makes its frames fall at other moments.
    fn run(&self, play: &Play, pacing: FramePacing, salt: Option<u64>) -> (PacedRun<'static>, Flicks) {
        let mut run = PacedRun::from(self.start);
        if let Some(salt) = salt {
            if matches!(self.other, FramePacing::Long(..)) {
                // A long frame must still come at about the same moment, so the run starts sooner.
                run.start = self.start.saturating_sub(1 + salt % 2).max(play.first);
            }
            run.dts = (0..PHASE_FRAMES as u64).map(|nth| shortened(pacing.usual(), salt, nth)).collect();
        }
        let after = if self.outlasts_the_pace { self.settled() } else { pacing };
        let run = run.then(pacing, self.length).then(after, tail(self.steady));
        let judged = run.length();
        (run.then(after, self.lasting()), judged)
    }

    /// The run at the steady pace, and the field near its end. It lasts long enough to judge any of the others by.
    fn reference(&self, replayer: &Replayer, patch: Option<&Patch>) -> Replayed<(PacedRun<'static>, Track)> {
        let margin = MARGIN_FRAMES * self.coarse();
        let run = self.run(replayer.play, self.steady, None).0.then(self.settled(), margin - self.coarse());
        let since = self.length - self.lasting() - margin - 2 * self.steady.usual();
        let track = PacedRun { patch, ..run.clone() }.track(replayer, self.field, since)?;
        Ok((run, track))
    }

    /// Plays one trial. It is cleared unless it differs at the time `judged`, and also a while before or after that.
    fn trial(
        &self,
        replayer: &Replayer,
        (reference, tolerance): (&Track, Tolerance),
        (run, judged): (PacedRun<'static>, Flicks),
        patch: Option<&Patch>,
    ) -> Tested<FaultyRun> {
        let since = judged - self.lasting() - 2 * self.coarse();
        let track = PacedRun { patch, ..run.clone() }.track(replayer, self.field, since)?;
        let began = replayer.play.clock_at(run.start);
        // What is stuck turns in every frame, and is right in every other one. So two frames are looked at.
        let difference = |after: Flicks| {
            let points = [after, after - self.steady.usual()].map(|after| track.point(began + after));
            points.into_iter().find_map(|point| Some((point, reference.difference(point, tolerance)?.abs())))
        };
        let (point, gap) = difference(judged).ok_or(Cleared)?;
        let (also, _) =
            difference(judged + self.lasting()).or_else(|| difference(judged - self.lasting())).ok_or(Cleared)?;
        let is_stuck = track.ends_stuck(STUCK_FRAMES);
        Ok(FaultyRun { run, points: [point, also], gap, is_stuck })
    }

    /// Whether a run differs from the reference at one of `clocks`. It is made longer if it would end before them.
    fn differs_at(
        &self,
        replayer: &Replayer,
        reference: &Track,
        run: PacedRun,
        clocks: &[Flicks],
        tolerance: Tolerance,
    ) -> Replayed<bool> {
        let began = replayer.play.clock_at(run.start);
        let missing = clocks.iter().max().map_or(0, |last| last - began - run.length());
        let since = clocks.iter().min().map_or(0, |first| first - began - self.coarse());
        let track = run.then(self.settled(), missing).track(replayer, self.field, since)?;
        Ok(clocks.iter().any(|clock| reference.difference(track.point(*clock), tolerance).is_some()))
    }

    /// Does `measure` at the highest frame rate that is tested. A game that fails there is reported for that, and is
    /// measured at the higher of this symptom's own rates, so that one bug does not hide another.
    fn at_the_finest_pace<T>(&self, replayer: &Replayer, measure: impl Fn(FramePacing) -> Replayed<T>) -> Replayed<T> {
        match measure(FramePacing::at(replayer.play, FASTEST)) {
            Err(Halt::Failed(_)) => measure(FramePacing::Steady(self.steady.usual().min(self.other.usual()))),
            other => other,
        }
    }

    /// How fast the field moves near the end of the stretch, in very short frames. One that wraps round, as a carried
    /// remainder does, can seem to stand still at the played rate.
    fn speed_at(&self, replayer: &Replayer, finest: FramePacing) -> Replayed<f64> {
        let run = PacedRun::from(self.start).then(finest, self.length + tail(self.steady));
        let numbers: Vec<f64> = run.track(replayer, self.field, self.length * 3 / 4)?.numbers().skip(1).collect();
        let steps = numbers.array_windows().map(|[a, b, c]| (b - a, c - b));
        let sustained = steps.filter(|(first, next)| first * next > 0.0).map(|(a, b)| a.abs().min(b.abs()));
        Ok(sustained.fold(0.0, f64::max) / seconds(finest.usual()))
    }

    /// Whether the symptom shows in a trial, without any controls. A `patch` is a proposed fix, and trusting one takes
    /// more, so it gets two more trials with shifted frames.
    pub fn shows(&self, replayer: &Replayer, survey: &Survey, patch: Option<&Patch>) -> Replayed<bool> {
        let (_, reference) = self.reference(replayer, patch)?;
        let tolerance = self.tolerance(replayer, survey, self.field);
        let salts: &[Option<u64>] = if patch.is_some() { &[None, Some(0), Some(1)] } else { &[None] };
        let runs = salts.iter().map(|salt| self.run(replayer.play, self.other, *salt));
        is_proved(first_proof(runs.map(|run| self.trial(replayer, (&reference, tolerance), run, patch))))
    }

    /// The trials in which it shows, in the order of their gaps, and the fraction of all trials that they are.
    fn trials(&self, replayer: &Replayer, against: (&Track, Tolerance), doubt: Doubt) -> Tested<(Vec<FaultyRun>, f64)> {
        // A fault that needs frames to end exactly where they did would vanish if they were shifted, so it gets one
        // trial.
        let salts = if let FramePacing::Offset(_) = self.steady { vec![None] } else { (0..TRIALS).map(Some).collect() };
        let mut faulty = Vec::new();
        let mut unproved = Cleared;
        for (nth, salt) in salts.iter().enumerate() {
            replayer.check_budget()?;
            if nth > salts.len() / 2 && faulty.is_empty() {
                break;
            }
            let (mut run, judged) = self.run(replayer.play, self.other, *salt);
            run.changes.extend(salt.filter(|_| doubt == Doubt::Luck).map(Change::Reseed));
            match self.trial(replayer, against, (run, judged), None) {
                Ok(run) if run.is_stuck || doubt != Doubt::Sticking => faulty.push(run),
                Ok(_) | Err(Cleared) => {}
                Err(halted @ Unproved::Halted(_)) => unproved = halted,
            }
        }
        let showing = faulty.len() as f64 / salts.len() as f64;
        faulty.sort_by(|a, b| a.gap.total_cmp(&b.gap));
        if showing < LEAST_SHOWING { Err(unproved) } else { Ok((faulty, showing)) }
    }

    /// Makes the trials, and then the controls that `doubt` calls for.
    pub fn prove(&self, replayer: &Replayer, survey: &Survey, doubt: Doubt) -> Tested<Proof> {
        let play = replayer.play;
        let began = play.clock_at(self.start);
        let (steady_run, reference) = self.reference(replayer, None)?;
        let usual = self.tolerance(replayer, survey, self.field);
        let control = |salt: u64| {
            let changes = Vec::from_iter((doubt == Doubt::Luck).then_some(Change::Reseed(salt)));
            PacedRun { changes, ..self.run(play, self.steady, Some(salt)).0 }
        };
        let judged = [began + self.length + tail(self.steady)];
        if doubt != Doubt::Sticking
            && any_of(0..EARLY_CONTROLS, |salt| self.differs_at(replayer, &reference, control(salt), &judged, usual))?
        {
            return Err(Cleared);
        }
        let (mut faulty_runs, showing) = self.trials(replayer, (&reference, usual), doubt)?;
        // The runs from the median gap upwards are kept.
        faulty_runs.drain(..(faulty_runs.len() / 2).min(faulty_runs.len().saturating_sub(KEPT_TRIALS)));
        faulty_runs.truncate(KEPT_TRIALS);
        let FaultyRun { run: faulty, points, gap, .. } = &faulty_runs[0];
        let tolerance = Tolerance { amount: (gap * CONTROL_FRACTION).max(usual.amount / 2.0), fraction: 0.0, ..usual };
        let differs = |run: PacedRun| {
            replayer.check_budget()?;
            self.differs_at(replayer, &reference, run, &points.map(|point| point.0), tolerance)
        };

        // Longer frames miss or stretch a short tap. A field that counts presses must cope with that, whereas one that
        // is steered by a held key cannot. So for the latter, every second control gets its input at the times at which
        // the faulty run saw it.
        let calls_at = |finest: FramePacing| self.run(play, finest, None).0.calls(replayer, points[0].0);
        let is_steered = survey.inputs_within([began, points[0].0]) > 0
            && !answers_input(&self.at_the_finest_pace(replayer, calls_at)?, self.field);
        let with_input = |salt: u64, otherwise: Option<Shift>| {
            let mut run = control(salt);
            let as_seen = (is_steered && salt % 2 == 1).then(|| Shift::BackTo(faulty.clocks(play)));
            run.changes.extend(as_seen.or(otherwise).map(Change::ShiftInput));
            run
        };
        // None of the strict controls may differ, and a few of the lenient ones may. What shows in few trials could be
        // a rare random event, and needs more of them.
        let (strict, lenient) = match doubt {
            Doubt::Timing => (CONTROLS / 4, 0),
            Doubt::Luck if showing < 2.0 * LEAST_SHOWING => (4 * CONTROLS, NUDGED_CONTROLS),
            Doubt::Luck => (CONTROLS, NUDGED_CONTROLS),
            Doubt::Sticking => (0, CONTROLS),
        };
        let motion_in_one_frame =
            || self.at_the_finest_pace(replayer, |pace| Ok(self.speed_at(replayer, pace)? * seconds(self.coarse())));
        if any_of(0..strict, |salt| differs(with_input(salt, None)))?
            || doubt == Doubt::Luck && *gap <= motion_in_one_frame()?
        {
            return Err(Cleared);
        }
        let mut differing_controls = 0;
        for salt in 0..lenient {
            let shifted = || with_input(salt, Some(Shift::Randomly { salt, most: self.coarse() * 3 / 2 }));
            let run = if doubt == Doubt::Luck { self.nudged(play, survey, shifted(), salt) } else { control(salt) };
            differing_controls += usize::from(differs(run)?);
            if differing_controls as f64 > showing * lenient as f64 / 2.0 {
                return Err(Cleared);
            }
        }
        let contrast = reference.contrast(&self.steady.label(), points[0], &self.other.label());
        let controls = match doubt {
            Doubt::Timing => String::new(),
            Doubt::Luck => {
                format!(" Runs at {} agree, with frames, input and random numbers shifted.", self.steady.label())
            }
            Doubt::Sticking => " It then turns back and forth in every frame.".into(),
        };
        let after = in_seconds(points[0].0 - began);
        let sentence = format!("{after} on from frame {}, {contrast}.{controls}", self.start);
        let may_be_a_tie = doubt == Doubt::Luck && differing_controls > 1;
        Ok(Proof { steady_run, reference, faulty_runs, tolerance, sentence, may_be_a_tie })
    }

    /// A control with its numbers nudged. It starts sooner, so that what comes in the first frames can be moved either
    /// way too.
    fn nudged<'a>(&self, play: &Play, survey: &'a Survey, mut run: PacedRun<'a>, salt: u64) -> PacedRun<'a> {
        let early = play.frame_at(play.clock_at(self.start) - 4 * self.coarse());
        let lead = PacedRun::from(early).then(self.settled(), play.clock_at(run.start) - play.clock_at(early));
        run.dts.splice(PHASE_FRAMES..PHASE_FRAMES, lead.dts);
        let nudges = Nudges { salt, frame: self.coarse(), speeds: &survey.speeds };
        PacedRun { start: early.min(run.start), nudges: Some(nudges), ..run }
    }
}

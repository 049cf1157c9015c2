//! Proves that a difference at another pace comes of the pace: it shows again at other phases, and runs at the steady
//! pace agree with each other however they are disturbed.

use super::paced_run::{FASTEST, FramePacing, Jostling, PacedRun, lot};
use super::track::{FieldLevel, Leeway, Track};
use crate::check::replay::{Field, Replayer};
use crate::check::report::OtherPace;
use crate::check::report::{Halt, Replayed, Tested, any_of, first_proof};
use crate::check::report::{Unproved, Unproved::Cleared, is_proved};
use crate::check::survey::Survey;
use crate::subject::{Call, Change, Flicks, Patch, Play, Role, Shift, seconds};
use crate::words;

/// So many short frames at the start of a run shift the rest.
const PHASE_FRAMES: usize = 2;
const TRIALS: u64 = 12;
const CONTROLS: u64 = 16;
const JOSTLES: u64 = 36;

/// A field that differs after a stretch at another pace.
#[derive(Clone, Copy)]
pub struct Symptom<'a> {
    pub field: &'a Field,
    pub start: u64,
    /// The pace at which the field should always come out the same.
    pub steady: FramePacing,
    pub other: FramePacing,
    pub length: Flicks,
    /// How long the difference must last, if that is more than two frames.
    pub lasting: Flicks,
    /// The fraction of the field's range by which two runs may differ.
    pub share: f64,
}

/// What else could be behind a symptom.
#[derive(Clone, Copy, PartialEq)]
pub enum Doubt {
    /// Its cause is proved, so only where frames happen to end.
    Timing,
    /// Also random numbers, the moment of a press, a graze and a near tie.
    Ties,
}

struct Straying {
    gap: f64,
    /// Where the run is judged, and where else it strays.
    points: [(Flicks, Option<FieldLevel>); 2],
}

pub struct Proof {
    /// The steady run, and one that strays from it.
    pub paced_runs: [PacedRun<'static>; 2],
    /// When it is judged.
    pub clock: Flicks,
    pub sentence: String,
    /// Jostling tips it too, though much less often than the pace does.
    pub may_be_a_tie: bool,
}

impl Proof {
    /// The one of its two runs that is not at the pace which was played.
    pub fn ghost(&self, symptom: &Symptom, play: &Play) -> OtherPace {
        let [steady, other] = &self.paced_runs;
        if symptom.other == FramePacing::played(play) {
            steady.as_ghost(symptom.steady)
        } else {
            other.as_ghost(symptom.other)
        }
    }
}

/// Both runs end at the steady pace, so that what only measures a frame, such as this frame's step, is back to normal.
pub fn tail(steady: FramePacing) -> Flicks {
    4 * steady.usual()
}

/// A frame or two of the coarser pace, in time and in the field's fastest motion. Each press within `clocks` can be
/// held for a frame more or less, and adds one.
pub fn leeway(survey: &Survey, field: &Field, clocks: [Flicks; 2], coarse: Flicks, share: f64) -> Leeway {
    let frames = 2.0 + (survey.inputs_within(clocks) / 2) as f64;
    Leeway { time: 2 * coarse, amount: frames * seconds(coarse) * survey.speeds.of(field), share }
}

/// Whether the field changes only in frames in which input does, as a count of presses does.
pub fn answers_input(calls: &[Call], field: &Field) -> bool {
    let frames = calls.chunk_by(|a, b| a.index < b.index);
    let writes = |frame: &&[Call]| frame.iter().any(|call| call.write_to(field.owner.id, &field.path).is_some());
    let mut writing = frames.filter(writes).peekable();
    writing.peek().is_some() && writing.all(|frame| frame.iter().any(|call| call.role == Role::Input))
}

impl Symptom<'_> {
    pub fn coarse(&self) -> Flicks {
        self.steady.longest().max(self.other.longest())
    }

    pub fn leeway(&self, replayer: &Replayer, survey: &Survey, field: &Field) -> Leeway {
        let start = replayer.play.clock_at(self.start);
        leeway(survey, field, [start, start + self.length], self.coarse(), self.share)
    }

    fn settled(&self) -> FramePacing {
        FramePacing::Steady(self.steady.usual())
    }

    fn lasting(&self) -> Flicks {
        (2 * self.coarse()).max(self.lasting)
    }

    /// The run at each pace, undisturbed.
    pub fn paced_runs(&self, play: &Play) -> [PacedRun<'static>; 2] {
        [self.steady, self.other].map(|pacing| self.paced_run(play, pacing, None).0)
    }

    /// The run, and the time after its start at which it is judged. A salt shifts the phase of its frames.
    fn paced_run(&self, play: &Play, pacing: FramePacing, salt: Option<u64>) -> (PacedRun<'static>, Flicks) {
        let mut paced_run = PacedRun::from(self.start);
        if let Some(salt) = salt {
            // A long frame must still come at about the same moment, so the run starts sooner.
            paced_run.start = self
                .start
                .saturating_sub(if matches!(self.other, FramePacing::Long(..)) { 1 + salt % 2 } else { 0 })
                .max(play.first);
            paced_run.dts = (0..PHASE_FRAMES as u64)
                .map(|nth| (pacing.usual() as f64 * (0.5 + 0.5 * lot(salt, nth))) as Flicks)
                .collect();
        }
        let paced_run = paced_run.then(pacing, self.length).then(self.settled(), tail(self.steady));
        let judged = paced_run.length();
        (paced_run.then(self.settled(), self.lasting()), judged)
    }

    fn reference(&self, replayer: &Replayer, patch: Option<&Patch>) -> Replayed<(PacedRun<'static>, Track)> {
        let paced_run = self.paced_run(replayer.play, self.steady, None).0.then(self.settled(), 5 * self.coarse());
        let track = PacedRun { patch, ..paced_run.clone() }.track(
            replayer,
            self.field,
            self.length - self.lasting() - 6 * self.coarse() - 2 * self.steady.usual(),
        )?;
        Ok((paced_run, track))
    }

    /// The run is cleared unless it strays when it is judged, and also a while before or after that.
    fn judge(
        &self,
        replayer: &Replayer,
        reference: &Track,
        (paced_run, judged): (&PacedRun, Flicks),
        leeway: Leeway,
    ) -> Tested<Straying> {
        let track = paced_run.track(replayer, self.field, judged - self.lasting() - 2 * self.coarse())?;
        // What is stuck turns in every frame, and is right in every other one.
        let stray = |after: Flicks| {
            let points = [after, after - self.steady.usual()]
                .map(|after| track.point(replayer.play.clock_at(paced_run.start) + after));
            points.into_iter().find_map(|point| Some((point, reference.stray(point, leeway)?.abs())))
        };
        let ((point, gap), (also, _)) = stray(judged)
            .and_then(|now| Some(now).zip(stray(judged + self.lasting()).or_else(|| stray(judged - self.lasting()))))
            .ok_or(Cleared)?;
        Ok(Straying { gap, points: [point, also] })
    }

    /// Whether a disturbed run at the steady pace strays at one of `clocks`.
    fn tips(
        &self,
        replayer: &Replayer,
        reference: &Track,
        mut paced_run: PacedRun,
        clocks: &[Flicks],
        leeway: Leeway,
    ) -> Replayed<bool> {
        let (began, first, last) = (replayer.play.clock_at(paced_run.start), clocks.iter().min(), clocks.iter().max());
        let short = last.map_or(0, |last| last - began - paced_run.length());
        paced_run = paced_run.then(self.settled(), short);
        let track = paced_run.track(replayer, self.field, first.map_or(0, |first| first - began - self.coarse()))?;
        Ok(clocks.iter().any(|clock| reference.stray(track.point(*clock), leeway).is_some()))
    }

    /// Does `measure` at the highest frame rate that is tested. A game that fails there is reported for that, and is
    /// measured at the higher of this symptom's own rates, so that one bug does not hide another.
    fn at_the_finest_pace<T>(&self, replayer: &Replayer, measure: impl Fn(FramePacing) -> Replayed<T>) -> Replayed<T> {
        match measure(FramePacing::at(replayer.play, FASTEST)) {
            Err(Halt::Failed(_)) => measure(FramePacing::Steady(self.steady.usual().min(self.other.usual()))),
            other => other,
        }
    }

    /// How fast the field moves in very short frames. One that wraps round, as a carried remainder does, can seem to
    /// stand still at the played rate.
    fn speed_at(&self, replayer: &Replayer, finest: FramePacing) -> Replayed<f64> {
        let track = PacedRun::from(self.start).then(finest, self.length + tail(self.steady)).track(
            replayer,
            self.field,
            self.length * 3 / 4,
        )?;
        let steps = track.0.array_windows().skip(1).filter_map(|[a, b, c]| {
            let [a, b, c] = [a.1?.number()?, b.1?.number()?, c.1?.number()?];
            ((b - a) * (c - b) > 0.0).then(|| (b - a).abs().min((c - b).abs()))
        });
        Ok(steps.fold(0.0, f64::max) / seconds(finest.usual()))
    }

    /// Whether it shows at all, at any of a few phases.
    pub fn shows(&self, replayer: &Replayer, survey: &Survey, patch: Option<&Patch>) -> Replayed<bool> {
        let (_, reference) = self.reference(replayer, patch)?;
        let leeway = self.leeway(replayer, survey, self.field);
        is_proved(first_proof([None, Some(0), Some(1)].into_iter().take(if patch.is_some() { 3 } else { 1 }).map(
            |salt| {
                let (paced_run, judged) = self.paced_run(replayer.play, self.other, salt);
                self.judge(replayer, &reference, (&PacedRun { patch, ..paced_run }, judged), leeway)
            },
        )))
    }

    pub fn prove(&self, replayer: &Replayer, survey: &Survey, doubt: Doubt) -> Tested<Proof> {
        let (steady, reference) = self.reference(replayer, None)?;
        let leeway = self.leeway(replayer, survey, self.field);
        let control = |salt: u64| {
            let changes = Vec::from_iter((doubt == Doubt::Ties).then_some(Change::Reseed(salt)));
            PacedRun { changes, ..self.paced_run(replayer.play, self.steady, Some(salt)).0 }
        };
        // Most suspects fail the first control, and the cheapest order of work follows from that.
        let judged = [replayer.play.clock_at(self.start) + self.length + tail(self.steady)];
        if any_of(0..2, |salt| self.tips(replayer, &reference, control(salt), &judged, leeway))? {
            return Err(Cleared);
        }
        // What needs frames to end exactly where they did has no other phases to show at.
        let salts = if let FramePacing::Offset(_) = self.steady { vec![None] } else { (0..TRIALS).map(Some).collect() };
        let mut strays = Vec::new();
        let mut unproved = Cleared;
        for (nth, salt) in salts.iter().enumerate() {
            replayer.afford()?;
            if nth > salts.len() / 2 && strays.is_empty() {
                break;
            }
            let (mut paced_run, judged) = self.paced_run(replayer.play, self.other, *salt);
            paced_run.changes.extend(salt.filter(|_| doubt == Doubt::Ties).map(Change::Reseed));
            match self.judge(replayer, &reference, (&paced_run, judged), leeway) {
                Ok(straying) => strays.push((straying, paced_run)),
                Err(Cleared) => {}
                Err(halted @ Unproved::Halted(_)) => unproved = halted,
            }
        }
        let often = strays.len() as f64 / salts.len() as f64;
        if often < 0.25 {
            return Err(unproved);
        }
        strays.sort_by(|a, b| a.0.gap.total_cmp(&b.0.gap));
        let (Straying { gap, points }, other) = strays.swap_remove(strays.len() / 2);

        // A control need only go a third as far. What shows seldom could be a rare random event, and needs more of them.
        let lower = Leeway { amount: (gap / 3.0).max(leeway.amount / 2.0), share: 0.0, ..leeway };
        let tips = |paced_run: PacedRun| {
            replayer.afford()?;
            self.tips(replayer, &reference, paced_run, &points.map(|point| point.0), lower)
        };
        let (controls, jostles) = match doubt {
            Doubt::Timing => (CONTROLS / 4, 0),
            Doubt::Ties => (if often < 0.5 { 4 * CONTROLS } else { CONTROLS }, JOSTLES),
        };
        // Longer frames miss or stretch a short tap. What counts presses must bear that; what is steered cannot.
        let calls_at = |finest: FramePacing| self.paced_run(replayer.play, finest, None).0.calls(replayer, points[0].0);
        let counts_presses =
            || self.at_the_finest_pace(replayer, calls_at).map(|calls| answers_input(&calls, self.field));
        let is_steered =
            survey.inputs_within([replayer.play.clock_at(self.start), points[0].0]) > 0 && !counts_presses()?;
        let as_seen = |salt: u64| {
            (is_steered && salt % 2 == 1).then(|| Change::ShiftInput(Shift::BackTo(other.clocks(replayer.play))))
        };
        let with_input = |salt: u64, otherwise: Option<Change>| {
            let mut paced_run = control(salt);
            paced_run.changes.extend(as_seen(salt).or(otherwise));
            paced_run
        };
        if any_of(0..controls, |salt| tips(with_input(salt, None)))?
            || (doubt == Doubt::Ties
                && gap
                    <= seconds(self.coarse())
                        * self.at_the_finest_pace(replayer, |finest| self.speed_at(replayer, finest))?)
        {
            return Err(Cleared);
        }
        // It starts sooner, so that what comes in the first frames can be moved either way too.
        let early = replayer.play.frame_at(replayer.play.clock_at(self.start) - 4 * self.coarse());
        let jostle = |salt: u64| {
            let mut paced_run =
                with_input(salt, Some(Change::ShiftInput(Shift::Randomly { salt, most: self.coarse() * 3 / 2 })));
            let lead = PacedRun::from(early)
                .then(self.settled(), replayer.play.clock_at(paced_run.start) - replayer.play.clock_at(early));
            paced_run.dts.splice(PHASE_FRAMES..PHASE_FRAMES, lead.dts);
            PacedRun {
                start: early.min(paced_run.start),
                jostling: Some(Jostling { salt, frame: self.coarse(), speeds: &survey.speeds }),
                ..paced_run
            }
        };
        let most = (often * JOSTLES as f64 / 2.0) as usize;
        let mut tipped = 0;
        for salt in 0..jostles {
            tipped += usize::from(tips(jostle(salt))?);
            if tipped > most {
                return Err(Cleared);
            }
        }

        let point = points[0];
        let after = words::number((seconds(point.0 - replayer.play.clock_at(self.start)) * 100.0).round() / 100.0);
        let sentence = format!(
            "{after} s on from frame {}, {}.",
            self.start,
            reference.contrast(&self.steady.label(), point, &self.other.label())
        );
        Ok(Proof { paced_runs: [steady, other], clock: point.0, sentence, may_be_a_tie: tipped > 1 })
    }
}

//! Proves that a difference at another pace comes of the pace: it shows again at other phases, and runs at the steady
//! pace agree with each other however they are disturbed.

use super::outing::{Gait, Jostling, Outing, lot};
use super::track::{Leeway, Track};
use crate::check::replay::{Field, Lab};
use crate::check::survey::Survey;
use crate::subject::{Change, Flicks, Patch, Play, seconds};
use crate::words;

const TRIALS: u64 = 12;
const CONTROLS: u64 = 24;

/// A field that differs after a stretch at another pace.
#[derive(Clone, Copy)]
pub struct Symptom<'a> {
    pub field: &'a Field,
    pub start: u64,
    /// The pace at which the field should always come out the same.
    pub steady: Gait,
    pub other: Gait,
    pub length: Flicks,
    /// For the leeway.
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

pub struct Proof {
    /// The steady run, and one that strays from it.
    pub outings: [Outing<'static>; 2],
    /// When it is judged.
    pub clock: Flicks,
    pub sentence: String,
    /// Jostling tips it too, though much less often than the pace does.
    pub may_be_a_tie: bool,
}

/// Both runs end at the played pace, so that what only measures a frame, such as this frame's step, is back to normal.
pub fn tail(play: &Play) -> Flicks {
    3 * play.period
}

/// A frame or two of the coarser pace, in time and in the field's fastest motion.
pub fn leeway(survey: &Survey, field: &Field, coarse: Flicks, share: f64) -> Leeway {
    Leeway { time: 2 * coarse, amount: 2.0 * seconds(coarse) * survey.speeds.of(field), share }
}

impl Symptom<'_> {
    pub fn coarse(&self) -> Flicks {
        self.steady.longest().max(self.other.longest())
    }

    /// The run, and the time after its start at which it is judged. A salt shifts the phase of its frames.
    fn outing(&self, play: &Play, gait: Gait, salt: Option<u64>) -> (Outing<'static>, Flicks) {
        let mut outing = Outing::from(self.start);
        if let Some(salt) = salt {
            // A long frame must still come at about the same moment, so the run starts sooner.
            outing.start = self
                .start
                .saturating_sub(if matches!(self.other, Gait::Long(..)) { 1 + salt % 2 } else { 0 })
                .max(play.first);
            outing.dts = [0, 1].map(|nth| (gait.usual() as f64 * (0.5 + 0.5 * lot(salt, nth))) as Flicks).to_vec();
        }
        let outing = outing.then(gait, self.length).then(Gait::played(play), tail(play));
        let judged = outing.length();
        (outing.then(Gait::played(play), 2 * self.coarse()), judged)
    }

    fn reference(&self, lab: &Lab, patch: Option<&Patch>) -> Option<(Outing<'static>, Track)> {
        let outing = self.outing(lab.play, self.steady, None).0.then(Gait::played(lab.play), 5 * self.coarse());
        let track = Outing { patch, ..outing.clone() }.track(
            lab,
            self.field,
            self.length - 8 * self.coarse() - 2 * lab.play.period,
        )?;
        Some((outing, track))
    }

    /// The run's gap if it strays and that lasts: an event that is only several frames late does not.
    fn judge(
        &self,
        lab: &Lab,
        reference: &Track,
        outing: &Outing,
        judged: Flicks,
        leeway: Leeway,
    ) -> Option<(f64, Track)> {
        let track = outing.track(lab, self.field, judged - leeway.time - self.coarse())?;
        let strays = |after: Flicks| reference.stray(track.point(lab.play.clock_at(outing.start) + after), leeway);
        let lasts = || strays(judged + leeway.time).is_some() || strays(judged - leeway.time).is_some();
        strays(judged).filter(|_| lasts()).map(|gap| (gap.abs(), track))
    }

    /// Whether it shows at all, at any of a few phases.
    pub fn shows(&self, lab: &Lab, survey: &Survey, patch: Option<&Patch>) -> bool {
        let Some((_, reference)) = self.reference(lab, patch) else { return true };
        let leeway = leeway(survey, self.field, self.coarse(), self.share);
        [None, Some(0), Some(1)].into_iter().take(if patch.is_some() { 3 } else { 1 }).any(|salt| {
            let (outing, judged) = self.outing(lab.play, self.other, salt);
            self.judge(lab, &reference, &Outing { patch, ..outing }, judged, leeway).is_some()
        })
    }

    pub fn prove(&self, lab: &Lab, survey: &Survey, doubt: Doubt) -> Option<Proof> {
        let (steady, reference) = self.reference(lab, None)?;
        let leeway = leeway(survey, self.field, self.coarse(), self.share);
        let tips = |salt: u64, leeway: Leeway, jostles: bool| {
            let (mut outing, judged) = self.outing(lab.play, self.steady, Some(salt));
            if doubt == Doubt::Ties {
                outing.changes = vec![Change::Reseed(salt), Change::ShiftInput { salt, most: self.coarse() }];
            }
            let jostling = jostles.then_some(Jostling { salt, frame: self.coarse(), speeds: &survey.speeds });
            self.judge(lab, &reference, &Outing { jostling, ..outing }, judged, leeway).is_some()
        };
        // Most suspects fail the first control, and the cheapest order of work follows from that.
        (0..2).all(|salt| !tips(salt, leeway, false)).then_some(())?;
        // What needs frames to end exactly where they did has no other phases to show at.
        let salts = if let Gait::Offset(_) = self.steady { vec![None] } else { (0..TRIALS).map(Some).collect() };
        let mut strays = Vec::new();
        for (nth, salt) in salts.iter().enumerate() {
            (nth < salts.len() / 2 + 1 || !strays.is_empty()).then_some(())?;
            let (mut outing, judged) = self.outing(lab.play, self.other, *salt);
            outing.changes.extend(salt.filter(|_| doubt == Doubt::Ties).map(Change::Reseed));
            strays.extend(
                self.judge(lab, &reference, &outing, judged, leeway).map(|(gap, track)| (gap, outing, judged, track)),
            );
        }
        let often = strays.len() as f64 / salts.len() as f64;
        (often >= 0.25).then_some(())?;
        strays.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (gap, other, judged, track) = strays.swap_remove(strays.len() / 2);

        // A control need only go a third as far. What shows seldom could be a rare random event, and needs more of them.
        let lower = Leeway { amount: (gap / 3.0).max(leeway.amount / 2.0), share: 0.0, ..leeway };
        let controls = match doubt {
            Doubt::Timing => CONTROLS / 6,
            Doubt::Ties if often < 0.5 => 3 * CONTROLS,
            Doubt::Ties => CONTROLS,
        };
        (0..controls).all(|salt| !tips(salt, lower, false)).then_some(())?;
        let most = (often * CONTROLS as f64 / 2.0) as usize;
        let jostled = if doubt == Doubt::Ties {
            (0..CONTROLS).filter(|salt| tips(*salt, lower, true)).take(most + 1).count()
        } else {
            0
        };
        (jostled <= most).then_some(())?;

        let point = track.point(lab.play.clock_at(other.start) + judged);
        let after = words::number((seconds(point.0 - lab.play.clock_at(self.start)) * 100.0).round() / 100.0);
        let sentence = format!(
            "{after} s on from frame {}, {}.",
            self.start,
            reference.contrast(&self.steady.label(), point, &self.other.label())
        );
        Some(Proof {
            outings: [steady, other],
            clock: point.0,
            sentence,
            may_be_a_tie: jostled * 12 > CONTROLS as usize,
        })
    }
}

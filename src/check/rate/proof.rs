//! Tells a fault from a passing value, from chaos and from chance.

use std::collections::BTreeMap;

use super::blame::Doublings;
use super::cadence;
use super::gait::Gait;
use super::scan::{Scan, Stray};
use super::series::Slack;
use super::stepping;
use super::track::{Field, Track};
use super::window::{Window, Wobble};
use crate::check::Context;
use crate::sim::{Clock, Flicks, Hook, TierDt, TierTimer, flicks, period, seconds};

/// How many times as far as a control run a field must stray.
const MARGIN: f64 = 3.0;

impl Window<'_> {
    pub fn reference(&self, field: &Field, gait: Gait, wobble: Wobble) -> Track {
        self.follow(field, self.own_gait(), wobble, self.reference_end(&[gait]))
    }

    /// How far a run at `gait` strays from `reference` over time.
    pub fn ratios(&self, reference: &Track, field: &Field, gait: Gait, wobble: Wobble) -> BTreeMap<Flicks, f64> {
        reference.ratios(&self.follow(field, gait, wobble, self.end(gait)), field, self.slack(gait))
    }
}

/// Whether the field strays again once the run is back at the scene's rate, after `frames` at its own. A count
/// that lags does so only just after each of its steps, so this looks for a while.
pub fn lasts(context: &Context, scan: &Scan, field: &Field, frames: u64) -> Option<bool> {
    const SETTLING: u64 = 2;
    const WATCHED: u64 = 24;
    let window = Window::around(context, scan.start, &[], field)?;
    let (mut runner, mut track, mut settled) = (window.runner(), Track::of_one(field), None);
    track.sample(&runner.world, &context.survey.graph);
    while runner.nth < frames + WATCHED {
        let real_dt = if runner.nth < frames { scan.gait.dt(window.fps, runner.nth) } else { period(window.fps) };
        if window.step(&mut runner, real_dt, None) != Ok(true) {
            break;
        }
        track.sample(&runner.world, &context.survey.graph);
        settled = settled.or((runner.nth == frames + SETTLING).then(|| runner.world.time()));
    }
    let end = window.reference_end(&[scan.gait]) + WATCHED as Flicks * period(window.fps);
    let reference = window.follow(field, window.own_gait(), Wobble::default(), end);
    Some(reference.ratios(&track, field, window.slack(scan.gait)).range(settled?..).any(|(_, ratio)| ratio.abs() > 0.5))
}

/// Whether code that draws random numbers once a frame can affect the field.
fn is_random(context: &Context, field: &Field) -> bool {
    let graph = &context.survey.graph;
    let writes = |group| graph.writers_of(&field.slot).any(|site| site.0 == group);
    graph.random.iter().any(|group| {
        *group == field.slot.0
            || writes(*group)
            || graph.written_by(*group).any(|slot| graph.downstream(slot).into_iter().any(writes))
    })
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    /// The pace itself makes the field stray.
    Fault,
    /// Harmless changes at the scene's own rate move it as far.
    Chaos,
    /// It hangs on one moment, or does not happen again.
    Coincidence,
}

pub fn judge(context: &Context, scan: &Scan, stray: &Stray) -> Option<Verdict> {
    /// The frames that a control run has to settle in before a long one.
    const LEAD: u64 = 8;
    let (field, baseline) = (&stray.field, context.baseline);
    // A control run starts with a jolt, and one that comes right at a wall sets off the very fault in question.
    let (start, gait) = match scan.gait {
        Gait::Long { nth, dt } if nth < LEAD => {
            let start = scan.start.saturating_sub(LEAD - nth).max(baseline.first);
            let is_there = field.value(&baseline.world(start)).is_some();
            if is_there { (start, Gait::Long { nth: nth + scan.start - start, dt }) } else { (scan.start, scan.gait) }
        }
        gait => (scan.start, gait),
    };
    let mut window = Window::around(context, start, &[], field)?;
    // An event that misses a slow tier's update by a frame is seen a whole interval later.
    let tiers = window.world.tiers();
    let keeps_time = (tiers.dt, tiers.timer) == (TierDt::Elapsed, TierTimer::Carry);
    if let Some(owner) = window.world.entity(field.owner.id).filter(|_| keeps_time) {
        window.patience = flicks(tiers.interval(owner.tier).min(1.0));
    }
    let (verdict, fixed_hz) = (judge_in(&window, field, gait)?, window.world.clock().fixed_hz);
    // Where frames and steps are out of step already, a flag that passes between them is lost or doubled at the
    // scene's own rate too, which looks like chaos. With one step to a frame it is not.
    let has_steps = context.survey.calls.contains_key(&(field.slot.0, Hook::FixedUpdate));
    if verdict != Verdict::Fault && has_steps && window.fps != fixed_hz && gait.is_steady() {
        window.fps = fixed_hz;
        return judge_in(&window, field, gait).filter(|again| *again == Verdict::Fault).or(Some(verdict));
    }
    Some(verdict)
}

fn judge_in(window: &Window, field: &Field, gait: Gait) -> Option<Verdict> {
    const CONTROLS: u64 = 16;
    const LATE_CONTROLS: u64 = 4;
    /// In tolerances: half of the field's whole change.
    const WILD: f64 = 10.0;
    let context = window.context;
    let reference = window.reference(field, gait, Wobble::default());
    let run = window.follow(field, gait, Wobble::default(), window.end(gait));
    if gait.is_steady() && cadence::differs(&reference, &run, field, window.slack(gait)) {
        return Some(Verdict::Fault);
    }
    let mut evidence = reference.ratios(&run, field, window.slack(gait));
    let compared_until = *evidence.last_key_value()?.0;
    // A count that stays out, as after a missed hit, is not explained by a control in which it is late for a moment.
    let is_count = reference.series(field.owner.id, &field.path)?.is_count();
    let stays_out = is_count && !lasting(&evidence, flicks(0.25).max(2 * window.slack(gait).event)).is_empty();
    evidence.retain(|_, ratio| ratio.abs() > 1.0);
    let stall = (gait.slack(window.fps).0 / period(window.fps)).min(6) as u64;
    let wobble = Wobble { stall, reseed: is_random(context, field), ..Wobble::default() };
    let own_frame = window.world.clock().game_dt(period(window.fps)).max(1);
    let onset = ((evidence.first_key_value()?.0 - window.world.time()) / own_frame) as u64;
    let mut noise: f64 = 0.0;
    let mut survives = |own: Gait, control: Wobble, growing: bool| {
        let track = window.follow(field, own, control, window.end(gait) + flicks(0.2));
        let ratios = reference.ratios(&track, field, window.slack(gait));
        let ratios = if stays_out { lasting(&ratios, window.slack(gait).event) } else { ratios };
        outdo(&mut evidence, &ratios, window, growing);
        if growing && let Some((last, _)) = evidence.last_key_value() {
            noise = ratios.range(..=last).map(|(_, ratio)| ratio.abs()).fold(noise, f64::max);
        }
        !evidence.is_empty()
    };

    // The changes together stay within the slack, so that a field which just runs late does not stray.
    let control = |salt: u64| {
        let (phase, drift) = (salt.is_multiple_of(2), salt % 4 < 2);
        let stall = if salt.is_multiple_of(8) { 0 } else { stall.saturating_sub(u64::from(phase) + u64::from(drift)) };
        Wobble { salt, stall, phase, drift, ..wobble }
    };
    if !(1..=CONTROLS).all(|salt| survives(window.own_gait(), control(salt), true)) {
        return Some(Verdict::Chaos);
    }
    // Nor may it come of a frame or two lost just before it shows, as the length of a held charge does.
    let late = |salt: u64| Wobble { salt, stall, from: onset.saturating_sub(stall + 2 + salt), ..Wobble::default() };
    if gait.is_steady() && !(1..=LATE_CONTROLS).all(|salt| survives(window.own_gait(), late(salt), false)) {
        return Some(Verdict::Coincidence);
    }
    // A fault of the rate builds up evenly, so an eighth of the frames do an eighth of the harm.
    let diluted = |rate: f64| (0..Gait::SHARES).map(move |share| Gait::Diluted { rate, share });
    if matches!(gait, Gait::Steady(rate) if !diluted(rate).all(|own| survives(own, Wobble::default(), false))) {
        return Some(Verdict::Coincidence);
    }
    // What is over within the slack was an event that landed late; and what one long frame breaks stays broken.
    let (first, last) = (*evidence.first_key_value()?.0, *evidence.last_key_value()?.0);
    let heals = matches!(gait, Gait::Long { .. }) && compared_until - last > 2 * window.slack(gait).event;
    // But a frame that no clamp shortens can throw a field far off, which is seen even if it finds its way back.
    let is_unclamped = matches!(gait, Gait::Long { dt, .. } if Some(seconds(dt)) > Clock::default().max_dt);
    let is_thrown = is_unclamped && evidence.values().filter(|ratio| ratio.abs() > WILD).count() > 2;
    if !is_thrown && (heals || last - first < window.slack(gait).event) {
        return Some(Verdict::Coincidence);
    }
    if gait.is_steady() && is_only_late(window, field, gait, &reference, &run) {
        return Some(Verdict::Coincidence);
    }
    let times: Vec<Flicks> = evidence.keys().copied().collect();
    if stepping::explains(window, field, gait, &times) == Some(true) {
        return Some(Verdict::Coincidence);
    }
    let (sign, enough) = (evidence.into_values().next()?.signum(), (MARGIN * noise).max(1.0));
    Some(if recurs(window, field, gait, wobble, sign * enough) { Verdict::Fault } else { Verdict::Coincidence })
}

/// The stretches of at least `least` throughout which the field strays.
fn lasting(ratios: &BTreeMap<Flicks, f64>, least: Flicks) -> BTreeMap<Flicks, f64> {
    let all: Vec<(Flicks, f64)> = ratios.iter().map(|(time, ratio)| (*time, *ratio)).collect();
    let stretches = all.split(|(_, ratio)| ratio.abs() <= 1.0);
    let lasts =
        |stretch: &&[(Flicks, f64)]| stretch.first().zip(stretch.last()).is_some_and(|(a, b)| b.0 - a.0 >= least);
    stretches.filter(lasts).flatten().copied().collect()
}

/// Whether twice the slack covers the difference, in a field whose speed is right. Events that follow one another,
/// as the corners of a path do, can each land late.
fn is_only_late(window: &Window, field: &Field, gait: Gait, reference: &Track, run: &Track) -> bool {
    let slack = window.slack(gait);
    let ratios = reference.ratios(run, field, Slack { event: 2 * slack.event, frame: 2 * slack.frame });
    let mut strays = ratios.into_iter().filter(|(_, ratio)| ratio.abs() > 1.0).map(|(time, _)| time);
    let span = strays.next().zip(strays.next_back()).map_or(0, |(first, last)| last - first);
    span < slack.event && !Doublings::new(window, field).show_a_fault(window, field)
}

/// Keeps the moments at which the field strays far more than it has in a control run by about then.
fn outdo(evidence: &mut BTreeMap<Flicks, f64>, control: &BTreeMap<Flicks, f64>, window: &Window, growing: bool) {
    // Chaos that starts from a smaller change takes longer to show, the more so the later it shows at all.
    let lead = |time: Flicks| if growing { (time - window.world.time()).max(flicks(0.2)) } else { 0 };
    let rival = |time: Flicks| control.range(..=time + lead(time)).map(|(_, other)| other.abs()).fold(0.0, f64::max);
    // Once the control's own difference has grown as large, whatever comes later may be such growth too. A field
    // near rest is far off from the moment that it is moved, and that is no growth.
    let moved = control.values().take(8).map(|other| other.abs()).fold(0.0, f64::max);
    let onset = evidence
        .iter()
        .find(|(time, ratio)| growing && rival(**time) > (ratio.abs() / MARGIN).max(1.0).max(1.5 * moved));
    let end = onset.map_or(Flicks::MAX, |(time, _)| *time);
    evidence.retain(|time, ratio| *time < end && rival(*time) * MARGIN < ratio.abs());
}

/// A fault shows again when both runs are changed in the same harmless way; a coincidence does not.
/// `least` is how far the field must stray to count, with the sign of the side that it strayed to.
fn recurs(window: &Window, field: &Field, gait: Gait, wobble: Wobble, least: f64) -> bool {
    const TRIES: u64 = 5;
    const MISSES: usize = 1;
    let shows = |salt: &u64| {
        let wobble = Wobble { salt: !salt, drift: true, ..wobble };
        // A stall counts calls, so it would last longer at a lower rate; the window starts after it instead.
        let Some(window) = window.after(wobble) else { return false };
        let gaits: Vec<Gait> = match gait {
            Gait::Steady(_) | Gait::Diluted { .. } => vec![gait],
            Gait::Jitter(seed) => vec![gait, Gait::Jitter(seed ^ salt), Gait::Jitter(!seed ^ salt)],
            // The moment that matters has moved with the stall.
            Gait::Long { nth, dt } => {
                (nth.saturating_sub(wobble.stall + 2)..=nth + 1).map(|nth| Gait::Long { nth, dt }).collect()
            }
        };
        let reference = window.reference(field, gait, Wobble::default());
        // Chance strays to either side, and a fault always to the same one.
        let strays = |ratio: &f64| ratio.abs() > least.abs() && (!wobble.reseed || ratio.signum() == least.signum());
        gaits.into_iter().any(|gait| window.ratios(&reference, field, gait, Wobble::default()).values().any(strays))
    };
    (1..=TRIES).filter(|salt| !shows(salt)).nth(MISSES).is_none()
}

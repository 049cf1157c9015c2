//! Tells a fault from a passing value, from chaos and from chance.

use std::collections::BTreeMap;

use super::gait::Gait;
use super::scan::{Scan, Stray};
use super::track::{Field, Track};
use super::window::{Window, Wobble};
use crate::check::Context;
use crate::sim::{Flicks, flicks, period};

impl Window<'_> {
    pub fn reference(&self, field: &Field, gait: Gait, wobble: Wobble) -> Track {
        self.follow(field, self.own_gait(), wobble, self.reference_end(&[gait]))
    }

    /// How far a run at `gait` strays from `reference` over time.
    pub fn ratios(&self, reference: &Track, field: &Field, gait: Gait, wobble: Wobble) -> BTreeMap<Flicks, f64> {
        reference.ratios(&self.follow(field, gait, wobble, self.end(gait)), field, self.slack(gait))
    }
}

/// Whether the field still strays once the run has been back at the scene's rate for two frames, after `frames` at its own.
pub fn lasts(context: &Context, scan: &Scan, field: &Field, frames: u64) -> Option<bool> {
    let window = Window::new(context, scan.start, &[])?;
    let (mut runner, mut track) = (window.runner(), Track::of_one(field));
    track.sample(&runner.world, &context.survey.graph);
    while runner.nth < frames + 2 {
        let real_dt = if runner.nth < frames { scan.gait.dt(window.fps, runner.nth) } else { period(window.fps) };
        window.step(&mut runner, real_dt, None).ok()?.then_some(())?;
        track.sample(&runner.world, &context.survey.graph);
    }
    let reference = window.follow(
        field,
        window.own_gait(),
        Wobble::default(),
        window.reference_end(&[scan.gait]) + 3 * period(window.fps),
    );
    Some(reference.ratios(&track, field, window.slack(scan.gait)).get(&runner.world.time())?.abs() > 0.5)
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

/// Whether the pace itself is what makes the field stray.
pub fn holds(context: &Context, scan: &Scan, stray: &Stray) -> Option<bool> {
    let (window, field) = (Window::new(context, scan.start, &[])?, &stray.field);
    let reference = window.reference(field, scan.gait, Wobble::default());
    let ratios = window.ratios(&reference, field, scan.gait, Wobble::default());
    let stall = (scan.gait.slack(window.fps).0 / period(window.fps)).min(6) as u64;
    let wobble = Wobble { stall, reseed: is_random(context, field), ..Wobble::default() };
    let sign = beats_controls(&window, &reference, field, scan.gait, ratios, wobble)?;
    Some(recurs(&window, field, scan.gait, wobble, sign))
}

/// Plays the window at the scene's own rate with harmless changes of timing. What strays as far under those is
/// chaos, or hangs on which of two close events comes first. Returns the side that the field strays to, if it is neither.
fn beats_controls(
    window: &Window,
    reference: &Track,
    field: &Field,
    gait: Gait,
    mut ratios: BTreeMap<Flicks, f64>,
    wobble: Wobble,
) -> Option<f64> {
    const CONTROLS: u64 = 16;
    const MARGIN: f64 = 3.0;
    // Chaos may take a little longer to show in one run than in another.
    let lead = flicks(0.2 * window.world.clock().time_scale);
    ratios.retain(|_, ratio| ratio.abs() > 1.0);
    for salt in 1..=CONTROLS {
        let control = Wobble {
            salt,
            phase: salt % 2 == 0,
            stall: if salt % 8 == 0 { 0 } else { wobble.stall },
            drift: (salt % 4 < 2 && !field.is_count()).then_some((field, reference)),
            ..wobble
        };
        let track = window.follow(field, window.own_gait(), control, window.end(gait) + flicks(0.2));
        let strayed = reference.ratios(&track, field, window.slack(gait));
        ratios.retain(|time, ratio| strayed.range(..=time + lead).all(|(_, other)| other.abs() * MARGIN < ratio.abs()));
        (!ratios.is_empty()).then_some(())?;
    }
    ratios.into_values().next().map(f64::signum)
}

/// A fault shows again when both runs are changed in the same harmless way; a coincidence does not.
fn recurs(window: &Window, field: &Field, gait: Gait, wobble: Wobble, sign: f64) -> bool {
    const TRIES: u64 = 4;
    const MISSES: usize = 1;
    let shows = |salt: &u64| {
        let wobble = Wobble { salt: !salt, ..wobble };
        // A stall counts calls, so it would last longer at a lower rate; the window starts after it instead.
        let Some(window) = window.after(wobble) else { return false };
        let gaits: Vec<Gait> = match gait {
            Gait::Steady(_) => vec![gait],
            Gait::Jitter(seed) => vec![gait, Gait::Jitter(seed ^ salt), Gait::Jitter(!seed ^ salt)],
            // The moment that matters has moved with the stall.
            Gait::Long { nth, dt } => {
                (nth.saturating_sub(wobble.stall + 1)..=nth).map(|nth| Gait::Long { nth, dt }).collect()
            }
        };
        let reference = window.reference(field, gait, Wobble::default());
        // Chance strays to either side, and a fault always to the same one.
        let strays = |ratio: &f64| ratio.abs() > 1.0 && (!wobble.reseed || ratio.signum() == sign);
        gaits.into_iter().any(|gait| window.ratios(&reference, field, gait, Wobble::default()).values().any(strays))
    };
    (1..=TRIES).filter(|salt| !shows(salt)).nth(MISSES).is_none()
}

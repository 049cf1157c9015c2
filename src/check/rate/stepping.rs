//! The error that any motion has from being worked out in steps. It is no fault, though it can be large beside the
//! change in one window: a speed near its limit hardly changes, and the limit depends a little on dt.

use super::gait::Gait;
use super::series::Series;
use super::track::Field;
use super::window::{Window, Wobble};
use crate::sim::{Flicks, seconds};

/// Whether the field's difference at `times` is worth about a frame of its fastest motion, is small beside all that
/// it does, and dies away as frames get shorter.
pub fn explains(window: &Window, field: &Field, gait: Gait, times: &[Flicks]) -> Option<bool> {
    const FRAMES: f64 = 1.5;
    const SHARE_OF_RANGE: f64 = 0.15;
    let follow = |gait: Gait| window.follow(field, gait, Wobble::default(), window.reference_end(&[gait]));
    let gap = |a: &Series, b: &Series| {
        times.iter().filter_map(|time| Some((a.at(*time)? - b.at(*time)?).abs())).fold(0.0, f64::max)
    };
    let tracks = [window.reference(field, gait, Wobble::default()), follow(gait)];
    let [own, other] = tracks.each_ref().map(|track| track.series(field.owner.id, &field.path));
    let (own, other) = own.filter(|own| own.is_quantity).zip(other)?;
    let (error, (past_times, values)) = (gap(&own, &other), past(window, field));
    let past = Series { times: &past_times, values, is_quantity: true };
    let frame = seconds(window.slack(gait).frame - window.patience.min(window.slack(gait).frame));
    if !(error <= FRAMES * frame * own.top_speed().max(past.top_speed())
        && error <= SHARE_OF_RANGE * own.range().max(past.range()))
    {
        return Some(false);
    }

    let tracks = [3.0, 9.0].map(|times| {
        window.follow(field, Gait::Steady(times * window.fps), Wobble::default(), window.reference_end(&[gait]))
    });
    let [fine, finer] = tracks.each_ref().map(|track| track.series(field.owner.id, &field.path));
    let (fine, finer) = fine.zip(finer)?;
    // With dt missing the runs draw apart, and with dt twice they settle on no motion at all.
    let settles = gap(&fine, &finer) <= 0.5 * error.max(gap(&own, &finer));
    let vanishes = finer.range() < 0.5 * fine.range() && fine.range() < 0.5 * own.range();
    Some(settles && !vanishes)
}

/// The field as it was played, from some seconds before the window to a second into it.
fn past(window: &Window, field: &Field) -> (Vec<Flicks>, Vec<f64>) {
    const SECONDS: f64 = 5.0;
    let baseline = window.context.baseline;
    let mut world = baseline.world(window.start.saturating_sub((SECONDS * window.fps) as u64).max(baseline.first));
    let (mut times, mut values) = (Vec::new(), Vec::new());
    loop {
        if let Some(value) = field.value(&world).and_then(|value| value.number())
            && times.last() != Some(&world.time())
        {
            times.push(world.time());
            values.push(value);
        }
        let last = (window.start + window.fps as u64).min(baseline.last);
        if world.frame() >= last || baseline.journal.replay(&mut world, None) != Ok(true) {
            return (times, values);
        }
    }
}

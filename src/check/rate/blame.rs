//! From a field that strays to the field and the call that are at fault.

use std::ops::Range;

use super::cadence;
use super::gait::Gait;
use super::track::{Field, Track};
use super::window::{Window, Wobble};
use crate::check::graph::SPAWNED;
use crate::sim::{Call, Flicks, Life, Line, Probe};
use crate::value::covers;

/// What a field's speed is multiplied by when the rate doubles.
pub const DT_MISSING: Range<f64> = 1.5..2.7;
pub const DT_TWICE: Range<f64> = 0.37..0.67;

/// A field's owner at the scene's rate, at twice that and at four times that.
pub struct Doublings([Track; 3]);

impl Doublings {
    pub fn new(window: &Window, field: &Field) -> Self {
        Self([1.0, 2.0, 4.0].map(|times| {
            let gait = Gait::Steady(window.fps * times);
            window.follow(field, gait, Wobble::default(), window.end(gait))
        }))
    }

    /// Whether each doubling of the rate changes the speed of `field` by a factor in `range`.
    pub fn scale(&self, field: &Field, range: &Range<f64>) -> bool {
        let speeds = self.0.each_ref().map(|track| track.series(field.owner.id, &field.path)?.first_speed());
        speeds.windows(2).all(|pair| pair[0].zip(pair[1]).is_some_and(|(low, high)| range.contains(&(high / low))))
    }

    /// Whether the speed of `field`, or of one that drives it, goes by the rate.
    pub fn show_a_fault(&self, window: &Window, field: &Field) -> bool {
        self.is_wrong(field) || self.origin(window, field).is_some()
    }

    pub fn tick(&self, field: &Field) -> bool {
        self.0.iter().any(|track| cadence::ticks(track, field))
    }

    fn is_wrong(&self, field: &Field) -> bool {
        self.scale(field, &DT_MISSING) || self.scale(field, &DT_TWICE)
    }

    /// Another field of the same owner that drives `field`, and that is wrong from its first frame: a timer that
    /// gains a constant, say. Small and cyclic, it can take longer to leave its tolerance than what it drives.
    pub fn origin(&self, window: &Window, field: &Field) -> Option<Field> {
        const TRIED: usize = 4;
        let (own, graph) = (&self.0[0], &window.context.survey.graph);
        let activity = |field: &Field| own.series(field.owner.id, &field.path).map_or(0.0, |series| series.activity());
        // Of two that are wrong, the one that moves in every frame drives the one that moves now and then.
        let to_beat = if self.is_wrong(field) { 1.5 * activity(field) } else { 0.0 };
        let is_state = |other: &Field| !other.slot.1.starts_with('#') && !graph.is_derived(&other.slot);
        let mut others: Vec<Field> =
            own.fields().filter(|other| other != field && is_state(other) && activity(other) > to_beat).collect();
        others.sort_by(|a, b| activity(b).total_cmp(&activity(a)));
        others
            .into_iter()
            .filter(|other| self.is_wrong(other))
            .take(TRIED)
            .find(|other| self.drives(window, other, field) == Some(true))
    }

    fn drives(&self, window: &Window, cause: &Field, field: &Field) -> Option<bool> {
        let (value, range) = (cause.value(&window.world)?, self.0[0].series(cause.owner.id, &cause.path)?.range());
        let mut world = window.world.clone();
        world.set_field(cause.owner.id, &cause.path, value.with_number(value.number()? + range / 2.0)).ok()?;
        let gait = window.own_gait();
        let moved = window.with_world(world).follow(field, gait, Wobble::default(), window.end(gait));
        let [usual, moved] = [&self.0[0], &moved].map(|track| track.series(field.owner.id, &field.path));
        Some(usual?.values != moved?.values)
    }
}

/// All that one piece of code did to a field in a run.
pub struct Share {
    pub call: Call,
    pub line: Option<Line>,
    calls: f64,
    /// The last frame with one, and how many came in the very next frame after another.
    last: u64,
    in_a_row: f64,
    /// The sum of its changes; or for what is no number, their count.
    total: f64,
}

fn shares(window: &Window, field: &Field, gait: Gait, until: Flicks) -> Vec<Share> {
    let (mut runner, mut shares, survey) = (window.runner(), Vec::<Share>::new(), window.context.survey);
    while runner.world.time() < until {
        let is_about_spawns = field.is_count() || field.path == SPAWNED;
        let mut probe = if is_about_spawns { Probe::recording() } else { Probe::following(&field.owner.name) };
        let real_dt = gait.dt(window.fps, runner.nth);
        if window.step(&mut runner, real_dt, Some(&mut probe)) != Ok(true) {
            break;
        }
        for call in probe.calls {
            let Some((change, line)) = change(&call, field) else { continue };
            match shares.iter_mut().find(|share| survey.site(&share.call) == survey.site(&call)) {
                Some(share) => {
                    share.in_a_row += f64::from(share.last + 1 == runner.nth);
                    (share.calls, share.total, share.last) = (share.calls + 1.0, share.total + change, runner.nth);
                }
                None => shares.push(Share { call, line, calls: 1.0, last: runner.nth, in_a_row: 0.0, total: change }),
            }
        }
    }
    shares
}

fn change(call: &Call, field: &Field) -> Option<(f64, Option<Line>)> {
    if field.path == SPAWNED {
        return (call.actor().id == field.owner.id && !call.lives.is_empty()).then_some((1.0, None));
    }
    if field.is_count() {
        let lives = call.lives.iter().filter_map(|life| match life {
            Life::Spawned(party, _) if party.kind == field.owner.kind => Some(1.0),
            // The more are spawned, the more die.
            Life::Killed(party) if party.kind == field.owner.kind => Some(1e-6),
            _ => None,
        });
        return Some((lives.reduce(|a, b| a + b)?, None));
    }
    let path = field.real_path();
    let write = call.writes.iter().find(|write| covers(&write.path, path) || covers(path, &write.path))?;
    let amount = write.from.number().zip(write.to.number()).map(|(from, to)| to - from);
    Some((amount.filter(|amount| amount.is_finite()).unwrap_or(1.0), write.line))
}

/// The code whose changes to the field, up to game time `until`, differ most between `gait` and the scene's rate;
/// and whether it makes the same change in frame after frame, however many there are.
pub fn writer(window: &Window, field: &Field, gait: Gait, until: Flicks) -> Option<(Share, bool)> {
    let (survey, own) = (window.context.survey, shares(window, field, window.own_gait(), until));
    let other = shares(window, field, gait, until);
    let of = |shares: &[Share], call: &Call| {
        let found = shares.iter().find(|share| survey.site(&share.call) == survey.site(call));
        found.map_or((0.0, 0.0), |share| (share.calls, share.total))
    };
    let blame = |share: &Share| {
        let ((own_calls, own), (other_calls, other)) = (of(&own, &share.call), of(&other, &share.call));
        let is_near = |a: f64, b: f64| (0.8..1.25).contains(&(a / b));
        let is_per_frame = matches!(gait, Gait::Steady(rate) if !is_near(rate, window.fps)
            && own_calls > 2.0
            && 2.0 * share.in_a_row > share.calls
            && is_near(other_calls / own_calls, rate / window.fps)
            && is_near(other / other_calls, own / own_calls));
        // A fixed step does the same at any rate, and a drag or a clamp only answers what per-frame code did.
        let weight = if share.call.step().is_some() {
            1e-6
        } else if is_per_frame {
            2.0
        } else {
            1.0
        };
        (weight * (own - other).abs(), is_per_frame)
    };
    let blames: Vec<(f64, bool)> = other.iter().chain(&own).map(blame).collect();
    let worst = other.into_iter().chain(own).zip(blames).min_by(|a, b| b.1.0.total_cmp(&a.1.0));
    worst.map(|(share, (_, is_per_frame))| (share, is_per_frame))
}

//! Says what kind of fault makes a field stray, and tries the settings that could cure it.

use super::blame::{self, Doublings, Share};
use super::gait::Gait;
use super::scan::{Scan, Stray};
use super::track::Field;
use super::window::{Window, Wobble};
use crate::check::graph::{SPAWNED, Site};
use crate::check::{Context, Curve, Finding, Fix, compare, trial};
use crate::scene::{Edit, FindingKind};
use crate::sim::{Call, Clock, TierDt, TierTimer, Tiers, World, flicks, period, seconds};
use crate::value::{Name, Value, join};
use crate::words;

/// The field's value after `frames` frames at `gait`, and that at the scene's rate at the same game time.
fn values(window: &Window, field: &Field, gait: Gait, frames: u64) -> Option<(Value, Value, f64)> {
    let (mut other, mut own) = (window.runner(), window.runner());
    while other.nth < frames {
        let real_dt = gait.dt(window.fps, other.nth);
        window.step(&mut other, real_dt, None).ok()?.then_some(())?;
    }
    let half = window.world.clock().game_dt(period(window.fps)) / 2;
    while own.world.time() + half < other.world.time() {
        let real_dt = window.own_gait().dt(window.fps, own.nth);
        window.step(&mut own, real_dt, None).ok()?.then_some(())?;
    }
    Some((field.value(&other.world)?, field.value(&own.world)?, seconds(other.world.time() - window.world.time())))
}

/// The last frame after `start` and up to `end` in which the run changes the field. On a slow tier, most do not.
fn last_change(context: &Context, field: &Field, start: u64, end: u64) -> Option<u64> {
    let (mut world, mut last) = (context.baseline.world(start), None);
    while world.frame() < end {
        let before = field.value(&world);
        context.baseline.journal.replay(&mut world, None).ok()?.then_some(())?;
        last = (field.value(&world) != before).then(|| world.frame()).or(last);
    }
    last
}

/// The settings that are known to make a game depend on its rate, each with its cure and what it is at fault for.
fn candidates(context: &Context, world: &World, writer: &Call, field: &Field) -> Vec<(Fix, String)> {
    let (graph, tiers, clock) = (&context.survey.graph, world.tiers(), world.clock());
    let fix = |sentence: String, edit: Edit, fault: &str| (Fix { sentence, edits: vec![edit] }, fault.to_owned());
    let mut fixes = Vec::new();
    let cured = Edit::SetTiers(Tiers { dt: TierDt::Elapsed, timer: TierTimer::Carry, ..tiers });
    fixes.extend(match (tiers.dt, tiers.timer) {
        (TierDt::Elapsed, TierTimer::Carry) => None,
        (TierDt::Elapsed, _) => Some(fix(
            "set the tiers' `timer` to `Carry`".into(),
            cured,
            "its tier's timer drops the remainder when it fires",
        )),
        (_, timer) => {
            let also = if timer == TierTimer::Carry { "" } else { " and their `timer` to `Carry`" };
            Some(fix(
                format!("set the tiers' `dt` to `Elapsed`{also}"),
                cured,
                "a slow tier is given one frame's dt, however long it waited",
            ))
        }
    });
    let usual = Clock::default().max_dt;
    if clock.max_dt.is_none_or(|max_dt| Some(max_dt) > usual) {
        let sentence = format!("clamp dt, with `max_dt: {}` in the clock", usual.unwrap_or_default());
        fixes.push(fix(
            sentence,
            Edit::SetClock(Clock { max_dt: usual, ..clock }),
            "nothing keeps one frame's dt small",
        ));
    }
    let site = context.survey.site(writer);
    for task in world.tasks().into_iter().filter(|task| task.builtin.is_none() && task.entity.is_none()) {
        let (name, options, Some(group)) = (task.party.name.clone(), task.options, graph.group(&task.party)) else {
            continue;
        };
        let feeds = |slot| graph.readers_of(slot).any(|(reader, _)| Some(reader) == site.map(|site| site.0));
        let is_upstream = Some(group) == site.map(|site| site.0)
            || graph.written_by(group).any(|slot| *slot == field.slot || feeds(slot));
        if let Some(delay) = options
            .delay
            .filter(|delay| *delay > 0.0 && options.every.is_none() && context.survey.repeating.contains(&name))
        {
            let edit =
                Edit::SetTiming { name: name.clone(), delay: options.delay, every: Some(delay), fixed: options.fixed };
            fixes.push(fix(
                format!("give `{name}` `every: {delay}`"),
                edit,
                &format!("`{name}` repeats with `Again`, which drops part of a frame each time"),
            ));
        } else if is_upstream && !options.fixed && writer.step().is_some() {
            let edit = Edit::SetTiming { name: name.clone(), delay: options.delay, every: options.every, fixed: true };
            let fault = format!("`{name}` feeds it once a frame, and a frame can hold no fixed step or several");
            fixes.push(fix(format!("run `{name}` in every fixed step, with `fixed: true`"), edit, &fault));
        }
    }
    fixes
}

/// Whether the field strays at no pace any more, in the windows where it did.
fn cures(context: &Context, fix: &Fix, runs: &[(&Scan, &Stray)]) -> bool {
    const WINDOWS: usize = 4;
    let is_cured = |(scan, stray): &(&Scan, &Stray)| {
        let Some(window) = Window::around(context, scan.start, &fix.edits, &stray.field) else { return false };
        let own = if let Gait::Long { nth, .. } = scan.gait { window.long_gait(nth) } else { scan.gait };
        Gait::others(window.fps, scan.start).chain([own]).all(|gait| {
            let reference = window.reference(&stray.field, gait, Wobble::default());
            window.ratios(&reference, &stray.field, gait, Wobble::default()).values().all(|ratio| ratio.abs() <= 1.0)
        })
    };
    context.baseline.can_write(&fix.edits) && runs.iter().step_by(runs.len().div_ceil(WINDOWS).max(1)).all(is_cured)
}

struct Signs {
    lacks_dt: bool,
    has_dt_twice: bool,
    /// The field changes at even intervals, as one that a timer drives does.
    ticks: bool,
}

/// What the error's scaling says: the fault, and what to do about it.
fn scaling(
    Signs { lacks_dt, has_dt_twice, ticks }: Signs,
    gait: Gait,
    writer: &Call,
    runs: &[(&Scan, &Stray)],
) -> (&'static str, &'static str) {
    let steady = runs.iter().filter(|(scan, _)| scan.gait.is_steady()).count();
    if steady > 0 && writer.step().is_some() {
        (
            "a fixed step uses a value that is set once a frame",
            "set it in `fixed_update`, or read input with `pressed` inside the step",
        )
    } else if steady > 0 && lacks_dt {
        (
            "its change grows with the frame rate, so dt is missing",
            "multiply the change by dt; for smoothing, move by `1 - exp(-rate * dt)`",
        )
    } else if steady > 0 && has_dt_twice {
        (
            "its change shrinks as the frame rate grows, so dt is applied twice",
            "multiply by dt once, where a speed becomes a distance",
        )
    } else if !gait.is_steady() || (steady * 2 < runs.len() && steady < 5) {
        (
            "one frame that is longer than those around it changes the outcome",
            "handle going past a limit by any amount (clamp or reflect, and set the direction outright), or move this to `fixed_update`",
        )
    } else if !ticks {
        (
            "it comes out differently at some frame rates",
            "look for what is done once a frame or hangs on where a frame ends: a timer set to zero, a narrow test, a step too large to be stable; or move this to `fixed_update`",
        )
    } else {
        (
            "it differs only at some frame rates, as when a timer drops its remainder",
            "subtract the interval from a timer where it is now set to zero, or move this to `fixed_update`",
        )
    }
}

fn curves(window: &Window, field: &Field, gait: Gait) -> Vec<Curve> {
    let mut gaits = vec![window.own_gait(), gait];
    gaits.extend(
        [30.0, 72.0, 144.0].map(Gait::Steady).into_iter().filter(|other| *other != gait && *other != window.own_gait()),
    );
    let curve = |own: Gait| {
        let track = window.follow(field, own, Wobble::default(), window.end(gait));
        let series = track.series(field.owner.id, &field.path).filter(|series| series.is_quantity)?;
        let points = series.points().map(|(time, level)| [seconds(time), level.value]);
        Some(Curve { pace: own.label(), points: points.collect() })
    };
    gaits.into_iter().filter_map(curve).collect()
}

/// The field's address, if it has one, and the words for it.
fn name(field: &Field) -> (Option<Name>, String) {
    let address = (!field.is_count() && field.path != SPAWNED).then(|| join(&field.owner.name, field.real_path()));
    let what = match &address {
        None if field.path == SPAWNED => format!("how much `{}` spawns", field.owner.name),
        None => format!("the number of `{}` entities", field.owner.kind),
        Some(address) if field.real_path() == field.path => format!("`{address}`"),
        Some(address) => format!("the length of `{address}`"),
    };
    (address, what)
}

/// The finding, and the code that it blames. `runs` are all those in which this field of this kind strayed first.
pub fn finding(
    context: &Context,
    scan: &Scan,
    stray: &Stray,
    runs: &[(&Scan, &Stray)],
) -> Option<(Finding, Option<Site>)> {
    let (window, field) = (Window::around(context, scan.start, &[], &stray.field)?, &stray.field);
    let doublings = Doublings::new(&window, field);
    let origin = scan.gait.is_steady().then(|| doublings.origin(&window, field)).flatten();
    let (cause, shown) = (origin.as_ref().unwrap_or(field), values(&window, field, scan.gait, stray.peak));
    let writer = |after: f64| blame::writer(&window, cause, scan.gait, window.world.time() + flicks(after));
    let whole = seconds(window.end(scan.gait)) * window.world.clock().time_scale;
    let (Share { call, line, .. }, is_per_frame) =
        shown.as_ref().and_then(|(_, _, after)| writer(*after)).or_else(|| writer(whole))?;
    let (address, what) = name(cause);
    let own_runs: Vec<_> =
        [(scan, stray)].into_iter().chain(runs.iter().copied().filter(|(_, other)| other.field == *field)).collect();
    let fix =
        candidates(context, &window.world, &call, field).into_iter().find(|(fix, _)| cures(context, fix, &own_runs));
    let signs = Signs {
        lacks_dt: is_per_frame || doublings.scale(cause, &blame::DT_MISSING),
        has_dt_twice: doublings.scale(cause, &blame::DT_TWICE),
        ticks: doublings.tick(cause),
    };
    let (fault, advice) = scaling(signs, scan.gait, &call, runs);
    let fault = fix.as_ref().map_or(fault, |(_, fault)| fault);

    let late = (stray.time - window.world.time()) / window.world.clock().game_dt(period(window.fps)).max(1);
    let frame = scan.start + if let Gait::Long { nth, .. } = scan.gait { nth + 1 } else { late.max(1) as u64 };
    let reported = frame.min(context.baseline.last);
    let changed = scan.gait.is_steady().then(|| last_change(context, cause, scan.start, reported)).flatten();
    let mut finding = Finding::new(
        FindingKind::RateDependent,
        changed.unwrap_or(reported),
        format!("the frame rate changes {what}: {fault}"),
    );
    finding.involve([call.actor(), &field.owner, &call.task]);
    finding.details.push(format!("It is written by {}.", trial::full_title(&call)));
    if let Some((other, own, after)) = shown {
        let ((other, own), when) = (
            compare::tell_apart(&other, &own),
            if scan.gait.is_steady() { String::new() } else { format!(" in frame {frame}") },
        );
        let pace =
            if matches!(scan.gait, Gait::Jitter(_)) { scan.gait.phrase() } else { scan.gait.phrase() + when.as_str() };
        let after = words::number((after * 100.0).round() / 100.0);
        let it = if origin.is_some() { name(field).1 + ", which follows it," } else { "it".to_owned() };
        finding.details.push(format!(
            "{after} s on from frame {}, {it} is {other} {pace}, and {own} at a steady {}.",
            scan.start,
            window.own_gait().label()
        ));
    }
    finding.place = line.and_then(|line| window.world.place(line));
    let shown = context.baseline.trace(finding.frame);
    finding.calls.extend(shown.as_ref().and_then(|traced| traced.counterpart(&call)).map(|call| call.index));
    (finding.field, finding.advice, finding.curves) = (address, advice.into(), curves(&window, cause, scan.gait));
    finding.fix = fix.map(|(fix, _)| fix);
    Some((finding, context.survey.site(&call)))
}

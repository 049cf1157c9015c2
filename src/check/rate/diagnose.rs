//! Names the writer of a field that strays, says what kind of fault it is, and tries the settings that could cure it.

use super::gait::Gait;
use super::scan::{Scan, Stray};
use super::track::Field;
use super::window::{Window, Wobble};
use crate::check::graph::{SPAWNED, Site};
use crate::check::{Context, Curve, Finding, Fix, compare, trial};
use crate::scene::{Edit, FindingKind};
use crate::sim::{Call, Clock, Life, Line, Probe, TierDt, TierTimer, Tiers, World, period, seconds};
use crate::value::{Value, covers, join};
use crate::words;

/// The call that changes the field most, in a run up to the moment that it strays farthest.
fn writer(window: &Window, field: &Field, gait: Gait, frames: u64) -> Option<(Call, Option<Line>)> {
    let (mut runner, mut best) = (window.runner(), Vec::<(f64, Call, Option<Line>)>::new());
    while runner.nth < frames {
        let is_about_spawns = field.is_count() || field.path == SPAWNED;
        let mut probe = if is_about_spawns { Probe::recording() } else { Probe::following(&field.owner.name) };
        let real_dt = gait.dt(window.fps, runner.nth);
        window.step(&mut runner, real_dt, Some(&mut probe)).ok()?.then_some(())?;
        for call in probe.calls {
            let lives = call.lives.iter().filter(
                |life| matches!(life, Life::Spawned(party, _) | Life::Killed(party) if party.kind == field.owner.kind),
            );
            let write = call
                .writes
                .iter()
                .find(|write| covers(&write.path, field.real_path()) || covers(field.real_path(), &write.path));
            let (size, line) = match write {
                _ if field.path == SPAWNED => {
                    (f64::from(call.actor().id == field.owner.id && !call.lives.is_empty()), None)
                }
                _ if field.is_count() => {
                    (lives.map(|life| if matches!(life, Life::Spawned(..)) { 1.0 } else { 1e-6 }).sum(), None)
                }
                // A fixed step does the same at any rate, so per-frame code is the likelier culprit.
                Some(write) => (if call.step().is_some() { 1e-6 } else { 1.0 }, write.line),
                None => continue,
            };
            match best
                .iter_mut()
                .find(|(_, own, _)| window.context.survey.site(own) == window.context.survey.site(&call))
            {
                Some(entry) => entry.0 += size,
                None if size > 0.0 => best.push((size, call, line)),
                None => {}
            }
        }
    }
    best.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, call, line)| (call, line))
}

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
        let Some(window) = Window::new(context, scan.start, &fix.edits) else { return false };
        let own = if let Gait::Long { nth, .. } = scan.gait { window.long_gait(nth) } else { scan.gait };
        Gait::others(window.fps, scan.start).chain([own]).all(|gait| {
            let reference = window.reference(&stray.field, gait, Wobble::default());
            window.ratios(&reference, &stray.field, gait, Wobble::default()).values().all(|ratio| ratio.abs() <= 1.0)
        })
    };
    context.baseline.can_write(&fix.edits) && runs.iter().step_by(runs.len().div_ceil(WINDOWS).max(1)).all(is_cured)
}

/// What the error's scaling says: the fault, and what to do about it.
fn scaling(
    window: &Window,
    gait: Gait,
    field: &Field,
    writer: &Call,
    runs: &[(&Scan, &Stray)],
) -> (&'static str, &'static str) {
    let speed = |share: f64| {
        let gait = Gait::Steady(window.fps * share);
        window
            .follow(field, gait, Wobble::default(), window.end(gait))
            .series(field.owner.id, &field.path)?
            .first_speed()
    };
    let growth = || Some((speed(2.0)? / speed(1.0)?, speed(4.0)? / speed(2.0)?));
    let scales =
        |range: std::ops::Range<f64>| growth().is_some_and(|(low, high)| range.contains(&low) && range.contains(&high));
    let steady = runs.iter().filter(|(scan, _)| scan.gait.is_steady()).count();
    if steady > 0 && writer.step().is_some() {
        (
            "a fixed step uses a value that is set once a frame",
            "set it in `fixed_update`, or read input with `pressed` inside the step",
        )
    } else if steady > 0 && scales(1.5..2.7) {
        (
            "its change grows with the frame rate, so dt is missing",
            "multiply the change by dt; for smoothing, move by `1 - exp(-rate * dt)`",
        )
    } else if steady > 0 && scales(0.37..0.67) {
        (
            "its change shrinks as the frame rate grows, so dt is applied twice",
            "multiply by dt once, where a speed becomes a distance",
        )
    } else if !gait.is_steady() || (steady * 2 < runs.len() && steady < 5) {
        (
            "one frame that is longer than those around it changes the outcome",
            "handle going past a limit by any amount (clamp or reflect, and set the direction outright), or move this to `fixed_update`",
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

/// The finding, and the code that it blames. `runs` are all those in which this field of this kind strayed first.
pub fn finding(
    context: &Context,
    scan: &Scan,
    stray: &Stray,
    runs: &[(&Scan, &Stray)],
) -> Option<(Finding, Option<Site>)> {
    let (window, field) = (Window::new(context, scan.start, &[])?, &stray.field);
    let own_frames = (window.end(scan.gait) / period(window.fps)) as u64;
    let (call, line) = writer(&window, field, scan.gait, stray.peak)
        .or_else(|| writer(&window, field, window.own_gait(), own_frames))?;
    let address = (!field.is_count() && field.path != SPAWNED).then(|| join(&field.owner.name, field.real_path()));
    let what = match &address {
        None if field.path == SPAWNED => format!("how much `{}` spawns", field.owner.name),
        None => format!("the number of `{}` entities", field.owner.kind),
        Some(address) if field.real_path() == field.path => format!("`{address}`"),
        Some(address) => format!("the length of `{address}`"),
    };
    let own_runs: Vec<_> =
        [(scan, stray)].into_iter().chain(runs.iter().copied().filter(|(_, other)| other.field == *field)).collect();
    let fix =
        candidates(context, &window.world, &call, field).into_iter().find(|(fix, _)| cures(context, fix, &own_runs));
    let (fault, advice) = scaling(&window, scan.gait, field, &call, runs);
    let fault = fix.as_ref().map_or(fault, |(_, fault)| fault);

    let late = (stray.time - window.world.time()) / window.world.clock().game_dt(period(window.fps)).max(1);
    let frame = scan.start + if let Gait::Long { nth, .. } = scan.gait { nth + 1 } else { late.max(1) as u64 };
    let mut finding = Finding::new(
        FindingKind::RateDependent,
        frame.min(context.baseline.last),
        format!("the frame rate changes {what}: {fault}"),
    );
    finding.involve([call.actor(), &field.owner, &call.task]);
    finding.details.push(format!("It is written by {}.", trial::full_title(&call)));
    if let Some((other, own, after)) = values(&window, field, scan.gait, stray.peak) {
        let ((other, own), when) = (
            compare::tell_apart(&other, &own),
            if scan.gait.is_steady() { String::new() } else { format!(" in frame {frame}") },
        );
        let pace =
            if matches!(scan.gait, Gait::Jitter(_)) { scan.gait.phrase() } else { scan.gait.phrase() + when.as_str() };
        let after = words::number((after * 100.0).round() / 100.0);
        finding.details.push(format!(
            "{after} s on from frame {}, it is {other} {pace}, and {own} at a steady {}.",
            scan.start,
            window.own_gait().label()
        ));
    }
    finding.place = line.and_then(|line| window.world.place(line));
    let shown = context.baseline.trace(finding.frame);
    finding.calls.extend(shown.as_ref().and_then(|traced| traced.counterpart(&call)).map(|call| call.index));
    (finding.field, finding.advice, finding.curves) = (address, advice.into(), curves(&window, field, scan.gait));
    finding.fix = fix.map(|(fix, _)| fix);
    Some((finding, context.survey.site(&call)))
}

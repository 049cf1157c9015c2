//! Tests for the `stutter` hint: something on screen stands still and then leaps, because the code that moves it runs
//! less often than frames are drawn. An example is a body that moves in a 50 Hz fixed step and is drawn at 144 fps
//! without interpolation.
//!
//! A *leap* is a move that follows a frame without one, and a shape that leaps often is *jerky*. For each piece of code
//! that may move it, the engine proposes a *patch*, a change of settings that makes that code run in every frame. The
//! hint is proved if the shape then follows the same path smoothly. The *survey* is a traced replay of the whole
//! recording.

use std::collections::{BTreeMap, BTreeSet};

use super::picture;
use crate::check::pace::{FramePacing, PacedRun};
use crate::check::replay::compare::{self, distance};
use crate::check::replay::{Context, Replayer};
use crate::check::report::{Finding, FindingKind, Replayed, Verdicts};
use crate::check::survey::{Samples, Survey};
use crate::error::Result;
use crate::subject::{Actor, Call, Flicks, Patch, Play, Problem, SECOND, Shape, TraceLevel, Write};
use crate::value::EntityId;
use crate::words;

/// This test's share of the check's budget.
const BUDGET_SHARE: f64 = 0.05;
/// A call whose dt is above this percentage of a frame does not run in every frame. The margin allows for rounding.
const SLOW_DT_PERCENT: Flicks = 105;
/// The percentile of leap sizes that is taken as typical. The largest may be a wrap round the screen or a teleport.
const TYPICAL_LEAP_PERCENTILE: usize = 75;
/// The smooth path strays where it is more than this many typical leaps from the played one. About one is expected.
const STRAY_LEAPS: f32 = 2.0;
/// The two are still the same path if they stray in at most one in this many frames, as around a teleport.
const STRAY_ONE_IN: usize = 4;
/// The smooth path may have this many leaps, since starting from rest counts as one.
const MOST_SMOOTH_LEAPS: usize = 1;

/// Steps that ignore dt and are as long as this may be meant to show, as those of a snake on a grid are.
const SLOWEST_MOTION: Flicks = SECOND / 30;

/// The length of each window of play that is tested. One starts every half of this, so they overlap.
const LENGTH: Flicks = SECOND;
/// A shape must stand and leap this often in a window. Anything slower is ticking on purpose, as a clock's hand does.
const LEAPS: usize = 4;
/// The smallest leap that a player would see, as a fraction of the shape's size.
const VISIBLE: f32 = 0.03;
/// How many of each entity's shapes are followed.
const SHAPES_OF_ONE: usize = 4;

/// For each owner and index of a shape: where it is in each frame, and its size.
type Paths = BTreeMap<(EntityId, usize), (Vec<[f32; 2]>, f32)>;

/// Plays the run, and returns the paths of the shapes that are drawn in all of its frames.
fn paths(replayer: &Replayer, paced_run: &PacedRun) -> Replayed<Paths> {
    let mut paths = Paths::new();
    paced_run.play(replayer, TraceLevel::Drawing, |_, frame| {
        for shapes in frame.drawing.chunk_by(|a, b| a.0 == b.0) {
            // A dot is only a placeholder for an entity that draws nothing, and a line mostly joins or points at other
            // shapes.
            let drawn = shapes.iter().filter(|(_, shape)| !matches!(shape, Shape::Dot { .. } | Shape::Line { .. }));
            for (nth, (owner, shape)) in drawn.take(SHAPES_OF_ONE).enumerate() {
                let (points, size) = paths.entry((*owner, nth)).or_default();
                points.push(compare::position(shape));
                *size = size.max(picture::size(shape));
            }
        }
    })?;
    paths.retain(|_, (points, _)| points.len() == paced_run.dts.len());
    Ok(paths)
}

/// The frames in which a path moves after standing still, each with how far it moves.
fn leaps(points: &[[f32; 2]]) -> Vec<(usize, f32)> {
    let leap = |(nth, [a, b, c]): (usize, &[[f32; 2]; 3])| (a == b && b != c).then(|| (nth + 2, distance(*b, *c)));
    points.array_windows().enumerate().filter_map(leap).collect()
}

/// The calls that may be moving something: those of the game's own code that do not run in every frame, and change a
/// number or unreadable state. Each comes with its first such write. An entity or task gives at most one from a fixed
/// step and one from outside it.
///
/// Entities that the engine or a library moves in such calls are removed from `jerky`, since a physics library has its
/// own setting for interpolation.
fn movers(replayer: &Replayer, paced_run: &PacedRun, jerky: &mut Paths) -> Replayed<Vec<(Call, Write)>> {
    let mut movers = BTreeMap::new();
    let mut left_to_the_engine = BTreeSet::new();
    paced_run.play(replayer, TraceLevel::Calls, |_, frame| {
        for call in frame.calls.iter().filter(|call| call.dt > screen_period(replayer.play) * SLOW_DT_PERCENT / 100) {
            let mut moving = call.writes.iter().filter(|write| write.amount().is_some() || write.is_unseen());
            if call.is_the_engines() {
                left_to_the_engine.extend(moving.map(|write| write.owner.id));
            } else if let Some(write) = moving.clone().find(|write| !write.is_unseen()).or_else(|| moving.next()) {
                movers.entry((call.step.is_none(), call.actor().id)).or_insert_with(|| (call.clone(), write.clone()));
            }
        }
    })?;
    jerky.retain(|(id, _), _| !left_to_the_engine.contains(id));
    Ok(movers.into_values().filter(|(_, write)| !left_to_the_engine.contains(&write.owner.id)).collect())
}

fn screen_period(play: &Play) -> Flicks {
    play.screen_period.unwrap_or(play.period)
}

/// Whether the path `smooth` is the jerky path `points` without its leaps. `mover` is a call of the code that moves it.
fn is_smoothed(points: &[[f32; 2]], smooth: &[[f32; 2]], mover: &Call) -> bool {
    // A percentile of the leaps and a quota of strays keep a screen wrap or a teleport from deciding this.
    let mut sizes: Vec<f32> = leaps(points).iter().map(|(_, leap)| *leap).collect();
    sizes.sort_by(f32::total_cmp);
    let leap = sizes[(sizes.len() - 1) * TYPICAL_LEAP_PERCENTILE / 100];
    let follows = |played: &[[f32; 2]]| {
        let strays = played.iter().zip(smooth).filter(|(a, b)| distance(**a, **b) > STRAY_LEAPS * leap);
        strays.count() <= played.len() / STRAY_ONE_IN
    };
    // Code in a fixed step need not use dt, and then takes the same path step for step, only sooner.
    let steps: Vec<[f32; 2]> = points.chunk_by(|a, b| a == b).map(|standing| standing[0]).collect();
    let is_meant_as_motion = mover.step.is_some() && mover.dt < SLOWEST_MOTION;
    leaps(smooth).len() <= MOST_SMOOTH_LEAPS && (follows(points) || is_meant_as_motion && follows(&steps))
}

/// Builds the hint for the entities in `drawn`. `points` is the path of the first, from the frame `start` on.
fn describe(replayer: &Replayer, start: u64, drawn: &[&Actor], points: &[[f32; 2]], call: &Call) -> Finding {
    let period = screen_period(replayer.play);
    let (nth, leap) = leaps(points)[0];
    let frame = replayer.play.frame_at(replayer.play.clock_at(start) + (nth + 1) as Flicks * period);
    let message = format!("{} stands and leaps at {}", drawn[0].label(), FramePacing::Steady(period).label());
    let mut hint = Finding::new(FindingKind::Stutter, frame, message);
    hint.involve([drawn[0], call.actor()].into_iter().chain(drawn.iter().copied()));
    let stands = points.array_windows().filter(|[a, b]| a == b).count();
    let leap = words::number(leap.into());
    hint.details = vec![
        format!("It stands still in {stands} of {} frames, and leaps by {leap}.", points.len() - 1),
        format!("What moves it is {}. Moved in every frame, it follows the same path evenly.", replayer.title(call)),
    ];
    hint.advice = if call.step.is_some() {
        "keep the position before each step, and draw `lerp(before, now, alpha())`"
    } else {
        "move it in every frame, and keep only its decisions in the slower code"
    }
    .into();
    hint
}

/// Tests the window of play after the frame `start`. What it proves is added to `hints`, and stands even if a later
/// replay does not reach its end.
fn test_window(replayer: &Replayer, survey: &Survey, start: u64, hints: &mut Vec<Finding>) -> Replayed<()> {
    /// The most patches that are tried, since each takes a replay of the whole window.
    const MOST_TRIED: usize = 6;
    let period = screen_period(replayer.play);
    let paced_run = PacedRun::from(start)
        .then(FramePacing::Steady(period), LENGTH.min(replayer.play.length() - replayer.play.clock_at(start)));
    let mut jerky = paths(replayer, &paced_run)?;
    jerky.retain(|_, (points, size)| leaps(points).iter().filter(|(_, leap)| *leap > VISIBLE * *size).count() >= LEAPS);
    if jerky.is_empty() {
        return Ok(());
    }
    let actors = replayer.run(start, None)?.states();
    let mut movers = movers(replayer, &paced_run, &mut jerky)?;
    let actor = |id: EntityId| actors.iter().map(|(actor, _)| actor).find(|actor| actor.id == id);
    let drawn: Vec<&Actor> = jerky.keys().filter_map(|(id, _)| actor(*id)).collect();
    movers.retain(|(call, _)| drawn.iter().any(|drawn| survey.graph.reaches(call.actor().group(), drawn.group())));
    let is_jerky = |entity: EntityId| jerky.keys().any(|(id, _)| *id == entity);
    // The likeliest come first: the code of a jerky entity itself, and then a system that writes to one.
    movers.sort_by_key(|(call, write)| {
        let moves_it = !replayer.abilities.entities_have_code && is_jerky(write.owner.id);
        (!is_jerky(call.actor().id), !moves_it, write.is_unseen())
    });
    let mut tried = Vec::<Patch>::new();
    let mut outcome = Ok(());
    for (call, write) in &movers {
        let remedy = replayer.subject.remedy(start, Problem::Coarse(call, period));
        let Some(patch) = remedy.filter(|patch| !tried.contains(patch) && tried.len() < MOST_TRIED) else { continue };
        let patched_paths = paths(replayer, &PacedRun { patch: Some(&patch), ..paced_run.clone() });
        tried.push(patch);
        let Ok(patched_paths) = patched_paths else {
            outcome = outcome.and(patched_paths.map(drop));
            continue;
        };
        let is_cured =
            |key: &_, points: &[_]| patched_paths.get(key).is_some_and(|(smooth, _)| is_smoothed(points, smooth, call));
        let cured: Vec<_> = jerky.extract_if(.., |key, (points, _)| is_cured(key, points)).collect();
        let drawn: Vec<&Actor> = cured.iter().filter_map(|((id, _), _)| actor(*id)).collect();
        if let Some((_, (points, _))) = cured.iter().find(|((id, _), _)| actor(*id).is_some()) {
            let mut hint = describe(replayer, start, &drawn, points, call);
            replayer.point_at_write(&mut hint, call, write);
            hints.push(hint);
        }
    }
    // A replay that failed matters only if some jerky shape is still unexplained.
    if jerky.is_empty() { Ok(()) } else { outcome }
}

/// Tests as many windows as the budget allows, and adds the earliest hint for each type of entity to `hints`.
pub fn check(context: &Context, survey: &Survey, hints: &mut Verdicts) -> Result<()> {
    let mut starts = if survey.has_picture { survey.windows(context.play, LENGTH / 2) } else { Vec::new() };
    if !context.abilities.has_tiers {
        // Without slow update tiers, only a fixed step can run too seldom. So the windows in which the game's fixed
        // steps change the most come first.
        let lists = survey.fixed_sites.iter().flat_map(|site| survey.changing_calls(*site));
        let busy: Vec<u64> = lists.flat_map(Samples::iter).map(|(frame, _)| *frame).collect();
        let calls_in = |start: u64| {
            let window = start..=context.play.frame_at(context.play.clock_at(start) + LENGTH);
            busy.iter().filter(|frame| window.contains(*frame)).count()
        };
        starts.retain(|start| calls_in(*start) > 0);
        starts.sort_by_cached_key(|start| std::cmp::Reverse(calls_in(*start)));
    }
    let windows = context.within_budget(&starts, BUDGET_SHARE, |replayer, start| {
        let mut proved = Vec::new();
        let outcome = test_window(replayer, survey, *start, &mut proved);
        (proved, outcome)
    })?;
    let mut found: Vec<Finding> = Vec::new();
    for (proved, outcome) in windows {
        found.extend(proved);
        hints.unless_halted("whether the picture stutters, at some moments", outcome);
    }
    found.sort_by_key(Finding::frame);
    let earlier = hints.findings.len();
    for hint in found {
        if !hints.findings[earlier..].iter().any(|known| known.kinds.contains(&hint.kinds[0])) {
            hints.findings.push(hint);
        }
    }
    Ok(())
}

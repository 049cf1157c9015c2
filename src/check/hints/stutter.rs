//! `stutter`: something that is drawn stands and leaps, and follows the same path evenly once it is moved in every frame.

use std::collections::BTreeMap;

use super::picture;
use crate::check::pace::{FramePacing, PacedRun};
use crate::check::replay::{Context, Replayer, compare};
use crate::check::report::{Finding, FindingKind, Replayed, Verdicts};
use crate::check::survey::Survey;
use crate::error::Result;
use crate::subject::{Actor, Call, Flicks, Patch, Problem, SECOND, Shape, TraceLevel, Write};
use crate::value::EntityId;
use crate::words;

const LENGTH: Flicks = SECOND;
/// In that time it must stand and leap so often. What is slower ticks, as a clock's hand does.
const LEAPS: usize = 4;
/// Of the shape's size. A smaller leap is not seen.
const VISIBLE: f32 = 0.03;
const SHAPES_OF_ONE: usize = 4;

/// By owner and shape: where it is in each frame, and its size.
type Paths = BTreeMap<(EntityId, usize), (Vec<[f32; 2]>, f32)>;

fn paths(replayer: &Replayer, paced_run: &PacedRun) -> Replayed<Paths> {
    let mut paths = Paths::new();
    paced_run.play(replayer, TraceLevel::Drawing, |_, frame| {
        for shapes in frame.drawing.chunk_by(|a, b| a.0 == b.0) {
            // A dot stands in for a picture, and a line mostly joins or points at things that have one.
            let drawn = shapes.iter().filter(|(_, shape)| !matches!(shape, Shape::Dot { .. } | Shape::Line { .. }));
            for (nth, (owner, shape)) in drawn.take(SHAPES_OF_ONE).enumerate() {
                let at = compare::coordinates(shape);
                let (points, size) = paths.entry((*owner, nth)).or_default();
                points.push([at[0], at[1]]);
                *size = size.max(picture::size(shape));
            }
        }
    })?;
    paths.retain(|_, (points, _)| points.len() == paced_run.dts.len());
    Ok(paths)
}

fn reach(a: [f32; 2], b: [f32; 2]) -> f32 {
    (a[0] - b[0]).hypot(a[1] - b[1])
}

/// The frames in which it leaps after standing, each with how far.
fn leaps(points: &[[f32; 2]]) -> Vec<(usize, f32)> {
    let leap = |(nth, [a, b, c]): (usize, &[[f32; 2]; 3])| (a == b && b != c).then(|| (nth + 2, reach(*b, *c)));
    points.array_windows().enumerate().filter_map(leap).collect()
}

/// One of each group of the calls that move something and do not run in every frame, with what it moves.
fn movers(replayer: &Replayer, paced_run: &PacedRun) -> Replayed<Vec<(Call, Write)>> {
    let mut movers = BTreeMap::new();
    paced_run.play(replayer, TraceLevel::Calls, |_, frame| {
        for call in frame.calls.iter().filter(|call| call.dt > replayer.play.period * 21 / 20) {
            let write = call.writes.iter().find(|write| write.amount().is_some());
            if let Some(write) = write {
                movers.entry((call.step.is_none(), call.actor().id)).or_insert_with(|| (call.clone(), write.clone()));
            }
        }
    })?;
    Ok(movers.into_values().collect())
}

/// Adds what it proves to `hints`, which stand even if a later replay does not reach its end.
fn window(replayer: &Replayer, survey: &Survey, start: u64, hints: &mut Vec<Finding>) -> Replayed<()> {
    const MOST_TRIED: usize = 6;
    let paced_run = PacedRun::from(start)
        .then(FramePacing::played(replayer.play), LENGTH.min(replayer.play.length() - replayer.play.clock_at(start)));
    let mut jerky = paths(replayer, &paced_run)?;
    jerky.retain(|_, (points, size)| leaps(points).iter().filter(|(_, leap)| *leap > VISIBLE * *size).count() >= LEAPS);
    if jerky.is_empty() {
        return Ok(());
    }
    let (actors, mut movers) = (replayer.run(start, None)?.states(), movers(replayer, &paced_run)?);
    let actor = |id: EntityId| actors.iter().map(|(actor, _)| actor).find(|actor| actor.id == id);
    movers.retain(|(call, _)| {
        jerky
            .keys()
            .filter_map(|(id, _)| actor(*id))
            .any(|drawn| survey.graph.reaches(call.actor().group(), drawn.group()))
    });
    movers.sort_by_key(|(call, _)| !jerky.keys().any(|(id, _)| *id == call.actor().id));
    let mut tried = Vec::<Patch>::new();
    let mut outcome = Ok(());
    for (call, write) in &movers {
        let Some(patch) = replayer
            .subject
            .remedy(start, Problem::Coarse(call, replayer.play.period))
            .filter(|patch| !tried.contains(patch) && tried.len() < MOST_TRIED)
        else {
            continue;
        };
        let even = match paths(replayer, &PacedRun { patch: Some(&patch), ..paced_run.clone() }) {
            Ok(even) => even,
            Err(halt) => {
                outcome = outcome.and(Err(halt));
                tried.push(patch);
                continue;
            }
        };
        let is_cured = |key: &(EntityId, usize), (points, _): &mut (Vec<[f32; 2]>, f32)| {
            // The few frames in which it wraps round or is put elsewhere are left out of both.
            let mut sizes: Vec<f32> = leaps(points).iter().map(|(_, leap)| *leap).collect();
            sizes.sort_by(f32::total_cmp);
            let leap = sizes[(sizes.len() - 1) * 3 / 4];
            even.get(key).is_some_and(|(smooth, _)| {
                let strays = points.iter().zip(smooth).filter(|(a, b)| reach(**a, **b) > 2.0 * leap).count();
                leaps(smooth).len() <= 1 && strays <= points.len() / 4
            })
        };
        let cured: Vec<_> = jerky.extract_if(.., is_cured).collect();
        let drawn: Vec<&Actor> = cured.iter().filter_map(|((id, _), _)| actor(*id)).collect();
        if let Some((first, (_, (points, _)))) = drawn.first().zip(cured.first()) {
            let (leaps, rate) = (leaps(points), FramePacing::played(replayer.play).label());
            let frame = replayer
                .play
                .frame_at(replayer.play.clock_at(start) + (leaps[0].0 + 1) as Flicks * replayer.play.period);
            let mut hint =
                Finding::new(FindingKind::Stutter, frame, format!("{} stands and leaps at {rate}", first.label()));
            hint.involve([*first, call.actor()].into_iter().chain(drawn.iter().copied()));
            let stands = points.array_windows().filter(|[a, b]| a == b).count();
            hint.details = vec![
                format!(
                    "It stands still in {stands} of {} frames, and leaps by {}.",
                    points.len() - 1,
                    words::number(leaps[0].1.into())
                ),
                format!(
                    "What moves it is {}. Moved in every frame, it follows the same path evenly.",
                    replayer.subject.title(call, true)
                ),
            ];
            hint.advice = if call.step.is_some() {
                "keep the position before each step, and draw `lerp(before, now, alpha())`"
            } else {
                "move it in every frame, and keep only its decisions in the slower code"
            }
            .into();
            (hint.field, hint.place, hint.call_ids) =
                (Some(write.field()), replayer.place(write.line, call), vec![call.id()]);
            hints.push(hint);
        }
        tried.push(patch);
    }
    if jerky.is_empty() { Ok(()) } else { outcome }
}

pub fn check(context: &Context, survey: &Survey, hints: &mut Verdicts) -> Result<()> {
    let starts = if survey.has_picture { survey.windows(context.play, LENGTH / 2) } else { Vec::new() };
    let windows = context.most(&starts, 0.05, |replayer, start| {
        let mut proved = Vec::new();
        let outcome = window(replayer, survey, *start, &mut proved);
        (proved, outcome)
    })?;
    let mut found: Vec<Finding> = Vec::new();
    for (proved, outcome) in windows {
        found.extend(proved);
        if let Err(halt) = outcome {
            hints.halted("whether the picture stutters, at some moments", &halt);
        }
    }
    found.sort_by_key(Finding::frame);
    let earlier = hints.findings.len();
    for hint in found {
        let is_known = hints.findings[earlier..].iter().any(|known| known.kinds.contains(&hint.kinds[0]));
        hints.findings.extend((!is_known).then_some(hint));
    }
    Ok(())
}

//! Tests for the `streak` hint: something is teleported, as by a portal or a screen wrap, and interpolation between
//! fixed steps draws it on the way there.
//!
//! The proof is a replay with several frames to each fixed step. In it, one write opens a gap, and the shape takes more
//! than one frame but at most one step to cross that. The suspects are the sudden moves seen by the *survey*, a traced
//! replay of the whole recording. A test returns `Err(Cleared)` for an innocent one.

use super::picture;
use crate::check::pace::{FramePacing, PacedRun};
use crate::check::replay::{Context, Replayer, SuspectedBug, compare};
use crate::check::report::Unproved::Cleared;
use crate::check::report::{Finding, FindingKind, Tested, Verdicts};
use crate::check::survey::{Group, Survey};
use crate::error::Result;
use crate::subject::{Call, Flicks, Role, TraceLevel, Write};
use crate::value::EntityId;
use crate::words;

/// This test's share of the check's budget.
const BUDGET_SHARE: f64 = 0.03;
/// The most jumps that are tried for one type of entity.
const EXAMPLES: usize = 6;
/// How many frames the replay has to a fixed step.
const FRAMES_PER_STEP: usize = 4;
/// The replay runs from so many steps before the jump's frame to as many after, to see the motion around it.
const STEPS_AROUND: Flicks = 3;
/// The crossing must be this many times as fast as the motion around it, which fast movement is not.
const FASTER_BY: f32 = 8.0;
/// The gap must be this many times the shape's size, so that a step on a grid is not taken for one.
const LEAST_SIZES: f32 = 2.0;

/// Where the entity's first shape is drawn in one frame of the replay.
struct Drawn {
    at: [f32; 2],
    size: f32,
    /// The game's calls that changed something in it.
    calls: Vec<Call>,
}

/// The frame in which the shape begins to cross a gap, if it is drawn on the way, and how far it goes.
fn crossing(frames: &[Drawn]) -> Option<(usize, f32)> {
    let moves: Vec<f32> = frames.array_windows().map(|[a, b]| compare::distance(a.at, b.at)).collect();
    let largest = moves.iter().copied().fold(0.0, f32::max);
    let is_fast = |size: &f32| size * FASTER_BY >= largest;
    let (first, last) = moves.iter().position(is_fast).zip(moves.iter().rposition(is_fast))?;
    let has_calm_around = first > 1 && last + 2 < moves.len();
    // The frames at either end may hold a part of the step each.
    let takes_a_step =
        (2..=FRAMES_PER_STEP + 1).contains(&(last + 1 - first)) && moves[first..=last].iter().all(is_fast);
    let gap: f32 = moves[first..=last].iter().sum();
    (has_calm_around && takes_a_step && gap > LEAST_SIZES * frames[first].size).then_some((first + 1, gap))
}

/// The write that teleports the entity, within one fixed step up to the frame `first`. It is a write that changes a
/// number by more than half of `gap`, preferably on the entity itself. Failing that, it is a fixed step's write to
/// state of the entity that cannot be read, preferably by code that changed nothing in the earlier frames.
fn teleport(frames: &[Drawn], first: usize, id: EntityId, gap: f32) -> Option<(&Call, &Write)> {
    let (earlier, last_step) = frames[..=first].split_at((first + 1).saturating_sub(FRAMES_PER_STEP));
    let calls = last_step.iter().flat_map(|frame| &frame.calls);
    let writes = calls.flat_map(|call| call.writes.iter().map(move |write| (call, write)));
    let was_idle =
        |call: &Call| earlier.iter().flat_map(|frame| &frame.calls).all(|other| other.actor() != call.actor());
    // The interpolating code also moves the entity, but by less than half of the gap in each frame.
    let seen = writes.clone().filter(|(_, write)| write.amount().is_some_and(|amount| 2.0 * amount.abs() > gap.into()));
    let unseen = writes.filter(|(call, write)| call.step.is_some() && write.is_unseen() && write.owner.id == id);
    seen.min_by_key(|(_, write)| write.owner.id != id).or_else(|| unseen.max_by_key(|(call, _)| was_idle(call)))
}

/// Tests the jump that the entity `id` is drawn to make in `frame`.
fn prove(replayer: &Replayer, &(frame, id): &(u64, EntityId)) -> Tested<Finding> {
    let play = replayer.play;
    let around = STEPS_AROUND * play.fixed_step;
    let start = play.frame_at(play.clock_at(frame - 1) - around).saturating_sub(1).max(play.first);
    let pacing = FramePacing::Steady(play.fixed_step / FRAMES_PER_STEP as Flicks + 1);
    let paced_run = PacedRun::from(start).then(pacing, play.clock_at(frame) + around - play.clock_at(start));
    let mut frames = Vec::new();
    paced_run.play(replayer, TraceLevel::CallsAndDrawing, |_, mut ran| {
        ran.calls.retain(|call| call.role == Role::Game && !call.writes.is_empty());
        if let Some(shape) = picture::of(&ran.drawing, id).first() {
            frames.push(Drawn { at: compare::position(shape), size: picture::size(shape), calls: ran.calls });
        }
    })?;
    let (first, gap) = crossing(&frames).ok_or(Cleared)?;
    let (call, write) = teleport(&frames, first, id, gap).ok_or(Cleared)?;
    let message = format!("{} is put elsewhere at once, and is drawn on the way there", write.owner.label());
    let mut hint = Finding::new(FindingKind::Streak, frame, message);
    hint.involve([&write.owner, call.actor()]);
    let [x, y] = frames[first].at.map(|n| words::number(n.into()));
    hint.details = vec![
        format!("At once, {} moves it by {}.", replayer.title(call), words::number(gap.into())),
        format!("At {}, it is then drawn at ({x}, {y}), where no step had it.", pacing.label()),
    ];
    hint.advice = "move its previous position by as much, so that there is nothing to blend".into();
    replayer.point_at_write(&mut hint, call, write);
    hint.pace = Some(paced_run.as_ghost(pacing));
    Ok(hint)
}

/// Adds a hint for each piece of code that makes such a jump.
pub fn check(context: &Context, survey: &Survey, hints: &mut Verdicts) -> Result<()> {
    // Only what a fixed step moves is interpolated. A group is a type of entity, and a site is a piece of code.
    let is_fixed_stepped = |group: &Group| {
        let slots = survey.graph.writers.iter().filter(|((owner, _), _)| owner == group);
        slots.flat_map(|(_, sites)| sites).any(|site| survey.fixed_sites.contains(site))
    };
    let suspects = survey.jumps.by_group.iter().filter(|(group, _)| is_fixed_stepped(group)).map(|(group, jumps)| {
        SuspectedBug::new(
            format!("how a jump of `{}` is drawn", survey.graph.name(*group)),
            jumps.iter().take(EXAMPLES),
        )
    });
    hints.add_distinct(context.judge(suspects, BUDGET_SHARE, prove)?);
    Ok(())
}

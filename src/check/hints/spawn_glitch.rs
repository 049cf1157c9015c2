//! Tests for the `spawn-glitch` hint: a new entity is drawn before its first update has put it right, like a moon that
//! shows at the origin for one frame before it jumps to its orbit.
//!
//! The sign is that the first update changes the entity's *picture* (the shapes that it draws) even in a frame with a
//! dt of 0, whereas the next update does not. Growing or fading in needs time, and so is not reported. The suspects are
//! the spawns seen by the *survey*, a traced replay of the whole recording. A test returns `Err(Cleared)` for an
//! innocent one.

use super::picture;
use crate::check::replay::{Context, Replayer, SuspectedBug};
use crate::check::report::Unproved::Cleared;
use crate::check::report::{Finding, FindingKind, Tested, Verdicts, first_proof};
use crate::check::survey::Survey;
use crate::error::Result;
use crate::subject::{Call, Flicks, SECOND, Shape, TraceLevel, Write};
use crate::value::EntityId;

/// This test's share of the check's budget.
const BUDGET_SHARE: f64 = 0.04;
/// How many pictures are taken. Four give three changes, so that the first change can be compared with two more.
const PICTURES: usize = 4;
/// The test is repeated this many frames after the spawn, when a real glitch is over.
const SETTLED_AFTER_FRAMES: u64 = 3;
/// A change this large in the repeated test clears the entity. It is below `VISIBLE`, so that a borderline case is
/// cleared.
const VISIBLE_WHEN_SETTLED: f32 = VISIBLE / 2.0;
/// The first change must be this many times the next two, which steady or slowing motion is not.
const FIRST_CHANGE_RATIO: f32 = 4.0;

/// The smallest error that a player would see in a single frame, as a fraction of the shape's size.
const VISIBLE: f32 = 0.25;
/// The most spawns that are tried for one type of entity.
const EXAMPLES: usize = 8;
/// How long a new entity is followed. Even one in a slow tier, which is not updated in every frame, has had three
/// updates by then.
const FOLLOW_FOR: Flicks = SECOND * 3 / 2;

/// The entity's picture after `frame`, and three more; and the first call that changes it. With a `dt` of 0 those are
/// the next three frames. Otherwise they are the next three in which a fixed step or a slow tier changes it.
fn pictures(replayer: &Replayer, frame: u64, id: EntityId, dt: Flicks) -> Tested<(Vec<Vec<Shape>>, Call)> {
    let mut run = replayer.run(frame - 1, None)?;
    let mut pictures = vec![picture::of(&run.step(None, &[], TraceLevel::Drawing)?.drawing, id)];
    let mut changer = None;
    for _ in 0..if dt == 0 { PICTURES as Flicks - 1 } else { FOLLOW_FOR / dt } {
        if pictures.len() == PICTURES {
            break;
        }
        let ran = run.step(Some(dt), &[], TraceLevel::CallsAndDrawing)?;
        let is_written = ran.calls.iter().any(|call| call.writes.iter().any(|write| write.owner.id == id));
        // When time passes, only a fixed step (`step`) or a slow tier (`list` above 0) counts.
        let mut calls = ran.calls.into_iter().filter(|call| dt == 0 || call.step.is_some() || call.list > Some(0));
        let writer = calls.find(|call| call.writes.iter().any(|write| write.owner.id == id));
        if writer.is_some() || dt == 0 {
            pictures.push(picture::of(&ran.drawing, id));
        }
        changer = changer.or(writer);
        // If only per-frame code has changed the entity, and a fixed step has had time to run, no step is going to.
        if is_written && changer.is_none() && run.clock() > replayer.play.clock_at(frame) + replayer.play.fixed_step {
            break;
        }
    }
    if pictures.len() < PICTURES || pictures.iter().any(Vec::is_empty) {
        return Err(Cleared);
    }
    Ok((pictures, changer.ok_or(Cleared)?))
}

/// Tests the entity `id`, which is spawned in `frame`.
fn prove(replayer: &Replayer, &(frame, id): &(u64, EntityId)) -> Tested<Finding> {
    let traced = replayer.trace(frame)?;
    let spawn = traced.calls.iter().find_map(|call| Some((call, call.spawned().find(|actor| actor.id == id)?)));
    let (spawner, actor) = spawn.ok_or(Cleared)?;
    let changes = |pictures: &[Vec<Shape>]| -> Vec<f32> {
        pictures.array_windows().map(|[a, b]| picture::difference(a, b)).collect()
    };
    let (pictures, call) = match pictures(replayer, frame, id, 0) {
        // An entity that trails another by a frame also jumps in a frame of no time, but it does so at any age.
        Ok(found) => match pictures(replayer, frame + SETTLED_AFTER_FRAMES, id, 0) {
            Ok((later, _)) if changes(&later)[0] >= VISIBLE_WHEN_SETTLED => return Err(Cleared),
            Ok(_) | Err(Cleared) => found,
            Err(halted) => return Err(halted),
        },
        // Fixed steps and slow tiers need time to pass, so their first change must dwarf the next.
        Err(unproved) => first_proof([Err(unproved), pictures(replayer, frame, id, replayer.play.period)])?,
    };
    let changes = changes(&pictures);
    let jumps = changes[0] > VISIBLE && changes[0] > FIRST_CHANGE_RATIO * changes[1].max(changes[2]);
    // An entity that hits something in its first update, as a bullet may, has a reason to change.
    let hits = call.actor().id == id && (!call.lifecycle.is_empty() || call.writes_to_others());
    if !jumps || hits {
        return Err(Cleared);
    }

    let mut hint =
        Finding::new(FindingKind::SpawnGlitch, frame, format!("{} is drawn wrongly in its first frame", actor.label()));
    hint.involve([actor, spawner.actor(), call.actor()]);
    let writes: Vec<_> = call.writes.iter().filter(|write| write.owner.id == id).take(3).collect();
    let describe = |write: &&Write| format!("`{}` from {} to {}", write.path, write.from.brief(), write.to.brief());
    let descriptions: Vec<String> = writes.iter().map(describe).collect();
    let update = replayer.subject.title(&call, false);
    hint.details = vec![
        format!("It is spawned by {}, and drawn before {update} has run.", replayer.title(spawner)),
        format!("That then changes {}, and with it the picture; the calls after it do not.", descriptions.join(", ")),
    ];
    hint.advice = if call.step.is_some() {
        "spawn it with the values that its first step would give it, such as a previous position that is the same as its position"
    } else {
        "spawn it with the values that its first update would give it, or spawn it earlier in the frame than that update"
    }
    .into();
    hint.field = writes.first().map(|write| write.field());
    hint.place = replayer.place(spawner.lines.life, spawner);
    hint.call_ids = vec![spawner.id()];
    Ok(hint)
}

pub fn check(context: &Context, survey: &Survey, hints: &mut Verdicts) -> Result<()> {
    if !context.abilities.draws_the_picture {
        return Ok(());
    }
    let suspects = survey.spawns.iter().map(|(kind, spawns)| {
        SuspectedBug::new(format!("how a new `{kind}` is first drawn"), spawns.iter().take(EXAMPLES))
    });
    for verdict in context.judge(suspects, BUDGET_SHARE, prove)? {
        let hint = hints.proof(verdict);
        hints.findings.extend(hint);
    }
    Ok(())
}

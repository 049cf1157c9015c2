//! `spawn-glitch`: a new entity is drawn before its first call has put it right. That call changes the picture even if
//! no time passes, and the next does not.

use super::picture;
use crate::check::replay::{Context, Replayer};
use crate::check::report::Unproved::Cleared;
use crate::check::report::{Finding, FindingKind, Tested, Verdicts, first_proof};
use crate::check::survey::Survey;
use crate::error::Result;
use crate::subject::{Call, Flicks, Life, SECOND, Shape, TraceLevel};
use crate::value::EntityId;

/// Of a shape's size. For one frame, a smaller change is not seen.
const VISIBLE: f32 = 0.25;
const EXAMPLES: usize = 8;
/// A slow tier has been called three times by then.
const REACH: Flicks = SECOND * 3 / 2;

/// The entity's picture after `frame`, and after each of the next three frames of `dt` that change its state; and the
/// first call to do that.
fn pictures(replayer: &Replayer, frame: u64, id: EntityId, dt: Flicks) -> Tested<(Vec<Vec<Shape>>, Call)> {
    let mut run = replayer.run(frame - 1, None)?;
    let (mut pictures, mut first) = (vec![picture::of(&run.step(None, &[], TraceLevel::Drawing)?.drawing, id)], None);
    for _ in 0..if dt == 0 { 3 } else { REACH / dt } {
        if pictures.len() == 4 {
            break;
        }
        let ran = run.step(Some(dt), &[], TraceLevel::CallsAndDrawing)?;
        let writer = ran.calls.into_iter().find(|call| call.writes.iter().any(|write| write.owner.id == id));
        pictures.extend((writer.is_some() || dt == 0).then(|| picture::of(&ran.drawing, id)));
        first = first.or(writer);
    }
    if pictures.len() < 4 || pictures.iter().any(Vec::is_empty) {
        return Err(Cleared);
    }
    Ok((pictures, first.ok_or(Cleared)?))
}

fn prove(replayer: &Replayer, frame: u64, id: EntityId) -> Tested<Finding> {
    let traced = replayer.trace(frame)?;
    let (spawner, actor) = traced
        .calls
        .iter()
        .find_map(|call| {
            call.lives.iter().find_map(|life| {
                if let Life::Spawned(actor, _) = life { (actor.id == id).then_some((call, actor)) } else { None }
            })
        })
        .ok_or(Cleared)?;
    let changes = |pictures: &[Vec<Shape>]| -> Vec<f32> {
        pictures.array_windows().map(|[a, b]| picture::distance(a, b)).collect()
    };
    let (pictures, call) = match pictures(replayer, frame, id, 0) {
        // What trails another by a frame catches up in a frame of no time at any age.
        Ok(found) => match pictures(replayer, frame + 3, id, 0) {
            Ok((later, _)) if changes(&later)[0] >= VISIBLE / 2.0 => return Err(Cleared),
            Ok(_) | Err(Cleared) => found,
            Err(halted) => return Err(halted),
        },
        // Fixed steps and slow tiers need time to pass, so their first change must dwarf the next.
        Err(unproved) => {
            let in_time = pictures(replayer, frame, id, replayer.play.period).and_then(|(pictures, call)| {
                if call.step.is_some() || call.list > Some(0) { Ok((pictures, call)) } else { Err(Cleared) }
            });
            first_proof([Err(unproved), in_time])?
        }
    };
    let changes = changes(&pictures);
    let leaps = changes[0] > VISIBLE && changes[0] > 8.0 * changes[1].max(changes[2]);
    // What hits something at once has a reason to change.
    let hits =
        call.actor().id == id && (!call.lives.is_empty() || call.writes.iter().any(|write| write.owner.id != id));
    if !leaps || hits {
        return Err(Cleared);
    }

    let mut hint =
        Finding::new(FindingKind::SpawnGlitch, frame, format!("{} is drawn wrongly in its first frame", actor.label()));
    hint.involve([actor, spawner.actor(), call.actor()]);
    let writes: Vec<_> = call.writes.iter().filter(|write| write.owner.id == id).take(3).collect();
    let told: Vec<String> = writes
        .iter()
        .map(|write| format!("`{}` from {} to {}", write.path, write.from.brief(), write.to.brief()))
        .collect();
    hint.details = vec![
        format!(
            "It is spawned by {}, and drawn before {} has run.",
            replayer.subject.title(spawner, true),
            replayer.subject.title(&call, false)
        ),
        format!("That then changes {}, and with it the picture; the calls after it do not.", told.join(", ")),
    ];
    hint.advice = "spawn it with the values that its first update would give it, or spawn it earlier in the frame than that update".into();
    (hint.field, hint.place, hint.call_ids) =
        (writes.first().map(|write| write.field()), replayer.place(spawner.lines.life, spawner), vec![spawner.id()]);
    Ok(hint)
}

pub fn check(context: &Context, survey: &Survey, hints: &mut Verdicts) -> Result<()> {
    if !context.subject.abilities().draws_the_picture {
        return Ok(());
    }
    let each =
        survey.spawns.iter().map(|(kind, spawns)| spawns.iter().take(EXAMPLES).map(|spawn| (kind, *spawn)).collect());
    let suspects: Vec<Vec<_>> = each.collect();
    let what = |spawns: &Vec<(&_, _)>| format!("how a new `{}` is first drawn", spawns[0].0);
    for verdict in context.judge(&suspects, 0.04, what, |replayer, _, (_, (frame, id))| prove(replayer, *frame, *id))? {
        let hint = hints.proof(verdict);
        hints.findings.extend(hint);
    }
    Ok(())
}

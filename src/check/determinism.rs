//! `nondeterministic`: the run is played again, and again from saves, and must come out the same.

use super::baseline::{Baseline, Traced};
use super::{Finding, compare, trial};
use crate::error::Result;
use crate::files::Spelling;
use crate::scene::{FindingKind, Scene};
use crate::sim::{Call, Life, World, Write};

/// How the second run began.
#[derive(Clone, Copy)]
enum Restart {
    Replayed,
    /// From the text of a save made at this frame.
    Loaded(u64),
}

pub fn check(baseline: &Baseline) -> Option<Finding> {
    /// A hash map that is loaded anew may by chance keep its order, so small games get more saves.
    const SMALL: usize = 100_000;
    let frames = baseline.frames() as u64;
    let shares: &[u64] =
        if baseline.entities * baseline.frames() <= SMALL { &[0, 3, 10, 21, 35, 50, 67, 85] } else { &[15, 70] };
    let saves = shares.iter().map(|share| Restart::Loaded(baseline.first + frames * share / 100));
    let restarts: Vec<Restart> = [Restart::Replayed].into_iter().chain(saves).collect();
    restarts.iter().enumerate().find_map(|(nth, restart)| {
        baseline.progress.advance(100, nth, restarts.len());
        rerun(baseline, *restart)
    })
}

fn through_a_save(scene: &Scene, world: &World) -> Result<World> {
    let text = scene.with_state_of(world)?.to_text()?;
    Scene::read("the save", text, Spelling::default(), &scene.kinds)?.start()
}

fn rerun(baseline: &Baseline, restart: Restart) -> Option<Finding> {
    let original = baseline.world(if let Restart::Loaded(frame) = restart { frame } else { baseline.first });
    let start = match restart {
        Restart::Replayed => original.clone(),
        Restart::Loaded(frame) => match through_a_save(baseline.scene, &original) {
            Ok(world) => world,
            Err(error) => return Some(unloadable(frame, &error)),
        },
    };
    let mut world = start.clone();
    let differs = baseline.digests.iter().filter(|(frame, _)| *frame > start.frame()).find(|(frame, digest)| {
        while world.frame() < *frame && !baseline.progress.is_cancelled() {
            if baseline.journal.replay(&mut world, None) != Ok(true) {
                return true;
            }
        }
        !baseline.progress.is_cancelled() && world.digest() != *digest
    })?;
    let mut finding = locate(baseline, original, start, differs.0).unwrap_or_else(|| {
        Finding::new(FindingKind::Nondeterministic, differs.0, format!("frame {} ends differently", differs.0))
    });
    let (when, causes) = match restart {
        Restart::Replayed => (
            "when it is played again".to_owned(),
            "a static or shared variable, a wall clock, another random generator, or a hash map's order",
        ),
        Restart::Loaded(frame) => {
            (format!("after a save at frame {frame} is loaded"), "a field that serde skips, or a hash map's order")
        }
    };
    finding.message = format!("{} {when}", finding.message);
    finding.advice =
        format!("look for {causes}; keep all state in serde fields, and iterate over a `BTreeMap` or a `Vec`");
    Some(finding)
}

fn unloadable(frame: u64, error: &crate::Error) -> Finding {
    let mut finding =
        Finding::new(FindingKind::Nondeterministic, frame, format!("a save made at frame {frame} does not load again"));
    finding.details.push(error.message().into());
    finding.advice = "make each kind's `Deserialize` read what its `Serialize` writes".into();
    finding
}

/// Runs the two side by side, and names the first call that does something else.
fn locate(baseline: &Baseline, mut one: World, mut other: World, until: u64) -> Option<Finding> {
    if let Some(difference) = compare::differing_fields(&one, &other).next() {
        let mut finding = Finding::new(
            FindingKind::Nondeterministic,
            one.frame(),
            format!("`{}` is not the same", difference.field()),
        );
        finding.involve([&difference.owner]);
        finding.details.push(format!("Once loaded, {}.", difference.sentence()));
        finding.field = Some(difference.field());
        return Some(finding);
    }
    while one.frame() < until {
        let real_dt = baseline.journal.real_dt(one.frame() + 1)?;
        let (a, b) = (Traced::run(one, real_dt)?, Traced::run(other, real_dt)?);
        if let Some((first, second)) = a.calls.iter().zip(&b.calls).find(|(a, b)| !is_same(a, b)) {
            return Some(describe(&a, first, second));
        }
        (one, other) = (a.after, b.after);
        baseline.journal.apply_edits(&mut one);
        baseline.journal.apply_edits(&mut other);
    }
    None
}

fn is_same_write(a: &Write, b: &Write) -> bool {
    compare::same_field(a, b) && a.to == b.to
}

/// Here even the last bit of a float counts, since it can grow into anything.
fn is_same(a: &Call, b: &Call) -> bool {
    let writes_all_of =
        |a: &Call, b: &Call| b.writes.iter().all(|write| a.writes.iter().any(|own| is_same_write(own, write)));
    let in_order = a.writes.len() == b.writes.len() && a.writes.iter().zip(&b.writes).all(|(a, b)| is_same_write(a, b));
    let spawns = |call: &Call| {
        call.lives.iter().filter(|life| matches!(life, Life::Spawned(..))).cloned().collect::<Vec<Life>>()
    };
    a.actor().id == b.actor().id
        && (in_order || (writes_all_of(a, b) && writes_all_of(b, a)))
        && a.lives.len() == b.lives.len()
        && spawns(a) == spawns(b)
}

fn describe(traced: &Traced, first: &Call, second: &Call) -> Finding {
    let lone = |own: &'_ Call, other: &Call| {
        own.writes.iter().find(|write| !other.writes.iter().any(|o| is_same_write(o, write))).cloned()
    };
    let write = lone(first, second).or_else(|| lone(second, first));
    let what = write
        .as_ref()
        .map_or("spawns or kills differently".into(), |write| format!("gives `{}` another value", write.field()));
    let mut finding =
        Finding::new(FindingKind::Nondeterministic, traced.frame(), format!("`{}` {what}", first.actor().name));
    finding.involve([first.actor()].into_iter().chain(write.as_ref().map(|write| &write.owner)).chain([&first.task]));
    finding.details.push(format!(
        "In frame {}, {} is the first call to differ.",
        traced.frame(),
        trial::full_title(first)
    ));
    finding.calls = vec![first.index];
    if let Some(write) = write {
        let result = |call: &Call| {
            call.writes.iter().find(|own| compare::same_field(own, &write)).map_or(&write.from, |own| &own.to).clone()
        };
        let (one, other) = compare::tell_apart(&result(first), &result(second));
        finding.details.push(format!("`{}` is {one} in one run and {other} in the other.", write.field()));
        finding.place = write.line.and_then(|line| traced.after.place(line));
        finding.field = Some(write.field());
    }
    finding
}

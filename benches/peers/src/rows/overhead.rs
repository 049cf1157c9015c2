//! What the loop and its history add to a frame.

use serde::{Deserialize, Serialize};
use tickscope::{Cx, Entity, EntityOptions, Flow, Game, Scene, Task, TaskOptions, Tier};

use crate::patrol::{self, DT, Patrol};
use crate::race::{Race, verdict};
use crate::{Result, allocations};

#[derive(Clone, Serialize, Deserialize)]
struct Reader {
    x: f32,
}

impl Entity for Reader {
    fn fixed_update(&mut self, cx: &mut Cx) {
        self.x = cx.single::<Patrol>().map_or(0.0, |patrol| patrol.x) + cx.rand() + f32::from(cx.held("fire"));
    }
}

impl Task for Reader {
    fn run(&mut self, cx: &mut Cx) -> Flow {
        self.x = cx.iter::<Patrol>().map(|(_, patrol)| patrol.x).sum();
        Flow::Again
    }
}

/// Uses every way of being called: tiers, a task of one's own, fixed steps, double buffering, delays and intervals.
fn busy_game(stagger: bool) -> Result<Game> {
    let kinds = patrol::kinds().entity::<Reader>("Reader").task::<Reader>("ReaderTask");
    let mut scene = patrol::fill(Scene::new(&kinds), 1000, &EntityOptions::new())?;
    scene.tiers_mut().stagger = stagger;
    scene.add_double_buffer::<Patrol>()?;
    let (entity, task) = (EntityOptions::new, TaskOptions::new);
    for n in 0..100 {
        for (name, options) in
            [("m", entity().tier(Tier::Medium)), ("l", entity().tier(Tier::Low)), ("s", entity().sort(20))]
        {
            scene.add_entity(&format!("{name}{n}"), Reader { x: 0.0 }, &options)?;
        }
        let seconds = 0.05 + 0.002 * f64::from(n);
        for (name, options) in [("d", task().delay(seconds)), ("e", task().every(seconds)), ("f", task().fixed(true))] {
            scene.add_task(&format!("{name}{n}"), Reader { x: 0.0 }, &options)?;
        }
    }
    Ok(Game::new(&scene)?)
}

pub fn allocation() -> Result {
    const FRAMES: usize = 640;
    /// The recorder takes one in every 80 frames.
    const KEYFRAMES: usize = FRAMES / 80;
    let folder = tempfile::tempdir()?;
    let mut recorded = busy_game(false)?;
    recorded.record(folder.path().join("unused.ron"));
    println!("Frames that allocate, out of {FRAMES} after as many to warm up");
    let mut plain = [
        ("100000 patrols", patrol::game(100_000, &EntityOptions::new())?),
        ("tiers, tasks and steps", busy_game(false)?),
        ("the same, staggered", busy_game(true)?),
    ];
    let count = |game: &mut Game| -> Result<usize> {
        (0..FRAMES).try_for_each(|_| game.step(DT))?;
        (0..FRAMES).map(|_| Ok(usize::from(allocations::measure(|| Ok(game.step(DT)?))?.allocations > 0))).sum()
    };
    for (name, game) in &mut plain {
        let frames = count(game)?;
        println!("  {name:<32}{frames:8}      none: {}", verdict(frames == 0));
    }
    let frames = count(&mut recorded)?;
    println!(
        "  {:<32}{frames:8}      only the {KEYFRAMES} keyframes: {}",
        "the same, recorded",
        verdict(frames <= KEYFRAMES)
    );
    Ok(())
}

pub fn history() -> Result {
    const COUNT: usize = 10_000;
    /// Frames in one run of the work: enough to include many keyframes.
    const FRAMES: usize = 1800;
    let many = |mut game: Game| move || (0..FRAMES).try_for_each(|_| Ok(game.step(DT)?));
    let folder = tempfile::tempdir()?;
    let mut recorded = patrol::game(COUNT, &EntityOptions::new())?;
    recorded.record(folder.path().join("unused.ron"));
    Race::new(format!("A frame of {COUNT} patrolling entities, with keyframes and their thinning averaged in"), FRAMES)
        .rounds(21)
        .repeat("history on", many(recorded))
        .repeat("history off", many(patrol::game(COUNT, &EntityOptions::new())?))
        .at_most(1.1)
        .run()?;
    Ok(())
}

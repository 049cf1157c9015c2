//! The flight recorder on large states, each played flat out for a little over five minutes of game time.

use std::hint::black_box;
use std::time::Duration;

use cpu_time::ThreadTime;
use serde::{Deserialize, Serialize};
use tickscope::{Cx, Entity, EntityOptions, Game, Scene};

use crate::{Result, allocations, patrol};

const FRAMES: usize = 19_000;

/// With `ACTS`, it has an `update`, and so may have changed.
#[derive(Clone, Serialize, Deserialize)]
struct Level<const ACTS: bool> {
    tiles: Vec<u8>,
    #[serde(skip)]
    cache: Vec<u8>,
}

impl Entity for Level<false> {}

impl Entity for Level<true> {
    fn update(&mut self, cx: &mut Cx) {
        self.tiles[0] = cx.frame().to_le_bytes()[0];
        self.cache.resize(usize::from(self.tiles.len() == 1) << 23, 1);
    }
}

fn with_level<const ACTS: bool>(tiles: usize) -> Result<Game>
where
    Level<ACTS>: Entity,
{
    let kinds = patrol::kinds().entity::<Level<ACTS>>("Level");
    let mut scene = patrol::fill(Scene::new(&kinds), 100, &EntityOptions::new())?;
    scene.add_entity("level", Level::<ACTS> { tiles: vec![1; tiles], cache: Vec::new() }, &EntityOptions::new())?;
    Ok(Game::new(&scene)?)
}

/// Each frame's processor time on the game's thread, least first.
fn play(game: &mut Game, frames: usize) -> Result<Vec<Duration>> {
    let frame = |_| {
        let began = ThreadTime::now();
        game.step(1.0 / 60.0)?;
        Ok(began.elapsed())
    };
    let mut times = (0..frames).map(frame).collect::<Result<Vec<Duration>>>()?;
    times.sort();
    Ok(times)
}

/// `changing` is as large as what changes in the game.
fn row<T: Clone>(name: &str, mut game: Game, changing: &[T]) -> Result {
    let folder = tempfile::tempdir()?;
    let (path, usual) = (folder.path().join("run.ron"), play(&mut game, 99)?[49]);
    // They are kept, as the recorder's are, and so need fresh memory.
    let (began, mut worst) = (ThreadTime::now(), Duration::ZERO);
    let clones = black_box([(); 8].map(|()| changing.to_vec()));
    let clone = began.elapsed() / 8;
    drop(clones);
    let peak = allocations::peak_of_all_threads(|| {
        game.record(&path);
        worst = play(&mut game, FRAMES)?[FRAMES - 1];
        Ok(game.save_recording()?)
    })?;
    let count = |line: &str| line.strip_prefix("Frames(count: ")?.split(',').next()?.parse::<usize>().ok();
    let kept = std::fs::read_to_string(path)?.lines().filter_map(count).sum::<usize>() / 60;
    let [extra, clone] = [worst.saturating_sub(usual), clone].map(|time| time.as_secs_f64() * 1e3);
    println!("  {name:<32}{extra:8.2} ms{clone:8.2} ms{kept:6} s{:6} MB", peak >> 20);
    Ok(())
}

pub fn large_states() -> Result {
    println!(
        "Recording: the worst frame beyond a usual one; a plain clone of what changes; the time kept; peak memory"
    );
    row("a still map of 1 MB", with_level::<false>(1 << 20)?, &[0_u8; 0])?;
    row("a still map of 4 MB", with_level::<false>(4 << 20)?, &[0_u8; 0])?;
    row("a changing map of 4 MB", with_level::<true>(4 << 20)?, &vec![1_u8; 4 << 20])?;
    row("a skipped cache of 8 MB", with_level::<true>(1)?, &vec![1_u8; 8 << 20])?;
    let crowd: Vec<patrol::Patrol> = (0..300_000).map(patrol::Patrol::nth).collect();
    row("300,000 entities", patrol::game(crowd.len(), &EntityOptions::new())?, &crowd)
}

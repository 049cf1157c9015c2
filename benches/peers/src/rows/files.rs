//! Loading and saving a scene that lists every entity.

use tickscope::{EntityOptions, Game};

use crate::meter::cost;
use crate::race::{Race, verdict};
use crate::{Result, allocations, patrol};

const COUNTS: [usize; 2] = [100_000, 10_000];

pub fn load_and_save() -> Result {
    let (folder, kinds) = (tempfile::tempdir()?, patrol::kinds());
    let games = [patrol::game(COUNTS[0], &EntityOptions::new())?, patrol::game(COUNTS[1], &EntityOptions::new())?];
    let paths = COUNTS.map(|count| folder.path().join(format!("{count}.ron")));
    compare("Saving", |size| Ok(games[size].save(&paths[size])?))?;
    compare("Loading", |size| Ok(Game::load(&paths[size], &kinds).map(drop)?))
}

/// `work` is given an index into `COUNTS`.
fn compare(action: &str, work: impl Fn(usize) -> Result) -> Result {
    Race::new(format!("{action}, per entity"), COUNTS[0])
        .rounds(5)
        .once(&format!("{} entities", COUNTS[0]), || cost(|| work(0)))
        .items(COUNTS[1])
        .once(&format!("{} entities", COUNTS[1]), || cost(|| work(1)))
        .at_most(super::LINEAR)
        .run()?;
    let peak = |size: usize| allocations::measure(|| work(size)).map(|used| used.peak_bytes / COUNTS[size]);
    let (large, small) = (peak(0)?, peak(1)?);
    let ratio = large as f64 / small as f64;
    let met = verdict(ratio <= super::LINEAR);
    println!("  peak memory: {large} bytes against {small}      ratio {ratio:5.2}   at most {}: {met}", super::LINEAR);
    Ok(())
}

//! Keeps the best score in a file, and counts the game's starts in another. Neither is a bug.

use std::io::Write;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_reflect::Reflect;
use tickscope_bevy::ask;

use crate::game::Score;

#[derive(Resource, Reflect)]
struct Best {
    score: u32,
    /// When it was set, in nanoseconds of the computer's clock.
    stamp: u32,
}

/// This is called before the plugins are added, as games usually read their saves.
pub fn load(app: &mut App) {
    let starts = std::fs::File::options().create(true).append(true).open("starts.txt");
    starts.and_then(|mut file| writeln!(file, "started")).expect("a folder that can be written");
    let score = ask("best score", || std::fs::read_to_string("best.txt").ok()?.parse().ok());
    app.insert_resource(Best { score: score.unwrap_or(0), stamp: 0 }).register_type::<Best>();
    app.add_systems(Last, keep_the_best);
}

fn keep_the_best(score: Res<Score>, mut best: ResMut<Best>) {
    if score.0 > best.score {
        let stamp = ask("clock", || std::time::UNIX_EPOCH.elapsed().unwrap_or_default().subsec_nanos());
        *best = Best { score: score.0, stamp };
        std::fs::write("best.tmp", best.score.to_string()).expect("room for the save");
        std::fs::rename("best.tmp", "best.txt").expect("a save that can be replaced");
    }
}

//! Plays the game without a window.

use std::path::Path;

use tickscope::{Game, Scene};

/// Weaves and fires for `seconds`, at an uneven frame rate, and saves the recording to `path`.
pub fn play(level: &Scene, seconds: f64, path: &Path) -> Game {
    let mut game = Game::new(level).expect("the level starts");
    game.record(path);
    for dt in [0.016, 0.0172, 0.0165, 0.018, 0.0158].into_iter().cycle() {
        let time = game.time();
        if time >= seconds {
            break;
        }
        game.set_button("right", (time + 0.6) % 3.0 < 1.2);
        game.set_button("left", (time + 2.1) % 3.0 < 1.2);
        game.set_button("space", time % 4.0 > 0.3);
        game.step(dt).expect("the frame runs");
    }
    game.save_recording().expect("the recording is written");
    game
}

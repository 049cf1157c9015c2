//! The window and the loop, which are the game's own.

mod paint;

use std::process::ExitCode;

use arcade::Jolt;
use macroquad::prelude::{Conf, KeyCode, get_time, is_key_down, is_key_pressed, next_frame};
use tickscope::{Error, FrameLimiter, Game};

const RECORDING: &str = "arcade-recording.ron";

/// The names are those that the editor's viewport sends, so the game can be played there too.
const BUTTONS: [(&str, &[KeyCode]); 6] = [
    ("left", &[KeyCode::Left, KeyCode::A]),
    ("right", &[KeyCode::Right, KeyCode::D]),
    ("up", &[KeyCode::Up, KeyCode::W]),
    ("down", &[KeyCode::Down, KeyCode::S]),
    ("space", &[KeyCode::Space]),
    ("enter", &[KeyCode::Enter]),
];

fn main() -> ExitCode {
    if std::env::args_os().len() > 1 {
        return debugger();
    }
    let window = Conf {
        window_title: "Arcade".into(),
        window_width: 1280,
        window_height: 800,
        sample_count: 4,
        ..Conf::default()
    };
    macroquad::Window::from_config(window, async {
        if let Err(error) = play().await {
            eprintln!("arcade: {error}");
            std::process::exit(1);
        }
    });
    ExitCode::SUCCESS
}

#[cfg(feature = "cli")]
fn debugger() -> ExitCode {
    tickscope::main(arcade::kinds())
}

#[cfg(not(feature = "cli"))]
fn debugger() -> ExitCode {
    eprintln!("arcade: to open or check a file, build with `--features editor`");
    ExitCode::from(2)
}

async fn play() -> Result<(), Error> {
    let mut game = Game::new(&arcade::level(&arcade::kinds())?)?;
    game.record(RECORDING); // the flight recorder: written on F9, or if the game panics
    if cfg!(debug_assertions)
        && let Err(error) = game.listen()
    {
        eprintln!("arcade: `tickscope attach` will not find this game: {error}");
    }
    game.set_drawing(true);

    let mut limiter = FrameLimiter::new(120.0);
    let (mut paused, mut shake) = (false, 0.0_f32);
    let (mut notice, mut notice_until) = ("Arrows fly, space fires, P pauses, F9 saves a recording".to_owned(), 5.0);
    while !is_key_pressed(KeyCode::Escape) {
        for (button, keys) in BUTTONS {
            // A tap can begin and end within one frame.
            game.set_button(button, keys.iter().any(|key| is_key_down(*key) || is_key_pressed(*key)));
        }
        paused ^= is_key_pressed(KeyCode::P);
        game.set_time_scale(if paused { 0.0 } else { 1.0 })?;
        game.step(limiter.wait())?;

        if is_key_pressed(KeyCode::F9) {
            notice = save_recording(&game).unwrap_or_else(|error| error.to_string());
            notice_until = get_time() + 3.0;
            println!("{notice}");
        }
        shake = game.effects::<Jolt>().fold(paint::settle(shake), |shake, jolt| shake.max(jolt.0));
        paint::world(&game, shake);
        paint::hud(&game, paused, (get_time() < notice_until).then_some(&notice));
        next_frame().await;
    }
    Ok(())
}

fn save_recording(game: &Game) -> Result<String, Error> {
    game.save_recording()?;
    Ok(format!("Saved {RECORDING} at frame {}, hash {:016x}", game.frame(), game.hash()?))
}

//! The game plays, and its flight recorder keeps what happened.

mod pilot;

use std::panic::{self, AssertUnwindSafe};

use arcade::{Enemy, Player, Session};
use tickscope::Game;

#[test]
fn a_recording_replays_to_the_same_hash() {
    let (kinds, folder) = (arcade::kinds(), tempfile::tempdir().unwrap());
    let path = folder.path().join("played.ron");
    let played = pilot::play(&arcade::level(&kinds).unwrap(), 20.0, &path);
    assert!(played.single::<Session>().unwrap().score > 0);

    let replayed = Game::load(&path, &kinds).unwrap();
    assert_eq!(replayed.frame(), played.frame());
    assert_eq!(replayed.hash(), played.hash());
}

#[test]
fn a_panic_in_the_window_code_writes_the_recording() {
    let (kinds, folder) = (arcade::kinds(), tempfile::tempdir().unwrap());
    let path = folder.path().join("crash.ron");
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
        let mut game = Game::new(&arcade::level(&kinds).unwrap()).unwrap();
        game.record(&path);
        (0..100).for_each(|_| game.step(0.01).unwrap());
        panic!("the renderer is lost");
    }));
    assert!(outcome.is_err());
    assert_eq!(Game::load(&path, &kinds).unwrap().frame(), 100);
}

#[test]
fn a_player_who_does_nothing_loses_and_can_start_again() {
    let mut game = Game::new(&arcade::level(&arcade::kinds()).unwrap()).unwrap();
    (0..60 * 30).for_each(|_| game.step(1.0 / 60.0).unwrap());
    assert!(!game.single::<Player>().unwrap().is_flying());

    game.set_button("enter", true);
    game.step(1.0 / 60.0).unwrap();
    assert!(game.single::<Player>().unwrap().is_flying());
    assert_eq!(game.iter::<Enemy>().count(), 0);
}

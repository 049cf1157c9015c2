//! Attached games whose code reaches outside the game.

use std::cell::Cell;
use std::path::PathBuf;

use super::*;

thread_local!(static OWNS_THE_WINDOW: Cell<bool> = const { Cell::new(false) });

/// Like macroquad's, it works only on the thread that has opened the window.
#[inline(never)]
fn screen_width() -> f32 {
    assert!(OWNS_THE_WINDOW.get(), "this thread has no window");
    800.0
}

#[derive(Clone, Serialize, Deserialize)]
struct Ship {
    x: f32,
    asks: bool,
    log: Option<PathBuf>,
}

impl Entity for Ship {
    fn update(&mut self, cx: &mut Cx) {
        let width = if self.asks { crate::ask("width", screen_width) } else { screen_width() };
        self.x = (self.x + 32.0 * cx.dt()) % width;
        if let Some(log) = &self.log {
            let mut file = std::fs::File::options().create(true).append(true).open(log).unwrap();
            std::io::Write::write_all(&mut file, b".").unwrap();
        }
    }
}

fn attached_to(ship: Ship) -> Pair {
    OWNS_THE_WINDOW.set(true);
    let mut scene = Scene::new(&Kinds::new().entity::<Ship>("Ship"));
    scene.add_entity("ship", ship, &crate::EntityOptions::new()).unwrap();
    let mut pair = Pair::listening(Game::new(&scene).unwrap());
    (0..100).for_each(|_| pair.step());
    pair.attach().unwrap();
    pair
}

#[test]
fn a_game_that_cannot_be_replayed_runs_on_and_the_editor_names_the_call() {
    let mut pair = attached_to(Ship { x: 0.0, asks: false, log: None });
    pair.until(|pair| pair.snapshot().status.unreplayable.is_some());
    let advice = pair.snapshot().status.unreplayable.clone().unwrap();
    assert!(advice.contains(r#"`tickscope::ask("screen_width", || screen_width())`"#), "{advice}");

    let shown = pair.snapshot().position.moment.frame;
    pair.until(|pair| pair.snapshot().position.moment.frame > shown + 100);
    pair.ask(Command::Pause);
    pair.ask(Command::Run);
    let resumed = pair.game.frame();
    pair.until(|pair| pair.game.frame() > resumed + 200);
    assert!(!pair.is_paused() && pair.failures == 0);
}

#[test]
fn a_game_that_asks_is_followed_and_rewound() {
    let mut pair = attached_to(Ship { x: 0.0, asks: true, log: None });
    pair.play(100);
    pair.ask(Command::Seek(Moment::end_of(10)));
    assert_eq!((pair.game.single::<Ship>().unwrap().x, &pair.snapshot().status.unreplayable), (10.0, &None));
}

#[cfg(target_os = "linux")]
#[test]
fn only_the_game_writes_and_not_the_copy_that_the_editor_looks_at() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let mut pair = attached_to(Ship { x: 0.0, asks: true, log: Some(log.path().into()) });
    pair.play(50);
    pair.ask(Command::Pause);
    let frames_played = pair.game.frame();
    pair.ask(Command::Seek(Moment::end_of(10)));
    pair.ask(Command::Step(Unit::Call, Direction::Forward));
    assert_eq!(log.as_file().metadata().unwrap().len(), frames_played);
}

//! The editor, which has none of a game's kinds, on that game in another process.

use std::process::{Child, Command, Stdio};

use super::*;
use crate::attach;

const SOCKETS: &str = "TICKSCOPE_TEST_GAME_IN";

#[test]
#[ignore = "it is the game that the other tests start"]
fn the_game() {
    let Some(folder) = std::env::var_os(SOCKETS) else { return };
    let mut game = attach::tests::game();
    game.listen_in(folder.as_ref()).unwrap();
    while std::path::Path::new(&folder).exists() {
        game.step(1.0 / 32.0).unwrap();
        std::thread::sleep(Duration::from_millis(10));
    }
}

struct Game(Child);

impl Drop for Game {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

impl Window {
    fn start_a_game(&self) -> Game {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--exact", "editor::tests::attaching::the_game", "--ignored"]).env(SOCKETS, self.folder.path());
        Game(command.stdout(Stdio::null()).spawn().unwrap())
    }

    pub fn look_for_a_game(&mut self) {
        self.editor_mut().sockets = self.folder.path().into();
        self.click("File");
        self.click("Attach to a game");
    }

    fn is_live(&self) -> bool {
        self.editor().debugger.snapshot().is_some_and(|snapshot| snapshot.status.is_live)
    }

    fn games(&self) -> Vec<(u64, bool)> {
        let games = attach::list(self.folder.path(), None).unwrap().into_iter().flatten();
        games.map(|game| (game.status.frame, game.status.paused)).collect()
    }
}

#[test]
fn a_running_game_is_inspected_mended_and_attached_again_after_it_dies() {
    let mut window = Window::on("Scene()");
    window.look_for_a_game();
    assert!(window.shows("Waiting for a game"));
    let game = window.start_a_game();
    window.until(|window| window.is_live() && window.frame() > 20 && window.shows("Task follow"));
    window.click("Pause");
    assert_eq!(window.x_of("runner") - window.x_of("camera"), 1.0);

    window.click("Check now");
    window.click("Apply");
    window.step_frames(1);
    assert_eq!(window.x_of("camera") - window.x_of("runner"), 0.0);
    window.click("runner.gait");
    window.harness.query_all_by_label("Run").last().unwrap().click();
    window.settle();
    assert_eq!(window.field("gait").to_string(), "Run(0.0)");

    window.enter("Go to frame", "7");
    window.until(|window| window.games() == [(7, true)]);
    window.click("Break when runner.x changes");
    drop(game);
    window.until(|window| window.shows("The game has ended"));
    assert_eq!((window.frame(), window.shows("Entity camera")), (7, true));

    let _game = window.start_a_game();
    window.until(|window| window.editor().debugger.snapshot().is_some_and(|snapshot| snapshot.status.hit.is_some()));
    window.settle();
    assert_eq!(
        (window.selected(), window.shows("The game has ended"), window.games().len()),
        (Some("runner"), false, 1)
    );
}

#[test]
fn an_attached_game_offers_no_saving_or_renaming_of_its_scene_but_a_finding_can_be_silenced() {
    let mut window = Window::on("Scene()");
    window.look_for_a_game();
    let _game = window.start_a_game();
    window.until(|window| window.is_live() && window.frame() > 20);
    window.click("Pause");
    for (menu, absent) in [("File", "Save scene"), ("Edit", "Rename…")] {
        window.click(menu);
        assert!(!window.shows(absent), "{absent}");
        window.tap(Key::Escape);
    }
    window.click("Check now");
    window.click("Intended…");
    window.enter("Reason", "it trails on purpose");
    window.click("Check now");
    assert!(window.shows("1 finding allowed"));
}

#[test]
fn with_several_games_listening_one_is_chosen() {
    let mut window = Window::on("Scene()");
    let games = [window.start_a_game(), window.start_a_game()];
    window.until(|window| window.games().len() == 2);
    window.look_for_a_game();
    let label = format!("process {}", games[1].0.id());
    window.until(|window| window.shows(&label));
    window.harness.run_steps(3);
    window.harness.get_by_label_contains(&label).click();
    window.until(Window::is_live);
    assert!(window.editor().document.title.ends_with(&format!("({})", games[1].0.id())));
}

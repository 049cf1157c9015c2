//! The command `play`, on our own loop and on plain functions. This program is also each game, started as a child. Its
//! "window" is standard output.
#![allow(clippy::unwrap_used)]

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tickscope::debugger::{self, Debugger, EditGroup, EditScope, Moment};
use tickscope::engine_api::{Edit, Value};
use tickscope::{Canvas, Cx, Entity, EntityOptions, Game, Kinds, Scene, Shape, attach};

const ROLE: &str = "TICKSCOPE_TEST_ROLE";
const DT: f64 = 1.0 / 60.0;

/// Moves by 1 in each frame in which `right` is held, however long that is.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Walker {
    x: f32,
}

impl Walker {
    fn walk(&mut self, right: bool) {
        self.x += f32::from(right);
        assert!(self.x < 50.0, "off the edge");
    }
}

impl Entity for Walker {
    fn update(&mut self, cx: &mut Cx) {
        self.walk(cx.held("right"));
    }

    fn draw(&self, canvas: &mut Canvas) {
        canvas.image([self.x, 0.0], [1.0, 1.0], "walker.png");
    }
}

/// Runs a game for as many frames as its argument says, and shows and saves where the walker is after each. Live, `right` is
/// held from the eleventh frame on.
fn game(role: &str) {
    let mut step: Box<dyn FnMut(bool) -> Option<f32>> = if role == "plain" {
        let walk = |walker: &mut Walker, right: &bool, _: f32| walker.walk(*right);
        let mut game = tickscope::watch(Walker::default()).update(walk).start().unwrap();
        Box::new(move |right| game.step(DT, right).ok().map(|()| game.state().x))
    } else {
        let mut scene = Scene::new(&Kinds::new().entity::<Walker>("Walker"));
        scene.add_entity("walker", Walker::default(), &EntityOptions::new()).unwrap();
        let mut game = Game::new(&scene).unwrap();
        game.record("run.ron");
        game.set_drawing(true);
        Box::new(move |right| {
            game.set_button("right", right);
            game.step(DT).and_then(|()| game.save_recording()).ok()?;
            game.shapes().find_map(|shape| if let Shape::Image { center, .. } = shape { Some(center[0]) } else { None })
        })
    };
    let frames: u32 = std::env::args().nth(1).unwrap().parse().unwrap();
    for x in (0..frames).map_while(|frame| step(frame >= 10 && !tickscope::is_replay())) {
        println!("{x}");
        std::fs::write("best.txt", x.to_string()).unwrap();
        if frames > 100 {
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}

fn start(folder: &Path, role: &str, command: &str, frames: u32) -> Command {
    let mut game = Command::new(std::env::current_exe().unwrap());
    game.arg(frames.to_string()).current_dir(folder).env(ROLE, role).env("TICKSCOPE", command);
    game.env("TICKSCOPE_SOCKETS", folder.join("sockets"));
    game
}

/// What the window shows in each frame, and what is said.
fn shown(folder: &Path, role: &str, command: &str, frames: u32) -> (Vec<f32>, String) {
    let output = start(folder, role, command, frames).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{command}: {said}");
    (output.stdout.lines().map(|line| line.unwrap().parse().unwrap()).collect(), said)
}

fn a_recording_plays_as_it_was_played_and_changes_nothing(folder: &Path, role: &str) {
    let (played, _) = shown(folder, role, "record run.ron", 40);
    std::fs::write(folder.join("best.txt"), "900").unwrap();
    let files = || ["run.ron", "best.txt"].map(|name| std::fs::read(folder.join(name)).unwrap());
    let before = files();
    let (replayed, said) = shown(folder, role, "play run.ron", 45);
    assert_eq!((&replayed[..40], &replayed[40..]), (&played[..], &[30.0; 5][..]));
    assert!(said.contains("ends here, at frame 40") && !said.contains("departs"), "{said}");
    assert!(files() == before);
}

fn a_path_is_written_as_the_users_of_each_system_write_it(folder: &Path, role: &str) {
    let file = folder.join("My Game's plays").join("first run.ron");
    std::fs::create_dir(file.parent().unwrap()).unwrap();
    let path = file.display();
    let (played, _) = shown(folder, role, "record run.ron", 20);
    std::fs::rename(folder.join("run.ron"), &file).unwrap();
    // The second is what cmd makes of `set TICKSCOPE="play …"`.
    let on_windows = [format!("play {path} --from 0"), format!("\"play {path}\"")];
    for command in on_windows.into_iter().filter(|_| cfg!(windows)).chain([format!("play \"{path}\"")]) {
        assert_eq!(shown(folder, role, &command, 20).0, played, "{command}");
    }
}

fn at_another_rate_it_takes_as_long_and_shows_the_bug(folder: &Path, role: &str) {
    shown(folder, role, "record run.ron", 40);
    let (slower, _) = shown(folder, role, "play run.ron --fps 30", 45);
    assert_eq!([slower[9], slower[20], slower[21], slower[44]], [0.0, 6.0, 6.0, 15.0]);
    assert_eq!(shown(folder, role, "play run.ron --from 0.5", 1).0, [21.0]);
}

fn a_crash_stays_at_the_frame_before_it(folder: &Path, role: &str) {
    assert_eq!(shown(folder, role, "record run.ron", 80).0.len(), 59);
    let (replayed, said) = shown(folder, role, "play run.ron", 80);
    assert_eq!((replayed.len(), replayed[79]), (80, 49.0));
    assert!(said.contains("stays at frame 59") && said.contains("off the edge"), "{said}");
}

fn the_editor_moves_the_window(folder: &Path, role: &str) {
    shown(folder, role, "record run.ron", 40);
    let mut game =
        start(folder, role, "play run.ron", 30_000).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut window = BufReader::new(game.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(window.any(|x| x == "30"));
    let listening = || attach::list(&folder.join("sockets"), None).unwrap().pop().unwrap().unwrap();
    let mut editor = Debugger::new(attach::connect(&listening().socket, || {}).unwrap().1);
    let mut after = |command: debugger::Command, wanted: &str| {
        editor.send(command);
        assert!(window.by_ref().inspect(|_| drop(editor.poll())).any(|x| x == wanted), "it never showed {wanted}");
    };
    after(debugger::Command::Seek(Moment::end_of(17)), "7");
    assert_eq!((listening().status.frame, listening().status.paused), (17, true));
    after(debugger::Command::Step(debugger::Unit::Frame, debugger::Direction::Back), "6");
    let (name, path) = if role == "plain" { ("x", "") } else { ("walker", "x") };
    let what_if = Edit::SetField { name: name.into(), path: path.into(), value: Value::F32(-100.0) };
    after(debugger::Command::Change(EditGroup::new("a change", vec![what_if], EditScope::Run)), "-100");
    after(debugger::Command::Seek(Moment::end_of(40)), "-76");
    drop(editor);
    assert!(window.any(|x| x == "30"), "without the editor, the recording is shown again");
    game.kill().unwrap();
    game.wait().unwrap();
}

fn main() {
    if let Ok(role) = std::env::var(ROLE) {
        return game(&role);
    }
    let tests = [
        a_recording_plays_as_it_was_played_and_changes_nothing,
        a_path_is_written_as_the_users_of_each_system_write_it,
        at_another_rate_it_takes_as_long_and_shows_the_bug,
        a_crash_stays_at_the_frame_before_it,
        the_editor_moves_the_window,
    ];
    for (test, role) in tests.into_iter().flat_map(|test| [(test, "loop"), (test, "plain")]) {
        test(tempfile::tempdir().unwrap().path(), role);
    }
    println!("play: ok");
}

//! Games that hang, overflow, abort and are killed. This program is also each of those games, started as a child.
#![allow(clippy::unwrap_used)]

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tickscope::{Cx, Entity, EntityOptions, Game, Kinds, Scene};

const ROLE: &str = "TICKSCOPE_TEST_ROLE";

#[derive(Clone, Serialize, Deserialize)]
struct Mortal {
    x: f32,
    /// What it does in frame 30.
    fate: String,
}

fn descend(depth: u64) -> u64 {
    if depth == u64::MAX { 0 } else { std::hint::black_box(descend(std::hint::black_box([depth; 64])[0] + 1)) }
}

fn meet(fate: &str) {
    match fate {
        "abort" => std::process::abort(),
        "exit" => std::process::exit(3),
        "overflow" => _ = descend(0),
        "hang" => loop {
            std::thread::park();
        },
        _ => {}
    }
}

impl Entity for Mortal {
    fn update(&mut self, cx: &mut Cx) {
        self.x += cx.axis("stick") * cx.dt();
        if cx.pressed("die") {
            meet("abort");
        }
        if cx.frame() == 30 {
            meet(&self.fate);
        }
    }
}

fn kinds() -> Kinds {
    Kinds::new().entity::<Mortal>("Mortal")
}

fn scene(fate: &str) -> Scene {
    let mut scene = Scene::new(&kinds());
    scene.add_entity("hero", Mortal { x: 0.0, fate: fate.into() }, &EntityOptions::new()).unwrap();
    scene
}

fn played(record: Option<&str>) -> Game {
    let mut game = Game::new(&scene("")).unwrap();
    record.inspect(|path| game.record(path));
    for frame in 0..200_u8 {
        game.set_axis("stick", f32::from(frame / 7));
        game.step(0.01).unwrap();
        std::thread::sleep(Duration::from_millis(record.map_or(0, |_| 1)));
    }
    game
}

fn await_file(path: &str, frame: u64) {
    while !Game::load(path, &kinds()).is_ok_and(|game| game.frame() == frame) {
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn play_and_die(fate: &str) {
    let _game = played(Some("run.ron"));
    await_file("run.ron.partial", 200);
    eprintln!("played");
    meet(fate);
}

fn started(frames: u64) -> Game {
    let mut game = Game::new(&scene("")).unwrap();
    game.record("run.ron");
    (0..frames).for_each(|_| game.step(0.01).unwrap());
    game
}

fn restart_and_abort() {
    let mut game = started(10);
    await_file("run.ron.partial", game.frame());
    game = started(20);
    await_file("run.ron.partial", game.frame());
    eprintln!("played");
    meet("abort");
}

/// Plays, and meets the fate that standard input then gives.
fn play_until_told(frames: u64, partial: &str) {
    let _game = started(frames);
    await_file(partial, frames);
    eprintln!("played");
    meet(std::io::stdin().lines().next().unwrap().unwrap().as_str());
}

/// Starts a child, and reads its standard error up to the first line that holds `awaited`.
fn until(folder: &Path, role: &str, arguments: &[&str], awaited: &str) -> (Child, String) {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(arguments).env(ROLE, role).current_dir(folder);
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut said, mut errors) = (String::new(), BufReader::new(child.stderr.as_mut().unwrap()));
    while !said.contains(awaited) {
        assert!(errors.read_line(&mut said).unwrap() > 0, "{role} {arguments:?} never said {awaited:?}: {said}");
    }
    (child, said)
}

fn the_recording_survives_any_death() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str| folder.path().join(name);
    let crashes = ["run.ron.crashed", "run.ron.2.crashed", "run.ron.3.crashed", "run.ron.4.crashed"];
    for (nth, fate) in ["abort", "exit", "overflow", "hang", "none"].into_iter().enumerate() {
        let (mut child, said) = until(folder.path(), fate, &[], "played");
        assert!(if nth == 0 { !said.contains("crashed") } else { said.contains(crashes[nth - 1]) }, "{fate}: {said}");
        // Wine ends only the thread whose stack has overflowed.
        if fate == "hang" || (fate == "overflow" && cfg!(windows)) {
            let _ = child.kill();
        }
        child.wait().unwrap();
        assert_eq!(file("run.ron.partial").exists(), fate != "none");
    }
    for crash in crashes {
        assert_eq!(Game::load(file(crash), &kinds()).unwrap().hash(), played(None).hash(), "{crash}");
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), crashes.len());
}

fn last_frame(folder: &Path, file: &str) -> u64 {
    Game::load(folder.join(file), &kinds()).unwrap().frame()
}

fn a_restarted_level_takes_over_the_partial_file() {
    let folder = tempfile::tempdir().unwrap();
    let (mut child, said) = until(folder.path(), "restart", &[], "played");
    child.wait().unwrap();
    assert_eq!((said.as_str(), last_frame(folder.path(), "run.ron.partial")), ("played\n", 20));
}

fn of_two_games_on_one_path_the_one_that_aborts_is_kept() {
    for (fates, aborted_frames) in [(["none", "abort"], 20), (["abort", "none"], 10)] {
        let folder = tempfile::tempdir().unwrap();
        let games = ["first", "second"].map(|role| until(folder.path(), role, &[], "played").0);
        for (mut game, fate) in games.into_iter().zip(fates) {
            writeln!(game.stdin.as_mut().unwrap(), "{fate}").unwrap();
            game.wait().unwrap();
        }
        until(folder.path(), "none", &[], "played").0.wait().unwrap();
        assert_eq!(last_frame(folder.path(), "run.ron.crashed"), aborted_frames);
        assert!(!folder.path().join("run.ron.2.crashed").exists());
    }
}

fn the_press_that_aborts_a_game_is_in_its_recording() {
    let folder = tempfile::tempdir().unwrap();
    until(folder.path(), "press", &[], "played").0.wait().unwrap();
    assert_eq!(last_frame(folder.path(), "run.ron.partial"), 15);
    assert!(std::fs::read_to_string(folder.path().join("run.ron.partial")).unwrap().contains("\"die\""));
}

fn a_folder_that_cannot_be_written_is_told_of_at_once() {
    let folder = tempfile::tempdir().unwrap();
    let (mut child, said) = until(folder.path(), "nowhere", &[], "recording");
    assert!(said.replace('\\', "/").contains("missing/run.ron") && child.wait().unwrap().success(), "{said}");
}

fn the_commands_name_the_call_that_hangs_or_overflows() {
    let folder = tempfile::tempdir().unwrap();
    let fates = [("hang", "has not returned"), ("overflow", "overflowed the stack or")];
    for (fate, words) in fates.into_iter().take(if cfg!(unix) { 2 } else { 1 }) {
        scene(fate).save(folder.path().join("s.ron")).unwrap();
        for command in ["run", "check"] {
            let (mut child, said) = until(folder.path(), "main", &[command, "s.ron"], words);
            assert!(said.contains("frame 30 ") && said.contains("Mortal `hero`"), "{said}");
            if fate == "hang" {
                child.kill().unwrap();
            }
            assert_eq!(child.wait().unwrap().code() == Some(1), fate == "overflow" || cfg!(windows));
        }
    }
}

fn main() -> ExitCode {
    match std::env::var(ROLE).as_deref() {
        Ok("main") => return tickscope::main(kinds()),
        Ok("nowhere") => {
            Game::new(&scene("")).unwrap().record("missing/run.ron");
            eprintln!("recording");
        }
        Ok("restart") => restart_and_abort(),
        Ok("first") => play_until_told(10, "run.ron.partial"),
        Ok("second") => play_until_told(20, "run.ron.2.partial"),
        Ok("press") => {
            let mut game = started(10);
            // Once a frame has been added to the file, that is known to be open.
            await_file("run.ron.partial", 10);
            game.step(0.01).unwrap();
            await_file("run.ron.partial", 11);
            eprintln!("played");
            (0..4).for_each(|_| game.step(0.01).unwrap());
            game.set_button("die", true);
            game.step(0.01).unwrap();
        }
        Ok(fate) => play_and_die(fate),
        Err(_) => {
            the_recording_survives_any_death();
            a_restarted_level_takes_over_the_partial_file();
            of_two_games_on_one_path_the_one_that_aborts_is_kept();
            the_press_that_aborts_a_game_is_in_its_recording();
            a_folder_that_cannot_be_written_is_told_of_at_once();
            the_commands_name_the_call_that_hangs_or_overflows();
            println!("deaths: ok");
        }
    }
    ExitCode::SUCCESS
}

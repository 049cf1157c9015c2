//! Games that hang, overflow, abort and are killed. This program is also each of those games, started as a child.
#![allow(clippy::unwrap_used)]

use std::io::{BufRead, BufReader};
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

fn play_and_die(fate: &str) {
    let _game = played(Some("run.ron"));
    while !Game::load("run.ron.partial", &kinds()).is_ok_and(|game| game.frame() == 200) {
        std::thread::sleep(Duration::from_millis(10));
    }
    eprintln!("played");
    meet(fate);
}

/// Starts a child, and reads its standard error up to the first line that holds `awaited`.
fn until(folder: &Path, role: &str, arguments: &[&str], awaited: &str) -> (Child, String) {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let mut child = command.args(arguments).env(ROLE, role).current_dir(folder).stderr(Stdio::piped()).spawn().unwrap();
    let (mut said, mut errors) = (String::new(), BufReader::new(child.stderr.as_mut().unwrap()));
    while !said.contains(awaited) {
        assert!(errors.read_line(&mut said).unwrap() > 0, "{role} {arguments:?} never said {awaited:?}: {said}");
    }
    (child, said)
}

fn the_recording_survives_any_death() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str| folder.path().join(name);
    for (nth, fate) in ["abort", "exit", "overflow", "hang", "none"].into_iter().enumerate() {
        let (mut child, said) = until(folder.path(), fate, &[], "played");
        assert_eq!((said.contains("run.ron.crashed"), file("run.ron.crashed").exists()), (nth > 0, nth > 0), "{fate}");
        if fate == "hang" {
            child.kill().unwrap();
        }
        child.wait().unwrap();
        let left = if fate == "none" { "run.ron.crashed" } else { "run.ron.partial" };
        assert_eq!(Game::load(file(left), &kinds()).unwrap().hash(), played(None).hash(), "{fate}");
    }
    assert!(!file("run.ron.partial").exists() && !file("run.ron").exists());
}

fn a_folder_that_cannot_be_written_is_told_of_at_once() {
    let folder = tempfile::tempdir().unwrap();
    let (mut child, said) = until(folder.path(), "nowhere", &[], "recording");
    assert!(said.contains("missing/run.ron") && child.wait().unwrap().success(), "{said}");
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
        Ok(fate) => play_and_die(fate),
        Err(_) => {
            the_recording_survives_any_death();
            a_folder_that_cannot_be_written_is_told_of_at_once();
            the_commands_name_the_call_that_hangs_or_overflows();
            println!("deaths: ok");
        }
    }
    ExitCode::SUCCESS
}

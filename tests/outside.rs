//! Games that write files, send packets, start programs and read from outside. This program is also their `tickscope`.
#![allow(clippy::unwrap_used)]

use std::fs::{self, File};
use std::io::{Read, Seek, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::path::Path;
use std::process::{Command, ExitCode, Output};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use serde::{Deserialize, Serialize};
use tickscope::{Cx, Entity, EntityOptions, Game, Kinds, Scene, ask, is_replay};

const ROLE: &str = "TICKSCOPE_TEST_ROLE";
const DT: f64 = 1.0 / 60.0;

/// Saves its score in the usual ways, in the current folder, and insists that they work.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Saver {
    seconds: f32,
    fails_in_frame: Option<u64>,
}

impl Entity for Saver {
    fn update(&mut self, cx: &mut Cx) {
        self.seconds += cx.dt();
        assert_ne!(self.fails_in_frame, Some(cx.frame()));
        if !cx.pressed("save") {
            return;
        }
        fs::create_dir_all("saves/slot").unwrap();
        let mut draft = File::create("best.tmp").unwrap();
        write!(draft, "19").unwrap();
        draft.sync_all().unwrap();
        fs::rename("best.tmp", "best.txt").unwrap();
        fs::copy("best.txt", "best.bak").unwrap();
        let _ = fs::remove_file("autosave.txt");

        let mut both_ways = File::options().read(true).write(true).open("name.txt").unwrap();
        let mut name = String::new();
        both_ways.read_to_string(&mut name).unwrap();
        assert!(name.starts_with("Ada"), "{name:?}");
        both_ways.write_all(b"!").unwrap();
        both_ways.rewind().unwrap();
        assert_eq!(std::io::read_to_string(both_ways).unwrap(), name + "!");
        std::thread::spawn(|| fs::write("from-a-thread.txt", "x").unwrap()).join().unwrap();
    }
}

/// The live game has opened these, so a replay in its process can reach them.
static LOG: OnceLock<File> = OnceLock::new();
static SOCKET: OnceLock<UdpSocket> = OnceLock::new();

#[derive(Clone, Serialize, Deserialize)]
struct Sender {
    server_port: u16,
}

impl Entity for Sender {
    fn update(&mut self, cx: &mut Cx) {
        if cx.pressed("save") {
            LOG.get().unwrap().write_all(b"line\n").unwrap();
            SOCKET.get().unwrap().send(b"score").unwrap();
            let _ = SOCKET.get().unwrap().recv(&mut [0; 8]);
            assert_eq!(TcpStream::connect(("127.0.0.1", self.server_port)).is_err(), is_replay());
            assert_eq!(
                Command::new(std::env::current_exe().unwrap()).env(ROLE, "touch").status().is_err(),
                is_replay()
            );
        }
    }
}

static QUESTIONS_RUN: AtomicU32 = AtomicU32::new(0);

/// Walks along a window whose width changes, and now and then takes a number from outside.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Asker {
    x: f32,
    width: u32,
    tickets: Vec<u32>,
}

impl Entity for Asker {
    fn update(&mut self, cx: &mut Cx) {
        let next = || QUESTIONS_RUN.fetch_add(1, Ordering::Relaxed);
        self.width = ask("width", || 800 + next() / 100);
        self.x += cx.dt();
        if cx.pressed("save") {
            self.tickets.extend([ask("ticket", next), ask("ticket", next)]);
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Quitter;

impl Entity for Quitter {
    fn update(&mut self, _: &mut Cx) {
        std::process::exit(0);
    }
}

fn kinds() -> Kinds {
    let kinds = Kinds::new().entity::<Saver>("Saver").entity::<Sender>("Sender");
    kinds.entity::<Asker>("Asker").entity::<Quitter>("Quitter")
}

fn scene_of(entity: impl Entity) -> Scene {
    let mut scene = Scene::new(&kinds());
    scene.add_entity("it", entity, &EntityOptions::new()).unwrap();
    scene.hold("save", 0.1, 0.2).unwrap();
    scene
}

fn tickscope(arguments: &str) -> Output {
    Command::new(std::env::current_exe().unwrap()).env(ROLE, "main").args(arguments.split(' ')).output().unwrap()
}

fn read(path: &str) -> String {
    fs::read_to_string(path).unwrap()
}

/// Leaves the folder as a player with a better score would.
fn restore_the_players_files() {
    for made in ["best.bak", "from-a-thread.txt"] {
        let _ = fs::remove_file(made);
    }
    let _ = fs::remove_dir_all("saves");
    for (path, text) in [("best.txt", "900"), ("autosave.txt", "level 7"), ("name.txt", "Ada")] {
        fs::write(path, text).unwrap();
    }
}

#[track_caller]
fn assert_the_players_files_are_untouched() {
    assert_eq!(["best.txt", "autosave.txt", "name.txt"].map(read), ["900", "level 7", "Ada"]);
    for made in ["saves", "best.tmp", "best.bak", "from-a-thread.txt"] {
        assert!(!Path::new(made).exists(), "{made}");
    }
}

fn commands_that_replay_leave_files_alone_and_write_their_own() {
    restore_the_players_files();
    scene_of(Saver::default()).save("scene.ron").unwrap();
    assert!(tickscope("run scene.ron --record run.ron").status.success());
    assert_eq!([read("best.txt"), read("name.txt")], ["19", "Ada!"], "a first run is live play");

    restore_the_players_files();
    let commands = [
        "check scene.ron --fix fixed.ron",
        "check run.ron --explore",
        "run run.ron --save save.ron",
        "run run.ron --fps 30",
        "trace scene.ron",
        "why run.ron it.seconds",
    ];
    for command in commands {
        let output = tickscope(command);
        assert!(output.status.success(), "{command}: {output:?}");
        assert_the_players_files_are_untouched();
    }
    assert!(read("fixed.ron").contains("Saver") && read("save.ron").contains("Saver"));
}

fn the_library_replays_without_writing_and_the_thread_plays_on_live() {
    restore_the_players_files();
    let scene = scene_of(Saver { fails_in_frame: Some(30), ..Saver::default() });
    let mut game = Game::new(&scene).unwrap();
    game.record("run.ron");
    (0..29).for_each(|_| game.step(DT).unwrap());
    game.save_recording().unwrap();
    assert_eq!(read("best.txt"), "19");

    restore_the_players_files();
    assert_eq!(Game::load("run.ron", &kinds()).unwrap().frame(), 29);
    assert!(tickscope::check(&scene_of(Saver::default()), 1.0).unwrap().findings().is_empty());
    assert!(game.step(DT).is_err());
    assert_eq!(game.frame(), 29, "the rollback has replayed the frame that saves");
    assert_the_players_files_are_untouched();
    assert!(!is_replay());
}

fn a_replay_sends_nothing_and_starts_no_program() {
    let (peer, server) = (UdpSocket::bind("127.0.0.1:0").unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    let socket = SOCKET.get_or_init(|| UdpSocket::bind("127.0.0.1:0").unwrap());
    socket.connect(peer.local_addr().unwrap()).unwrap();
    LOG.get_or_init(|| File::create("log.txt").unwrap());
    peer.send_to(b"hello", socket.local_addr().unwrap()).unwrap();
    peer.set_nonblocking(true).unwrap();
    server.set_nonblocking(true).unwrap();

    let scene = scene_of(Sender { server_port: server.local_addr().unwrap().port() });
    assert!(tickscope::check(&scene, 1.0).unwrap().findings().is_empty());
    assert!(peer.recv(&mut [0; 8]).is_err() && server.accept().is_err());
    assert!(read("log.txt").is_empty() && !Path::new("started").exists());

    // The live game would wait for ever if a replay had taken its packet.
    assert_eq!(socket.peek(&mut [0; 8]).unwrap(), 5);
    let mut game = Game::new(&scene).unwrap();
    (0..30).for_each(|_| game.step(DT).unwrap());
    assert!(peer.recv(&mut [0; 8]).is_ok() && server.accept().is_ok());
    assert!(read("log.txt") == "line\n" && Path::new("started").exists());
}

fn a_replay_gets_the_answers_of_live_play_and_asks_nothing() {
    let mut game = Game::new(&scene_of(Asker::default())).unwrap();
    (0..3).for_each(|_| game.step(DT).unwrap());
    // By now the width is steady, so only the starting state of the recording has it.
    game.record("run.ron");
    (0..240).for_each(|_| game.step(DT).unwrap());
    game.save_recording().unwrap();
    let played = game.single::<Asker>().unwrap().clone();
    assert!(played.width == 802 && played.tickets[1] == played.tickets[0] + 1);

    let questions_run = QUESTIONS_RUN.load(Ordering::Relaxed);
    assert_eq!(Game::load("run.ron", &kinds()).unwrap().hash().unwrap(), game.hash().unwrap());
    let report = tickscope::check_file("run.ron", &kinds()).unwrap();
    assert!(report.findings().is_empty() && report.untested().is_empty(), "{report}");
    assert_eq!(QUESTIONS_RUN.load(Ordering::Relaxed), questions_run);

    let faster: serde_json::Value = serde_json::from_slice(&tickscope("run run.ron --fps 144 --json").stdout).unwrap();
    let state = &faster["entities"][0]["state"];
    assert_eq!((&state["width"], &state["tickets"]), (&802.into(), &played.tickets.into()));
}

fn a_scene_that_asks_is_checked_with_its_first_answers() {
    let report = tickscope::check(&scene_of(Asker::default()), 2.0).unwrap();
    assert!(report.findings().is_empty() && report.untested().is_empty(), "{report}");
}

fn a_game_that_exits_in_a_replay_does_not_pass_its_check() {
    scene_of(Quitter).save("scene.ron").unwrap();
    let output = tickscope("check scene.ron");
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("ended the process"), "{output:?}");
}

fn main() -> ExitCode {
    match std::env::var(ROLE).as_deref() {
        Ok("touch") => return ExitCode::from(u8::from(fs::write("started", "").is_err())),
        Ok(_) => return tickscope::main(kinds()),
        Err(_) => {}
    }
    let tests: [fn(); 6] = [
        a_replay_gets_the_answers_of_live_play_and_asks_nothing,
        a_scene_that_asks_is_checked_with_its_first_answers,
        commands_that_replay_leave_files_alone_and_write_their_own,
        the_library_replays_without_writing_and_the_thread_plays_on_live,
        a_replay_sends_nothing_and_starts_no_program,
        a_game_that_exits_in_a_replay_does_not_pass_its_check,
    ];
    for test in &tests {
        let folder = tempfile::tempdir().unwrap();
        std::env::set_current_dir(&folder).unwrap();
        test();
    }
    println!("{} passed, 0 failed", tests.len());
    ExitCode::SUCCESS
}

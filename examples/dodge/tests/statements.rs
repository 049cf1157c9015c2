//! `why`, `check` and `debug` on Rust code, which must give the exact lines. These tests are in this package because it is
//! built as a user's game is: unoptimised, with line tables. The program starts itself as the game.
//!
//! `cargo test --test statements -- bench` times a lookup in a game of 10,000 entities.

use std::io::Write;
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use tickscope::{Cx, Entity, Kinds};

#[derive(Clone, Default, Serialize, Deserialize)]
struct Missile {
    x: f32,
    y: f32,
    fuel: u32,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct World {
    missiles: Vec<Missile>,
    heights: Vec<f32>,
}

#[derive(Serialize, Deserialize)]
struct Input {
    pointer: [f64; 2],
}

fn burn(missile: &mut Missile) {
    missile.fuel = missile.fuel.saturating_sub(1); // burns
}

fn steer(missile: &mut Missile, dt: f32) {
    missile.x += 300.0 * dt; // flies
    missile.x += 0.5; // drifts
    missile.x -= 20.0 * dt; // drags
}

fn fly(world: &mut World, _: &Input, dt: f32) {
    world.missiles.retain(|missile| missile.y < 1.0);
    for missile in &mut world.missiles {
        steer(missile, dt); // steers
    }
    world.missiles.iter_mut().for_each(|missile| missile.y += dt); // climbs
    world.heights[1] += dt; // rises
}

impl Entity for Missile {
    fn update(&mut self, cx: &mut Cx) {
        steer(self, cx.dt()); // updates
    }

    fn fixed_update(&mut self, _: &mut Cx) {
        burn(self); // steps
    }
}

/// The game of plain functions. Its first missile is removed in frame 7.
fn play(missiles: u16) {
    let missile = |nth: u16| Missile { x: 100.0 * f32::from(nth), y: if nth == 0 { 0.91 } else { -50.0 }, fuel: 0 };
    let world = World { missiles: (0..missiles).map(missile).collect(), heights: vec![0.0; 3] };
    let mut game = tickscope::watch(world).update(fly).start().unwrap();
    (0..120).for_each(|_| game.step(1.0 / 60.0, Input { pointer: [0.0; 2] }).unwrap());
}

/// The number of the line that ends in this comment, as a place has it.
fn line(comment: &str) -> String {
    let index = include_str!("statements.rs").lines().position(|line| line.ends_with(&format!("// {comment}")));
    format!("statements.rs:{}", index.unwrap() + 1)
}

struct Game {
    /// `kinds`, or the number of missiles in the game of plain functions.
    sort: &'static str,
    folder: tempfile::TempDir,
}

impl Game {
    fn new(sort: &'static str) -> Self {
        let game = Self { sort, folder: tempfile::tempdir().unwrap() };
        if sort == "kinds" {
            let scene = r#"(entities: [(name: "missile", kind: "Missile", state: (x: 0, y: 0, fuel: 900))])"#;
            std::fs::write(game.folder.path().join("run.ron"), scene).unwrap();
        } else {
            game.run("record run.ron", "");
        }
        game
    }

    fn run(&self, command: &str, typed: &str) -> String {
        let mut program = Command::new(std::env::current_exe().unwrap());
        program.env("GAME", self.sort).env("TICKSCOPE", command).args(command.split(' ')).current_dir(&self.folder);
        let mut child = program.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(typed.as_bytes()).unwrap();
        String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap()
    }

    fn json(&self, command: &str) -> Json {
        serde_json::from_str(&self.run(&format!("{command} --json"), "")).unwrap()
    }

    /// The field's last write must be made by statements on these lines, each followed by its callers.
    #[track_caller]
    fn assert_written_at(&self, field: &str, expected: &[&[&str]]) -> Json {
        let write = self.json(&format!("why run.ron {field} --limit 1"))["writes"][0].take();
        let statements = write["statements"].as_array().unwrap_or_else(|| panic!("{field}: {write}"));
        let lines = |statement: &Json| -> Vec<String> {
            let places = [&statement["place"]].into_iter().chain(statement["callers"].as_array().unwrap());
            places
                .map(|place| place.as_str().unwrap().rsplit_once(':').unwrap().0.rsplit('/').next().unwrap().into())
                .collect()
        };
        let expected: Vec<Vec<String>> = expected.iter().map(|own| own.iter().copied().map(line).collect()).collect();
        assert_eq!(statements.iter().map(lines).collect::<Vec<_>>(), expected, "{field}");
        assert_eq!(statements.last().unwrap()["value"], write["to"]);
        write
    }

    fn assert_that_check_blames_the_line_without_dt(&self) {
        let report = self.run("check run.ron", "");
        let place = report.lines().find(|own| own.starts_with("  --> ")).unwrap_or_else(|| panic!("{report}"));
        assert!(
            place.contains(&format!("{}:", line("drifts"))) && report.contains("|     missile.x += 0.5;"),
            "{report}"
        );
    }

    fn assert_that_gdb_stops_in(&self, call: &str, function: &str) {
        let session = self.run(&format!("debug run.ron {call} --frame 30"), "backtrace 1\nquit\n");
        assert!(
            session.split_once("#0").is_some_and(|(_, top)| top.contains(function) && top.contains("statements.rs")),
            "{session}"
        );
    }
}

fn test() {
    let plain = Game::new("5");
    let steering: [&[&str]; 3] = [&["flies", "steers"], &["drifts", "steers"], &["drags", "steers"]];
    let write = plain.assert_written_at("missiles.3.x", &steering);
    let value = |nth: usize| write["statements"][nth]["value"].as_f64().unwrap();
    assert!((value(1) - value(0) - 0.5).abs() < 1e-3, "{write}");
    plain.assert_written_at("missiles.3.x --frames 7", &steering);
    plain.assert_written_at("missiles.3.y", &[&["climbs", "climbs"]]);
    plain.assert_written_at("heights.1", &[&["rises"]]);
    plain.assert_that_check_blames_the_line_without_dt();

    let kinds = Game::new("kinds");
    kinds.assert_written_at("missile.x", &[&["flies", "updates"], &["drifts", "updates"], &["drags", "updates"]]);
    kinds.assert_written_at("missile.fuel", &[&["burns", "steps"]]);
    kinds.assert_that_check_blames_the_line_without_dt();

    plain.assert_that_gdb_stops_in("fly", "fly");
    kinds.assert_that_gdb_stops_in("missile", "::update");
    kinds.assert_that_gdb_stops_in("missile --step 1", "::fixed_update");
}

fn bench() {
    let game = Game::new("10000");
    let seconds = |command: &str| {
        let once = |_| {
            let began = Instant::now();
            game.run(command, "");
            began.elapsed().as_secs_f64()
        };
        (0..2).map(once).fold(f64::MAX, f64::min)
    };
    let why = |limit: u32| seconds(&format!("why run.ron missiles.5000.x --frames 2 --limit {limit}"));
    let (lookup, check) = (why(1) - why(0), seconds("check run.ron --seconds 0.5"));
    println!("a lookup takes {lookup:.2} s, which is {:.3} of a check with one finding ({check:.1} s)", lookup / check);
}

fn main() -> ExitCode {
    match std::env::var("GAME").as_deref() {
        Ok("kinds") => return tickscope::main(Kinds::new().entity::<Missile>("Missile")),
        Ok(missiles) => play(missiles.parse().unwrap()),
        Err(_) if !cfg!(all(target_os = "linux", target_arch = "x86_64")) => println!("skipped on this system"),
        Err(_) if std::env::args().any(|word| word == "bench") => bench(),
        Err(_) => test(),
    }
    ExitCode::SUCCESS
}

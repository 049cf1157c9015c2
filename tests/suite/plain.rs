//! Games of plain functions, through `tickscope::watch` and the commands in `TICKSCOPE`.

#[path = "plain_games.rs"]
mod games;

use std::process::Command;

use games::{Input, World};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

const FRAMES: u32 = 240;

/// The game's `main`, which the other tests run in a process of its own.
#[test]
#[ignore = "the other tests start it"]
fn plain_game_main() {
    let Ok(fault) = std::env::var("FAULT") else { return };
    let mut game = games::game(&fault).start().unwrap();
    for frame in 0..FRAMES {
        if game.step(1.0 / 60.0, games::input(frame)).is_err() {
            break;
        }
    }
}

/// A recorded play.
struct Play {
    fault: &'static str,
    folder: tempfile::TempDir,
}

impl Play {
    fn of(fault: &'static str) -> Self {
        let play = Self { fault, folder: tempfile::tempdir().unwrap() };
        assert_eq!(play.command("record FILE").0, Some(0));
        play
    }

    /// The exit status, and what was printed.
    fn command(&self, command: &str) -> (Option<i32>, String) {
        let file = format!("'{}'", self.folder.path().join("run.ron").display());
        let mut game = Command::new(std::env::current_exe().unwrap());
        game.args(["plain_game_main", "--ignored", "--nocapture", "--quiet"]).env("FAULT", self.fault);
        let output =
            game.env("TICKSCOPE", command.replace("FILE", &file)).env_remove("RUST_BACKTRACE").output().unwrap();
        (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }

    fn json(&self, command: &str) -> Json {
        let (_, text) = self.command(&format!("{command} --json"));
        let start = text.find('{').unwrap_or_else(|| panic!("{text}"));
        serde_json::Deserializer::from_str(&text[start..]).into_iter().next().unwrap().unwrap()
    }

    fn report(&self) -> tickscope::Report {
        games::game(self.fault).check(self.folder.path().join("run.ron")).unwrap()
    }

    #[track_caller]
    fn only_finding(&self) -> tickscope::Finding {
        let report = self.report();
        assert_eq!(report.findings().len(), 1, "{report}");
        report.findings()[0].clone()
    }
}

/// The line of `plain_games.rs` that holds `text`.
fn line_with(text: &str) -> String {
    let number = include_str!("plain_games.rs").lines().position(|line| line.contains(text)).unwrap() + 1;
    format!("plain_games.rs:{number}")
}

#[test]
fn the_game_does_what_its_functions_do_when_called_by_hand() {
    let (mut game, mut world) = (games::game("").start().unwrap(), games::world(""));
    for frame in 0..FRAMES {
        let input = games::input(frame);
        for function in [games::remember, games::walk, games::camera, games::count_jumps, games::fly, games::sparkle] {
            function(&mut world, &input, 1.0 / 60.0);
        }
        game.step(1.0 / 60.0, input).unwrap();
        assert_eq!(game.state(), &world, "frame {frame}");
    }
}

#[test]
fn any_input_reaches_the_functions_as_it_was_given() {
    #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
    struct Odd {
        click: Option<(f32, f32)>,
        keys: Vec<games::Order>,
        typed: String,
        large: u64,
        slot: u8,
        far: f64,
        pads: [bool; 2],
    }
    let keys = vec![games::Order::Wait, games::Order::Attack(games::Point { x: 0.1, y: -2.0 })];
    let odd = Odd {
        click: Some((3.5, 0.1)),
        keys,
        typed: "a=\"é\"".into(),
        large: u64::MAX,
        slot: 3,
        far: f64::INFINITY,
        pads: [false, true],
    };
    let mut game = tickscope::watch(Odd::default())
        .update(|seen: &mut Odd, input: &Odd, _| *seen = input.clone())
        .start()
        .unwrap();
    let moved = Odd { click: Some((4.0, 0.2)), ..odd.clone() };
    for input in [Odd::default(), odd.clone(), moved, Odd::default(), odd, Odd::default()] {
        game.step(0.01, input.clone()).unwrap();
        assert_eq!(game.state(), &input);
    }
}

#[test]
fn a_press_reaches_one_fixed_step_at_any_frame_rate() {
    for fps in [17, 30, 60, 144, 500] {
        let mut game = tickscope::watch(World::default()).fixed_update(games::count_jumps).start().unwrap();
        for frame in 0..=4 * fps {
            game.step(1.0 / f64::from(fps), Input { jump: frame % fps == 3, ..Input::default() }).unwrap();
        }
        assert_eq!(game.state().jumps, 4, "{fps} fps");
    }
}

#[test]
fn a_correct_game_has_no_findings() {
    for luck in ["", "asks"] {
        let report = Play::of(luck).report();
        assert!(report.findings().is_empty() && report.hints().is_empty(), "{report}");
    }
}

#[test]
fn at_another_frame_rate_holds_last_presses_come_once_and_movements_add_up() {
    let play = Play::of("");
    let ending = |fps: u32| {
        ["player.x", "heading", "jumps", "orders"]
            .map(|field| play.json(&format!("why FILE {field} --limit 1 --fps {fps}"))["value"].as_f64().unwrap())
    };
    let played = ending(60);
    assert_eq!(played[2..], [5.0, 6.0]);
    for fps in [20, 47, 240] {
        let [x, heading, jumps, orders] = ending(fps);
        assert!((x - played[0]).abs() < 15.0 && (heading - played[1]).abs() < 1e-3, "{fps} fps: {x}, {heading}");
        assert_eq!([jumps, orders], played[2..], "{fps} fps");
    }
}

#[test]
fn one_bug_in_a_list_is_one_finding_at_its_function() {
    let finding = Play::of("no-dt").only_finding();
    assert_eq!(finding.cause(), Some("missing-dt"));
    assert!(finding.field().unwrap().starts_with("missiles.") && finding.field().unwrap().ends_with(".position.y"));
    // Without line tables, the place is that of the function.
    let expected = if finding.to_string().contains("approximate") { "pub fn fly" } else { "missile.speed * step" };
    assert!(finding.to_string().contains(&line_with(expected)), "{finding}");
}

#[test]
fn dt_on_a_movement_and_a_chance_per_frame_are_found() {
    for (fault, cause) in [
        ("dt-on-the-mouse", "dt-on-a-distance"),
        ("chance", "chance-per-frame"),
        ("asks for a chance", "chance-per-frame"),
    ] {
        assert_eq!(Play::of(fault).only_finding().cause(), Some(cause), "{fault}");
    }
}

#[test]
fn a_fix_says_which_line_to_move_and_the_old_recording_then_passes() {
    let play = Play::of("late-camera");
    let finding = play.only_finding();
    let list = line_with("game.update(camera).update(walk)");
    let fix = finding.fix().unwrap();
    assert!(
        fix.starts_with("move `.update(camera)`") && fix.contains("just below `.update(walk)`") && fix.contains(&list),
        "{fix}"
    );
    let report = Play { fault: "", ..play }.report();
    assert!(report.findings().is_empty(), "{report}");
}

#[test]
fn a_field_that_is_one_number_or_a_duration_is_checked_like_any_other() {
    let late = Play::of("late-compass").only_finding();
    assert_eq!((late.kind(), late.field()), (tickscope::FindingKind::StaleRead, Some("heading")), "{late}");
    let fuse = Play::of("fuse").only_finding();
    assert_eq!((fuse.cause(), fuse.field()), (Some("missing-dt"), Some("fuse")), "{fuse}");
}

#[test]
fn a_direct_call_to_a_shared_generator_gets_the_line_to_write() {
    let finding = Play::of("shared-generator").only_finding().to_string();
    assert!(finding.contains("`shake`") && finding.contains(&line_with("camera.y = rand::gen_range")), "{finding}");
    assert!(finding.contains(r#"tickscope::ask("gen_range", || rand::gen_range(-1.0, 1.0))"#), "{finding}");
}

#[test]
fn an_item_keeps_its_name_when_earlier_ones_are_removed() {
    let why = Play::of("").json("why FILE missiles.2.position.y");
    assert_eq!((&why["spawned"]["frame"], &why["killed"]["task"]), (&46.into(), &"fly".into()), "{why}");
    let writes = why["writes"].as_array().unwrap();
    let step = |write: &Json| write["to"].as_f64().unwrap() - write["from"].as_f64().unwrap();
    assert!(writes.len() > 85 && writes.iter().all(|write| (step(write) - 200.0 / 60.0).abs() < 1e-3), "{why}");
}

#[test]
fn the_bot_plays_the_games_own_input() {
    let (status, text) = Play::of("").command("check --explore --seconds 2");
    assert!(status == Some(0) && text.contains("spawns of `missiles`"), "{text}");
    let (status, text) = Play::of("no-dt").command("check --explore --seconds 2");
    assert!(status == Some(1) && text.contains("dt is missing"), "{text}");
}

#[test]
fn a_crash_is_recorded_and_is_not_put_down_to_the_replay() {
    let (status, text) = Play::of("crash").command("check FILE");
    assert!(status == Some(1) && text.contains("task `walk`: panicked: fell over") && !text.contains("ask("), "{text}");
}

#[test]
fn a_field_that_the_input_lacks_is_refused() {
    let error = games::game("").movement("lok").start().unwrap_err().to_string();
    assert!(error.contains("`lok`") && error.contains("`look`"), "{error}");
}

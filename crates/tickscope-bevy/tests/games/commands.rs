use serde_json::{Value as Json, json};

use crate::support::{Game, has, list, text};

fn state<'a>(ending: &'a Json, name: &str) -> &'a Json {
    &list(&ending["entities"]).iter().find(|entity| entity["name"] == name).expect("that entity")["state"]
}

#[test]
fn recording_leaves_the_game_as_it_is_and_a_replay_ends_in_its_state() {
    let game = Game::with("");
    let plain = game.command("").env_remove("TICKSCOPE").output().unwrap();
    assert_eq!(std::fs::read_dir(&game.folder).unwrap().count(), 0);
    assert_eq!([text(&plain.stdout), text(&game.run("record run.ron").stdout)], ["The score is 44.\n"; 2]);
    let ending = game.json("run run.ron");
    assert_eq!(
        (&ending["frame"], &ending["departure"], state(&ending, "Score")),
        (&json!(150), &Json::Null, &json!([44]))
    );
    // A process with a thread of its own cannot be forked.
    assert_eq!(game.changed("thread").json("run run.ron"), ending);
}

#[test]
fn unseeded_random_numbers_differ_between_plays_and_repeat_in_replays() {
    let sparks = [(); 2].map(|()| {
        let ending = Game::recorded("").json("run run.ron");
        assert_eq!(ending["departure"], Json::Null);
        state(&ending, "Spark#6")["Transform"]["translation"].clone()
    });
    assert_ne!(sparks[0], sparks[1]);
}

#[test]
fn a_departure_names_the_first_system_to_differ() {
    for (game, system) in [(Game::recorded("clock"), "bob_cloud"), (Game::recorded("").changed("pet"), "call_pet")] {
        let warning = text(&game.run("run run.ron").stderr);
        assert!(warning.contains("`Transform.translation`"), "{warning}");
        assert!(warning.contains("departs") && warning.contains(&format!("`{system}` is the first")), "{warning}");
    }
}

#[test]
fn trace_and_why_name_systems_fields_and_lines() {
    let game = Game::recorded("");
    let frame = game.json("trace run.ron --from 0.5 --frames 1");
    let moved = list(&frame["calls"]).iter().find(|call| call["task"] == "move_player").unwrap();
    assert_eq!(moved["writes"][0]["field"], "player.Transform.translation.x");
    let why = game.json("why run.ron Score.0 --limit 2");
    // The second is an observer's write.
    let writes: Vec<_> = list(&why["writes"]).iter().map(|write| (&write["task"], &write["to"])).collect();
    assert_eq!(writes, [(&json!("count_score"), &json!(44)), (&json!("collect_coins"), &json!(34))]);
    let unseen = text(&game.run("why run.ron player.Leap --limit 1").stdout);
    assert!(unseen.contains("fall (step 1)  written") && unseen.contains("examples/coin_run/game.rs:"), "{unseen}");
    assert_eq!(game.json("why run.ron Coin#2")["killed"]["task"], "collect_coins");
}

#[test]
fn a_replay_can_go_at_another_rate() {
    let game = Game::recorded("cloud");
    let cloud = |fps: u32| {
        state(&game.json(&format!("run run.ron --fps {fps}")), "cloud")["Transform"]["translation"]["x"]
            .as_f64()
            .unwrap()
    };
    assert!((cloud(120) / cloud(30) - 4.0).abs() < 0.2);
}

#[test]
fn a_recording_of_each_version_still_replays() {
    let game = Game::with("");
    for recording in [include_str!("version1.ron"), include_str!("version2.ron")] {
        std::fs::write(game.folder.path().join("old.ron"), recording).unwrap();
        let ending = game.json("run old.ron");
        assert_eq!((&ending["departure"], state(&ending, "Score")), (&Json::Null, &json!([44])));
    }
}

#[test]
fn bad_input_is_status_2_with_the_cause() {
    let game = Game::recorded("");
    let cases = [
        ("chek run.ron", "check"),
        ("run rnu.ron", "run.ron"),
        ("check 'run.ron", "quote"),
        ("check --seconds -1", "seconds"),
        ("check --allow stale:x", "stale-read"),
        ("why run.ron playr.Transform", "did you mean `player`?"),
        ("why run.ron player.Transform.x", "has no field"),
    ];
    for (command, cause) in cases {
        let output = game.run(command);
        assert!(
            output.status.code() == Some(2) && has(&text(&output.stderr).into(), cause),
            "{command}: {}",
            text(&output.stderr)
        );
    }
}

#[test]
fn record_replaces_a_file_of_another_sort_only_by_force() {
    let game = Game::with("");
    let path = game.folder.path().join("run.ron");
    for content in ["Scene()", "Recording(version: 2)\nScene()\nEnd\n", "Notes on the BevyRecording format"] {
        std::fs::write(&path, content).unwrap();
        let output = game.run("record run.ron");
        assert!(output.status.code() == Some(2) && text(&output.stderr).contains("--force"), "{output:?}");
        assert_eq!((text(&output.stdout), std::fs::read_to_string(&path).unwrap()), (String::new(), content.into()));
    }
    for command in ["record run.ron --force", "record run.ron"] {
        assert!(game.run(command).status.success(), "{command}");
    }
    assert_eq!(game.json("run run.ron")["frame"], 150);
}

#[test]
#[ignore = "it takes minutes; `.ci/slow` runs it"]
fn the_bot_finds_a_bug_that_needs_input_and_a_small_recording_shows_it() {
    let game = Game::with("camera-declared");
    let explored = game.json("check --seconds 0.5 --explore --repro small.ron");
    assert_eq!(explored["findings"][0]["finding"], "stale-read");
    assert!(has(&explored["findings"][0]["details"], "The bot's play shows it"));
    assert_eq!(game.json("check small.ron")["findings"][0]["finding"], "stale-read");
    let small = std::fs::read_to_string(game.folder.path().join("small.ron")).unwrap();
    assert!(small.matches("Frame(").count() < 30 && small.contains("KeyboardInput"), "{small}");
}

#[test]
fn from_counts_game_time() {
    let game = Game::with("");
    // The third frame takes ten seconds, of which the game counts a quarter of one.
    let frames = ["Frame(ns:0)\nFrame(ns:50000000)\nFrame(ns:10000000000)\n", &"Frame(ns:50000000)\n".repeat(20)];
    std::fs::write(game.folder.path().join("run.ron"), format!("BevyRecording(version:1,seed:7)\n{}", frames.concat()))
        .unwrap();
    assert_eq!(game.json("trace run.ron --from 1.19 --frames 1")["frame"], 22);
    assert!(has(&game.json("check run.ron --from 1.19")["tried"], "2 frames"));
}

#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn why_gives_the_statement_and_gdb_stops_in_the_system() {
    let game = Game::recorded("");
    let source = include_str!("../../examples/coin_run/game.rs");
    let line =
        source.lines().position(|line| line.contains("camera.translation.x = player.translation.x")).unwrap() + 1;
    let write = &game.json("why run.ron camera.Transform.translation.x --limit 1")["writes"][0];
    assert!(has(&write["statements"][0]["place"], &format!("coin_run/game.rs:{line}:")), "{write}");
    assert_eq!(write["statements"][0]["value"], write["to"]);

    if std::process::Command::new("gdb").arg("--version").output().is_ok() {
        let recording = game.folder.path().join("run.ron");
        let mut debug = game.command(&format!("debug '{}' follow_player --frame 30", recording.display()));
        let session = text(&debug.current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap().stdout);
        let stop = session.split_once("Continuing.").unwrap_or_default().1;
        assert!(stop.contains("follow_player") && stop.contains("game.rs:"), "{session}");
    }
}

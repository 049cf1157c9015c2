//! Flags, output and exit statuses.

use std::io::Read;
use std::path::PathBuf;
use std::process::Stdio;

use serde_json::json;

use crate::support::{Scratch, call, list, program, project, read, run, trace};

const MOVER: &str = "fn update(dt) { this.x += dt; }";

#[test]
fn flags_take_numbers_as_people_type_them() {
    let scratch = Scratch::new();
    let scene = scratch.script(MOVER, "x: 0.0");
    let time = |flags: &[&str]| {
        let flags: Vec<&dyn AsRef<std::ffi::OsStr>> = flags.iter().map(|flag| flag as _).collect();
        call("run", &scene, "--json", &flags).json(0)["time"].as_f64().unwrap()
    };
    assert_eq!(time(&[]), 1.0);
    assert_eq!(time(&["--frames", " 2.0 ", "--fps", "62,5"]), 0.032);
    assert_eq!(time(&["--frames", "2", "--dts", " 1 / 50 , 0.03, "]), 0.05);
    assert_eq!(time(&["--frames", "2", "--dts", "0,02; 0,03"]), 0.05);
    assert_eq!(time(&["--frames", "97", "--fps", "97"]), 1.0);
    for (flags, cause) in [
        ("--dts 0,5", "could be one dt or two"),
        ("--dts -1", "must be from 0"),
        ("--dts 1/0", "divides by zero"),
        ("--fps 0", "a rate must be"),
        ("--fps NaN", "a rate must be"),
        ("--frames 1,000", "could mean 1000 or 1.000"),
        ("--frames -3", "whole number"),
        ("--fps 30 --dts 1", "cannot be used with"),
    ] {
        call("run", &scene, flags, &[]).fails_with(2, &[cause]);
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let scene = project("tests/contract/scenes/camera_lag.ron");
    let mut command = program();
    command.arg("trace").arg(scene).args(["--frames", "100000000"]).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0));
}

#[test]
fn findings_keep_their_exit_status_when_nobody_reads_them() {
    let mut command = program();
    command.arg("check").arg(project("tests/contract/scenes/camera_lag.ron")).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    drop(child.stdout.take());
    assert_eq!(child.wait().unwrap().code(), Some(1));
}

#[test]
fn a_run_that_fails_can_still_be_recorded_and_asked_about() {
    let scratch = Scratch::new();
    let scene = scratch.script(r#"fn update(dt) { this.x += 1; if this.x == 30 { throw "boom"; } }"#, "x: 0");
    let recording = scratch.path("r.ron");
    call("run", &scene, "--record", &[&recording]).fails_with(1, &["frame 30", "boom"]);
    let why = call("why", &recording, "it.x --json --limit 1", &[]);
    why.fails_with(1, &["frame 30", "boom"]);
    assert_eq!((&why.json(1)["value"], list(&why.json(1)["writes"]).len()), (&json!(29), 1));
    assert!(call("check", &recording, "--json", &[]).json(1)["error"].as_str().unwrap().contains("boom"));
}

#[test]
fn odd_names_survive_files_and_json_and_send_no_control_codes() {
    let scratch = Scratch::new();
    let (written, name) = (r#""a \"b\"\n\u{1b}[2J\u{9b}東\u{202e}""#, "a \"b\"\n\u{1b}[2J\u{9b}東\u{202e}");
    let script = r#"r"fn update(dt) { this.x += 1.0; print(me()); }""#;
    let scene = scratch.file(
        "s.ron",
        format!("(scripts: {{{written}: {script}}}, entities: [(name: {written}, kind: {written}, state: (x: 0.0))])"),
    );
    let (save, recording, field) = (scratch.path("save.ron"), scratch.path("recording.ron"), format!("{name}.x"));
    let mut outputs = vec![call("run", &scene, "--save", &[&save, &"--record", &recording])];
    for json in ["", "--json"] {
        outputs.extend(["run", "trace", "check"].map(|command| call(command, &save, json, &[])));
        outputs.extend([call("why", &recording, json, &[&field]), call("why", &save, json, &[&format!("{field}y")])]);
    }
    for ran in outputs {
        assert!(![&ran.out, &ran.err].iter().any(|text| text.contains(['\u{1b}', '\u{9b}', '\u{202e}'])), "{ran:?}");
    }
    assert_eq!(run(&save, "")["entities"][0]["name"], name);
    assert_eq!(run(&recording, "")["entities"][0]["kind"], name);
}

#[test]
fn json_spells_out_what_it_has_no_number_for() {
    let scratch = Scratch::new();
    let result = run(&scratch.script("fn update(dt) { this.self = me(); }", "a: NaN, b: inf, c: -inf, d: None"), "");
    let state = json!({ "a": "NaN", "b": "inf", "c": "-inf", "d": null, "self": { "entity": "it" } });
    assert_eq!(result["entities"][0]["state"], state);
}

#[test]
fn why_follows_a_field_back_to_its_spawn_and_names_the_killer() {
    let scene = project("tests/contract/scenes/kept_handle.ron");
    let why = call("why", &scene, "tower#1.hp --json", &[]).json(0);
    assert_eq!((list(&why["writes"]).len(), &why["value"]), (50, &json!(null)));
    assert_eq!(
        [&why["spawned"]["frame"], &why["killed"]["frame"], &why["killed"]["entity"]],
        [&json!(1), &json!(50), &json!("tower")]
    );
    call("why", &scene, "tower.hit", &[]).fails_with(2, &["did you mean `hits`"]);
    call("why", &scene, "tower#1.hpp", &[]).fails_with(2, &["did you mean `hp`"]);
    call("why", &scene, "towr.hits", &[]).fails_with(2, &["did you mean `tower`"]);
}

#[test]
fn trace_lists_nested_writes_spawns_and_kills() {
    let scratch = Scratch::new();
    let code =
        r#"fn update(dt) { if frame() == 1 { this.pos.y = 2; this.list[1] = 7; kill(add_entity("It", #{})); } }"#;
    let frames = trace(&scratch.script(code, "pos: (x: 0, y: 0), list: [1, 2]"), "--frames 1");
    let call = list(&frames[0]["calls"]).iter().find(|call| call["entity"] == "it").unwrap();
    assert_eq!(
        call["writes"],
        json!([{ "field": "it.pos.y", "from": 0, "to": 2 }, { "field": "it.list.1", "from": 2, "to": 7 }])
    );
    assert_eq!([&call["spawned"], &call["killed"]], [&json!(["it#1"]); 2]);
}

#[test]
fn check_goes_on_past_a_faulty_file_and_exits_with_the_worst() {
    let scenes =
        ["camera_lag", "missing", "camera_lag_fixed"].map(|name| project(&format!("tests/contract/scenes/{name}.ron")));
    let ran = call("check", &scenes[0], "--json --seconds 0,5", &[&scenes[1], &scenes[2]]);
    ran.fails_with(2, &["cannot read", "missing.ron"]);
    assert_eq!(ran.lines(2).iter().map(|line| list(&line["findings"]).len()).collect::<Vec<_>>(), [1, 0]);
}

#[test]
#[cfg(all(feature = "editor", target_os = "linux"))]
fn without_a_display_the_editor_points_to_the_commands() {
    let mut command = program();
    let output =
        command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").env_remove("WAYLAND_SOCKET").output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(2) && message.contains("display") && message.contains("check"), "{output:?}");
}

#[test]
fn why_knows_the_fields_of_what_lived_for_less_than_a_frame() {
    let scratch = Scratch::new();
    let scene = scratch.script("fn update(dt) { if frame() == 2 { kill(add_entity(`It`, #{ hp: 1 })); } }", "");
    assert_eq!(call("why", &scene, "it#1.hp --json", &[]).json(0)["killed"]["frame"], 2);
    call("why", &scene, "it#1.ph", &[]).fails_with(2, &["did you mean `hp`"]);
}

#[test]
fn a_mistyped_command_or_file_gets_the_nearest_one() {
    let scratch = Scratch::new();
    call("chek", &scratch.file("level.ron", "()"), "", &[]).fails_with(2, &["did you mean `check`"]);
    for name in ["level", "levle.ron"] {
        call("run", &scratch.path(name), "", &[]).fails_with(2, &["did you mean", "level.ron?"]);
    }
}

#[test]
fn reports_name_the_handles_in_a_list_and_count_a_long_one() {
    let scratch = Scratch::new();
    let ran = call("run", &scratch.script("fn update(dt) { this.seen = [me(), 1.0 / 3.0]; }", ""), "", &[]);
    assert!(ran.out.contains("(seen: [<it>, 0.333333])"), "{ran:?}");
    let ran = call("why", &scratch.script("fn update(dt) { this.log.push(dt); }", "log: []"), "it.log --limit 1", &[]);
    assert!(ran.out.contains("… (59 items) -> [") && ran.out.contains("… (60 items)"), "{ran:?}");
}

#[test]
fn people_read_a_spawned_entitys_kind_first_and_programs_its_plain_name() {
    let scratch = Scratch::new();
    let scene = scratch.file(
        "s.ron",
        r#"(entities: [(name: "waves", kind: "Waves")], scripts: {
            "Waves": "fn update(dt) { if frame() == 1 { this.rock = add_entity(`Rock`, #{ x: 0 }); } }",
            "Rock": "fn update(dt) { this.x += 1; print(me()); if this.x == 2 { kill(me()); } }",
        })"#,
    );
    let said = |scene, command, flags, parts: &[&str]| {
        let ran = call(command, scene, flags, &[]);
        assert!(parts.iter().all(|part| ran.out.contains(part) || ran.err.contains(part)), "{ran:?}");
    };
    said(
        &scene,
        "run",
        "--frames 2",
        &["  Rock   waves#1  (x: 1)", "<Rock waves#1>", "[frame 2, Rock waves#1] waves#1"],
    );
    let lines = ["spawned Rock waves#1\n", "> Rock waves#1\n", " Rock waves#1.x: 0 -> 1", "killed Rock waves#1\n"];
    said(&scene, "trace", "--frames 3", &lines);
    said(&scene, "why", "waves#1.x", &["Rock waves#1.x is gone", "entityUpdate > Rock waves#1  1 -> 2"]);
    said(&scene, "why", "waves#1.y", &["Rock `waves#1` has no field"]);
    assert!(!call("trace", &scene, "--json", &[]).out.contains("Rock"));
    let faulty = scratch.file("faulty.ron", read(&scene).replace("print(me())", "print(this.y)"));
    said(&faulty, "run", "", &["update of Rock `waves#1`: Rock `waves#1` has no field `y`"]);
}

/// A scene, and a recording of its first two seconds.
fn recorded(scratch: &Scratch, scene: &str) -> [PathBuf; 2] {
    let [scene, recording] = [scratch.file("scene.ron", scene), scratch.path("recording.ron")];
    assert_eq!(call("run", &scene, "--frames 120 --record", &[&recording]).status, 0);
    [scene, recording]
}

/// The camera is a frame late, and the ship moves only from 0.5 s to 1 s.
const BRIEF_LAG: &str = r#"(
    scripts: {
        "Ship": "fn update(dt) { if held(`right`) { this.x += dt; } }",
        "Follow": "fn run(dt) { this.x = get(`ship`).x; }",
    },
    tasks: [(name: "camera", kind: "Follow", sort: 8, state: (x: 0.0))],
    entities: [(name: "ship", kind: "Ship", state: (x: 0.0))],
    input: [(at: 0.5, press: "right"), (at: 1.0, release: "right")],
)"#;

#[test]
fn trace_from_a_time_is_the_rest_of_the_whole_trace() {
    let scratch = Scratch::new();
    let [scene, recording] = recorded(&scratch, BRIEF_LAG);
    let whole = trace(&scene, "--frames 200");
    assert_eq!(trace(&scene, "--from 0.75"), whole[45..105]);
    assert_eq!(trace(&scene, "--from 0,74 --frames 2"), whole[45..47]);
    assert_eq!(trace(&recording, "--from 0.75"), whole[45..120]);
    assert_eq!(trace(&recording, "--from 3 --frames 2"), whole[180..182]);
    for (pace, skipped) in [("--fps 20", 15), ("--dts 0.05,0.025,0.025", 22)] {
        assert_eq!(trace(&recording, &format!("{pace} --from 0.75")), trace(&recording, pace)[skipped..]);
    }
    let past = call("trace", &recording, "--from 3", &[]);
    past.fails_with(0, &["the recording ends at 2 s"]);
    assert_eq!(past.out, "");
    call("trace", &scene, "--from -1", &[]).fails_with(2, &["must be from 0"]);
}

#[test]
fn check_from_a_time_judges_what_follows_and_fixes_the_whole_file() {
    let scratch = Scratch::new();
    let fixed = scratch.path("fixed.ron");
    for (file, frames) in recorded(&scratch, BRIEF_LAG).iter().zip([60, 120]) {
        assert_eq!(call("check", file, "--from 1.5 --json", &[]).json(0)["findings"], json!([]));
        let report = call("check", file, "--from 0.75 --json --force --fix", &[&fixed]).json(1);
        assert!(report["findings"][0]["frame"].as_u64().is_some_and(|frame| frame > 45), "{report}");
        assert_eq!(call("check", &fixed, "", &[]).status, 0);
        let replayed = trace(&fixed, "");
        assert_eq!((&replayed[0]["frame"], replayed.len()), (&json!(1), frames));
    }
}

#[test]
fn a_departure_and_a_stretch_of_no_frames_are_untested_in_every_report() {
    let scratch = Scratch::new();
    let [scene, recording] = recorded(&scratch, &BRIEF_LAG.replace("sort: 8", "sort: 20"));
    let departing = scratch.file("departing.ron", read(&recording).replace("+= dt", "+= 2.0 * dt"));
    let empty = scratch.path("empty.ron");
    call("run", &scene, "--frames 0 --record", &[&empty]);
    for (file, flags, why) in [
        (&departing, "", "departs"),
        (&empty, "", "no frames"),
        (&recording, "--from 3", "no frames"),
        (&scene, "--seconds 0", "no frames"),
    ] {
        let readable = call("check", file, flags, &[]).out;
        assert!(readable.lines().any(|line| line.starts_with("Not tested") && line.contains(why)), "{readable}");
        let report = call("check", file, flags, &[&"--json"]).json(0);
        assert!(list(&report["untested"]).iter().any(|own| own["why"].as_str().unwrap().contains(why)), "{report}");
        if flags.is_empty() {
            let report = tickscope::check_file(file, &tickscope::Kinds::new()).unwrap();
            assert!(report.untested().iter().any(|own| own.why().contains(why)), "{report}");
        }
    }
    assert_eq!(call("check", &recording, "--json", &[]).json(0)["untested"], json!([]));
}

#[test]
fn a_newline_in_a_users_text_never_starts_a_line() {
    let scratch = Scratch::new();
    let scene = scratch.file(
        "s.ron",
        r##"(
            scripts: {"A\nFORGED": r#"fn update(dt) {
                print("p\nFORGED");
                this["k\nFORGED"] += 1;
                this.to = #{ "m\nFORGED": me(), text: `t${frame()}` + "\nFORGED" };
                if frame() == 9 { throw "e\nFORGED"; }
            }"#},
            entities: [(name: "a\nFORGED", kind: "A\nFORGED", state: {"k\nFORGED": 1})],
            rules: [(name: "r\nFORGED", holds: "false")],
        )"##,
    );
    let outputs = [
        call("run", &scene, "--frames 2", &[]),
        call("run", &scene, "", &[]),
        call("trace", &scene, "", &[]),
        call("why", &scene, "--frames 2", &[&"a\nFORGED"]),
        call("why", &scene, "--frames 2", &[&"b\nFORGED"]),
        call("check", &scene, "", &[&scratch.path("f\nFORGED.ron")]),
        call("run", &scene, "--fps", &[&"1\nFORGED"]),
    ];
    for ran in outputs {
        let all = [ran.out, ran.err].concat();
        assert!(all.contains(r"\nFORGED") && !all.contains("\nFORGED"), "{all}");
    }
}

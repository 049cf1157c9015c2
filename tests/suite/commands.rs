//! Flags, output and exit statuses.

use std::io::Read;
use std::process::Stdio;

use serde_json::json;

use crate::support::{Scratch, call, list, program, project, run, trace};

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

//! Files as people write them: ordinary spellings read like the clean one, and faults are located.

use crate::support::{Scratch, call, project, read, run};

const BASE: &str = r##"Scene(
    name: "Café 東京",
    clock: (fps: 60, max_dt: 0.05),
    scripts: {
        "Mover": r#"
            fn update(dt) { this.x += this.speed * dt; }
        "#,
    },
    entities: [
        (name: "hero", kind: "Mover", tier: Medium, state: (x: 0.0, speed: 4.0)),
    ],
)
"##;
const SAVE: &str = "Scene(running: (frame: 7))";
const BODY: &str = "this.x += this.speed * dt;";

fn edit(old: &str, new: &str) -> Vec<u8> {
    assert!(BASE.contains(old), "{old}");
    BASE.replace(old, new).into()
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn ordinary_spellings_read_like_the_clean_one() {
    let scratch = Scratch::new();
    let marked = format!("\u{feff}{}", BASE.replace('\n', "\r\n"));
    for spelling in [
        marked.clone().into(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        edit("\n", "\r"),
        format!("\n\n{}", BASE.replace("    ", "\t").trim_end()).into(),
        edit("    ", "\u{a0}\u{a0}"),
        edit("Scene(", "("),
        edit("Scene(", "// title\n/* a /* nested */ note */ #![enable(implicit_some)]\nscene ("),
        edit("0.05", "Some(0.05)"),
        edit("0.05", "1 / 20"),
        edit("0.05", ".05f"),
        edit("x: 0.0, speed: 4.0", "x: 0, speed: +4"),
        edit("fps: 60", r#"fps: "60", max_steps: 32.0"#),
        edit("4.0", "4e0"),
        edit("(x: 0.0, speed: 4.0)", r#"{"x": 0.0, "speed": 4.0}"#),
        edit("(x: 0.0, speed: 4.0)", "Mover(x: 0.0, speed: 4.0,)"),
        edit("Medium", "medium, enabled: True"),
        edit("Medium", r#""Medium""#),
        edit(r#""hero""#, "“hero”"),
        edit(r#""hero""#, r#"'\"he\\"ro"'"#),
        edit(r#""hero", kind: "Mover""#, "'hero', kind: Mover"),
    ] {
        let result = run(&scratch.file("my scène.ron", &spelling), "--frames 61");
        let x = result["entities"][0]["state"]["x"].as_f64().unwrap();
        assert!((x - 4.0).abs() < 1e-9, "{x} from {}", String::from_utf8_lossy(&spelling));
    }
}

#[test]
fn faults_give_the_place_and_the_cause_and_spare_the_output() {
    let scratch = Scratch::new();
    let row = r#"(name: "hero", kind: "Mover"),"#;
    let deep = format!("x: {}{}", "[".repeat(50_000), "]".repeat(50_000));
    let refusals: Vec<(Vec<u8>, i32, &[&str])> = vec![
        (Vec::new(), 2, &["empty"]),
        (b"\x89PNG\r\n\x1a\n\0\0\xff\xfe".into(), 2, &["s.ron:1:1", "not a text file"]),
        (b"(name: \"Caf\xe9\")".into(), 2, &["s.ron:1:12", "save the file as UTF-8"]),
        (BASE[..BASE.len() - 20].into(), 2, &["s.ron:10:", "ends too soon"]),
        (edit("entities", "entitys"), 2, &["s.ron:9:5", "`entitys`", "did you mean `entities`"]),
        (edit(r#"kind: "Mover""#, r#"kind: "Movr""#), 2, &["s.ron:10:", "did you mean `Mover`"]),
        (edit("Medium", "Med1um"), 2, &["s.ron:10:45", "did you mean `Medium`"]),
        (edit("    ],", &format!("{row}],")), 2, &["s.ron:11:", "`hero` is taken"]),
        (edit(r#""hero""#, r#""he.ro""#), 2, &["s.ron:10:", "holds `.`"]),
        (edit("fps: 60", "fixed_hz: -5"), 2, &["s.ron:3:13", "fixed_hz"]),
        (edit("fps: 60", "fps: 60, fps: 30"), 2, &["s.ron:3:22", "given twice"]),
        (edit("fps: 60", "max_steps: 2.5"), 2, &["s.ron:3:24", "whole number"]),
        (edit("0.05", "NaN"), 2, &["s.ron:3:", "max_dt"]),
        (edit("0.05", "0,05"), 2, &["s.ron:3:", "decimal mark"]),
        (edit("0.05", "none"), 2, &["s.ron:3:30", "write `None`"]),
        (edit("0.05),", "0.05)"), 2, &["s.ron:4:5", "found `scripts`", "comma missing on line 3"]),
        (edit("0.05),", "0.05,"), 2, &["ends too soon", "the `(` on line 1 is not closed"]),
        (edit("    ],\n", ""), 2, &["s.ron:11:1", "a value"]),
        (edit("4.0)),\n", "4.0),\n(name: b),"), 2, &["s.ron:11:1", "is the `(` on line 10 still open"]),
        (edit("Medium", "Tier::Medium"), 2, &["s.ron:10:49", "without its type"]),
        (edit("x: 0.0", "x: #{ y: 1 }"), 2, &["s.ron:10:", "round brackets"]),
        (edit("x: 0.0", "x: Vec2 { y: 1 }"), 2, &["s.ron:10:", "round brackets"]),
        (edit(r#""hero""#, r#""hero"#), 2, &["s.ron:10:", "a quote is missing"]),
        (edit(BODY, r##"print("#f00");"##), 2, &["s.ron:6:", "needs more `#`s"]),
        (edit("Scene(", "Scene(version: 999, future: 1,"), 2, &["999", "newer"]),
        (edit("Scene(", r#"Scene(tasks: [(name: "rendr", sort: 3)],"#), 2, &["s.ron:1:", "`render`"]),
        (edit("Scene(", r#"Scene(input: [(at: -1, press: "a")],"#), 2, &["s.ron:1:15", "`at` must be"]),
        (edit("tier: Medium", "count: 4000000000"), 2, &["`count`", "limit"]),
        (edit("x: 0.0", &deep), 2, &["nests deeper"]),
        (edit(BODY, "this.x += ;"), 2, &["s.ron:6:39", "`Mover`"]),
        (edit(BODY, r#"get("hero").x += 1.0;"#), 2, &["s.ron:6:", "let "]),
        (edit("update(dt)", "update(a, b)"), 2, &["s.ron:6:", "takes only `dt`"]),
        (edit(BODY, r#"this.x = get("ghost").x;"#), 1, &["s.ron:6:", "`hero`", "frame 12", "found nothing"]),
        (edit("this.speed", "this.sped"), 1, &["s.ron:6:", "did you mean `speed`"]),
        (edit(BODY, "timestamp();"), 1, &["no wall clock"]),
        (edit(BODY, r#"let s = "ab"; loop { s += s; }"#), 1, &["`hero`", "limit"]),
        (edit(BODY, "loop { }"), 1, &["`hero`", "limit"]),
    ];
    for (content, status, parts) in refusals {
        let out = scratch.file("out.ron", SAVE);
        call("run", &scratch.file("s.ron", content), "--save", &[&out]).fails_with(status, parts);
        assert_eq!(read(&out), SAVE);
    }
}

#[test]
fn a_fix_writes_utf8_and_keeps_the_files_line_ends() {
    let scratch = Scratch::new();
    let text = read(&project("tests/contract/scenes/camera_lag.ron")).replace('\n', "\r\n");
    let scene = scratch.file("s.ron", utf16(&format!("\u{feff}{text}"), u16::to_le_bytes));
    assert_eq!(call("check", &scene, "--fix", &[&scene]).status, 1);
    assert_eq!(read(&scene), text.replace("sort: 8", "sort: 11"));
}

#[test]
fn a_failed_save_leaves_the_old_file_and_no_litter() {
    let scratch = Scratch::new();
    let (scene, out) = (scratch.file("s.ron", BASE), scratch.file("out.ron", SAVE));
    call("run", &scene, "--save", &[&scratch.path("missing/out.ron")]).fails_with(2, &["cannot write", "missing"]);

    // A file size limit stands in for a full disk.
    #[cfg(unix)]
    {
        let script = "trap '' XFSZ; ulimit -f 0; exec \"$0\" run \"$1\" --save \"$2\"";
        let program = env!("CARGO_BIN_EXE_tickscope");
        let output =
            std::process::Command::new("sh").args(["-c", script, program]).args([&scene, &out]).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains("the old file is unchanged"), "{output:?}");
    }

    let mut permissions = std::fs::metadata(&out).unwrap().permissions();
    permissions.set_readonly(true);
    std::fs::set_permissions(&out, permissions).unwrap();
    call("run", &scene, "--save", &[&out]).fails_with(2, &["read-only", "unchanged"]);
    assert_eq!((read(&out).as_str(), std::fs::read_dir(scratch.path("")).unwrap().count()), (SAVE, 2));
}

#[test]
fn a_bevy_recording_is_sent_to_its_own_game() {
    let scratch = Scratch::new();
    let recording = scratch.file("r.ron", "BevyRecording(version:1,seed:7)\n");
    call("check", &recording, "", &[]).fails_with(2, &["of a Bevy game", "`TICKSCOPE`"]);
}

#[test]
fn a_damaged_recording_opens_as_far_as_it_is_whole() {
    let scratch = Scratch::new();
    let recording = scratch.path("r.ron");
    assert_eq!(call("run", &scratch.file("s.ron", BASE), "--frames 200 --record", &[&recording]).status, 0);
    let text = read(&recording);
    let cut = text.rfind("Frames").unwrap();
    for ending in [&b"Fram"[..], b"\xff\xfe\0\0", b"Nonsense(1)\nEnd\n", b""] {
        let ran = call("run", &scratch.file("cut.ron", [&text.as_bytes()[..cut], ending].concat()), "--json", &[]);
        ran.fails_with(0, &["damaged", "up to frame 160"]);
        assert_eq!(ran.json(0)["frame"], 160);
    }
}

#[test]
fn a_recording_on_changed_code_runs_and_says_where_it_departs() {
    let scratch = Scratch::new();
    let recording = scratch.path("r.ron");
    assert_eq!(call("run", &scratch.file("s.ron", BASE), "--frames 400 --record", &[&recording]).status, 0);
    let changed =
        scratch.file("changed.ron", read(&recording).replace("* dt;", "* dt; if frame() > 200 { this.x += 1.0; }"));
    let ran = call("run", &changed, "--json", &[]);
    ran.fails_with(0, &["departs", "after frame 160", "by frame 240"]);
    assert_eq!(ran.json(0)["frame"], 400);
    assert!(call("check", &changed, "--seconds 0.1", &[]).err.contains("departs"));
}

#[test]
fn no_command_replaces_a_file_of_another_sort_unless_forced() {
    let scratch = Scratch::new();
    let scene = scratch.file("s.ron", read(&project("tests/contract/scenes/camera_lag.ron")));
    let (save, recording) = (scratch.path("save.ron"), scratch.path("r.ron"));
    assert_eq!(call("run", &scene, "--frames 3 --save", &[&save, &"--record", &recording]).status, 0);
    let contents = [
        ("empty", String::new()),
        ("scene", BASE.into()),
        ("save", read(&save)),
        ("recording", read(&recording)),
        ("bevy", "BevyRecording(version:1,seed:7)\n".into()),
        ("notes", "Recording starts at noon.".into()),
    ];
    for (command, flags, status, own_sort) in [
        ("run", "--save", 0, "save"),
        ("run", "--record", 0, "recording"),
        ("check", "--seconds 0.5 --repro", 1, "recording"),
        ("check", "--seconds 0.5 --fix", 1, "none but the checked file"),
    ] {
        for (sort, content) in &contents {
            let out = scratch.file("out.ron", content);
            let mut ran = call(command, &scene, flags, &[&out]);
            if !["empty", own_sort].contains(sort) {
                ran.fails_with(2, &["would replace", "out.ron", "--force"]);
                assert_eq!((ran.out.as_str(), &read(&out)), ("", content), "{flags} over {sort}");
                ran = call(command, &scene, flags, &[&out, &"--force"]);
            }
            assert!(ran.status == status && read(&out) != *content, "{flags} over {sort}: {ran:?}");
        }
    }
}

#[test]
fn the_input_and_the_other_output_are_not_lost_either() {
    let scratch = Scratch::new();
    let (scene, save, recording) = (scratch.file("s.ron", BASE), scratch.path("save.ron"), scratch.path("r.ron"));
    call("run", &scene, "--save", &[&scratch.path(".").join("s.ron")]).fails_with(2, &["is a scene, not a save"]);
    call("run", &scene, "--force --save", &[&save, &"--record", &save]).fails_with(2, &["the same file"]);
    call("check", &scene, "--force --fix", &[&save, &"--repro", &save]).fails_with(2, &["the same file"]);
    assert_eq!(call("run", &scene, "--save", &[&save, &"--record", &recording]).status, 0);
    call("check", &recording, "--repro", &[&recording]).fails_with(2, &["is the file that is checked"]);
    assert_eq!(call("run", &save, "--save", &[&save]).status, 0);
    assert_eq!((read(&scene).as_str(), &run(&save, "--frames 0")["frame"]), (BASE, &120.into()));

    let text = read(&recording).replacen("Frames", "Framez", 1);
    let damaged = scratch.file("damaged.ron", &text);
    call("check", &damaged, "--fix", &[&damaged]).fails_with(2, &["would lose all that follows the damage"]);
    assert_eq!(read(&damaged), text);
}

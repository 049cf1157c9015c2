//! `check` on scenes of many shapes. One that starts with `// expect: KIND [FIELD]` has that finding and no other.
//! A correct one has a line `// untested: WHAT` for each thing that the check cannot judge.

use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use crate::support::{Scratch, call, findings, list, project, read, report, reports};

fn scenes(folder: &str, prefix: &str) -> Vec<PathBuf> {
    let all = std::fs::read_dir(project(folder)).unwrap().map(|entry| entry.unwrap().path());
    let found: Vec<PathBuf> = all.filter(|path| path.is_file() && name(path).starts_with(prefix)).collect();
    assert!(!found.is_empty());
    found
}

fn name(path: &Path) -> &str {
    path.file_stem().unwrap().to_str().unwrap()
}

pub fn untested(report: &Json) -> Vec<&str> {
    list(&report["untested"]).iter().map(|entry| entry["what"].as_str().unwrap()).collect()
}

fn as_expected(prefix: &str) {
    for scene in scenes("tests/scenes", prefix) {
        let (text, found) = (read(&scene), reports(&scene, ""));
        let want: Vec<&str> =
            text.lines().next().unwrap().strip_prefix("// expect:").unwrap_or("").split_whitespace().collect();
        assert_eq!(found.len(), want.len().min(1), "{scene:?}: {found:#?}");
        for (key, value) in ["finding", "field"].into_iter().zip(want) {
            assert_eq!(found[0][key], value, "{scene:?}");
        }
    }
}

#[test]
fn correct_games_are_quiet_even_when_chaotic() {
    let mut wrong = Vec::new();
    for scene in scenes("tests/scenes", "quiet_") {
        let (text, report) = (read(&scene), report(&scene, ""));
        let expected: Vec<&str> = text.lines().filter_map(|line| line.strip_prefix("// untested: ")).collect();
        if !list(&report["findings"]).is_empty() || !list(&report["hints"]).is_empty() || untested(&report) != expected
        {
            wrong.push(report);
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn order_faults_are_found() {
    ["stale_", "race_", "lost_", "nan_"].into_iter().for_each(as_expected);
}

#[test]
fn rate_faults_are_found() {
    as_expected("rate_");
}

#[test]
fn the_gallery_shows_the_bugs_that_it_is_named_for() {
    for scene in scenes("saves/bugs", "") {
        let found = reports(&scene, "");
        assert_eq!(found.len(), 1, "{scene:?}: {found:#?}");
        assert_eq!(found[0]["finding"].as_str().unwrap().split('-').next(), name(&scene).split('_').next());
    }
}

#[test]
fn the_other_examples_are_correct_but_for_the_default_one() {
    let scratch = Scratch::new();
    for scene in scenes("saves", "") {
        // The crowd is the same at any size.
        let small = scratch.file("small.ron", read(&scene).replace("count: 100000", "count: 100"));
        let kinds: Vec<Json> = reports(&small, "").iter().map(|finding| finding["finding"].clone()).collect();
        assert_eq!(kinds, if name(&scene) == "camera_lag" { vec!["stale-read"] } else { vec![] }, "{scene:?}");
    }
}

#[test]
fn rate_findings_say_what_kind_of_fault_it_is() {
    for (scene, words) in [
        ("smoothing_per_frame", "dt is missing"),
        ("dt_twice", "dt is applied twice"),
        ("fire_rate", "drops its remainder"),
        ("patrol_sticks", "longer than those around it"),
        ("tier_frame_dt", "slow tier is given one frame's dt"),
    ] {
        let found = findings(&project(&format!("tests/contract/scenes/{scene}.ron")));
        assert!(found[0]["message"].as_str().unwrap().contains(words), "{found:#?}");
    }
}

#[test]
fn of_two_writers_the_one_that_goes_by_the_rate_is_blamed() {
    let scratch = Scratch::new();
    let text = r#"(scripts: {
            "Car": "fn update(dt) { this.speed *= exp(-dt); }",
            "Pad": "fn run(dt) { if time() > 1.0 && time() < 1.4 { let car = get(`car`); car.speed += 0.3; } }"},
        tasks: [(name: "pad", kind: "Pad", sort: 20)], entities: [(name: "car", kind: "Car", state: (speed: 9.0))])"#;
    let found = findings(&scratch.file("s.ron", text));
    assert_eq!((found.len(), &list(&found[0]["names"])[0]), (1, &"pad".into()), "{found:#?}");
    assert!(found[0]["message"].as_str().unwrap().contains("dt is missing"), "{found:#?}");
}

#[test]
fn a_rate_finding_points_to_a_frame_that_writes_its_field() {
    let scene = project("saves/bugs/rate_tier_dt.ron");
    let finding = findings(&scene).remove(0);
    let frame = crate::support::trace(&scene, &format!("--frames {}", finding["frame"])).pop().unwrap();
    let mut writes = list(&frame["calls"]).iter().flat_map(|call| list(&call["writes"]));
    assert!(writes.any(|write| write["field"] == finding["field"]), "{finding}");
}

#[test]
fn a_missed_flag_is_fixed_by_reading_it_before_it_is_cleared() {
    let (scratch, scene) = (Scratch::new(), project("tests/scenes/stale_missed_flag.ron"));
    assert_eq!(call("check", &scene, "--fix", &[&scratch.path("fixed.ron")]).status, 1);
    let end = call("run", &scratch.path("fixed.ron"), "--frames 70 --json", &[]).json(0);
    let ear = list(&end["entities"]).iter().find(|entity| entity["name"] == "ear").unwrap();
    assert_eq!(ear["state"]["n"], 2);
}

#[test]
fn a_finding_reads_like_a_compiler_message() {
    let report = call("check", &project("tests/contract/scenes/camera_lag.ron"), "", &[]).out;
    for part in [
        "stale-read: `follow` is one frame late",
        "camera_lag.ron:6:",
        "`camera.x` is 5, not 0",
        "300 of 300",
        "to sort 11",
    ] {
        assert!(report.contains(part), "no {part:?} in {report}");
    }
    let duel = call("check", &project("tests/contract/scenes/duel.ron"), "", &[]).out;
    assert!(duel.contains("Not tested: the task `resolve`: it never ran."), "{duel}");
}

#[test]
fn allow_matches_names_kinds_and_globs_and_nothing_else() {
    let (scratch, text) = (Scratch::new(), read(&project("tests/contract/scenes/allowed_trail.ron")));
    for (names, count) in [(r#""Trail""#, 0), (r#""tr*", "play??""#, 0), (r#""trail", "ghost""#, 1)] {
        let scene = scratch.file("s.ron", text.replace(r#""trail", "player""#, names));
        assert_eq!(findings(&scene).len(), count, "{names}");
    }
    // Another entity of the same kind is not covered by the first one's name.
    let second =
        text.replace("entities: [", r#"entities: [(name: "echo", kind: "Trail", state: (x: 0.0, target: "player")),"#);
    let found = findings(&scratch.file("s.ron", second));
    assert_eq!((found.len(), &list(&found[0]["names"])[0]), (1, &"echo".into()));
}

#[test]
fn saves_and_recordings_are_checked_and_fixed_too() {
    let scene = project("tests/contract/scenes/camera_lag.ron");
    for flag in ["--save", "--record"] {
        let scratch = Scratch::new();
        assert_eq!(call("run", &scene, flag, &[&scratch.path("made.ron")]).status, 0);
        assert_eq!(call("check", &scratch.path("made.ron"), "--fix", &[&scratch.path("fixed.ron")]).status, 1);
        assert_eq!(findings(&scratch.path("fixed.ron")), [] as [Json; 0]);
    }
}

#[test]
fn the_frames_before_a_failure_are_still_checked() {
    let scratch = Scratch::new();
    let scene = scratch.script(r#"fn update(dt) { this.x += 1.0; if time() > 3.0 { throw "boom"; } }"#, "x: 0.0");
    let ran = call("check", &scene, "--json", &[]);
    ran.fails_with(1, &["frame 181", "boom"]);
    assert_eq!(ran.json(1)["findings"][0]["field"], "it.x");
}

#[test]
fn a_fix_that_makes_another_read_late_says_so() {
    let found = findings(&project("tests/scenes/stale_with_a_catch.ron"));
    assert!(found[0]["fix"].as_str().unwrap().contains("but `log` would then read `camera.x` late"), "{found:#?}");
}

#[test]
fn a_failure_in_the_other_order_is_a_race_that_declaring_the_order_ends() {
    let (scratch, scene) = (Scratch::new(), project("tests/scenes/race_other_order_fails.ron"));
    let ran = call("check", &scene, "--fix", &[&scratch.path("fixed.ron")]);
    assert_eq!(ran.status, 1);
    let docs = read(&project("docs/findings.md"));
    assert!(docs.contains(ran.out.lines().next().unwrap()), "{ran:?}");
    assert!(ran.out.contains("race_other_order_fails.ron:6:") && ran.out.contains("empty"), "{ran:?}");
    let fixed = report(&scratch.path("fixed.ron"), "");
    assert!(list(&fixed["findings"]).is_empty() && untested(&fixed).is_empty(), "{fixed}");
}

#[test]
fn a_late_read_is_untested_if_the_game_fails_in_every_order_that_would_cure_it() {
    let text = r#"(scripts: {
            "Player": "fn update(dt) { this.x += dt; }",
            "Follow": "fn run(dt) { this.x = get(`player`).x; if time() - this.x < dt / 2.0 { throw `too close`; } }"},
        tasks: [(name: "follow", kind: "Follow", sort: 8, state: (x: 0.0))],
        entities: [(name: "player", kind: "Player", state: (x: 0.0))])"#;
    let scratch = Scratch::new();
    let report = report(&scratch.file("s.ron", text), "");
    assert!(list(&report["findings"]).is_empty(), "{report}");
    assert_eq!(untested(&report)[0], "whether `follow` reads late what `Player` changes");
    assert!(report["untested"][0]["why"].as_str().unwrap().contains("too close"), "{report}");
}

#[test]
fn a_test_whose_replays_fail_is_listed_with_the_error() {
    // No player has frames this short, so it is no crash; but the tests for a missing dt need them.
    let code = r#"fn update(dt) { if dt > 0.0 && dt < 0.0001 { throw "too short"; } this.x += dt; }"#;
    let scratch = Scratch::new();
    let report = report(&scratch.script(code, "x: 0.0"), "");
    assert!(list(&report["findings"]).is_empty(), "{report}");
    assert_eq!(untested(&report)[0], "what moves by the frame, at some moments");
    assert!(report["untested"][0]["why"].as_str().unwrap().contains("too short"), "{report}");
}

#[test]
fn the_report_on_a_play_that_fails_never_says_no_findings() {
    let scratch = Scratch::new();
    for seconds in ["0.0", "1.0"] {
        let scene = scratch.script(&format!(r#"fn update(dt) {{ if time() > {seconds} {{ throw "boom"; }} }}"#), "");
        let ran = call("check", &scene, "", &[]);
        ran.fails_with(1, &["boom"]);
        assert!(ran.out.starts_with("The game failed") && !ran.out.contains("No findings"), "{ran:?}");
    }
}

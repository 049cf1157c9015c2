//! `--explore` and `--repro`.

use std::path::PathBuf;

use tickscope::{Kinds, Scene};

use crate::support::{Scratch, call, findings, read, report};

/// The dash needs two buttons, and nobody presses either.
fn dasher(scratch: &Scratch, step: &str) -> PathBuf {
    let code = format!(
        r#"fn update(dt) {{
            if pressed("arm") {{ this.armed = true; }}
            if this.armed && held("dash") {{ this.x += {step}; }}
        }}"#
    );
    scratch.script(&code, "armed: false, x: 0.0")
}

#[test]
fn the_bot_finds_what_nobody_played_and_says_what_it_reached() {
    let scratch = Scratch::new();
    let scene = dasher(&scratch, "0.2");
    assert!(findings(&scene).is_empty());
    let explored = report(&scene, "--explore");
    assert_eq!(explored["findings"][0]["field"], "it.x");
    assert!(explored["notes"][0].as_str().unwrap().contains("writes to `It.x`"), "{explored}");
    assert_eq!(report(&scene, "--explore"), explored);
}

#[test]
fn the_bot_leaves_a_correct_game_alone() {
    let scene = Scene::parse(&read(&dasher(&Scratch::new(), "12.0 * dt")), &Kinds::new()).unwrap();
    let report = tickscope::explore(&scene, 3.0).unwrap();
    assert!(report.findings().is_empty() && report.hints().is_empty() && report.untested().is_empty(), "{report}");
}

#[test]
fn a_failure_that_only_the_bot_causes_is_a_crash() {
    let scratch = Scratch::new();
    let scene = scratch.script(r#"fn update(dt) { if pressed("drop") { this.bag.remove(0).weight; } }"#, "bag: []");
    assert_eq!(report(&scene, "--explore")["findings"][0]["finding"], "crash");
}

#[test]
fn a_repro_of_the_bots_play_shows_the_finding_without_the_bot() {
    let scratch = Scratch::new();
    let small = scratch.path("small.ron");
    assert_eq!(call("check", &dasher(&scratch, "0.2"), "--explore --repro", &[&small]).status, 1);
    assert_eq!(findings(&small)[0]["field"], "it.x");
}

#[test]
fn a_long_recording_shrinks_to_the_moment_and_the_press_that_matter() {
    let scratch = Scratch::new();
    let taps = (0..20).map(|at| format!(r#"(at: {at}.0, press: "wave"), (at: {at}.2, release: "wave"),"#));
    let text = format!(
        r##"(scripts: {{"It": r#"fn update(dt) {{ if pressed("wave") {{ this.waves += 1; }} if held("dash") {{ this.x += 0.2; }} }}"#}},
        entities: [(name: "it", kind: "It", state: (waves: 0, x: 0.0))],
        input: [{} (at: 16.0, press: "dash"), (at: 17.0, release: "dash")])"##,
        taps.collect::<String>()
    );
    let (long, small) = (scratch.path("long.ron"), scratch.path("small.ron"));
    assert_eq!(call("run", &scratch.file("s.ron", text), "--frames 1200 --record", &[&long]).status, 0);
    assert_eq!(call("check", &long, "--repro", &[&small]).status, 1);
    assert_eq!(findings(&small)[0]["field"], "it.x");
    assert!(crate::support::trace(&small, "").len() < 60);
    assert!(!read(&small).contains(r#"press: "wave""#), "{}", read(&small));
}

#[test]
fn without_a_finding_no_repro_is_written() {
    let scratch = Scratch::new();
    let small = scratch.path("small.ron");
    assert_eq!(call("check", &dasher(&scratch, "dt"), "--repro", &[&small]).status, 0);
    assert!(!small.exists());
}

#[test]
fn a_test_that_got_no_verdict_in_the_bots_play_is_listed() {
    let scratch = Scratch::new();
    let code =
        r#"fn update(dt) { if held("dash") { if dt > 0.0 && dt < 0.0001 { throw "too short"; } this.x += dt; } }"#;
    let explored = report(&scratch.script(code, "x: 0.0"), "--explore");
    let untested = crate::findings::untested(&explored);
    assert!(untested.contains(&"what moves by the frame, at some moments"), "{explored}");
    assert!(!untested.contains(&"the input `dash`"), "{explored}");
}

//! Growth at run time ends in a clear refusal.

use crate::support::{Scratch, call};

#[test]
fn a_spawner_that_doubles_every_frame_is_refused() {
    let scratch = Scratch::new();
    let scene = scratch.script(r#"fn update(dt) { add_entity("It", #{}); }"#, "");
    call("run", &scene, "", &[]).fails_with(1, &["frame 18", "limit of 250000 scripted entities"]);
}

#[test]
fn work_that_extends_its_own_frame_for_ever_is_refused() {
    let scratch = Scratch::new();
    let task = r#"(scripts: {"T": "fn run(dt) { add_task(`t`, `T`); Flow::Done }"}, tasks: [(name: "t", kind: "T")])"#;
    call("run", &scratch.file("t.ron", task), "", &[]).fails_with(1, &["frame 1,", "would never end"]);
    let phoenix = scratch.script(r#"fn update(dt) { kill(me()); } fn destroy() { kill(add_entity("It", #{})); }"#, "");
    call("run", &phoenix, "", &[]).fails_with(1, &["frame 1,", "would never end"]);
}

#[test]
fn state_that_grows_without_end_is_refused() {
    let scratch = Scratch::new();
    for (code, cause) in [
        ("this.x = [this.x];", "nests deeper"),
        ("this.x = [this.x, this.x];", "limit"),
        ("this.again();", "nest deeper"),
        (r#"let s = ""; s.pad(900000, 'x'); loop { add_entity("It", #{ s: s }); }"#, "MB of script state"),
    ] {
        let scene = scratch.script(&format!("fn again() {{ this.again() }} fn update(dt) {{ {code} }}"), "x: 0");
        call("run", &scene, "--frames 100", &[]).fails_with(1, &[cause]);
    }
}

#[test]
fn an_unclamped_stall_drops_its_steps_and_time_cannot_overflow() {
    let scratch = Scratch::new();
    let scene = scratch.file("s.ron", "(clock: (max_dt: None, time_scale: 1000, fixed_hz: 100000))");
    assert_eq!(call("run", &scene, "--frames 3 --dts 1000", &[]).status, 0);
    call("run", &scene, "--frames 3 --dts 1e9", &[]).fails_with(1, &["game time passed the limit"]);
}

#[test]
fn an_oversized_file_is_refused_unread() {
    let scratch = Scratch::new();
    std::fs::File::create(scratch.path("big.ron")).unwrap().set_len(300 << 20).unwrap();
    call("run", &scratch.path("big.ron"), "", &[]).fails_with(2, &["limit of 256 MB"]);
}

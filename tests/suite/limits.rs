//! Growth at run time ends in a clear refusal, and no limit keeps a recording from being read back.

use serde::{Deserialize, Serialize};
use tickscope::{Entity, EntityOptions, Game, Kinds, Scene};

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

#[derive(Clone, Serialize, Deserialize)]
struct Hoard {
    tiles: Vec<u8>,
    text: String,
}

impl Entity for Hoard {}

#[test]
#[ignore = "it takes gigabytes of memory"]
fn a_recording_larger_than_any_scene_may_be_is_written_and_read_back() {
    const TILES: usize = 21_000_000;
    let (scratch, kinds) = (Scratch::new(), Kinds::new().entity::<Hoard>("Hoard"));
    let mut scene = Scene::new(&kinds);
    let hoard = Hoard { tiles: vec![1; TILES], text: "a".repeat(200 << 20) };
    scene.add_entity("hoard", hoard, &EntityOptions::new()).unwrap();
    let mut game = Game::new(&scene).unwrap();
    drop(scene);
    game.record(scratch.path("r.ron"));
    game.step(0.01).and_then(|()| game.save_recording()).unwrap();
    drop(game);
    assert!(scratch.path("r.ron").metadata().unwrap().len() > 256 << 20);
    let game = Game::load(scratch.path("r.ron"), &kinds).unwrap();
    assert_eq!((game.frame(), game.single::<Hoard>().unwrap().tiles.len()), (1, TILES));
}

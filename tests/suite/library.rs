//! The library, as a game uses it.

use std::collections::{BTreeMap, HashMap, HashSet};

use glam::{Quat, Vec2, Vec3};
use serde::{Deserialize, Serialize};
use tickscope::{
    Color, Cx, Entity, EntityId, EntityOptions, ErrorKind, Flow, Game, Kinds, Scene, Shape, Task, TaskOptions, Tier,
};

use crate::support::{Scratch, read};

const DT: f64 = 1.0 / 60.0;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Mode {
    #[default]
    None,
    Chase(EntityId),
    Orbit(f32, f32),
    Flee {
        from: Vec2,
    },
    #[serde(rename = "lying low")]
    Hiding(u8),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Metres(f32);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Everything {
    pos: Vec3,
    turn: Quat,
    modes: Vec<Option<Mode>>,
    #[expect(clippy::option_option, reason = "`Some(None)` must survive a save")]
    nested: Option<Option<u8>>,
    by_cell: HashMap<(i32, i32), String>,
    by_name: BTreeMap<String, Metres>,
    tags: HashSet<String>,
    pair: (u8, char),
    length: Metres,
    wide: (u64, i64, u128),
    many: Vec<f32>,
}

impl Entity for Everything {}

/// Does whatever the test asks of it by name.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Actor {
    x: f32,
    seen: Vec<String>,
    friend: EntityId,
}

#[derive(Debug, PartialEq)]
struct Sound(u64);

impl Entity for Actor {
    fn update(&mut self, cx: &mut Cx) {
        self.x += (cx.axis("stick") + cx.pointer()[1]) * cx.dt();
        cx.debug().line([0.0, 0.0], [self.x, 0.0], Color::RED);
        if cx.pressed("spawn") {
            self.friend = cx.spawn_with(Everything::default(), &EntityOptions::new().name("friend").tier(Tier::Low));
            cx.get_mut::<Everything>(self.friend).unwrap().length = Metres(cx.time() as f32);
            cx.add_task("fuse", Fuse(self.friend), &TaskOptions::new().delay(0.5));
            cx.emit(Sound(cx.frame()));
        }
        if cx.pressed("misuse") {
            let held = cx.get_mut::<Everything>(self.friend);
            let errors = [
                cx.get::<Self>(cx.me()).err(),
                cx.get::<Self>(self.friend).err(),
                cx.get::<Everything>(self.friend).err(),
            ];
            self.seen = errors.iter().flatten().map(ToString::to_string).collect();
            drop(held);
        }
        if cx.pressed("stranger") {
            cx.spawn(Stranger);
        }
        assert!(!cx.pressed("panic"), "asked to");
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Stranger;

impl Entity for Stranger {}

#[derive(Clone, Serialize, Deserialize)]
struct Fuse(EntityId);

impl Task for Fuse {
    fn run(&mut self, cx: &mut Cx) -> Flow {
        cx.kill(self.0);
        Flow::Done
    }
}

fn kinds() -> Kinds {
    Kinds::new().entity::<Everything>("Everything").entity::<Actor>("Actor").task::<Fuse>("Fuse")
}

fn game_of(name: &str, state: impl Entity) -> (Game, EntityId) {
    let mut scene = Scene::new(&kinds());
    let id = scene.add_entity(name, state, &EntityOptions::new()).unwrap();
    (Game::new(&scene).unwrap(), id)
}

fn tap(game: &mut Game, button: &str) -> Result<(), tickscope::Error> {
    game.set_button(button, true);
    game.set_button(button, false);
    game.step(DT)
}

fn everything() -> Everything {
    let modes = [
        Mode::None,
        Mode::Chase(EntityId::default()),
        Mode::Orbit(0.1, -0.0),
        Mode::Flee { from: Vec2::ONE },
        Mode::Hiding(3),
    ];
    Everything {
        pos: Vec3::new(7.038_531e-26, f32::INFINITY, 0.1),
        turn: Quat::from_rotation_z(1.0),
        modes: modes.into_iter().map(Some).chain([None]).collect(),
        nested: Some(None),
        by_cell: (0..20).map(|n| ((n, -n), format!("\"{n}\"\n#"))).collect(),
        by_name: [("a.b c".to_owned(), Metres(2.0))].into(),
        tags: (0..20).map(|n| n.to_string()).collect(),
        pair: (255, '\''),
        length: Metres(1.5),
        wide: (u64::MAX, i64::MIN, u128::MAX),
        many: (0..10_000).map(|n| n as f32 / 7.0).collect(),
    }
}

#[test]
fn real_state_survives_a_save_with_the_same_hash() {
    let scratch = Scratch::new();
    let (game, id) = game_of("all", everything());
    game.save(scratch.path("s.ron")).unwrap();
    let loaded = Game::load(scratch.path("s.ron"), &kinds()).unwrap();
    assert_eq!(*loaded.get::<Everything>(id).unwrap(), everything());
    assert_eq!(loaded.hash(), game.hash());
    ron::from_str::<serde::de::IgnoredAny>(&read(&scratch.path("s.ron"))).unwrap();
}

#[test]
fn rust_state_may_be_spelt_in_any_ordinary_way() {
    let state = |text: &str| {
        let scene =
            Scene::parse(&format!(r#"(entities: [(name: "e", kind: "Everything", state: ({text}))])"#), &kinds())?;
        Ok::<_, tickscope::Error>(Game::new(&scene)?.single::<Everything>().unwrap().clone())
    };
    for pos in ["(1, 2, 3)", "[1.0, 2, 3]", "(z: 3, x: 1, y: 2)", "Vec3(1, 2, 3)", r#"{"x": 1, "y": 2, "z": 3}"#] {
        assert_eq!(state(&format!("pos: {pos}")).unwrap().pos, Vec3::new(1.0, 2.0, 3.0), "{pos}");
    }
    for length in ["2", "(2.0)", "Metres(2)"] {
        assert_eq!(state(&format!("length: {length}")).unwrap().length, Metres(2.0), "{length}");
    }
    let read = state("pair: [60.0, 'x'], modes: [orbit(1, 2), Some(Flee(from: [1, 1]))]").unwrap();
    assert_eq!(
        (read.pair.0, read.modes),
        (60, vec![Some(Mode::Orbit(1.0, 2.0)), Some(Mode::Flee { from: Vec2::ONE })])
    );
    for (text, cause) in [
        ("pos: (1, 2)", "expected 3 values"),
        ("poss: 1", "did you mean `pos`"),
        ("pair: (256, 'x')", "at most 255"),
        ("modes: [Orbt]", "`Orbit`"),
    ] {
        let error = state(text).unwrap_err().to_string();
        assert!(error.starts_with("scene:1:") && error.contains(cause), "{error}");
    }
}

#[test]
fn an_id_works_at_once_and_across_a_save_and_never_means_another_entity() {
    let scratch = Scratch::new();
    let (mut game, actor) = game_of("actor", Actor::default());
    tap(&mut game, "spawn").unwrap();
    assert_eq!(game.effects::<Sound>().collect::<Vec<_>>(), [&Sound(1)]);
    game.save(scratch.path("s.ron")).unwrap();
    let mut game = Game::load(scratch.path("s.ron"), &kinds()).unwrap();
    let friend = game.get::<Actor>(actor).unwrap().friend;
    assert_eq!(
        (game.find("friend"), game.get::<Everything>(friend).unwrap().length),
        (Some(friend), Metres(DT as f32))
    );
    (0..30).for_each(|_| game.step(DT).unwrap());
    assert_eq!((game.find("friend"), game.effects::<Sound>().count()), (None, 0));
    tap(&mut game, "spawn").unwrap();
    assert!(game.find("friend").is_some_and(|new| new != friend) && game.get::<Everything>(friend).is_none());
}

#[test]
fn misuse_gives_errors_that_name_the_entity() {
    let (mut game, actor) = game_of("actor", Actor::default());
    tap(&mut game, "spawn").unwrap();
    tap(&mut game, "misuse").unwrap();
    let seen = game.get::<Actor>(actor).unwrap().seen.clone();
    assert_eq!(seen[..2], ["`actor` cannot borrow itself; use `self`", "`friend` is a `Everything`, not a `Actor`"]);
    assert!(seen[2].starts_with("`friend` is already borrowed"));
    assert!(game.change::<Everything>(actor, |_| ()).unwrap_err().to_string().contains("`actor`"));
    assert_eq!(game.step(f64::NAN).unwrap_err().kind(), ErrorKind::Input);
    let error = tap(&mut game, "stranger").unwrap_err().to_string();
    assert!(
        error.contains("library.rs:")
            && error.contains("update of `actor`")
            && error.contains("`Stranger` is not registered"),
        "{error}"
    );
    assert!(game.step(DT).unwrap_err().to_string().contains("stopped earlier"));
}

#[test]
fn a_recording_replays_input_and_every_change_from_outside() {
    let scratch = Scratch::new();
    let (mut game, actor) = game_of("actor", Actor::default());
    game.record(scratch.path("r.ron"));
    for frame in 0..400_u16 {
        game.set_axis("stick", f32::from(frame % 7));
        game.set_pointer([0.0, f32::from(frame / 50)]);
        game.set_button("spawn", frame % 90 == 0);
        match frame {
            20 => game.change(actor, |actor: &mut Actor| actor.x = -5.0).unwrap(),
            40 => game.set_tier(actor, Tier::Medium).unwrap(),
            60 => drop(game.spawn(everything()).unwrap()),
            100 | 130 => game.set_enabled(actor, frame == 130).unwrap(),
            150 => game.set_sort("actor", 30).unwrap(),
            200 => game.remove_task("fuse").unwrap(),
            250 => game.set_time_scale(0.5).unwrap(),
            399 => game.kill_all().unwrap(),
            _ => {}
        }
        game.step(DT * f64::from(1 + frame % 3) / 2.0).unwrap();
    }
    game.set_button("left", true);
    game.save_recording().unwrap();
    assert_eq!(Game::load(scratch.path("r.ron"), &kinds()).unwrap().hash(), game.hash());
}

#[test]
fn a_panic_rolls_the_frame_back_and_writes_a_recording_that_runs_into_it() {
    let scratch = Scratch::new();
    let (mut game, actor) = game_of("actor", Actor::default());
    game.record(scratch.path("r.ron"));
    game.set_axis("stick", 60.0);
    (0..100).for_each(|_| game.step(DT).unwrap());
    let error = tap(&mut game, "panic").unwrap_err();
    assert!(error.to_string().contains("frame 101, update of `actor`: panicked: asked to"), "{error}");
    assert_eq!((game.frame(), game.get::<Actor>(actor).unwrap().x.round()), (100, 100.0));
    assert_eq!(Game::load(scratch.path("r.ron"), &kinds()).unwrap_err(), error);
}

#[test]
fn a_panic_in_the_programs_own_code_writes_the_recording_too() {
    let scratch = Scratch::new();
    let path = scratch.path("r.ron");
    let crashed = std::panic::catch_unwind(|| {
        let (mut game, _) = game_of("actor", Actor::default());
        game.record(&path);
        (0..7).for_each(|_| game.step(DT).unwrap());
        panic!("while drawing");
    });
    assert!(crashed.is_err());
    assert_eq!(Game::load(&path, &kinds()).unwrap().frame(), 7);
}

#[test]
fn the_flight_recorder_keeps_only_the_last_minutes() {
    let scratch = Scratch::new();
    let (mut game, _) = game_of("actor", Actor::default());
    game.record(scratch.path("r.ron"));
    (0..20_000).for_each(|_| game.step(0.05).unwrap());
    game.save_recording().unwrap();
    assert!(read(&scratch.path("r.ron")).contains("frame: 14000,"));
    assert_eq!(Game::load(scratch.path("r.ron"), &kinds()).unwrap().hash(), game.hash());
}

#[test]
fn looking_shows_dots_and_debug_drawing_and_changes_nothing() {
    let [(mut watched, _), (mut unwatched, _)] = [(); 2].map(|()| game_of("actor", Actor::default()));
    watched.set_drawing(true);
    watched.step(DT).and(unwatched.step(DT)).unwrap();
    assert!(matches!(watched.shapes().collect::<Vec<_>>()[..], [Shape::Dot { .. }, Shape::Line { .. }]));
    assert_eq!((unwatched.shapes().count(), unwatched.hash()), (0, watched.hash()));
}

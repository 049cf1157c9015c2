//! The flight recorder with large states, and saves and recordings of a game whose structs have changed.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde::{Deserialize, Serialize};
use tickscope::{Cx, Entity, EntityOptions, Game, Kinds, Scene};

use crate::support::{Scratch, call, project, read, run};

#[derive(Serialize, Deserialize)]
struct Level {
    tiles: Vec<Vec<u8>>,
}

thread_local!(static LEVELS_CLONED: AtomicUsize = const { AtomicUsize::new(0) });

impl Clone for Level {
    fn clone(&self) -> Self {
        LEVELS_CLONED.with(|count| count.fetch_add(1, Ordering::Relaxed));
        Self { tiles: self.tiles.clone() }
    }
}

impl Entity for Level {}

#[derive(Clone, Serialize, Deserialize)]
struct Digger;

impl Entity for Digger {
    fn update(&mut self, cx: &mut Cx) {
        if cx.frame() == 500 {
            cx.single_mut::<Level>().unwrap().tiles[70][130] = 9;
        }
        assert!(!cx.held("fail"));
    }
}

#[test]
fn a_large_kind_is_copied_only_when_it_may_have_changed_and_is_recorded_whole() {
    let (scratch, kinds) = (Scratch::new(), Kinds::new().entity::<Level>("Level").entity::<Digger>("Digger"));
    let mut scene = Scene::new(&kinds);
    scene.add_entity("level", Level { tiles: vec![(0..200).collect(); 150] }, &EntityOptions::new()).unwrap();
    scene.add_entity("digger", Digger, &EntityOptions::new()).unwrap();
    let mut game = Game::new(&scene).unwrap();
    game.step(0.01).unwrap();
    game.record(scratch.path("r.ron"));
    (0..1000).for_each(|_| game.step(0.01).unwrap());
    assert_eq!(LEVELS_CLONED.with(|count| count.load(Ordering::Relaxed)), 2);
    game.save_recording().unwrap();
    assert_eq!(Game::load(scratch.path("r.ron"), &kinds).unwrap().hash(), game.hash());
    let tampered = scratch.file("other.ron", read(&scratch.path("r.ron")).replacen("41, 42", "42, 41", 1));
    assert!(Game::load(tampered, &kinds).unwrap_err().to_string().contains("departs"));
    game.set_button("fail", true);
    assert!(game.step(0.01).is_err());
    assert_eq!((game.frame(), game.single::<Level>().unwrap().tiles[70][130]), (1001, 9));
}

/// One build of a game.
macro_rules! build {
    ($name:ident, $speed:literal, { $($fields:tt)* }, { $($gear:tt)* }) => {
        mod $name {
            use serde::{Deserialize, Serialize};

            #[derive(Clone, Default, Serialize, Deserialize)]
            pub struct Hero { $($fields)* }

            #[derive(Clone, Default, Serialize, Deserialize)]
            pub struct Gear { $($gear)* }

            impl tickscope::Entity for Hero {
                fn update(&mut self, cx: &mut tickscope::Cx) {
                    self.x += $speed * cx.dt();
                    self.gear.resize_with(100, Gear::default);
                    self.gear[3].wear += 1;
                }
            }

            pub fn kinds() -> tickscope::Kinds {
                tickscope::Kinds::new().entity::<Hero>("Hero")
            }
        }
    };
}

build!(first, 1.0, { pub x: f32, mana: u8, gear: Vec<Gear> }, { wear: u32, shine: u8 });
build!(grown, 1.0, { gear: Vec<Gear>, #[serde(default)] luck: Option<u8>, mana: u8, x: f32 }, { #[serde(default)] rust: u8, shine: u8, wear: u32 });
build!(shrunk, 1.0, { x: f32, #[serde(skip)] _mana: u8, gear: Vec<Gear> }, { wear: u32 });
build!(faster, 2.0, { x: f32, mana: u8, gear: Vec<Gear> }, { wear: u32, shine: u8 });

#[test]
fn saves_and_recordings_outlive_changes_to_the_games_structs() {
    let (scratch, mut game) = (Scratch::new(), Game::new(&Scene::new(&first::kinds())).unwrap());
    let (save, recording) = (scratch.path("save.ron"), scratch.path("r.ron"));
    let hero = game.spawn(first::Hero::default()).unwrap();
    game.step(0.01).unwrap();
    game.record(&recording);
    game.spawn(first::Hero::default()).unwrap();
    game.change(hero, |hero: &mut first::Hero| hero.x = 5.0).unwrap();
    (0..200).for_each(|_| game.step(0.01).unwrap());
    game.save(&save).and_then(|()| game.save_recording()).unwrap();

    for path in [&save, &recording] {
        let (game, warnings) = Game::load_with_warnings(path, &grown::kinds()).unwrap();
        assert_eq!((game.frame(), warnings), (201, Vec::new()));
        let (game, warnings) = Game::load_with_warnings(path, &shrunk::kinds()).unwrap();
        assert_eq!((game.iter::<shrunk::Hero>().count(), warnings.len()), (2, 1), "{warnings:?}");
        assert!(warnings[0].to_string().contains("`Hero.gear.shine`, `Hero.mana`"), "{warnings:?}");
        assert_eq!(Game::load(path, &shrunk::kinds()).unwrap().hash(), game.hash());
    }
    assert!(Game::load(&recording, &faster::kinds()).unwrap_err().to_string().contains("departs"));
    let (game, warnings) = Game::load_with_warnings(&recording, &faster::kinds()).unwrap();
    assert!(game.frame() == 201 && warnings[0].to_string().contains("departs"));
    let by_hand = r#"(entities: [(name: "it", kind: "Hero", state: (x: 0, mana: 1, gear: []))])"#;
    assert!(Scene::parse(by_hand, &shrunk::kinds()).unwrap_err().to_string().contains("unknown field `mana`"));
}

#[test]
fn a_recording_of_format_1_with_a_field_that_is_gone_opens_with_one_warning() {
    let scratch = Scratch::new();
    let text = r#"Recording(version: 1)
        Scene(entities: [(name: "a", kind: "Patrol", state: (x: 0.0, gone: 1))], running: ())
        Frames(count: 5, dt: 0.01)
        Hash("0784ce4de507445c")
        End"#;
    let ran = call("run", &scratch.file("r.ron", text), "--json", &[]);
    assert!(ran.json(0)["frame"] == 5 && ran.err.contains("`Patrol.gone`") && !ran.err.contains("departs"), "{ran:?}");
}

/// Never regenerate these files.
#[test]
fn recordings_of_format_2_replay_as_they_were_played() {
    let whole = run(&project("tests/format1/recording.ron"), "");
    let ran = call("run", &project("tests/format2/recording.ron"), "--json", &[]);
    assert_eq!((ran.err.as_str(), &ran.json(0)["hash"]), ("", &whole["hash"]));
    let partial = call("run", &project("tests/format2/cut.ron.partial"), "--json", &[]);
    assert_eq!((partial.err.as_str(), partial.json(0)["frame"].as_u64()), ("", Some(200)));
}

#[test]
#[cfg(unix)]
fn saving_follows_a_link_to_a_new_file_and_adds_to_a_redirected_output() {
    let scratch = Scratch::new();
    let (scene, link, log) = (scratch.script("", ""), scratch.path("link.ron"), scratch.file("log", "earlier\n"));
    std::os::unix::fs::symlink("target.ron", &link).unwrap();
    assert_eq!(call("run", &scene, "--save", &[&link]).status, 0);
    assert!(link.is_symlink() && read(&scratch.path("target.ron")).contains("running"));
    let output = std::fs::File::options().append(true).open(&log).unwrap();
    let mut command = crate::support::program();
    assert!(command.arg("run").arg(&scene).args(["--save", "/dev/stdout"]).stdout(output).status().unwrap().success());
    assert!(read(&log).starts_with("earlier\nScene(") && read(&log).contains("frame 60"));
}

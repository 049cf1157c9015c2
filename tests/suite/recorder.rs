//! The flight recorder with large states, and saves and recordings of a game whose structs have changed.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde::{Deserialize, Serialize};
use tickscope::{Cx, Entity, EntityOptions, Flow, Game, Kinds, Scene, Task, TaskOptions};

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

            impl tickscope::Task for Hero {
                fn run(&mut self, _: &mut tickscope::Cx) -> tickscope::Flow {
                    tickscope::Flow::Cont
                }
            }

            impl tickscope::Entity for Hero {
                fn update(&mut self, cx: &mut tickscope::Cx) {
                    self.x += $speed * cx.dt();
                    self.gear.resize_with(100, Gear::default);
                    self.gear[3].wear += 1;
                }
            }

            pub fn kinds() -> tickscope::Kinds {
                tickscope::Kinds::new().entity::<Hero>("Hero").task::<Hero>("Errand")
            }
        }
    };
}

build!(first, 1.0, { pub x: f32, mana: u8, gear: Vec<Gear> }, { wear: u32, shine: u8 });
build!(grown, 1.0, { gear: Vec<Gear>, #[serde(default)] luck: Option<u8>, mana: u8, x: f32 }, { #[serde(default)] rust: u8, shine: u8, wear: u32 });
build!(shrunk, 1.0, { x: f32, #[serde(skip)] _mana: u8, gear: Vec<Gear> }, { wear: u32 });
build!(strict, 1.0, { x: f32, mana: u8, luck: u8, gear: Vec<Gear> }, { wear: u32, shine: u8 });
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
fn a_recorded_addition_that_lacks_a_new_field_is_an_error_that_names_the_field() {
    let scratch = Scratch::new();
    let path = scratch.path("r.ron");
    for kind in ["Hero", "Errand"] {
        let mut game = Game::new(&Scene::new(&first::kinds())).unwrap();
        game.record(&path);
        game.step(0.01).unwrap();
        if kind == "Hero" {
            game.spawn(first::Hero::default()).unwrap();
        } else {
            game.add_task("errand", first::Hero::default(), &TaskOptions::new()).unwrap();
        }
        game.save_recording().unwrap();
        let line = 1 + read(&path).lines().position(|line| line.starts_with("Edit(Add")).unwrap();
        let error = Game::load_with_warnings(&path, &strict::kinds()).unwrap_err().to_string();
        for part in [&format!("r.ron:{line}:1"), kind, "after frame 1", "`luck`"] {
            assert!(error.contains(part), "{error}");
        }
    }
    let error = Game::load(&path, &Kinds::new()).unwrap_err().to_string();
    assert!(error.contains("after frame 1 cannot be made: unknown kind `Errand`"), "{error}");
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

/// It has no hooks, and is changed through a shared borrow.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Score {
    points: Cell<u32>,
}

impl Entity for Score {}

#[derive(Clone, Serialize, Deserialize)]
struct Scorer {
    iterates: bool,
}

impl Entity for Scorer {
    fn update(&mut self, cx: &mut Cx) {
        assert!(!cx.held("fail"));
        let score = if self.iterates { cx.iter::<Score>().next().unwrap().1 } else { cx.single::<Score>().unwrap() };
        score.points.set(score.points.get() + 1);
    }
}

#[test]
fn a_change_through_a_shared_borrow_is_rolled_back_and_replayed() {
    let (scratch, kinds) = (Scratch::new(), Kinds::new().entity::<Score>("Score").entity::<Scorer>("Scorer"));
    for iterates in [false, true] {
        let mut scene = Scene::new(&kinds);
        scene.add_entity("score", Score::default(), &EntityOptions::new()).unwrap();
        scene.add_entity("scorer", Scorer { iterates }, &EntityOptions::new()).unwrap();
        let mut game = Game::new(&scene).unwrap();
        game.record(scratch.path("r.ron"));
        fail_after(&mut game, 179);
        assert_eq!(game.single::<Score>().unwrap().points.get(), 179);
        game.save_recording().unwrap();
        assert_eq!(Game::load(scratch.path("r.ron"), &kinds).unwrap().hash(), game.hash());
    }
}

fn fail_after(game: &mut Game, frames: usize) {
    (0..frames).for_each(|_| game.step(0.01).unwrap());
    game.set_button("fail", true);
    game.step(0.01).unwrap_err();
}

/// It nests one level deeper in each frame in which `grow` is held.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Tree {
    children: Vec<Tree>,
}

impl Entity for Tree {
    fn update(&mut self, cx: &mut Cx) {
        assert!(!cx.held("fail"));
        if cx.held("grow") {
            self.children = vec![self.clone()];
        }
    }
}

fn tree_kinds() -> Kinds {
    Kinds::new().entity::<Tree>("Tree")
}

fn tree_scene() -> Scene {
    let mut scene = Scene::new(&tree_kinds());
    scene.add_entity("tree", Tree::default(), &EntityOptions::new()).unwrap();
    scene
}

fn recorded_tree(scratch: &Scratch) -> Game {
    let mut game = Game::new(&tree_scene()).unwrap();
    game.record(scratch.path("r.ron"));
    game
}

fn files_in(scratch: &Scratch) -> Vec<String> {
    let entries = std::fs::read_dir(scratch.path("")).unwrap();
    let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[track_caller]
fn assert_fails_in(scratch: &Scratch, file: &str, frame: usize) {
    let error = Game::load(scratch.path(file), &tree_kinds()).unwrap_err().to_string();
    assert!(error.contains(&format!("frame {frame}, update of `tree`")), "{file}: {error}");
}

#[test]
fn each_crash_is_kept_once_whatever_later_runs_write() {
    let scratch = Scratch::new();
    fail_after(&mut recorded_tree(&scratch), 10);
    let mut stubborn = recorded_tree(&scratch);
    fail_after(&mut stubborn, 20);
    (0..5).for_each(|_| assert!(stubborn.step(0.01).is_err()));
    drop(stubborn);
    assert_fails_in(&scratch, "r.ron", 21);
    recorded_tree(&scratch).save_recording().unwrap();

    assert_eq!(files_in(&scratch), ["r.ron", "r.ron.2.crashed", "r.ron.crashed"]);
    assert_fails_in(&scratch, "r.ron.crashed", 11);
    assert_fails_in(&scratch, "r.ron.2.crashed", 21);
}

#[test]
fn files_of_another_sort_are_left_alone_and_the_crash_is_kept_beside_them() {
    let scratch = Scratch::new();
    let others = ["r.ron", "r.ron.partial", "r.ron.crashed"].map(|name| scratch.file(name, "Scene(seed: 7)"));
    let mut game = recorded_tree(&scratch);
    let error = game.save_recording().unwrap_err().to_string();
    assert!(error.contains("it is a scene") && error.ends_with("r.ron.2.partial"), "{error}");
    fail_after(&mut game, 10);
    drop(game);
    assert!(others.iter().all(|file| read(file) == "Scene(seed: 7)"));
    assert_fails_in(&scratch, "r.ron.2.crashed", 11);
}

#[test]
fn the_partial_file_is_kept_and_named_if_the_recording_cannot_be_written() {
    for cause in ["a folder in the way", "a state that nests too deep", "that, and a failed frame"] {
        let scratch = Scratch::new();
        let mut game = recorded_tree(&scratch);
        if cause == "a folder in the way" {
            std::fs::create_dir(scratch.path("r.ron")).unwrap();
        } else {
            game.set_button("grow", true);
        }
        if cause == "that, and a failed frame" {
            fail_after(&mut game, 40);
            assert_fails_in(&scratch, "r.ron.crashed", 41);
        } else {
            (0..40).for_each(|_| game.step(0.01).unwrap());
            let error = game.save_recording().unwrap_err().to_string();
            assert!(error.ends_with(scratch.path("r.ron.partial").to_str().unwrap()), "{error}");
        }
        drop(game);
        assert_eq!(Game::load(scratch.path("r.ron.partial"), &tree_kinds()).unwrap().frame(), 40, "{cause}");
    }
}

/// It is not deterministic: it fails in every call after the 100th.
#[derive(Clone, Serialize, Deserialize)]
struct Worn;

static WEAR: AtomicUsize = AtomicUsize::new(0);

impl Entity for Worn {
    fn update(&mut self, _: &mut Cx) {
        assert!(WEAR.fetch_add(1, Ordering::Relaxed) < 100);
    }
}

#[test]
fn a_rollback_that_fails_cuts_nothing_off_the_recording() {
    let (scratch, kinds) = (Scratch::new(), Kinds::new().entity::<Worn>("Worn"));
    let mut game = Game::new(&Scene::new(&kinds)).unwrap();
    game.record(scratch.path("r.ron"));
    game.spawn(Worn).unwrap();
    fail_after(&mut game, 100);
    assert_eq!(game.frame(), 80);
    for file in ["r.ron", "r.ron.crashed"] {
        WEAR.store(0, Ordering::Relaxed);
        let error = Game::load(scratch.path(file), &kinds).unwrap_err().to_string();
        assert!(error.contains("frame 101,"), "{error}");
    }
}

/// Counts its calls, as an entity and as a task.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Boss {
    calls: u32,
}

struct TaskRan;

impl Entity for Boss {
    fn update(&mut self, cx: &mut Cx) {
        self.calls += 1;
        if cx.pressed("pause") {
            cx.set_task_enabled("boss", false);
        }
        if cx.pressed("remove") {
            cx.remove_task("boss");
        }
    }
}

impl Task for Boss {
    fn run(&mut self, cx: &mut Cx) -> Flow {
        cx.emit(TaskRan);
        Flow::Cont
    }
}

/// Whether the task and the entity run in the next frame.
fn who_runs(game: &mut Game) -> (bool, bool) {
    let calls = |game: &Game| game.single::<Boss>().map(|boss| boss.calls);
    let before = calls(game);
    game.step(0.01).unwrap();
    (game.effects::<TaskRan>().count() == 1, calls(game) > before)
}

#[test]
fn a_task_and_an_entity_of_one_name_are_changed_apart() {
    type Change = fn(&mut Game) -> Result<(), tickscope::Error>;
    fn press(game: &mut Game, button: &str) -> Result<(), tickscope::Error> {
        game.set_button(button, true);
        game.step(0.01)
    }
    let changes: [(Change, (bool, bool)); 6] = [
        (|game| game.remove_task("boss"), (false, true)),
        (|game| game.set_task_enabled("boss", false), (false, true)),
        (|game| press(game, "remove"), (false, true)),
        (|game| press(game, "pause"), (false, true)),
        (|game| game.kill(game.find("boss").unwrap()), (true, false)),
        (|game| game.set_enabled(game.find("boss").unwrap(), false), (true, false)),
    ];
    let (scratch, kinds) = (Scratch::new(), Kinds::new().entity::<Boss>("Boss").task::<Boss>("Fight"));
    let start = |options: &EntityOptions| {
        let mut game = Game::new(&Scene::new(&kinds)).unwrap();
        game.record(scratch.path("r.ron"));
        game.spawn_with(Boss::default(), options).unwrap();
        game.add_task("boss", Boss::default(), &TaskOptions::new()).unwrap();
        game
    };
    for options in [EntityOptions::new().name("boss"), EntityOptions::new().name("boss").sort(20)] {
        for (nth, (change, expected)) in changes.iter().enumerate() {
            let mut game = start(&options);
            assert_eq!(who_runs(&mut game), (true, true));
            change(&mut game).unwrap();
            assert_eq!(who_runs(&mut game), *expected, "change {nth} with {options:?}");
            game.save_recording().unwrap();
            assert_eq!(Game::load(scratch.path("r.ron"), &kinds).unwrap().hash(), game.hash());
        }
    }

    let mut game = start(&EntityOptions::new().name("boss"));
    game.set_sort("boss", 33).and_then(|()| game.save(scratch.path("save.ron"))).unwrap();
    let save = read(&scratch.path("save.ron"));
    let (tasks, entities) = save.split_once("entities:").unwrap();
    assert!(tasks.contains("sort: 33") && !entities.contains("sort: 33"), "{save}");

    // Stored recordings have `Remove` for both, where it has always meant the entity.
    game.save_recording().unwrap();
    let stored = read(&scratch.path("r.ron")).replace("End\n", "Edit(Remove(\"boss\"))\nEnd\n");
    assert_eq!(who_runs(&mut Game::load(scratch.file("old.ron", stored), &kinds).unwrap()), (true, false));
}

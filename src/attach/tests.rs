//! A game and the window's end of it, over a real socket. The test's thread is the game's.

mod outside;
mod refusals;
mod speed;

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::*;
use crate::debugger::{
    Command, Condition, Debugger, Direction, EditGroup, EditScope, Event, FieldAddress, Moment, Options, Snapshot,
    Unit, View,
};
use crate::scene::Edit;
use crate::value::Value;
use crate::{Cx, Entity, Flow, Game, Kinds, Scene, Task};

/// Only a hang takes this long.
const LONG: Duration = Duration::from_mins(1);

#[derive(Clone, Default, Serialize, Deserialize)]
enum Gait {
    #[default]
    LineStepper,
    Run(f32),
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Runner {
    pub x: f32,
    pub speed: f32,
    jumps: u32,
    gait: Gait,
    trips_at: Option<u64>,
}

struct Footstep(u64);

impl Entity for Runner {
    fn update(&mut self, cx: &mut Cx) {
        assert_ne!(self.trips_at, Some(cx.frame()), "it trips");
        self.x += self.speed * cx.dt();
        self.jumps += u32::from(cx.held("jump"));
        cx.emit(Footstep(cx.frame()));
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Camera {
    x: f32,
}

impl Entity for Camera {}

#[derive(Clone, Serialize, Deserialize)]
struct Follow;

impl Task for Follow {
    fn run(&mut self, cx: &mut Cx) -> Flow {
        cx.single_mut::<Camera>().unwrap().x = cx.single::<Runner>().unwrap().x;
        Flow::Cont
    }
}

pub fn kinds() -> Kinds {
    Kinds::new().entity::<Runner>("Runner").entity::<Camera>("Camera").task::<Follow>("Follow")
}

/// With dts of 1/32, the runner moves 1 in each frame, and the camera is a frame behind.
pub fn game() -> Game {
    let scene = r#"Scene(clock: (fps: 32), tasks: [(name: "follow", kind: "Follow", sort: 8)],
        entities: [(name: "runner", kind: "Runner", state: (speed: 32)), (name: "camera", kind: "Camera", state: (x: 0))])"#;
    Game::new(&Scene::parse(scene, &kinds()).unwrap()).unwrap()
}

struct Pair {
    game: Game,
    debugger: Option<Debugger>,
    events: Vec<Event>,
    footsteps: Vec<u64>,
    failures: usize,
    folder: TempDir,
}

impl Pair {
    fn listening(mut game: Game) -> Self {
        let folder = tempfile::tempdir().unwrap();
        game.record(folder.path().join("run.ron"));
        game.listen_in(folder.path()).unwrap();
        Self { game, debugger: None, events: Vec::new(), footsteps: Vec::new(), failures: 0, folder }
    }

    fn attached_after(frames: u64) -> Self {
        let mut pair = Self::listening(game());
        (0..frames).for_each(|_| pair.step());
        pair.attach().unwrap();
        pair
    }

    fn socket(&self) -> std::path::PathBuf {
        list(self.folder.path(), None).unwrap().remove(0).unwrap().socket
    }

    fn attach(&mut self) -> crate::error::Result<()> {
        let socket = self.socket();
        let caller = std::thread::spawn(move || connect(&socket, || {}));
        self.until(|_| caller.is_finished());
        self.debugger = Some(Debugger::new(caller.join().unwrap()?.1));
        self.ask(Command::SetView(Box::new(View { selected: Some("runner".into()), ..View::default() })));
        Ok(())
    }

    fn step(&mut self) {
        self.failures += usize::from(self.game.step(1.0 / 32.0).is_err());
        self.footsteps.extend(self.game.effects::<Footstep>().map(|step| step.0));
    }

    #[track_caller]
    fn until(&mut self, done: impl Fn(&Self) -> bool) {
        let began = Instant::now();
        while !done(self) {
            assert!(began.elapsed() < LONG, "it never happened: {:?}", self.events);
            std::thread::sleep(Duration::from_millis(2));
            self.step();
            self.events.extend(self.debugger.iter_mut().flat_map(Debugger::poll));
        }
    }

    fn snapshot(&self) -> &Snapshot {
        self.debugger.as_ref().unwrap().snapshot().unwrap()
    }

    /// Returns once it has been done, and a paused game shows the outcome.
    fn ask(&mut self, command: Command) {
        self.debugger.as_mut().unwrap().send(command);
        self.until(|pair| {
            let is_shown = || {
                pair.snapshot().is_paused()
                    && !pair.snapshot().status.incomplete
                    && pair.game.frame() == pair.snapshot().frame()
            };
            pair.debugger.as_ref().unwrap().is_current() && (pair.snapshot().status.is_live || is_shown())
        });
    }

    fn set(&mut self, path: &str, value: Value) {
        let edit = Edit::SetField { name: "runner".into(), path: path.into(), value };
        self.ask(Command::Change(EditGroup::new("it", vec![edit], EditScope::Run)));
    }

    fn runner(&self) -> Runner {
        self.game.single::<Runner>().unwrap().clone()
    }

    fn play(&mut self, frames: u64) {
        let end = self.game.frame() + frames;
        self.until(|pair| pair.game.frame() >= end);
    }

    fn is_paused(&self) -> bool {
        list(self.folder.path(), None).unwrap().remove(0).unwrap().status.paused
    }

    #[track_caller]
    fn assert_its_recording_replays(&self) {
        self.game.save_recording().unwrap();
        let replayed = Game::load(self.folder.path().join("run.ron"), &kinds()).unwrap();
        assert_eq!(replayed.hash(), self.game.hash());
    }
}

#[test]
fn a_game_is_paused_stepped_and_rewound_to_before_it_was_attached_and_emits_each_effect_once() {
    let mut pair = Pair::attached_after(300);
    pair.ask(Command::Pause);
    let paused_at = pair.game.frame();
    (0..5).for_each(|_| pair.step());
    assert!(pair.game.frame() == paused_at && pair.is_paused());

    pair.ask(Command::Step(Unit::Frame, Direction::Forward));
    pair.ask(Command::Seek(Moment::end_of(10)));
    let shown = pair.snapshot().selection.inspected.as_ref().unwrap().state.at("x");
    assert_eq!((pair.runner().x, shown), (10.0, Some(&Value::F32(10.0))));
    pair.assert_its_recording_replays();

    pair.ask(Command::Seek(Moment::end_of(paused_at - 4)));
    pair.ask(Command::Run);
    pair.play(100);
    assert_eq!(pair.footsteps, (1..=pair.game.frame()).collect::<Vec<u64>>());
    assert!(!pair.is_paused());
    pair.assert_its_recording_replays();
}

#[test]
fn changes_reach_a_running_game_and_a_paused_one_and_can_be_taken_back() {
    let mut pair = Pair::attached_after(5);
    pair.set("speed", Value::F32(64.0));
    pair.until(|pair| pair.runner().speed == 64.0 && !pair.events.is_empty());
    let Event::Changed(frame, change) = pair.events.remove(0) else { panic!() };
    pair.play(90);
    pair.assert_its_recording_replays();

    pair.ask(Command::Pause);
    let reorder = Edit::SetSort { name: "follow".into(), sort: Some(20) };
    pair.ask(Command::Change(EditGroup::new("it", vec![reorder], EditScope::RunAndScene)));
    pair.ask(Command::Retract(vec![(frame, change.edits[0].clone())]));
    pair.ask(Command::Run);
    pair.play(90);
    assert_eq!([pair.runner().x, pair.game.single::<Camera>().unwrap().x], [pair.game.frame() as f32; 2]);
    pair.assert_its_recording_replays();
}

#[test]
fn play_is_taken_over_from_an_earlier_frame_with_the_buttons_as_they_are_now() {
    let mut pair = Pair::attached_after(200);
    pair.ask(Command::Seek(Moment::end_of(20)));
    pair.game.set_button("jump", true);
    let camera = pair.game.find("camera").unwrap();
    pair.game.set_tier(camera, crate::Tier::Low).unwrap();
    pair.ask(Command::DropFuture);
    pair.ask(Command::Run);
    pair.play(10);
    assert_eq!(u64::from(pair.runner().jumps), pair.game.frame() - 20);
    pair.until(|pair| pair.snapshot().game.timers.members[2] == 1);
    pair.assert_its_recording_replays();
}

#[test]
fn a_breakpoint_stops_the_game_at_its_hit_and_the_writer_is_named() {
    let mut pair = Pair::attached_after(0);
    let level = pair.runner().x + 500.5;
    let breakpoints = vec![Condition::Crosses(FieldAddress::parse("runner.x"), level.into()).into()];
    pair.ask(Command::SetOptions(Options { breakpoints, keeps_checking: false, ..Options::default() }));
    pair.until(|pair| pair.snapshot().status.hit.is_some() && pair.snapshot().is_paused());
    pair.ask(Command::SetView(Box::new(View { question: Some(FieldAddress::parse("camera.x")), ..View::default() })));
    let (writer, _) = pair.snapshot().selection.causes.as_ref().unwrap().list[0].call.as_ref().unwrap();
    assert_eq!((pair.runner().x, writer.as_str()), (level + 0.5, "follow"));
    pair.ask(Command::Run);
    pair.play(50);
    assert_eq!(pair.footsteps, (1..=pair.game.frame()).collect::<Vec<u64>>());
}

#[test]
fn a_frame_that_fails_is_an_error_for_the_game_and_a_pause_in_the_editor() {
    let mut pair = Pair::attached_after(0);
    let frame = pair.game.frame() + 400;
    pair.set("trips_at", Value::Int(frame as i64));
    pair.until(|pair| pair.snapshot().status.fault.is_some() && pair.snapshot().is_paused());
    assert_eq!((pair.failures, pair.game.frame()), (1, frame - 1));
    pair.set("trips_at", Value::None);
    pair.ask(Command::Run);
    pair.play(10);
    assert_eq!(pair.failures, 1);
    pair.assert_its_recording_replays();
}

#[test]
fn an_editor_that_leaves_or_hangs_lets_the_game_go_on_from_where_it_was() {
    let mut pair = Pair::attached_after(50);
    for hangs in [false, true] {
        pair.ask(Command::Pause);
        let paused_at = pair.game.frame();
        pair.ask(Command::Seek(Moment::end_of(3)));
        let silent = pair.debugger.take().filter(|_| hangs);
        pair.until(|pair| pair.game.frame() != 3);
        assert_eq!(pair.game.frame(), paused_at + 1);
        if let Some(debugger) = silent {
            pair.debugger = Some(debugger);
            pair.until(|pair| {
                pair.events.iter().any(|event| matches!(event, Event::Gone(why) if why.contains("in time")))
            });
        }
        while pair.attach().is_err() {}
    }
    assert_eq!(pair.footsteps, (1..=pair.game.frame()).collect::<Vec<u64>>());
    pair.assert_its_recording_replays();
}

#[test]
fn listening_alone_writes_no_file_and_leaves_no_socket() {
    let (mut game, folder) = (game(), tempfile::tempdir().unwrap());
    game.listen_in(folder.path()).unwrap();
    assert!(game.save_recording().unwrap_err().to_string().contains("nothing is recorded"));
    drop(game);
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
}

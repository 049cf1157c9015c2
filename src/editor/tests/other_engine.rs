//! The editor on an engine that is neither our own loop nor Bevy. It implements what `Engine` requires, and can be
//! given a picture.

use super::*;
use crate::attach::Server;
use crate::check::Progress;
use crate::engine::{
    Abilities, CallStatus, Case, Engine, Journal, Opened, Outline, Ownership, Picture, Playback, Recording, Relation,
    Simulation, SystemRow, Timers,
};
use crate::error::{Error, Place, Result};
use crate::scene::{Edit, Scene};
use crate::sim::{Clock, EntityInfo, FrameOutput, Probe, Tier};
use crate::subject::{Actor, Call, Flicks, Line, SECOND, Subject, Write};
use crate::value::EntityId;

const DT: Flicks = SECOND / 50;
const ENTITIES: [&str; 2] = ["player", "camera"];

/// Gives the picture of a frame.
pub type Look = Arc<dyn Fn(u64) -> Picture + Send + Sync>;

/// The system `walk` moves the player by 1, and `follow` puts the camera where the player is.
#[derive(Clone)]
struct Chase {
    order: [&'static str; 2],
    frame: u64,
    /// Of the player and of the camera.
    positions: [i64; 2],
    output: FrameOutput,
    /// With this, the camera is also a child of the player.
    look: Option<Look>,
}

fn actor(name: &str, is_task: bool) -> Actor {
    Actor { id: EntityId::declared(name), name: name.into(), kind: name.to_uppercase().into(), is_task }
}

fn index_of(id: EntityId) -> Option<usize> {
    ENTITIES.iter().position(|name| EntityId::declared(name) == id)
}

impl Chase {
    fn run_system(&mut self, index: usize, system: &str) -> Call {
        let (moved, to) = if system == "walk" { (0, self.positions[0] + 1) } else { (1, self.positions[0]) };
        let from = Value::Int(std::mem::replace(&mut self.positions[moved], to));
        let owner = actor(ENTITIES[moved], false);
        Call {
            index,
            task: actor(system, true),
            dt: DT,
            writes: vec![Write { owner, path: "x".into(), from, to: Value::Int(to), line: None, shares: Vec::new() }],
            ..Call::default()
        }
    }
}

impl Engine for Chase {
    fn abilities(&self) -> Abilities {
        Abilities { copies_quickly: true, has_pictures: self.look.is_some(), ..Abilities::default() }
    }

    fn copy(&self) -> Simulation {
        Simulation::new(self.clone())
    }

    fn bytes_beyond(&self, _: Option<&Simulation>) -> usize {
        size_of::<Self>()
    }

    fn apply(&mut self, edit: &Edit) -> Result<()> {
        assert_eq!(*edit, Edit::Move { names: vec!["walk".into()], before: Some("follow".into()) });
        self.order = ["walk", "follow"];
        Ok(())
    }

    fn replay(&mut self, _: Flicks, probe: Option<&mut Probe>) -> Result<()> {
        self.frame += 1;
        self.output.stats.frame = self.frame;
        let systems = self.order.into_iter().take(probe.as_ref().and_then(|probe| probe.stop_at()).unwrap_or(2));
        let calls = systems.enumerate().map(|(index, system)| self.run_system(index, system)).collect();
        if let Some(probe) = probe {
            probe.take_in(calls);
        }
        Ok(())
    }

    fn reseed(&mut self, _: u64) {}

    fn render(&mut self) {}

    fn picture(&self) -> Option<Arc<Picture>> {
        self.look.as_ref().map(|look| Arc::new(look(self.frame)))
    }

    fn relations(&self) -> Option<Arc<[Relation]>> {
        let [player, camera] = ENTITIES.map(|name| actor(name, false));
        let child =
            Relation { id: camera.id, kind: camera.kind, parent: Some(player.id), ownership: Ownership::Engine };
        self.look.as_ref().map(|_| {
            [Relation { id: player.id, kind: player.kind, parent: None, ownership: Ownership::Game }, child].into()
        })
    }

    fn output(&self) -> &FrameOutput {
        &self.output
    }

    fn output_mut(&mut self) -> &mut FrameOutput {
        &mut self.output
    }

    fn culprit(&self) -> Option<Actor> {
        None
    }

    fn frame(&self) -> u64 {
        self.frame
    }

    fn time(&self) -> Flicks {
        self.frame as Flicks * DT
    }

    fn clock(&self) -> Clock {
        Clock::default()
    }

    fn timers(&self) -> Timers {
        Timers::default()
    }

    fn outline(&self) -> Outline {
        Outline::default()
    }

    fn entity_count(&self) -> usize {
        ENTITIES.len()
    }

    fn ids(&self) -> Vec<EntityId> {
        ENTITIES.map(EntityId::declared).into()
    }

    fn named(&self, name: &str) -> Option<EntityId> {
        ENTITIES.contains(&name).then(|| EntityId::declared(name))
    }

    fn members(&self, _: &str) -> Vec<EntityId> {
        Vec::new()
    }

    fn actor(&self, id: EntityId) -> Option<Actor> {
        Some(actor(ENTITIES[index_of(id)?], false))
    }

    fn entity(&self, id: EntityId) -> Option<EntityInfo> {
        Some(EntityInfo { actor: self.actor(id)?, tier: Tier::High, sort: None, enabled: true, dying: false })
    }

    fn state(&self, id: EntityId) -> Option<Value> {
        Some(Value::Struct(vec![("x".into(), Value::Int(self.positions[index_of(id)?]))]))
    }

    fn states(&self) -> Box<dyn Iterator<Item = (Actor, Value)> + '_> {
        Box::new(self.ids().into_iter().filter_map(|id| self.actor(id).zip(self.state(id))))
    }

    fn systems(&self) -> Option<Vec<SystemRow>> {
        let row = |name: &str| SystemRow {
            actor: actor(name, true),
            schedule: "Update".into(),
            cost: Some(Duration::from_micros(5)),
            belongs_to_game: name != "clock",
            ambiguous_with: Vec::new(),
            turn: CallStatus::None,
        };
        Some(self.order.into_iter().chain(["clock"]).map(row).collect())
    }

    fn hash(&self) -> Result<u64> {
        Ok(crate::value::mix(self.positions[0] as u64, self.positions[1] as u64))
    }

    fn place(&self, _: Line) -> Option<Place> {
        None
    }

    fn subject<'a>(&self, _: &'a Case, _: &Progress) -> Result<Box<dyn Subject + 'a>> {
        Err(Error::input("this one cannot be checked"))
    }

    fn start_over(&self, _: &Scene) -> Result<Simulation> {
        Err(Error::input("this one has no files"))
    }

    fn write_recording(&self, _: &Recording) -> Result<String> {
        Err(Error::input("this one has no files"))
    }

    fn read_recording(&self, _: &str, _: &Scene) -> Result<Opened> {
        Err(Error::input("this one has no files"))
    }
}

fn attached() -> (Window, Server) {
    attached_with(None)
}

pub fn attached_with(look: Option<Look>) -> (Window, Server) {
    let mut window = Window::on("Scene()");
    let start = Simulation::new(Chase {
        order: ["follow", "walk"],
        frame: 0,
        positions: [0; 2],
        output: FrameOutput::default(),
        look,
    });
    let mut journal = Journal::new(0);
    (0..100).for_each(|_| journal.push(DT));
    let scene = Scene::new(&crate::Kinds::new());
    let recording = Recording { start: scene.clone(), journal, checkpoints: Vec::new() };
    let opened = Opened { recording, is_recording: true, world: start, damage: None, drops: None };
    let server = Server::for_a_recording(window.folder.path(), scene, Playback::new(opened, None, 0).unwrap()).unwrap();
    window.look_for_a_game();
    window.until(|window| window.shows("System follow") && window.frame() == 1);
    window.settle();
    (window, server)
}

#[test]
fn only_what_applies_is_shown() {
    let (mut window, _server) = attached();
    for absent in ["System clock", "Add an entity"] {
        assert!(!window.shows(absent), "{absent}");
    }
    window.click("Bevy's own systems too");
    assert!(window.shows("System clock") && window.shows("Fixed steps a second"));
}

#[test]
fn a_replay_is_stepped_questioned_reordered_and_put_back() {
    let (mut window, _server) = attached();
    window.click("Entity camera");
    for _ in 0..3 {
        window.click("Forward a frame");
    }
    window.until(|window| window.frame() == 4 && *window.field("x") == Value::Int(3));
    window.ask_who_changed("camera.x");
    window.until(|window| window.shows("Frame 4, follow: 2 → 3"));
    window.click("Forward a task");
    window.until(|window| *window.field("x") == Value::Int(4) && window.snapshot().position.moment.calls == 1);
    window.click("Back a task");
    window.drag_below("System follow", "System walk");
    window.click("Forward a frame");
    window.until(|window| *window.field("x") == Value::Int(5));
    window.press(Modifiers::COMMAND, Key::Z);
    window.until(|window| *window.field("x") == Value::Int(4));
    window.click("Run");
    window.until(|window| window.frame() == 100 && window.snapshot().is_paused());
}

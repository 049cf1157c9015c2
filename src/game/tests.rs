//! Tests that the loop's fast paths, which update many entities in one tight loop, do exactly what its path for one
//! call at a time does. A `Probe` forces the latter.

use serde::{Deserialize, Serialize};

use crate::sim::{Probe, period};
use crate::{Cx, Entity, EntityId, EntityOptions, Game, Kinds, Scene, Tier};

/// Reads, kills, disables and retiers the others at random, in both hooks. Each `KIND` is a kind of its own.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Meddler<const KIND: u8> {
    age: f32,
    heard: f32,
    other: EntityId,
}

impl<const KIND: u8> Meddler<KIND> {
    fn meddle(&mut self, cx: &mut Cx) {
        self.age += cx.dt();
        self.heard += cx.get::<Self>(self.other).map_or(-1.0, |other| other.age);
        match (cx.rand() * 150.0) as u32 {
            0 => cx.kill(self.other),
            1 => self.other = cx.spawn(Self::default()),
            2 => cx.set_enabled(self.other, false),
            3..=5 => cx.set_enabled(self.other, true),
            6 => cx.set_tier(self.other, Tier::Medium),
            7..=9 => cx.set_tier(self.other, Tier::High),
            10..=14 => {
                let all = cx.ids::<Self>();
                self.other = all[(cx.rand() * all.len() as f32) as usize];
            }
            _ => {}
        }
    }
}

impl<const KIND: u8> Entity for Meddler<KIND> {
    fn update(&mut self, cx: &mut Cx) {
        self.meddle(cx);
    }

    fn fixed_update(&mut self, cx: &mut Cx) {
        self.meddle(cx);
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Idle;

impl Entity for Idle {}

#[test]
fn passes_in_bulk_end_as_passes_of_single_calls_do() {
    let kinds = Kinds::new().entity::<Meddler<0>>("A").entity::<Meddler<1>>("B").entity::<Idle>("Idle");
    let (mut scene, options) = (Scene::new(&kinds), EntityOptions::new());
    // A long run of one kind, a run of a kind without hooks, and kinds that alternate.
    for n in 0..200 {
        let name = format!("entity{n}");
        match n {
            100..120 => scene.add_entity(&name, Idle, &options),
            120.. if n % 2 == 1 => scene.add_entity(&name, Meddler::<1>::default(), &options),
            _ => scene.add_entity(&name, Meddler::<0>::default(), &options),
        }
        .unwrap();
    }
    let (mut bulk, mut single) = (scene.start().unwrap(), scene.start().unwrap());
    for frame in 1..=150 {
        bulk.step(period(50.0)).unwrap();
        single.replay(period(50.0), Some(&mut Probe::default())).unwrap();
        assert_eq!(bulk.hash(), single.hash(), "frame {frame}");
    }
    let survivors = (0..200).filter(|n| bulk.find(&format!("entity{n}")).is_some()).count();
    assert!(survivors < 140, "too few died for the list to have been swept: {survivors} are left");
}

#[derive(Clone, Serialize, Deserialize)]
struct Spawner {
    active: bool,
}

impl Entity for Spawner {
    fn update(&mut self, cx: &mut Cx) {
        if self.active {
            cx.spawn(Idle);
        }
    }
}

#[test]
fn a_refused_request_is_blamed_on_its_maker_and_not_on_the_end_of_its_run() {
    let mut scene = Scene::new(&Kinds::new().entity::<Spawner>("Spawner"));
    for name in ["first", "culprit", "last"] {
        scene.add_entity(name, Spawner { active: name == "culprit" }, &EntityOptions::new()).unwrap();
    }
    let error = Game::new(&scene).unwrap().step(0.01).unwrap_err().to_string();
    assert!(error.contains("update of `culprit`: `Idle` is not registered"), "{error}");
}

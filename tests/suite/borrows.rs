//! Spawning, killing, drawing random numbers and emitting while other entities are borrowed.

use serde::{Deserialize, Serialize};
use tickscope::{Cx, Entity, EntityId, EntityOptions, Flow, Game, Kinds, Scene, Task, Tier};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Rock {
    size: f32,
    age: f32,
}

impl Entity for Rock {
    fn update(&mut self, cx: &mut Cx) {
        self.age += cx.dt() * cx.rand();
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Splitter;

impl Task for Splitter {
    fn run(&mut self, cx: &mut Cx) -> Flow {
        for (id, rock) in cx.iter::<Rock>() {
            cx.kill(id);
            let half = cx.spawn(Rock { size: rock.size / 2.0, age: cx.rand() });
            let named = cx.spawn_with(Rock::default(), &EntityOptions::new().name("chip").sort(20));
            cx.get_mut::<Rock>(named).unwrap().size = cx.get::<Rock>(half).unwrap().size;
            assert!(
                !cx.is_alive(id)
                    && cx.is_alive(half)
                    && cx.find("chip") == Some(named)
                    && cx.name(named) == Some("chip")
            );
            assert_eq!((cx.field::<f32>(named, "size").unwrap(), cx.iter::<Rock>().count()), (rock.size / 2.0, 1));
            cx.kill(named);
            assert!(!cx.is_alive(named) && cx.find("chip").is_none() && cx.get::<Rock>(named).is_ok());
            cx.emit(rock.size);
            // The loop must not come to it.
            cx.kill(EntityId::declared("rock#2"));
        }
        Flow::Done
    }
}

#[test]
fn a_collision_pass_needs_no_list_and_sees_at_once_what_it_has_done() {
    let kinds = Kinds::new().entity::<Rock>("Rock").task::<Splitter>("Splitter");
    let scene = r#"(tasks: [(name: "split", kind: "Splitter")], entities: [(name: "rock", kind: "Rock", count: 2, state: (size: 8))])"#;
    let scene = Scene::parse(scene, &kinds).unwrap();
    let mut game = Game::new(&scene).unwrap();
    game.step(0.02).unwrap();
    let rocks: Vec<_> = game.iter::<Rock>().map(|(id, rock)| (game.name(id).unwrap(), rock.size)).collect();
    assert_eq!((rocks, game.effects::<f32>().collect::<Vec<_>>()), (vec![("split#1", 4.0)], vec![&8.0]));
    let report = tickscope::check(&scene, 0.2).unwrap();
    assert!(report.findings().is_empty(), "{report}");
}

/// Asks for several things in each call. One that `settles` has each of them finished before the next.
#[derive(Clone, Serialize, Deserialize)]
struct Busy<const SETTLES: bool> {
    known: Vec<EntityId>,
    seen: u32,
}

impl<const SETTLES: bool> Entity for Busy<SETTLES> {
    fn update(&mut self, cx: &mut Cx) {
        for _ in 0..12 {
            let other = self.known.get((cx.rand() * self.known.len() as f32) as usize).copied().unwrap_or_default();
            let options = EntityOptions::new();
            match (cx.rand() * 9.0) as u32 {
                0 => self.known.push(cx.spawn(Rock { size: cx.rand(), age: 0.0 })),
                1 => self.known.push(cx.spawn_with(Rock::default(), &options.name("boss").sort(20))),
                2 => self.known.push(cx.spawn_with(Rock::default(), &options.tier(Tier::Medium))),
                3..=5 => cx.kill(other),
                6 => cx.set_tier(other, Tier::Low),
                7 => drop(cx.get_mut::<Rock>(other).map(|mut rock| rock.size += 1.0)),
                _ => self.seen += u32::from(cx.is_alive(other)) + u32::from(cx.find("boss") == Some(other)),
            }
            self.known.drain(..self.known.len().saturating_sub(4));
            if SETTLES {
                cx.set_task_enabled("nobody", true);
            }
        }
    }
}

#[test]
fn what_a_call_asks_for_all_at_once_ends_as_it_does_one_by_one() {
    let scene =
        r#"(tiers: (stagger: true), entities: [(name: "busy", kind: "Busy", count: 9, state: (known: [], seen: 0))])"#;
    let rocks = || Kinds::new().entity::<Rock>("Rock");
    let mut games = [rocks().entity::<Busy<false>>("Busy"), rocks().entity::<Busy<true>>("Busy")]
        .map(|kinds| Game::new(&Scene::parse(scene, &kinds).unwrap()).unwrap());
    for frame in 0..60 {
        let [together, apart] = games.each_mut().map(|game| game.step(0.02).and_then(|()| game.hash()).unwrap());
        assert_eq!(together, apart, "frame {frame}");
    }
    assert!(games[0].iter::<Rock>().count() > 100);
}

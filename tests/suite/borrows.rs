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

/// Tries to borrow every one of its kind, by each way that there is. Every third looks at nobody.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Nosy {
    all: Vec<EntityId>,
    visits: usize,
    refused: Vec<EntityId>,
    swept: usize,
}

impl Entity for Nosy {
    fn update(&mut self, cx: &mut Cx) {
        let Some(nth) = self.all.iter().position(|id| *id == cx.me()).filter(|nth| nth % 3 > 0) else { return };
        if nth % 3 == 1 {
            self.swept = cx.iter::<Self>().count();
        }
        for &id in &self.all {
            let is_unreadable = cx.get::<Self>(id).is_err();
            let refusals = [is_unreadable, cx.get_mut::<Self>(id).map(|mut it| it.visits += 1).is_err()];
            assert_eq!(refusals, [cx.field::<usize>(id, "visits").is_err(); 2]);
            self.refused.extend(refusals[0].then_some(id));
        }
        self.swept = cx.iter::<Self>().count();
    }
}

#[test]
fn in_a_short_list_or_a_long_one_an_entity_can_borrow_all_but_itself() {
    for count in [3, 30] {
        let mut game = Game::new(&Scene::new(&Kinds::new().entity::<Nosy>("Nosy"))).unwrap();
        let all: Vec<_> = (0..count).map(|_| game.spawn(Nosy::default()).unwrap()).collect();
        for id in &all {
            game.change::<Nosy>(*id, |nosy| nosy.all.clone_from(&all)).unwrap();
        }
        game.step(0.02).unwrap();
        for (nth, (id, nosy)) in game.iter::<Nosy>().enumerate() {
            let looks = usize::from(nth % 3 > 0);
            assert_eq!(nosy.refused, vec![id; looks]);
            assert_eq!((nosy.visits, nosy.swept), (2 * count / 3 - looks, (count - 1) * looks));
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Marker;

impl Entity for Marker {
    fn update(&mut self, cx: &mut Cx) {
        fn shortened<'short, 'long: 'short>(cx: &'short Cx<'long>) -> &'short Cx<'short> {
            cx
        }
        cx.emit((shortened(cx).get::<Self>(cx.me()).is_err(), cx.iter::<Self>().count()));
    }
}

#[test]
fn states_of_no_size_are_told_apart() {
    let scene = r#"(entities: [(name: "marker", kind: "Marker", count: 20)])"#;
    let mut game = Game::new(&Scene::parse(scene, &Kinds::new().entity::<Marker>("Marker")).unwrap()).unwrap();
    game.step(0.02).unwrap();
    assert_eq!(game.effects::<(bool, usize)>().copied().collect::<Vec<_>>(), [(true, 19); 20]);
}

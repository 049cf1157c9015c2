//! The loop's quick paths over Rust kinds, against a plain list.

use serde::{Deserialize, Serialize};
use tickscope::{Cx, Entity, EntityId, Game, Kinds, Scene};

/// Says that it was called, and whom it saw, and then kills its victim if the button is held.
#[derive(Clone, Serialize, Deserialize)]
struct Member<const KIND: u8> {
    number: usize,
    victim: EntityId,
}

#[derive(Debug, PartialEq)]
enum Visit {
    Step(usize),
    Update(usize, Option<usize>),
}

impl<const KIND: u8> Entity for Member<KIND> {
    fn fixed_update(&mut self, cx: &mut Cx) {
        cx.emit(Visit::Step(self.number));
    }

    fn update(&mut self, cx: &mut Cx) {
        let seen = cx.get::<Member<0>>(self.victim).map(|victim| victim.number).ok();
        cx.emit(Visit::Update(self.number, seen));
        if cx.held("kill") && self.number.is_multiple_of(3) {
            cx.kill(self.victim);
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Rock;

impl Entity for Rock {}

struct Model {
    id: EntityId,
    kind: usize,
    victim: Option<usize>,
    enabled: bool,
    alive: bool,
}

fn expected(list: &mut [Model], killing: bool) -> Vec<Visit> {
    let runs = |model: &Model| model.alive && model.enabled && model.kind < 2;
    let readable: Vec<bool> = list.iter().map(|model| model.alive && model.kind == 0).collect();
    let mut visits: Vec<Visit> = (0..list.len()).filter(|n| runs(&list[*n])).map(Visit::Step).collect();
    for n in 0..list.len() {
        if runs(&list[n]) {
            visits.push(Visit::Update(n, list[n].victim.filter(|victim| readable[*victim] && *victim != n)));
            if let Some(victim) = list[n].victim.filter(|_| killing && n.is_multiple_of(3)) {
                list[victim].alive = false;
            }
        }
    }
    visits
}

#[test]
fn kinds_in_any_mix_run_in_list_order_and_find_each_other_across_sweeps() {
    let kinds = Kinds::new().entity::<Member<0>>("A").entity::<Member<1>>("B").entity::<Rock>("Rock");
    for mut seed in 0..20_u64 {
        let mut below = |most: usize| {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (seed >> 33) as usize % most
        };
        let (mut game, mut list) = (Game::new(&Scene::new(&kinds)).unwrap(), Vec::<Model>::new());
        for frame in 0..30 {
            for _ in 0..below(4) {
                let kind = below(3);
                for _ in 0..[1, 1, 2, 7, 8, 9, 20][below(7)] {
                    let (number, victim) = (list.len(), EntityId::default());
                    let id = match kind {
                        0 => game.spawn(Member::<0> { number, victim }),
                        1 => game.spawn(Member::<1> { number, victim }),
                        _ => game.spawn(Rock),
                    };
                    list.push(Model { id: id.unwrap(), kind, victim: None, enabled: true, alive: true });
                }
            }
            for _ in 0..list.len() / 4 {
                let (n, other) = (below(list.len()), below(list.len()));
                let (victim, model) = (list[other].id, &mut list[n]);
                if model.alive {
                    (model.victim, model.enabled) = (Some(other), below(5) > 0);
                    game.set_enabled(model.id, model.enabled).unwrap();
                    match model.kind {
                        0 => game.change(model.id, |member: &mut Member<0>| member.victim = victim).unwrap(),
                        1 => game.change(model.id, |member: &mut Member<1>| member.victim = victim).unwrap(),
                        _ => {}
                    }
                }
            }
            game.set_button("kill", frame % 3 == 0);
            game.step(1.0 / 60.0).unwrap();
            let expected = expected(&mut list, frame % 3 == 0);
            assert_eq!(game.effects::<Visit>().collect::<Vec<_>>(), expected.iter().collect::<Vec<_>>());
            for (n, model) in list.iter().enumerate() {
                assert_eq!(game.is_alive(model.id), model.alive);
                assert_eq!(game.name(model.id), model.alive.then(|| format!("#{}", n + 1)).as_deref());
            }
        }
    }
}

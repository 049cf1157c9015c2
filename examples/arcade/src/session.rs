//! The score, the waves, and starting again.

use glam::vec2;
use serde::{Deserialize, Serialize};
use tickscope::{Cx, Entity, Flow, Task, TaskOptions};

use crate::FIELD;
use crate::combat::Bullet;
use crate::enemy::{Enemy, Role};
use crate::player::Player;

/// Game-wide state is an entity that there is one of.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Session {
    /// Points for the enemies destroyed.
    pub score: u32,
    /// How many waves have begun.
    pub wave: u32,
}

impl Entity for Session {}

/// Begins a wave each time it runs, by adding a delayed task for each of the wave's ships.
#[derive(Clone, Serialize, Deserialize)]
pub struct Waves;

impl Task for Waves {
    fn run(&mut self, cx: &mut Cx) -> Flow {
        if !cx.single::<Player>().is_ok_and(|player| player.is_flying()) {
            return Flow::Cont;
        }
        let Ok(wave) = cx.single_mut::<Session>().map(|mut session| {
            session.wave += 1;
            session.wave
        }) else {
            return Flow::Done;
        };
        for (role, count) in [(Role::Dart, 4 + wave), (Role::Gunship, wave.div_ceil(2)), (Role::Carrier, 1 + wave / 4)]
        {
            for nth in 0..count {
                let x = (2.0 * cx.rand() - 1.0) * 0.65 * FIELD.x;
                let delay = 5.0 * f64::from(nth) / f64::from(count) + 0.5 * f64::from(cx.rand());
                cx.add_task("launch", Launch { role, x }, &TaskOptions::new().sort(14).delay(delay));
            }
        }
        Flow::Cont
    }
}

/// Brings in one ship at the top of the field.
#[derive(Clone, Serialize, Deserialize)]
pub struct Launch {
    role: Role,
    x: f32,
}

impl Task for Launch {
    fn run(&mut self, cx: &mut Cx) -> Flow {
        Enemy::launch(cx, self.role, vec2(self.x, FIELD.y + 1.0));
        Flow::Done
    }
}

/// Starts a new game when enter is pressed after the last one. It is part of the rules, so a recording runs through it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Restart;

impl Task for Restart {
    fn run(&mut self, cx: &mut Cx) -> Flow {
        if cx.pressed("enter") && cx.single::<Player>().is_ok_and(|player| !player.is_flying()) {
            cx.remove_task("launch");
            for id in cx.ids::<Enemy>().into_iter().chain(cx.ids::<Bullet>()) {
                cx.kill(id);
            }
            if let (Ok(mut player), Ok(mut session)) = (cx.single_mut::<Player>(), cx.single_mut::<Session>()) {
                (*player, *session) = (Player::default(), Session::default());
            }
        }
        Flow::Cont
    }
}

//! Bullets, hits and explosions.

use std::f32::consts::TAU;

use glam::{Vec2, vec2};
use serde::{Deserialize, Serialize};
use tickscope::{Canvas, Color, Cx, Entity, EntityId, Error, Flow, Task};

use crate::FIELD;
use crate::body::Body;
use crate::enemy::Enemy;
use crate::player::Player;
use crate::session::Session;

/// Asks the window to shake by this much. It is an effect and not state, so a replay does not repeat it.
pub struct Jolt(pub f32);

/// A shot, from either side.
#[derive(Clone, Serialize, Deserialize)]
pub struct Bullet {
    body: Body,
    hostile: bool,
}

impl Bullet {
    /// The player's `nth` shot. Odd ones leave the left wing, and even ones the right.
    pub fn from_player(player: &Player, nth: u32) -> Self {
        let wing = if nth.is_multiple_of(2) { 0.4 } else { -0.4 };
        Self { body: Body::new(player.body.pos + vec2(wing, 0.3), vec2(0.0, 24.0)), hostile: false }
    }

    pub(crate) fn hostile(pos: Vec2, towards: Vec2) -> Self {
        Self { body: Body::new(pos, towards.normalize_or(Vec2::NEG_Y) * 7.0), hostile: true }
    }
}

impl Entity for Bullet {
    fn fixed_update(&mut self, cx: &mut Cx) {
        self.body.advance(cx.dt());
        if self.body.pos.abs().cmpgt(FIELD + 0.5).any() {
            cx.kill(cx.me());
        }
    }

    fn draw(&self, canvas: &mut Canvas) {
        let at = self.body.shown(canvas.alpha());
        if self.hostile {
            canvas.circle(at, 0.3, Color::ORANGE.with_alpha(80));
            canvas.circle(at, 0.16, Color::ORANGE);
        } else {
            canvas.rect(at, [0.24, 0.8], Color::TEAL.with_alpha(70));
            canvas.rect(at, [0.09, 0.6], Color::TEAL);
        }
    }
}

/// A ring of sparks.
#[derive(Clone, Serialize, Deserialize)]
pub struct Burst {
    pos: Vec2,
    size: f32,
    color: Color,
    age: f32,
}

impl Burst {
    const SECONDS: f32 = 0.5;

    fn set_off(cx: &Cx, pos: Vec2, size: f32, color: Color) {
        cx.spawn(Self { pos, size, color, age: 0.0 });
        cx.emit(Jolt(0.08 * size));
    }
}

impl Entity for Burst {
    fn update(&mut self, cx: &mut Cx) {
        self.age += cx.dt();
        if self.age >= Self::SECONDS {
            cx.kill(cx.me());
        }
    }

    fn draw(&self, canvas: &mut Canvas) {
        let left = 1.0 - self.age / Self::SECONDS;
        let reach = self.size * (1.0 - left * left);
        canvas.circle(self.pos, 0.5 * self.size * left * left, self.color.with_alpha(110));
        for spark in 0..14 {
            let way = Vec2::from_angle(spark as f32 * TAU / 14.0 + self.pos.x) * (1.0 - 0.2 * (spark % 3) as f32);
            canvas.circle(self.pos + way * reach, 0.13 * left, self.color);
        }
    }
}

/// Settles every hit in one place, after all have moved, so that the order of the list favours nobody.
#[derive(Clone, Serialize, Deserialize)]
pub struct Collisions;

impl Task for Collisions {
    fn run(&mut self, cx: &mut Cx) -> Flow {
        if let Err(error) = shoot_enemies(cx).and_then(|()| hit_player(cx)) {
            cx.log(error.to_string());
        }
        Flow::Cont
    }
}

fn shoot_enemies(cx: &Cx) -> Result<(), Error> {
    for (shot, bullet) in cx.iter::<Bullet>().filter(|(_, bullet)| !bullet.hostile) {
        let Some(target) = enemy_touching(cx, &bullet.body, 0.15) else { continue };
        cx.kill(shot);
        let mut enemy = cx.get_mut::<Enemy>(target)?;
        enemy.hull = enemy.hull.saturating_sub(1);
        let destroyed = enemy.hull == 0;
        drop(enemy);
        if destroyed {
            blow_up(cx, target)?;
        }
    }
    Ok(())
}

fn hit_player(cx: &Cx) -> Result<(), Error> {
    let player = cx.single::<Player>()?.clone();
    if !player.is_flying() {
        return Ok(());
    }
    let hits = |bullet: &Bullet| bullet.hostile && bullet.body.is_within(Player::RADIUS, &player.body);
    let shot = cx.iter::<Bullet>().find(|(_, bullet)| hits(bullet)).map(|(id, _)| id);
    match (shot, enemy_touching(cx, &player.body, Player::RADIUS)) {
        (Some(shot), _) => cx.kill(shot),
        (None, Some(rammer)) => blow_up(cx, rammer)?,
        (None, None) => return Ok(()),
    }
    cx.single_mut::<Player>()?.take_hit();
    Burst::set_off(cx, player.body.pos, 3.5, Color::BLUE);
    Ok(())
}

fn enemy_touching(cx: &Cx, body: &Body, radius: f32) -> Option<EntityId> {
    let touches = |enemy: &Enemy| enemy.body.is_within(enemy.role.traits().radius + radius, body);
    cx.iter::<Enemy>().find(|(_, enemy)| touches(enemy)).map(|(id, _)| id)
}

fn blow_up(cx: &Cx, id: EntityId) -> Result<(), Error> {
    let (pos, traits) = cx.get::<Enemy>(id).map(|enemy| (enemy.body.pos, enemy.role.traits()))?;
    cx.single_mut::<Session>()?.score += traits.points;
    cx.kill(id);
    Burst::set_off(cx, pos, 2.5 * traits.radius, traits.color);
    Ok(())
}

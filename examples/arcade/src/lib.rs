//! The rules of a small shooter. They know nothing of the window, so tests and the debugger run them as they are.

mod body;
mod combat;
mod enemy;
mod player;
mod session;
mod view;

use glam::Vec2;
use tickscope::{Kinds, Scene};

pub use combat::{Bullet, Jolt};
pub use enemy::Enemy;
pub use player::Player;
pub use session::Session;
pub use view::{Camera, VIEW};

/// The field reaches this far from the origin each way.
const FIELD: Vec2 = Vec2::new(17.0, 8.0);

/// Every type that the level, a save or a recording can name.
pub fn kinds() -> Kinds {
    Kinds::new()
        .entity::<Player>("Player")
        .entity::<Enemy>("Enemy")
        .entity::<Bullet>("Bullet")
        .entity::<combat::Burst>("Burst")
        .entity::<Session>("Session")
        .entity::<Camera>("Camera")
        .entity::<view::Stars>("Stars")
        .task::<player::Gun>("Gun")
        .task::<player::Recharge>("Recharge")
        .task::<combat::Collisions>("Collisions")
        .task::<session::Waves>("Waves")
        .task::<session::Launch>("Launch")
        .task::<session::Restart>("Restart")
        .task::<view::Follow>("Follow")
}

/// The one level.
///
/// # Errors
/// If `kinds` lacks one that it names.
pub fn level(kinds: &Kinds) -> Result<Scene, tickscope::Error> {
    Scene::parse(include_str!("../level.ron"), kinds)
}

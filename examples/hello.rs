//! The smallest game with the whole debugger: `cargo run --example hello -- check examples/hello.ron`.

use serde::{Deserialize, Serialize};
use tickscope::{Cx, Entity, Flow, Kinds, Task};

#[derive(Clone, Serialize, Deserialize)]
struct Player {
    x: f32,
    speed: f32,
}

impl Entity for Player {
    fn update(&mut self, cx: &mut Cx) {
        self.x += self.speed * cx.dt();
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
        if let (Ok(player), Ok(mut camera)) = (cx.single::<Player>(), cx.single_mut::<Camera>()) {
            camera.x = player.x;
        }
        Flow::Cont
    }
}

fn main() -> std::process::ExitCode {
    tickscope::main(Kinds::new().entity::<Player>("Player").entity::<Camera>("Camera").task::<Follow>("Follow"))
}

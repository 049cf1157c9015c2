//! A scripted update, against Rhai alone with the state in a map.

use rhai::grain::{Compiler, Vm};
use rhai::{CallFnOptions, Dynamic, Engine, Map, Scope};
use tickscope::{Game, Kinds, Scene};

use crate::Result;
use crate::patrol::{DT, frames};
use crate::race::Race;

const COUNT: usize = 300;
const SCRIPT: &str = "
    fn update(dt) {
        this.x += this.dir * this.speed * dt;
        if abs(this.x) > 10.0 { this.dir = -this.dir; }
    }";

fn maps() -> Vec<Dynamic> {
    let fields = [("x", 0.0), ("y", 0.0), ("dir", 1.0), ("speed", 4.0)];
    vec![Map::from(fields.map(|(name, value)| (name.into(), Dynamic::from_float(value)))).into(); COUNT]
}

fn on(this: &mut Dynamic) -> CallFnOptions<'_> {
    CallFnOptions::new().eval_ast(false).bind_this_ptr(this)
}

pub fn update() -> Result {
    let scene = format!(
        r#"(scripts: {{ "Patrol": "{SCRIPT}" }},
            entities: [(name: "patrol", kind: "Patrol", count: {COUNT}, state: (x: 0.0, y: 0.0, dir: 1.0, speed: 4.0))])"#
    );
    let engine = Engine::new();
    let tree = engine.compile(SCRIPT)?;
    let program = Compiler::new().compile(&tree);
    let (mut states, mut vm_states, mut vm, dt) = (maps(), maps(), Vm::new(&engine), f64::from(DT));
    let walk_tree = || {
        states.iter_mut().try_for_each(|this| {
            Ok(engine.call_fn_with_options(on(this), &mut Scope::new(), &tree, "update", (dt,))?)
        })
    };
    let run_bytecode = || {
        vm_states
            .iter_mut()
            .try_for_each(|this| Ok(vm.call_fn_with_options(on(this), &mut Scope::new(), &program, "update", (dt,))?))
    };
    Race::new(format!("{COUNT} scripted patrols, per update"), COUNT)
        .repeat("tickscope", frames(Game::new(&Scene::parse(&scene, &Kinds::new())?)?))
        .repeat("Rhai, on a map", walk_tree)
        .at_most(1.2)
        .repeat("Rhai's bytecode VM, on a map", run_bytecode)
        .run()?;
    Ok(())
}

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

const FIELDS: [(&str, f64); 4] = [("x", 0.0), ("y", 0.0), ("dir", 1.0), ("speed", 4.0)];

fn maps() -> Vec<Dynamic> {
    vec![Map::from(FIELDS.map(|(name, value)| (name.into(), Dynamic::from_float(value)))).into(); COUNT]
}

/// The least that a host can do for a script whose state it keeps.
#[derive(Clone)]
struct Plain([f64; 4]);

fn engine_with_accessors() -> Engine {
    let mut engine = Engine::new();
    for (nth, (name, _)) in FIELDS.into_iter().enumerate() {
        engine.register_get_set(
            name,
            move |plain: &mut Plain| plain.0[nth],
            move |plain: &mut Plain, new: f64| plain.0[nth] = new,
        );
    }
    engine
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
    let (host, mut plains) =
        (engine_with_accessors(), vec![Dynamic::from(Plain(FIELDS.map(|(_, value)| value))); COUNT]);
    let call_accessors = || {
        plains
            .iter_mut()
            .try_for_each(|this| Ok(host.call_fn_with_options(on(this), &mut Scope::new(), &tree, "update", (dt,))?))
    };
    Race::new(format!("{COUNT} scripted patrols, per update"), COUNT)
        .repeat("tickscope", frames(Game::new(&Scene::parse(&scene, &Kinds::new())?)?))
        .repeat("Rhai, on a map", walk_tree)
        .at_most(1.2)
        .repeat("Rhai, with accessors of an array", call_accessors)
        .repeat("Rhai's bytecode VM, on a map", run_bytecode)
        .run()?;
    Ok(())
}

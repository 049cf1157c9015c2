//! Registers the functions that a game's Rhai scripts can call, for entities, tasks, time, input and maths. `runtime`
//! calls `register` for each engine that it makes, and `docs/scripts.md` lists the functions for users.
//!
//! What scripts call a *handle* is an `EntityId`. A *task* is code that runs each frame, ordered by its `sort`. Each
//! function reaches the world through a `Cx`: with `with_cx` to read it, or with `changing` to change it, which is an
//! error in `draw`. `note_script_line` remembers the calling line, so that a report can point at it.

use rhai::{Array, Dynamic, Engine, Map, Module};
use serde::Deserialize;

use super::access;
use super::convert::{number, to_value};
use super::loan::{At, ScriptResult, changing, with_cx};
use crate::error::{Error, Result};
use crate::sim::{Cx, EntityOptions, Flow, TaskOptions, Tier};
use crate::value::{EntityId, Name, Value, from_value};

pub fn register(engine: &mut Engine) {
    handles(engine);
    super::fields::register(engine);
    lifecycle(engine);
    tasks(engine);
    time_and_input(engine);
    maths(engine);
    super::comparing::register(engine);
    super::sorting::register(engine);
    super::drawing::register(engine);
    super::shorthand::register(engine);

    let log = |text: &str| drop(with_cx(|cx| cx.check_may_change("print").map(|()| cx.log(text))));
    engine.on_print(log).on_debug(move |text, _, _| log(text));
    let no_wall_clock =
        || -> ScriptResult<()> { Err("scripts have no wall clock, so that replays are exact; use `time()`".into()) };
    engine.register_fn("timestamp", no_wall_clock);
    engine.register_fn("sleep", move |_: i64| no_wall_clock()).register_fn("sleep", move |_: f64| no_wall_clock());
}

/// Reads an argument that must be a handle. `()` gives the default id, which refers to nothing.
fn handle(argument: &Dynamic) -> Result<EntityId> {
    match argument.read_lock::<EntityId>() {
        Some(id) => Ok(*id),
        None if argument.is_unit() => Ok(EntityId::default()),
        None if argument.read_lock::<Map>().is_some_and(|map| map.is_empty()) => Err(Error::game(
            "expected a handle, found an empty map; in a scene `()` is one, so write `None` for no entity",
        )),
        None if argument.is_string() => Err(Error::game(format!("expected a handle; write `get(\"{argument}\")`"))),
        None => Err(Error::game(format!("expected a handle, found `{argument}`"))),
    }
}

/// Registers the handle type, and the functions that find entities.
fn handles(engine: &mut Engine) {
    let describe = |id: &mut EntityId| with_cx(|cx| Ok(cx.describe(*id).to_string()));
    engine
        .register_type_with_name::<EntityId>("handle")
        .register_fn("==", |a: EntityId, b: EntityId| a == b)
        .register_fn("!=", |a: EntityId, b: EntityId| a != b)
        .register_fn("to_string", describe)
        .register_fn("to_debug", describe)
        .register_fn("get", |name: &str| with_cx(|cx| Ok(cx.find(name).map_or(Dynamic::UNIT, Dynamic::from))))
        .register_fn("all", |kind: &str| {
            let all = with_cx(|cx| {
                cx.all(kind).inspect(|_| access::note_expression_read(cx, |(_, kinds)| kinds.push(kind.into())))
            })?;
            // Making two handles takes about as long as one Rhai operation.
            access::spend(all.len() / 2).map(|()| all.into_iter().map(Dynamic::from).collect::<Array>())
        })
        .register_fn("me", || with_cx(|cx| Ok(cx.me())))
        .register_fn("alive", |id: Dynamic| with_cx(|cx| Ok(cx.is_alive(handle(&id)?))));
    // A handle never equals `()`, which is what `get` returns when it finds nothing.
    for (operator, result) in [("==", false), ("!=", true)] {
        engine
            .register_fn(operator, move |_: EntityId, (): ()| result)
            .register_fn(operator, move |(): (), _: EntityId| result);
    }
}

/// Reads a script's map of options as a `T`.
fn settings<T: serde::de::DeserializeOwned>(map: Map) -> Result<T> {
    Ok(from_value(&to_value(&map.into(), None, 0)?)?)
}

/// The options that a script may pass to `add_entity`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct EntitySettings {
    name: Option<Name>,
    tier: Tier,
    sort: Option<i32>,
    enabled: Option<bool>,
}

fn add_entity(at: &At, kind: &str, state: &Dynamic, options: Map) -> ScriptResult<EntityId> {
    access::write_back_copies()?;
    changing("add an entity", |cx| {
        cx.note_script_line(|| at.call_position().line(), |lines| &mut lines.life);
        let EntitySettings { name, tier, sort, enabled } = settings(options)?;
        let state = to_value(state, None, 0)?;
        access::count_copy(cx, &state);
        cx.spawn_value(kind, &state, &EntityOptions { name, tier, sort, enabled: enabled.unwrap_or(true) })
    })
}

/// Runs `change` on the entity that the handle `id` refers to. It is an error in `draw`.
fn on_entity(id: &Dynamic, change: impl FnOnce(&mut Cx, EntityId)) -> ScriptResult<()> {
    changing("change an entity", |cx| handle(id).map(|id| change(cx, id)))
}

fn lifecycle(engine: &mut Engine) {
    engine
        .register_fn("add_entity", |at: At, kind: &str| add_entity(&at, kind, &Map::new().into(), Map::new()))
        .register_fn("add_entity", |at: At, kind: &str, state: Dynamic| add_entity(&at, kind, &state, Map::new()))
        .register_fn("add_entity", |at: At, kind: &str, state: Dynamic, options: Map| {
            add_entity(&at, kind, &state, options)
        })
        .register_fn("kill", |at: At, id: Dynamic| {
            changing("kill", |cx| {
                cx.kill(handle(&id)?);
                cx.note_script_line(|| at.call_position().line(), |lines| &mut lines.life);
                Ok(())
            })
        })
        .register_fn("set_enabled", |id: Dynamic, on: bool| on_entity(&id, |cx, id| cx.set_enabled(id, on)))
        .register_fn("set_tier", |id: Dynamic, tier: &str| {
            let tier: Tier = with_cx(|_| Ok(from_value(&Value::Str(tier.into()))?))?;
            on_entity(&id, |cx, id| cx.set_tier(id, tier))
        });
}

/// The options that a script may pass to `add_task`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct TaskSettings {
    sort: i32,
    priority: i32,
    delay: Option<f64>,
    every: Option<f64>,
    fixed: bool,
    enabled: Option<bool>,
    state: Value,
}

fn add_task(name: &str, kind: &str, options: Map) -> ScriptResult<()> {
    changing("add a task", |cx| {
        let TaskSettings { sort, priority, delay, every, fixed, enabled, state } = settings(options)?;
        let options = TaskOptions { sort, priority, delay, every, fixed, enabled: enabled.unwrap_or(true) };
        cx.add_task_value(name, kind, &state, &options)
    })
}

fn tasks(engine: &mut Engine) {
    let mut flows = Module::new();
    flows.set_var("Cont", Flow::Cont).set_var("Done", Flow::Done).set_var("Again", Flow::Again);
    engine
        .register_type_with_name::<Flow>("Flow")
        .register_static_module("Flow", flows.into())
        .register_fn("add_task", |name: &str, kind: &str| add_task(name, kind, Map::new()))
        .register_fn("add_task", add_task)
        .register_fn("remove_task", |name: &str| changing("remove a task", |cx| cx.try_remove_task(name).map(drop)))
        .register_fn("set_sort", |name: &str, sort: Dynamic| {
            changing("change a task", |cx| cx.try_set_sort(name, from_value(&to_value(&sort, None, 0)?)?))
        })
        .register_fn("set_task_enabled", |name: &str, on: bool| {
            changing("change a task", |cx| {
                cx.set_task_enabled(name, on);
                Ok(())
            })
        });
}

fn time_and_input(engine: &mut Engine) {
    engine
        .register_fn("time", || with_cx(|cx| Ok(cx.time())))
        .register_fn("frame", || with_cx(|cx| Ok(cx.frame() as i64)))
        .register_fn("alpha", || with_cx(|cx| Ok(cx.precise_alpha())))
        .register_fn("real_dt", || with_cx(|cx| Ok(cx.precise_real_dt())))
        .register_fn("time_scale", || with_cx(|cx| Ok(cx.time_scale())))
        .register_fn("set_time_scale", |scale: Dynamic| {
            changing("set the time scale", |cx| cx.try_set_time_scale(number(&scale)?))
        })
        .register_fn("held", |button: &str| with_cx(|cx| Ok(cx.held(button))))
        .register_fn("pressed", |button: &str| with_cx(|cx| Ok(cx.pressed(button))))
        .register_fn("released", |button: &str| with_cx(|cx| Ok(cx.released(button))))
        .register_fn("axis", |name: &str| with_cx(|cx| Ok(cx.precise_axis(name))))
        .register_fn("rand", |at: At| {
            changing("draw random numbers", |cx| {
                cx.note_script_line(|| at.call_position().line(), |lines| &mut lines.rand);
                Ok(cx.precise_rand())
            })
        });
}

fn maths(engine: &mut Engine) {
    let floats = |arguments: [Dynamic; 3], formula: fn(f64, f64, f64) -> f64| {
        with_cx(|_| Ok(formula(number(&arguments[0])?, number(&arguments[1])?, number(&arguments[2])?)))
    };
    // Unlike `f64::clamp`, this cannot panic; and unlike `max` and `min`, it lets NaN through for `check` to find.
    let clamp = |value: f64, least: f64, most: f64| if value.is_nan() { value } else { value.max(least).min(most) };
    let lerp = |from: f64, to: f64, fraction: f64| from + (to - from) * fraction;
    engine
        .register_fn("clamp", |value: i64, least: i64, most: i64| value.max(least).min(most))
        .register_fn("clamp", clamp)
        .register_fn("clamp", move |a: Dynamic, b: Dynamic, c: Dynamic| floats([a, b, c], clamp))
        .register_fn("lerp", lerp)
        .register_fn("lerp", move |a: Dynamic, b: Dynamic, c: Dynamic| floats([a, b, c], lerp));
    // Rhai's own `to_int` would turn NaN into 0, and so hide it.
    engine.register_fn("to_int", |n: f64| -> ScriptResult<i64> {
        let fits = (i64::MIN as f64..i64::MAX as f64).contains(&n);
        if fits { Ok(n as i64) } else { Err(format!("`to_int` has no integer for {n:?}").into()) }
    });
    // A scene may write `x: 0` for a float, and Rhai has these for floats only.
    let float_functions = [
        ("sin", f64::sin as fn(f64) -> f64),
        ("cos", f64::cos),
        ("tan", f64::tan),
        ("sqrt", f64::sqrt),
        ("exp", f64::exp),
        ("ln", f64::ln),
        ("floor", f64::floor),
        ("ceiling", f64::ceil),
        ("round", f64::round),
    ];
    for (name, function) in float_functions {
        engine.register_fn(name, move |n: i64| function(n as f64));
    }
    for (name, function) in [("atan", f64::atan2 as fn(f64, f64) -> f64), ("hypot", f64::hypot)] {
        engine.register_fn(name, move |a: Dynamic, b: Dynamic| with_cx(|_| Ok(function(number(&a)?, number(&b)?))));
    }
}

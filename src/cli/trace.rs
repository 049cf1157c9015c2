//! Carries out `tickscope trace`, which shows the order in which a game's code runs. It prints every call of every
//! frame, with the fields that it wrote and the entities that it spawned and killed. A call is one run of an entity's
//! hook, a scheduled task or a Bevy system. The command `why` reuses `title` and `change`.

use serde_json::{Value as Json, json};

use super::GameFiles;
use super::arguments::TraceArguments;
use super::exit::Stop;
use super::output::Out;
use super::player::Player;
use super::values::{to_json, to_text};
use crate::engine::Simulation;
use crate::sim::LifecycleEvent::{Controlled, Killed, Spawned};
use crate::sim::{Call, Write, flicks, seconds};
use crate::words;

pub fn trace(TraceArguments { play, from }: &TraceArguments, files: &GameFiles) -> Result<(), Stop> {
    let keep_history = false;
    Player::new(play, files, keep_history)?.replaying(|player| {
        let mut out = Out::lock();
        if let Some(from) = from {
            player.skip_to(flicks(*from))?;
        }
        player.play(Some(&mut |world, calls| print_frame(&mut out, calls, world, play.json)))?;
        out.finish()
    })
}

/// Prints `calls`, which are those of the frame that `world` has just run.
fn print_frame(out: &mut Out, calls: &[Call], world: &Simulation, as_json: bool) -> Result<(), Stop> {
    let frame = world.frame();
    let dt = seconds(world.output().stats.dt);
    if as_json {
        let calls = calls.iter().map(|call| call_as_json(call, world));
        return out.json_with_list(&json!({ "frame": frame, "dt": dt }), "calls", calls);
    }
    out.line(format_args!("frame {frame}, dt {} ms", words::number(dt * 1000.0)))?;
    calls.iter().try_for_each(|call| print_call(out, call, world))
}

fn call_as_json(call: &Call, world: &Simulation) -> Json {
    let events = || call.lifecycle.iter();
    let spawned = events().filter_map(|event| if let Spawned(actor, _) = event { Some(&actor.name) } else { None });
    let killed = events().filter_map(|event| if let Killed(actor) = event { Some(&actor.name) } else { None });
    json!({
        "task": call.task.name,
        "entity": call.entity.as_ref().map(|entity| &entity.name),
        "step": call.step,
        "dt": seconds(call.dt),
        "writes": call.writes.iter().map(|write| write_as_json(write, world)).collect::<Vec<Json>>(),
        "spawned": spawned.collect::<Vec<_>>(),
        "killed": killed.collect::<Vec<_>>(),
    })
}

fn write_as_json(write: &Write, world: &Simulation) -> Json {
    json!({ "field": write.field(), "from": to_json(&write.from, world), "to": to_json(&write.to, world) })
}

/// Names a call, as in `fixedUpdate (step 2) > player`.
pub fn title(call: &Call) -> String {
    let step = call.step.map(|step| format!(" (step {step})")).unwrap_or_default();
    match call.entity.as_ref().filter(|entity| entity.name != call.task.name) {
        Some(entity) => format!("{}{step} > {}", call.task.name, entity.title()),
        None => format!("{}{step}", call.actor().title()),
    }
}

/// Describes a write, as in `1 -> 2`, or as "written" or "sent" if it has no values to show.
pub fn change(write: &Write, world: &Simulation) -> String {
    let values = || format!("{} -> {}", to_text(&write.from, world), to_text(&write.to, world));
    write.unseen_words().map_or_else(values, Into::into)
}

fn print_call(out: &mut Out, call: &Call, world: &Simulation) -> Result<(), Stop> {
    out.line(format_args!("  {}", title(call)))?;
    for write in &call.writes {
        let field = words::titled(&write.owner.kind, &write.field());
        out.line(format_args!("      {field}: {}", change(write, world)))?;
    }
    call.lifecycle.iter().try_for_each(|event| match event {
        Spawned(actor, _) => out.line(format_args!("      spawned {} {}", actor.kind, actor.name)),
        Killed(actor) => out.line(format_args!("      killed {}", actor.title())),
        Controlled(_) => Ok(()),
    })
}

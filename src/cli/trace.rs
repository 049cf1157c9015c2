//! This file carries out `tickscope trace`, which prints every call of every frame with what it changed. `why` borrows
//! its wording of calls and writes.

use std::io::IsTerminal;

use serde_json::{Value as Json, json};

use super::GameFiles;
use super::arguments::TraceArguments;
use super::exit::Stop;
use super::json;
use super::output::Out;
use super::play::Player;
use crate::engine::Simulation;
use crate::sim::{Call, Life, Write, flicks, seconds};
use crate::words;

pub fn trace(TraceArguments { play, from }: &TraceArguments, files: &GameFiles) -> Result<(), Stop> {
    Player::new(play, files, false)?.replaying(|player| {
        let mut out = Out::lock();
        // At a terminal, the trace itself shows how far it has come.
        let show_progress = !std::io::stdout().is_terminal();
        if let Some(from) = from {
            player.skip_to(flicks(*from))?;
        }
        player.play(true, show_progress, |world, probe| print_frame(&mut out, &probe.calls, world, play.json))?;
        out.finish()
    })
}

/// Prints `calls`, which are those of the frame that `world` has just run.
fn print_frame(out: &mut Out, calls: &[Call], world: &Simulation, as_json: bool) -> Result<(), Stop> {
    let (frame, dt) = (world.frame(), world.watch().stats.dt);
    let dt = seconds(dt);
    if as_json {
        let calls = calls.iter().map(|call| call_as_json(call, world));
        return out.json_with_list(&json!({ "frame": frame, "dt": dt }), "calls", calls);
    }
    out.line(format_args!("frame {frame}, dt {} ms", words::number(dt * 1000.0)))?;
    calls.iter().try_for_each(|call| print_call(out, call, world))
}

fn call_as_json(call: &Call, world: &Simulation) -> Json {
    let write = |write: &Write| json!({ "field": write.field(), "from": json::value(&write.from, world), "to": json::value(&write.to, world) });
    let spawned =
        call.lives.iter().filter_map(|life| if let Life::Spawned(actor, _) = life { Some(&actor.name) } else { None });
    let killed =
        call.lives.iter().filter_map(|life| if let Life::Killed(actor) = life { Some(&actor.name) } else { None });
    json!({
        "task": call.task.name,
        "entity": call.entity.as_ref().map(|entity| &entity.name),
        "step": call.step,
        "dt": seconds(call.dt),
        "writes": call.writes.iter().map(write).collect::<Vec<Json>>(),
        "spawned": spawned.collect::<Vec<_>>(),
        "killed": killed.collect::<Vec<_>>(),
    })
}

/// Names a call, as in `fixedUpdate (step 2) > player`.
pub fn title(call: &Call) -> String {
    let step = call.step.map(|step| format!(" (step {step})")).unwrap_or_default();
    match call.entity.as_ref().filter(|entity| entity.name != call.task.name) {
        Some(entity) => format!("{}{step} > {}", call.task.name, entity.title()),
        None => format!("{}{step}", call.actor().title()),
    }
}

/// Describes a write, as in `1 -> 2`.
pub fn change(write: &Write, world: &Simulation) -> String {
    write
        .unseen_words()
        .map_or_else(|| format!("{} -> {}", json::text(&write.from, world), json::text(&write.to, world)), Into::into)
}

fn print_call(out: &mut Out, call: &Call, world: &Simulation) -> Result<(), Stop> {
    out.line(format_args!("  {}", title(call)))?;
    for write in &call.writes {
        let field = words::titled(&write.owner.kind, &write.field());
        out.line(format_args!("      {field}: {}", change(write, world)))?;
    }
    call.lives.iter().try_for_each(|life| match life {
        Life::Spawned(actor, _) => out.line(format_args!("      spawned {} {}", actor.kind, actor.name)),
        Life::Killed(actor) => out.line(format_args!("      killed {}", actor.title())),
        Life::Controlled(_) => Ok(()),
    })
}

//! `tickscope trace`.

use std::io::IsTerminal;

use serde_json::{Value as Json, json};

use super::arguments::Trace;
use super::exit::Stop;
use super::json;
use super::naming::Naming;
use super::output::Out;
use super::play::Player;
use crate::sim::{Call, Flicks, Kinds, Life, Write, flicks, seconds};
use crate::words;

pub fn trace(Trace { play, from }: &Trace, kinds: &Kinds) -> Result<(), Stop> {
    let mut out = Out::new();
    // At a terminal, the trace itself shows how far it has come.
    let show_progress = !std::io::stdout().is_terminal();
    let mut player = Player::new(play, kinds, false)?;
    if let Some(from) = from {
        player.skip_to(flicks(*from))?;
    }
    player.play(true, show_progress, |world, probe| {
        print_frame(&mut out, (world.frame(), world.watch().stats.dt), &probe.calls, world, play.json)
    })?;
    out.finish()
}

pub fn print_frame(
    out: &mut Out,
    (frame, dt): (u64, Flicks),
    calls: &[Call],
    world: &dyn Naming,
    as_json: bool,
) -> Result<(), Stop> {
    let dt = seconds(dt);
    if as_json {
        let calls = calls.iter().map(|call| call_as_json(call, world));
        return out.json_with_list(&json!({ "frame": frame, "dt": dt }), "calls", calls);
    }
    out.line(format_args!("frame {frame}, dt {} ms", words::number(dt * 1000.0)))?;
    calls.iter().try_for_each(|call| print_call(out, call, world))
}

fn call_as_json(call: &Call, world: &dyn Naming) -> Json {
    let write = |write: &Write| json!({ "field": write.field(), "from": json::value(&write.from, world), "to": json::value(&write.to, world) });
    let spawned =
        call.lives.iter().filter_map(|life| if let Life::Spawned(party, _) = life { Some(&party.name) } else { None });
    let killed =
        call.lives.iter().filter_map(|life| if let Life::Killed(party) = life { Some(&party.name) } else { None });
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

/// As in `fixedUpdate (step 2) > player`.
pub fn title(call: &Call) -> String {
    let step = call.step.map(|step| format!(" (step {step})")).unwrap_or_default();
    match call.entity.as_ref().filter(|entity| entity.name != call.task.name) {
        Some(entity) => format!("{}{step} > {}", call.task.name, entity.title()),
        None => format!("{}{step}", call.actor().title()),
    }
}

/// As in `1 -> 2`.
pub fn change(write: &Write, world: &dyn Naming) -> String {
    write
        .unseen_words()
        .map_or_else(|| format!("{} -> {}", json::text(&write.from, world), json::text(&write.to, world)), Into::into)
}

fn print_call(out: &mut Out, call: &Call, world: &dyn Naming) -> Result<(), Stop> {
    out.line(format_args!("  {}", title(call)))?;
    for write in &call.writes {
        let field = words::titled(&write.owner.kind, &write.field());
        out.line(format_args!("      {field}: {}", change(write, world)))?;
    }
    call.lives.iter().try_for_each(|life| match life {
        Life::Spawned(party, _) => out.line(format_args!("      spawned {} {}", party.kind, party.name)),
        Life::Killed(party) => out.line(format_args!("      killed {}", party.title())),
        Life::Controlled(_) => Ok(()),
    })
}

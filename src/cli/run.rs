//! Carries out `tickscope run`. It plays a scene, a save or a recording without a window, and prints the final state
//! with its hash, by which two runs can be compared. It also writes the files that `--save` and `--record` ask for.

use serde_json::json;

use super::GameFiles;
use super::arguments::RunArguments;
use super::exit::Stop;
use super::output::Out;
use super::overwrite::require_distinct;
use super::player::Player;
use super::values::{to_json, to_text};
use crate::engine::{Departure, Simulation};
use crate::error::Error;
use crate::file_type::FileType;
use crate::sim::{Actor, guarded, seconds};
use crate::value::Value;
use crate::words;

pub fn run(run: &RunArguments, files: &GameFiles) -> Result<(), Stop> {
    check_outputs(run, files)?;
    let mut player = Player::new(&run.play, files, run.record.is_some())?;
    if run.save.is_some() && !player.world.abilities().saves_state {
        return Err(Error::input("this game's state cannot be written to a file, so it has no `--save`").into());
    }
    // The scene's rules are conditions that must always hold. The player warns when one is broken.
    player.unbroken.clone_from(&player.scene.about.rules);
    // A recording is replayed in the sandbox. Any other file is live play, which may reach outside the game.
    let outcome = if player.is_recording { player.replaying(|player| player.play(None)) } else { player.play(None) };
    let world = &player.world;
    if let (Some(path), Some(history)) = (&run.record, &player.history) {
        let mut recording = history.recording(&player.scene, Some(world))?;
        // The recording of a failed run ends with the frame that failed, so that a replay runs into it.
        if let Some(real_dt) = player.failed_dt {
            recording.journal.push(real_dt);
        }
        crate::files::write(path, world.write_recording(&recording)?.as_bytes())?;
    }
    outcome?;
    // Hashing runs the game's `Serialize` code, which may panic or fail.
    let hash = guarded(|| world.hash())??;
    if let Some(path) = &run.save {
        world.as_scene(&player.scene)?.save(path)?;
    }
    print(world, hash, player.departure(), run.play.json)
}

/// Prints the entities. `departure` is where a replay stopped matching its recording, if it did.
fn print(world: &Simulation, hash: u64, departure: Option<Departure>, as_json: bool) -> Result<(), Stop> {
    /// The readable report lists this many entities.
    const LISTED: usize = 40;
    /// A column is padded to at most this width, so that one long name does not widen every row.
    const WIDEST: usize = 32;
    let frame = world.frame();
    let time = seconds(world.time());
    let count = world.entity_count();
    let entities = world.states().filter(|(actor, _)| !actor.is_task);
    let hash = format!("{hash:016x}");
    let mut out = Out::lock();
    if as_json {
        let entity =
            |(Actor { name, kind, .. }, state)| json!({ "name": name, "kind": kind, "state": to_json(&state, world) });
        let departure =
            departure.map(|Departure { agreed, differs, .. }| json!({ "after_frame": agreed, "by_frame": differs }));
        let head = json!({ "frame": frame, "time": time, "hash": hash, "departure": departure });
        out.json_with_list(&head, "entities", entities.map(entity))?;
        return out.finish();
    }
    let time = words::number(time);
    out.line(format_args!("frame {frame}, {time} s, {}, hash {hash}", words::count(count, "entity")))?;
    let rows: Vec<(Actor, Value)> = entities.take(LISTED).collect();
    let width = |text: fn(&Actor) -> &str| {
        rows.iter().map(|(actor, _)| text(actor).chars().count()).max().unwrap_or(0).min(WIDEST)
    };
    let name_width = width(|actor| &actor.name);
    let kind_width = width(|actor| &actor.kind);
    for (Actor { name, kind, .. }, state) in &rows {
        out.line(format_args!("  {kind:kind_width$}  {name:name_width$}  {}", to_text(state, world)))?;
    }
    if count > LISTED {
        out.line(format_args!("  and {} more; --json lists them all", count - LISTED))?;
    }
    out.finish()
}

/// Refuses, before any work is done, a `--save` or `--record` that would overwrite a file that it should not.
fn check_outputs(run: &RunArguments, files: &GameFiles) -> Result<(), Error> {
    require_distinct(("--save", run.save.as_deref()), ("--record", run.record.as_deref()))?;
    if let Some(out) = &run.save {
        run.overwrite.only_type("--save", out, FileType::Save)?;
    }
    if let Some(out) = &run.record {
        run.overwrite.only_type("--record", out, files.recording_type)?;
    }
    Ok(())
}

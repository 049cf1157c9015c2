//! `tickscope run`.

use serde_json::json;

use super::GameFiles;
use super::arguments::RunArguments;
use super::exit::Stop;
use super::json;
use super::output::Out;
use super::overwrite::require_distinct;
use super::play::Player;
use crate::engine::{Departure, Simulation};
use crate::error::Error;
use crate::file_sort::FileSort;
use crate::sim::{Actor, guarded, seconds};
use crate::value::Value;
use crate::words;

pub fn run(run: &RunArguments, files: &GameFiles) -> Result<(), Stop> {
    check_outputs(run, files)?;
    let mut player = Player::new(&run.play, files, run.record.is_some())?;
    if run.save.is_some() && !player.world.abilities().saves_state {
        return Err(Error::input("this game's state cannot be written to a file, so it has no `--save`").into());
    }
    player.unbroken.clone_from(&player.scene.about.rules);
    let play = |player: &mut Player| player.play(false, true, |_, _| Ok(()));
    // Any other file is played for the first time, which is live play.
    let outcome = if player.is_recording { player.replaying(play) } else { play(&mut player) };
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
    let hash = guarded(|| world.hash())??;
    if let Some(path) = &run.save {
        world.as_scene(&player.scene)?.save(path)?;
    }
    print(world, hash, player.departure(), run.play.json)
}

fn print(world: &Simulation, hash: u64, departure: Option<Departure>, as_json: bool) -> Result<(), Stop> {
    /// The readable report lists this many entities.
    const LISTED: usize = 40;
    let (frame, time, count) = (world.frame(), world.time(), world.entity_count());
    let entities = world.states().filter(|(actor, _)| !actor.is_task);
    let hash = format!("{hash:016x}");
    let mut out = Out::new();
    if as_json {
        let entity = |(actor, state): (Actor, Value)| json!({ "name": actor.name, "kind": actor.kind, "state": json::value(&state, world) });
        let departure =
            departure.map(|Departure { agreed, differs, .. }| json!({ "after_frame": agreed, "by_frame": differs }));
        let head = json!({ "frame": frame, "time": seconds(time), "hash": hash, "departure": departure });
        out.json_with_list(&head, "entities", entities.map(entity))?;
        return out.finish();
    }
    let time = words::number(seconds(time));
    out.line(format_args!("frame {frame}, {time} s, {}, hash {hash}", words::count(count, "entity")))?;
    let rows: Vec<(Actor, Value)> = entities.take(LISTED).collect();
    let width =
        |text: fn(&Actor) -> &str| rows.iter().map(|(actor, _)| text(actor).chars().count()).max().unwrap_or(0).min(32);
    let (names, kinds) = (width(|actor| &actor.name), width(|actor| &actor.kind));
    for (actor, state) in &rows {
        let (name, kind) = (&actor.name, &actor.kind);
        out.line(format_args!("  {kind:kinds$}  {name:names$}  {}", json::text(state, world)))?;
    }
    if count > LISTED {
        out.line(format_args!("  and {} more; --json lists them all", count - LISTED))?;
    }
    out.finish()
}

fn check_outputs(run: &RunArguments, files: &GameFiles) -> Result<(), Error> {
    require_distinct(("--save", run.save.as_deref()), ("--record", run.record.as_deref()))?;
    if let Some(out) = &run.save {
        run.overwrite.only_sort("--save", out, FileSort::Save)?;
    }
    if let Some(out) = &run.record {
        run.overwrite.only_sort("--record", out, files.recording_sort)?;
    }
    Ok(())
}

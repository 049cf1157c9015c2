//! `tickscope run`.

use serde_json::json;

use super::arguments::Run;
use super::exit::Stop;
use super::json;
use super::naming::Naming;
use super::output::Out;
use super::overwrite::require_distinct;
use super::play::Player;
use crate::error::Error;
use crate::file_sort::FileSort;
use crate::outside::sandboxed;
use crate::sim::{Flicks, Kinds, Party, guarded, seconds};
use crate::value::Value;
use crate::words;

pub fn run(run: &Run, kinds: &Kinds) -> Result<(), Stop> {
    check_outputs(run)?;
    let mut player = Player::new(&run.play, kinds, run.record.is_some())?;
    player.unbroken.clone_from(&player.scene.about.rules);
    let is_recording = player.is_recording;
    let mut play = || player.play(false, true, |_, _| Ok(()));
    let outcome = if is_recording { sandboxed(|| Ok(play()))? } else { play() };
    let world = &player.world;
    if let (Some(path), Some(history)) = (&run.record, &player.history) {
        // The recording of a failed run ends with the frame that failed, so that a replay runs into it.
        let mut recording = history.recording(&player.scene, Some(world))?;
        player.failed_dt.inspect(|real_dt| recording.journal.push(*real_dt));
        recording.save(path)?;
    }
    outcome?;
    let hash = guarded(|| world.hash())??;
    if let Some(path) = &run.save {
        player.scene.with_state_of(world)?.save(path)?;
    }

    let entities = world.states().filter(|(party, _)| !party.is_task);
    let ending = Ending {
        frame: world.frame(),
        time: world.time(),
        hash,
        count: world.entity_count(),
        departure: player.departure(),
    };
    print(&ending, entities, world, run.play.json)
}

pub struct Ending {
    pub frame: u64,
    pub time: Flicks,
    pub hash: u64,
    /// Of the entities.
    pub count: usize,
    pub departure: Option<(u64, u64)>,
}

pub fn print(
    ending: &Ending,
    entities: impl Iterator<Item = (Party, Value)>,
    world: &dyn Naming,
    as_json: bool,
) -> Result<(), Stop> {
    /// The readable report lists this many entities.
    const LISTED: usize = 40;
    let &Ending { frame, time, hash, count, departure } = ending;
    let (mut out, hash) = (Out::new(), format!("{hash:016x}"));
    if as_json {
        let entity = |(party, state): (Party, Value)| json!({ "name": party.name, "kind": party.kind, "state": json::value(&state, world) });
        let departure = departure.map(|(agreed, differs)| json!({ "after_frame": agreed, "by_frame": differs }));
        let head = json!({ "frame": frame, "time": seconds(time), "hash": hash, "departure": departure });
        out.json_with_list(&head, "entities", entities.map(entity))?;
        return out.finish();
    }
    let time = words::number(seconds(time));
    out.line(format_args!("frame {frame}, {time} s, {}, hash {hash}", words::count(count, "entity")))?;
    let rows: Vec<(Party, Value)> = entities.take(LISTED).collect();
    let width =
        |text: fn(&Party) -> &str| rows.iter().map(|(party, _)| text(party).chars().count()).max().unwrap_or(0).min(32);
    let (names, kinds) = (width(|party| &party.name), width(|party| &party.kind));
    for (party, state) in &rows {
        let (name, kind) = (&party.name, &party.kind);
        out.line(format_args!("  {kind:kinds$}  {name:names$}  {}", json::text(state, world)))?;
    }
    if count > LISTED {
        out.line(format_args!("  and {} more; --json lists them all", count - LISTED))?;
    }
    out.finish()
}

fn check_outputs(run: &Run) -> Result<(), Error> {
    require_distinct(("--save", run.save.as_deref()), ("--record", run.record.as_deref()))?;
    if let Some(out) = &run.save {
        run.overwrite.only_sort("--save", out, FileSort::Save)?;
    }
    if let Some(out) = &run.record {
        run.overwrite.only_sort("--record", out, FileSort::Recording)?;
    }
    Ok(())
}

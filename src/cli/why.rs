//! This file carries out `tickscope why`. It plays a file, searches the history for the changes to one field, and
//! prints them, latest first.

use serde_json::{Value as Json, json};

use super::GameFiles;
use super::arguments::WhyArguments;
use super::exit::Stop;
use super::output::{Out, ProgressLine};
use super::play::Player;
use super::{json, snippet, trace};
use crate::engine::{ChangeKind, FieldChange, History, Simulation};
use crate::error::{Error, Place};
use crate::sim::{Actor, Life};
use crate::subject::{Sighting, Statement};
use crate::value::{Name, Value};
use crate::words;

/// How many writes the readable answer lists. Only so many get their statements, since each takes a replay.
const LISTED: u64 = 20;

/// Carries out the command. If game code fails, it answers for the frames before that, and then reports the failure.
pub fn why(why: &WhyArguments, files: &GameFiles) -> Result<(), Stop> {
    Player::new(&why.play, files, true)?.replaying(|player| {
        let outcome = player.play(false, true, |_, _| Ok(()));
        outcome.and(answer(why, player))
    })
}

fn answer(why: &WhyArguments, player: &Player) -> Result<(), Stop> {
    let (name, path) = &player.world.split_address(&why.field);
    let name = name.as_str();
    let (world, Some(history)) = (&player.world, &player.history) else { return Ok(()) };

    let mut progress = ProgressLine::new("searching", history.last() - history.first(), true);
    let mut causes = history.why(name, path, world.frame(), causes_wanted(why), |frame| {
        progress.set(history.last() - frame);
        true
    })?;
    for cause in causes
        .iter_mut()
        .filter(|cause| matches!(cause.what, ChangeKind::Wrote(_)))
        .take(most_writes(why).min(LISTED) as usize)
    {
        history.find_statements(cause);
    }
    drop(progress);
    let living = world.resolve(name).ok().and_then(|id| world.actor(id));
    let owner = living
        .or_else(|| causes.iter().find_map(|cause| cause.owner(name)).cloned())
        .filter(|owner| owner.name == name);
    let owner = owner.unwrap_or_else(|| Actor { name: name.into(), ..Actor::default() });
    let value = match current(world, &owner, path) {
        Err(error) if causes.is_empty() => return Err(error.into()),
        Ok(value) => Some(value),
        Err(_) => check_past_field(history, &causes, &owner, path).map(|()| None)?,
    };
    print(why, (&owner, value), causes, [history.first(), world.frame()], world)
}

fn most_writes(why: &WhyArguments) -> u64 {
    why.limit.unwrap_or(if why.play.json { u64::MAX } else { LISTED })
}

/// How many changes to search for: the writes to list, the kill, and one more write to tell whether any are left out.
fn causes_wanted(why: &WhyArguments) -> usize {
    usize::try_from(most_writes(why)).unwrap_or(usize::MAX).saturating_add(2)
}

fn print(
    why: &WhyArguments,
    (owner, value): (&Actor, Option<Value>),
    mut causes: Vec<FieldChange>,
    [first, last]: [u64; 2],
    world: &Simulation,
) -> Result<(), Stop> {
    let field = crate::value::join(&owner.name, &world.split_address(&why.field).1);
    let most = most_writes(why);
    let mut writes = 0;
    causes.retain(|cause| {
        writes += u64::from(matches!(cause.what, ChangeKind::Wrote(_)));
        writes <= most
    });
    let more = writes > most;

    let mut out = Out::lock();
    if why.play.json {
        let event =
            |what: ChangeKind| causes.iter().find(|cause| cause.what == what).map(|cause| as_json(cause, world));
        let value = value.map(|value| json::value(&value, world));
        let head = json!({ "field": field, "value": value, "spawned": event(ChangeKind::Spawned), "killed": event(ChangeKind::Killed) });
        let writes = causes.iter().filter(|cause| matches!(cause.what, ChangeKind::Wrote(_)));
        out.json_with_list(&head, "writes", writes.map(|cause| as_json(cause, world)))?;
        return out.finish();
    }
    let value = value.map_or("gone".into(), |value| json::text(&value, world));
    out.line(format_args!("{} is {value} at frame {}", words::titled(&owner.kind, &field), last))?;
    let mut places: Vec<&Place> = Vec::new();
    for cause in &causes {
        out.line(as_text(cause, &field, world))?;
        let statements = statements_of(cause);
        for statement in statements {
            if statements.len() > 1 {
                out.line(format_args!("      {}", statement.phrase()))?;
            }
            places.extend((!places.contains(&&statement.place)).then_some(&statement.place));
        }
    }
    if more {
        out.line("  and earlier writes; --limit lists more")?;
    } else if causes.is_empty() {
        out.line(format_args!("  nothing has changed it since frame {first}"))?;
    }
    for place in places {
        out.line("")?;
        out.line(format_args!("  --> {place}"))?;
        snippet::around(place).into_iter().try_for_each(|line| out.line(line))?;
    }
    causes.iter().find_map(|cause| cause.sighting.as_ref()?.caveat()).map(|caveat| out.line(caveat)).transpose()?;
    out.finish()
}

fn statements_of(cause: &FieldChange) -> &[Statement] {
    cause.sighting.as_ref().map_or(&[], Sighting::statements)
}

/// The field's value now. For an owner such as `Patrol*`, it is a list with each entity's value.
fn current(world: &Simulation, owner: &Actor, path: &str) -> Result<Value, Error> {
    let of = |id| part(&world.state(id).unwrap_or_default(), owner, path);
    match owner.name.strip_suffix('*').map(|stem| world.members(stem)).filter(|members| !members.is_empty()) {
        Some(members) => members.into_iter().map(of).collect::<Result<_, _>>().map(Value::List),
        None => of(world.resolve(&owner.name)?),
    }
}

/// For a field that is not there now, fails if its owner never had it either.
fn check_past_field(history: &History, causes: &[FieldChange], owner: &Actor, path: &str) -> Result<(), Error> {
    if causes.iter().any(|cause| matches!(cause.what, ChangeKind::Wrote(_))) {
        return Ok(());
    }
    // Nothing has changed it, so the state at any moment of its owner's life will tell.
    let at_birth =
        causes.iter().flat_map(|cause| &cause.call).flat_map(|call| &call.lives).find_map(|life| match life {
            Life::Spawned(actor, state) if actor.name == owner.name => Some(state.clone()),
            _ => None,
        });
    let frames = causes.iter().map(|cause| cause.frame).flat_map(|frame| [frame, frame.saturating_sub(1)]);
    let mut states = frames.filter_map(|frame| {
        let world = history.world_at(frame).ok()?;
        world.state(world.resolve(&owner.name).ok()?)
    });
    // An entity that lived less than a frame is in no world between frames, so its state at spawn is used.
    match states.next().or(at_birth) {
        Some(state) => part(&state, owner, path).map(drop),
        None => Ok(()),
    }
}

/// The value at `path`, or an error that suggests a similar field.
fn part(state: &Value, owner: &Actor, path: &str) -> Result<Value, Error> {
    state.at(path).cloned().ok_or_else(|| {
        let mut known: Vec<Name> = Vec::new();
        state.leaves("", &mut |path, _| known.push(path.into()));
        Error::input(format!(
            "{} has no field `{path}`{}",
            owner.label(),
            words::suggestion(path, known.iter().map(Name::as_str))
        ))
    })
}

/// Converts one change to JSON. An edit from outside the game has a null task.
fn as_json(cause: &FieldChange, world: &Simulation) -> Json {
    let call = cause.call.as_ref();
    let entity = call.and_then(|call| call.entity.as_ref()).map(|entity| &entity.name);
    let mut object = json!({ "frame": cause.frame, "task": call.map(|call| &call.task.name), "entity": entity });
    if let ChangeKind::Wrote(write) = &cause.what {
        object["field"] = write.field().as_str().into();
        object["from"] = json::value(&write.from, world);
        object["to"] = json::value(&write.to, world);
        let statement = |own: &Statement| {
            let callers: Vec<String> = own.callers.iter().map(ToString::to_string).collect();
            let value = own.value.as_ref().map(|value| json::value(value, world));
            json!({ "place": own.place.to_string(), "value": value, "callers": callers })
        };
        if let statements @ [.., last] = statements_of(cause) {
            object["place"] = last.place.to_string().into();
            object["statements"] = statements.iter().map(statement).collect();
        }
    }
    object
}

fn as_text(cause: &FieldChange, field: &str, world: &Simulation) -> String {
    let what = match &cause.what {
        ChangeKind::Spawned => "spawned it".to_owned(),
        ChangeKind::Killed => "killed it".to_owned(),
        ChangeKind::Wrote(write) => {
            let part = match write.field() {
                own if own == field => String::new(),
                own if field.contains('*') => format!("{own}: "),
                _ => format!("{}: ", write.path),
            };
            let place = match statements_of(cause) {
                [] => write.line.and_then(|line| world.place(line)).map(|place| format!("  at {place}")),
                [only] => Some(format!("  {}", Statement { value: None, ..only.clone() }.phrase())),
                _ => None,
            };
            let place = place.unwrap_or_default();
            format!("{part}{}{place}", trace::change(write, world))
        }
    };
    format!("  frame {}  {}  {what}", cause.frame, cause.call.as_ref().map_or("an edit".into(), trace::title))
}

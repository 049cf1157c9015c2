//! Carries out `tickscope why`, which answers "who changed `player.x`?". It plays a scene or a recording, searches the
//! history for the changes to that field, and prints them latest first, each with the code that made it. A change is a
//! write to the field, or the spawn or the kill of its owner: an entity, or a task (a scheduled piece of game code).

use serde_json::{Value as Json, json};

use super::GameFiles;
use super::arguments::WhyArguments;
use super::exit::Stop;
use super::output::{Out, ProgressLine};
use super::player::Player;
use super::values::{to_json, to_text};
use super::{snippet, trace};
use crate::engine::{ChangeKind, FieldChange, History, Simulation};
use crate::error::Error;
use crate::sim::{Actor, LifecycleEvent};
use crate::subject::{InspectionResult, Statement};
use crate::value::{Name, Value};
use crate::words;

/// How many writes the readable answer lists. Only so many get their statements, since each takes a replay.
const LISTED: u64 = 20;

/// Carries out the command. If game code fails, it answers for the frames before that, and then reports the failure.
pub fn why(why: &WhyArguments, files: &GameFiles) -> Result<(), Stop> {
    let keep_history = true;
    Player::new(&why.play, files, keep_history)?.replaying(|player| {
        let outcome = player.play(None);
        let Some(history) = &player.history else { return outcome };
        outcome.and(answer(why, &player.world, history))
    })
}

fn is_a_write(change: &FieldChange) -> bool {
    matches!(change.what, ChangeKind::Wrote(_))
}

fn answer(why: &WhyArguments, world: &Simulation, history: &History) -> Result<(), Stop> {
    let (name, path) = &world.split_address(&why.field);
    let most_writes = why.limit.unwrap_or(if why.play.json { u64::MAX } else { LISTED });
    // Besides the writes to list, there may be a kill, and one more write tells whether any are left out.
    let most_changes = usize::try_from(most_writes).unwrap_or(usize::MAX).saturating_add(2);

    let mut progress = ProgressLine::new("searching", history.last() - history.first(), true);
    let mut changes = history.why(name, path, world.frame(), most_changes, |frame| {
        progress.set(history.last() - frame);
        true
    })?;
    for change in changes.iter_mut().filter(|change| is_a_write(change)).take(most_writes.min(LISTED) as usize) {
        history.find_statements(change);
    }
    drop(progress);

    // The owner may have been killed, and is then known only from the changes. A pattern such as `Patrol*` has no
    // owner, so a blank one carries its name.
    let living = world.named(name).and_then(|id| world.actor(id));
    let owner = living.or_else(|| changes.iter().find_map(|change| change.owner(name)).cloned());
    let owner = owner.filter(|owner| owner.name == *name).unwrap_or(Actor { name: name.clone(), ..Actor::default() });
    let value = match current(world, &owner, path) {
        Err(error) if changes.is_empty() => return Err(error.into()),
        Ok(value) => Some(value),
        Err(_) => check_past_field(history, &changes, &owner, path).map(|()| None)?,
    };
    let mut writes = 0;
    changes.retain(|change| {
        writes += u64::from(is_a_write(change));
        writes <= most_writes
    });

    let field = crate::value::join(name, path);
    let mut out = Out::lock();
    if why.play.json {
        print_json(&mut out, &field, value.as_ref(), &changes, world)?;
        return out.finish();
    }
    let value = value.map_or("gone".into(), |value| to_text(&value, world));
    out.line(format_args!("{} is {value} at frame {}", words::titled(&owner.kind, &field), world.frame()))?;
    for change in &changes {
        out.line(as_text(change, &field, world))?;
        if let several @ [_, _, ..] = statements_of(change) {
            several.iter().try_for_each(|statement| out.line(format_args!("      {}", statement.phrase())))?;
        }
    }
    if writes > most_writes {
        out.line("  and earlier writes; --limit lists more")?;
    } else if changes.is_empty() {
        out.line(format_args!("  nothing has changed it since frame {}", history.first()))?;
    }
    print_source(&mut out, &changes)?;
    out.finish()
}

fn print_json(
    out: &mut Out,
    field: &str,
    value: Option<&Value>,
    changes: &[FieldChange],
    world: &Simulation,
) -> Result<(), Stop> {
    let event = |what| changes.iter().find(|change| change.what == what).map(|change| as_json(change, world));
    let head = json!({
        "field": field,
        "value": value.map(|value| to_json(value, world)),
        "spawned": event(ChangeKind::Spawned),
        "killed": event(ChangeKind::Killed),
    });
    let writes = changes.iter().filter(|change| is_a_write(change));
    out.json_with_list(&head, "writes", writes.map(|change| as_json(change, world)))
}

/// Prints the Rust source around each statement that wrote the field, once for each.
fn print_source(out: &mut Out, changes: &[FieldChange]) -> Result<(), Stop> {
    let mut printed = Vec::new();
    for Statement { place, .. } in changes.iter().flat_map(statements_of) {
        if !printed.contains(&place) {
            printed.push(place);
            out.line("")?;
            out.line(format_args!("  --> {place}"))?;
            snippet::around(place).into_iter().try_for_each(|line| out.line(line))?;
        }
    }
    let caveat = changes.iter().find_map(|change| change.inspection_result.as_ref()?.caveat());
    caveat.map_or(Ok(()), |caveat| out.line(caveat))
}

/// The Rust statements that made a write, if they were looked for and found.
fn statements_of(change: &FieldChange) -> &[Statement] {
    change.inspection_result.as_ref().map_or(&[], InspectionResult::statements)
}

/// The field's value now. For a pattern such as `Patrol*`, it is a list with each matching entity's value.
fn current(world: &Simulation, owner: &Actor, path: &str) -> Result<Value, Error> {
    let value_of = |id| part(&world.state(id).unwrap_or_default(), owner, path);
    match owner.name.strip_suffix('*').map(|stem| world.members(stem)).filter(|members| !members.is_empty()) {
        Some(members) => members.into_iter().map(value_of).collect::<Result<_, _>>().map(Value::List),
        None => value_of(world.resolve(&owner.name)?),
    }
}

/// For a field that is not there now, fails if its owner never had it either.
fn check_past_field(history: &History, changes: &[FieldChange], owner: &Actor, path: &str) -> Result<(), Error> {
    if changes.iter().any(is_a_write) {
        return Ok(());
    }
    // Nothing has changed it, so the state at any moment of its owner's life will tell.
    let at_birth =
        changes.iter().flat_map(|change| &change.call).flat_map(|call| &call.lifecycle).find_map(|event| match event {
            LifecycleEvent::Spawned(actor, state) if actor.name == owner.name => Some(state.clone()),
            _ => None,
        });
    let frames = changes.iter().map(|change| change.frame).flat_map(|frame| [frame, frame.saturating_sub(1)]);
    let mut states = frames.filter_map(|frame| {
        let world = history.world_at(frame).ok()?;
        world.state(world.named(&owner.name)?)
    });
    // An entity that lived less than a frame is in no world between frames, so its state at spawn is used.
    states.next().or(at_birth).map_or(Ok(()), |state| part(&state, owner, path).map(drop))
}

/// The value at `path`, or an error that suggests a similar field.
fn part(state: &Value, owner: &Actor, path: &str) -> Result<Value, Error> {
    state.at(path).cloned().ok_or_else(|| {
        let mut known: Vec<Name> = Vec::new();
        state.leaves("", &mut |path, _| known.push(path.into()));
        let hint = words::suggestion(path, known.iter().map(Name::as_str));
        Error::input(format!("{} has no field `{path}`{hint}", owner.label()))
    })
}

/// Converts one change to JSON. An edit from outside the game has a null task.
fn as_json(change: &FieldChange, world: &Simulation) -> Json {
    let call = change.call.as_ref();
    let entity = call.and_then(|call| call.entity.as_ref()).map(|entity| &entity.name);
    let mut object = json!({ "frame": change.frame, "task": call.map(|call| &call.task.name), "entity": entity });
    if let ChangeKind::Wrote(write) = &change.what {
        object["field"] = write.field().as_str().into();
        object["from"] = to_json(&write.from, world);
        object["to"] = to_json(&write.to, world);
        let to_object = |statement: &Statement| {
            let callers: Vec<String> = statement.callers.iter().map(ToString::to_string).collect();
            let value = statement.value.as_ref().map(|value| to_json(value, world));
            json!({ "place": statement.place.to_string(), "value": value, "callers": callers })
        };
        if let statements @ [.., last] = statements_of(change) {
            object["place"] = last.place.to_string().into();
            object["statements"] = statements.iter().map(to_object).collect();
        }
    }
    object
}

fn as_text(change: &FieldChange, field: &str, world: &Simulation) -> String {
    let what = match &change.what {
        ChangeKind::Spawned => "spawned it".to_owned(),
        ChangeKind::Killed => "killed it".to_owned(),
        ChangeKind::Wrote(write) => {
            let part = match write.field() {
                written if written == field => String::new(),
                written if field.contains('*') => format!("{written}: "),
                _ => format!("{}: ", write.path),
            };
            let place = match statements_of(change) {
                [] => write.line.and_then(|line| world.place(line)).map(|place| format!("  at {place}")),
                [only] => Some(format!("  {}", Statement { value: None, ..only.clone() }.phrase())),
                _ => None,
            };
            format!("{part}{}{}", trace::change(write, world), place.unwrap_or_default())
        }
    };
    format!("  frame {}  {}  {what}", change.frame, change.call.as_ref().map_or("an edit".into(), trace::title))
}

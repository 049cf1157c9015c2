//! Carries out `tickscope why`. It plays a file, searches the history for the changes to one field, and prints them,
//! latest first. A change is a write to the field, or the spawn or the kill of its owner, which is an entity or a task.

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
    Player::new(&why.play, files, true)?.replaying(|player| {
        let outcome = player.play(None);
        let Some(history) = &player.history else { return outcome };
        outcome.and(answer(why, &player.world, history))
    })
}

fn is_a_write(cause: &FieldChange) -> bool {
    matches!(cause.what, ChangeKind::Wrote(_))
}

fn answer(why: &WhyArguments, world: &Simulation, history: &History) -> Result<(), Stop> {
    let (name, path) = &world.split_address(&why.field);
    let most_writes = why.limit.unwrap_or(if why.play.json { u64::MAX } else { LISTED });
    // Besides the writes to list, there may be a kill, and one more write tells whether any are left out.
    let most_causes = usize::try_from(most_writes).unwrap_or(usize::MAX).saturating_add(2);

    let mut progress = ProgressLine::new("searching", history.last() - history.first(), true);
    let mut causes = history.why(name, path, world.frame(), most_causes, |frame| {
        progress.set(history.last() - frame);
        true
    })?;
    for cause in causes.iter_mut().filter(|cause| is_a_write(cause)).take(most_writes.min(LISTED) as usize) {
        history.find_statements(cause);
    }
    drop(progress);

    let living = world.named(name).and_then(|id| world.actor(id));
    let owner = living.or_else(|| causes.iter().find_map(|cause| cause.owner(name)).cloned());
    let owner = owner.filter(|owner| owner.name == *name).unwrap_or(Actor { name: name.clone(), ..Actor::default() });
    let value = match current(world, &owner, path) {
        Err(error) if causes.is_empty() => return Err(error.into()),
        Ok(value) => Some(value),
        Err(_) => check_past_field(history, &causes, &owner, path).map(|()| None)?,
    };
    let mut writes = 0;
    causes.retain(|cause| {
        writes += u64::from(is_a_write(cause));
        writes <= most_writes
    });

    let field = crate::value::join(name, path);
    let mut out = Out::lock();
    if why.play.json {
        print_json(&mut out, &field, value.as_ref(), &causes, world)?;
        return out.finish();
    }
    let value = value.map_or("gone".into(), |value| to_text(&value, world));
    out.line(format_args!("{} is {value} at frame {}", words::titled(&owner.kind, &field), world.frame()))?;
    for cause in &causes {
        out.line(as_text(cause, &field, world))?;
        if let several @ [_, _, ..] = statements_of(cause) {
            several.iter().try_for_each(|statement| out.line(format_args!("      {}", statement.phrase())))?;
        }
    }
    if writes > most_writes {
        out.line("  and earlier writes; --limit lists more")?;
    } else if causes.is_empty() {
        out.line(format_args!("  nothing has changed it since frame {}", history.first()))?;
    }
    print_source(&mut out, &causes)?;
    out.finish()
}

fn print_json(
    out: &mut Out,
    field: &str,
    value: Option<&Value>,
    causes: &[FieldChange],
    world: &Simulation,
) -> Result<(), Stop> {
    let event = |what: ChangeKind| causes.iter().find(|cause| cause.what == what).map(|cause| as_json(cause, world));
    let head = json!({
        "field": field,
        "value": value.map(|value| to_json(value, world)),
        "spawned": event(ChangeKind::Spawned),
        "killed": event(ChangeKind::Killed),
    });
    let writes = causes.iter().filter(|cause| is_a_write(cause));
    out.json_with_list(&head, "writes", writes.map(|cause| as_json(cause, world)))
}

/// Prints the Rust source around each statement that wrote the field, once for each.
fn print_source(out: &mut Out, causes: &[FieldChange]) -> Result<(), Stop> {
    let mut printed = Vec::new();
    for Statement { place, .. } in causes.iter().flat_map(statements_of) {
        if !printed.contains(&place) {
            printed.push(place);
            out.line("")?;
            out.line(format_args!("  --> {place}"))?;
            snippet::around(place).into_iter().try_for_each(|line| out.line(line))?;
        }
    }
    causes.iter().find_map(|cause| cause.inspection_result.as_ref()?.caveat()).map_or(Ok(()), |caveat| out.line(caveat))
}

/// The Rust statements that made a write, if they were looked for and found.
fn statements_of(cause: &FieldChange) -> &[Statement] {
    cause.inspection_result.as_ref().map_or(&[], InspectionResult::statements)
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
    if causes.iter().any(is_a_write) {
        return Ok(());
    }
    // Nothing has changed it, so the state at any moment of its owner's life will tell.
    let at_birth =
        causes.iter().flat_map(|cause| &cause.call).flat_map(|call| &call.lifecycle).find_map(|life| match life {
            LifecycleEvent::Spawned(actor, state) if actor.name == owner.name => Some(state.clone()),
            _ => None,
        });
    let frames = causes.iter().map(|cause| cause.frame).flat_map(|frame| [frame, frame.saturating_sub(1)]);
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
fn as_json(cause: &FieldChange, world: &Simulation) -> Json {
    let call = cause.call.as_ref();
    let entity = call.and_then(|call| call.entity.as_ref()).map(|entity| &entity.name);
    let mut object = json!({ "frame": cause.frame, "task": call.map(|call| &call.task.name), "entity": entity });
    if let ChangeKind::Wrote(write) = &cause.what {
        object["field"] = write.field().as_str().into();
        object["from"] = to_json(&write.from, world);
        object["to"] = to_json(&write.to, world);
        let statement = |own: &Statement| {
            let callers: Vec<String> = own.callers.iter().map(ToString::to_string).collect();
            let value = own.value.as_ref().map(|value| to_json(value, world));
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
            format!("{part}{}{}", trace::change(write, world), place.unwrap_or_default())
        }
    };
    format!("  frame {}  {}  {what}", cause.frame, cause.call.as_ref().map_or("an edit".into(), trace::title))
}

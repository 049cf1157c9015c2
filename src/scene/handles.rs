//! Checks the entity ids (handles) in a scene's text when it is read, and tidies them when it is written. A handle that
//! gives a name must name a declared entity, so that a typo cannot pass for an entity that is gone; a handle to
//! anything else is written as its number. Saves hold only numbers, and are left alone.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{Scene, SceneText};
use crate::error::{Error, Result};
use crate::sim::{Catalog, guarded};
use crate::value::{EntityId, Name, Span, Value, parse_next};
use crate::words;

/// One entity id as it stands in the text.
struct Handle {
    id: EntityId,
    /// The name that it is written with. `None` if it is written as a number.
    name: Option<Name>,
    /// Where its name or number is in the text.
    range: Range<usize>,
    /// Whether it is written without `EntityId(…)` around it, as a Rust kind's typed field allows.
    bare: bool,
}

/// Refuses the first handle that names no declared entity.
pub fn check(scene: &Scene, source: &SceneText) -> Result<()> {
    let counts = counts(scene);
    let Some((name, offset)) = find(scene, &source.text, source.start)
        .into_iter()
        .find_map(|handle| Some((handle.name.filter(|name| !is_declared(name, &counts))?, handle.range.start)))
    else {
        return Ok(());
    };
    let declared = name.split_once('#').map_or(&*name, |(declared, _)| declared);
    let message = if let Some(count @ 2..) = counts.get(declared) {
        format!("`{name}` is no entity; the copies are `{declared}#1` to `{declared}#{count}`")
    } else {
        let entities = scene.setup.entities.iter().filter(|entity| entity.count > 0);
        words::unknown("entity", &name, entities.map(|entity| entity.name.as_str()))
    };
    Err(Error::input(message).at(source.place(offset)))
}

/// Rewrites the handles in `text`, the RON of `scene`: to names for declared entities, and to numbers for the rest.
pub fn respell(scene: &Scene, text: String) -> String {
    let handles = find(scene, &text, 0);
    if handles.is_empty() {
        return text;
    }
    let counts = counts(scene);
    let names: FxHashMap<EntityId, &str> =
        counts.iter().filter(|(_, count)| **count == 1).map(|(name, _)| (EntityId::of(name), *name)).collect();
    let (mut out, mut copied) = (String::new(), 0);
    for Handle { id, name, range, bare } in handles {
        let spelling = match (name, names.get(&id)) {
            (Some(name), _) if is_declared(&name, &counts) => continue,
            (Some(_), _) if bare => Value::Id(id).to_string(),
            (Some(_), _) => format!("{:#x}", id.key),
            (None, Some(name)) => Value::Str((*name).into()).to_string(),
            (None, None) => continue,
        };
        out.extend([&text[copied..range.start], &spelling]);
        copied = range.end;
    }
    out + &text[copied..]
}

/// The number of copies of each declared entity, by its name.
fn counts(scene: &Scene) -> FxHashMap<&str, u64> {
    scene.setup.entities.iter().map(|entity| (entity.name.as_str(), entity.count)).collect()
}

/// Whether `name` is a declared entity that has one copy, or a copy such as `rock#2` of one that has several.
fn is_declared(name: &str, counts: &FxHashMap<&str, u64>) -> bool {
    let Some((declared, copy)) = name.split_once('#') else { return counts.get(name) == Some(&1) };
    let count = counts.get(declared).copied().filter(|count| *count > 1).unwrap_or(0);
    copy.parse().is_ok_and(|number: u64| (1..=count).contains(&number) && number.to_string() == copy)
}

/// The handles in the text of `scene`, in order.
fn find(scene: &Scene, text: &str, start: usize) -> Vec<Handle> {
    if scene.setup.running.is_some() {
        return Vec::new();
    }
    let catalog = Catalog::new(&scene.kinds);
    // A Rust kind may write an id as plain text, which shows only when the state is read as its type.
    let with_handles = |kind: &Name, state: &Value| {
        let may_differ = !scene.about.scripts.contains_key(kind) && state.holds(&|part| part.text().is_some());
        let kind = may_differ.then(|| catalog.find(kind).ok()).flatten().map(|kind| &catalog.kinds()[kind]);
        let typed = kind.and_then(|kind| guarded(|| kind.complete(state)).ok()?.ok());
        Some(typed.as_ref().unwrap_or(state)).filter(|state| state.holds(&|part| matches!(part, Value::Id(_)))).cloned()
    };
    let tasks: Vec<_> = scene.setup.tasks.iter().map(|task| with_handles(&task.kind, &task.state)).collect();
    let entities: Vec<_> = scene.setup.entities.iter().map(|it| with_handles(&it.kind, &it.state)).collect();
    let mut found = Vec::new();
    // Positions cost as much memory as the values, so they are read only if there is something to find.
    if tasks.iter().chain(&entities).any(Option::is_some)
        && let Ok((written, span)) = parse_next(text, start, usize::MAX)
    {
        for (list, states) in [("tasks", &tasks), ("entities", &entities)] {
            let Some((list, span)) = field(&written, &span, list) else { continue };
            for (((_, item), span), typed) in list.children().zip(&span.items).zip(states) {
                if let (Some((state, span)), Some(typed)) = (field(item, span, "state"), typed) {
                    collect(text, state, span, Some(typed), &mut found);
                }
            }
        }
    }
    found.sort_by_key(|handle| handle.range.start);
    found
}

fn field<'a>(value: &'a Value, span: &'a Span, name: &str) -> Option<(&'a Value, &'a Span)> {
    value.children().zip(&span.items).find(|((own, _), _)| own == name).map(|((_, part), span)| (part, span))
}

/// Adds the handles in `written`, including map keys, to `found`. `typed` is the same part of the state as its kind
/// reads it, where the two can be matched.
fn collect(text: &str, written: &Value, span: &Span, typed: Option<&Value>, found: &mut Vec<Handle>) {
    if let (Value::Id(id), [inside]) = (written.bare(), &span.items[..]) {
        let name = parse_next(text, inside.value.start, 0).ok().and_then(|(name, _)| name.text().cloned());
        return found.push(Handle { id: *id, name, range: inside.value.clone(), bare: false });
    }
    if let (Some(name), Some(Value::Id(id))) = (written.bare().text(), typed.map(Value::bare)) {
        return found.push(Handle { id: *id, name: Some(name.clone()), range: span.value.clone(), bare: true });
    }
    let is_map = matches!(written.contents(), Value::Map(_));
    let parts: FxHashMap<Name, &Value> = typed.into_iter().flat_map(Value::children).collect();
    for ((label, part), span) in written.children().zip(&span.items) {
        let mut typed = parts.get(&label).copied();
        if is_map && let Ok((key, span)) = parse_next(text, span.start, usize::MAX) {
            let as_id =
                key.text().map(|name| Value::Id(EntityId::of(name))).filter(|id| parts.contains_key(&id.label()));
            typed = typed.or_else(|| parts.get(&as_id.as_ref()?.label()).copied());
            collect(text, &key, &span, as_id.as_ref(), found);
        }
        collect(text, part, span, typed, found);
    }
}

//! Checks the entity ids in a scene's text when it is read, and tidies them when it is written.
//!
//! An id is written by name, as `EntityId("player")`, or as a number. A name must be that of an entity which the scene
//! declares, so that a typo cannot pass for an entity that is gone. An entity with a `count` is declared as copies,
//! named `rock#1`, `rock#2` and so on. Saves hold only numbers, and are left alone.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{About, Scene, SceneText};
use crate::error::{Error, Result};
use crate::sim::{Catalog, guarded};
use crate::value::{EntityId, Name, Span, Value, parse_next};
use crate::words;

/// One entity id as it stands in the text.
struct WrittenId {
    id: EntityId,
    /// The name that it is written with. `None` if it is written as a number.
    name: Option<Name>,
    /// Where its name or number is in the text.
    range: Range<usize>,
    /// Whether it is written without `EntityId(…)` around it, as a Rust kind's typed field allows.
    lacks_wrapper: bool,
}

/// Refuses the first id that names no declared entity.
pub fn check(scene: &Scene, source: &SceneText) -> Result<()> {
    let counts = counts(scene);
    let ids = find(scene, &source.text, source.start);
    let mut names = ids.into_iter().filter_map(|written| Some((written.name?, written.range.start)));
    let Some((name, offset)) = names.find(|(name, _)| !is_declared(name, &counts)) else { return Ok(()) };
    let declared = name.split_once('#').map_or(&*name, |(declared, _)| declared);
    let message = if let Some(count @ 2..) = counts.get(declared) {
        format!("`{name}` is no entity; the copies are `{declared}#1` to `{declared}#{count}`")
    } else {
        let entities = scene.setup.entities.iter().filter(|entity| entity.count > 0);
        words::unknown("entity", &name, entities.map(|entity| entity.name.as_str()))
    };
    Err(Error::input(message).at(source.place(offset)))
}

/// Rewrites the ids in `text`, the RON of `scene`: a number becomes the name of the entity that is declared once under
/// it, and a name that is not declared becomes a number, as in `EntityId(0x1f)`.
pub fn respell(scene: &Scene, text: String) -> String {
    let ids = find(scene, &text, 0);
    if ids.is_empty() {
        return text;
    }
    let counts = counts(scene);
    let names: FxHashMap<EntityId, &str> =
        counts.iter().filter(|(_, count)| **count == 1).map(|(name, _)| (EntityId::of(name), *name)).collect();
    let (mut out, mut copied) = (String::new(), 0);
    for WrittenId { id, name, range, lacks_wrapper } in ids {
        let spelling = match (name, names.get(&id)) {
            (Some(name), _) if is_declared(&name, &counts) => continue,
            (Some(_), _) if lacks_wrapper => Value::Id(id).to_string(),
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

/// The ids in the text of `scene`, in order.
fn find(scene: &Scene, text: &str, start: usize) -> Vec<WrittenId> {
    // Only a save has `running`.
    if scene.setup.running.is_some() {
        return Vec::new();
    }
    let catalog = Catalog::new(&scene.kinds);
    // Returns the state as its Rust type reads it, or `None` if that holds no id. A plain string may be read as an id.
    let with_ids = |kind: &Name, state: &Value| {
        let has_text = state.holds(&|part| part.text().is_some());
        let typed = if has_text { typed_state(&catalog, &scene.about, kind, state) } else { None };
        Some(typed.as_ref().unwrap_or(state)).filter(|state| state.holds(&|part| matches!(part, Value::Id(_)))).cloned()
    };
    let tasks: Vec<_> = scene.setup.tasks.iter().map(|task| with_ids(&task.kind, &task.state)).collect();
    let entities: Vec<_> = scene.setup.entities.iter().map(|entity| with_ids(&entity.kind, &entity.state)).collect();
    let mut found = Vec::new();
    // The text is parsed again with the positions of its parts, to any depth. That doubles the memory, so it is done
    // only if there is something to find. The text has been parsed once already, so this does not fail.
    if tasks.iter().chain(&entities).any(Option::is_some)
        && let Ok((written, span)) = parse_next(text, start, usize::MAX)
    {
        for (list, states) in [("tasks", &tasks), ("entities", &entities)] {
            let Some((list, span)) = span.child(&written, list) else { continue };
            for (((_, item), span), typed) in list.children().zip(&span.items).zip(states) {
                if let (Some((state, span)), Some(typed)) = (span.child(item, "state"), typed) {
                    collect(text, state, span, Some(typed), &mut found);
                }
            }
        }
    }
    found.sort_by_key(|written| written.range.start);
    found
}

/// `state` after a round trip through the Rust type of its `kind` (its entity's or task's type). Only that shows
/// whether `target: "player"` is an id or a string. `None` for a script, and for a state that does not fit the type.
pub fn typed_state(catalog: &Catalog, about: &About, kind: &Name, state: &Value) -> Option<Value> {
    let index = catalog.index_of(kind).filter(|_| !about.scripts.contains_key(kind))?;
    // The type's `Deserialize` may panic, which `guarded` catches, or refuse the state. Loading reports both.
    guarded(|| catalog.kinds()[index].complete(state)).ok()?.ok()
}

/// Adds the ids in `written`, including map keys, to `found`. `typed` is the same part of the state as its kind
/// reads it, where the two can be matched, and `span` has the positions of `written` and its parts. For example, in
/// `{"boss": "player"}` both strings are ids if the field is a `HashMap<EntityId, EntityId>`.
fn collect(text: &str, written: &Value, span: &Span, typed: Option<&Value>, found: &mut Vec<WrittenId>) {
    if let (Value::Id(id), [inside]) = (written.bare(), &span.items[..]) {
        let name = parse_next(text, inside.value.start, 0).ok().and_then(|(name, _)| name.text().cloned());
        return found.push(WrittenId { id: *id, name, range: inside.value.clone(), lacks_wrapper: false });
    }
    if let (Some(name), Some(Value::Id(id))) = (written.bare().text(), typed.map(Value::bare)) {
        return found.push(WrittenId {
            id: *id,
            name: Some(name.clone()),
            range: span.value.clone(),
            lacks_wrapper: true,
        });
    }
    let is_map = matches!(written.contents(), Value::Map(_));
    let parts: FxHashMap<Name, &Value> = typed.into_iter().flat_map(Value::children).collect();
    for ((label, part), span) in written.children().zip(&span.items) {
        let mut typed = parts.get(&label).copied();
        // A key may be an id too. The typed map then has the entry under that id, and not under the written name.
        if is_map && let Ok((key, span)) = parse_next(text, span.start, usize::MAX) {
            let as_id =
                key.text().map(|name| Value::Id(EntityId::of(name))).filter(|id| parts.contains_key(&id.label()));
            typed = typed.or_else(|| parts.get(&as_id.as_ref()?.label()).copied());
            collect(text, &key, &span, as_id.as_ref(), found);
        }
        collect(text, part, span, typed, found);
    }
}

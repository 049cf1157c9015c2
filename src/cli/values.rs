//! Formats a game's state, held as a `Value` tree, as JSON and as readable text, for the commands `run`, `trace` and
//! `why`. An entity id is only a hash, so both forms look it up in `world` and show the entity's name.

use serde_json::{Value as Json, json};

use crate::engine::Simulation;
use crate::value::Value;

/// JSON has no NaN or infinity, so those become strings.
fn float(n: f64) -> Json {
    match n {
        _ if n.is_finite() => n.into(),
        _ if n.is_nan() => "NaN".into(),
        _ => if n > 0.0 { "inf" } else { "-inf" }.into(),
    }
}

/// Converts a state to JSON. An id is `{"entity": name}`, with a null name once the entity is gone. Enums are as
/// serde writes them. A script's named struct has its name under `$variant`.
pub fn to_json(state: &Value, world: &Simulation) -> Json {
    match state {
        Value::Unit | Value::None | Value::Blank => Json::Null,
        Value::Bool(b) => (*b).into(),
        Value::Int(n) => (*n).into(),
        Value::Big(n) => (*n).into(),
        Value::Float(n) => float(*n),
        // Through its shortest text, so that 0.1 does not come out as 0.10000000149.
        Value::F32(n) => float(n.to_string().parse().unwrap_or(f64::NAN)),
        Value::Str(text) | Value::Written(text) => text.as_str().into(),
        Value::Id(id) => json!({ "entity": world.entity(*id).map(|entity| entity.actor.name) }),
        Value::Some(inner) => to_json(inner, world),
        Value::List(items) | Value::Tuple(items) => items.iter().map(|item| to_json(item, world)).collect(),
        Value::Struct(_) | Value::Map(_) => state.children().map(|(name, part)| (name, to_json(part, world))).collect(),
        Value::Named(named) => {
            let mut json = to_json(&named.1, world);
            if json.is_object() {
                json["$variant"] = named.0.as_str().into();
            }
            json
        }
        Value::Variant(variant) => match &variant.1 {
            Value::Unit => variant.0.as_str().into(),
            payload => json!({ variant.0.as_str(): to_json(payload.data(), world) }),
        },
    }
}

/// Formats a state on one line, with numbers rounded and each id shown as its entity's title.
pub fn to_text(state: &Value, world: &Simulation) -> String {
    /// A longer list is cut short.
    const MOST_ITEMS: usize = 8;
    let is_short = |items: &[Value]| items.len() <= MOST_ITEMS && items.iter().all(|item| item.children().len() == 0);
    let each = |items: &[Value]| items.iter().map(|item| to_text(item, world)).collect::<Vec<_>>().join(", ");
    match state {
        Value::Id(id) if let Some(entity) = world.entity(*id) => format!("<{}>", entity.actor.title()),
        Value::Id(_) => "(an entity that is gone)".into(),
        Value::Some(inner) => to_text(inner, world),
        Value::Struct(fields) => {
            let parts: Vec<String> =
                fields.iter().map(|(name, part)| format!("{name}: {}", to_text(part, world))).collect();
            format!("({})", parts.join(", "))
        }
        Value::List(items) if is_short(items) => format!("[{}]", each(items)),
        Value::Tuple(items) if is_short(items) => format!("({})", each(items)),
        Value::Variant(variant) | Value::Named(variant) if variant.1.children().len() > 0 => {
            format!("{}{}", variant.0, to_text(&variant.1, world))
        }
        // Two long lists would look alike once cut short, so their length is added.
        Value::List(_) | Value::Map(_) if state.brief().ends_with('…') => {
            format!("{} ({})", state.brief(), crate::words::count(state.children().len(), "item"))
        }
        other => other.brief(),
    }
}

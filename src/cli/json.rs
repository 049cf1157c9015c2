//! This file formats a game's state as JSON and as readable text, for the output of `run`, `trace` and `why`.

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

/// Converts a state to JSON. A handle is `{"entity": name}`, with a null name once the entity is gone. Enums are as
/// serde writes them. A script's named struct has its name under `$variant`.
pub fn value(state: &Value, world: &Simulation) -> Json {
    match state {
        Value::Unit | Value::None | Value::Blank => Json::Null,
        Value::Bool(b) => (*b).into(),
        Value::Int(n) => (*n).into(),
        Value::Big(n) => (*n).into(),
        Value::Float(n) => float(*n),
        // Through its shortest text, so that 0.1 does not come out as 0.10000000149.
        Value::F32(n) => float(n.to_string().parse().unwrap_or(f64::NAN)),
        Value::Str(text) | Value::Written(text) => text.as_str().into(),
        Value::Id(id) => json!({ "entity": world.entity(*id).map(|entity| entity.actor).map(|actor| actor.name) }),
        Value::Some(inner) => value(inner, world),
        Value::List(items) | Value::Tuple(items) => items.iter().map(|item| value(item, world)).collect(),
        Value::Struct(_) | Value::Map(_) => state.children().map(|(name, part)| (name, value(part, world))).collect(),
        Value::Named(named) => {
            let mut json = value(&named.1, world);
            json.as_object_mut().map(|fields| fields.insert("$variant".into(), named.0.as_str().into()));
            json
        }
        Value::Variant(variant) => match &variant.1 {
            Value::Unit => variant.0.as_str().into(),
            payload => json!({ variant.0.as_str(): value(payload.data(), world) }),
        },
    }
}

/// Formats a state on one line, with numbers rounded and each handle shown as its entity's title.
pub fn text(state: &Value, world: &Simulation) -> String {
    let is_short = |items: &[Value]| items.len() <= 8 && items.iter().all(|item| item.children().len() == 0);
    let each = |items: &[Value]| items.iter().map(|item| text(item, world)).collect::<Vec<_>>().join(", ");
    match state {
        Value::Id(id) => world
            .entity(*id)
            .map(|entity| entity.actor)
            .map_or_else(|| "(an entity that is gone)".into(), |actor| format!("<{}>", actor.title())),
        Value::Some(inner) => text(inner, world),
        Value::Struct(fields) => {
            let parts: Vec<String> =
                fields.iter().map(|(name, part)| format!("{name}: {}", text(part, world))).collect();
            format!("({})", parts.join(", "))
        }
        Value::List(items) if is_short(items) => format!("[{}]", each(items)),
        Value::Tuple(items) if is_short(items) => format!("({})", each(items)),
        Value::Variant(variant) | Value::Named(variant) if variant.1.children().len() > 0 => {
            format!("{}{}", variant.0, text(&variant.1, world))
        }
        // Two long lists would look alike once cut short, so their length is added.
        Value::List(_) | Value::Map(_) if state.brief().ends_with('…') => {
            format!("{} ({})", state.brief(), crate::words::count(state.children().len(), "item"))
        }
        other => other.brief(),
    }
}

//! The fields of a scene file.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::rule::Rule;
use crate::check::Allow;
use crate::sim::{Clock, EntitySpec, InputEvent, Running, Setup, TaskSpec, Tiers};
use crate::value::{Mismatch, Name, Value, from_value, is_default, to_value};

/// Of scenes, saves and layouts.
pub const VERSION: u32 = 1;

/// The parts of a scene that are not state.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct About {
    pub name: Name,
    pub text: Name,
    pub helpers: Name,
    pub scripts: BTreeMap<Name, Name>,
    pub allow: Vec<Allow>,
    pub rules: Vec<Rule>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename = "Scene")]
struct Written {
    version: u32,
    #[serde(skip_serializing_if = "is_default")]
    name: Name,
    #[serde(skip_serializing_if = "is_default")]
    about: Name,
    #[serde(skip_serializing_if = "is_default")]
    seed: u64,
    clock: Clock,
    tiers: Tiers,
    double_buffer: Vec<Name>,
    #[serde(skip_serializing_if = "is_default")]
    helpers: Name,
    scripts: BTreeMap<Name, Name>,
    tasks: Vec<TaskSpec>,
    entities: Vec<EntitySpec>,
    input: Vec<InputEvent>,
    allow: Vec<Allow>,
    rules: Vec<Rule>,
    #[serde(skip_serializing_if = "is_default")]
    running: Option<Running>,
}

/// Looks at `version` before anything else, since a newer format's fields would only be called unknown.
pub fn check_version(file: &Value, newest: u32) -> Result<(), Mismatch> {
    let Some(written) = file.at("version") else { return Ok(()) };
    let message = match from_value::<u64>(written).map_err(|fault| fault.under("version"))? {
        0 => "there is no format version 0; the first is 1".to_owned(),
        version if version <= newest.into() => return Ok(()),
        version => format!(
            "this file has format version {version}, which is newer than {newest}; upgrade tickscope to open it"
        ),
    };
    Err(Mismatch { in_name: true, ..Mismatch::new(message).under("version") })
}

pub fn read(value: &Value) -> Result<(About, Setup), Mismatch> {
    if matches!(value, Value::Variant(named) if named.0 == "Recording") {
        return Err(Mismatch::new("this is a recording, not a scene; open it with `Game::load`"));
    }
    check_version(value, VERSION)?;
    let Written {
        name,
        about,
        seed,
        clock,
        tiers,
        double_buffer,
        helpers,
        scripts,
        tasks,
        entities,
        input,
        allow,
        rules,
        running,
        ..
    } = from_value(value)?;
    let setup = Setup { seed, clock, tiers, double_buffer, tasks, entities, input, running };
    Ok((About { name, text: about, helpers, scripts, allow, rules }, setup))
}

/// Lists are present even when empty, so that emptying one keeps the comments in it.
pub fn write(about: &About, setup: &Setup) -> Result<Value, Mismatch> {
    let About { name, text, helpers, scripts, allow, rules } = about.clone();
    let Setup { seed, clock, tiers, double_buffer, tasks, entities, input, running } = setup.clone();
    let (version, about) = (VERSION, text);
    to_value(&Written {
        version,
        name,
        about,
        seed,
        clock,
        tiers,
        double_buffer,
        helpers,
        scripts,
        tasks,
        entities,
        input,
        allow,
        rules,
        running,
    })
}

/// The text of a new file, from the result of [`write`].
pub fn document(scene: &Value) -> String {
    let is_empty = |value: &Value| matches!(value, Value::List(_) | Value::Map(_)) && value.children().len() == 0;
    let fields = scene.children().filter(|(_, value)| !is_empty(value));
    let lines = fields.map(|(name, value)| ["    ", &name, ": ", &value.pretty(1), ",\n"].concat());
    ["Scene(\n", &lines.collect::<String>(), ")\n"].concat()
}

//! The format of a scene or save file: its top-level fields and its version. It converts between the parsed `Value` and
//! the two halves of a `Scene`: `Setup`, which is the state that a game starts from, and `About`, which is all the
//! rest. A kind is the type of an entity or a task: a Rust struct, or a Rhai script.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::check::Allow;
use crate::sim::{Clock, EntitySpec, InputEvent, Running, Setup, TaskSpec, Tiers};
use crate::value::{Mismatch, Name, Value, from_value, is_default, to_value};

/// The current version of the file format of scenes, saves and editor layouts.
pub const VERSION: u32 = 1;

/// The parts of a scene that are not state.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct About {
    pub name: Name,
    /// The description for people, which is the file's `about` field.
    pub text: Name,
    /// Rhai code that all scripts and rules share.
    pub helpers: Name,
    /// The Rhai source of each scripted kind, by the kind's name.
    pub scripts: BTreeMap<Name, Name>,
    /// The findings that `check` is not to report.
    pub allow: Vec<Allow>,
    pub rules: Vec<Rule>,
}

/// A condition that the game's author writes in Rhai, and that `check` expects to be true at the end of every frame.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    pub name: Name,
    /// The expression's source.
    pub holds: Name,
}

/// The top-level fields of the file, in the order that they are written.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename = "Scene")]
struct SceneFile {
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
    /// Only a save has this. It holds the state of the loop itself, such as the frame number.
    #[serde(skip_serializing_if = "is_default")]
    running: Option<Running>,
}

/// Refuses a file whose `version` is 0 or above `newest`. Call it before reading the rest, or a newer format's fields
/// would only be reported as unknown.
pub fn check_version(file: &Value, newest: u32) -> Result<(), Mismatch> {
    let Some(written) = file.at("version") else { return Ok(()) };
    let message = match from_value::<u64>(written).map_err(|fault| fault.under("version"))? {
        0 => "there is no format version 0; the first is 1".to_owned(),
        version if version <= u64::from(newest) => return Ok(()),
        version => format!(
            "this file has format version {version}, which is newer than {newest}; upgrade tickscope to open it"
        ),
    };
    Err(Mismatch { points_at_the_name: true, ..Mismatch::new(message).under("version") })
}

/// Reads a parsed file as a scene.
pub fn read(value: &Value) -> Result<(About, Setup), Mismatch> {
    if matches!(value, Value::Variant(named) if named.0 == "Recording") {
        return Err(Mismatch::new("this is a recording, not a scene; open it with `Game::load`"));
    }
    check_version(value, VERSION)?;
    let file: SceneFile = from_value(value)?;
    let SceneFile { name, about: text, helpers, scripts, allow, rules, .. } = file;
    let SceneFile { seed, clock, tiers, double_buffer, tasks, entities, input, running, .. } = file;
    let setup = Setup { seed, clock, tiers, double_buffer, tasks, entities, input, running };
    Ok((About { name, text, helpers, scripts, allow, rules }, setup))
}

/// Converts a scene to the value that its file holds. Lists are present even when empty, so that emptying one keeps the
/// comments in it.
pub fn write(about: &About, setup: &Setup) -> Result<Value, Mismatch> {
    let About { name, text, helpers, scripts, allow, rules } = about.clone();
    let Setup { seed, clock, tiers, double_buffer, tasks, entities, input, running } = setup.clone();
    to_value(&SceneFile {
        version: VERSION,
        name,
        about: text,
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

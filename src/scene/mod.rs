//! `Scene`, the description that a game starts from, and its public API. This module reads scenes and saves from RON,
//! with errors that give a line and column, builds a `World` from them, and writes them back with their comments kept.
//! `Game`, the commands and the editor all load and save through it.
//!
//! A *task* is code that runs each frame, in the order of a number called its *sort*. A *kind* is the registered type
//! of an entity or a task, and a *tier* says how often an entity is updated.

mod build;
mod edit;
mod format;
mod ids;
mod rename;
#[cfg_attr(not(feature = "script"), path = "no_scripts.rs")]
mod scripts;
mod source;
mod splice;
#[cfg(all(test, feature = "script"))]
mod tests;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

pub use crate::check::{Allow, FindingKind};
pub use edit::Edit;
#[cfg(feature = "editor")]
pub use format::VERSION;
pub use format::{About, Rule, check_version};
pub use source::SceneText;

use crate::error::{Error, Result};
use crate::files::{self, Decoded, LineEnds};
use crate::sim::{
    Action, Catalog, Clock, Entity, EntityOptions, EntitySpec, InputEvent, Kinds, Setup, Task, TaskOptions, TaskSpec,
    Tiers, World, check_name, checked_seconds,
};
use crate::value::{EntityId, Name, SerializeMode, Value, expect_end, to_value};

/// What a game starts from: settings, tasks, entities and timed input. A save is a scene too.
///
/// ```
/// # use serde::{Deserialize, Serialize};
/// use tickscope::{Entity, EntityOptions, Game, Kinds, Scene};
///
/// #[derive(Clone, Serialize, Deserialize)]
/// struct Tree { x: f32 }
/// impl Entity for Tree {}
///
/// let mut scene = Scene::new(&Kinds::new().entity::<Tree>("Tree"));
/// let oak = scene.add_entity("oak", Tree { x: 3.0 }, &EntityOptions::new())?;
/// let game = Game::new(&scene)?;
/// assert_eq!(game.get::<Tree>(oak).map(|tree| tree.x), Some(3.0));
/// # Ok::<(), tickscope::Error>(())
/// ```
#[derive(Clone)]
pub struct Scene {
    /// The parts that are not state: the name, scripts, rules and allowed findings.
    pub(crate) about: About,
    /// The settings, tasks, entities and input that the world is built from.
    pub(crate) setup: Setup,
    pub(crate) kinds: Kinds,
    /// The text that it was read from, which saving changes as little as it can.
    pub(crate) source: Option<Arc<SceneText>>,
}

impl Scene {
    /// An empty scene with the default settings.
    pub fn new(kinds: &Kinds) -> Self {
        Self { about: About::default(), setup: Setup::default(), kinds: kinds.clone(), source: None }
    }

    /// Reads a scene or a save. In a save, a field that its type no longer has is dropped with a warning
    /// on standard error.
    ///
    /// # Errors
    /// If the file cannot be read, or is faulty. The message gives the file, line, column and cause.
    pub fn load(path: impl AsRef<Path>, kinds: &Kinds) -> Result<Self> {
        Self::read_and_check(&path.as_ref().display().to_string(), files::read(path.as_ref())?, kinds)
    }

    /// Reads a scene from text, such as that of `include_str!`.
    ///
    /// # Errors
    /// If the scene is faulty. The message gives the line, column and cause.
    pub fn parse(text: &str, kinds: &Kinds) -> Result<Self> {
        Self::read_and_check("scene", files::decode("scene", text.as_bytes()), kinds)
    }

    /// Reads a scene and builds a world once, to find any faults. It warns of saved fields that the game no longer has.
    fn read_and_check(file: &str, decoded: Decoded, kinds: &Kinds) -> Result<Self> {
        let (text, line_ends) = decoded.whole()?;
        let scene = Self::read(file, text, line_ends, kinds)?;
        if let Some(warning) = scene.drop_warning(&scene.start_noting_drops()?.1) {
            crate::words::warn(&warning);
        }
        Ok(scene)
    }

    /// Writes the scene. If it was read from text, only what has changed is rewritten, and comments stay.
    ///
    /// # Errors
    /// If the file cannot be written. The old one is then unchanged.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let line_ends = self.source.as_ref().map(|source| source.line_ends).unwrap_or_default();
        files::write(path.as_ref(), &line_ends.encode(&self.to_text()?))
    }

    /// The clock's settings. They are checked when a game starts.
    pub fn clock_mut(&mut self) -> &mut Clock {
        &mut self.setup.clock
    }

    /// The tiers' settings. They are checked when a game starts.
    pub fn tiers_mut(&mut self) -> &mut Tiers {
        &mut self.setup.tiers
    }

    /// Sets the seed that every random stream derives from.
    pub fn set_seed(&mut self, seed: u64) {
        self.setup.seed = seed;
    }

    /// The name under which `T` is registered: as a task if `is_task`, and otherwise as an entity.
    fn kind_name<T: 'static>(&self, is_task: bool) -> Result<Name> {
        Catalog::new(&self.kinds).name_of::<T>(is_task)
    }

    /// Adds an entity to the end of the list, and returns the id that it will have. `name` overrides `options`.
    /// To refer to an entity before it is added, use [`EntityId::declared`].
    ///
    /// # Errors
    /// If `T` is not registered, or the name is not valid. A name used twice is refused when a game starts.
    #[expect(clippy::needless_pass_by_value, reason = "it reads like `Cx::spawn`")]
    pub fn add_entity<T: Entity>(&mut self, name: &str, state: T, options: &EntityOptions) -> Result<EntityId> {
        check_name(name).map_err(Error::input)?;
        self.setup.entities.push(EntitySpec::new(name, &self.kind_name::<T>(false)?, to_value(&state)?, options));
        Ok(EntityId::of(name))
    }

    /// Adds a task.
    ///
    /// # Errors
    /// If `T` is not registered, or the name or a time is not valid.
    #[expect(clippy::needless_pass_by_value, reason = "it reads like `Cx::add_task`")]
    pub fn add_task<T: Task>(&mut self, name: &str, task: T, options: &TaskOptions) -> Result<()> {
        check_name(name).map_err(Error::input)?;
        options.validate()?;
        self.setup.tasks.push(TaskSpec::new(name, &self.kind_name::<T>(true)?, to_value(&task)?, options));
        Ok(())
    }

    /// Changes the sort of a task, built in or not, or gives an entity a task of its own.
    ///
    /// # Errors
    /// If the scene has nothing of that name.
    pub fn set_sort(&mut self, name: &str, sort: i32) -> Result<()> {
        let found = Edit::SetSort { name: name.into(), sort: Some(sort) }.apply_to_scene(self);
        if found { Ok(()) } else { Err(Error::input(format!("the scene has no task or entity `{name}`"))) }
    }

    /// Makes other entities see each `T` as it was before the current round of updates, so that list order cannot
    /// matter to them.
    ///
    /// # Errors
    /// If `T` is not registered.
    pub fn add_double_buffer<T: Entity>(&mut self) -> Result<()> {
        self.setup.double_buffer.push(self.kind_name::<T>(false)?);
        Ok(())
    }

    /// Holds a button down from one game time to another, in seconds. This gives `check` something to play.
    ///
    /// # Errors
    /// If a time is negative or not finite, or `to` is before `from`.
    pub fn hold(&mut self, button: &str, from: f64, to: f64) -> Result<()> {
        if to < from {
            return Err(Error::input(format!("`{button}` cannot be held from {from} s to {to} s, which is earlier")));
        }
        let from = checked_seconds("from", from).map_err(Error::input)?;
        let to = checked_seconds("to", to).map_err(Error::input)?;
        self.setup.input.push(InputEvent { at: from, action: Action::Press(button.into()) });
        self.setup.input.push(InputEvent { at: to, action: Action::Release(button.into()) });
        Ok(())
    }

    /// Sets an analog value from a game time on, in seconds. The pointer is the axes `pointer_x` and `pointer_y`.
    ///
    /// # Errors
    /// If the time is negative, or either number is not finite.
    pub fn move_axis(&mut self, axis: &str, at: f64, value: f32) -> Result<()> {
        if !value.is_finite() {
            return Err(Error::input(format!("the axis `{axis}` must be finite, not {value}")));
        }
        let at = checked_seconds("at", at).map_err(Error::input)?;
        self.setup.input.push(InputEvent { at, action: Action::Axis(axis.into(), value.into()) });
        Ok(())
    }

    /// Stops `check` from reporting findings of one type that involve all of `names`. A name may be that of a kind, or
    /// hold the wildcards `*` and `?`.
    pub fn allow(&mut self, finding: FindingKind, names: &[&str], why: &str) {
        let names = names.iter().copied().map(Name::from).collect();
        self.about.allow.push(Allow { finding, names, why: why.into() });
    }

    /// Reads a whole file's text. Kinds, names and scripts are checked only by [`Self::start`].
    pub(crate) fn read(file: &str, text: String, line_ends: LineEnds, kinds: &Kinds) -> Result<Self> {
        let (scene, end) = Self::read_at(file, text.into(), 0, line_ends, kinds)?;
        if let Some(source) = &scene.source {
            expect_end(&source.text, end).map_err(|error| source.syntax(&error))?;
        }
        Ok(scene)
    }

    /// Reads the scene that starts at byte `start`, and returns where it ends.
    pub(crate) fn read_at(
        file: &str,
        text: Arc<str>,
        start: usize,
        line_ends: LineEnds,
        kinds: &Kinds,
    ) -> Result<(Self, usize)> {
        let (source, value) = SceneText::parse(file, text, start, line_ends)?;
        let (about, setup) = format::read(&value).map_err(|fault| source.locate(&fault))?;
        let source = Arc::new(source);
        let scene = Self { about, setup, kinds: kinds.clone(), source: Some(source.clone()) };
        ids::check(&scene, &source)?;
        Ok((scene, source.end))
    }

    /// Makes a save: this scene's description with `world`'s state and scripts.
    pub(crate) fn with_state_of(&self, world: &World) -> Result<Self> {
        let about = self.about_with_code_of(world);
        Ok(Self { about, setup: world.setup()?, ..Self::new(&self.kinds) })
    }

    fn about_with_code_of(&self, world: &World) -> About {
        let catalog = world.catalog();
        let scripts = catalog.scripts().map(|(name, script)| (name.clone(), script.source().into())).collect();
        About { helpers: catalog.helpers.clone(), scripts, ..self.about.clone() }
    }

    /// Gives `out` the text of a save of `world` piece by piece, which takes little memory however large the world is.
    pub(crate) fn write_state_of(&self, world: &World, mut out: impl FnMut(&str) -> Result<()>) -> Result<()> {
        // Long lists are turned into text a run of items at a time, since text is smaller than `Value`s.
        let folded = SerializeMode::Folded(|run| {
            Value::Written(run.iter().map(Value::to_string).collect::<Vec<_>>().join(", ").into())
        });
        let setup = folded.during(|| world.setup_without_entities())?;
        // Write the file without its closing bracket, and then add the entities one by one.
        out(format::document(&format::write(&self.about_with_code_of(world), &setup)?).trim_end_matches(")\n"))?;
        out("    entities: [\n")?;
        folded
            .during(|| world.entity_specs().try_for_each(|spec| out(&format!("        {},\n", to_value(&spec?)?))))?;
        out("    ],\n)\n")
    }

    fn to_value(&self) -> Result<Value> {
        Ok(format::write(&self.about, &self.setup)?)
    }

    /// The scene as RON. If it was read from a file of its own, that text is changed as little as possible.
    pub(crate) fn to_text(&self) -> Result<String> {
        let new = self.to_value()?;
        // A scene that starts later in its text is part of a recording.
        let text = match self.source.as_ref().filter(|source| source.start == 0) {
            Some(source) => splice::splice(&source.text, &new).unwrap_or_else(|| splice::afresh(&source.text, &new)),
            None => format::document(&new),
        };
        Ok(ids::respell(self, text))
    }
}

/// Scenes are equal if they say the same, whatever text they came from.
impl PartialEq for Scene {
    fn eq(&self, other: &Self) -> bool {
        self.about == other.about && self.setup == other.setup
    }
}

impl fmt::Debug for Scene {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scene")
            .field("name", &self.about.name)
            .field("tasks", &self.setup.tasks.len())
            .field("entities", &self.setup.entities.len())
            .finish_non_exhaustive()
    }
}

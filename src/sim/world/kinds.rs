//! Defines *kinds*, the named Rust types and scripts that give entities and tasks their code. Scenes and saves are text
//! files, so they can only name a type, as in `kind: "Player"`, and something must map that name to code.
//!
//! A game implements `Entity` and `Task` and registers its types in `Kinds`. Each world then looks them up, with the
//! scene's scripts, in a `Catalog`. A *game of plain functions* has one state struct instead, and a kind for each
//! function.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::fmt;
use std::panic::Location;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::cells::AnyColumn;
use super::column::{Scripted, TypedColumn};
use super::parts::{Cx, World};
use super::plain::{Function, Program};
use crate::error::{Place, Result};
use crate::sim::observe::Canvas;
use crate::sim::spec::{Flow, Hook};
use crate::subject::Line;
use crate::value::{Mismatch, Name, Value, complete, read_state, to_value, to_value_of_fields, to_value_without};
use crate::words;

/// A thing in the game. Its state is its serde fields, which is all that the debugger needs to show, save and replay
/// it.
///
/// Every method is optional. Keep no state elsewhere, and take time, input and random numbers from [`Cx`] alone.
///
/// ```
/// use serde::{Deserialize, Serialize};
/// use tickscope::{Canvas, Color, Cx, Entity};
///
/// #[derive(Clone, Serialize, Deserialize)]
/// struct Player { x: f32, speed: f32 }
///
/// impl Entity for Player {
///     fn update(&mut self, cx: &mut Cx) {
///         self.x += self.speed * cx.dt();
///     }
///
///     fn draw(&self, canvas: &mut Canvas) {
///         canvas.circle([self.x, 0.0], 0.5, Color::BLUE);
///     }
/// }
/// ```
pub trait Entity: Clone + Serialize + DeserializeOwned + Send + 'static {
    /// Runs as often as the entity's [`Tier`](crate::Tier) says.
    fn update(&mut self, cx: &mut Cx) {
        // This tells the loop that the kind has no `update`, so that it is not called again.
        cx.note_undefined::<Self>(Hook::Update);
    }

    /// Runs once in every fixed step. A kind that leaves it out costs a step nothing.
    fn fixed_update(&mut self, cx: &mut Cx) {
        cx.note_undefined::<Self>(Hook::FixedUpdate);
    }

    /// Runs in the `render` task while drawing is on. Without it, an entity with `x` and `y`, `pos` or `position` is a
    /// labelled dot.
    fn draw(&self, canvas: &mut Canvas) {
        if let Ok(state) = to_value_of_fields(self, &["x", "y", "pos", "position"]) {
            canvas.default_dot(&state);
        }
    }

    /// Runs once, at the end of the frame in which the entity was killed.
    fn destroy(&mut self, cx: &mut Cx) {
        cx.note_undefined::<Self>(Hook::Destroy);
    }
}

/// Work that runs at a chosen place in the frame. Like an [`Entity`], it keeps its state in serde fields.
///
/// ```
/// use serde::{Deserialize, Serialize};
/// use tickscope::{Cx, Flow, Task};
///
/// #[derive(Clone, Serialize, Deserialize)]
/// struct Countdown { left: f32 }
///
/// impl Task for Countdown {
///     fn run(&mut self, cx: &mut Cx) -> Flow {
///         self.left -= cx.dt();
///         if self.left > 0.0 { Flow::Cont } else { Flow::Done }
///     }
/// }
/// ```
pub trait Task: Clone + Serialize + DeserializeOwned + Send + 'static {
    /// Runs when the task's [`TaskOptions`](crate::TaskOptions) say.
    fn run(&mut self, cx: &mut Cx) -> Flow;
}

/// A kind whose code is interpreted, and whose state is a [`Value`].
pub trait Script: Send + Sync {
    fn source(&self) -> &str;

    fn defines(&self, hook: Hook) -> bool;

    /// Calls `hook` for whichever entity or task `world` says is running.
    fn call(&self, world: &mut World, hook: Hook, dt: f64) -> Result<Flow>;

    /// Converts `given` to a full state of this kind, with the script's defaults filled in.
    fn state(&self, given: &Value) -> Result<Value, Mismatch>;

    /// The line on which it defines `hook`.
    fn line_of(&self, hook: Hook) -> Option<usize>;

    /// Converts a line number in the script's source to a place in the file that contains it.
    fn place(&self, line: usize) -> Option<Place>;
}

/// A [`Task`] with its type erased.
pub trait TaskState: Send {
    fn run(&mut self, cx: &mut Cx) -> Flow;
    /// Its state, without the `skipped` fields, which are too large to trace.
    fn value(&self, skipped: &[Name]) -> Result<Value, Mismatch>;
    fn duplicate(&self) -> Box<dyn TaskState>;
}

impl<T: Task> TaskState for T {
    fn run(&mut self, cx: &mut Cx) -> Flow {
        Task::run(self, cx)
    }

    fn value(&self, skipped: &[Name]) -> Result<Value, Mismatch> {
        to_value_without(self, skipped)
    }

    fn duplicate(&self) -> Box<dyn TaskState> {
        Box::new(self.clone())
    }
}

impl Clone for Box<dyn TaskState> {
    fn clone(&self) -> Self {
        (**self).duplicate()
    }
}

type MakeTask = fn(&Value) -> Result<Box<dyn TaskState>, Mismatch>;

/// How a kind is implemented: by a constructor of its empty column (the array that holds the states of all its
/// entities), a constructor of its task, or a script.
#[derive(Clone)]
pub enum Code {
    Entity(fn() -> AnyColumn),
    Task(MakeTask),
    Script(Arc<dyn Script>),
    /// The function with this index in a game of plain functions.
    Function(Arc<Program>, u32),
}

/// One kind of entity or task, under the name that scenes use for it.
#[derive(Clone)]
pub struct Kind {
    pub name: Name,
    pub(in crate::sim) type_id: TypeId,
    pub(in crate::sim) code: Code,
    /// Where a Rust kind was registered.
    pub home: &'static Location<'static>,
    complete: fn(&Value) -> Result<Value, Mismatch>,
}

impl Kind {
    #[track_caller]
    fn stored_as<T: Serialize + DeserializeOwned + Any>(name: &str, code: Code) -> Self {
        let complete = |value: &Value| to_value(&complete::<T>(value)?);
        Self { name: name.into(), type_id: TypeId::of::<T>(), code, home: Location::caller(), complete }
    }

    #[inline]
    pub fn script(&self) -> Option<&Arc<dyn Script>> {
        if let Code::Script(script) = &self.code { Some(script) } else { None }
    }

    fn program(&self) -> Option<&Arc<Program>> {
        if let Code::Function(program, _) = &self.code { Some(program) } else { None }
    }

    pub fn is_task(&self) -> bool {
        self.script().map_or(!matches!(self.code, Code::Entity(_)), |script| script.defines(Hook::Run))
    }

    /// Whether entities may have this kind. A script that defines only `run` is a task, so using it for an entity is
    /// taken for a mistake. A script without any hooks is allowed, as plain data.
    pub fn is_entity(&self) -> bool {
        match &self.code {
            Code::Script(script) => {
                !self.is_task() || Hook::ALL.iter().any(|hook| *hook != Hook::Run && script.defines(*hook))
            }
            other => matches!(other, Code::Entity(_)),
        }
    }

    /// Fills in what `partial` lacks to be a whole state of this kind. In it, `Value::Blank` stands for the simplest
    /// value of any type.
    pub fn complete(&self, partial: &Value) -> Result<Value, Mismatch> {
        self.script().map_or_else(|| (self.complete)(partial), |script| script.state(partial))
    }

    pub(in crate::sim) fn new_column(&self) -> AnyColumn {
        if let Code::Entity(new) = self.code { new() } else { TypedColumn::<Scripted>::column() }
    }
}

/// The Rust types that a program's scenes may name as kinds.
///
/// ```
/// # use serde::{Deserialize, Serialize};
/// # use tickscope::{Entity, Kinds};
/// #[derive(Clone, Serialize, Deserialize)]
/// struct Score { points: u32 }
/// impl Entity for Score {}
///
/// let kinds = Kinds::new().entity::<Score>("Score");
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Kinds(Vec<Kind>);

impl Kinds {
    /// No kinds.
    pub fn new() -> Self {
        Self::default()
    }

    /// Registers an entity type under the name that files use for it. An earlier kind with that name or type is
    /// replaced.
    #[track_caller]
    pub fn entity<T: Entity>(self, name: &str) -> Self {
        self.with(Kind::stored_as::<T>(name, Code::Entity(TypedColumn::<T>::column)))
    }

    /// Registers a task type under the name that files use for it. An earlier kind with that name or type is replaced.
    #[track_caller]
    pub fn task<T: Task>(self, name: &str) -> Self {
        self.with(Kind::stored_as::<T>(name, Code::Task(|value| Ok(Box::new(read_state::<T>(value)?)))))
    }

    /// Adds `kind`, replacing any kind with its name, and any that registers its type in the same role.
    fn with(mut self, kind: Kind) -> Self {
        self.0.retain(|old| old.name != kind.name && (old.type_id != kind.type_id || old.is_task() != kind.is_task()));
        self.0.push(kind);
        self
    }

    /// A kind for each function of a game of plain functions.
    pub(crate) fn of_functions(program: &Arc<Program>) -> Self {
        let kind = |(function, index): (&Function, u32)| Kind {
            home: function.home,
            ..Kind::stored_as::<()>(&function.kind(), Code::Function(program.clone(), index))
        };
        Self(program.functions.iter().zip(0..).map(kind).collect())
    }

    /// The code of a game of plain functions, if these are its kinds.
    pub(crate) fn program(&self) -> Option<&Arc<Program>> {
        self.0.first()?.program()
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.0.iter().any(|kind| kind.name == name)
    }
}

impl fmt::Debug for Kinds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.iter().map(|kind| &kind.name)).finish()
    }
}

/// The kinds of one world: the program's and the scene's. A kind's index never changes.
#[derive(Clone, Default)]
pub struct Catalog {
    kinds: Vec<Kind>,
    by_name: BTreeMap<Name, usize>,
    /// The source of the functions that all scripts share.
    pub helpers: Name,
}

impl Catalog {
    pub fn new(kinds: &Kinds) -> Self {
        let by_name = kinds.0.iter().enumerate().map(|(index, kind)| (kind.name.clone(), index)).collect();
        Self { kinds: kinds.0.clone(), by_name, helpers: Name::default() }
    }

    /// Replaces the script of that name, or adds one, which hides a Rust kind of that name.
    pub fn set_script(&mut self, name: &str, script: Arc<dyn Script>) {
        let kind = Kind::stored_as::<Scripted>(name, Code::Script(script));
        match self.by_name.get(name) {
            Some(&index) if self.kinds[index].script().is_some() => self.kinds[index] = kind,
            _ => {
                self.by_name.insert(name.into(), self.kinds.len());
                self.kinds.push(kind);
            }
        }
    }

    /// Adds a kind with no code, under which a field or a list of a game of plain functions is shown as entities.
    #[must_use]
    pub fn with_object_kind(mut self, name: &str) -> Self {
        self.by_name.insert(name.into(), self.kinds.len());
        self.kinds.push(Kind::stored_as::<Scripted>(name, Code::Entity(TypedColumn::<Scripted>::column)));
        self
    }

    /// The code of a game of plain functions, if this is one.
    pub fn program(&self) -> Option<&Arc<Program>> {
        self.kinds.first()?.program()
    }

    #[inline]
    pub fn kinds(&self) -> &[Kind] {
        &self.kinds
    }

    pub fn scripts(&self) -> impl Iterator<Item = (&Name, &Arc<dyn Script>)> {
        self.kinds.iter().filter_map(|kind| Some((&kind.name, kind.script()?)))
    }

    /// Resolves a line from a trace to its file and position, if that is known.
    pub fn place(&self, line: Line) -> Option<Place> {
        match line {
            Line::Rust(location) => Some(location.into()),
            Line::Numbered(_) => None,
            Line::Script { kind, line } => self.kinds.get(kind as usize)?.script()?.place(line as usize),
        }
    }

    pub fn index_of(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied()
    }

    pub fn get(&self, name: &str) -> Option<&Kind> {
        self.index_of(name).map(|index| &self.kinds[index])
    }

    /// The index of the named kind, or an error message for the user.
    pub fn find(&self, name: &str) -> Result<usize, String> {
        let known = || self.by_name.keys().map(Name::as_str);
        self.index_of(name).ok_or_else(|| match known().next() {
            Some(_) => words::unknown("kind", name, known()),
            None => format!("unknown kind `{name}`; add it to `scripts`, or register it in `Kinds`"),
        })
    }

    pub fn entity_kind(&self, name: &str) -> Result<usize, String> {
        let index = self.find(name)?;
        if self.kinds[index].is_entity() {
            Ok(index)
        } else {
            Err(format!("`{name}` is a kind of task, not of entity"))
        }
    }

    pub fn task_kind(&self, name: &str) -> Result<usize, String> {
        let index = self.find(name)?;
        if !self.kinds[index].is_task() {
            return Err(format!("`{name}` is not a kind of task, since it defines no `run(dt)`"));
        }
        Ok(index)
    }

    /// The index of the entity kind that the Rust type `T` is registered as.
    pub fn entity_kind_of<T: Entity>(&self) -> Result<usize, String> {
        self.registered::<T>(false)
    }

    pub fn task_kind_of<T: Task>(&self) -> Result<usize, String> {
        self.registered::<T>(true)
    }

    pub fn name_of<T: Any>(&self, task: bool) -> Result<Name> {
        Ok(self.kinds[self.registered::<T>(task).map_err(crate::Error::input)?].name.clone())
    }

    /// The index of the kind that `T` is registered as: as a task if `task` is true, and otherwise as an entity.
    fn registered<T: Any>(&self, task: bool) -> Result<usize, String> {
        let matches = |kind: &Kind| kind.type_id == TypeId::of::<T>() && matches!(kind.code, Code::Task(_)) == task;
        self.kinds.iter().position(matches).ok_or_else(|| {
            let name = short_type_name::<T>();
            let method = if task { "task" } else { "entity" };
            format!("`{name}` is not registered; add `.{method}::<{name}>(\"{name}\")` to the program's `Kinds`")
        })
    }
}

/// The name of `T` without its leading module path, for error messages.
pub fn short_type_name<T>() -> &'static str {
    let full = std::any::type_name::<T>();
    let path_end = full.find('<').unwrap_or(full.len());
    &full[full[..path_end].rfind("::").map_or(0, |at| at + 2)..]
}

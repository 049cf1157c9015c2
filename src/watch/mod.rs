//! `watch`, which adds tickscope to an existing game that is one state struct and some update functions, as is usual
//! with macroquad or ggez. Elsewhere this is called a game of *plain functions*.
//!
//! It builds a [`Game`] on tickscope's own loop, in which each function is a *task*: a named piece of code that runs in
//! every frame or fixed step. The fields of the game's input type become buttons and axes, so that they can be recorded
//! and replayed at other frame rates. Commands such as `check` come from the variable `TICKSCOPE`.

#[cfg_attr(not(feature = "cli"), path = "no_commands.rs")]
mod commands;

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::panic::Location;
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use smol_str::format_smolstr;

use crate::error::{Error, Result};
use crate::game::Game;
use crate::scene::Scene;
use crate::sim::{AnyState, Builtin, Clock, Function, InputControls, InputLayout, Kinds, Program, World};
use crate::value::{Name, Value, complete, covers, from_value, read_state, to_value};
use crate::words;

/// Starts to describe a game that is one state and some functions.
///
/// ```
/// use serde::{Deserialize, Serialize};
///
/// #[derive(Clone, Serialize, Deserialize)]
/// struct World { x: f32 }
///
/// #[derive(Serialize, Deserialize)]
/// struct Input { right: bool }
///
/// fn walk(world: &mut World, input: &Input, dt: f32) {
///     if input.right { world.x += 4.0 * dt; }
/// }
///
/// let mut game = tickscope::watch(World { x: 0.0 }).update(walk).start()?;
/// game.step(0.25, Input { right: true })?;
/// assert_eq!(game.state().x, 1.0);
/// # Ok::<(), tickscope::Error>(())
/// ```
pub fn watch<S, I>(state: S) -> Watch<S, I>
where
    S: Clone + Serialize + DeserializeOwned + Send + 'static,
    I: Serialize + DeserializeOwned,
{
    let clock = Clock { max_dt: None, ..Clock::default() };
    Watch {
        state,
        functions: Vec::new(),
        clock,
        held: Vec::new(),
        movements: Vec::new(),
        y_points_up: false,
        input: PhantomData,
    }
}

/// A game's state and the list of its functions, from [`watch`]. `I` is the game's own type for one frame's input.
#[must_use = "call `start` to get the game"]
pub struct Watch<S, I> {
    state: S,
    functions: Vec<Function>,
    clock: Clock,
    /// The fields of the input that were passed to `held`, and to `movement`.
    held: Vec<Name>,
    movements: Vec<Name>,
    y_points_up: bool,
    input: PhantomData<fn(I)>,
}

impl<S, I> Watch<S, I>
where
    S: Clone + Serialize + DeserializeOwned + Send + 'static,
    I: Serialize + DeserializeOwned,
{
    /// Adds a function that runs once a frame, after those above it. It is given the frame's input and its dt in
    /// seconds.
    #[track_caller]
    pub fn update(self, function: impl Fn(&mut S, &I, f32) + Send + Sync + 'static) -> Self {
        self.add(function, false)
    }

    /// Adds a function that runs once in every fixed step. The steps run where the first such function is in the list.
    ///
    /// A `bool` that is true for one frame is true in exactly one step, however many steps that frame has.
    #[track_caller]
    pub fn fixed_update(self, function: impl Fn(&mut S, &I, f32) + Send + Sync + 'static) -> Self {
        self.add(function, true)
    }

    #[track_caller]
    fn add<F: Fn(&mut S, &I, f32) + Send + Sync + 'static>(mut self, function: F, is_fixed: bool) -> Self {
        let path = std::any::type_name::<F>();
        // Strip generic arguments, as in `game::update<f32>`.
        let path = if path.ends_with('>') { path.rsplit_once('<').map_or(path, |(path, _)| path) } else { path };
        let name = self.unused_name(path);
        let call = move |state: &mut dyn AnyState, input: &Value, dt: f32| {
            let input: I = from_value(input)?;
            if let Some(state) = (state as &mut dyn Any).downcast_mut() {
                function(state, &input, dt);
            }
            Ok(())
        };
        self.functions.push(Function { name, path, is_fixed, home: Location::caller(), call: Box::new(call) });
        self
    }

    /// A unique task name for the function at `path`: `update`, or else `player_update`, or else `update_2` and so on.
    fn unused_name(&self, path: &str) -> Name {
        let short = path.rsplit("::").next().filter(|name| crate::value::is_identifier(name)).unwrap_or("closure");
        let qualified = path.rsplit("::").nth(1).map(|module| format_smolstr!("{module}_{short}"));
        let qualified = qualified.filter(|name| short != "closure" && crate::value::is_identifier(name));
        let is_free =
            |name: &Name| Builtin::named(name).is_none() && self.functions.iter().all(|other| other.name != *name);
        let numbered = (2..u32::MAX).map(|number| format_smolstr!("{short}_{number}"));
        [short.into()].into_iter().chain(qualified).chain(numbered).find(is_free).unwrap_or_default()
    }

    /// Sets the fixed steps per second. The default is 60.
    pub fn fixed_hz(mut self, hz: f64) -> Self {
        self.clock.fixed_hz = hz;
        self
    }

    /// Clamps dt to this many seconds, so that a stall cannot make things tunnel through walls. By default the
    /// functions get the dt that `step` is given.
    pub fn max_dt(mut self, seconds: f64) -> Self {
        self.clock.max_dt = Some(seconds);
        self
    }

    /// Says that a field of the input keeps its value at any frame rate, as a held key, a stick or a position does.
    /// It is needed only if tickscope guesses wrongly from the field's name and values.
    pub fn held(mut self, field: &str) -> Self {
        self.held.push(field.into());
        self
    }

    /// Says that a field of the input is a movement since the last frame, which must add up to the same at any frame
    /// rate. It is needed only if tickscope guesses wrongly from the field's name and values.
    pub fn movement(mut self, field: &str) -> Self {
        self.movements.push(field.into());
        self
    }

    /// Makes the editor draw the game with y growing upwards. By default it grows downwards, as on a screen.
    pub fn y_up(mut self) -> Self {
        self.y_points_up = true;
        self
    }

    /// Starts the game, or carries out the command in the environment variable `TICKSCOPE`.
    ///
    /// With `TICKSCOPE="record run.ron"` the game plays as usual, and is recorded. With `play run.ron`,
    /// [`step`](Watched::step) goes through that recording, and ignores its input. Any other command, such as
    /// `check run.ron`, prints its result and ends the process. The commands need the feature `cli`.
    ///
    /// # Errors
    /// If a setting is not valid, or the input type cannot be read back by serde.
    pub fn start(self) -> Result<Watched<S, I>> {
        let (scene, world) = self.build()?;
        Ok(Watched { game: commands::obey(&scene, world)?, controls: InputControls::default(), types: PhantomData })
    }

    /// Checks a recording of this game, for the game's own tests. `TICKSCOPE` is ignored.
    ///
    /// # Errors
    /// As for [`check_file`](crate::check_file).
    pub fn check(self, recording: impl AsRef<Path>) -> Result<crate::Report> {
        crate::check_file(recording, &self.build()?.0.kinds)
    }

    /// The scene that holds the game's code, and the world before its first frame.
    pub(crate) fn build(self) -> Result<(Scene, World)> {
        if self.functions.is_empty() {
            return Err(Error::input("the game has no function; add one with `update` or `fixed_update`"));
        }
        // This is the input with nothing pressed: every field has its default or its simplest value.
        let at_rest = complete::<I>(&Value::Blank).and_then(|input| to_value(&input));
        let at_rest = at_rest.map_err(|fault| Error::input(format!("the input type cannot be read back: {fault}")))?;
        let mut input = InputLayout::new(at_rest, |value| from_value::<I>(value).is_ok());
        let is_unknown = |field: &&Name| !input.names().any(|name| covers(field, name));
        if let Some(field) = self.held.iter().chain(&self.movements).find(is_unknown) {
            return Err(Error::input(words::unknown("field of the input", field, input.names().map(Name::as_str))));
        }
        input.held = self.held;
        input.movements = self.movements;
        let program = Arc::new(Program {
            functions: self.functions,
            clock: self.clock,
            input,
            read_state: |value| Ok(Box::new(read_state::<S>(value)?)),
            y_points_up: self.y_points_up,
        });
        let mut scene = Scene::new(&Kinds::of_functions(&program));
        program.arrange(&mut scene.setup);
        let mut world = scene.start()?;
        world.set_plain_state(program, Box::new(self.state));
        Ok((scene, world))
    }
}

/// A running game of plain functions, from [`Watch::start`].
pub struct Watched<S, I> {
    game: Game,
    /// The last frame's input.
    controls: InputControls,
    types: PhantomData<fn(I) -> S>,
}

impl<S: 'static, I: Serialize> Watched<S, I> {
    /// Runs the functions for one frame that took `dt` seconds. While an attached editor has paused the game, it runs
    /// none.
    ///
    /// # Errors
    /// If `dt` is negative or not finite, or if a function panics; the message names it.
    pub fn step(&mut self, dt: impl Into<f64>, input: I) -> Result<()> {
        // `plain()` holds the state and the functions. The input is fed in as the buttons and axes that have changed.
        if let Some(plain) = self.game.world().plain() {
            let controls = plain.program.input.controls(&to_value(&input)?);
            for action in controls.actions_since(&self.controls) {
                self.game.take_action(action);
            }
            self.controls = controls;
        }
        self.game.step(dt)
    }

    /// The state, for drawing. While an attached editor shows another frame, this is the state of that frame.
    #[expect(clippy::missing_panics_doc, clippy::expect_used, reason = "only `start` makes this, with an `S`")]
    pub fn state(&self) -> &S {
        let state = self.game.world().plain().map(|plain| &*plain.state as &dyn Any);
        state.and_then(<dyn Any>::downcast_ref).expect("a watched game has its state")
    }

    /// The fraction of a fixed step left over, from 0 up to 1. Draw that far from the previous step to the last.
    pub fn alpha(&self) -> f32 {
        self.game.alpha()
    }
}

/// Writes the recording when the game ends normally.
impl<S, I> Drop for Watched<S, I> {
    fn drop(&mut self) {
        // After a panic or a failed frame, the recorder has written the file itself.
        if self.game.is_recording_well()
            && !std::thread::panicking()
            && let Err(error) = self.game.save_recording()
        {
            words::warn(&error);
        }
    }
}

impl<S, I> fmt::Debug for Watched<S, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watched").field("frame", &self.game.frame()).finish_non_exhaustive()
    }
}

/// Runs the examples of the guide as doctests.
#[cfg(doctest)]
#[doc = include_str!("../../docs/plain-functions.md")]
struct PlainFunctionsManual;

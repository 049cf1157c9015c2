//! `Game`, the public API for a program that has its own window and main loop. It wraps a `World`, and turns each input
//! and change from the program into an `Edit`, so that the flight recorder (`recorder`) and an attached editor
//! (`listening`) can replay it.
//!
//! A world has *entities*, and *tasks*, which are code that runs each frame in the order of a number called their
//! *sort*. A *kind* is the registered type of either, and an entity's *tier* says how often it is updated.

mod limiter;
#[cfg_attr(not(feature = "attach"), path = "no_listening.rs")]
mod listening;
#[cfg_attr(not(feature = "cli"), path = "no_playing.rs")]
mod playing;
mod recorder;
#[cfg(test)]
mod tests;

use std::any::Any;
use std::cell::Ref;
use std::fmt;
use std::io::Write;
use std::path::Path;

pub use limiter::FrameLimiter;
use recorder::Recorder;

use crate::engine::{Opened, Playback, Verifier};
use crate::error::{Error, Result};
use crate::outside::sandboxed;
use crate::own_loop;
use crate::scene::{Edit, Scene};
use crate::sim::{
    Action, Clock, Entity, EntityOptions, EntitySpec, Flicks, Kinds, POINTER_AXES, Shape, Task, TaskOptions, TaskSpec,
    Tier, World, checked_seconds, seconds, short_type_name,
};
use crate::value::{EntityId, Name, to_value};
use crate::words;

/// A running game. Between frames the program reads it, feeds it input and submits changes, all of which a
/// recording keeps.
///
/// ```
/// # use serde::{Deserialize, Serialize};
/// use tickscope::{Cx, Entity, Game, Kinds, Scene};
///
/// #[derive(Clone, Serialize, Deserialize)]
/// struct Player { x: f32 }
///
/// impl Entity for Player {
///     fn update(&mut self, cx: &mut Cx) {
///         if cx.held("right") { self.x += 4.0 * cx.dt(); }
///     }
/// }
///
/// let kinds = Kinds::new().entity::<Player>("Player");
/// let scene = Scene::parse(r#"(entities: [(name: "player", kind: "Player", state: (x: 0))])"#, &kinds)?;
/// let mut game = Game::new(&scene)?;
/// game.set_button("right", true);
/// game.step(0.025)?;
/// assert_eq!(game.single::<Player>().map(|player| player.x), Some(0.1));
/// # Ok::<(), tickscope::Error>(())
/// ```
pub struct Game {
    /// The scene's kinds and description, which saves and recordings carry. It holds no state.
    scene: Scene,
    world: World,
    recorder: Option<Recorder>,
    /// The connection point for an editor, once `listen` has been called.
    listener: Option<listening::Listener>,
    /// The recording that is shown instead of live play, under `TICKSCOPE="play FILE"`.
    playback: Option<Playback>,
    /// The error of a frame that failed with no recorder to roll it back. The world is then half updated.
    broken: Option<Error>,
    /// Whether a fault in `draw` has been printed already.
    draw_has_failed: bool,
}

/// Starting, running and saving.
impl Game {
    /// Starts a scene, or resumes a save.
    ///
    /// With the feature `cli` and the variable `TICKSCOPE` set to `play run.ron`, the game shows that recording
    /// instead: [`step`](Self::step) goes through it, input is ignored, and nothing is written. The same holds for
    /// [`load`](Self::load).
    ///
    /// # Errors
    /// If a kind, a name, a state or a setting in it is not valid.
    pub fn new(scene: &Scene) -> Result<Self> {
        Self::from_parts(scene, scene.start()?).or_playback()
    }

    pub(crate) fn from_parts(scene: &Scene, world: World) -> Self {
        Self {
            scene: Scene { about: scene.about.clone(), ..Scene::new(&scene.kinds) },
            world,
            recorder: None,
            listener: None,
            playback: None,
            broken: None,
            draw_has_failed: false,
        }
    }

    /// Starts a scene file, resumes a save, or replays a recording to its end. In a save or a recording, a field that
    /// its type no longer has is dropped, with a warning on standard error.
    ///
    /// # Errors
    /// If the file cannot be read or is faulty, or if a recording is damaged, fails or does not replay the same.
    pub fn load(path: impl AsRef<Path>, kinds: &Kinds) -> Result<Self> {
        let (game, divergence) = Self::replay(own_loop::open(path.as_ref(), kinds)?.whole()?)?;
        divergence.map_or_else(|| game.or_playback(), Err)
    }

    /// A lenient [`load`](Self::load): a damaged recording opens up to the damage, and one that no longer replays the
    /// same opens too. The warnings for those and for dropped fields are returned, and none is printed.
    ///
    /// # Errors
    /// If the file cannot be read or is faulty, or if a recorded frame fails.
    pub fn load_with_warnings(path: impl AsRef<Path>, kinds: &Kinds) -> Result<(Self, Vec<Error>)> {
        let opened = own_loop::open(path.as_ref(), kinds)?;
        let mut warnings = opened.warnings();
        let (game, divergence) = Self::replay(opened)?;
        warnings.extend(divergence);
        Ok((game.or_playback()?, warnings))
    }

    /// Replays a recording to its end. Returns the game, and an error if the replay diverged from the recording.
    fn replay(Opened { recording, mut world, .. }: Opened<World>) -> Result<(Self, Option<Error>)> {
        let mut verifier = Verifier::new(&recording);
        verifier.apply_edits(&recording.journal, &mut world);
        if recording.journal.last() > world.frame() {
            sandboxed(|| {
                while let Some(real_dt) = recording.journal.real_dt(world.frame() + 1) {
                    world.step(real_dt)?;
                    verifier.apply_edits(&recording.journal, &mut world);
                }
                Ok(())
            })?;
        }
        world.output_mut().effects.clear();
        let divergence = verifier.departure(&world).map(|divergence| Error::game(divergence.message));
        Ok((Self::from_parts(&recording.start, world), divergence))
    }

    /// Runs one frame. `real_dt` is the real time since the last one, in seconds.
    ///
    /// # Errors
    /// If `real_dt` is negative or not finite, or if game code fails or panics; the message names the call.
    /// While [recording](Self::record), the game is then back at the start of that frame. Otherwise it is half
    /// updated, and refuses to step or be saved again.
    pub fn step(&mut self, real_dt: impl Into<f64>) -> Result<()> {
        self.check_not_broken()?;
        let real_dt = checked_seconds("dt", real_dt.into()).map_err(Error::input)?;
        if self.advance_playback(real_dt) || !self.poll_editor() {
            return Ok(());
        }
        if let Some(recorder) = &mut self.recorder {
            recorder.begin_frame();
        }
        let before = self.world.frame();
        let (answers, outcome) = self.world.play(real_dt, None);
        // These are the results of `ask`, such as clock readings. A replay needs them before it runs this frame.
        for answer in answers {
            self.note_edit_after(before, Edit::answer(answer));
        }
        match (&mut self.recorder, &outcome) {
            (Some(recorder), Ok(())) => recorder.note_frame(&self.world, real_dt),
            (Some(recorder), Err(error)) => recorder.note_failure(&mut self.world, real_dt, error),
            (None, Ok(())) => {}
            (None, Err(error)) => self.broken = Some(error.clone()),
        }
        if let Some(listener) = &mut self.listener {
            listener.note_frame(self.recorder.as_ref(), self.world.frame(), real_dt, outcome.is_err());
        }
        self.print_log();
        outcome
    }

    /// Advances the playback by `elapsed` real time, and makes its frame this game's world. Returns false if there is
    /// no playback.
    fn advance_playback(&mut self, elapsed: Flicks) -> bool {
        let Some(playback) = &self.playback else { return false };
        self.world.output_mut().effects.clear();
        playback.advance(elapsed, |shown| {
            if let Some(world) = shown.downcast_ref::<World>() {
                self.world.exchange(world.clone());
                self.world.output_mut().take_output_of(shown.output_mut());
            }
        });
        true
    }

    /// Prints the frame's log to standard error. A faulty `draw` never fails a frame, and would fail again in each, so
    /// only its first fault is printed.
    fn print_log(&mut self) {
        let output = self.world.output();
        let draw_fault = output.draw_fault.as_ref().filter(|_| !std::mem::replace(&mut self.draw_has_failed, true));
        for line in output.log.iter().map(ToString::to_string).chain(draw_fault.map(ToString::to_string)) {
            // A closed standard error is no reason to stop a game.
            let _ = writeln!(std::io::stderr(), "{}", words::printable(&line));
        }
    }

    /// The world that the game has really reached. While an editor has paused it, `self.world` may be another frame
    /// that the editor is showing.
    fn real_world(&self) -> &World {
        self.listener.as_ref().and_then(listening::Listener::parked).unwrap_or(&self.world)
    }

    /// The world that the program is to show.
    pub(crate) fn world(&self) -> &World {
        &self.world
    }

    /// Whether a file is being recorded, and the last frame has not failed.
    pub(crate) fn is_recording_well(&self) -> bool {
        self.recorder.as_ref().is_some_and(|recorder| recorder.has_path() && !recorder.has_just_failed())
    }

    /// Fails if an earlier frame left the world half updated.
    fn check_not_broken(&self) -> Result<()> {
        self.broken.as_ref().map_or(Ok(()), |error| Err(error.clone().within("the game stopped earlier")))
    }

    /// Writes the present state as a save. Resuming it is bit for bit the same as never having stopped.
    ///
    /// # Errors
    /// If a state cannot be serialized or the file cannot be written. The old file is then unchanged.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        if self.playback.is_some() {
            return Ok(());
        }
        self.check_not_broken()?;
        self.scene.with_state_of(self.real_world())?.save(path)
    }

    /// The hash of all the state, which `tickscope run` prints too. The same build always gives the same bits.
    ///
    /// # Errors
    /// If a state cannot be serialized.
    pub fn hash(&self) -> Result<u64> {
        self.real_world().hash()
    }
}

/// Reading.
impl Game {
    /// How many frames have run.
    pub fn frame(&self) -> u64 {
        self.world.frame()
    }

    /// The game time in seconds.
    pub fn time(&self) -> f64 {
        seconds(self.world.time())
    }

    /// The fraction of a fixed step left over, from 0 up to 1. Draw that far from the previous step to the last.
    pub fn alpha(&self) -> f32 {
        self.world.alpha() as f32
    }

    /// The game seconds per real second.
    pub fn time_scale(&self) -> f64 {
        self.world.clock().time_scale
    }

    /// Whether the entity exists and has not been killed.
    pub fn is_alive(&self, id: EntityId) -> bool {
        self.name(id).is_some()
    }

    /// A living entity's name, as findings and the editor give it.
    pub fn name(&self, id: EntityId) -> Option<&str> {
        self.world.living_name(id)
    }

    /// The living entity with this name.
    pub fn find(&self, name: &str) -> Option<EntityId> {
        self.world.find(name)
    }

    /// An entity's state, if it is alive and a `T`.
    pub fn get<T: Entity>(&self, id: EntityId) -> Option<Ref<'_, T>> {
        self.world.get(id)
    }

    /// The living entities of type `T`, in list order.
    pub fn iter<T: Entity>(&self) -> impl Iterator<Item = (EntityId, Ref<'_, T>)> {
        self.world.iter()
    }

    /// The first living `T`: for game-wide state, which there is one of.
    pub fn single<T: Entity>(&self) -> Option<Ref<'_, T>> {
        self.iter().next().map(|(_, state)| state)
    }

    /// The effects of type `T` that the last frame [emitted](crate::Cx::emit), in order.
    pub fn effects<T: Any>(&self) -> impl Iterator<Item = &T> {
        self.world.output().effects.iter().filter_map(|effect| effect.downcast_ref())
    }

    /// Turns the `render` task's calls to `draw` on or off. They are off at first, and then cost nothing.
    /// A `draw` that fails does not fail the frame; the first such fault goes to standard error.
    pub fn set_drawing(&mut self, on: bool) {
        self.world.output_mut().set_drawing(on);
    }

    /// What `render` drew last, and then the last frame's debug drawing. See [`set_drawing`](Self::set_drawing).
    pub fn shapes(&self) -> impl Iterator<Item = &Shape> {
        let output = self.world.output();
        output.drawing.shapes.iter().chain(&output.debug.shapes).map(|(_, shape)| shape)
    }
}

/// Input. Each call may be made every frame; only changes are kept.
impl Game {
    /// Sets a button or an axis, if its value has changed. While an editor has paused the game, the value is only
    /// remembered, and takes effect when the game goes on.
    pub(crate) fn take_action(&mut self, action: Action) {
        if !action.value().is_finite() {
            return;
        }
        let is_paused = self.listener.as_mut().is_some_and(|listener| !listener.note_control(&action));
        if !is_paused && self.world.latest_input(action.name()) != action.value() {
            // Finite input always applies.
            let _ = self.edit(Edit::Input(action));
        }
    }

    /// Says whether a button is down. The next frame and the next fixed step see it.
    pub fn set_button(&mut self, button: &str, down: bool) {
        self.take_action(if down { Action::Press(button.into()) } else { Action::Release(button.into()) });
    }

    /// Sets an analog value. One that is not finite is ignored.
    pub fn set_axis(&mut self, axis: &str, value: f32) {
        self.take_action(Action::Axis(axis.into(), value.into()));
    }

    /// Sets the pointer's position, in the game's units.
    pub fn set_pointer(&mut self, position: impl Into<[f32; 2]>) {
        for (axis, value) in POINTER_AXES.into_iter().zip(position.into()) {
            self.set_axis(axis, value);
        }
    }
}

/// Changes between frames. Each is recorded, so it costs more than the same call on [`Cx`](crate::Cx), the context that
/// game code has during a frame.
impl Game {
    /// Applies an edit to the world, and records it.
    fn edit(&mut self, edit: Edit) -> Result<()> {
        edit.apply(self.world_to_edit()?)?;
        self.note_edit(edit);
        Ok(())
    }

    /// The world that the program's edits are made to. While an editor has paused the game, that is a copy.
    fn world_to_edit(&mut self) -> Result<&mut World> {
        self.check_not_broken()?;
        if let Some(listener) = &mut self.listener {
            listener.before_edit(&mut self.world);
        }
        Ok(&mut self.world)
    }

    fn note_edit(&mut self, edit: Edit) {
        self.note_edit_after(self.world.frame(), edit);
    }

    /// Tells the editor and the recorder of an edit made after `frame`. An edit to a paused game's copy is held back.
    fn note_edit_after(&mut self, frame: u64, edit: Edit) {
        if self.listener.as_mut().is_some_and(|listener| !listener.note_edit(&edit)) {
            return;
        }
        if let Some(recorder) = &mut self.recorder {
            recorder.note_edit(frame, edit);
        }
    }

    fn entity_name(&self, id: EntityId) -> Result<Name> {
        self.name(id).map(Name::from).ok_or_else(|| Error::lookup(format!("{} is not alive", self.world.describe(id))))
    }

    /// The name under which `T` is registered: as a task if `is_task`, and otherwise as an entity.
    fn kind_name<T: Any>(&self, is_task: bool) -> Result<Name> {
        self.world.catalog().name_of::<T>(is_task)
    }

    /// Adds an entity to the end of the list.
    ///
    /// # Errors
    /// If `T` is not registered, or there are too many entities.
    pub fn spawn<T: Entity>(&mut self, state: T) -> Result<EntityId> {
        self.spawn_with(state, &EntityOptions::new())
    }

    /// Adds an entity with a name, a tier or a task of its own.
    ///
    /// # Errors
    /// As for [`spawn`](Self::spawn), or if the name is not valid.
    #[expect(clippy::needless_pass_by_value, reason = "it reads like `Cx::spawn_with`")]
    pub fn spawn_with<T: Entity>(&mut self, state: T, options: &EntityOptions) -> Result<EntityId> {
        self.check_not_broken()?;
        let name = options.name.as_deref().unwrap_or_default();
        let spec = EntitySpec::new(name, &self.kind_name::<T>(false)?, to_value(&state)?, options);
        let id = self.world_to_edit()?.add_entity(&spec)?;
        if self.recorder.is_some() {
            self.note_edit(Edit::AddEntity(Box::new(spec)));
        }
        Ok(id)
    }

    /// Changes an entity's state. The result passes through serde, as a recording needs, which resets skipped fields.
    ///
    /// # Errors
    /// If it is not alive, or not a `T`.
    pub fn change<T: Entity>(&mut self, id: EntityId, change: impl FnOnce(&mut T)) -> Result<()> {
        let name = self.entity_name(id)?;
        let state = self.get::<T>(id).map(|state| state.clone());
        let mut state = state.ok_or_else(|| {
            Error::lookup(format!("{} is not a `{}`", self.world.describe(id), short_type_name::<T>()))
        })?;
        change(&mut state);
        self.edit(Edit::SetField { name, path: Name::default(), value: to_value(&state)? })
    }

    /// Kills an entity. Its `destroy` runs at the end of the next frame.
    ///
    /// # Errors
    /// If it is not alive.
    pub fn kill(&mut self, id: EntityId) -> Result<()> {
        self.edit(Edit::Remove(self.entity_name(id)?))
    }

    /// Kills every entity. Tasks go on.
    ///
    /// # Errors
    /// If an earlier frame has failed.
    pub fn kill_all(&mut self) -> Result<()> {
        self.edit(Edit::Clear)
    }

    /// Moves an entity to another tier.
    ///
    /// # Errors
    /// If it is not alive.
    pub fn set_tier(&mut self, id: EntityId, tier: Tier) -> Result<()> {
        self.edit(Edit::SetTier { name: self.entity_name(id)?, tier })
    }

    /// Stops or resumes an entity's calls.
    ///
    /// # Errors
    /// If it is not alive.
    pub fn set_enabled(&mut self, id: EntityId, enabled: bool) -> Result<()> {
        self.edit(Edit::SetEnabled { name: self.entity_name(id)?, enabled })
    }

    /// Adds a task.
    ///
    /// # Errors
    /// If `T` is not registered, or the name or a time is not valid.
    #[expect(clippy::needless_pass_by_value, reason = "it reads like `Cx::add_task`")]
    pub fn add_task<T: Task>(&mut self, name: &str, task: T, options: &TaskOptions) -> Result<()> {
        self.edit(Edit::AddTask(Box::new(TaskSpec::new(name, &self.kind_name::<T>(true)?, to_value(&task)?, options))))
    }

    fn task_name(&self, name: &str) -> Result<Name> {
        if self.world.has_task(name) {
            return Ok(name.into());
        }
        let tasks = self.world.tasks();
        let names = tasks.iter().filter(|task| task.entity.is_none()).map(|task| task.actor.name.as_str());
        Err(Error::lookup(words::unknown("task", name, names)))
    }

    /// Removes every task of that name.
    ///
    /// # Errors
    /// If there is none, or it is built in.
    pub fn remove_task(&mut self, name: &str) -> Result<()> {
        self.edit(Edit::RemoveTask(self.task_name(name)?))
    }

    /// Pauses or resumes every task of that name.
    ///
    /// # Errors
    /// If there is none.
    pub fn set_task_enabled(&mut self, name: &str, enabled: bool) -> Result<()> {
        self.edit(Edit::SetTaskEnabled { name: self.task_name(name)?, enabled })
    }

    /// Changes the sort of every task of that name. If there is none, gives the entity of that name a task of its own.
    ///
    /// # Errors
    /// If there is neither.
    pub fn set_sort(&mut self, name: &str, sort: i32) -> Result<()> {
        if self.world.has_task(name) {
            self.edit(Edit::SetTaskSort { name: name.into(), sort })
        } else {
            self.edit(Edit::SetSort { name: name.into(), sort: Some(sort) })
        }
    }

    /// Sets the game seconds per real second. At 0, frames go on with a dt of 0.
    ///
    /// # Errors
    /// If it is negative, not finite or above 1,000.
    pub fn set_time_scale(&mut self, time_scale: f64) -> Result<()> {
        let clock = self.world.clock();
        if clock.time_scale == time_scale { Ok(()) } else { self.edit(Edit::SetClock(Clock { time_scale, ..clock })) }
    }
}

/// The flight recorder.
impl Game {
    /// From now on keeps the last five minutes, within about 64 MB, and writes them to `path` if a frame fails, if a
    /// panic unwinds through the game's owner, or on [`save_recording`](Self::save_recording).
    ///
    /// The file opens wherever a scene does. It holds dts, input and changes, not states, so it is small.
    ///
    /// Meanwhile `PATH.partial` is kept on disk, for a game that aborts, hangs or is killed. It is removed when the
    /// game is dropped, unless `path` could not be written. Each crash is also kept in a file of its own, which later
    /// runs do not replace: `PATH.crashed`, `PATH.2.crashed` and so on.
    ///
    /// A file at `path` that is not a recording is never replaced. Such a file, or a folder that cannot be written, is
    /// reported on standard error at once.
    ///
    /// ```no_run
    /// # let mut game = tickscope::Game::load("level.ron", &tickscope::Kinds::new())?;
    /// game.record("last-run.ron");
    /// # let f9_pressed = true;
    /// if f9_pressed {
    ///     game.save_recording()?;
    /// }
    /// # Ok::<(), tickscope::Error>(())
    /// ```
    pub fn record(&mut self, path: impl AsRef<Path>) {
        // The web has no files, and no threads to write them.
        if self.playback.is_some() || cfg!(target_family = "wasm") {
            return;
        }
        self.recorder.get_or_insert_with(|| Recorder::new(&self.scene, &self.world)).set_path(path.as_ref());
    }

    /// Writes what the recorder holds. It goes on recording.
    ///
    /// # Errors
    /// If [`record`](Self::record) was not called, or the file cannot be written. The old file is then unchanged, and
    /// the message names the partial file, which is kept.
    pub fn save_recording(&self) -> Result<()> {
        if self.playback.is_some() {
            return Ok(());
        }
        self.check_not_broken()?;
        match &self.recorder {
            Some(recorder) if recorder.has_path() => recorder.write(self.real_world(), None),
            _ => Err(Error::input("nothing is recorded; call `Game::record` first")),
        }
    }
}

/// Writes the recording if a panic is unwinding through the game's owner.
impl Drop for Game {
    fn drop(&mut self) {
        if let Some(recorder) = self.recorder.as_ref().filter(|_| std::thread::panicking()) {
            recorder.note_panic(self.real_world());
        }
    }
}

impl fmt::Debug for Game {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Game")
            .field("frame", &self.frame())
            .field("entities", &self.world.entity_count())
            .finish_non_exhaustive()
    }
}

/// Runs the examples of the library's manual as doctests.
#[cfg(doctest)]
#[doc = include_str!("../../docs/library.md")]
struct LibraryManual;

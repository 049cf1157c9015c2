//! `Engine`, the trait through which the commands, the debugger and the input-fuzzing bot use a game without knowing
//! what runs it, and `Simulation`, a boxed copy of a game. Tickscope's own loop implements the trait, and so does the
//! Bevy adapter. Rewinding, stepping and checking all come down to copying a game, replaying frames and reading its
//! state.
//!
//! An *actor* is an entity, a task (per-frame code in tickscope's loop) or a Bevy system, and its *kind* is its type. A
//! *call* is one run of an actor's code. An *edit* is input, or a change from outside the game, and a *journal* holds a
//! run's dts and edits. `ask` is how game code reads a clock or a file, so that a replay can be given the same answer.

use std::any::Any;
use std::ops::{Deref, DerefMut, Range};
use std::sync::Arc;

use super::{
    Case, CodeLine, Departure, Evaluation, Journal, Opened, Outline, Picture, Recording, Relation, Sampling, SystemRow,
    Timers,
};
use crate::check::Progress;
use crate::error::{Error, Place, Result};
use crate::guard::guarded;
use crate::outside::{Answer, sandboxed};
use crate::scene::{Edit, Rule, Scene};
use crate::sim::{
    Clock, EntityFilter, EntityInfo, Fingerprint, Flicks, FrameOutput, Page, Probe, TaskInfo, TraceFilter,
};
use crate::subject::{Abilities, Actor, Call, Line, RuleResult, Subject};
use crate::value::{EntityId, Mismatch, Name, Value};

/// One copy of a game, standing between two frames.
///
/// The methods that have a default are those that an engine may do without.
pub trait Engine: Any + Send {
    /// What this engine can do, such as saving its state to a file.
    fn abilities(&self) -> Abilities;

    // Running.

    /// An independent copy, which has none of this one's [`FrameOutput`].
    fn copy(&self) -> Simulation;

    /// A copy to keep for rewinding. It may share memory with `earlier`, the copy that was kept before it.
    fn keyframe_after(&self, _earlier: &Simulation) -> Simulation {
        self.copy()
    }

    /// An estimate of the memory that a copy takes, less what it shares with `neighbour`.
    fn bytes_beyond(&self, neighbour: Option<&Simulation>) -> usize;

    /// Takes input, or a change, before the next frame.
    fn apply(&mut self, edit: &Edit) -> Result<()>;

    /// Replays one frame, which changes nothing outside the game. `probe` observes its calls, and may stop it early,
    /// after which this copy can only be inspected. After an error, it cannot run again.
    fn replay(&mut self, real_dt: Flicks, probe: Option<&mut Probe>) -> Result<()>;

    /// Plays one frame live, if the engine can do that here. Also returns the answers to `ask` that must be recorded.
    fn play(&mut self, real_dt: Flicks, probe: Option<&mut Probe>) -> (Vec<Answer>, Result<()>) {
        (Vec::new(), self.replay(real_dt, probe))
    }

    /// Makes the state of a frame that was stopped early read as it would between frames.
    fn abandon_frame(&mut self) {}

    /// Learns the answers to `ask` in all of `journal`, for replays that may ask sooner than the game did.
    fn preload_answers(&mut self, _journal: &Journal) {}

    /// Gives the game other random numbers from now on.
    fn reseed(&mut self, salt: u64);

    /// Draws the state as it stands into [`FrameOutput::drawing`], if that is turned on.
    fn render(&mut self);

    /// The sprites and meshes of the present state, for an engine that [has pictures](Abilities::has_pictures).
    fn picture(&self) -> Option<Arc<Picture>> {
        None
    }

    /// What the last frame drew, logged and cost.
    fn output(&self) -> &FrameOutput;

    fn output_mut(&mut self) -> &mut FrameOutput;

    /// Whose code was running when the last frame failed.
    fn culprit(&self) -> Option<Actor>;

    /// For an engine that compares its replays with their recording by itself: the earliest difference so far.
    fn departure(&self) -> Option<Departure> {
        None
    }

    // Reading the state.

    /// How many frames have begun.
    fn frame(&self) -> u64;

    /// The game time, in flicks (1/705,600,000 s).
    fn time(&self) -> Flicks;

    fn clock(&self) -> Clock;

    fn timers(&self) -> Timers;

    fn outline(&self) -> Outline;

    fn entity_count(&self) -> usize;

    /// The living entities, in the order in which they are listed.
    fn ids(&self) -> Vec<EntityId>;

    /// The entity, task or system of this name.
    fn named(&self, name: &str) -> Option<EntityId>;

    /// The living entities that `stem*` stands for: those of the kind `stem`, or those named `stem#1`, `stem#2` and so
    /// on.
    fn members(&self, stem: &str) -> Vec<EntityId>;

    /// The name and the kind of a living entity, task or system.
    fn actor(&self, id: EntityId) -> Option<Actor>;

    /// Like `actor`, but also for an entity that has died lately.
    fn remembered(&self, id: EntityId) -> Option<Actor> {
        self.actor(id)
    }

    fn entity(&self, id: EntityId) -> Option<EntityInfo>;

    fn state(&self, id: EntityId) -> Option<Value>;

    /// The living entities and then the tasks, each with its state.
    fn states(&self) -> Box<dyn Iterator<Item = (Actor, Value)> + '_>;

    /// The given `rows` of the list of the entities that pass `filter`, and the row of the one that is `sought`.
    fn page(&self, filter: Option<&EntityFilter>, rows: Range<usize>, sought: Option<EntityId>) -> Page {
        let passes =
            |info: &EntityInfo| filter.is_none_or(|filter| filter(&info.actor.name, &info.actor.kind, info.tier));
        let all: Vec<EntityInfo> = self.ids().into_iter().filter_map(|id| self.entity(id)).filter(passes).collect();
        Page {
            total: all.len(),
            sought: all.iter().position(|info| Some(info.actor.id) == sought),
            rows: all.into_iter().skip(rows.start).take(rows.len()).collect(),
        }
    }

    /// For an engine whose entities have parents: the place of each, in the order of [`ids`](Self::ids).
    fn relations(&self) -> Option<Arc<[Relation]>> {
        None
    }

    /// For an engine that has tasks: all of them, ordered by the sort number that decides when each runs.
    fn tasks(&self) -> Vec<TaskInfo> {
        Vec::new()
    }

    fn task(&self, _name: &str) -> Option<TaskInfo> {
        None
    }

    /// For an engine that runs systems in schedules: all of them, in the order of the last frame.
    fn systems(&self) -> Option<Vec<SystemRow>> {
        None
    }

    /// The hash of all the state, which `run` prints.
    fn hash(&self) -> Result<u64>;

    /// A hash by which two copies can be compared quickly. It may change between releases.
    fn digest(&self) -> u64 {
        self.hash().unwrap_or_default()
    }

    /// A hash for each field, for the checkpoints of a recording. `None` if the engine's recordings have none.
    fn fingerprint(&self) -> Option<Result<Fingerprint>> {
        None
    }

    /// Evaluates an expression, which changes nothing. Bare names in it are fields of `subject`. One that is about many
    /// entities is put to the first `most` of them.
    fn evaluate(&mut self, expression: &str, subject: Option<EntityId>, most: usize) -> Result<Evaluation> {
        super::evaluate(self, expression, subject, most)
    }

    /// Splits a field's address, such as `player.pos.x` or `items[2]`, into the name of its owner and a dotted path.
    fn split_address(&self, address: &str) -> (Name, Name) {
        let address = address.trim().replace('[', ".").replace(']', "");
        let (owner, path) = address.split_at(self.owner_name_length(&address));
        (owner.trim().replace(".*", "*").into(), path.strip_prefix('.').unwrap_or(path).trim().into())
    }

    /// How much of a field's address names its owner.
    fn owner_name_length(&self, address: &str) -> usize {
        address.find('.').unwrap_or(address.len())
    }

    /// Tests one of the scene's rules (invariants that the user has written) on the present state.
    fn judge(&mut self, _rule: &Rule) -> RuleResult {
        RuleResult::Unknown("this game cannot evaluate expressions".into())
    }

    /// Fills in what `state` leaves out, as the type of `kind` would on loading it.
    fn complete(&self, _kind: &str, state: &Value) -> Result<Value, Mismatch> {
        Ok(state.clone())
    }

    // Finding code.

    /// The file and the position of a line that a trace refers to.
    fn place(&self, line: Line) -> Option<Place>;

    /// The same line, in the form that the editor opens.
    fn code_line(&self, line: Line) -> Option<CodeLine> {
        self.place(line).map(CodeLine::File)
    }

    /// `line`, or else the nearest line to the code of `call` that is known.
    fn code_line_of_call(&self, call: &Call, line: Option<Line>) -> Option<CodeLine> {
        self.code_line(line.or(call.lines.dt)?)
    }

    /// The unqualified name of the Rust function that `call` runs, for a debugger to break in.
    fn function_name(&self, call: &Call) -> String {
        call.actor().name.split(['<', '#']).next().and_then(|path| path.rsplit("::").next()).unwrap_or_default().into()
    }

    /// The line that the editor opens for the place of an error or a finding.
    fn code_line_at(&self, place: &Place) -> CodeLine {
        CodeLine::File(place.clone())
    }

    /// The lines at which a breakpoint on `code` stops. Only scripts can stop at a line.
    fn lines_at(&self, _code: &CodeLine) -> Vec<Line> {
        Vec::new()
    }

    // Checking and exploring.

    /// Plays through `case`, a stretch of gameplay that starts at this copy, and returns it in the form that the
    /// `check` command experiments on.
    fn subject<'a>(&self, case: &'a Case, progress: &Progress) -> Result<Box<dyn Subject + 'a>>;

    /// Picks the entities to trace in a game too large to trace in full, so that the bot can tell what it has reached.
    fn sample(&self) -> TraceFilter {
        TraceFilter::default()
    }

    /// The buttons that the bot may press, when game code has read the input of this name.
    fn buttons_behind(&self, input: &Name) -> Vec<Name> {
        vec![input.clone()]
    }

    /// For a game that passes one input struct per frame: which of its fields are held keys, presses or mouse deltas.
    fn sampling(&self, _journal: &Journal) -> Option<Arc<Sampling>> {
        None
    }

    // Files.

    /// A new copy of the game, before its first frame. `scene` says what it starts from, if the engine has scenes.
    fn start_over(&self, scene: &Scene) -> Result<Simulation>;

    /// `scene` with the state of this moment, if the engine [saves state](Abilities::saves_state).
    fn as_scene(&self, scene: &Scene) -> Result<Scene> {
        Ok(scene.clone())
    }

    /// The text of a recording file.
    fn write_recording(&self, recording: &Recording) -> Result<String>;

    /// Opens a text that `write_recording` made, as a recording of the same game.
    fn read_recording(&self, text: &str, scene: &Scene) -> Result<Opened>;
}

/// A copy of a game, on whichever engine.
pub struct Simulation(Box<dyn Engine>);

impl Simulation {
    pub fn new(engine: impl Engine) -> Self {
        Self(Box::new(engine))
    }

    /// Gives the engine back as its own type, if it is a `T`.
    pub fn downcast_ref<T: Engine>(&self) -> Option<&T> {
        (&*self.0 as &dyn Any).downcast_ref()
    }

    pub fn downcast<T: Engine>(self) -> Option<T> {
        (self.0 as Box<dyn Any>).downcast().ok().map(|engine| *engine)
    }

    /// Becomes `other`, and keeps its own [`FrameOutput`].
    pub fn replace(&mut self, mut other: Self) {
        std::mem::swap(self.output_mut(), other.output_mut());
        *self = other;
    }

    /// Turns the drawing of shapes on or off. It stays off for an engine that has a [picture](Engine::picture) instead.
    pub fn set_drawing(&mut self, on: bool) {
        let on = on && !self.abilities().has_pictures;
        self.output_mut().set_drawing(on);
    }

    /// A copy for a window to show, with the last frame's drawing. That frame's effects, such as sounds, move to the
    /// copy.
    #[must_use]
    pub fn copy_to_show(&mut self) -> Self {
        let mut copy = self.clone();
        copy.set_drawing(true);
        copy.output_mut().take_output_of(self.output_mut());
        copy
    }

    /// Returns a function that makes probes, each of which records the calls of [a sample](Engine::sample) of the
    /// entities.
    pub fn sampling_probes(&self) -> impl Fn() -> Probe + use<> {
        let trace_filter = Arc::new(self.sample());
        move || Probe::filtering(&trace_filter, true, None)
    }

    /// Like [`Engine::named`], with an error that suggests a similar name.
    pub fn resolve(&self, name: &str) -> Result<EntityId> {
        /// Comparing more names than this would delay the error.
        const MOST_COMPARED: usize = 10_000;
        self.named(name).ok_or_else(|| {
            let entities = self.ids().into_iter().take(MOST_COMPARED).filter_map(|id| self.actor(id));
            let known: Vec<Actor> = entities.chain(self.tasks().into_iter().map(|task| task.actor)).collect();
            Error::input(crate::words::unknown("entity or task", name, known.iter().map(|actor| actor.name.as_str())))
        })
    }
}

impl Abilities {
    /// Runs `work`, which replays many frames, and turns a panic in it into an error. If game code runs in this
    /// process, it does so on a sandboxed thread, so that a replay cannot write files or send packets a second time.
    pub fn replaying<T: Send>(self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        if self.runs_in_this_process { sandboxed(work) } else { guarded(work)? }
    }
}

impl Clone for Simulation {
    fn clone(&self) -> Self {
        self.copy()
    }
}

impl Deref for Simulation {
    type Target = dyn Engine;

    fn deref(&self) -> &dyn Engine {
        &*self.0
    }
}

impl DerefMut for Simulation {
    fn deref_mut(&mut self) -> &mut dyn Engine {
        &mut *self.0
    }
}

impl AsMut<dyn Engine> for Simulation {
    fn as_mut(&mut self) -> &mut dyn Engine {
        &mut *self.0
    }
}

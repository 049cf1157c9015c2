//! Implements [`Engine`] for a [`World`]. The commands and the editor work through that trait, so that they serve both
//! tickscope's own loop and Bevy. Most methods only call the `World` method of the same name, which takes precedence
//! over the trait's, so they do not recurse.
//!
//! A `Simulation` is a boxed engine. `plain()` and `program()` are `Some` only for a game of *plain functions*, which
//! comes from `tickscope::watch` and has one state struct in place of entities with code. A *kind* is the type of an
//! entity or a task, and a `Probe` observes the calls of a frame.

use std::ops::Range;
use std::sync::Arc;

use super::baseline::Baseline;
use super::recording_file;
use super::source::Sources;
use crate::check::Progress;
use crate::engine::{
    Abilities, Case, CodeLine, Engine, Journal, KindOutline, Opened, Outline, Recording, Sampling, Simulation, Timers,
};
use crate::error::{Place, Result};
use crate::files;
use crate::outside::{Answer, sandboxed};
use crate::scene::{Edit, Rule, Scene};
use crate::sim::{
    Clock, EntityFilter, EntityInfo, Fingerprint, Flicks, FrameOutput, Kind, Page, Probe, TaskInfo, TraceFilter, World,
    guarded,
};
use crate::subject::{Actor, Call, Line, RuleResult, Subject};
use crate::value::{EntityId, Mismatch, Value};

/// What this loop supports. Its order is always defined, so it has no ambiguous pairs to test.
const ABILITIES: Abilities = Abilities {
    copies_quickly: true,
    runs_in_this_process: true,
    saves_state: true,
    edits_setup: true,
    has_tiers: true,
    resumes_from_a_copy: true,
    replays_cheaply: true,
    draws_the_picture: true,
    has_y_down: false,
    shows_all_state: true,
    has_pictures: false,
    traces_reads: true,
    entities_have_code: true,
    hands_presses_to_steps: true,
    has_ambiguous_order: false,
};

impl AsMut<dyn Engine> for World {
    fn as_mut(&mut self) -> &mut dyn Engine {
        self
    }
}

impl Engine for World {
    fn abilities(&self) -> Abilities {
        let Some(program) = self.catalog().program() else { return ABILITIES };
        Abilities {
            edits_setup: false,
            has_tiers: false,
            draws_the_picture: false,
            has_y_down: !program.y_points_up,
            traces_reads: false,
            entities_have_code: false,
            ..ABILITIES
        }
    }

    fn copy(&self) -> Simulation {
        Simulation::new(self.clone())
    }

    fn keyframe_after(&self, earlier: &Simulation) -> Simulation {
        Simulation::new(self.keyframe_after(earlier.downcast_ref().unwrap_or(self)))
    }

    fn bytes_beyond(&self, neighbour: Option<&Simulation>) -> usize {
        self.bytes_beyond(neighbour.and_then(Simulation::downcast_ref))
    }

    fn apply(&mut self, edit: &Edit) -> Result<()> {
        edit.apply(self)
    }

    fn replay(&mut self, real_dt: Flicks, probe: Option<&mut Probe>) -> Result<()> {
        self.replay(real_dt, probe)
    }

    fn play(&mut self, real_dt: Flicks, probe: Option<&mut Probe>) -> (Vec<Answer>, Result<()>) {
        self.play(real_dt, probe)
    }

    fn abandon_frame(&mut self) {
        self.abandon_frame();
    }

    fn preload_answers(&mut self, journal: &Journal) {
        self.answers_mut().preload(journal.answers());
    }

    fn reseed(&mut self, salt: u64) {
        self.reseed(salt);
    }

    fn render(&mut self) {
        // The faults of `draw` are kept in the world's `FrameOutput`, so there is nothing else to report.
        let _ = sandboxed(|| {
            World::render(self);
            Ok(())
        });
    }

    fn output(&self) -> &FrameOutput {
        self.output()
    }

    fn output_mut(&mut self) -> &mut FrameOutput {
        self.output_mut()
    }

    fn culprit(&self) -> Option<Actor> {
        self.culprit().0
    }

    fn frame(&self) -> u64 {
        self.frame()
    }

    fn time(&self) -> Flicks {
        self.time()
    }

    fn clock(&self) -> Clock {
        self.clock()
    }

    fn timers(&self) -> Timers {
        let stats = self.output().stats;
        Timers {
            clock: self.clock(),
            tiers: self.tiers(),
            double_buffer: self.double_buffer(),
            alpha: self.alpha(),
            steps: if stats.frame == self.frame() { stats.steps } else { 0 },
            elapsed: self.timer_state().tiers.map(|tier| tier.timer),
            members: self.tier_sizes(),
            dropped_steps: self.timer_state().dropped_steps,
        }
    }

    fn outline(&self) -> Outline {
        let outline = |kind: &Kind| KindOutline {
            name: kind.name.clone(),
            is_task: kind.is_task(),
            is_entity: kind.is_entity(),
            source: kind.script().map(|script| script.source().into()),
        };
        Outline { kinds: self.catalog().kinds().iter().map(outline).collect(), helpers: self.catalog().helpers.clone() }
    }

    fn entity_count(&self) -> usize {
        self.entity_count()
    }

    fn ids(&self) -> Vec<EntityId> {
        self.ids().collect()
    }

    fn named(&self, name: &str) -> Option<EntityId> {
        self.named(name)
    }

    fn members(&self, stem: &str) -> Vec<EntityId> {
        self.members(stem)
    }

    fn actor(&self, id: EntityId) -> Option<Actor> {
        self.actor(id)
    }

    fn remembered(&self, id: EntityId) -> Option<Actor> {
        self.remembered(id)
    }

    fn entity(&self, id: EntityId) -> Option<EntityInfo> {
        self.entity(id)
    }

    fn state(&self, id: EntityId) -> Option<Value> {
        self.state(id)
    }

    fn states(&self) -> Box<dyn Iterator<Item = (Actor, Value)> + '_> {
        Box::new(self.states())
    }

    fn page(&self, filter: Option<&EntityFilter>, rows: Range<usize>, sought: Option<EntityId>) -> Page {
        self.page(filter, rows, sought)
    }

    fn tasks(&self) -> Vec<TaskInfo> {
        self.tasks()
    }

    fn task(&self, name: &str) -> Option<TaskInfo> {
        self.task(name)
    }

    fn hash(&self) -> Result<u64> {
        self.hash()
    }

    fn digest(&self) -> u64 {
        self.digest()
    }

    fn fingerprint(&self) -> Option<Result<Fingerprint>> {
        Some(self.fingerprint())
    }

    #[cfg(feature = "script")]
    fn evaluate(&mut self, text: &str, subject: Option<EntityId>, most: usize) -> Result<crate::engine::Evaluation> {
        use crate::engine::Evaluation;
        // A game of plain functions has names such as `missiles.2`, which Rhai cannot parse, so a simpler evaluator is
        // used.
        if self.plain().is_some() {
            return crate::engine::evaluate(self, text, subject, most);
        }
        let expression = crate::script::Expression::compile(text, &self.catalog().helpers)?;
        let Some(members) = expression.members(self) else {
            return expression.value(self, subject.unwrap_or_default()).map(Evaluation::One);
        };
        // If the expression covers several entities and `subject` is one of them, evaluate it for that one alone.
        if let Some(subject) = subject.filter(|subject| members.contains(subject)) {
            return expression.value(self, subject).map(Evaluation::One);
        }
        let values = members.iter().take(most).map(|id| expression.value(self, *id));
        Ok(Evaluation::Each(values.collect::<Result<_>>()?, members.len()))
    }

    fn owner_name_length(&self, address: &str) -> usize {
        let item = self.plain().and_then(|game| game.item_name_length(address));
        item.or(address.find('.')).unwrap_or(address.len())
    }

    fn sampling(&self, journal: &Journal) -> Option<Arc<Sampling>> {
        Some(Arc::new(Sampling::of(&self.catalog().program()?.input, journal)))
    }

    fn judge(&mut self, rule: &Rule) -> RuleResult {
        rule.evaluate(self).0
    }

    fn complete(&self, kind: &str, state: &Value) -> Result<Value, Mismatch> {
        let kind = &self.catalog().kinds()[self.catalog().find(kind).map_err(Mismatch::new)?];
        // A kind's `Deserialize` is game code, and may panic.
        guarded(|| kind.complete(state)).unwrap_or_else(|error| Err(Mismatch::new(error.message())))
    }

    fn place(&self, line: Line) -> Option<Place> {
        self.catalog().place(line)
    }

    fn code_line(&self, line: Line) -> Option<CodeLine> {
        CodeLine::of_line(self.catalog(), line)
    }

    fn code_line_of_call(&self, call: &Call, line: Option<Line>) -> Option<CodeLine> {
        let function = self.catalog().program().and_then(|program| program.function(&call.task.name));
        let definition = function.and_then(|function| Sources::around(function).place_of(function));
        definition.map(CodeLine::File).or_else(|| CodeLine::of_call(self.catalog(), call, line))
    }

    fn function_name(&self, call: &Call) -> String {
        let function = self.catalog().program().and_then(|program| program.function(&call.task.name));
        let name = function.and_then(|function| function.path.split('<').next()?.rsplit("::").next());
        name.unwrap_or(call.hook.name()).into()
    }

    fn code_line_at(&self, place: &Place) -> CodeLine {
        CodeLine::of_place(self.catalog(), place)
    }

    fn lines_at(&self, code: &CodeLine) -> Vec<Line> {
        code.lines(self.catalog())
    }

    fn subject<'a>(&self, case: &'a Case, progress: &Progress) -> Result<Box<dyn Subject + 'a>> {
        Ok(Box::new(Baseline::run(self, case, progress)))
    }

    fn sample(&self) -> TraceFilter {
        /// About how many entities of each kind are sampled. That many are likely to take every path through its code.
        const OF_EACH_KIND: u64 = 32;
        // An entity is sampled if its id has none of the mask's bits, so each bit halves the sample.
        let mask = |(count, _): (usize, _)| (count as u64 / OF_EACH_KIND).next_power_of_two() - 1;
        TraceFilter { masks: self.census().into_iter().map(mask).collect(), ..TraceFilter::default() }
    }

    fn start_over(&self, scene: &Scene) -> Result<Simulation> {
        scene.start().map(Simulation::new)
    }

    fn as_scene(&self, scene: &Scene) -> Result<Scene> {
        scene.with_state_of(self)
    }

    fn write_recording(&self, recording: &Recording) -> Result<String> {
        recording_file::recording_text(recording)
    }

    fn read_recording(&self, text: &str, scene: &Scene) -> Result<Opened> {
        super::open_text("", files::decode("", text.as_bytes()), &scene.kinds).map(Opened::into_any_engine)
    }
}

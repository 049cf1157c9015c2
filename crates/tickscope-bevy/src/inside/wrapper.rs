//! The wrapper that replaces each system in its schedule. It calls the probe, with the whole world, before and after
//! the real system runs and before and after its commands are applied. It can also skip a system, or postpone it until
//! a system in a later schedule has run. `schedules.rs` installs the wrappers.

use std::any::TypeId;
use std::sync::Arc;

use bevy_ecs::change_detection::{CheckChangeTicks, Tick};
use bevy_ecs::error::ErrorContext;
use bevy_ecs::prelude::*;
use bevy_ecs::query::FilteredAccessSet;
use bevy_ecs::schedule::{InternedScheduleLabel, InternedSystemSet, SystemWithAccess};
use bevy_ecs::system::{RunSystemError, SystemStateFlags};
use bevy_ecs::world::DeferredWorld;
use bevy_ecs::world::unsafe_world_cell::UnsafeWorldCell;
use bevy_utils::prelude::DebugName;
use parking_lot::Mutex;

use super::probe::{Phase, SystemProbe};
use super::roster::SystemRole;

/// The state that all wrappers share. Neither of its locks is held while game code runs.
#[derive(Clone, Default)]
pub struct WrapperState {
    pub probe: Arc<Mutex<SystemProbe>>,
    /// The systems that are postponed until one in a later schedule has run, as `[awaited, postponed]` indices.
    waiting: Arc<Mutex<Vec<[usize; 2]>>>,
}

impl WrapperState {
    /// Runs a system's body between the probe's `enter` and `leave`.
    fn call(&self, world: &mut World, index: usize, system: &Mutex<SystemWithAccess>) -> Result<(), RunSystemError> {
        let ticket = self.probe.lock().enter(world, index, Phase::Body);
        let result = system.lock().run_without_applying_deferred((), world);
        self.probe.lock().leave(world, &ticket, !matches!(result, Err(RunSystemError::Skipped(_))));
        result
    }

    fn apply_commands(&self, world: &mut World, index: usize, system: &Mutex<SystemWithAccess>) {
        let mut system = system.lock();
        let ticket = system.has_deferred().then(|| self.probe.lock().enter(world, index, Phase::Commands));
        system.apply_deferred(world);
        ticket.inspect(|ticket| self.probe.lock().leave(world, ticket, true));
    }

    /// Runs the systems that were postponed until `awaited`. With `None`, at the frame's end, it runs all that are
    /// left.
    pub fn run_waiting(&self, world: &mut World, awaited: Option<usize>) {
        let due: Vec<[usize; 2]> =
            self.waiting.lock().extract_if(.., |[own, _]| awaited.is_none_or(|awaited| awaited == *own)).collect();
        for [_, index] in due {
            let system = self.probe.lock().roster.entries[index].system.clone();
            if let Err(RunSystemError::Failed(error)) = self.call(world, index, &system) {
                let name = system.lock().name();
                let last_run = world.change_tick();
                world.fallback_error_handler()(error, ErrorContext::System { name, last_run });
            }
            self.apply_commands(world, index, &system);
            self.run_waiting(world, Some(index));
        }
    }

    /// Adds the system in `slot` to the system list, puts a wrapper in its place, and returns its index.
    pub fn wrap(&self, label: InternedScheduleLabel, slot: &mut SystemWithAccess) -> usize {
        let inner = std::mem::replace(slot, SystemWithAccess::new(Box::new(ApplyDeferred)));
        let system_type = inner.system_type();
        let roster = &mut self.probe.lock().roster;
        let index = roster.add(label, inner);
        let system = roster.entries[index].system.clone();
        if roster.is_live && roster.entries[index].facts.duty() == SystemRole::Engine {
            // A recording needs only this system's place in the order. Bevy has hundreds of these, so they run
            // unwrapped.
            std::mem::swap(slot, &mut system.lock());
        } else {
            *slot = SystemWithAccess::new(Box::new(Wrapper { shared: self.clone(), index, system, system_type }));
        }
        index
    }
}

struct Wrapper {
    shared: WrapperState,
    index: usize,
    system: Arc<Mutex<SystemWithAccess>>,
    /// The real system's type. It is cached because Bevy asks for it before every call.
    system_type: TypeId,
}

impl System for Wrapper {
    type In = ();
    type Out = ();

    /// The single-threaded executor calls this one.
    fn run_without_applying_deferred(&mut self, (): (), world: &mut World) -> Result<(), RunSystemError> {
        let (index, probe) = (self.index, self.shared.probe.lock());
        if probe.skips(index) {
            return Ok(());
        }
        let mut declared = probe.roster.moves.iter().filter(|own| own.is_declared).map(|own| own.pair);
        let label = |index: usize| probe.roster.entries[index].label;
        let awaited = declared.clone().rfind(|[first, second]| *second == index && label(*first) != label(index));
        if let Some(pair) = awaited.filter(|[first, _]| !probe.has_run_in_this_frame(*first)) {
            self.shared.waiting.lock().push(pair);
            return Ok(());
        }
        let is_awaited = declared.any(|[first, _]| first == index);
        drop(probe);
        let result = self.shared.call(world, index, &self.system);
        if is_awaited {
            self.apply_deferred(world);
            self.shared.run_waiting(world, Some(index));
        }
        result
    }

    /// Only the multi-threaded executor calls this one. It does nothing that is unsafe.
    #[expect(unsafe_code, reason = "the trait declares the method so")]
    unsafe fn run_unsafe(&mut self, (): (), _: UnsafeWorldCell) -> Result<(), RunSystemError> {
        Err(RunSystemError::Failed("while TICKSCOPE is set, a schedule must keep its single-threaded executor".into()))
    }

    fn apply_deferred(&mut self, world: &mut World) {
        self.shared.apply_commands(world, self.index, &self.system);
    }

    fn initialize(&mut self, world: &mut World) -> FilteredAccessSet {
        let mut system = self.system.lock();
        let access = system.initialize(world);
        let probe = &mut *self.shared.probe.lock();
        let entry = &mut probe.roster.entries[self.index];
        entry.access = (!system.is_exclusive()).then(FilteredAccessSet::default);
        entry.add_access(world, &access);
        entry.writes_state.0 = 0;
        if entry.facts.belongs_to_game() {
            probe.tracked.note_writes(access.combined_access());
        }
        access
    }

    fn name(&self) -> DebugName {
        self.system.lock().name()
    }

    fn system_type(&self) -> TypeId {
        self.system_type
    }

    fn flags(&self) -> SystemStateFlags {
        self.system.lock().flags()
    }

    fn queue_deferred(&mut self, world: DeferredWorld) {
        self.system.lock().queue_deferred(world);
    }

    fn check_change_tick(&mut self, check: CheckChangeTicks) {
        self.system.lock().check_change_tick(check);
    }

    fn default_system_sets(&self) -> Vec<InternedSystemSet> {
        self.system.lock().default_system_sets()
    }

    fn get_last_run(&self) -> Tick {
        self.system.lock().get_last_run()
    }

    fn set_last_run(&mut self, tick: Tick) {
        self.system.lock().set_last_run(tick);
    }
}

//! The wrapper that replaces each system in its schedule, so that tickscope can see what each one does without adding
//! systems of its own. It hands the whole world to the *probe*, which observes the game, before and after the real
//! system runs and before and after its commands are applied. It can also skip a system, or run it in a schedule other
//! than its own, to try a fix. `schedules.rs` installs the wrappers.

use std::any::TypeId;
use std::sync::Arc;

use bevy_ecs::change_detection::{CheckChangeTicks, Tick};
use bevy_ecs::error::ErrorContext;
use bevy_ecs::prelude::*;
use bevy_ecs::query::FilteredAccessSet;
use bevy_ecs::schedule::{InternedScheduleLabel, InternedSystemSet, SystemKey, SystemWithAccess};
use bevy_ecs::system::{RunSystemError, SystemParamValidationError, SystemStateFlags};
use bevy_ecs::world::DeferredWorld;
use bevy_ecs::world::unsafe_world_cell::UnsafeWorldCell;
use bevy_transform::prelude::Transform;
use bevy_utils::prelude::DebugName;
use parking_lot::Mutex;

use super::probe::{CallPhase, SystemProbe, TurnAction};
use super::tasks;
use crate::bevy_version::{self, DeclaredAccess, SystemRole};

/// The state that all wrappers share. Neither of its locks is held while game code runs.
#[derive(Clone, Default)]
pub struct WrapperState {
    pub probe: Arc<Mutex<SystemProbe>>,
    /// The systems that are postponed until one in a later schedule has run, as `[awaited, postponed]` indices.
    waiting: Arc<Mutex<Vec<[usize; 2]>>>,
}

/// Turns the failure of a system that asks for a device's resource, which a replay lacks, into leaving it out.
fn unless_it_needs_a_device(error: RunSystemError) -> RunSystemError {
    let RunSystemError::Failed(cause) = &error else { return error };
    let needs_a_device = |invalid: &&SystemParamValidationError| {
        bevy_version::DEVICE_CRATES.iter().any(|name| invalid.param.as_string().contains(&format!("{name}::")))
    };
    let invalid = cause.downcast_ref().filter(needs_a_device).cloned();
    invalid.map_or(error, RunSystemError::Skipped)
}

impl WrapperState {
    /// Runs a system's body between the probe's `enter` and `leave`.
    fn call(&self, world: &mut World, index: usize, system: &Mutex<SystemWithAccess>) -> Result<(), RunSystemError> {
        let open_call = self.probe.lock().enter(world, index, CallPhase::Body);
        if open_call.waits_for_tasks {
            tasks::run_computing_tasks();
        }
        let run = |world: &mut World| system.lock().run_without_applying_deferred((), world);
        let inspection = self.probe.lock().take_due_inspection(index);
        // `check` wants the statement that writes a field, so an extra run is made with that memory watched.
        if let Some(inspection) = inspection {
            let locate = |world: &World, owner, path: &str| self.probe.lock().mirror.memory_of(world, owner, path);
            let inspection_result = inspection.take(world, locate, |world| drop(run(world)));
            self.probe.lock().observation.inspection_result = Some(inspection_result);
        }
        let mut result = match open_call.delayed_since {
            Some(elapsed) => elapsed.with_deltas_since(world, run),
            None => run(world),
        };
        let mut probe = self.probe.lock();
        if !probe.systems.is_live {
            result = result.map_err(unless_it_needs_a_device);
        }
        probe.leave(world, &open_call, !matches!(result, Err(RunSystemError::Skipped(_))));
        result
    }

    /// Runs a system, and applies its commands, away from its own place in its schedule.
    fn call_out_of_turn(&self, world: &mut World, index: usize) {
        let system = self.probe.lock().systems.entries[index].system.clone();
        if let Err(RunSystemError::Failed(error)) = self.call(world, index, &system) {
            let name = system.lock().name();
            let last_run = world.change_tick();
            world.fallback_error_handler()(error, ErrorContext::System { name, last_run });
        }
        self.apply_commands(world, index, &system);
        self.run_waiting(world, Some(index));
    }

    fn apply_commands(&self, world: &mut World, index: usize, system: &Mutex<SystemWithAccess>) {
        let mut system = system.lock();
        let open_call = system.has_deferred().then(|| self.probe.lock().enter(world, index, CallPhase::Commands));
        system.apply_deferred(world);
        if let Some(open_call) = open_call {
            self.probe.lock().leave(world, &open_call, true);
        }
    }

    /// Runs the systems that were postponed until `awaited`. With `None`, at the frame's end, it runs all that are
    /// left.
    pub fn run_waiting(&self, world: &mut World, awaited: Option<usize>) {
        let due: Vec<[usize; 2]> =
            self.waiting.lock().extract_if(.., |[first, _]| awaited.is_none_or(|awaited| awaited == *first)).collect();
        for [_, index] in due {
            self.call_out_of_turn(world, index);
        }
    }

    /// Adds the system in `slot` to the system list, puts a wrapper in its place, and returns its index.
    pub fn wrap(&self, label: InternedScheduleLabel, key: SystemKey, slot: &mut SystemWithAccess) -> usize {
        let inner = std::mem::replace(slot, SystemWithAccess::new(Box::new(ApplyDeferred)));
        let system_type = inner.system_type();
        let systems = &mut self.probe.lock().systems;
        let index = systems.add(label, key, inner);
        let system = systems.entries[index].system.clone();
        if systems.is_live && matches!(systems.entries[index].facts.role, SystemRole::Engine | SystemRole::Library) {
            // A recording needs only this system's place in the order. Bevy has hundreds of these, so they run
            // unwrapped.
            std::mem::swap(slot, &mut system.lock());
        } else {
            let wrapper = Wrapper { shared: self.clone(), index, system, system_type, has_run: false };
            *slot = SystemWithAccess::new(Box::new(wrapper));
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
    /// Whether it has run since its commands were last applied.
    has_run: bool,
}

impl System for Wrapper {
    type In = ();
    type Out = ();

    /// The single-threaded executor calls this one.
    fn run_without_applying_deferred(&mut self, (): (), world: &mut World) -> Result<(), RunSystemError> {
        let index = self.index;
        let turn = self.shared.probe.lock().take_turn(index);
        match turn {
            TurnAction::Skip => Ok(()),
            TurnAction::WaitFor(awaited) => {
                self.shared.waiting.lock().push([awaited, index]);
                Ok(())
            }
            TurnAction::Run { preceded_by, is_awaited } => {
                for earlier in preceded_by {
                    self.shared.call_out_of_turn(world, earlier);
                }
                self.has_run = true;
                let result = self.shared.call(world, index, &self.system);
                if is_awaited {
                    self.apply_deferred(world);
                    self.shared.run_waiting(world, Some(index));
                }
                result
            }
        }
    }

    /// Only the multi-threaded executor calls this one. It does nothing that is unsafe.
    #[expect(unsafe_code, reason = "the trait declares the method so")]
    unsafe fn run_unsafe(&mut self, (): (), _: UnsafeWorldCell) -> Result<(), RunSystemError> {
        Err(RunSystemError::Failed("while TICKSCOPE is set, a schedule must keep its single-threaded executor".into()))
    }

    fn apply_deferred(&mut self, world: &mut World) {
        if std::mem::take(&mut self.has_run) {
            self.shared.apply_commands(world, self.index, &self.system);
        }
    }

    fn initialize(&mut self, world: &mut World) -> DeclaredAccess {
        let mut system = self.system.lock();
        let access = system.initialize(world);
        let probe = &mut *self.shared.probe.lock();
        let entry = &mut probe.systems.entries[self.index];
        entry.is_initialized = true;
        // Its access is about to change, so the cached answer to whether it writes state is dropped.
        entry.writes_state.0 = 0;
        if let Some(access) = bevy_version::access_of(&system, &access) {
            entry.access = Some(FilteredAccessSet::default());
            entry.add_access(world, access);
            entry.facts.writes_transforms =
                world.component_id::<Transform>().is_some_and(|id| access.combined_access().has_write(id));
            if entry.facts.belongs_to_game() {
                probe.tracked.note_access(world, access.combined_access());
            }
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
        // Bevy reports an exclusive system as ambiguous with every unordered one, except those marked `ambiguous_with`.
        // Posing as exclusive is how those marks are found.
        let systems = &self.shared.probe.lock().systems;
        let poses_as_exclusive = systems.is_finding_waivers && systems.entries[self.index].facts.belongs_to_game();
        self.system.lock().flags()
            | if poses_as_exclusive { SystemStateFlags::EXCLUSIVE } else { SystemStateFlags::empty() }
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

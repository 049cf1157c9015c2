//! The host for a replay process, which `wrap` installs when the process has a `ReplayTicket`. The game starts with no
//! window, connects to the controlling process, and serves its requests: to run a frame, report state, reorder systems
//! or fork.

use std::io;

use bevy_app::PluginGroupBuilder;
use bevy_ecs::prelude::{System, World};
use bevy_tasks::{AsyncComputeTaskPool, ComputeTaskPool, IoTaskPool};
use bevy_time::{Fixed, Time, TimeUpdateStrategy, Virtual};
use tickscope::seam::{self, Answers, Asking, Change, TraceLevel, flicks, mix};

use super::fork::{Forked, fork};
use super::{driver, headless, startup};
use crate::inside::{Description, FrameObservation, Instrumentation};
use crate::protocol::{BevyClocks, FrameReply, FrameRequest, ReplayRequest, ReplayTicket};
use crate::recording::Injector;

/// Changes `group` so that the app serves requests in place of its first frame, and exits when they end.
pub fn serve(group: PluginGroupBuilder, ticket: ReplayTicket) -> PluginGroupBuilder {
    ComputeTaskPool::get_or_init(driver::idle_pool);
    AsyncComputeTaskPool::get_or_init(driver::idle_pool);
    driver::take_over(headless::strip(group), ticket.seed, move |world, instrumentation| {
        instrumentation.probe().mirror.get_or_insert_default();
        instrumentation.wrap_new_systems(world);
        if let Some(feature) = instrumentation
            .probe()
            .roster
            .entries
            .iter()
            .find_map(|entry| headless::feature_for(&entry.system.lock().name().as_string()))
        {
            seam::warn(&format_args!(
                "turn on the feature `{feature}` of tickscope-bevy, and give `wrap` the group that has that plugin"
            ));
            std::process::exit(1);
        }
        let mut answers = Answers::default();
        startup::finish(&mut answers);
        // This returns when the controlling process closes the connection.
        let _ = ReplayServer { world, instrumentation, injector: Injector::default(), answers, frames_run: 0 }
            .obey(&ticket);
        std::process::exit(0);
    })
}

struct ReplayServer<'a> {
    world: &'a mut World,
    instrumentation: &'a mut Instrumentation,
    injector: Injector,
    answers: Answers,
    frames_run: u64,
}

impl ReplayServer<'_> {
    /// Connects, and answers requests until the connection fails or is closed.
    fn obey(&mut self, ticket: &ReplayTicket) -> io::Result<()> {
        let mut connection = ticket.call()?;
        loop {
            match connection.receive()? {
                ReplayRequest::Orders(orders) => {
                    self.instrumentation
                        .probe()
                        .roster
                        .orders
                        .extend(orders.into_iter().map(|own| (own.schedule, own.systems)));
                }
                ReplayRequest::Answers(answers) => self.answers.foresee(&answers),
                ReplayRequest::Declare(names) => {
                    let systems = names.clone().map(|name| self.instrumentation.probe().roster.named(&name));
                    if let [Some(first), Some(second)] = systems {
                        self.instrumentation.put_before(self.world, [first, second], true);
                    }
                    let unknown = names.iter().zip(systems).find(|(_, system)| system.is_none());
                    connection.send(&unknown.map(|(name, _)| format!("there is no system `{name}`")))?;
                }
                ReplayRequest::Set { owner, path, value } => {
                    let mut probe = self.instrumentation.probe();
                    probe.look_at_all(self.world);
                    let set = probe.mirror.get_or_insert_default().set(self.world, owner, &path, &value);
                    connection.send(&set.is_none().then(|| format!("`{path}` cannot be set to {}", value.brief())))?;
                }
                ReplayRequest::Reseed(salt) => {
                    self.make(&Change::Reseed(salt));
                    connection.send(&None::<String>)?;
                }
                ReplayRequest::Positions => {
                    let probe = &mut *self.instrumentation.probe();
                    probe.look_at_all(self.world);
                    let are_propagated = probe.roster.entries.iter().any(|entry| entry.facts.is_propagation());
                    connection.send(&probe.mirror.get_or_insert_default().positions(self.world, are_propagated))?;
                }
                ReplayRequest::Focus(focus) => {
                    self.instrumentation.probe().mirror.get_or_insert_default().set_focus(focus);
                }
                ReplayRequest::Frame(step) => connection.send(&self.frame(step))?,
                ReplayRequest::States => {
                    let mut probe = self.instrumentation.probe();
                    probe.look_at_all(self.world);
                    connection.send(&probe.mirror.get_or_insert_default().news())?;
                }
                ReplayRequest::Describe => {
                    let probe = &mut *self.instrumentation.probe();
                    let populations = probe.mirror.get_or_insert_default().populations();
                    connection.send(&Description { populations, ..probe.roster.describe(&probe.tracked) })?;
                }
                ReplayRequest::Fork(token) => {
                    let other = ReplayTicket { token, ..ticket.clone() }.call()?;
                    match fork() {
                        Some(Forked::Copy) => connection = other,
                        Some(Forked::Original(copy)) => connection.send(&Some(copy))?,
                        None => connection.send(&None::<u32>)?,
                    }
                }
            }
        }
    }

    /// Makes a change that applies before the frame starts. Those that apply during the frame are left to the probe.
    fn make(&mut self, change: &Change) {
        match change {
            Change::Before(first, second) => {
                if let [Some(first), Some(second)] =
                    [first, second].map(|id| self.instrumentation.probe().roster.with_id(*id))
                {
                    self.instrumentation.put_before(self.world, [first, second], false);
                }
            }
            Change::Set { owner, fields } => {
                let mut probe = self.instrumentation.probe();
                probe.look_at_all(self.world);
                for (mirror, (path, value)) in probe.mirror.iter().cycle().zip(fields) {
                    mirror.set(self.world, *owner, path, value);
                }
            }
            Change::Reseed(salt) => {
                let mut probe = self.instrumentation.probe();
                probe.seed = mix(probe.seed, *salt);
            }
            _ => {}
        }
    }

    /// Runs one frame. A panic in the game is caught, and reported in the reply.
    fn frame(
        &mut self,
        FrameRequest { dt, input, changes, level, wants_sums, wants_costs }: FrameRequest,
    ) -> FrameReply {
        self.frames_run += 1;
        let _asking = Asking::replay(&self.answers, driver::frame_start(self.world, self.frames_run));
        let outcome = seam::guarded(|| {
            [&**IoTaskPool::get(), AsyncComputeTaskPool::get(), ComputeTaskPool::get()]
                .into_iter()
                .for_each(driver::let_tasks_run);
            self.instrumentation.wrap_new_systems(self.world);
            for change in &changes {
                self.make(change);
            }
            self.world.insert_resource(TimeUpdateStrategy::ManualDuration(dt));
            for input in &input {
                self.injector.inject(self.world, input.clone());
            }
            let sums = wants_sums.then(Vec::new);
            let costs = wants_costs.then(Vec::new);
            let level = Some(level).filter(|level| !matches!(level, TraceLevel::Nothing | TraceLevel::Drawing));
            self.instrumentation.probe().begin_frame(
                self.world,
                FrameObservation { level, changes, sums, costs, ..FrameObservation::default() },
                &input,
            );
            self.instrumentation.run_frame(self.world);
            headless::between_frames(self.world);
            self.world.clear_trackers();
        });
        let probe = &mut *self.instrumentation.probe();
        let FrameObservation { calls, sums, costs, systems_run, steps, set_failed, .. } =
            std::mem::take(&mut probe.watching);
        let systems = &probe.roster.entries;
        let mirror = probe.mirror.get_or_insert_default();
        let failure = outcome
            .err()
            .map(|error| seam::error_parts(&error))
            .or(set_failed.then(|| ("a field cannot be set".into(), None)));
        let propagators = || systems.iter().filter(|entry| entry.facts.is_propagation());
        let draws = matches!(level, TraceLevel::Drawing | TraceLevel::CallsAndDrawing)
            || propagators().any(|own| level == TraceLevel::At(own.facts.actor.id));
        FrameReply {
            calls: if set_failed { Vec::new() } else { calls },
            positions: if draws && failure.is_none() {
                mirror.positions(self.world, propagators().next().is_some())
            } else {
                Vec::new()
            },
            failure: failure.map(|(message, place)| {
                (message, place, probe.running.map(|index| systems[index].facts.actor.clone()))
            }),
            places: std::mem::take(&mut mirror.places.untold),
            sums: sums.unwrap_or_default(),
            costs: costs.unwrap_or_default(),
            timing: BevyClocks { steps, ..timing(self.world) },
            systems_run,
            entities: mirror.len(),
            shape: [systems.len(), probe.roster.builds],
        }
    }
}

/// Reads Bevy's clocks. The caller fills in `steps`.
fn timing(world: &World) -> BevyClocks {
    let game = world.get_resource::<Time<Virtual>>().copied().unwrap_or_default();
    let fixed = world.get_resource::<Time<Fixed>>().copied().unwrap_or_default();
    BevyClocks {
        time: flicks(game.elapsed_secs_f64()),
        dt: flicks(game.delta_secs_f64()),
        // A game that wants no clamp sets `Duration::MAX`.
        longest_frame: flicks(game.max_delta().as_secs_f64().min(3600.0)),
        time_scale: game.effective_speed_f64(),
        fixed_step: flicks(fixed.timestep().as_secs_f64()).max(1),
        alpha: fixed.overstep_fraction_f64(),
        ..BevyClocks::default()
    }
}

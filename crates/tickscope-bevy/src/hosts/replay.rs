//! Runs the game as a replay. `wrap` installs this when a command such as `check` has started the process, and so given
//! it a `ReplayTicket`. The game starts with no window, connects to the command's process, and serves its requests: to
//! run a frame with given dt and input, report state, reorder systems or copy itself.
//!
//! The *probe* is called around each system, and traces what that writes. For this it keeps the *mirror*, a copy of the
//! game's state as plain values. The *watcher* is a thread that notices a system that blocks or hangs.

use std::io;
use std::sync::Arc;

use bevy_app::{AppExit, PluginGroupBuilder};
use bevy_ecs::prelude::{AppTypeRegistry, Messages, System, World};
use bevy_reflect::Reflect;
use bevy_tasks::{AsyncComputeTaskPool, ComputeTaskPool, TaskPoolBuilder};
use bevy_time::{Fixed, Time, TimeUpdateStrategy, Virtual};
use parking_lot::{Mutex, MutexGuard};
use tickscope::engine_api::{self, Actor, Answers, Asking, Change, Name, TraceLevel, flicks, mix};

use super::fork::fork;
use super::renderer::Renderer;
use super::watcher::{HangLimit, Watcher};
use super::{driver, headless, snapshots, startup};
use crate::instrumentation::{
    self, ArchetypeFiller, Description, FrameObservation, Instrumentation, SystemProbe, picture, tasks,
};
use crate::protocol::{
    BevyClocks, Connection, FRESH_TRANSFORMS, FrameReply, FrameRequest, ReplayEdit, ReplayRequest, ReplayTicket,
};
use crate::recording::{Injector, InputMessage};

/// Changes `group` so that the app serves requests in place of its first frame, and exits when they end.
pub fn serve(group: PluginGroupBuilder, ticket: ReplayTicket) -> PluginGroupBuilder {
    let mut renderer = ticket.draws.then(Renderer::default);
    // The renderer waits for tasks of this pool. With one thread, `par_iter` still goes through the entities in order.
    ComputeTaskPool::get_or_init(|| {
        if ticket.draws { TaskPoolBuilder::new().num_threads(1).build() } else { tasks::idle_pool() }
    });
    AsyncComputeTaskPool::get_or_init(tasks::idle_pool);
    let group = headless::strip(group, renderer.as_ref());
    driver::take_over(group, ticket.seed, move |world, instrumentation| {
        instrumentation.wrap_new_systems(world);
        examine_the_systems(&mut instrumentation.probe());
        let mut answers = Answers::default();
        startup::finish(&mut answers);
        // On Windows all snapshots of the game share the connection, so restoring one must not roll it back.
        if let Ok(connection) = snapshots::unsaved(|| ticket.call().map(|socket| Arc::new(Mutex::new(socket)))) {
            let watcher = Watcher::new(instrumentation.shared_probe(), Some(hang_limit(&ticket, connection.clone())));
            let mut server = ReplayServer {
                world,
                instrumentation,
                connection,
                watcher,
                injector: Injector::default(),
                filler: ArchetypeFiller::default(),
                answers,
                art: picture::ArtVersions::default(),
                renderer: renderer.take(),
                is_rendered: true,
                has_exited: false,
            };
            // This ends when the controlling process closes the connection.
            while server.serve_one_request(&ticket).is_ok() {}
        }
        std::process::exit(0);
    })
}

/// Notes whether transforms are propagated, and ends the process if it still has a system that needs a device.
fn examine_the_systems(probe: &mut SystemProbe) {
    let entries = &probe.systems.entries;
    probe.mirror.are_transforms_propagated = entries.iter().any(|entry| entry.facts.is_propagation());
    if let Some(feature) = entries.iter().find_map(|it| headless::feature_for(&it.system.lock().name().as_string())) {
        engine_api::warn(&format_args!(
            "turn on the feature `{feature}` of tickscope-bevy, and give `wrap` the group that has that plugin"
        ));
        std::process::exit(1);
    }
}

/// Has the watcher answer for a frame that hangs, and end the process.
fn hang_limit(ticket: &ReplayTicket, connection: Arc<Mutex<Connection>>) -> HangLimit {
    let patience = ticket.patience;
    let give_up = move |system: Actor| {
        let message = format!("it has not returned after {} s", patience.as_secs());
        let reply =
            FrameReply { failure: Some((message, None, Some(system))), has_hung: true, ..FrameReply::default() };
        let _ = connection.lock().send(&reply);
        std::process::exit(1);
    };
    HangLimit { patience, give_up: Box::new(give_up) }
}

/// Nothing registers this type, so if it is in the registry, this build of Bevy registers `Reflect` types
/// automatically.
#[derive(Reflect)]
struct NeverRegistered;

struct ReplayServer<'a> {
    world: &'a mut World,
    instrumentation: &'a mut Instrumentation,
    /// The watcher uses it too, but only during a frame.
    connection: Arc<Mutex<Connection>>,
    watcher: Watcher,
    injector: Injector,
    /// Adds empty archetypes, so that archetype ids, and with them the order of queries, match the recording.
    filler: ArchetypeFiller,
    /// What the recorded game read from outside through `ask`.
    answers: Answers,
    art: picture::ArtVersions,
    /// Present if this replay draws.
    renderer: Option<Renderer>,
    /// Whether the renderer has taken in the last frame.
    is_rendered: bool,
    /// Whether the game has sent `AppExit`.
    has_exited: bool,
}

/// Locks the probe, and brings its mirror up to date.
fn up_to_date<'a>(instrumentation: &'a Instrumentation, world: &mut World) -> MutexGuard<'a, SystemProbe> {
    let mut probe = instrumentation.probe();
    probe.update_whole_mirror(world);
    probe
}

impl ReplayServer<'_> {
    fn reply(&self, reply: &impl serde::Serialize) -> io::Result<()> {
        self.connection.lock().send(reply)
    }

    /// Waits for one request and answers it.
    fn serve_one_request(&mut self, ticket: &ReplayTicket) -> io::Result<()> {
        let request = self.connection.lock().receive()?;
        match request {
            ReplayRequest::Orders(orders) => {
                let orders = orders.into_iter().map(|order| (order.schedule, order.systems));
                self.instrumentation.probe().systems.orders.extend(orders);
            }
            ReplayRequest::Answers(answers) => self.answers.preload(&answers),
            ReplayRequest::Focus(focus) => self.instrumentation.probe().mirror.set_focus(focus),
            ReplayRequest::Learn => _ = self.instrumentation.probe().learning.get_or_insert_default(),
            ReplayRequest::Plan => self.reply(&self.instrumentation.probe().plan(self.world))?,
            ReplayRequest::Edit(edit) => {
                let outcome = self.edit(edit);
                self.reply(&outcome)?;
            }
            ReplayRequest::Positions => {
                let positions = up_to_date(self.instrumentation, self.world).mirror.positions(self.world);
                self.reply(&positions)?;
            }
            ReplayRequest::Picture { known } => {
                let probe = up_to_date(self.instrumentation, self.world);
                self.reply(&picture::of(self.world, &probe.mirror, &self.art, &known))?;
            }
            ReplayRequest::Relations => {
                let relations = up_to_date(self.instrumentation, self.world).mirror.relations(self.world);
                self.reply(&relations)?;
            }
            ReplayRequest::States => {
                let changes = up_to_date(self.instrumentation, self.world).mirror.take_changes();
                self.reply(&changes)?;
            }
            ReplayRequest::Draw => {
                self.is_rendered = true;
                let screenshot = self.renderer.as_ref().and_then(|renderer| renderer.draw(self.world));
                self.reply(&screenshot)?;
            }
            ReplayRequest::Frame(request) => {
                if let Some(renderer) = self.renderer.as_ref().filter(|_| !self.is_rendered) {
                    renderer.skip(self.world);
                }
                self.is_rendered = false;
                let stamp = request.stamp;
                let reply = self.frame(request);
                self.art.note_frame(self.world, stamp);
                self.reply(&reply)?;
            }
            ReplayRequest::Describe { with_waivers } => {
                let description = self.describe(with_waivers);
                self.reply(&description)?;
            }
            ReplayRequest::PublicSet(index) => self.reply(&self.instrumentation.public_set(self.world, index))?,
            ReplayRequest::Snapshots(request) => self.reply(&snapshots::carry_out(&request))?,
            ReplayRequest::Fork(token) => {
                let other = ReplayTicket { token, ..ticket.clone() }.call()?;
                self.watcher.stop();
                match fork() {
                    // This is the copy, which from now on serves the new connection.
                    Some(0) => *self.connection.lock() = other,
                    copy => self.reply(&copy)?,
                }
            }
        }
        Ok(())
    }

    fn describe(&mut self, with_waivers: bool) -> Description {
        let waived = if with_waivers { self.instrumentation.waived_pairs(self.world) } else { <_>::default() };
        let types = self.world.get_resource::<AppTypeRegistry>();
        let registers_types = types.is_some_and(|it| it.read().contains(std::any::TypeId::of::<NeverRegistered>()));
        let probe = self.instrumentation.probe();
        let populations = probe.mirror.populations();
        Description { waived, registers_types, populations, ..probe.systems.describe(&probe.tracked) }
    }

    /// The error says why the edit is refused.
    fn edit(&mut self, edit: ReplayEdit) -> Result<(), String> {
        match edit {
            ReplayEdit::Follow(plan) => self.instrumentation.follow(self.world, plan),
            ReplayEdit::Declare([first, second]) => {
                let index = |name: &Name| {
                    let index = self.instrumentation.probe().systems.named(name);
                    index.ok_or_else(|| format!("there is no system `{name}`"))
                };
                let later = index(&second)?;
                if first == FRESH_TRANSFORMS {
                    self.instrumentation.probe().systems.entries[later].gets_fresh_transforms = true;
                } else {
                    // `true` makes it act like `.before`, which also applies the first system's commands in between.
                    self.instrumentation.put_before(self.world, [index(&first)?, later], true);
                }
            }
            ReplayEdit::Set { owner, path, value } => {
                let mirror = &up_to_date(self.instrumentation, self.world).mirror;
                if mirror.set(self.world, owner, &path, &value).is_none() {
                    return Err(format!("`{path}` cannot be set to {}", value.brief()));
                }
                // The picture is to show a move at once.
                if mirror.are_transforms_propagated {
                    instrumentation::propagate_now(self.world);
                }
            }
            ReplayEdit::SetFixedStep(step) => {
                if let Some(mut time) = self.world.get_resource_mut::<Time<Fixed>>() {
                    time.set_timestep(step);
                }
            }
            ReplayEdit::Reseed(salt) => self.apply_change(&Change::Reseed(salt)),
        }
        Ok(())
    }

    /// Makes a change that applies before the frame starts. Those that apply during the frame are left to the probe.
    fn apply_change(&mut self, change: &Change) {
        match change {
            Change::Before(first, second) => {
                if let [Some(first), Some(second)] =
                    [first, second].map(|id| self.instrumentation.probe().systems.with_id(*id))
                {
                    // `false` only swaps the two, as Bevy itself might have, with no sync point between them.
                    self.instrumentation.put_before(self.world, [first, second], false);
                }
            }
            Change::Set { owner, fields } => {
                let probe = up_to_date(self.instrumentation, self.world);
                for (path, value) in fields {
                    probe.mirror.set(self.world, *owner, path, value);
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
    fn frame(&mut self, request: FrameRequest) -> FrameReply {
        let FrameRequest { dt, input, changes, level, is_recorded, sums_of, wants_costs, .. } = request;
        let (seed, frames_run) = {
            let mut probe = self.instrumentation.probe();
            if sums_of.is_some() {
                probe.verified_frame = probe.frame + 1;
            }
            (probe.seed, probe.frame)
        };
        let start = driver::frame_start(self.world, frames_run + 1);
        let _asking = Asking::replay(&self.answers, start);
        let outcome = engine_api::guarded(|| {
            instrumentation::seed_this_thread(driver::seed_for_tasks(seed, start));
            tasks::run_io_tasks();
            tasks::run_computing_tasks();
            self.instrumentation.wrap_new_systems(self.world);
            for change in &changes {
                self.apply_change(change);
            }
            self.world.insert_resource(TimeUpdateStrategy::ManualDuration(dt));
            let mut archetypes_after = 0;
            for input in &input {
                match input {
                    &InputMessage::Archetypes(before, after) => {
                        self.filler.fill_up_to(self.world, before);
                        archetypes_after = after;
                    }
                    InputMessage::SoundEnded(entity) => instrumentation::end_sound(self.world, *entity),
                    other => self.injector.inject(self.world, other.clone()),
                }
            }
            let observation = FrameObservation {
                level: Some(level).filter(|level| !matches!(level, TraceLevel::Nothing | TraceLevel::Drawing)),
                changes,
                is_after_exit: self.has_exited && !is_recorded,
                sums_of,
                costs: wants_costs.then(Vec::new),
                ..FrameObservation::default()
            };
            self.instrumentation.probe().begin_frame(self.world, observation, &input);
            self.watcher.during(|| {
                engine_api::guarded(|| {
                    self.instrumentation.run_frame(self.world);
                    self.filler.fill_up_to(self.world, archetypes_after);
                    headless::between_frames(self.world);
                    self.world.clear_trackers();
                })
            })
        });
        self.has_exited |= self.world.get_resource::<Messages<AppExit>>().is_some_and(|exits| !exits.is_empty());
        let probe = &mut *self.instrumentation.probe();
        let FrameObservation { calls, sums, costs, systems_run, steps, set_failed, inspection_result, .. } =
            std::mem::take(&mut probe.observation);
        let systems = &probe.systems.entries;
        let mirror = &mut probe.mirror;
        let failure = outcome.flatten().err().map(|error| (error.message().to_owned(), error.place().cloned()));
        let failure = failure.or(set_failed.then(|| ("a field cannot be set".into(), None)));
        let propagators = || systems.iter().filter(|entry| entry.facts.is_propagation());
        let wants_positions = matches!(level, TraceLevel::Drawing | TraceLevel::CallsAndDrawing)
            || propagators().any(|entry| level == TraceLevel::At(entry.facts.actor.id));
        FrameReply {
            calls: if set_failed { Vec::new() } else { calls },
            positions: if wants_positions && failure.is_none() { mirror.positions(self.world) } else { Vec::new() },
            failure: failure.map(|(message, place)| {
                // Bevy puts a backtrace into the message of a system that fails.
                let message = message.split("\n   ").next().unwrap_or_default().to_owned();
                (message, place, probe.running.or(probe.innermost).map(|index| systems[index].facts.actor.clone()))
            }),
            places: std::mem::take(&mut mirror.places.unsent),
            inspection_result,
            sums,
            has_exited: self.has_exited,
            has_hung: false,
            costs: costs.unwrap_or_default(),
            timing: clocks_of(self.world, steps),
            systems_run,
            entities: mirror.len(),
            systems: systems.len(),
            schedule_builds: probe.systems.builds,
        }
    }
}

/// Reads Bevy's clocks after a frame in which `steps` fixed steps ran.
fn clocks_of(world: &World, steps: u32) -> BevyClocks {
    /// A game that wants no clamp sets `Duration::MAX`, which is too long to count in flicks.
    const MOST_SECONDS: f64 = 3600.0;
    let game = world.get_resource::<Time<Virtual>>().copied().unwrap_or_default();
    let fixed = world.get_resource::<Time<Fixed>>().copied().unwrap_or_default();
    BevyClocks {
        time: flicks(game.elapsed_secs_f64()),
        dt: flicks(game.delta_secs_f64()),
        longest_frame: flicks(game.max_delta().as_secs_f64().min(MOST_SECONDS)),
        time_scale: game.effective_speed_f64(),
        fixed_step: flicks(fixed.timestep().as_secs_f64()).max(1),
        alpha: fixed.overstep_fraction_f64(),
        steps,
    }
}

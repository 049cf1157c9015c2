//! Plays as usual, and records.

use std::hash::{BuildHasher, RandomState};
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bevy_app::PluginGroupBuilder;
use bevy_ecs::prelude::World;
use bevy_time::{Real, Time, TimeUpdateStrategy};
use parking_lot::{Condvar, Mutex, RwLock};
use tickscope::seam::{self, Answers, Asking, Leash, Result, Server};

use super::{driver, startup};
use crate::inside::{self, Rig, Watching};
use crate::recording::{Frame, Input, Recording, Writer};
use crate::replaying;

/// The share of the time for which checksums may be made.
const SUMMING: f64 = 0.03;

#[derive(Default)]
struct Pause {
    /// The last frame that may run.
    limit: Mutex<Option<u64>>,
    changed: Condvar,
}

impl Leash for Pause {
    fn hold_after(&self, frame: Option<u64>) {
        *self.limit.lock() = frame;
        self.changed.notify_all();
    }
}

struct Recorder {
    recording: Arc<RwLock<Recording>>,
    writer: Writer,
    pause: Arc<Pause>,
    server: Option<Server>,
    /// How long the editor has held the game, all told.
    held: Option<Duration>,
    /// What the window's systems sent at the end of the last frame.
    carried: Vec<Input>,
    /// The seconds that checksums may still take. A frame gets them if there are any.
    allowance: f64,
    answers: Answers,
}

pub fn record(group: PluginGroupBuilder, out: &Path) -> Result<PluginGroupBuilder> {
    let seed = RandomState::new().hash_one(std::process::id());
    let (writer, pause) = (Writer::create(out, seed)?, Arc::<Pause>::default());
    let recording = Arc::new(RwLock::new(Recording::new(seed)));
    let server = Server::for_a_guest(replaying::follow(recording.clone(), pause.clone()));
    let server = server
        .inspect_err(|error| seam::warn(&format_args!("{error}; the game is recorded, but no editor can attach")))
        .ok();
    inside::warn_unless_seeded();
    // Enough for the frames in which a level is spawned.
    let mut recorder = Recorder {
        recording,
        writer,
        pause,
        server,
        held: None,
        carried: Vec::new(),
        allowance: 0.01,
        answers: Answers::default(),
    };
    Ok(driver::take_over(group, seed, move |world, rig| recorder.frame(world, rig)))
}

impl Recorder {
    /// The thread stands still, as at a breakpoint. To skip frames instead would age messages and removals.
    fn wait_for_the_editor(&mut self, world: &mut World) {
        let (frame, began, mut limit) = (self.recording.read().last(), Instant::now(), self.pause.limit.lock());
        let is_held = |limit: &mut Option<u64>| limit.is_some_and(|limit| frame >= limit);
        self.server.iter().for_each(|server| server.report(frame, is_held(&mut limit)));
        let mut strategy = world.get_resource_mut::<TimeUpdateStrategy>();
        if is_held(&mut limit) {
            self.pause.changed.wait_while(&mut limit, is_held);
            let follows_the_clock = matches!(strategy.as_deref(), Some(TimeUpdateStrategy::Automatic));
            self.held = self.held.or(follows_the_clock.then_some(Duration::ZERO)).map(|held| held + began.elapsed());
        }
        // The game's clock must not count that time.
        if let Some((strategy, now)) =
            strategy.as_mut().zip(self.held.and_then(|held| Instant::now().checked_sub(held)))
        {
            **strategy = TimeUpdateStrategy::ManualInstant(now);
        }
    }

    fn frame(&mut self, world: &mut World, rig: &mut Rig) {
        self.wait_for_the_editor(world);
        let mut answers = startup::finish(&mut self.answers);
        let start = driver::frame_start(world, self.recording.read().last() + 1);
        let asking = Asking::live();
        driver::let_tasks_run(bevy_tasks::IoTaskPool::get());
        rig.probe().roster.is_live = true;
        rig.wrap_new_systems(world);
        let mut input = std::mem::take(&mut self.carried);
        {
            let mut probe = rig.probe();
            let capture = probe.capture.get_or_insert_default();
            input.extend(capture.screen(world));
            input.extend(capture.messages(world));
            probe.begin_frame(
                world,
                Watching { sums: (self.allowance > 0.0).then(Vec::new), ..Watching::default() },
                &[],
            );
        }
        // The frame that fails is recorded too, so that a replay runs into it.
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| rig.run_frame(world)));
        answers.extend(asking.finish(&mut self.answers, start));
        let mut probe = rig.probe();
        probe.capture.as_mut().map(|capture| capture.messages(world));
        let Watching { sums, summing, captured: [pads, window], .. } = std::mem::take(&mut probe.watching);
        input.extend(pads);
        let dt = world.get_resource::<Time<Real>>().map(Time::delta).unwrap_or_default();
        (self.carried, self.allowance) =
            (window, (self.allowance + SUMMING * dt.as_secs_f64() - summing.as_secs_f64()).min(0.01));
        let sums = sums.into_iter().flatten().map(|(_, sum)| sum).collect();
        let (mut orders, frame) =
            (std::mem::take(&mut probe.roster.new_orders), Frame { nanoseconds: dt.as_nanos() as u64, input, sums });
        self.writer.add(&orders, &answers, &frame);
        let mut recording = self.recording.write();
        recording.orders.append(&mut orders);
        recording.answers.append(&mut answers);
        recording.push(frame);
        outcome.unwrap_or_else(|payload| panic::resume_unwind(payload));
    }
}

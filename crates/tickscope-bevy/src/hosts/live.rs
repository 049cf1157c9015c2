//! Runs the frames of a game under `TICKSCOPE="record FILE"`. `wrap` installs this. The game plays as usual, and each
//! frame's dt and input are appended to the recording, with checksums by which a replay can tell that it still matches.
//! So are the *answers*, which are what the game read from outside through `ask`. An editor can attach meanwhile.
//!
//! The *probe*, which is called around each system, captures the input and makes the checksums.

use std::hash::{BuildHasher, RandomState};
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bevy_app::PluginGroupBuilder;
use bevy_ecs::prelude::World;
use bevy_tasks::{ComputeTaskPool, TaskPoolBuilder};
use bevy_time::{Real, Time, TimeUpdateStrategy};
use parking_lot::RwLock;
use tickscope::engine_api::{self, Answers, Asking, Result};

use super::editor::EditorLink;
use super::live_tasks::LiveTasks;
use super::watcher::Watcher;
use super::{driver, startup};
use crate::instrumentation::{self, ArchetypeFiller, FrameObservation, Instrumentation};
use crate::recording::{BevyRecording, ChecksumsOf, InputMessage, RecordedFrame, Writer};

/// The fraction of the playing time that may be spent on checksums.
const CHECKSUM_SHARE: f64 = 0.03;
/// The most seconds that can be saved up for checksums. It is enough for the frames in which a level is spawned.
const MOST_ALLOWANCE: f64 = 0.01;

/// Archetype ids affect query order, so a replay pads its archetypes to the recorded count. It cannot remove any, so a
/// live game starts with this many spare, for those that only a replay has.
const SPARE_ARCHETYPES: usize = 8;

struct LiveRecorder {
    recording: Arc<RwLock<BevyRecording>>,
    writer: Writer,
    /// `None` if no editor can attach.
    editor: Option<EditorLink>,
    /// The total time for which the editor has paused the game. `None` if it never has, or if the game's time does not
    /// follow the wall clock.
    paused_for: Option<Duration>,
    /// The input that the window and the sounds gave at the end of the last frame. It is recorded with the next.
    carried: Vec<InputMessage>,
    /// The seconds that may still be spent on checksums. A frame gets checksums only if this is positive.
    allowance: f64,
    answers: Answers,
    tasks: LiveTasks,
    /// How many archetypes the world had after the last frame.
    archetypes: usize,
    /// The thread that runs async tasks for a system that blocks on one. It is made in the first frame.
    watcher: Option<Watcher>,
}

/// Changes `group` so that the game is recorded to the file `out`.
pub fn record(group: PluginGroupBuilder, out: &Path) -> Result<PluginGroupBuilder> {
    let seed = RandomState::new().hash_one(std::process::id());
    let writer = Writer::create(out, seed)?;
    let recording = Arc::new(RwLock::new(BevyRecording::new(seed)));
    let editor = EditorLink::listen(recording.clone())
        .inspect_err(|error| engine_api::warn(&format_args!("{error}; the game is recorded, but no editor can attach")))
        .ok();
    instrumentation::warn_unless_seeded();
    let mut recorder = LiveRecorder {
        recording,
        writer,
        editor,
        paused_for: None,
        carried: Vec::new(),
        allowance: MOST_ALLOWANCE,
        answers: Answers::default(),
        tasks: LiveTasks::default(),
        archetypes: 0,
        watcher: None,
    };
    // With one thread, `par_iter` goes through the entities in order, as it does in a replay.
    ComputeTaskPool::get_or_init(|| TaskPoolBuilder::new().num_threads(1).build());
    Ok(driver::take_over(group, seed, move |world, instrumentation| recorder.frame(world, instrumentation)))
}

impl LiveRecorder {
    /// Blocks the game's thread while the editor has it paused, as a breakpoint would. Skipping frames instead would
    /// let Bevy drop messages and component removals before the game had seen them.
    fn wait_for_the_editor(&mut self, world: &mut World) {
        let began = Instant::now();
        let was_paused = self.editor.as_mut().is_some_and(EditorLink::wait_while_paused);
        let mut strategy = world.get_resource_mut::<TimeUpdateStrategy>();
        if was_paused {
            let follows_the_clock = matches!(strategy.as_deref(), Some(TimeUpdateStrategy::Automatic));
            let so_far = self.paused_for.or(follows_the_clock.then_some(Duration::ZERO));
            self.paused_for = so_far.map(|so_far| so_far + began.elapsed());
        }
        // The game's clock must not count the time spent paused.
        if let Some(strategy) = &mut strategy
            && let Some(now) = self.paused_for.and_then(|paused_for| Instant::now().checked_sub(paused_for))
        {
            **strategy = TimeUpdateStrategy::ManualInstant(now);
        }
    }

    /// Runs one frame of the game and records it.
    fn frame(&mut self, world: &mut World, instrumentation: &mut Instrumentation) {
        self.wait_for_the_editor(world);
        let mut answers = startup::finish(&mut self.answers);
        let start = driver::frame_start(world, self.recording.read().last() + 1);
        let seed = instrumentation.probe().seed;
        answers.extend(self.tasks.run(driver::seed_for_tasks(seed, start), start));
        let asking = Asking::live();
        instrumentation.probe().systems.is_live = true;
        instrumentation.wrap_new_systems(world);
        // The count is 0 only in the first frame.
        if self.archetypes == 0 {
            ArchetypeFiller::default().fill_up_to(world, world.archetypes().len() + SPARE_ARCHETYPES);
        }
        let archetypes_before = world.archetypes().len();
        let mut input = std::mem::take(&mut self.carried);
        let mut probe = instrumentation.probe();
        input.extend(probe.capture.screen(world));
        input.extend(probe.capture.monitors(world));
        input.extend(probe.capture.messages(world));
        let sums_of = (self.allowance > 0.0).then_some(ChecksumsOf::Fields);
        probe.begin_frame(world, FrameObservation { sums_of, ..FrameObservation::default() }, &[]);
        drop(probe);
        // The frame that fails is recorded too, so that a replay runs into it.
        let watcher = self.watcher.get_or_insert_with(|| Watcher::new(instrumentation.shared_probe(), None));
        let outcome = watcher.during(|| panic::catch_unwind(AssertUnwindSafe(|| instrumentation.run_frame(world))));
        answers.extend(asking.finish(&mut self.answers, start));
        let mut probe = instrumentation.probe();
        // Input that the game itself has sent is read and discarded, since it sends that again in a replay.
        probe.capture.messages(world);
        let FrameObservation { sums, checksum_time, input_of_this_frame, input_of_the_next, .. } =
            std::mem::take(&mut probe.observation);
        input.extend(input_of_this_frame);
        self.carried = input_of_the_next;
        if self.archetypes != world.archetypes().len() {
            self.archetypes = world.archetypes().len();
            input.push(InputMessage::Archetypes(archetypes_before, self.archetypes));
        }
        let dt = world.get_resource::<Time<Real>>().map(Time::delta).unwrap_or_default();
        self.allowance =
            (self.allowance + CHECKSUM_SHARE * dt.as_secs_f64() - checksum_time.as_secs_f64()).min(MOST_ALLOWANCE);
        let sums = sums_of.filter(|_| outcome.is_ok()).map(|format| format.encode(&sums)).unwrap_or_default();
        let mut orders = std::mem::take(&mut probe.systems.new_orders);
        let frame = RecordedFrame { nanoseconds: dt.as_nanos() as u64, input, sums };
        self.writer.add(&orders, &answers, &frame);
        let mut recording = self.recording.write();
        recording.orders.append(&mut orders);
        recording.answers.append(&mut answers);
        recording.push(frame);
        drop(recording);
        if let Some(editor) = &self.editor {
            editor.note_frame();
        }
        outcome.unwrap_or_else(|payload| panic::resume_unwind(payload));
    }
}

//! Replays the stretch of a recording that `check` is asked about, called a *case*, to prepare for the many short
//! replays that follow. One pass runs every system, measures the frames, and learns a *plan*: which of Bevy's systems
//! the game does not need, such as text layout. A second pass skips those, and makes the *keyframes*, which are the
//! copies of the game from which all later replays start. If skipping changes a checksum, it is repeated with every
//! system.

use tickscope::engine_api::{Abilities, Case, Engine, EvenKeyframes, Play, Progress, Result, SECOND, TraceLevel};

use super::copy::{GameCopy, Measure};
use super::cost;
use super::fixes::Fixes;
use crate::instrumentation::{Description, ReplayPlan};
use crate::protocol::{FrameReply, ReplayEdit, ReplayRequest};
use crate::recording::Checksum;

/// The limit on keyframes. Each is a process, which holds some megabytes.
const MOST_KEYFRAMES: usize = 96;
/// A replay has no monitor, so stutter is judged at the refresh rate of a fast one.
const SCREEN_FPS: i64 = 144;

pub struct FirstPass {
    /// The times and lengths of the frames as they were played.
    pub play: Play,
    pub keyframes: EvenKeyframes<GameCopy>,
    /// The estimated nanoseconds of an average frame of the second pass.
    pub frame_work: u64,
    /// The estimated nanoseconds that it takes to start the game and to play the stretch with every system.
    pub plain_replay: u64,
    pub abilities: Abilities,
    /// The systems and their declared order, from which fixes are worked out.
    pub fixes: Fixes,
}

/// Runs the next frame of `case`, with checksums.
fn step(copy: &mut GameCopy, case: &Case) -> Option<FrameReply> {
    let real_dt = case.journal.real_dt(copy.frame + 1).filter(|_| copy.frame < case.last)?;
    let reply = copy.run_frame(real_dt, &[], TraceLevel::Nothing, Measure::Checksums);
    if copy.failure.is_none() {
        case.journal.apply_edits(copy);
    }
    Some(reply)
}

struct SecondPass {
    keyframes: EvenKeyframes<GameCopy>,
    /// The estimated nanoseconds that its frames have cost.
    work: u64,
    /// A copy that has run all of the game's schedules, and can be asked about them.
    last_copy: GameCopy,
    /// False if leaving out systems has changed a checksum, at which the pass has stopped.
    is_faithful: bool,
}

impl SecondPass {
    /// Plays as many frames as there are `sums`, under `plan`.
    fn of(
        start: &GameCopy,
        case: &Case,
        plan: ReplayPlan,
        sums: &[Vec<Checksum>],
        progress: &Progress,
    ) -> Result<Self> {
        let is_pruned = !plan.needed_until.is_empty();
        let mut copy = start.clone();
        copy.change(ReplayEdit::Follow(plan))?;
        let mut keyframes = EvenKeyframes::new(copy.frame, sums.len() as u64, &copy);
        let mut work = 0;
        for sums in sums.iter().take_while(|_| !progress.is_cancelled()) {
            let Some(reply) = step(&mut copy, case) else { break };
            if is_pruned && (reply.sums != *sums || copy.failure.is_some()) {
                return Ok(Self { keyframes, work, last_copy: copy, is_faithful: false });
            }
            if let Some(failure) = &copy.failure {
                return Err(failure.error.clone());
            }
            work += cost::of_frame(&reply, TraceLevel::Nothing);
            keyframes.offer(copy.frame, &copy, MOST_KEYFRAMES);
        }
        Ok(Self { keyframes, work, last_copy: copy, is_faithful: true })
    }
}

impl FirstPass {
    pub fn of(mut start: GameCopy, case: &Case, progress: &Progress) -> Result<Self> {
        // The first frame builds the game and has a dt of 0, so no experiment is made in it.
        if start.frame == 0 {
            case.journal.replay(&mut start, None)?;
        }
        let mut copy = start.clone();
        copy.with_replay(|replay| replay.process.tell(&ReplayRequest::Learn))?;
        let mut play = Play { first: copy.frame, began: copy.timing.time, clocks: vec![0], ..Play::default() };
        let mut timing = copy.timing;
        let mut sums = Vec::new();
        let mut work = 0;
        while let Some(reply) = step(&mut copy, case).filter(|_| !progress.is_cancelled()) {
            if let Some(failure) = &copy.failure {
                play.failure = Some(failure.error.clone());
                break;
            }
            timing = reply.timing;
            play.add_frame(case.journal.real_dt(copy.frame).unwrap_or(0).min(timing.longest_frame), timing.dt > 0);
            work += cost::of_frame(&reply, TraceLevel::Nothing);
            sums.push(reply.sums);
            if reply.has_exited {
                break;
            }
        }
        play.period = play.median_frame().unwrap_or(SECOND / 60);
        play.fixed_step = timing.fixed_step.max(1);
        play.longest_frame = Some(timing.longest_frame.max(1));
        play.screen_period = Some(SECOND / SCREEN_FPS);

        // A failure may have ended the process, and then nothing is left out.
        let pruning: ReplayPlan =
            copy.with_replay(|replay| replay.process.ask(&ReplayRequest::Plan))?.unwrap_or_default();
        // The second pass makes no checksums of the types that turned out to be random generators, so drop those.
        let is_of_a_generator =
            |sum: &Checksum| pruning.generators.iter().any(|name| sum.field.split('.').next() == Some(name));
        for of_a_frame in &mut sums {
            of_a_frame.retain(|sum| !is_of_a_generator(sum));
        }
        let in_full = ReplayPlan { needed_until: Vec::new(), ..pruning.clone() };
        let is_pruned = !pruning.needed_until.is_empty();
        let mut second = SecondPass::of(&start, case, pruning, &sums, progress)?;
        // Only a pruned pass compares checksums, and so shows that the game did the same twice.
        play.is_known_to_repeat = second.is_faithful && is_pruned;
        if !second.is_faithful {
            second = SecondPass::of(&start, case, in_full, &sums, progress)?;
        }
        let frame_work = second.work / sums.len().max(1) as u64;
        let SecondPass { keyframes, last_copy, .. } = second;
        let description: Description = last_copy.ask(&ReplayRequest::Describe { with_waivers: true })?;
        play.populations.clone_from(&description.populations);
        let plain_replay = cost::START[0] + cost::START[1] * description.systems.len() as u64 + work;
        let abilities = last_copy.abilities();
        Ok(Self { play, keyframes, frame_work, plain_replay, abilities, fixes: Fixes::new(description, last_copy) })
    }
}

//! Gets the pixels for the window of the command `play`, which shows a recording, from a replay process that has a GPU.
//!
//! The `Playback` steps and rewinds a windowless copy of the game. That copy logs every request that it has carried
//! out, such as "run a frame with this input". Sending the same requests to the replay with the GPU brings it to the
//! same *moment*. It cannot go back, so a rewind needs a new process, unless the frame is cached. The cache's key is
//! the *stamp*, a hash of all the requests so far.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use tickscope::engine_api::{Playback, Result, flicks};

use super::IDLE_WAIT;
use crate::protocol::{ReplayRequest, Screenshot};
use crate::replaying::{GameCopy, RecordedGame, RequestLog, RunningReplay};

/// The memory for frames that have been seen.
const MOST_BYTES: usize = 512 << 20;
/// After going back, this many frames before the wanted one are drawn too, as the next step may be back too.
const LEAD_IN: u64 = 5;
/// How often a long way to a frame is interrupted, to see whether another is wanted by now.
const SLICE: Duration = Duration::from_millis(100);

/// The pixels of one frame. A row that is as it was in the frame before is shared with that.
#[derive(Clone)]
pub struct DrawnFrame {
    pub title: String,
    pub size: [u32; 2],
    pub rows: Vec<Arc<[u8]>>,
    frame: u64,
    /// The memory of the rows that are its own.
    bytes: usize,
}

pub enum WindowUpdate {
    Drawn(DrawnFrame),
    /// The frame that is wanted takes a while to reach. The last pixels are not of that frame.
    OnTheWayTo(u64),
}

/// A moment of the game: all that a replay has been asked to do to get there.
struct WantedMoment {
    game: Arc<RecordedGame>,
    past: Arc<RequestLog>,
    frame: u64,
}

impl WantedMoment {
    fn latest_first(&self) -> impl Iterator<Item = Arc<RequestLog>> {
        std::iter::successors(Some(self.past.clone()), |entry| entry.before.clone())
    }
}

#[derive(Default)]
struct FrameDrawer {
    /// The replay that draws, and the stamp of the last request that it has carried out.
    replay: Option<(RunningReplay, u64)>,
    /// A replay that is started ahead of need, since that takes seconds.
    spare: Option<JoinHandle<Result<RunningReplay>>>,
    /// The requests that take it to the wanted moment.
    ahead: VecDeque<Arc<RequestLog>>,
    has_gone_back: bool,
    /// The frames that have been seen, by their stamps.
    seen: FxHashMap<u64, DrawnFrame>,
    last_rows: Vec<Arc<[u8]>>,
}

impl FrameDrawer {
    /// Queues the requests that lead to `wanted`. The replay is dropped if it is past that, or has run other frames.
    fn aim_at(&mut self, wanted: &WantedMoment) {
        let reached = self.replay.as_ref().map(|(_, stamp)| *stamp);
        let mut ahead: Vec<Arc<RequestLog>> =
            wanted.latest_first().take_while(|entry| Some(entry.stamp) != reached).collect();
        ahead.reverse();
        // If the log was walked to its start, the replay is not on the way, unless it is new and so has the stamp 0.
        if ahead.first().is_some_and(|first| first.before.is_none()) && reached != Some(0) {
            self.has_gone_back |= self.replay.take().is_some();
        }
        self.ahead = ahead.into();
    }

    /// The frame that has been seen which is nearest before `wanted`, if it is near enough to stand in for that.
    fn stand_in_for(&self, wanted: &WantedMoment) -> Option<DrawnFrame> {
        const FURTHEST: usize = 30;
        wanted.latest_first().take(FURTHEST).find_map(|entry| self.seen.get(&entry.stamp)).cloned()
    }

    /// Starts a replay with a GPU in the background, unless there is a spare already.
    fn start_a_spare(&mut self, game: &Arc<RecordedGame>) {
        let game = game.clone();
        self.spare.get_or_insert_with(|| std::thread::spawn(move || RunningReplay::start(&game, true)));
    }

    /// Goes on towards the wanted moment for a while. True once it is there, and has drawn it.
    fn go_on(&mut self, wanted: &WantedMoment) -> Result<bool> {
        let (began, target) = (Instant::now(), wanted.frame);
        while began.elapsed() < SLICE {
            let Some((replay, stamp)) = &mut self.replay else {
                self.start_a_spare(&wanted.game);
                let started = self.spare.take_if(|spare| spare.is_finished()).and_then(|spare| spare.join().ok());
                self.replay = started.transpose()?.map(|replay| (replay, 0));
                std::thread::sleep(IDLE_WAIT);
                continue;
            };
            if let Some(next) = self.ahead.pop_front() {
                replay.repeat(&next.request)?;
                *stamp = next.stamp;
            }
            if self.ahead.is_empty() || (self.has_gone_back && replay.frame + LEAD_IN >= target) {
                let (stamp, frame) = (*stamp, replay.frame);
                if let Some(screenshot) = replay.process.ask(&ReplayRequest::Draw)? {
                    self.keep(stamp, frame, screenshot);
                }
            }
            if self.ahead.is_empty() {
                self.has_gone_back = false;
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Keeps a frame's pixels. If they take too much memory, those of the frames that are furthest from it are dropped.
    fn keep(&mut self, stamp: u64, frame: u64, Screenshot { title, size, pixels }: Screenshot) {
        let mut bytes = 0;
        let share = |(index, row): (usize, &[u8])| {
            self.last_rows.get(index).filter(|last| ***last == *row).cloned().unwrap_or_else(|| {
                bytes += row.len();
                row.into()
            })
        };
        self.last_rows = pixels.chunks(Screenshot::row_bytes(size[0]) as usize).enumerate().map(share).collect();
        let bytes = bytes + size_of_val(&self.last_rows[..]);
        self.seen.insert(stamp, DrawnFrame { title, size, rows: self.last_rows.clone(), frame, bytes });
        while self.seen.values().map(|drawn| drawn.bytes).sum::<usize>() > MOST_BYTES {
            let furthest = self.seen.iter().max_by_key(|(key, drawn)| (**key != stamp, drawn.frame.abs_diff(frame)));
            let Some((&furthest, _)) = furthest else { break };
            self.seen.remove(&furthest);
        }
    }
}

/// Advances `playback` for ever, and hands what is to be seen to `show`. It returns only if the game cannot be drawn.
pub fn run(playback: &Playback, show: impl Fn(WindowUpdate)) -> Result<()> {
    let mut drawer = FrameDrawer::default();
    let mut wanted: Option<WantedMoment> = None;
    let mut is_drawn = true;
    let mut last_advanced = Instant::now();
    loop {
        let elapsed = std::mem::replace(&mut last_advanced, Instant::now()).elapsed();
        let mut next = None;
        // The playback stands still until its frame has been drawn.
        playback.advance(if is_drawn { flicks(elapsed.as_secs_f64()) } else { 0 }, |world| {
            let Some(copy) = world.downcast_ref::<GameCopy>() else { return };
            next =
                copy.done.clone().map(|past| WantedMoment { game: copy.origin.game.clone(), past, frame: copy.frame });
        });
        if let Some(next) = next {
            is_drawn = drawer.seen.contains_key(&next.past.stamp);
            if !is_drawn {
                drawer.aim_at(&next);
            }
            if (is_drawn || drawer.has_gone_back)
                && let Some(drawn) = drawer.stand_in_for(&next)
            {
                show(WindowUpdate::Drawn(drawn));
            }
            wanted = Some(next);
        }
        match &wanted {
            Some(wanted) if !is_drawn => {
                is_drawn = drawer.go_on(wanted)?;
                let drawn = drawer.seen.get(&wanted.past.stamp).cloned();
                show(drawn.map_or(WindowUpdate::OnTheWayTo(wanted.frame), WindowUpdate::Drawn));
            }
            // `.1` says that the playback is paused. It is then likely to be rewound, and leaves the processor free.
            Some(wanted) if playback.status().1 && drawer.spare.is_none() => drawer.start_a_spare(&wanted.game),
            _ => std::thread::sleep(IDLE_WAIT),
        }
    }
}

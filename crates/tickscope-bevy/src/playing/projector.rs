//! Gets the pixels of each moment that a playback shows, from a replay process that has a GPU.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use tickscope::seam::{Playback, Result, flicks};

use super::NAP;
use crate::protocol::{ReplayRequest, Screenshot};
use crate::replaying::{GameCopy, Process, RecordedGame, RequestLog};

/// The memory for frames that have been seen.
const MOST_BYTES: usize = 512 << 20;
/// After going back, this many frames before the wanted one are drawn too, since the next step is likely to be back again.
const LEAD_IN: u64 = 5;
/// How often a long way to a frame is interrupted, to see whether another is wanted by now.
const SLICE: Duration = Duration::from_millis(100);

/// The pixels of one frame. A row that is as it was in the frame before is shared with that.
#[derive(Clone)]
pub struct Slide {
    pub title: String,
    pub size: [u32; 2],
    pub rows: Vec<Arc<[u8]>>,
    frame: u64,
    /// The memory of the rows that are its own.
    bytes: usize,
}

pub enum Projected {
    Slide(Slide),
    /// The frame that is wanted takes a while to reach. The last slide is not of that frame.
    OnTheWayTo(u64),
}

/// A moment of the game: all that a replay has been asked to do to get there.
struct Wanted {
    game: Arc<RecordedGame>,
    past: Arc<RequestLog>,
    frame: u64,
}

impl Wanted {
    fn latest_first(&self) -> impl Iterator<Item = Arc<RequestLog>> {
        std::iter::successors(Some(self.past.clone()), |done| done.before.clone())
    }
}

#[derive(Default)]
struct Projector {
    /// The replay that draws, and the stamp of the last request that it has carried out.
    replay: Option<(Process, u64)>,
    /// A replay that is started ahead of need, since that takes seconds.
    spare: Option<JoinHandle<Result<Process>>>,
    /// The requests that take it to the wanted moment.
    ahead: VecDeque<Arc<RequestLog>>,
    has_gone_back: bool,
    /// The frames that have been seen, by their stamps.
    slides: FxHashMap<u64, Slide>,
    last_rows: Vec<Arc<[u8]>>,
}

impl Projector {
    /// Works out the way to `wanted`. The replay is given up if it has gone past that, or another way.
    fn aim_at(&mut self, wanted: &Wanted) {
        let reached = self.replay.as_ref().map(|(_, stamp)| *stamp);
        let mut ahead: Vec<Arc<RequestLog>> =
            wanted.latest_first().take_while(|done| Some(done.stamp) != reached).collect();
        ahead.reverse();
        if ahead.first().is_some_and(|first| first.before.is_none()) && reached != Some(0) {
            self.has_gone_back |= self.replay.take().is_some();
        }
        self.ahead = ahead.into();
    }

    /// The frame that has been seen which is nearest before `wanted`, if it is near enough to stand in for that.
    fn stand_in_for(&self, wanted: &Wanted) -> Option<Slide> {
        const FURTHEST: usize = 30;
        wanted.latest_first().take(FURTHEST).find_map(|done| self.slides.get(&done.stamp)).cloned()
    }

    fn start_a_spare(&mut self, game: &Arc<RecordedGame>) {
        let game = game.clone();
        self.spare.get_or_insert_with(|| std::thread::spawn(move || Process::start(&game, true)));
    }

    /// Goes on towards the wanted moment for a while. True once it is there, and has drawn it.
    fn go_on(&mut self, wanted: &Wanted) -> Result<bool> {
        let (began, target) = (Instant::now(), wanted.frame);
        while began.elapsed() < SLICE {
            let Some((replay, stamp)) = &mut self.replay else {
                self.start_a_spare(&wanted.game);
                let started = self.spare.take_if(|spare| spare.is_finished()).and_then(|spare| spare.join().ok());
                self.replay = started.transpose()?.map(|process| (process, 0));
                std::thread::sleep(NAP);
                continue;
            };
            if let Some(next) = self.ahead.pop_front() {
                replay.repeat(&next.request)?;
                *stamp = next.stamp;
            }
            if self.ahead.is_empty() || (self.has_gone_back && replay.frame + LEAD_IN >= target) {
                let (stamp, frame) = (*stamp, replay.frame);
                if let Some(screenshot) = replay.ask(&ReplayRequest::Draw)? {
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
        self.slides.insert(stamp, Slide { title, size, rows: self.last_rows.clone(), frame, bytes });
        while self.slides.values().map(|slide| slide.bytes).sum::<usize>() > MOST_BYTES {
            let furthest = self.slides.iter().max_by_key(|(own, slide)| (**own != stamp, slide.frame.abs_diff(frame)));
            furthest.map(|(own, _)| *own).and_then(|own| self.slides.remove(&own));
        }
    }
}

/// Advances `playback` for good, and hands what is to be seen to `project`. It returns only if the game cannot be drawn.
pub fn run(playback: &Playback, project: impl Fn(Projected)) -> Result<()> {
    let mut projector = Projector::default();
    let mut wanted: Option<Wanted> = None;
    let mut is_drawn = true;
    let mut last_advanced = Instant::now();
    loop {
        let elapsed = std::mem::replace(&mut last_advanced, Instant::now()).elapsed();
        let mut next = None;
        // The playback stands still until its frame has been drawn.
        playback.advance(if is_drawn { flicks(elapsed.as_secs_f64()) } else { 0 }, |world| {
            let Some(copy) = world.downcast_ref::<GameCopy>() else { return };
            next = copy.past().map(|past| Wanted { game: copy.origin.game.clone(), past, frame: copy.frame });
        });
        if let Some(next) = next {
            is_drawn = projector.slides.contains_key(&next.past.stamp);
            if !is_drawn {
                projector.aim_at(&next);
            }
            if is_drawn || projector.has_gone_back {
                projector.stand_in_for(&next).map(Projected::Slide).map(&project);
            }
            wanted = Some(next);
        }
        match &wanted {
            Some(wanted) if !is_drawn => {
                is_drawn = projector.go_on(wanted)?;
                let slide = projector.slides.get(&wanted.past.stamp).cloned();
                project(slide.map_or(Projected::OnTheWayTo(wanted.frame), Projected::Slide));
            }
            // A playback that stands still is likely to be rewound, and leaves the processor free.
            Some(wanted) if playback.status().1 && projector.spare.is_none() => projector.start_a_spare(&wanted.game),
            _ => std::thread::sleep(NAP),
        }
    }
}

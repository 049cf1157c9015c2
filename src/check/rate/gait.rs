//! The paces that are tried.

use crate::sim::{Flicks, Pace, flicks, period, seconds};
use crate::value::mix;
use crate::words;

/// Rates that common intervals do not divide are the ones that show a dropped remainder. Neighbours here show
/// different faults, since a large game is tried at only a few of them in each window.
const RATES: [f64; 6] = [41.0, 24.0, 53.0, 144.0, 30.0, 72.0];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gait {
    Steady(f64),
    /// Each frame is from half to one and a half of the scene's; the number seeds it.
    Jitter(u64),
    /// The scene's rate, but for the window's `nth` frame. The next is a third as long at most, even in a slow scene.
    Long {
        nth: u64,
        dt: Flicks,
    },
    /// The scene's rate, but for every [`Gait::SHARES`]th stretch of a frame or two, which is at this rate.
    Diluted {
        rate: f64,
        share: u64,
    },
}

impl Gait {
    pub const SHARES: u64 = 8;

    /// Every rate but the scene's, and jitter.
    pub fn others(fps: f64, seed: u64) -> impl Iterator<Item = Self> + Clone {
        RATES.into_iter().filter(move |rate| *rate != fps).map(Self::Steady).chain([Self::Jitter(seed)])
    }

    /// The real dt of the window's `nth` frame, from 0, where the scene's rate is `fps`.
    pub fn dt(self, fps: f64, nth: u64) -> Flicks {
        match self {
            Self::Steady(rate) => Pace::Fps(rate).dt(nth + 1, nth),
            Self::Jitter(seed) => flicks((0.5 + (mix(seed, nth) % 1000) as f64 / 1000.0) / fps),
            Self::Long { nth: long, dt } if long == nth => dt,
            Self::Long { nth: long, dt } if long + 1 == nth => Self::Steady(fps).dt(fps, nth).min(dt / 3),
            Self::Diluted { rate, share } => {
                // A stretch lasts about as long at either rate, so that the shares together cover the window.
                let [theirs, ours] = [rate / fps, fps / rate].map(|frames| (frames.round() as u64).max(1));
                let at = nth % (theirs + (Self::SHARES - 1) * ours);
                period(if (share * ours..share * ours + theirs).contains(&at) { rate } else { fps })
            }
            Self::Long { .. } => Self::Steady(fps).dt(fps, nth),
        }
    }

    /// In real time: how much earlier or later an event may land for no fault, and the longest frame.
    pub fn slack(self, fps: f64) -> (Flicks, Flicks) {
        let own = period(fps);
        match self {
            Self::Steady(rate) | Self::Diluted { rate, .. } => (2 * own.max(period(rate)), own.max(period(rate))),
            Self::Jitter(_) => (3 * own, 3 * own / 2),
            Self::Long { dt, .. } => (dt + 2 * own, dt),
        }
    }

    pub fn is_steady(self) -> bool {
        matches!(self, Self::Steady(_))
    }

    /// As in "72 fps".
    pub fn label(self) -> String {
        match self {
            Self::Steady(rate) => format!("{} fps", words::number(rate)),
            Self::Jitter(_) | Self::Diluted { .. } => "jitter".into(),
            Self::Long { dt, .. } => format!("one frame of {:.0} ms", seconds(dt) * 1000.0),
        }
    }

    /// As in "at 72 fps".
    pub fn phrase(self) -> String {
        let word = match self {
            Self::Steady(_) => "at",
            Self::Jitter(_) | Self::Diluted { .. } => "under",
            Self::Long { .. } => "after",
        };
        format!("{word} {}", self.label())
    }
}

//! Defines and validates the settings that turn real time into game time and updates. A scene (a level file) sets them,
//! and the loop reads them in each frame.
//!
//! `Clock` describes the usual accumulator loop: a frame's real dt is clamped, multiplied by the time scale, and then
//! spent in fixed steps. `Tiers` lets entities that matter less, such as distant AI, be updated a few times a second
//! instead of in every frame.
//!
//! Settings are in seconds, whereas the loop counts in `Flicks`, an integer unit of 1/705,600,000 s. A `Mismatch` is an
//! error with the path of the field at fault, so that it can point into the scene's file.

use serde::{Deserialize, Serialize};

use super::flicks::{Flicks, checked_seconds, flicks};
use crate::limits;
use crate::value::Mismatch;

/// How real time becomes game time and fixed steps.
///
/// ```
/// let mut scene = tickscope::Scene::new(&tickscope::Kinds::new());
/// scene.clock_mut().fixed_hz = 120.0;
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Clock {
    /// The frame rate at which tickscope's own tools, such as the editor and the `check` command, run the scene.
    /// Default: 60.
    pub fps: f64,
    /// Fixed steps per second of game time. Default: 60.
    pub fixed_hz: f64,
    /// The limit on a frame's real dt, in seconds. The default of 0.05 turns a stall into a brief slowdown. With
    /// `None`, one long frame can make objects tunnel through walls.
    pub max_dt: Option<f64>,
    /// The most fixed steps in a frame. The rest are dropped, which prevents the spiral of death in which slow steps
    /// cause ever more steps. Default: 32.
    pub max_steps: u32,
    /// Game seconds per real second. At 0, frames go on with a dt of 0. Default: 1.
    pub time_scale: f64,
}

impl Default for Clock {
    fn default() -> Self {
        Self { fps: 60.0, fixed_hz: 60.0, max_dt: Some(0.05), max_steps: 32, time_scale: 1.0 }
    }
}

fn check_range(field: &str, value: f64, least: f64, most: f64) -> Result<(), Mismatch> {
    if (least..=most).contains(&value) {
        return Ok(());
    }
    Err(field_error(field, format!("`{field}` must be from {least} to {most}, not {value}")))
}

/// Makes an error that points at the field called `field`. `message` must name it too, since no prefix is added.
pub fn field_error(field: &str, message: String) -> Mismatch {
    Mismatch { points_at_the_name: true, ..Mismatch::new(message).under(field) }
}

/// Converts the setting called `field` to flicks, refusing a length that is zero or out of range.
pub fn interval(field: &str, seconds: f64) -> Result<Flicks, Mismatch> {
    match checked_seconds(field, seconds) {
        Ok(0) => Err(field_error(field, format!("`{field}` must be more than 0 seconds"))),
        other => other.map_err(|message| field_error(field, message)),
    }
}

impl Clock {
    pub(crate) fn validate(&self) -> Result<(), Mismatch> {
        check_range("fps", self.fps, 0.001, limits::RATE_HZ)?;
        check_range("fixed_hz", self.fixed_hz, 0.001, limits::RATE_HZ)?;
        check_range("max_steps", self.max_steps.into(), 1.0, limits::STEPS_PER_FRAME.into())?;
        check_range("time_scale", self.time_scale, 0.0, limits::TIME_SCALE)?;
        self.max_dt.map_or(Ok(()), |max_dt| interval("max_dt", max_dt).map(drop))
    }

    /// `real_dt`, limited to `max_dt`.
    pub(crate) fn clamp(&self, real_dt: Flicks) -> Flicks {
        self.max_dt.map_or(real_dt, |max_dt| real_dt.min(flicks(max_dt)))
    }

    /// The game time that a frame covers: `real_dt` after the clamp and the time scale.
    pub(crate) fn game_dt(&self, real_dt: Flicks) -> Flicks {
        let clamped = self.clamp(real_dt);
        if self.time_scale == 1.0 { clamped } else { (clamped as f64 * self.time_scale).round() as Flicks }
    }

    /// `max_steps`, raised in proportion when fast-forwarding.
    pub(crate) fn step_limit(&self) -> u32 {
        ((f64::from(self.max_steps) * self.time_scale.max(1.0)).ceil() as u32).min(limits::STEPS_PER_FRAME)
    }
}

/// How often an entity's `update` runs. `fixed_update` and `draw` do not depend on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Tier {
    /// Every frame.
    #[default]
    High,
    /// Every [`Tiers::medium`] seconds.
    Medium,
    /// Every [`Tiers::low`] seconds.
    Low,
}

impl Tier {
    pub(crate) const ALL: [Self; 3] = [Self::High, Self::Medium, Self::Low];
}

/// The timing of the Medium and Low tiers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Tiers {
    /// Seconds between Medium updates. Default: 0.2.
    pub medium: f64,
    /// Seconds between Low updates. Default: 0.4.
    pub low: f64,
    /// Which dt `update` is given. Default: `Elapsed`.
    pub dt: TierDt,
    /// What a tier's timer does with the time by which it overshoots its interval. Default: `Carry`.
    pub timer: TierTimer,
    /// Spreads a tier's entities evenly over its interval, instead of updating them all in one frame. Default: false.
    pub stagger: bool,
}

impl Default for Tiers {
    fn default() -> Self {
        Self { medium: 0.2, low: 0.4, dt: TierDt::Elapsed, timer: TierTimer::Carry, stagger: false }
    }
}

impl Tiers {
    pub(crate) fn validate(&self) -> Result<(), Mismatch> {
        interval("medium", self.medium)?;
        interval("low", self.low).map(drop)
    }

    /// The seconds between a tier's updates, which is 0 for High.
    pub(crate) fn interval(&self, tier: Tier) -> f64 {
        [0.0, self.medium, self.low][tier as usize]
    }
}

/// The dt that an entity's `update` is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum TierDt {
    /// The game time since its last update. The default.
    Elapsed,
    /// One frame's dt, however long it waited. This is a common bug, offered so that it can be reproduced.
    Frame,
}

/// What a tier's timer does when it reaches its interval, which it usually overshoots by part of a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum TierTimer {
    /// Keeps the remainder, so that the rate holds at any frame rate. The default.
    Carry,
    /// Goes back to zero and loses the remainder, so that it runs slow: at 72 fps, 0.2 seconds become 0.208.
    Reset,
}

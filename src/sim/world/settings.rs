//! Holds the settings that a world runs under, as a part of its `Core`. The fields are private so that no invalid
//! setting can get in, whether from a scene, the editor or game code.

use crate::error::Result;
use crate::sim::time::{Clock, Tier, Tiers};
use crate::value::{Mismatch, mix};

/// The random seed and the clock and tier settings, which are validated whenever they are set.
#[derive(Clone, Default)]
pub struct LoopSettings {
    seed: u64,
    clock: Clock,
    tiers: Tiers,
}

impl LoopSettings {
    pub fn new(seed: u64, clock: Clock, tiers: Tiers) -> Result<Self, Mismatch> {
        clock.validate().map_err(|fault| fault.under("clock"))?;
        tiers.validate().map_err(|fault| fault.under("tiers"))?;
        Ok(Self { seed, clock, tiers })
    }

    pub fn seed(&self) -> u64 {
        self.seed
    }

    pub fn clock(&self) -> &Clock {
        &self.clock
    }

    pub fn tiers(&self) -> &Tiers {
        &self.tiers
    }

    /// Whether the tier's entities are spread over its interval, and not all updated in one frame.
    pub fn is_staggered(&self, tier: Tier) -> bool {
        self.tiers.stagger && tier != Tier::High
    }

    pub fn reseed(&mut self, salt: u64) {
        self.seed = mix(self.seed, salt);
    }

    pub fn set_clock(&mut self, clock: Clock) -> Result<()> {
        clock.validate()?;
        self.clock = clock;
        Ok(())
    }

    pub fn set_tiers(&mut self, tiers: Tiers) -> Result<()> {
        tiers.validate()?;
        self.tiers = tiers;
        Ok(())
    }
}

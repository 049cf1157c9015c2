//! Holds the settings that a world runs under, and enforces the limits on scripted state. Both are parts of the world's
//! `Core`.

use crate::error::{Error, Result};
use crate::limits;
use crate::sim::time::{Clock, Tier, Tiers};
use crate::value::{Mismatch, mix};

/// The random seed and the clock and tier settings, which are validated whenever they are set.
#[derive(Clone, Default)]
pub struct Rules {
    seed: u64,
    clock: Clock,
    tiers: Tiers,
}

impl Rules {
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
        Ok(clock.validate().map(|()| self.clock = clock)?)
    }

    pub fn set_tiers(&mut self, tiers: Tiers) -> Result<()> {
        Ok(tiers.validate().map(|()| self.tiers = tiers)?)
    }
}

/// The error for an operation that would exceed `limit`; `what` names the things counted.
pub fn past_limit(what: &str, limit: usize) -> Error {
    Error::game(format!("this would pass the limit of {limit} {what}"))
}

/// The number of scripted entities, and the bytes of state that scripted entities and tasks hold.
#[derive(Clone, Default)]
pub struct ScriptUsage {
    entities: usize,
    bytes: usize,
}

impl ScriptUsage {
    /// Accounts for a state that grows from `old` to `new` bytes.
    pub fn resize(&mut self, old: usize, new: usize) -> Result<()> {
        self.bytes = (self.bytes + new).saturating_sub(old);
        if self.bytes > limits::SCRIPT_STATE_BYTES && new > old {
            return Err(past_limit("MB of script state", limits::SCRIPT_STATE_BYTES >> 20));
        }
        Ok(())
    }

    pub fn check_room(&self, count: usize) -> Result<()> {
        let fits = self.entities + count <= limits::SCRIPTED_ENTITIES;
        fits.then_some(()).ok_or_else(|| past_limit("scripted entities", limits::SCRIPTED_ENTITIES))
    }

    pub fn add_entity(&mut self, bytes: usize) -> Result<()> {
        self.resize(0, bytes).map(|()| self.entities += 1)
    }

    pub fn free(&mut self, entities: usize, bytes: usize) {
        self.entities -= entities;
        self.bytes = self.bytes.saturating_sub(bytes);
    }
}

//! Counts the scripted entities and the memory of scripts' states, and enforces the limits on both, so that a runaway
//! script fails its frame before it exhausts the machine. A world's `Core` holds the counts.

use crate::error::{Error, Result};
use crate::limits;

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
        if self.entities + count > limits::SCRIPTED_ENTITIES {
            return Err(past_limit("scripted entities", limits::SCRIPTED_ENTITIES));
        }
        Ok(())
    }

    pub fn add_entity(&mut self, bytes: usize) -> Result<()> {
        self.resize(0, bytes)?;
        self.entities += 1;
        Ok(())
    }

    pub fn free(&mut self, entities: usize, bytes: usize) {
        self.entities -= entities;
        self.bytes = self.bytes.saturating_sub(bytes);
    }
}

//! Checksums of what the systems wrote in one frame. A recording stores them, so that a replay can tell when it no
//! longer matches the recorded game, and name the system that first did something else. This file encodes them, and
//! finds the first that differs. `instrumentation/checksum.rs` computes them.

use serde::{Deserialize, Serialize};
use tickscope::engine_api::{Name, hash_text};

/// What one call of a system wrote to one field, over all entities.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checksum {
    pub system: Name,
    /// As in `Transform.translation`. It is empty in a checksum of a whole call.
    pub field: Name,
    pub value: u16,
}

/// What a recording's checksums are of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum ChecksumsOf {
    /// Each field that a system wrote. A frame is stored as `[0, system hash, value, system hash, value, ..]`. The zero
    /// tells a frame with no writes from one that has no checksums.
    #[default]
    Fields,
    /// Each run of a system, as in version 1 of the file format. Only the values are stored.
    Calls,
}

/// Where a replay first does something else.
#[derive(Debug, PartialEq)]
pub enum ChecksumMismatch<'a> {
    /// The replay wrote this, and the recording does not have it.
    Written(&'a Checksum),
    /// The recording has a write that the replay lacks. This is the hash of its system's name, if that is stored.
    Missing(Option<u16>),
}

pub fn system_hash(name: &str) -> u16 {
    hash_text(name) as u16
}

impl ChecksumsOf {
    /// The numbers that stand for `sums` in a recording.
    pub fn encode(self, sums: &[Checksum]) -> Vec<u16> {
        match self {
            Self::Fields => {
                [0].into_iter().chain(sums.iter().flat_map(|sum| [system_hash(&sum.system), sum.value])).collect()
            }
            Self::Calls => sums.iter().map(|sum| sum.value).collect(),
        }
    }

    pub fn first_mismatch<'a>(self, recorded: &[u16], replayed: &'a [Checksum]) -> Option<ChecksumMismatch<'a>> {
        let encoded = self.encode(replayed);
        let offset = (0..encoded.len().max(recorded.len())).find(|nth| encoded.get(*nth) != recorded.get(*nth))?;
        if self == Self::Calls {
            return Some(replayed.get(offset).map_or(ChecksumMismatch::Missing(None), ChecksumMismatch::Written));
        }
        let nth = offset.saturating_sub(1) / 2;
        let rest = recorded.get(1 + 2 * nth..).unwrap_or_default().as_chunks::<2>().0;
        // If the replay's write comes later in the recording, then what the recording has first is what is wrong.
        let is_new = |sum: &&Checksum| !rest.contains(&[system_hash(&sum.system), sum.value]);
        let missing = || ChecksumMismatch::Missing(rest.first().map(|[system, _]| *system));
        Some(replayed.get(nth).filter(is_new).map_or_else(missing, ChecksumMismatch::Written))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_write_that_is_changed_added_or_left_out_is_named() {
        let sum = |system: &str, value| Checksum { system: system.into(), field: "x".into(), value };
        let played = [sum("a", 1), sum("b", 2), sum("c", 3)];
        let recorded = ChecksumsOf::Fields.encode(&played);
        let mismatch = |replayed| ChecksumsOf::Fields.first_mismatch(&recorded, replayed);
        let (changed, added) = ([sum("a", 1), sum("b", 9), sum("c", 3)], [sum("a", 1), sum("d", 4), sum("b", 2)]);
        let left_out = [sum("a", 1), sum("c", 3)];
        assert_eq!(mismatch(&played), None);
        assert_eq!(mismatch(&changed), Some(ChecksumMismatch::Written(&changed[1])));
        assert_eq!(mismatch(&added), Some(ChecksumMismatch::Written(&added[1])));
        assert_eq!(mismatch(&left_out), Some(ChecksumMismatch::Missing(Some(system_hash("b")))));
        assert_eq!(mismatch(&played[..2]), Some(ChecksumMismatch::Missing(Some(system_hash("c")))));
    }
}

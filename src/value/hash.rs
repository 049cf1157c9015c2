//! The pinned hash. Ids, random streams and the checkpoints in recordings depend on its exact bits.

use super::Value;

/// Folds `word` into `state` with the `SplitMix64` finaliser.
#[inline]
pub fn mix(state: u64, word: u64) -> u64 {
    let mut z = state.rotate_left(23).wrapping_add(word.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

pub fn hash_text(text: &str) -> u64 {
    text.as_bytes().chunks(8).fold(mix(0, text.len() as u64), |state, chunk| {
        mix(state, chunk.iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte)))
    })
}

impl Value {
    /// Folds this value into `state`, with all NaNs alike.
    pub fn hash(&self, state: u64) -> u64 {
        let tagged = |tag: u64, word: u64| mix(state ^ tag, word);
        let float = |n: f64| tagged(3, if n.is_nan() { u64::MAX } else { n.to_bits() });
        match self {
            Self::Unit | Self::Blank => tagged(0, 0),
            Self::None => tagged(0, 1),
            Self::Bool(b) => tagged(1, u64::from(*b)),
            Self::Int(n) => tagged(2, *n as u64),
            Self::Float(n) => float(*n),
            Self::F32(n) => float(f64::from(*n)),
            Self::Big(n) => tagged(4, *n),
            Self::Str(text) => tagged(5, hash_text(text)),
            Self::Id(id) => tagged(6, id.key),
            Self::Some(inner) => inner.hash(tagged(0, 2)),
            Self::List(items) | Self::Tuple(items) => {
                items.iter().fold(tagged(7, items.len() as u64), |state, item| item.hash(state))
            }
            Self::Struct(fields) => fields
                .iter()
                .fold(tagged(8, fields.len() as u64), |state, (name, value)| value.hash(mix(state, hash_text(name)))),
            Self::Map(entries) => {
                entries.iter().fold(tagged(9, entries.len() as u64), |state, (key, value)| value.hash(key.hash(state)))
            }
            Self::Variant(variant) => variant.1.hash(tagged(10, hash_text(&variant.0))),
        }
    }
}

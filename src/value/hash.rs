//! A hash that is the same on every platform and in every version, which the standard library's is not. Entity ids,
//! random streams and the state hashes in recordings depend on its exact bits, so it must not change. Other files call
//! it the pinned hash.

/// Folds `word` into `state` with the `SplitMix64` finaliser.
#[inline]
pub fn mix(state: u64, word: u64) -> u64 {
    let mut z = state.rotate_left(23).wrapping_add(word.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

/// Hashes the length of `text`, and then its bytes eight at a time.
pub fn hash_text(text: &str) -> u64 {
    let (words, rest) = text.as_bytes().as_chunks();
    let last = (!rest.is_empty()).then(|| rest.iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte)));
    words.iter().copied().map(u64::from_le_bytes).chain(last).fold(mix(0, text.len() as u64), mix)
}

//! Recognises which of the game's components and resources are random number generators, by how their memory changes
//! and regardless of name. `check` leaves them out of its comparisons, since a replay that draws more numbers, or draws
//! them in another order, ends differently without that being a bug. In Bevy a resource is an entity's component too.
//!
//! In ordinary game data, the top byte of a word hardly varies: it holds a float's exponent, or the leading zeros of a
//! count, a time or a pointer. In a generator's state it takes every value. Words are read as little-endian.

use std::collections::{BTreeMap, BTreeSet};

use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::ComponentInfo;
use bevy_ecs::prelude::{Entity, World};
use tickscope::engine_api::Name;

use super::bytes;
use super::tracked::{Form, Tracked, TrackedComponent};

/// Top bytes, less the sign, that only an `f32` above 10^10, or a count above a billion, would have. 0x7f is left out,
/// since small negative integers have it.
const UNLIKELY: std::ops::RangeInclusive<u8> = 0x50..=0x7e;
/// A type is a generator once this many different unlikely top bytes have been written to it. That takes some 16 draws.
const LEAST_UNLIKELY_BYTES: usize = 5;
/// No generator in common use is larger, and larger types would be slow to copy.
const MOST_BYTES: usize = 8192;

/// The changes that were seen in one entity's component.
#[derive(Default)]
struct ValueHistory {
    entity: Option<Entity>,
    last: Vec<u8>,
    unlikely: BTreeSet<u8>,
    /// By its offset, each word that has changed, and whether it ever had an unlikely top byte.
    words: BTreeMap<usize, bool>,
    /// Whether its fields can be seen. Such a type counts only if every word that changes looks random, since its
    /// other fields would be left out of the comparisons too.
    is_reflected: bool,
}

impl ValueHistory {
    /// Takes in the next value, which is made of words of `word_size` bytes.
    fn add(&mut self, bytes: Vec<u8>, word_size: usize) {
        let pairs = self.last.chunks_exact(word_size).zip(bytes.chunks_exact(word_size));
        for (nth, (_, new)) in pairs.enumerate().filter(|(_, (old, new))| old != new) {
            let top = new[word_size - 1] & 0x7f;
            *self.words.entry(nth * word_size).or_default() |= UNLIKELY.contains(&top);
            if UNLIKELY.contains(&top) {
                self.unlikely.insert(top);
            }
        }
        self.last = bytes;
    }

    fn is_a_generator(&self) -> bool {
        self.unlikely.len() >= LEAST_UNLIKELY_BYTES
            && (!self.is_reflected || self.words.values().all(|is_random| *is_random))
    }
}

/// Follows one entity's value of each type of the game's state from frame to frame.
#[derive(Default)]
pub struct GeneratorSearch {
    histories: BTreeMap<Name, ValueHistory>,
    since: Tick,
}

impl GeneratorSearch {
    /// Looks at what has changed since the last call.
    pub fn sample(&mut self, world: &World, tracked: &Tracked) {
        let now = world.read_change_tick();
        for archetype in &tracked.archetypes {
            let Some(first) = archetype.entities(world).next() else { continue };
            let may_be_one = |it: &&TrackedComponent| matches!(it.form, Form::Opaque | Form::Reflected(_));
            for component in archetype.components.iter().filter(may_be_one) {
                let Some(layout) = world.components().get_info(component.id).map(ComponentInfo::layout) else {
                    continue;
                };
                let history = self.histories.entry(component.name.clone()).or_default();
                history.is_reflected = component.form != Form::Opaque;
                let ticks = |entity: Entity| world.get_entity(entity).ok()?.get_change_ticks_by_id(component.id);
                // This is `None` if there is no entity to ask.
                let is_changed = history.entity.and_then(ticks).map(|ticks| ticks.is_changed(self.since, now));
                // No entity is followed yet, or it has lost the component, so follow another.
                if is_changed.is_none() {
                    history.entity = Some(first);
                    history.last.clear();
                }
                let is_worth_reading = is_changed != Some(false) && layout.size() <= MOST_BYTES;
                if let Some(entity) = history.entity.filter(|_| is_worth_reading) {
                    // The low half of an `f64` looks random, so words are as wide as the type's widest field.
                    history.add(bytes::of(world, entity, component.id).unwrap_or_default(), layout.align().clamp(4, 8));
                }
            }
        }
        self.since = now;
    }

    /// The names of the types that have behaved as generators.
    pub fn found(&self) -> Vec<Name> {
        self.histories.iter().filter(|(_, history)| history.is_a_generator()).map(|(name, _)| name.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_a_generator<const N: usize>(values: impl Iterator<Item = [u8; N]>) -> bool {
        let mut history = ValueHistory::default();
        values.take(60).for_each(|value| history.add(value.into(), N));
        history.is_a_generator()
    }

    #[test]
    fn generators_are_told_from_what_games_compute() {
        let lcg = std::iter::successors(Some(1_u32), |n| Some(n.wrapping_mul(1_664_525).wrapping_add(1_013_904_223)));
        let weyl = (0_u64..).map(|nth| nth.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        assert!(is_a_generator(lcg.clone().map(u32::to_le_bytes)));
        assert!(is_a_generator(lcg.map(|n| (n >> 1).to_le_bytes())));
        assert!(is_a_generator(weyl.map(u64::to_le_bytes)));
        assert!(!is_a_generator((0..).map(|nth| (f64::from(nth) / 7.0).sin().to_le_bytes())));
        assert!(!is_a_generator((0..).map(|nth| ((nth as f32).sin() * 1e6).to_le_bytes())));
        assert!(!is_a_generator((0_u32..).map(|nth| (nth * 16_666_667 % 1_000_000_000).to_le_bytes())));
        assert!(!is_a_generator((0_i32..).map(|nth| (30 - nth).to_le_bytes())));
    }
}

//! Keeps the tasks that are waiting out a delay or an interval ordered by their wake times, so that thousands of timers
//! cost a frame nothing until they are due. Each of the schedule's two task queues has one of these, and takes out the
//! tasks that are due when a frame or a fixed step begins.
//!
//! A task is known here by its *slot*, its index in the schedule. `Flicks` is the loop's integer unit of time.

use crate::sim::time::Flicks;

/// A binary heap that knows where each task is, so that any can be taken out. Unlike a tree, it allocates nothing
/// as tasks fall asleep and wake.
#[derive(Clone, Default)]
pub struct Sleepers {
    /// Wake times and slots.
    heap: Vec<(Flicks, u32)>,
    /// For each slot, its index in `heap`.
    places: Vec<Option<u32>>,
}

impl Sleepers {
    pub fn insert(&mut self, slot: u32, wake: Flicks) {
        self.remove(slot);
        if self.places.len() <= slot as usize {
            self.places.resize(slot as usize + 1, None);
        }
        self.heap.push((wake, slot));
        self.sift(self.heap.len() - 1);
    }

    /// Takes out the task in `slot`, if it is asleep here.
    pub fn remove(&mut self, slot: u32) {
        let Some(place) = self.places.get_mut(slot as usize).and_then(Option::take) else { return };
        self.heap.swap_remove(place as usize);
        if (place as usize) < self.heap.len() {
            self.sift(place as usize);
        }
    }

    /// Takes out the earliest sleeper, if `time` has reached its wake time.
    #[inline]
    pub fn pop_due(&mut self, time: Flicks) -> Option<u32> {
        let &(_, slot) = self.heap.first().filter(|(wake, _)| *wake <= time)?;
        self.remove(slot);
        Some(slot)
    }

    /// Moves the entry at `place` up or down to where it belongs.
    fn sift(&mut self, mut place: usize) {
        let entry = self.heap[place];
        loop {
            let parent = place.checked_sub(1).map(|before| before / 2).filter(|parent| self.heap[*parent] > entry);
            let children = 2 * place + 1..self.heap.len().min(2 * place + 3);
            let child = || children.min_by_key(|child| self.heap[*child]).filter(|child| self.heap[*child] < entry);
            let Some(next) = parent.or_else(child) else { break };
            self.put(place, self.heap[next]);
            place = next;
        }
        self.put(place, entry);
    }

    fn put(&mut self, place: usize, entry: (Flicks, u32)) {
        self.heap[place] = entry;
        self.places[entry.1 as usize] = Some(place as u32);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::value::mix;

    #[test]
    fn sleepers_wake_in_order_after_any_mix_of_changes() {
        let (mut sleepers, mut expected) = (Sleepers::default(), BTreeMap::new());
        for turn in 0..5000 {
            let (slot, time) = ((mix(1, turn) % 64) as u32, (mix(2, turn) % 100) as Flicks);
            match mix(3, turn) % 4 {
                0 => {
                    sleepers.remove(slot);
                    expected.remove(&slot);
                }
                1 => {
                    let earliest = expected.iter().map(|(slot, wake)| (*wake, *slot)).min();
                    let due = earliest.filter(|(wake, _)| *wake <= time).map(|(_, slot)| slot);
                    assert_eq!(sleepers.pop_due(time), due);
                    expected.retain(|slot, _| Some(*slot) != due);
                }
                _ => {
                    sleepers.insert(slot, time);
                    expected.insert(slot, time);
                }
            }
        }
    }
}

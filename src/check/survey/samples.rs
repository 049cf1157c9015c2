//! Keeps a bounded sample of the *examples* of a suspected bug: the places in the recorded play at which it can be
//! tested, such as a frame and a call's index. A lagging camera has one in every frame, which is too many to store or
//! to replay. The sample is pseudo-random but the same in every run, so that reports repeat. The survey of the play
//! fills these collections, and the tests try examples from the front.

use std::collections::BTreeMap;

use crate::value::mix;

/// The first examples seen, and an even sample of the rest.
#[derive(Clone, Debug)]
pub struct Samples<T> {
    /// The examples, sorted by a pseudo-random rank that is drawn for each. Those with the lowest ranks stay.
    kept: Vec<(u64, T)>,
    seen: usize,
    /// The number of frames in which an example was offered.
    pub frames: usize,
    /// The earliest frame with an example.
    onset: u64,
    last_frame: u64,
}

impl<T> Default for Samples<T> {
    fn default() -> Self {
        Self { kept: Vec::new(), seen: 0, frames: 0, onset: u64::MAX, last_frame: 0 }
    }
}

impl<T> Samples<T> {
    /// The most examples that are kept, which bounds memory in a long play.
    const KEPT: usize = 48;
    /// The first example of each of this many first frames is always kept, so a finding can name where it begins.
    const FIRST_FRAMES: usize = 2;

    /// Counts an example in `frame`. `make` is called only if the example is kept.
    pub fn offer(&mut self, frame: u64, make: impl FnOnce() -> T) {
        let is_new_frame = std::mem::replace(&mut self.last_frame, frame) != frame;
        self.seen += 1;
        self.onset = self.onset.min(frame);
        self.frames += usize::from(is_new_frame);
        let rank = if is_new_frame && self.frames <= Self::FIRST_FRAMES {
            self.frames as u64
        } else {
            mix(frame, self.seen as u64)
        };
        if self.kept.len() < Self::KEPT || self.kept.last().is_some_and(|(highest, _)| rank < *highest) {
            self.kept.truncate(Self::KEPT - 1);
            self.kept.insert(self.kept.partition_point(|(other, _)| *other < rank), (rank, make()));
        }
    }

    /// The earliest examples, then the others shuffled, so that any few from the front are a fair sample.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.kept.iter().map(|(_, example)| example)
    }
}

/// Separate samples for each *behaviour*, which is a hash of what the calls did. The one frame in which a player jumps
/// is then not lost among the thousands in which they walk.
pub struct ByBehaviour<T> {
    pub lists: BTreeMap<u64, Samples<T>>,
    /// The number of frames in which an example was offered.
    pub frames: usize,
    last_frame: u64,
}

impl<T> Default for ByBehaviour<T> {
    fn default() -> Self {
        Self { lists: BTreeMap::new(), frames: 0, last_frame: 0 }
    }
}

impl<T> ByBehaviour<T> {
    pub fn offer(&mut self, behaviour: u64, frame: u64, make: impl FnOnce() -> T) {
        self.frames += usize::from(std::mem::replace(&mut self.last_frame, frame) != frame);
        self.lists.entry(behaviour).or_default().offer(frame, make);
    }

    pub fn values(&self) -> impl Iterator<Item = &Samples<T>> {
        self.lists.values()
    }

    /// At most `count` examples, the first of each behaviour first.
    pub fn pick(&self, count: usize) -> impl Iterator<Item = &T> {
        in_turns(self.values()).into_iter().take(count)
    }
}

/// Interleaves the lists, round-robin, so that a rare kind of example is tried as early as a common one.
pub fn in_turns<'a, T: 'a>(lists: impl IntoIterator<Item = &'a Samples<T>>) -> Vec<&'a T> {
    let turns =
        |samples: &'a Samples<T>| samples.iter().enumerate().map(|(turn, example)| ((turn, samples.onset), example));
    let mut all: Vec<((usize, u64), &T)> = lists.into_iter().flat_map(turns).collect();
    all.sort_by_key(|(turn, _)| *turn);
    all.into_iter().map(|(_, example)| example).collect()
}

//! Stores the answers that `ask` got in live play, and chooses the one that a replay is given. A game reads anything
//! from outside through a named question, as in `ask("width", || screen_width())`, so that a replay sees the same
//! value. A replay at another frame rate asks at other times, and gets the answer that was nearest in time.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use crate::value::{Name, Value, hash_text, mix};

/// When a question is asked. The time locates it in a replay at another frame rate, and the frame number does so in a
/// pause, when time stands still.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[doc(hidden)]
pub struct FrameStart {
    /// The time at which the frame began, in the engine's own ticks.
    pub ticks: i64,
    pub frame: u64,
}

/// What one question was answered in one frame.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[doc(hidden)]
pub struct Answer {
    pub name: Name,
    pub at: FrameStart,
    /// One for each time that it was asked in the frame, or a single one if they were all equal.
    pub values: Vec<Value>,
    /// Whether it equals the previous answer. No more are then recorded until it changes, so a window's size is
    /// recorded only twice.
    pub is_steady: bool,
}

/// The answers that one copy of a game knows. Clones share their memory.
#[derive(Clone, Default)]
#[doc(hidden)]
pub struct Answers {
    /// Each question's answers in order. That is only the latest, unless a whole recording has been
    /// [foreseen](Self::foresee).
    recorded: Arc<BTreeMap<Name, Vec<Answer>>>,
    /// Answers to questions that live play never asked. All copies of the game share them, so that their replays agree.
    improvised: Arc<Mutex<BTreeMap<Name, Vec<Value>>>>,
    /// If set, a question that looks random gets a pick of its recorded answers, seeded by this. That lets a check try
    /// the same input with other luck.
    salt: Option<u64>,
}

impl Answers {
    /// Makes `answer` the current one for its question, when a replay reaches it in the recording.
    pub fn learn(&mut self, answer: &Answer) {
        let is_foreseen = self.recorded.get(&answer.name).is_some_and(|known| {
            known.binary_search_by_key(&answer.at, |known| known.at).is_ok_and(|index| known[index] == *answer)
        });
        if !is_foreseen {
            Arc::make_mut(&mut self.recorded).insert(answer.name.clone(), vec![answer.clone()]);
        }
    }

    /// Loads answers ahead of their frames, since at another frame rate a question may be asked sooner.
    pub fn preload<'a>(&mut self, answers: impl IntoIterator<Item = &'a Answer>) {
        for answer in answers {
            let known = Arc::make_mut(&mut self.recorded).entry(answer.name.clone()).or_default();
            match known.binary_search_by_key(&answer.at, |known| known.at) {
                Ok(index) => known[index] = answer.clone(),
                Err(index) => known.insert(index, answer.clone()),
            }
        }
    }

    /// Each question's latest answer up to `frame`, which is what a save needs.
    pub fn latest(&self, frame: u64) -> Vec<Answer> {
        let latest = |known: &Vec<Answer>| known.iter().rfind(|answer| answer.at.frame <= frame).cloned();
        self.recorded.values().filter_map(latest).collect()
    }

    /// Stores the answers that one question got in a live frame. Returns them if they have to be recorded.
    pub(super) fn note(&mut self, name: Name, at: FrameStart, mut values: Vec<Value>) -> Option<Answer> {
        if values.iter().all(|value| *value == values[0]) {
            values.truncate(1);
        }
        let same = self.recorded.get(&name).and_then(|known| known.last()).filter(|last| last.values == values);
        if same.is_some_and(|last| last.is_steady) {
            return None;
        }
        let answer = Answer { name, at, is_steady: same.is_some(), values };
        self.learn(&answer);
        Some(answer)
    }

    /// From now on, random answers come in another order.
    pub fn reseed(&mut self, salt: u64) {
        self.salt = Some(salt);
    }

    /// Whether the recorded answers to a question look random. Random numbers turn from rising to falling, or back, two
    /// times in three. A clock never does, and a window's size or a pointer seldom.
    pub(super) fn is_random(&self, name: &str) -> bool {
        /// Fewer answers than these say nothing, and more are not needed.
        const SAMPLE: std::ops::RangeInclusive<usize> = 6..=32;
        /// A short run of random numbers may turn far less often than the average, so one turn in this many is enough.
        const ANSWERS_PER_TURN: usize = 4;
        let known = self.recorded.get(name).into_iter().flatten().filter_map(|answer| answer.values.first());
        let number = |value: &Value| value.number().or_else(|| value.child(0)?.number());
        let numbers: Vec<f64> = known.take(*SAMPLE.end()).filter_map(number).collect();
        let turns = numbers.array_windows().filter(|[a, b, c]| (b - a) * (c - b) < 0.0).count();
        SAMPLE.contains(&numbers.len()) && ANSWERS_PER_TURN * turns >= numbers.len()
    }

    /// The answer for the `nth` time, from 0, that a replay asks `name` in a frame. `None` if there is none yet.
    pub(super) fn find(&self, name: &str, now: FrameStart, nth: usize) -> Option<Value> {
        let Some(known) = self.recorded.get(name) else { return self.improvised().get(name)?.get(nth).cloned() };
        if let Some(salt) = self.salt.filter(|_| self.is_random(name)) {
            let pick = mix(mix(mix(salt, hash_text(name)), now.frame), nth as u64) as usize;
            let values = &known.get(pick % known.len())?.values;
            return values.get(nth.checked_rem(values.len())?).cloned();
        }
        let (earlier, later) = known.split_at(known.partition_point(|answer| answer.at <= now));
        let distance = |answer: &Answer| answer.at.ticks.abs_diff(now.ticks);
        let answer = match (earlier.last(), later.first()) {
            // A steady answer may have been given in any frame up to the next, and any other only in its own.
            (Some(last), Some(next)) if !last.is_steady && distance(next) < distance(last) => next,
            (last, next) => last.or(next)?,
        };
        answer.values.get(nth.checked_rem(answer.values.len())?).cloned()
    }

    /// Keeps `value` for every replay that asks the same. Returns what is kept, since another may have come first.
    pub(super) fn improvise(&self, name: &str, nth: usize, value: Value) -> Value {
        let mut improvised = self.improvised();
        let values = improvised.entry(name.into()).or_default();
        if values.len() <= nth {
            values.resize(nth + 1, value);
        }
        values[nth].clone()
    }

    fn improvised(&self) -> MutexGuard<'_, BTreeMap<Name, Vec<Value>>> {
        self.improvised.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(frame: u64) -> FrameStart {
        FrameStart { ticks: 10 * frame as i64, frame }
    }

    /// What is recorded of a question that gets these answers in these frames.
    fn recorded(asked: &[(u64, i64)]) -> Vec<Answer> {
        let mut live = Answers::default();
        asked.iter().filter_map(|(frame, value)| live.note("q".into(), at(*frame), vec![Value::Int(*value)])).collect()
    }

    fn foreseen(asked: &[(u64, i64)]) -> Answers {
        let mut answers = Answers::default();
        answers.preload(&recorded(asked));
        answers
    }

    #[test]
    fn an_answer_that_stays_the_same_is_recorded_twice() {
        let asked: Vec<(u64, i64)> = (1..1000).map(|frame| (frame, 800)).collect();
        assert_eq!(recorded(&asked).len(), 2);
    }

    #[test]
    fn the_same_frames_get_the_same_answers() {
        let asked = [(1, 5), (2, 5), (3, 5), (90, 5), (91, 6), (95, 7), (96, 5), (200, 5), (201, 5), (202, 9)];
        let answers = foreseen(&asked);
        for (frame, value) in asked {
            assert_eq!(answers.find("q", at(frame), 0), Some(Value::Int(value)), "frame {frame}");
        }
    }

    #[test]
    fn a_question_that_comes_a_little_early_gets_the_answer_that_it_got() {
        let answers = foreseen(&[(50, 1), (100, 2), (150, 3)]);
        let found = [48, 52, 98, 103, 149].map(|frame| answers.find("q", at(frame), 0));
        assert_eq!(found, [1, 1, 2, 2, 3].map(|value| Some(Value::Int(value))));
    }
}

//! `ask`, through which a game reads a clock, a file or the window's size, so that a replay sees the same value as live
//! play did. The engine holds an `Asking` guard while it runs a frame. That sets a thread-local, which tells `ask`
//! whether to record answers or to take them from a recording.

use std::cell::RefCell;
use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::answers::{Answer, Answers, FrameStart};
use crate::value::{Name, Value, from_value, to_value};

enum AskingState {
    /// Holds this frame's answers so far, by question.
    Live(BTreeMap<Name, Vec<Value>>),
    Replay {
        answers: Answers,
        start: FrameStart,
        /// For each question, how often it has been asked in this frame, minus one.
        last_index: BTreeMap<Name, usize>,
    },
}

thread_local! {
    /// `None` between frames. `ask` is a free function, so that any helper can call it, and cannot be handed this.
    static FRAME: RefCell<Option<AskingState>> = const { RefCell::new(None) };
}

/// Says how `ask` is answered on this thread, until it is dropped.
#[doc(hidden)]
pub struct Asking {
    /// The state to restore on drop, since game code may run another game inside a frame.
    outer: Option<AskingState>,
}

impl Asking {
    /// Questions go to the world outside, and their answers are kept for [`Self::finish`].
    #[inline]
    pub fn live() -> Self {
        Self { outer: FRAME.replace(Some(AskingState::Live(BTreeMap::new()))) }
    }

    /// Questions get the answers that fit the frame which begins at `start`.
    pub fn replay(answers: &Answers, start: FrameStart) -> Self {
        let frame = AskingState::Replay { answers: answers.clone(), start, last_index: BTreeMap::new() };
        Self { outer: FRAME.replace(Some(frame)) }
    }

    /// Ends a live frame that began at `start`. Adds its answers to `answers`, and returns those to be recorded.
    #[inline]
    pub fn finish(self, answers: &mut Answers, start: FrameStart) -> Vec<Answer> {
        match FRAME.take() {
            Some(AskingState::Live(asked)) if !asked.is_empty() => {
                asked.into_iter().filter_map(|(name, values)| answers.note(name, start, values)).collect()
            }
            _ => Vec::new(),
        }
    }
}

impl Drop for Asking {
    #[inline]
    fn drop(&mut self) {
        // A thread that is ending has no more questions.
        let _ = FRAME.try_with(|frame| frame.replace(self.outer.take()));
    }
}

/// Reads something from outside the game, in a way that replays: the window's size, a clock, a save, or an engine's
/// random numbers.
///
/// Live play runs `question` and records its answer. A replay gets that answer, and does not run it.
///
/// ```
/// # fn screen_width() -> f32 { 800.0 }
/// let width = tickscope::ask("width", || screen_width());
/// # assert_eq!(width, 800.0);
/// ```
///
/// Give each question its own `name`. One that is asked several times in a frame gets its answers in turn, and at
/// another frame rate it gets those that were given nearest in game time. If live play never asked it, as when a scene
/// is checked, then `question` is run in the replay, and every frame keeps that first answer.
///
/// # Panics
/// In a replay, if the recorded answer is not a `T`. That fails the frame, and never happens in live play.
#[track_caller]
pub fn ask<T: Serialize + DeserializeOwned>(name: &str, question: impl FnOnce() -> T) -> T {
    // The frame's state is taken out until this returns. A replay does not run `question`, so an `ask` nested in it
    // must not be recorded.
    let mut aside = Asking { outer: FRAME.take() };
    match &mut aside.outer {
        None => question(),
        Some(AskingState::Live(asked)) => {
            let answer = question();
            // Live play goes on even with an answer that serde cannot write. Its replay then fails, and says why.
            asked.entry(name.into()).or_default().push(to_value(&answer).unwrap_or_default());
            answer
        }
        Some(AskingState::Replay { answers, start, last_index }) => {
            let nth = *last_index.entry(name.into()).and_modify(|index| *index += 1).or_default();
            let improvise = || answers.improvise(name, nth, to_value(&question()).unwrap_or_default());
            let value = answers.find(name, *start, nth).unwrap_or_else(improvise);
            match from_value(&value) {
                Ok(answer) => answer,
                Err(mismatch) => {
                    panic!("the recorded answer to `ask(\"{name}\", ..)` does not fit its type: {mismatch}")
                }
            }
        }
    }
}

/// How many random answers the running replay of a frame has been given so far.
pub fn random_answers_given() -> u32 {
    FRAME.with_borrow(|frame| match frame {
        Some(AskingState::Replay { answers, last_index, .. }) => {
            last_index.iter().filter(|(name, _)| answers.is_random(name)).map(|(_, last)| *last as u32 + 1).sum()
        }
        _ => 0,
    })
}

//! Guesses what the fields of a game's input struct mean, for a game that passes tickscope one such struct per frame.
//!
//! The types do not say whether a `bool` is a key that is held or one that was just pressed, or whether a number is a
//! position or a *movement* since the last frame, such as a mouse delta. It matters at another frame rate: when two
//! frames become one, their mouse deltas must be added up, but their mouse positions must not. It also matters to the
//! bot, which plays with random input. So this goes by the recorded values, and by the fields' names. A `bool` field is
//! called a *button* here, and a number an *axis*.

use std::collections::BTreeMap;

use super::Journal;
use crate::scene::Edit;
use crate::sim::{Action, InputLayout};
use crate::value::Name;

/// The words in the name of a number that say that it is a movement since the last frame.
const MOVEMENT_WORDS: [&str; 7] = ["delta", "motion", "moved", "rel", "relative", "scroll", "wheel"];
/// These mean a movement only beside a pointer word, or with values that no stick gives. Just as often, they name a
/// direction from the keys.
const DIFFERENCE_WORDS: [&str; 3] = ["dx", "dy", "dz"];
/// The words in the name of a number that say that it is a stick or a direction.
const STICK_WORDS: [&str; 9] =
    ["stick", "axis", "move", "steer", "throttle", "dir", "direction", "horizontal", "vertical"];
/// The words in the name of a button that say that it is held. They count only where no recording shows how it is used.
const HELD_WORDS: [&str; 12] =
    ["left", "right", "up", "down", "forward", "back", "backward", "held", "hold", "thrust", "accelerate", "brake"];
/// The words that say the opposite, as in `left_click`.
const PRESS_WORDS: [&str; 6] = ["press", "pressed", "just", "click", "clicked", "released"];
/// The words in the name of a number that say that it belongs to the mouse.
const POINTER_WORDS: [&str; 4] = ["mouse", "pointer", "cursor", "target"];

fn has_a_word(name: &str, words: &[&str]) -> bool {
    name.split(['_', '.']).any(|word| words.contains(&word))
}

/// Whether a button that is pressed after `frame` is released again one frame later.
pub fn is_released_next(journal: &Journal, frame: u64, button: &Name) -> bool {
    let mut actions = journal.edits(frame + 1).iter().filter_map(Edit::action);
    actions.any(|action| matches!(action, Action::Release(released) if released == button))
}

/// What the fields of a game's input are.
#[derive(Clone, Debug, Default)]
pub struct Sampling {
    /// The axes that hold a movement since the last frame. Each has the frames after which it changed, with the new
    /// value.
    movements: BTreeMap<Name, Vec<(u64, f64)>>,
    /// The buttons that a player holds. Any other is true for one frame at a time.
    held: Vec<Name>,
    /// The axes that nothing shows to be a movement or a position. The bot leaves them alone, since a wrong guess would
    /// make correct code look faulty.
    unknown: Vec<Name>,
    /// The enums, options and lists that the recording never has two values of, so that the bot knows none to try.
    pub unseen_choices: Vec<Name>,
}

/// Whether an axis that took these values, each after the given frame, is a movement.
fn is_a_movement(name: &str, changes: &[(u64, f64)]) -> bool {
    /// The range of a stick's largest value: a player pushes it most of the way, and it stops at about 1.
    const STICK: std::ops::RangeInclusive<f64> = 0.5..=1.5;
    let durations =
        || changes.array_windows().filter(|[(_, value), _]| *value != 0.0).map(|[(from, _), (to, _)]| to - from);
    let mostly_lasts_one_frame = durations().filter(|frames| *frames == 1).count() * 2 > durations().count();
    let reach = changes.iter().map(|(_, value)| value.abs()).fold(0.0, f64::max);
    let comes_to_rest = changes.iter().any(|(_, value)| *value == 0.0);
    let is_a_difference = has_a_word(name, &DIFFERENCE_WORDS);
    let goes_beyond_a_stick = reach > 0.0 && !STICK.contains(&reach);
    if has_a_word(name, &MOVEMENT_WORDS)
        || (is_a_difference && (has_a_word(name, &POINTER_WORDS) || goes_beyond_a_stick))
    {
        return true;
    }
    // The name says nothing, so the values decide. A movement returns to 0 and rarely repeats a value. So does a stick,
    // which is ruled out by isolated blips, like a wheel's, or by a largest value that no stick has.
    let comes_in_single_frames =
        changes.array_windows().all(|[(from, a), (to, b)]| *a == 0.0 || (*b, to - from) == (0.0, 1));
    comes_to_rest && mostly_lasts_one_frame && (comes_in_single_frames || goes_beyond_a_stick)
}

impl Sampling {
    /// Classifies the fields in `layout` from the input in `journal`. What the game has declared overrides any guess.
    pub fn of(layout: &InputLayout, journal: &Journal) -> Self {
        let mut axes: BTreeMap<Name, Vec<(u64, f64)>> = layout.names().map(|name| (name.clone(), Vec::new())).collect();
        let mut is_held: BTreeMap<Name, bool> = BTreeMap::new();
        for frame in journal.first()..=journal.last() {
            for action in journal.edits(frame).iter().filter_map(Edit::action) {
                match action {
                    Action::Axis(name, value) if let Some(changes) = axes.get_mut(name) => {
                        changes.push((frame, *value));
                    }
                    // A press at the very end is ignored, since the recording cannot show how long it lasted.
                    Action::Press(name) if frame + 1 < journal.last() => {
                        *is_held.entry(name.clone()).or_default() |= !is_released_next(journal, frame, name);
                    }
                    _ => {}
                }
            }
        }
        // Each value of an enum, an option or a list is recorded as a button that is named `field=value`.
        let values_seen = |name: &Name| is_held.keys().filter(|button| button.starts_with(&format!("{name}="))).count();
        let unseen_choices =
            layout.names().filter(|name| layout.is_a_choice(name) && values_seen(name) < 2).cloned().collect();
        for name in layout.names() {
            is_held.entry(name.clone()).or_insert(has_a_word(name, &HELD_WORDS) && !has_a_word(name, &PRESS_WORDS));
        }
        let is_declared = |names: &[Name], name: &str| names.iter().any(|outer| crate::value::covers(outer, name));
        let is_explained = |name: &Name| {
            [&layout.held, &layout.movements].iter().any(|names| is_declared(names, name))
                || [&MOVEMENT_WORDS[..], &STICK_WORDS, &POINTER_WORDS].iter().any(|words| has_a_word(name, words))
        };
        let unknown = axes.iter().filter(|(name, changes)| changes.is_empty() && !is_explained(name));
        let unknown = unknown.map(|(name, _)| name.clone()).collect();
        axes.retain(|name, changes| {
            is_declared(&layout.movements, name) || (!is_declared(&layout.held, name) && is_a_movement(name, changes))
        });
        is_held.retain(|name, is_held| *is_held || is_declared(&layout.held, name));
        Self { movements: axes, held: is_held.into_keys().collect(), unknown, unseen_choices }
    }

    pub fn is_a_movement(&self, axis: &str) -> bool {
        self.movements.contains_key(axis)
    }

    /// The largest value that the bot may give the movement `axis` in one frame, going by the player's largest. It
    /// stays outside a stick's range, so that the bot's own input is classified as a movement too.
    pub fn reach(&self, axis: &str) -> f64 {
        /// This many pixels per frame are a slow drag of the mouse.
        const PIXELS: f64 = 12.0;
        /// This is less than a player pushes a stick.
        const BELOW_A_STICK: f64 = 0.4;
        let played = self.movements.get(axis).into_iter().flatten().map(|(_, value)| value.abs()).fold(0.0, f64::max);
        if played > 0.0 && played < PIXELS { played.min(BELOW_A_STICK) } else { played.max(PIXELS) }
    }

    pub fn is_unknown(&self, axis: &Name) -> bool {
        self.unknown.contains(axis)
    }

    pub fn is_held(&self, button: &Name) -> bool {
        self.held.contains(button)
    }

    /// For an axis that is a pointer's position, 0 if it is the horizontal one and 1 if it is the vertical.
    pub fn pointer_axis(axis: &str) -> Option<usize> {
        has_a_word(axis, &POINTER_WORDS).then(|| usize::from(axis.ends_with(['y', '1'])))
    }

    /// Each movement, with its value in the frame that follows `frame`.
    pub fn movements_after(&self, frame: u64) -> impl Iterator<Item = (&Name, f64)> {
        self.movements.iter().filter(|(_, changes)| !changes.is_empty()).map(move |(name, changes)| {
            let earlier = &changes[..changes.partition_point(|(after, _)| *after <= frame)];
            (name, earlier.last().map_or(0.0, |(_, value)| *value))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_movement_is_told_from_a_position_a_stick_and_a_direction() {
        let each_frame = |values: &[f64]| (1..).zip(values.iter().copied()).collect::<Vec<(u64, f64)>>();
        assert!(is_a_movement("look", &each_frame(&[3.0, 12.0, 7.0, 0.0])));
        assert!(is_a_movement("look", &each_frame(&[0.01, 0.04, 0.02, 0.0])));
        assert!(is_a_movement("zoom", &each_frame(&[1.0, 0.0, -1.0, 0.0])));
        assert!(is_a_movement("mouse_delta.x", &[(0, 3.0)]));
        assert!(!is_a_movement("mouse.x", &each_frame(&[300.0, 312.0, 319.0])));
        assert!(!is_a_movement("steer", &each_frame(&[0.3, 0.8, 1.0, 0.4, 0.0])));
        assert!(!is_a_movement("dx", &[(5, 1.0), (40, 0.0), (60, -1.0), (90, 0.0)]));
    }
}

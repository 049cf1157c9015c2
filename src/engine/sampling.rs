//! Tells apart the kinds of input in a game that hands over one value of its own type in each frame. Its types do not
//! say whether a `bool` is a key that is held or one that was just pressed, or whether a number is a position or a
//! movement, such as a mouse delta. But each must be treated differently at another frame rate, and by the bot, which
//! plays with random input. So this goes by the journal of what was recorded, and by the fields' names.

use std::collections::BTreeMap;

use super::Journal;
use crate::scene::Edit;
use crate::sim::{Action, InputLayout};
use crate::value::Name;

/// The words in the name of a number that say that it is a movement since the last frame.
const MOVEMENT_WORDS: [&str; 7] = ["delta", "motion", "moved", "rel", "relative", "scroll", "wheel"];
/// These say so only beside a pointer's name, or for values that no stick has. They are as often a direction from the
/// keys.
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

/// Whether a button goes up again right after the one frame that follows `frame`.
pub fn is_released_next(journal: &Journal, frame: u64, button: &Name) -> bool {
    let mut actions = journal.edits(frame + 1).iter().filter_map(Edit::action);
    actions.any(|action| matches!(action, Action::Release(own) if own == button))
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
    /// A player pushes a stick most of the way, and it goes no further than 1.
    const STICK: std::ops::RangeInclusive<f64> = 0.5..=1.5;
    let durations =
        || changes.array_windows().filter(|[(_, value), _]| *value != 0.0).map(|[(from, _), (to, _)]| to - from);
    let is_brief = durations().filter(|frames| *frames == 1).count() * 2 > durations().count();
    let reach = changes.iter().map(|(_, value)| value.abs()).fold(0.0, f64::max);
    let comes_to_rest = changes.iter().any(|(_, value)| *value == 0.0);
    let is_a_difference = has_a_word(name, &DIFFERENCE_WORDS);
    let goes_beyond_a_stick = reach > 0.0 && !STICK.contains(&reach);
    if has_a_word(name, &MOVEMENT_WORDS)
        || (is_a_difference && (has_a_word(name, &POINTER_WORDS) || goes_beyond_a_stick))
    {
        return true;
    }
    let comes_in_single_frames =
        changes.array_windows().all(|[(from, a), (to, b)]| *a == 0.0 || (*b, to - from) == (0.0, 1));
    comes_to_rest && is_brief && (comes_in_single_frames || goes_beyond_a_stick)
}

impl Sampling {
    pub fn of(layout: &InputLayout, journal: &Journal) -> Self {
        let mut axes: BTreeMap<Name, Vec<(u64, f64)>> = layout.names().map(|name| (name.clone(), Vec::new())).collect();
        let mut is_held: BTreeMap<Name, bool> = BTreeMap::new();
        for frame in journal.first()..=journal.last() {
            for action in journal.edits(frame).iter().filter_map(Edit::action) {
                match action {
                    Action::Axis(name, value) if let Some(changes) = axes.get_mut(name) => {
                        changes.push((frame, *value));
                    }
                    Action::Press(name) if frame + 1 < journal.last() => {
                        *is_held.entry(name.clone()).or_default() |= !is_released_next(journal, frame, name);
                    }
                    _ => {}
                }
            }
        }
        let values_seen = |name: &Name| is_held.keys().filter(|button| button.starts_with(&format!("{name}="))).count();
        let unseen_choices =
            layout.names().filter(|name| layout.is_a_choice(name) && values_seen(name) < 2).cloned().collect();
        for name in layout.names() {
            is_held.entry(name.clone()).or_insert(has_a_word(name, &HELD_WORDS) && !has_a_word(name, &PRESS_WORDS));
        }
        let is_declared = |names: &[Name], name: &str| names.iter().any(|own| crate::value::covers(own, name));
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

    /// How far the bot may move a movement in one frame: as far as the player did, or else a few pixels. It stays clear
    /// of a stick's range, so that the bot's own play shows the axis for what it is.
    pub fn reach(&self, axis: &str) -> f64 {
        /// This is a slow drag of the mouse.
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

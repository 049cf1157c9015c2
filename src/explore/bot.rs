//! Generates the input for `check --explore`, in which a bot plays the game to reach code that the recording never ran.
//! The input is random, but like a person's: taps, holds, buttons pressed together, and a stick or a pointer that moves
//! smoothly.
//!
//! A *play* is the input for one run, as a list of (frame, button or axis, new position). A pair such as `[0.3, 1.5]`
//! is a range of seconds from which a time is picked at random.

use std::sync::Arc;

use super::coverage::Controls;
use crate::check::{BotPlay, ControlPosition};
use crate::engine::{Case, Sampling};
use crate::sim::POINTER_AXES;
use crate::value::{Name, mix};

/// The shortest and the longest tap, in seconds. No person taps more briefly, so a game need not cope with that.
const TAP: [f64; 2] = [0.09, 0.2];
/// How far from the origin a pointer may go, even if nothing is drawn as far out as that.
const LEAST_POINTER_REACH: f64 = 10.0;

pub struct Bot {
    /// The state of the random numbers. It starts as the scene's seed, so that plays are repeatable.
    state: u64,
    fps: f64,
    /// The first and the last frame of a play.
    frames: [u64; 2],
    /// If the game passes its input as a struct of its own, what is known of each field: whether a `bool` stays true
    /// while its key is held, and whether a number is a position or one frame's movement, like a mouse delta.
    sampling: Option<Arc<Sampling>>,
}

impl Bot {
    pub fn new(case: &Case) -> Self {
        Self {
            state: case.scene.setup.seed,
            fps: case.start.clock().fps,
            frames: [case.start.frame(), case.last],
            sampling: case.start.sampling(&case.journal),
        }
    }

    /// Whether the bot leaves this axis alone, because it cannot tell whether that is a position or a movement.
    pub fn leaves_alone(&self, axis: &Name) -> bool {
        self.sampling.as_ref().is_some_and(|sampling| sampling.is_unknown(axis))
    }

    /// A random number from `least` up to `most`.
    fn between(&mut self, [least, most]: [f64; 2]) -> f64 {
        self.state = self.state.wrapping_add(1);
        // The top 53 bits of a hash of the counter make a fraction below 1.
        least + (most - least) * (mix(mix(7, self.state), 0) >> 11) as f64 / (1_u64 << 53) as f64
    }

    /// A random index below `count`.
    pub fn below(&mut self, count: usize) -> usize {
        self.between([0.0, count as f64]) as usize
    }

    /// A random length of time within `seconds`, as a number of frames. It is at least 1.
    fn duration(&mut self, seconds: [f64; 2]) -> u64 {
        ((self.between(seconds) * self.fps).ceil() as u64).max(1)
    }

    /// Makes up a play. With a `parent`, it repeats that play until a little after the given frame, and is new from
    /// there.
    pub fn play(&mut self, controls: &Controls, parent: Option<(&BotPlay, u64)>) -> BotPlay {
        let [first, last] = self.frames;
        // At least the last fifth of a play is new.
        let from =
            parent.map_or(first, |(_, frame)| (frame + self.duration([0.0, 0.3])).min(first + (last - first) * 4 / 5));
        let mut inputs: Vec<_> =
            parent.iter().flat_map(|(play, _)| &play.inputs).filter(|input| input.0 < from).cloned().collect();
        // The presses and releases of the last button that had any.
        let mut last_used: Vec<(u64, bool)> = Vec::new();
        for button in &controls.buttons {
            // A field that is true only in the frame of a press is never true for longer, however the key is held.
            let lasts_one_frame = self.sampling.as_ref().is_some_and(|sampling| !sampling.is_held(button));
            let mut free_from = from;
            // A button that the parent's input leaves held down is released first.
            if inputs
                .iter()
                .rfind(|input| input.1 == *button)
                .is_some_and(|input| input.2 == ControlPosition::Button(true))
            {
                let release = from + self.duration(TAP);
                free_from = release + self.duration(TAP);
                inputs.push((
                    if lasts_one_frame { from } else { release },
                    button.clone(),
                    ControlPosition::Button(false),
                ));
            }
            // The button stays idle, copies the last one used, is tapped slowly or quickly, or is held briefly or long.
            let mut events = match self.below(7) {
                0 | 1 => Vec::new(),
                2 if last_used.first().is_some_and(|(frame, _)| *frame >= free_from) => last_used.clone(),
                2 | 3 => self.presses(free_from, TAP, [0.3, 1.5]),
                4 => self.presses(free_from, TAP, [0.1, 0.4]),
                5 => self.presses(free_from, [0.3, 2.0], [0.1, 1.0]),
                _ => self.presses(free_from, [3.0, 6.0], [0.1, 0.6]),
            };
            if lasts_one_frame {
                let presses = events.iter().filter(|(_, down)| *down);
                events = presses.flat_map(|&(frame, _)| [(frame, true), (frame + 1, false)]).collect();
            }
            inputs.extend(events.iter().map(|&(frame, down)| (frame, button.clone(), ControlPosition::Button(down))));
            if !events.is_empty() {
                last_used = events;
            }
        }
        for axis in &controls.axes {
            if self.leaves_alone(axis) {
                continue;
            }
            if let Some(sampling) = self.sampling.clone().filter(|sampling| sampling.is_a_movement(axis)) {
                self.swipe(axis, from, sampling.reach(axis), &mut inputs);
                continue;
            }
            let start_value = inputs.iter().rev().find_map(|(_, control, position)| match position {
                ControlPosition::Axis(value) if control == axis => Some(*value),
                _ => None,
            });
            // A pointer ranges over the area in which things are drawn, and a stick from -1 to 1.
            let pointer = POINTER_AXES.iter().position(|name| axis == name);
            let pointer = pointer.or(self.sampling.as_ref().and(Sampling::pointer_axis(axis)));
            let reach = pointer.map_or(1.0, |nth| f64::from(controls.extent[nth]).max(LEAST_POINTER_REACH));
            self.glide(axis, from, start_value.unwrap_or(0.0), reach, &mut inputs);
        }
        inputs.retain(|(frame, ..)| *frame < last);
        inputs.sort_by_key(|(frame, ..)| *frame);
        BotPlay { first, last, inputs }
    }

    /// Presses and releases one button from `frame` to the end. `held` and `apart` are ranges of seconds.
    fn presses(&mut self, mut frame: u64, held: [f64; 2], apart: [f64; 2]) -> Vec<(u64, bool)> {
        let mut events = Vec::new();
        while frame < self.frames[1] {
            for (seconds, down) in [(apart, true), (held, false)] {
                frame += self.duration(seconds);
                events.push((frame, down));
            }
        }
        events
    }

    /// Moves an axis like a mouse delta, in short bursts of up to `reach` a frame, from `frame` to the end.
    fn swipe(&mut self, axis: &Name, mut frame: u64, reach: f64, inputs: &mut Vec<(u64, Name, ControlPosition)>) {
        while frame < self.frames[1] {
            inputs.push((frame, axis.clone(), ControlPosition::Axis(0.0)));
            frame += self.duration([0.2, 1.0]);
            let speed = self.between([-reach, reach]);
            for _ in 0..self.duration([0.1, 0.5]) {
                inputs.push((frame, axis.clone(), ControlPosition::Axis(speed * self.between([0.5, 1.0]))));
                frame += 1;
            }
        }
    }

    /// Moves an axis from `value` to one random target after another, within `reach` of 0, from `frame` to the end.
    fn glide(
        &mut self,
        axis: &Name,
        mut frame: u64,
        mut value: f64,
        reach: f64,
        inputs: &mut Vec<(u64, Name, ControlPosition)>,
    ) {
        while frame < self.frames[1] {
            frame += self.duration([0.1, 1.0]);
            // The range is too wide on purpose, so that a stick is often pushed all the way.
            let target = self.between([-1.3, 1.3]).clamp(-1.0, 1.0) * reach;
            let steps = self.duration([0.1, 0.5]);
            for left in (1..=steps).rev() {
                frame += 1;
                value = value + (target - value) / left as f64;
                inputs.push((frame, axis.clone(), ControlPosition::Axis((value * 1e3).round() / 1e3)));
            }
        }
    }
}

//! This file makes up the input for the bot's plays, which `explore` runs. It is random, but like a person's: taps,
//! holds, buttons pressed together, and a stick or a pointer that moves smoothly.

use super::coverage::Controls;
use crate::check::{BotPlay, Position};
use crate::engine::Case;
use crate::sim::POINTER_AXES;
use crate::value::{Name, mix};

/// The shortest and the longest tap, in seconds. No person taps more briefly, so a game need not cope with that.
const TAP: [f64; 2] = [0.09, 0.2];

pub struct Bot {
    /// The state of the random numbers. It starts as the scene's seed, so that plays are repeatable.
    state: u64,
    fps: f64,
    /// The first and the last frame of a play.
    frames: [u64; 2],
}

impl Bot {
    pub fn new(case: &Case) -> Self {
        Self { state: case.scene.setup.seed, fps: case.start.clock().fps, frames: [case.start.frame(), case.last] }
    }

    /// A random number from `least` up to `most`.
    fn between(&mut self, [least, most]: [f64; 2]) -> f64 {
        self.state = self.state.wrapping_add(1);
        least + (most - least) * (mix(mix(7, self.state), 0) >> 11) as f64 / (1_u64 << 53) as f64
    }

    /// A random index below `count`.
    pub fn below(&mut self, count: usize) -> usize {
        self.between([0.0, count as f64]) as usize
    }

    /// A random length of time within `seconds`, as a number of frames. It is at least 1.
    fn wait(&mut self, seconds: [f64; 2]) -> u64 {
        ((self.between(seconds) * self.fps).ceil() as u64).max(1)
    }

    /// Makes up a play. With a `parent`, it repeats that play until a little after the given frame, and is new from
    /// there.
    pub fn play(&mut self, controls: &Controls, parent: Option<(&BotPlay, u64)>) -> BotPlay {
        let [first, last] = self.frames;
        let from =
            parent.map_or(first, |(_, frame)| (frame + self.wait([0.0, 0.3])).min(first + (last - first) * 4 / 5));
        let mut inputs: Vec<_> =
            parent.iter().flat_map(|(play, _)| &play.inputs).filter(|input| input.0 < from).cloned().collect();
        let mut others: Vec<(u64, bool)> = Vec::new();
        for button in &controls.buttons {
            let is_down =
                inputs.iter().rfind(|input| input.1 == *button).is_some_and(|input| input.2 == Position::Button(true));
            let release = is_down.then(|| from + self.wait(TAP));
            let free = release.map_or(from, |frame| frame + self.wait(TAP));
            // The button stays idle, copies the last one used, is tapped slowly or quickly, or is held briefly or long.
            let own = match self.below(7) {
                0 | 1 => Vec::new(),
                2 if others.first().is_some_and(|(frame, _)| *frame >= free) => others.clone(),
                2 | 3 => self.presses(free, TAP, [0.3, 1.5]),
                4 => self.presses(free, TAP, [0.1, 0.4]),
                5 => self.presses(free, [0.3, 2.0], [0.1, 1.0]),
                _ => self.presses(free, [3.0, 6.0], [0.1, 0.6]),
            };
            let events = release.map(|frame| (frame, false)).into_iter().chain(own.iter().copied());
            inputs.extend(events.map(|(frame, down)| (frame, button.clone(), Position::Button(down))));
            others = if own.is_empty() { others } else { own };
        }
        for axis in &controls.axes {
            let now = inputs.iter().rev().find_map(|input| {
                if let (true, Position::Axis(value)) = (input.1 == *axis, input.2) { Some(value) } else { None }
            });
            let pointer = POINTER_AXES.iter().position(|own| axis == own);
            let reach = pointer.map_or(1.0, |nth| f64::from(controls.extent[nth]).max(10.0));
            self.glide(axis, from, now.unwrap_or(0.0), reach, &mut inputs);
        }
        inputs.retain(|input| input.0 < last);
        inputs.sort_by_key(|input| input.0);
        BotPlay { first, last, inputs }
    }

    /// Presses and releases one button from `frame` to the end. `held` and `apart` are ranges of seconds.
    fn presses(&mut self, mut frame: u64, held: [f64; 2], apart: [f64; 2]) -> Vec<(u64, bool)> {
        let mut events = Vec::new();
        while frame < self.frames[1] {
            for (wait, down) in [(apart, true), (held, false)] {
                frame += self.wait(wait);
                events.push((frame, down));
            }
        }
        events
    }

    /// Moves an axis from `value` to one random target after another, within `reach` of 0, from `frame` to the end.
    fn glide(
        &mut self,
        axis: &Name,
        mut frame: u64,
        mut value: f64,
        reach: f64,
        inputs: &mut Vec<(u64, Name, Position)>,
    ) {
        while frame < self.frames[1] {
            frame += self.wait([0.1, 1.0]);
            let target = self.between([-1.3, 1.3]).clamp(-1.0, 1.0) * reach;
            let steps = self.wait([0.1, 0.5]);
            for left in (1..=steps).rev() {
                frame += 1;
                value = value + (target - value) / left as f64;
                inputs.push((frame, axis.clone(), Position::Axis((value * 1e3).round() / 1e3)));
            }
        }
    }
}

//! Turns the source locations that Bevy tracks for each write, with `track_location`, into numbers that mean the same
//! in every process of one program. Such a number is a `Line`, and the file and line that it stands for are a `Place`.
//! A trace has very many writes, so it carries only the numbers, and a replay sends each one's place once.

use std::panic::Location;

use bevy_ecs::change_detection::MaybeLocation;
use rustc_hash::FxHashMap;
use tickscope::engine_api::{Line, Place, hash_text, mix};

use crate::libraries;

#[derive(Default)]
pub struct Places {
    /// The lines that have already been added to `unsent`, each with whether it is in the game's own code.
    known: FxHashMap<Line, bool>,
    /// The new lines and their places, which the next frame's reply takes.
    pub unsent: Vec<(Line, Place)>,
}

impl Places {
    /// The number for `location`, or `None` if Bevy does not track locations.
    pub fn line(&mut self, location: MaybeLocation<&Location>) -> Option<Line> {
        let at = location.into_option()?;
        let line = Line::Numbered(mix(hash_text(at.file()), u64::from(at.line()) << 32 | u64::from(at.column())));
        self.known.entry(line).or_insert_with(|| {
            self.unsent.push((line, at.into()));
            !libraries::has_file(at.file())
        });
        Some(line)
    }

    /// Whether `line` is in the user's workspace, and not in Bevy or a library.
    pub fn is_the_games(&self, line: Line) -> bool {
        self.known.get(&line) == Some(&true)
    }
}

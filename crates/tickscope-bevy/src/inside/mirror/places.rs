//! Lines of code, as numbers that mean the same in every process of one program.

use std::panic::Location;

use bevy_ecs::change_detection::MaybeLocation;
use rustc_hash::FxHashSet;
use tickscope::seam::{Line, Place, hash_text, mix};

#[derive(Default)]
pub struct Places {
    told: FxHashSet<Line>,
    /// Those that have been met since it was last taken.
    pub untold: Vec<(Line, Place)>,
}

impl Places {
    pub fn line(&mut self, location: MaybeLocation<&Location>) -> Option<Line> {
        let at = location.into_option()?;
        let line = Line::Numbered(mix(hash_text(at.file()), u64::from(at.line()) << 32 | u64::from(at.column())));
        self.untold.extend(self.told.insert(line).then(|| (line, at.into())));
        Some(line)
    }
}

//! Draws the Script panel's find bar, which Ctrl+F opens. The search ignores ASCII case.

use std::ops::Range;

use egui::{Key, Modifiers, Ui};

use crate::editor::ui::widgets;

#[derive(Default)]
pub struct Find {
    is_open: bool,
    typed: String,
    /// The index of the current match.
    nth: usize,
}

/// The matches of a search, for the code view to highlight.
#[derive(Default)]
pub struct Matches {
    /// The byte range of each match.
    pub all: Vec<Range<usize>>,
    /// The index of the current match.
    pub present: usize,
    /// Whether the current match has just changed, so that the view should scroll to it.
    pub has_moved: bool,
}

impl Find {
    /// Draws the bar if it is open, and returns the matches in `text`.
    pub fn show(&mut self, ui: &mut Ui, text: &str) -> Matches {
        let is_shortcut_pressed = ui.input_mut(|input| input.consume_key(Modifiers::COMMAND, Key::F));
        self.is_open |= is_shortcut_pressed;
        if !self.is_open {
            return Matches::default();
        }
        ui.horizontal(|ui| {
            let field = widgets::text_field(ui, &mut self.typed, "Find", "Find", 180.0);
            let is_entered = widgets::entered(&field);
            let is_shifted = ui.input(|input| input.modifiers.shift);
            if is_shortcut_pressed || is_entered {
                field.request_focus();
            }
            let lower = text.to_ascii_lowercase();
            let wanted = self.typed.to_ascii_lowercase();
            let matches = lower.match_indices(&wanted).filter(|_| !wanted.is_empty());
            let all: Vec<Range<usize>> = matches.map(|(at, found)| at..at + found.len()).collect();
            let back = ui.button("◀").accessible_name("Find the previous").clicked() || (is_entered && is_shifted);
            let forward = ui.button("▶").accessible_name("Find the next").clicked() || (is_entered && !is_shifted);
            let count = all.len().max(1);
            self.nth =
                if field.changed() { 0 } else { (self.nth + count + usize::from(forward) - usize::from(back)) % count };
            let is_escaped = field.lost_focus() && ui.input(|input| input.key_pressed(Key::Escape));
            self.is_open = !(ui.button("×").accessible_name("Stop finding").clicked() || is_escaped);
            if !wanted.is_empty() {
                ui.weak(if all.is_empty() { "Not found".into() } else { format!("{} of {count}", self.nth + 1) });
            }
            Matches { all, present: self.nth, has_moved: back || forward || field.changed() }
        })
        .inner
    }
}

//! Keeps the messages that the Log panel lists: script output, errors in game code, and the editor's own messages. The
//! last of these also pop up as cards (toasts), which disappear after a while.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use egui::{Align2, Color32, Context, Id, Stroke, Ui, vec2};

use super::theme::{self, Palette};
use super::widgets;
use crate::sim::LogLine;
use crate::words;

const MOST_LINES: usize = 5000;
const MOST_CARDS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Note,
    Warning,
    Error,
}

impl Level {
    pub fn color(self, colors: &Palette) -> Color32 {
        [colors.blue, colors.amber, colors.red][self as usize]
    }

    /// How long a card of this level stays on screen.
    fn lifetime(self) -> Duration {
        Duration::from_secs([4, 10, 30][self as usize])
    }
}

/// One line of the log.
pub struct LogEntry {
    pub level: Level,
    /// The game frame that it came from, or `None` for a message of the editor's own.
    pub frame: Option<u64>,
    pub text: String,
}

#[derive(Default)]
pub struct Notices {
    pub log: VecDeque<LogEntry>,
    /// The cards on screen, each with the time at which it expires.
    cards: Vec<(Level, String, Instant)>,
}

impl Notices {
    /// Adds a line to the log without showing a card. A full log drops its oldest line.
    pub fn write(&mut self, level: Level, frame: Option<u64>, text: &str) {
        self.log.drain(..(self.log.len() + 1).saturating_sub(MOST_LINES));
        self.log.push_back(LogEntry { level, frame, text: words::printable(&words::shorten(text, 2000)).into_owned() });
    }

    /// Logs a line that game code printed.
    pub fn write_output(&mut self, line: &LogLine) {
        self.write(Level::Note, Some(line.frame), &format!("{}: {}", line.from, line.text));
    }

    /// Shows a card and logs its text, unless the same text is already showing. It replaces any card of level `Note`.
    pub fn tell(&mut self, level: Level, text: &str) {
        let text = widgets::sentence(&words::shorten(text, 600));
        if self.cards.iter().all(|(_, other, _)| *other != text) {
            self.write(level, None, &text);
        }
        self.cards.retain(|(old_level, old_text, _)| *old_text != text && *old_level != Level::Note);
        self.cards.drain(..(self.cards.len() + 1).saturating_sub(MOST_CARDS));
        self.cards.push((level, text, Instant::now() + level.lifetime()));
    }

    /// Removes the cards whose text begins with `start`, for when that message is no longer true.
    pub fn withdraw(&mut self, start: &str) {
        self.cards.retain(|(_, text, _)| !text.starts_with(start));
    }

    /// Draws the cards above and to the left of `corner`, and drops those that have expired or are dismissed.
    pub fn show(&mut self, ctx: &Context, corner: egui::Pos2) {
        self.cards.retain(|(.., until)| *until > Instant::now());
        let Some(soonest) = self.cards.iter().map(|(.., until)| *until).min() else { return };
        ctx.request_repaint_after(soonest.saturating_duration_since(Instant::now()));
        let area = egui::Area::new(Id::unique("notices")).anchor(Align2::RIGHT_BOTTOM, corner - ctx.content_rect().max);
        area.show(ctx, |ui| self.cards.retain(|(level, text, _)| !card(ui, *level, 364.0, |ui| dismissible(ui, text))));
    }
}

/// Draws a card's text beside a button. Returns whether the user has dismissed it with that.
fn dismissible(ui: &mut Ui, text: &str) -> bool {
    let line = ui.horizontal_top(|ui| {
        ui.allocate_ui(vec2(ui.available_width() - 30.0, 0.0), |ui| {
            ui.set_min_width(ui.available_width());
            ui.add(egui::Label::new(widgets::prose(text, &theme::BODY, Palette::of(ui).text)).wrap());
        });
        ui.small_button("×").accessible_name("Dismiss").clicked()
    });
    line.inner
}

/// Draws `contents` in a box in the colour of `level`.
pub fn card<T>(ui: &mut Ui, level: Level, width: f32, contents: impl FnOnce(&mut Ui) -> T) -> T {
    let colors = Palette::of(ui);
    let frame = egui::Frame::popup(ui.style()).inner_margin(9);
    let color = level.color(colors);
    let shown = frame.fill(colors.tint(color)).stroke(Stroke::new(1.0, color)).show(ui, |ui| {
        ui.set_width(width);
        contents(ui)
    });
    shown.inner
}

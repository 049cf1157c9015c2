//! Messages: the log that keeps them, and the cards that show the editor's own for a while.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use egui::{Align2, Color32, Context, Id, Stroke, Ui, vec2};

use super::browser::Purpose;
use super::desk::{Action, Desk};
use super::layout::Pane;
use super::theme::{self, Palette};
use super::widgets;
use crate::debugger::{Command, Direction, Unit};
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

    fn lifetime(self) -> Duration {
        Duration::from_secs([4, 10, 30][self as usize])
    }
}

pub struct Line {
    pub level: Level,
    /// `None` for a message of the editor's own.
    pub frame: Option<u64>,
    pub text: String,
}

#[derive(Default)]
pub struct Notices {
    pub log: VecDeque<Line>,
    cards: Vec<(Level, String, Instant)>,
}

impl Notices {
    pub fn write(&mut self, level: Level, frame: Option<u64>, text: &str) {
        self.log.drain(..(self.log.len() + 1).saturating_sub(MOST_LINES));
        self.log.push_back(Line { level, frame, text: words::printable(&words::shorten(text, 2000)).into_owned() });
    }

    pub fn write_output(&mut self, line: &LogLine) {
        self.write(Level::Note, Some(line.frame), &format!("{}: {}", line.from, line.text));
    }

    /// Shows a card, and keeps its text in the log.
    pub fn tell(&mut self, level: Level, text: &str) {
        let text = widgets::sentence(&words::shorten(text, 600));
        if self.cards.iter().all(|(_, other, _)| *other != text) {
            self.write(level, None, &text);
        }
        self.cards.retain(|(own, other, _)| *other != text && *own != Level::Note);
        self.cards.drain(..(self.cards.len() + 1).saturating_sub(MOST_CARDS));
        self.cards.push((level, text, Instant::now() + level.lifetime()));
    }

    pub fn show(&mut self, ctx: &Context) {
        self.cards.retain(|(.., until)| *until > Instant::now());
        let Some(soonest) = self.cards.iter().map(|(.., until)| *until).min() else { return };
        ctx.request_repaint_after(soonest.saturating_duration_since(Instant::now()));
        egui::Area::new(Id::unique("notices")).anchor(Align2::RIGHT_BOTTOM, vec2(-12.0, -12.0)).show(ctx, |ui| {
            self.cards.retain(|(level, text, _)| {
                !card(ui, *level, 364.0, |ui| {
                    let line = ui.horizontal_top(|ui| {
                        ui.allocate_ui(vec2(ui.available_width() - 30.0, 0.0), |ui| {
                            ui.set_min_width(ui.available_width());
                            ui.add(egui::Label::new(widgets::prose(text, &theme::BODY, Palette::of(ui).text)).wrap());
                        });
                        ui.small_button("×").accessible_name("Dismiss").clicked()
                    });
                    line.inner
                })
            });
        });
    }
}

fn card<T>(ui: &mut Ui, level: Level, width: f32, contents: impl FnOnce(&mut Ui) -> T) -> T {
    let (colors, frame) = (Palette::of(ui), egui::Frame::popup(ui.style()).inner_margin(9));
    let color = level.color(colors);
    let shown = frame.fill(colors.tint(color)).stroke(Stroke::new(1.0, color)).show(ui, |ui| {
        ui.set_width(width);
        contents(ui)
    });
    shown.inner
}

/// Says why the game does not go on, for as long as that lasts.
pub fn show_trouble(ctx: &Context, desk: &mut Desk) {
    let (stuck, fault) = (desk.debugger.stuck(), desk.snapshot.fault.as_ref());
    let message = match (stuck, fault) {
        (Some(call), _) => {
            let who = match (call.entity.as_str(), call.task.as_str()) {
                ("", task) => format!("the task `{task}`"),
                (entity, "") => format!("draw of `{entity}`"),
                (entity, task) => format!("`{entity}`, in the task `{task}`,"),
            };
            let seconds = call.since.elapsed().as_secs();
            format!("The game is stuck: {who} has not returned for {seconds} s.")
        }
        (None, Some(fault)) => format!("Paused before a frame that fails. {fault}"),
        (None, None) => return,
    };
    egui::Area::new(Id::unique("trouble")).anchor(Align2::CENTER_BOTTOM, vec2(0.0, -12.0)).show(ctx, |ui| {
        card(ui, Level::Error, 440.0, |ui| {
            ui.label(widgets::prose(&message, &theme::BODY, Palette::of(ui).text));
            ui.horizontal(|ui| {
                if stuck.is_none() && ui.button("Step into it").clicked() {
                    desk.send(Command::Step(Unit::Call, Direction::Forward));
                }
                if let Some(kind) = super::panels::failing_script(desk.snapshot)
                    && ui.button("Show the line").clicked()
                {
                    desk.focus.script = Some(kind);
                    desk.act(Action::Reveal(Pane::Script));
                }
                if ui.button("Save recording…").clicked() {
                    desk.act(Action::Browse(Purpose::SaveRecording));
                }
                if ui.button("Start again").clicked() {
                    desk.act(Action::Restart);
                }
            });
        });
    });
}

//! The Log panel lists script output, errors in game code and the editor's messages, with a filter. A click on a line
//! goes to the frame that it came from.

use egui::{Align2, ScrollArea, Ui, pos2};

use super::context::AppContext;
use crate::debugger::{Command, Moment};
use crate::editor::ui::{Level, Palette, ROW, notices, paint, theme, widgets};
use crate::words;

#[derive(Default)]
pub struct LogPanel {
    filter: String,
}

impl LogPanel {
    pub fn show(&mut self, ui: &mut Ui, app: &mut AppContext) {
        if app.notices.log.is_empty() {
            return widgets::placeholder(ui, "What scripts print, and any fault, is listed here with its frame.");
        }
        widgets::text_field(ui, &mut self.filter, "Filter the log", "Filter", f32::INFINITY);
        let wanted = self.filter.trim().to_lowercase();
        let passes = |line: &&notices::LogEntry| wanted.is_empty() || line.text.to_lowercase().contains(&wanted);
        let lines: Vec<_> = app.notices.log.iter().filter(passes).collect();
        let colors = Palette::of(ui);
        ui.spacing_mut().item_spacing.y = 0.0;
        ScrollArea::vertical().auto_shrink(false).stick_to_bottom(true).show_rows(ui, ROW, lines.len(), |ui, rows| {
            for index in rows {
                let line = lines[index];
                let row = widgets::row(ui, index, &line.text, false);
                let left = row.rect.left() + 52.0;
                let y = row.rect.center().y;
                let ink = if line.level == Level::Note { colors.text } else { line.level.color(colors) };
                let text = words::one_line(&line.text);
                let width = row.rect.width() - 62.0;
                paint::left(ui.painter(), pos2(left + 10.0, y), &text, (theme::MONO, ink), width);
                let row = row.on_hover_text(&line.text);
                if let Some(frame) = line.frame {
                    ui.painter().text(pos2(left, y), Align2::RIGHT_CENTER, frame, theme::MONO, colors.weak);
                    app.on_click(&row, Command::Seek(Moment::end_of(frame)));
                }
            }
        });
    }
}

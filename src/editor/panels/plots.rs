//! Numeric fields over the whole history, with the ghost's beside them.

use egui::{Key, RichText, TextEdit, Ui};
use egui_plot::{Line, LineStyle, VLine};

use crate::debugger::{Command, Field, Moment};
use crate::editor::desk::Desk;
use crate::editor::theme::Palette;
use crate::editor::widgets;

#[derive(Default)]
pub struct Plots {
    typed: String,
}

impl Plots {
    pub fn show(&mut self, ui: &mut Ui, desk: &mut Desk) {
        let colors = Palette::of(ui);
        ui.horizontal_wrapped(|ui| {
            let field =
                ui.add(TextEdit::singleline(&mut self.typed).hint_text("Add, as player.x").desired_width(120.0));
            if field.accessible_name("Field to plot").lost_focus() && ui.input(|input| input.key_pressed(Key::Enter)) {
                let field = Field::parse(&std::mem::take(&mut self.typed));
                if !field.owner.is_empty() && !desk.focus.plots.contains(&field) {
                    desk.focus.plots.push(field);
                }
            }
            for (index, field) in desk.focus.plots.clone().iter().enumerate() {
                let plot = desk.snapshot.plots.iter().find(|plot| plot.field == *field);
                let missing =
                    plot.is_some_and(|plot| !desk.snapshot.incomplete && plot.points.iter().all(|[_, y]| y.is_nan()));
                let label = RichText::new(format!("{field}{}  ×", if missing { " (no such number)" } else { "" }));
                if ui
                    .button(label.color(colors.series(index)))
                    .accessible_name(format!("Stop plotting {field}"))
                    .clicked()
                {
                    desk.toggle_plot(field);
                }
            }
            if desk.snapshot.ghost.is_some() {
                ui.weak("Dashed: the other outcome");
            }
        });
        desk.view.plots.clone_from(&desk.focus.plots);
        if desk.focus.plots.is_empty() {
            return widgets::placeholder(
                ui,
                "Click 📈 beside a number in the inspector. Its whole past is plotted too.",
            );
        }
        let snapshot = desk.snapshot;
        let shown = widgets::plot(ui, "fields").allow_scroll(true).show(ui, |plot| {
            for (index, own) in snapshot.plots.iter().enumerate() {
                let (name, color) = (own.field.to_string(), colors.series(index));
                for piece in pieces(&own.ghost) {
                    let line = Line::new(format!("{name}, the other outcome"), piece).style(LineStyle::dashed_dense());
                    plot.line(line.color(color.gamma_multiply(0.75)));
                }
                pieces(&own.points).for_each(|piece| plot.line(Line::new(&name, piece).color(color).width(1.6)));
            }
            plot.vline(VLine::new("now", snapshot.moment.shown_frame() as f64).color(colors.amber));
            plot.pointer_coordinate()
        });
        if let Some(at) = shown.inner.filter(|_| shown.response.clicked()) {
            desk.send(Command::Seek(Moment::end_of((at.x.round() as u64).min(desk.debugger.history().last()))));
        }
        shown.response.accessible_name("Plot of fields");
    }
}

/// A line breaks where its field is missing, or is too large for the screen's arithmetic.
pub fn pieces(points: &[[f64; 2]]) -> impl Iterator<Item = Vec<[f64; 2]>> {
    points.split(|[_, y]| y.is_nan() || y.abs() > 1e30).filter(|piece| !piece.is_empty()).map(<[_]>::to_vec)
}

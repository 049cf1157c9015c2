//! Numeric fields over the whole history, with the ghost's beside them.

use egui::{RichText, TextEdit, Ui};
use egui_plot::{Line, LineStyle, VLine};

use super::context::AppContext;
use super::plotting::{pieces, plot};
use crate::debugger::Field;
use crate::editor::model::Action;
use crate::editor::ui::{Palette, widgets};

#[derive(Default)]
pub struct Plots {
    typed: String,
}

impl Plots {
    pub fn show(&mut self, ui: &mut Ui, app: &mut AppContext) {
        let colors = Palette::of(ui);
        ui.horizontal_wrapped(|ui| {
            let field =
                ui.add(TextEdit::singleline(&mut self.typed).hint_text("Add, as player.x").desired_width(120.0));
            if widgets::entered(&field.accessible_name("Field to plot")) {
                let field = Field::parse(&std::mem::take(&mut self.typed));
                if !field.owner.is_empty() && !app.focus.plots.contains(&field) {
                    app.focus.plots.push(field);
                }
            }
            for (index, field) in app.focus.plots.clone().iter().enumerate() {
                let plot = app.snapshot.plots.iter().find(|plot| plot.field == *field);
                let missing =
                    plot.is_some_and(|plot| !app.snapshot.incomplete && plot.points.iter().all(|[_, y]| y.is_nan()));
                let title = app.snapshot.field_title(field);
                let label = RichText::new(format!("{title}{}  ×", if missing { " (no such number)" } else { "" }));
                if ui
                    .button(label.color(colors.series(index)))
                    .accessible_name(format!("Stop plotting {title}"))
                    .clicked()
                {
                    app.toggle_plot(field);
                }
            }
            if app.snapshot.ghost.is_some() {
                ui.weak("Dashed: the other outcome");
            }
        });
        app.view.plots.clone_from(&app.focus.plots);
        if app.focus.plots.is_empty() {
            return widgets::placeholder(
                ui,
                "Click 📈 beside a number in the inspector. Its whole past is plotted too.",
            );
        }
        let snapshot = app.snapshot;
        let mut values = snapshot
            .plots
            .iter()
            .flat_map(|own| own.points.iter().chain(&own.ghost))
            .map(|[_, y]| *y)
            .filter(|y| y.is_finite());
        // Left to itself, the plot gives a level line as much height as it has width.
        let level = values.next().filter(|first| values.all(|y| y == *first));
        let around = level.into_iter().flat_map(|y| [y - 1.0, y + 1.0]);
        let shown = around.fold(plot(ui, "fields"), egui_plot::Plot::include_y).allow_scroll(true).show(ui, |plot| {
            for (index, own) in snapshot.plots.iter().enumerate() {
                let (name, color) = (snapshot.field_title(&own.field), colors.series(index));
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
            app.act(Action::GoToFrame(at.x.round() as u64));
        }
        shown.response.accessible_name("Plot of fields");
    }
}

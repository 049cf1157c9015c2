//! The Plots panel graphs fields and expressions over the whole history. If a second run (the ghost) is being compared,
//! its values are drawn as dashed lines.

use egui::{RichText, Ui};
use egui_plot::{Line, LineStyle, VLine};

use super::context::AppContext;
use super::plotting::{pieces, plot, show_values, value_at};
use crate::debugger::Query;
use crate::editor::model::UiAction;
use crate::editor::ui::{Palette, widgets};

#[derive(Default)]
pub struct PlotsPanel {
    typed: String,
}

impl PlotsPanel {
    /// Draws the field that adds a plot, a button that removes each one, and notes about the ghost.
    fn legend(&mut self, ui: &mut Ui, app: &mut AppContext) {
        let colors = Palette::of(ui);
        let field = widgets::text_field(ui, &mut self.typed, "Field to plot", "Add, as player.x - camera.x", 190.0);
        if widgets::entered(&field) {
            let query = Query(std::mem::take(&mut self.typed).trim().into());
            if !query.0.is_empty() && !app.focus.plots.contains(&query) {
                app.focus.plots.push(query);
            }
        }
        for (index, query) in app.focus.plots.clone().into_iter().enumerate() {
            let plot = app.snapshot.panels.plots.iter().find(|plot| plot.query == query);
            let missing =
                plot.is_some_and(|plot| !app.snapshot.status.incomplete && plot.points.iter().all(|[_, y]| y.is_nan()));
            let remark = if missing {
                " (no such number)"
            } else if query.is_plural() {
                " (mean and range)"
            } else {
                ""
            };
            let title = app.snapshot.query_title(&query);
            let label = RichText::new(format!("{title}{remark}  ×")).color(colors.series(index));
            if ui.button(label).accessible_name(format!("Stop plotting {title}")).clicked() {
                app.toggle_plot(query);
            }
        }
        if let Some(ghost) = app.ghost() {
            ui.weak(format!("Dashed: {}", ghost.label));
        }
        if let Some(frame) = app.snapshot.paces_diverge_at().map(|at| at.ceil() as u64)
            && ui.link(RichText::new(format!("First difference: frame {frame}")).color(colors.red)).clicked()
        {
            app.act(UiAction::GoToFrame(frame));
        }
    }

    pub fn show(&mut self, ui: &mut Ui, app: &mut AppContext) {
        ui.horizontal_wrapped(|ui| self.legend(ui, app));
        app.view.plots.clone_from(&app.focus.plots);
        if app.focus.plots.is_empty() {
            let hint = "Click 📈 beside a number in the inspector. Its whole past is plotted too.";
            return widgets::placeholder(ui, hint);
        }
        let snapshot = app.snapshot;
        let colors = Palette::of(ui);
        let plots = &snapshot.panels.plots;
        let points =
            plots.iter().flat_map(|data| data.points.iter().chain(&data.ghost).chain(data.bounds.iter().flatten()));
        let mut values = points.map(|[_, y]| *y).filter(|y| y.is_finite());
        // For a constant value, `egui_plot` would make the y range as large as the x range, so it is set to ±1.
        let constant = values.next().filter(|first| values.all(|y| y == *first));
        let around = constant.into_iter().flat_map(|y| [y - 1.0, y + 1.0]);
        let other = snapshot.viewport.ghost.as_ref().map_or("", |ghost| &ghost.label);
        let mut lines = Vec::new();
        for (index, data) in plots.iter().enumerate() {
            let name = snapshot.query_title(&data.query);
            let color = colors.series(index);
            lines.push((name.clone(), color, LineStyle::Solid, &data.points));
            lines.push((format!("{name} {other}"), color.gamma_multiply(0.75), LineStyle::dashed_dense(), &data.ghost));
            // A query over many entities, such as `Enemy*.x`, is plotted as its mean, with its range in fainter lines.
            for (end, points) in ["lowest", "highest"].into_iter().zip(&data.bounds) {
                lines.push((format!("{name}, {end}"), color.gamma_multiply(0.5), LineStyle::Solid, points));
            }
        }
        let shown = around.fold(plot(ui, "fields"), egui_plot::Plot::include_y).allow_scroll(true).show(ui, |plot| {
            for (name, color, style, points) in &lines {
                pieces(points)
                    .for_each(|piece| plot.line(Line::new(name, piece).color(*color).style(*style).width(1.5)));
            }
            if let Some(at) = snapshot.paces_diverge_at() {
                plot.vline(VLine::new("first difference", at).color(colors.red));
            }
            plot.vline(VLine::new("now", snapshot.frame() as f64).color(colors.amber));
            plot.pointer_coordinate()
        });
        if let Some(frame) = shown.inner.map(|at| at.x.round().max(0.0)) {
            let values = lines.into_iter().map(|(name, color, _, points)| (name, color, value_at(points, frame)));
            show_values(&shown.response, &format!("Frame {frame}"), values);
            app.on_click(&shown.response, UiAction::GoToFrame(frame as u64));
        }
        shown.response.accessible_name("Plot of fields");
    }
}

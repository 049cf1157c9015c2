//! The last frames' dts, each task's cost, and fixed steps and tier firings.

use std::time::Duration;

use egui::{Color32, RichText, ScrollArea, Ui};
use egui_plot::{Line, Points, VLine};

use super::context::AppContext;
use super::plotting::{legend_entry, plot};
use crate::debugger::FrameRecord;
use crate::editor::model::Action;
use crate::editor::ui::{Palette, theme, widgets};
use crate::sim::seconds;
use crate::value::Name;

const FRAMES: u64 = 300;

struct Series {
    name: String,
    color: Color32,
    points: Vec<[f64; 2]>,
    dotted: bool,
}

pub fn show(ui: &mut Ui, app: &mut AppContext) {
    let (now, colors) = (app.snapshot.moment.shown_frame(), Palette::of(ui));
    let last = (now + FRAMES / 2).min(app.debugger.history().last());
    let records: Vec<&FrameRecord> =
        app.debugger.records().range(last.saturating_sub(FRAMES)..=last).map(|(_, record)| record).collect();
    if records.is_empty() {
        return widgets::placeholder(ui, "Run the game, and its dts, costs and fixed steps are graphed here.");
    }
    let series = |name: &str, color: Color32, value: &dyn Fn(&FrameRecord) -> Option<f64>| {
        let points = records.iter().filter_map(|record| Some([record.stats.frame as f64, value(record)?])).collect();
        Series { name: name.into(), color, points, dotted: false }
    };
    let dts = [
        series("real", colors.red, &|record| Some(seconds(record.stats.real_dt) * 1e3)),
        series("clamped", colors.blue, &|record| Some(seconds(record.stats.clamped_dt) * 1e3)),
    ];
    let mut names: Vec<&Name> = Vec::new();
    for (name, _) in records.iter().rev().flat_map(|record| &record.costs) {
        names.extend((names.len() < 12 && !names.contains(&name)).then_some(name));
    }
    let cost = |record: &FrameRecord, name: &Name| {
        Some(record.costs.iter().find(|(own, _)| own == name)?.1.as_secs_f64() * 1e3)
    };
    let inks = told_apart(names.iter().map(|name| app.task_color(colors, name)).collect(), &colors.own_tasks());
    let costs: Vec<Series> = names
        .iter()
        .zip(inks)
        .map(|(name, ink)| series(&app.snapshot.title(name), ink, &|record| cost(record, name)))
        .collect();
    let steps = [
        series("steps", colors.purple, &|record| Some(record.stats.steps.into())),
        Series {
            dotted: true,
            ..series("dropped", colors.red, &|record| Some(record.stats.dropped_steps as f64).filter(|n| *n > 0.0))
        },
        Series { dotted: true, ..series("Medium fires", colors.teal, &|record| record.stats.fired[0].then_some(0.5)) },
        Series { dotted: true, ..series("Low fires", colors.amber, &|record| record.stats.fired[1].then_some(0.25)) },
    ];
    let height = (ui.available_height() / 3.0 - 26.0).max(72.0);
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        graph(ui, app, "dt, ms", &dts, height);
        graph(ui, app, "Cost, ms", &costs, height);
        graph(ui, app, "Fixed steps", &steps, height);
        table(ui, dts.iter().map(|series| (series, " dt")).chain(costs.iter().map(|series| (series, ""))));
    });
}

/// Gives each colour that is a repeat one of `spare` that is not in use, while there are any.
fn told_apart(mut inks: Vec<Color32>, spare: &[Color32]) -> Vec<Color32> {
    for index in 0..inks.len() {
        if inks[..index].contains(&inks[index]) {
            inks[index] = spare.iter().copied().find(|ink| !inks.contains(ink)).unwrap_or(inks[index]);
        }
    }
    inks
}

fn graph(ui: &mut Ui, app: &mut AppContext, title: &str, all: &[Series], height: f32) {
    ui.horizontal_wrapped(|ui| {
        ui.spacing_mut().interact_size.y = 14.0;
        ui.label(title);
        for series in all {
            legend_entry(ui, &series.name, series.color);
        }
    });
    let (now, amber) = (app.snapshot.moment.shown_frame() as f64, Palette::of(ui).amber);
    let plot =
        plot(ui, title).height(height).include_y(0.0).allow_drag(false).allow_zoom(false).allow_boxed_zoom(false);
    // Steps come whole, and the tiers' dots between them have no value.
    let counts = all.iter().any(|series| series.dotted);
    let whole = |mark: egui_plot::GridMark, _: &_| {
        if mark.value.fract() == 0.0 { mark.value.to_string() } else { String::new() }
    };
    let plot = if counts { plot.y_axis_formatter(whole) } else { plot };
    let shown = plot.show(ui, |plot| {
        for Series { name, color, points, dotted } in all {
            if *dotted {
                plot.points(Points::new(name, points.clone()).color(*color).radius(1.8));
            } else {
                plot.line(Line::new(name, points.clone()).color(*color));
            }
        }
        plot.vline(VLine::new("now", now).color(amber));
        plot.pointer_coordinate()
    });
    if let Some(at) = shown.inner.filter(|_| shown.response.clicked()) {
        app.act(Action::GoToFrame(at.x.round() as u64));
    }
    shown.response.accessible_name(title);
}

fn table<'a>(ui: &mut Ui, rows: impl Iterator<Item = (&'a Series, &'a str)>) {
    ui.spacing_mut().interact_size.y = 15.0;
    egui::Grid::new("spread").min_col_width(70.0).show(ui, |ui| {
        for heading in ["", "Median", "p99", "Worst"] {
            ui.label(RichText::new(heading).small().weak());
        }
        ui.end_row();
        for (series, suffix) in rows {
            legend_entry(ui, &format!("{}{suffix}", series.name), series.color);
            for ms in widgets::spread(series.points.iter().map(|[_, ms]| *ms).collect()) {
                ui.label(RichText::new(widgets::duration(Duration::from_secs_f64(ms / 1e3))).font(theme::SMALL_MONO));
            }
            ui.end_row();
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tasks_of_one_colour_get_lines_that_differ() {
        let all = theme::DARK.own_tasks();
        assert_eq!(told_apart(vec![all[0], all[0], all[1], all[0]], &all), [all[0], all[2], all[1], all[3]]);
        assert_eq!(told_apart(vec![all[0]; 8], &all), all);
    }
}

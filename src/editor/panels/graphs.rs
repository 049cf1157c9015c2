//! The Graphs panel plots recent frames' dts, each task's cost, the fixed steps, and when the Medium and Low tiers (the
//! entities that update less often) fired. A table below gives the median, 99th percentile and worst of the times.

use std::time::Duration;

use egui::{Color32, RichText, ScrollArea, Ui};
use egui_plot::{Line, Points, VLine};

use super::context::AppContext;
use super::plotting::{legend_entry, plot, show_values};
use crate::debugger::FrameRecord;
use crate::editor::model::UiAction;
use crate::editor::ui::{Palette, theme, widgets};
use crate::sim::seconds;
use crate::value::Name;

/// How many frames the graphs span.
const FRAMES: u64 = 300;
/// More lines than this could not be told apart.
const MOST_TASKS: usize = 12;

struct Series {
    name: String,
    color: Color32,
    points: Vec<[f64; 2]>,
    /// Whether it is drawn as separate dots and not as a line.
    dotted: bool,
}

pub fn show(ui: &mut Ui, app: &mut AppContext) {
    let now = app.snapshot.frame();
    let colors = Palette::of(ui);
    let last = (now + FRAMES / 2).min(app.debugger.history.last());
    let records: Vec<&FrameRecord> =
        app.debugger.records.range(last.saturating_sub(FRAMES)..=last).map(|(_, record)| record).collect();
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
        if names.len() < MOST_TASKS && !names.contains(&name) {
            names.push(name);
        }
    }
    let cost = |record: &FrameRecord, name: &Name| {
        Some(record.costs.iter().find(|(task, _)| task == name)?.1.as_secs_f64() * 1e3)
    };
    let inks = distinct_colors(names.iter().map(|name| app.task_color(colors, name)).collect(), &colors.game_tasks());
    let of_task = |(name, ink): (&Name, Color32)| series(&app.snapshot.title(name), ink, &|record| cost(record, name));
    let costs: Vec<Series> = names.into_iter().zip(inks).map(of_task).collect();
    let dotted = |series: Series| Series { dotted: true, ..series };
    let steps = [
        series("steps", colors.purple, &|record| Some(record.stats.steps.into())),
        dotted(series("dropped", colors.red, &|record| Some(record.stats.dropped_steps as f64).filter(|n| *n > 0.0))),
        dotted(series("Medium fires", colors.teal, &|record| record.stats.fired[0].then_some(0.5))),
        dotted(series("Low fires", colors.amber, &|record| record.stats.fired[1].then_some(0.25))),
    ];
    let height = (ui.available_height() / 3.0 - 26.0).max(72.0);
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        match graph(ui, app, "dt, ms", &dts, height) {
            Some((frame, true)) => app.look_into_spike(frame),
            Some((frame, false)) => app.act(UiAction::GoToFrame(frame)),
            None => {}
        }
        graph(ui, app, "Cost, ms", &costs, height).inspect(|(frame, _)| app.look_into_cost(*frame));
        // A game without tiers gets only the count of steps.
        let steps = &steps[..if app.abilities().has_tiers { steps.len() } else { 1 }];
        graph(ui, app, "Fixed steps", steps, height).inspect(|(frame, _)| app.act(UiAction::GoToFrame(*frame)));
        let [first, last] = [0, records.len() - 1].map(|index| records[index].stats.frame);
        let rows = dts.iter().map(|series| (series, " dt")).chain(costs.iter().map(|series| (series, "")));
        table(ui, &format!("Frames {first} to {last}"), rows);
    });
}

/// Replaces each repeated colour in `inks` with an unused one from `spare`, for as long as there are any.
fn distinct_colors(mut inks: Vec<Color32>, spare: &[Color32]) -> Vec<Color32> {
    for index in 0..inks.len() {
        if inks[..index].contains(&inks[index]) {
            inks[index] = spare.iter().copied().find(|ink| !inks.contains(ink)).unwrap_or(inks[index]);
        }
    }
    inks
}

/// The frame of the highest point within `reach` frames of `frame`, if it is far enough above the median to be a spike.
fn spike_near(all: &[Series], frame: f64, reach: f64) -> Option<f64> {
    let points = || all.iter().flat_map(|series| &series.points);
    let [x, y] = points().filter(|[x, _]| (x - frame).abs() <= reach).max_by(|a, b| a[1].total_cmp(&b[1]))?;
    let medians = all.iter().map(|series| widgets::spread(series.points.iter().map(|[_, y]| *y).collect())[0]);
    let usual = medians.fold(0.0, f64::max);
    (*y > usual * super::timeline::SPIKE).then_some(*x)
}

/// Draws one graph with its legend. Returns the frame that was clicked, and whether it has a spike.
fn graph(ui: &mut Ui, app: &AppContext, title: &str, all: &[Series], height: f32) -> Option<(u64, bool)> {
    ui.horizontal_wrapped(|ui| {
        ui.spacing_mut().interact_size.y = 14.0;
        ui.label(title);
        for series in all {
            legend_entry(ui, &series.name, series.color);
        }
    });
    let now = app.snapshot.frame() as f64;
    let amber = Palette::of(ui).amber;
    let plot =
        plot(ui, title).height(height).include_y(0.0).allow_drag(false).allow_zoom(false).allow_boxed_zoom(false);
    // Step counts are whole numbers, so only those are labelled. The height of a tier's dots means nothing.
    let has_counts = all.iter().any(|series| series.dotted);
    let whole = |mark: egui_plot::GridMark, _: &_| {
        if mark.value.fract() == 0.0 { mark.value.to_string() } else { String::new() }
    };
    let plot = if has_counts { plot.y_axis_formatter(whole) } else { plot };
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
    let response = shown.response.accessible_name(title);
    let at = shown.inner.filter(|_| response.hovered())?;
    // The pointer snaps to a spike within five points of it.
    let spike = spike_near(all, at.x, 5.0 * shown.transform.dvalue_dpos()[0]).filter(|_| !has_counts);
    let frame = spike.unwrap_or(at.x.round().max(0.0));
    let value = |series: &Series| series.points.iter().find(|[x, _]| *x == frame).map(|[_, y]| *y);
    // A tier's dot only says that it fired, so its value is rounded up to 1.
    let values = all.iter().map(|series| {
        (series.name.clone(), series.color, value(series).map(|y| if has_counts { y.ceil() } else { y }))
    });
    show_values(&response, &format!("Frame {frame}: {title}"), values);
    response.clicked().then_some((frame as u64, spike.is_some()))
}

/// Draws the median, 99th percentile and worst of each series. Each comes with a suffix for its name.
fn table<'a>(ui: &mut Ui, over: &str, rows: impl Iterator<Item = (&'a Series, &'a str)>) {
    ui.spacing_mut().interact_size.y = 15.0;
    egui::Grid::new("spread").min_col_width(70.0).show(ui, |ui| {
        for heading in [over, "Median", "p99", "Worst"] {
            widgets::small_note(ui, heading);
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
        let all = theme::DARK.game_tasks();
        assert_eq!(distinct_colors(vec![all[0], all[0], all[1], all[0]], &all), [all[0], all[2], all[1], all[3]]);
        assert_eq!(distinct_colors(vec![all[0]; 8], &all), all);
    }
}

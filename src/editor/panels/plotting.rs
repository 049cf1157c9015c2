//! The `egui_plot` helpers that the Plots, Graphs and Findings panels share: the style, legends and tooltips.

use egui::{Color32, Response, RichText, Ui};
use egui_plot::{AxisHints, GridInput, GridMark, Plot};

use crate::editor::ui::{Palette, theme, widgets};
use crate::words;

/// Grid marks at steps of 1, 2 or 5 times a power of ten, at least `apart` times as far apart as the finest grid.
fn marks(input: &GridInput, apart: f64) -> Vec<GridMark> {
    const MOST: usize = 200;
    let least = input.base_step_size * apart;
    let decade = 10_f64.powf(least.log10().floor());
    let Some(step_size) = [1.0, 2.0, 5.0, 10.0].into_iter().map(|times| times * decade).find(|step| *step >= least)
    else {
        return Vec::new();
    };
    let first = (input.bounds.0 / step_size).ceil();
    let values = (0..MOST).map(|nth| (first + nth as f64) * step_size).take_while(|value| *value <= input.bounds.1);
    values.map(|value| GridMark { value, step_size }).collect()
}

/// A plot in the editor's style. The mouse wheel is left to the panel around it.
pub fn plot<'a>(ui: &Ui, name: &str) -> Plot<'a> {
    let colors = Palette::of(ui);
    let axis = |hints: AxisHints<'a>| {
        let hints = hints.formatter(|mark, _| words::number(mark.value));
        vec![hints.tick_label_font(theme::SMALL_MONO).tick_label_color(colors.weak)]
    };
    let across = AxisHints::new_x().label_spacing(36.0..=44.0);
    let up = AxisHints::new_y().label_spacing(11.0..=13.0);
    Plot::new(name)
        .custom_x_axes(axis(across))
        .custom_y_axes(axis(up.min_thickness(34.0)))
        .show_background(false)
        .show_x(false)
        .show_y(false)
        .allow_scroll(false)
        .grid_color(colors.line)
        .x_grid_spacer(|input| marks(&input, 7.0))
        .y_grid_spacer(|input| marks(&input, 2.0))
}

/// Adds one entry of a plot's legend: a coloured square and a name.
pub fn legend_entry(ui: &mut Ui, name: &str, color: Color32) -> Response {
    ui.add(egui::Label::new(RichText::new(format!("■ {name}")).font(theme::SMALL).color(color)).extend())
}

/// The value of a line at its point nearest to `x`, if it reaches that far. Points are in the order of x.
pub fn value_at(points: &[[f64; 2]], x: f64) -> Option<f64> {
    let after = points.partition_point(|[point_x, _]| *point_x < x);
    let around = &points[after.saturating_sub(1)..points.len().min(after + 1)];
    let [point_x, y] = around.iter().min_by(|a, b| (a[0] - x).abs().total_cmp(&(b[0] - x).abs()))?;
    (!y.is_nan() && (around.len() == 2 || *point_x == x)).then_some(*y)
}

/// Lists the values of named lines beside the pointer.
pub fn show_values(response: &Response, heading: &str, values: impl Iterator<Item = (String, Color32, Option<f64>)>) {
    let Some(at) = response.hover_pos() else { return };
    let painter = response.ctx.layer_painter(response.layer_id);
    painter.vline(at.x, response.rect.y_range(), egui::Stroke::new(1.0, Color32::GRAY.gamma_multiply(0.5)));
    widgets::readout(response, |ui| {
        ui.label(heading);
        for (name, color, value) in values {
            value.map(|value| legend_entry(ui, &format!("{name}: {}", words::number(value)), color));
        }
    });
}

/// Splits a line into the pieces that can be drawn. It breaks where a value is missing (NaN) or too large to plot.
pub fn pieces(points: &[[f64; 2]]) -> impl Iterator<Item = Vec<[f64; 2]>> {
    points.split(|[_, y]| y.is_nan() || y.abs() > 1e30).filter(|piece| !piece.is_empty()).map(<[_]>::to_vec)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_axis_between_two_powers_of_ten_still_has_marks() {
        let values = |bounds, base_step_size| -> Vec<f64> {
            marks(&GridInput { bounds, base_step_size }, 2.0).iter().map(|mark| mark.value).collect()
        };
        assert_eq!(values((-2.5, 6.4), 0.8), [-2.0, 0.0, 2.0, 4.0, 6.0]);
        assert!(values((0.0, f64::NAN), f64::NAN).is_empty() && values((1.0, 1.0), 0.0).is_empty());
    }
}

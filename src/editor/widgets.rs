//! Small pieces that several panels share.

use std::time::Duration;

use egui::text::{CCursor, CCursorRange, LayoutJob, TextWrapping};
use egui::{
    Align, Align2, Button, Color32, CursorIcon, FontId, Id, Key, Painter, Pos2, Rect, Response, RichText, Role, Sense,
    Stroke, StrokeKind, TextEdit, TextFormat, Ui, WidgetInfo, pos2, vec2,
};

use super::theme::{self, Palette, ROW};
use crate::debugger::Turn;

/// One line of text, cut with an ellipsis at `width`. Returns where it was painted.
pub fn text(painter: &Painter, at: Pos2, anchor: Align2, text: &str, style: (FontId, Color32), width: f32) -> Rect {
    let mut job = LayoutJob::simple_singleline(text.into(), style.0, style.1);
    job.wrap = TextWrapping::truncate_at_width(width.max(1.0));
    let galley = painter.layout_job(job);
    let rect = anchor.anchor_size(at, galley.size());
    painter.galley(rect.min, galley, style.1);
    rect
}

/// A message in which names stand in backquotes, with those set as code.
pub fn prose(message: &str, font: &FontId, color: Color32) -> LayoutJob {
    let mut job = LayoutJob::default();
    for (index, part) in message.split('`').enumerate() {
        let font = if index % 2 == 1 { FontId::monospace(font.size - 1.5) } else { font.clone() };
        job.append(part, 0.0, TextFormat { valign: Align::Center, ..TextFormat::simple(font, color) });
    }
    job
}

/// With a capital first letter.
pub fn sentence(message: &str) -> String {
    let mut letters = message.chars();
    let names_a_file = message.split(' ').next().is_some_and(|word| word.contains(['.', ':', '/']));
    match letters.next() {
        Some(first) if !names_a_file => first.to_uppercase().chain(letters).collect(),
        _ => message.into(),
    }
}

/// As in "100,000".
pub fn grouped(n: usize) -> String {
    if n < 1000 { n.to_string() } else { format!("{},{:03}", grouped(n / 1000), n % 1000) }
}

pub fn duration(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds if seconds < 1e-6 => "<1 µs".into(),
        seconds if seconds < 1e-3 => format!("{:.0} µs", seconds * 1e6),
        seconds if seconds < 0.1 => format!("{:.1} ms", seconds * 1e3),
        seconds => format!("{:.0} ms", seconds * 1e3),
    }
}

/// The median, the 99th percentile and the worst.
pub fn spread(mut values: Vec<f64>) -> [f64; 3] {
    let Some(last) = values.len().checked_sub(1) else { return [0.0; 3] };
    [last / 2, (last * 99).div_ceil(100), last].map(|rank| *values.select_nth_unstable_by(rank, f64::total_cmp).1)
}

/// What a panel says while it has nothing to show.
pub fn placeholder(ui: &mut Ui, message: &str) {
    ui.add_space((ui.available_height() / 2.0 - 30.0).max(4.0));
    ui.vertical_centered(|ui| {
        ui.set_max_width(ui.available_width().min(380.0));
        ui.weak(message);
    });
}

/// The button that a card or a dialog leads to.
pub fn primary(ui: &Ui, label: &str, fill: Color32) -> Button<'static> {
    let ink = if ui.visuals().dark_mode { Color32::BLACK } else { Color32::WHITE };
    Button::new(RichText::new(label).color(ink)).fill(fill).stroke(Stroke::NONE)
}

/// A glyph to click, inside a painted row.
pub fn icon(ui: &Ui, center: Pos2, glyph: &str, label: &str, lit: Option<Color32>) -> Response {
    let (colors, rect) = (Palette::of(ui), Rect::from_center_size(center, vec2(18.0, 18.0)));
    let response = ui.interact(rect, ui.make_persistent_id(label), Sense::click());
    response.widget_info(|| WidgetInfo::selected(Role::Button, true, lit.is_some(), label));
    if response.hovered() || response.has_focus() {
        ui.painter().rect_filled(rect, 4, colors.hovered);
    }
    ui.painter().text(center, Align2::CENTER_CENTER, glyph, theme::BODY, lit.unwrap_or(colors.weak));
    response.on_hover_text(label)
}

/// The background of a row in a list. `key` tells it from the others wherever it moves.
pub fn row(ui: &mut Ui, key: impl std::hash::Hash + std::fmt::Debug, label: &str, selected: bool) -> Response {
    let (colors, (_, rect)) = (Palette::of(ui), ui.allocate_space(vec2(ui.available_width(), ROW)));
    // A row that took the keyboard would take the stepping keys with it.
    let response = ui.interact(rect, ui.make_persistent_id(Id::unique(key)), Sense::CLICK | Sense::DRAG);
    response.widget_info(|| WidgetInfo::selected(Role::Button, true, selected, label));
    if selected || response.contains_pointer() {
        ui.painter().rect_filled(rect, 4, if selected { colors.selected } else { colors.raised });
    }
    response
}

/// The start of a row: a grip, or where its owner stands in the frame that is under way.
pub fn turn_mark(ui: &Ui, row: &Response, turn: Turn) {
    let colors = Palette::of(ui);
    let (glyph, color) = match turn {
        Turn::Next => ("▶", colors.amber),
        Turn::Ran => ("✔", colors.green),
        Turn::Waiting | Turn::None => ("≡", colors.weak),
    };
    ui.painter().text(
        pos2(row.rect.left() + 9.0, row.rect.center().y),
        Align2::CENTER_CENTER,
        glyph,
        theme::MONO,
        color,
    );
}

/// Lets a row be dragged onto another. Returns what was dropped on this one, and whether below it.
pub fn reorder<T: Clone + Send + Sync + 'static>(
    ui: &Ui,
    row: &Response,
    own: impl FnOnce() -> T,
) -> Option<(T, bool)> {
    if row.drag_started() {
        row.dnd_set_drag_payload(own());
    }
    if row.dragged() {
        ui.set_cursor_icon(CursorIcon::Grabbing);
        ui.painter().rect_stroke(row.rect, 4, Stroke::new(1.0, Palette::of(ui).blue), StrokeKind::Inside);
    }
    let dragged = row.dnd_hover_payload::<T>()?;
    let below = ui.pointer_interact_pos()?.y > row.rect.center().y;
    let y = if below { row.rect.bottom() - 1.0 } else { row.rect.top() + 1.0 };
    ui.painter().hline(row.rect.x_range(), y, Stroke::new(2.0, Palette::of(ui).blue));
    row.dnd_release_payload::<T>().map(|_| (T::clone(&dragged), below))
}

pub fn bar(ui: &Ui, rect: Rect, share: f32, color: Color32) {
    ui.painter().rect_filled(rect, 4, Palette::of(ui).raised);
    if share > 0.0 {
        ui.painter().rect_filled(rect.with_max_x(rect.left() + (rect.width() * share.min(1.0)).max(3.0)), 4, color);
    }
}

/// A menu of named choices. Returns the one chosen, if it is not the present one.
pub fn choice<T: Copy + PartialEq>(ui: &mut Ui, label: &str, present: T, choices: &[(T, &str)]) -> Option<T> {
    let (mut chosen, shown) =
        (present, choices.iter().find(|(value, _)| *value == present).map_or("", |(_, name)| name));
    let menu = egui::ComboBox::from_id_salt(label).selected_text(shown).height(400.0).show_ui(ui, |ui| {
        for (value, name) in choices {
            ui.selectable_value(&mut chosen, *value, *name);
        }
    });
    menu.response.accessible_name(label);
    (chosen != present).then_some(chosen)
}

pub enum Entered {
    Typed(String),
    /// A number, and the drag that it is part of.
    Dragged(f64, u64),
}

/// A value in a box: a click edits it as text, and a number can be dragged sideways.
pub struct ValueBox<'a> {
    pub label: &'a str,
    pub shown: &'a str,
    /// The text that editing starts from.
    pub exact: &'a dyn Fn() -> String,
    /// A number, and its change for each point dragged.
    pub drag: Option<(f64, f64)>,
    /// `None` shows the box only under the pointer.
    pub outline: Option<Color32>,
}

impl ValueBox<'_> {
    pub fn show(&self, ui: &mut Ui, rect: Rect) -> Option<Entered> {
        let (colors, id) = (Palette::of(ui), ui.make_persistent_id(self.label));
        if let Some(draft) = ui.data(|data| data.get_temp::<(String, String)>(id)) {
            return self.edit(ui, rect, id, draft);
        }
        let sense = if self.drag.is_some() { Sense::click_and_drag() } else { Sense::click() };
        let response = ui.interact(rect, id.with("box"), sense);
        response.widget_info(|| WidgetInfo {
            current_text_value: Some(self.shown.into()),
            ..WidgetInfo::labeled(Role::Button, true, self.label)
        });
        if let Some(outline) = (response.hovered() || response.has_focus()).then_some(colors.weak).or(self.outline) {
            ui.painter().rect(rect, 4, colors.field, Stroke::new(1.0, outline), StrokeKind::Inside);
        }
        let at = rect.right_center() - vec2(5.0, 0.0);
        text(ui.painter(), at, Align2::RIGHT_CENTER, self.shown, (theme::MONO, colors.text), rect.width() - 7.0);
        if response.clicked() {
            let (exact, mut state) = ((self.exact)(), TextEdit::load_state(ui, id).unwrap_or_default());
            state.cursor.set_char_range(Some(CCursorRange::two(CCursor::new(0), CCursor::new(exact.chars().count()))));
            state.store(ui, id);
            ui.data_mut(|data| data.insert_temp(id, (exact.clone(), exact)));
            ui.memory_mut(|memory| memory.request_focus(id));
            ui.request_repaint();
        }
        let (number, speed) = self.drag?;
        let response = response.on_hover_and_drag_cursor(CursorIcon::ResizeHorizontal);
        if response.drag_started() {
            let began = (number, speed, ui.cumulative_pass_nr());
            ui.data_mut(|data| data.insert_temp(id, began));
        }
        let moved = response.total_drag_delta().filter(|_| response.drag_delta().x != 0.0)?;
        let (start, speed, gesture) = ui.data(|data| data.get_temp::<(f64, f64, u64)>(id))?;
        let dragged = start + f64::from(moved.x) * speed;
        Some(Entered::Dragged(format!("{dragged:.5e}").parse().unwrap_or(dragged), gesture))
    }

    /// Enter or a click elsewhere takes the text, and Escape drops it.
    fn edit(&self, ui: &mut Ui, rect: Rect, id: Id, (original, mut draft): (String, String)) -> Option<Entered> {
        let field = TextEdit::singleline(&mut draft).id(id).font(theme::MONO).margin(vec2(3.0, 2.0));
        let response = ui.place(rect, field.align(Align2::LEFT_CENTER)).accessible_name(self.label);
        if ui.memory(|memory| memory.has_focus(id)) {
            ui.data_mut(|data| data.insert_temp(id, (original, draft)));
            return None;
        }
        ui.data_mut(|data| data.remove::<(String, String)>(id));
        let (entered, escaped) = ui.input(|input| (input.key_pressed(Key::Enter), input.key_pressed(Key::Escape)));
        (response.lost_focus() && !escaped && (entered || draft != original)).then_some(Entered::Typed(draft))
    }
}

/// A setting in a box that is only typed into. Returns the text when it has been.
pub fn setting(ui: &mut Ui, label: &str, shown: &str, width: f32) -> Option<String> {
    let (_, rect) = ui.allocate_space(vec2(width, 20.0));
    let outline = Some(Palette::of(ui).line);
    match (ValueBox { label, shown, exact: &|| shown.into(), drag: None, outline }).show(ui, rect)? {
        Entered::Typed(text) => Some(text).filter(|text| text != shown),
        Entered::Dragged(..) => None,
    }
}

/// A labelled setting on a line of its own.
pub fn setting_line(ui: &mut Ui, label: &str, shown: &str, help: &str) -> Option<String> {
    let line = ui.horizontal(|ui| {
        ui.label(label).on_hover_text(help);
        ui.with_layout(egui::Layout::right_to_left(Align::Center), |ui| setting(ui, label, shown, 76.0)).inner
    });
    line.inner
}

/// A plot in the editor's style. The mouse wheel is left to the panel around it.
pub fn plot<'a>(ui: &Ui, name: &str) -> egui_plot::Plot<'a> {
    let colors = Palette::of(ui);
    let axis =
        |hints: egui_plot::AxisHints<'a>| vec![hints.tick_label_font(theme::SMALL_MONO).tick_label_color(colors.weak)];
    let (across, up) = (
        egui_plot::AxisHints::new_x().label_spacing(36.0..=44.0),
        egui_plot::AxisHints::new_y().label_spacing(11.0..=13.0),
    );
    egui_plot::Plot::new(name)
        .custom_x_axes(axis(across))
        .custom_y_axes(axis(up.min_thickness(34.0)))
        .show_background(false)
        .allow_scroll(false)
        .grid_color(colors.line)
}

/// A key to the colours of a plot, in a wrapping row.
pub fn legend_entry(ui: &mut Ui, name: &str, color: Color32) -> Response {
    ui.add(egui::Label::new(RichText::new(format!("■ {name}")).font(theme::SMALL).color(color)).extend())
}

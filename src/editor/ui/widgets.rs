//! The small widgets and text formatters that the panels, menus and dialogs share.

use std::collections::BTreeSet;
use std::time::Duration;

use egui::text::{CCursor, CCursorRange, LayoutJob};
use egui::{
    Align, Align2, Button, Color32, CursorIcon, FontId, Id, Key, Pos2, Rect, Response, RichText, Role, Sense, Stroke,
    StrokeKind, TextEdit, TextFormat, Ui, WidgetInfo, pos2, vec2,
};

use super::theme::{self, Palette, ROW};
use crate::debugger::CallStatus;

/// Lays out a message, with the parts between backquotes in the monospace font.
pub fn prose(message: &str, font: &FontId, color: Color32) -> LayoutJob {
    let mut job = LayoutJob::default();
    for (index, part) in message.split('`').enumerate() {
        let font = if index % 2 == 1 { FontId::monospace(font.size - 1.5) } else { font.clone() };
        job.append(part, 0.0, TextFormat { valign: Align::Center, ..TextFormat::simple(font, color) });
    }
    job
}

/// Adds a label with a message, laid out by [`prose`].
pub fn paragraph(ui: &mut Ui, message: &str, font: &FontId, color: Color32) {
    ui.label(prose(message, font, color));
}

/// Adds a label in the small font and the weak colour.
pub fn small_note(ui: &mut Ui, text: impl Into<String>) {
    ui.label(RichText::new(text).small().weak());
}

/// Capitalises the first letter of `message`, unless its first word looks like a file name or a path.
pub fn sentence(message: &str) -> String {
    let mut letters = message.chars();
    let names_a_file = message.split(' ').next().is_some_and(|word| word.contains(['.', ':', '/']));
    match letters.next() {
        Some(first) if !names_a_file => first.to_uppercase().chain(letters).collect(),
        _ => message.into(),
    }
}

/// Formats a number with thousands separators, as in "100,000".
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

/// The median, the 99th percentile and the maximum of `values`, or zeros if there are none.
pub fn spread(mut values: Vec<f64>) -> [f64; 3] {
    let Some(last) = values.len().checked_sub(1) else { return [0.0; 3] };
    [last / 2, (last * 99).div_ceil(100), last].map(|rank| *values.select_nth_unstable_by(rank, f64::total_cmp).1)
}

/// Shows a centred hint in a panel that has nothing else to show.
pub fn placeholder(ui: &mut Ui, message: &str) {
    ui.add_space((ui.available_height() / 2.0 - 30.0).max(4.0));
    ui.vertical_centered(|ui| {
        ui.set_max_width(ui.available_width().min(380.0));
        ui.weak(message);
    });
}

/// Whether Enter has just been pressed in a one-line text field.
pub fn entered(field: &Response) -> bool {
    field.lost_focus() && field.ctx.input(|input| input.key_pressed(Key::Enter))
}

/// The highlighted button for the main action of a card or a dialog.
pub fn primary(ui: &Ui, label: &str, fill: Color32) -> Button<'static> {
    let ink = if ui.visuals().dark_mode { Color32::BLACK } else { Color32::WHITE };
    Button::new(RichText::new(label).color(ink)).fill(fill).stroke(Stroke::NONE)
}

/// Draws a clickable glyph inside a painted row. `lit` is its colour while it is switched on.
pub fn icon(ui: &Ui, center: Pos2, glyph: &str, label: &str, lit: Option<Color32>) -> Response {
    let colors = Palette::of(ui);
    let rect = Rect::from_center_size(center, vec2(18.0, 18.0));
    let response = ui.interact(rect, ui.make_persistent_id(label), Sense::click());
    response.widget_info(|| WidgetInfo::selected(Role::Button, true, lit.is_some(), label));
    if response.hovered() || response.has_focus() {
        ui.painter().rect_filled(rect, 4, colors.hovered);
    }
    ui.painter().text(center, Align2::CENTER_CENTER, glyph, theme::BODY, lit.unwrap_or(colors.weak));
    response.on_hover_text(label)
}

/// Allocates a list row and paints its background. `key` identifies the row, even when it moves in the list.
pub fn row(ui: &mut Ui, key: impl std::hash::Hash + std::fmt::Debug, label: &str, selected: bool) -> Response {
    let colors = Palette::of(ui);
    let (_, rect) = ui.allocate_space(vec2(ui.available_width(), ROW));
    // The row cannot be focused, because a focused widget would take the arrow keys that step the game.
    let response = ui.interact(rect, ui.make_persistent_id(Id::unique(key)), Sense::CLICK | Sense::DRAG);
    response.widget_info(|| WidgetInfo::selected(Role::Button, true, selected, label));
    if selected || response.contains_pointer() {
        ui.painter().rect_filled(rect, 4, if selected { colors.selected } else { colors.raised });
    }
    response
}

/// Paints the mark at the start of a row. While the game is paused in mid-frame, it shows whether the row's task or
/// entity has run or is next. Otherwise it is a drag handle.
pub fn turn_mark(ui: &Ui, row: &Response, turn: CallStatus) {
    let colors = Palette::of(ui);
    let (glyph, color) = match turn {
        CallStatus::Next => ("▶", colors.amber),
        CallStatus::Ran => ("✔", colors.green),
        CallStatus::Waiting | CallStatus::None => ("≡", colors.weak),
    };
    let at = pos2(row.rect.left() + 9.0, row.rect.center().y);
    ui.painter().text(at, Align2::CENTER_CENTER, glyph, theme::MONO, color);
}

/// Lets a row be dragged onto another, carrying `payload`. Returns the payload that was dropped on this row, and
/// whether it was dropped on the lower half.
pub fn reorder<T: Clone + Send + Sync + 'static>(
    ui: &Ui,
    row: &Response,
    payload: impl FnOnce() -> T,
) -> Option<(T, bool)> {
    if row.drag_started() {
        row.dnd_set_drag_payload(payload());
    }
    if row.dragged() {
        ui.set_cursor_icon(CursorIcon::Grabbing);
        ui.painter().rect_stroke(row.rect, 4, Stroke::new(1.0, Palette::of(ui).blue), StrokeKind::Inside);
    }
    row.dnd_hover_payload::<T>()?;
    let below = ui.pointer_interact_pos()?.y > row.rect.center().y;
    let y = if below { row.rect.bottom() - 1.0 } else { row.rect.top() + 1.0 };
    ui.painter().hline(row.rect.x_range(), y, Stroke::new(2.0, Palette::of(ui).blue));
    row.dnd_release_payload::<T>().map(|dropped| (T::clone(&dropped), below))
}

/// Paints a progress bar that is filled to `share`, from 0 to 1.
pub fn bar(ui: &Ui, rect: Rect, share: f32, color: Color32) {
    ui.painter().rect_filled(rect, 4, Palette::of(ui).raised);
    if share > 0.0 {
        ui.painter().rect_filled(rect.with_max_x(rect.left() + (rect.width() * share.min(1.0)).max(3.0)), 4, color);
    }
}

/// Shows a tooltip that appears at once and follows the pointer, for the values under it in a graph.
pub fn readout(response: &Response, contents: impl FnOnce(&mut Ui)) {
    let tooltip =
        egui::Tooltip::always_open(response.ctx.clone(), response.layer_id, response.id, egui::PopupAnchor::Pointer);
    tooltip.gap(14.0).show(|ui| {
        ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
        ui.spacing_mut().item_spacing.y = 1.0;
        contents(ui);
    });
}

/// The rows of a long list to ask the debugger for: the visible `rows` rounded out to whole pages, with a spare page on
/// each side for scrolling.
pub fn pages_around(rows: &std::ops::Range<usize>) -> std::ops::Range<usize> {
    const PAGE: usize = 32;
    (rows.start / PAGE).saturating_sub(1) * PAGE..(rows.end / PAGE + 2) * PAGE
}

/// Shows a drop-down of named choices. Returns the one chosen, if it is not the present one.
pub fn choice<T: Copy + PartialEq>(ui: &mut Ui, label: &str, present: T, choices: &[(T, &str)]) -> Option<T> {
    let mut chosen = present;
    let shown = choices.iter().find(|(value, _)| *value == present).map_or("", |(_, name)| name);
    let menu = egui::ComboBox::from_id_salt(label).selected_text(shown).height(400.0).show_ui(ui, |ui| {
        for (value, name) in choices {
            ui.selectable_value(&mut chosen, *value, *name);
        }
    });
    menu.response.accessible_name(label).on_hover_text(label);
    (chosen != present).then_some(chosen)
}

/// Adds a one-line text field with a hint. `name` is for screen readers.
pub fn text_field(ui: &mut Ui, text: &mut String, name: &str, hint: &str, width: f32) -> Response {
    ui.add(TextEdit::singleline(text).hint_text(hint).desired_width(width)).accessible_name(name)
}

/// Removes `item` from `set` if it is there, and otherwise adds it.
pub fn toggle<T: Ord>(set: &mut BTreeSet<T>, item: T) {
    if !set.remove(&item) {
        set.insert(item);
    }
}

/// Lays out the row of buttons at the bottom of a dialog, from right to left.
pub fn button_row(ui: &mut Ui, add: impl FnOnce(&mut Ui)) {
    ui.add_space(4.0);
    from_the_right(ui, add);
}

/// Lays out one line of widgets, with the first at the right edge.
pub fn from_the_right<T>(ui: &mut Ui, add: impl FnOnce(&mut Ui) -> T) -> T {
    ui.horizontal(|ui| ui.with_layout(egui::Layout::right_to_left(Align::Center), add).inner).inner
}

/// Makes a painted area a button, which screen readers call `label`. Like a row, it cannot be focused.
pub fn clickable(
    ui: &Ui,
    rect: Rect,
    key: impl std::hash::Hash + std::fmt::Debug,
    label: impl Fn() -> String,
) -> Response {
    let response = ui.interact(rect, ui.make_persistent_id(key), Sense::CLICK);
    response.widget_info(|| WidgetInfo::labeled(Role::Button, true, label()));
    response
}

/// Paints the colour swatch in a task's or a system's row, dimmed if `is_idle`.
pub fn color_chip(ui: &Ui, center: Pos2, color: Color32, is_idle: bool) {
    let color = color.gamma_multiply(if is_idle { 0.4 } else { 1.0 });
    ui.painter().rect_filled(Rect::from_center_size(center, vec2(5.0, 11.0)), 2, color);
}

/// Paints the bar at the bottom right of a task's or a system's row. Its length is the time taken, relative to
/// `costliest`.
pub fn cost_bar(ui: &Ui, row: Rect, cost: Duration, costliest: Duration, color: Color32) {
    let width = (46.0 * cost.div_duration_f32(costliest.max(Duration::from_nanos(1)))).max(2.0);
    let corner = row.right_bottom() - vec2(4.0, 2.0);
    ui.painter().rect_filled(Rect::from_min_max(corner - vec2(width, 2.0), corner), 1, color);
}

/// Selects a range of characters in the text field `id`.
pub fn select(ui: &Ui, id: Id, [from, to]: [CCursor; 2]) {
    let mut state = TextEdit::load_state(ui, id).unwrap_or_default();
    state.cursor.set_char_range(Some(CCursorRange::two(from, to)));
    state.store(ui, id);
}

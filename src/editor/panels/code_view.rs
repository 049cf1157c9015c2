//! The Script panel's code widget: a highlighted text field with line numbers, on which breakpoints are set.
//! `TypingAids` adds automatic indentation and the completion popup to it.

use std::ops::Range;

use egui::text::CCursor;
use egui::text_edit::TextEditOutput;
use egui::{
    Align2, Color32, Event, Id, Key, Modifiers, Rect, Role, Sense, Shape, TextBuffer, TextEdit, Ui, WidgetInfo, pos2,
    vec2,
};

use super::completion::Completion;
use super::find::Matches;
use super::highlight::highlight;
use super::indent::{self, Keystroke};
use crate::editor::ui::{Palette, theme, widgets};

/// The width of the line number column, in points.
const GUTTER: f32 = 44.0;

/// What to mark in the code. Lines count from 0.
#[derive(Default)]
pub struct Marks {
    /// The lines to highlight, each with its colour.
    pub bands: Vec<(usize, Color32)>,
    pub scroll_to: Option<usize>,
    /// The lines that have breakpoints, or `None` if breakpoints cannot be set in this text.
    pub breakpoints: Option<Vec<usize>>,
    /// The matches of the find bar.
    pub found: Matches,
}

/// Shows `text`, and returns the text field's output and the line whose number was clicked. With `keeps_escape`, Escape
/// does not take the focus away, so that it can close the completion popup.
pub fn show(
    ui: &mut Ui,
    id: Id,
    text: &mut dyn TextBuffer,
    marks: &Marks,
    keeps_escape: bool,
) -> (TextEditOutput, Option<usize>) {
    let colors = Palette::of(ui);
    // This reserves a place behind the text for the highlights, whose positions are known only after layout.
    let backdrop = ui.painter().add(Shape::Noop);
    let room = ui.available_size();
    let mut layouter =
        |ui: &Ui, text: &dyn TextBuffer, _: f32| ui.painter().layout_job(highlight(text.as_str(), colors));
    let frame = egui::Frame::NONE.inner_margin(egui::Margin { left: GUTTER as i8 + 6, ..egui::Margin::same(2) });
    let keys = egui::EventFilter { tab: true, horizontal_arrows: true, vertical_arrows: true, escape: keeps_escape };
    let editor = TextEdit::multiline(text).id(id).code_editor().event_filter(keys).frame(frame).layouter(&mut layouter);
    let output = editor.desired_width(f32::INFINITY).min_size(room - vec2(0.0, 4.0)).show(ui);
    let origin = output.galley_pos.to_vec2();
    let last = output.galley.rows.len().saturating_sub(1);
    let mut behind = Vec::new();
    let mut clicked = None;
    for (index, row) in output.galley.rows.iter().enumerate() {
        let rect = row.rect().translate(origin);
        let band = Rect::from_x_y_ranges(ui.clip_rect().x_range(), rect.y_range());
        if marks.scroll_to.map(|line| line.min(last)) == Some(index) {
            ui.scroll_to_rect(rect.with_max_x(rect.left()).expand(GUTTER + 10.0), None);
        }
        if !ui.is_rect_visible(band) {
            continue;
        }
        let color = marks.bands.iter().find(|(line, _)| last.min(*line) == index).map(|(_, color)| *color);
        behind.extend(color.map(|color| Shape::rect_filled(band, 0, color.gamma_multiply(0.22))));
        let gutter = Rect::from_x_y_ranges(rect.left() - GUTTER - 6.0..=rect.left() - 4.0, rect.y_range());
        let at = gutter.right_center() - vec2(4.0, 0.0);
        ui.painter().text(at, Align2::RIGHT_CENTER, index + 1, theme::SMALL_MONO, color.unwrap_or(colors.weak));
        if let Some(breakpoints) = &marks.breakpoints {
            let is_set = breakpoints.contains(&index);
            let response = ui.interact(gutter, id.with(index), Sense::CLICK);
            response.widget_info(|| {
                WidgetInfo::selected(Role::Button, true, is_set, format!("Break at line {}", index + 1))
            });
            if is_set || response.hovered() {
                let color = colors.red.gamma_multiply(if is_set { 1.0 } else { 0.4 });
                ui.painter().circle_filled(pos2(gutter.left() + 8.0, rect.center().y), 4.0, color);
            }
            clicked = clicked.or(response.on_hover_cursor(egui::CursorIcon::PointingHand).clicked().then_some(index));
        }
    }
    // Only the 200 matches around the current one are painted, and none in a frame in which the text changed, since
    // their positions are then out of date.
    let nearby_matches = marks.found.all.iter().enumerate().skip(marks.found.present.saturating_sub(100)).take(200);
    for (nth, found) in nearby_matches.filter(|_| !output.response.changed()) {
        let [from, to] =
            [found.start, found.end].map(|at| output.galley.pos_from_cursor(cursor_at(output.galley.text(), at)));
        let rect = from.union(to).translate(origin);
        let is_present = nth == marks.found.present;
        behind.push(Shape::rect_filled(rect, 2, colors.amber.gamma_multiply(if is_present { 0.55 } else { 0.2 })));
        if is_present && marks.found.has_moved {
            ui.scroll_to_rect(rect.expand(30.0), None);
        }
    }
    ui.painter().set(backdrop, behind);
    (output, clicked)
}

fn cursor_at(text: &str, byte: usize) -> CCursor {
    CCursor::new(text.char_indices().take_while(|(at, _)| *at < byte).count())
}

/// The selected range of the text field `id`, in bytes.
fn selection(ui: &Ui, id: Id, text: &str) -> Option<Range<usize>> {
    let range = TextEdit::load_state(ui, id)?.cursor.char_range()?.as_sorted_char_range();
    let byte = |nth: usize| text.char_indices().nth(nth).map_or(text.len(), |(at, _)| at);
    Some(byte(range.start.0)..byte(range.end.0))
}

fn select(ui: &Ui, id: Id, text: &str, bytes: &Range<usize>) {
    widgets::select(ui, id, [bytes.start, bytes.end].map(|byte| cursor_at(text, byte)));
}

/// The state of automatic indentation and completion. Call `before` ahead of drawing the text field, and then `after`.
#[derive(Default)]
pub struct TypingAids {
    /// The completions in the popup, which is closed while there are none.
    offers: Vec<Completion>,
    /// The byte position of the cursor when those were made.
    offered_at: usize,
    /// The index of the highlighted completion.
    chosen: usize,
    /// Whether Ctrl+Space was pressed in this UI frame.
    is_requested: bool,
}

impl TypingAids {
    pub fn has_offers(&self) -> bool {
        !self.offers.is_empty()
    }

    /// Inserts the highlighted completion, and closes the popup.
    fn accept(&mut self, ui: &Ui, id: Id, text: &mut String) {
        let at = self.offered_at;
        let offers = std::mem::take(&mut self.offers);
        if let Some(Completion { rest, .. }) = offers.get(self.chosen).filter(|_| text.is_char_boundary(at)) {
            text.insert_str(at, rest);
            select(ui, id, text, &(at + rest.len()..at + rest.len()));
        }
    }

    /// Takes the keys that indent or complete, before the text field sees them.
    pub fn before(&mut self, ui: &Ui, id: Id, text: &mut String) {
        if !ui.memory(|memory| memory.has_focus(id)) {
            return;
        }
        self.is_requested = ui.input_mut(|input| input.consume_key(Modifiers::COMMAND, Key::Space));
        // Only the first typing event of a UI frame is handled, since a later one would be applied ahead of the text
        // before it. A bracket comes both as a key and as text, so its key event is skipped.
        let is_typed = |event: &Event| match event {
            Event::Key { key, pressed, .. } => *pressed && key.symbol_or_name().chars().all(|c| !"{}[]".contains(c)),
            other => matches!(other, Event::Text(_) | Event::Paste(_)),
        };
        let Some((index, event)) =
            ui.input(|input| input.events.iter().cloned().enumerate().find(|(_, event)| is_typed(event)))
        else {
            return;
        };
        let count = self.offers.len();
        let mut indent = |keystroke: Keystroke| {
            let selected = selection(ui, id, text).unwrap_or(text.len()..text.len());
            let selected = indent::apply(text, selected, keystroke);
            select(ui, id, text, &selected);
        };
        match event {
            Event::Key { modifiers, .. } if modifiers.command || modifiers.alt => return,
            Event::Key { key: Key::Enter | Key::Tab, .. } if count > 0 => self.accept(ui, id, text),
            Event::Key { key: Key::ArrowDown, .. } if count > 0 => self.chosen = (self.chosen + 1) % count,
            Event::Key { key: Key::ArrowUp, .. } if count > 0 => self.chosen = (self.chosen + count - 1) % count,
            Event::Key { key: Key::Escape, .. } if count > 0 => self.offers.clear(),
            Event::Key { key: Key::Enter, .. } => indent(Keystroke::Enter),
            Event::Key { key: Key::Tab, modifiers, .. } => {
                indent(if modifiers.shift { Keystroke::BackTab } else { Keystroke::Tab });
            }
            Event::Text(typed) if typed == "}" => indent(Keystroke::ClosingBrace),
            _ => return,
        }
        ui.input_mut(|input| input.events.remove(index));
    }

    /// Lists the completions, and returns the index of the one that is clicked.
    fn list(&self, ui: &mut Ui) -> Option<usize> {
        ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
        ui.spacing_mut().item_spacing.y = 0.0;
        let mut clicked = None;
        for (nth, offer) in self.offers.iter().enumerate() {
            let entry = ui.selectable_label(nth == self.chosen, egui::RichText::new(&offer.label).font(theme::MONO));
            if entry.accessible_name(format!("Complete {}", offer.label)).clicked() {
                clicked = Some(nth);
            }
        }
        clicked
    }

    /// Updates and draws the completion popup under the cursor. `offer` supplies the completions, given the text, the
    /// cursor's byte position and whether Ctrl+Space was pressed.
    pub fn after(
        &mut self,
        ui: &Ui,
        output: &TextEditOutput,
        text: &mut String,
        offer: impl FnOnce(&str, usize, bool) -> Vec<Completion>,
    ) {
        let id = output.response.id;
        let is_requested = std::mem::take(&mut self.is_requested);
        let cursor = selection(ui, id, text).filter(Range::is_empty).map(|range| range.start);
        match cursor {
            Some(at) if output.response.changed() || is_requested => {
                self.offers = offer(text, at, is_requested);
                self.offered_at = at;
                self.chosen = 0;
            }
            _ if cursor != Some(self.offered_at) => self.offers.clear(),
            _ => {}
        }
        if !self.has_offers() {
            return;
        }
        let at =
            output.galley.pos_from_cursor(cursor_at(text, self.offered_at)).left_bottom() + output.galley_pos.to_vec2();
        let area = egui::Area::new(id.with("offers")).order(egui::Order::Foreground).fixed_pos(at + vec2(0.0, 2.0));
        let list =
            area.show(ui, |ui| egui::Frame::popup(ui.style()).inner_margin(3).show(ui, |ui| self.list(ui)).inner);
        if let Some(nth) = list.inner {
            self.chosen = nth;
            self.accept(ui, id, text);
            output.response.request_focus();
        } else if !output.response.has_focus() && !list.response.contains_pointer() {
            self.offers.clear();
        }
    }
}

//! A widget that shows a value in a box, which the user can type over or drag. Panels use it for fields and settings,
//! and parse the text themselves.

use egui::text::CCursor;
use egui::{
    Align, Align2, Color32, CursorIcon, Id, Key, Rect, Role, Sense, Stroke, StrokeKind, TextEdit, Ui, WidgetInfo, vec2,
};

use super::theme::{self, Palette};
use super::{paint, widgets};

/// What the user has entered in a value box.
pub enum Entered {
    Typed(String),
    /// The number that a drag has reached, and an id of the drag, so that all of it can be undone as one change.
    Dragged(f64, u64),
}

/// A box that a click turns into a text field. A number can also be dragged sideways.
pub struct ValueBox<'a> {
    /// The name for screen readers, which is also the source of the widget's id.
    pub label: &'a str,
    pub shown: &'a str,
    /// The text that editing starts from.
    pub exact: &'a dyn Fn() -> String,
    /// The present number and its change for each point dragged, or `None` if the value cannot be dragged.
    pub drag: Option<(f64, f64)>,
    /// The colour of the border. With `None`, the box is drawn only while it is hovered or focused.
    pub outline: Option<Color32>,
}

impl ValueBox<'_> {
    pub fn show(&self, ui: &mut Ui, rect: Rect) -> Option<Entered> {
        let colors = Palette::of(ui);
        let id = ui.make_persistent_id(self.label);
        // While the box is being typed in, egui's memory holds the original text and the text so far.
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
        paint::right(ui.painter(), at, self.shown, (theme::MONO, colors.text), rect.width() - 7.0);
        if response.clicked() {
            let exact = (self.exact)();
            widgets::select(ui, id, [0, exact.chars().count()].map(CCursor::new));
            ui.data_mut(|data| data.insert_temp(id, (exact.clone(), exact)));
            ui.memory_mut(|memory| memory.request_focus(id));
            ui.request_repaint();
        }
        let (number, speed) = self.drag?;
        let response = response.on_hover_and_drag_cursor(CursorIcon::ResizeHorizontal);
        if response.drag_started() {
            // The value follows the total movement from here, and the number of this UI pass identifies the drag.
            let drag_start = (number, speed, ui.cumulative_pass_nr());
            ui.data_mut(|data| data.insert_temp(id, drag_start));
        }
        let moved = response.total_drag_delta().filter(|_| response.drag_delta().x != 0.0)?;
        let (start, speed, gesture) = ui.data(|data| data.get_temp::<(f64, f64, u64)>(id))?;
        let dragged = start + f64::from(moved.x) * speed;
        Some(Entered::Dragged(crate::words::rounded(dragged), gesture))
    }

    /// Shows the box as a text field. Enter accepts the text, as does a click elsewhere if it has changed. Escape
    /// cancels.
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

/// Shows `shown` in a box that cannot be dragged. Returns the text once the user has entered it.
pub fn typed_box(ui: &mut Ui, rect: Rect, label: &str, shown: &str, outline: Option<Color32>) -> Option<String> {
    match (ValueBox { label, shown, exact: &|| shown.into(), drag: None, outline }).show(ui, rect)? {
        Entered::Typed(text) => Some(text),
        Entered::Dragged(..) => None,
    }
}

/// Shows a labelled setting on a line of its own. Returns the text once the user has entered a different one.
pub fn setting_line(ui: &mut Ui, label: &str, shown: &str, help: &str) -> Option<String> {
    let line = ui.horizontal(|ui| {
        ui.label(label).on_hover_text(help);
        let value = ui.with_layout(egui::Layout::right_to_left(Align::Center), |ui| {
            let (_, rect) = ui.allocate_space(vec2(76.0, 20.0));
            typed_box(ui, rect, label, shown, Some(Palette::of(ui).line))
        });
        value.inner
    });
    line.inner.filter(|text| text != shown)
}

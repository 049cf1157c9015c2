//! Draws the selection's state in the inspector, as a tree of fields. Each field can be edited, plotted or given a
//! breakpoint, and a click on its name lists who changed it.

use std::collections::BTreeSet;

use egui::{Align2, Rect, Response, Stroke, Ui, UiBuilder, pos2, vec2};

use super::context::AppContext;
use crate::debugger::{Command, Condition, FieldAddress, Inspected, Query};
use crate::editor::ui::{Entered, Palette, ROW, ValueBox, paint, theme, typing, widgets};
use crate::scene::Edit;
use crate::value::{EntityId, Name, Value, covers, join};

/// A value with more parts than this, at any depth, starts collapsed. A transform has ten.
const OPEN_UP_TO: usize = 10;

/// Only so many rows decide the width of the names, since a list may have thousands.
const MOST_MEASURED: usize = 100;

/// One row of the tree.
struct FieldRow<'a> {
    depth: usize,
    label: Name,
    path: Name,
    value: &'a Value,
    /// Whether it is expanded, or `None` if it has no children.
    open: Option<bool>,
}

#[derive(Default)]
pub struct Fields {
    /// The paths that the user has expanded or collapsed, away from their default.
    toggled: BTreeSet<Name>,
    /// The width that the longest name needs, with its indent.
    label_width: f32,
}

/// How many scalar values `value` holds at any depth. A long list is counted only far enough to exceed `OPEN_UP_TO`.
fn count_leaves(value: &Value) -> usize {
    value.children().take(OPEN_UP_TO + 1).map(|(_, part)| count_leaves(part)).sum::<usize>().max(1)
}

impl Fields {
    /// Appends to `lines` a row for each child of `parent`, and for the descendants of those that are expanded.
    fn flatten<'a>(
        &self,
        inspected: &Inspected,
        parent: &'a Value,
        path: &str,
        depth: usize,
        lines: &mut Vec<FieldRow<'a>>,
    ) {
        for (index, (label, value)) in parent.children().enumerate() {
            let path = join(path, &label);
            // In a map whose keys are entity handles, a row is labelled with the entity's name.
            let key =
                if let Value::Map(entries) = parent { entries.get(index).map(|(key, _)| key.contents()) } else { None };
            let label = key.filter(|key| matches!(key, Value::Id(_))).map_or(label, |key| inspected.brief(key).into());
            let starts_open = || depth < 2 && count_leaves(value) <= OPEN_UP_TO;
            let open = (value.children().len() > 0).then(|| starts_open() != self.toggled.contains(&path));
            lines.push(FieldRow { depth, label, path: path.clone(), value, open });
            if open == Some(true) {
                self.flatten(inspected, value, &path, depth + 1, lines);
            }
        }
    }

    pub fn show(&mut self, ui: &mut Ui, app: &mut AppContext, inspected: &Inspected) {
        let state = &inspected.state;
        let mut lines = Vec::new();
        if !matches!(state, Value::Struct(_) | Value::Unit) {
            lines.push(FieldRow { depth: 0, label: "state".into(), path: Name::default(), value: state, open: None });
        }
        self.flatten(inspected, state, "", 0, &mut lines);
        if lines.is_empty() && inspected.task.is_none() {
            ui.weak("It has no fields.");
        }
        let width = |line: &FieldRow| 12.0 * line.depth as f32 + 22.0 + paint::width_of(ui, &line.label, theme::BODY);
        self.label_width = lines.iter().take(MOST_MEASURED).map(width).fold(0.0, f32::max);
        let (_, all) = ui.allocate_space(vec2(ui.available_width(), ROW * lines.len() as f32));
        // Only the visible rows are drawn.
        let first = ((ui.clip_rect().top() - all.top()) / ROW).max(0.0) as usize;
        for (index, line) in lines.iter().enumerate().skip(first).take((ui.clip_rect().height() / ROW) as usize + 2) {
            let rect = Rect::from_min_size(all.min + vec2(0.0, ROW * index as f32), vec2(all.width(), ROW));
            let scope = ui.make_persistent_id((inspected.actor.id, &line.path));
            self.line(&mut ui.new_child(UiBuilder::new().scope_id(scope).max_rect(rect)), app, inspected, line);
        }
    }

    /// Draws one row: the field's name, its editor, a graph of its recent values, and the breakpoint and plot buttons.
    fn line(&mut self, ui: &mut Ui, app: &mut AppContext, inspected: &Inspected, line: &FieldRow) {
        let colors = Palette::of(ui);
        let field = FieldAddress::new(&inspected.actor.name, &line.path);
        let title = field.title(&inspected.actor.kind);
        let asked = app.focus.question.as_ref() == Some(&line.path);
        let row = widgets::row(ui, "row", &format!("Who changed {title}"), asked);
        let rect = row.rect;
        let y = rect.center().y;
        // A row is highlighted if it, one of its parts or one of its parents has changed in this frame.
        let changed = inspected.changed.iter().any(|path| covers(&line.path, path) || covers(path, &line.path));
        let left = rect.left() + 12.0 * line.depth as f32;
        let value_left = rect.left() + (rect.width() * 0.33).max(self.label_width.min(rect.width() * 0.5));
        let at = pos2(left + 16.0, y);
        let ink = if changed { colors.amber } else { colors.text };
        paint::path(ui.painter(), at, Align2::LEFT_CENTER, &line.label, (theme::BODY, ink), value_left - at.x - 2.0);
        if let Some(open) = line.open {
            let (glyph, verb) = if open { ("▾", "Close") } else { ("▸", "Open") };
            if widgets::icon(ui, pos2(left + 7.0, y), glyph, &format!("{verb} {title}"), None).clicked() {
                widgets::toggle(&mut self.toggled, line.path.clone());
            }
        }
        let tools = rect.right() - 46.0;
        let plottable = line.value.number().is_some() || matches!(line.value, Value::Bool(_));
        let value_right = if plottable { (value_left + 88.0).min(tools) } else { tools };
        let place = Rect::from_x_y_ranges(value_left..=value_right, y - 9.5..=y + 9.5);
        let outline = if changed { colors.amber } else { colors.line };
        if row.clicked() {
            app.focus.question = (!asked).then(|| line.path.clone());
            app.focus.reads_at = None;
        }
        // The engine cannot see into this component, since its type lacks `Reflect`.
        if matches!(line.value, Value::Blank) {
            let room = rect.right() - place.left();
            paint::left(ui.painter(), place.left_center(), "no Reflect", (theme::MONO, ink), room);
            return;
        }
        let mut editing = Editing { app, inspected, field: &field, title: &title, value: line.value };
        editing.value(ui, place, outline);
        row.context_menu(|ui| editing.menu(ui));
        if let Some((_, values)) = inspected.recent.iter().find(|(path, _)| *path == line.path) {
            let place = Rect::from_x_y_ranges(value_right + 6.0..=tools - 2.0, y - 7.0..=y + 7.0);
            sparkline(ui, place, values, app.snapshot.position.moment.frame);
        }
        let label = format!("Break when {title} changes");
        app.breakpoint_icon(ui, pos2(tools + 11.0, y), &label, Condition::Changes(field.clone()));
        if plottable {
            app.plot_icon(ui, pos2(tools + 29.0, y), &title, Query::from(&field));
        }
    }
}

/// Draws a small graph of a field's recent values, one for each frame. The last of `values` is that of frame `now`.
fn sparkline(ui: &Ui, rect: Rect, values: &[f64], now: u64) {
    let response = ui.interact(rect, ui.make_persistent_id("sparkline"), egui::Sense::hover());
    if let Some((at, last)) = response.hover_pos().zip(values.len().checked_sub(1)) {
        let ago = (((rect.right() - at.x) / rect.width() * last as f32).round() as usize).min(last);
        let text = format!("Frame {}: {}", now.saturating_sub(ago as u64), crate::words::number(values[last - ago]));
        widgets::readout(&response, |ui| drop(ui.label(text)));
    }
    let finite = || values.iter().copied().enumerate().filter(|(_, value)| value.is_finite());
    let (low, high) = finite().fold((f64::MAX, f64::MIN), |(low, high), (_, value)| (low.min(value), high.max(value)));
    let colors = Palette::of(ui);
    if rect.width() > 10.0 && high > low && (high - low).is_finite() {
        let point = |(index, value): (usize, f64)| {
            rect.lerp_inside(vec2(index as f32 / (values.len() - 1) as f32, ((high - value) / (high - low)) as f32))
        };
        ui.painter().line(finite().map(point).collect(), Stroke::new(1.0, colors.blue));
    } else if rect.width() > 10.0 {
        ui.painter().hline(rect.x_range(), rect.center().y, Stroke::new(1.0, colors.line));
    }
}

/// What is needed to draw one field's editor and to send its changes.
struct Editing<'a, 'b> {
    app: &'a mut AppContext<'b>,
    inspected: &'a Inspected,
    field: &'a FieldAddress,
    /// The field's address, as the user sees it.
    title: &'a str,
    value: &'a Value,
}

impl Editing<'_, '_> {
    fn set_at(&mut self, path: &str, value: Value, gesture: Option<u64>) {
        let edit = Edit::SetField { name: self.field.owner.clone(), path: path.into(), value };
        self.app.tune(format!("the change to {}", self.title), vec![edit], gesture);
    }

    fn set(&mut self, value: Value) {
        self.set_at(&self.field.path, value, None);
    }

    /// Sets the field to the first of `partials` that fits its type. The editor does not know that type, so it offers
    /// guesses, and the debugger fills in any `Value::Blank` parts.
    fn set_filled_in<const N: usize>(&mut self, partials: [Value; N]) {
        let set =
            |value: Value| Edit::SetField { name: self.field.owner.clone(), path: self.field.path.clone(), value };
        let label = format!("the change to {}", self.title);
        self.app.send(Command::FillIn(self.app.tuning(label, partials.map(set).into())));
    }

    /// Draws the editor that suits the value: a checkbox, a menu of variants, a link to an entity, or a text box.
    fn value(&mut self, ui: &mut Ui, rect: Rect, outline: egui::Color32) {
        let mut inner =
            ui.new_child(UiBuilder::new().max_rect(rect).layout(egui::Layout::left_to_right(egui::Align::Center)));
        inner.spacing_mut().interact_size.y = rect.height();
        inner.spacing_mut().button_padding.y = 1.0;
        inner.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
        match if let Value::Some(held) = self.value { held } else { self.value } {
            &Value::Bool(mut on) => {
                if inner.add(egui::Checkbox::without_text(&mut on)).accessible_name(self.title).changed() {
                    self.set(Value::Bool(on));
                }
            }
            Value::Variant(variant) => drop(self.variants(&mut inner, &variant.0).accessible_name(self.title)),
            Value::Id(id) => self.link(&mut inner, *id),
            _ => self.text_box(ui, rect, outline),
        }
    }

    /// Draws an entity handle as a link that selects the entity.
    fn link(&mut self, ui: &mut Ui, id: EntityId) {
        match self.inspected.names.get(&id) {
            Some(actor) if ui.link(format!("→ {}", actor.title())).clicked() => self.app.select(&actor.name),
            Some(_) => {}
            None => drop(ui.weak(if id == EntityId::default() { "nobody" } else { "gone" })),
        }
    }

    /// Draws a drop-down of an enum's variants.
    fn variants(&mut self, ui: &mut Ui, present: &str) -> Response {
        let menu = egui::ComboBox::from_id_salt("variant").selected_text(present).width(ui.available_width().min(88.0));
        let menu = menu.show_ui(ui, |ui| {
            for variant in self.inspected.variants_of(&self.field.path, present) {
                if ui.selectable_label(variant == present, variant).clicked() && variant != present {
                    self.set_filled_in([Value::variant(variant, Value::Blank), Value::variant(variant, Value::Unit)]);
                }
            }
        });
        menu.response
    }

    fn text_box(&mut self, ui: &mut Ui, rect: Rect, outline: egui::Color32) {
        const LONGEST_EDITED: usize = 200;
        let value = self.value;
        let parts = self.value.children().len();
        if parts > LONGEST_EDITED {
            let count = format!("{} items", widgets::grouped(parts));
            ui.painter().text(rect.left_center(), Align2::LEFT_CENTER, count, theme::MONO, Palette::of(ui).weak);
            return;
        }
        let shown = self.inspected.brief(if let Value::Some(held) = value { held } else { value });
        // A long number in scientific notation is rounded, because cutting its text short would lose the exponent.
        let scientific = value.number().filter(|number| number.is_finite() && shown.contains('e') && shown.len() > 9);
        let shown = scientific.map_or(shown, |number| format!("{number:.2e}"));
        // A whole number too large for a float would lose its last digits in a drag.
        let draggable = value.number().filter(|number| number.abs() < 1e15);
        let whole = matches!(value.contents(), Value::Int(_));
        let drag = draggable.map(|number| (number, (number.abs() * 0.005).max(if whole { 0.1 } else { 0.01 })));
        let exact = &|| typing::exact(value);
        let outline = (parts == 0).then_some(outline);
        match (ValueBox { label: self.title, shown: &shown, exact, drag, outline }).show(ui, rect) {
            Some(Entered::Typed(text)) => {
                if let Some(value) = self.app.accept(Some(typing::read(&text, value))) {
                    self.set(value);
                }
            }
            Some(Entered::Dragged(number, gesture)) => {
                self.set_at(&self.field.path, value.with_number(number), Some(gesture));
            }
            None => {}
        }
    }

    /// Draws the field's context menu.
    fn menu(&mut self, ui: &mut Ui) {
        if let Some(number) = self.value.number()
            && ui.button("Break when it crosses this value").clicked()
        {
            self.app.toggle_breakpoint(Condition::Crosses(self.field.clone(), number));
        }
        if ui.button("Watch").clicked() {
            self.app.watch(self.field.into());
        }
        if ui.button("Copy the value").clicked() {
            ui.copy_text(self.value.to_string());
        }
        match self.value {
            Value::Some(_) if ui.button("Set to None").clicked() => self.set(Value::None),
            Value::None if ui.button("Give it a value").clicked() => {
                self.set_filled_in([Value::Some(Box::new(Value::Blank)), Value::Float(0.0)]);
            }
            Value::List(items) if ui.button("Add an item").clicked() => {
                let longer = |item: Value| Value::List(items.iter().cloned().chain([item]).collect());
                self.set_filled_in([longer(items.last().cloned().unwrap_or(Value::Blank)), longer(Value::Float(0.0))]);
            }
            _ => {}
        }
        if matches!(self.value.contents(), Value::Id(_)) {
            ui.menu_button("Point at", |ui| {
                for actor in self.app.snapshot.game.entities.rows.iter().take(20).map(|row| &row.info.actor) {
                    if ui.button(actor.name.as_str()).clicked() {
                        self.set(Value::Id(actor.id));
                    }
                }
                ui.weak("Filter the entity list to find others");
            });
        }
        let (parent, label) = self.field.path.rsplit_once('.').unwrap_or(("", &self.field.path));
        let holder = self.inspected.state.at(parent).filter(|holder| matches!(holder, Value::List(_) | Value::Map(_)));
        if let Some(holder) = holder
            && let Some(index) = holder.children().position(|(child_label, _)| child_label == label)
            && ui.button("Remove this item").clicked()
        {
            let mut holder = holder.clone();
            match &mut holder {
                Value::List(items) => drop(items.remove(index)),
                Value::Map(entries) => drop(entries.remove(index)),
                _ => {}
            }
            self.set_at(parent, holder, None);
        }
    }
}

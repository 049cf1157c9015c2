//! The Table panel lists every entity of one kind (type), with a column for each field. There may be very many, so the
//! debugger sorts and filters them, and sends only the rows around those that are visible.

use std::collections::BTreeMap;

use egui::{Align2, Rect, ScrollArea, Ui, vec2};

use super::context::AppContext;
use crate::debugger::{Condition, EntityListQuery, FieldAddress, Table, TableView};
use crate::editor::ui::{Palette, ROW, paint, theme, widgets};
use crate::value::Name;

/// The least and the most width of a column, in points.
const WIDTHS: [f32; 2] = [48.0, 260.0];
/// The height of the headings. They have two lines: the start of the field's path, and its end.
const HEADER: f32 = 32.0;

#[derive(Default)]
pub struct TablePanel {
    /// The kind, filter and sort order to ask the debugger for.
    query: EntityListQuery,
    /// The width that each column has needed so far, by its path. It only grows, so that the columns stay put.
    widths: BTreeMap<Name, f32>,
}

/// Where the columns are on the screen. Column 0 holds the names, and does not scroll sideways.
#[derive(Clone, Copy)]
struct TableColumns<'a> {
    /// The left edge of the whole table, which moves as it scrolls.
    left: f32,
    /// The distance from there to the right edge of each column.
    edges: &'a [f32],
    /// The visible area.
    sight: Rect,
}

impl TableColumns<'_> {
    /// The area of a column's cell between two heights, or `None` if it is scrolled out of sight.
    fn cell(self, column: usize, heights: egui::Rangef) -> Option<Rect> {
        let names = self.sight.left() + self.edges[0];
        let Some(before) = column.checked_sub(1) else {
            return Some(Rect::from_x_y_ranges(self.sight.left()..=names, heights));
        };
        let left = (self.left + self.edges[before]).max(names);
        let rect = Rect::from_x_y_ranges(left..=self.left + self.edges[column], heights);
        (rect.width() > 16.0 && rect.left() < self.sight.right()).then_some(rect)
    }
}

/// The two lines of a column's heading, such as `Transform` and `translation.x`.
fn heading(path: &str) -> (&str, &str) {
    let second_last_dot = path.rmatch_indices('.').nth(1);
    second_last_dot.map_or(("", if path.is_empty() { "Name" } else { path }), |(at, _)| (&path[..at], &path[at + 1..]))
}

fn font_of(column: usize) -> egui::FontId {
    if column == 0 { theme::BODY } else { theme::MONO }
}

/// Paints a cell's text. Names are aligned left, and values right.
fn write(ui: &Ui, rect: Rect, column: usize, text: &str, style: (egui::FontId, egui::Color32)) {
    let inner = rect.shrink2(vec2(5.0, 0.0));
    let (at, anchor) = if column == 0 {
        (inner.left_center(), Align2::LEFT_CENTER)
    } else {
        (inner.right_center(), Align2::RIGHT_CENTER)
    };
    paint::path(ui.painter(), at, anchor, text, style, inner.width());
}

impl TablePanel {
    pub fn show(&mut self, ui: &mut Ui, app: &mut AppContext) {
        let snapshot = app.snapshot;
        // Until the user chooses a kind, it is that of the selected entity, or else of the first one listed.
        let selected = snapshot.selection.inspected.iter().filter(|it| it.entity.is_some()).map(|it| &it.actor);
        let mut actors = selected.chain(snapshot.game.entities.rows.iter().map(|row| &row.info.actor));
        let chosen = app.focus.table.clone().filter(|kind| snapshot.game.outline.has(kind));
        let Some(kind) = chosen.or_else(|| actors.next().map(|actor| actor.kind.clone())) else {
            return widgets::placeholder(ui, "The entities of a kind are listed here, with a column for each field.");
        };
        if self.query.kind.as_ref() != Some(&kind) {
            self.query = EntityListQuery { kind: Some(kind.clone()), ..EntityListQuery::default() };
            self.widths.clear();
        }
        app.focus.table = Some(kind.clone());
        let table = snapshot.panels.table.as_ref().filter(|table| table.kind == kind);
        ui.horizontal(|ui| self.bar(ui, app, &kind, table));
        let mut rows = 0..0;
        if let Some(table) = table {
            let edges = self.edges(ui, table);
            let size = vec2(edges[edges.len() - 1] + 8.0, HEADER + ROW * table.total as f32);
            ScrollArea::both().id_salt(&kind).auto_shrink(false).show_viewport(ui, |ui, sight| {
                let (_, all) = ui.allocate_space(size);
                let columns =
                    TableColumns { left: all.left(), edges: &edges, sight: sight.translate(all.min.to_vec2()) };
                rows = (sight.top() / ROW) as usize..table.total.min((sight.bottom() / ROW) as usize);
                for index in rows.clone() {
                    row(ui, app, table, columns, index, all.top() + HEADER + ROW * index as f32);
                }
                self.header(ui, app, table, columns);
            });
        }
        app.view.table = Some(TableView { selection: self.query.clone(), rows: widgets::pages_around(&rows) });
    }

    /// The right edge of each column, which is as wide as its heading and its cells need. The column of names has the
    /// empty path.
    fn edges(&mut self, ui: &Ui, table: &Table) -> Vec<f32> {
        /// The margins of a cell, and room for the sign of the sort order.
        const SPARE: f32 = 22.0;
        let mut right = 0.0;
        let edge = |(column, path): (usize, &Name)| {
            let rows = table.rows.iter().flatten();
            let cells = rows.map(|(actor, cells)| if column == 0 { actor.name.as_str() } else { &cells[column - 1] });
            let longest = cells.max_by_key(|cell| cell.chars().count()).unwrap_or_default();
            let (start, end) = heading(path);
            let texts = [(longest, font_of(column)), (start, theme::SMALL), (end, theme::BODY)];
            let widths = texts.map(|(text, font)| paint::width_of(ui, text, font) + SPARE);
            let needed = widths.into_iter().fold(WIDTHS[0], f32::max);
            let width = self.widths.entry(path.clone()).or_default();
            *width = width.max(needed.min(WIDTHS[1]));
            right += *width;
            right
        };
        [&Name::default()].into_iter().chain(&table.columns).enumerate().map(edge).collect()
    }

    /// Draws the bar above the table: the choice of kind, the filter, and the row count or the filter's error.
    fn bar(&mut self, ui: &mut Ui, app: &mut AppContext, kind: &Name, table: Option<&Table>) {
        let kinds = app.outline().kinds.iter().filter(|kind| kind.is_entity);
        let choices: Vec<(&Name, &str)> = kinds.map(|kind| (&kind.name, kind.name.as_str())).collect();
        ui.spacing_mut().combo_width = 110.0;
        if let Some(chosen) = widgets::choice(ui, "Kind to list", kind, &choices) {
            app.focus.table = Some(chosen.clone());
        }
        widgets::text_field(ui, &mut self.query.filter, "Filter the table", "Filter, as x > 9", 170.0);
        let colors = Palette::of(ui);
        let total = table.map(|table| table.total);
        let (text, color) = match (table.and_then(|table| table.filter_error.as_ref()), total) {
            (Some(filter_error), _) => (widgets::sentence(filter_error), colors.amber),
            (None, Some(1)) => ("1 row".into(), colors.weak),
            (None, Some(total)) => (format!("{} rows", widgets::grouped(total)), colors.weak),
            (None, None) => ("Listing…".into(), colors.weak),
        };
        ui.add(egui::Label::new(widgets::prose(&text, &theme::SMALL, color)).truncate());
    }

    /// Draws the column headings. Clicks on one cycle through ascending, descending and unsorted.
    fn header(&mut self, ui: &Ui, app: &mut AppContext, table: &Table, columns: TableColumns) {
        let colors = Palette::of(ui);
        let top = columns.sight.top();
        ui.painter().rect_filled(columns.sight.with_min_y(top - 4.0).with_max_y(top + HEADER), 0, colors.panel);
        ui.painter().hline(columns.sight.x_range(), top + HEADER - 0.5, (1.0, colors.line));
        for (column, path) in [&Name::default()].into_iter().chain(&table.columns).enumerate() {
            let Some(rect) = columns.cell(column, (top..=top + HEADER).into()) else { continue };
            let name = if column == 0 { "Name" } else { path };
            let response = widgets::clickable(ui, rect, ("column", column), || format!("Sort by {name}"));
            let order = self.query.sort.as_ref().filter(|(by, _)| by == path).map(|(_, descending)| *descending);
            let sign = order.map_or("", |descending| if descending { " ▾" } else { " ▴" });
            let ink = if order.is_some() || response.hovered() { colors.blue } else { colors.weak };
            let (upper, lower) = rect.split_top_bottom_at_fraction(0.4);
            let (start, end) = heading(path);
            write(ui, upper, column, start, (theme::SMALL, colors.weak));
            write(ui, lower, column, &format!("{end}{sign}"), (theme::BODY, ink));
            if response.clicked() {
                self.query.sort = (order != Some(true)).then(|| (path.clone(), order.is_some()));
            }
            if column > 0 {
                response.context_menu(|ui| column_menu(ui, app, &FieldAddress::new(&format!("{}*", table.kind), path)));
            }
        }
    }
}

fn column_menu(ui: &mut Ui, app: &mut AppContext, field: &FieldAddress) {
    if ui.button(format!("Plot {field}")).clicked() {
        app.toggle_plot(field.into());
    }
    if ui.button(format!("Watch {field}")).clicked() {
        app.watch(field.into());
    }
    if ui.button(format!("Who changed {field}?")).clicked() {
        app.ask_who_changed(field);
    }
    app.breakpoint_entry(ui, "Break when it changes", Condition::Changes(field.clone()));
}

fn row(ui: &Ui, app: &mut AppContext, table: &Table, columns: TableColumns, index: usize, top: f32) {
    let Some(Some((actor, cells))) = index.checked_sub(table.first_row).and_then(|index| table.rows.get(index)) else {
        return;
    };
    let colors = Palette::of(ui);
    let rect = Rect::from_x_y_ranges(columns.sight.x_range(), top..=top + ROW);
    let response = widgets::clickable(ui, rect, index, || format!("Row {}: {}", actor.name, cells.join(", ")));
    if app.is_selected(&actor.name) || response.hovered() {
        ui.painter().rect_filled(rect, 4, if app.is_selected(&actor.name) { colors.selected } else { colors.raised });
    }
    for (column, text) in [actor.name.as_str()].into_iter().chain(cells.iter().map(String::as_str)).enumerate() {
        let font = font_of(column);
        columns.cell(column, rect.y_range()).inspect(|rect| write(ui, *rect, column, text, (font, colors.text)));
    }
    if response.clicked() {
        app.select(&actor.name);
    }
}

//! The Frame panel charts the reads and writes of one frame, with a column for each call (one run of a task's, a
//! system's or an entity's code) and a row for each field. A grey arrow leads from a write to a call that reads it. A
//! red one leads back to an *early read*, which came before the write, as when a camera reads the player's position
//! before the player moves. The *marked finding* is the bug report that the user has selected.
//!
//! The debugger builds the `Chart`, *folding* similar entities into one column and row, and it is drawn here.

use egui::epaint::QuadraticBezierShape;
use egui::{Align2, Color32, Painter, Pos2, Rect, ScrollArea, Stroke, Ui, Vec2, pos2, vec2};

use super::context::AppContext;
use crate::debugger::{
    Chart, ChartColumn, ChartMark, ChartRow, Command, FieldAddress, MOST_ENTITIES_TRACED_LIVE, Moment,
};

use crate::editor::ui::{Palette, paint, theme, widgets};
use crate::scene::FindingKind;
use crate::value::covers;
use crate::words;

/// The least width of the column of field names. All of these sizes are in points.
const LABELS: f32 = 112.0;
/// The width of a letter in a field's name.
const LETTER: f32 = 6.7;
/// The width of a letter in a value.
const VALUE_LETTER: f32 = 6.4;
const HEADER: f32 = 40.0;
const ROW: f32 = 38.0;
/// The least width of a call's column.
const NARROWEST: f32 = 76.0;

#[derive(Default)]
pub struct FramePanel {
    /// The moment, the chart's frame and the highlighted row that the view was last scrolled to.
    followed: Option<(Moment, u64, Option<usize>)>,
    /// The length of the longest field name so far. It only grows, so that the columns stay put as rows come and go.
    letters: usize,
}

/// Where a chart's parts are on the screen.
struct ChartLayout<'a> {
    chart: &'a Chart,
    /// The top left corner of the whole chart, which moves as it scrolls.
    origin: Pos2,
    /// The visible area.
    sight: Rect,
    /// The width of the column of field names.
    labels: f32,
    /// The width of each call's column.
    width: f32,
    colors: &'static Palette,
}

impl FramePanel {
    pub fn show(&mut self, ui: &mut Ui, app: &mut AppContext) {
        app.view.chart = Some(app.focus.selected.iter().chain(app.focus.suspects()).cloned().collect());
        let Some(chart) = &app.snapshot.panels.chart else {
            return widgets::placeholder(ui, &why_empty(app));
        };
        if app.snapshot.status.is_outdated {
            let note = "This frame ran before your change. Step forward to see the next.";
            let panel = egui::Panel::bottom("outdated").frame(egui::Frame::NONE).show_separator_line(false);
            panel.show(ui, |ui| widgets::paragraph(ui, note, &theme::SMALL, Palette::of(ui).amber));
        }
        self.letters = chart.rows.iter().map(|row| row_name(row).chars().count()).fold(self.letters, usize::max);
        let spare =
            (ui.available_width() - 4.0 - NARROWEST * chart.columns.len() as f32).max(ui.available_width() * 0.2);
        let labels = (self.letters as f32 * LETTER + 6.0).min(spare).min(ui.available_width() * 0.35).max(LABELS);
        let width = ((ui.available_width() - labels - 4.0) / chart.columns.len() as f32).clamp(NARROWEST, 190.0);
        let footer = if chart.left_out == (0, 0) { 0.0 } else { 20.0 };
        let size =
            vec2(labels + width * chart.columns.len() as f32, HEADER + 8.0 + ROW * chart.rows.len() as f32 + footer);
        ScrollArea::both().auto_shrink(false).show_viewport(ui, |ui, sight| {
            let (_, all) = ui.allocate_space(size);
            let sight = sight.translate(all.min.to_vec2());
            let layout = ChartLayout { chart, origin: all.min, sight, labels, width, colors: Palette::of(ui) };
            layout.rows(ui, app);
            layout.header(ui, app);
            let moment = app.snapshot.position.moment;
            let cursor = layout.cursor(moment);
            if let Some(x) = cursor.filter(|x| *x >= layout.sight.left() + labels) {
                let ends = [pos2(x, layout.sight.top() + HEADER), pos2(x, layout.sight.bottom())];
                ui.painter().extend(egui::Shape::dashed_line(&ends, Stroke::new(1.2, layout.colors.amber), 4.0, 3.0));
            }
            let highlighted = chart.rows.iter().position(|row| is_of_the_finding(app, row));
            // While paused, a step or a new finding scrolls the chart to the cursor or to the highlighted read.
            if self.followed.replace((moment, chart.frame, highlighted)) != self.followed && app.snapshot.is_paused() {
                let reader = highlighted
                    .and_then(|index| layout.early_read(app, &chart.rows[index]))
                    .map(|column| layout.x(column));
                let across =
                    cursor.or(reader).map_or(layout.sight.x_range(), |x| (x - width - labels..=x + width).into());
                let top = highlighted.map(|index| all.top() + ROW * index as f32);
                let down = top.map_or(layout.sight.y_range(), |top| (top..=top + HEADER + ROW + 8.0).into());
                if cursor.is_some() || highlighted.is_some() {
                    ui.scroll_to_rect(Rect::from_x_y_ranges(across, down), None);
                }
            }
        });
    }
}

fn why_empty(app: &AppContext) -> String {
    if app.snapshot.frame() <= app.debugger.history.first() {
        "Step or run, and each call of the frame shows here.".into()
    } else if !app.snapshot.is_paused() && app.snapshot.game.entities.living > MOST_ENTITIES_TRACED_LIVE {
        let most = widgets::grouped(MOST_ENTITIES_TRACED_LIVE);
        format!("Pause to see this frame's calls. With over {most} entities, tracing them would slow the game.")
    } else {
        "Replaying the frame…".into()
    }
}

/// The two lines of a column's heading: who is called, and in which fixed step or task.
fn title(column: &ChartColumn) -> (String, String) {
    let step = column.step.map(|step| format!("step {step}"));
    let who = match (column.count, column.actor.is_task || column.actor.name == column.task) {
        (1, true) => return (column.actor.title(), step.unwrap_or_default()),
        (1, false) => column.actor.title(),
        (count, _) => format!("{} ×{}", column.actor.kind, widgets::grouped(count)),
    };
    (who, step.unwrap_or_else(|| column.task.to_string()))
}

/// A row's field. For a folded row it is that field of the whole kind, as in `Enemy*.x`.
fn row_field(row: &ChartRow) -> FieldAddress {
    if row.folded { FieldAddress::new(&format!("{}*", row.kind), &row.field.path) } else { row.field.clone() }
}

fn row_name(row: &ChartRow) -> String {
    row_field(row).title(&row.kind)
}

/// Whether the marked finding is about this row's field.
fn is_of_the_finding(app: &AppContext, row: &ChartRow) -> bool {
    let field = app.focus.finding.as_ref().and_then(|finding| finding.field.as_ref());
    field.is_some_and(|field| row.field.owner == field.owner && covers(&row.field.path, &field.path))
}

/// The text under a mark: what was written, or else what was read.
fn value(mark: &ChartMark) -> &str {
    mark.wrote.as_ref().or(mark.read.as_ref()).map_or("", String::as_str)
}

/// Shortens a mark's text to `letters` characters by dropping leading words, such as a path or an old value, so that
/// the new value stays. Strings and collections are left whole.
fn fitted_value(text: &str, letters: usize) -> String {
    let rests =
        text.match_indices(' ').map(|(at, _)| &text[at + 1..]).filter(|_| !text.contains(['"', '(', '[', '{', ',']));
    std::iter::once(text).chain(rests).find(|rest| rest.chars().count() <= letters).unwrap_or(text).into()
}

fn arrow_head(painter: &Painter, tip: Pos2, direction: Vec2, size: f32, color: Color32) {
    let back = tip - direction * size;
    let wing = direction.rot90() * size * 0.45;
    painter.add(egui::Shape::convex_polygon(vec![tip, back + wing, back - wing], color, Stroke::NONE));
}

impl ChartLayout<'_> {
    /// The x coordinate of a column's centre.
    fn x(&self, column: usize) -> f32 {
        self.origin.x + self.labels + self.width * (column as f32 + 0.5)
    }

    /// The x coordinate of the line between the calls that have run and those that have not, or `None` unless `moment`
    /// (a frame, and a count of calls after it) is inside the chart's frame. A column's `calls` are its first and last.
    fn cursor(&self, moment: Moment) -> Option<f32> {
        let next = self.chart.columns.iter().position(|column| column.calls.1 >= moment.calls)?;
        let (first, last) = self.chart.columns[next].calls;
        let done = moment.calls.saturating_sub(first) as f32 / (last - first + 1) as f32;
        (moment.calls > 0 && moment.shown_frame() == self.chart.frame).then(|| self.x(next) + self.width * (done - 0.5))
    }

    /// The column of the early read that the marked finding is about. Other early reads in the row may be harmless.
    fn early_read(&self, app: &AppContext, row: &ChartRow) -> Option<usize> {
        let mut early = row.marks.iter().filter(|(_, mark)| mark.changed_by.is_some()).map(|(column, _)| *column);
        early.find(|column| {
            is_of_the_finding(app, row) && app.focus.suspects().contains(&self.chart.columns[*column].actor.name)
        })
    }

    /// Draws the column headings, which stay at the top as the chart scrolls. A click goes to just before that call.
    fn header(&self, ui: &Ui, app: &mut AppContext) {
        let colors = self.colors;
        let strip = self.sight.with_max_y(self.sight.top() + HEADER);
        ui.painter().rect_filled(strip.expand2(vec2(8.0, 0.0)).with_min_y(strip.top() - 4.0), 0, colors.panel);
        let [first_line, second_line] = [2.0, 21.0].map(|down| strip.left_top() + vec2(0.0, down));
        let frame = format!("Frame {}", self.chart.frame);
        ui.painter().text(first_line, Align2::LEFT_TOP, frame, theme::BODY, colors.text);
        ui.painter().text(second_line, Align2::LEFT_TOP, "○ read  ■ write", theme::SMALL, colors.weak);
        let room = strip.with_min_x(strip.left() + self.labels);
        let painter = ui.painter_at(room);
        for (index, column) in self.chart.columns.iter().enumerate() {
            let center = pos2(self.x(index), strip.center().y - 1.0);
            let rect = Rect::from_center_size(center, vec2(self.width - 5.0, HEADER - 3.0));
            if !rect.intersects(room) {
                continue;
            }
            let (name, detail) = title(column);
            let response = widgets::clickable(ui, rect.intersect(room), ("column", index), || format!("Call {name}"));
            let alone = column.count == 1;
            let fill = if alone && app.is_selected(&column.actor.name) { colors.selected } else { colors.raised };
            painter.rect_filled(rect, 4, if response.hovered() { colors.hovered } else { fill });
            painter.rect_filled(rect.with_max_y(rect.top() + 3.0), 1, app.task_color(colors, &column.task));
            let ink = if alone && app.focus.suspects().contains(&column.actor.name) { colors.red } else { colors.text };
            let lifecycle = [("+", column.spawned), ("−", column.killed)].into_iter().filter(|(_, count)| *count > 0);
            let detail = lifecycle.fold(detail, |detail, (sign, count)| format!("{sign}{count} {detail}"));
            let font = egui::FontId::proportional(12.0);
            // A long name takes the second line too, if that is free.
            let is_cut = detail.is_empty() && paint::width_of(ui, &name, font.clone()) > rect.width() - 1.0;
            let breaks = name.match_indices('_').map(|(at, _)| at + 1).filter(|_| is_cut);
            let (first, second) =
                name.split_at(breaks.min_by_key(|at| at.abs_diff(name.len() / 2)).unwrap_or(name.len()));
            let (detail, style) = if second.is_empty() {
                (detail, (theme::SMALL, colors.weak))
            } else {
                (second.into(), (font.clone(), ink))
            };
            let at = rect.center() + vec2(0.0, if detail.is_empty() { 1.0 } else { -5.0 });
            let room = rect.width() - 1.0;
            paint::anchored(&painter, at, Align2::CENTER_CENTER, first, (font, ink), room);
            paint::anchored(&painter, at + vec2(0.0, 14.0), Align2::CENTER_CENTER, &detail, style, room);
            let help = format!(
                "{name}, in {}\n{} spawned, {} killed\nClick to go to just before it",
                column.task, column.spawned, column.killed
            );
            if response.on_hover_text(help).clicked() {
                app.send(Command::Seek(Moment::before_call(self.chart.frame, column.calls.0)));
            }
        }
    }

    fn rows(&self, ui: &Ui, app: &mut AppContext) {
        let colors = self.colors;
        let top = self.origin.y + HEADER + 8.0;
        let body = self.sight.with_min_y(self.sight.top() + HEADER);
        for (index, row) in self.chart.rows.iter().enumerate() {
            let y = top + ROW * index as f32 + 16.0;
            let band = Rect::from_x_y_ranges(body.x_range(), y - 20.0..=y + 20.0);
            if !band.intersects(body) {
                continue;
            }
            let finding = app.focus.finding.as_ref();
            let highlighted = is_of_the_finding(app, row);
            let proved = highlighted && finding.is_some_and(|finding| finding.kind == FindingKind::StaleRead);
            if highlighted {
                ui.painter().rect_filled(band, 4, colors.tint(colors.red));
            }
            let name = row_name(row);
            let label = Rect::from_x_y_ranges(body.left()..=body.left() + self.labels - 4.0, y - 9.0..=y + 9.0);
            let response = widgets::clickable(ui, label.intersect(body), ("row", index), || format!("Field {name}"));
            let style = (egui::FontId::monospace(11.0), if response.hovered() { colors.blue } else { colors.text });
            let at = label.left_center() + vec2(2.0, 0.0);
            paint::path(ui.painter(), at, Align2::LEFT_CENTER, &name, style, label.width());
            if response.on_hover_text(format!("Who changed {name}?")).clicked() {
                app.ask_who_changed(&row_field(row));
            }

            // Rows with a red arrow are sorted first, so only the first row and the finding's row get a caption.
            self.marks(ui, app, row, y, proved, highlighted || index == 0);
        }
        if self.chart.rows.is_empty() {
            let at = pos2(body.center().x, top + ROW / 2.0);
            ui.painter().text(at, Align2::CENTER_CENTER, "No field changes in this frame.", theme::BODY, colors.weak);
        }
        let (columns, rows) = self.chart.left_out;
        if columns + rows > 0 {
            let columns = words::count(columns, "column");
            let rows = words::count(rows, "row");
            let at = pos2(body.left(), top + ROW * self.chart.rows.len() as f32);
            let text = format!("{columns} and {rows} are left out. Select an entity to bring its own forward.");
            ui.painter().text(at, Align2::LEFT_TOP, text, theme::SMALL, colors.weak);
        }
    }

    /// Draws a row's marks and arrows at height `y`. `proved` says that the marked finding is a stale read of this
    /// field, and `captioned` that one red arrow gets a caption.
    fn marks(&self, ui: &Ui, app: &mut AppContext, row: &ChartRow, y: f32, proved: bool, mut captioned: bool) {
        let area = Rect::from_min_max(self.sight.min + vec2(self.labels, HEADER), self.sight.max);
        let painter = ui.painter_at(area);
        let colors = self.colors;
        painter.hline(area.x_range(), y, Stroke::new(1.0, colors.raised));
        for (column, mark) in &row.marks {
            let at = pos2(self.x(*column), y);
            if let Some(source) = mark.fed_by.filter(|source| source != column) {
                let from = pos2(self.x(source), y);
                let color = colors.weak.gamma_multiply(0.8);
                let direction = (at - from).normalized();
                painter.line_segment([from, at - direction * 12.0], Stroke::new(1.4, color));
                arrow_head(&painter, at - direction * 6.0, direction, 7.0, color);
            }
        }
        let reader = self.early_read(app, row);
        for (column, mark) in &row.marks {
            let at = pos2(self.x(*column), y);
            // Without traced reads, as in Bevy, it is only known what a system may read, so only the finding's read is
            // flagged.
            let is_early = app.abilities().traces_reads || reader == Some(*column);
            if let Some(writer) = mark.changed_by.filter(|_| is_early) {
                let is_relevant = reader.is_none_or(|reader| reader == *column);
                let text = if mark.fed_by.is_none() { "reads last frame's value" } else { "changed after this read" };
                let caption = (is_relevant && std::mem::take(&mut captioned)).then_some(text);
                self.backward_arrow(&painter, at, self.x(writer), caption, proved && is_relevant);
            }
            if area.expand(self.width).contains(at) {
                let rect = Rect::from_center_size(at, vec2(30.0, 22.0)).intersect(area);
                let response = widgets::clickable(ui, rect, (&*row.field.to_string(), column), || {
                    self.explain(row, *column, mark)
                });
                let color = app.task_color(colors, &self.chart.columns[*column].task);
                let ink = if is_early && mark.changed_by.is_some() { colors.red } else { colors.weak };
                self.mark(&painter, at, [color, ink], mark, self.room(row, *column));
                let help = |ui: &mut Ui| {
                    ui.label(self.explain(row, *column, mark));
                    if let Some(line_of_code) = &mark.line_of_code {
                        ui.weak(format!("Click to go there, and open {}", app.line_title(line_of_code)));
                    }
                };
                if response.on_hover_ui(help).clicked() {
                    let call = self.chart.columns[*column].calls.0 + usize::from(mark.wrote.is_some());
                    app.send(Command::Seek(Moment::before_call(self.chart.frame, call)));
                    app.ask_who_changed(&row.field);
                    mark.line_of_code.iter().for_each(|line_of_code| app.open(line_of_code.clone()));
                }
            }
        }
    }

    /// The width available for a mark's value, which may spread into the space that its neighbours leave free.
    fn room(&self, row: &ChartRow, column: usize) -> f32 {
        let taken = |beside: Option<usize>| match beside.filter(|beside| *beside < self.chart.columns.len()) {
            Some(beside) => {
                row.marks.get(&beside).map_or(0.0, |mark| value(mark).chars().count() as f32 * VALUE_LETTER + 8.0)
            }
            None => self.width,
        };
        2.0 * self.width - taken(column.checked_sub(1)).max(taken(Some(column + 1))).min(self.width + 2.0)
    }

    /// Draws a circle for a read and a square for a write, with the value below in `ink`.
    fn mark(&self, painter: &Painter, at: Pos2, [color, ink]: [Color32; 2], mark: &ChartMark, room: f32) {
        let colors = self.colors;
        if mark.read.is_some() {
            painter.circle(at, if mark.wrote.is_some() { 7.5 } else { 4.5 }, colors.panel, Stroke::new(1.4, color));
        }
        if mark.wrote.is_some() {
            painter.rect_filled(Rect::from_center_size(at, Vec2::splat(9.0)), 1, color);
        }
        let text = fitted_value(value(mark), (room / VALUE_LETTER) as usize);
        paint::anchored(painter, at + vec2(0.0, 8.0), Align2::CENTER_TOP, &text, (theme::SMALL_MONO, ink), room);
    }

    /// Draws the red arrow from a write back to a read that came before it, thicker if a finding has `proved` it.
    fn backward_arrow(&self, painter: &Painter, read: Pos2, writer_x: f32, caption: Option<&str>, proved: bool) {
        // Within one folded column, the arrow is a loop.
        let from = pos2(if writer_x == read.x { read.x + 26.0 } else { writer_x - 3.0 }, read.y - 5.0);
        let to = read + vec2(5.0, -5.0);
        let color = self.colors.red;
        let control = pos2(f32::midpoint(from.x, to.x), read.y - 30.0);
        let stroke = Stroke::new(if proved { 2.6 } else { 1.4 }, color);
        let direction = (to - control).normalized();
        let points = [from, control, to - direction * 4.0];
        painter.add(QuadraticBezierShape::from_points_stroke(points, false, Color32::TRANSPARENT, stroke));
        arrow_head(painter, to, direction, if proved { 11.0 } else { 8.0 }, color);
        if let Some(text) = caption {
            let fits_left = read.x - 140.0 > painter.clip_rect().left();
            let (x, anchor) = if fits_left {
                (read.x - 8.0, Align2::RIGHT_BOTTOM)
            } else {
                (from.x.max(read.x) + 12.0, Align2::LEFT_BOTTOM)
            };
            painter.text(pos2(x, read.y - 4.0), anchor, text, theme::SMALL, color);
        }
    }

    /// Describes a mark in words, for its tooltip and for screen readers.
    fn explain(&self, row: &ChartRow, column: usize, mark: &ChartMark) -> String {
        let name = |column: usize| {
            self.chart.columns.get(column).map_or_else(|| "a later call".into(), |column| title(column).0)
        };
        let field = row.field.title(&row.kind);
        let read = mark.read.as_ref().map(|value| format!("reads {field} = {value}"));
        let wrote = mark.wrote.as_ref().map(|change| format!("writes {field}: {change}"));
        let late = mark.changed_by.map(|writer| format!("before {} changes it", name(writer)));
        format!("{} {}", name(column), [read, late, wrote].into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_change_keeps_its_new_value() {
        let change = "position.x 1.25 → 1.5";
        assert_eq!([30, 12, 6].map(|letters| fitted_value(change, letters)), [change, "1.25 → 1.5", "→ 1.5"]);
        assert_eq!(fitted_value("\"two words\"", 8), "\"two words\"");
    }
}

//! The Watch panel lists the user's expressions, with the values that the debugger gives them at the moment shown.

use egui::{Align2, ScrollArea, TextEdit, Ui, pos2, vec2};

use super::context::AppContext;
use crate::debugger::{Condition, Query};
use crate::editor::ui::{Palette, theme, widgets};

#[derive(Default)]
pub struct WatchPanel {
    typed: String,
}

impl WatchPanel {
    pub fn show(&mut self, ui: &mut Ui, app: &mut AppContext) {
        let field = TextEdit::singleline(&mut self.typed)
            .hint_text("Add a field or an expression")
            .desired_width(f32::INFINITY);
        if widgets::entered(&ui.add(field).accessible_name("Expression to watch")) && !self.typed.trim().is_empty() {
            app.watch(Query(std::mem::take(&mut self.typed).trim().into()));
        }
        if app.focus.watches.is_empty() {
            let examples = "Such as `player.x - camera.x`, `all(\"Rock\").len()` or `Patrol*.dir`.";
            ui.label(widgets::prose(examples, &theme::BODY, Palette::of(ui).weak));
        }
        ui.spacing_mut().item_spacing.y = 0.0;
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            for (query, value) in &app.snapshot.panels.watches {
                ui.push_id(&query.0, |ui| row(ui, app, query, value));
            }
        });
        app.view.watches.clone_from(&app.focus.watches);
    }
}

/// Draws one expression and its value or error, with buttons to plot it, remove it, or break on it if it is a boolean.
fn row(ui: &mut Ui, app: &mut AppContext, query: &Query, value: &Result<String, String>) {
    let colors = Palette::of(ui);
    let title = app.snapshot.query_title(query);
    let (Ok(shown) | Err(shown)) = value;
    let row = widgets::row(ui, "row", &format!("{title} = {shown}"), false);
    let (rect, right) = (row.rect, row.rect.right() - 62.0);
    let at = rect.left_center() + vec2(3.0, 0.0);
    let room = (right - rect.left()) * 0.6;
    let name = widgets::path(ui.painter(), at, Align2::LEFT_CENTER, &title, (theme::SMALL_MONO, colors.weak), room);
    let style = if value.is_ok() { (theme::MONO, colors.text) } else { (theme::SMALL, colors.amber) };
    widgets::text(ui.painter(), pos2(right, at.y), Align2::RIGHT_CENTER, shown, style, right - name.right() - 8.0);
    let icon = |nth: f32, glyph: &str, label: &str, lit| {
        widgets::icon(ui, pos2(right + 13.0 + 18.0 * nth, at.y), glyph, label, lit).clicked()
    };
    if ["true", "false"].iter().any(|word| shown.starts_with(word)) {
        let condition = Condition::BecomesTrue(query.clone());
        let lit = app.has_breakpoint(&condition).then_some(colors.red);
        if icon(0.0, if lit.is_some() { "●" } else { "○" }, &format!("Break when {title} becomes true"), lit) {
            app.toggle_breakpoint(condition);
        }
    }
    if icon(1.0, "📈", &format!("Plot {title}"), app.focus.plots.contains(query).then_some(colors.blue)) {
        app.toggle_plot(query.clone());
    }
    if icon(2.0, "×", &format!("Stop watching {title}"), None) {
        app.focus.watches.retain(|other| other != query);
    }
    row.on_hover_text(format!("{title}\n{shown}"));
}

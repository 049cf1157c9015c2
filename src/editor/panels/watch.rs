//! The Watch panel lists the user's expressions, with the values that the debugger gives them at the moment shown.

use egui::{Align2, ScrollArea, Ui, pos2, vec2};

use super::context::AppContext;
use crate::debugger::{Condition, Query};
use crate::editor::ui::{Palette, paint, theme, widgets};

#[derive(Default)]
pub struct WatchPanel {
    typed: String,
}

impl WatchPanel {
    pub fn show(&mut self, ui: &mut Ui, app: &mut AppContext) {
        let hint = "Add a field or an expression";
        let field = widgets::text_field(ui, &mut self.typed, "Expression to watch", hint, f32::INFINITY);
        if widgets::entered(&field) && !self.typed.trim().is_empty() {
            app.watch(Query(std::mem::take(&mut self.typed).trim().into()));
        }
        if app.focus.watches.is_empty() {
            let examples = "Such as `player.x - camera.x`, `all(\"Rock\").len()` or `Patrol*.dir`.";
            widgets::paragraph(ui, examples, &theme::BODY, Palette::of(ui).weak);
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
    let rect = row.rect;
    let right = row.rect.right() - 62.0;
    let at = rect.left_center() + vec2(3.0, 0.0);
    let room = (right - rect.left()) * 0.6;
    let name = paint::path(ui.painter(), at, Align2::LEFT_CENTER, &title, (theme::SMALL_MONO, colors.weak), room);
    let style = if value.is_ok() { (theme::MONO, colors.text) } else { (theme::SMALL, colors.amber) };
    paint::right(ui.painter(), pos2(right, at.y), shown, style, right - name.right() - 8.0);
    let [break_at, plot_at, remove_at] = [13.0, 31.0, 49.0].map(|across| pos2(right + across, at.y));
    if ["true", "false"].iter().any(|word| shown.starts_with(word)) {
        let label = format!("Break when {title} becomes true");
        app.breakpoint_icon(ui, break_at, &label, Condition::BecomesTrue(query.clone()));
    }
    app.plot_icon(ui, plot_at, &title, query.clone());
    if widgets::icon(ui, remove_at, "×", &format!("Stop watching {title}"), None).clicked() {
        app.focus.watches.retain(|other| other != query);
    }
    row.on_hover_text(format!("{title}\n{shown}"));
}

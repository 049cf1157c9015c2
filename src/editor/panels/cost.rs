//! The Cost panel shows how long the calls of one frame take, by kind and by entity. The debugger measures them by
//! replaying the frame.

use std::time::Duration;

use egui::{Align2, RichText, ScrollArea, Ui, vec2};

use super::context::AppContext;
use crate::debugger::{Command, Cost, Costs, Moment};
use crate::editor::ui::{Palette, theme, widgets};
use crate::sim::seconds;
use crate::subject::Hook;

pub fn show(ui: &mut Ui, app: &mut AppContext) {
    // A frame comes late because of the work of the one before, so for a clicked spike that earlier frame is measured.
    let spike = app.focus.spike.filter(|frame| *frame == app.snapshot.position.moment.shown_frame());
    app.view.costs = Some(spike.is_some());
    let Some(costs) = &app.snapshot.panels.costs else {
        let is_coming = app.snapshot.status.incomplete;
        return widgets::placeholder(
            ui,
            if is_coming {
                "Replaying…"
            } else {
                "Pause, or click a spike on the timeline, to see which calls took the time."
            },
        );
    };
    let colors = Palette::of(ui);
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        ui.label(format!("The calls of frame {} take {}", costs.frame, widgets::duration(costs.total)))
            .on_hover_text("The frame is replayed five times, and each call's shortest time counts");
        if let Some(dt) =
            spike.filter(|frame| *frame == costs.frame + 1).and_then(|frame| app.debugger.history().real_dt(frame))
        {
            let waited = Duration::try_from_secs_f64(seconds(dt)).unwrap_or_default();
            let verdict = if costs.total * 2 >= waited {
                "These calls explain that"
            } else {
                "Most of that time was spent outside the game's calls"
            };
            let text = format!("The next frame came {} later. {verdict}.", widgets::duration(waited));
            ui.label(widgets::prose(&text, &theme::BODY, colors.amber));
        }
        ui.spacing_mut().item_spacing.y = 0.0;
        for (heading, list, is_by_kind) in
            [("By kind", &costs.by_kind, true), ("By entity or task", &costs.by_entity, false)]
        {
            ui.add_space(5.0);
            ui.label(RichText::new(heading).small().weak());
            for cost in list.iter().take(if is_by_kind { 8 } else { 30 }) {
                row(ui, app, costs, cost, is_by_kind);
            }
        }
    });
}

/// Draws one cost, over a bar for its share of the frame. A click goes to the costliest of its calls.
fn row(ui: &mut Ui, app: &mut AppContext, costs: &Costs, cost: &Cost, is_by_kind: bool) {
    let who = if is_by_kind { cost.who.group().to_string() } else { cost.who.title() };
    let hook = if cost.hook == Hook::Run { String::new() } else { format!(", {}", cost.hook.name()) };
    let times = if cost.calls > 1 { format!(" ×{}", widgets::grouped(cost.calls)) } else { String::new() };
    let colors = Palette::of(ui);
    let name = format!("{who}{hook}{times}");
    let row = widgets::row(ui, (is_by_kind, cost.index), &format!("Cost of {name}"), false);
    let rect = row.rect;
    let share = cost.total.div_duration_f32(costs.total.max(Duration::from_nanos(1)));
    ui.painter().rect_filled(
        rect.with_max_x(rect.left() + rect.width() * share).shrink2(vec2(0.0, 2.0)),
        3,
        colors.blue.gamma_multiply(0.25),
    );
    let at = rect.right_center() - vec2(10.0, 0.0);
    let time =
        ui.painter().text(at, Align2::RIGHT_CENTER, widgets::duration(cost.total), theme::SMALL_MONO, colors.weak);
    let at = rect.left_center() + vec2(4.0, 0.0);
    widgets::text(ui.painter(), at, Align2::LEFT_CENTER, &name, (theme::BODY, colors.text), time.left() - at.x - 4.0);
    if row.on_hover_text(format!("Go to the costliest of these calls, by {}", cost.who.title())).clicked() {
        app.focus.spike = None;
        app.select(&cost.who.name);
        app.send(Command::Seek(Moment::before_call(costs.frame, cost.index)));
    }
}

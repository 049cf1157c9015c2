//! The Cost panel shows how long the calls of one frame take (a call is one run of a task's, a system's or an entity's
//! code), by kind (type) and by entity. The debugger measures them by replaying the frame.

use std::time::Duration;

use egui::{Align2, ScrollArea, Ui, vec2};

use super::context::AppContext;
use crate::debugger::{Command, Cost, Costs, Moment};
use crate::editor::ui::{Palette, paint, theme, widgets};
use crate::sim::seconds;
use crate::subject::Hook;

/// The most rows in the list of kinds, and in that of entities or systems.
const MOST_KINDS: usize = 8;
const MOST_CALLERS: usize = 30;

pub fn show(ui: &mut Ui, app: &mut AppContext) {
    // A spike is a long dt that the user has clicked on the timeline. The work of the frame before has caused it.
    let spike = app.focus.spike.filter(|frame| *frame == app.snapshot.frame());
    // This is the request to the debugger: measure that earlier frame if there is a spike, and else the one shown.
    app.view.costs = Some(spike.is_some());
    let Some(costs) = &app.snapshot.panels.costs else {
        let hint = "Pause, or click a spike on the timeline, to see which calls took the time.";
        return widgets::placeholder(ui, if app.snapshot.status.incomplete { "Replaying…" } else { hint });
    };
    let colors = Palette::of(ui);
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        ui.label(format!("The calls of frame {} take {}", costs.frame, widgets::duration(costs.total)))
            .on_hover_text("The frame is replayed five times, and each call's shortest time counts");
        if let Some(text) = compare_with_timeline(app, costs, spike) {
            widgets::paragraph(ui, &text, &theme::SMALL, if spike.is_some() { colors.amber } else { colors.weak });
        }
        ui.spacing_mut().item_spacing.y = 0.0;
        // In an ECS such as Bevy only systems have code, so the two lists would be the same.
        let lists = [("By kind", &costs.by_kind, true), ("By entity or task", &costs.by_entity, false)];
        let only_systems = [("By system", &costs.by_entity, false)];
        for &(heading, list, is_by_kind) in if app.abilities().entities_have_code { &lists[..] } else { &only_systems }
        {
            ui.add_space(5.0);
            widgets::small_note(ui, heading);
            for cost in list.iter().take(if is_by_kind { MOST_KINDS } else { MOST_CALLERS }) {
                row(ui, app, costs, cost, is_by_kind);
            }
        }
    });
}

/// Compares the replayed costs with the original run. If a task was much slower there, the sentence names it. Otherwise
/// it says whether the calls account for half of the frame's dt. `spike` is the late frame that was clicked, if any.
fn compare_with_timeline(app: &AppContext, costs: &Costs, spike: Option<u64>) -> Option<String> {
    let as_duration = |dt| Duration::try_from_secs_f64(seconds(dt)).unwrap_or_default();
    let record = app.debugger.records.get(&costs.frame);
    let slowest = record.and_then(|record| record.costs.iter().max_by_key(|(_, cost)| *cost));
    // A single timing is noisy, so only one far above the whole replayed frame is worth a mention.
    let beyond_noise = costs.total * 2 + Duration::from_millis(1);
    if let Some((name, cost)) = slowest.filter(|(_, cost)| *cost > beyond_noise) {
        let name = app.snapshot.title(name);
        let cost = widgets::duration(*cost);
        return Some(format!(
            "`{name}` once took {cost} here, but does not when it is replayed. It was waiting, or the machine was busy."
        ));
    }
    let is_late = spike == Some(costs.frame + 1);
    let dt = as_duration(app.debugger.history.real_dt(costs.frame + u64::from(is_late))?);
    let verdict = if costs.total * 2 >= dt {
        "These calls explain that"
    } else {
        "Most of that time was spent outside the game's calls"
    };
    let fact = if is_late {
        format!("The next frame came {} later", widgets::duration(dt))
    } else {
        format!("Its dt is {}", widgets::duration(dt))
    };
    Some(format!("{fact}. {verdict}."))
}

/// Draws one cost, over a bar for its share of the frame. A click goes to the costliest of its calls.
fn row(ui: &mut Ui, app: &mut AppContext, costs: &Costs, cost: &Cost, is_by_kind: bool) {
    let who = if is_by_kind { cost.who.group().to_string() } else { cost.who.title() };
    // A hook is the method that was called, such as `update`. A task has only `run`, which is not worth naming.
    let hook = if cost.hook == Hook::Run { String::new() } else { format!(", {}", cost.hook.name()) };
    let times = if cost.calls > 1 { format!(" ×{}", widgets::grouped(cost.calls)) } else { String::new() };
    let colors = Palette::of(ui);
    let name = format!("{who}{hook}{times}");
    let row = widgets::row(ui, (is_by_kind, cost.index), &format!("Cost of {name}"), false);
    let rect = row.rect;
    let share = cost.total.div_duration_f32(costs.total.max(Duration::from_nanos(1)));
    let bar = rect.with_max_x(rect.left() + rect.width() * share).shrink2(vec2(0.0, 2.0));
    ui.painter().rect_filled(bar, 3, colors.blue.gamma_multiply(0.25));
    let at = rect.right_center() - vec2(10.0, 0.0);
    let time =
        ui.painter().text(at, Align2::RIGHT_CENTER, widgets::duration(cost.total), theme::SMALL_MONO, colors.weak);
    let at = rect.left_center() + vec2(4.0, 0.0);
    paint::left(ui.painter(), at, &name, (theme::BODY, colors.text), time.left() - at.x - 4.0);
    if row.on_hover_text(format!("Go to the costliest of these calls, by {}", cost.who.title())).clicked() {
        app.focus.spike = None;
        app.select(&cost.who.name);
        app.send(Command::Seek(Moment::before_call(costs.frame, cost.index)));
    }
}

//! Draws the banner at the bottom of the window that says why the game is not advancing. Its code may have failed or
//! hung, the debugger may be searching back for a breakpoint hit, or there may be no attached game, or one that cannot
//! be replayed. The editor calls `show` in every UI frame, and the banner stays for as long as its reason does.

use egui::{Align2, Context, Id, vec2};

use crate::debugger::{Command, Direction, Unit};
use crate::editor::model::{FilePurpose, UiAction};
use crate::editor::panels::{AppContext, link_to_fault};
use crate::editor::ui::{Level, Palette, notices, theme, widgets};
use crate::sim::Actor;

const WIDTH: f32 = 440.0;

/// Draws the banner, if one is needed, just above the y coordinate `floor`.
pub fn show(ctx: &Context, app: &mut AppContext, floor: f32) {
    let area = egui::Area::new(Id::unique("banner"))
        .anchor(Align2::CENTER_BOTTOM, vec2(0.0, floor - ctx.content_rect().bottom() - 8.0));
    // An error in game code takes precedence over the warning that the game cannot be replayed.
    let unreplayable = app.snapshot.status.unreplayable.as_ref().filter(|_| app.snapshot.status.fault.is_none());
    if let Some(warning) = app.absence.as_ref().or(unreplayable) {
        let say = |ui: &mut egui::Ui| widgets::paragraph(ui, warning, &theme::BODY, Palette::of(ui).text);
        return drop(area.show(ctx, |ui| notices::card(ui, Level::Warning, WIDTH, say)));
    }
    match app.snapshot.status.searching {
        Some(share) => drop(area.show(ctx, |ui| search(ui, app, share))),
        None => fault(ctx, app, area),
    }
}

/// Shows the progress of a backward search for a breakpoint hit. `share` is the fraction done.
fn search(ui: &mut egui::Ui, app: &mut AppContext, share: f32) {
    notices::card(ui, Level::Note, WIDTH, |ui| {
        ui.horizontal(|ui| {
            ui.label("Searching back for a hit");
            let (_, rect) = ui.allocate_space(vec2((ui.available_width() - 66.0).max(1.0), 6.0));
            widgets::bar(ui, rect, share, Palette::of(ui).blue);
            app.on_click(&ui.button("Cancel").accessible_name("Cancel the search"), Command::Pause);
        });
    });
}

/// Shows the banner for game code that is stuck or has failed, if there is any.
fn fault(ctx: &Context, app: &mut AppContext, area: egui::Area) {
    let stuck = app.debugger.stuck.as_ref();
    let fault = app.snapshot.status.fault.as_ref();
    let message = match (&stuck, fault) {
        (Some(call), _) => {
            let actor =
                Actor { name: call.entity.as_str().into(), kind: call.kind.as_str().into(), ..Actor::default() };
            let entity = actor.label();
            // A name is empty if the call has no entity, or no task, as when an entity is drawn. An entity that updates
            // in a task of its own shares its name with that task.
            let who = match (call.entity.as_str(), call.task.as_str()) {
                ("", task) => format!("the task `{task}`"),
                (_, "") => format!("draw of {entity}"),
                (name, task) if name == task => entity,
                (_, task) => format!("{entity}, in the task `{task}`,"),
            };
            format!("The game is stuck: {who} has not returned for {} s.", call.seconds)
        }
        (None, Some(fault)) => format!("Paused before a frame that fails. {}", fault.whole),
        (None, None) => return,
    };
    area.show(ctx, |ui| {
        notices::card(ui, Level::Error, WIDTH, |ui| {
            widgets::paragraph(ui, &message, &theme::BODY, Palette::of(ui).text);
            ui.horizontal(|ui| {
                if stuck.is_none() && ui.button("Step into it").clicked() {
                    app.send(Command::Step(Unit::Call, Direction::Forward));
                }
                if let Some(fault) = fault {
                    link_to_fault(ui, app, fault);
                }
                app.on_click(&ui.button("Save recording…"), UiAction::Browse(FilePurpose::SaveRecording));
                if !app.document.is_attached && ui.button("Start again").clicked() {
                    app.act(UiAction::Restart);
                }
            });
        });
    });
}

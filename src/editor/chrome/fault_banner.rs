//! Says why the game does not go on, for as long as that lasts.

use egui::{Align2, Context, Id, vec2};

use crate::debugger::{Command, Direction, Unit};
use crate::editor::model::{Action, FilePurpose};
use crate::editor::panels::{AppContext, link_to_fault};
use crate::editor::ui::{Level, Palette, notices, theme, widgets};
use crate::sim::Party;

pub fn show(ctx: &Context, app: &mut AppContext) {
    let (stuck, fault) = (app.debugger.stuck(), app.snapshot.fault.as_ref());
    let message = match (&stuck, fault) {
        (Some(call), _) => {
            let entity =
                Party { name: call.entity.as_str().into(), kind: call.kind.as_str().into(), ..Party::default() }
                    .label();
            let who = match (call.entity.as_str(), call.task.as_str()) {
                ("", task) => format!("the task `{task}`"),
                (_, "") => format!("draw of {entity}"),
                (own, task) if own == task => entity,
                (_, task) => format!("{entity}, in the task `{task}`,"),
            };
            let seconds = call.since.elapsed().as_secs();
            format!("The game is stuck: {who} has not returned for {seconds} s.")
        }
        (None, Some(fault)) => format!("Paused before a frame that fails. {fault}"),
        (None, None) => return,
    };
    egui::Area::new(Id::unique("fault_banner")).anchor(Align2::CENTER_BOTTOM, vec2(0.0, -12.0)).show(ctx, |ui| {
        notices::card(ui, Level::Error, 440.0, |ui| {
            ui.label(widgets::prose(&message, &theme::BODY, Palette::of(ui).text));
            ui.horizontal(|ui| {
                if stuck.is_none() && ui.button("Step into it").clicked() {
                    app.send(Command::Step(Unit::Call, Direction::Forward));
                }
                if let Some(fault) = fault {
                    link_to_fault(ui, app, fault);
                }
                if ui.button("Save recording…").clicked() {
                    app.act(Action::Browse(FilePurpose::SaveRecording));
                }
                if ui.button("Start again").clicked() {
                    app.act(Action::Restart);
                }
            });
        });
    });
}

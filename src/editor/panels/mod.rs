//! The panels, one to a file.

mod adding;
mod breakpoints;
mod causes;
mod compare;
mod controls;
mod entities;
mod fields;
mod findings;
mod frame;
mod graphs;
mod highlight;
mod inspector;
mod log;
mod paint;
mod plots;
mod plotting;
mod script;
mod tasks;
mod timeline;
mod timers;
mod viewport;

pub use script::link_to_fault;
pub use viewport::viewport_id;

use egui::{Context, Ui};

use super::desk::Desk;
use super::layout::Pane;

/// What the panels remember between frames.
#[derive(Default)]
pub struct Panels {
    breakpoints: breakpoints::Breakpoints,
    entities: entities::Entities,
    frame: frame::Frame,
    inspector: inspector::Inspector,
    log: log::Log,
    plots: plots::Plots,
    script: script::Script,
    timeline: timeline::Timeline,
    viewport: viewport::Viewport,
    controls: controls::Controls,
}

impl Panels {
    pub fn show(&mut self, pane: Pane, ui: &mut Ui, desk: &mut Desk) {
        match pane {
            Pane::Tasks => tasks::show(ui, desk),
            Pane::Timers => timers::show(ui, desk),
            Pane::Entities => self.entities.show(ui, desk),
            Pane::Viewport => self.viewport.show(ui, desk, &mut self.controls),
            Pane::Script => self.script.show(ui, desk),
            Pane::Compare => compare::show(ui, desk),
            Pane::Log => self.log.show(ui, desk),
            Pane::Frame => self.frame.show(ui, desk),
            Pane::Plots => self.plots.show(ui, desk),
            Pane::Graphs => graphs::show(ui, desk),
            Pane::Inspector => self.inspector.show(ui, desk),
            Pane::Breakpoints => self.breakpoints.show(ui, desk),
            Pane::Findings => findings::show(ui, desk),
            Pane::Timeline => self.timeline.show(ui, desk),
        }
    }

    /// What a panel shows in the free part of its tab bar.
    pub fn show_beside_tab(&self, pane: Pane, ui: &Ui, desk: &mut Desk) {
        if pane == Pane::Timeline {
            self.timeline.show_summary(ui, desk, ui.available_rect_before_wrap().shrink2(egui::vec2(10.0, 0.0)));
        }
    }

    /// Whether `key` goes to the game, when pressed alone.
    pub fn game_takes(&mut self, ctx: &Context, desk: &Desk, key: egui::Key) -> bool {
        self.controls.takes(ctx, desk, key)
    }

    /// After all panels, whichever of them are in sight.
    pub fn finish(&mut self, ctx: &Context, desk: &mut Desk) {
        self.controls.send(ctx, desk);
    }
}

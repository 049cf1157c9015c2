//! The panels, one to a file, and the pieces that several share. The dock draws each visible panel through
//! `Panels::show`. A panel reads the game from its [`AppContext`]. There it may change the selection, the debugger's
//! options, the typed scripts, and the `view`, which says what data it wants next. For anything else it queues an
//! action. It may use `model` and `ui`.

mod add_menu;
mod breakpoints;
mod causes;
mod code_view;
mod compare;
mod completion;
mod context;
mod cost;
mod entities;
mod fields;
mod find;
mod findings;
mod frame;
mod game_input;
mod graphs;
mod highlight;
mod indent;
mod inspector;
mod lanes;
mod log;
mod plots;
mod plotting;
mod script;
mod source_file;
mod systems;
mod table;
mod tasks;
mod timeline;
mod timers;
mod viewport;
mod watch;

pub use context::{AppContext, PanelFocus};
pub use game_input::viewport_id;
pub use script::link_to_fault;

use egui::{Context, Ui};

use crate::editor::model::Pane;

/// What the panels remember between frames.
#[derive(Default)]
pub struct Panels {
    breakpoints: breakpoints::BreakpointsPanel,
    entities: entities::EntitiesPanel,
    frame: frame::FramePanel,
    fields: fields::Fields,
    log: log::LogPanel,
    plots: plots::PlotsPanel,
    script: script::ScriptPanel,
    systems: systems::SystemsPanel,
    table: table::TablePanel,
    timers: timers::TimersPanel,
    watch: watch::WatchPanel,
    timeline: timeline::TimelinePanel,
    viewport: viewport::Viewport,
    pub game_input: game_input::GameInput,
}

impl Panels {
    pub fn show(&mut self, pane: Pane, ui: &mut Ui, app: &mut AppContext) {
        match pane {
            // A Bevy game has systems in place of tasks.
            Pane::Tasks => match &app.snapshot.game.systems {
                Some(systems) => self.systems.show(ui, app, systems),
                None => tasks::show(ui, app),
            },
            Pane::Timers => self.timers.show(ui, app),
            Pane::Entities => self.entities.show(ui, app),
            Pane::Viewport => self.viewport.show(ui, app, &mut self.game_input),
            Pane::Script => self.script.show(ui, app),
            Pane::Compare => compare::show(ui, app),
            Pane::Log => self.log.show(ui, app),
            Pane::Frame => self.frame.show(ui, app),
            Pane::Plots => self.plots.show(ui, app),
            Pane::Graphs => graphs::show(ui, app),
            Pane::Inspector => inspector::show(ui, app, &mut self.fields),
            Pane::Breakpoints => self.breakpoints.show(ui, app),
            Pane::Findings => findings::show(ui, app),
            Pane::Timeline => self.timeline.show(ui, app),
            Pane::Watch => self.watch.show(ui, app),
            Pane::Table => self.table.show(ui, app),
            Pane::Cost => cost::show(ui, app),
        }
    }

    /// Draws what a panel shows in the free part of its tab bar. Only the timeline has anything there.
    pub fn show_beside_tab(&self, pane: Pane, ui: &mut Ui, app: &mut AppContext) {
        if pane == Pane::Timeline {
            let rect = ui.available_rect_before_wrap().shrink2(egui::vec2(10.0, 0.0));
            self.timeline.show_summary(ui, app, rect);
        }
    }

    /// Does the work that every UI frame needs, whichever panels are visible. It is called after they are drawn.
    pub fn finish(&mut self, ctx: &Context, app: &mut AppContext) {
        self.game_input.send(ctx, app);
        self.viewport.finish(app);
        self.script.follow_the_run(app);
        // The plots' data shows where runs at two frame pacings diverge, so it is needed even if Plots is hidden.
        if app.focus.pace.is_some() {
            app.view.plots.clone_from(&app.focus.plots);
        }
    }
}

//! The Timers panel shows the fixed-step accumulator and the timers of the update tiers as gauges. (Entities in the
//! High tier update in every frame, and those in Medium and Low at intervals.) It also edits the settings of the clock,
//! the tiers and double buffering.

use egui::{Align2, Color32, Rect, ScrollArea, Sense, Ui, pos2, vec2};

use super::context::AppContext;
use crate::editor::ui::{Palette, paint, theme, typing, widgets};
use crate::scene::Edit;
use crate::sim::{Clock, TierDt, TierTimer, Tiers, seconds};
use crate::words::{self, number};

#[derive(Default)]
pub struct TimersPanel {
    /// Whether the separate settings window is open.
    shows_window: bool,
}

impl TimersPanel {
    /// Draws the panel. If it is too short for the settings, a button opens them in a window of their own.
    pub fn show(&mut self, ui: &mut Ui, app: &mut AppContext) {
        const HEIGHT_OF_ALL: f32 = 340.0;
        let fits = ui.available_height() >= HEIGHT_OF_ALL;
        let beside = ui.max_rect().right_top() + vec2(14.0, -30.0);
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            gauges(ui, app);
            if !app.abilities().edits_setup {
                read_only_clock(ui, app.snapshot.game.timers.clock);
            } else if fits {
                settings(ui, app);
            } else {
                self.shows_window ^=
                    ui.add(egui::Button::new("Clock and tier settings").selected(self.shows_window)).clicked();
            }
        });
        self.shows_window &= !fits;
        let window =
            egui::Window::new("Clock and tiers").open(&mut self.shows_window).collapsible(false).resizable(false);
        window.default_pos(beside).default_width(270.0).show(ui, |ui| settings(ui, app));
    }
}

/// Shows the clock's settings for a game whose setup the editor cannot change.
fn read_only_clock(ui: &mut Ui, clock: Clock) {
    egui::Grid::new("clock").show(ui, |ui| {
        for (label, value) in [
            ("Fixed steps a second", Some(clock.fixed_hz)),
            ("Time scale", Some(clock.time_scale)),
            ("Longest dt", clock.max_dt),
        ] {
            ui.weak(label);
            ui.label(value.map_or_else(|| "off".into(), number));
            ui.end_row();
        }
    });
}

fn settings(ui: &mut Ui, app: &mut AppContext) {
    tier_settings(ui, app);
    ui.separator();
    clock_settings(ui, app);
    double_buffer(ui, app);
}

/// Draws one gauge: its name, its number of entities if it is a tier, a bar filled to `share`, and the text `reading`.
fn gauge(ui: &mut Ui, name: &str, members: Option<usize>, share: f64, color: Color32, reading: &str) -> egui::Response {
    let colors = Palette::of(ui);
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), 17.0), Sense::hover());
    let y = rect.center().y;
    let label = ui.painter().text(rect.left_center(), Align2::LEFT_CENTER, name, theme::BODY, colors.text);
    if let Some(members) = members {
        let at = pos2(label.right() + 5.0, y + 0.5);
        let count = widgets::grouped(members);
        paint::left(ui.painter(), at, &count, (theme::SMALL, colors.weak), rect.left() + 88.0 - at.x);
    }
    ui.painter().text(rect.right_center(), Align2::RIGHT_CENTER, reading, theme::SMALL_MONO, colors.weak);
    let bar = Rect::from_x_y_ranges(rect.left() + 90.0..=rect.right() - 100.0, y - 4.0..=y + 4.0);
    if bar.width() > 8.0 {
        widgets::bar(ui, bar, share as f32, color);
    }
    response
}

fn gauges(ui: &mut Ui, app: &AppContext) {
    let timers = &app.snapshot.game.timers;
    let colors = Palette::of(ui);

    let steps = words::count(timers.steps as usize, "step");
    gauge(ui, "Fixed", None, timers.alpha, colors.purple, &format!("α {:.2}  {steps:<7}", timers.alpha))
        .on_hover_text("The part of a step left in the accumulator, and the steps in this frame");
    if !app.abilities().has_tiers {
        return;
    }
    gauge(ui, "High", Some(timers.members[0]), 1.0, colors.blue, "every frame");
    for (tier, name, interval, color) in
        [(1, "Medium", timers.tiers.medium, colors.teal), (2, "Low", timers.tiers.low, colors.amber)]
    {
        let elapsed = seconds(timers.elapsed[tier]);
        let reading = format!("{elapsed:.2} / {interval:.2} s");
        gauge(ui, name, Some(timers.members[tier]), elapsed / interval, color, &reading)
            .on_hover_text("Its entities, and how far its timer is from firing");
    }
    if timers.dropped_steps > 0 {
        let dropped = words::count(timers.dropped_steps as usize, "fixed step");
        ui.colored_label(colors.red, format!("{dropped} dropped so far"));
    }
}

fn tier_settings(ui: &mut Ui, app: &mut AppContext) {
    let old = app.snapshot.game.timers.tiers;
    let mut tiers: Tiers = old;
    ui.horizontal_wrapped(|ui| {
        ui.spacing_mut().button_padding.x = 4.0;
        let dts = [(TierDt::Elapsed, "dt: elapsed"), (TierDt::Frame, "dt: frame's")];
        tiers.dt = widgets::choice(ui, "The dt that a tier gets", old.dt, &dts).unwrap_or(old.dt);
        let remainders = [(TierTimer::Carry, "Carry"), (TierTimer::Reset, "Reset")];
        tiers.timer =
            widgets::choice(ui, "What a timer does when it fires", old.timer, &remainders).unwrap_or(old.timer);
        ui.checkbox(&mut tiers.stagger, "Stagger").on_hover_text("Spread a tier's entities over its interval");
    });
    for (label, interval) in [("Medium interval", &mut tiers.medium), ("Low interval", &mut tiers.low)] {
        let help = "Seconds between updates";
        *interval = app.setting(ui, label, &number(*interval), help, typing::number).unwrap_or(*interval);
    }
    if tiers != old {
        app.change("the tiers' settings", Edit::SetTiers(tiers));
    }
}

fn clock_settings(ui: &mut Ui, app: &mut AppContext) {
    let old = app.snapshot.game.timers.clock;
    let mut clock: Clock = old;
    for (label, value, help) in [
        ("Frames a second", &mut clock.fps, "The scene's own frame rate"),
        ("Fixed steps a second", &mut clock.fixed_hz, "In game time"),
        ("Time scale", &mut clock.time_scale, "Game seconds for each real one"),
    ] {
        *value = app.setting(ui, label, &number(*value), help, typing::number).unwrap_or(*value);
    }
    let shown = old.max_dt.map_or_else(|| "off".into(), number);
    let help = "In seconds. A longer frame is clamped; \"off\" for no clamp";
    clock.max_dt = app.setting(ui, "Longest dt", &shown, help, typing::optional_number).unwrap_or(old.max_dt);
    let help = "Further steps are dropped";
    clock.max_steps =
        app.setting(ui, "Most steps a frame", &old.max_steps.to_string(), help, typing::whole).unwrap_or(old.max_steps);
    if clock != old {
        app.change("the clock's settings", Edit::SetClock(clock));
    }
}

/// Draws the menu that chooses which entity kinds (types) are double-buffered. While entities update, others see such
/// an entity's previous state, whether or not it has updated yet.
fn double_buffer(ui: &mut Ui, app: &mut AppContext) {
    let buffered = &app.snapshot.game.timers.double_buffer;
    let menu = ui.menu_button(format!("Double-buffered: {}", words::count(buffered.len(), "kind")), |ui| {
        for kind in app.outline().kinds.iter().filter(|kind| kind.is_entity) {
            let mut on = buffered.contains(&kind.name);
            if ui.checkbox(&mut on, kind.name.as_str()).changed() {
                let others = buffered.iter().filter(|other| **other != kind.name);
                let kinds = others.chain(on.then_some(&kind.name)).cloned().collect();
                app.change("double buffering", Edit::SetDoubleBuffer(kinds));
            }
        }
    });
    menu.response.on_hover_text("During a pass, others see such an entity as it was when the pass began");
}

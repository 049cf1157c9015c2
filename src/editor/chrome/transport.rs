//! Draws the transport bar under the menus. It has the buttons that run, pause and step the game, and the menus for
//! speed, frame rate and jitter (random variation of dt). The last two, and the "Long frame" button, help to bring out
//! bugs that depend on the frame rate.

use egui::{Button, Ui, vec2};

use crate::debugger::Pacing;
use crate::editor::model::shortcuts;
use crate::editor::panels::AppContext;
use crate::editor::ui::{Palette, typing, widgets};
use crate::words;

const SPEEDS: [(f64, &str); 8] = [
    (0.05, "0.05×"),
    (0.1, "0.1×"),
    (0.25, "0.25×"),
    (0.5, "0.5×"),
    (1.0, "1×"),
    (2.0, "2×"),
    (4.0, "4×"),
    (16.0, "16×"),
];
const RATES: [f64; 8] = [10.0, 24.0, 30.0, 60.0, 72.0, 120.0, 144.0, 240.0];
const JITTERS: [(f64, &str); 4] = [(0.0, "No jitter"), (0.1, "±10%"), (0.3, "±30%"), (0.6, "±60%")];

pub fn show(ui: &mut Ui, app: &mut AppContext) {
    ui.horizontal_wrapped(|ui| {
        let colors = Palette::of(ui);
        let label = if app.snapshot.is_paused() { "Run" } else { "Pause" };
        ui.spacing_mut().interact_size.y = 24.0;
        // The editor is waiting for a game to attach to.
        if app.absence.is_some() {
            ui.disable();
        }
        let run = widgets::primary(ui, label, colors.blue).min_size(vec2(64.0, 24.0));
        app.shortcut_button(ui, run, label, &shortcuts::RUN);
        if !app.document.is_attached {
            app.shortcut_button(ui, Button::new("Restart"), "Restart", &shortcuts::RESTART);
        }
        for (unit, [back, forward]) in &shortcuts::STEPS {
            ui.add_space(8.0);
            app.shortcut_button(ui, Button::new("◀"), back.label, back);
            ui.label(*unit);
            app.shortcut_button(ui, Button::new("▶"), forward.label, forward);
        }
        ui.add_space(14.0);
        // An attached game sets its own pace.
        if !app.document.is_attached {
            pace(ui, app);
        }
        // A long frame changes the history, which not every attached game can follow.
        if app.snapshot.status.can_be_rewritten {
            app.shortcut_button(ui, Button::new("Long frame"), "Long frame", &shortcuts::LONG_FRAME);
        }
    });
}

fn typed_rate(text: &str) -> Result<f64, String> {
    let rate = typing::number(text)?;
    if (1.0..=1000.0).contains(&rate) { Ok(rate) } else { Err("a rate must be from 1 to 1000 fps".into()) }
}

/// Draws the menus for speed, frame rate and jitter, and stores the choices in the debugger's options.
fn pace(ui: &mut Ui, app: &mut AppContext) {
    let Pacing { speed, mut fps, jitter } = app.options.pacing;
    ui.weak("Speed").on_hover_text("How fast frames come. Their dts stay the same, and so does the game.");
    let speed = widgets::choice(ui, "Speed", speed, &SPEEDS).unwrap_or(speed);
    let scene_fps = app.snapshot.game.timers.clock.fps;
    let menu = egui::ComboBox::from_id_salt("rate")
        .height(400.0)
        .close_behavior(egui::PopupCloseBehavior::CloseOnClickOutside);
    let menu = menu.selected_text(format!("{} fps", words::number(fps.unwrap_or(scene_fps)))).show_ui(ui, |ui| {
        let before = fps;
        ui.selectable_value(&mut fps, None, format!("The scene's {} fps", words::number(scene_fps)));
        for rate in RATES {
            ui.selectable_value(&mut fps, Some(rate), format!("{rate} fps"));
        }
        fps = app.setting(ui, "Other", "", "Any rate from 1 to 1000 fps", typed_rate).or(fps);
        if fps != before {
            ui.close();
        }
    });
    menu.response.accessible_name("Frame rate").on_hover_text("The rate of new frames");
    let jitter = widgets::choice(ui, "Jitter", jitter, &JITTERS).unwrap_or(jitter);
    app.options.pacing = Pacing { speed, fps, jitter };
}

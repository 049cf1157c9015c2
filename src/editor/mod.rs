//! The editor window, which the command line opens on a scene file or on a running game.
//!
//! The game runs under a debugger, on another thread or in another process, so that game code which hangs cannot freeze
//! the window. The debugger sends snapshots of the game. A panel reads the latest snapshot from its
//! [`panels::AppContext`] and queues actions there, which `app` then carries out. Each folder imports only from those
//! to its left: `ui`, `model`, `panels`, `chrome`, `app`.

mod app;
mod chrome;
mod model;
mod panels;
mod ui;

#[cfg(test)]
mod tests;

use std::path::Path;

use crate::error::{Error, Result};
use crate::sim::{Kinds, guarded};
use app::Editor;
use model::{ConfigFolder, DocumentSource, Loaded};

impl eframe::App for Editor {
    fn logic(&mut self, _: &egui::Context, _: &mut eframe::Frame) {
        self.tick();
    }

    fn ui(&mut self, ui: &mut egui::Ui, _: &mut eframe::Frame) {
        self.show(ui);
    }

    fn on_exit(&mut self, _: Option<&eframe::glow::Context>) {
        self.remember_layout();
    }
}

/// Opens the window on `scene`, or on the default example, and returns when it closes. `kinds` holds the entity and
/// task types that the program has registered.
pub fn open(kinds: &Kinds, scene: Option<&Path>, paused: bool) -> Result<()> {
    show(kinds, &scene.map_or(DocumentSource::Example(0), |path| DocumentSource::File(path.into())), paused, |_| {})
}

/// Opens the window and attaches it to a running game. See [`crate::attach::list`] for `wanted`.
pub fn attach(kinds: &Kinds, wanted: Option<String>) -> Result<()> {
    show(kinds, &DocumentSource::Empty, true, |editor| editor.look_for_a_game(wanted))
}

/// Loads `source` and runs the window until it closes. `prepare` is called on the editor before its first frame.
fn show(kinds: &Kinds, source: &DocumentSource, paused: bool, prepare: impl FnOnce(&mut Editor)) -> Result<()> {
    let loaded = Loaded::from(source, kinds)?;
    let viewport = egui::ViewportBuilder::default()
        .with_app_id("tickscope")
        .with_inner_size(ConfigFolder::of_user().window_size().unwrap_or([1280.0, 800.0]))
        .with_min_inner_size([800.0, 500.0]);
    let options = eframe::NativeOptions { viewport, ..eframe::NativeOptions::default() };
    let mut opened = false;
    // The windowing crates panic if a shared library is missing, and `guarded` turns that into an error.
    let outcome = guarded(|| {
        let create = |context: &eframe::CreationContext| {
            opened = true;
            let mut editor = Editor::new(&context.egui_ctx, kinds, ConfigFolder::of_user(), loaded, paused)?;
            prepare(&mut editor);
            Ok(Box::new(editor) as Box<dyn eframe::App>)
        };
        eframe::run_native("tickscope", options, Box::new(create)).map_err(|cause| Error::input(cause.to_string()))
    });
    outcome.flatten().map_err(|error| if opened { error.within("the editor stopped") } else { no_window(&error) })
}

/// Turns the window system's failure into a message that says what is missing: a library or a display.
fn no_window(cause: &Error) -> Error {
    const LIBRARIES: &str = "libx11-6 libx11-xcb1 libxcursor1 libxi6 libxkbcommon-x11-0 libgl1 libgl1-mesa-dri";
    // The windowing crates begin a message with a file and a line of their own source, which the user does not need.
    let detail = cause.message().rsplit(".rs:").next().unwrap_or_default();
    let detail = detail.trim_start_matches(|c: char| c.is_ascii_digit() || c == ':' || c == ' ');
    let detail = detail.trim_start_matches("panicked: ").trim_end_matches('.');
    let why = if detail.to_lowercase().contains("librar") {
        format!(
            "the editor needs a library that this system lacks: {detail}. On Debian and Ubuntu: apt install {LIBRARIES}"
        )
    } else {
        format!("the editor needs a display, and cannot open a window: {detail}")
    };
    Error::input(format!("{why}. The commands `run`, `trace`, `why` and `check` work without a window; see `--help`."))
}

//! Carries out `TICKSCOPE="play FILE"`: it shows a recording in a window, drawn by the game's own renderer. An attached
//! editor can pause and rewind it through the `Playback`.
//!
//! A process that has a window cannot go back in time, nor be forked. So the window belongs to the process that was
//! given the command, and only shows pixels. A replay process with a GPU draws them. To go back, another such process
//! is started, unless the frame has been seen before.

#[cfg(feature = "window")]
mod drawing;
#[cfg(feature = "window")]
mod window;

use std::time::{Duration, Instant};

use bevy_app::PluginGroupBuilder;
use tickscope::engine_api::{self, Playback, Result, flicks};

use crate::hosts::startup;

/// How long to wait when no frame is due.
const IDLE_WAIT: Duration = Duration::from_millis(2);

/// Shows `playback` until the window is closed.
#[cfg_attr(not(feature = "window"), expect(unused_variables, reason = "only a window depends on the plugins"))]
pub fn show(group: &PluginGroupBuilder, playback: Playback) -> Result<()> {
    #[cfg(feature = "window")]
    if group.enabled::<bevy_render::RenderPlugin>() {
        return window::show(playback);
    }
    engine_api::warn(&"this game has no renderer, so it plays without a window. Ctrl+C ends it");
    // Advancing starts replay processes, which this thread cannot do from inside its sandbox.
    startup::unrestricted(move || {
        loop {
            let began = Instant::now();
            std::thread::sleep(IDLE_WAIT);
            playback.advance(flicks(began.elapsed().as_secs_f64()), |_| {});
        }
    })
}

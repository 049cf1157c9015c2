//! Holds what differs from one version of Bevy to the next: the names of its crates and of its special systems, and how
//! a system tells its data access. This file is for 0.19. A port to another version starts here, and in
//! `hosts/headless.rs`, which builds the renderer.

use bevy_ecs::query::FilteredAccessSet;
use bevy_ecs::schedule::SystemWithAccess;
use bevy_ecs::system::System;
use serde::{Deserialize, Serialize};

/// Bevy's own crates, without their `bevy_` prefix. A game that links Bevy dynamically does not hold their paths, so
/// `libraries.rs` cannot find them.
const CRATES: &str = "a11y animation anti_alias app asset audio camera camera_controller clipboard color core_pipeline \
    dev_tools diagnostic ecs feathers gilrs gizmos gizmos_render gltf image input input_focus internal light log \
    material math mesh pbr picking platform post_process reflect remote render scene settings shader solari sprite \
    sprite_render state tasks text time transform ui ui_render ui_widgets utils window winit world_serialization";

/// The crates that talk to a window, a gamepad or a loudspeaker, and that a replay does without.
pub const DEVICE_CRATES: [&str; 3] = ["bevy_winit", "bevy_gilrs", "bevy_audio"];

/// The components that mark an entity as something that is drawn.
pub const DRAWN: [&str; 5] = ["VisibilityClass", "Sprite", "Text2d", "Mesh2d", "Mesh3d"];

/// Whether `name`, such as `bevy_ecs`, is one of Bevy's own crates.
pub fn has_crate(name: &str) -> bool {
    name.strip_prefix("bevy_").is_some_and(|rest| CRATES.split_whitespace().any(|known| known == rest))
}

/// Who a system belongs to, and whether recording or replaying must treat it specially.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum SystemRole {
    /// A system from a crate of the user's workspace.
    Game,
    /// A system of a crate that the game depends on, such as a physics plugin.
    Library,
    /// One of Bevy's own systems that has none of the roles below.
    Engine,
    /// Bevy's transform propagation, which decides where things are drawn.
    Propagation,
    /// The system that runs as many fixed steps as are due.
    FixedLoop,
    /// The system that runs the fixed schedules. Each run of it is one fixed step.
    FixedStep,
    /// A system of `bevy_gilrs`. The gamepad input that it sends belongs to the current frame.
    Pads,
    /// A system of `bevy_winit`. The window input that it sends belongs to the next frame.
    Window,
    /// A system of `bevy_audio`, which despawns sounds that have ended.
    Audio,
}

impl SystemRole {
    /// The role of one of Bevy's own systems.
    pub fn of_bevys(crate_name: &str, function: &str, schedule: &str) -> Self {
        match (crate_name, function, schedule) {
            ("bevy_transform", "propagate_parent_transforms" | "sync_simple_transforms", "PostUpdate") => {
                Self::Propagation
            }
            ("bevy_time", "run_fixed_main_schedule", _) => Self::FixedLoop,
            ("bevy_app", _, "FixedMain") => Self::FixedStep,
            ("bevy_gilrs", ..) => Self::Pads,
            ("bevy_winit", ..) => Self::Window,
            ("bevy_audio", ..) => Self::Audio,
            _ => Self::Engine,
        }
    }

    /// Whether such a system drives a gamepad, a window or a loudspeaker, and so runs only in live play.
    pub fn needs_a_device(self) -> bool {
        matches!(self, Self::Pads | Self::Window | Self::Audio)
    }
}

/// What `System::initialize` returns.
pub type DeclaredAccess = FilteredAccessSet;

/// The data that a system declares it may touch. `None` for an exclusive system, which can touch anything.
pub fn access_of<'a>(system: &SystemWithAccess, declared: &'a DeclaredAccess) -> Option<&'a FilteredAccessSet> {
    (!system.is_exclusive()).then_some(declared)
}

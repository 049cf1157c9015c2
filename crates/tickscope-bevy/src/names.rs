//! Interprets the full Rust names of systems and types: which crate they are from, whether that is the game or Bevy,
//! and what to call them in a report. The instrumentation uses this to tell the game's code from the engine's.

use bevy_utils::prelude::DebugName;
use tickscope::seam::Name;

/// Bevy's own crates, without their `bevy_` prefix. Any other crate counts as part of the game, even a physics plugin.
const ENGINE: &str = "a11y animation anti_alias app asset audio camera camera_controller clipboard color core_pipeline \
    dev_tools diagnostic ecs feathers gilrs gizmos gizmos_render gltf image input input_focus internal light log material \
    math mesh pbr picking platform post_process reflect remote render scene settings shader solari sprite sprite_render \
    state tasks text time transform ui ui_render ui_widgets utils window winit world_serialization";

/// The crate of the first path in `name`.
pub fn crate_of(name: &str) -> &str {
    let start = name.split("::").next().unwrap_or_default();
    start.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default()
}

/// Whether `name` belongs to the game, and not to Bevy, the standard library or this crate.
pub fn belongs_to_game(name: &str) -> bool {
    let own = crate_of(name);
    let is_bevys = own.strip_prefix("bevy_").is_some_and(|rest| ENGINE.split_whitespace().any(|known| known == rest));
    !is_bevys && !["core", "alloc", "std", "tickscope_bevy"].contains(&own)
}

/// The name without its module paths, as in `Assets<Mesh>::track_assets`.
pub fn short(name: &str) -> Name {
    DebugName::owned(name.replace("::{{closure}}", "_closure")).shortname().to_string().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_belongs_to_its_first_crate() {
        let games = [
            "game::follow",
            "bevy_rapier2d::step",
            "Pipe(game::a, bevy_log::b)",
            "<game::P as bevy_app::Plugin>::build",
        ];
        assert!(games.into_iter().all(belongs_to_game));
        assert!(!["bevy_time::time_system", "bevy_state::State<game::Screen>"].into_iter().any(belongs_to_game));
    }

    #[test]
    fn a_closure_goes_by_the_function_that_holds_it() {
        assert_eq!([short("game::play::follow"), short("game::main::{{closure}}")], ["follow", "main_closure"]);
    }
}

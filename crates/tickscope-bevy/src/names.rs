//! Interprets the full Rust names of systems and types: which crate they are from, whose that is, and what to call them
//! in a report. The instrumentation uses this to tell the game's code from that of Bevy and of libraries.

use bevy_utils::prelude::DebugName;
use tickscope::engine_api::Name;

use crate::{bevy_version, libraries};

/// The crate of the first path in `name`.
pub fn crate_of(name: &str) -> &str {
    let start = name.split("::").next().unwrap_or_default();
    start.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default()
}

/// Whether `name` belongs to Bevy or to the standard library.
pub fn belongs_to_bevy(name: &str) -> bool {
    let crate_name = crate_of(name);
    bevy_version::has_crate(crate_name) || ["core", "alloc", "std", "tickscope_bevy"].contains(&crate_name)
}

/// Whether `name` belongs to a crate of the user's workspace.
pub fn belongs_to_game(name: &str) -> bool {
    !belongs_to_bevy(name) && !libraries::has_crate(crate_of(name))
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
        let games = ["game::follow", "Pipe(game::a, bevy_log::b)", "<game::P as bevy_app::Plugin>::build"];
        assert!(games.into_iter().all(belongs_to_game));
        let others = ["bevy_time::time_system", "bevy_state::State<game::Screen>", "ron::from_str<game::A>"];
        assert!(!others.into_iter().any(belongs_to_game));
    }

    #[test]
    fn a_closure_goes_by_the_function_that_holds_it() {
        assert_eq!([short("game::play::follow"), short("game::main::{{closure}}")], ["follow", "main_closure"]);
    }
}

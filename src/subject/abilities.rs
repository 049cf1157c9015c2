//! Lists what engines differ in. Each engine reports its `Abilities`, and `check` and the editor leave out or adapt
//! what it cannot do.

use serde::{Deserialize, Serialize};

/// What an engine can do beyond running frames. Code asks for the ability that it needs, and never which engine it has.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[expect(clippy::struct_excessive_bools, reason = "each ability is independent of the others")]
pub struct Abilities {
    /// A copy takes about as long as a few frames, so keyframes are worth keeping. Otherwise it replays the whole game.
    pub copies_quickly: bool,
    /// Game code runs in this process, so a replay needs a sandboxed thread. Otherwise replays are other processes,
    /// which a sandboxed thread could not talk to.
    pub runs_in_this_process: bool,
    /// A moment can be written to a file. Saves need that, and so does a recording that starts mid-game.
    pub saves_state: bool,
    /// Entities and tasks can be added, removed, moved and disabled, and the clock can be set. `--fix` needs that.
    pub edits_setup: bool,
    /// Entities are updated in the High, Medium and Low tiers.
    pub has_tiers: bool,
    /// An attached game can take over a copy's state, and so go on from a past that the editor has changed.
    pub resumes_from_a_copy: bool,
    /// A frame of a small game takes microseconds. Otherwise `check` makes shorter replays, and gives each test more
    /// time.
    pub replays_cheaply: bool,
    /// A replay draws the game's real picture, and not only where things are.
    pub draws_the_picture: bool,
    /// The editor shows the engine's [picture](crate::engine::Engine::picture), and not its drawing.
    pub has_pictures: bool,
    /// The game's y grows towards the bottom of the screen.
    pub has_y_down: bool,
    /// Every field can be read. Otherwise some writes show only who made them.
    pub shows_all_state: bool,
    /// The line at which code reads a value is known.
    pub traces_reads: bool,
    /// An entity has code of its own. Otherwise its update is spread over several systems.
    pub entities_have_code: bool,
    /// Each press reaches exactly one fixed step. Otherwise a step that reads the input can lose it, or take it twice.
    pub hands_presses_to_steps: bool,
    /// Code that nothing orders may run in either order, so the order that was played is only luck.
    pub has_ambiguous_order: bool,
}

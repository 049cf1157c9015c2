//! Lists what the supported engines differ in: our own loop, a game of plain functions, and Bevy. Each reports its
//! `Abilities`, and `check` and the editor skip or adapt what it cannot do. For example, Bevy cannot save its state, so
//! a recording of a Bevy game always starts at the first frame.

use serde::{Deserialize, Serialize};

/// What an engine can do beyond running frames. Code asks for the ability that it needs, and never which engine it has.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[expect(clippy::struct_excessive_bools, reason = "each ability is independent of the others")]
pub struct Abilities {
    /// Copying the game takes about as long as a few frames, so it is worth keeping copies (keyframes) to rewind to.
    /// Otherwise making a copy means replaying the game from its start.
    pub copies_quickly: bool,
    /// Game code runs in this process, so a replay needs a sandboxed thread. Otherwise replays are other processes,
    /// which a sandboxed thread could not talk to.
    pub runs_in_this_process: bool,
    /// The game's state can be written to a file. Saves need that, and so does a recording that starts mid-game.
    pub saves_state: bool,
    /// Entities and tasks can be added, removed, moved and disabled, and the clock can be set. `--fix` needs that.
    pub edits_setup: bool,
    /// Entities can be updated less often than every frame, by their tier: High, Medium or Low.
    pub has_tiers: bool,
    /// A running game that the editor is attached to can take over a copy's state, and so continue from a past that the
    /// editor has changed.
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
    /// Every field can be read. Otherwise some state is hidden, such as a Bevy component without `Reflect`, and a write
    /// to it shows only who made it.
    pub shows_all_state: bool,
    /// The line at which code reads a value is known.
    pub traces_reads: bool,
    /// An entity has code of its own, such as an `update` method. Otherwise systems update it, as in an ECS.
    pub entities_have_code: bool,
    /// Each press reaches exactly one fixed step. Otherwise a step that reads the input can lose it, or take it twice.
    pub hands_presses_to_steps: bool,
    /// Two systems with no declared order may run either way round, so the order that was recorded is only luck.
    pub has_ambiguous_order: bool,
}

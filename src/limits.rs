//! The limits on input and on growth at run time, which turn a huge file or a runaway game into an error message. The
//! modules that read files and run the loop enforce them, and `docs/limits.md` lists them for users.

/// The largest file that is read or written. Recordings are exempt, since they grow with the time played.
pub const FILE_BYTES: u64 = 256 << 20;
/// The most numbers, strings, lists and structs in all the entity copies that a scene's `count` fields make. Values
/// that a file spells out are already bounded by its size.
pub const VALUES: usize = 20_000_000;
/// How deep brackets may nest in a RON file.
pub const NESTING: usize = 64;
/// How deep a state may nest. A save wraps it in a few more levels, and must stay within `NESTING`.
pub const STATE_NESTING: usize = NESTING - 8;
/// The most entities alive at once.
pub const ENTITIES: usize = 2_000_000;
/// The most entities whose code is a script. It is lower than [`ENTITIES`], so that a runaway scripted spawner is
/// refused in a second or two.
pub const SCRIPTED_ENTITIES: usize = 250_000;
/// The most memory that the states of all scripts may hold together.
pub const SCRIPT_STATE_BYTES: usize = 512 << 20;
/// The most tasks at once. A task is a piece of game code that the loop schedules, apart from any entity.
pub const TASKS: usize = 500_000;
/// The most scripts in a scene.
pub const KINDS: usize = 10_000;
/// The most work that a frame may add to itself: new tasks that run at once, and spawns from `destroy` hooks. It stops
/// an endless chain, such as an entity whose death spawns another that dies at once.
pub const CHAIN: usize = 100_000;
/// The most fixed steps in one frame.
pub const STEPS_PER_FRAME: u32 = 100_000;
/// The highest frame rate or fixed-step rate.
pub const RATE_HZ: f64 = 100_000.0;
/// The most that game time may be sped up.
pub const TIME_SCALE: f64 = 1_000.0;
/// The longest duration, such as a task's delay.
pub const SECONDS: f64 = 1e9;
/// The latest game time, in seconds. With [`SECONDS`] added it still fits an `i64` of the loop's time units.
pub const GAME_SECONDS: f64 = 4e9;
pub const LOG_LINES_PER_FRAME: usize = 10_000;
/// The most shapes that are kept of one frame's drawing.
pub const SHAPES: usize = 4_000_000;
/// The default memory budget of the history that is kept for rewinding.
#[doc(hidden)]
pub const HISTORY_BYTES: usize = 256 << 20;
/// The most frames that a short text can ask for, as a number of seconds or in one line of a recording. A long
/// recording may hold more.
pub const RECORDED_FRAMES: u64 = 20_000_000;

/// The limits on Rhai scripts.
#[cfg(feature = "script")]
pub mod script {
    /// The most operations in one call of a script, which stops an endless loop.
    pub const OPERATIONS: u64 = 10_000_000;
    pub const STRING_BYTES: usize = 1 << 20;
    /// The most items in an array or a map. Rhai measures an array after every method call, so filling one takes time
    /// quadratic in this.
    pub const ITEMS: usize = 50_000;
    pub const CALL_DEPTH: usize = 48;
    pub const EXPRESSION_DEPTH: usize = 128;
}

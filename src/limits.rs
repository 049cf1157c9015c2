//! Every limit on input and on growth at run time. `docs/limits.md` lists them for users.

/// Of any file but a recording, which is as long as the play was.
pub const FILE_BYTES: u64 = 256 << 20;
/// Numbers, strings, lists and structs in all the copies that `count` makes. Those that a file spells out are bounded by its size.
pub const VALUES: usize = 20_000_000;
pub const NESTING: usize = 64;
pub const ENTITIES: usize = 2_000_000;
/// Lower than [`ENTITIES`], so that a runaway scripted spawner is refused in a second or two.
pub const SCRIPTED_ENTITIES: usize = 250_000;
pub const SCRIPT_STATE_BYTES: usize = 512 << 20;
pub const TASKS: usize = 500_000;
pub const KINDS: usize = 10_000;
/// Work that extends the frame it is added in: tasks that run at once, and spawns from `destroy`.
pub const CHAIN: usize = 100_000;
pub const STEPS_PER_FRAME: u32 = 100_000;
pub const RATE_HZ: f64 = 100_000.0;
pub const TIME_SCALE: f64 = 1_000.0;
pub const SECONDS: f64 = 1e9;
/// Game time, in seconds. With [`SECONDS`] added it still fits a count of flicks.
pub const GAME_SECONDS: f64 = 4e9;
pub const LOG_LINES_PER_FRAME: usize = 10_000;
pub const SHAPES: usize = 4_000_000;
#[doc(hidden)]
pub const HISTORY_BYTES: usize = 256 << 20;
/// The frames that a short text can ask for: a number of seconds, or one line of a recording. A long recording may hold more.
pub const RECORDED_FRAMES: u64 = 20_000_000;

#[cfg(feature = "script")]
pub mod script {
    pub const OPERATIONS: u64 = 10_000_000;
    pub const STRING_BYTES: usize = 1 << 20;
    /// Rhai measures an array after every method call, so filling one takes time quadratic in this.
    pub const ITEMS: usize = 50_000;
    pub const CALL_DEPTH: usize = 48;
    pub const EXPRESSION_DEPTH: usize = 128;
}

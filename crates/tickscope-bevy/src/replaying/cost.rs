//! Estimates what replays cost, in nanoseconds, from counts of systems, entities and traced writes. `check` plans its
//! work by these and never by a clock, so that one build gives the same report on any machine. The figures come from
//! profiles of small games on the whole of Bevy.

use tickscope::engine_api::TraceLevel;

use crate::protocol::FrameReply;

/// Picks the figure for this build. Without optimisation, code is far slower, and the kernel's work is not.
const fn by_build(optimized: u64, unoptimized: u64) -> u64 {
    if cfg!(unoptimized) { unoptimized } else { optimized }
}

/// A request and its reply.
pub const MESSAGE: u64 = by_build(30_000, 300_000);
/// A system that runs. `TURN` is added for every system, whether it runs or not.
const SYSTEM: u64 = by_build(800, 25_000);
const TURN: u64 = by_build(50, 4_000);
/// An entity that is there during a frame.
const ENTITY: u64 = by_build(100, 4_000);
/// One unit of a trace. A call counts as four of these, a write as two, and a read as a half.
const RECORD: u64 = by_build(400, 8_000);
/// Fetching one entity's state.
pub const STATE: u64 = by_build(1000, 20_000);
/// Forking a process and touching its pages: a fixed part, and a part for each of its systems.
pub const COPY: [u64; 2] = [by_build(700_000, 3_000_000), by_build(10_000, 40_000)];
/// Starting a new process, in the same two parts.
pub const START: [u64; 2] = [by_build(5_000_000, 30_000_000), by_build(500_000, 3_000_000)];

/// The least budget of a check, in a game where a copy costs `copy`. It is enough to try all of a small game, but in an
/// unoptimised build only what can be done in some seconds.
pub fn of_a_small_check(copy: u64) -> u64 {
    const COPIES: u64 = 1800;
    by_build(COPIES * copy, 6_000_000_000)
}

/// The cost of a frame that has run, including that of tracing it.
pub fn of_frame(reply: &FrameReply, level: TraceLevel) -> u64 {
    let records: usize = reply.calls.iter().map(|call| 4 + call.writes.len() * 2 + call.reads.len() / 2).sum();
    // A trace looks at every entity after each traced call, and about eight more times in a frame.
    let scans = if level == TraceLevel::Nothing { 0 } else { (reply.calls.len() + 8) * reply.entities };
    MESSAGE
        + SYSTEM * u64::from(reply.systems_run)
        + TURN * reply.systems as u64
        + ENTITY * reply.entities as u64
        + RECORD * records as u64
        + ENTITY / 4 * scans as u64
}

//! The stub for platforms without a sandbox: all but macOS, 64-bit Windows, and Linux on x86-64 or 64-bit ARM.
//!
//! The real sandbox keeps a replay of recorded game code from changing files or using the network. Here `enter`
//! succeeds but protects nothing, so a game that saves must check `tickscope::is_replay()` first, or each replay writes
//! the file again. That function keeps a flag of its own, so it works on the replay's thread although `is_sandboxed` is
//! always false.

#[expect(clippy::unnecessary_wraps, reason = "it can fail on other systems")]
pub fn enter() -> std::io::Result<()> {
    // This keeps the items that only the real sandboxes use from being reported as dead code.
    let _ = (super::EXIT_MESSAGE, super::has_real_sockets, super::serves_a_window);
    Ok(())
}

pub fn is_sandboxed() -> bool {
    false
}

pub fn report_exits() {}

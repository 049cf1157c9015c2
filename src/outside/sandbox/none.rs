//! Takes the place of the sandbox on the systems that have none. There, game code must ask `is_replay` before it
//! writes.

#[expect(clippy::unnecessary_wraps, reason = "it can fail on other systems")]
pub fn enter() -> std::io::Result<()> {
    let _ = (super::EXIT_MESSAGE, super::has_real_sockets, super::serves_a_window);
    Ok(())
}

pub fn is_sandboxed() -> bool {
    false
}

pub fn report_exits() {}

//! Stands in on the systems that have no sandbox yet. There, game code must ask `is_replay` before it writes.

#[expect(clippy::unnecessary_wraps, reason = "it can fail on other systems")]
pub fn enter() -> std::io::Result<()> {
    Ok(())
}

#[expect(clippy::unnecessary_wraps, reason = "it can fail on other systems")]
pub fn allow_a_window() -> std::io::Result<()> {
    Ok(())
}

pub fn is_inherited() -> bool {
    false
}

pub fn report_exits() {}

#[doc(hidden)]
pub fn with_real_sockets<T>(work: impl FnOnce() -> T) -> T {
    work()
}

//! Explains why a frame that the game has played without fault fails when it is replayed.
//!
//! The usual cause is a call that works only on the game's own thread, such as macroquad's `screen_width()`, since
//! replays run on another. This names the call from the panic's backtrace, and suggests wrapping it in
//! `tickscope::ask`, which records its result in live play and hands that to replays.

use super::Simulation;
use crate::error::Result;
use crate::guard::with_backtrace;
use crate::sim::Flicks;
use crate::stack::{self, StackFrame};

/// Replays the failing frame with a backtrace. Returns two pieces of a message: the call at fault, and the code to
/// write in its place. `before` is a copy of the game just before that frame.
pub fn explain(mut before: Simulation, real_dt: Flicks) -> (String, String) {
    let traced: Result<Option<String>> =
        before.abilities().replaying(move || Ok(with_backtrace(|| drop(before.replay(real_dt, None)))));
    let backtrace = traced.ok().flatten().unwrap_or_default();
    let place = stack::frames(&backtrace).iter().find_map(StackFrame::place_in_the_game);
    let place = place.map(|place| format!(" at {place}")).unwrap_or_default();
    match failing_call(&backtrace) {
        Some(call) => (format!("`{call}()`{place}"), format!("tickscope::ask(\"{call}\", || {call}())")),
        None => ("A call in the game's code".into(), "tickscope::ask(\"name\", || the_call())".into()),
    }
}

/// The function by which the game's code entered the code that panicked, without its path.
fn failing_call(backtrace: &str) -> Option<String> {
    // The stack is read from the panic outwards, up to tickscope's loop, which is in the modules `sim` and `watch`. The
    // last frame left is then the game's hook, such as `update`.
    let frames: Vec<StackFrame> = stack::frames(backtrace)
        .into_iter()
        .skip_while(|frame| !frame.function.contains("panicking"))
        .take_while(|frame| !(frame.is_in_module("sim") || frame.is_in_module("watch")))
        .filter(|frame| !frame.is_of_the_standard_library())
        .collect();
    let (hook, called) = frames.split_last()?;
    // The outermost function of another crate is the one to name, or else the game's own innermost function.
    let call = called.iter().rfind(|frame| frame.origin() != hook.origin()).or(called.first())?;
    let path = call.function.trim_end_matches("::{{closure}}").split("::<").next()?;
    let name = path.rsplit("::").next()?;
    name.chars().all(|letter| letter.is_alphanumeric() || letter == '_').then(|| name.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_call_named_is_the_one_that_leaves_the_game() {
        let backtrace = "   0: tickscope::guard::wrap_hook::{{closure}}
             at ./src/guard.rs:40:9
   1: std::panicking::panic_with_hook
   2: core::panicking::panic
   3: macroquad::thread_assert::same_thread
   4: macroquad::get_context
   5: macroquad::window::screen_width
   6: game::wrap_around
   7: <game::Ship as tickscope::sim::world::kinds::Entity>::update
   8: core::ops::function::Fn::call
   9: tickscope::sim::world::cells::pass";
        assert_eq!(failing_call(backtrace).as_deref(), Some("screen_width"));
        assert_eq!(failing_call("   0: <unknown>"), None);
    }

    #[test]
    fn a_build_with_only_line_tables_is_read_by_its_files() {
        let backtrace = "   1: core::panicking::panic_fmt
             at /rustc/5980/library/core/src/panicking.rs:80:14
   2: get_context
             at /crates/macroquad/src/lib.rs:13:5
   3: screen_width
             at /crates/macroquad/src/window.rs:13:5
   4: update
             at /game/src/main.rs:26:79
   5: call<game::Ship>
             at ./src/sim/world/column.rs:145:35
   6: start_thread
             at ./nptl/pthread_create.c:442:8";
        assert_eq!(failing_call(backtrace).as_deref(), Some("screen_width"));
    }
}

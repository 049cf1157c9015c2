//! This file explains why a frame that an attached game has played fails when the simulation thread replays it.
//!
//! The usual cause is a call that works only on the game's own thread, such as macroquad's `screen_width()`.

use crate::engine::Simulation;
use crate::error::{Error, Result};
use crate::guard::with_backtrace;
use crate::sim::Flicks;

/// Returns advice for the user, naming the failing call if a backtrace shows it. `before` is a copy of the game just
/// before the frame whose replay has failed with `error`.
pub fn explain(mut before: Simulation, real_dt: Flicks, error: &Error) -> String {
    let traced: Result<Option<String>> =
        before.abilities().replaying(move || Ok(with_backtrace(|| drop(before.replay(real_dt, None)))));
    let call = traced.ok().flatten().and_then(|backtrace| failing_call(&backtrace));
    let (subject, example) = match call {
        Some(call) => (format!("`{call}()`"), format!("tickscope::ask(\"{call}\", || {call}())")),
        None => ("A call in the game's code".into(), "tickscope::ask(\"name\", || the_call())".into()),
    };
    format!(
        "{subject} cannot be replayed, so the editor shows only an occasional frame while the game runs on. To mend that, \
         write `{example}`. The replay failed with: {error}"
    )
}

/// The function by which the game's code entered the code that panicked, without its path.
fn failing_call(backtrace: &str) -> Option<String> {
    let is_plumbing = |function: &&str| ["std", "core", "alloc", "__rustc"].contains(&crate_of(function));
    let is_the_loop = |function: &&str| function.trim_start_matches('<').starts_with("tickscope::sim::");
    // Innermost first, from the panic to the hook that the loop called.
    let functions: Vec<&str> = backtrace
        .lines()
        .filter_map(|line| line.trim().split_once(": ").filter(|(number, _)| number.parse::<u32>().is_ok()))
        .map(|(_, function)| function)
        .skip_while(|function| !function.contains("panicking"))
        .take_while(|function| !is_the_loop(function))
        .filter(|function| !is_plumbing(function))
        .collect();
    let (hook, called) = functions.split_last()?;
    // If no other crate is involved, the game's own innermost function is the one to name.
    let call = called.iter().rfind(|function| crate_of(function) != crate_of(hook)).or(called.first())?;
    let path = call.trim_end_matches("::{{closure}}").split("::<").next()?;
    let name = path.rsplit("::").next()?;
    name.chars().all(|letter| letter.is_alphanumeric() || letter == '_').then(|| name.to_owned())
}

/// The crate in a function's path: `game` for `<game::Ship as tickscope::Entity>::update`.
fn crate_of(function: &str) -> &str {
    function.trim_start_matches(['<', '&']).split("::").next().unwrap_or_default()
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
}

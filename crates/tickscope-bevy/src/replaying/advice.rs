//! Advice on how to fix each kind of bug that `check` finds, in Bevy's terms. It is printed below the finding, in place
//! of the default advice, which is for games on tickscope's own loop and would name the wrong API.

/// The advice for `topic`, which is the name of a kind of finding or of its cause. `None` keeps the default advice.
pub fn on(topic: &str) -> Option<&'static str> {
    Some(match topic {
        "no-input" => "record a play that has it",
        "nondeterministic" if cfg!(feature = "seeded-entropy") => {
            "look for a wall clock, a thread, a file, or the order of a hash map"
        }
        "nondeterministic" => {
            "if it draws random numbers, turn on the feature `seeded-entropy`; else look for a wall clock, a thread, a \
             file, or the order of a hash map"
        }
        "order-race" => "decide which should come first, and declare that with `.before` or `.after`",
        "stale-read" | "late-message" => "order the reader after the writer",
        "missing-dt" => {
            "multiply the change by `time.delta_secs()`; to close a gap or to slow down, use `smooth_nudge` or \
             `exp(-rate * dt)`; to act once, use `just_pressed`"
        }
        "chance-per-frame" => "make the chance `rate * time.delta_secs()`, where the rate is in times a second",
        "dropped-remainder" => {
            "use a repeating `Timer` and act `times_finished_this_tick()` times, in place of resetting it"
        }
        "long-frame" => {
            "handle going past a limit by any amount, or shorten the longest frame with `Time<Virtual>::set_max_delta`"
        }
        "wrong-clock" => "use `Res<Time>`, which in a fixed schedule is the step's clock, in place of a frame's delta",
        // This is no advice by itself. It names where a fixed step's code goes, for use in other sentences.
        "fixed-step" => "`FixedUpdate`",
        "lost-input" => {
            "a frame can hold no fixed step or several: note `just_pressed` in \
             `RunFixedMainLoopSystems::BeforeFixedMainLoop`, and have the step take and clear the note"
        }
        "fed-per-frame" => "feed it in `FixedUpdate`, or keep what is fed until a step has taken it",
        "real-time" => "count it in `Time`, which stands still during a pause, and not in `Time<Real>` or in frames",
        "stutter" => {
            "keep its position from before and after each fixed step, and in every frame set the `Transform` between \
             the two by `Time<Fixed>::overstep_fraction()`; or move it in `Update`"
        }
        "streak" => {
            "when it is put elsewhere, set the previous position that the interpolation starts from to the same place; \
             with an interpolation plugin, set the `Transform` outside the fixed schedules"
        }
        "double-handled" => {
            "give each press, death or pickup to one system, or pass over what has been dealt with already"
        }
        _ => return None,
    })
}

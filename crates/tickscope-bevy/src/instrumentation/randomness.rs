//! Gives each system its own stream of random numbers, so that a replay gets the recorded ones, and swapping two
//! systems leaves each with the numbers that it had. The thread's generators are seeded before each of the game's
//! systems, and sampled afterwards to see whether it used any. Without the Cargo feature `seeded-entropy`, all of this
//! does nothing.

use tickscope::engine_api::mix;

pub use generators::seed_this_thread;

/// A fingerprint of the state of the four generators: the operating system's random bytes, `rand` 0.9, `rand` 0.10 and
/// `fastrand`.
type GeneratorStates = [u64; 4];

#[cfg(feature = "seeded-entropy")]
mod generators {
    use crate::instrumentation::entropy;

    /// Seeds the generators of `rand`, of `fastrand` and of the OS, for this thread.
    pub fn seed_this_thread(key: u64) {
        // The first use of each `rand` generator takes entropy, so both are created before the entropy is seeded.
        let mut older = rand09::rng();
        let mut newer = rand010::rng();
        entropy::seed(key);
        let _ = (older.reseed(), newer.reseed());
        fastrand::seed(key);
    }

    /// Fingerprints the generators. This may draw from those of `rand`, which must then be seeded again.
    pub fn sample() -> super::GeneratorStates {
        let taken = |position: u64| [position, rand09::random(), rand010::random(), fastrand::get_seed()];
        // Where the OS's bytes cannot be seeded, `rand` differs every time, so only `fastrand` is looked at.
        entropy::position().map_or([fastrand::get_seed(); 4], taken)
    }

    /// Whether seeding really makes `rand` repeat on this OS.
    pub fn are_repeatable() -> bool {
        let drawn = || {
            seed_this_thread(0);
            (rand09::random::<u64>(), rand010::random::<u64>())
        };
        drawn() == drawn()
    }
}

#[cfg(not(feature = "seeded-entropy"))]
mod generators {
    pub fn seed_this_thread(_: u64) {}

    pub fn sample() -> super::GeneratorStates {
        [0; 4]
    }

    pub fn are_repeatable() -> bool {
        true
    }
}

pub fn warn_unless_seeded() {
    if !generators::are_repeatable() {
        tickscope::engine_api::warn(
            &"`seeded-entropy` cannot make `rand` repeat on this system, so a game that uses it will not replay",
        );
    }
}

/// One system's stream of random numbers. It advances only after a call that drew some, so the nth such call gets the
/// same numbers at any frame rate.
#[derive(Default)]
pub struct SystemRandomness {
    /// How many of the system's calls have drawn numbers.
    pub calls_that_drew: u64,
    /// Whether the system is known to draw none. Looking for draws is slow in a debug build, so it is then left out.
    pub is_drawless: bool,
    /// The last seed, and the fingerprint that the generators have after it if nothing is drawn.
    untouched: Option<(u64, GeneratorStates)>,
}

impl SystemRandomness {
    /// Seeds the generators for the system's next call. `stream` is a number that is unique to the system.
    pub fn seed_call(&mut self, stream: u64) {
        if self.is_drawless {
            return;
        }
        let key = mix(stream, self.calls_that_drew);
        // Sampling draws numbers, so the generators are seeded once to be sampled and once more for the system.
        if self.untouched.is_none_or(|(known, _)| known != key) {
            seed_this_thread(key);
            self.untouched = Some((key, generators::sample()));
        }
        seed_this_thread(key);
    }

    /// Returns whether any number was drawn since `seed_call`, and advances the stream if so.
    pub fn finish_call(&mut self) -> bool {
        let used_rng =
            !self.is_drawless && self.untouched.is_some_and(|(_, untouched)| untouched != generators::sample());
        self.calls_that_drew += u64::from(used_rng);
        used_rng
    }
}

//! Gives each system random numbers of its own. Swapping two systems then leaves each with the numbers that it had.

use tickscope::seam::mix;

/// Where each generator stands.
type Peek = [u64; 4];

#[cfg(feature = "seeded-entropy")]
mod generators {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    use crate::inside::entropy;

    #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
    mod entropy {
        pub fn seed(_: u64) {}

        pub fn position() -> Option<u64> {
            None
        }
    }

    pub fn seed(key: u64) {
        // The first use of each takes bytes of its own.
        let (mut older, mut newer) = (rand09::rng(), rand010::rng());
        entropy::seed(key);
        let _ = (older.reseed(), newer.reseed());
        fastrand::seed(key);
    }

    pub fn peek() -> super::Peek {
        let taken = |position: u64| [position, rand09::random(), rand010::random(), fastrand::get_seed()];
        entropy::position().map_or([fastrand::get_seed(); 4], taken)
    }

    pub fn repeat() -> bool {
        let drawn = || {
            seed(0);
            (rand09::random::<u64>(), rand010::random::<u64>())
        };
        drawn() == drawn()
    }
}

#[cfg(not(feature = "seeded-entropy"))]
mod generators {
    pub fn seed(_: u64) {}

    pub fn peek() -> super::Peek {
        [0; 4]
    }

    pub fn repeat() -> bool {
        true
    }
}

/// For the code that runs outside any system.
pub fn seed_this_thread(seed: u64) {
    generators::seed(seed);
}

pub fn warn_unless_seeded() {
    if !generators::repeat() {
        tickscope::seam::warn(
            &"`seeded-entropy` cannot make `rand` repeat on this system, so a game that uses it will not replay",
        );
    }
}

/// One system's numbers. They move on only when it has drawn some, so that its nth roll is the same at any frame rate.
#[derive(Default)]
pub struct SystemRandomness {
    rolls: u64,
    /// The last key, and where the generators stand if nothing is drawn.
    untouched: Option<(u64, Peek)>,
}

impl SystemRandomness {
    pub fn deal(&mut self, stream: u64) {
        let key = mix(stream, self.rolls);
        if self.untouched.is_none_or(|(known, _)| known != key) {
            generators::seed(key);
            self.untouched = Some((key, generators::peek()));
        }
        generators::seed(key);
    }

    /// Whether anything was drawn since the deal.
    pub fn collect(&mut self) -> bool {
        let has_drawn = self.untouched.is_some_and(|(_, untouched)| untouched != generators::peek());
        self.rolls += u64::from(has_drawn);
        has_drawn
    }
}

//! The causes of a `rate-dependent` finding, which says that the game plays differently at another frame rate. The
//! tests in `pace` diagnose the cause, and the report prints its name, explanation and advice from here.
//! `tests/suite/advice.rs` follows each piece of advice on a faulty game, and must then find nothing.

/// Why play depends on the frame rate. `words` explains each.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    MissingDt,
    DtTwice,
    DtOnADistance,
    ChancePerFrame,
    Rounding,
    DroppedRemainder,
    /// Tunnelling, as when a bullet passes through a wall.
    SkippedTest,
    UnstableStep,
    LongFrame,
    LostInput,
    /// A *tier* is how often an entity is updated, and a slow one skips frames.
    TierDt,
    FedPerFrame,
    WrongClock,
    /// Something reverses in every frame, like a ball stuck in a wall, although no frame was longer than the next.
    /// Reports name it `other`.
    Sticking,
    Other,
}

impl Cause {
    /// Its name in reports, what is wrong, and what to do about it.
    pub fn words(self) -> [&'static str; 3] {
        match self {
            Self::MissingDt => [
                "missing-dt",
                "it changes by the frame and not by the second, so dt is missing",
                "multiply the change by dt; to close a gap or to slow down, use `exp(-rate * dt)`; to act once, use `pressed`",
            ],
            Self::DtTwice => [
                "dt-twice",
                "its change shrinks as the frame rate grows, so dt is applied twice",
                "multiply by dt once, where a speed becomes a distance",
            ],
            Self::DtOnADistance => [
                "dt-on-a-distance",
                "an amount that is no rate, such as a pointer's movement or an impulse, is multiplied by dt",
                "leave dt out here, and make the factor smaller to match",
            ],
            Self::ChancePerFrame => [
                "chance-per-frame",
                "the same chance is rolled in every frame, however short",
                "make the chance `rate * dt`, where the rate is in times a second",
            ],
            Self::Rounding => [
                "rounding",
                "each frame's change is rounded, and the errors add up",
                "keep the exact value or carry the part that is cut off, and round only what is shown",
            ],
            Self::DroppedRemainder => [
                "dropped-remainder",
                "a timer drops its remainder each time that it fires",
                "act once for each interval that has passed: in a loop, subtract the interval from the timer",
            ],
            Self::SkippedTest => [
                "skipped-test",
                "a frame can step right over what the code tests for",
                "test whether this frame's move has reached or passed the place, and not whether it has ended there",
            ],
            Self::UnstableStep => [
                "unstable-step",
                "in longer frames each step overshoots further than the last",
                "divide the frame into small steps",
            ],
            Self::LongFrame => [
                "long-frame",
                "one frame that is longer than those around it changes the outcome",
                "handle going past a limit by any amount: clamp or reflect, and set the direction outright",
            ],
            Self::LostInput => [
                "lost-input",
                "a press is lost or taken twice",
                "ask `pressed` in the code that acts on it, or keep the press until that code has taken and cleared it",
            ],
            Self::TierDt => [
                "tier-dt",
                "a slow tier is given one frame's dt, however long it waited",
                "give it the time since its last update",
            ],
            Self::FedPerFrame => [
                "fed-per-frame",
                "it is fed once a frame, and a frame can hold no fixed step or several",
                "feed it in `fixed_update`, or keep what is fed until a step has taken it",
            ],
            Self::WrongClock => [
                "wrong-clock",
                "a fixed step goes by the length of the frame, and not by its own",
                "use the `dt` that the step is given, in place of the frame's",
            ],
            Self::Sticking => {
                ["other", "it turns round in every frame that it spends past a limit", Self::LongFrame.words()[2]]
            }
            Self::Other => [
                "other",
                "it comes out differently at some frame rates",
                "look for a threshold, a minimum, a cap or a fixed amount that is applied to one frame's change, and apply it \
                 to the change per second",
            ],
        }
    }

    /// Whether it is a mistake in the formula for one value. One function can have several, each needing its own fix.
    pub fn is_about_one_value(self) -> bool {
        use Cause::{ChancePerFrame, DroppedRemainder, DtOnADistance, DtTwice, MissingDt, Rounding, WrongClock};
        matches!(self, MissingDt | DtTwice | DtOnADistance | ChancePerFrame | Rounding | DroppedRemainder | WrongClock)
    }

    /// Whether the code would be right if its dt were always the same, so that a fixed step is a fair cure.
    pub fn may_go_in_a_fixed_step(self) -> bool {
        matches!(self, Self::SkippedTest | Self::UnstableStep | Self::LongFrame | Self::Other)
    }
}

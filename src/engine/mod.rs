//! The layer that lets the commands, the debugger and the input-fuzzing bot work on any game, whether it runs on
//! tickscope's own loop or on Bevy.
//!
//! An engine implements one trait, [`Engine`]: a copy of its game that can run a frame, take an edit (input, or a
//! change from outside), be copied and be read. A frame depends only on the state, the dt and the edits, so the rest is
//! built on replay, and is written here once: the journal of dts and edits, rewinding from keyframes, input at another
//! frame rate, and the search for who changed a field.

// Each module uses only those above it, except that `interface` names a few types from below.
mod description;
mod picture;

mod interface;

mod expression;
mod journal;
mod keyframes;
mod recording;
mod retiming;
mod sampling;
#[cfg(any(feature = "cli", feature = "attach"))]
pub mod unreplayable;

mod case;
mod history;
mod why;

mod playback;

pub use crate::subject::Abilities;
pub use case::{Case, action};
pub use description::{
    CallStatus, CodeLine, Departure, Evaluation, HELPERS, KindOutline, Outline, Ownership, Relation, SystemRow, Timers,
};
pub use expression::evaluate;
pub use history::History;
pub use interface::{Engine, Simulation};
pub use journal::Journal;
pub use keyframes::EvenKeyframes;
pub use picture::{Art, ArtKey, Model, Picture, PictureCamera, Vertex};
pub use playback::{Playback, Steering};
pub use recording::{Checkpoint, Opened, Recording, StateHash, Verifier};
pub use retiming::Retimer;
pub use sampling::Sampling;
pub use why::{ChangeKind, FieldChange};

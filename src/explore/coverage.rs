//! Measures what a *play* (one run of the game with some input) has covered, so that the bot of `check --explore` can
//! tell which plays reach something new, as a fuzzer does by code coverage. It notes each read and write by its source
//! line, each spawn and kill, and each new value of a flag, a counter or an enum. It also learns which inputs the game
//! reads.
//!
//! A `Case` is the game with the input to play, and a `Probe` collects the calls into game code that one frame makes.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

use crate::check::{BotPlay, Finding, FindingKind, pattern};
use crate::engine::{Case, Simulation};
use crate::error::Error;
use crate::sim::{Actor, Builtin, Probe, guarded};
use crate::subject::{Call, LifecycleEvent, Line, Role, Shape, Source};
use crate::value::{Name, Value, hash_text, join};

/// The buttons and axes that the game has been seen to read, which are those that the bot uses.
#[derive(Default)]
pub struct Controls {
    /// The names by which its code has read buttons. On some engines, one name is a whole keyboard.
    asked: BTreeSet<Name>,
    pub buttons: BTreeSet<Name>,
    pub axes: BTreeSet<Name>,
    /// How far from the origin anything has been drawn, along each axis: where a pointer could be.
    pub extent: [f32; 2],
}

impl Controls {
    pub fn is_empty(&self) -> bool {
        self.buttons.is_empty() && self.axes.is_empty()
    }
}

/// One distinct thing that a play did, such as a write from a certain line.
pub struct Behaviour {
    /// The first frame in which it happened.
    pub frame: u64,
    /// Its description for the report, if it is worth listing.
    words: Option<String>,
}

/// All that one play did.
#[derive(Default)]
pub struct Coverage {
    /// The behaviours, by a hash of what tells them apart.
    pub behaviours: BTreeMap<u64, Behaviour>,
    /// What the play cost to run, counted in recorded calls.
    pub work: usize,
    /// The frame that failed, and whose code did.
    failed: Option<(u64, Option<Actor>)>,
}

impl Coverage {
    /// Plays `case` and notes what it does. The inputs that the game reads are added to `controls`.
    pub fn of(case: &Case, controls: &mut Controls) -> Self {
        /// Anything that is drawn further out than this has been put out of sight.
        const FURTHEST: f32 = 1e6;
        let mut coverage = Self::default();
        // A kind's own `Clone` is game code too.
        let Ok(mut world) = guarded(|| case.start.clone()) else { return coverage };
        let new_probe = world.sampling_probes();
        while world.frame() < case.last {
            let frame = world.frame() + 1;
            let mut probe = new_probe();
            // Only the first frame is drawn, to find the area that a pointer could be in.
            world.output_mut().set_drawing(frame == case.start.frame() + 1);
            let outcome = case.journal.replay(&mut world, Some(&mut probe));
            coverage.work += work_of(&probe, world.entity_count());
            controls.axes.extend(probe.axes);
            for call in probe.calls.iter().filter(|call| call.role == Role::Game) {
                coverage.note_call(frame, call, &world, controls);
            }
            for (_, shape) in std::mem::take(&mut world.output_mut().drawing.shapes) {
                if let Shape::Circle { center, .. }
                | Shape::Image { center, .. }
                | Shape::Rect { center, .. }
                | Shape::Dot { center, .. } = shape
                {
                    controls.extent = [0, 1].map(|axis| controls.extent[axis].max(center[axis].abs().min(FURTHEST)));
                }
            }
            if let Err(error) = &outcome {
                coverage.note(frame, ("failure", format!("{:?}", error.place())), || Some("a failure".into()));
                coverage.failed = Some((frame, world.culprit()));
            }
            if outcome != Ok(true) {
                break;
            }
        }
        coverage
    }

    fn note(&mut self, frame: u64, what: impl Hash, words: impl FnOnce() -> Option<String>) {
        self.behaviours.entry(FxBuildHasher.hash_one(what)).or_insert_with(|| Behaviour { frame, words: words() });
    }

    fn note_call(&mut self, frame: u64, call: &Call, world: &Simulation, controls: &mut Controls) {
        let code = (call.actor().group(), call.hook);
        for read in &call.reads {
            match &read.source {
                Source::Field(id, name) if *id == Builtin::Input.id() && !controls.axes.contains(name) => {
                    if controls.asked.insert(name.clone()) {
                        controls.buttons.extend(world.buttons_behind(name));
                    }
                }
                _ => self.note(frame, (code, line_key(read.line)), || None),
            }
        }
        for write in &call.writes {
            let owner = write.owner.group();
            // Indexes become `*`, so that all the items of a list count as one field.
            let path = pattern(&write.path);
            let value_class = match write.to.bare() {
                // A count is new each time that it doubles, so that the bot keeps at whatever raises it.
                Value::Int(n) => n.unsigned_abs().checked_ilog2().map_or(0, |log| u64::from(log) + 1),
                Value::Bool(on) => u64::from(*on),
                // Digits are dropped, so that "Score: 12" is not new at every score.
                other => other.text().map_or(0, |text| hash_text(&text.replace(|c: char| c.is_ascii_digit(), ""))),
            };
            for (line, amount) in write.amounts() {
                let words = || Some(format!("writes to `{}`", join(owner, &path)));
                self.note(frame, (code, owner, &path, line_key(line), amount > 0.0, value_class), words);
            }
        }
        for event in &call.lifecycle {
            let (verb, name) = match event {
                LifecycleEvent::Spawned(actor, _) => ("spawns of", &actor.kind),
                LifecycleEvent::Killed(actor) => ("kills of", &actor.kind),
                LifecycleEvent::Controlled(name) => ("changes to", name),
            };
            self.note(frame, (code, verb, name), || Some(format!("{verb} `{name}`")));
        }
    }

    pub fn keys(&self) -> impl Iterator<Item = u64> {
        self.behaviours.keys().copied()
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.behaviours.values().filter_map(|behaviour| behaviour.words.as_deref())
    }

    /// Makes a finding of the error with which the bot's `play` failed, when the game's own play did not.
    pub fn crash(&self, error: &Error, play: &Arc<BotPlay>) -> Finding {
        let (frame, actor) = self.failed.clone().unwrap_or((play.last, None));
        let who = actor.as_ref().map_or("the game".into(), Actor::label);
        let mut finding = Finding::new(FindingKind::Crash, frame, format!("{who} fails in the bot's play"));
        finding.involve(&actor);
        finding.details = vec![error.message().into()];
        finding.place = error.place().cloned();
        finding.bot = Some(play.clone());
        finding.advice = "make this hold for any input".into();
        finding
    }
}

/// Estimates what a frame has cost, in units of one recorded call. Each constant is an amount of other work that takes
/// about as long as recording one.
fn work_of(probe: &Probe, entities: usize) -> usize {
    const UNWATCHED_ENTITIES: usize = 100;
    const BYTES_COMPARED: u64 = 1000;
    const NANOSECONDS_ELSEWHERE: u64 = 2500;
    let other = probe.tally.bytes_compared / BYTES_COMPARED + probe.tally.nanoseconds_elsewhere / NANOSECONDS_ELSEWHERE;
    1 + probe.calls.len() + entities / UNWATCHED_ENTITIES + other as usize
}

/// Identifies a line by two numbers. A Rust line's own hash would depend on the folder that the game was built in.
fn line_key(line: Option<Line>) -> Option<(u32, u32)> {
    line.map(|line| match line {
        Line::Script { kind, line } => (kind, line),
        Line::Rust(place) => (place.column(), place.line()),
        Line::Numbered(number) => (0, number as u32),
    })
}

//! What a play has reached: each write, read and spawn by its line, and each new value of a mode.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

use crate::check::{BotPlay, Finding, FindingKind, pattern};
use crate::error::Error;
use crate::played::case::Case;
use crate::sim::{Builtin, Party, Probe, Sieve, guarded};
use crate::subject::{Call, Life, Line, Role, Shape, Source};
use crate::value::{Name, Value, join};

/// What the game has asked about.
#[derive(Default)]
pub struct Controls {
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

pub struct Thing {
    /// The first in which it happened.
    pub frame: u64,
    words: Option<String>,
}

#[derive(Default)]
pub struct Reach {
    pub things: BTreeMap<u64, Thing>,
    pub work: usize,
    /// The frame that failed, and whose code did.
    failed: Option<(u64, Option<Party>)>,
}

impl Reach {
    pub fn of(case: &Case, controls: &mut Controls) -> Self {
        let mut reach = Self::default();
        // A kind's own `Clone` is game code too.
        let Ok(mut world) = guarded(|| case.start.clone()) else { return reach };
        let masks = world.census().into_iter().map(|(count, _)| (count as u64 / 32).next_power_of_two() - 1).collect();
        let sieve = Arc::new(Sieve { masks, ..Sieve::default() });
        while world.frame() < case.last {
            let (frame, mut probe) = (world.frame() + 1, Probe::sifting(&sieve, true, None));
            world.set_drawing(frame == case.start.frame() + 1);
            let outcome = case.journal.replay(&mut world, Some(&mut probe));
            reach.work +=
                1 + world.entity_count() / 100 + probe.calls.len() + probe.tally.bytes_compared as usize / 1000;
            controls.axes.extend(probe.axes);
            probe
                .calls
                .iter()
                .filter(|call| call.role == Role::Game)
                .for_each(|call| reach.note_call(frame, call, controls));
            for (_, shape) in std::mem::take(&mut world.watch_mut().drawing.shapes) {
                if let Shape::Circle { center, .. } | Shape::Rect { center, .. } | Shape::Dot { center, .. } = shape {
                    controls.extent = [0, 1].map(|axis| controls.extent[axis].max(center[axis].abs().min(1e6)));
                }
            }
            if let Err(error) = &outcome {
                reach.note(frame, ("failure", format!("{:?}", error.place())), || Some("a failure".into()));
                reach.failed = Some((frame, world.culprit().0));
            }
            if outcome != Ok(true) {
                break;
            }
        }
        reach
    }

    fn note(&mut self, frame: u64, what: impl Hash, words: impl FnOnce() -> Option<String>) {
        self.things.entry(FxBuildHasher.hash_one(what)).or_insert_with(|| Thing { frame, words: words() });
    }

    fn note_call(&mut self, frame: u64, call: &Call, controls: &mut Controls) {
        let code = (call.actor().group(), call.hook);
        for read in &call.reads {
            match &read.source {
                Source::Field(id, name) if *id == Builtin::Input.id() && !controls.axes.contains(name) => {
                    controls.buttons.insert(name.clone());
                }
                _ => self.note(frame, (code, numbers(read.line)), || None),
            }
        }
        for write in &call.writes {
            let (owner, path) = (write.owner.group(), pattern(&write.path));
            let outcome = match write.to.bare() {
                // A count is new each time that it doubles, so that the bot keeps at whatever raises it.
                Value::Int(n) => n.unsigned_abs().checked_ilog2().map_or(0, |log| u64::from(log) + 1),
                Value::Bool(on) => u64::from(*on),
                other => other
                    .text()
                    .map_or(0, |text| crate::value::hash_text(&text.replace(|c: char| c.is_ascii_digit(), ""))),
            };
            for (line, amount) in write.amounts() {
                let words = || Some(format!("writes to `{}`", join(owner, &path)));
                self.note(frame, (code, owner, &path, numbers(line), amount > 0.0, outcome), words);
            }
        }
        for life in &call.lives {
            let (verb, name) = match life {
                Life::Spawned(party, _) => ("spawns of", &party.kind),
                Life::Killed(party) => ("kills of", &party.kind),
                Life::Controlled(name) => ("changes to", name),
            };
            self.note(frame, (code, verb, name), || Some(format!("{verb} `{name}`")));
        }
    }

    pub fn keys(&self) -> impl Iterator<Item = u64> {
        self.things.keys().copied()
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.things.values().filter_map(|thing| thing.words.as_deref())
    }

    /// The game's own play did not fail, so this is a finding.
    pub fn crash(&self, error: &Error, play: &Arc<BotPlay>) -> Finding {
        let (frame, party) = self.failed.clone().unwrap_or((play.last, None));
        let who = party.as_ref().map_or("the game".into(), Party::label);
        let mut finding = Finding::new(FindingKind::Crash, frame, format!("{who} fails in the bot's play"));
        finding.involve(&party);
        (finding.details, finding.place, finding.bot) =
            (vec![error.message().into()], error.place().cloned(), Some(play.clone()));
        finding.advice = "make this hold for any input".into();
        finding
    }
}

/// A Rust line's own hash would hold the path that the game was built in.
fn numbers(line: Option<Line>) -> Option<(u32, u32)> {
    line.map(|line| match line {
        Line::Script { kind, line } => (kind, line),
        Line::Rust(place) => (place.column(), place.line()),
        Line::Numbered(number) => (0, number as u32),
    })
}

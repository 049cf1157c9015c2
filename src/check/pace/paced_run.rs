//! A run at another pace, as data.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::track::{FieldLevel, Track};
use crate::check::replay::{ALIVE, Field, Key, Replayer, Runner, pattern};
use crate::check::report::{OtherPace, Replayed};
use crate::check::survey::Speeds;
use crate::subject::{
    Call, Change, Flicks, Frame, Patch, Play, SECOND, TraceLevel, Write, either_way, period, seconds,
};
use crate::value::{EntityId, Name, Value, covers, mix};
use crate::words;

/// The ends of the range of rates at which a game must play alike.
pub const SLOWEST: f64 = 24.0;
pub const FASTEST: f64 = 360.0;

/// How long frames are. Each holds the usual length of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FramePacing {
    Steady(Flicks),
    /// Each up to three tenths longer or shorter.
    Jitter(Flicks),
    /// The first is a little short, so that no later one ends where it did.
    Offset(Flicks),
    /// The first has the second length.
    Long(Flicks, Flicks),
}

impl FramePacing {
    /// A steady rate, or the slowest that the dt clamp lets through.
    pub fn at(play: &Play, fps: f64) -> Self {
        Self::Steady(period(fps).min(play.longest_frame.unwrap_or(Flicks::MAX)))
    }

    pub fn played(play: &Play) -> Self {
        Self::Steady(play.period)
    }

    pub fn usual(self) -> Flicks {
        let (Self::Steady(usual) | Self::Jitter(usual) | Self::Offset(usual) | Self::Long(usual, _)) = self;
        usual
    }

    pub fn longest(self) -> Flicks {
        match self {
            Self::Steady(usual) | Self::Offset(usual) => usual,
            Self::Jitter(usual) => usual + usual * 3 / 10,
            Self::Long(_, long) => long,
        }
    }

    fn dt(self, nth: u64, salt: u64) -> Flicks {
        match self {
            Self::Jitter(usual) => (usual as f64 * (0.7 + 0.6 * lot(salt, nth))) as Flicks,
            Self::Offset(usual) if nth == 0 => usual - usual / 16,
            Self::Long(_, long) if nth == 0 => long,
            _ => self.usual(),
        }
    }

    /// For playing it beside the game's own pace, from the played frame `start`.
    pub fn after(self, start: u64) -> OtherPace {
        PacedRun::from(start).then(self, 2 * SECOND).as_ghost(self)
    }

    /// As in "72 fps".
    pub fn label(self) -> String {
        let fps = words::number((SECOND as f64 / self.usual() as f64 * 10.0).round() / 10.0);
        match self {
            Self::Steady(_) => format!("{fps} fps"),
            Self::Jitter(_) => format!("{fps} fps with jitter"),
            Self::Offset(_) => format!("{fps} fps after one slightly short frame"),
            Self::Long(_, long) => {
                format!("{fps} fps with one frame of {} ms", words::number((seconds(long) * 1000.0).round()))
            }
        }
    }
}

/// A number from 0 up to 1.
pub fn lot(salt: u64, key: u64) -> f64 {
    (mix(mix(0, salt), key) >> 11) as f64 / (1_u64 << 53) as f64
}

/// Moves each number once, as it starts to move, by up to what it covers in `frame`.
#[derive(Clone, Copy)]
pub struct Jostling<'a> {
    pub salt: u64,
    pub frame: Flicks,
    pub speeds: &'a Speeds,
}

#[derive(Clone, Default)]
pub struct PacedRun<'a> {
    /// The played frame that it starts after.
    pub start: u64,
    pub dts: Vec<Flicks>,
    /// Made before its first frame.
    pub changes: Vec<Change>,
    pub patch: Option<&'a Patch>,
    /// Fields whose changes are taken back after every frame.
    pub held: &'a [Key],
    pub jostling: Option<Jostling<'a>>,
}

impl PacedRun<'_> {
    pub fn from(start: u64) -> Self {
        Self { start, ..Self::default() }
    }

    /// Adds frames until they have lasted at least `length`.
    pub fn then(mut self, pacing: FramePacing, length: Flicks) -> Self {
        let (salt, mut left) = (self.start ^ self.length() as u64, length);
        for nth in (0..).take_while(|nth| *nth < 1 << 16) {
            if left <= 0 {
                break;
            }
            let dt = pacing.dt(nth, salt);
            self.dts.push(dt);
            left -= dt;
        }
        self
    }

    /// This very run, for the editor to show beside the play. `pacing` gives it its name.
    pub fn as_ghost(&self, pacing: FramePacing) -> OtherPace {
        let reseed =
            self.changes.iter().find_map(|change| if let Change::Reseed(salt) = change { Some(*salt) } else { None });
        OtherPace { label: pacing.label(), start: self.start, dts: self.dts.as_slice().into(), reseed }
    }

    pub fn length(&self) -> Flicks {
        self.dts.iter().sum()
    }

    /// At its start, and after each frame.
    pub fn clocks(&self, play: &Play) -> Vec<Flicks> {
        let mut clock = play.clock_at(self.start);
        let pass = |dt: &Flicks| {
            clock += dt;
            clock
        };
        [0].iter().chain(&self.dts).map(pass).collect()
    }

    /// Shows `visit` the start, and then each frame. It stops if one fails, or the run costs too much.
    pub fn play(&self, replayer: &Replayer, level: TraceLevel, visit: impl FnMut(&Runner, Frame)) -> Replayed<()> {
        self.play_looking(replayer, |_| level, visit)
    }

    /// The same, with a look for each frame by its index.
    pub fn play_looking(
        &self,
        replayer: &Replayer,
        level: impl Fn(usize) -> TraceLevel,
        mut visit: impl FnMut(&Runner, Frame),
    ) -> Replayed<()> {
        let (mut run, mut changes) = (replayer.run(self.start, self.patch)?, self.changes.clone());
        visit(&run, Frame::default());
        let (mut jostled, meddles) = (FxHashSet::default(), self.jostling.is_some() || !self.held.is_empty());
        for (nth, dt) in self.dts.iter().enumerate() {
            let level = level(nth);
            let frame = run.step(
                Some(*dt),
                &changes,
                if meddles && level == TraceLevel::Nothing { TraceLevel::Calls } else { level },
            )?;
            changes = if meddles { self.meddle(&frame, nth == 0, &mut jostled) } else { Vec::new() };
            run.afford()?;
            visit(&run, frame);
        }
        Ok(())
    }

    /// What to change after a frame, to hold and to jostle.
    fn meddle(&self, frame: &Frame, is_first: bool, jostled: &mut FxHashSet<u64>) -> Vec<Change> {
        let mut fields: BTreeMap<EntityId, BTreeMap<Name, Value>> = BTreeMap::new();
        for (call, write) in frame.calls.iter().flat_map(|call| call.writes.iter().map(move |write| (call, write))) {
            let jostle = |Jostling { salt, frame, speeds }| {
                let is_float = matches!(write.to, Value::Float(_) | Value::F32(_));
                let speed = write.amount().filter(|_| is_float)?.abs() / seconds(call.dt);
                // A leap, as at a bounce, is no motion.
                (speed <= 1.5 * speeds.of(&Field::of(write))).then_some(())?;
                let key = write.owner.id.key ^ crate::value::hash_text(&write.path);
                let moved = write.to.number()? + either_way(salt, key) * speed * seconds(frame);
                // What has just set off cannot be so late that it is behind where it stood.
                let is_behind = !is_first && (moved - write.from.number()?) * write.amount()? <= 0.0;
                (jostled.insert(key) && !is_behind).then(|| write.to.with_number(moved))
            };
            if self.holds(write) {
                fields
                    .entry(write.owner.id)
                    .or_default()
                    .entry(write.path.clone())
                    .or_insert_with(|| write.from.clone());
            } else if let Some(value) = self.jostling.and_then(jostle) {
                fields.entry(write.owner.id).or_default().insert(write.path.clone(), value);
            }
        }
        fields.into_iter().map(|(owner, fields)| Change::Set { owner, fields: fields.into_iter().collect() }).collect()
    }

    fn holds(&self, write: &Write) -> bool {
        self.held.iter().any(|key| key.0 == *write.owner.group() && covers(&key.1, &pattern(&write.path)))
    }

    /// Its calls up to `clock`, less those that change nothing.
    pub fn calls(&self, replayer: &Replayer, clock: Flicks) -> Replayed<Vec<Call>> {
        let mut calls = Vec::new();
        self.play(replayer, TraceLevel::Calls, |run, frame| {
            let counts = |call: &Call| run.clock() <= clock && !(call.writes.is_empty() && call.lives.is_empty());
            calls.extend(frame.calls.into_iter().filter(counts));
        })?;
        Ok(calls)
    }

    /// One field at the start, and after each frame that ends later than `since` after it.
    pub fn track(&self, replayer: &Replayer, field: &Field, since: Flicks) -> Replayed<Track> {
        let (mut track, since) = (Track::default(), replayer.play.clock_at(self.start) + since);
        self.play(replayer, TraceLevel::Nothing, |run, _| {
            if track.0.is_empty() || run.clock() >= since {
                let state = run.state(field.owner.id);
                track.0.push((
                    run.clock(),
                    if field.path == ALIVE {
                        Some(FieldLevel::alive(state.is_some()))
                    } else {
                        FieldLevel::at(state.as_ref(), &field.path)
                    },
                ));
            }
        })?;
        Ok(track)
    }
}

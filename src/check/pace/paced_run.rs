//! Replays part of a recording with frames of other lengths, such as half a second at 144 fps. The frame-rate tests are
//! built on this. A `PacedRun` is plain data, so that a test can repeat it with one thing changed. Its *pace* is the
//! lengths of its frames, which a `FramePacing` gives.
//!
//! The *play* is the recorded run. `Flicks` are integer ticks of time, and a *clock* is the time since the checked
//! stretch of the play began. A *salt* is a seed for repeatable random choices.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::track::{StateLog, Track, TrackedValue};
use crate::check::replay::{Field, Key, Replayer, Runner, pattern};
use crate::check::report::{OtherPace, Replayed};
use crate::check::survey::Speeds;
use crate::subject::{
    Call, Change, Flicks, Frame, Patch, Play, SECOND, TraceLevel, Write, either_way, period, seconds,
};
use crate::value::{EntityId, Name, Value, covers, hash_text, mix};
use crate::words;

/// The lowest frame rate at which a game must play as it does at any other.
pub const SLOWEST: f64 = 24.0;
/// The highest such rate.
pub const FASTEST: f64 = 360.0;
/// Under jitter, each frame is up to this fraction longer or shorter than usual.
const JITTER: f64 = 0.3;

/// How long the frames of a run are. Each variant holds the usual length of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FramePacing {
    Steady(Flicks),
    Jitter(Flicks),
    /// The first frame is a little short, which shifts all the later ones. That exposes code like `if x == 10.0`, which
    /// works only if a frame ends at exactly the right time.
    Offset(Flicks),
    /// One hitch: the first frame has the second of these lengths, and the rest have the usual one.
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
            Self::Jitter(usual) => usual + (usual as f64 * JITTER) as Flicks,
            Self::Long(_, long) => long,
        }
    }

    pub fn is_steady(self) -> bool {
        matches!(self, Self::Steady(_))
    }

    /// A key that sorts first the paces that a player is likeliest to meet: steady ones, near the played rate.
    pub fn distance_from(self, play: &Play) -> (bool, u64) {
        (!self.is_steady(), self.usual().abs_diff(play.period))
    }

    /// The length of a run's `nth` frame.
    fn dt(self, nth: u64, salt: u64) -> Flicks {
        /// An offset takes this part off the first frame, which is too little to matter in any other way.
        const OFFSET_DIVISOR: Flicks = 16;
        match self {
            Self::Jitter(usual) => {
                (usual as f64 * (1.0 - JITTER + 2.0 * JITTER * random_fraction(salt, nth))) as Flicks
            }
            Self::Offset(usual) if nth == 0 => usual - usual / OFFSET_DIVISOR,
            Self::Long(_, long) if nth == 0 => long,
            _ => self.usual(),
        }
    }

    /// Two seconds at this pace after the played frame `start`, for the editor to show beside the play.
    pub fn after(self, start: u64) -> OtherPace {
        PacedRun::from(start).then(self, 2 * SECOND).as_ghost(self)
    }

    /// Its name in a report, as in "72 fps".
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

/// A repeatable pseudo-random number from 0 up to 1.
pub fn random_fraction(salt: u64, key: u64) -> f64 {
    (mix(mix(0, salt), key) >> 11) as f64 / (1_u64 << 53) as f64
}

/// A random length from half of `usual` up to all of it. A frame that long makes all later ones end at other moments.
pub fn shortened(usual: Flicks, salt: u64, key: u64) -> Flicks {
    (usual as f64 * f64::midpoint(1.0, random_fraction(salt, key))) as Flicks
}

/// Disturbs a run by moving each float once, as it starts to move, by up to the distance that it covers in the time
/// `frame`. An outcome that this changes was a close call, such as a graze, and says nothing about the frame rate.
#[derive(Clone, Copy)]
pub struct Nudges<'a> {
    pub salt: u64,
    pub frame: Flicks,
    pub speeds: &'a Speeds,
}

impl Nudges<'_> {
    /// The nudged value after this write, unless the field has had its nudge or is not moving.
    fn of(self, call: &Call, write: &Write, is_first_frame: bool, nudged: &mut FxHashSet<u64>) -> Option<Value> {
        /// A change that is this many times the field's top speed is a leap, as at a bounce, and not motion.
        const LEAP: f64 = 1.5;
        let amount = write.amount().filter(|_| matches!(write.to, Value::Float(_) | Value::F32(_)))?;
        let speed = amount.abs() / seconds(call.dt);
        let is_motion = speed <= LEAP * self.speeds.of(&Field::of(write));
        let key = write.owner.id.key ^ hash_text(&write.path);
        let moved = write.to.number()? + either_way(self.salt, key) * speed * seconds(self.frame);
        // A field that has just started to move must not be nudged back past its starting point.
        let is_behind = !is_first_frame && (moved - write.from.number()?) * amount <= 0.0;
        let is_due = is_motion && nudged.insert(key);
        (is_due && !is_behind).then(|| write.to.with_number(moved))
    }
}

/// A replay with frames of given lengths.
#[derive(Clone, Default)]
pub struct PacedRun<'a> {
    /// The played frame that it starts after.
    pub start: u64,
    pub dts: Vec<Flicks>,
    /// The changes that are made before its first frame.
    pub changes: Vec<Change>,
    pub patch: Option<&'a Patch>,
    /// The fields that are held still: their changes are undone after every frame.
    pub held: &'a [Key],
    pub nudges: Option<Nudges<'a>>,
    /// For each frame, the entity types and tasks whose calls are put off to a later one. It is empty if there are
    /// none.
    pub delayed: Vec<&'a [Name]>,
    /// Whether the last frame is traced with its picture, whatever the others are.
    pub draws_its_last_frame: bool,
}

impl<'a> PacedRun<'a> {
    pub fn from(start: u64) -> Self {
        Self { start, ..Self::default() }
    }

    /// Adds frames until they have lasted at least `length`.
    pub fn then(mut self, pacing: FramePacing, length: Flicks) -> Self {
        /// The most frames that are added, in case the game's own are absurdly short.
        const MOST_FRAMES: u64 = 1 << 16;
        let salt = self.start ^ self.length() as u64;
        let mut left = length;
        for nth in 0..MOST_FRAMES {
            if left <= 0 {
                break;
            }
            let dt = pacing.dt(nth, salt);
            self.dts.push(dt);
            left -= dt;
        }
        self
    }

    /// Makes a run with two frame rates at once, to find out whose rate matters. The entity types and tasks in `chosen`
    /// run at `pacing`, while those in `rest` keep the frames of this run. A frame ends wherever a frame of either pace
    /// does, and code that is not due then waits for its own next frame.
    pub fn with_code_at(&self, play: &Play, pacing: FramePacing, chosen: &'a [Name], rest: &'a [Name]) -> Self {
        let ends = |run: &PacedRun| BTreeSet::from_iter(run.clocks(play));
        // The chosen code starts with a frame of random length, since lining up with the fixed steps can hide a bug.
        let lead = shortened(pacing.usual(), self.length() as u64, 0);
        let rest_ends = ends(self);
        let chosen_ends = ends(&PacedRun { dts: vec![lead], ..PacedRun::from(self.start) }.then(pacing, self.length()));
        let all: Vec<Flicks> = rest_ends.union(&chosen_ends).copied().collect();
        let waiting = |end: &Flicks| match (rest_ends.contains(end), chosen_ends.contains(end)) {
            (true, false) => chosen,
            (false, true) => rest,
            _ => &[],
        };
        let dts = all.array_windows().map(|[start, end]| end - start).collect();
        Self { dts, delayed: all[1..].iter().map(waiting).collect(), ..self.clone() }
    }

    /// This run as a *ghost*, which the editor draws over the recorded one. `pacing` gives it its name.
    pub fn as_ghost(&self, pacing: FramePacing) -> OtherPace {
        let reseed =
            self.changes.iter().find_map(|change| if let Change::Reseed(salt) = change { Some(*salt) } else { None });
        OtherPace { label: pacing.label(), start: self.start, dts: self.dts.as_slice().into(), reseed }
    }

    pub fn length(&self) -> Flicks {
        self.dts.iter().sum()
    }

    /// The clock at its start, and after each frame.
    pub fn clocks(&self, play: &Play) -> Vec<Flicks> {
        let mut clocks = vec![play.clock_at(self.start)];
        for (nth, dt) in self.dts.iter().enumerate() {
            clocks.push(clocks[nth] + dt);
        }
        clocks
    }

    /// Calls `visit` at the start, and after each frame. It stops if a frame fails, or the run costs too much.
    pub fn play(&self, replayer: &Replayer, level: TraceLevel, mut visit: impl FnMut(&Runner, Frame)) -> Replayed<()> {
        let mut run = replayer.run(self.start, self.patch)?;
        visit(&run, Frame::default());
        let sets_fields = self.nudges.is_some() || !self.held.is_empty();
        // Holding and nudging work from the writes of each frame, and `Order` is the cheapest level that traces those.
        let level = if sets_fields && level == TraceLevel::Nothing { TraceLevel::Order } else { level };
        let mut changes = self.changes.clone();
        let mut nudged = FxHashSet::default();
        for (nth, dt) in self.dts.iter().enumerate() {
            changes.extend(self.delayed.get(nth).copied().unwrap_or_default().iter().cloned().map(Change::Delay));
            let is_drawn = self.draws_its_last_frame && nth + 1 == self.dts.len();
            let frame = run.step(Some(*dt), &changes, if is_drawn { TraceLevel::CallsAndDrawing } else { level })?;
            changes = if sets_fields { self.hold_and_nudge(&frame, nth == 0, &mut nudged) } else { Vec::new() };
            run.check_cost()?;
            visit(&run, frame);
        }
        Ok(())
    }

    /// The changes to make after a frame, which put the held fields back and nudge the others.
    fn hold_and_nudge(&self, frame: &Frame, is_first_frame: bool, nudged: &mut FxHashSet<u64>) -> Vec<Change> {
        let is_held = |write: &Write| {
            self.held.iter().any(|(group, path)| group == write.owner.group() && covers(path, &pattern(&write.path)))
        };
        let mut owners: BTreeMap<EntityId, BTreeMap<Name, Value>> = BTreeMap::new();
        for (call, write) in frame.calls.iter().flat_map(|call| call.writes.iter().map(move |write| (call, write))) {
            if is_held(write) {
                let fields = owners.entry(write.owner.id).or_default();
                fields.entry(write.path.clone()).or_insert_with(|| write.from.clone());
            } else if let Some(value) = self.nudges.and_then(|nudges| nudges.of(call, write, is_first_frame, nudged)) {
                owners.entry(write.owner.id).or_default().insert(write.path.clone(), value);
            }
        }
        owners.into_iter().map(|(owner, fields)| Change::Set { owner, fields: fields.into_iter().collect() }).collect()
    }

    /// Its calls, by frame, up to the clock `until`.
    pub fn calls(&self, replayer: &Replayer, until: Flicks) -> Replayed<Vec<Vec<Call>>> {
        let mut frames = Vec::new();
        self.play(replayer, TraceLevel::Calls, |run, frame| {
            if run.clock() <= until {
                frames.push(frame.calls);
            }
        })?;
        Ok(frames)
    }

    /// One field at the start, and after each frame that ends at least `since` after the start.
    pub fn track(&self, replayer: &Replayer, field: &Field, since: Flicks) -> Replayed<Track> {
        let since = replayer.play.clock_at(self.start) + since;
        let mut track = Track::default();
        self.play(replayer, TraceLevel::Nothing, |run, _| {
            if track.0.is_empty() || run.clock() >= since {
                track.0.push((run.clock(), TrackedValue::at(run.state(field.owner.id).as_ref(), &field.path)));
            }
        })?;
        Ok(track)
    }

    /// The states at the start, and after each frame whose clock is `wanted`.
    pub fn states(&self, replayer: &Replayer, wanted: impl Fn(Flicks) -> bool) -> Replayed<StateLog> {
        let mut log = StateLog::default();
        self.play(replayer, TraceLevel::Nothing, |run, _| {
            if log.0.is_empty() || wanted(run.clock()) {
                log.0.push((run.clock(), run.states()));
            }
        })?;
        Ok(log)
    }
}

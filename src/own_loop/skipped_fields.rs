//! Finds the large fields that seldom change, such as a tile map, so that a check need not compare them around every
//! call. `baseline.rs` does this once after the first play, and the result goes into the trace filter.
//!
//! A *kind* is an entity's type, and its *members* are the entities of that type. A *trace* records what each call
//! reads and writes, and the *trace filter* says what it leaves out.

use std::sync::Arc;

use crate::sim::World;
use crate::subject::Play;
use crate::value::{EntityId, Name, Value};

/// A field with fewer bytes as a `Value` is cheap enough to watch. This is about 500 numbers.
const LARGE: usize = 16 << 10;
/// A state is sampled at both ends of this many equal stretches of the play.
const INTERVALS: u64 = 4;
/// A field may change by one part in this many over the whole play, as a map does when a few tiles are dug out.
const ONE_PART_IN: usize = 100;

/// The fields that traces skip, and the sizes of states. `names` and `bytes` are indexed by kind.
#[derive(Default)]
pub struct SkippedFields {
    /// The names of the fields to skip. The empty name means the whole state.
    pub names: Arc<Vec<Vec<Name>>>,
    /// The bytes of one state as a `Value`: in all, and without the skipped fields.
    pub bytes: Vec<(usize, usize)>,
    /// The kind and path of each skipped field. The report lists them as untested, since they may still change in
    /// another member, or between the sampled frames.
    pub unwatched: Vec<(usize, Name)>,
}

/// Adds to `found` the paths of the innermost struct fields that are large.
fn large_fields(value: &Value, path: &str, found: &mut Vec<Name>) {
    if value.bytes() < LARGE {
        return;
    }
    match value {
        Value::Struct(fields) => {
            for (name, part) in fields {
                large_fields(part, &crate::value::join(path, name), found);
            }
        }
        _ => found.push(path.into()),
    }
}

/// How many struct fields have this name, at any depth.
fn fields_named(value: &Value, name: &str) -> usize {
    let Value::Struct(fields) = value else { return 0 };
    fields.iter().map(|(field, part)| usize::from(field == name) + fields_named(part, name)).sum()
}

fn last_step(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or_default()
}

impl SkippedFields {
    /// Also skips the random number generators in a game of plain functions (from `tickscope::watch`). Their states
    /// differ whenever the frame rate does, and a trace already shows each use of them as a random draw.
    pub fn skip_generators(&mut self, world: &World) {
        if world.plain().is_none() {
            return;
        }
        // Such a game's state is shown as entities. Those for its top-level fields have the same name as their kind.
        for (owner, state) in world.states().filter(|(owner, _)| owner.name == owner.kind) {
            let kind = world.catalog().index_of(&owner.kind);
            if let Some(names) = kind.and_then(|kind| Arc::make_mut(&mut self.names).get_mut(kind)) {
                names.extend(crate::sim::generator_names(&owner.name, &state));
            }
        }
    }

    /// Judges each kind by sampling one member at a few frames. `examples` gives that member and the frame at which it
    /// was first seen, and `world` gives the world at a frame.
    pub fn of(play: &Play, examples: &[Option<(u64, EntityId)>], world: impl Fn(u64) -> World) -> Self {
        let mut skipped = Self::default();
        let mut last_world: Option<World> = None;
        let mut state = |frame: u64, id: EntityId| {
            last_world.take_if(|world| world.frame() != frame);
            last_world.get_or_insert_with(|| world(frame)).state(id)
        };
        for (kind, example) in examples.iter().enumerate() {
            let (born, id) = example.unwrap_or_default();
            let frames =
                (0..=INTERVALS).map(|nth| born + (play.last() - born) * nth / INTERVALS).filter(|_| example.is_some());
            let samples: Vec<(u64, Value)> = frames.map_while(|frame| Some((frame, state(frame, id)?))).collect();
            let largest =
                samples.iter().map(|(_, state)| state).max_by_key(|state| state.bytes()).unwrap_or(&Value::Unit);
            let mut paths = Vec::new();
            large_fields(largest, "", &mut paths);
            // Keep watching a field that changes during a sampled frame. The member's first frames do not count, since
            // a map is often generated then.
            for (frame, after) in samples.iter().filter(|(frame, _)| *frame > born + 1) {
                if !paths.is_empty()
                    && let Some(before) = state(frame - 1, id)
                {
                    paths.retain(|path| before.at(path) == after.at(path));
                }
            }
            // Keep watching one that changes too much between the first and the last sample in which it is large.
            paths.retain(|path| {
                let mut large =
                    samples.iter().filter_map(|(_, state)| state.at(path)).filter(|field| field.bytes() >= LARGE);
                large.next().zip(large.next_back()).is_none_or(|(first, last)| {
                    let changed: usize = first.diff(last).iter().map(|change| change.to.bytes()).sum();
                    changed * ONE_PART_IN < first.bytes()
                })
            });
            // Fields are skipped by name and not by path, so keep watching a name that a watched field has too.
            let mut names: Vec<Name> = paths.iter().map(|path| last_step(path).into()).collect();
            names.retain(|name| {
                paths.iter().filter(|path| last_step(path) == name).count() >= fields_named(largest, name)
            });
            paths.retain(|path| names.iter().any(|name| name == last_step(path)));
            skipped.unwatched.extend(paths.into_iter().map(|path| (kind, path)));
            let watched = if names.iter().any(Name::is_empty) { 0 } else { largest.without(&names).bytes() };
            skipped.bytes.push((largest.bytes(), watched));
            Arc::make_mut(&mut skipped.names).push(names);
        }
        skipped
    }
}

//! Finds the large fields that seldom change, such as a tile map, so that a check need not compare them around every
//! call. `baseline.rs` does this once after the first play, and the result goes into the trace filter.

use std::sync::Arc;

use crate::sim::World;
use crate::subject::Play;
use crate::value::{EntityId, Name, Value};

/// A field with fewer bytes as a `Value` is cheap enough to watch. This is about 500 numbers.
const LARGE: usize = 16 << 10;
/// At how many frames a large field is sampled.
const MOMENTS: u64 = 4;

/// The fields that traces skip, and the sizes of states. `still` and `bytes` are indexed by kind.
#[derive(Default)]
pub struct SkippedFields {
    /// The names of the fields to skip. The empty name means the whole state.
    pub still: Arc<Vec<Vec<Name>>>,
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
    fields.iter().map(|(own, part)| usize::from(own == name) + fields_named(part, name)).sum()
}

fn last_step(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or_default()
}

impl SkippedFields {
    /// Judges each kind by its example member. A large field is skipped if it changes in none of the sampled frames,
    /// and by less than 1% from the member's first sighting to the last sample. `world` gives the world at a frame.
    pub fn of(play: &Play, examples: &[Option<(u64, EntityId)>], world: impl Fn(u64) -> World) -> Self {
        let (mut bulk, mut still) = (Self::default(), Vec::new());
        let mut last_world: Option<World> = None;
        let mut state = |frame: u64, id: EntityId| {
            last_world.take_if(|world| world.frame() != frame);
            last_world.get_or_insert_with(|| world(frame)).state(id)
        };
        for (kind, example) in examples.iter().enumerate() {
            let (born, id) = example.unwrap_or_default();
            let first = example.and_then(|_| state(born, id)).unwrap_or_default();
            let mut paths = Vec::new();
            large_fields(&first, "", &mut paths);
            let mut last = None;
            for frame in
                (1..=MOMENTS).map(|nth| born + (play.last() - born) * nth / MOMENTS).filter(|frame| *frame > born)
            {
                let Some((before, after)) =
                    (!paths.is_empty()).then(|| state(frame - 1, id).zip(state(frame, id))).flatten()
                else {
                    break;
                };
                paths.retain(|path| before.at(path) == after.at(path));
                last = Some(after);
            }
            paths.retain(|path| {
                let ends = first.at(path).zip(last.as_ref().unwrap_or(&first).at(path));
                ends.is_some_and(|(before, after)| {
                    let changed: usize = before.diff(after).iter().map(|change| change.to.bytes()).sum();
                    changed * 100 < before.bytes()
                })
            });
            // Fields are skipped by name and not by path, so keep watching a name that a watched field has too.
            let mut names: Vec<Name> = paths.iter().map(|path| last_step(path).into()).collect();
            names.retain(|name| {
                paths.iter().filter(|path| last_step(path) == name).count() >= fields_named(&first, name)
            });
            paths.retain(|path| names.iter().any(|name| name == last_step(path)));
            bulk.unwatched.extend(paths.into_iter().map(|path| (kind, path)));
            let watched = if names.iter().any(Name::is_empty) { 0 } else { first.without(&names).bytes() };
            bulk.bytes.push((first.bytes(), watched));
            still.push(names);
        }
        Self { still: Arc::new(still), ..bulk }
    }
}

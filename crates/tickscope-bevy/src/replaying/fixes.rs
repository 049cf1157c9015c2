//! Turns an order that `check` wants, such as "the player moves before the camera follows", into a `Patch`: the edits
//! that try it in a replay, and a sentence for the user, such as "add `follow.after(move_player)`". It also knows which
//! orders the game has declared, and so whether a fix contradicts those or another fix.
//!
//! A `Call` is one run of one system, which is its `task`. Two are *tied* if nothing declares which comes first.

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use tickscope::Clock;
use tickscope::engine_api::{self, Call, Edit, EntityId, Fit, Name, Patch, Problem, Role, Value, Write, seconds};

use super::copy::GameCopy;
use crate::instrumentation::{Description, SystemFacts};
use crate::protocol::{FRESH_TRANSFORMS, ReplayRequest};

const PROPAGATION: &str = "TransformSystems::Propagate";

pub struct Fixes {
    pub description: Description,
    /// Each system's place in `description`.
    indices: FxHashMap<EntityId, usize>,
    /// A replay that can be asked for the public set of a library's system, and its answers so far by system index.
    sets: Mutex<(GameCopy, FxHashMap<usize, Option<String>>)>,
}

fn order_edit(first: &str, second: &Name) -> Value {
    engine_api::patch_edit(&Edit::Move { names: vec![first.into()], before: Some(second.clone()) })
}

impl Fixes {
    pub fn new(description: Description, copy: GameCopy) -> Self {
        let indices = description.systems.iter().map(|system| system.actor.id).zip(0..).collect();
        Self { description, indices, sets: Mutex::new((copy, FxHashMap::default())) }
    }

    /// The index and the facts of the system that made `call`.
    pub fn system(&self, call: &Call) -> Option<(usize, &SystemFacts)> {
        self.indices.get(&call.task.id).map(|index| (*index, &self.description.systems[*index]))
    }

    /// Whether the author has said that the order of the two does not matter.
    pub fn is_waived(&self, first: &Call, second: &Call) -> bool {
        let pair = self.system(first).zip(self.system(second));
        pair.is_some_and(|((a, _), (b, _))| self.description.is_waived(a, b))
    }

    /// Whether nothing orders the two and the author could: they share a schedule and a step, and one is the game's.
    pub fn are_tied(&self, first: &Call, second: &Call) -> bool {
        let Some(((a, earlier), (b, later))) = self.system(first).zip(self.system(second)) else { return false };
        a != b
            && (&earlier.schedule, first.step) == (&later.schedule, second.step)
            && (earlier.belongs_to_game() || later.belongs_to_game())
            && ![(a, b), (b, a)].iter().any(|pair| self.description.declared.contains(pair))
            && !self.is_waived(first, second)
    }

    /// What the game's code writes to name a system: its function, or for the engine's the set that it is in.
    fn code_for(&self, index: usize) -> Option<String> {
        let system = &self.description.systems[index];
        if system.belongs_to_game() {
            // A second system of one name is called `follow/2`, which is not Rust.
            return system.actor.name.split('/').next().map(Into::into);
        }
        if system.is_propagation() {
            return Some(PROPAGATION.into());
        }
        let (copy, known) = &mut *self.sets.lock();
        known.entry(index).or_insert_with(|| copy.ask(&ReplayRequest::PublicSet(index)).unwrap_or_default()).clone()
    }

    /// Says what to change in the game's code so that `second` runs after `first`. `None` if there is no such change to
    /// suggest.
    fn sentence(&self, first: &Call, second: &Call) -> Option<String> {
        let ((a, earlier), (b, later)) = self.system(first).zip(self.system(second))?;
        if later.is_fixed() && !earlier.is_fixed() {
            let name = self.code_for(a).filter(|_| earlier.belongs_to_game() && later.belongs_to_game())?;
            return Some(format!(
                "move `{name}` to `RunFixedMainLoop`, as `{name}.in_set(RunFixedMainLoopSystems::BeforeFixedMainLoop)`"
            ));
        }
        if earlier.is_fixed() != later.is_fixed() || !(earlier.belongs_to_game() || later.belongs_to_game()) {
            return None;
        }
        let (first_name, second_name) = self.code_for(a).zip(self.code_for(b))?;
        let (moved, schedule, mut code) = if later.belongs_to_game() {
            (&second_name, &earlier.schedule, format!("{second_name}.after({first_name})"))
        } else {
            (&first_name, &later.schedule, format!("{first_name}.before({second_name})"))
        };
        if earlier.schedule == later.schedule {
            return Some(format!("add `{code}`"));
        }
        // A transform that is written after propagation would be drawn a frame late.
        if schedule == "PostUpdate" && later.belongs_to_game() && later.writes_transforms {
            code = format!("{code}.before({PROPAGATION})");
        }
        Some(format!("move `{moved}` to `{schedule}`, as `{code}`"))
    }

    /// The edit that makes `first` run before `second` in a replay, with the advice for doing so in code.
    fn patch(&self, first: &Call, second: &Call) -> Option<Patch> {
        self.system(first).zip(self.system(second))?;
        let edits = vec![order_edit(&first.task.name, &second.task.name)];
        Some(Patch { edits, sentence: self.sentence(first, second), size: 1 })
    }

    /// Adds to `patch` that `first` runs before `second`. `None` if that cannot be put into code.
    pub fn extend(&self, mut patch: Patch, first: &Call, second: &Call) -> Option<Patch> {
        let Patch { mut edits, sentence, .. } = self.patch(first, second)?;
        let sentence = sentence?;
        edits.retain(|edit| patch.edits.last() != Some(edit));
        patch.edits.append(&mut edits);
        if !patch.sentence.as_ref().is_some_and(|known| known.contains(&sentence)) {
            patch.sentence =
                Some(patch.sentence.map_or_else(|| sentence.clone(), |known| format!("{known}, and {sentence}")));
            patch.size += 1;
        }
        Some(patch)
    }

    /// The patch by which `reader` gets this frame's position of the entity whose `GlobalTransform` it reads.
    fn fresh_position(&self, reader: &Call, position: &Write, calls: &[Call]) -> Option<Patch> {
        let sentence = format!(
            "in {}, read the `Transform` of {} in place of its `GlobalTransform`, or for a child use `TransformHelper`",
            reader.task.label(),
            position.owner.label()
        );
        let patch =
            Patch { edits: vec![order_edit(FRESH_TRANSFORMS, &reader.task.name)], sentence: Some(sentence), size: 1 };
        let moves_it = |call: &&Call| {
            let writes_its_transform =
                |write: &Write| write.owner.id == position.owner.id && write.path.starts_with("Transform.");
            call.task.id != reader.task.id && call.role != Role::Render && call.writes.iter().any(writes_its_transform)
        };
        let mut movers =
            calls.iter().filter(moves_it).filter(|call| call.index > reader.index || self.are_tied(call, reader));
        movers.try_fold(patch, |patch, mover| self.extend(patch, mover, reader))
    }

    /// The patch that may cure `problem`, if Bevy has one.
    pub fn remedy(&self, problem: Problem) -> Option<Patch> {
        match problem {
            Problem::Tied(first, second, _) | Problem::Overwritten(first, second) => {
                self.patch(second, first).filter(|patch| patch.sentence.is_some() || self.are_tied(first, second))
            }
            Problem::Unordered(first, second) => {
                let (kept, other) = self.sentence(first, second).zip(self.sentence(second, first))?;
                let sentence = Some(format!("{kept} to keep the order that was played, or {other} for the other"));
                Some(Patch { sentence, ..self.patch(first, second)? })
            }
            Problem::Relied(first, second, _) => self.patch(first, second),
            Problem::ReadsTheDrawn(reader, position, calls) => self.fresh_position(reader, position, calls),
            // Something moves in steps that are longer than a frame, so try one fixed step for each frame.
            Problem::Coarse(call, period) if call.step.is_some() => {
                let mut clock = Clock::default();
                clock.fixed_hz = 1.0 / seconds(period);
                Some(Patch { edits: vec![engine_api::patch_edit(&Edit::SetClock(clock))], sentence: None, size: 1 })
            }
            _ => None,
        }
    }

    /// The pairs of systems that a patch orders, the earlier one first.
    fn pairs(&self, patch: &Patch) -> Vec<(usize, usize)> {
        let index = |name: &Name| self.description.systems.iter().position(|system| system.actor.name == *name);
        let pair = |edit: Edit| match edit {
            Edit::Move { names, before } => index(names.first()?).zip(index(&before?)),
            _ => None,
        };
        engine_api::edits_of(patch).into_iter().filter_map(pair).collect()
    }

    /// Whether `patch` contradicts the declared orders and the `accepted` patches, follows from them, or neither.
    pub fn fit(&self, accepted: &[Patch], patch: &Patch) -> Fit {
        let mut followers = FxHashMap::<usize, Vec<usize>>::default();
        let known = accepted.iter().flat_map(|patch| self.pairs(patch));
        for (first, second) in self.description.declared.iter().copied().chain(known) {
            followers.entry(first).or_default().push(second);
        }
        let precedes = |followers: &FxHashMap<usize, Vec<usize>>, first: usize, second: usize| {
            let mut reached = FxHashSet::default();
            let mut open = vec![first];
            while let Some(system) = open.pop() {
                open.extend(followers.get(&system).into_iter().flatten().filter(|next| reached.insert(**next)));
            }
            reached.contains(&second)
        };
        let pairs = self.pairs(patch);
        // A patch that does anything but order systems is never implied.
        let mut is_implied = pairs.len() == patch.edits.len();
        for (first, second) in pairs {
            if precedes(&followers, second, first) {
                return Fit::Contradicts;
            }
            is_implied &= precedes(&followers, first, second);
            followers.entry(first).or_default().push(second);
        }
        if is_implied { Fit::Implied } else { Fit::Independent }
    }
}

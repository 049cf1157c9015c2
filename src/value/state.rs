//! Deserializes a game's own Rust types from a `Value` tree, as when a scene or a save is loaded. People write those
//! files by hand, and serde may silently drop a misspelt field or misread a value. So the result is serialized again
//! and compared with the input, to catch what was lost.
//!
//! Under `flatten`, `tag` and `untagged`, serde reads without knowing the type, and some spellings then have two
//! meanings: `(x: 1, y: 2)` is a struct or a vector, and `Stats(hp: 9)` a struct or a variant. If the usual meaning
//! fails or loses data, the second meaning is tried.
//!
//! Serde has no way to pass options through a game's own `Deserialize` code, so this file and the deserializer in `de`
//! talk through thread-locals.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::de::is_vector;
use super::ignored::ignored_fields;
use super::{Mismatch, Name, Step, Value, from_value, join, to_value};

/// The name given to a list, as a `Value::Named`, to make it deserialize as bytes. No file can spell it.
pub(super) const BYTES: &str = "$bytes";

thread_local! {
    /// Whether serde has read anything without saying its type, through `deserialize_any`.
    static SAW_UNTYPED: Cell<bool> = const { Cell::new(false) };
    /// Whether ids that are read without their type are passed as marked bytes, so that ids and numbers cannot be
    /// confused.
    static KEEPS_IDS_APART: Cell<bool> = const { Cell::new(false) };
    /// Whether something with two meanings has been read without its type.
    static SAW_AMBIGUITY: Cell<bool> = const { Cell::new(false) };
    /// The unknown fields that the deserializer is to skip in the current attempt.
    static SKIPPED: RefCell<Vec<Name>> = const { RefCell::new(Vec::new()) };
    /// Inside `dropping_unknown_fields`, the stored fields that their types no longer have. While it is `None`, such
    /// fields are errors.
    static DROPPED: RefCell<Option<BTreeSet<Name>>> = const { RefCell::new(None) };
}

/// Records that serde has asked for `value` without saying what type it expects.
pub(super) fn note_untyped(value: &Value) {
    SAW_UNTYPED.set(true);
    SAW_AMBIGUITY.set(SAW_AMBIGUITY.get() || AmbiguousForm::of(value).is_some());
}

/// Whether an `EntityId` is now to pass through serde as marked bytes, and not as a number.
pub(super) fn keeps_ids_apart() -> bool {
    KEEPS_IDS_APART.get() && SAW_UNTYPED.get()
}

pub(super) fn is_skipped(name: &Name) -> bool {
    SKIPPED.with_borrow(|skipped| skipped.contains(name))
}

/// Runs `work`, during which unknown fields are dropped and not refused, as states stored by an earlier build of the
/// game need. Also returns the dropped fields, such as `Player.mana`. `work` must not unwind.
pub fn dropping_unknown_fields<T>(work: impl FnOnce() -> T) -> (T, BTreeSet<Name>) {
    let outer = DROPPED.replace(Some(BTreeSet::new()));
    (work(), DROPPED.replace(outer).unwrap_or_default())
}

/// Deserializes a game's state. Unlike `from_value`, it resolves ambiguous spellings, and refuses unknown fields even
/// where serde would ignore them.
pub fn read_state<T: Serialize + DeserializeOwned>(given: &Value) -> Result<T, Mismatch> {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            KEEPS_IDS_APART.set(self.0);
        }
    }
    let _restore = Restore(KEEPS_IDS_APART.replace(true));
    SAW_UNTYPED.set(false);
    match read_any_spelling(given) {
        // People and the ron crate also write an id as a number, so try again with that allowed.
        Err(_) if SAW_UNTYPED.get() => {
            KEEPS_IDS_APART.set(false);
            read_any_spelling(given)
        }
        first => first,
    }
    .and_then(Attempt::accept)
}

/// One attempt at deserializing a state, and how much of the input it kept.
struct Attempt<T> {
    state: T,
    /// How many parts of the input the state does not have; see [`losses`]. A field read under an alias counts too.
    lost: usize,
    /// An error for each field that serde ignored.
    ignored: Vec<Mismatch>,
}

impl<T: Serialize + DeserializeOwned> Attempt<T> {
    /// Deserializes `given`, with the `chosen` spellings in their second meaning, and measures what was lost.
    fn of(given: &Value, chosen: &BTreeSet<Ambiguity>) -> Result<Self, Mismatch> {
        let read = |value: &Value| {
            if chosen.is_empty() {
                return read_fields::<T>(value);
            }
            read_fields(&respelled(value, &Name::default(), &mut |ambiguity| chosen.contains(&ambiguity)))
        };
        let mut attempt = Self { state: read(given)?, lost: 0, ignored: Vec::new() };
        if SAW_UNTYPED.get()
            && let Ok(written) = to_value(&attempt.state)
        {
            attempt.lost = losses(given, &written);
            if attempt.lost > 0 {
                attempt.ignored = ignored_fields(given, &written, |probe| to_value(&read(probe).ok()?).ok());
            }
        }
        Ok(attempt)
    }

    fn is_better_than(&self, other: &Self) -> bool {
        (self.lost, self.ignored.len()) < (other.lost, other.ignored.len())
    }

    /// Returns the state, unless a field was ignored and that is not tolerated.
    fn accept(self) -> Result<T, Mismatch> {
        self.ignored.into_iter().try_for_each(drop_or_refuse::<T>)?;
        Ok(self.state)
    }
}

/// Reads `given` in its usual meaning, and tries others only if that fails or loses data and a spelling is ambiguous.
fn read_any_spelling<T: Serialize + DeserializeOwned>(given: &Value) -> Result<Attempt<T>, Mismatch> {
    SAW_AMBIGUITY.set(false);
    let first = Attempt::of(given, &BTreeSet::new());
    let is_whole = first.as_ref().is_ok_and(|attempt| attempt.lost == 0);
    if SAW_AMBIGUITY.get() && !is_whole { best_attempt(given, first) } else { first }
}

/// Deserializes `given`, retrying without each unknown field that turns up. Those fields then go to `drop_or_refuse`,
/// except any that the type writes itself but does not read, such as a struct's `tag`.
fn read_fields<T: Serialize + DeserializeOwned>(given: &Value) -> Result<T, Mismatch> {
    let mut unknown: Vec<Mismatch> = Vec::new();
    let state = loop {
        SKIPPED.set(unknown.iter().filter_map(|fault| fault.unknown.clone()).collect());
        let outcome = from_value::<T>(given);
        let skipped = SKIPPED.take();
        match outcome {
            Ok(state) => break state,
            Err(fault) if fault.unknown.as_ref().is_some_and(|name| !skipped.contains(name)) => unknown.push(fault),
            // A misspelt field also leaves one missing. The misspelling is the more useful error.
            Err(fault) => return Err(unknown.pop().filter(|_| fault.missing.is_some()).unwrap_or(fault)),
        }
    };
    let written = if unknown.is_empty() { Value::Unit } else { to_value(&state)? };
    unknown.into_iter().filter(|fault| written.at(&fault.dotted_path()).is_none()).try_for_each(drop_or_refuse::<T>)?;
    Ok(state)
}

/// Records an unknown field if inside `dropping_unknown_fields`, and otherwise returns it as the error.
fn drop_or_refuse<T>(fault: Mismatch) -> Result<(), Mismatch> {
    let kind = std::any::type_name::<T>().split('<').next().and_then(|name| name.rsplit("::").next());
    let named = fault.path.iter().filter(|step| matches!(step, Step::Field(_)));
    let field = named.fold(Name::from(kind.unwrap_or_default()), |path, step| join(&path, &step.to_string()));
    DROPPED.with_borrow_mut(|dropped| {
        dropped.as_mut().ok_or(fault)?.insert(field);
        Ok(())
    })
}

/// A way of writing a value that has a second meaning. Each variant gives the second meaning and then the usual one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum AmbiguousForm {
    /// `(x: 1, y: 2)` as a struct, and not a vector.
    Axes,
    /// `Stats(hp: 9)` as a struct with its name, and not a variant.
    Name,
    /// `(5)` as a newtype, and not a list of one.
    Wrapper,
    /// `()` as a struct without fields, and not the unit value.
    Empty,
    /// `None` as a variant of that name, and not an option.
    None,
    /// `[1, 2]` as bytes, and not a list of small numbers.
    Bytes,
}

impl AmbiguousForm {
    fn of(value: &Value) -> Option<Self> {
        match value {
            Value::Struct(fields) if is_vector(fields) => Some(Self::Axes),
            Value::Variant(variant) if variant.1 != Value::Unit => Some(Self::Name),
            Value::Tuple(items) if items.len() == 1 => Some(Self::Wrapper),
            Value::Unit => Some(Self::Empty),
            Value::None => Some(Self::None),
            Value::List(items) if items.iter().all(|item| matches!(item, Value::Int(0..=255))) => Some(Self::Bytes),
            _ => None,
        }
    }
}

/// One ambiguity to decide: a spelling, with the name of its variant or else of the field that it is in. All parts that
/// share both are decided together.
type Ambiguity = (AmbiguousForm, Name);

/// A copy of `value` in which each ambiguous part that `chosen` picks is rewritten to have only its second meaning.
/// `field` is the name of the field that holds `value`.
fn respelled(value: &Value, field: &Name, chosen: &mut impl FnMut(Ambiguity) -> bool) -> Value {
    let name = if let Value::Variant(variant) = value { &variant.0 } else { field };
    let is_chosen = AmbiguousForm::of(value).is_some_and(|form| chosen((form, name.clone())));
    let mut each = |items: &[Value]| items.iter().map(|item| respelled(item, field, chosen)).collect::<Vec<Value>>();
    match value {
        Value::Unit if is_chosen => Value::Map(Vec::new()),
        Value::None if is_chosen => Value::Str("None".into()),
        Value::Tuple(items) if is_chosen => each(items).remove(0),
        Value::Tuple(items) => Value::Tuple(each(items)),
        Value::List(_) if is_chosen => Value::Named((BYTES.into(), value.clone()).into()),
        Value::List(items) => Value::List(each(items)),
        Value::Some(inner) => Value::Some(respelled(inner, field, chosen).into()),
        Value::Variant(variant) if variant.1 != Value::Unit => match (&variant.1, is_chosen) {
            (Value::Tuple(items), true) if items.len() == 1 => each(items).remove(0),
            (Value::Tuple(items), false) => Value::variant(name.clone(), Value::Tuple(each(items))),
            (payload, true) => respelled(payload, name, chosen),
            (payload, false) => Value::variant(name.clone(), respelled(payload, name, chosen)),
        },
        Value::Struct(fields) => {
            let fields = fields.iter().map(|(name, part)| (name.clone(), respelled(part, name, chosen)));
            if is_chosen {
                Value::Map(fields.map(|(name, part)| (Value::Str(name), part)).collect())
            } else {
                Value::Struct(fields.collect())
            }
        }
        Value::Map(entries) => {
            Value::Map(entries.iter().map(|(key, part)| (key.clone(), respelled(part, field, chosen))).collect())
        }
        other => other.clone(),
    }
}

/// Counts the parts of `given` that are missing from `read`, the state serialized again, or that have another number
/// there. A `None` that has become text counts too.
fn losses(given: &Value, read: &Value) -> usize {
    if given == read {
        return 0;
    }
    if let Some((a, b)) = given.number().zip(read.number()) {
        return usize::from(Value::F32(a as f32) != Value::F32(b as f32));
    }
    match (given.children().len(), read.children().len()) {
        (0, _) => usize::from(*given.bare() == Value::None && matches!(read.bare(), Value::Str(_))),
        // A variant may be written as a map from its name to its data.
        (1, _)
            if let Value::Variant(variant) = read.bare()
                && let Some(data) = given.at(&variant.0) =>
        {
            losses(data, variant.1.data())
        }
        // A newtype is written without its brackets.
        (1, _)
            if let Value::Tuple(items) = given.contents()
                && !matches!(read.contents(), Value::Tuple(_)) =>
        {
            losses(&items[0], read)
        }
        _ => {
            let parts: FxHashMap<Name, &Value> = read.children().collect();
            let is_listed = matches!(given.contents(), Value::List(_) | Value::Tuple(_));
            let counterpart =
                |index: usize, label: &Name| if is_listed { read.child(index) } else { parts.get(label).copied() };
            given
                .children()
                .enumerate()
                .map(|(index, (label, part))| counterpart(index, &label).map_or(1, |read| losses(part, read)))
                .sum()
        }
    }
}

/// Searches greedily for the second meanings that lose least of `given`. `first` is the attempt with none of them.
fn best_attempt<T: Serialize + DeserializeOwned>(
    given: &Value,
    first: Result<Attempt<T>, Mismatch>,
) -> Result<Attempt<T>, Mismatch> {
    /// Each move deserializes the whole state, so their number is limited. Fewer are paired, since pairs grow as the
    /// square.
    const MOST_AMBIGUITIES: usize = 64;
    const MOST_PAIRED: usize = 16;
    let mut ambiguities = BTreeSet::new();
    respelled(given, &Name::default(), &mut |ambiguity| {
        if ambiguities.len() < MOST_AMBIGUITIES {
            ambiguities.insert(ambiguity);
        }
        false
    });
    // An error does not say which ambiguity caused it, and several may have to change at once before anything reads. So
    // a move, which is a set of ambiguities to flip, is one alone, all of one form, or a pair.
    let mut moves: Vec<BTreeSet<Ambiguity>> = ambiguities.iter().map(|ambiguity| [ambiguity.clone()].into()).collect();
    let alike = |(form, _): &Ambiguity| ambiguities.iter().filter(|(other, _)| other == form).cloned().collect();
    moves.extend(ambiguities.iter().map(alike).collect::<BTreeSet<BTreeSet<Ambiguity>>>());
    let few = || ambiguities.iter().take(MOST_PAIRED);
    moves.extend(few().flat_map(|a| few().filter(move |b| a < *b).map(move |b| [a.clone(), b.clone()].into())));
    let first_fault = first.as_ref().err().cloned();
    let mut best = first;
    let mut chosen = BTreeSet::new();
    while !best.as_ref().is_ok_and(|best| best.lost == 0) {
        let better = moves.iter().find_map(|flipped| {
            let tried = &chosen ^ flipped;
            let attempt = Attempt::of(given, &tried).ok()?;
            best.as_ref().ok().is_none_or(|best| attempt.is_better_than(best)).then_some((tried, attempt))
        });
        let Some((tried, attempt)) = better else { break };
        chosen = tried;
        best = Ok(attempt);
    }
    // Where the plain meaning fails, a second one counts only if it loses nothing.
    match (best, first_fault) {
        (Ok(best), Some(fault)) if best.lost > 0 => Err(fault),
        (best, _) => best,
    }
}

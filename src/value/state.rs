//! Reads a game's own types. Since they can be written out again, a reading can be checked against what was given.
//!
//! Under `flatten`, `tag` and `untagged`, serde reads without knowing the type, and some spellings then have two
//! meanings: `(x: 1, y: 2)` is a struct or a vector, and `Stats(hp: 9)` a struct or a variant.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::de::is_vector;
use super::ignored::ignored_fields;
use super::{Mismatch, Name, Value, from_value, to_value};

/// The name of a list that is to be read as bytes. No file can spell it.
pub(super) const BYTES: &str = "$bytes";

thread_local! {
    /// Whether anything has been read without its type.
    static IS_UNTYPED: Cell<bool> = const { Cell::new(false) };
    /// Whether, in the reading that is under way, an id without its type is no number, and a number no id.
    static KEEPS_IDS_APART: Cell<bool> = const { Cell::new(false) };
    /// Whether something with two meanings has been read without its type.
    static IS_IN_DOUBT: Cell<bool> = const { Cell::new(false) };
    /// The unknown fields that are passed over in the reading that is under way.
    static DROPPED: RefCell<Vec<Name>> = const { RefCell::new(Vec::new()) };
    /// Where fields that are gone are noted. Without it, they are errors.
    static GONE: RefCell<Option<BTreeSet<Name>>> = const { RefCell::new(None) };
}

pub(super) fn note_untyped(value: &Value) {
    IS_UNTYPED.set(true);
    IS_IN_DOUBT.set(IS_IN_DOUBT.get() || Spelling::of(value).is_some());
}

pub(super) fn keeps_ids_apart() -> bool {
    KEEPS_IDS_APART.get() && IS_UNTYPED.get()
}

pub(super) fn drops_any() -> bool {
    DROPPED.with_borrow(|dropped| !dropped.is_empty())
}

pub(super) fn is_dropped(name: &Name) -> bool {
    DROPPED.with_borrow(|dropped| dropped.contains(name))
}

/// Runs `work` with states that were stored by an earlier build, and returns the fields that their types no longer have,
/// as in `Player.mana`. `work` must not unwind.
pub fn tolerating<T>(work: impl FnOnce() -> T) -> (T, BTreeSet<Name>) {
    let outer = GONE.replace(Some(BTreeSet::new()));
    (work(), GONE.replace(outer).unwrap_or_default())
}

pub fn read_state<T: Serialize + DeserializeOwned>(given: &Value) -> Result<T, Mismatch> {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            KEEPS_IDS_APART.set(self.0);
        }
    }
    let _restore = Restore(KEEPS_IDS_APART.replace(true));
    IS_UNTYPED.set(false);
    match read_any_spelling(given) {
        // People and the ron crate also write an id as a number.
        Err(_) if IS_UNTYPED.get() => {
            KEEPS_IDS_APART.set(false);
            read_any_spelling(given)
        }
        first => first,
    }
    .and_then(Reading::accept)
}

/// A state, and how well it keeps what was given.
struct Reading<T> {
    state: T,
    /// See [`losses`]. A field that was read under an alias counts too.
    lost: usize,
    ignored: Vec<Mismatch>,
}

impl<T: Serialize + DeserializeOwned> Reading<T> {
    /// Gives the `chosen` spellings their second meaning.
    fn of(given: &Value, chosen: &BTreeSet<Doubt>) -> Result<Self, Mismatch> {
        let read = |value: &Value| {
            if chosen.is_empty() {
                return read_fields::<T>(value);
            }
            read_fields(&respelled(value, &Name::default(), &mut |doubt| chosen.contains(&doubt)))
        };
        let mut reading = Self { state: read(given)?, lost: 0, ignored: Vec::new() };
        if IS_UNTYPED.get()
            && let Ok(written) = to_value(&reading.state)
        {
            reading.lost = losses(given, &written);
            if reading.lost > 0 {
                reading.ignored = ignored_fields(given, &written, |probe| to_value(&read(probe).ok()?).ok());
            }
        }
        Ok(reading)
    }

    fn is_better_than(&self, other: &Self) -> bool {
        (self.lost, self.ignored.len()) < (other.lost, other.ignored.len())
    }

    fn accept(self) -> Result<T, Mismatch> {
        self.ignored.into_iter().try_for_each(note_gone::<T>)?;
        Ok(self.state)
    }
}

fn read_any_spelling<T: Serialize + DeserializeOwned>(given: &Value) -> Result<Reading<T>, Mismatch> {
    IS_IN_DOUBT.set(false);
    let first = Reading::of(given, &BTreeSet::new());
    let is_whole = first.as_ref().is_ok_and(|reading| reading.lost == 0);
    if IS_IN_DOUBT.get() && !is_whole { best_reading(given, first) } else { first }
}

/// A field that the type writes and does not read, such as a struct's `tag`, is no fault.
fn read_fields<T: Serialize + DeserializeOwned>(given: &Value) -> Result<T, Mismatch> {
    let mut unknown: Vec<Mismatch> = Vec::new();
    let state = loop {
        DROPPED.set(unknown.iter().filter_map(|fault| fault.unknown.clone()).collect());
        let outcome = from_value::<T>(given);
        let dropped = DROPPED.take();
        match outcome {
            Ok(state) => break state,
            Err(fault) if fault.unknown.as_ref().is_some_and(|name| !dropped.contains(name)) => unknown.push(fault),
            // A misspelt field also leaves one missing, and is the better thing to say.
            Err(fault) => return Err(unknown.pop().filter(|_| fault.missing.is_some()).unwrap_or(fault)),
        }
    };
    let written = if unknown.is_empty() { Value::Unit } else { to_value(&state)? };
    unknown.into_iter().filter(|fault| written.at(&fault.dotted_path()).is_none()).try_for_each(note_gone::<T>)?;
    Ok(state)
}

/// An unknown field is an error, unless the state was stored by an earlier build.
fn note_gone<T>(fault: Mismatch) -> Result<(), Mismatch> {
    let kind = std::any::type_name::<T>().split('<').next().and_then(|name| name.rsplit("::").next());
    let named = fault.path.iter().filter(|step| matches!(step, super::Step::Field(_)));
    let field = named.fold(Name::from(kind.unwrap_or_default()), |path, step| super::join(&path, &step.to_string()));
    GONE.with_borrow_mut(|gone| gone.as_mut().map(|gone| gone.insert(field))).map(drop).ok_or(fault)
}

/// A spelling with a second meaning.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Spelling {
    /// A struct, and not a vector.
    Axes,
    /// A struct with its name, and not a variant.
    Name,
    /// A newtype, and not a list of one.
    Wrapper,
    /// A struct without fields, and not nothing.
    Empty,
    /// A variant called `None`, and not an option.
    None,
    /// Bytes, and not a list of small numbers.
    Bytes,
}

impl Spelling {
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

/// A spelling, and the name that it has or else the field that it is in.
type Doubt = (Spelling, Name);

/// A copy in which each part that is `chosen` can have only its second meaning.
fn respelled(value: &Value, field: &Name, chosen: &mut impl FnMut(Doubt) -> bool) -> Value {
    let name = if let Value::Variant(variant) = value { &variant.0 } else { field };
    let is_chosen = Spelling::of(value).is_some_and(|spelling| chosen((spelling, name.clone())));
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

/// How many of the named parts that were `given` a reading does not have as given.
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
            let parts: rustc_hash::FxHashMap<Name, &Value> = read.children().collect();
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

/// Tries second meanings, for as long as one loses less of what was given.
fn best_reading<T: Serialize + DeserializeOwned>(
    given: &Value,
    first: Result<Reading<T>, Mismatch>,
) -> Result<Reading<T>, Mismatch> {
    const MOST_DOUBTS: usize = 64;
    let mut doubts = BTreeSet::new();
    respelled(given, &Name::default(), &mut |doubt| {
        doubts.extend((doubts.len() < MOST_DOUBTS).then_some(doubt));
        false
    });
    // A fault does not say where it is, so several doubts may have to be settled at once before anything reads.
    let mut moves: Vec<BTreeSet<Doubt>> = doubts.iter().map(|doubt| [doubt.clone()].into()).collect();
    let alike = |doubt: &Doubt| doubts.iter().filter(|other| other.0 == doubt.0).cloned().collect();
    moves.extend(doubts.iter().map(alike).collect::<BTreeSet<BTreeSet<Doubt>>>());
    let few = || doubts.iter().take(MOST_DOUBTS / 4);
    moves.extend(few().flat_map(|a| few().filter(move |b| a < *b).map(move |b| [a.clone(), b.clone()].into())));
    let first_fault = first.as_ref().err().cloned();
    let mut best = first;
    let mut chosen = BTreeSet::new();
    while !best.as_ref().is_ok_and(|best| best.lost == 0) {
        let better = moves.iter().find_map(|flipped| {
            let tried = &chosen ^ flipped;
            let reading = Reading::of(given, &tried).ok()?;
            best.as_ref().ok().is_none_or(|best| reading.is_better_than(best)).then_some((tried, reading))
        });
        let Some((tried, reading)) = better else { break };
        chosen = tried;
        best = Ok(reading);
    }
    // Where the plain meaning fails, a second one counts only if it loses nothing.
    match (best, first_fault) {
        (Ok(best), Some(fault)) if best.lost > 0 => Err(fault),
        (best, _) => best,
    }
}

//! Reads and writes entities' state for a running script, on behalf of the getters and setters in `fields`, and counts
//! that work toward the script's limit on operations.
//!
//! Rhai gets a copy from a getter and hands it back to a setter. Copying a large field for one element would be slow,
//! so a getter in the middle of a chain such as `this.units[i].hp` gives a [`FieldRef`], and only the chain's end is
//! copied. A `Part` is the address of a field, or of something inside one.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rhai::{Dynamic, EvalAltResult, Locked, Position, Shared};
use rustc_hash::FxHashMap;

use super::convert::{to_dynamic, to_value};
use super::loan::{ScriptResult, peek, with};
use super::usage::{End, Usage, Usages};
use crate::error::{Error, Result};
use crate::limits::script as limit;
use crate::sim::{Assignment, Cx, Part};
use crate::value::{EntityId, Name, Value};

/// Refers to a map or an array inside a state, in place of a copy. It lasts for the rest of one chain, and no script
/// can store one.
#[derive(Clone)]
pub struct FieldRef {
    pub part: Part,
    pub usage: Usage,
}

/// A copy of part of a state, which one of the script's own functions gets as `this`, as in `this.pos.nudge()`. Rhai
/// calls no setter after that, so `settle` writes the copy back once nothing else holds it.
struct Lent {
    part: Part,
    original: Value,
    copy: Shared<Locked<Dynamic>>,
    position: Position,
}

/// The bookkeeping for the script call that is running on this thread.
#[derive(Default)]
struct CallState {
    /// What the running script does with each field that it names.
    usages: RefCell<Rc<Usages>>,
    /// The work done for the script so far, counted in Rhai operations.
    work: Cell<u64>,
    /// The copies that have yet to be written back, innermost last.
    lent: RefCell<Vec<Lent>>,
    /// A cache of the fields read from Rust kinds, since each such read has to serialize the state.
    written_out: RefCell<FxHashMap<(EntityId, Name), Value>>,
    sights: RefCell<ExpressionReads>,
}

/// What an expression has looked at: the parts that it read, with their values, and the kinds that it listed with
/// `all`. A broken rule is reported with these.
pub type ExpressionReads = (Vec<(Part, Value)>, Vec<Name>);

thread_local!(static SESSION: CallState = CallState::default());

/// Converting this many bytes of a `Value` takes about as long as one Rhai operation.
const BYTES_AN_OPERATION: usize = 4 * size_of::<Value>();

/// Resets the bookkeeping for a new call of the script that `usages` describes.
pub fn begin_call(usages: &Rc<Usages>) {
    SESSION.with(|session| {
        session.usages.borrow_mut().clone_from(usages);
        session.work.set(0);
        session.lent.borrow_mut().clear();
        session.written_out.borrow_mut().clear();
    });
}

/// What the running script goes on to do with the field or index at `position`.
#[inline]
pub fn usage(position: Position, is_index: bool) -> Usage {
    SESSION.with(|session| session.usages.borrow().at(position, is_index))
}

/// Returns what the last expression looked at, and clears the record.
pub fn take_expression_reads() -> ExpressionReads {
    SESSION.with(|session| session.sights.take())
}

/// Lets `note` record what an expression looks at. It does nothing while an entity or a task is running.
#[inline]
pub fn note_sight(cx: &Cx, note: impl FnOnce(&mut ExpressionReads)) {
    if cx.is_host() {
        SESSION.with(|session| note(&mut session.sights.borrow_mut()));
    }
}

/// Counts work that is done for the script toward its limit.
#[inline]
pub fn spend(operations: usize) -> ScriptResult<()> {
    let work = SESSION.with(|session| session.work.replace(session.work.get() + operations as u64));
    if work > limit::OPERATIONS { Err(EvalAltResult::ErrorTooManyOperations(Position::NONE).into()) } else { Ok(()) }
}

/// Counts the cost of copying `value` between a state and the script.
#[inline]
pub fn count_copy(cx: &Cx, value: &Value) {
    count_bytes(cx, value.bytes());
}

#[inline]
fn count_bytes(cx: &Cx, bytes: usize) {
    cx.note_converted(bytes);
    if bytes >= BYTES_AN_OPERATION {
        // If this passes the limit, the next access reports the error.
        let _ = spend(bytes / BYTES_AN_OPERATION);
    }
}

/// Writes back the lent copies that the script has finished with, and fails if the call is past its limit on work.
#[inline]
pub fn settle() -> ScriptResult<()> {
    let is_free = |lent: &mut Lent| Shared::strong_count(&lent.copy) == 1;
    while let Some(lent) = SESSION.with(|session| session.lent.borrow_mut().pop_if(is_free)) {
        take_back(&lent).map_err(|mut error| {
            error.set_position(lent.position);
            error
        })?;
    }
    spend(0)
}

/// Writes a lent copy back if it has changed. It is an error if the state has meanwhile changed in another way.
fn take_back(Lent { part, original, copy, position }: &Lent) -> ScriptResult<()> {
    let new = with(|_| to_value(&copy.clone().into(), Some(original), part.inner.len()))?;
    if new == *original {
        return Ok(());
    }
    assign(part, *position, |now| match now {
        Some(now) if now == original || *now == new => Ok(Assignment::Replace(new)),
        _ => Err(Error::game(format!("a method changed `{}` both as `this` and through a handle", part.field))),
    })
}

/// Reads a part of a state, and calls `see` with its value, or with `None` if there is no such field.
#[inline]
pub fn look<T>(part: &Part, position: Position, see: impl FnOnce(&Cx, Option<&Value>) -> Result<T>) -> ScriptResult<T> {
    settle()?;
    SESSION.with(|session| {
        with(|cx| {
            let mut written_out = session.written_out.borrow_mut();
            if !written_out.is_empty()
                && let Some(field) = written_out.get(&(part.id, part.field.clone()))
            {
                return see(cx, part.within(field));
            }
            cx.script_read(part.id, &part.field, cx.script_line(|| position.line()), |field, bytes_written_out| {
                if let Some(field) = field.filter(|_| bytes_written_out > 0) {
                    count_bytes(cx, bytes_written_out);
                    written_out.insert((part.id, part.field.clone()), field.clone());
                }
                see(cx, field.and_then(|field| part.within(field)))
            })?
        })
    })
}

/// The fast path for a float field of the running entity, which is what most reads and writes touch. If it returns
/// `None`, the caller must take the general path.
#[inline]
pub fn own_float<T>(id: EntityId, field: &str, writing: bool, work: impl FnOnce(&mut Value) -> T) -> Option<T> {
    let is_settled =
        SESSION.with(|session| session.lent.borrow().is_empty() && session.work.get() <= limit::OPERATIONS);
    if is_settled { peek(|world| Some(work(&mut *world.own_float(id, field, writing)?))) } else { None }
}

/// Turns `value`, which lies at `part`, into what a getter returns. That is a `FieldRef` if the chain goes on into it,
/// a lent copy if one of the script's own functions is called on it, and otherwise a plain copy.
#[inline]
pub fn give(cx: &Cx, part: &Part, value: &Value, usage: Usage, position: Position) -> Dynamic {
    if usage.steps == 0 {
        note_sight(cx, |(parts, _)| parts.push((part.clone(), value.clone())));
    }
    match (value.bare(), usage) {
        (Value::List(_) | Value::Tuple(_) | Value::Struct(_), Usage { steps: 1.., .. }) => {
            return Dynamic::from(FieldRef { part: part.clone(), usage });
        }
        (_, Usage { end: End::ListMethod, .. }) if matches!(value, Value::List(_)) => {
            return Dynamic::from(FieldRef { part: part.clone(), usage });
        }
        _ => count_copy(cx, value),
    }
    if usage.end != End::OwnMethod || matches!(value.bare(), Value::Id(_)) {
        return to_dynamic(value);
    }
    let copy = Shared::new(Locked::new(to_dynamic(value)));
    let lent = Lent { part: part.clone(), original: value.clone(), copy: copy.clone(), position };
    SESSION.with(|session| session.lent.borrow_mut().push(lent));
    copy.into()
}

/// Changes a part of a state. `change` is given the present value, and says whether to replace, add to or remove it.
#[inline]
pub fn assign(
    part: &Part,
    position: Position,
    change: impl FnOnce(Option<&Value>) -> Result<Assignment>,
) -> ScriptResult<()> {
    with(|cx| {
        let bytes = cx.assign(part, cx.script_line(|| position.line()), change)?;
        count_bytes(cx, bytes);
        SESSION.with(|session| {
            let mut written_out = session.written_out.borrow_mut();
            if !written_out.is_empty() {
                written_out.retain(|(id, _), _| *id != part.id);
            }
        });
        Ok(())
    })
}

/// Assigns `new` to a part.
#[inline]
pub fn replace(part: &Part, position: Position, new: &Dynamic) -> ScriptResult<()> {
    assign(part, position, |old| Ok(Assignment::Replace(to_value(new, old, part.inner.len())?)))
}

//! Reads and writes entities' state for a running Rhai script, on behalf of the getters and setters in `fields`. It
//! counts that work toward the script's limit on operations, so that a runaway script is stopped.
//!
//! Rhai gets a copy from a getter and hands it back to a setter. Copying a large field for one element would be slow,
//! so a getter in the middle of a chain such as `this.units[i].hp` gives a [`FieldRef`], and only the chain's end is
//! copied. A `Part` is the address of a field or of something inside one, a `Usage` says how the chain goes on from
//! there, and a `Cx` is the running code's access to the world.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rhai::{Dynamic, EvalAltResult, Locked, Position, Shared};
use rustc_hash::FxHashMap;

use super::convert::{to_dynamic, to_value};
use super::loan::{ScriptResult, with_cx, with_world};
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
/// calls no setter after that, so `write_back_copies` writes the copy back once nothing else holds it.
struct LentCopy {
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
    lent: RefCell<Vec<LentCopy>>,
    /// A cache of the fields read from entities that are Rust structs, since each such read serializes the state.
    serialized: RefCell<FxHashMap<(EntityId, Name), Value>>,
    expression_reads: RefCell<ExpressionReads>,
}

/// What an expression has looked at: the parts that it read, with their values, and the kinds that it listed with
/// `all`. When a scene's rule turns out false, the report shows these.
pub type ExpressionReads = (Vec<(Part, Value)>, Vec<Name>);

thread_local!(static CALL: CallState = CallState::default());

/// Converting this many bytes of a `Value` takes about as long as one Rhai operation.
const BYTES_PER_OPERATION: usize = 4 * size_of::<Value>();

/// Resets the bookkeeping for a new call of the script that `usages` describes.
pub fn begin_call(usages: &Rc<Usages>) {
    CALL.with(|call| {
        call.usages.borrow_mut().clone_from(usages);
        call.work.set(0);
        call.lent.borrow_mut().clear();
        call.serialized.borrow_mut().clear();
    });
}

/// What the running script goes on to do with the field or index at `position`.
#[inline]
pub fn usage(position: Position, is_index: bool) -> Usage {
    CALL.with(|call| call.usages.borrow().at(position, is_index))
}

/// Returns what the last expression looked at, and clears the record.
pub fn take_expression_reads() -> ExpressionReads {
    CALL.with(|call| call.expression_reads.take())
}

/// Lets `note` record what an expression looks at. Expressions run between frames (`is_host`), so this does nothing for
/// the script of an entity or a task.
#[inline]
pub fn note_expression_read(cx: &Cx, note: impl FnOnce(&mut ExpressionReads)) {
    if cx.is_host() {
        CALL.with(|call| note(&mut call.expression_reads.borrow_mut()));
    }
}

/// Counts work that is done for the script toward its limit.
#[inline]
pub fn spend(operations: usize) -> ScriptResult<()> {
    let work = CALL.with(|call| call.work.replace(call.work.get() + operations as u64));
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
    if bytes >= BYTES_PER_OPERATION {
        // If this passes the limit, the next access reports the error.
        let _ = spend(bytes / BYTES_PER_OPERATION);
    }
}

/// Writes back the lent copies that the script has finished with, and fails if the call is past its limit on work.
#[inline]
pub fn write_back_copies() -> ScriptResult<()> {
    let is_released = |lent: &mut LentCopy| Shared::strong_count(&lent.copy) == 1;
    while let Some(lent) = CALL.with(|call| call.lent.borrow_mut().pop_if(is_released)) {
        write_back(&lent).map_err(|mut error| {
            error.set_position(lent.position);
            error
        })?;
    }
    spend(0)
}

/// Writes a lent copy back if it has changed. It is an error if the state has meanwhile changed in another way.
fn write_back(LentCopy { part, original, copy, position }: &LentCopy) -> ScriptResult<()> {
    let new = with_cx(|_| to_value(&copy.clone().into(), Some(original), part.inner.len()))?;
    if new == *original {
        return Ok(());
    }
    assign(part, *position, |current| match current {
        Some(current) if current == original || *current == new => Ok(Assignment::Replace(new)),
        _ => Err(Error::game(format!("a method changed `{}` both as `this` and through a handle", part.field))),
    })
}

/// Reads a part of a state, and calls `inspect` with its value, or with `None` if there is no such field.
#[inline]
pub fn read_part<T>(
    part: &Part,
    position: Position,
    inspect: impl FnOnce(&Cx, Option<&Value>) -> Result<T>,
) -> ScriptResult<T> {
    write_back_copies()?;
    CALL.with(|call| {
        with_cx(|cx| {
            let mut serialized = call.serialized.borrow_mut();
            if !serialized.is_empty()
                && let Some(field) = serialized.get(&(part.id, part.field.clone()))
            {
                return inspect(cx, part.within(field));
            }
            cx.script_read(part.id, &part.field, cx.script_line(|| position.line()), |field, bytes_serialized| {
                if let Some(field) = field.filter(|_| bytes_serialized > 0) {
                    count_bytes(cx, bytes_serialized);
                    serialized.insert((part.id, part.field.clone()), field.clone());
                }
                inspect(cx, field.and_then(|field| part.within(field)))
            })?
        })
    })
}

/// The fast path for a float field of the running entity, which is what most reads and writes touch. If it returns
/// `None`, the caller must take the general path.
#[inline]
pub fn own_float<T>(id: EntityId, field: &str, writing: bool, work: impl FnOnce(&mut Value) -> T) -> Option<T> {
    // Lent copies must be written back first, and a call that is past its limit must fail. The general path does both.
    let is_allowed = CALL.with(|call| call.lent.borrow().is_empty() && call.work.get() <= limit::OPERATIONS);
    if is_allowed { with_world(|world| Some(work(&mut *world.own_float(id, field, writing)?))) } else { None }
}

/// Turns `value`, which lies at `part`, into what a getter returns. That is a `FieldRef` if the chain goes on into it,
/// a lent copy if one of the script's own functions is called on it, and otherwise a plain copy.
#[inline]
pub fn getter_result(cx: &Cx, part: &Part, value: &Value, usage: Usage, position: Position) -> Dynamic {
    if usage.steps == 0 {
        note_expression_read(cx, |(parts, _)| parts.push((part.clone(), value.clone())));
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
    // An entity handle needs no writing back, since the function changes the entity through it.
    if usage.end != End::ScriptMethod || matches!(value.bare(), Value::Id(_)) {
        return to_dynamic(value);
    }
    let copy = Shared::new(Locked::new(to_dynamic(value)));
    let lent = LentCopy { part: part.clone(), original: value.clone(), copy: copy.clone(), position };
    CALL.with(|call| call.lent.borrow_mut().push(lent));
    copy.into()
}

/// Changes a part of a state. `change` is given the present value, and says whether to replace, add to or remove it.
#[inline]
pub fn assign(
    part: &Part,
    position: Position,
    change: impl FnOnce(Option<&Value>) -> Result<Assignment>,
) -> ScriptResult<()> {
    with_cx(|cx| {
        let bytes = cx.assign(part, cx.script_line(|| position.line()), change)?;
        count_bytes(cx, bytes);
        CALL.with(|call| {
            let mut serialized = call.serialized.borrow_mut();
            if !serialized.is_empty() {
                serialized.retain(|(id, _), _| *id != part.id);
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

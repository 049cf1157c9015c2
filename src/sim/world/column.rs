//! Stores the states of one kind's entities side by side in list order, as a column. `World` has one column for each
//! kind, and `frame` calls the entities' hooks through the type-erased `Column` trait. The inner loop over entities
//! (`KindRun::each`) and the storage for new and double-buffered states (`Staging`) are here too.
//!
//! A *kind* is an entity's type, and a *hook* is a method that the loop calls, such as `update`. A spawned state moves
//! twice, so that no list grows while it is borrowed. It is *pending* until the spawning call returns, then lies in its
//! kind's staging column, and joins the main column when the task ends.

use std::any::Any;
use std::cell::{Cell, RefCell, UnsafeCell};

use serde::{Deserialize, Serialize};

use super::append_list::AppendList;
use super::cells::{AnyColumn, Cells, Columns, SingleCell, pass};
use super::kinds::Entity;
use super::parts::{Core, Cx};
use crate::sim::cursor::ActorRef;
use crate::sim::entities::{KindRun, flag};
use crate::sim::observe::Canvas;
use crate::sim::spec::Hook;
use crate::value::{Mismatch, Name, Value, read_state, to_value_without};

/// The state of a scripted entity.
#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Scripted(pub Value);

impl Entity for Scripted {}

/// Calls a hook on the entities of a run of one kind, as [`KindRun::each`] does.
pub type Pass = fn(&mut Columns, &mut Core, KindRun) -> u32;

/// The operations on a column that do not need its state type. A row is an entity's index in the column.
pub trait Column: Any + Send {
    /// Returns the function that calls `hook` on a run of entities. The one for `update` stops before an entity that
    /// needs a dt of its own. Any other hook means `fixed_update`.
    fn pass(&self, hook: Hook) -> Pass;
    /// Calls `update` on one row. It is `call` without the cost of matching on the hook.
    fn update_one(&self, row: u32, cx: &mut Cx);
    fn call(&self, row: usize, hook: Hook, cx: &mut Cx);
    fn draw(&self, row: usize, canvas: &mut Canvas);

    fn len(&self) -> usize;
    /// The borrow flag that guards the state in `row`.
    fn flag(&self, row: usize) -> &RefCell<()>;
    /// Serializes the state in `row`, leaving out the fields in `skipped`.
    fn value(&self, row: usize, skipped: &[Name]) -> Result<Value, Mismatch>;
    fn set_value(&self, row: usize, value: &Value) -> Result<(), Mismatch>;
    fn push_value(&mut self, value: &Value) -> Result<(), Mismatch>;
    /// Moves all of `other`, which is of the same kind, to the end.
    fn append(&mut self, other: &mut dyn Column);
    /// Moves the states that the running call has spawned from the pending list to the end of the column.
    fn take_in_pending(&mut self);
    /// Serializes a state that is still pending.
    fn pending_value(&self, index: usize) -> Result<Value, Mismatch>;
    /// Keeps only `rows`, in that order.
    fn select(&mut self, rows: &[u32]);
    fn duplicate(&self) -> AnyColumn;
    /// Becomes a copy of `other`, which is of the same kind, reusing its own allocation.
    fn copy_from(&mut self, other: &AnyColumn);
    /// Whether any state may have changed since this was last asked, other than by its own hooks.
    fn take_change(&self) -> bool;
    /// An estimate of the memory held, from a sample of the rows.
    fn bytes(&self) -> usize;
}

impl AnyColumn {
    /// The states as type `T`, or `None` if the column holds another type. Pass `may_change` if a state will be written
    /// or lent to game code.
    #[inline]
    pub fn cells<T: Entity>(&self, may_change: bool) -> Option<&Cells<T>> {
        Some(self.store()?.cells(may_change))
    }

    /// The states that the running call has spawned. Only the columns of `Staging::spawned_states` have any.
    #[inline]
    pub fn pending_states<T: Entity>(&self) -> Option<&AppendList<SingleCell<T>>> {
        Some(&self.store()?.pending)
    }

    /// Does nothing if the column holds another type.
    pub fn push<T: Entity>(&mut self, state: T) {
        if let Some(store) = (&mut **self as &mut dyn Any).downcast_mut::<TypedColumn<T>>() {
            store.change(|states| states.push(UnsafeCell::new(state)));
        }
    }
}

impl Clone for AnyColumn {
    fn clone(&self) -> Self {
        self.duplicate()
    }
}

/// The column for states of type `T`.
pub struct TypedColumn<T> {
    states: Cells<T>,
    /// Newly spawned states. Spawning has only a shared borrow, so it cannot push to `states`.
    pending: AppendList<SingleCell<T>>,
    /// Lets the flight recorder skip copying a column that has not changed since its last copy.
    may_have_changed: Cell<bool>,
}

impl<T: Entity> TypedColumn<T> {
    pub fn column() -> AnyColumn {
        Self::holding(Cells::default())
    }

    fn holding(states: Cells<T>) -> AnyColumn {
        AnyColumn::new(Self { states, pending: AppendList::default(), may_have_changed: Cell::new(true) })
    }

    /// Gives access to the states. Pass `may_change` to write to a state from outside its own hook, and also to lend
    /// one to game code at all, since a `Cell`, a `Mutex` or an atomic in it can be changed through a shared borrow.
    #[inline]
    pub fn cells(&self, may_change: bool) -> &Cells<T> {
        if may_change {
            self.may_have_changed.set(true);
        }
        &self.states
    }

    fn change(&mut self, change: impl FnOnce(&mut Vec<UnsafeCell<T>>)) {
        self.may_have_changed.set(true);
        self.states.change(change);
    }
}

fn busy() -> Mismatch {
    Mismatch::new("the entity is borrowed: it is running, or an earlier `get_mut` is still held")
}

impl<T: Entity> Column for TypedColumn<T> {
    fn pass(&self, hook: Hook) -> Pass {
        match hook {
            Hook::Update => |columns, core, run| pass(columns, core, run, flag::OWN_MARK, T::update),
            _ => |columns, core, run| pass(columns, core, run, 0, T::fixed_update),
        }
    }

    fn update_one(&self, row: u32, cx: &mut Cx) {
        self.states.row(row as usize).borrow_mut().update(cx);
    }

    fn call(&self, row: usize, hook: Hook, cx: &mut Cx) {
        let state = &mut *self.states.row(row).borrow_mut();
        match hook {
            Hook::Update => state.update(cx),
            Hook::FixedUpdate => state.fixed_update(cx),
            Hook::Destroy => state.destroy(cx),
            Hook::Draw | Hook::Run => {}
        }
    }

    fn draw(&self, row: usize, canvas: &mut Canvas) {
        self.states.row(row).borrow().draw(canvas);
    }

    #[inline]
    fn len(&self) -> usize {
        self.states.len()
    }

    fn flag(&self, row: usize) -> &RefCell<()> {
        self.states.flag(row)
    }

    fn value(&self, row: usize, skipped: &[Name]) -> Result<Value, Mismatch> {
        let state = &*self.states.row(row).try_borrow().ok_or_else(busy)?;
        (state as &dyn Any)
            .downcast_ref()
            .map_or_else(|| to_value_without(state, skipped), |Scripted(state)| Ok(state.without(skipped)))
    }

    fn set_value(&self, row: usize, value: &Value) -> Result<(), Mismatch> {
        *self.cells(true).row(row).try_borrow_mut().ok_or_else(busy)? = read_state(value)?;
        Ok(())
    }

    fn push_value(&mut self, value: &Value) -> Result<(), Mismatch> {
        let state = read_state(value)?;
        self.change(|states| states.push(UnsafeCell::new(state)));
        Ok(())
    }

    fn append(&mut self, other: &mut dyn Column) {
        if let Some(other) = (other as &mut dyn Any).downcast_mut::<Self>().filter(|other| other.len() > 0) {
            self.change(|states| other.states.change(|others| states.append(others)));
        }
    }

    fn take_in_pending(&mut self) {
        self.states.change(|states| self.pending.drain().for_each(|state| states.push(state.into_cell())));
    }

    fn pending_value(&self, index: usize) -> Result<Value, Mismatch> {
        to_value_without(&*self.pending.get(index).and_then(|state| state.row().try_borrow()).ok_or_else(busy)?, &[])
    }

    fn select(&mut self, rows: &[u32]) {
        let is_sorted = rows.is_sorted();
        *self.may_have_changed.get_mut() |= !is_sorted || rows.len() < self.len();
        self.states.change(|states| {
            if is_sorted {
                rows.iter().enumerate().for_each(|(to, from)| states.swap(to, *from as usize));
                states.truncate(rows.len());
            } else {
                let mut old: Vec<_> = states.drain(..).map(Some).collect();
                states.extend(rows.iter().filter_map(|row| old[*row as usize].take()));
            }
        });
    }

    fn duplicate(&self) -> AnyColumn {
        let mut states = Cells::default();
        states.copy_from(&self.states);
        Self::holding(states)
    }

    fn copy_from(&mut self, other: &AnyColumn) {
        if let Some(other) = other.cells(false) {
            self.may_have_changed.set(true);
            self.states.copy_from(other);
        }
    }

    fn take_change(&self) -> bool {
        self.may_have_changed.take()
    }

    fn bytes(&self) -> usize {
        const SAMPLES: usize = 16;
        // A `Value` spends 32 bytes on a number that a Rust type keeps in about 8.
        let shrink = if (self as &dyn Any).is::<TypedColumn<Scripted>>() { 1 } else { 4 };
        let inline = self.len() * (size_of::<T>() + size_of::<usize>());
        if !std::mem::needs_drop::<T>() {
            return inline;
        }
        let stride = self.len().div_ceil(SAMPLES).max(1);
        let sampled = (0..self.len()).step_by(stride).filter_map(|row| self.value(row, &[]).ok());
        inline + sampled.map(|value| value.bytes()).sum::<usize>() * stride / shrink
    }
}

impl KindRun {
    /// Calls `call` for each entity of this run of adjacent entities, with its item of `rows` and that item's index,
    /// skipping disabled and killed entities. Returns how many entities it got past. It stops before an entity that has
    /// any of `stop_flags`, and after a call that fails or sets the alert `BREAKS_PASS`.
    ///
    /// Flags are read ahead in bulk, so that the inner loop is as plain as one over a `Vec`. A call that may have
    /// changed them sets `BREAKS_PASS`. If `call` never does, the compiler drops that test as well.
    #[inline]
    pub fn each<T>(self, rows: &[T], stop_flags: u8, mut cx: Cx, call: impl Fn(&T, u32, &mut Cx)) -> u32 {
        let mut left = self;
        while left.len > 0 {
            let passed = self.len - left.len;
            let flags = cx.core.state.roster.flags(left.position);
            if flags & flag::SKIPPED != 0 {
                left = left.after(cx.core.state.roster.skipped(left.position, left.len));
                continue;
            }
            if flags & stop_flags != 0 {
                return passed;
            }
            // Limiting the read-ahead to about what is already done keeps the cost linear, however often the loop
            // stops.
            let unflagged = cx.core.state.roster.unflagged(left.position, left.len.min(passed + 16));
            let rows = &rows[left.row as usize..][..unflagged.max(1) as usize];
            for (item, nth) in rows.iter().zip(0..) {
                let position = left.position + nth;
                cx.me = ActorRef::Entity(position);
                call(item, left.row + nth, &mut cx);
                if !cx.finish_call() {
                    return position + 1 - self.position;
                }
            }
            left = left.after(rows.len() as u32);
        }
        self.len
    }
}

/// States that are held apart from their columns for part of a frame.
#[derive(Clone, Default)]
pub struct Staging {
    /// For each kind, the states of the entities that have not joined the list yet.
    pub spawned_states: Vec<AnyColumn>,
    /// The double-buffered kinds in the scene's order, each with a copy of its column from the start of the pass. Other
    /// entities read that copy, so update order does not affect what they see.
    buffers: Vec<(u32, AnyColumn)>,
    /// Whether a pass is running and there are double buffers to read from.
    buffering: bool,
}

impl Staging {
    pub fn set_buffers(&mut self, buffers: Vec<(u32, AnyColumn)>) {
        self.buffers = buffers;
    }

    pub fn buffers(&self) -> impl Iterator<Item = (u32, &AnyColumn)> {
        self.buffers.iter().map(|(kind, buffer)| (*kind, buffer))
    }

    pub fn is_buffering(&self) -> bool {
        self.buffering
    }

    /// Starts a pass by copying each double-buffered kind's column into its buffer, or ends the pass.
    pub fn set_buffering(&mut self, on: bool, columns: &Columns) {
        self.buffering = on && !self.buffers.is_empty();
        for (kind, buffer) in self.buffers.iter_mut().filter(|_| on) {
            buffer.copy_from(&columns[*kind as usize]);
        }
    }
}

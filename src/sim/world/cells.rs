//! Stores entity states contiguously while letting each be borrowed on its own, as if it were in a `RefCell`. Columns
//! keep their states here, and `frame` runs its passes over entities through `pass` and `mixed_pass`. This is the
//! loop's only `unsafe`.
//!
//! A *column* holds the states of all entities of one type, and a *row* is an index into it. A *pass* calls one hook,
//! such as `update`, on many entities in turn.
//!
//! A `Vec<RefCell<T>>` would do the same, but a pass over it reads half as much memory again, and tests and sets a flag
//! for each entity; and a downcast through `Any` is a virtual call. With those, the benchmark's `frame` takes 1.4 times
//! as long, and its `lookup` 1.5 times. Here the flags are apart, and a pass sets one only for an entity that looks at
//! others.
//!
//! The safety invariant is that a reference to a state exists only while its flag is borrowed in the same way, or for
//! the running entity of a [`pass`]. A pass borrows all columns exclusively. Game code reaches them only through the
//! [`Lender`] in its context (`Cx`), which keeps the running state out of reach.
#![expect(unsafe_code, reason = "see above")]

use std::any::TypeId;
use std::cell::{Cell, Ref, RefCell, RefMut, UnsafeCell};
use std::ops::{Deref, DerefMut};

use super::column::{Column, TypedColumn};
use super::kinds::Entity;
use super::parts::{Core, Cx};
use crate::sim::entities::{KindRun, StateLocation};

/// The states of one kind, and a borrow flag for each. Both lists have the same length.
pub struct Cells<T> {
    states: Vec<UnsafeCell<T>>,
    flags: Vec<RefCell<()>>,
}

impl<T> Default for Cells<T> {
    fn default() -> Self {
        Self { states: Vec::new(), flags: Vec::new() }
    }
}

impl<T> Cells<T> {
    #[inline]
    pub fn len(&self) -> usize {
        self.states.len()
    }

    #[inline]
    pub fn get(&self, row: usize) -> Option<Row<'_, T>> {
        // SAFETY: there is a flag for each state.
        self.states.get(row).map(|state| Row { state, flag: unsafe { self.flags.get_unchecked(row) } })
    }

    /// Panics if `row` is out of range.
    #[inline]
    pub fn row(&self, row: usize) -> Row<'_, T> {
        self.get(row).expect("the roster gives only rows that exist")
    }

    /// Iterates over all rows of `cells`, or over none if it is `None`.
    #[inline]
    pub fn rows(cells: Option<&Self>) -> impl Iterator<Item = Row<'_, T>> {
        let (states, flags) = cells.map_or((&[][..], &[][..]), |cells| (&cells.states, &cells.flags));
        states.iter().zip(flags).map(|(state, flag)| Row { state, flag })
    }

    /// Panics if `row` is out of range.
    pub fn flag(&self, row: usize) -> &RefCell<()> {
        &self.flags[row]
    }

    /// Adds, moves or removes states.
    #[inline]
    pub fn change(&mut self, change: impl FnOnce(&mut Vec<UnsafeCell<T>>)) {
        // If a state's `clone` or `drop` panics, none is left without a flag.
        let mut states = std::mem::take(&mut self.states);
        change(&mut states);
        self.flags.resize_with(states.len(), RefCell::default);
        self.states = states;
    }
}

impl<T: Clone> Cells<T> {
    /// Becomes a copy of `other`, reusing its own allocation. Panics if a state of `other` is being written.
    pub fn copy_from(&mut self, other: &Self) {
        // Looking at all flags first leaves a loop that can be a plain copy.
        assert!(other.flags.iter().fold(true, |all, flag| all & flag.try_borrow().is_ok()), "a state is being written");
        // SAFETY: none is being written, and `clone` is given no way to start that.
        let mut originals = other.states.iter().map(|state| unsafe { &*state.get() });
        self.change(|states| {
            states.truncate(other.len());
            states.iter_mut().zip(&mut originals).for_each(|(state, original)| state.get_mut().clone_from(original));
            states.extend(originals.map(|original| UnsafeCell::new(original.clone())));
        });
    }
}

/// One state with its flag, to be borrowed as a `RefCell` is.
pub struct Row<'a, T> {
    state: &'a UnsafeCell<T>,
    flag: &'a RefCell<()>,
}

impl<'a, T> Row<'a, T> {
    #[inline]
    pub fn try_borrow(&self) -> Option<Ref<'a, T>> {
        // SAFETY: the result holds the flag for as long as it gives the state.
        Some(Ref::map(self.flag.try_borrow().ok()?, |()| unsafe { &*self.state.get() }))
    }

    #[inline]
    pub fn try_borrow_mut(&self) -> Option<RefMut<'a, T>> {
        // SAFETY: as above.
        Some(RefMut::map(self.flag.try_borrow_mut().ok()?, |()| unsafe { &mut *self.state.get() }))
    }

    #[inline]
    pub fn borrow(&self) -> Ref<'a, T> {
        self.try_borrow().expect("the entity is being written")
    }

    #[inline]
    pub fn borrow_mut(&self) -> RefMut<'a, T> {
        self.try_borrow_mut().expect("the entity is borrowed")
    }
}

/// A newly spawned state with its own borrow flag, which is in no column yet.
pub struct SingleCell<T>(UnsafeCell<T>, RefCell<()>);

impl<T> SingleCell<T> {
    pub fn new(state: T) -> Self {
        Self(UnsafeCell::new(state), RefCell::default())
    }

    pub fn row(&self) -> Row<'_, T> {
        Row { state: &self.0, flag: &self.1 }
    }

    pub fn into_cell(self) -> UnsafeCell<T> {
        self.0
    }
}

/// A column of any kind. It stores the `TypeId` of its states, so that a downcast needs no virtual call.
pub struct AnyColumn {
    state_type: TypeId,
    store: Box<dyn Column>,
    /// `Self::update` for this column's state type, which `mixed_pass` calls.
    update: unsafe fn(&Self, u32, &mut Cx),
}

impl AnyColumn {
    pub fn new<T: Entity>(store: TypedColumn<T>) -> Self {
        Self { state_type: TypeId::of::<T>(), store: Box::new(store), update: Self::update::<T> }
    }

    /// # Safety
    /// It must hold a `TypedColumn<T>`.
    #[inline]
    #[expect(clippy::cast_ptr_alignment, reason = "the box has the alignment of what is in it")]
    unsafe fn store_unchecked<T: Entity>(&self) -> &TypedColumn<T> {
        // SAFETY: the caller guarantees this.
        unsafe { &*(&raw const *self.store).cast::<TypedColumn<T>>() }
    }

    /// # Safety
    /// It must hold a `TypedColumn<T>`, and `row` must be the running entity of the pass that has made `cx`.
    unsafe fn update<T: Entity>(&self, row: u32, cx: &mut Cx) {
        // SAFETY: the caller guarantees this.
        unsafe { &mut *self.store_unchecked::<T>().cells(false).states[row as usize].get() }.update(cx);
    }

    #[inline]
    pub fn store<T: Entity>(&self) -> Option<&TypedColumn<T>> {
        // SAFETY: `new` has put a `TypedColumn<T>` there, and the box is never lent.
        (self.state_type == TypeId::of::<T>()).then(|| unsafe { self.store_unchecked() })
    }
}

impl Deref for AnyColumn {
    type Target = dyn Column;

    #[inline]
    fn deref(&self) -> &dyn Column {
        &*self.store
    }
}

impl DerefMut for AnyColumn {
    #[inline]
    fn deref_mut(&mut self) -> &mut dyn Column {
        &mut *self.store
    }
}

/// A world's columns, indexed by kind.
pub type Columns = [AnyColumn];

/// The access that running game code has to the columns. Dereferencing it first takes the borrow flag of the state that
/// a pass is running, so that the code cannot borrow that state a second time.
pub struct Lender<'a> {
    columns: &'a Columns,
    /// The state that a pass is running without its flag.
    running: StateLocation,
    /// Takes the flag of a state, and gives up the one that it took before.
    claim: Option<&'a dyn Fn(StateLocation)>,
}

impl<'a> Lender<'a> {
    #[inline]
    pub fn new(columns: &'a Columns) -> Self {
        Self { columns, running: StateLocation::NOWHERE, claim: None }
    }

    /// The fast path to one state, which does not take the running state's flag. It may refuse a state, or give it as
    /// borrowed, even though dereferencing the lender would reach it.
    #[inline]
    pub fn row<T: Entity>(&self, location: StateLocation) -> Option<Row<'_, T>> {
        let store = self.columns.get(location.kind as usize).filter(|_| location != self.running)?.store()?;
        store.cells(true).get(location.row as usize)
    }
}

impl Deref for Lender<'_> {
    type Target = Columns;

    #[inline]
    fn deref(&self) -> &Columns {
        self.claim.inspect(|claim| claim(self.running));
        self.columns
    }
}

/// Runs `work` with a `Cx` whose lender guards the running state. `work` may use a state without taking its flag, as
/// long as it first sets `Lender::running` to it.
#[inline]
fn lend(columns: &mut Columns, core: &mut Core, work: impl FnOnce(&Columns, Cx) -> u32) -> u32 {
    let columns = &*columns;
    let held = Cell::new(None);
    let claim = |location: StateLocation| {
        held.set(None);
        held.set(Some(columns[location.kind as usize].flag(location.row as usize).borrow_mut()));
    };
    work(columns, Cx::lent(Lender { columns, running: StateLocation::NOWHERE, claim: Some(&claim) }, core))
}

/// Calls `hook` on the entities of `run`, which are all of type `T`, as [`KindRun::each`] does. It ends early at an
/// entity that has any of the flags in `stop`.
#[inline]
pub fn pass<T: Entity>(
    columns: &mut Columns,
    core: &mut Core,
    run: KindRun,
    stop: u8,
    hook: impl Fn(&mut T, &mut Cx),
) -> u32 {
    lend(columns, core, |columns, mut cx| {
        let kind = run.kind.unwrap_or(u32::MAX);
        let cells = columns[kind as usize].store::<T>().expect("a column runs its own kind").cells(false);
        cx.columns.running.kind = kind;
        run.each(&cells.states, stop, cx, |state, row, cx| {
            cx.columns.running.row = row;
            // SAFETY: no borrow from before the pass is alive, since it has the columns as `&mut`, and none from an
            // earlier call, since this one has the lender as `&mut`. During the call, the lender refuses this state or
            // first takes its flag.
            hook(unsafe { &mut *state.get() }, cx);
        })
    })
}

/// Calls `update` on the entities of `run`, which are of several types, as [`KindRun::each`] does.
#[inline]
pub fn mixed_pass(columns: &mut Columns, core: &mut Core, run: KindRun, locations: &[StateLocation], stop: u8) -> u32 {
    lend(columns, core, |columns, cx| {
        run.each(locations, stop, cx, |location, _, cx| {
            cx.columns.running = *location;
            let column = &columns[location.kind as usize];
            // SAFETY: as in `pass`, and `AnyColumn::new` has chosen the function for the column's type.
            unsafe { (column.update)(column, location.row, cx) }
        })
    })
}

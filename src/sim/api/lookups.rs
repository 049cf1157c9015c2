//! Implements the methods with which game code finds and borrows other entities, such as `cx.get::<Player>(id)`. `Cx`
//! is the context that game code is given. Borrows are checked at run time, as in a `RefCell`, and `get` and `get_mut`
//! try a small inlined fast path first.
//!
//! An entity's *kind* is its type, and its *position* is its index in the entity list (the `Roster`). A *pending spawn*
//! is an entity that the running call has spawned, which is not in that list yet. While the entities of a
//! *double-buffered* kind are being updated, others see a copy of their states from before that pass.
//!
//! The `note_` calls report each access to the *probe*, which records a replay for the debugger or the bug finder, and
//! do nothing in ordinary play. `note_read` takes what was read, whether that was a buffered copy, and the source line.

use std::cell::{Ref, RefMut};
use std::panic::Location;

use super::fields::field_of;
use crate::error::{Error, Result};
use crate::sim::cursor::ActorRef;
use crate::sim::world::{Cells, Core, Cx, Entity, Row, short_type_name};
use crate::subject::{Line, Source};
use crate::value::{EntityId, Name, from_value, to_value_without};

/// What `Cx::iter` loops over: a kind's states as the running code sees them, and their positions in the entity list.
/// Entities that have yet to join the list have a position but no cell, so the loop ends before them.
struct KindStates<'a, T> {
    positions: &'a [u32],
    cells: Option<&'a Cells<T>>,
    is_buffered: bool,
    is_recorded: bool,
}

/// Records that `Cx::iter` has read an entity. It is a function of its own to keep that loop small.
#[cold]
fn note_iterated(core: &Core, me: ActorRef, id: EntityId, is_buffered: bool, line: &'static Location<'static>) {
    core.note_read(me, || Source::Whole(id), is_buffered, Some(Line::Rust(line)));
}

/// Other entities.
impl Cx<'_> {
    /// The running entity. In a task, it is an id that refers to no entity.
    #[inline]
    pub fn me(&self) -> EntityId {
        self.core.id_of(self.me)
    }

    /// The living entity with this name.
    pub fn find(&self, name: &str) -> Option<EntityId> {
        self.core.note_read(self.me, || Source::Alive(self.core.state.roster.id_of(name)), false, None);
        let listed = self.core.state.roster.named(name).map(|position| self.core.state.roster.id(position));
        listed.or_else(|| Some(self.core.pending_spawn_named(name)?.id))
    }

    /// Whether the entity exists and has not been killed.
    #[inline]
    pub fn is_alive(&self, id: EntityId) -> bool {
        self.core.note_read(self.me, || Source::Alive(id), false, None);
        self.core.state.roster.living(id).is_some() || self.core.living_pending_spawn(id).is_some()
    }

    /// A living entity's name, as the editor and the reports of `check` show it. It is meant for log lines.
    pub fn name(&self, id: EntityId) -> Option<&str> {
        self.core.note_read(self.me, || Source::Alive(id), false, None);
        self.core.state.roster.living_name(id).or_else(|| Some(self.core.living_pending_spawn(id)?.name()))
    }

    /// The fast path of [`Self::cell`], for when nothing is traced or double-buffered. With `may_search` false it skips
    /// the hash table, and is small enough to inline.
    #[inline]
    fn untraced_cell<T: Entity>(&self, id: EntityId, may_search: bool) -> Option<Row<'_, T>> {
        let core = &*self.core;
        if core.staging.is_buffering() || core.is_probed() {
            return None;
        }
        let asker = if let ActorRef::Entity(position) = self.me { Some(position) } else { None };
        self.columns.row(core.state.roster.find_state(id, asker, may_search)?)
    }

    /// Finds the state of `id` as the running code sees it. Also returns the entity's position, and whether the state
    /// is the copy in the double buffer.
    fn cell<T: Entity>(&self, id: EntityId, writing: bool) -> Result<(Row<'_, T>, u32, bool)> {
        if let Some(spawn) = self.core.pending_spawn(id) {
            let position = spawn.id.hint;
            let states = self.core.staging.spawned_states[spawn.kind].pending_states();
            let cell = states.and_then(|states| states.get(spawn.index));
            let cell = cell.ok_or_else(|| self.wrong_type(position, short_type_name::<T>()))?;
            return Ok((cell.row(), position, false));
        }
        let position = self.readable_position(id)?;
        let (column, row, buffered) = self.locate(position);
        match column.cells::<T>(true) {
            Some(_) if buffered && writing => Err(self.refuse_buffered_write(position)),
            Some(cells) => Ok((cells.row(row), position, buffered)),
            None => Err(self.wrong_type(position, short_type_name::<T>())),
        }
    }

    #[cold]
    fn wrong_type(&self, position: u32, wanted: &str) -> Error {
        let actor = self.core.actor(ActorRef::Entity(position));
        // The label of a generated name, such as `gun#3`, already includes the kind.
        Error::lookup(if actor.name.contains('#') {
            format!("{} is not a `{wanted}`", actor.label())
        } else {
            format!("`{}` is a `{}`, not a `{wanted}`", actor.name, actor.kind)
        })
    }

    #[cold]
    fn borrowed(&self, position: u32) -> Error {
        let label = self.core.actor(ActorRef::Entity(position)).label();
        Error::lookup(if self.me == ActorRef::Entity(position) {
            format!("{label} cannot borrow itself; use `self`")
        } else {
            format!("{label} is already borrowed; drop the earlier `get` or `get_mut` first")
        })
    }

    /// Borrows another entity. One that has been killed can be read until its `destroy` has run.
    ///
    /// # Errors
    /// If it is gone, is not a `T`, is the running entity, or is borrowed for writing.
    #[inline]
    #[track_caller]
    pub fn get<T: Entity>(&self, id: EntityId) -> Result<Ref<'_, T>> {
        match self.untraced_cell(id, false).and_then(|cell| cell.try_borrow()) {
            Some(state) => Ok(state),
            None => self.get_slow(id),
        }
    }

    #[cold]
    #[inline(never)]
    #[track_caller]
    fn get_slow<T: Entity>(&self, id: EntityId) -> Result<Ref<'_, T>> {
        if let Some(state) = self.untraced_cell(id, true).and_then(|cell| cell.try_borrow()) {
            return Ok(state);
        }
        let (cell, position, buffered) = self.cell(id, false)?;
        self.core.note_read(self.me, || Source::Whole(id), buffered, Some(Line::Rust(Location::caller())));
        cell.try_borrow().ok_or_else(|| self.borrowed(position))
    }

    /// Borrows another entity for writing.
    ///
    /// # Errors
    /// As for [`get`](Self::get), or if it is borrowed at all. Asking for a double-buffered entity during a pass
    /// also fails the frame, so that the write is not lost in silence.
    #[inline]
    #[track_caller]
    pub fn get_mut<T: Entity>(&self, id: EntityId) -> Result<RefMut<'_, T>> {
        match self.untraced_cell(id, false).and_then(|cell| cell.try_borrow_mut()) {
            Some(state) => Ok(state),
            None => self.get_mut_slow(id),
        }
    }

    #[cold]
    #[inline(never)]
    #[track_caller]
    fn get_mut_slow<T: Entity>(&self, id: EntityId) -> Result<RefMut<'_, T>> {
        if let Some(state) = self.untraced_cell(id, true).and_then(|cell| cell.try_borrow_mut()) {
            return Ok(state);
        }
        let (cell, position, _) = self.cell(id, true)?;
        let state = cell.try_borrow_mut().ok_or_else(|| self.borrowed(position))?;
        if self.core.is_probed() {
            let line = Line::Rust(Location::caller());
            self.core.note_read(self.me, || Source::Whole(id), false, Some(line));
            self.core.note_untraced_write(self.me, None);
            self.core.note_touch(ActorRef::Entity(position), Core::ALL_FIELDS, |skipped| {
                to_value_without(&*state, skipped).unwrap_or_default()
            });
            self.core.note_on_probe(|probe| probe.note_line(id, Name::default(), line, 0.0));
        }
        Ok(state)
    }

    /// The ids of the living entities of type `T`, in list order. To change each, pass these to `get_mut`.
    pub fn ids<T: Entity>(&self) -> Vec<EntityId> {
        let Ok(kind) = self.core.catalog.entity_kind_of::<T>() else { return Vec::new() };
        let mut ids = Vec::with_capacity(self.core.state.roster.rows_of(kind).len());
        self.members_of(kind).for_each(|id| ids.push(id));
        ids
    }

    /// The living entities of type `T` in list order, without the running one or any that is borrowed for writing.
    #[inline]
    #[track_caller]
    pub fn iter<T: Entity>(&self) -> impl Iterator<Item = (EntityId, Ref<'_, T>)> {
        let core = &*self.core;
        let me = self.me;
        let line = Location::caller();
        let KindStates { positions, cells, is_buffered, is_recorded } = self.states_of::<T>();
        // The running entity is normally skipped because it is borrowed, but its copy in the double buffer is not.
        let skipped = match me {
            ActorRef::Entity(position) if is_buffered => position,
            _ => u32::MAX,
        };
        let living_id = core.state.roster.living_ids();
        let mut rows = positions.iter().zip(Cells::rows(cells));
        // This avoids `filter_map`, whose inlining depends on how the game's crate is split for compiling, and which
        // takes three times as long when it is not inlined.
        std::iter::from_fn(
            #[inline(always)]
            move || loop {
                let (position, cell) = rows.next()?;
                let Some(id) = living_id(*position).filter(|_| *position != skipped) else { continue };
                if is_recorded && cell.try_borrow().is_some() {
                    note_iterated(core, me, id, is_buffered, line);
                }
                if let Some(state) = cell.try_borrow() {
                    return Some((id, state));
                }
            },
        )
    }

    fn states_of<T: Entity>(&self) -> KindStates<'_, T> {
        let Ok(kind) = self.core.catalog.entity_kind_of::<T>() else {
            return KindStates { positions: &[], cells: None, is_buffered: false, is_recorded: false };
        };
        // A call that is not recorded is counted once for the whole loop, so that checking a crowd costs little more
        // than playing it.
        let members = self.members_of(kind);
        let is_recorded = self.core.note_iteration(|| members.count());
        let staging = &self.core.staging;
        let buffer = staging
            .buffers()
            .find(|(buffered, _)| staging.is_buffering() && *buffered as usize == kind)
            .map(|(_, buffer)| buffer);
        let cells = buffer.unwrap_or(&self.columns[kind]).cells(true);
        KindStates {
            positions: self.core.state.roster.rows_of(kind),
            cells,
            is_buffered: buffer.is_some(),
            is_recorded,
        }
    }

    fn first<T: Entity>(&self) -> Result<EntityId> {
        let first = self.core.catalog.entity_kind_of::<T>().ok().and_then(|kind| self.members_of(kind).next());
        first.ok_or_else(|| Error::lookup(format!("no `{}` is alive", short_type_name::<T>())))
    }

    /// Borrows the first living `T`. Use it for game-wide state, such as the score, which is kept in a single entity.
    ///
    /// # Errors
    /// If there is none, or as for [`get`](Self::get).
    #[track_caller]
    pub fn single<T: Entity>(&self) -> Result<Ref<'_, T>> {
        self.get(self.first::<T>()?)
    }

    /// Borrows the first living `T` for writing.
    ///
    /// # Errors
    /// If there is none, or as for [`get_mut`](Self::get_mut).
    #[track_caller]
    pub fn single_mut<T: Entity>(&self) -> Result<RefMut<'_, T>> {
        self.get_mut(self.first::<T>()?)
    }

    /// Reads one top-level field of an entity of any kind, which is how Rust code reads a scripted one.
    ///
    /// # Errors
    /// If the entity is gone or borrowed, or has no such field of type `T`.
    #[track_caller]
    pub fn field<T: serde::de::DeserializeOwned>(&self, id: EntityId, name: &str) -> Result<T> {
        let line = Line::Rust(Location::caller());
        let who = self.state_owner(id)?;
        let read = self.with_state(who, |state, is_buffered| {
            self.core.note_read(self.me, || Source::Field(id, name.into()), is_buffered, Some(line));
            let field = field_of(&state, name)?;
            self.core.note_converted(field.bytes());
            Some(from_value(field))
        })?;
        read.ok_or_else(|| self.no_such_field(id, name))?
            .map_err(|fault| Error::lookup(format!("{}: {fault}", self.core.actor(who).label_field(name))))
    }
}

//! Finding and borrowing other entities.

use std::cell::{Ref, RefCell, RefMut};
use std::panic::Location;

use crate::error::{Error, Result};
use crate::sim::cursor::Me;
use crate::sim::world::{Cx, Entity, short_type_name};
use crate::subject::{Line, Source};
use crate::value::{EntityId, Name, from_value, to_value_without};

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
        self.core.state.roster.named(name).map(|position| self.core.state.roster.id(position))
    }

    /// Whether the entity exists and has not been killed.
    #[inline]
    pub fn is_alive(&self, id: EntityId) -> bool {
        self.core.note_read(self.me, || Source::Alive(id), false, None);
        self.core.state.roster.living(id).is_some()
    }

    /// A living entity's name, as findings and the editor give it. For the log.
    pub fn name(&self, id: EntityId) -> Option<&str> {
        self.core.note_read(self.me, || Source::Alive(id), false, None);
        self.core.state.roster.living_name(id)
    }

    /// The usual case of [`Self::cell`], with none of its other work.
    #[inline]
    fn plain_cell<T: Entity>(&self, id: EntityId, writing: bool) -> Option<&RefCell<T>> {
        let core = &*self.core;
        if core.staging.is_buffering() || core.is_probed() {
            return None;
        }
        let asker = if let Me::Entity(position) = self.me { Some(position) } else { None };
        let seat = core.state.roster.seat(id, asker)?;
        self.columns.get(seat.kind as usize)?.cells_for(writing)?.get(seat.row as usize)
    }

    fn cell<T: Entity>(&self, id: EntityId, writing: bool) -> Result<(&RefCell<T>, u32, bool)> {
        let position = self.reachable(id)?;
        let (column, row, buffered) = self.locate(position);
        match column.cells_for::<T>(writing) {
            Some(_) if buffered && writing => Err(self.refuse_buffered_write(position)),
            Some(cells) => Ok((&cells[row], position, buffered)),
            None => Err(self.wrong_type(position, short_type_name::<T>())),
        }
    }

    #[cold]
    fn wrong_type(&self, position: u32, wanted: &str) -> Error {
        let party = self.core.party(Me::Entity(position));
        Error::lookup(if party.name.contains('#') {
            format!("{} is not a `{wanted}`", party.label())
        } else {
            format!("`{}` is a `{}`, not a `{wanted}`", party.name, party.kind)
        })
    }

    #[cold]
    fn borrowed(&self, position: u32) -> Error {
        let label = self.core.party(Me::Entity(position)).label();
        Error::lookup(if self.me == Me::Entity(position) {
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
        match self.plain_cell(id, false).and_then(|cell| cell.try_borrow().ok()) {
            Some(state) => Ok(state),
            None => self.get_in_full(id),
        }
    }

    #[inline(never)]
    #[track_caller]
    fn get_in_full<T: Entity>(&self, id: EntityId) -> Result<Ref<'_, T>> {
        let (cell, position, buffered) = self.cell(id, false)?;
        self.core.note_read(self.me, || Source::Whole(id), buffered, Some(Line::Rust(Location::caller())));
        cell.try_borrow().map_err(|_| self.borrowed(position))
    }

    /// Borrows another entity for writing.
    ///
    /// # Errors
    /// As for [`get`](Self::get), or if it is borrowed at all. Asking for a double-buffered entity during a pass
    /// also fails the frame, so that the write is not lost in silence.
    #[inline]
    #[track_caller]
    pub fn get_mut<T: Entity>(&self, id: EntityId) -> Result<RefMut<'_, T>> {
        match self.plain_cell(id, true).and_then(|cell| cell.try_borrow_mut().ok()) {
            Some(state) => Ok(state),
            None => self.get_mut_in_full(id),
        }
    }

    #[inline(never)]
    #[track_caller]
    fn get_mut_in_full<T: Entity>(&self, id: EntityId) -> Result<RefMut<'_, T>> {
        let (cell, position, _) = self.cell(id, true)?;
        let state = cell.try_borrow_mut().map_err(|_| self.borrowed(position))?;
        if self.core.is_probed() {
            let line = Line::Rust(Location::caller());
            self.core.note_read(self.me, || Source::Whole(id), false, Some(line));
            self.core.note_meddling(self.me, None);
            self.core
                .note_touch(Me::Entity(position), "", |still| to_value_without(&*state, still).unwrap_or_default());
            self.core.recording(|probe| probe.note_line(id, Name::default(), line, 0.0));
        }
        Ok(state)
    }

    fn members<T: Entity>(&self) -> impl Iterator<Item = EntityId> {
        self.core.catalog.of::<T>(false).into_iter().flat_map(|kind| self.members_of(kind))
    }

    /// The ids of the living entities of type `T`, in list order. Loop over these to change or kill them.
    pub fn ids<T: Entity>(&self) -> Vec<EntityId> {
        self.members::<T>().collect()
    }

    /// The living entities of type `T` in list order, without the running one or any that is borrowed for writing.
    #[track_caller]
    pub fn iter<T: Entity>(&self) -> impl Iterator<Item = (EntityId, Ref<'_, T>)> {
        let line = Some(Line::Rust(Location::caller()));
        // A call that is not recorded is counted once for the whole loop, so that checking a crowd costs little more
        // than playing it.
        let is_recorded = self.core.note_sweep(|| self.members::<T>().count());
        let first = self.members::<T>().next().filter(|_| !self.core.staging.is_buffering());
        let unbuffered = first.and_then(|id| self.locate(id.hint).0.cells::<T>());
        self.members::<T>().filter_map(move |id| {
            let (cell, buffered) = if let Some(cells) = unbuffered {
                (&cells[self.core.state.roster.entry(id.hint).row as usize], false)
            } else {
                let (column, row, buffered) = self.locate(id.hint);
                (&column.cells::<T>()?[row], buffered)
            };
            let state = cell.try_borrow().ok()?;
            if is_recorded {
                self.core.note_read(self.me, || Source::Whole(id), buffered, line);
            }
            Some((id, state))
        })
    }

    fn first<T: Entity>(&self) -> Result<EntityId> {
        self.members::<T>().next().ok_or_else(|| Error::lookup(format!("no `{}` is alive", short_type_name::<T>())))
    }

    /// Borrows the first living `T`. Game-wide state, such as the score, is an entity that there is one of.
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
        let read = self.read_field(id, name, Some(Line::Rust(Location::caller())), from_value)?;
        read.or_else(|fault| {
            Err(Error::lookup(format!("{}: {fault}", self.core.party(self.holder(id)?).label_field(name))))
        })
    }
}

//! Defines a copy-on-write list. The debugger keeps many clones of a world to rewind to, and the entities' names and
//! other details rarely change between them. The entity list keeps those in one of these, so that the clones share
//! them.

use std::sync::Arc;

/// A list that clones share until one changes it. `Arc::make_mut` takes an atomic operation, which costs more than a
/// small update does. So the first change takes the list out of the `Arc`, and [`Self::put_back`] returns it when the
/// frame ends.
#[derive(Clone, Default)]
pub struct CopyOnWriteList<T> {
    arc: Arc<Vec<T>>,
    taken: Option<Vec<T>>,
}

impl<T: Clone> CopyOnWriteList<T> {
    #[inline]
    pub fn get(&self) -> &[T] {
        self.taken.as_ref().unwrap_or(&self.arc)
    }

    #[inline]
    pub fn get_mut(&mut self) -> &mut Vec<T> {
        self.taken.get_or_insert_with(|| std::mem::take(Arc::make_mut(&mut self.arc)))
    }

    #[inline]
    pub fn put_back(&mut self) {
        if let Some(items) = self.taken.take() {
            *Arc::make_mut(&mut self.arc) = items;
        }
    }

    /// Copies the list now if it is shared, so that a later change need not.
    pub fn unshare(&mut self) {
        Arc::make_mut(&mut self.arc);
    }

    pub fn is_shared_with(&self, other: &Self) -> bool {
        self.taken.is_none() && Arc::ptr_eq(&self.arc, &other.arc)
    }
}

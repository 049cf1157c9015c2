//! Defines `AppendList`, a list that can be appended to while its items are borrowed. It holds the entities that a call
//! spawns, since `Cx::spawn` has only a shared borrow of the world.

use std::cell::{Cell, OnceCell};

const FIRST_ROW: usize = 16;

type Chunk<T> = OnceCell<Box<[OnceCell<T>]>>;

/// An append-only list whose items never move. They are stored in rows, each twice as long as the one before, which
/// stay allocated when the list is drained. A clone is empty.
pub struct AppendList<T> {
    rows: OnceCell<Box<[Chunk<T>; 32]>>,
    len: Cell<usize>,
}

impl<T> Default for AppendList<T> {
    fn default() -> Self {
        Self { rows: OnceCell::new(), len: Cell::new(0) }
    }
}

impl<T> Clone for AppendList<T> {
    fn clone(&self) -> Self {
        Self::default()
    }
}

/// Converts an item's index to its row and its offset in that row.
#[inline]
fn place(index: usize) -> (usize, usize) {
    let row = (index / FIRST_ROW + 1).ilog2() as usize;
    (row, index + FIRST_ROW - (FIRST_ROW << row))
}

impl<T> AppendList<T> {
    #[inline]
    pub fn len(&self) -> usize {
        self.len.get()
    }

    /// Appends `item` and returns its index.
    #[inline]
    pub fn push(&self, item: T) -> usize {
        let index = self.len.replace(self.len() + 1);
        let (row, at) = place(index);
        let cells = self.rows.get_or_init(Box::default)[row]
            .get_or_init(|| (0..FIRST_ROW << row).map(|_| OnceCell::new()).collect());
        let _ = cells[at].set(item);
        index
    }

    pub fn get(&self, index: usize) -> Option<&T> {
        let (row, at) = place(index);
        self.rows.get()?.get(row)?.get()?[at].get()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> {
        (0..self.len()).filter_map(|index| self.get(index))
    }

    /// Takes out all items in order. The iterator must be run to its end, or the items left would take the place of
    /// later pushes.
    #[inline]
    pub fn drain(&mut self) -> impl Iterator<Item = T> {
        let len = self.len.take();
        let rows = self.rows.get_mut().into_iter().flat_map(|rows| rows.iter_mut()).map_while(OnceCell::get_mut);
        rows.flat_map(|row| row.iter_mut()).take(len).filter_map(OnceCell::take)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_item_stays_where_it_is_while_more_are_added() {
        let mut shelf = AppendList::default();
        for count in [1000, 17] {
            let first = shelf.get(shelf.push(0)).unwrap();
            (1..count).for_each(|item| assert_eq!(shelf.push(item), item));
            assert_eq!((first, shelf.get(count - 1), shelf.get(count)), (&0, Some(&(count - 1)), None));
            assert!(shelf.drain().eq(0..count));
        }
    }
}

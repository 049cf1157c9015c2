//! Defines `AppendList`, a list that can be appended to while its items are borrowed. Game code may spawn an entity
//! while it has others borrowed, even ones that it has just spawned, so new entities wait in one of these.

use std::cell::{Cell, OnceCell};

const FIRST_CHUNK: usize = 16;

type Chunk<T> = OnceCell<Box<[OnceCell<T>]>>;

/// An append-only list whose items never move. They are stored in chunks, each twice as long as the one before, which
/// stay allocated when the list is drained.
pub struct AppendList<T> {
    chunks: OnceCell<Box<[Chunk<T>; 32]>>,
    len: Cell<usize>,
}

impl<T> Default for AppendList<T> {
    fn default() -> Self {
        Self { chunks: OnceCell::new(), len: Cell::new(0) }
    }
}

/// Converts an item's index to its chunk and its offset in that chunk.
#[inline]
fn place(index: usize) -> (usize, usize) {
    let chunk = (index / FIRST_CHUNK + 1).ilog2() as usize;
    (chunk, index + FIRST_CHUNK - (FIRST_CHUNK << chunk))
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
        let (chunk, at) = place(index);
        let cells = self.chunks.get_or_init(Box::default)[chunk]
            .get_or_init(|| (0..FIRST_CHUNK << chunk).map(|_| OnceCell::new()).collect());
        let _ = cells[at].set(item);
        index
    }

    pub fn get(&self, index: usize) -> Option<&T> {
        let (chunk, at) = place(index);
        self.chunks.get()?.get(chunk)?.get()?[at].get()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> {
        (0..self.len()).filter_map(|index| self.get(index))
    }

    /// Takes out all items in order. The iterator must be run to its end, or the items left would take the place of
    /// later pushes.
    #[inline]
    pub fn drain(&mut self) -> impl Iterator<Item = T> {
        let len = self.len.take();
        let chunks =
            self.chunks.get_mut().into_iter().flat_map(|chunks| chunks.iter_mut()).map_while(OnceCell::get_mut);
        chunks.flat_map(|chunk| chunk.iter_mut()).take(len).filter_map(OnceCell::take)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_item_stays_where_it_is_while_more_are_added() {
        let mut list = AppendList::default();
        for count in [1000, 17] {
            let first = list.get(list.push(0)).unwrap();
            (1..count).for_each(|item| assert_eq!(list.push(item), item));
            assert_eq!((first, list.get(count - 1), list.get(count)), (&0, Some(&(count - 1)), None));
            assert!(list.drain().eq(0..count));
        }
    }
}

//! Gives distinct values their indices in a new table.

use std::hash::Hash;

use foldhash::HashMap;

#[derive(Default)]
pub(super) struct Numbering<T> {
    /// The values, in the order in which they first came.
    pub items: Vec<T>,
    indices: HashMap<T, usize>,
}

impl<T: Copy + Eq + Hash> Numbering<T> {
    /// Adds the value if it is new.
    pub fn index_of(&mut self, item: T) -> usize {
        *self.indices.entry(item).or_insert_with(|| {
            self.items.push(item);
            self.items.len() - 1
        })
    }
}

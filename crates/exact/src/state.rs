//! What lasts from one invoke to the next.

use std::collections::{BTreeMap, BTreeSet};

use crate::Result;
use crate::array::Array;
use crate::budget::Budget;

/// Tensors and ops are known by their subgraph and their index in it.
#[derive(Default)]
pub struct State {
    pub variable_tensors: BTreeMap<(usize, usize), Array>,
    /// The handle of each resource variable, by its container and name.
    pub variable_names: BTreeMap<(String, String), usize>,
    pub variables: BTreeMap<i64, Array>,
    /// The keys and the values of each hash table.
    pub tables: BTreeMap<i64, [Array; 2]>,
    pub initialized_subgraphs: BTreeSet<usize>,
    /// How many blocks of random bits each op has drawn.
    pub random_draws: BTreeMap<(usize, usize), u64>,
    /// The state depends on a choice that healthy kernels may make differently.
    pub is_in_doubt: bool,
}

impl State {
    pub fn check_size(&self, budget: &Budget) -> Result<()> {
        let arrays = self
            .variable_tensors
            .values()
            .chain(self.variables.values())
            .chain(self.tables.values().flatten());
        budget.spend(&[self.variable_tensors.len() + self.variables.len() + self.tables.len(), 8])?;
        budget.check_room(arrays.map(|array| array.len() as u64).sum())
    }
}

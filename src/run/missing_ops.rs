//! Counts the generated cases that were skipped because the library lacks their op.

use std::collections::BTreeMap;

use crate::util::text::counted;

#[derive(Default)]
pub struct MissingOps(BTreeMap<String, usize>);

impl MissingOps {
    pub fn add(&mut self, op: &str) {
        *self.0.entry(op.to_uppercase()).or_default() += 1;
    }

    pub fn note(&self) -> Option<String> {
        let each = Vec::from_iter(self.0.iter().map(|(op, count)| format!("{op} {count}"))).join(", ");
        let cases = counted(self.0.values().sum(), "case");
        (!self.0.is_empty()).then(|| {
            format!("{cases} skipped because the library lacks the op, or that version of it: {each}")
        })
    }
}

//! Counts the generated cases that were skipped because the library lacks their op.

use std::collections::BTreeMap;

use crate::report::CaseResult;
use crate::util::text::counted;

const NOTE: &str = "skipped because the library lacks the op, or that version of it";

#[derive(Default)]
pub struct MissingOps(BTreeMap<String, usize>);

impl MissingOps {
    pub fn add(&mut self, case: &CaseResult) {
        if case.lacks_op() {
            // In a zip, the suite's name is not the op's.
            let op = case.name.split_once("_type=").map_or(&*case.suite, |(op, _)| op);
            *self.0.entry(op.to_uppercase()).or_default() += 1;
        }
    }

    pub fn note(&self) -> Option<String> {
        let each = Vec::from_iter(self.0.iter().map(|(op, count)| format!("{op} {count}")));
        (!each.is_empty())
            .then(|| format!("{} {NOTE}: {}", counted(self.0.values().sum(), "case"), each.join(", ")))
    }

    /// A device's own note counts only the cases that it ran.
    pub fn is_note(text: &str) -> bool {
        text.contains(NOTE)
    }
}

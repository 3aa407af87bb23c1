//! Counts the generated cases that were skipped because the library cannot run them.

use std::collections::BTreeMap;

use crate::catalogue::Excuse;
use crate::outcome::ProblemKind;
use crate::report::CaseResult;
use crate::util::text::counted;

/// With more ops than this, a note only counts them.
const MOST_NAMED: usize = 8;

/// For each reason, the cases of each op.
#[derive(Default)]
pub struct Skips(BTreeMap<&'static str, BTreeMap<String, usize>>);

impl Skips {
    pub fn add(&mut self, op: &str, case: &CaseResult) {
        let reason = match case.kind {
            _ if case.lacks_op() => "the library lacks the op, or that version of it",
            Some(ProblemKind::ApiLimit) => {
                "the runtime's API cannot hold their tensors, such as dynamic, empty or variable ones"
            }
            Some(ProblemKind::BeyondLimits) => "they lie beyond an op's limits, and were cleanly refused",
            Some(ProblemKind::MissingCustomOp) => "the library lacks the custom op",
            _ if case.excuse == Some(Excuse::Refusal) => "this release is known to refuse them",
            _ => return,
        };
        *self.0.entry(reason).or_default().entry(op.to_uppercase()).or_default() += 1;
    }

    pub fn notes(&self) -> Vec<String> {
        let note = |(reason, ops): (&&str, &BTreeMap<String, usize>)| {
            let cases = counted(ops.values().sum(), "case");
            let each = Vec::from_iter(ops.iter().map(|(op, count)| format!("{op} {count}")));
            match ops.len() {
                ..=MOST_NAMED => format!("{cases} skipped because {reason}: {}", each.join(", ")),
                count => format!("{cases} of {count} ops skipped because {reason}"),
            }
        };
        self.0.iter().map(note).collect()
    }
}

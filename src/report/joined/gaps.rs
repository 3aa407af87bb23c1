//! What a run has not tested, which a green verdict alone would hide.

use serde::Serialize;

use super::{Joined, Row, Standing};
use crate::backend::Extent;
use crate::outcome::{ExitStatus, Outcome, Verdict};
use crate::report::text::verdict_counts;
use crate::util::text::counted;

const NOT_TESTED: &str = "NOT TESTED";

/// The counts of one column.
#[derive(Clone, Default, Serialize)]
pub struct Gaps {
    pub skipped: usize,
    /// The runtime refused them, or the delegate left their op to the CPU.
    pub declined: usize,
    pub could_not_fail: usize,
    /// There is a delegate, and it took no op of any case.
    pub is_idle: bool,
}

impl Gaps {
    /// Such as `3 skipped, 40 declined, 0 could not have failed`.
    pub fn words(&self) -> String {
        let idle = if self.is_idle { "; the delegate took nothing" } else { "" };
        format!(
            "{} skipped, {} declined, {} could not have failed{idle}",
            self.skipped, self.declined, self.could_not_fail
        )
    }

    pub fn is_empty(&self) -> bool {
        self.skipped + self.declined + self.could_not_fail == 0 && !self.is_idle
    }
}

impl Joined {
    /// One for each column.
    pub fn gaps(&self) -> Vec<Gaps> {
        let mut all = Vec::from_iter(
            self.columns.iter().map(|column| Gaps { is_idle: column.has_delegate, ..Gaps::default() }),
        );
        for Row { ending: case, column, .. } in &self.rows {
            let (gaps, extent) =
                (&mut all[*column], case.delegation.as_ref().map(|delegation| delegation.extent));
            if Standing::of(case) == Standing::Declined {
                gaps.declined += 1;
            } else if case.verdict == Verdict::Skipped {
                gaps.skipped += 1;
            }
            gaps.could_not_fail += usize::from(case.could_not_fail);
            // A case that ran and has no `delegation` is from a backend that cannot tell what its delegate took.
            gaps.is_idle &= extent.map_or(
                matches!(case.outcome, Outcome::Unsupported | Outcome::Skipped | Outcome::Invalid),
                |extent| extent == Extent::None,
            );
        }
        all
    }

    /// A delegate that took nothing has passed nothing, even where the exit status accepts that.
    fn is_green_but_idle(&self) -> bool {
        self.status == ExitStatus::Green && self.gaps().iter().any(|gaps| gaps.is_idle)
    }

    /// The status for a document's title.
    pub fn title_word(&self) -> &'static str {
        if self.is_green_but_idle() { NOT_TESTED } else { self.status_word() }
    }

    /// That word and the totals, such as `NOT TESTED: 50 cases (50 ok)`.
    pub fn title(&self) -> String {
        if !self.is_green_but_idle() {
            return self.headline();
        }
        let (cases, counts) = (counted(self.rows.len(), "case"), verdict_counts(&self.end.counts).join(", "));
        format!("{NOT_TESTED}: {cases} ({counts})")
    }
}

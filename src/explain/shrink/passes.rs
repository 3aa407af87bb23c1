//! Tries one kind of edit after another, until none makes the case smaller.

use anyhow::Result;

use super::search::{Bench, Search, Shrunk, guarded};
use super::subject::Subject;
use super::{axes, broadcasts, forms, invokes, ops, options, values};
use crate::cases::Case;
use crate::outcome::Outcome;

/// The error says why the case could not be shrunk.
pub fn shrink(case: &Case, outcome: Outcome, bench: &mut Bench) -> Result<Shrunk> {
    guarded(|| finish(Search::start(Subject::of(case)?, outcome, false, bench)?))
}

pub(super) fn finish(mut search: Search) -> Result<Shrunk> {
    let broadcast = broadcasts::remove(&mut search)?;
    search.repeat(|search| {
        ops::shrink(search)?;
        invokes::shrink(search)?;
        options::shrink(search)?;
        forms::shrink(search)?;
        axes::shrink(search)?;
        values::shrink(search)
    })?;
    search.needs.extend(broadcast.filter(|need| need.is_met_by(&search.best)));
    search.conclude()
}

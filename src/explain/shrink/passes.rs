//! Tries one kind of edit after another, until none makes the case smaller.

use anyhow::Result;

use super::reading::subject_of;
use super::search::{Bench, Search, Shrunk, guarded};
use super::{axes, broadcasts, forms, invokes, ops, options, values};
use crate::cases::Case;
use crate::outcome::Outcome;

/// For a part of a user's model, which must not gain an op that the model lacks. The error says why it was not shrunk.
pub fn shrink(case: &Case, outcome: Outcome, bench: &mut Bench) -> Result<Shrunk> {
    guarded(|| {
        let mut search = Search::start(subject_of(case)?, outcome, false, bench)?;
        search.uses_stand_ins = false;
        finish(search)
    })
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

//! Fewer invokes.

use anyhow::Result;

use super::need::Need;
use super::search::{Search, Trial};
use crate::cases::editable::Subject;

pub fn shrink(search: &mut Search) -> Result<()> {
    let count = search.best.inputs.len();
    let singles = (0..count).map(|invoke| vec![invoke]);
    // The first and the last invoke have one shape, even where the case is resized in between.
    let pairs = [vec![0, count - 1]].into_iter().chain((1..count).map(|second| vec![second - 1, second]));
    let mut passes_alone = false;
    for kept in singles.chain(pairs).filter(|kept| kept.len() < count) {
        let inputs = kept.iter().map(|invoke| search.best.inputs[*invoke].clone()).collect();
        match search.attempt(Some(Subject { graph: search.best.graph.clone(), inputs }))? {
            Trial::Fails => return Ok(()),
            trial => passes_alone |= trial == Trial::Passes,
        }
    }
    if passes_alone {
        search.needs.push(if search.best.is_resized() { Need::Resize } else { Need::SecondInvoke });
    }
    Ok(())
}

//! Shorter axes, and fewer of them.

use anyhow::Result;
use tflite_model::OperandRole;

use super::need::Need;
use super::operands::{AxisName, axis_name};
use super::search::{Search, Trial};
use crate::cases::editable::{End, Place, Subject, linked, resized};

pub fn shrink(search: &mut Search) -> Result<()> {
    while let Some((candidate, rank)) = with_fewer_axes(&search.best) {
        // Merging renumbers the axes. If an op refers to one by number, a pass does not show that the rank matters.
        let names_axes = Place::all(&search.best).iter().any(|place| matches!(place, Place::Size { .. }))
            || search.best.ops().iter().any(|op| op.options_json().contains_key("axis"));
        let trial = if names_axes {
            search.attempt(Some(candidate))
        } else {
            search.attempt_without(Need::Rank(rank), Some(candidate))
        };
        if trial? != Trial::Fails {
            break;
        }
    }
    while let Some((candidate, rank)) = without_first_axis(&search.best)
        && !search.needs.contains(&Need::Rank(rank))
        && search.attempt_without(Need::Rank(rank), Some(candidate))? == Trial::Fails
    {}
    let mut done = Vec::new();
    for place in Place::all(&search.best) {
        let Place::Axis { source, axis } = place else { continue };
        let places = match place.length(&search.best) {
            _ if done.contains(&place) || search.is_late() => continue,
            0 => {
                search.needs.push(Need::Empty);
                continue;
            }
            1 => continue,
            _ => linked(&search.best, place),
        };
        // The values that matter may lie anywhere, so the axis is cut from each end.
        let passing = [shorten(search, &places, End::Front)?, shorten(search, &places, End::Back)?];
        let what = axis_name(&search.best, source, axis);
        // Groups take several channels, which is then no condition of its own.
        let is_implied = what == AxisName::Of("channel") && search.needs.contains(&Need::Groups);
        let tensor = search.best.tensor(source).name.clone();
        search
            .needs
            .extend(passing[1].filter(|_| !is_implied).map(|length| Need::MoreThan(length, what, tensor)));
        done.extend(places);
    }
    Ok(())
}

/// The first two axes become one, in each source that has the most. Also gives how many that was.
fn with_fewer_axes(subject: &Subject) -> Option<(Subject, usize)> {
    let (mut flatter, sources) = (subject.clone(), subject.sources());
    let rank =
        sources.iter().map(|source| subject.tensor(*source).shape.len()).max().filter(|rank| *rank > 1)?;
    for source in sources.into_iter().filter(|source| subject.tensor(*source).shape.len() == rank) {
        if subject.tensor(source).quantization.as_ref().is_some_and(|parameters| parameters.scale.len() > 1) {
            return None;
        }
        flatter.reshape(source, |shape| {
            let (&[first, second], rest) = shape.split_first_chunk()?;
            Some([&[first * second], rest].concat())
        })?;
    }
    Some((flatter, rank))
}

/// For an op such as PAD or SLICE, whose parameters have an entry for each axis. A first axis of length 1 goes, and
/// so do its entries. Also gives how many axes there were.
fn without_first_axis(subject: &Subject) -> Option<(Subject, usize)> {
    let [op] = subject.ops() else { return None };
    let values = op.main_input().filter(|values| subject.tensor(*values).shape.first() == Some(&1))?;
    let rank = Some(subject.tensor(values).shape.len()).filter(|rank| *rank > 1)?;
    let mut lists = subject.sources();
    lists.retain(|list| {
        subject.role(*list).is_some_and(OperandRole::steers)
            && subject.tensor(*list).shape.first() == Some(&rank)
    });
    let places = Vec::from_iter(lists.into_iter().map(|source| Place::Axis { source, axis: 0 }));
    let mut flatter = (!places.is_empty()).then(|| resized(subject, &places, rank - 1, End::Back))??;
    flatter.reshape(values, |shape| Some(shape[1..].into()))?;
    Some((flatter, rank))
}

/// Finds the least length that fails. Returns the greatest below it that passes, if one does.
fn shorten(search: &mut Search, places: &[Place], end: End) -> Result<Option<usize>> {
    let whole = search.best.clone();
    let (mut failing, mut not_failing, mut passing) = (places[0].length(&whole), 0, None);
    // Faults begin at a vector's width or just above it, and need not show at every greater length.
    let mut likely = [1, 2, 3].into_iter().chain((2..32).flat_map(|power| [1 << power, (1 << power) + 1]));
    while not_failing + 1 < failing && !search.is_late() {
        let length =
            likely.next().filter(|length| *length < failing).unwrap_or(not_failing.midpoint(failing));
        match search.attempt(resized(&whole, places, length, end))? {
            Trial::Fails => failing = length,
            Trial::Passes => (not_failing, passing) = (length, Some(length)),
            Trial::Unknown => not_failing = length,
        }
    }
    Ok(passing)
}

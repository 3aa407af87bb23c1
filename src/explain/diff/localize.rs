//! The search runs each op alone, which in all costs one run of the model. If none fails, it bisects ranges of ops.

use anyhow::Result;

use super::isolator::{OpIsolator, Part, Probe};
use crate::compare::{LargestError, Rule};
use crate::outcome::Outcome;
use crate::worker::Executor;

/// Ops are left out of a range one by one only up to this length, since that costs the square of the length.
const LONGEST_THINNED: usize = 12;

/// What running each op alone showed.
#[derive(Default)]
pub struct Sweep {
    /// The first op that fails.
    pub failure: Option<Part>,
    /// The ops before it that agree, and the largest error among them.
    pub agreeing: usize,
    pub largest: LargestError,
    /// The first op that could not be judged, and why.
    pub unjudged: Option<(usize, String)>,
}

/// Runs each op alone, until one ends in an outcome that `is_sought` accepts.
pub fn sweep(isolator: &mut OpIsolator, rule: Rule, is_sought: impl Fn(Outcome) -> bool) -> Result<Sweep> {
    let mut sweep = Sweep::default();
    for op in isolator.trace.cutter.checkable_ops() {
        let mut probe = isolator.probe(&[op], rule)?;
        if matches!(&probe, Probe::Fails(part) if part.seen.outcome() == Outcome::Mismatch && !part.seen.spoils_memory())
            && let Some(ops) = isolator.trace.cutter.with_readers_if_negligible(op)
            && let agrees @ Probe::Agrees(_) = isolator.probe(&ops, rule)?
        {
            probe = agrees;
        }
        let why = match probe {
            Probe::Agrees(error) => {
                sweep.agreeing += 1;
                sweep.largest.include(error);
                continue;
            }
            // Delegates keep the weights that they have unpacked, and do not write them out.
            Probe::Fails(part) if is_kept_by_delegate(isolator, op, &part) => continue,
            Probe::Fails(part) if is_sought(part.seen.outcome()) => {
                return Ok(Sweep { failure: Some(*part), ..sweep });
            }
            Probe::Fails(part) => {
                format!("alone it ends in {}: {}", part.seen.outcome(), part.seen.message())
            }
            Probe::Unknown(why) => why,
        };
        // An op that only unpacks weights is also judged together with each op that reads them.
        if !isolator.trace.cutter.is_static(op) {
            sweep.unjudged.get_or_insert((op, why));
        }
    }
    Ok(sweep)
}

fn is_kept_by_delegate(isolator: &OpIsolator, op: usize, part: &Part) -> bool {
    part.seen.differences.iter().any(|difference| difference.unwritten)
        && !isolator.trace.cutter.live_ops().contains(&op)
}

/// For a failure that no op shows alone. `None` if no part of the model ends in `outcome`.
pub fn smallest_part(isolator: &mut OpIsolator, rule: Rule, outcome: Outcome) -> Result<Option<Part>> {
    let cutter = isolator.trace.cutter;
    let all = cutter.live_ops();
    let mut smallest = None;
    let mut fails = |ops: &[usize]| -> Result<bool> {
        match isolator.probe(ops, rule)? {
            Probe::Fails(part) if part.seen.outcome() == outcome => smallest = Some(*part),
            _ => return Ok(false),
        }
        Ok(true)
    };
    let end = shortest(all.len(), |length| fails(&all[..length]))?;
    let length = shortest(end, |length| fails(&all[end - length..end]))?;
    let mut ops = all[end - length..end].to_vec();
    // Bisection takes it for granted that all the ops fail.
    if ops.len() == all.len() && !fails(&ops)? {
        return Ok(None);
    }

    // A range also takes in branches that only happen to run in between.
    let ancestry = cutter.ancestry(&ops);
    if ancestry.len() < ops.len() && fails(&ancestry)? {
        ops = ancestry;
    }
    if ops.len() <= LONGEST_THINNED {
        for op in ops.clone() {
            let others: Vec<usize> = ops.iter().copied().filter(|other| *other != op).collect();
            if others.len() > 1 && fails(&others)? {
                ops = others;
            }
        }
    }
    Ok(smallest)
}

/// Among ops that give a wrong result only together, finds the one that starts it. The others may only pass its
/// error on, enlarge it, or be needed for a fusion. If none stands out, the last op is blamed.
pub fn find_culprit(
    isolator: &mut OpIsolator,
    part: &mut Part,
    exact: Option<&mut dyn Executor>,
    rule: Rule,
) -> Result<()> {
    if part.ops.len() == 1 || part.seen.outcome() != Outcome::Mismatch {
        return Ok(());
    }
    if let Some(exact) = exact {
        for &op in &part.ops {
            if isolator.is_inexact(op, exact, rule)? {
                part.culprit = op;
                return Ok(());
            }
        }
    }
    for &op in part.ops.iter().take(LONGEST_THINNED.min(part.ops.len() - 1)) {
        if isolator.differs_within(&part.ops, op, rule)? {
            part.culprit = op;
            break;
        }
    }
    Ok(())
}

/// The op with the fewest of the ops before it that make it differ.
pub fn with_neighbours(isolator: &mut OpIsolator, rule: Rule, op: usize) -> Result<Option<Part>> {
    let cutter = isolator.trace.cutter;
    let earlier: Vec<usize> = cutter.live_ops().into_iter().take_while(|other| *other <= op).collect();
    let ancestry = cutter.ancestry(&earlier);
    for length in 2..=ancestry.len().min(LONGEST_THINNED) {
        match isolator.probe(&ancestry[ancestry.len() - length..], rule)? {
            Probe::Fails(part) if part.seen.outcome() == Outcome::Mismatch => return Ok(Some(*part)),
            _ => {}
        }
    }
    Ok(None)
}

/// A length that fails while one less does not, given that `longest` fails.
fn shortest(longest: usize, mut fails: impl FnMut(usize) -> Result<bool>) -> Result<usize> {
    let (mut passing, mut failing) = (0, longest);
    while passing + 1 < failing {
        let middle = passing.midpoint(failing);
        if fails(middle)? { failing = middle } else { passing = middle }
    }
    Ok(failing)
}

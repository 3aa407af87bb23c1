//! Non-maximum suppression, which keeps the best of the boxes that overlap.
//!
//! The inputs are the boxes, their scores, the most boxes to keep, the overlap at which a box is dropped, and the
//! score that a box must exceed. The outputs are padded with zeros to the length that input 2 gives.

use super::prelude::*;

pub const NON_MAX_SUPPRESSION_V4: Definition = Definition::many(non_max_suppression_v4, Steps::NONE);

/// It gives the indices that it keeps, and their number.
fn non_max_suppression_v4(node: &Node) -> Result<Vec<Array>> {
    let [indices, _, count] = suppress(node, 0.0)?;
    Ok(vec![indices, count])
}

pub const NON_MAX_SUPPRESSION_V5: Definition = Definition::many(non_max_suppression_v5, Steps::NONE);

/// If input 5 is over zero, an overlap lowers a box's score and never drops the box. It gives the final scores too.
fn non_max_suppression_v5(node: &Node) -> Result<Vec<Array>> {
    let sigma = node.input(5)?.single::<Real>()?.value;
    require!(sigma >= 0.0, "its sigma is negative");
    Ok(suppress(node, sigma)?.into())
}

fn suppress(node: &Node, sigma: f64) -> Result<[Array; 3]> {
    let ([boxes, scores, _, most_overlap, least_score], most) =
        (node.inputs()?, shape::size(node.index(2)?)?);
    require!(boxes.shape == [scores.len(), 4], "it needs four coordinates for each score");
    let (boxes, most_overlap, least_score) =
        (boxes.reals()?.as_chunks::<4>().0, most_overlap.single::<Real>()?, least_score.single::<Real>()?);
    node.budget.admit(&[most])?;
    // The first output holds integers, so `node.float` is not the format that kernels compute with.
    let float = node.input_storage(0)?.float_format();
    let exceeds = |a: Real, b: Real| {
        node.doubt_if(a.is_near(b));
        a.value > b.value
    };
    let mut candidates = Vec::from_iter(scores.reals()?.iter().copied().enumerate());
    let mut kept: Vec<(usize, Real)> = Vec::new();
    while kept.len() < most {
        node.budget.spend(&[candidates.len(), 256])?;
        candidates.retain(|(_, score)| exceeds(*score, least_score));
        let Some(best) = candidates
            .iter()
            .copied()
            .reduce(|best, other| if other.1.value > best.1.value { other } else { best })
        else {
            break;
        };
        kept.push(best);
        candidates.retain_mut(|(index, score)| {
            if *index == best.0 {
                return false;
            }
            // Either of two equal scores may come first.
            node.doubt_if(score.value == best.1.value || score.is_near(best.1));
            let overlap = intersection_over_union(float, &boxes[best.0], &boxes[*index]);
            if sigma == 0.0 {
                // TensorFlow keeps a box that is exactly at the limit, and TFLite drops it.
                node.doubt_if(overlap.value == most_overlap.value);
                return !exceeds(overlap, most_overlap);
            }
            if overlap != Real::ZERO {
                // Kernels rely on scores that only fall, but a negative one rises here.
                node.doubt_if(score.value < 0.0);
                let decay = (overlap * overlap).monotone(|square| libm::exp(-0.5 * square / sigma));
                *score = float.round(8.0, *score * decay);
            }
            true
        });
    }
    let padded = || kept.iter().copied().chain(std::iter::repeat((0, Real::ZERO))).take(most);
    Ok([
        Array::vector(padded().map(|(index, _)| Int::exact(index))),
        Array::vector(padded().map(|(_, score)| score)),
        Array::scalar(Int::exact(kept.len())),
    ])
}

/// A box is two opposite corners, in either order.
pub fn intersection_over_union(float: FloatFormat, a: &[Real; 4], b: &[Real; 4]) -> Real {
    let span = |corners: &[Real; 4], axis: usize| {
        (corners[axis].min(corners[axis + 2]), corners[axis].max(corners[axis + 2]))
    };
    let area = |length: &dyn Fn(usize) -> Real| float.round(4.0, length(0) * length(1));
    let [area_a, area_b] = [a, b].map(|corners| area(&|axis| span(corners, axis).1 - span(corners, axis).0));
    let shared = area(&|axis| {
        (span(a, axis).1.min(span(b, axis).1) - span(a, axis).0.max(span(b, axis).0)).max(Real::ZERO)
    });
    if shared == Real::ZERO { shared } else { float.round(4.0, shared / (area_a + area_b - shared)) }
}

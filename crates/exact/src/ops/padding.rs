//! Ops that add elements around or between those of a tensor.

use super::prelude::*;

pub const PAD: Definition = Definition::one(pad, Steps::NONE);

/// The padding is input 2, or zero.
fn pad(node: &Node) -> Result<Array> {
    padded(node, node.input(0)?, &pairs(node, 1)?, node.optional(2))
}

/// `amounts` has the elements before and after, for each axis.
pub fn padded(node: &Node, x: &Array, amounts: &[[i64; 2]], padding: Option<&Array>) -> Result<Array> {
    node.pick(x, &padded_shape(x, amounts)?, padding, &|axis, at| at - amounts[axis][0])
}

pub const MIRROR_PAD: Definition = Definition::one(mirror_pad, Steps::NONE);

/// REFLECT leaves the element at the edge out of the mirror image, and SYMMETRIC repeats it.
fn mirror_pad(node: &Node) -> Result<Array> {
    let (x, amounts) = (node.input(0)?, pairs(node, 1)?);
    let shape = padded_shape(x, &amounts)?;
    let skipped = i64::from(node.options::<MirrorPadOptions>().mode == MirrorPadMode::Reflect);
    let fits = |(amounts, length): (&[i64; 2], &usize)| {
        amounts.iter().all(|amount| *amount == 0 || amount + skipped <= *length as i64)
    };
    require!(amounts.iter().zip(&x.shape).all(fits), "its padding is longer than its input");
    node.pick(x, &shape, None, &|axis, at| match (at - amounts[axis][0], x.shape[axis] as i64) {
        (at, _) if at < 0 => -at - 1 + skipped,
        (at, length) if at >= length => 2 * length - at - 1 - skipped,
        (at, _) => at,
    })
}

pub const DILATE: Definition = Definition::one(dilate, Steps::NONE);

/// The inputs are the tensor, how far apart its elements are to be on each axis, and the padding.
fn dilate(node: &Node) -> Result<Array> {
    let (x, dilations) = (node.input(0)?, node.indices(1)?);
    spread_out(node, x, &dilations, &vec![[0, 0]; x.rank()], node.input(2)?)
}

/// Dilates and then pads. A negative amount cuts elements off.
pub fn spread_out(
    node: &Node,
    x: &Array,
    dilations: &[i64],
    amounts: &[[i64; 2]],
    padding: &Array,
) -> Result<Array> {
    require!(
        dilations.len() == x.rank() && amounts.len() == x.rank(),
        "its padding must have {} axes",
        x.rank()
    );
    require!(
        amounts.as_flattened().iter().all(|amount| i32::try_from(*amount).is_ok()),
        "its padding is too large"
    );
    let length = |axis: usize| {
        let dilated = ((x.shape[axis] as i64 - 1) * shape::positive(dilations[axis])? as i64 + 1).max(0);
        shape::size((amounts[axis][0] + dilated + amounts[axis][1]).max(0))
    };
    let shape = (0..x.rank()).map(length).collect::<Result<Vec<_>>>()?;
    node.pick(x, &shape, Some(padding), &|axis, at| {
        let at = at - amounts[axis][0];
        if at % dilations[axis] == 0 { at / dilations[axis] } else { -1 }
    })
}

/// An input with two numbers for each axis, neither of them negative.
pub fn pairs(node: &Node, input: usize) -> Result<Vec<[i64; 2]>> {
    let numbers = node.indices(input)?;
    let (pairs, rest) = numbers.as_chunks();
    require!(
        rest.is_empty() && numbers.iter().all(|amount| *amount >= 0),
        "its amounts must be pairs, and not negative"
    );
    Ok(pairs.into())
}

fn padded_shape(x: &Array, amounts: &[[i64; 2]]) -> Result<Vec<usize>> {
    require!(amounts.len() == x.rank(), "its padding must have {} axes", x.rank());
    x.shape
        .iter()
        .zip(amounts)
        .map(|(length, [before, after])| shape::size(before + *length as i64 + after))
        .collect()
}

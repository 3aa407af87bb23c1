//! Arithmetic on pairs of elements, with broadcasting. Integers wrap around when they are stored.

use super::activation::fused;
use super::fold::{Combiner, Fold};
use super::prelude::*;

pub const ADD: Definition = Definition::one(add, Steps::ONE);
pub const STABLEHLO_ADD: Definition = Definition::one(add, Steps::NONE);

fn add(node: &Node) -> Result<Array> {
    let sum = binary(node, 2.0, |x, y| x + y, |x, y| Some(x + y))?;
    fused(node, node.options::<AddOptions>().fused_activation_function, sum)
}

pub const SUB: Definition = Definition::one(sub, Steps::ONE);

fn sub(node: &Node) -> Result<Array> {
    let difference = binary(node, 2.0, |x, y| x - y, |x, y| Some(x - y))?;
    fused(node, node.options::<SubOptions>().fused_activation_function, difference)
}

pub const MUL: Definition = Definition::one(mul, Steps::ONE);
pub const STABLEHLO_MULTIPLY: Definition = Definition::one(mul, Steps::NONE);

fn mul(node: &Node) -> Result<Array> {
    let [x, y] = node.inputs()?;
    if x.holds::<[Real; 2]>() {
        return node.zip(x, y, |[a, b]: [Real; 2], [c, d]| {
            let product = |x: Real, y: Real| node.float.round(2.0, x * y);
            [product(a, c) - product(b, d), product(a, d) + product(b, c)]
        });
    }
    let product = binary(node, 2.0, |x, y| x * y, |x, y| Some(x.wrapping_mul(y)))?;
    fused(node, node.options::<MulOptions>().fused_activation_function, product)
}

pub const DIV: Definition = Definition::one(div, Steps { usual: 1.25, int16: 1.25 });

/// Integers are rounded towards zero.
fn div(node: &Node) -> Result<Array> {
    let quotient = binary(node, 4.0, |x, y| x / y, i128::checked_div)?;
    fused(node, node.options::<DivOptions>().fused_activation_function, quotient)
}

pub const FLOOR_DIV: Definition = Definition::one(floor_div, Steps::NONE);

fn floor_div(node: &Node) -> Result<Array> {
    let real = |x: Real, y: Real| {
        // Rounding may lift the quotient to a whole number before the floor is taken.
        let quotient = x / y;
        let rounded = Real { value: node.float.nearest(quotient.value), ..quotient };
        let rounded = if rounded.value.is_finite() { rounded.covering(quotient.ends()) } else { rounded };
        // A floor that is taken in more bits is rounded afterwards.
        let floor = libm::floor(quotient.value);
        // In half precision it may also stay in more bits, and then it does not overflow.
        rounded
            .monotone(libm::floor)
            .covering([node.float.nearest(floor)])
            .covering(node.is_halved().then_some(floor))
    };
    binary(node, 0.0, real, |x, y| Some((x - modulo(x, y)?) / y))
}

pub const FLOOR_MOD: Definition = Definition::one(floor_mod, Steps::NONE);

/// The result has the sign of the divisor.
fn floor_mod(node: &Node) -> Result<Array> {
    let real = |x: Real, y: Real| {
        let remainder = libm::fmod(x.value, y.value);
        let value = if remainder != 0.0 && (remainder < 0.0) != (y.value < 0.0) {
            remainder + y.value
        } else {
            remainder
        };
        let quotient = (x / y).monotone(libm::floor);
        Real { value, bound: (x - quotient * y).bound + node.float.error(2.0, y.size()) }
    };
    binary(node, 0.0, real, modulo)
}

fn modulo(x: i128, y: i128) -> Option<i128> {
    Some((x.checked_rem(y)? + y) % y)
}

pub const SQUARED_DIFFERENCE: Definition =
    Definition::one(squared_difference, Steps { usual: 1.25, int16: 1.0 });

fn squared_difference(node: &Node) -> Result<Array> {
    binary(node, 4.0, |x, y| (x - y) * (x - y), |x, y| Some((x - y).wrapping_mul(x - y)))
}

pub const POW: Definition = Definition::one(pow, Steps::ONE);

fn pow(node: &Node) -> Result<Array> {
    let real = |x: Real, y: Real| {
        let power = at_corners(x, y, libm::pow);
        // Around a base of zero, the extreme is at zero and not at a corner.
        if x.is_near(Real::ZERO) { power.covering(y.ends().map(|y| libm::pow(0.0, y))) } else { power }
    };
    binary(node, 8.0, real, |x, y| Some(x.wrapping_pow(y.try_into().ok()?)))
}

pub const ATAN2: Definition = Definition::one(atan2, Steps::NONE);

fn atan2(node: &Node) -> Result<Array> {
    let angle = |y: Real, x: Real| {
        let angle = at_corners(y, x, libm::atan2);
        // What may be flushed to zero may lose its sign, and the angle jumps there.
        if y.is_near(Real::ZERO) { angle.covering([-angle.value]) } else { angle }
    };
    binary(node, 4.0, angle, |_, _| None)
}

/// Applies a function that has its extremes where both operands are at an end of their bounds.
fn at_corners(x: Real, y: Real, function: fn(f64, f64) -> f64) -> Real {
    let result = Real::exact(function(x.value, y.value));
    if x.bound + y.bound == 0.0 {
        return result;
    }
    result.covering(x.ends().into_iter().flat_map(|x| y.ends().map(|y| function(x, y))))
}

pub const MAXIMUM: Definition = Definition::one(maximum, Steps::NONE);

fn maximum(node: &Node) -> Result<Array> {
    binary(node, 0.0, Real::max, |x, y| Some(x.max(y)))
}

pub const MINIMUM: Definition = Definition::one(minimum, Steps::NONE);

fn minimum(node: &Node) -> Result<Array> {
    binary(node, 0.0, Real::min, |x, y| Some(x.min(y)))
}

pub const ADD_N: Definition = Definition::one(add_n, Steps::ONE);

fn add_n(node: &Node) -> Result<Array> {
    let shape = &node.input(0)?.shape;
    let mut sum = Fold::new(node, Combiner::Sum, shape)?;
    for term in node.inputs_from(0)? {
        require!(term.shape == *shape, "its inputs differ in shape");
        sum.include(term, (0..term.len()).map(|at| (at, at)))?;
    }
    sum.finish()
}

pub const AND: Definition = Definition::one(and, Steps::NONE);

fn and(node: &Node) -> Result<Array> {
    integers(node, &|x, y| Some(x & y))
}

pub const OR: Definition = Definition::one(or, Steps::NONE);

fn or(node: &Node) -> Result<Array> {
    integers(node, &|x, y| Some(x | y))
}

pub const XOR: Definition = Definition::one(xor, Steps::NONE);

fn xor(node: &Node) -> Result<Array> {
    integers(node, &|x, y| Some(x ^ y))
}

pub const RIGHT_SHIFT: Definition = Definition::one(right_shift, Steps::NONE);

/// The shift is clamped to the width of the type, and the sign is kept.
fn right_shift(node: &Node) -> Result<Array> {
    let bits = node.output_storage()?.integer_bits().unwrap_or(1) as i128;
    integers(node, &|x, shift| Some(x >> shift.clamp(0, bits - 1)))
}

pub const SHIFT_LEFT: Definition = Definition::one(shift_left, Steps::NONE);

/// A shift that is negative or too large gives zero.
fn shift_left(node: &Node) -> Result<Array> {
    integers(node, &|x, shift| Some(if (0..64).contains(&shift) { x << shift } else { 0 }))
}

/// A float result may be `units` roundings off. `integer` gives `None` where it is not defined.
fn binary(
    node: &Node,
    units: f64,
    real: impl Fn(Real, Real) -> Real,
    integer: fn(i128, i128) -> Option<i128>,
) -> Result<Array> {
    let [x, y] = pair(node)?;
    match units {
        _ if x.holds::<Int>() => integers(node, &integer),
        0.0 => node.zip(x, y, real),
        _ => node.zip(x, y, |x, y| node.float.round(units, real(x, y))),
    }
}

fn integers(node: &Node, function: &dyn Fn(i128, i128) -> Option<i128>) -> Result<Array> {
    let [x, y] = pair(node)?;
    let mut undefined = None;
    let result = node.zip(x, y, |x: Int, y: Int| {
        let value = function(x.value, y.value);
        undefined = undefined.or(value.is_none().then_some((x.value, y.value)));
        Int::from_operands(value.unwrap_or_default(), &[x, y])
    })?;
    undefined.map_or(Ok(result), |(x, y)| Err(Error::invalid(format!("it is not defined for {x} and {y}"))))
}

fn pair<'a>(node: &'a Node) -> Result<[&'a Array; 2]> {
    let [x, y] = node.inputs()?;
    require!(x.shape == y.shape || !node.op.name().starts_with("STABLEHLO"), "StableHLO does not broadcast");
    Ok([x, y])
}

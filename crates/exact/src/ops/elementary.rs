//! Mathematical functions of one element.

use tflite_model::tensor::whole;

use super::prelude::*;

pub const ABS: Definition = Definition::one(abs, Steps::ONE);

fn abs(node: &Node) -> Result<Array> {
    real_or_integer(node, Real::abs, i128::abs)
}

pub const NEG: Definition = Definition::one(neg, Steps::NONE);

fn neg(node: &Node) -> Result<Array> {
    real_or_integer(node, |x| -x, |x| -x)
}

pub const SQUARE: Definition = Definition::one(square, Steps::ONE);

fn square(node: &Node) -> Result<Array> {
    real_or_integer(node, |x| node.float.round(2.0, x * x), |x| x.wrapping_mul(x))
}

pub const SIGN: Definition = Definition::one(sign, Steps::NONE);

fn sign(node: &Node) -> Result<Array> {
    real_or_integer(node, |x| x.monotone(|x| if x == 0.0 { 0.0 } else { x.signum() }), i128::signum)
}

pub const FLOOR: Definition = Definition::one(floor, Steps::ONE);

fn floor(node: &Node) -> Result<Array> {
    real_or_integer(node, |x| x.monotone(libm::floor), |x| x)
}

pub const CEIL: Definition = Definition::one(ceil, Steps::ONE);

fn ceil(node: &Node) -> Result<Array> {
    real_or_integer(node, |x| x.monotone(libm::ceil), |x| x)
}

pub const ROUND: Definition = Definition::one(round, Steps::ONE);

/// Halves go to the even neighbour.
fn round(node: &Node) -> Result<Array> {
    real_or_integer(node, |x| x.monotone(libm::rint), |x| x)
}

pub const SQRT: Definition = Definition::one(sqrt, Steps::ONE);

fn sqrt(node: &Node) -> Result<Array> {
    node.input(0)?.map(|x: Real| node.float.round(8.0, x.monotone(libm::sqrt)))
}

pub const RSQRT: Definition = Definition::one(rsqrt, Steps { usual: 1.0, int16: 16.0 });

fn rsqrt(node: &Node) -> Result<Array> {
    let rsqrt = |x: f64| 1.0 / libm::sqrt(x);
    tabulated(node, &rsqrt, &|x| node.float.round(8.0, x.monotone(rsqrt)))
}

pub const EXP: Definition = Definition::one(exp, Steps { usual: 1.0, int16: 16.0 });

fn exp(node: &Node) -> Result<Array> {
    tabulated(node, &libm::exp, &|x| node.float.round(4.0 * (1.0 + x.size()), x.monotone(libm::exp)))
}

pub const LOG: Definition = Definition::one(log, Steps { usual: 1.0, int16: 16.0 });

fn log(node: &Node) -> Result<Array> {
    tabulated(node, &libm::log, &|x| {
        let y = x.monotone(libm::log);
        y.widened(node.float.error(4.0, 1.0 + y.size()))
    })
}

pub const SIN: Definition = Definition::one(sin, Steps::ONE);

fn sin(node: &Node) -> Result<Array> {
    node.input(0)?.map(|x: Real| x.with_slope(1.0, libm::sin).widened(node.float.error(8.0, 1.0)))
}

pub const COS: Definition = Definition::one(cos, Steps::ONE);

fn cos(node: &Node) -> Result<Array> {
    node.input(0)?.map(|x: Real| x.with_slope(1.0, libm::cos).widened(node.float.error(8.0, 1.0)))
}

pub const LOGICAL_NOT: Definition = Definition::one(logical_not, Steps::NONE);

fn logical_not(node: &Node) -> Result<Array> {
    node.input(0)?.map(|x: Int| Int::boolean(x.value == 0, x.bound != 0.0))
}

fn real_or_integer(node: &Node, real: impl Fn(Real) -> Real, integer: fn(i128) -> i128) -> Result<Array> {
    let x = node.input(0)?;
    if x.holds::<Int>() { x.map(|x: Int| Int::from_operands(integer(x.value), &[x])) } else { x.map(real) }
}

/// Applies `bounded`, which is `function` with its bound. An int16 kernel may interpolate in a table, so it is
/// also allowed the distance between `function` and a straight line, in its own segment and both neighbours.
pub fn tabulated(
    node: &Node,
    function: &dyn Fn(f64) -> f64,
    bounded: &dyn Fn(Real) -> Real,
) -> Result<Array> {
    const STEPS_PER_SEGMENT: f64 = 128.0;
    const SAMPLES: u8 = 8;
    let x = node.input(0)?;
    let [input, output] = [node.input_storage(0)?, node.output_storage()?].map(|storage| {
        storage.tensor.per_tensor_quantization().filter(|_| storage.tensor.tensor_type == TensorType::Int16)
    });
    let Some((input, output)) = input.zip(output) else { return x.map(bounded) };
    node.budget.spend(&[x.len(), 512])?;
    let width = STEPS_PER_SEGMENT * f64::from(input.scale);
    let [least, greatest] = [i16::MIN, i16::MAX].map(|raw| output.dequantize(raw.into()));
    let saturated = |x: f64| function(x).max(least).min(greatest);
    let chord_error = |start: f64| {
        let (first, last) = (saturated(start), saturated(start + width));
        let shares = (1..SAMPLES).map(|sample| f64::from(sample) / f64::from(SAMPLES));
        let errors =
            shares.map(|share| (saturated(start + share * width) - first - share * (last - first)).abs());
        // The largest error may lie between two samples.
        errors.fold(0.0, f64::max) * f64::from(SAMPLES) / f64::from(SAMPLES - 1)
    };
    // Segments are counted in stored integers, so a zero point shifts them.
    let origin = input.dequantize(0.0);
    let mut errors = foldhash::HashMap::default();
    x.map(|x: Real| {
        let segment = whole::floor((x.value - origin) / width);
        let error = errors.entry(segment.to_bits()).or_insert_with(|| {
            let start = origin + segment * width;
            [start - width, start, start + width].map(chord_error).into_iter().fold(0.0, f64::max)
        });
        // Saturating comes first, since a chord passes below the corner that it makes.
        bounded(x).clamp(least, greatest).widened(*error)
    })
}

//! From one type to another. Storing a result in its tensor already rounds or quantizes it.

use super::prelude::*;
use crate::storage::is_quantized;

pub const DENSIFY: Definition = Definition::one(same_values, Steps::NONE);
pub const QUANTIZE: Definition = Definition::one(same_values, Steps::ONE);

/// For QUANTIZE and DENSIFY, which change only how the values are stored.
fn same_values(node: &Node) -> Result<Array> {
    node.input(0).cloned()
}

pub const DEQUANTIZE: Definition = Definition::one(dequantize, Steps::NONE);

pub fn dequantize(node: &Node) -> Result<Array> {
    let (x, input) = (node.input(0)?, node.input_storage(0)?.tensor);
    let Some(parameters) = input.quantization.as_ref().filter(|_| is_quantized(input)) else {
        return x.reals().map(|_| x.clone());
    };
    // A kernel may scale the raw value and the zero point apart, and then subtract.
    let offsets = parameters
        .scale
        .iter()
        .zip(&parameters.zero_point)
        .map(|(scale, zero)| f64::from(*scale) * *zero as f64);
    let offset = offsets.map(f64::abs).fold(0.0, f64::max);
    // It may also count up from the bottom of the range, in float32. Constants are folded in the usual way.
    let bits = node.input_storage(0)?.integer_bits().filter(|bits| *bits <= 16 && !input.is_constant());
    let range = bits.map_or(0.0, |bits| {
        f64::from(1 << bits) * f64::from(parameters.scale.iter().fold(0.0, |a, b| b.abs().max(a)))
    });
    let of_range = FloatFormat::F32.error(2.0, range);
    x.map(|x: Real| x.widened(node.float.error(2.0, x.size() + offset) + of_range))
}

pub const CAST: Definition = Definition::one(cast, Steps::NONE);

/// It converts the stored numbers, whatever their scale. A complex number loses its imaginary part.
fn cast(node: &Node) -> Result<Array> {
    let output = node.output_storage()?;
    let x = node.input_storage(0)?.raw(node.input(0)?)?;
    let target = output.tensor.tensor_type;
    let x = match target {
        TensorType::Complex64 | TensorType::Complex128 if x.holds::<[Real; 2]>() => return Ok(x),
        TensorType::Complex64 | TensorType::Complex128 => {
            return x.to_reals()?.map(|x: Real| [x, Real::ZERO]);
        }
        _ if x.holds::<[Real; 2]>() => x.map(|[real, _]: [Real; 2]| real)?,
        _ => x,
    };
    if target == TensorType::Bool {
        return x.to_reals()?.map(|x: Real| Int::boolean(x.value != 0.0, x.is_near(Real::ZERO)));
    } else if target == TensorType::Float32 && x.holds::<Int>() {
        // Going through `f64` would round twice.
        return x.map(|x: Int| Real { value: (x.value as f32).into(), bound: x.bound });
    } else if let Some(half @ (FloatFormat::F16 | FloatFormat::BF16)) = FloatFormat::of(target) {
        // TensorFlow goes through float32, and rounding twice can end on the other side of a tie.
        return x.to_reals()?.map(|x: Real| {
            match [x.value, FloatFormat::F32.nearest(x.value)].map(|value| half.nearest(value)) {
                [once, twice] if once != twice && !x.value.is_nan() => x.covering([once, twice]),
                _ => x,
            }
        });
    } else if FloatFormat::of(target).is_some() {
        return x.to_reals();
    } else if x.holds::<Int>() {
        return output.dequantized(x);
    }
    let (least, greatest) = output.integer_range()?;
    output.dequantized(x.map(|x: Real| {
        let whole = x.monotone(libm::trunc).to_int();
        // What becomes of a float that does not fit depends on the CPU.
        let fits = !x.value.is_nan() && (least..=greatest).contains(&whole.value);
        if fits { whole } else { Int { bound: f64::INFINITY, ..whole } }
    })?)
}

pub const BITCAST: Definition = Definition::one(bitcast, Steps::NONE);

/// A wider type takes up the last axis, and a narrower one adds an axis.
fn bitcast(node: &Node) -> Result<Array> {
    let (x, output) = (node.input(0)?, node.output_storage()?);
    // A number that is in doubt only because it may be flushed to zero still has its bits.
    let is_settled = |x: &Real| x.bound == 0.0 || x.bound == x.size();
    node.doubt_if(!x.is_certain() && !x.reals().is_ok_and(|reals| reals.iter().all(is_settled)));
    let input = node.input_storage(0)?;
    let [from, to] = [input, output].map(|storage| storage.tensor.element_type()?.byte_size(1));
    let widths = from.zip(to);
    let shape = match widths.ok_or_else(|| Error::unsupported("its types have no fixed width"))? {
        (from, to) if from > to => [&x.shape[..], &[from / to]].concat(),
        (from, to) if from < to => x.split_last()?.1.into(),
        _ => x.shape.clone(),
    };
    node.budget.admit(&shape)?;
    output.reinterpret(&shape, input.tensor_of(x)?.bytes())
}

pub const FAKE_QUANT: Definition = Definition::one(fake_quant, Steps::NONE);

/// Rounds to a grid that spans about `min` to `max`, and is shifted so that zero is on it.
fn fake_quant(node: &Node) -> Result<Array> {
    let FakeQuantOptions { min, max, num_bits, narrow_range } = node.options();
    require!((2..=16).contains(&num_bits) && min < max, "its range or its number of bits is wrong");
    // TensorFlow defines the grid in float32.
    let (first, last) = (f32::from(u8::from(narrow_range)), ((1 << num_bits) - 1) as f32);
    let step = (max - min) / (last - first);
    let zero_point = libm::roundf((first - min / step).clamp(first, last));
    let [least, greatest] = [first, last].map(|end| f64::from((end - zero_point) * step));
    let step = Real::exact(step.into());
    node.input(0)?.map(|x: Real| {
        let steps = node.float.round(4.0, (x.clamp(least, greatest) - Real::exact(least)) / step);
        (steps.monotone(libm::round) * step + Real::exact(least))
            .widened(node.float.error(4.0, greatest - least))
    })
}

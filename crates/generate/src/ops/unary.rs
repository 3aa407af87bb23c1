//! Functions of one tensor.

use super::prelude::*;

/// Above this, the exponential is too large for float32.
const LARGEST_EXPONENT: f64 = 88.72;

/// A curve is flat outside a few units, so its range is stretched only a little.
const CURVE: Domain = ANY.within(6.0).leeway(8.0);

pub fn function(d: &mut Draw) {
    use BuiltinOp::*;
    let domain = match d.op {
        Abs | Neg if !is_float(d.form.main) => ANY.summed(2),
        Cos | Sin => ANY.up_to(1e10),
        Elu | HardSwish | Logistic | Tanh => CURVE,
        Exp => ANY.within(4.0).leeway(3.0).up_to(LARGEST_EXPONENT),
        Log | Rsqrt => POSITIVE.leeway(30.0),
        Relu0To1 | ReluN1To1 => ANY.within(2.5).leeway(30.0),
        Relu6 => ANY.leeway(30.0),
        Sqrt => NON_NEGATIVE.leeway(30.0),
        Square => ANY.multiplied(2),
        _ => ANY,
    };
    let x = if d.scenario.size == Size::Special { fixed_point_operand(d) } else { operand(d, domain) };
    let y = result(d);
    d.apply(&[x], &[y]);
}

pub fn gelu(d: &mut Draw) {
    let options = GeluOptions { approximate: d.flag("approximate") };
    let (x, y) = (operand(d, CURVE.multiplied(3)), d.output());
    d.apply_with(options, &[x], &[y]);
}

pub fn leaky_relu(d: &mut Draw) {
    let options = LeakyReluOptions { alpha: d.option("alpha", &[0.2, 0.01, 0.5, 0.1, 1.5, -0.3]) };
    let (x, y) = (operand(d, ANY.summed(2)), d.output());
    d.apply_with(options, &[x], &[y]);
}

pub fn complex_part(d: &mut Draw) {
    let x = operand(d, if d.op == BuiltinOp::ComplexAbs { ANY.summed(2).finite() } else { ANY });
    let y = d.output_of(if d.form.main == Complex64 { Float32 } else { Float64 });
    d.apply(&[x], &[y]);
}

pub fn bucketize(d: &mut Draw) {
    // Halves, so that tied values fall right on a boundary.
    let count = d.option("boundaries", &[1, 2, 7, 20]);
    let boundaries = d.random.subset(count, 25).into_iter().map(|step| step as f32 / 2.0 - 6.0).collect();
    let (x, y) = (operand(d, ANY.finite()), d.output_of(Int32));
    d.apply_with(BucketizeOptions { boundaries }, &[x], &[y]);
}

pub fn rfft_2d(d: &mut Draw) {
    d.never_long();
    d.never(Size::Empty);
    let shape = if d.scenario.size == Size::Huge { vec![3, 100, 110] } else { d.shape(2..=4) };
    let image = [shape[shape.len() - 2], shape[shape.len() - 1]];
    let kinds = ["padded", "padded", "cropped"];
    let is_padded =
        d.option("lengths", if d.scenario.size == Size::Huge { &kinds[..2] } else { &kinds }) == "padded";
    let mut lengths =
        image.map(|length| (length.next_power_of_two() / if is_padded { 1 } else { 2 }).clamp(1, 256));
    if d.is_beyond(Beyond::Setting) {
        lengths = [[1, 1], [3, 4], [2, 6]][d.pick("lengths beyond", &[0, 0, 1, 2])];
    }
    let x = d.input(&shape, ANY.summed(4 * count(&lengths)).finite());
    let (lengths, y) = (
        d.sizes("lengths", Int32, &lengths),
        d.output_of(if d.form.main == Float64 { Complex128 } else { Complex64 }),
    );
    d.apply(&[x, lengths], &[y]);
}

/// The one operand of an op that works on any shape.
pub fn operand(d: &mut Draw, domain: Domain) -> Id {
    let shape = d.shape(0..=5);
    let x = d.input(&shape, domain);
    let axis = d.random.below(shape.len());
    d.resizable(x, axis);
    x
}

/// The int16 curves have kernels of their own for inputs with 3 or 4 bits before the point.
fn fixed_point_operand(d: &mut Draw) -> Id {
    let (shape, steps) = ([d.few(), 8 * d.random.between(3, 9) + 3], d.pick("steps", &[4096.0, 2048.0]));
    let x = d.input(&shape, CURVE);
    if d.form.main == Int16 {
        d.rescale(x, Scaling::Fixed(1.0 / steps, 0));
    }
    x
}

/// The result of a function, whose scale is calibrated unless the op prescribes one.
pub fn result(d: &mut Draw) -> Id {
    let scaling = fixed_scaling(d.op, d.form.main).unwrap_or(Scaling::Calibrated);
    d.output_as(d.form.main, d.if_quantized(scaling))
}

pub fn fixed_scaling(op: BuiltinOp, result: TensorType) -> Option<Scaling> {
    let (steps, zero_point) = match op {
        BuiltinOp::Logistic | BuiltinOp::Softmax => (256.0, -128),
        BuiltinOp::Tanh | BuiltinOp::L2Normalization => (128.0, 0),
        BuiltinOp::LogSoftmax => (16.0, 127),
        _ => return None,
    };
    Some(match result {
        Int16 => Scaling::Fixed(1.0 / 32768.0, 0),
        Uint8 => Scaling::Fixed(1.0 / steps, zero_point + 128),
        _ => Scaling::Fixed(1.0 / steps, zero_point),
    })
}

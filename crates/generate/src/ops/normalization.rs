//! Ops that scale each row of a tensor.

use super::prelude::*;
use super::unary::result;

/// SOFTMAX and LOG_SOFTMAX.
pub fn softmax(d: &mut Draw) {
    let x = rows(d, 1..=5, ANY.within(6.0).leeway(8.0).summed(8));
    if d.op == BuiltinOp::LogSoftmax {
        let y = result(d);
        return d.apply(&[x], &[y]);
    }
    let options = SoftmaxOptions { beta: d.option("beta", &[1.0, 1.0, 0.5, 2.5]) };
    let is_widened = bits(d.form.main) == 8 && d.option("to", &[d.form.main, d.form.main, Int16]) == Int16;
    let y = if is_widened { d.output_as(Int16, Scaling::Fixed(1.0 / 65536.0, -32768)) } else { result(d) };
    d.apply_with(options, &[x], &[y]);
}

pub fn l2_normalization(d: &mut Draw) {
    let (x, y) = (rows(d, 1..=4, ANY.multiplied(2).summed(4096).finite()), result(d));
    let fused_activation_function =
        if d.is_beyond(Beyond::Setting) { Activation::Relu } else { Activation::None };
    d.apply_with(L2NormOptions { fused_activation_function }, &[x], &[y]);
}

pub fn local_response_normalization(d: &mut Draw) {
    d.never(Size::VeryLong);
    let options = LocalResponseNormalizationOptions {
        radius: d.option("radius", &[2, 5, 1, 0, 20]),
        bias: d.option("bias", &[1.0, 2.0, 0.5]),
        alpha: d.option("alpha", &[1.0, 0.25, 0.01]),
        beta: d.option("beta", &[0.5, 0.75, 1.0, 0.3]),
    };
    let (x, y) = (rows(d, 4..=4, ANY.within(3.0).up_to(100.0).finite()), d.output());
    d.apply_with(options, &[x], &[y]);
}

fn rows(d: &mut Draw, ranks: std::ops::RangeInclusive<usize>, domain: Domain) -> Id {
    let mut shape = d.shape(ranks);
    // It is a long row that strains these ops.
    if d.scenario.size.is_long() {
        shape.sort_unstable();
    }
    let (x, axis) = (d.input(&shape, domain), d.random.below(shape.len()));
    d.resizable(x, axis);
    x
}

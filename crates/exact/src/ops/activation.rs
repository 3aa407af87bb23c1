//! Activation functions, alone and fused into other ops.

use std::f64::consts::{FRAC_1_SQRT_2, PI};

use tflite_model::tensor::ElementType;

use super::elementary::tabulated;
use super::prelude::*;

/// Applies an op's `fused_activation_function` to its result.
pub fn fused(node: &Node, activation: Activation, result: Array) -> Result<Array> {
    match activation {
        Activation::None => Ok(result),
        Activation::Relu => clamp(result, 0.0, f64::INFINITY),
        Activation::Relu6 => clamp(result, 0.0, 6.0),
        Activation::ReluN1To1 => clamp(result, -1.0, 1.0),
        Activation::Tanh => result.map_in_place(|x| hyperbolic_tangent(node, x)),
        other => Err(Error::unsupported(format!("the fused activation {other} is not covered"))),
    }
}

fn clamp(x: Array, least: f64, greatest: f64) -> Result<Array> {
    if x.holds::<Int>() {
        return x.map(|x: Int| Int { value: x.value.clamp(least as i128, greatest as i128), ..x });
    }
    x.map_in_place(|x| x.clamp(least, greatest))
}

pub const RELU: Definition = Definition::one(relu, Steps::ONE);

fn relu(node: &Node) -> Result<Array> {
    clamp(node.input(0)?.clone(), 0.0, f64::INFINITY)
}

pub const RELU6: Definition = Definition::one(relu6, Steps::ONE);

fn relu6(node: &Node) -> Result<Array> {
    clamp(node.input(0)?.clone(), 0.0, 6.0)
}

pub const RELU_N1_TO_1: Definition = Definition::one(relu_n1_to_1, Steps::ONE);

fn relu_n1_to_1(node: &Node) -> Result<Array> {
    clamp(node.input(0)?.clone(), -1.0, 1.0)
}

pub const RELU_0_TO_1: Definition = Definition::one(relu_0_to_1, Steps::ONE);

fn relu_0_to_1(node: &Node) -> Result<Array> {
    clamp(node.input(0)?.clone(), 0.0, 1.0)
}

pub const LEAKY_RELU: Definition = Definition::one(leaky_relu, Steps::ONE);

fn leaky_relu(node: &Node) -> Result<Array> {
    let alpha = Real::exact(node.options::<LeakyReluOptions>().alpha.into());
    node.input(0)?.map(|x| leaky(node, x, alpha))
}

pub const PRELU: Definition = Definition::one(prelu, Steps::ONE);

fn prelu(node: &Node) -> Result<Array> {
    let [x, alpha] = node.inputs()?;
    node.zip(x, alpha, |x, alpha| leaky(node, x, alpha))
}

#[inline]
fn leaky(node: &Node, x: Real, alpha: Real) -> Real {
    // It is the sum of its two halves, which needs no branch on the sign.
    let negative = x.clamp(f64::NEG_INFINITY, 0.0) * alpha;
    let negative = if alpha.value.is_finite() || x.value < 0.0 { negative } else { Real::ZERO };
    node.float.round(2.0, x.clamp(0.0, f64::INFINITY) + negative)
}

pub const ELU: Definition = Definition::one(elu, Steps::ONE);

fn elu(node: &Node) -> Result<Array> {
    node.input(0)?.map(|x: Real| {
        // Many kernels compute exp(x) - 1, and keep the rounding error of a number near 1.
        let cancelled =
            if x.value - x.bound < 0.0 { node.float.error(2.0, libm::exp(x.value.min(0.0))) } else { 0.0 };
        node.float.round(4.0, x.monotone(|x| if x < 0.0 { libm::expm1(x) } else { x })).widened(cancelled)
    })
}

pub const LOGISTIC: Definition = Definition::one(logistic, Steps { usual: 1.0, int16: 8.0 });

fn logistic(node: &Node) -> Result<Array> {
    fixed_point_input(node)?.map(|x| sigmoid(node, x))
}

pub fn sigmoid(node: &Node, x: Real) -> Real {
    x.monotone(|x| 1.0 / (1.0 + libm::exp(-x))).widened(node.float.error(8.0, 1.0))
}

pub const TANH: Definition = Definition::one(tanh, Steps { usual: 1.0, int16: 16.0 });

fn tanh(node: &Node) -> Result<Array> {
    fixed_point_input(node)?.map(|x| hyperbolic_tangent(node, x))
}

/// An int16 kernel may take a scale that is very nearly a power of two to be that power.
fn fixed_point_input(node: &Node) -> Result<Array> {
    const NEAR_ENOUGH: f64 = 1e-3;
    let quantization = node
        .input_storage(0)?
        .tensor
        .per_tensor_quantization()
        .filter(|quantization| quantization.storage == ElementType::I16);
    let exponent = quantization.map_or(0.0, |quantization| libm::log2(quantization.scale.into()));
    let distance = (exponent - libm::round(exponent)).abs();
    let error = if distance < NEAR_ENOUGH { libm::exp2(distance) - 1.0 } else { 0.0 };
    node.input(0)?.map(|x: Real| x.widened(error * x.size()))
}

pub fn hyperbolic_tangent(node: &Node, x: Real) -> Real {
    x.monotone(libm::tanh).widened(node.float.error(8.0, 1.0))
}

pub const HARD_SWISH: Definition = Definition::one(hard_swish, Steps::ONE);

fn hard_swish(node: &Node) -> Result<Array> {
    let hard_swish = |x: f64| x * (x + 3.0).clamp(0.0, 6.0) / 6.0;
    node.input(0)?.map(|x: Real| x.with_slope(1.5, hard_swish).widened(node.float.error(8.0, x.size())))
}

pub const GELU: Definition = Definition::one(gelu, Steps { usual: 1.0, int16: 16.0 });

fn gelu(node: &Node) -> Result<Array> {
    let gelu = match node.options::<GeluOptions>().approximate {
        true => |x: f64| 0.5 * x * (1.0 + libm::tanh(libm::sqrt(2.0 / PI) * (x + 0.044715 * x * x * x))),
        false => |x: f64| 0.5 * x * libm::erfc(-x * FRAC_1_SQRT_2),
    };
    tabulated(node, &gelu, &|x| x.with_slope(1.13, gelu).widened(node.float.error(8.0, x.size())))
}

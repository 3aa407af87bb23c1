//! Sums of products, for convolutions and matrix multiplications.
//!
//! The bound of Σ x·w is itself a sum of products: Σ (bound of x + rounding × |x|) × |w|. So a [`Term`] holds a
//! value and its part in the bound side by side, and one pass over the operands gives both.

use std::ops::{Add, Mul};

use wide::f64x2;

use super::activation::fused;
use super::prelude::*;
use crate::rounding::units_for_sum;
use crate::storage::is_quantized;

/// A hybrid kernel rounds its input to 8 bits. This is half of such a step, with a margin, as a share of the
/// largest input.
const HYBRID_ERROR: f64 = 1.05 / 254.0;

/// It has the size and the alignment of a [`Real`], so that the sums become the result with no copy.
#[derive(Clone, Copy, Default)]
pub struct Term([f64; 2]);

impl Mul for Term {
    type Output = Self;

    #[inline]
    fn mul(self, other: Self) -> Self {
        Self((f64x2::from_array(self.0) * f64x2::from_array(other.0)).to_array())
    }
}

impl Add for Term {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self((f64x2::from_array(self.0) + f64x2::from_array(other.0)).to_array())
    }
}

/// Adds the dot product of `x` with each row of `weights` to that row's sum. The order of adding is fixed, so
/// every CPU gets the same bits.
pub fn add_dot_products(sums: &mut [Term], x: &[Term], weights: &[Term]) {
    // Several rows at a time share each load of `x`, and do not wait for each other's additions.
    const ROWS: usize = 8;
    let (groups, rest) = sums.as_chunks_mut::<ROWS>();
    let mut rows = weights.chunks_exact(x.len());
    for group in groups {
        let rows: [&[Term]; ROWS] = std::array::from_fn(|_| &rows.next().unwrap_or_default()[..x.len()]);
        let mut sums = *group;
        for (at, x) in x.iter().enumerate() {
            (0..ROWS).for_each(|row| sums[row] = sums[row] + *x * rows[row][at]);
        }
        *group = sums;
    }
    for (sum, row) in rest.iter_mut().zip(rows) {
        *sum = x.iter().zip(row).fold(*sum, |sum, (x, w)| sum + *x * *w);
    }
}

/// Adds each product to the sum in the same place.
pub fn add_products(sums: &mut [Term], x: &[Term], weights: &[Term]) {
    sums.iter_mut().zip(x).zip(weights).for_each(|((sum, x), w)| *sum = *sum + *x * *w);
}

/// A result in which each element is a sum of `terms` products of an input and a weight.
pub struct Products<'a> {
    pub x: &'a Array,
    pub weights: &'a Array,
    /// Which input of the op the weights come from.
    pub weights_input: usize,
    pub shape: &'a [usize],
    pub terms: usize,
}

/// Takes the input and the weights, and adds their products into the result.
type Accumulate<'a> = &'a dyn Fn(&[Term], &[Term], &mut [Term]);

impl Products<'_> {
    pub fn sum(self, node: &Node, accumulate: Accumulate) -> Result<Array> {
        node.budget.admit(self.shape)?;
        node.budget.spend(&[shape::count(self.shape), self.terms])?;
        let (x, w) = (self.x.reals()?, self.weights.reals()?);
        // An infinity times a number that was flushed to zero is NaN.
        let may_give_nan = |one: &[Real], other: &[Real]| {
            one.iter().any(|real| real.value.is_infinite())
                && other.iter().any(|real| {
                    real.value != 0.0 && real.size() <= real.bound && real.bound < node.float.tiny
                })
        };
        node.doubt_if(node.is_halved() && (may_give_nan(x, w) || may_give_nan(w, x)));
        // Equal weights turn a flat part of the input into equal terms.
        let equal_terms = if w.iter().all(|weight| weight.value == w[0].value) { self.terms } else { 0 };
        let rounding = node.units_for_sum(self.terms, equal_terms) * node.float.epsilon;
        let input_error = if self.is_hybrid(node)? {
            HYBRID_ERROR * x.iter().map(|x| x.size() + x.bound).fold(0.0, f64::max)
        } else {
            0.0
        };
        let mut sums = vec![Term::default(); shape::count(self.shape)];
        if !(x.is_empty() || w.is_empty() || sums.is_empty()) {
            let x_terms = terms(x, |x| [x.value, x.bound + input_error + rounding * (x.size() + x.bound)]);
            accumulate(&x_terms, &terms(w, |w| [w.value, w.size()]), &mut sums);
            if !self.weights.is_certain() {
                let x_terms = terms(x, |x| [0.0, x.size() + x.bound + input_error]);
                accumulate(&x_terms, &terms(w, |w| [0.0, w.bound * (1.0 + rounding)]), &mut sums);
            }
            let is_near_overflow = |sum: &Term| sum.0[1] > rounding * node.float.max;
            if node.is_halved() && sums.iter().any(is_near_overflow) {
                free_overflowing(&mut sums, [x, w], node.float.max, accumulate);
            }
        }
        let drift = node.drift_of_sum(self.terms, || {
            let Term([sizes, bounds]) =
                sums.iter().fold(Term::default(), |total, sum| total + Term(sum.0.map(f64::abs)));
            (sizes * rounding / bounds).min(1.0)
        });
        Ok(Array::new(
            self.shape,
            sums.into_iter().map(|Term([value, bound])| {
                // Each product may be flushed to zero.
                let flushed = if bound == 0.0 { 0.0 } else { self.terms as f64 * node.float.tiny };
                let sum = Real { value, bound: if bound.is_nan() { f64::INFINITY } else { bound + flushed } };
                sum.widened(drift * sum.size())
            }),
        ))
    }

    /// Whether the values are floats and the weights are integers.
    fn is_hybrid(&self, node: &Node) -> Result<bool> {
        let weights = node.input_storage(self.weights_input)?.tensor;
        let is_hybrid = is_quantized(weights) && !is_quantized(node.output_storage()?.tensor);
        if is_hybrid && weights.tensor_type == TensorType::Uint8 {
            return Err(Error::unsupported(
                "uint8 weights with float values are an old form that is not covered",
            ));
        }
        Ok(is_hybrid)
    }
}

/// The terms of one sign may overflow before the others bring their sum back. Such a sum may be anything.
fn free_overflowing(sums: &mut [Term], operands: [&[Real]; 2], max: f64, accumulate: Accumulate) {
    let [x, w] = operands.map(|reals| terms(reals, |real| [real.size(), 0.0]));
    let mut magnitudes = vec![Term::default(); sums.len()];
    accumulate(&x, &w, &mut magnitudes);
    for (sum, magnitude) in sums.iter_mut().zip(magnitudes) {
        let ([value, bound], [magnitude, _]) = (sum.0, magnitude.0);
        let (larger_side, smaller_side) = ((magnitude + value.abs()) / 2.0, (magnitude - value.abs()) / 2.0);
        if larger_side.is_finite() && larger_side + bound > max && smaller_side > bound {
            *sum = Term([value, f64::INFINITY]);
        }
    }
}

fn terms(reals: &[Real], term: impl Fn(&Real) -> [f64; 2]) -> Vec<Term> {
    reals.iter().map(|real| Term(term(real))).collect()
}

/// Adds input `bias`, if there is one, along the last axis. Then it applies the activation.
pub fn finish(node: &Node, sums: Array, bias: usize, activation: Activation) -> Result<Array> {
    let Some(bias) = node.optional(bias) else { return fused(node, activation, sums) };
    require!(sums.shape.last() == Some(&bias.len()), "its bias does not have one value for each channel");
    // A kernel scales a quantized bias by the product of two scales. The bias's declared scale is that, rounded.
    let (float, units) = if is_quantized(node.output_storage()?.tensor) {
        (FloatFormat::F32, 1.0)
    } else {
        (node.float, units_for_sum(0, 0))
    };
    let bias = Vec::from_iter(bias.reals()?.iter().map(|bias| float.round(units, *bias)));
    let mut biases = bias.iter().cycle();
    fused(node, activation, sums.map_in_place(|sum| sum + *biases.next().unwrap_or(&Real::ZERO))?)
}

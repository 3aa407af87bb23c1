//! Writes results as tensors.

use bytes::Bytes;
use tflite_model::tensor::{self, Bounds, ElementType, Freedom, Tensor};

use super::Storage;
use super::decode::elements_of;
use super::round::round_to_float32;
use crate::array::{Array, Element, Elements};
use crate::number::Real;
use crate::rounding::FloatFormat;
use crate::{Error, Result};

impl Storage<'_> {
    /// An output of the model. Its bounds are measured from `result` before that is rounded.
    pub fn output(self, result: &Array, steps: f64) -> Result<Tensor> {
        let (shape, freedom) = (result.shape.clone(), result.freedom.clone());
        let (tensor, bounds) = match (&*result.elements, self.scales(&shape)?) {
            (Elements::Reals(reals), Some(scales)) => {
                let (grid, element_type) = (self.grid()?, self.element_type()?);
                let unrounded =
                    scales.map(reals, move |real, scale| grid.saturate(scale.quantize(real), steps));
                let stored = unrounded.iter().map(move |raw| grid.round(*raw).to_int().value);
                let bytes = tensor::integer_bytes(stored, element_type.byte_size(1).unwrap_or_default());
                let tensor = Tensor::new(element_type, shape, bytes).map_err(Error::invalid)?;
                (tensor, bounds_of(unrounded.iter().copied(), true, freedom))
            }
            // This is the commonest case, and it needs no rounded copy.
            (Elements::Reals(reals), None) if self.is_plain_float32() => {
                let numbers = reals.iter().map(|real| judged_number(*real, || round_to_float32(*real)));
                (self.tensor_of_stored(result)?, bounds_of(numbers, false, freedom))
            }
            _ => {
                let rounded = self.round(result.clone(), steps)?;
                let numbers = self.judged_numbers(result, &rounded);
                (self.tensor_of(&rounded)?, bounds_of(numbers.into_iter(), false, freedom))
            }
        };
        Ok(tensor.with_bounds(Some(bounds)))
    }

    /// The bytes that the tensor holds for an array that has been rounded.
    pub fn tensor_of(self, rounded: &Array) -> Result<Tensor> {
        self.tensor_of_stored(&self.raw(rounded)?)
    }

    fn tensor_of_stored(self, stored: &Array) -> Result<Tensor> {
        let (element_type, shape) = (self.element_type()?, stored.shape.clone());
        let width = element_type.byte_size(1).unwrap_or_default();
        let bytes: Vec<u8> = match &*stored.elements {
            Elements::Strings(_) => {
                return Tensor::from_strings(shape, Bytes::all_of(stored)?).map_err(Error::invalid);
            }
            Elements::Ints(ints) => tensor::integer_bytes(ints.iter().map(|int| int.value), width),
            Elements::Reals(reals) => float_bytes(reals, element_type),
            Elements::Complex(pairs) => float_bytes(pairs.as_flattened(), element_type),
        };
        Tensor::new(element_type, shape, bytes).map_err(Error::invalid)
    }

    /// Reads bytes as elements of this tensor's type.
    pub fn reinterpret(self, shape: &[usize], bytes: &[u8]) -> Result<Array> {
        let element_type = self.element_type()?;
        let tensor = Tensor::new(element_type, shape.into(), bytes.to_vec()).map_err(Error::invalid)?;
        self.dequantized(elements_of(&tensor))
    }

    fn judged_numbers(self, unrounded: &Array, rounded: &Array) -> Vec<Real> {
        let is_narrowed = Some(self.float_format()) != FloatFormat::of(self.tensor.tensor_type);
        let floats = |unrounded: &[Real], rounded: &[Real]| match is_narrowed {
            true => rounded.to_vec(),
            false => unrounded
                .iter()
                .zip(rounded)
                .map(|(real, rounded)| judged_number(*real, || *rounded))
                .collect(),
        };
        match (&*unrounded.elements, &*rounded.elements) {
            (Elements::Reals(reals), Elements::Reals(rounded)) => floats(reals, rounded),
            (Elements::Complex(pairs), Elements::Complex(rounded)) => {
                floats(pairs.as_flattened(), rounded.as_flattened())
            }
            (.., Elements::Ints(ints)) => ints.iter().map(|int| int.to_real()).collect(),
            _ => Vec::new(),
        }
    }
}

/// The float that a kernel's answer is measured from, and its bound.
#[inline]
fn judged_number(real: Real, rounded: impl FnOnce() -> Real) -> Real {
    match real.bound {
        // Only rounding is left to do, or a flush to zero is allowed.
        _ if real.bound == 0.0 || !real.value.is_finite() => rounded(),
        bound if bound.is_nan() => Real { bound: f64::INFINITY, ..real },
        _ => real,
    }
}

fn bounds_of(numbers: impl Iterator<Item = Real>, in_steps: bool, freedom: Freedom) -> Bounds {
    Bounds::new(numbers.map(|number| (number.value, number.bound)), in_steps, freedom)
}

/// Every NaN is written alike, since CPUs differ in the ones that they make.
fn float_bytes(reals: &[Real], element_type: ElementType) -> Vec<u8> {
    let values = reals.iter().map(|real| if real.value.is_nan() { f64::NAN } else { real.value });
    tensor::float_bytes(values, element_type)
}

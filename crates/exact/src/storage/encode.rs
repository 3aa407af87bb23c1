//! Writes results as tensors.

use bytes::Bytes;
use tflite_model::tensor::{self, Bounds, ElementType, Tensor};

use super::Storage;
use super::decode::elements_of;
use crate::array::{Array, Element, Elements};
use crate::number::Real;
use crate::rounding::FloatFormat;
use crate::{Error, Result};

impl Storage<'_> {
    /// An output of the model. Its bounds are measured from `result` before that is rounded.
    pub fn output(self, result: &Array, steps: f64) -> Result<Tensor> {
        if let Some(scales) = self.scales(&result.shape)?.filter(|_| result.holds::<Real>()) {
            let (unrounded, round) = (self.in_steps(result, &scales, steps)?, self.step_rounder()?);
            let stored = unrounded.map(|raw: Real| Real::exact(round(raw).value).to_int())?;
            let bounds = Bounds::new(
                unrounded.reals()?.iter().map(|raw| (raw.value, raw.bound)),
                true,
                result.freedom.clone(),
            );
            return Ok(self.tensor_of_stored(&stored)?.with_bounds(Some(bounds)));
        }
        let rounded = self.round(result.clone(), steps)?;
        let numbers = match (&*result.elements, &*rounded.elements) {
            (Elements::Reals(reals), Elements::Reals(rounded)) => self.float_bounds(reals, rounded),
            (Elements::Complex(pairs), Elements::Complex(rounded)) => {
                self.float_bounds(pairs.as_flattened(), rounded.as_flattened())
            }
            (.., Elements::Ints(ints)) => ints.iter().map(|int| int.to_real()).collect(),
            _ => Vec::new(),
        };
        let numbers = numbers.iter().map(|number| (number.value, number.bound));
        let bounds = Bounds::new(numbers, false, result.freedom.clone());
        Ok(self.tensor_of(&rounded)?.with_bounds(Some(bounds)))
    }

    /// The bytes that the tensor holds for an array that has been rounded.
    pub fn tensor_of(self, rounded: &Array) -> Result<Tensor> {
        self.tensor_of_stored(&self.raw(rounded)?)
    }

    fn tensor_of_stored(self, stored: &Array) -> Result<Tensor> {
        let (element_type, shape) =
            (self.tensor.element_type().ok_or_else(|| self.wrong_kind())?, stored.shape.clone());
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
        let element_type = self.tensor.element_type().ok_or_else(|| self.wrong_kind())?;
        let tensor = Tensor::new(element_type, shape.into(), bytes.to_vec()).map_err(Error::invalid)?;
        self.dequantized(elements_of(&tensor))
    }

    fn float_bounds(self, unrounded: &[Real], rounded: &[Real]) -> Vec<Real> {
        let is_narrowed = Some(self.float_format()) != FloatFormat::of(self.tensor.tensor_type);
        let choose = |(real, rounded): (&Real, &Real)| match real.bound {
            // Only rounding is left to do, or a flush to zero is allowed.
            _ if real.bound == 0.0 || !real.value.is_finite() || is_narrowed => *rounded,
            bound if bound.is_nan() => Real { bound: f64::INFINITY, ..*real },
            _ => *real,
        };
        unrounded.iter().zip(rounded).map(choose).collect()
    }
}

/// Every NaN is written alike, since CPUs differ in the ones that they make.
fn float_bytes(reals: &[Real], element_type: ElementType) -> Vec<u8> {
    let values = reals.iter().map(|real| if real.value.is_nan() { f64::NAN } else { real.value });
    tensor::float_bytes(values, element_type)
}

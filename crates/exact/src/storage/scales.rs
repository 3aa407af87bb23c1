//! The scales and zero points of a quantized tensor: real = scale × (raw − zero point).

use tflite_model::tensor::element_count;
use tflite_model::{BlockwiseQuantization, QuantizationDetails};

use super::{Storage, is_quantized};
use crate::number::Real;
use crate::{Error, Result, require, shape};

/// Each run of elements shares a scale. After the last scale, the first applies again.
pub struct Scales {
    scales: Vec<Scale>,
    run: usize,
}

#[derive(Clone, Copy)]
pub struct Scale {
    step: f64,
    zero_point: f64,
}

impl Storage<'_> {
    /// `None` if the tensor is not quantized.
    pub(super) fn scales(self, shape: &[usize]) -> Result<Option<Scales>> {
        let Some(parameters) = self.tensor.quantization.as_ref().filter(|_| is_quantized(self.tensor)) else {
            return Ok(None);
        };
        let scales = match &parameters.details {
            QuantizationDetails::None => {
                let zero_point =
                    |channel| parameters.zero_point.get(channel).or(parameters.zero_point.first());
                let scale = |(channel, step): (usize, &f32)| Scale {
                    step: (*step).into(),
                    zero_point: zero_point(channel).map_or(0.0, |zero| *zero as f64),
                };
                let scales = Vec::from_iter(parameters.scale.iter().enumerate().map(scale));
                let mut run = usize::MAX;
                if scales.len() > 1 {
                    // Some converters give a bias the axis of its filter.
                    let axis = if shape.len() == 1 {
                        0
                    } else {
                        shape::axis(parameters.quantized_dimension, shape.len())?
                    };
                    require!(
                        shape[axis] == scales.len(),
                        "a tensor has {} scales for {} channels",
                        scales.len(),
                        shape[axis]
                    );
                    run = shape::count(&shape[axis + 1..]);
                }
                Scales { scales, run }
            }
            QuantizationDetails::BlockwiseQuantization(blocks)
                if blocks.block_shape.as_ref().is_none_or(Vec::is_empty) =>
            {
                self.block_scales(blocks, shape)?
            }
            _ => return Err(Error::unsupported("a tensor's kind of quantization is not covered")),
        };
        require!(scales.scales.iter().all(|scale| scale.step.is_finite()), "a scale is not finite");
        Ok(Some(scales))
    }

    /// The blocks lie along the last axis.
    fn block_scales(self, blocks: &BlockwiseQuantization, shape: &[usize]) -> Result<Scales> {
        let run = shape::positive(blocks.block_size)?;
        require!(
            shape.last().is_some_and(|last| last % run == 0),
            "a tensor's last axis is not made of whole blocks"
        );
        let count = shape::count(shape) / run;
        let numbers = |index: Option<usize>| -> Result<Vec<f64>> {
            let tensor = index.and_then(|index| self.subgraph.tensors.get(index));
            let tensor =
                tensor.filter(|tensor| tensor.is_constant() && element_count(&tensor.shape) == Some(count));
            let tensor = tensor.ok_or_else(|| {
                Error::unsupported("a tensor's blocks do not each have a constant scale and zero point")
            })?;
            let numbers = Storage { tensor, ..self }.stored_elements(count)?.to_reals()?;
            Ok(numbers.reals()?.iter().map(|number| number.value).collect())
        };
        let steps = numbers(blocks.scales)?;
        let zero_points = match blocks.zero_points {
            None => vec![0.0; count],
            // A writer that leaves the field out names tensor 0 by accident.
            Some(0) if blocks.scales == Some(0) || numbers(Some(0)).is_err() => vec![0.0; count],
            index => numbers(index)?,
        };
        let scales = steps.into_iter().zip(zero_points).map(|(step, zero_point)| Scale { step, zero_point });
        Ok(Scales { scales: scales.collect(), run })
    }
}

impl Scales {
    /// Converts each element by its own scale, in one pass.
    pub fn map<T: Copy, U>(&self, elements: &[T], convert: impl Fn(T, Scale) -> U) -> Vec<U> {
        let mut converted = Vec::with_capacity(elements.len());
        for (run, scale) in elements.chunks(self.run.max(1)).zip(self.scales.iter().cycle()) {
            let (convert, scale) = (&convert, *scale);
            converted.extend(run.iter().map(move |element| convert(*element, scale)));
        }
        converted
    }
}

impl Scale {
    #[inline]
    pub fn quantize(self, real: Real) -> Real {
        Real { value: real.value / self.step + self.zero_point, bound: real.bound / self.step.abs() }
    }

    #[inline]
    pub fn dequantize(self, raw: Real) -> Real {
        Real { value: (raw.value - self.zero_point) * self.step, bound: raw.bound * self.step.abs() }
    }
}

//! The scales and zero points of a quantized tensor: real = scale × (raw − zero point).

use tflite_model::tensor::element_count;
use tflite_model::{BlockwiseQuantization, QuantizationDetails};

use super::{Storage, is_quantized};
use crate::array::Array;
use crate::number::Real;
use crate::{Error, Result, require, shape};

/// Each run of elements shares a scale and a zero point. After the last pair, the first applies again.
pub struct Scales {
    pairs: Vec<(f64, f64)>,
    run: usize,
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
                let pair = |(channel, scale): (usize, &f32)| {
                    ((*scale).into(), zero_point(channel).map_or(0.0, |zero| *zero as f64))
                };
                let pairs = Vec::from_iter(parameters.scale.iter().enumerate().map(pair));
                let mut run = usize::MAX;
                if pairs.len() > 1 {
                    // Some converters give a bias the axis of its filter.
                    let axis = if shape.len() == 1 {
                        0
                    } else {
                        shape::axis(parameters.quantized_dimension, shape.len())?
                    };
                    require!(
                        shape[axis] == pairs.len(),
                        "a tensor has {} scales for {} channels",
                        pairs.len(),
                        shape[axis]
                    );
                    run = shape::count(&shape[axis + 1..]);
                }
                Scales { pairs, run }
            }
            QuantizationDetails::BlockwiseQuantization(blocks)
                if blocks.block_shape.as_ref().is_none_or(Vec::is_empty) =>
            {
                self.block_scales(blocks, shape)?
            }
            _ => return Err(Error::unsupported("a tensor's kind of quantization is not covered")),
        };
        require!(scales.pairs.iter().all(|(scale, _)| scale.is_finite()), "a scale is not finite");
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
        let scales = numbers(blocks.scales)?;
        let zero_points = match blocks.zero_points {
            None => vec![0.0; count],
            // A writer that leaves the field out names tensor 0 by accident.
            Some(0) if blocks.scales == Some(0) || numbers(Some(0)).is_err() => vec![0.0; count],
            index => numbers(index)?,
        };
        Ok(Scales { pairs: scales.into_iter().zip(zero_points).collect(), run })
    }
}

impl Scales {
    pub fn quantize(&self, reals: Array) -> Result<Array> {
        self.convert(reals, |real, scale, zero| Real {
            value: real.value / scale + zero,
            bound: real.bound / scale.abs(),
        })
    }

    pub fn dequantize(&self, raw: Array) -> Result<Array> {
        self.convert(raw, |raw, scale, zero| Real {
            value: (raw.value - zero) * scale,
            bound: raw.bound * scale.abs(),
        })
    }

    fn convert(&self, array: Array, convert: impl Fn(Real, f64, f64) -> Real) -> Result<Array> {
        let (mut pair, mut left) = (0, self.run);
        array.map_in_place(|number| {
            if left == 0 {
                (pair, left) = ((pair + 1) % self.pairs.len(), self.run);
            }
            left -= 1;
            convert(number, self.pairs[pair].0, self.pairs[pair].1)
        })
    }
}

//! Reads constants and inputs.

use bytes::Bytes;
use tflite_model::tensor::{ElementType, Tensor};
use tflite_model::{BuiltinOp, GraphTensor, Subgraph, TensorType};

use super::{Storage, sparse};
use crate::array::Array;
use crate::number::{Int, Real};
use crate::rounding::FloatFormat;
use crate::{Error, Result, require, shape};

impl Storage<'_> {
    /// The value of a constant. Its shape has been admitted.
    pub fn constant(self) -> Result<Array> {
        let shape = &self.tensor.shape;
        let is_as_an_input =
            !matches!(self.integer_bits(), Some(..8)) && self.tensor.tensor_type != TensorType::Float16;
        let elements =
            match self.tensor.sparsity.as_ref().filter(|sparsity| !sparsity.dim_metadata.is_empty()) {
                Some(sparsity) => {
                    let (positions, stored) = sparse::positions(sparsity, shape)?;
                    self.stored_elements(stored)?.take(shape, &positions, None)?
                }
                None if is_as_an_input => return self.input(&self.stored_tensor(shape)?),
                None => self.stored_elements(shape::count(shape))?.reshaped(shape)?,
            };
        if self.is_computed_in_float16() { maybe_flushed(elements) } else { self.interpret(elements) }
    }

    /// Most float16 weights are not, since they are converted to float32 first.
    fn is_computed_in_float16(self) -> bool {
        let Subgraph { ops, tensors, .. } = self.subgraph;
        let is_computed =
            |tensor: &GraphTensor| tensor.tensor_type == TensorType::Float16 && !tensor.is_constant();
        self.tensor.tensor_type == TensorType::Float16
            && ops.iter().filter(|op| op.code != BuiltinOp::Densify).any(|op| {
                op.present_inputs().any(|input| std::ptr::eq(&tensors[input], self.tensor))
                    && op
                        .present_inputs()
                        .chain(op.outputs.iter().copied())
                        .any(|other| is_computed(&tensors[other]))
            })
    }

    pub fn input(self, tensor: &Tensor) -> Result<Array> {
        match self.scales(tensor.shape())? {
            Some(scales) => {
                let reals = scales.map(&tensor.reals(), |raw, scale| scale.dequantize(Real::exact(raw)));
                Ok(Array::new(tensor.shape(), reals))
            }
            None if self.is_plain_float32() && tensor.element_type() == ElementType::F32 => Ok(Array::new(
                tensor.shape(),
                tensor.map_reals(|number| flushable(Real::exact(number), FloatFormat::F32)),
            )),
            None if tensor.element_type() == ElementType::F16 => maybe_flushed(elements_of(tensor)),
            None => self.interpret(elements_of(tensor)),
        }
    }

    /// What a variable holds at first. Its shape has been admitted.
    pub fn zeros(self) -> Result<Array> {
        let shape = &self.tensor.shape;
        let count = shape::count(shape);
        Ok(match self.tensor.element_type() {
            Some(ElementType::String) => Array::new(shape, vec![Bytes::new(); count]),
            Some(element_type) if element_type.parts() == 2 => {
                Array::new(shape, vec![[Real::ZERO; 2]; count])
            }
            _ if self.holds_plain_integers() => Array::new(shape, vec![Int::default(); count]),
            // The runtime fills only an int8 variable with its zero point.
            Some(ElementType::U8) => self.interpret(Array::new(shape, vec![Int::default(); count]))?,
            _ => Array::new(shape, vec![Real::ZERO; count]),
        })
    }

    fn interpret(self, elements: Array) -> Result<Array> {
        match FloatFormat::of(self.tensor.tensor_type) {
            Some(FloatFormat::F16) => Ok(elements),
            // This gives a bound to the floats that a kernel may flush or narrow.
            Some(_) => self.round(elements, 0.0),
            None => self.dequantized(elements),
        }
    }

    /// The first `count` elements of a constant, as they are stored.
    pub(super) fn stored_elements(self, count: usize) -> Result<Array> {
        match self.integer_bits() {
            Some(bits @ ..8) => {
                let data = self.tensor.data.as_deref().unwrap_or_default();
                unpack(data, count, bits, self.tensor.tensor_type != TensorType::Uint4)
            }
            _ => Ok(elements_of(&self.stored_tensor(&[count])?)),
        }
    }

    /// A constant whose elements are whole bytes.
    fn stored_tensor(self, shape: &[usize]) -> Result<Tensor> {
        let data = self.tensor.data.clone().unwrap_or_default();
        let element_type = match self.tensor.tensor_type {
            TensorType::Resource => ElementType::I32,
            _ => self.element_type()?,
        };
        let size = element_type.byte_size(shape::count(shape)).unwrap_or(usize::MAX).min(data.len());
        Tensor::new(element_type, shape.into(), data.slice(..size))
            .map_err(|why| Error::invalid(format!("a constant is damaged: {why}")))
    }
}

/// An op that computes in float16 may flush its operands' denormals to zero.
fn maybe_flushed(elements: Array) -> Result<Array> {
    elements.map_in_place(|x| flushable(x, FloatFormat::F16))
}

/// Allows zero in place of a denormal.
#[inline]
fn flushable(x: Real, format: FloatFormat) -> Real {
    x.widened(if x.value.abs() < format.tiny { x.value.abs() } else { 0.0 })
}

/// Several elements share a byte, and the first is in its lowest bits.
fn unpack(data: &[u8], count: usize, bits: usize, is_signed: bool) -> Result<Array> {
    let per_byte = 8 / bits;
    require!(count.div_ceil(per_byte) <= data.len(), "a constant has too few bytes");
    Ok(Array::vector((0..count).map(|at| {
        let highest = data[at / per_byte] << (8 - bits - at % per_byte * bits);
        if is_signed {
            Int::exact(highest.cast_signed() >> (8 - bits))
        } else {
            Int::exact(highest >> (8 - bits))
        }
    })))
}

pub(super) fn elements_of(tensor: &Tensor) -> Array {
    let (element_type, shape, count) = (tensor.element_type(), tensor.shape(), tensor.element_count());
    if element_type == ElementType::String {
        return Array::new(shape, tensor.strings().into_iter().map(Bytes::copy_from_slice));
    } else if element_type == ElementType::Bool {
        return Array::new(shape, tensor.bytes().iter().map(|byte| Int::exact(*byte != 0)));
    } else if matches!(element_type, ElementType::I64 | ElementType::U64) {
        return Array::new(shape, (0..count).map(|at| Int::exact(tensor.integer(at))));
    }
    match element_type.parts() {
        _ if element_type.integer_range().is_some() => {
            Array::new(shape, tensor.map_reals(|number| Int::exact(number as i64)))
        }
        1 => Array::new(shape, tensor.map_reals(Real::exact)),
        _ => Array::new(shape, tensor.reals().as_chunks::<2>().0.iter().map(|parts| parts.map(Real::exact))),
    }
}

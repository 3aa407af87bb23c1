//! A tensor with its data.

use std::sync::Arc;

use bytes::Bytes;
use half::{bf16, f16};
use serde::{Deserialize, Serialize};

use super::{Bounds, Element, ElementType, TensorError, element_count, minifloat, shape_text, strings};

type Result<T> = std::result::Result<T, TensorError>;

/// Typed, shaped data in row-major order and little-endian bytes. Cheap to clone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tensor {
    element_type: ElementType,
    shape: Vec<usize>,
    data: Bytes,
    /// Only the exact evaluator's results have these.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    bounds: Option<Arc<Bounds>>,
}

/// Bounds are no part of a tensor's value.
impl PartialEq for Tensor {
    fn eq(&self, other: &Self) -> bool {
        (self.element_type, &self.shape, &self.data) == (other.element_type, &other.shape, &other.data)
    }
}

impl Tensor {
    /// Fails unless `data` holds exactly the elements that `shape` calls for.
    pub fn new(element_type: ElementType, shape: Vec<usize>, data: impl Into<Bytes>) -> Result<Self> {
        let data = data.into();
        let fits = element_count(&shape).is_some_and(|count| match element_type {
            ElementType::String => strings::unpack(&data).is_some_and(|strings| strings.len() == count),
            _ => element_type.byte_size(count) == Some(data.len()),
        });
        if !fits {
            return Err(TensorError::WrongSize { bytes: data.len(), element_type, shape });
        }
        Ok(Self { element_type, shape, data, bounds: None })
    }

    /// A tensor of these values, in row-major order. Fails unless they fill `shape`.
    pub fn from_values<T: Element>(shape: impl Into<Vec<usize>>, values: &[T]) -> Result<Self> {
        let shape = shape.into();
        if element_count(&shape) != Some(values.len()) {
            return Err(TensorError::WrongCount { values: values.len(), shape });
        }
        let mut bytes = Vec::new();
        values.iter().for_each(|value| value.store(&mut bytes));
        Self::new(T::TYPE, shape, bytes)
    }

    /// A tensor of byte strings.
    pub fn from_strings(shape: Vec<usize>, strings: &[impl AsRef<[u8]>]) -> Result<Self> {
        Self::new(ElementType::String, shape, strings::pack(strings))
    }

    /// Zeros, or empty strings.
    pub fn zeros(element_type: ElementType, shape: Vec<usize>) -> Result<Self> {
        let count = element_count(&shape).ok_or(TensorError::ShapeOverflows)?;
        let data = element_type
            .byte_size(count)
            .map_or_else(|| strings::pack(&vec![[]; count]), |size| vec![0; size]);
        Self::new(element_type, shape, data)
    }

    /// Its values, in row-major order. Fails unless `T` is its element type.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        if self.element_type != T::TYPE {
            return Err(TensorError::WrongType { held: self.element_type, wanted: T::TYPE });
        }
        Ok(T::load_all(self.bytes()))
    }

    /// The same tensor with other bounds, or with none.
    pub fn with_bounds(self, bounds: Option<Bounds>) -> Self {
        Self { bounds: bounds.map(Arc::new), ..self }
    }

    /// Which values are right, if the exact evaluator computed this tensor.
    pub fn bounds(&self) -> Option<&Bounds> {
        self.bounds.as_deref()
    }

    /// The type of the elements.
    #[inline]
    pub fn element_type(&self) -> ElementType {
        self.element_type
    }

    /// The dimensions; none for a scalar.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The elements' bytes.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.data
    }

    /// The number of elements.
    #[inline]
    pub fn element_count(&self) -> usize {
        element_count(&self.shape).unwrap_or_default()
    }

    /// The elements of a string tensor; none for any other.
    pub fn strings(&self) -> Vec<&[u8]> {
        let buffer = Some(self.bytes()).filter(|_| self.element_type == ElementType::String);
        buffer.and_then(strings::unpack).unwrap_or_default()
    }

    /// The same elements in another shape, with no bounds.
    pub fn reshaped(self, shape: Vec<usize>) -> Result<Self> {
        Self::new(self.element_type, shape, self.data)
    }

    /// `float32 1x3x4x3`.
    pub fn describe(&self) -> String {
        format!("{} {}", self.element_type, shape_text(&self.shape))
    }

    /// Every number, with two for a complex element.
    pub fn reals(&self) -> Vec<f64> {
        let mut reals = vec![0.0; self.element_count() * self.element_type.parts()];
        self.read_reals(0, &mut reals);
        reals
    }

    /// Converts every number. It reads a block at a time, so that a large tensor is not copied first.
    pub fn map_reals<T>(&self, convert: impl Fn(f64) -> T) -> Vec<T> {
        const BLOCK: usize = 256;
        let count = self.element_count() * self.element_type.parts();
        let (mut converted, mut block) = (Vec::with_capacity(count), [0.0; BLOCK]);
        for start in (0..count).step_by(BLOCK) {
            let block = &mut block[..BLOCK.min(count - start)];
            self.read_reals(start, block);
            converted.extend(block.iter().map(|number| convert(*number)));
        }
        converted
    }

    /// Fills `out` with the numbers from `start` on. A complex element is two numbers.
    pub fn read_reals(&self, start: usize, out: &mut [f64]) {
        fn read<const N: usize>(data: &[u8], start: usize, out: &mut [f64], real: impl Fn([u8; N]) -> f64) {
            for (slot, bytes) in out.iter_mut().zip(&data.as_chunks::<N>().0[start..]) {
                *slot = real(*bytes);
            }
        }
        use ElementType::*;
        let data = self.bytes();
        match self.element_type {
            F16 => read(data, start, out, |b| f16::from_le_bytes(b).into()),
            BF16 => read(data, start, out, |b| bf16::from_le_bytes(b).into()),
            F32 | Complex64 => read(data, start, out, |b| f32::from_le_bytes(b).into()),
            F64 | Complex128 => read(data, start, out, f64::from_le_bytes),
            I8 | I4 | I2 => read(data, start, out, |b| i8::from_le_bytes(b).into()),
            I16 => read(data, start, out, |b| i16::from_le_bytes(b).into()),
            I32 => read(data, start, out, |b| i32::from_le_bytes(b).into()),
            I64 => read(data, start, out, |b| i64::from_le_bytes(b) as f64),
            U8 | U4 | U2 | Bool => read(data, start, out, |b| u8::from_le_bytes(b).into()),
            U16 => read(data, start, out, |b| u16::from_le_bytes(b).into()),
            U32 => read(data, start, out, |b| u32::from_le_bytes(b).into()),
            U64 => read(data, start, out, |b| u64::from_le_bytes(b) as f64),
            F8E4M3Fn | F8E4M3Fnuz | F8E5M2 | F8E5M2Fnuz | F8E8M0 | F4E2M1 => {
                read(data, start, out, |[code]| minifloat::value(self.element_type, code))
            }
            String => out.fill(f64::NAN),
        }
    }

    /// One element of an integer or boolean tensor, exactly.
    #[inline]
    pub fn integer(&self, index: usize) -> i128 {
        let bytes = |at: usize| self.data[at * 8..][..8].try_into().unwrap_or_default();
        match self.element_type {
            ElementType::I64 => i64::from_le_bytes(bytes(index)).into(),
            ElementType::U64 => u64::from_le_bytes(bytes(index)).into(),
            _ => {
                let mut real = [0.0];
                self.read_reals(index, &mut real);
                real[0] as i128
            }
        }
    }
}

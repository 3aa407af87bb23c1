use std::sync::Arc;

use anyhow::{Result, ensure};
use bytes::Bytes;
use half::{bf16, f16};
use serde::{Deserialize, Serialize};

use super::{Bounds, ElementType, minifloat, strings};
use crate::outcome::Fault;

/// What goes into or comes out of a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Value {
    /// A tensor.
    Tensor(Tensor),
    /// A list of values.
    Sequence(Vec<Value>),
    /// A value that may be absent.
    Optional(Option<Box<Value>>),
}

impl Value {
    /// The tensor, if this is one.
    pub fn as_tensor(&self) -> Option<&Tensor> {
        match self {
            Self::Tensor(tensor) => Some(tensor),
            _ => None,
        }
    }
}

impl From<Tensor> for Value {
    fn from(tensor: Tensor) -> Self {
        Self::Tensor(tensor)
    }
}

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
    /// Every number, with two for a complex element.
    pub(crate) fn reals(&self) -> Vec<f64> {
        let mut reals = vec![0.0; self.element_count() * self.element_type.parts()];
        self.read_reals(0, &mut reals);
        reals
    }
    /// Fails, with the reason, unless `data` holds exactly the elements that `shape` calls for.
    pub fn from_bytes(
        element_type: ElementType,
        shape: Vec<usize>,
        data: impl Into<Bytes>,
    ) -> Result<Self, String> {
        Self::new(element_type, shape, data).map_err(|why| why.to_string())
    }

    /// As [`from_bytes`](Self::from_bytes), with the error type that this crate uses inside.
    pub(crate) fn new(element_type: ElementType, shape: Vec<usize>, data: impl Into<Bytes>) -> Result<Self> {
        let data = data.into();
        let fits = element_count(&shape).is_some_and(|count| match element_type {
            ElementType::String => strings::unpack(&data).is_some_and(|strings| strings.len() == count),
            _ => element_type.byte_size(count) == Some(data.len()),
        });
        ensure!(fits, "{} bytes do not make a {element_type} {}", data.len(), shape_text(&shape));
        Ok(Self { element_type, shape, data, bounds: None })
    }

    pub(crate) fn with_bounds(self, bounds: Option<Bounds>) -> Self {
        Self { bounds: bounds.map(Arc::new), ..self }
    }

    pub(crate) fn bounds(&self) -> Option<&Bounds> {
        self.bounds.as_deref()
    }

    /// A tensor of byte strings.
    pub fn from_strings(shape: Vec<usize>, strings: &[impl AsRef<[u8]>]) -> Result<Self, String> {
        Self::new_strings(shape, strings).map_err(|why| why.to_string())
    }

    pub(crate) fn new_strings(shape: Vec<usize>, strings: &[impl AsRef<[u8]>]) -> Result<Self> {
        Self::new(ElementType::String, shape, strings::pack(strings))
    }

    /// Zeros, or empty strings.
    pub(crate) fn zeros(element_type: ElementType, shape: Vec<usize>) -> Result<Self, Fault> {
        let count = element_count(&shape).ok_or_else(|| Fault::invalid("the shape overflows"))?;
        let data = element_type
            .byte_size(count)
            .map_or_else(|| strings::pack(&vec![[]; count]), |size| vec![0; size]);
        Self::from_bytes(element_type, shape, data).map_err(Fault::invalid)
    }

    /// The type of the elements.
    pub fn element_type(&self) -> ElementType {
        self.element_type
    }

    /// The dimensions; none for a scalar.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The elements' bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.data
    }

    /// The number of elements.
    pub fn element_count(&self) -> usize {
        element_count(&self.shape).unwrap_or_default()
    }

    /// The elements of a string tensor; none for any other.
    pub fn strings(&self) -> Vec<&[u8]> {
        let buffer = Some(self.bytes()).filter(|_| self.element_type == ElementType::String);
        buffer.and_then(strings::unpack).unwrap_or_default()
    }

    pub(crate) fn reshaped(self, shape: Vec<usize>) -> Result<Self> {
        Self::new(self.element_type, shape, self.data)
    }

    /// `float32 1x3x4x3`.
    pub(crate) fn describe(&self) -> String {
        format!("{} {}", self.element_type, shape_text(&self.shape))
    }

    /// Fills `out` with the numbers from `start` on. A complex element is two numbers.
    pub(crate) fn read_reals(&self, start: usize, out: &mut [f64]) {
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
    pub(crate) fn integer(&self, index: usize) -> i128 {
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

/// One scale and zero point for a whole tensor: real = scale × (raw − zero point).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Quantization {
    /// The integer type that holds the raw values.
    pub storage: ElementType,
    /// The size of one step.
    pub scale: f32,
    /// The raw value of zero.
    pub zero_point: i64,
}

impl Quantization {
    /// Rounded to `f32`, as the kernels do.
    pub(crate) fn dequantize(&self, raw: f64) -> f64 {
        (self.scale * (raw - self.zero_point as f64) as f32).into()
    }
}

/// `None` on overflow.
pub fn element_count(shape: &[usize]) -> Option<usize> {
    if shape.contains(&0) {
        return Some(0);
    }
    shape.iter().try_fold(1usize, |count, dimension| count.checked_mul(*dimension))
}

/// `1x3x4x3`, or `scalar`.
pub fn shape_text(shape: &[usize]) -> String {
    if shape.is_empty() {
        return "scalar".into();
    }
    shape.iter().map(usize::to_string).collect::<Vec<_>>().join("x")
}

/// The lowest `width` bytes of each integer, as a tensor stores them.
pub fn integer_bytes(integers: impl Iterator<Item = i128>, width: usize) -> Vec<u8> {
    match width {
        1 => integers.map(|integer| integer as u8).collect(),
        2 => Vec::from_iter(integers.map(|integer| (integer as u16).to_le_bytes())).into_flattened(),
        4 => Vec::from_iter(integers.map(|integer| (integer as u32).to_le_bytes())).into_flattened(),
        _ => Vec::from_iter(integers.map(|integer| (integer as u64).to_le_bytes())).into_flattened(),
    }
}

/// Each number as the nearest of a float type.
pub fn float_bytes(numbers: impl Iterator<Item = f64>, element_type: ElementType) -> Vec<u8> {
    match element_type {
        ElementType::F16 => {
            Vec::from_iter(numbers.map(|number| f16::from_f64_const(number).to_le_bytes())).into_flattened()
        }
        ElementType::BF16 => {
            Vec::from_iter(numbers.map(|number| bf16::from_f64_const(number).to_le_bytes())).into_flattened()
        }
        _ if element_type.is_double() => Vec::from_iter(numbers.map(f64::to_le_bytes)).into_flattened(),
        _ => Vec::from_iter(numbers.map(|number| (number as f32).to_le_bytes())).into_flattened(),
    }
}

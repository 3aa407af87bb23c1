//! The library's own `Tensor` and `Value`.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tflite_model::GraphTensor;
use tflite_model::tensor::Tensor as ModelTensor;

use super::{Bounds, Element, ElementType};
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

    /// A value that is fed to a later op is that op's exact input, so its bounds no longer apply.
    pub(crate) fn without_bounds(&self) -> Self {
        self.as_tensor().map_or_else(|| self.clone(), |tensor| tensor.clone().with_bounds(None).into())
    }
}

impl From<Tensor> for Value {
    fn from(tensor: Tensor) -> Self {
        Self::Tensor(tensor)
    }
}

/// Typed, shaped data in row-major order and little-endian bytes. Cheap to clone.
// It wraps the tensor of `tflite_model`, because the library promises fewer methods, and these fail with a `Fault`.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Tensor(pub(crate) ModelTensor);

impl Tensor {
    /// A tensor of these values, in row-major order. Fails unless they fill `shape`.
    pub fn from_values<T: Element>(shape: impl Into<Vec<usize>>, values: &[T]) -> Result<Self, Fault> {
        ModelTensor::from_values(shape, values).map(Self).map_err(|why| Fault::error(why.to_string()))
    }

    /// Fails, with the reason, unless `data` holds exactly the elements that `shape` calls for.
    pub fn from_bytes(
        element_type: ElementType,
        shape: Vec<usize>,
        data: impl Into<Bytes>,
    ) -> Result<Self, String> {
        Self::new(element_type, shape, data).map_err(|why| why.to_string())
    }

    /// A tensor of byte strings.
    pub fn from_strings(shape: Vec<usize>, strings: &[impl AsRef<[u8]>]) -> Result<Self, String> {
        Self::new_strings(shape, strings).map_err(|why| why.to_string())
    }

    /// Its values, in row-major order. Fails unless `T` is its element type.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>, Fault> {
        self.0.to_vec().map_err(|why| Fault::error(why.to_string()))
    }

    /// The type of the elements.
    pub fn element_type(&self) -> ElementType {
        self.0.element_type()
    }

    /// The dimensions; none for a scalar.
    pub fn shape(&self) -> &[usize] {
        self.0.shape()
    }

    /// The elements' bytes.
    pub fn bytes(&self) -> &[u8] {
        self.0.bytes()
    }

    /// The number of elements.
    pub fn element_count(&self) -> usize {
        self.0.element_count()
    }

    /// The elements of a string tensor; none for any other.
    pub fn strings(&self) -> Vec<&[u8]> {
        self.0.strings()
    }

    pub(crate) fn new(
        element_type: ElementType,
        shape: Vec<usize>,
        data: impl Into<Bytes>,
    ) -> anyhow::Result<Self> {
        Ok(Self(ModelTensor::new(element_type, shape, data)?))
    }

    pub(crate) fn new_strings(shape: Vec<usize>, strings: &[impl AsRef<[u8]>]) -> anyhow::Result<Self> {
        Ok(Self(ModelTensor::from_strings(shape, strings)?))
    }

    /// The stored values of a constant. `None` for any other tensor, and for a packed or sparse one.
    pub(crate) fn of_constant(declared: &GraphTensor) -> Option<Self> {
        let data = declared.data.clone().filter(|_| declared.sparsity.is_none())?;
        Self::new(declared.element_type()?, declared.shape.clone(), data).ok()
    }

    pub(crate) fn zeros(element_type: ElementType, shape: Vec<usize>) -> Result<Self, Fault> {
        ModelTensor::zeros(element_type, shape).map(Self).map_err(|why| Fault::invalid(why.to_string()))
    }

    pub(crate) fn reshaped(self, shape: Vec<usize>) -> anyhow::Result<Self> {
        Ok(Self(self.0.reshaped(shape)?))
    }

    pub(crate) fn with_bounds(self, bounds: Option<Bounds>) -> Self {
        Self(self.0.with_bounds(bounds))
    }
}

/// Gives the runner the other methods that only read, such as `reals` and `bounds`.
#[doc(hidden)]
impl std::ops::Deref for Tensor {
    type Target = ModelTensor;

    fn deref(&self) -> &ModelTensor {
        &self.0
    }
}

impl std::fmt::Debug for Tensor {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

/// The tensors as the evaluator and the generator take them.
pub fn unwrapped(tensors: &[Tensor]) -> Vec<ModelTensor> {
    tensors.iter().map(|tensor| tensor.0.clone()).collect()
}

pub fn wrapped(tensors: Vec<ModelTensor>) -> Vec<Tensor> {
    tensors.into_iter().map(Tensor).collect()
}

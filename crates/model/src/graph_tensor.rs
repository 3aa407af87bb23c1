//! A tensor as a model declares it.

use bytes::Bytes;

use super::{
    Loss, QuantizationDetails, QuantizationParameters, SparsityParameters, TensorType, VariantSubType,
};
use crate::tensor::{ElementType, Quantization};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct GraphTensor {
    pub name: String,
    pub tensor_type: TensorType,
    /// An axis of unknown size is 1 here.
    pub shape: Vec<usize>,
    /// The shape with -1 for each axis of unknown size. It may be empty if there is no such axis.
    pub shape_signature: Vec<i32>,
    /// Tells a scalar from a tensor of unknown rank, since both have an empty shape.
    pub has_rank: bool,
    /// A constant's bytes, as the file stores them: int4 is packed, and a sparse tensor has no zeros.
    pub data: Option<Bytes>,
    /// A variable keeps its value from one invoke to the next.
    pub is_variable: bool,
    pub quantization: Option<Box<QuantizationParameters>>,
    pub sparsity: Option<Box<SparsityParameters>>,
    /// What a tensor of the type `Variant` holds.
    pub variant_tensors: Vec<VariantSubType>,
    pub loss: Option<Loss>,
}

impl GraphTensor {
    pub fn is_constant(&self) -> bool {
        self.data.is_some()
    }

    /// `None` for resources, variants and packed types, which cases cannot hold.
    pub fn element_type(&self) -> Option<ElementType> {
        self.tensor_type.element_type()
    }

    /// The width of an element, for the types of which several share a byte.
    pub fn packed_bits(&self) -> Option<usize> {
        self.tensor_type.integer_bits().filter(|bits| *bits < 8)
    }

    /// The width of any element. `None` for strings, resources and variants.
    pub fn element_bits(&self) -> Option<usize> {
        self.packed_bits().or_else(|| Some(8 * self.element_type()?.byte_size(1)?))
    }

    /// Such as `float32` or `int4`.
    pub fn type_name(&self) -> String {
        self.element_type().map_or_else(
            || self.tensor_type.name().to_lowercase(),
            |element_type| element_type.as_str().into(),
        )
    }

    /// The quantization of an int8, uint8 or int16 tensor that has a single scale.
    pub fn per_tensor_quantization(&self) -> Option<Quantization> {
        let parameters = self.quantization.as_ref()?;
        let (&[scale], &[zero_point]) = (&parameters.scale[..], &parameters.zero_point[..]) else {
            return None;
        };
        let storage = self.element_type()?;
        let is_narrow = matches!(storage, ElementType::I8 | ElementType::U8 | ElementType::I16);
        // With a scale of zero or infinity, every value would pass.
        (is_narrow && scale > 0.0 && scale.is_finite()).then_some(Quantization { storage, scale, zero_point })
    }

    /// Declares `shape`, and marks as unknown each axis on which one of `others` differs from it.
    pub fn declare_shape(&mut self, shape: &[usize], others: &[&[usize]]) {
        let is_fixed = |axis: usize| others.iter().all(|other| other.get(axis) == Some(&shape[axis]));
        let signature =
            Vec::from_iter((0..shape.len()).map(|axis| if is_fixed(axis) { shape[axis] as i32 } else { -1 }));
        (self.shape, self.shape_signature) =
            (shape.into(), Some(signature).filter(|signature| signature.contains(&-1)).unwrap_or_default());
    }

    /// The indices of the other tensors that hold this one's scales and zero points.
    pub fn referenced_tensors(&self) -> Vec<usize> {
        self.clone().referenced_tensors_mut().map(|index| *index).collect()
    }

    pub(super) fn referenced_tensors_mut(&mut self) -> impl Iterator<Item = &mut usize> {
        let indices = self.quantization.as_mut().and_then(|parameters| match &mut parameters.details {
            QuantizationDetails::BlockwiseQuantization(details) => {
                Some([&mut details.scales, &mut details.zero_points])
            }
            QuantizationDetails::MultiAxisQuantization(details) => {
                Some([&mut details.scales, &mut details.zero_points])
            }
            QuantizationDetails::CustomQuantization(_) | QuantizationDetails::None => None,
        });
        indices.into_iter().flatten().flatten()
    }
}

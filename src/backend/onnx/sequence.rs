//! The C API cannot make an empty sequence, so a model of one op does.

use ort::value::ValueType;

use super::session::OnnxModel;
use super::value::{OrtValue, element_type_of};
use super::{plain_options, wire};
use crate::outcome::Fault;

/// An empty sequence for an input of this type.
pub fn empty(declared: &ValueType) -> Result<OrtValue, Fault> {
    match declared {
        ValueType::Optional(inner) | ValueType::Sequence(inner) => empty(inner),
        ValueType::Tensor { ty, .. } => {
            let model = wire::empty_sequence_model(element_type_of(
                ort::sys::ONNXTensorElementDataType::from(*ty) as i32,
            )?);
            let outputs = OnnxModel::new(plain_options(1)?.commit_from_memory(&model)?, None)?.run(&[])?;
            outputs.into_iter().next().ok_or_else(|| Fault::error("no empty sequence could be made"))
        }
        _ => Err(Fault::unsupported(format!("an empty sequence of {declared} cannot be made"))),
    }
}

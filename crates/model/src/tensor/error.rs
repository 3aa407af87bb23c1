//! Why a tensor cannot be made or read.

use std::fmt;

use super::{ElementType, shape_text};

/// The data, the shape and the type of a tensor do not agree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TensorError {
    WrongSize { bytes: usize, element_type: ElementType, shape: Vec<usize> },
    WrongCount { values: usize, shape: Vec<usize> },
    WrongType { held: ElementType, wanted: ElementType },
    ShapeOverflows,
}

impl fmt::Display for TensorError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::WrongSize { bytes, element_type, shape } => {
                write!(f, "{bytes} bytes do not make a {element_type} {}", shape_text(shape))
            }
            Self::WrongCount { values, shape } => {
                let noun = if *values == 1 { "value" } else { "values" };
                write!(f, "a tensor of {} cannot hold {values} {noun}", shape_text(shape))
            }
            Self::WrongType { held, wanted } => write!(f, "the tensor holds {held}, not {wanted}"),
            Self::ShapeOverflows => f.write_str("the shape overflows"),
        }
    }
}

impl std::error::Error for TensorError {}

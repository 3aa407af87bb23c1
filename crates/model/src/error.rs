//! Why a model cannot be read, cut or written.

use std::fmt;

/// The message is written to follow the model's name: "add.bin is cut short or damaged".
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ReadError {
    NotTflite,
    Damaged { file_size: usize },
}

/// Why a model cannot be written, or a part cannot be cut out of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WriteError {
    Op { index: usize, loss: Loss },
    Tensor { index: usize, loss: Loss },
    Model(Loss),
    TooLarge,
}

/// Something in the file that the reader could not keep.
///
/// The model can still be described and run from its file, so this does not stop the reader. It is noted on
/// the op, tensor, subgraph or model concerned, and writing that part is refused.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loss {
    Damaged,
    DamagedOptions,
    /// The slot of a field that is not in the declaration.
    NewerField(u16),
    /// A kind of quantization or of sparse indices that is not in the declaration.
    NewerEncoding,
    NewerNestedOptions,
    ExternalWeights,
    /// The index -1, anywhere but among an op's inputs.
    OmittedTensor,
    NotUtf8,
    /// The model came from [`Graph::read_outline`](super::Graph::read_outline).
    OnlyOutline,
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NotTflite => f.write_str("is not a TFLite model: it lacks the TFL3 mark"),
            Self::Damaged { file_size } => {
                write!(f, "is cut short or damaged ({file_size} bytes); convert or copy the model again")
            }
        }
    }
}

impl fmt::Display for WriteError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Op { index, loss } => write!(f, "op {index} cannot be copied: {loss}"),
            Self::Tensor { index, loss } => write!(f, "tensor {index} cannot be copied: {loss}"),
            Self::Model(Loss::Damaged) => Loss::Damaged.fmt(f),
            Self::Model(loss) => write!(f, "the model cannot be copied: {loss}"),
            Self::TooLarge => f.write_str("the model is too large for the TFLite format"),
        }
    }
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Damaged => "the model is damaged",
            Self::DamagedOptions => "its options are damaged",
            Self::NewerField(slot) => return write!(f, "its field {slot} is newer than this program"),
            Self::NewerEncoding => "its encoding is newer than this program",
            Self::NewerNestedOptions => "its options nest a table that is newer than this program",
            Self::ExternalWeights => "its weights are in another file",
            Self::OmittedTensor => "it leaves out a tensor that is not an optional input",
            Self::NotUtf8 => "its text is not UTF-8",
            Self::OnlyOutline => "only its outline was read",
        })
    }
}

impl std::error::Error for ReadError {}
impl std::error::Error for WriteError {}

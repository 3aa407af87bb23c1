//! What the runner and `host.py` say to each other.
//!
//! A message is two sizes, each a little-endian `u64`, and then that much JSON and that much tensor data. Each request
//! gets one reply. Python may print something as it starts, so the first reply follows [`GREETING`].

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bytes::{Bytes, BytesMut};
use serde::{Deserialize, Serialize};

use super::partitions::Partition;
use crate::tensor::{ElementType, Tensor};

pub const GREETING: &[u8] = b"\n\0tflite-op-runner adapter\n";
const SIZES_BYTES: usize = 16;
const LARGEST_HEADER: u64 = 1 << 26;
const LARGEST_DATA: u64 = 1 << 32;

#[derive(Serialize)]
#[serde(tag = "request", rename_all = "snake_case")]
pub enum Request<'a> {
    /// Runs the adapter's file. Only the built-in adapter has settings.
    Start {
        file: &'a Path,
        settings: Option<serde_json::Value>,
    },
    /// Has the built-in adapter try its delegate. With `fork`, a new child does that, and takes the further requests.
    Begin {
        fork: bool,
    },
    /// Ends that child.
    End,
    Load {
        path: &'a Path,
    },
    /// Has the built-in adapter load the model at `path` if there is one, resize its inputs and allocate. It then
    /// poisons those tensors before each invoke.
    Prepare {
        path: Option<PathBuf>,
        threads: usize,
        shapes: &'a [Vec<usize>],
        poisoned: Vec<usize>,
    },
    Invoke {
        inputs: Vec<Array>,
    },
    Release,
}

#[derive(Deserialize)]
#[serde(tag = "reply", rename_all = "snake_case")]
pub enum Reply {
    Started(Started),
    Done,
    /// The child has ended, with this status from `waitpid`.
    Ended {
        status: i32,
    },
    Prepared {
        partitions: Vec<Partition>,
    },
    Outputs {
        outputs: Vec<Array>,
    },
    /// The adapter has raised `NotImplementedError`.
    Declined {
        words: String,
    },
    /// It has raised any other exception.
    Raised {
        class: String,
        words: String,
        traceback: String,
    },
    /// It does not keep to the contract, and the words say how to mend that.
    Mistake {
        words: String,
    },
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Started {
    pub version: String,
    /// For the built-in adapter: its Python package, and the files that hold the kernels.
    pub name: String,
    pub libraries: Vec<PathBuf>,
}

/// Describes the next `bytes` of a message's data.
#[derive(Serialize, Deserialize)]
pub struct Array {
    /// As numpy calls it.
    #[serde(rename = "type")]
    pub type_name: String,
    shape: Vec<usize>,
    bytes: usize,
}

impl Array {
    pub fn of(tensor: &Tensor) -> Self {
        Self {
            type_name: tensor.element_type().to_string(),
            shape: tensor.shape().into(),
            bytes: tensor.bytes().len(),
        }
    }

    /// Takes its share off the front of `data`. The result is `None` if no tensor has its type.
    pub fn take_from(&self, data: &mut Bytes) -> Result<Option<Tensor>> {
        ensure!(self.bytes <= data.len(), "an array is cut short");
        let bytes = data.split_to(self.bytes);
        let element_type = ElementType::ALL.iter().find(|known| known.as_str() == self.type_name);
        element_type.map(|element_type| Tensor::new(*element_type, self.shape.clone(), bytes)).transpose()
    }
}

impl Request<'_> {
    pub fn encode(&self, data: &[Tensor]) -> Result<Vec<u8>> {
        let header = serde_json::to_vec(self)?;
        let data_size: usize = data.iter().map(|tensor| tensor.bytes().len()).sum();
        let sizes = [header.len(), data_size].map(|size| (size as u64).to_le_bytes());
        Ok(Vec::from_iter([sizes.as_flattened(), &header].into_iter().chain(data.iter().map(Tensor::bytes)))
            .concat())
    }
}

impl Reply {
    /// Takes a reply and its data off the front of `received`, if all of it is there.
    pub fn take_from(received: &mut BytesMut) -> Result<Option<(Self, Bytes)>> {
        let [header, data, ..] = received.as_chunks().0 else { return Ok(None) };
        let [header, data] = [header, data].map(|size| u64::from_le_bytes(*size));
        ensure!(
            header <= LARGEST_HEADER && data <= LARGEST_DATA,
            "it claims to have {header} and {data} bytes"
        );
        let size = usize::try_from(SIZES_BYTES as u64 + header + data).context("it is too large")?;
        if received.len() < size {
            return Ok(None);
        }
        let mut message = received.split_to(size).freeze().slice(SIZES_BYTES..);
        let reply = serde_json::from_slice(&message.split_to(header as usize))?;
        Ok(Some((reply, message)))
    }
}

/// Reads all that a Python process might send, and returns how many arrays were in it.
#[cfg(any(test, fuzzing))]
pub fn read_replies(bytes: &[u8]) -> usize {
    use tflite_model::{BuiltinOp, Graph, GraphTensor, Op};
    let graph = Graph::single_op(Op::new(BuiltinOp::Neg), [GraphTensor::default()], [GraphTensor::default()]);
    let (mut received, mut arrays) = (BytesMut::from(bytes), 0);
    while let Ok(Some((reply, mut data))) = Reply::take_from(&mut received) {
        match reply {
            Reply::Outputs { outputs } => {
                arrays += outputs.iter().filter_map(|array| array.take_from(&mut data).ok()?).count();
            }
            Reply::Prepared { partitions } => _ = super::partitions::delegation_of(&graph, &partitions),
            _ => {}
        }
    }
    arrays
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outputs(array: &str, data: &[u8]) -> Vec<u8> {
        let header = format!(r#"{{"reply": "outputs", "outputs": [{array}]}}"#);
        let sizes = [header.len(), data.len()].map(|size| (size as u64).to_le_bytes());
        [sizes.as_flattened(), header.as_bytes(), data].concat()
    }

    #[test]
    fn only_a_whole_reply_that_fits_its_shapes_gives_arrays() {
        let whole = outputs(r#"{"type": "int16", "shape": [2], "bytes": 4}"#, &[1, 0, 2, 0]);
        assert_eq!(read_replies(&whole.repeat(2)), 2);
        assert!((0..whole.len()).all(|length| read_replies(&whole[..length]) == 0));
        for array in [
            r#"{"type": "int16", "shape": [3], "bytes": 4}"#,
            r#"{"type": "int16", "shape": [3], "bytes": 6}"#,
            r#"{"type": "int16", "shape": [9223372036854775808, 4], "bytes": 0}"#,
            r#"{"type": "string", "shape": [1], "bytes": 4}"#,
        ] {
            assert_eq!(read_replies(&outputs(array, &[1, 0, 2, 0])), 0, "{array}");
        }
        assert!(Reply::take_from(&mut BytesMut::from(&[0xff; 16][..])).is_err());
    }
}

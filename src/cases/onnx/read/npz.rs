//! The older data sets: a zip of the arrays `inputs` and `outputs`, each with one row for each port.

use anyhow::{Context, Result, anyhow, bail};
use bytes::Bytes;

use crate::cases::{Limits, archive};
use crate::tensor::{ElementType, Tensor, Value, element_count, npy};

/// The rows of one array, of which there may be `most`. An error is written to follow the file's name.
pub fn rows(file: Bytes, array: &str, most: usize, limits: Limits) -> Result<Vec<Value>> {
    let limits = Limits { entry_size: limits.entry_size.min(limits.tensor_size), ..limits };
    let bytes = archive::open_bytes(file, None, limits)?.read(&format!("{array}.npy"));
    let stack = npy::read(&bytes.context("cannot be read")?)
        .map_err(|why| anyhow!("has an array `{array}` that {why:#}"))?;
    let Some((&count, shape)) = stack.shape().split_first().filter(|(count, _)| **count <= most) else {
        bail!("has {} for the model's {most} {array}; give one row for each", stack.describe());
    };
    let (strings, elements) = (stack.strings(), element_count(shape).unwrap_or_default());
    let row = |index: usize| match stack.element_type() {
        ElementType::String => Tensor::new_strings(shape.into(), &strings[index * elements..][..elements]),
        element_type => {
            let size = stack.bytes().len() / count;
            Tensor::new(element_type, shape.into(), stack.bytes()[index * size..][..size].to_vec())
        }
    };
    (0..count).map(|index| row(index).map(Value::Tensor)).collect()
}

//! The user's own inputs, from `.npy` and `.npz` files.

use std::io::Cursor;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use tflite_model::GraphTensor;

use crate::cases::budget::Budget;
use crate::cases::write::values_text;
use crate::cases::{Limits, archive, shown};
use crate::tensor::{Quantization, Tensor, element_count, integer_bytes, npy, shape_text, text};

/// The arrays of one case.
#[derive(Default)]
pub struct ArraySet {
    /// The name of the `.npz` file.
    pub name: Option<String>,
    pub arrays: Vec<Array>,
    /// The bytes of the files that they came from.
    pub file_size: usize,
}

pub struct Array {
    /// Its key in an `.npz`, or its file's name.
    pub name: String,
    /// A key must name an input. A file's name, or a key that NumPy made up, need not.
    pub is_keyed: bool,
    pub tensor: Tensor,
}

/// Each `.npz` is a set, and the `.npy` files together are one. With no files there is one empty set.
pub fn read_sets(paths: &[PathBuf], limits: Limits) -> Result<Vec<ArraySet>> {
    let (mut sets, mut loose) = (Vec::new(), ArraySet::default());
    let unreadable = |path: &Path, why: anyhow::Error| anyhow!("{} {why:#}", shown(path));
    let files = paths.iter().map(|path| Ok((path, archive::map(path).map_err(|why| unreadable(path, why))?)));
    let files = files.collect::<Result<Vec<_>>>()?;
    let mut budget = Budget::for_files_of(files.iter().map(|(_, bytes)| bytes.len()).sum(), limits);
    for (path, bytes) in files {
        if bytes.starts_with(b"PK") {
            let arrays =
                read_npz(&bytes, &mut budget).with_context(|| format!("cannot read {}", shown(path)))?;
            sets.push(ArraySet { name: Some(stem(path)), arrays, file_size: bytes.len() });
        } else {
            let tensor = npy::read(&bytes).map_err(|why| unreadable(path, why))?;
            loose.file_size += bytes.len();
            loose.arrays.push(Array { name: stem(path), is_keyed: false, tensor });
        }
    }
    if sets.is_empty() || !loose.arrays.is_empty() {
        sets.push(loose);
    }
    Ok(sets)
}

pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or(path.as_os_str()).to_string_lossy().into()
}

fn read_npz(bytes: &[u8], budget: &mut Budget) -> Result<Vec<Array>> {
    let mut zip = zip::ZipArchive::new(Cursor::new(bytes))?;
    budget.spend_on_entries(&mut zip, "the arrays of --input")?;
    let mut arrays = Vec::new();
    for index in 0..zip.len() {
        let entry = zip.by_index(index)?;
        let file = entry.name()?.into_owned();
        let Some(name) = file.strip_suffix(".npy").filter(|name| !name.starts_with("__MACOSX/")) else {
            continue;
        };
        let content = budget.inflate(entry).with_context(|| shown(file.as_ref()))?;
        let tensor = npy::read(&content).map_err(|why| anyhow!("{} {why:#}", shown(file.as_ref())))?;
        arrays.push(Array { name: name.into(), is_keyed: !name.starts_with("arr_"), tensor });
    }
    ensure!(!arrays.is_empty(), "it holds no array; write it with numpy.savez");
    Ok(arrays)
}

impl Array {
    /// The shape that it gives to an input of `shape`. A batch axis may be missing.
    pub fn shape_for<'a>(&'a self, shape: &'a [usize]) -> Result<&'a [usize]> {
        match self.tensor.shape() {
            given if given.len() == shape.len() => Ok(given),
            _ if element_count(shape) == Some(self.tensor.element_count()) => Ok(shape),
            given => {
                let [given, shape] = [given, shape].map(shape_text);
                bail!("it is {given}, and the input is {shape}; --input_shape changes that");
            }
        }
    }

    /// In the input's type. Real numbers for a quantized input are quantized.
    pub fn converted(&self, input: &GraphTensor, shape: &[usize]) -> Result<Tensor> {
        let given = &self.tensor;
        let element_type = input.element_type().context("no array fits the input's type")?;
        let is_real = given.element_type().integer_range().is_none();
        let converted = match input.per_tensor_quantization().filter(|_| is_real) {
            _ if given.element_type() == element_type => Ok(given.clone()),
            Some(quantization) if element_type.integer_range().is_some() => quantized(given, quantization),
            _ => text::decode(values_text(given, None).as_bytes(), element_type),
        };
        let shaped = converted.and_then(|flat| flat.reshaped(shape.into()));
        shaped.with_context(|| format!("it is {}, and the input is {element_type}", given.element_type()))
    }
}

fn quantized(reals: &Tensor, quantization: Quantization) -> Result<Tensor> {
    let Quantization { storage, scale, zero_point, .. } = quantization;
    let (least, greatest) = storage.integer_range().unwrap_or_default();
    let real = |index| {
        let mut real = [0.0];
        reals.read_reals(index, &mut real);
        real[0]
    };
    let all = || (0..reals.element_count()).map(real);
    ensure!(!all().any(f64::is_nan), "a NaN cannot be quantized");
    let raw =
        |real: f64| (((real / f64::from(scale)).round() + zero_point as f64) as i128).clamp(least, greatest);
    Tensor::new(
        storage,
        reals.shape().into(),
        integer_bytes(all().map(raw), storage.byte_size(1).unwrap_or(1)),
    )
}

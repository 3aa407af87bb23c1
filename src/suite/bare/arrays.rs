//! The user's own inputs, from `.npy` and `.npz` files.

use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};

use crate::model::GraphTensor;
use crate::suite::write::values_text;
use crate::suite::{Limits, archive};
use crate::tensor::{Tensor, element_count, npy, shape_text, text};

/// The arrays of one case.
#[derive(Default)]
pub struct ArraySet {
    /// The name of the `.npz` file.
    pub name: Option<String>,
    pub arrays: Vec<Array>,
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
    for path in paths {
        let unreadable = |why| anyhow!("{} {why:#}", path.display());
        let bytes = archive::map(path).map_err(unreadable)?;
        if bytes.starts_with(b"PK") {
            let arrays =
                read_npz(&bytes, limits).with_context(|| format!("cannot read {}", path.display()))?;
            sets.push(ArraySet { name: Some(stem(path)), arrays });
        } else {
            let tensor = npy::read(&bytes).map_err(unreadable)?;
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

fn read_npz(bytes: &[u8], limits: Limits) -> Result<Vec<Array>> {
    let mut zip = zip::ZipArchive::new(Cursor::new(bytes))?;
    let mut arrays = Vec::new();
    for index in 0..zip.len() {
        let entry = zip.by_index(index)?;
        let file = entry.name()?.into_owned();
        let Some(name) = file.strip_suffix(".npy").filter(|name| !name.starts_with("__MACOSX/")) else {
            continue;
        };
        let limit = limits.entry_size;
        ensure!(
            entry.size() <= limit,
            "{file} is over the limit of {limit} bytes; --max_entry_size raises it"
        );
        let mut content = Vec::new();
        entry.take(limit).read_to_end(&mut content)?;
        let tensor = npy::read(&content).map_err(|why| anyhow!("{file} {why:#}"))?;
        arrays.push(Array { name: name.into(), is_keyed: !name.starts_with("arr_"), tensor });
    }
    ensure!(!arrays.is_empty(), "it holds no array; write it with numpy.savez");
    Ok(arrays)
}

impl Array {
    /// In the input's type. Real numbers for a quantized input are quantized, and a batch axis may be missing.
    pub fn fitted(&self, input: &GraphTensor, shape: &[usize]) -> Result<Tensor> {
        let own = &self.tensor;
        let element_type = input.element_type().context("no array fits the input's type")?;
        let shape = match own.shape() {
            given if given.len() == shape.len() => given,
            _ if element_count(shape) == Some(own.element_count()) => shape,
            given => {
                let [given, shape] = [given, shape].map(shape_text);
                bail!("it is {given}, and the input is {shape}; --input_shape changes that");
            }
        };
        let is_real = own.element_type().integer_range().is_none();
        let values = match (input.per_tensor_quantization().filter(|_| is_real), element_type.integer_range())
        {
            _ if own.element_type() == element_type => return own.clone().reshaped(shape.into()),
            (Some(quantization), Some((least, greatest))) => {
                let mut reals = vec![0.0; own.element_count()];
                own.read_reals(0, &mut reals);
                let raw = |real: &f64| {
                    let raw = (real / f64::from(quantization.scale)).round() + quantization.zero_point as f64;
                    raw.clamp(least as f64, greatest as f64).to_string()
                };
                reals.iter().map(raw).collect::<Vec<_>>().join(",")
            }
            _ => values_text(own, None),
        };
        let converted =
            text::decode(values.as_bytes(), element_type).and_then(|flat| flat.reshaped(shape.into()));
        converted.with_context(|| format!("it is {}, and the input is {element_type}", own.element_type()))
    }
}

//! The cases of `diff` and `record`: suites as they are, and bare models with inputs made for them.

mod arrays;
mod edges;
mod model_suite;
mod roles;
mod values;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use self::arrays::stem;
use self::model_suite::ModelSuite;
use super::discover::{UnreadableSuite, ensure_any_readable};
use crate::suite::{Edit, Limits, ModelKind, Suite, Suites, archive, edited, open_all};

pub struct InputOptions {
    /// Of the first trial; each further trial has the next.
    pub seed: u64,
    pub trials: usize,
    pub edge_values: bool,
    /// `.npy` and `.npz` files.
    pub arrays: Vec<PathBuf>,
    pub shapes: Vec<Named<Vec<usize>>>,
    pub ranges: Vec<Named<(f64, f64)>>,
}

/// A setting, and the input that it is for if it names one.
pub type Named<T> = (Option<String>, T);

/// A path that cannot be read becomes one `invalid` case, unless none can be read.
pub fn open_with_models(paths: &[PathBuf], limits: Limits, options: &InputOptions) -> Result<Suites> {
    let arrays = arrays::read_sets(&options.arrays, limits)?;
    let (mut suites, mut models) = (Vec::<Arc<dyn Suite>>::new(), Vec::new());
    let seed = options.seed;
    let add_edges: Edit = Arc::new(move |_, index, case| {
        edges::mix_in_edges(case, seed.wrapping_add(index as u64));
        Ok(())
    });
    let unreadable =
        |path: &Path, why| Arc::new(UnreadableSuite { name: stem(path), path: path.into(), why });
    for path in paths {
        let opened =
            if is_model(path) { Ok([].into()) } else { open_all(std::slice::from_ref(path), limits) };
        let found =
            if opened.as_ref().is_ok_and(|suites| !suites.is_empty()) { vec![] } else { models_in(path) };
        match opened {
            Err(why) if found.is_empty() => suites.push(unreadable(path, format!("{why:#}"))),
            Err(_) => {}
            Ok(opened) if options.edge_values => suites.extend(edited(&opened, &add_edges)),
            Ok(opened) => suites.extend_from_slice(&opened),
        }
        for model in found {
            suites.push(match ModelSuite::open(&model, limits, options, &arrays) {
                Ok(suite) => Arc::new(suite),
                Err(why) => unreadable(&model, format!("{} {why:#}", model.display())),
            });
            models.push(model);
        }
    }
    let suites = ensure_any_readable(suites.into())?;
    if let Some(onnx) = suites.iter().find(|suite| suite.model_kind() == Some(ModelKind::Onnx)) {
        bail!("{} holds ONNX cases, and this command takes only TFLite models; leave it out", onnx.name());
    }
    let shapes_inputs =
        !(options.arrays.is_empty() && options.shapes.is_empty() && options.ranges.is_empty());
    ensure!(
        !models.is_empty() || !shapes_inputs,
        "--input, --input_shape and --input_range are for bare models, and a suite has its own inputs; name a .tflite file"
    );
    Ok(suites)
}

fn has_model_extension(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("tflite"))
}

pub fn is_model(path: &Path) -> bool {
    archive::map(path).is_ok_and(|bytes| bytes.get(4..8) == Some(b"TFL3") || has_model_extension(path))
}

/// The model itself, or the models in a folder.
fn models_in(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() {
        return Vec::from_iter(is_model(path).then(|| path.to_owned()));
    }
    let entries = walkdir::WalkDir::new(path).sort_by_file_name().into_iter().flatten();
    // macOS leaves a hidden twin of each file in archives and on foreign disks.
    let shown = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    shown
        .map(walkdir::DirEntry::into_path)
        .filter(|path| has_model_extension(path) && path.is_file())
        .collect()
}

//! Bare models as suites, with inputs made for them. `diff` and `record` also take other suites as they are.

mod arrays;
mod edges;
mod entry_points;
mod files;
mod input_files;
mod inputs;
mod media;
mod model_suite;
mod retries;
mod roles;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use tflite_generate::Pattern;

pub use self::edges::EDGE_TRIALS;
use self::files::stem;
pub use self::files::{is_model, model_files, read_models};
use self::input_files::InputFiles;
#[cfg(fuzzing)]
pub use self::input_files::read_as_every_input;
use self::model_suite::ModelSuite;
pub use self::roles::{Role, Roles};
use super::discover::ensure_any_readable;
use super::unreadable::UnreadableSuite;
use crate::cases::{Edit, Limits, ModelKind, Suite, Suites, edited, open_all, shown};

#[derive(Clone)]
pub struct InputOptions {
    /// Only the signatures with this key run.
    pub signature: Option<String>,
    /// In each case. By default, that depends on whether the model has a state.
    pub invokes: Option<usize>,
    /// Of the first trial; each further trial has the next.
    pub seed: u64,
    pub trials: usize,
    pub edge_values: bool,
    /// The trials go through every [`Pattern`], and not just noise.
    pub has_patterns: bool,
    /// The files and folders with the user's own values.
    pub arrays: Vec<PathBuf>,
    pub shapes: Vec<Named<Vec<usize>>>,
    pub ranges: Vec<Named<(f64, f64)>>,
}

impl InputOptions {
    fn pattern(&self, seed: u64) -> Pattern {
        if self.has_patterns && !self.edge_values { Pattern::for_seed(seed) } else { Pattern::Noise }
    }
}

/// Whether the paths hold models, and nothing else that can be read.
pub fn are_models(paths: &[PathBuf], limits: Limits) -> bool {
    let holds_models = |path: &&PathBuf| {
        is_model(path)
            || (!model_files(path).is_empty() && open_all(std::slice::from_ref(path), limits).is_err())
    };
    let mut existing = paths.iter().filter(|path| path.exists()).peekable();
    existing.peek().is_some() && existing.all(|path| holds_models(&path))
}

/// A setting, and the input that it is for if it names one.
pub type Named<T> = (Option<String>, T);

/// A path that cannot be read becomes one `invalid` case, unless none can be read.
pub fn open_with_models(paths: &[PathBuf], limits: Limits, options: &InputOptions) -> Result<Suites> {
    let arrays = InputFiles::read(&options.arrays, limits)?;
    let (mut suites, mut models) = (Vec::<Arc<dyn Suite>>::new(), Vec::new());
    let seed = options.seed;
    let add_edges: Edit = Arc::new(move |_, index, case| {
        edges::mix_in_edges(case, seed.wrapping_add(index as u64));
        Ok(())
    });
    for path in paths {
        let opened =
            if is_model(path) { Ok([].into()) } else { open_all(std::slice::from_ref(path), limits) };
        let found =
            if opened.as_ref().is_ok_and(|suites| !suites.is_empty()) { vec![] } else { model_files(path) };
        match opened {
            Err(why) if found.is_empty() => suites.push(Arc::new(UnreadableSuite {
                name: stem(path),
                path: path.clone(),
                why: format!("{why:#}"),
            })),
            Err(_) => {}
            Ok(opened) if options.edge_values => suites.extend(edited(&opened, &add_edges)),
            Ok(opened) => suites.extend_from_slice(&opened),
        }
        for model in found {
            suites.extend(open_file(&model, limits, options, &arrays));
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
    ensure!(
        !models.is_empty() || (options.signature.is_none() && options.invokes.is_none()),
        "--signature and --invokes are for bare models, and a suite has its own steps; name a .tflite file"
    );
    Ok(suites)
}

/// A suite for each entry point. The user's arrays are for the first.
fn open_file(
    path: &Path,
    limits: Limits,
    options: &InputOptions,
    arrays: &InputFiles,
) -> Vec<Arc<dyn Suite>> {
    let unreadable = |(name, why): (String, anyhow::Error)| -> Arc<dyn Suite> {
        Arc::new(UnreadableSuite { name, path: path.into(), why: format!("{} {why:#}", shown(path)) })
    };
    let listed = read_models(path, limits).and_then(|models| {
        let is_bundle = models[0].name != stem(path);
        entry_points::list(models, is_bundle, options.signature.as_deref(), limits)
    });
    let found = listed.unwrap_or_else(|why| vec![Err((stem(path), why))]);
    let share = |(number, entry): (usize, &entry_points::Found)| {
        Some(entry.as_ref().ok()?.share_of(options, number == 0, &found))
    };
    let shares = Vec::from_iter(found.iter().enumerate().map(share));
    let no_arrays = InputFiles::default();
    let open = |(number, (entry, share)): (usize, (entry_points::Found, Option<InputOptions>))| {
        let (entry, arrays) = (entry?, if number == 0 { arrays } else { &no_arrays });
        let name = ModelSuite::name_of(&entry);
        ModelSuite::open(path, entry, limits, share.as_ref().unwrap_or(options), arrays)
            .map_err(|why| (name, why))
    };
    let opened = found.into_iter().zip(shares).enumerate().map(open);
    opened.map(|suite| suite.map_or_else(unreadable, |suite| Arc::new(suite))).collect()
}

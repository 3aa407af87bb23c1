//! Upstream's op tests: a manifest, and a spec and a model for each case.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use tflite_model::{Graph, ModelFile};

use super::archive::{Archive, entry_name};
use super::budget::{Budget, output_bytes, tensor_bytes};
use super::manifest::Manifest;
use super::opened_archive::OpenedArchive;
use super::unreadable::UnreadableSuite;
use super::write::port_position;
use super::{Case, Limits, Step, Suite, spec, unreadable_case};
use crate::compare::Tolerance;
use crate::outcome::Fault;

pub(super) const MANIFEST: &str = "manifest.txt";
pub(super) const SPEC_SUFFIX: &str = "_tests.txt";

struct OpSuite {
    name: String,
    path: PathBuf,
    archive: Arc<dyn Archive>,
    /// The manifest's folder in the archive: empty, or ending in a slash.
    root: String,
    manifest: Manifest,
    /// Lines whose space belongs to the path, rather than starting a label.
    spaced_paths: HashSet<usize>,
    limits: Limits,
}

/// A suite for each manifest, at any depth, since re-zipping often adds a top folder.
pub(super) fn find(found: &OpenedArchive) -> Vec<Box<dyn Suite>> {
    let roots = found.entries.iter().filter_map(|entry| entry.strip_suffix(MANIFEST));
    let roots: Vec<&str> = roots.filter(|root| root.is_empty() || root.ends_with('/')).collect();
    let open = |root: &&str| -> Box<dyn Suite> {
        let (name, path) = found.identify(root, roots.len() == 1);
        match OpSuite::open(found, root, &name, &path) {
            Ok(suite) => Box::new(suite),
            Err(why) => Box::new(UnreadableSuite { name, path, why: format!("{}: {why:#}", found.shown) }),
        }
    };
    roots.iter().map(open).collect()
}

impl OpSuite {
    fn open(found: &OpenedArchive, root: &str, name: &str, path: &Path) -> Result<Self> {
        let manifest = Manifest::parse(&found.archive.read(&format!("{root}{MANIFEST}"))?);
        ensure!(manifest.len() != 0, "{root}{MANIFEST} lists no cases; generate the suite again");
        let is_spaced_path = |&index: &usize| {
            let line = manifest.line(index);
            let has_spec = |path| found.has(&format!("{root}{}{SPEC_SUFFIX}", entry_name(path)));
            line.whole().contains(' ') && !has_spec(line.split().0) && has_spec(line.whole())
        };
        Ok(Self {
            name: name.into(),
            path: path.into(),
            archive: Arc::clone(found.archive),
            root: root.into(),
            spaced_paths: (0..manifest.len()).filter(is_spaced_path).collect(),
            manifest,
            limits: found.limits,
        })
    }

    fn path_and_label(&self, index: usize) -> (&str, &str) {
        let line = self.manifest.line(index);
        if self.spaced_paths.contains(&index) { (line.whole(), line.whole()) } else { line.split() }
    }

    fn read(&self, path: &str) -> Result<bytes::Bytes> {
        let name = entry_name(path);
        ensure!(!name.starts_with("../"), "{path} is outside the suite, where a case may not read");
        self.archive.read(&format!("{}{name}", self.root))
    }
}

/// Reads the case at `path` in a manifest. `read` gives the files of its suite.
pub fn read_op_case(
    read: &dyn Fn(&str) -> Result<bytes::Bytes>,
    path: &str,
    label: &str,
    limits: Limits,
) -> Result<Case> {
    let spec_path = format!("{path}{SPEC_SUFFIX}");
    let spec_text = read(&spec_path)?;
    let spec = spec::parse(&spec_text).map_err(|why| anyhow!("{spec_path}, {why:#}"))?;
    let folder = &path[..path.len() - last_part(path).len()];
    let model_path = format!("{folder}{}", spec.model);
    let model = ModelFile::from(read(&model_path)?);
    let graph = model.outline().map_err(|why| anyhow!("{model_path} {why:#}"))?;
    let reshapes = spec.steps.iter().flat_map(|step| match step {
        Step::Reshape(shapes) => shapes.as_slice(),
        _ => &[],
    });
    graph.check_sizes(reshapes.map(|(_, shape)| shape), limits.tensor_size)?;
    Budget::for_files_of(model.len() + spec_text.len(), limits)
        .spend(port_bytes(&graph, &spec.steps), &format!("the inputs and outputs of {spec_path}"))?;
    let by_label = if label.contains("fully_quantize=True") { Tolerance::QuantizedOp } else { Tolerance::Op };
    let is_generated = spec.tolerance == Some(Tolerance::Bounds);
    let steps = match is_generated {
        true => spec::bounds::attach(spec.steps, &spec.bounds, &graph)
            .map_err(|why| anyhow!("{spec_path}, {why:#}"))?,
        false => spec.steps,
    };
    Ok(Case {
        model,
        tolerance: spec.tolerance.unwrap_or(by_label),
        steps,
        warnings: spec.warnings,
        is_generated,
    })
}

/// What a recording of these steps holds: the inputs at their largest, and the outputs of every invoke.
fn port_bytes(graph: &Graph, steps: &[Step]) -> u64 {
    let main = graph.main();
    let bytes = |input: usize, shape: &[usize]| tensor_bytes([(&main.tensors[input], shape)]);
    let mut inputs =
        Vec::from_iter(main.inputs.iter().map(|input| bytes(*input, &main.tensors[*input].shape)));
    let (ports, mut invokes) = (LazyCell::new(|| graph.inputs()), 0);
    for step in steps {
        match step {
            Step::ZeroState(_) => {}
            Step::Invoke(_) => invokes += 1,
            Step::Reshape(shapes) => {
                for (port, shape) in shapes {
                    let Some(position) = port_position(&ports, port) else { continue };
                    inputs[position] = inputs[position].max(bytes(main.inputs[position], shape));
                }
            }
        }
    }
    inputs.into_iter().fold(output_bytes(graph).saturating_mul(invokes), u64::saturating_add)
}

fn last_part(path: &str) -> &str {
    memchr::memrchr2(b'/', b'\\', path.as_bytes()).map_or(path, |slash| &path[slash + 1..])
}

impl Suite for OpSuite {
    fn name(&self) -> &str {
        &self.name
    }

    fn case_count(&self) -> usize {
        self.manifest.len()
    }

    fn case_name(&self, index: usize) -> &str {
        last_part(self.path_and_label(index).1)
    }

    fn load(&self, index: usize) -> Result<Case, Fault> {
        let (path, label) = self.path_and_label(index);
        read_op_case(&|file| self.read(file), path, label, self.limits)
            .map_err(|why| unreadable_case(&self.path, why))
    }

    fn path(&self) -> Option<&Path> {
        Some(&self.path)
    }

    fn fingerprint(&self) -> u32 {
        self.archive.fingerprint(&self.root)
    }
}

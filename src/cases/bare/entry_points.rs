//! The ways to call the models in one file: each signature of each model.

use anyhow::{Context, Result, anyhow, bail};
use bytes::Bytes;
use tflite_model::{Graph, ModelFile, Subgraph, file_with_only_signature};

use super::InputOptions;
use super::files::{NamedModel, TOO_LARGE};
use crate::cases::Limits;
use crate::cases::budget::Budget;
use crate::util::text::did_you_mean;

pub struct EntryPoint {
    /// The model's name.
    pub name: String,
    /// `None` for the signature that a model is called by unless another is asked for.
    pub other_signature: Option<String>,
    /// Its main subgraph is the one to call.
    pub graph: Graph,
    pub file: Bytes,
    /// The signature that must be made the file's only one before it can be called.
    to_select: Option<String>,
}

/// An entry point that cannot be used has its name, and an error that is written to follow the file's name.
pub type Found = Result<EntryPoint, (String, anyhow::Error)>;

/// Each model's default signature comes before its others. With `wanted`, only signatures of that key are listed.
pub fn list(
    models: Vec<NamedModel>,
    is_bundle: bool,
    wanted: Option<&str>,
    limits: Limits,
) -> Result<Vec<Found>> {
    let mut budget = Budget::for_files_of(models.iter().map(|model| model.bytes.len()).sum(), limits);
    let (mut found, mut keys) = (Vec::new(), Vec::new());
    for NamedModel { name, bytes } in models {
        let graph = match Graph::read(&bytes) {
            Ok(graph) => graph,
            Err(why) if is_bundle => {
                found.push(Err((name.clone(), anyhow!("holds the model {name}, which {why}"))));
                continue;
            }
            Err(why) => bail!(why),
        };
        let copies = if wanted.is_some() { 1 } else { graph.signatures.len().max(1) };
        let size = graph_bytes(&graph).saturating_mul(copies as u64);
        budget.spend(size, "its graphs, one for each signature,").context(TOO_LARGE)?;
        let default = graph.signature().map(|signature| signature.key.clone());
        let entry = |graph, other_signature, to_select| EntryPoint {
            name: name.clone(),
            other_signature,
            graph,
            file: bytes.clone(),
            to_select,
        };
        if default.is_none() && wanted.is_none() {
            found.push(Ok(entry(graph.clone(), None, None)));
        }
        let mut signatures = Vec::from_iter(&graph.signatures);
        signatures.sort_by_key(|signature| Some(&signature.key) != default.as_ref());
        keys.extend(signatures.iter().map(|signature| signature.key.clone()));
        for signature in
            signatures.into_iter().filter(|signature| wanted.is_none_or(|key| key == signature.key))
        {
            let (key, is_default) = (&signature.key, Some(&signature.key) == default.as_ref());
            found.push(match graph.with_only_signature(signature) {
                _ if is_default && signature.subgraph == 0 => Ok(entry(graph.clone(), None, None)),
                Some(selected) => Ok(entry(selected, (!is_default).then(|| key.clone()), Some(key.clone()))),
                None => Err((
                    format!("{name}.{key}"),
                    anyhow!("cannot be run by its signature {key:?}, since an op calls that subgraph or the first; name another with --signature"),
                )),
            });
        }
    }
    if let Some(key) = wanted.filter(|_| found.is_empty()) {
        bail!(
            "has no signature {key:?}; it has {keys:?}{}",
            did_you_mean(key, keys.iter().map(String::as_str))
        );
    }
    Ok(found)
}

/// About how much memory a copy of the graph takes. The copies share their weights.
fn graph_bytes(graph: &Graph) -> u64 {
    let bytes = |subgraph: &Subgraph| size_of_val(&subgraph.tensors[..]) + size_of_val(&subgraph.ops[..]);
    (graph.subgraphs.iter().map(bytes).sum::<usize>() + size_of_val(&graph.signatures[..])) as u64
}

impl EntryPoint {
    /// It is made anew each time, since the copies for all the signatures of a large model may not fit in memory.
    pub fn model(&self) -> Result<ModelFile> {
        let Some(key) = &self.to_select else { return Ok(self.file.clone().into()) };
        let copy = file_with_only_signature(&self.file, key).context("its list of signatures is damaged")?;
        Ok(Bytes::from(copy).into())
    }

    fn has_input(&self, name: &str) -> bool {
        let tensors = &self.graph.main().tensors;
        self.graph
            .inputs()
            .iter()
            .any(|port| port.names.iter().chain([&tensors[port.tensor].name]).any(|known| known == name))
    }

    /// A setting with a name is for each entry point that has such an input. Other shapes are for the first.
    pub fn share_of(&self, options: &InputOptions, is_first: bool, all: &[Found]) -> InputOptions {
        // The first reports a name that none has.
        let is_unknown = |name| !all.iter().flatten().any(|entry| entry.has_input(name));
        let takes = |name| self.has_input(name) || (is_first && is_unknown(name));
        let shapes = options.shapes.iter().filter(|(name, _)| name.as_deref().map_or(is_first, takes));
        let ranges = options.ranges.iter().filter(|(name, _)| name.as_deref().is_none_or(takes));
        InputOptions {
            shapes: shapes.cloned().collect(),
            ranges: ranges.cloned().collect(),
            ..options.clone()
        }
    }
}

//! The opaque options of accelerators. Each group of them is a TOML text, which its vendor reads.

use std::ffi::CString;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::CompiledBackend;
use crate::backend::Precision;

/// One line of a group, written `GROUP:KEY=VALUE`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct AcceleratorOption(String);

impl AcceleratorOption {
    fn parts(&self) -> Option<[&str; 3]> {
        let (group, line) = self.0.split_once(':')?;
        let (key, value) = line.split_once('=')?;
        Some([group, key, value].map(str::trim)).filter(|parts| !parts.contains(&""))
    }
}

impl FromStr for AcceleratorOption {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        ensure!(!text.contains(char::is_control), "it must be one line; repeat the flag for more");
        let option = Self(text.into());
        option
            .parts()
            .context("it must be GROUP:KEY=VALUE, such as intel_openvino:graph.-1.graph_backend=0")?;
        Ok(option)
    }
}

/// The name and the text of each group. The user's lines replace the runner's own.
pub fn groups(settings: &CompiledBackend) -> Result<Vec<(CString, CString)>> {
    let precision = if settings.precision == Precision::Fp16 { "1" } else { "2" };
    let threads = settings.num_threads.to_string();
    let own = [["gpu_options", "precision", precision], ["xnnpack", "num_threads", &threads]];
    let mut groups = IndexMap::<_, IndexMap<_, _>>::new();
    for [group, key, value] in
        own.into_iter().chain(settings.options.iter().filter_map(AcceleratorOption::parts))
    {
        groups.entry(group).or_default().insert(key, format!("{key} = {value}\n"));
    }
    let texts = |(name, lines): (&str, IndexMap<_, String>)| {
        Ok((CString::new(name)?, CString::new(String::from_iter(lines.into_values()))?))
    };
    groups.into_iter().map(texts).collect()
}

//! The flags of `runner conformance`, which say what to draw.

use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use clap::Args;
use serde::Serialize;

use super::OutputPath;
use super::values::{Parsed, byte_size, count_up_to, duration, heading, keeping_text};
use crate::generate::Series;
use crate::model::{BuiltinOp, TensorType};
use crate::suite::generated::Wanted;
use crate::util::text::did_you_mean;

#[derive(Args, Clone, Serialize)]
#[command(next_help_heading = "What to draw")]
pub struct ConformanceConfig {
    /// Only these ops, such as CONV_2D,ADD; `graphs` stands for the models of several ops
    #[arg(long, value_name = "OPS", value_delimiter = ',', value_parser = keeping_text(op))]
    ops: Vec<Parsed<String>>,
    /// Only cases whose main operand has one of these types, such as int8,float32
    #[arg(long, value_name = "TYPES", value_delimiter = ',', value_parser = keeping_text(tensor_type))]
    types: Vec<Parsed<TensorType>>,
    /// Each seed gives other cases, and the same ones on every machine
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,
    /// Cases for each op [default: enough to go through all its classes]
    #[arg(long = "cases", value_name = "N", value_parser = count_up_to(100_000))]
    cases_per_op: Option<usize>,
    /// Draw a case smaller if it may need more memory than this [default: what a microcontroller has]
    #[arg(long = "max_case_size", value_name = "BYTES", value_parser = byte_size, hide_short_help = true)]
    pub max_case_size: Option<u64>,
    /// Go on through further seeds for this long, such as 90s, 10m or 8h
    #[arg(long, value_name = "TIME", value_parser = duration, conflicts_with = "output")]
    #[serde(skip)] // A device and a rerun line are each given one seed.
    pub duration: Option<Duration>,
    /// Write the cases and their bounds as an op zip, and run nothing
    #[arg(long, value_name = "ZIP", help_heading = heading::OUTPUT)]
    pub output: Option<OutputPath>,
}

impl ConformanceConfig {
    pub fn wanted(&self) -> Wanted {
        Wanted {
            seed: self.seed,
            suites: self.ops.iter().map(|op| op.value.clone()).collect(),
            types: self.types.iter().map(|own| own.value).collect(),
            cases_per_op: self.cases_per_op,
            max_case_size: self.max_case_size,
        }
    }
}

/// The name of an op's suite.
fn op(name: &str) -> Result<String> {
    let (name, suites) = (name.trim().to_uppercase(), Series::names());
    if suites.contains(&name.to_lowercase()) {
        return Ok(name.to_lowercase());
    }
    ensure!(
        BuiltinOp::ALL.iter().all(|op| op.name() != name),
        "the default library has no kernel for it, so no cases are drawn"
    );
    let names = Vec::from_iter(suites.iter().map(|suite| suite.to_uppercase()));
    bail!("there is no such op{}", did_you_mean(&name, names.iter().map(String::as_str)))
}

fn tensor_type(name: &str) -> Result<TensorType> {
    let (name, names) = (
        name.trim().to_lowercase(),
        Vec::from_iter(TensorType::ALL.iter().map(|own| own.name().to_lowercase())),
    );
    let found = names.iter().position(|own| *own == name).map(|position| TensorType::ALL[position]);
    found.ok_or_else(|| {
        anyhow!("there is no such type{}", did_you_mean(&name, names.iter().map(String::as_str)))
    })
}

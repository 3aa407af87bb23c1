//! The flags of `runner conformance`, which say what to draw.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use clap::Args;
use serde::Serialize;
use tflite_generate::Series;
use tflite_model::{BuiltinOp, TensorType};

use super::OutputPath;
use super::values::{Parsed, Switch, byte_size, count_up_to, duration, heading, keeping_text};
use crate::cases::generated::{CATALOGUE, Wanted};
use crate::util::text::did_you_mean;

#[derive(Args, Clone, Serialize)]
#[command(next_help_heading = "What to draw")]
pub struct ConformanceConfig {
    /// Only these ops, such as CONV_2D,ADD; `graphs` stands for the models of several ops, and `catalogue` for those of known faults
    #[arg(long, value_name = "OPS", value_delimiter = ',', value_parser = keeping_text(op))]
    ops: Vec<Parsed<String>>,
    /// Only cases whose main operand has one of these types, such as int8,float32
    #[arg(long, value_name = "TYPES", value_delimiter = ',', value_parser = keeping_text(tensor_type))]
    types: Vec<Parsed<TensorType>>,
    /// Leave out NaN, infinities, extreme values and scales, and empty tensors
    #[arg(long, switch = false)]
    ordinary: bool,
    /// Each seed gives other cases, and the same ones on every machine
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,
    /// Cases for each op [default: enough to go through all its classes]
    #[arg(long = "cases", value_name = "N", value_parser = count_up_to(100_000))]
    cases_per_op: Option<usize>,
    /// Draw a case smaller if it may need more memory than this [default: what a microcontroller has]
    #[arg(long = "max_case_size", value_name = "BYTES", value_parser = byte_size, hide_short_help = true)]
    pub max_case_size: Option<u64>,
    /// End after this long, such as 90s, 10m or 8h; further seeds fill the time
    #[arg(long, value_name = "TIME", value_parser = duration_with_unit, conflicts_with = "output")]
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
            types: self.types.iter().map(|parsed| parsed.value).collect(),
            cases_per_op: self.cases_per_op,
            max_case_size: self.max_case_size,
            only_ordinary: self.ordinary,
        }
    }
}

/// A run may be meant to last seconds, minutes or hours, so a bare number is not guessed at.
fn duration_with_unit(text: &str) -> Result<Duration> {
    ensure!(text.trim().parse::<f64>().is_err(), "it needs a unit, such as 90s, 10m or 8h");
    duration(text)
}

/// What other frameworks call an op, in lower case and without underscores.
const OTHER_OP_NAMES: &[(&str, &[&str])] = &[
    ("sigmoid", &["LOGISTIC"]),
    ("matmul", &["BATCH_MATMUL", "FULLY_CONNECTED"]),
    ("gemm", &["FULLY_CONNECTED"]),
    ("dense", &["FULLY_CONNECTED"]),
    ("linear", &["FULLY_CONNECTED"]),
    ("fc", &["FULLY_CONNECTED"]),
    ("conv", &["CONV_2D", "CONV_3D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV"]),
    ("convolution", &["CONV_2D", "CONV_3D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV"]),
    ("depthwise", &["DEPTHWISE_CONV_2D"]),
    ("depthwiseconv", &["DEPTHWISE_CONV_2D"]),
    ("deconv", &["TRANSPOSE_CONV"]),
    ("convtranspose", &["TRANSPOSE_CONV"]),
    ("pool", &["AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"]),
    ("avgpool", &["AVERAGE_POOL_2D"]),
    ("averagepool", &["AVERAGE_POOL_2D"]),
    ("maxpool", &["MAX_POOL_2D"]),
    ("l2pool", &["L2_POOL_2D"]),
    ("concat", &["CONCATENATION"]),
    ("stack", &["PACK"]),
    ("unstack", &["UNPACK"]),
    ("subtract", &["SUB"]),
    ("multiply", &["MUL"]),
    ("divide", &["DIV"]),
    ("max", &["MAXIMUM", "REDUCE_MAX"]),
    ("min", &["MINIMUM", "REDUCE_MIN"]),
    ("reducesum", &["SUM"]),
    ("reducemean", &["MEAN"]),
    ("resize", &["RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"]),
    ("l2norm", &["L2_NORMALIZATION"]),
    ("lrn", &["LOCAL_RESPONSE_NORMALIZATION"]),
    ("topk", &["TOPK_V2"]),
];

/// The name of an op's suite. Case and underscores do not matter.
fn op(typed: &str) -> Result<String> {
    let plain = |name: &str| name.trim().to_lowercase().replace(['_', '-'], "");
    let (name, suites) = (plain(typed), [Series::names(), vec![CATALOGUE.into()]].concat());
    if let Some(suite) = suites.iter().find(|suite| plain(suite) == name) {
        return Ok(suite.clone());
    }
    ensure!(
        BuiltinOp::ALL.iter().all(|op| plain(&op.name()) != name),
        "the default library has no kernel for it, so no cases are drawn"
    );
    match OTHER_OP_NAMES.iter().find(|(other, _)| *other == name) {
        Some((_, [only])) => Ok(only.to_lowercase()),
        Some((_, several)) => bail!("there is no such op; did you mean {}?", several.join(" or ")),
        None => {
            let names = Vec::from_iter(suites.iter().map(|suite| suite.to_uppercase()));
            let hint = did_you_mean(&typed.trim().to_uppercase(), names.iter().map(String::as_str));
            bail!("there is no such op{hint}")
        }
    }
}

/// A type by its name in the schema, or as C, Rust or NumPy users shorten it.
fn tensor_type(typed: &str) -> Result<TensorType> {
    let typed = typed.trim().to_lowercase();
    let (kind, bits) = typed.split_at(typed.find(|c: char| c.is_ascii_digit()).unwrap_or(typed.len()));
    let name = match (kind, bits) {
        ("half", "") => "float16".into(),
        ("float" | "single", "") => "float32".into(),
        ("double", "") => "float64".into(),
        ("int", "") => "int32".into(),
        ("boolean", "") => "bool".into(),
        ("str", "") => "string".into(),
        ("f" | "fp", _) => format!("float{bits}"),
        ("bf", _) => format!("bfloat{bits}"),
        ("i" | "s", _) => format!("int{bits}"),
        ("u" | "ui", _) => format!("uint{bits}"),
        ("c", _) => format!("complex{bits}"),
        _ => typed.clone(),
    };
    let names = Vec::from_iter(TensorType::ALL.iter().map(|known| known.name().to_lowercase()));
    match names.iter().position(|known| *known == name) {
        Some(position) => Ok(TensorType::ALL[position]),
        None => bail!("there is no such type{}", did_you_mean(&name, names.iter().map(String::as_str))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_other_name_leads_to_suites_that_exist() {
        for (other, meant) in OTHER_OP_NAMES {
            assert!(meant.iter().all(|name| Series::names().contains(&name.to_lowercase())), "{other}");
        }
    }
}

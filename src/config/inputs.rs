//! The flags that make inputs for a bare model.

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use serde::Serialize;

use super::InputPath;
use super::values::{Parsed, Switch, count_up_to, keeping_text};
use crate::cases::{EDGE_TRIALS, InputOptions, Named};
use crate::tensor::text::decode_shape;

#[derive(Args, Clone, Serialize)]
#[command(next_help_heading = "Inputs for a bare model")]
pub struct InputConfig {
    /// The seed of the first trial; each further trial has the next
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Cases for each model [default: 3; 5 in diff, 1 in record or with --input, 46 with --edge_values]
    #[arg(long, value_name = "N", value_parser = count_up_to(1_000_000))]
    trials: Option<usize>,
    /// Run only this signature [default: all]
    #[arg(long, value_name = "KEY")]
    signature: Option<String>,
    /// Invokes in each case, with new inputs for each [default: 4 for a model with state, else 1]
    #[arg(long, value_name = "N", value_parser = count_up_to(10_000))]
    invokes: Option<usize>,
    /// Use special and extreme values, and those that overflow sums, in a suite's inputs too
    #[arg(long = "edge_values", switch = false)]
    edge_values: bool,
    /// Your own values: an .npy or a raw tensor for each input; an .npz, PNG, JPEG or WAV for each case; or a folder of them; may be repeated
    #[arg(long, value_name = "FILE")]
    input: Vec<InputPath>,
    /// An input's shape, such as 1,224,224,3 or image=1,224,224,3; may be repeated
    #[arg(long = "input_shape", value_name = "[NAME=]SHAPE", value_parser = keeping_text(shape))]
    input_shape: Vec<Parsed<Named<Vec<usize>>>>,
    /// Where seeded values lie, such as 0,255 or ids=0,999; may be repeated [default: -1,1 for floats]
    #[arg(long = "input_range", value_name = "[NAME=]LOW,HIGH", value_parser = keeping_text(range), allow_hyphen_values = true)]
    input_range: Vec<Parsed<Named<(f64, f64)>>>,
}

/// Tensor names may hold any character, and values hold none of the separators.
fn split_name<'a>(text: &'a str, separators: &[char]) -> Named<&'a str> {
    text.rsplit_once(separators).map_or((None, text), |(name, value)| (Some(name.into()), value))
}

fn shape(text: &str) -> Result<Named<Vec<usize>>> {
    let (name, shape) = split_name(text, &['=', ':']);
    let shape = decode_shape(shape.trim_matches(['[', ']']).replace('x', ",").as_bytes());
    Ok((name, shape.map_err(|why| anyhow!("{why:#}; write it as 1,224,224,3"))?))
}

fn range(text: &str) -> Result<Named<(f64, f64)>> {
    let (name, range) = split_name(text, &['=']);
    let (low, high) = range.split_once([',', ':']).context("write it as LOW,HIGH")?;
    let (low, high): (f64, f64) = (low.trim().parse()?, high.trim().parse()?);
    ensure!(low.is_finite() && high.is_finite() && low <= high, "it must be two numbers, the lower first");
    Ok((name, (low, high)))
}

impl InputConfig {
    pub fn options(&self, usual_trials: usize) -> InputOptions {
        let trials = match (self.edge_values, self.input.is_empty()) {
            (_, false) => 1,
            (true, _) => EDGE_TRIALS,
            _ => usual_trials,
        };
        InputOptions {
            signature: self.signature.clone(),
            invokes: self.invokes,
            seed: self.seed,
            trials: self.trials.unwrap_or(trials),
            edge_values: self.edge_values,
            has_patterns: false,
            arrays: self.input.iter().map(InputPath::resolved).collect(),
            shapes: self.input_shape.iter().map(|shape| shape.value.clone()).collect(),
            ranges: self.input_range.iter().map(|range| range.value.clone()).collect(),
        }
    }
}

//! How close an output must be to the expected one.

use anyhow::{Result, ensure};
use clap::Args;
use serde::Serialize;

use super::values::{heading, non_negative, one_of};
use crate::compare::{Mode, Rule, WholeLimits};

#[derive(Args, Clone, Serialize)]
#[command(next_help_heading = heading::COMPARISON)]
pub struct CompareConfig {
    /// `strict` closes the holes in upstream's tolerances
    #[arg(long, value_name = "MODE", default_value = "strict", value_parser = one_of(Mode::ALL))]
    compare: Mode,
    /// Judge floats by |diff| <= atol + rtol * |expected|; the one that is left out is 0
    #[arg(long, value_name = "X", value_parser = non_negative)]
    rtol: Option<f64>,
    /// See --rtol
    #[arg(long, value_name = "X", value_parser = non_negative)]
    atol: Option<f64>,
    /// Allow quantized outputs this many raw steps
    #[arg(long = "quantized_steps", value_name = "N", value_parser = non_negative)]
    quantized_steps: Option<f64>,
    /// Multiply the exact evaluator's bounds by this
    #[arg(long = "bound_scale", value_name = "X", value_parser = non_negative, hide_short_help = true)]
    bound_scale: Option<f64>,
    /// Judge each output as a whole: its signal must be this far above its error
    #[arg(long = "min_snr", value_name = "DB", value_parser = non_negative)]
    min_snr: Option<f64>,
    /// Judge each output as a whole, by its cosine similarity
    #[arg(long = "min_cosine", value_name = "X", value_parser = cosine, hide_short_help = true)]
    min_cosine: Option<f64>,
    /// Judge each output as a whole, by the mean of |diff|
    #[arg(long = "max_mean_error", value_name = "X", value_parser = non_negative, hide_short_help = true)]
    max_mean_error: Option<f64>,
}

fn cosine(text: &str) -> Result<f64> {
    let number = non_negative(text)?;
    ensure!(number <= 1.0, "it must be from 0 to 1");
    Ok(number)
}

impl CompareConfig {
    pub fn rule(&self) -> Rule {
        Rule {
            mode: self.compare,
            rtol: self.rtol,
            atol: self.atol,
            quantized_steps: self.quantized_steps,
            bound_scale: self.bound_scale,
            whole: WholeLimits {
                min_snr_db: self.min_snr,
                min_cosine: self.min_cosine,
                max_mean_error: self.max_mean_error,
            },
            ..Rule::default()
        }
    }
}

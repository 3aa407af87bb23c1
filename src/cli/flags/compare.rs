use clap::Args;

use super::{heading, non_negative, one_of};
use crate::compare::{Mode, Rule};

#[derive(Args)]
#[command(next_help_heading = heading::COMPARISON)]
pub struct CompareFlags {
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
}

impl CompareFlags {
    pub fn rule(&self) -> Rule {
        Rule {
            mode: self.compare,
            rtol: self.rtol,
            atol: self.atol,
            quantized_steps: self.quantized_steps,
            ..Rule::default()
        }
    }
}

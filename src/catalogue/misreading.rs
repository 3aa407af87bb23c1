//! Faults in which a kernel computes rightly, but with a part of the model misread. The evaluator gives their results.

use serde::Deserialize;
use tflite_model::{Graph, GraphTensor, RandomOptions};

use super::facts::Site;
use crate::cases::generated::evaluate_each;
use crate::tensor::{Tensor, unwrapped};

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Misreading {
    /// Every quantized operand and result is taken to have the scale and the zero point of the first result, or else of the first operand.
    SharedScales,
    /// The zero point of the weights is taken to be 0.
    NoWeightZeroPoint,
    NoOperandZeroPoints,
    NoResultZeroPoint,
    /// Only the low 32 bits of each seed are read.
    NarrowSeeds,
}

impl Misreading {
    /// Each number of one output of the last of `invokes`, with its bound, if the op at `site` is misread.
    pub fn numbers(self, site: &Site, invokes: &[Vec<Tensor>], output: usize) -> Option<Vec<(f64, f64)>> {
        let invokes = Vec::from_iter(invokes.iter().map(|inputs| unwrapped(inputs)));
        let (outputs, _) = evaluate_each(&self.applied(site)?, &invokes).ok()?.pop()?;
        let result = outputs.get(output)?;
        Some(match result.bounds() {
            Some(bounds) => bounds.numbers().collect(),
            None => result.reals().into_iter().map(|number| (number, 0.0)).collect(),
        })
    }

    fn applied(self, site: &Site) -> Option<Graph> {
        let mut graph = std::ptr::eq(site.subgraph, site.graph.main()).then(|| site.graph.clone())?;
        let touched = match self {
            Self::SharedScales => site.op.present_inputs().chain(site.op.outputs.iter().copied()).collect(),
            Self::NoWeightZeroPoint => vec![site.op.weights()?],
            Self::NoOperandZeroPoints => site.op.present_inputs().collect(),
            Self::NoResultZeroPoint => site.op.outputs.clone(),
            Self::NarrowSeeds => {
                let op = graph.main_mut().ops.iter_mut().find(|op| *op == site.op)?;
                let RandomOptions { seed, seed2 } = op.options();
                op.set_options(RandomOptions { seed: (seed as i32).into(), seed2: (seed2 as i32).into() });
                Vec::new()
            }
        };
        for tensor in touched {
            let GraphTensor { quantization: Some(parameters), .. } = &mut graph.main_mut().tensors[tensor]
            else {
                continue;
            };
            match self {
                Self::SharedScales => parameters
                    .clone_from(site.result()?.quantization.as_ref().or(site.main()?.quantization.as_ref())?),
                _ => parameters.zero_point.fill(0),
            }
        }
        Some(graph)
    }
}

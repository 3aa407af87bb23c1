//! What a trigger can ask about an op.

use serde::Deserialize;
use tflite_generate::ClassValue;
use tflite_model::{
    Attribute, BuiltinOp, Graph, GraphTensor, Op, OperandRole, Pool2dOptions, QuantizationDetails, Subgraph,
};

use crate::tensor::{Quantization, Tensor};

/// One op, in its model.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub graph: &'a Graph,
    pub subgraph: &'a Subgraph,
    pub op: &'a Op,
    /// The subgraph's inputs in one invoke, where they are known.
    pub inputs: &'a [Tensor],
}

impl<'a> Site<'a> {
    /// The ops of every subgraph. `inputs` are those of the main one.
    pub fn all(graph: &'a Graph, inputs: &'a [Tensor]) -> impl Iterator<Item = Self> {
        let inputs = [inputs].into_iter().chain(std::iter::repeat(&[][..]));
        let sites = move |(subgraph, inputs): (&'a Subgraph, _)| {
            subgraph.ops.iter().map(move |op| Self { graph, subgraph, op, inputs })
        };
        graph.subgraphs.iter().zip(inputs).flat_map(sites)
    }

    pub fn operand(&self, position: usize) -> Option<&'a GraphTensor> {
        Some(&self.subgraph.tensors[(*self.op.inputs.get(position)?)?])
    }

    pub fn operands(&self) -> impl Iterator<Item = &'a GraphTensor> {
        self.op.present_inputs().map(|tensor| &self.subgraph.tensors[tensor])
    }

    pub fn result(&self) -> Option<&'a GraphTensor> {
        Some(&self.subgraph.tensors[*self.op.outputs.first()?])
    }

    /// The tensor whose type says which kernel computes the op.
    pub fn main(&self) -> Option<&'a GraphTensor> {
        self.op.main_input().map(|tensor| &self.subgraph.tensors[tensor]).or(self.result())
    }

    pub fn weights(&self) -> Option<&'a GraphTensor> {
        Some(&self.subgraph.tensors[self.op.weights()?])
    }

    /// An operand's stored values, if it is a constant or an input of the model.
    pub fn values(&self, position: usize) -> Option<Tensor> {
        let (tensor, declared) = (self.op.inputs.get(position)?.as_ref()?, self.operand(position)?);
        match self.subgraph.inputs.iter().position(|input| input == tensor) {
            Some(input) => self.inputs.get(input).cloned(),
            None => Tensor::of_constant(declared),
        }
    }

    /// Of a custom op's options, only numbers and flags are read.
    pub fn option(&self, name: &str) -> Option<ClassValue> {
        if self.op.code == BuiltinOp::Custom {
            return Some(match *self.op.attributes()?.get(name)? {
                Attribute::Flag(flag) => flag.into(),
                Attribute::Number(number) => number.into(),
            });
        }
        match self.op.options_json().remove(name)? {
            serde_json::Value::String(word) => Some(word.into()),
            other => serde_json::from_value(other).ok(),
        }
    }

    /// The scale and the zero point of an operand that has one of each.
    pub fn quantization(&self, position: usize) -> Option<Quantization> {
        self.operand(position)?.per_tensor_quantization()
    }

    /// How many values go into one result of a reduction, a pool or a product with weights.
    pub fn terms(&self) -> Option<usize> {
        let count = |tensor: &GraphTensor| tensor.shape.iter().product::<usize>();
        if let Some(pool) = self.op.builtin_options.get::<Pool2dOptions>() {
            return usize::try_from(i64::from(pool.filter_height) * i64::from(pool.filter_width)).ok();
        }
        match self.weights() {
            Some(weights) => count(weights).checked_div(*self.result()?.shape.last()?),
            None => count(self.main()?).checked_div(count(self.result()?)),
        }
    }
}

/// The cheap ones come first, since a trigger asks in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fact {
    /// The name of a custom op, in lower case.
    Name,
    /// The type of the main operand.
    Type,
    /// The type of the weights.
    Weights,
    /// The type of the second operand.
    Second,
    /// The type of the first result.
    Result,
    /// The type of the bias, or `none`.
    Bias,
    /// The positions of the operands that are there.
    Has,
    /// Whether the op is given no values or no weights. An empty list of axes does not count.
    Empty,
    Version,
    Threads,
    /// Whether the main operand has a scale.
    Quantized,
    /// Whether the main operand is a constant.
    Constant,
    ConstantWeights,
    /// `one`, `channel` or `block`: what the weights have a scale for.
    WeightScales,
    SparseWeights,
    /// The most axes that an operand has.
    Rank,
    /// Whether operands have different shapes.
    Broadcast,
    /// The length of the main operand's last axis.
    LastAxis,
    /// The length of the first result's last axis.
    Units,
    /// The length of the weights' last axis.
    WeightsDepth,
    /// The main operand's last axis, over that of the weights.
    Groups,
    /// How many elements the second operand has.
    SecondLength,
    /// How many elements the first result has.
    Results,
    Terms,
    /// The operands' scales.
    Scales,
    ResultScale,
    /// The largest scale of an operand, over that of the result.
    Rescale,
    /// The main operand's scale times the least of the weights', over that of the result.
    Multiplier,
}

impl Fact {
    /// A sketch has types and operands, but no values, no scales and no shapes of results.
    pub fn is_in_sketch(self) -> bool {
        self <= Self::Empty
    }

    /// `None` if the op has no such thing.
    pub fn of(self, site: &Site) -> Option<ClassValue> {
        let scales = || site.operands().filter_map(|operand| Some(operand.per_tensor_quantization()?.scale));
        let result_scale = || Some(site.result()?.per_tensor_quantization()?.scale);
        let present = || (0..site.op.inputs.len()).filter(|position| site.operand(*position).is_some());
        Some(match self {
            Self::Name => site.op.name().to_lowercase().into(),
            Self::Type => site.main()?.tensor_type.into(),
            Self::Weights => site.weights()?.tensor_type.into(),
            Self::Second => site.operand(1)?.tensor_type.into(),
            Self::Result => site.result()?.tensor_type.into(),
            Self::Bias => match present().find(|position| site.op.role(*position) == OperandRole::Bias) {
                Some(bias) => site.operand(bias)?.tensor_type.into(),
                None => "none".into(),
            },
            Self::Has => ClassValue::List(present().map(Into::into).collect()),
            Self::Empty => {
                let second = site.operand(1).filter(|_| site.op.role(1) == OperandRole::Values);
                [site.main(), site.weights(), second]
                    .into_iter()
                    .flatten()
                    .any(|tensor| tensor.shape.contains(&0))
                    .into()
            }
            Self::Version => site.op.version.into(),
            Self::Threads => site.graph.threads().into(),
            Self::Quantized => site.main()?.per_tensor_quantization().is_some().into(),
            Self::Constant => site.main()?.is_constant().into(),
            Self::ConstantWeights => site.weights()?.is_constant().into(),
            Self::WeightScales => match site.weights()?.quantization.as_deref()? {
                parameters if parameters.details != QuantizationDetails::None => "block".into(),
                parameters if parameters.scale.len() > 1 => "channel".into(),
                _ => "one".into(),
            },
            Self::SparseWeights => site.operands().any(|operand| operand.sparsity.is_some()).into(),
            Self::Rank => site.operands().map(|operand| operand.shape.len()).max()?.into(),
            Self::Broadcast => {
                let first = site.operand(0)?;
                site.operands().any(|operand| operand.shape != first.shape).into()
            }
            Self::LastAxis => (*site.main()?.shape.last()?).into(),
            Self::Units => (*site.result()?.shape.last()?).into(),
            Self::WeightsDepth => (*site.weights()?.shape.last()?).into(),
            Self::Groups => site.main()?.shape.last()?.checked_div(*site.weights()?.shape.last()?)?.into(),
            Self::SecondLength => site.operand(1)?.shape.iter().product::<usize>().into(),
            Self::Results => site.result()?.shape.iter().product::<usize>().into(),
            Self::Terms => site.terms()?.into(),
            Self::Scales => ClassValue::List(scales().map(|scale| f64::from(scale).into()).collect()),
            Self::ResultScale => f64::from(result_scale()?).into(),
            Self::Rescale => f64::from(scales().reduce(f32::max)? / result_scale()?).into(),
            Self::Multiplier => {
                let least = site.weights()?.quantization.as_ref()?.scale.iter().copied().reduce(f32::min)?;
                f64::from(site.main()?.per_tensor_quantization()?.scale * least / result_scale()?).into()
            }
        })
    }
}

//! What some triggers need of an op or its neighbours, and no plain fact says.

use strum::VariantArray;
use tflite_model::{BuiltinOp, Op, Pool2dOptions, Subgraph};

use super::facts::Site;

#[derive(Clone, Copy, Debug, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Form {
    /// A later op could work in place on a view of the result, though another op still needs that.
    OverwrittenThroughView,
    /// A pool over one pixel follows a clamp.
    PointPoolAfterClamp,
    /// Both operands are the result of one TRANSPOSE.
    SameTransposeTwice,
    /// The result is an output of the model.
    IsOutput,
    /// An LSTM has fewer outputs than cells.
    NarrowerProjection,
    WiderProjection,
    /// A bidirectional RNN's auxiliary input has another depth than its main one.
    OtherAuxiliaryDepth,
    /// Every scale is a power of two.
    PowerOfTwoScales,
    /// On average, the weights of a unit add up to about as much as eight lanes of 16 bits hold, or more.
    LargeWeightSums,
    /// No two of the weights have different signs.
    WeightsOfOneSign,
    /// The scales of two 8-bit operands allow a result that is over 2^15 steps away.
    MayBeFarOutOfRange,
    ConstantOfOneElement,
    /// The three sides of a 3D filter are not all as long.
    UnevenFilter,
    /// One of the boxes of a suppression has no area.
    FlatBox,
    /// The result has an odd number of elements.
    OddResults,
}

impl Form {
    pub fn of(site: &Site) -> impl Iterator<Item = Self> {
        Self::VARIANTS.iter().copied().filter(|form| form.is_at(site) == Some(true))
    }

    fn is_at(self, site: &Site) -> Option<bool> {
        let Site { subgraph, op, .. } = *site;
        let depth = |operand| site.operand(operand)?.shape.last().copied();
        let weights = || {
            Some(
                site.values(op.inputs.iter().position(|input| input.is_some() && *input == op.weights())?)?
                    .reals(),
            )
        };
        // Operand 16 of every kind of LSTM is its projection, with a row for each output.
        let outputs_against_cells = || Some(site.operand(16)?.shape.first()?.cmp(&depth(16)?));
        Some(match self {
            Self::OverwrittenThroughView => may_be_overwritten(subgraph, *op.outputs.first()?),
            Self::PointPoolAfterClamp => is_point_pool(op) && follows_clamp(subgraph, op),
            Self::SameTransposeTwice => {
                op.inputs.first() == op.inputs.get(1)
                    && subgraph.maker(op.main_input()?)?.code == BuiltinOp::Transpose
            }
            Self::IsOutput => subgraph.outputs.contains(op.outputs.first()?),
            Self::NarrowerProjection => outputs_against_cells()?.is_lt(),
            Self::WiderProjection => outputs_against_cells()?.is_gt(),
            Self::OtherAuxiliaryDepth => depth(9)? != depth(0)?,
            Self::PowerOfTwoScales => {
                [site.operand(0)?, site.operand(1)?, site.result()?].iter().all(|tensor| {
                    tensor
                        .per_tensor_quantization()
                        .is_some_and(|grid| grid.scale.log2().fract().abs() < 1e-3)
                })
            }
            Self::LargeWeightSums => {
                let weights = weights()?;
                (weights.iter().sum::<f64>() / weights.len() as f64 * site.terms()? as f64).abs()
                    > 7.0 * 32767.0
            }
            Self::WeightsOfOneSign => {
                let weights = weights()?;
                weights.iter().all(|weight| *weight >= 0.0) || weights.iter().all(|weight| *weight <= 0.0)
            }
            Self::ConstantOfOneElement => site
                .operands()
                .any(|operand| operand.is_constant() && operand.shape.iter().all(|length| *length == 1)),
            Self::UnevenFilter => {
                site.weights()?.shape.get(..3)?.windows(2).any(|sides| sides[0] != sides[1])
            }
            Self::FlatBox => {
                let corners = site.values(0).filter(|_| op.code == BuiltinOp::NonMaxSuppressionV5)?.reals();
                corners.as_chunks().0.iter().any(|[top, left, bottom, right]| top == bottom || left == right)
            }
            Self::MayBeFarOutOfRange => {
                let [left, right] =
                    [site.quantization(0)?, site.quantization(1)?].map(|grid| 255.0 * grid.scale);
                let largest = match op.code {
                    BuiltinOp::Mul => left * right,
                    BuiltinOp::SquaredDifference => (left + right).powi(2),
                    _ => left + right,
                };
                largest / site.result()?.per_tensor_quantization()?.scale > 32767.0
            }
            Self::OddResults => site.result()?.shape.iter().all(|length| length % 2 == 1),
        })
    }
}

/// A pool over one pixel at a time changes nothing, so a delegate may treat it as a clamp.
fn is_point_pool(op: &Op) -> bool {
    matches!(op.code, BuiltinOp::MaxPool2d | BuiltinOp::AveragePool2d) && {
        let pool = op.options::<Pool2dOptions>();
        [pool.filter_height, pool.filter_width, pool.stride_h, pool.stride_w] == [1; 4]
    }
}

fn follows_clamp(main: &Subgraph, op: &Op) -> bool {
    use BuiltinOp::*;
    let mut makers = op.present_inputs().filter_map(|input| main.maker(input));
    makers.any(|maker| matches!(maker.code, Relu | Relu6 | ReluN1To1) || is_point_pool(maker))
}

/// A view gives its input another shape, and may share its memory.
fn is_view(op: &Op) -> bool {
    matches!(op.code, BuiltinOp::Reshape | BuiltinOp::Squeeze | BuiltinOp::ExpandDims)
}

/// Such an op may write its result over an input that nothing else needs.
fn works_in_place(op: &Op) -> bool {
    use BuiltinOp::*;
    matches!(op.code, Add | Sub | Mul | Div | Softmax | DynamicUpdateSlice)
}

/// Whether an op could work in place on a view of `tensor`, which another op needs after that.
fn may_be_overwritten(main: &Subgraph, tensor: usize) -> bool {
    let viewed = |view: &usize| main.maker(*view).filter(|op| is_view(op))?.present_inputs().next();
    let overwrites = |op: &Op| {
        let mut unshared = op.present_inputs().filter(|input| main.readers(*input).count() == 1);
        works_in_place(op)
            && unshared
                .any(|input| std::iter::successors(viewed(&input), viewed).any(|behind| behind == tensor))
    };
    let Some(writer) = main.ops.iter().position(overwrites) else { return false };
    // An earlier reader has what it needs, unless its own result is one more view.
    let needs_it = |(position, op): &(usize, &Op)| {
        op.inputs.contains(&Some(tensor)) && (*position > writer || is_view(op))
    };
    main.ops.iter().enumerate().filter(needs_it).count() > 1
}

//! What some triggers need of an op or its neighbours, and no plain fact says.

use std::collections::BTreeSet;

use tflite_model::{BuiltinOp, Op, Pool2dOptions, Subgraph, TensorType, WhileOptions};

use super::facts::Site;

#[derive(Clone, Copy, Debug, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Form {
    /// A later op could work in place on a view of the result, though another op still needs that.
    OverwrittenThroughView,
    /// The op is a pool over one pixel that follows a clamp, or is that clamp.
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
    /// The quantized operands and results do not all have one scale and one zero point.
    OtherScales,
    /// An operand or a result has a zero point other than 0.
    ZeroPoint,
    WeightZeroPoint,
    /// The rows of a packed operand do not fill whole bytes.
    RaggedRows,
    /// A sentence begins with exactly one space.
    OneLeadingSpace,
    /// The indices of a StableHLO gather or scatter have no axis for their coordinates.
    BareStarts,
    /// A loop's body gives one of its inputs in the place of another.
    SwappedInLoop,
    /// A loop's body gives a string just as it got it.
    StringThroughLoop,
    /// One operand is a result that an optimizer can know beforehand, and the other has to be broadcast.
    BroadcastOfKnownResult,
    /// One operand is a constant 0 or 1, and has more axes than the other.
    NeutralConstantWithMoreAxes,
    /// A filter has as many rows and columns as its image.
    FilterOfImageSize,
    /// A pool's window has more rows than its image.
    WindowTallerThanImage,
    /// Along some axis, the last window of a convolution ends before its image does, even with no padding.
    EndsBeforeImage,
}

impl Form {
    /// `None` if the op lacks something that the form speaks of.
    pub fn is_at(self, site: &Site) -> Option<bool> {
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
        let tensors = || site.operands().chain(op.outputs.iter().map(|output| &subgraph.tensors[*output]));
        let grids = || {
            tensors()
                .filter_map(|tensor| tensor.quantization.as_deref())
                .filter(|grid| !grid.scale.is_empty())
        };
        let body = || {
            let options = op.builtin_options.get::<WhileOptions>()?;
            site.graph.subgraphs.get(usize::try_from(options.body_subgraph_index.0).ok()?)
        };
        Some(match self {
            Self::OverwrittenThroughView => may_be_overwritten(subgraph, *op.outputs.first()?),
            Self::PointPoolAfterClamp => subgraph
                .ops
                .iter()
                .filter(|pool| is_point_pool(pool))
                .any(|pool| clamp_before(subgraph, pool).is_some_and(|clamp| op == pool || op == clamp)),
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
            Self::OtherScales => grids()
                .zip(grids().skip(1))
                .any(|(a, b)| (&a.scale, &a.zero_point) != (&b.scale, &b.zero_point)),
            Self::ZeroPoint => grids().any(|grid| grid.zero_point.iter().any(|zero| *zero != 0)),
            Self::WeightZeroPoint => site.weights()?.per_tensor_quantization()?.zero_point != 0,
            Self::RaggedRows => site.operands().any(|operand| {
                operand.packed_bits().zip(operand.shape.last()).is_some_and(|(bits, row)| bits * row % 8 != 0)
            }),
            Self::OneLeadingSpace => {
                let sentence = site.values(0).filter(|_| op.code == BuiltinOp::SkipGram)?;
                !sentence.strings().first()?.strip_prefix(b" ")?.first().is_some_and(u8::is_ascii_whitespace)
            }
            Self::BareStarts => *op.options_json().get("index_vector_dim")? == site.operand(1)?.shape.len(),
            Self::FilterOfImageSize => site.weights()?.shape.get(1..3)? == site.main()?.shape.get(1..3)?,
            Self::WindowTallerThanImage => {
                let rows = op.builtin_options.get::<Pool2dOptions>()?.filter_height;
                usize::try_from(rows).ok()? > *site.main()?.shape.get(1)?
            }
            Self::EndsBeforeImage => {
                // An input may have been resized.
                let fed = site.values(0);
                let image = fed.as_ref().map_or(&site.main()?.shape[..], |fed| fed.shape());
                let (options, filter) = (op.options_json(), &site.weights()?.shape);
                let ends_early = |(axis, letter): (usize, char)| {
                    let option = |name: String| usize::try_from(options.get(&name)?.as_u64()?).ok();
                    let (stride, dilation) =
                        (option(format!("stride_{letter}"))?, option(format!("dilation_{letter}_factor"))?);
                    let after_last_start = image.get(axis)?.checked_sub(1)?.checked_rem(stride)?;
                    Some(filter.get(axis)?.checked_sub(1)?.saturating_mul(dilation) < after_last_start)
                };
                [(1, 'h'), (2, 'w')].into_iter().any(|axis| ends_early(axis) == Some(true))
            }
            Self::SwappedInLoop => {
                let Subgraph { inputs, outputs, .. } = body()?;
                inputs.iter().zip(outputs).any(|(input, output)| input != output && inputs.contains(output))
            }
            Self::StringThroughLoop => {
                let Subgraph { inputs, outputs, tensors, .. } = body()?;
                inputs
                    .iter()
                    .any(|input| outputs.contains(input) && tensors[*input].tensor_type == TensorType::String)
            }
            Self::NeutralConstantWithMoreAxes => {
                let ranks = [site.operand(0)?.shape.len(), site.operand(1)?.shape.len()];
                let longer = (0..2).find(|side| ranks[*side] > ranks[1 - side])?;
                site.operand(longer)?.is_constant() && matches!(site.values(longer)?.reals()[..], [0.0 | 1.0])
            }
            Self::BroadcastOfKnownResult => {
                let (known, shape) = (known_results(subgraph), &site.result()?.shape);
                let (a, b) = ((*op.inputs.first()?)?, (*op.inputs.get(1)?)?);
                [(a, b), (b, a)]
                    .iter()
                    .any(|(one, other)| known.contains(one) && subgraph.tensors[*other].shape != *shape)
            }
        })
    }
}

/// The results of `x × 0`, `x − x` and `x / x`, and those that follow from them and from constants.
fn known_results(main: &Subgraph) -> BTreeSet<usize> {
    use BuiltinOp::*;
    let mut known = BTreeSet::new();
    for op in &main.ops {
        let data = |input: usize| main.tensors[input].data.as_deref();
        let is_zero = |input| data(input).is_some_and(|bytes| bytes.iter().all(|byte| *byte == 0));
        let follows = op.present_inputs().any(|input| known.contains(&input))
            && op.present_inputs().all(|input| known.contains(&input) || data(input).is_some());
        let is_known = match op.code {
            Mul | Div if op.present_inputs().any(|input| is_zero(input) || known.contains(&input)) => true,
            Sub | Div | SquaredDifference if op.inputs.first() == op.inputs.get(1) => true,
            _ => follows,
        };
        known.extend(op.outputs.iter().filter(|_| is_known));
    }
    known
}

/// A pool over one pixel at a time changes nothing, so a delegate may treat it as a clamp.
fn is_point_pool(op: &Op) -> bool {
    matches!(op.code, BuiltinOp::MaxPool2d | BuiltinOp::AveragePool2d) && {
        let pool = op.options::<Pool2dOptions>();
        [pool.filter_height, pool.filter_width, pool.stride_h, pool.stride_w] == [1; 4]
    }
}

fn clamp_before<'a>(main: &'a Subgraph, op: &Op) -> Option<&'a Op> {
    use BuiltinOp::*;
    let maker = main.maker(op.main_input()?)?;
    (matches!(maker.code, Relu | Relu6 | ReluN1To1) || is_point_pool(maker)).then_some(maker)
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

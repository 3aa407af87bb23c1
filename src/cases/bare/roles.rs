//! Which values an input may have, judging by the ops that read it.

use std::collections::HashSet;

use tflite_generate::{Pattern, ValueGenerator};
use tflite_model::{BuiltinOp, Graph, GraphTensor, OperandRole};

use crate::tensor::{ElementType, Tensor, element_count};

#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    /// Any value is valid. The range, if any, is where ordinary ones lie.
    Data(Option<(f64, f64)>),
    /// An index, an axis or a size, which is valid only in this range, ends included.
    Bounded((f64, f64)),
    /// A shape or a permutation: these values, in this order.
    Fixed(Vec<usize>),
}

impl Role {
    pub fn draw(
        &self,
        generator: &mut ValueGenerator,
        pattern: Pattern,
        element_type: ElementType,
        shape: &[usize],
    ) -> anyhow::Result<Tensor> {
        match self {
            Self::Data(range) => generator.patterned(pattern, element_type, shape, *range),
            Self::Bounded(range) => generator.tensor(element_type, shape, Some(*range), None),
            Self::Fixed(values) => generator.tensor(element_type, shape, None, Some(values)),
        }
        .map(Tensor)
    }

    pub fn takes_edges(&self) -> bool {
        matches!(self, Self::Data(_))
    }

    /// The range of positive values for a float or a quantized tensor.
    pub fn positive(tensor: &GraphTensor) -> Option<(f64, f64)> {
        let Some((_, greatest)) = tensor.element_type()?.integer_range() else { return Some((0.01, 2.0)) };
        let least = tensor.per_tensor_quantization()?.zero_point as f64 + 1.0;
        Some((least.min(greatest as f64), greatest as f64))
    }

    fn below(size: usize) -> Self {
        Self::Bounded((0.0, size.max(1) as f64 - 1.0))
    }

    /// What suits both.
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Bounded(a), Self::Bounded(b)) => {
                Self::Bounded((a.0.max(b.0), a.1.min(b.1).max(a.0.max(b.0))))
            }
            (fixed @ Self::Fixed(_), _) | (_, fixed @ Self::Fixed(_)) => fixed,
            (bounded @ Self::Bounded(_), _) | (_, bounded @ Self::Bounded(_)) => bounded,
            (Self::Data(a), Self::Data(b)) => Self::Data(a.or(b)),
        }
    }
}

pub struct Roles<'a> {
    graph: &'a Graph,
    /// The tensors whose shape is not the one in the model.
    resized: &'a [(usize, Vec<usize>)],
}

impl<'a> Roles<'a> {
    pub fn new(graph: &'a Graph, resized: &'a [(usize, Vec<usize>)]) -> Self {
        Self { graph, resized }
    }

    /// Follows the input through casts, reshapes and arithmetic for as long as it stays a whole number.
    pub fn of(&self, input: usize) -> Role {
        let main = self.graph.main();
        let mut role = Role::Data(None);
        let mut carriers = HashSet::from([input]);
        for (index, op) in main.ops.iter().enumerate() {
            let mut passes_on = false;
            for (operand, tensor) in op.inputs.iter().enumerate() {
                let Some(tensor) = tensor.filter(|tensor| carriers.contains(tensor)) else { continue };
                let need =
                    self.need(index, operand).filter(|need| need.takes_edges() || self.is_whole(tensor));
                passes_on |= need.as_ref().is_none_or(Role::takes_edges)
                    && (self.is_whole(tensor) || op.code == BuiltinOp::Cast);
                role = match need {
                    Some(need) if tensor == input => role.and(need),
                    Some(Role::Fixed(_)) => role.and(Role::Bounded((1.0, 1.0))),
                    Some(need @ Role::Bounded(_)) => role.and(need),
                    _ => role,
                };
            }
            let gives_positions =
                matches!(op.code, BuiltinOp::Shape | BuiltinOp::Rank | BuiltinOp::ArgMax | BuiltinOp::ArgMin);
            if passes_on && !gives_positions {
                carriers.extend(op.outputs.iter().filter(|output| self.is_whole(**output)));
            }
        }
        role
    }

    fn is_whole(&self, tensor: usize) -> bool {
        let tensor = &self.graph.main().tensors[tensor];
        let is_integer = |element_type: ElementType| {
            element_type.integer_range().is_some() && element_type != ElementType::Bool
        };
        tensor.element_type().is_some_and(is_integer) && tensor.per_tensor_quantization().is_none()
    }

    fn shape(&self, tensor: usize) -> &[usize] {
        let resized = self.resized.iter().find(|(resized, _)| *resized == tensor);
        resized.map_or(&self.graph.main().tensors[tensor].shape, |(_, shape)| shape)
    }

    /// What one operand of an op must be.
    fn need(&self, index: usize, operand: usize) -> Option<Role> {
        use OperandRole::*;
        let op = &self.graph.main().ops[index];
        let input = |operand: usize| Some(self.shape((*op.inputs.get(operand)?)?));
        let result = self.shape(*op.outputs.first()?);
        let length = element_count(input(operand)?)?;
        let axis = |shape: &[usize]| {
            let axis = op.options_json().get("axis").and_then(|axis| axis.as_i64()).unwrap_or(0);
            shape
                .get(usize::try_from(axis).unwrap_or(shape.len().wrapping_add_signed(axis as isize)))
                .copied()
        };
        let between = |least: u8, most: u8| Role::Bounded((least.into(), most.into()));
        // Where a shape comes from an input, the result's declared shape may be only a placeholder.
        let result_or = |fits: bool, last: &[usize]| {
            let padded = || [&vec![1; length.saturating_sub(last.len())][..], last].concat();
            Role::Fixed(if fits && result.len() == length { result.into() } else { padded() })
        };
        let tensor = op.inputs[operand]?;
        Some(match op.role(operand) {
            IndexAlongAxis => Role::below(axis(input(0)?)?),
            RowOf(table) => Role::below(*input(table)?.first()?),
            InputCoordinates => Role::below(*input(0)?.iter().take(*input(operand)?.last()?).min()?),
            OutputCoordinates => Role::below(*result.iter().take(*input(operand)?.last()?).min()?),
            SparseCoordinates => Role::below(*result.iter().min()?),
            Class => Role::below(axis(result).or(result.last().copied())?),
            Segment => Role::below(*result.first()?),
            SegmentCount => Role::Fixed(vec![*result.first()?]),
            OutputShape => result_or(true, &[]),
            NewShape => {
                result_or(element_count(result) == element_count(input(0)?), &[element_count(input(0)?)?])
            }
            BroadcastShape => result_or(element_count(result) >= element_count(input(0)?), input(0)?),
            Permutation => Role::Fixed((0..length).rev().collect()),
            Axis => Role::below(input(0)?.len()),
            DistinctAxes => Role::Fixed((0..length).collect()),
            Size => between(1, 4),
            Padding => between(0, 2),
            Margins | SortedSegment | SplitAxis | Start => between(0, 0),
            End => Role::Fixed(input(0)?.into()),
            Step | SequenceLengths => between(1, 1),
            PickCount => Role::Bounded((1.0, *input(0)?.last()? as f64)),
            // What a subgraph does with a number cannot be seen from here. It may well count a loop.
            Argument => between(0, 3),
            Divisor if self.is_whole(tensor) => Role::Data(Some((1.0, 9.0))),
            Positive => Role::Data(Some(Role::positive(&self.graph.main().tensors[tensor])?)),
            Values | Image | Rows | Divisor | Weights | Filter | UnitWeights | Bias | State | Condition
            | Resource | Other => return None,
        })
    }
}

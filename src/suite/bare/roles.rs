//! Which values an input may have, judging by the ops that read it.

use std::collections::HashSet;

use crate::model::{Graph, GraphTensor};
use crate::tensor::{ElementType, element_count};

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
            for (operand, tensor) in op.present_inputs().enumerate() {
                if !carriers.contains(&tensor) {
                    continue;
                }
                let need =
                    self.need(index, operand).filter(|need| need.takes_edges() || self.is_whole(tensor));
                passes_on |= need.as_ref().is_none_or(Role::takes_edges)
                    && (self.is_whole(tensor) || op.name() == "CAST");
                role = match need {
                    Some(need) if tensor == input => role.and(need),
                    Some(Role::Fixed(_)) => role.and(Role::Bounded((1.0, 1.0))),
                    Some(need @ Role::Bounded(_)) => role.and(need),
                    _ => role,
                };
            }
            let reads_values = !["SHAPE", "RANK", "ARG_MAX", "ARG_MIN"].contains(&&*op.name());
            if passes_on && reads_values {
                carriers.extend(op.outputs.iter().filter(|output| self.is_whole(**output)));
            }
        }
        role
    }

    fn is_whole(&self, tensor: usize) -> bool {
        let tensor = &self.graph.main().tensors[tensor];
        let is_integer = |own: ElementType| own.integer_range().is_some() && own != ElementType::Bool;
        tensor.element_type().is_some_and(is_integer) && tensor.per_tensor_quantization().is_none()
    }

    fn shape(&self, tensor: usize) -> &[usize] {
        let resized = self.resized.iter().find(|(resized, _)| *resized == tensor);
        resized.map_or(&self.graph.main().tensors[tensor].shape, |(_, shape)| shape)
    }

    /// What one operand of an op must be.
    fn need(&self, index: usize, operand: usize) -> Option<Role> {
        let op = &self.graph.main().ops[index];
        let input = |operand: usize| op.present_inputs().nth(operand).map(|tensor| self.shape(tensor));
        let result = self.shape(*op.outputs.first()?);
        let length = element_count(input(operand)?)?;
        let axis = |shape: &[usize]| {
            let axis = op.options_json().get("axis").and_then(|axis| axis.as_i64()).unwrap_or(0);
            shape
                .get(usize::try_from(axis).unwrap_or(shape.len().wrapping_add_signed(axis as isize)))
                .copied()
        };
        let between = |least: u8, most: u8| Role::Bounded((least.into(), most.into()));
        // Where a shape comes from an input, the model's word on the result may be only a placeholder.
        let result_or = |fits: bool, last: &[usize]| {
            let padded = || [&vec![1; length.saturating_sub(last.len())][..], last].concat();
            Role::Fixed(if fits && result.len() == length { result.into() } else { padded() })
        };
        Some(match (&*op.name(), operand) {
            ("GATHER", 1) => Role::below(axis(input(0)?)?),
            ("EMBEDDING_LOOKUP", 0) => Role::below(*input(1)?.first()?),
            ("EMBEDDING_LOOKUP_SPARSE", 0) => Role::below(*input(4)?.first()?),
            ("GATHER_ND", 1) => Role::below(*input(0)?.iter().take(*input(1)?.last()?).min()?),
            ("ONE_HOT", 0) => Role::below(axis(result).or(result.last().copied())?),
            ("SCATTER_ND", 0) => Role::below(*result.iter().take(*input(0)?.last()?).min()?),
            ("SPARSE_TO_DENSE", 0) => Role::below(*result.iter().min()?),
            (name, 1) if name.starts_with("UNSORTED_SEGMENT") => Role::below(*result.first()?),
            (name, 2) if name.starts_with("UNSORTED_SEGMENT") => Role::Fixed(vec![*result.first()?]),
            ("RESHAPE", 1) => {
                result_or(element_count(result) == element_count(input(0)?), &[element_count(input(0)?)?])
            }
            ("BROADCAST_TO", 1) => result_or(element_count(result) >= element_count(input(0)?), input(0)?),
            (
                "FILL" | "RANDOM_UNIFORM" | "RANDOM_STANDARD_NORMAL" | "TRANSPOSE_CONV" | "CONV_3D_TRANSPOSE",
                0,
            )
            | ("SCATTER_ND", 2)
            | ("SPARSE_TO_DENSE", 1) => result_or(true, &[]),
            ("TRANSPOSE", 1) => Role::Fixed((0..length).rev().collect()),
            ("REVERSE_V2", 1) => Role::Fixed((0..length).collect()),
            (
                "RESIZE_BILINEAR" | "RESIZE_NEAREST_NEIGHBOR" | "TILE" | "ONE_HOT" | "MULTINOMIAL" | "RANGE",
                1,
            ) => between(1, 4),
            ("PAD" | "PADV2", 1) => between(0, 2),
            (
                "MEAN" | "SUM" | "REDUCE_PROD" | "REDUCE_MAX" | "REDUCE_MIN" | "REDUCE_ANY" | "REDUCE_ALL"
                | "ARG_MAX" | "ARG_MIN" | "CUMSUM" | "EXPAND_DIMS",
                1,
            ) => Role::below(input(0)?.len()),
            ("MIRROR_PAD" | "SEGMENT_SUM" | "SLICE" | "STRIDED_SLICE", 1)
            | ("SPLIT" | "RANGE", 0)
            | ("SPLIT_V" | "DYNAMIC_UPDATE_SLICE" | "SPACE_TO_BATCH_ND" | "BATCH_TO_SPACE_ND", 2) => {
                between(0, 0)
            }
            ("SLICE" | "STRIDED_SLICE", 2) => Role::Fixed(input(0)?.into()),
            ("TOPK_V2", 1) => Role::Bounded((1.0, *input(0)?.last()? as f64)),
            ("REVERSE_SEQUENCE" | "SPACE_TO_BATCH_ND" | "BATCH_TO_SPACE_ND", 1)
            | ("RANGE", 2)
            | ("STRIDED_SLICE", 3) => between(1, 1),
            // What these do with a number cannot be seen from here. It may well count a loop.
            ("WHILE" | "IF" | "STABLEHLO_WHILE", _) => between(0, 3),
            ("DIV" | "FLOOR_DIV" | "FLOOR_MOD", 1) if self.is_whole(op.present_inputs().nth(1)?) => {
                Role::Data(Some((1.0, 9.0)))
            }
            ("SQRT" | "RSQRT" | "LOG" | "POW", 0) => {
                Role::Data(Some(Role::positive(&self.graph.main().tensors[op.present_inputs().next()?])?))
            }
            _ => return None,
        })
    }
}

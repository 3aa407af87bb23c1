//! The forms of graph that built-in known bugs need, and that no class describes.

use tflite_model::{BuiltinOp, Op, Pool2dOptions, Subgraph};

#[derive(Clone, Copy, Debug, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum GraphForm {
    /// The memory planner lets an op overwrite a view whose memory another op still needs.
    OverwritesSharedView,
    /// XNNPACK takes a pool over one pixel for a clamp, and fuses it with the clamp before it.
    PointPoolAfterClamp,
    /// A product of products can be far outside its output's range.
    TwoMuls,
}

impl GraphForm {
    pub fn is_in(self, main: &Subgraph) -> bool {
        let mut ops = main.ops.iter();
        match self {
            Self::OverwritesSharedView => ops.any(|op| may_overwrite_shared_view(main, op)),
            Self::PointPoolAfterClamp => ops.any(|op| is_point_pool(op) && follows_clamp(main, op)),
            Self::TwoMuls => {
                ops.filter(|op| matches!(op.code, BuiltinOp::Mul | BuiltinOp::BatchMatMul)).count() > 1
            }
        }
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

/// Whether an op could work in place on a view, though another op reads what it is a view of, and that in turn
/// could share the memory of its own input.
fn may_overwrite_shared_view(main: &Subgraph, op: &Op) -> bool {
    let viewed = |view: &usize| main.maker(*view).filter(|op| is_view(op))?.present_inputs().next();
    let is_shared_alias = |tensor: usize| {
        let is_alias = main.maker(tensor).is_some_and(|op| is_view(op) || works_in_place(op));
        is_alias && main.readers(tensor).count() > 1
    };
    let is_only_reader = |input: &usize| main.readers(*input).count() == 1;
    let mut originals = op
        .present_inputs()
        .filter(is_only_reader)
        .flat_map(|input| std::iter::successors(viewed(&input), viewed));
    works_in_place(op) && originals.any(is_shared_alias)
}

//! The classes that say how its ops are connected. Known bugs match on them.

use std::collections::BTreeSet;

use tflite_model::{BuiltinOp, Op, Pool2dOptions, Subgraph};

use crate::draw::Draw;

pub fn add_classes(d: &mut Draw) {
    let main = &d.subgraphs[0];
    let ops = Vec::from_iter(main.ops.iter().map(|op| op.name().into_owned()));
    let makers_of = |has: &dyn Fn(usize) -> bool| {
        let makers = main.ops.iter().filter(|op| op.outputs.iter().any(|result| has(*result)));
        BTreeSet::from_iter(makers.map(|op| op.name().into_owned()))
    };
    let classes = [
        ("shared", makers_of(&|result| readers(main, result).count() > 1)),
        ("twice", read_twice(main)),
        (
            "inner_outputs",
            makers_of(&|result| main.outputs.contains(&result) && readers(main, result).count() > 0),
        ),
    ];
    let overwrites_view = main.ops.iter().any(|op| may_overwrite_shared_view(main, op));
    let pools_clamped = main.ops.iter().any(|op| is_point_pool(op) && follows_clamp(main, op));
    d.list_class("ops", &ops);
    for (label, members) in classes.into_iter().filter(|(_, members)| !members.is_empty()) {
        d.list_class(label, &Vec::from_iter(members));
    }
    if overwrites_view {
        d.class("in_place", "shared_view");
    }
    if pools_clamped {
        d.class("point_pool", "after_clamp");
    }
}

fn readers(main: &Subgraph, tensor: usize) -> impl Iterator<Item = &Op> {
    main.ops.iter().filter(move |op| op.inputs.contains(&Some(tensor)))
}

fn maker(main: &Subgraph, tensor: usize) -> Option<&Op> {
    main.ops.iter().find(|op| op.outputs.contains(&tensor))
}

/// `maker.reader` for each op that has one result as two of its operands.
fn read_twice(main: &Subgraph) -> BTreeSet<String> {
    let pair = |reader: &Op| {
        let repeated =
            reader.present_inputs().find(|x| reader.present_inputs().filter(|y| x == y).count() > 1)?;
        Some(format!("{}.{}", maker(main, repeated)?.name(), reader.name()))
    };
    main.ops.iter().filter_map(pair).collect()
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
    let mut makers = op.present_inputs().filter_map(|input| maker(main, input));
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
    let viewed = |view: &usize| maker(main, *view).filter(|op| is_view(op))?.present_inputs().next();
    let is_shared_alias = |tensor: usize| {
        let is_alias = maker(main, tensor).is_some_and(|op| is_view(op) || works_in_place(op));
        is_alias && readers(main, tensor).count() > 1
    };
    let is_only_reader = |input: &usize| readers(main, *input).count() == 1;
    let mut originals = op
        .present_inputs()
        .filter(is_only_reader)
        .flat_map(|input| std::iter::successors(viewed(&input), viewed));
    works_in_place(op) && originals.any(is_shared_alias)
}

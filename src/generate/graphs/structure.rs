//! The classes in a graph's name that say how its ops are connected. Known bugs match on them.

use std::collections::BTreeSet;

use crate::generate::draw::Draw;
use crate::model::{BuiltinOp, Op, Subgraph};

pub fn name_classes(d: &mut Draw) {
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
    let has_shared_view = main.ops.iter().any(|op| is_view_of_shared_view(main, op));
    d.list_class("ops", &ops);
    for (label, members) in classes.into_iter().filter(|(_, members)| !members.is_empty()) {
        d.list_class(label, &Vec::from_iter(members));
    }
    if has_shared_view {
        d.class("views", "shared");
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

/// A view gives its input another shape, and may share its memory.
fn is_view(op: &Op) -> bool {
    matches!(op.code, BuiltinOp::Reshape | BuiltinOp::Squeeze | BuiltinOp::ExpandDims)
}

fn is_view_of_shared_view(main: &Subgraph, op: &Op) -> bool {
    let source = op.present_inputs().next().filter(|_| is_view(op));
    source.is_some_and(|source| maker(main, source).is_some_and(is_view) && readers(main, source).count() > 1)
}

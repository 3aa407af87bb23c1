//! The classes that say how a graph's ops are connected.

use std::collections::BTreeSet;

use tflite_model::{Op, Subgraph};

use crate::draw::Draw;

pub fn add_classes(d: &mut Draw) {
    let main = &d.subgraphs[0];
    let ops = Vec::from_iter(main.ops.iter().map(|op| op.name().into_owned()));
    let makers_of = |has: &dyn Fn(usize) -> bool| {
        let makers = main.ops.iter().filter(|op| op.outputs.iter().any(|result| has(*result)));
        BTreeSet::from_iter(makers.map(|op| op.name().into_owned()))
    };
    let classes = [
        ("shared", makers_of(&|result| main.readers(result).count() > 1)),
        ("twice", read_twice(main)),
        (
            "inner_outputs",
            makers_of(&|result| main.outputs.contains(&result) && main.readers(result).count() > 0),
        ),
    ];
    d.list_class("ops", &ops);
    for (label, members) in classes.into_iter().filter(|(_, members)| !members.is_empty()) {
        d.list_class(label, &Vec::from_iter(members));
    }
}

/// `maker.reader` for each op that has one result as two of its operands.
fn read_twice(main: &Subgraph) -> BTreeSet<String> {
    let pair = |reader: &Op| {
        let repeated =
            reader.present_inputs().find(|x| reader.present_inputs().filter(|y| x == y).count() > 1)?;
        Some(format!("{}.{}", main.maker(repeated)?.name(), reader.name()))
    };
    main.ops.iter().filter_map(pair).collect()
}

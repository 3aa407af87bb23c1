//! Variables and hash tables, which last from one invoke to the next.

use tflite_model::*;

use crate::{calling, constant, declared, exact, float, scalar, strings};

/// Adds an op that gives the handle of a resource.
fn handle(subgraph: &mut Subgraph, op: Op) -> usize {
    let handle = subgraph.add_tensor(declared(TensorType::Resource, &[1]));
    subgraph.add_op(op, [0usize; 0], [handle]);
    handle
}

fn variable(name: &str) -> Op {
    Op::new(BuiltinOp::VarHandle)
        .with_options(VarHandleOptions { shared_name: name.into(), ..Default::default() })
}

/// A main subgraph that starts by calling subgraph 1, in the first invoke only.
fn initialized() -> Subgraph {
    let op =
        Op::new(BuiltinOp::CallOnce).with_options(CallOnceOptions { init_subgraph_index: SubgraphIndex(1) });
    Subgraph { ops: vec![op], ..Subgraph::default() }
}

/// Adds its input to the variable `name`, and gives the sum.
fn running_total(name: &str) -> Graph {
    let mut setup = Subgraph::default();
    for (name, initial) in [("total", 100f32), ("other", 500.0)] {
        let inputs = [handle(&mut setup, variable(name)), setup.add_tensor(constant(&[], &[initial]))];
        setup.add_op(Op::new(BuiltinOp::AssignVariable), inputs, []);
    }
    let mut main = initialized();
    let total = handle(&mut main, variable(name));
    let (x, before, after) =
        (main.add_input(float(&[])), main.add_tensor(float(&[])), main.add_output(float(&[])));
    main.add_op(Op::new(BuiltinOp::ReadVariable), [total], [before]);
    main.add_op(Op::new(BuiltinOp::Add), [before, x], [after]);
    main.add_op(Op::new(BuiltinOp::AssignVariable), [total, after], []);
    calling(Graph::new(main), [setup])
}

#[test]
fn a_variable_is_set_up_once_and_then_lasts() {
    let mut total = exact(&running_total("total"));
    assert_all_equal!(total.run(&[scalar(1f32)]).unwrap(), [101]);
    assert_all_equal!(total.run(&[scalar(20f32)]).unwrap(), [121]);
}

#[test]
fn a_variable_that_was_never_set_cannot_be_read() {
    assert_error_matches!(exact(&running_total("unknown")).run(&[scalar(1f32)]), "no value yet");
}

#[test]
fn a_table_counts_each_key_once() {
    let options =
        HashtableOptions { table_id: 1, key_dtype: TensorType::String, value_dtype: TensorType::Int64 };
    let table = Op::new(BuiltinOp::Hashtable).with_options(options);
    let mut setup = Subgraph::default();
    let [keys, values] =
        [strings(&["a", "b", "a"]), constant(&[3], &[1i64, 2, 1])].map(|tensor| setup.add_tensor(tensor));
    let filled = handle(&mut setup, table.clone());
    setup.add_op(Op::new(BuiltinOp::HashtableImport), [filled, keys, values], []);

    let mut main = initialized();
    let table = handle(&mut main, table);
    let [wanted, default] =
        [strings(&["b", "c"]), constant(&[1], &[-1i64])].map(|tensor| main.add_tensor(tensor));
    let [size, found] = [1, 2].map(|length| main.add_output(declared(TensorType::Int64, &[length])));
    main.add_op(Op::new(BuiltinOp::HashtableSize), [table], [size]);
    main.add_op(Op::new(BuiltinOp::HashtableFind), [table, wanted, default], [found]);

    let mut lookup = exact(&calling(Graph::new(main), [setup]));
    for _ in 0..2 {
        assert_all_equal!(lookup.run(&[]).unwrap(), [vec![2], vec![2, -1]]);
    }
}

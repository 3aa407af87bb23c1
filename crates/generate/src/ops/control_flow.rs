//! Ops that run other subgraphs. Those hold one simple op each, so that a failure points to the calling op.

use super::prelude::*;

/// A subgraph that gives `op(a, b)`.
pub fn subgraph_of(op: BuiltinOp, tensor_type: TensorType, shape: &[usize]) -> Subgraph {
    let mut subgraph = Subgraph::default();
    let inputs = ["a", "b"].map(|name| subgraph.add_input(GraphTensor::new(name, tensor_type, shape)));
    let result = subgraph.add_output(GraphTensor::new("result", tensor_type, shape));
    subgraph.add_op(op_with_options(op), inputs, [result]);
    subgraph
}

fn op_with_options(op: BuiltinOp) -> Op {
    match op {
        BuiltinOp::Add => Op::new(op).with_options(AddOptions::default()),
        BuiltinOp::Sub => Op::new(op).with_options(SubOptions::default()),
        BuiltinOp::Mul => Op::new(op).with_options(MulOptions::default()),
        _ => Op::new(op),
    }
}

/// Two operands of one shape, which can be added, subtracted or multiplied.
fn operands(d: &mut Draw) -> (Vec<usize>, [Id; 2]) {
    let shape = d.shape(0..=4);
    let operands = [(); 2].map(|()| d.input(&shape, ANY.multiplied(2).summed(8).finite()));
    operands.iter().for_each(|operand| d.resizable(*operand, 0));
    (shape, operands)
}

/// IF and STABLEHLO_CASE.
pub fn branch(d: &mut Draw) {
    let (shape, [a, b]) = operands(d);
    let ops = [BuiltinOp::Add, BuiltinOp::Mul, BuiltinOp::Sub];
    let branches = Vec::from_iter(
        ops[..if d.op == BuiltinOp::If { 2 } else { 3 }]
            .iter()
            .map(|op| d.add_subgraph(subgraph_of(*op, d.form.main, &shape))),
    );
    let y = d.output();
    if d.op == BuiltinOp::If {
        let condition = d.integers("condition", Bool, &[1], 0, 1);
        d.apply_with(
            IfOptions { then_subgraph_index: branches[0], else_subgraph_index: branches[1] },
            &[condition, a, b],
            &[y],
        );
    } else {
        // An index out of range takes the last branch.
        let index = d.integers("index", Int32, &[], -1, 3);
        d.apply_with(StablehloCaseOptions { branch_subgraph_indices: branches }, &[index, a, b], &[y]);
    }
}

pub fn composite(d: &mut Draw) {
    let (shape, inputs) = operands(d);
    let op = d.option("decomposition", &[BuiltinOp::Sub, BuiltinOp::Mul]);
    let decomposition_subgraph_index = d.add_subgraph(subgraph_of(op, d.form.main, &shape));
    let options = StablehloCompositeOptions {
        name: "conformance.pair".into(),
        decomposition_subgraph_index,
        ..Default::default()
    };
    let y = d.output();
    d.apply_with(options, &inputs, &[y]);
}

/// Adds `step` to `total` until a counter has reached a limit.
pub fn while_loop(d: &mut Draw) {
    let (shape, [total, step]) = operands(d);
    let (main, limit) = (d.form.main, d.option("limit", &[4, 3, 5]));
    let with_inputs = || {
        let mut subgraph = Subgraph::default();
        let tensors = [("counter", Int32, &[1][..]), ("total", main, &shape), ("step", main, &shape)];
        let inputs = tensors
            .map(|(name, tensor_type, shape)| subgraph.add_input(GraphTensor::new(name, tensor_type, shape)));
        (subgraph, inputs)
    };
    let (mut condition, [counter, ..]) = with_inputs();
    let end = condition.add_tensor(GraphTensor::constant("limit", &[1], &[limit]));
    let goes_on = condition.add_output(GraphTensor::new("goes_on", Bool, &[1]));
    condition.add_op(Op::new(BuiltinOp::Less), [counter, end], [goes_on]);

    let (mut body, [counter, own_total, own_step]) = with_inputs();
    let one = body.add_tensor(GraphTensor::constant("one", &[1], &[1]));
    let results = [
        body.add_output(GraphTensor::new("next", Int32, &[1])),
        body.add_output(GraphTensor::new("sum", main, &shape)),
    ];
    body.add_op(op_with_options(BuiltinOp::Add), [counter, one], [results[0]]);
    body.add_op(op_with_options(BuiltinOp::Add), [own_total, own_step], [results[1]]);
    body.outputs.push(own_step);

    let options = WhileOptions {
        cond_subgraph_index: d.add_subgraph(condition),
        body_subgraph_index: d.add_subgraph(body),
    };
    // Some loops start at their limit, and never run.
    let counter = d.integers("counter", Int32, &[1], 0, limit.into());
    let outputs = [d.output_of(Int32), d.output(), d.output()];
    d.apply_with(options, &[counter, total, step], &outputs);
}

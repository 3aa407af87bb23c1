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
    let count = if d.op == BuiltinOp::If { 2 } else { 3 };
    let kinds = ["passed_through", "same_shape", "same_shape", "other_shapes"];
    let is_text = d.form.main == String;
    let kind = d.option("body", if is_text { &kinds[..1] } else { &kinds });
    let branches =
        Vec::from_iter([BuiltinOp::Add, BuiltinOp::Mul, BuiltinOp::Sub][..count].iter().map(|op| {
            let mut branch = subgraph_of(*op, d.form.main, &shape);
            match kind {
                "other_shapes" if *op == BuiltinOp::Mul && !shape.is_empty() => {
                    branch.ops[0].code = BuiltinOp::Concatenation;
                    branch.ops[0].set_options(ConcatenationOptions::default());
                    branch.tensors[2].shape[0] *= 2;
                }
                "passed_through" if *op == BuiltinOp::Mul || is_text => {
                    branch.ops.clear();
                    branch.outputs = vec![branch.inputs[usize::from(*op == BuiltinOp::Mul)]];
                }
                _ => {}
            }
            d.add_subgraph(branch)
        }));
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

/// Adds `step` to `total`, appends it, or swaps the two, until a counter has reached a limit.
pub fn while_loop(d: &mut Draw) {
    if d.form.main == String {
        d.never(Size::Resized);
    }
    let (shape, [total, step]) = operands(d);
    let (main, limit) = (d.form.main, d.option("limit", &[4, 3, 5]));
    let kinds = ["same_shape", "swapped", "same_shape", "growing", "growing"];
    let kind = d.option(
        "body",
        match main {
            String => &["copied", "copied", "passed_through"],
            _ if shape.is_empty() => &kinds[..3],
            _ => &kinds,
        },
    );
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
    let next = body.add_output(GraphTensor::new("next", Int32, &[1]));
    body.add_op(op_with_options(BuiltinOp::Add), [counter, one], [next]);
    if kind == "swapped" {
        body.outputs.extend([own_step, own_total]);
    } else if kind == "passed_through" {
        body.outputs.extend([own_total, own_step]);
    } else if kind == "copied" {
        let sizes = body.add_tensor(GraphTensor::constant("shape", &[shape.len()], &signed::<i32>(&shape)));
        for value in [own_total, own_step] {
            let copy = body.add_output(GraphTensor::new("copy", main, &shape));
            body.add_op(Op::new(BuiltinOp::Reshape), [value, sizes], [copy]);
        }
    } else {
        let op = match kind {
            "growing" => Op::new(BuiltinOp::Concatenation).with_options(ConcatenationOptions::default()),
            _ => op_with_options(BuiltinOp::Add),
        };
        let new_total = body.add_output(GraphTensor::new("new_total", main, &shape));
        body.add_op(op, [own_total, own_step], [new_total]);
        body.outputs.push(own_step);
    }

    let options = WhileOptions {
        cond_subgraph_index: d.add_subgraph(condition),
        body_subgraph_index: d.add_subgraph(body),
    };
    // Some loops start at their limit, and never run.
    let counter = d.integers("counter", Int32, &[1], 0, limit.into());
    let outputs = [d.output_of(Int32), d.output(), d.output()];
    d.apply_with(options, &[counter, total, step], &outputs);
}

//! Variables and hash tables. None of their ops does anything alone, so each case has all of them.

use super::prelude::*;

/// Each invoke gives what the one before stored in two variables. CALL_ONCE stores their first values.
pub fn variable(d: &mut Draw) {
    d.never(Size::Empty);
    let (shape, mut start) = (d.shape(0..=4), Subgraph::default());
    let is_quantized = d.form.is_quantized;
    let (scale, zero_point) = (0.08, -3);
    let mut ops = Vec::new();
    for name in ["first", "second"] {
        let initial = GraphTensor::new(name, d.form.main, &shape);
        let initial = initial
            .with_data(whole_numbers(&mut d.random, d.form.main, count(&shape)).stored(d.form.main, None));
        let initial = if is_quantized { initial.quantized(scale, zero_point) } else { initial };
        let handle_op = initialize_variable(&mut start, initial);

        let x = d.input(&shape, ANY.leeway(1.0));
        d.rescale(x, d.if_quantized(Scaling::Fixed(scale, zero_point)));
        let (handle, y) =
            (d.tensor("handle", Resource, &[], Contents::Computed, Scaling::None), d.output_like(x));
        ops.push((handle_op, vec![], vec![handle]));
        ops.push((Op::new(BuiltinOp::ReadVariable), vec![handle], vec![y]));
        ops.push((Op::new(BuiltinOp::AssignVariable), vec![handle, x], vec![]));
    }
    call_once(d, start);
    ops.into_iter().for_each(|(op, inputs, outputs)| d.add_op(op, &inputs, &outputs));
}

/// A table from the main type to that of the weights, which CALL_ONCE fills.
pub fn hashtable(d: &mut Draw) {
    let (key_dtype, value_dtype) = (d.form.main, d.form.weights.unwrap_or_default());
    let table_op = Op::new(BuiltinOp::Hashtable).with_options(HashtableOptions {
        table_id: d.option("id", &[0, 1, 7]),
        key_dtype,
        value_dtype,
    });
    let entries = d.option("entries", &[1, 5, 40]);
    let elements = |tensor_type, numbers: Vec<usize>| match tensor_type {
        String => {
            Elements::Strings(numbers.iter().map(|number| format!("word {number}").into_bytes()).collect())
        }
        // The keys differ only above their 32nd bit.
        _ => Elements::integers(numbers.into_iter().map(|number| (number as i64 - 2) << 32 | 5)),
    };
    let mut start = Subgraph::default();
    let columns = [key_dtype, value_dtype].map(|tensor_type| {
        let numbers = d.random.permutation(2 * entries)[..entries].into();
        start.add_tensor(
            GraphTensor::new("column", tensor_type, &[entries])
                .with_data(elements(tensor_type, numbers).stored(tensor_type, None)),
        )
    });
    let handle = start.add_tensor(GraphTensor::new("handle", Resource, &[1]));
    start.add_op(table_op.clone(), [0; 0], [handle]);
    start.add_op(Op::new(BuiltinOp::HashtableImport), [handle, columns[0], columns[1]], []);
    call_once(d, start);

    let shape = d.shape(1..=3);
    d.list_class("shape", &shape);
    let count = count(&shape);
    let keys = d.custom("keys", key_dtype, &shape, move |random| {
        elements(key_dtype, (0..count).map(|_| random.below(2 * entries)).collect())
    });
    let default = d.input_of("default", value_dtype, &[1], ANY);
    let handle = d.tensor("handle", Resource, &[1], Contents::Computed, Scaling::None);
    let (values, size) = (d.output_of(value_dtype), d.output_of(Int64));
    d.add_op(table_op, &[], &[handle]);
    d.add_op(Op::new(BuiltinOp::HashtableFind), &[handle, keys, default], &[values]);
    d.add_op(Op::new(BuiltinOp::HashtableSize), &[handle], &[size]);
}

/// Makes `start` assign a constant to the variable that has the constant's name. Returns that variable's VAR_HANDLE.
pub fn initialize_variable(start: &mut Subgraph, initial: GraphTensor) -> Op {
    let options = VarHandleOptions { shared_name: initial.name.clone(), ..Default::default() };
    let handle_op = Op::new(BuiltinOp::VarHandle).with_options(options);
    let initial = start.add_tensor(initial);
    let handle = start.add_tensor(GraphTensor::new("handle", Resource, &[]));
    start.add_op(handle_op.clone(), [0; 0], [handle]);
    start.add_op(Op::new(BuiltinOp::AssignVariable), [handle, initial], []);
    handle_op
}

/// Adds the op that runs `start` in the first invoke.
pub fn call_once(d: &mut Draw, start: Subgraph) {
    let options = CallOnceOptions { init_subgraph_index: d.add_subgraph(start) };
    d.add_op(Op::new(BuiltinOp::CallOnce).with_options(options), &[], &[]);
}

fn whole_numbers(random: &mut Random, tensor_type: TensorType, count: usize) -> Elements {
    let numbers = (0..count).map(|_| random.whole(0, if tensor_type == Bool { 1 } else { 100 }));
    if is_float(tensor_type) {
        Elements::Reals(numbers.map(|number| number as f64).collect())
    } else {
        Elements::Integers(numbers.collect())
    }
}

//! The models that these tests share.

mod cuts;
mod files;

use bytes::Bytes;

use super::flatbuffer::{Builder, Offset, TableBuilder};
use super::schema::file::{IDENTIFIER, MODEL, OPERATOR, SUBGRAPH};
use super::*;

fn floats(name: &str) -> GraphTensor {
    GraphTensor::new(name, TensorType::Float32, &[1])
}

/// Op 0 makes tensor 2 from the input and large weights. `second`, which is op 1, makes tensor 4 from that
/// and the small weights in tensor 3. Nothing uses tensor 5, and there are three more subgraphs.
fn two_ops(second: Op) -> Graph {
    let mut main = Subgraph::default();
    let x = main.add_input(floats("x"));
    let large = main.add_tensor(GraphTensor::constant("large", &[50_000], &[0xee_u8; 50_000]));
    let sum = main.add_tensor(floats("sum"));
    let small = main.add_tensor(GraphTensor::constant("small", &[3], &[1u8, 2, 3]));
    let y = main.add_output(floats("y"));
    main.add_tensor(floats("scales"));
    main.add_op(Op::new(BuiltinOp::Add), [x, large], [sum]);
    main.add_op(second, [Some(sum), None, Some(small)], [y]);
    let mut graph = Graph::new(main);
    for name in ["first", "second", "third"] {
        let mut callee = Subgraph { name: name.into(), ..Subgraph::default() };
        callee.add_input(floats(name));
        graph.subgraphs.push(callee);
    }
    graph
}

/// Tensor 3 of `two_ops`, with blockwise scales in tensor 5 and with sparsity.
fn compressed_weights() -> GraphTensor {
    let dimension = DimensionMetadata {
        format: DimensionType::SparseCsr,
        array_segments: Uint16Vector { values: vec![0, 300, 301] }.into(),
        array_indices: Uint8Vector { values: vec![4, 5, 6] }.into(),
        ..Default::default()
    };
    let sparsity =
        SparsityParameters { traversal_order: vec![1, 0], block_map: vec![0], dim_metadata: vec![dimension] };
    let weights = GraphTensor::new("small", TensorType::Int4, &[6]).with_data(vec![1, 2, 3]);
    GraphTensor { sparsity: Some(Box::new(sparsity)), ..weights.quantized_blockwise(32, 5) }
}

/// Sets fields of a table by hand, to make what a `Graph` cannot express.
type Fields<'a> = &'a dyn Fn(&mut TableBuilder);

fn table(builder: &mut Builder, fields: Fields) -> Offset {
    let mut table = builder.table();
    fields(&mut table);
    table.finish()
}

fn set_child(parent: &mut TableBuilder, slot: usize, fields: Fields) {
    let child = table(parent.builder, fields);
    parent.set_offset(slot, child);
}

fn set_options(op: &mut TableBuilder, tag: u8, fields: Fields) {
    op.set_scalar(OPERATOR.builtin_options.number - 1, tag);
    set_child(op, OPERATOR.builtin_options.number, fields);
}

/// A file in which op 1 reads tensor 1, and both have the given fields. It has two more subgraphs.
fn handmade(op_fields: Fields, tensor_fields: Fields) -> Bytes {
    let mut builder = Builder::default();
    let blank = table(&mut builder, &|_| {});
    let tensor = table(&mut builder, tensor_fields);
    let op = table(&mut builder, &|op| {
        op.set(OPERATOR.inputs, &vec![1]);
        op.set(OPERATOR.outputs, &vec![0]);
        op_fields(op);
    });
    let main = table(&mut builder, &|main| {
        main.set_list(SUBGRAPH.tensors, &[blank, tensor]);
        main.set_list(SUBGRAPH.operators, &[blank, op]);
    });
    let root = table(&mut builder, &|root| {
        root.set_list(MODEL.operator_codes, &[blank]);
        root.set_list(MODEL.subgraphs, &[main, blank, blank]);
    });
    builder.finish(root, IDENTIFIER, 16).unwrap().into()
}

fn file_of(graph: &Graph) -> Bytes {
    graph.write().unwrap().into()
}

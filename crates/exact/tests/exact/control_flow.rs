//! Ops that run other subgraphs.

use tflite_model::*;

use crate::{binary, calling, constant, exact, float, int, scalar};

fn six_and_two() -> [GraphTensor; 2] {
    [constant(&[], &[6f32]), constant(&[], &[2f32])]
}

#[test]
fn a_case_out_of_range_takes_the_last_branch() {
    let options = StablehloCaseOptions { branch_subgraph_indices: [1, 2, 3].map(SubgraphIndex).into() };
    let op = Op::new(BuiltinOp::StablehloCase).with_options(options);
    let graph = Graph::single_op(op, [int(&[])].into_iter().chain(six_and_two()), [float(&[])]);
    let mut case = exact(&calling(graph, [BuiltinOp::Add, BuiltinOp::Sub, BuiltinOp::Mul].map(binary)));
    for (index, expected) in [(0, 8), (1, 4), (2, 12), (3, 12), (-1, 12)] {
        assert_all_equal!(case.run(&[scalar(index)]).unwrap(), [expected]);
    }
}

fn composite(decomposition: i32) -> Graph {
    let op = Op::new(BuiltinOp::StablehloComposite).with_options(StablehloCompositeOptions {
        name: "example.ratio".into(),
        decomposition_subgraph_index: SubgraphIndex(decomposition),
        ..Default::default()
    });
    calling(Graph::single_op(op, six_and_two(), [float(&[])]), [binary(BuiltinOp::Div)])
}

#[test]
fn a_composite_is_its_decomposition() {
    assert_all_equal!(exact(&composite(1)).run(&[]).unwrap(), [3]);
}

#[test]
fn a_composite_that_calls_itself_is_refused() {
    let mut graph = composite(1);
    graph.subgraphs[1].ops[0] = Op { inputs: vec![Some(0), Some(1)], ..graph.main().ops[0].clone() };
    assert_error_matches!(exact(&graph).run(&[]), "subgraphs call each other");
}

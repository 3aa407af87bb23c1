use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::flatbuffer::{File, Slot};
use crate::schema::file::TENSOR;

fn cut_second_op(file: &Bytes) -> Result<Cut, WriteError> {
    Cutter::new(&Graph::read(file).unwrap()).cut(&[1], Expose::Ends)
}

fn second_op_of(graph: &Graph) -> Graph {
    Graph::read(&cut_second_op(&file_of(graph)).unwrap().model).unwrap()
}

#[test]
fn a_cut_keeps_only_its_own_tensors_and_weights() {
    let cut = cut_second_op(&file_of(&two_ops(Op::new(BuiltinOp::Mul)))).unwrap();
    assert_eq!([&cut.inputs, &cut.outputs], [&[2], &[4]]);
    assert!(cut.model.len() < 1000);
    let graph = Graph::read(&cut.model).unwrap();
    assert_eq!(graph.subgraphs.len(), 1);
    assert_eq!(Vec::from_iter(graph.main().tensors.iter().map(|tensor| &tensor.name)), ["sum", "y", "small"]);
    assert_eq!(graph.main().tensors[2].data.as_deref(), Some(&[1, 2, 3][..]));
    assert_eq!(graph.main().ops[0].inputs, [Some(0), None, Some(2)]);
    assert_eq!(graph.signatures[0].inputs, [("tensor_2".into(), 0)]);
}

#[test]
fn known_and_custom_options_are_carried_over() {
    let op = Op::custom("Own", vec![9; 5]).with_options(ReshapeOptions { new_shape: vec![2, -1] });
    let options = second_op_of(&two_ops(op)).main().ops[0].options_json();
    assert_eq!(Value::from(options), json!({ "new_shape": [2, -1], "custom_options_bytes": 5 }));
}

#[test]
fn called_subgraphs_keep_their_numbers() {
    let call = |number| {
        Op::new(BuiltinOp::CallOnce)
            .with_options(CallOnceOptions { init_subgraph_index: SubgraphIndex(number) })
    };
    let names =
        |graph| Vec::from_iter(second_op_of(graph).subgraphs.into_iter().map(|subgraph| subgraph.name));
    let direct = two_ops(call(2));
    assert_eq!(names(&direct), ["", "", "second"]);

    let mut nested = direct.clone();
    let branches = StablehloCaseOptions { branch_subgraph_indices: vec![SubgraphIndex(3), SubgraphIndex(2)] };
    nested.subgraphs[2].add_op(Op::new(BuiltinOp::StablehloCase).with_options(branches), [0], []);
    assert_eq!(names(&nested), ["", "", "second", "third"]);

    let missing = cut_second_op(&file_of(&two_ops(call(4))));
    assert_eq!(missing.err().unwrap().to_string(), "the model is damaged");
}

#[test]
fn quantization_and_sparsity_are_carried_over() {
    let mut graph = two_ops(Op::new(BuiltinOp::Mul));
    graph.main_mut().tensors[3] = compressed_weights();
    let tensors = second_op_of(&graph).main().tensors.clone();
    assert_eq!(tensors[2], compressed_weights().quantized_blockwise(32, 3));
    assert_eq!(tensors[3].name, "scales");
}

#[test]
fn only_the_metadata_that_changes_results_is_kept() {
    let mut graph = two_ops(Op::new(BuiltinOp::Mul));
    let names = ["model_control_dependencies", "reduced_precision_support"];
    graph.metadata = names.map(|name| Metadata { name: name.into(), data: "fp16accfp32".into() }).into();
    assert_eq!(second_op_of(&graph).metadata, graph.metadata[1..]);
}

#[test]
fn what_cannot_be_carried_over_is_refused_by_name() {
    let refusal = |op: Fields, tensor: Fields| {
        let file = handmade(op, tensor);
        let error = cut_second_op(&file).err().unwrap();
        let graph = Graph::read(&file).unwrap();
        assert_eq!(graph.write(), Err(error));
        assert!(graph.extract(&[0], &[], &[]).is_ok(), "the other op is not affected");
        error.to_string()
    };
    let (of_op, of_tensor) = (|op: Fields| refusal(op, &|_| {}), |tensor: Fields| refusal(&|_| {}, tensor));
    assert_eq!(
        of_op(&|op| set_options(op, 200, &|options| set_child(options, 0, &|nested| nested.set_scalar(0, 1)))),
        "op 1 cannot be copied: its options nest a table that is newer than this program"
    );
    assert_eq!(
        of_op(&|op| set_options(op, 17, &|reshape| reshape.set_scalar(0, 1 << 20))),
        "op 1 cannot be copied: its options are damaged"
    );
    assert_eq!(
        of_op(&|op| op.set_scalar(20, 1)),
        "op 1 cannot be copied: its field 20 is newer than this program"
    );
    assert_eq!(
        of_op(&|op| op.set(OPERATOR.intermediates, &vec![-1])),
        "op 1 cannot be copied: it leaves out a tensor that is not an optional input"
    );
    assert_eq!(
        of_tensor(&|tensor| tensor.set(TENSOR.external_buffer, &1)),
        "tensor 1 cannot be copied: its weights are in another file"
    );
    assert_eq!(
        of_tensor(&|tensor| tensor.set(TENSOR.buffer, &7)),
        "tensor 1 cannot be copied: the model is damaged"
    );
    let newer_details: Fields = &|quantization| {
        quantization.set_scalar(4, 9u8);
        set_child(quantization, 5, &|_| {});
    };
    assert_eq!(
        of_tensor(&|tensor| set_child(tensor, TENSOR.quantization.number, newer_details)),
        "tensor 1 cannot be copied: its encoding is newer than this program"
    );
}

#[test]
fn text_in_options_is_carried_over_even_if_it_is_not_utf8() {
    let name = b"name\xff\0";
    let var_handle: Fields = &|options| options.set_bytes(Slot::at(1), &name[..5], 4);
    let cut = cut_second_op(&handmade(&|op| set_options(op, 111, var_handle), &|_| {})).unwrap();
    assert!(memchr::memmem::find(&cut.model, name).is_some());
}

/// Property tests try the same cases on every run.
fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(2026);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

proptest! {
    #![proptest_config(seeded(128))]

    /// Tag 1 is a known kind of options that has grown, and 200 is a new kind.
    #[test]
    fn options_newer_than_this_program_are_carried_over(
        tag in prop::sample::select(&[1u8, 200][..]),
        word in prop_oneof![0..64, any::<i32>()],
        long: i64,
        longs in prop::collection::vec(any::<i64>(), 0..5),
        text in "[a-z]{0,9}",
    ) {
        let fields: Fields = &|options| {
            options.set_scalar(1, 3);
            options.set_scalar(8, word);
            options.set(Slot::at(9), &longs);
            options.set_scalar(10, long);
            options.set(Slot::at(12), &text);
        };
        let cut = cut_second_op(&handmade(&|op| set_options(op, tag, fields), &|_| {}));
        // A number may happen to read as the offset of a table, and then nothing is guessed.
        prop_assume!(cut.is_ok() || word == 0 || word % 4 != 0);
        let model = cut.unwrap().model;
        let file = File::new(&model, None);
        let main = file.root().unwrap().list(MODEL.subgraphs, Some).unwrap()[0];
        let op = main.list(SUBGRAPH.operators, Some).unwrap()[0];
        let options = op.child(OPERATOR.builtin_options.number).unwrap();
        prop_assert_eq!(options.scalar(Slot::at(8)), Some(word));
        prop_assert_eq!(Vec::from_iter(options.scalars::<i64>(Slot::at(9)).unwrap()), longs);
        prop_assert_eq!((options.scalar(Slot::at(10)), options.position(10).unwrap() % 8), (Some(long), 0));
        prop_assert_eq!(options.text(Slot::at(12)), Some(text));

        let graph = Graph::read(&model).unwrap();
        let stride = graph.main().ops[0].options::<Conv2dOptions>().stride_w;
        prop_assert_eq!(stride, if tag == 1 { 3 } else { 0 });
        prop_assert_eq!(graph.subgraphs.len(), 3, "such options may call any subgraph");
    }
}

proptest! {
    #![proptest_config(seeded(2048))]

    #[test]
    fn a_damaged_model_is_cut_or_refused(
        changes in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..4),
    ) {
        let mut graph = two_ops(Op::new(BuiltinOp::Reshape).with_options(ReshapeOptions { new_shape: vec![2, -1] }));
        graph.main_mut().tensors[1].data = Some("less to miss".into());
        graph.main_mut().tensors[3] = compressed_weights();
        let mut file = graph.write().unwrap();
        for (at, byte) in changes {
            *at.get_mut(&mut file) = byte;
        }
        if let Ok(graph) = Graph::read(&file.into()) {
            let cutter = Cutter::new(&graph);
            if let Ok(cut) = cutter.cut(&cutter.checkable_ops(), Expose::All) {
                prop_assert!(Graph::read(&cut.model).is_ok());
            }
        }
    }
}

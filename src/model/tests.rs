use flatbuffers::{FlatBufferBuilder, TableFinishedWIPOffset, WIPOffset};
use proptest::prelude::*;

use super::table::{Buffer, Table};
use super::*;
use crate::seeded;

/// A flatbuffer, written as a tree.
#[derive(Clone)]
enum Node {
    Byte(u8),
    Int(i32),
    Long(i64),
    Bytes(Vec<u8>),
    Ints(Vec<i32>),
    Longs(Vec<i64>),
    Table(Vec<(u16, Node)>),
    Tables(Vec<Node>),
}
use Node::{Byte, Bytes, Int, Ints, Long, Longs, Tables};

fn table<const N: usize>(fields: [(u16, Node); N]) -> Node {
    Node::Table(fields.into())
}

fn write(builder: &mut FlatBufferBuilder, node: &Node) -> WIPOffset<TableFinishedWIPOffset> {
    WIPOffset::new(match node {
        Byte(_) | Int(_) | Long(_) => 0,
        Bytes(items) => builder.create_vector(items).value(),
        Ints(items) => builder.create_vector(items).value(),
        Longs(items) => builder.create_vector(items).value(),
        Tables(items) => {
            let items: Vec<_> = items.iter().map(|item| write(builder, item)).collect();
            builder.create_vector(&items).value()
        }
        Node::Table(fields) => {
            let children: Vec<_> = fields.iter().map(|(_, field)| write(builder, field)).collect();
            let start = builder.start_table();
            for ((slot, field), child) in fields.iter().zip(children) {
                match *field {
                    Byte(value) => builder.push_slot_always(4 + 2 * slot, value),
                    Int(value) => builder.push_slot_always(4 + 2 * slot, value),
                    Long(value) => builder.push_slot_always(4 + 2 * slot, value),
                    _ => builder.push_slot_always(4 + 2 * slot, child),
                }
            }
            builder.end_table(start).value()
        }
    })
}

/// Tensor 0 and large weights make tensor 2, from which op 1 makes tensor 4 with the small weights in 3.
fn model(op_fields: &[(u16, Node)], weight_fields: &[(u16, Node)]) -> Vec<u8> {
    let op = |inputs: [i32; 2], output| vec![(1, Ints(inputs.into())), (2, Ints(vec![output]))];
    let ops = [op([0, 1], 2), [&op([2, 3], 4), op_fields].concat()].map(Node::Table);
    let small = Node::Table([&[(2, Int(2))], weight_fields].concat());
    let tensors = vec![
        table([]),
        table([(2, Int(1))]),
        table([]),
        small,
        table([]),
        table([(3, Bytes("scales".into()))]),
    ];
    let main = table([(0, Tables(tensors)), (1, Ints(vec![0])), (2, Ints(vec![4])), (3, Tables(ops.into()))]);
    let callee =
        |name: &str| table([(0, Tables(vec![table([(3, Bytes(name.into()))])])), (1, Ints(vec![0]))]);
    let buffers =
        vec![table([]), table([(0, Bytes(vec![0xee; 50_000]))]), table([(0, Bytes(vec![1, 2, 3]))])];
    let subgraphs = vec![main, callee("first"), callee("second"), callee("third")];
    let root = table([(1, Tables(vec![table([])])), (4, Tables(buffers)), (2, Tables(subgraphs))]);
    let mut builder = FlatBufferBuilder::new();
    let root = write(&mut builder, &root);
    builder.finish(root, Some("TFL3"));
    builder.finished_data().into()
}

fn second_op(model: &[u8]) -> Result<Cut, String> {
    Cutter::new(model, &Graph::read(model).unwrap()).cut(&[1], Expose::Ends)
}

fn in_main<'a, 'b>(buffer: &'b Buffer<'a>, slot: usize) -> Vec<Table<'a, 'b>> {
    buffer.root().unwrap().list(2, Some).unwrap()[0].list(slot, Some).unwrap()
}

fn child<'a, 'b>(table: Table<'a, 'b>, slot: usize) -> Table<'a, 'b> {
    table.child(slot).unwrap().unwrap()
}

#[test]
fn a_cut_keeps_only_its_own_weights_and_aligns_them() {
    let cut = second_op(&model(&[], &[])).unwrap();
    assert_eq!((cut.inputs, cut.outputs), (vec![2], vec![4]));
    assert!(cut.model.len() < 1000);
    let buffer = Buffer::new(&cut.model);
    let weights = buffer.root().unwrap().list(4, |buffer| buffer.bytes(0)).unwrap();
    assert_eq!(weights, [&[][..], &[1, 2, 3]]);
    assert_eq!((weights[1].as_ptr().addr() - cut.model.as_ptr().addr()) % 16, 0);
    assert_eq!(Graph::read(&cut.model).unwrap().subgraphs.len(), 1);
}

#[test]
fn known_and_custom_options_are_carried_over() {
    let fields = [(3, Byte(17)), (4, table([(0, Ints(vec![2, -1]))])), (5, Bytes(vec![9; 5]))];
    let cut = second_op(&model(&fields, &[])).unwrap();
    let options = serde_json::Value::from(op_options(&cut.model, 0));
    assert_eq!(options, serde_json::json!({ "new_shape": [2, -1], "custom_options_bytes": 5 }));

    let convolution = model(&[(3, Byte(1)), (4, table([(1, Int(2)), (3, Byte(3))]))], &[]);
    let options = op_options(&second_op(&convolution).unwrap().model, 0);
    assert_eq!([&options["padding"], &options["fused_activation_function"]], ["SAME", "RELU6"]);
    assert_eq!([&options["stride_w"], &options["stride_h"], &options["dilation_w_factor"]], [2, 0, 1]);
}

#[test]
fn called_subgraphs_keep_their_numbers() {
    let call_once = [(3, Byte(103)), (4, table([(0, Int(2))]))];
    let graph = Graph::read(&second_op(&model(&call_once, &[])).unwrap().model).unwrap();
    let names: Vec<_> =
        graph.subgraphs[1..].iter().map(|own| own.tensors.first().map(|t| t.name.as_str())).collect();
    assert_eq!(names, [None, Some("second")]);
}

#[test]
fn quantization_and_sparsity_are_carried_over() {
    let blockwise = table([(0, Int(5)), (1, Int(-1)), (2, Int(32))]);
    let quantization = table([(3, Longs(vec![7, -8, 9])), (4, Byte(2)), (5, blockwise), (6, Int(3))]);
    let dimension = table([(4, Byte(3)), (5, table([(0, Bytes(vec![4, 5, 6]))]))]);
    let sparsity = table([(0, Ints(vec![1, 0])), (2, Tables(vec![dimension]))]);
    let cut = second_op(&model(&[], &[(4, quantization), (6, sparsity)])).unwrap();
    let buffer = Buffer::new(&cut.model);
    let tensors = in_main(&buffer, 0);
    let (quantization, sparsity) = (child(tensors[2], 4), child(tensors[2], 6));
    assert_eq!(quantization.vector(3).unwrap(), [7, -8, 9].map(i64::to_le_bytes));
    assert_eq!(quantization.index(6), Some(3));
    assert_eq!(tensors[child(quantization, 5).index(0).unwrap()].text(3).unwrap(), "scales");
    assert_eq!(child(quantization, 5).scalar(1), Some([0xff; 4]));
    assert_eq!(sparsity.integers(0).unwrap(), [1, 0]);
    assert_eq!(child(sparsity.list(2, Some).unwrap()[0], 5).bytes(0).unwrap(), [4, 5, 6]);
}

#[test]
fn what_cannot_be_carried_over_is_refused_by_name() {
    let nested = [(3, Byte(200)), (4, table([(0, table([(0, Int(1))]))]))];
    for (model, want) in [
        (
            model(&nested, &[]),
            "op 1 cannot be copied: its options nest a table that is newer than this program",
        ),
        (model(&[(20, Int(1))], &[]), "op 1 cannot be copied: its field 20 is newer than this program"),
        (model(&[], &[(10, Int(1))]), "tensor 3 cannot be copied: its weights are in another file"),
    ] {
        assert_eq!(second_op(&model).err().as_deref(), Some(want));
    }
}

proptest! {
    #![proptest_config(seeded(128))]

    /// Tag 1 is a known kind of options that has grown, and 200 a new kind.
    #[test]
    fn options_newer_than_this_program_are_carried_over(
        tag in prop::sample::select(&[1u8, 200][..]),
        word in prop_oneof![0..64, any::<i32>()],
        long: i64,
        longs in prop::collection::vec(any::<i64>(), 0..5),
        text in "[a-z]{0,9}",
    ) {
        let options = table([(8, Int(word)), (9, Longs(longs.clone())), (10, Long(long)), (12, Bytes(text.clone().into()))]);
        let cut = second_op(&model(&[(3, Byte(tag)), (4, options)], &[]));
        // A number may happen to read as the offset of a table, and then nothing is guessed.
        prop_assume!(cut.is_ok() || word == 0 || word % 4 != 0);
        let model = cut.unwrap().model;
        let buffer = Buffer::new(&model);
        let options = child(in_main(&buffer, 3)[0], 4);
        prop_assert_eq!(options.scalar(8), Some(word.to_le_bytes()));
        prop_assert_eq!(options.vector(9).unwrap(), Vec::from_iter(longs.iter().map(|long| long.to_le_bytes())));
        prop_assert_eq!((options.scalar(10), options.field(10).unwrap() % 8), (Some(long.to_le_bytes()), 0));
        prop_assert_eq!(options.text(12), Some(text));
        prop_assert_eq!(Graph::read(&model).unwrap().subgraphs.len(), 4);
    }

    #[test]
    fn a_damaged_model_is_cut_or_refused(changes in prop::collection::vec((0..700usize, any::<u8>()), 1..4)) {
        let mut model = model(&[(3, Byte(17)), (4, table([(0, Ints(vec![2, -1]))]))], &[]);
        changes.into_iter().for_each(|(at, byte)| model[at] = byte);
        if let Ok(graph) = Graph::read(&model) {
            let cutter = Cutter::new(&model, &graph);
            if let Ok(cut) = cutter.cut(&cutter.checkable_ops(), Expose::All) {
                prop_assert!(Graph::read(&cut.model).is_ok());
            }
        }
    }
}

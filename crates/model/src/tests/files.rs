use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::*;
use crate::flatbuffer::{File, Slot, Union};
use crate::schema::file::{BUFFER, OPERATOR_CODE, TENSOR};

const PLACEMENTS: [DataPlacement; 2] = [DataPlacement::Inline, DataPlacement::AfterFlatbuffer];

/// A model that uses every field of `Graph` and of its parts.
fn elaborate() -> Graph {
    let mut graph = two_ops(Op {
        intermediates: vec![5],
        mutating_variable_inputs: vec![true, false, false],
        custom_options_format: CustomOptionsFormat::Newer(3),
        ..Op::custom("Own", vec![9; 21]).with_version(4)
    });
    let main = graph.main_mut();
    main.tensors[0].shape_signature = vec![-1];
    main.tensors[1] = GraphTensor::constant("w", &[2], &[1i8, -1]).quantized_per_channel(1, &[0.5, 0.25]);
    main.tensors[2] = floats("state").variable().quantized(0.1, -(1 << 40));
    main.tensors[3] = compressed_weights();
    let element = VariantSubType { shape: vec![2, -1], r#type: TensorType::Int64, has_rank: true };
    main.add_tensor(GraphTensor {
        variant_tensors: vec![element],
        ..GraphTensor::new("list", TensorType::Variant, &[])
    });
    main.add_tensor(GraphTensor::new("future", TensorType::Newer(99), &[0]));
    let pad = StablehloPadOptions { edge_padding_low: vec![i64::MIN, 1], ..Default::default() };
    main.add_op(Op::new(BuiltinOp::StablehloPad).with_options(pad), [4], [6]);
    main.add_op(Op::new(BuiltinOp::Newer(999)).with_options(RandomOptions { seed: -1, seed2: 2 }), [6], [7]);
    graph.signatures.push(Signature::new("other", 2, &graph.subgraphs[2]));
    graph.metadata.push(Metadata { name: "note".into(), data: "text".into() });
    graph
}

#[test]
fn every_field_is_written_and_read_back() {
    for placement in PLACEMENTS {
        let file = elaborate().write_with(placement).unwrap();
        assert_eq!(Graph::read(&file.into()), Ok(elaborate()), "{placement:?}");
    }
}

#[test]
fn every_kind_of_options_is_written_and_read_back() {
    let mut kinds = 0;
    for tag in 0..512 {
        let mut options = BuiltinOptions::None;
        if options.select(tag).is_some() {
            let graph = two_ops(Op::new(BuiltinOp::Add).with_options(options.clone()));
            let read = Graph::read(&file_of(&graph)).unwrap();
            assert_eq!(read.main().ops[1].options::<BuiltinOptions>(), options);
            kinds += 1;
        }
    }
    assert!(kinds >= 149);
}

/// The checks on ARM run this too.
#[test]
fn a_model_has_the_same_bytes_everywhere() {
    let digest = hex::encode(Sha256::digest(file_of(&elaborate())));
    assert_eq!(&digest[..16], "09a350f8b40df95e");
}

#[test]
fn constants_are_aligned_slices_of_the_file_with_spare_bytes_after_them() {
    for placement in PLACEMENTS {
        let file = Bytes::from(elaborate().write_with(placement).unwrap());
        let graph = Graph::read(&file).unwrap();
        for tensor in [1, 3] {
            let data = graph.main().tensors[tensor].data.as_ref().unwrap();
            let start = data.as_ptr().addr() - file.as_ptr().addr();
            assert!(start.is_multiple_of(16) && start + data.len() + 16 <= file.len(), "{placement:?}");
        }
    }
}

#[test]
fn data_can_follow_the_flatbuffer() {
    let bytes = elaborate().write_with(DataPlacement::AfterFlatbuffer).unwrap();
    let file = File::new(&bytes, None);
    let root = file.root().unwrap();
    let inline = root.list(MODEL.buffers, |buffer| buffer.bytes(BUFFER.data)).unwrap();
    assert_eq!(inline.concat(), b"text", "only the metadata stays inside");
    let ops = root.list(MODEL.subgraphs, Some).unwrap()[0].list(SUBGRAPH.operators, Some).unwrap();
    assert_eq!(ops[1].scalar(OPERATOR.large_custom_options_size), Some(21));
    assert!(Graph::read_outline(&bytes[..bytes.len() - 32]).is_err());
}

#[test]
fn op_codes_and_shared_data_are_written_once_and_both_code_fields_are_set() {
    let mut graph = two_ops(Op::new(BuiltinOp::Add));
    graph.main_mut().add_op(Op::new(BuiltinOp::Add).with_version(2), [0], [2]);
    graph.main_mut().add_op(Op::new(BuiltinOp::Gelu), [0], [2]);
    graph.main_mut().add_op(Op::new(BuiltinOp::Mul), [0], [2]);
    let shares_its_data = graph.main().tensors[3].clone();
    graph.main_mut().add_tensor(shares_its_data);
    let bytes = file_of(&graph);
    let file = File::new(&bytes, None);
    let root = file.root().unwrap();
    let codes = root.list(MODEL.operator_codes, |code| {
        let old = code.scalar(OPERATOR_CODE.deprecated_builtin_code)?;
        Some((old, code.scalar(OPERATOR_CODE.builtin_code)?.number(), code.scalar(OPERATOR_CODE.version)?))
    });
    assert_eq!(codes.unwrap(), [(0, 0, 1), (0, 0, 2), (127, 150, 1), (18, 18, 1)]);
    assert_eq!(root.list(MODEL.buffers, Some).unwrap().len(), 3);
}

#[test]
fn enums_print_as_the_schema_spells_them() {
    let codes = [3, 20, 999].map(|code| BuiltinOp::from_number(code).to_string());
    assert_eq!(codes, ["CONV_2D", "RELU_N1_TO_1", "BUILTIN_999"]);
    assert_eq!([1, 7].map(|number| Padding::from_number(number).to_string()), ["VALID", "7"]);
}

#[test]
fn absent_options_and_fields_have_the_schemas_defaults() {
    let file = handmade(&|op| set_options(op, 1, &|conv| conv.set_scalar(1, 2)), &|_| {});
    let ops = Graph::read(&file).unwrap().main().ops.clone();
    let conv: Conv2dOptions = ops[1].options();
    assert_eq!((conv.stride_w, conv.stride_h, conv.dilation_w_factor), (2, 0, 1));
    assert!(ops[0].options::<AddOptions>().pot_scale_int16);
    assert_eq!(ops[1].builtin_options.get::<AddOptions>(), None);
}

#[test]
fn options_keep_their_form_in_results_files() {
    fn shown(options: impl OptionsTable) -> Value {
        Op::new(BuiltinOp::Add).with_options(options).options_json().into()
    }
    let dense = FullyConnectedOptions {
        fused_activation_function: Activation::Relu6,
        weights_format: WeightsFormat::Shuffled4x16Int8,
        quant_spec: Some(vec![1]),
        ..Default::default()
    };
    let expected = json!({
        "fused_activation_function": "RELU6", "weights_format": 1, "keep_num_dims": false,
        "asymmetric_quantize_inputs": false, "quantized_bias_type": "FLOAT32",
    });
    assert_eq!(shown(dense), expected);
    assert_eq!(shown(SoftmaxOptions { beta: 0.1 }), json!({ "beta": 0.1 }));
    assert_eq!(shown(LshProjectionOptions { r#type: LshProjectionType::Dense }), json!({ "type": 2 }));
    assert_eq!(shown(TransposeConvOptions::default())["padding"], "SAME");
    assert_eq!(shown(ShapeOptions { out_type: TensorType::Newer(99) }), json!({ "out_type": 99 }));
    let composite = StablehloCompositeOptions { composite_attributes: vec![255], ..Default::default() };
    assert_eq!(shown(composite)["composite_attributes"], json!([-1]));
}

#[test]
fn an_outline_describes_a_model_but_is_not_written() {
    let graph = Graph::read_outline(&file_of(&elaborate())).unwrap();
    assert!(graph.main().tensors[1].is_constant() && !graph.main().tensors[0].is_constant());
    assert_eq!(graph.write(), Err(WriteError::Model(Loss::OnlyOutline)));
    assert_eq!(graph.extract(&[0], &[0], &[2]), Err(WriteError::Model(Loss::OnlyOutline)));
}

#[test]
fn a_shape_that_the_format_cannot_hold_is_refused() {
    let mut graph = elaborate();
    graph.main_mut().tensors[0].shape = vec![isize::MAX as usize];
    assert_eq!(graph.write().err(), (usize::BITS > 32).then_some(WriteError::TooLarge));
}

#[test]
fn a_damaged_structure_is_refused() {
    assert_eq!(Graph::read(&"not a model".into()), Err(ReadError::NotTflite));
    let mut graph = elaborate();
    graph.main_mut().ops[0].inputs[0] = Some(99);
    let file = file_of(&graph);
    assert_eq!(Graph::read(&file), Err(ReadError::Damaged { file_size: file.len() }));
    assert!(Graph::read(&handmade(&|op| op.set(OPERATOR.opcode_index, &1), &|_| {})).is_err());
}

#[test]
fn a_detail_with_an_index_out_of_range_is_dropped_and_noted() {
    let mut graph = elaborate();
    graph.signatures[0].outputs[0].1 = 99;
    graph.signatures[1].subgraph = 99;
    graph.main_mut().tensors[3] = compressed_weights().quantized_blockwise(32, 99);
    graph.main_mut().ops[1].intermediates = vec![99];
    let read = Graph::read(&file_of(&graph)).unwrap();
    let (tensor, op) = (&read.main().tensors[3], &read.main().ops[1]);
    assert_eq!((read.signatures.len(), read.signatures[0].outputs.len()), (1, 0));
    assert!(tensor.quantization.is_none() && op.intermediates.is_empty());
    assert_eq!([read.loss, tensor.loss, op.loss], [Some(Loss::Damaged); 3]);
}

#[test]
fn repeated_offsets_cannot_make_a_small_file_enormous() {
    let one_tensor_many_times = |fields: Fields| {
        let mut builder = Builder::default();
        let tensor = table(&mut builder, fields);
        let main = table(&mut builder, &|main| main.set_list(SUBGRAPH.tensors, &[tensor; 1000]));
        let root = table(&mut builder, &|root| root.set_list(MODEL.subgraphs, &[main]));
        Graph::read(&builder.finish(root, IDENTIFIER, 16).unwrap().into())
    };
    assert!(one_tensor_many_times(&|tensor| tensor.set(TENSOR.shape, &vec![1; 1000])).is_err());

    let scales: Fields = &|quantization| quantization.set(Slot::at(2), &vec![1f32; 1000]);
    let graph =
        one_tensor_many_times(&|tensor| set_child(tensor, TENSOR.quantization.number, scales)).unwrap();
    let kept = graph.main().tensors.iter().filter(|tensor| tensor.loss.is_none()).count();
    assert!((1..100).contains(&kept), "{kept}");
}

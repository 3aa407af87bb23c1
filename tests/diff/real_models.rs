//! What real models have and single ops do not: signatures, state, choices, and inputs that must be just so.

use serde_json::json;
use tflite_model::BuiltinOp::*;
use tflite_model::*;

use crate::common::{Finished, Run, events, repository, runner};
use crate::diff::net::{Net, floats, subgraph};
use crate::diff::{Folder, float_chain, message};

const XNNPACK: &str = "diff m.tflite --kernels=xnnpack";

fn folder(model: &[u8]) -> Folder {
    let folder = Folder::with(&float_chain(1));
    folder.write("m.tflite", model);
    folder
}

fn diff(model: &[u8], flags: &str) -> Finished {
    folder(model).runner(format!("{XNNPACK} {flags}").trim_end()).jsonl()
}

fn with_signatures(keys: [&str; 2], second_is_faulty: bool) -> Vec<u8> {
    let subgraphs = vec![subgraph(false), subgraph(second_is_faulty)];
    let signatures = (0..2).map(|at| Signature::new(keys[at], at, &subgraphs[at])).collect();
    Graph { subgraphs, signatures, metadata: Vec::new(), loss: None }.write().unwrap()
}

#[test]
fn every_signature_runs_unless_one_is_picked() {
    let model = with_signatures(["prefill", "decode"], true);
    let run = diff(&model, "--trials=1").expect(1);
    assert_eq!(run.column("name"), ["m_seed=1", "m_signature=decode,seed=1"]);
    assert_eq!(run.column("outcome"), ["pass", "mismatch"]);
    assert_eq!(run.cases()[0]["delegation"]["ops"], 1);
    diff(&model, "--signature=prefill").expect(0);
    assert_eq!(diff(&model, "--signature=decode --trials=1").expect(1).column("suite"), ["m.decode"]);
    diff(&model, "--signature=decoder").expect_refusal("did you mean");
    diff(&model, "--accelerator=cpu --kernels=builtin").expect(2);
}

#[test]
fn a_default_signature_that_comes_second_runs_and_is_recorded() {
    let folder = folder(&with_signatures(["other", "serving_default"], false));
    for side in ["--kernels=xnnpack", "--accelerator=cpu", "--baseline_kernels=exact"] {
        assert_eq!(
            folder.runner("diff m.tflite --trials=1").arg(side).jsonl().expect(0).column("verdict"),
            ["ok"; 2]
        );
    }
    folder.runner("record m.tflite --output=r.zip").run().expect(0);
    assert_eq!(folder.runner("r.zip").jsonl().expect(0).cases().len(), 2);
}

/// Gives the faulty product of the input of the invoke before.
fn streaming() -> Vec<u8> {
    let mut net = Net::default();
    let x = net.input(floats(&[1, 4, 4, 3]));
    let named = VarHandleOptions { shared_name: "state".into(), ..Default::default() };
    let handle_of = |net: &mut Net| {
        net.op(
            Op::new(VarHandle).with_options(named.clone()),
            &[],
            GraphTensor::new("", TensorType::Resource, &[]),
        )
    };
    let options = CallOnceOptions { init_subgraph_index: SubgraphIndex(1) };
    net.0.add_op(Op::new(CallOnce).with_options(options), [0; 0], []);
    let handle = handle_of(&mut net);
    let before = net.op(ReadVariable, &[handle], floats(&[1, 4, 4, 3]));
    let y = net.transposed_square(before);
    net.0.add_op(Op::new(AssignVariable), [handle, x], []);

    let mut start = Net::default();
    let (handle, zeros) = (handle_of(&mut start), start.constant(&[1, 4, 4, 3], &[0f32; 48]));
    start.0.add_op(Op::new(AssignVariable), [handle, zeros], []);
    let mut graph = Graph::new(net.ending_in(&[y]));
    graph.subgraphs.push(start.0);
    graph.write().unwrap()
}

#[test]
fn a_model_with_state_is_invoked_several_times() {
    let case = diff(&streaming(), "--trials=1 --localize").expect(1).cases().remove(0);
    assert!(message(&case).contains("invoke 2, ") && !message(&case).contains("invoke 1, "), "{case}");
    assert_eq!(case["localized"]["op"], "BATCH_MATMUL");
    diff(&streaming(), "--invokes=1").expect(0);
}

fn ending_in_elu(is_faulty: bool) -> Vec<u8> {
    let mut net = Net(subgraph(is_faulty));
    let last = net.0.outputs[0];
    let y = net.op(Elu, &[last], net.0.tensors[last].clone());
    net.build(&[y])
}

#[test]
fn where_the_reference_kernels_lack_an_op_the_next_best_side_stands_in() {
    let folder = folder(&ending_in_elu(false));
    for (line, stand_in) in
        [(XNNPACK, "builtin"), ("diff m.tflite", "exact"), ("record m.tflite --output=r.zip", "builtin")]
    {
        let run = folder.runner(line).jsonl().expect(0);
        assert_eq!(
            (&run.cases()[0]["verdict"], &run.cases()[0]["stand_in"]),
            (&json!("ok"), &json!(stand_in))
        );
        assert!(events(&run.stdout, "note")[0]["text"].as_str().unwrap().contains(stand_in));
    }
    folder.runner("r.zip").run().expect(0);
    assert_eq!(
        folder.runner("diff m.tflite --baseline_kernels=reference").jsonl().column("verdict")[0],
        "skipped"
    );
    let case = diff(&ending_in_elu(true), "--localize").expect(1).cases().remove(0);
    assert_eq!(case["localized"]["ops"], json!([0, 1]));
}

/// Floats that XNNPACK and the reference kernels round differently, and then a choice.
fn choosing(choice: BuiltinOp) -> Vec<u8> {
    let mut net = Net::default();
    let x = net.input(floats(&[1, 64]));
    let scores = net.dense(x, 64, 8000);
    let integers = |shape| GraphTensor::new("", TensorType::Int32, shape);
    if choice == Cast {
        let factor = net.constant(&[1], &[20_000f32]);
        let scaled = net.op(Mul, &[scores, factor], floats(&[1, 8000]));
        let y = net.op(Cast, &[scaled], integers(&[1, 8000]));
        return net.build(&[y]);
    }
    let k = net.constant(&[], &[3000]);
    let results = [net.tensor(floats(&[1, 3000])), net.tensor(integers(&[1, 3000]))];
    net.0.add_op(Op::new(TopKV2), [scores, k], results);
    net.build(&results[1..])
}

#[test]
fn an_integer_that_comes_from_floats_is_judged_by_what_the_floats_allow() {
    for choice in [Cast, TopKV2] {
        let folder = folder(&choosing(choice));
        let with = |fault: &str| {
            folder.runner("diff m.tflite --trials=2").args(crate::test_delegate::flags(fault)).jsonl()
        };
        let rounded = with("fault:scaled;op:FULLY_CONNECTED;by:0.000001").expect(0);
        let other_kernels = folder.runner(XNNPACK).jsonl().expect(0);
        assert!(
            [rounded, other_kernels]
                .iter()
                .flat_map(Finished::cases)
                .any(|case| case["choices_differ"] == true)
        );
        with("fault:wrong;op:FULLY_CONNECTED;by:0.01").expect(1);
    }
    let cast = Cast.number();
    folder(&choosing(Cast))
        .runner("diff m.tflite")
        .args(crate::test_delegate::flags(&format!("fault:wrong;op:{cast}")))
        .run()
        .expect(1);
}

#[test]
fn a_bad_fusion_before_a_choice_stays_red() {
    let mut net = Net(subgraph(true));
    let (product, axis) = (net.0.outputs[0], net.constant(&[], &[3]));
    let options = ArgMaxOptions { output_type: TensorType::Int32 };
    let y = net.op(
        Op::new(ArgMax).with_options(options),
        &[product, axis],
        GraphTensor::new("", TensorType::Int32, &[1, 3, 4]),
    );
    assert_eq!(diff(&net.build(&[y]), "").expect(1).column("outcome"), ["mismatch"; 5]);
}

#[test]
fn an_error_in_a_tensor_that_is_too_small_to_matter_is_no_fault() {
    let with_scale = |scale: f32| {
        let bytes = |scale| GraphTensor::new("", TensorType::Uint8, &[256]).quantized(scale, 128);
        let mut net = Net::default();
        let (state, gate) = (net.input(bytes(0.05)), net.input(bytes(0.004)));
        let product = net.op(Mul, &[state, gate], bytes(scale));
        let y = net.op(Add, &[product, state], bytes(0.02));
        folder(&net.build(&[y]))
            .runner("diff m.tflite")
            .args(crate::test_delegate::flags("fault:wrong;op:MUL"))
            .run()
            .status
    };
    assert_eq!([with_scale(1e-6), with_scale(0.01)], [0, 1]);
}

#[test]
fn a_dynamic_axis_gets_a_length_that_works() {
    let with_window = |width: usize| {
        let mut net = Net::default();
        let x = net.input(GraphTensor { shape_signature: vec![-1, 1, -1, 1], ..floats(&[1, 1, 1, 1]) });
        let (filter, bias) =
            (net.constant(&[1, 1, width, 1], &vec![0.01f32; width]), net.constant(&[1], &[0f32]));
        let options =
            Conv2dOptions { padding: Padding::Valid, stride_w: 1, stride_h: 1, ..Default::default() };
        let y = net.op(Op::new(Conv2d).with_options(options), &[x, filter, bias], floats(&[1, 1, 1, 1]));
        diff(&net.build(&[y]), "--trials=1")
    };
    let run = with_window(400).expect(0);
    assert!(
        events(&run.stdout, "run_end")[0]["warnings"][0].as_str().unwrap().contains("1x1x512x1"),
        "{run:?}"
    );
    assert!(with_window(20_000).expect(3).column("message")[0].contains("--input_shape=t0=N,1,N,1"));
}

#[test]
fn an_op_that_takes_only_positive_values_gets_them() {
    for is_behind_another_op in [false, true] {
        let words = || GraphTensor::new("", TensorType::Int16, &[64]).quantized(0.001, 0);
        let mut net = Net::default();
        let mut x = net.input(words());
        if is_behind_another_op {
            x = net.op(Op::new(Add).with_version(3), &[x, x], words());
        }
        let y = net.op(Op::new(Rsqrt).with_version(3), &[x], words());
        assert_eq!(
            folder(&net.build(&[y])).runner("diff m.tflite").jsonl().expect(0).column("verdict"),
            ["ok"; 5]
        );
    }
}

#[test]
fn edge_values_find_an_accumulator_that_overflows() {
    const DEPTH: usize = 600;
    let mut net = Net::default();
    let x = net.input(GraphTensor::new("", TensorType::Int16, &[1, DEPTH]).quantized(1e-4, 0));
    let weights = net.tensor(GraphTensor::constant("", &[1, DEPTH], &[127i8; DEPTH]).quantized(1e-2, 0));
    let y = net.tensor(GraphTensor::new("", TensorType::Int16, &[1, 1]).quantized(0.1, 0));
    net.0.add_op(
        Op::new(FullyConnected).with_version(7).with_options(FullyConnectedOptions::default()),
        [Some(x), Some(weights), None],
        [y],
    );
    let folder = folder(&net.build(&[y]));
    folder.runner("diff m.tflite --baseline_kernels=exact --trials=50").jsonl().expect(0);
    let run = folder.runner("diff m.tflite --baseline_kernels=exact --edge_values").jsonl().expect(1);
    let red = run.cases().into_iter().find(|case| case["verdict"] == "failed").unwrap();
    assert!(red["name"].as_str().unwrap().contains("values=one_sign"), "{red}");
}

#[test]
fn a_fault_of_the_reference_side_is_red_and_printed_once_with_a_count() {
    let suites = ["pad", "reshape", "relu6"].map(|name| repository(&format!("testdata/{name}.zip")));
    let faulty = crate::test_delegate::flags("fault:wrong;op:QUANTIZE")
        .map(|flag| flag.replacen("--", "--baseline_", 1));
    let text = runner().arg("diff").args(suites).args(faulty).arg("--format=pretty").run().expect(1).stdout;
    assert_eq!(text.matches("WRONG   ").count(), 1, "{text}");
    assert!(
        text.contains("WRONG   QUANTIZE (") && text.contains("mismatch on the reference side in 6 cases"),
        "{text}"
    );
}

#[test]
fn last_weeks_delegate_is_the_baseline_for_todays() {
    let folder = Folder::with(&float_chain(3));
    let last_week = crate::test_delegate::fusing("none").map(|flag| flag.replacen("--", "--baseline_", 1));
    let today = |options| {
        folder.runner("diff m.tflite").args(&last_week).args(crate::test_delegate::flags(options)).jsonl()
    };
    let start = &events(&today("").expect(0).stdout, "run_start")[0];
    assert_eq!(start["baseline_side"]["delegate"], "libfusing_delegate.so");
    assert_eq!(today("fault:wrong").expect(1).column("wrong_side"), ["tested"; 5]);
    let alone =
        folder.runner("diff m.tflite").args(crate::test_delegate::flags("fault:wrong")).jsonl().expect(1);
    assert!(events(&alone.stdout, "run_start")[0]["baseline_side"]["delegate"].is_null());
}

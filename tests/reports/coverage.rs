//! `runner coverage`, on the real library.

use serde_json::{Value, json};

use crate::common::model::{Model, one_op, ops, tensor, types};
use crate::common::{Run, Suite, invoke};
use crate::reports::{Lab, assert_has};

fn suite() -> Suite {
    let model =
        |op, input, output| one_op(op, &[tensor("x", input, &[1]), tensor("y", output, &[1])]).build();
    let steps = invoke(&[("x", "1")], &[("y", "1")]);
    const HASHTABLE: i32 = 136;
    Suite::new()
        .passing("float")
        .case("int", &model(ops::NEG, types::I32, types::I32), &steps)
        .case("quantize", &model(ops::QUANTIZE, types::F32, types::I8), &steps)
        .case("table", &model(HASHTABLE, types::I32, types::I32), &steps)
        .case("custom", &model(ops::CUSTOM, types::F32, types::F32), &steps)
}

#[test]
fn the_suites_ops_are_set_against_the_runtimes() {
    let lab = Lab::with(&suite());
    let found: Value =
        serde_json::from_str(&lab.run("coverage op.zip --format=json --kernels=reference", 0)).unwrap();
    let ops = &found["ops"];
    assert_eq!([&ops["NEG"]["cases"], &ops["NEG"]["types"]], [&json!(2), &json!(["float32", "int32"])]);
    assert_eq!(ops["QUANTIZE"]["types"], json!(["float32->int8"]));
    assert_eq!(ops["QUANTIZE"]["unreached_versions"][0], 2);
    assert_eq!(found["custom_ops"]["NoSuchOp"]["cases"], 1);
    // The reference kernels have no hash tables, and BROADCAST_TO starts at version 2.
    assert_eq!(ops["HASHTABLE"]["unsupported_versions"], json!([1]));
    assert_eq!([&ops["BROADCAST_TO"]["cases"], &ops["BROADCAST_TO"]["unreached_versions"][0]], [0, 2]);
    assert_eq!(ops.get("DELEGATE"), None);

    let text = lab.run("coverage op.zip", 0);
    assert_has(&text, "In the runtime, and reached by no case:\n  ABS ADD ADD_N ");
    assert_has(&text, "5 cases: 3 of ");
    assert!(!text.contains("not in the runtime"), "{text}");
}

#[test]
fn an_unreadable_case_is_named_and_the_rest_count() {
    let lab = Lab::with(&suite().case("broken", b"no model", ""));
    lab.runner("coverage op.zip --runtime=absent.so").run().expect_refusal("--probe=false");
    let text = lab.run("coverage op.zip --runtime=absent.so --probe=false", 3);
    assert_has(&text, "Left out 1 case that cannot be read:\n  broken: ");
    assert_has(&text, "5 cases: 3 builtin ops");
}

#[test]
fn a_models_ops_are_listed() {
    let floats = ["x", "a", "b", "y"].map(|name| tensor(name, types::F32, &[2])).into();
    let chain =
        [ops::NEG, ops::EXP, ops::QUANTIZE].into_iter().zip(0..).map(|(op, at)| (op, vec![at], vec![at + 1]));
    let model = Model {
        tensors: floats,
        ops: chain.collect(),
        inputs: vec![0],
        outputs: vec![3],
        ..Model::default()
    };
    let lab = Lab::of(&[]);
    std::fs::write(lab.path("m.tflite"), model.build()).unwrap();
    assert_has(&lab.run("coverage m.tflite", 0), "1 model: 3 ops of 3 kinds");
    let found: Value = serde_json::from_str(&lab.run("coverage m.tflite --format=json", 0)).unwrap();
    assert_eq!(found["model_ops"][0], json!({"op": "EXP", "version": 1, "types": "float32", "count": 1}));
}

#[test]
fn other_models_results_are_refused_with_the_command_that_tests_the_model() {
    let lab = Lab::of(&["neg"]);
    std::fs::write(lab.path("m.tflite"), crate::common::model::neg()).unwrap();
    lab.run("op.zip --results=r.jsonl", 0);
    let results = lab.read("r.jsonl");
    lab.runner("coverage m.tflite --results=r.jsonl").run().expect_refusal("`runner MODEL`");
    assert_eq!(lab.read("r.jsonl"), results);
    lab.run("m.tflite", 0);
}

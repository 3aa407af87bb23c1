//! `runner coverage`, on the real library.

use serde_json::{Value, json};

use crate::common::model::{Model, one_op, ops, tensor, types};
use crate::common::{Run, Suite, invoke};
use crate::{Lab, assert_has};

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
fn a_models_ops_are_set_against_a_devices_results() {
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
    let exp = one_op(ops::EXP, &model.tensors[2..]).build();
    let lab =
        Lab::with(&Suite::new().passing("neg").case("exp", &exp, &invoke(&[("b", "0,0")], &[("y", "5,5")])));
    std::fs::write(lab.path("m.tflite"), model.build()).unwrap();
    std::fs::write(lab.path("neg.tflite"), crate::common::model::neg()).unwrap();
    assert_has(&lab.run("coverage m.tflite", 0), "1 model: 3 ops of 3 kinds");

    lab.run("op.zip --results=r.jsonl", 1);
    let text = lab.run("coverage m.tflite --results=r.jsonl", 1);
    for words in ["FAILED 1 of 1 case", "passed 1 case", "NEVER TESTED", "failed first in exp"] {
        assert_has(&text, words);
    }
    let json: Value =
        serde_json::from_str(&lab.run("coverage m.tflite --results=r.jsonl --format=json", 1)).unwrap();
    assert_eq!([&json["model_ops"][0]["op"], &json["model_ops"][0]["failed"]], [&json!("EXP"), &json!(1)]);
    lab.run("coverage neg.tflite --results=r.jsonl", 0);

    lab.run("op.zip --results=r.jsonl --gtest_filter=*neg", 0);
    lab.run("coverage m.tflite --results=r.jsonl", 3);
}

#[test]
fn a_crash_counts_against_its_op_and_older_results_are_refused() {
    let lab = Lab::of(&["neg"]);
    let model = one_op(ops::FLOOR_MOD, &["x", "by", "y"].map(|name| tensor(name, types::I32, &[1]))).build();
    std::fs::write(lab.path("m.tflite"), &model).unwrap();
    Suite::new()
        .case("mod", &model, &invoke(&[("x", "1"), ("by", "1")], &[("y", "0")]))
        .zip(lab.path("op.zip"));
    lab.run(&format!("op.zip --results=r.jsonl {}", crate::delegate::flags("fault:segv").join(" ")), 1);
    assert_has(&lab.run("coverage m.tflite --results=r.jsonl", 1), "FAILED 1 of 1 case");
    let old = crate::common::repository("tests/reports/format-1.jsonl");
    let mut command = crate::common::runner();
    command
        .arg("coverage")
        .arg(lab.path("m.tflite"))
        .arg("--results")
        .arg(old)
        .run()
        .expect_refusal("name no TFLite op");
}

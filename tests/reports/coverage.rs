//! `runner coverage`, on the real library.

use serde_json::{Value, json};

use crate::common::model::{one_op, ops, tensor, types};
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

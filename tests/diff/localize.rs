use serde_json::{Value, json};
use tflite_model::{BuiltinOp, Op, Padding, Pool2dOptions};

use crate::common::Run;
use crate::common::model::{Model, ops};
use crate::diff::net::{Net, floats};
use crate::diff::{Folder, float_chain, int8_chain, message};
use crate::test_delegate;

const RELU: i32 = 19;
const LOCALIZE: &str = "diff m.tflite --trials=1 --localize --save_failures=f.zip";

/// The finding, once its saved case has been seen to fail with the fault and to pass without it.
fn spoil(model: &Model, fault: &str, outcome: &str) -> Value {
    let folder = Folder::with(model);
    let timeout = if outcome == "timeout" { "--timeout=2" } else { "--timeout=30" };
    let case = folder
        .runner(LOCALIZE)
        .arg(timeout)
        .args(test_delegate::flags(fault))
        .jsonl()
        .expect(1)
        .cases()
        .remove(0);
    assert_eq!((&case["outcome"], &case["saved"]["reproduces"]), (&json!(outcome), &json!(true)), "{case}");
    let replayed = folder.runner("f.zip").arg(timeout).args(test_delegate::flags(fault)).jsonl().expect(1);
    assert_eq!(replayed.column("outcome"), [outcome]);
    folder.runner("f.zip").run().expect(0);
    case
}

#[test]
fn a_division_by_zero_deep_in_a_model_ends_as_a_tiny_case() {
    let mut model = float_chain(60);
    model.ops[29] = (RELU, vec![29], vec![30]);
    model.ops[30] = (ops::DIV, vec![29, 30], vec![31]);
    let folder = Folder::with(&model);
    let case = &folder.runner(LOCALIZE).arg("--kernels=xnnpack").jsonl().expect(1).cases()[0];
    let found = &case["localized"];
    assert_eq!((&found["op"], &found["index"], &found["alone"]), (&json!("DIV"), &json!(30), &json!(true)));
    assert_eq!(found["outputs"], json!([{ "tensor": 31, "name": "t31", "type": "float32", "shape": [512] }]));
    let differs: Vec<bool> =
        found["growth"].as_array().unwrap().iter().map(|op| op["differs"] == true).collect();
    assert_eq!(differs, [[false; 30], [true; 30]].concat());
    assert!(folder.read("m.tflite").len() > 100_000 && folder.entry("f.zip", ".bin").len() < 4096);
    // The reference kernel is the wrong one: it clamps infinity to the largest float.
    folder.runner("f.zip --kernels=reference").run().expect(1);
    folder.runner("f.zip --kernels=xnnpack").run().expect(0);
}

#[test]
fn wrong_values_crashes_hangs_and_refusals_are_traced_to_their_op() {
    let faults = [
        ("wrong", "mismatch"),
        ("unwritten", "mismatch"),
        ("segv", "crash"),
        ("refuse", "error"),
        ("hang", "timeout"),
    ];
    std::thread::scope(|scope| {
        for (op, (fault, outcome)) in faults.into_iter().enumerate() {
            scope.spawn(move || {
                let case = spoil(&float_chain(6), &format!("fault:{fault};tensor:t{}", op + 1), outcome);
                assert_eq!(case["localized"]["ops"], json!([op]), "{case}");
            });
        }
    });
}

#[test]
fn a_fault_that_needs_a_neighbour_is_saved_with_it() {
    for (fault, outcome) in [("wrong", "mismatch"), ("abort", "crash")] {
        let case = spoil(&float_chain(120), &format!("fault:{fault};after_tensor:t77"), outcome);
        let found = &case["localized"];
        assert_eq!(
            (&found["ops"], &found["index"], &found["alone"]),
            (&json!([76, 77]), &json!(77), &json!(false))
        );
        assert!(found["model_lengths"].as_f64().unwrap() < 30.0, "{}", found["model_lengths"]);
    }
}

#[test]
fn a_branch_that_only_runs_in_between_is_left_out() {
    let mut model = float_chain(6);
    // Op 2 is a dead end, and op 3 reads op 1.
    model.ops[3].1[0] = 2;
    model.outputs.push(3);
    assert_eq!(
        spoil(&model, "fault:wrong;tensor:t4;after_tensor:t2", "mismatch")["localized"]["ops"],
        json!([1, 3])
    );
}

#[test]
fn a_fault_that_needs_every_op_names_them_all() {
    assert_eq!(
        spoil(&float_chain(2), "fault:wrong;after_tensor:t1", "mismatch")["localized"]["ops"],
        json!([0, 1])
    );
}

#[test]
fn it_says_when_only_the_whole_model_fails() {
    let once = test_delegate::flags("fault:wrong;counter:count");
    let case = Folder::with(&float_chain(2)).runner(LOCALIZE).args(once).jsonl().expect(1).cases().remove(0);
    assert_eq!(case["localized"]["whole_model"], true);
    assert!(message(&case).contains("only the whole model fails"));
}

/// Each op doubles its input, and so any error in it.
fn amplifying_int8_chain() -> Model {
    let mut model = int8_chain(8);
    for (step, tensor) in model.tensors[..9].iter_mut().enumerate() {
        tensor.quantization = Some((if step == 1 { 0.2 } else { 0.1 }, 0));
    }
    model.ops[2..].iter_mut().for_each(|op| op.1[1] = op.1[0]);
    model
}

#[test]
fn a_quantized_model_is_judged_op_by_op() {
    let folder = Folder::with(&amplifying_int8_chain());
    let case = &folder.runner("diff m.tflite --kernels=xnnpack").jsonl().expect(0).cases()[0];
    assert!(case["max_error_steps"].as_f64() > Some(4.0), "the sides should round halves apart: {case}");
    assert_eq!(case["op_by_op"]["agreeing_ops"], 8);
    folder.runner("diff m.tflite --kernels=xnnpack --min_snr=60").run().expect(1);

    assert_eq!(spoil(&int8_chain(8), "fault:wrong;tensor:t5", "mismatch")["localized"]["ops"], json!([4]));
}

#[test]
fn a_fault_between_quantized_ops_is_not_taken_for_drift() {
    let case = spoil(&int8_chain(8), "fault:wrong;after_tensor:t5", "mismatch");
    assert_eq!(case["localized"]["ops"], json!([4, 5]));

    // Only the first run goes wrong, so nothing shows once tensors are exposed.
    let folder = Folder::with(&int8_chain(3));
    let mut diff = folder.runner("diff m.tflite --trials=1");
    let case =
        &diff.args(test_delegate::flags("fault:wrong;tensor:t2;counter:count")).jsonl().expect(1).cases()[0];
    assert!(message(case).contains("more than drift"), "{case}");
}

#[test]
fn a_mismatch_stands_if_the_model_cannot_run_with_its_tensors_exposed() {
    for second_run in ["refuse", "abort"] {
        // No op is wrong alone. The whole model is wrong the first time, and fails the next.
        let options = format!("fault:wrong;after_tensor:t1;counter:count;then:{second_run}");
        let folder = Folder::with(&int8_chain(3));
        let run =
            folder.runner("diff m.tflite --trials=1").args(test_delegate::flags(&options)).jsonl().expect(1);
        assert_eq!(run.column("outcome"), ["mismatch"]);
        assert!(run.column("message")[0].contains("with every tensor exposed"), "{run:?}");
    }
}

#[test]
fn what_is_cut_out_is_then_shrunk() {
    let case = spoil(&float_chain(6), "fault:wrong;tensor:t3", "mismatch");
    assert!(case["shrunk"]["model"].as_str().unwrap().ends_with("t3: float32 1"), "{case}");
}

/// What `--localize` finds in `model`, with each flag in `faulty` once for the side under test and once for the other.
fn found_on_either_side(model: &[u8], faulty: &[String]) -> [Value; 2] {
    let folder = Folder::with(&float_chain(1));
    folder.write("m.tflite", model);
    let twins = Vec::from_iter(faulty.iter().map(|flag| flag.replacen("--", "--baseline_", 1)));
    [faulty, &twins].map(|flags| folder.runner(LOCALIZE).args(flags).jsonl().expect(1).cases().remove(0))
}

#[test]
fn the_same_op_is_named_whichever_side_is_wrong() {
    for model in [float_chain(8), int8_chain(8)] {
        for (fault, ops) in [
            ("wrong;tensor:t5", json!([4])),
            ("wrong;after_tensor:t4", json!([3, 4])),
            ("segv;tensor:t5", json!([4])),
        ] {
            let [tested, baseline] =
                found_on_either_side(&model.build(), &test_delegate::flags(&format!("fault:{fault}")));
            for case in [&tested, &baseline] {
                assert_eq!(
                    (&case["localized"]["index"], &case["localized"]["ops"]),
                    (&json!(4), &ops),
                    "{fault}: {case}"
                );
            }
            assert!(baseline["wrong_side"] == "baseline" && tested["wrong_side"] != "baseline", "{baseline}");
        }
    }
}

#[test]
fn in_a_fused_partition_the_op_whose_result_is_wrong_is_named_and_not_its_reader() {
    let model = Model { outputs: vec![3, 6], ..float_chain(6) };
    for case in found_on_either_side(&model.build(), &test_delegate::fusing("inner")) {
        assert_eq!(
            (&case["localized"]["index"], &case["localized"]["ops"]),
            (&json!(2), &json!([2, 3])),
            "{case}"
        );
    }
}

#[test]
fn an_op_that_is_wrong_only_before_a_certain_reader_is_named_on_either_side() {
    let mut net = Net::default();
    let x = net.input(floats(&[1, 2, 2, 4]));
    let relu = net.op(BuiltinOp::Relu, &[x], floats(&[1, 2, 2, 4]));
    let negative = net.op(BuiltinOp::Neg, &[relu], floats(&[1, 2, 2, 4]));
    let paddings = net.constant(&[4, 2], &[0, 0, 1, 1, 1, 1, 0, 0]);
    let padded = net.op(BuiltinOp::Pad, &[negative, paddings], floats(&[1, 4, 4, 4]));
    let window = Pool2dOptions {
        padding: Padding::Valid,
        stride_w: 2,
        stride_h: 2,
        filter_width: 2,
        filter_height: 2,
        ..Default::default()
    };
    let pooled = net.op(Op::new(BuiltinOp::MaxPool2d).with_options(window), &[padded], floats(&[1, 2, 2, 4]));
    let y = net.op(BuiltinOp::Tanh, &[pooled], floats(&[1, 2, 2, 4]));
    for case in found_on_either_side(&net.build(&[y]), &test_delegate::fusing("fusion")) {
        assert_eq!(
            (&case["localized"]["op"], &case["localized"]["ops"]),
            (&json!("PAD"), &json!([2, 3])),
            "{case}"
        );
    }
}

#[test]
fn a_small_error_is_laid_to_the_op_that_makes_it_and_not_to_one_that_enlarges_it() {
    let mut net = Net::default();
    let x = net.input(floats(&[64]));
    let thousand = net.constant(&[1], &[1000f32]);
    let large = net.op(BuiltinOp::Add, &[x, thousand], floats(&[64]));
    let y = net.op(BuiltinOp::Sub, &[large, thousand], floats(&[64]));
    for case in found_on_either_side(&net.build(&[y]), &test_delegate::flags("fault:scaled;op:ADD;by:0.0001"))
    {
        assert_eq!(case["localized"]["op"], "ADD", "{case}");
    }
}

//! The verdict on a model, and what is said of a failure.

use half::f16;
use serde_json::json;
use tflite_model::*;

use super::{assert_says, folder_with, jumble, run_end};
use crate::common::{Run, Suite};
use crate::diff::net::{Net, floats, subgraph};
use crate::diff::{Folder, float_chain, int8_chain};
use crate::test_delegate::{flags, fusing};

#[test]
fn a_healthy_model_is_green_and_the_verdict_says_what_it_is_about() {
    for model in [float_chain(3), int8_chain(3)] {
        let run =
            Folder::with(&model).runner("m.tflite --format=pretty").args(flags("take:ADD")).run().expect(0);
        assert_says(
            &run,
            &[
                "2.23.0, builtin kernels, delegate libtest",
                "m: right in 3 trials; the delegate took all of it",
            ],
        );
        assert!(!run.stdout.contains("known fault"), "{}", run.stdout);
    }
}

#[test]
fn a_wrong_op_is_named_and_shrunk_once_for_all_trials() {
    let run = Folder::with(&float_chain(6))
        .runner("m.tflite")
        .args(flags("fault:scaled;by:0.0001;tensor:t4"))
        .jsonl()
        .expect(1);
    for case in run.cases() {
        assert_eq!(
            [&case["localized"]["index"], &case["computed_by"], &case["control"]["outcome"]],
            [&json!(3), &json!("delegate"), &json!("pass")]
        );
    }
    let causes = &run_end(&run)["causes"];
    assert_eq!((causes.as_array().unwrap().len(), &causes[0]["severity"]), (1, &json!("wrong")));
    assert!(causes[0]["model"].as_str().unwrap().contains("t4: float32 1"), "{causes}");
    assert!(
        causes[0]["remark"]
            .as_str()
            .unwrap()
            .contains("it is right with --kernels=builtin or --kernels=xnnpack")
    );
}

#[test]
fn every_way_of_failing_names_its_op() {
    let folder = Folder::with(&float_chain(5));
    for (fault, outcome) in
        [("segv", "crash"), ("refuse", "error"), ("overrun", "mismatch"), ("unwritten", "mismatch")]
    {
        let line = "m.tflite --trials=1 --shrink_time=0";
        let case = folder
            .runner(line)
            .args(flags(&format!("fault:{fault};tensor:t5")))
            .jsonl()
            .expect(1)
            .cases()
            .remove(0);
        assert_eq!((&case["outcome"], &case["localized"]["index"]), (&json!(outcome), &json!(4)), "{case}");
    }
}

#[test]
fn an_op_that_is_wrong_only_beside_others_is_red_too() {
    let folder = Folder::with(&float_chain(20));
    for (place, op) in [("after_tensor:t7", 7), ("nth:19;after:ADD", 19)] {
        let run = folder
            .runner("m.tflite --trials=1")
            .args(flags(&format!("fault:scaled;by:0.0001;{place}")))
            .jsonl()
            .expect(1);
        let found = &run.cases()[0]["localized"];
        assert_eq!((&found["index"], &found["alone"]), (&json!(op), &json!(false)), "{found}");
    }
}

#[test]
fn a_wrong_run_counts_even_if_no_later_one_is_wrong() {
    let folder = Folder::with(&int8_chain(3));
    let options = format!("fault:wrong;tensor:t3;counter:{}", folder.path().join("count").display());
    let run = folder.runner("m.tflite --trials=1").args(flags(&options)).jsonl().expect(1);
    assert_eq!(run.column("outcome"), ["mismatch"]);
}

#[test]
fn a_fault_that_only_the_exposed_model_meets_is_not_the_models() {
    let folder = Folder::with(&float_chain(3));
    folder.runner("m.tflite").args(fusing("inner")).run().expect(0);
    folder.runner("m.tflite").args(fusing("inner;gain:1.0001")).run().expect(1);
    for fault in ["wrong", "unwritten", "segv"] {
        // Only the first delegate is healthy, and that one gets the real run.
        let options = flags(&format!("fault:flood;megabytes:0;then:{fault};tensor:t2;counter:{fault}.count"));
        folder.runner("m.tflite --trials=1").args(&options).run().expect(0);
        let run = folder
            .runner("m.tflite --trials=1")
            .args(flags(&format!("fault:{fault};tensor:t2")))
            .jsonl()
            .expect(1);
        assert_eq!(run.cases()[0]["localized"]["index"], 1, "{run:?}");
    }
}

#[test]
fn a_known_fault_is_red_and_named_and_no_other_is() {
    let folder = folder_with(&Graph::new(subgraph(true)).write().unwrap());
    folder.runner("m.tflite").run().expect(0);
    let run = folder.runner("m.tflite --kernels=xnnpack").jsonl().expect(1);
    let end = run_end(&run);
    assert_eq!(
        Vec::from_iter(end["faults"].as_array().unwrap().iter().map(|fault| &fault["id"])),
        ["xnn_transpose_twice"]
    );
    assert_says(&run, &["the known fault xnn_transpose_twice, which no release has fixed", "together: 0, 1"]);
}

#[test]
fn weights_that_are_unpacked_wrongly_are_told_from_the_op_that_reads_them() {
    let mut net = Net::default();
    let x = net.input(floats(&[1, 16]));
    let packed = net.constant(&[4, 16], &Vec::from_iter(jumble(64).into_iter().map(f16::from_f32)));
    let weights = net.op(Op::new(BuiltinOp::Dequantize).with_version(3), &[packed], floats(&[4, 16]));
    let y = net.op(BuiltinOp::FullyConnected, &[x, weights], floats(&[1, 4]));
    let folder = folder_with(&net.build(&[y]));
    for op in ["DEQUANTIZE", "FULLY_CONNECTED"] {
        let run = folder
            .runner("m.tflite --trials=1")
            .args(flags(&format!("fault:scaled;by:0.01;op:{op}")))
            .jsonl()
            .expect(1);
        assert_eq!(run.cases()[0]["localized"]["op"], op);
    }
}

#[test]
fn an_output_that_is_computed_from_constants_is_judged_and_shrunk_with_the_models_own_ops() {
    let mut net = Net::default();
    let x = net.input(floats(&[2]));
    let y = net.op(BuiltinOp::Abs, &[x], floats(&[2]));
    let stored = net.tensor(GraphTensor::constant("", &[2], &[3i8, -7]).quantized(0.5, 1));
    let unpacked = net.op(Op::new(BuiltinOp::Dequantize).with_version(2), &[stored], floats(&[2]));
    let folder = folder_with(&net.build(&[y, unpacked]));
    for command in ["m.tflite", "diff m.tflite"] {
        let case = folder
            .runner(command)
            .args(["--kernels=xnnpack", "--trials=1"])
            .jsonl()
            .expect(1)
            .cases()
            .remove(0);
        assert_eq!(case["localized"]["op"], "DEQUANTIZE");
        assert!(!case["shrunk"]["model"].as_str().unwrap().contains("ADD"), "{case}");
    }
}

#[test]
fn diff_names_the_op_when_both_sides_crash_unless_it_is_told_not_to() {
    let mut net = Net::default();
    let (x, axes) = (net.input(floats(&[5])), net.constant::<i32>(&[0], &[]));
    let negated = net.op(BuiltinOp::Neg, &[x], floats(&[5]));
    let y = net.op(BuiltinOp::ReverseV2, &[negated, axes], floats(&[5]));
    let folder = folder_with(&net.build(&[y]));
    let case = |line| folder.runner(line).jsonl().expect(1).cases().remove(0);
    let found = case("diff m.tflite --trials=1");
    assert_eq!([&found["wrong_side"], &found["localized"]["op"]], ["both", "REVERSE_V2"]);
    assert!(case("diff m.tflite --trials=1 --localize=false")["localized"].is_null());
}

#[test]
fn half_precision_is_judged_by_the_bounds_of_each_op() {
    // The output is what is left when two large numbers cancel, so healthy rounding swamps it.
    let mut net = Net::default();
    let x = net.input(floats(&[1, 64]));
    let hidden = net.dense(x, 64, 64);
    let large = net.constant(&[64], &[512f32; 64]);
    let raised = net.op(
        Op::new(BuiltinOp::Add).with_options(AddOptions::default()),
        &[hidden, large],
        floats(&[1, 64]),
    );
    let y = net.op(
        Op::new(BuiltinOp::Sub).with_options(SubOptions::default()),
        &[raised, large],
        floats(&[1, 64]),
    );
    let folder = folder_with(&net.build(&[y]));
    for command in ["m.tflite --precision=fp16", "diff m.tflite --precision=fp16"] {
        folder.runner(command).args(fusing("none;floats:half")).run().expect(0);
        let run = folder.runner(command).args(flags("fault:dropped;op:FULLY_CONNECTED")).jsonl().expect(1);
        assert!(run.cases().iter().any(|case| case["localized"]["op"] == "FULLY_CONNECTED"), "{run:?}");
    }
}

#[test]
fn a_mean_over_flat_parts_of_a_picture_is_no_false_alarm() {
    let mut net = Net::default();
    let x = net.input(floats(&[1, 128, 128, 1]));
    let options = Pool2dOptions {
        filter_height: 128,
        filter_width: 128,
        stride_h: 1,
        stride_w: 1,
        padding: Padding::Valid,
        ..Default::default()
    };
    let y = net.op(Op::new(BuiltinOp::AveragePool2d).with_options(options), &[x], floats(&[1, 1, 1, 1]));
    let folder = folder_with(&net.build(&[y]));
    folder.runner("m.tflite --input_range=0.1,0.7").run().expect(0);
    folder.runner("m.tflite --input_range=0.1,0.7").args(flags("fault:scaled;by:0.001")).run().expect(1);
}

#[test]
fn what_was_not_tested_is_never_green() {
    let folder = Folder::with(&float_chain(2));
    folder.runner("m.tflite --kernels=exact").run().expect(3);
    folder.runner("m.tflite").args(flags("take:nothing")).run().expect(3);
    Suite::new().passing("a").zip(folder.path().join("s.zip"));
    folder.runner("s.zip --trials=2").run().expect_refusal("--trials is for bare models");
    assert_says(
        &folder.runner("s.zip m.tflite").run().expect(1),
        &["`runner MODEL` judges it in a run of its own"],
    );
}

#[test]
fn two_models_with_one_name_each_have_a_verdict() {
    let folder = Folder::with(&float_chain(1));
    std::fs::create_dir(folder.path().join("other")).unwrap();
    folder.write("other/m.tflite", &float_chain(2).build());
    let run = folder.runner("m.tflite other").args(flags("fault:wrong;tensor:t2")).jsonl().expect(1);
    let models = &run_end(&run)["models"];
    assert_eq!([&models[0]["failed_trials"], &models[1]["failed_trials"]], [0, 3]);
}

#[test]
fn a_crash_on_drawn_inputs_that_the_model_cannot_take_is_not_its_verdict() {
    let mut net = Net::default();
    let x = net.input(GraphTensor { shape_signature: vec![-1], ..floats(&[1]) });
    let (negated, shape) = (net.op(BuiltinOp::Neg, &[x], floats(&[1])), net.constant(&[2], &[-1, 4]));
    let y = net.op(BuiltinOp::Reshape, &[negated, shape], floats(&[1, 4]));
    let folder = folder_with(&net.build(&[y]));
    // Only the first delegate crashes, and that one gets the input that is too short.
    let dying = flags("fault:segv;phase:prepare;op:NEG;counter:count");
    let run = folder.runner("m.tflite --trials=1").args(dying).run().expect(0);
    assert_says(&run, &["the usual inputs do not work"]);
}

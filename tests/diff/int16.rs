//! An int16 output that is 64 steps off is wrong, and one that differs by a table's error is not.

use tflite_model::*;

use crate::common::{Run, Suite, invoke};
use crate::diff::net::Net;
use crate::diff::{Folder, float_chain};
use crate::test_delegate;

fn words(scale: f32) -> GraphTensor {
    GraphTensor::new("", TensorType::Int16, &[512]).quantized(scale, 0)
}

fn folder(model: &[u8]) -> Folder {
    let folder = Folder::with(&float_chain(1));
    folder.write("m.tflite", model);
    folder
}

/// `t0` goes through this many RELUs.
fn relus(count: usize) -> Vec<u8> {
    let mut net = Net::default();
    let x = net.input(words(1.0));
    let y = (0..count).fold(x, |x, _| net.op(Op::new(BuiltinOp::Relu).with_version(3), &[x], words(1.0)));
    net.build(&[y])
}

#[test]
fn diff_and_recordings_allow_four_steps() {
    let fault = test_delegate::flags("fault:wrong;tensor:t1");
    for count in [1, 3] {
        let folder = folder(&relus(count));
        folder.runner("record m.tflite --output=r.zip").run().expect(0);
        for words in ["diff m.tflite --trials=1", "diff r.zip", "r.zip"] {
            folder.runner(words).args(test_delegate::flags("")).run().expect(0);
            assert_eq!(folder.runner(words).args(&fault).jsonl().expect(1).column("outcome"), ["mismatch"]);
            folder.runner(words).args(&fault).arg("--quantized_steps=64").run().expect(0);
            folder.runner(words).args(&fault).arg("--compare=upstream").run().expect(0);
        }
    }
}

#[test]
fn a_stored_case_is_judged_by_the_exact_bounds_too() {
    let folder = folder(&relus(1));
    // Like upstream's values, these are far from what the quantized model computes.
    let steps = invoke(&[("t0", &["1000"; 512].join(","))], &[("t1", &["1100"; 512].join(","))]);
    Suite::new().case("relu", &relus(1), &steps).zip(folder.path().join("s.zip"));
    let spoiled = |words: &str| folder.runner(words).args(test_delegate::flags("fault:wrong")).jsonl();
    folder.runner("s.zip").run().expect(0);
    assert!(spoiled("s.zip").expect(1).column("message")[0].contains("outside their bounds"));
    spoiled("s.zip --compare=upstream").expect(0);
    spoiled("s.zip --quantized_steps=200").expect(0);
    spoiled("diff s.zip --save_failures=f.zip").expect(1);
    spoiled("f.zip").expect(1);
}

#[test]
fn healthy_tables_may_differ_by_more() {
    let mut net = Net::default();
    let x = net.input(words(1.0 / 4096.0));
    let y = net.op(Op::new(BuiltinOp::Tanh).with_version(3), &[x], words(1.0 / 32768.0));
    let folder = folder(&net.build(&[y]));
    folder.runner("record m.tflite --output=r.zip").run().expect(0);
    for words in ["diff m.tflite", "r.zip"] {
        folder.runner(words).run().expect(0);
        folder.runner(words).arg("--quantized_steps=4").run().expect(1);
        folder.runner(words).args(test_delegate::flags("fault:wrong")).run().expect(1);
    }
}

//! Each way in which a delegate goes wrong gets its own outcome.

use crate::common::model::{self, Model, Tensor, ops, tensor, types};
use crate::common::{Suite, invoke};
use crate::delegates::{delegated, three_graphs};

#[test]
fn a_fault_in_one_op_fails_the_cases_that_have_it() {
    for (fault, outcome, phase) in [
        ("wrong", "mismatch", ""),
        ("unwritten", "mismatch", ""),
        ("refuse", "error", "invoke"),
        ("refuse;phase:prepare", "error", "prepare"),
        ("segv", "crash", "invoke"),
        ("abort;phase:prepare", "crash", "prepare"),
        ("exit;status:0", "crash", "invoke"),
    ] {
        let run =
            delegated(&three_graphs(), &format!("op:EXP;fault:{fault}"), &["--ignore_unsupported"]).expect(1);
        assert_eq!(run.column("outcome"), ["pass", outcome, outcome], "{fault}");
        assert_eq!(run.column("phase")[1], phase, "{fault}");
        assert_eq!(
            run.column("message")[1].contains("the test delegate refuses"),
            outcome == "error",
            "{fault}"
        );
    }
}

#[test]
fn a_hang_is_a_timeout() {
    let run = delegated(&Suite::new().passing("neg"), "fault:hang", &["--timeout=1"]).expect(1);
    assert_eq!(run.column("outcome"), ["timeout"]);
}

#[test]
fn a_flake_is_flaky_and_red() {
    let folder = tempfile::tempdir().unwrap();
    let options = format!("fault:wrong;counter:{}", folder.path().join("counter").display());
    let run = delegated(&three_graphs(), &options, &["--retries=1"]).expect(1);
    assert_eq!(run.column("verdict"), ["flaky", "ok", "ok"]);
}

#[test]
fn a_fusion_fault_needs_both_ops() {
    for options in ["op:EXP;after:NEG", "after_tensor:negated", "tensor:negated"] {
        let run = delegated(&three_graphs(), &format!("fault:wrong;{options}"), &[]).expect(1);
        assert_eq!(run.column("outcome"), ["pass", "pass", "mismatch"], "{options}");
    }
}

/// A QUANTIZE and a DEQUANTIZE, around an int8 tensor whose zero stands for zero.
fn round_trip() -> Vec<u8> {
    let quantized = Tensor { quantization: Some((0.1, 0)), ..tensor("q", types::I8, &[2]) };
    let model = Model {
        tensors: vec![tensor("x", types::F32, &[2]), quantized, tensor("y", types::F32, &[2])],
        ops: vec![(ops::QUANTIZE, vec![0], vec![1]), (ops::DEQUANTIZE, vec![1], vec![2])],
        inputs: vec![0],
        outputs: vec![2],
        ..Model::default()
    };
    model.build()
}

#[test]
fn an_unwritten_output_is_red_where_zeros_are_expected() {
    let zeros = invoke(&[("x", "0,0")], &[("y", "0,0")]);
    let resized = format!(
        "reshape {{ input {{ key: \"x\" value: \"1\" }} }}\n{}",
        invoke(&[("x", "0")], &[("y", "0")])
    );
    let suite = Suite::new()
        .case("float", &model::neg(), &zeros)
        .case("resized", &model::neg(), &resized)
        .case("int8", &round_trip(), &zeros);
    delegated(&suite, "", &["--require_delegation"]).expect(0);
    let run = delegated(&suite, "fault:unwritten;op:NEG,QUANTIZE", &[]).expect(1);
    assert_eq!(run.column("outcome"), ["mismatch"; 3]);
    assert!(run.column("message")[0].contains("nothing wrote this output"));
}

#[test]
fn a_wrong_int8_result_is_red() {
    let suite = Suite::new().case("int8", &round_trip(), &invoke(&[("x", "1,2")], &[("y", "1,2")]));
    assert_eq!(delegated(&suite, "fault:wrong;tensor:q", &[]).expect(1).column("outcome"), ["mismatch"]);
}

#[test]
fn shared_state_shows_only_under_concurrency() {
    let suite = Suite::new().passing("neg");
    delegated(&suite, "fault:race", &[]).expect(0);
    delegated(&suite, "", &["--concurrency=4"]).expect(0);
    let run = delegated(&suite, "fault:race", &["--concurrency=4"]).expect(1);
    assert_eq!(run.column("outcome"), ["mismatch"]);
    assert!(run.column("message")[0].contains("of 4 interpreters running at once"));
}

#[test]
fn a_delegate_that_cannot_be_made_stops_the_run() {
    let suite = three_graphs();
    delegated(&suite, "fault:refuse;phase:create", &[]).expect_refusal("the test delegate refuses");
    delegated(&suite, "fault:abort;phase:create", &[]).expect_refusal("last words");
    delegated(&suite, "no_colon", &[]).expect_refusal("is not KEY:VALUE");
    crate::delegates::run(&suite, ["--external_delegate_path=absent.so"]).expect_refusal("absent.so");
    let runtime = format!("--external_delegate_path={}", crate::common::runtime().display());
    crate::delegates::run(&suite, [runtime]).expect_refusal("does not export tflite_plugin_create_delegate");
}

//! `--backend=tflitec`. `.ci/checks/tflitec.sh` runs these with the feature.

use crate::common::{Run, bare_runner, repository};

fn linked() -> std::process::Command {
    let mut command = bare_runner();
    command.arg("--backend=tflitec");
    command
}

#[cfg(not(feature = "tflitec"))]
#[test]
fn a_build_without_it_says_how_to_get_one() {
    linked().arg(repository("testdata/neg.zip")).run().expect_refusal("cargo build --features tflitec");
}

#[cfg(feature = "tflitec")]
mod with_the_feature {
    use serde_json::Value;

    use super::*;
    use crate::common::model::{Model, Tensor, one_op, ops, tensor, types};
    use crate::common::{Finished, Suite, invoke};

    fn run(suite: Suite, flags: &[&str]) -> Finished {
        let folder = tempfile::tempdir().unwrap();
        linked().arg(suite.zip(folder.path().join("made.zip"))).args(flags).jsonl()
    }

    #[track_caller]
    fn assert_ended(case: Value, outcome: &str, words: &str) {
        assert!(case["outcome"] == outcome && case["message"].as_str().unwrap().contains(words), "{case}");
    }

    fn floats(op: i32) -> Vec<u8> {
        one_op(op, &[tensor("x", types::F32, &[2]), tensor("y", types::F32, &[2])]).build()
    }

    fn gather(element_type: u8) -> Vec<u8> {
        let [x, y] = [tensor("x", element_type, &[2]), tensor("y", element_type, &[1])];
        one_op(ops::GATHER, &[x, tensor("at", types::I32, &[1]), y]).build()
    }

    #[test]
    fn testdata_passes() {
        let cases = linked().arg(repository("testdata")).jsonl().expect(0).cases();
        // Two int16 cases show a known fault of the kernel.
        let others =
            Vec::from_iter(cases.iter().filter(|case| case["outcome"] != "pass").map(|case| &case["suite"]));
        assert!(cases.len() >= 1000);
        assert_eq!(others, ["resize_bilinear"; 2]);
    }

    #[test]
    fn a_missing_op_is_unsupported_by_name_and_a_refusal_is_an_error() {
        const STABLEHLO_COSINE: i32 = 177;
        let steps = invoke(&[("x", "1,2")], &[("y", "1,2")]);
        let suite = Suite::new()
            .case("custom", &floats(ops::CUSTOM), &steps)
            .case("builtin", &floats(STABLEHLO_COSINE), &steps)
            .case("refused", &gather(types::F32), &invoke(&[("x", "1,2"), ("at", "7")], &[("y", "1")]))
            .mismatching("wrong")
            .passing("right");
        for flag in ["--isolate=true", "--isolate=false", "--concurrency=3"] {
            let finished = run(suite.clone(), &[flag]).expect(1);
            assert_ended(finished.case("custom"), "unsupported", "NoSuchOp");
            assert_ended(finished.case("builtin"), "unsupported", "STABLEHLO_COSINE");
            assert_ended(finished.case("refused"), "error", "out of bounds");
            assert_eq!(finished.column("outcome")[3..], ["mismatch", "pass"]);
        }
    }

    #[test]
    fn what_the_crate_cannot_express_is_unsupported_by_name() {
        let (two, one) = ("020000001000000011000000120000006162", "010000000c0000000d00000061");
        let empty = one_op(ops::NEG, &[tensor("x", types::F32, &[0]), tensor("y", types::F32, &[0])]);
        let suite = Suite::new()
            .case("strings", &gather(types::STRING), &invoke(&[("x", two), ("at", "0")], &[("y", one)]))
            .case("empty", &empty.build(), &invoke(&[("x", "")], &[("y", "")]));
        let finished = run(suite, &[]).expect(1);
        assert_ended(finished.case("strings"), "unsupported", "cannot feed a string input (\"x\")");
        assert_ended(finished.case("empty"), "unsupported", "cannot read an empty tensor (\"y\")");
    }

    #[test]
    fn other_kernels_are_refused() {
        run(Suite::new().passing("a"), &["--kernels=xnnpack"]).expect_refusal("only the builtin kernels");
    }

    #[test]
    fn an_output_that_nothing_writes_does_not_pass_as_zeros() {
        // This kernel does not count its outputs, and writes only the first.
        const CONCATENATION: i32 = 2;
        let model = Model {
            tensors: ["x", "y", "spare"].map(|name| tensor(name, types::F32, &[2])).into(),
            ops: vec![(CONCATENATION, vec![0], vec![1, 2])],
            inputs: vec![0],
            outputs: vec![1, 2],
            ..Model::default()
        };
        let steps = invoke(&[("x", "1,2")], &[("y", "1,2"), ("spare", "0,0")]);
        let finished = run(Suite::new().case("spare", &model.build(), &steps), &[]).expect(1);
        assert_ended(finished.case("spare"), "mismatch", "nothing wrote this output");
    }

    /// `y = state = x + state`.
    fn rnn() -> Model {
        const RNN: i32 = 24;
        let constant = |name, shape: &[i32], value: f32| Tensor {
            constant: value.to_le_bytes().into(),
            ..tensor(name, types::F32, shape)
        };
        let tensors = [
            tensor("x", types::F32, &[1, 1]),
            constant("weights", &[1, 1], 1.0),
            constant("recurrent", &[1, 1], 1.0),
            constant("bias", &[1], 0.0),
            Tensor { is_variable: true, ..tensor("state", types::F32, &[1, 1]) },
            tensor("y", types::F32, &[1, 1]),
        ];
        Model { inputs: vec![0], ..one_op(RNN, &tensors) }
    }

    #[test]
    fn state_carries_over_until_a_reshape_even_to_the_same_shape() {
        let add_two = |sum| invoke(&[("x", "2")], &[("y", sum)]);
        let reshape = "reshape { input { key: \"x\" value: \"1,1\" } }\n".to_owned();
        let steps = [add_two("2"), add_two("4"), reshape, add_two("2")].concat();
        run(Suite::new().case("rnn", &rnn().build(), &steps), &[]).expect(0);
    }

    #[test]
    fn an_output_computed_before_the_invoke_is_not_poisoned() {
        const RANK: i32 = 110;
        let rank = one_op(RANK, &[tensor("x", types::F32, &[2]), tensor("y", types::I32, &[])]);
        run(Suite::new().case("rank", &rank.build(), &invoke(&[("x", "1,2")], &[("y", "1")])), &[]).expect(0);
    }

    #[cfg(target_arch = "x86_64")]
    #[test]
    fn a_crash_costs_one_case() {
        let model = one_op(ops::FLOOR_MOD, &["a", "b", "y"].map(|name| tensor(name, types::I32, &[1])));
        let steps = invoke(&[("a", "-2147483648"), ("b", "-1")], &[("y", "0")]);
        let suite = Suite::new().case("traps", &model.build(), &steps).passing("after");
        assert_eq!(run(suite, &["--jobs=1"]).expect(1).column("outcome"), ["crash", "pass"]);
    }
}

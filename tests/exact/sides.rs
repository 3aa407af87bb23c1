//! The commands that use the evaluator: a run, `diff` and `record`.

use std::process::Command;

use tflite_model::*;

use crate::common::{self, Finished, Run, events, repository};
use crate::exact::file;
use crate::exact::notation::one_op;
use crate::exact::shorthand::{constant, declared, float};
use crate::test_delegate;

/// A folder that holds a model as `m.tflite`.
struct Folder(tempfile::TempDir);

impl Folder {
    fn with(model: &[u8]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("m.tflite"), model).unwrap();
        Self(folder)
    }

    fn runner(&self, words: &str) -> Command {
        let mut command = common::runner();
        command.current_dir(self.0.path()).args(words.split(' '));
        command
    }

    /// One trial of `diff`, with the test delegate on some sides. Each is a prefix of its flags, and its options.
    fn diff(&self, words: &str, delegates: &[(&str, &str)]) -> Finished {
        let mut command = self.runner(format!("diff m.tflite --trials=1 {words}").trim_end());
        for (side, options) in delegates {
            command.arg(format!("--{side}external_delegate_path={}", test_delegate::path().display()));
            command.arg(format!("--{side}external_delegate_options={options}"));
        }
        command.jsonl()
    }
}

fn floats(name: &str, shape: &[usize]) -> GraphTensor {
    GraphTensor::new(name, TensorType::Float32, shape)
}

/// Layer `i` makes the tensor `t{i}`. The bounds at its end are far too wide to catch anything.
fn deep_model() -> Vec<u8> {
    let (mut main, mut random) = (Subgraph::default(), fastrand::Rng::with_seed(1));
    let mut last = main.add_input(floats("x", &[1, 32]));
    for layer in 0..16 {
        let weights = Vec::from_iter((0..32 * 32).map(|_| 0.6 * (random.f32() - 0.5)));
        let weights = main.add_tensor(GraphTensor::constant(&format!("w{layer}"), &[32, 32], &weights));
        let result = main.add_tensor(floats(&format!("t{layer}"), &[1, 32]));
        main.add_op(Op::new(BuiltinOp::FullyConnected), [Some(last), Some(weights), None], [result]);
        last = result;
    }
    main.outputs.push(last);
    Graph::new(main).write().unwrap()
}

/// The reference kernel leaves the last channel out of its window.
fn wrong_on_reference() -> Vec<u8> {
    let options = LocalResponseNormalizationOptions { radius: 1, bias: 1.0, alpha: 1.0, beta: 0.5 };
    let op = Op::new(BuiltinOp::LocalResponseNormalization).with_options(options);
    one_op(op, &["f32[1,1,1,3] 0 0 0"], &["f32[1,1,1,3] 0 0 0"])
}

fn message(finished: &Finished) -> String {
    finished.column("message").remove(0)
}

fn warnings(finished: &Finished) -> Vec<String> {
    let notes = events(&finished.stdout, "note").into_iter().filter(|note| note["warning"] == true);
    notes.map(|note| note["text"].as_str().unwrap().into()).collect()
}

#[test]
fn it_passes_every_stored_case_with_no_library_and_no_known_bug() {
    let empty = tempfile::tempdir().unwrap();
    let mut runner = common::bare_runner();
    runner.env("HOME", empty.path()).env("XDG_CACHE_HOME", empty.path());
    runner.args([repository("testdata"), repository("edge-cases")]).args(["--kernels=exact", "--offline"]);
    let outcomes = runner.jsonl().expect(0).column("outcome");
    assert!(outcomes.len() > 1400 && outcomes.iter().all(|outcome| outcome == "pass"));
}

#[test]
fn healthy_kernels_are_within_its_bounds() {
    let suites = [
        "conv",
        "depthwiseconv",
        "fully_connected",
        "softmax",
        "sigmoid",
        "mean",
        "where",
        "avg_pool",
        "l2norm",
    ];
    for kernels in ["builtin", "reference", "xnnpack"] {
        let mut runner = common::runner();
        runner.arg("diff").args(suites.map(|suite| repository(&format!("testdata/{suite}.zip"))));
        let finished =
            runner.args(["--baseline_kernels=exact", &format!("--kernels={kernels}")]).jsonl().expect(0);
        assert!(
            finished
                .cases()
                .iter()
                .all(|case| case["outcome"] == "pass" && case["error_ratio"].as_f64().unwrap() <= 1.0)
        );
    }
}

#[test]
fn a_small_error_deep_in_a_model_is_found_at_its_op() {
    let (folder, fault) = (Folder::with(&deep_model()), [("", "fault:wrong;by:0.0001;tensor:t7")]);
    folder.diff("--baseline_kernels=exact --kernels=xnnpack", &[]).expect(0);
    // It is too small for the rule for whole models.
    folder.diff("", &fault).expect(0);

    let case = folder.diff("--baseline_kernels=exact", &fault).expect(1).cases().remove(0);
    assert_eq!((&case["localized"]["index"], &case["wrong_side"]), (&7.into(), &"tested".into()));
    folder.diff("--baseline_kernels=exact --bound_scale=1000", &fault).expect(0);
}

#[test]
fn a_fault_of_two_ops_together_is_found_though_the_bounds_are_wide() {
    let finished = Folder::with(&deep_model())
        .diff("--baseline_kernels=exact", &[("", "fault:wrong;by:0.1;after_tensor:t14")]);
    assert_eq!(finished.expect(1).cases()[0]["localized"]["ops"], serde_json::json!([14, 15]));
}

#[test]
fn diff_says_which_side_is_wrong() {
    let finished = Folder::with(&wrong_on_reference()).diff("", &[]).expect(1);
    assert!(message(&finished).starts_with("the sides differ, and reference is wrong"), "{finished:?}");

    let folder = Folder::with(&deep_model());
    let [early, late] = ["fault:wrong;tensor:t3", "fault:wrong;tensor:t9"];
    for (delegates, wrong_side) in [
        (&[("", late)][..], "tested"),
        (&[("baseline_", early)], "baseline"),
        (&[("", late), ("baseline_", early)], "both"),
    ] {
        assert_eq!(folder.diff("", delegates).expect(1).column("wrong_side"), [wrong_side]);
    }
    let finished = folder.diff("--kernels=xnnpack --min_snr=900", &[]).expect(1);
    assert_eq!(finished.column("wrong_side"), ["neither"]);
}

#[test]
fn record_stores_the_right_values_unless_a_wrong_side_is_named() {
    let folder = Folder::with(&wrong_on_reference());
    for words in ["record m.tflite --output=right.zip", "record m.tflite --output=right.zip --op_by_op"] {
        let recorded = folder.runner(words).jsonl().expect(0);
        assert!(warnings(&recorded)[0].contains("the exact values were stored"), "{recorded:?}");
        let replayed = folder.runner("right.zip").jsonl().expect(0);
        assert!(replayed.cases()[0]["error_ratio"].is_f64(), "it should have its bounds: {replayed:?}");
        folder.runner("right.zip --kernels=reference").run().expect(1);
    }
    let refused = folder.runner("record m.tflite --output=wrong.zip --kernels=reference").jsonl().expect(1);
    assert_eq!(refused.column("outcome"), ["mismatch"]);
    assert!(!folder.0.path().join("wrong.zip").exists());

    for kernels in ["exact", "builtin"] {
        let recorded =
            folder.runner(&format!("record m.tflite --output=right.zip --kernels={kernels}")).jsonl();
        assert_eq!(warnings(&recorded.expect(0)), [""; 0]);
        folder.runner("right.zip").run().expect(0);
    }
}

#[test]
fn record_finds_a_wrong_op_where_the_bounds_are_wide_and_stores_no_part_of_the_model() {
    let folder = Folder::with(&deep_model());
    for words in ["record m.tflite --output=wrong.zip", "record m.tflite --output=wrong.zip --op_by_op"] {
        let refused =
            folder.runner(words).args(test_delegate::flags("fault:wrong;tensor:t12")).jsonl().expect(1);
        assert!(message(&refused).contains("op12=FULLY_CONNECTED"), "{refused:?}");
        assert!(!folder.0.path().join("wrong.zip").exists());
    }
}

#[test]
fn what_it_cannot_evaluate_is_unsupported_by_name() {
    for (op, name) in
        [(Op::custom("MyOp", Vec::new()), "MyOp"), (Op::new(BuiltinOp::StablehloSort), "STABLEHLO_SORT")]
    {
        let folder = Folder::with(&one_op(op, &["f32[1] 0"], &["f32[1] 0"]));
        let finished = folder.runner("record m.tflite --output=o.zip --kernels=exact").jsonl().expect(1);
        assert_eq!(finished.column("outcome"), ["unsupported"]);
        assert!(message(&finished).contains(name));
    }
}

#[test]
fn a_huge_result_is_refused_before_it_is_made() {
    let inputs = [GraphTensor::constant("shape", &[2], &[50_000, 50_000]), floats("x", &[])];
    let model = Graph::single_op(Op::new(BuiltinOp::Fill), inputs, [floats("y", &[1])]).write().unwrap();
    let finished =
        Folder::with(&model).runner("record m.tflite --output=o.zip --kernels=exact").jsonl().expect(1);
    assert!(message(&finished).contains("(FILL): a tensor of 50000x50000 is too large"), "{finished:?}");
}

#[test]
fn it_takes_no_delegate() {
    let folder = Folder::with(&deep_model());
    folder.runner("diff m.tflite --kernels=exact --use_nnapi").run().expect_refusal("takes no delegate");
    folder
        .runner("diff m.tflite --baseline_kernels=exact --baseline_use_nnapi")
        .run()
        .expect_refusal("takes no delegate");
}

#[test]
fn unseeded_random_numbers_are_judged_by_their_distribution() {
    let floats = |op| Graph::single_op(Op::new(op), [constant(&[1], &[2000])], [float(&[2000])]);
    let inputs = [constant(&[1, 3], &[0f32, 1., 2.]), constant(&[], &[2000])];
    let classes =
        Graph::single_op(Op::new(BuiltinOp::Multinomial), inputs, [declared(TensorType::Int32, &[1, 2000])]);
    let folder = tempfile::tempdir().unwrap();
    for graph in [floats(BuiltinOp::RandomUniform), floats(BuiltinOp::RandomStandardNormal), classes] {
        std::fs::write(folder.path().join(format!("{}.tflite", graph.main().ops[0].name())), file(&graph))
            .unwrap();
    }
    let run =
        common::runner().args(["diff", "--baseline_kernels=exact", "--trials=1"]).arg(folder.path()).jsonl();
    assert_eq!(run.expect(0).column("outcome"), ["pass"; 3]);
}

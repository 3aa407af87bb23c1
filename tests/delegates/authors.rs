//! What the author of a delegate needs from a run.

use tflite_model::*;

use crate::common::model::{one_op, ops, tensor, types};
use crate::common::{Run, Suite, invoke, repository, runner};
use crate::delegates::{delegated, extents, run, three_graphs};
use crate::test_delegate;

fn for_static_shapes() -> [String; 2] {
    test_delegate::fusing("none;shapes:static")
}

#[test]
fn a_delegate_for_static_shapes_is_applied_once_the_shapes_are_known() {
    // The declared shapes are placeholders, which do not even fit each other.
    let tensors = [("a", 2), ("b", 3), ("y", 1)].map(|(name, length)| tensor(name, types::F32, &[length]));
    let step = |length: usize| {
        let (ones, twos) = (vec!["1"; length].join(","), vec!["2"; length].join(","));
        let shapes =
            ["a", "b"].map(|key| format!("input {{ key: \"{key}\" value: \"{length}\" }}")).join(" ");
        format!("reshape {{ {shapes} }}\n{}", invoke(&[("a", &ones), ("b", &ones)], &[("y", &twos)]))
    };
    let suite = Suite::new().case("add", &one_op(ops::ADD, &tensors).build(), &(step(4) + &step(5)));
    assert_eq!(extents(&run(&suite, for_static_shapes()).expect(0)), ["full"]);
}

#[test]
fn a_shape_that_depends_on_values_is_unsupported_and_says_why() {
    let with =
        |flag| runner().arg(repository("testdata")).args(for_static_shapes()).arg(flag).jsonl().expect(0);
    let cases = with("--ignore_unsupported").cases();
    let skipped = Vec::from_iter(cases.iter().filter(|case| case["verdict"] == "skipped"));
    assert!(
        !skipped.is_empty()
            && skipped.iter().all(|case| case["message"].to_string().contains("only static shapes"))
    );
    with("--skip_undelegated");
}

/// Each of the three graphs expects a wrong answer.
fn three_failures() -> Suite {
    let mut suite = three_graphs();
    for (_, spec) in suite.files.iter_mut().filter(|(name, _)| name.ends_with(".txt")) {
        *spec = String::from_utf8_lossy(spec)
            .replace("\"y\" value: \"", "\"y\" value: \"7")
            .replace("7-", "7")
            .into();
    }
    suite
}

#[test]
fn a_failure_says_who_computed_it() {
    assert_eq!(
        delegated(&three_failures(), "take:NEG", &[]).expect(1).column("computed_by"),
        ["delegate", "cpu", "cpu"]
    );
    assert_eq!(
        delegated(&three_graphs(), "take:NEG;fault:segv;phase:prepare", &[]).column("computed_by"),
        ["delegate", "", "delegate"]
    );
    let folder = tempfile::tempdir().unwrap();
    let zip = three_failures().zip(folder.path().join("s.zip"));
    let text = runner().arg(zip).args(test_delegate::flags("take:NEG")).run().expect(1).stdout;
    for words in ["by the delegate alone", "by the CPU alone", "by both: the delegate left EXP to the CPU"] {
        assert!(text.contains(words), "{text}");
    }
    let shrunk = runner()
        .args(["conformance", "--ops=NEG", "--format=pretty"])
        .args(test_delegate::flags("fault:wrong"))
        .run();
    assert!(shrunk.stdout.contains("computed by the delegate alone"), "{shrunk:?}");
}

#[test]
fn a_vendor_can_be_judged_on_only_what_the_delegate_took() {
    let skipping = |suite, options| delegated(suite, options, &["--skip_undelegated"]);
    let (failing, passing) = (three_failures(), three_graphs());
    assert_eq!(skipping(&failing, "take:NEG").expect(1).column("verdict"), ["failed", "skipped", "failed"]);
    assert_eq!(skipping(&passing, "take:NEG").expect(0).column("verdict"), ["ok", "skipped", "ok"]);
    skipping(&passing, "take:nothing").expect(3);
    run(&passing, ["--skip_undelegated"]).expect_refusal("needs a delegate");
    delegated(&passing, "", &["--skip_undelegated", "--require_delegation"]).expect_refusal("give one");
}

#[test]
fn what_is_said_while_a_delegate_is_applied_stays_with_the_case() {
    let case = delegated(&three_graphs(), "take:NEG;say:no EXP today", &[]).expect(0).case("exp");
    assert_eq!(case["delegation"]["notes"], "reported: no EXP today\nprinted: no EXP today");
}

#[test]
fn ops_of_a_subgraph_that_never_runs_do_not_count() {
    let of_op = |code| {
        let [x, y] = ["x", "y"].map(|name| GraphTensor::new(name, TensorType::Float32, &[2]));
        Graph::single_op(Op::new(code), [x], [y])
    };
    let mut graph = of_op(BuiltinOp::Neg);
    graph.subgraphs.extend(of_op(BuiltinOp::Exp).subgraphs);
    let suite =
        Suite::new().case("neg", &graph.write().unwrap(), &invoke(&[("x", "1,2")], &[("y", "-1,-2")]));
    let share = |options| {
        delegated(&suite, options, &["--ignore_unsupported"]).expect(0).case("neg")["delegation"].clone()
    };
    assert!(share("take:NEG")["extent"] == "full" && share("take:NEG")["ops"] == 1);
    assert_eq!(share("take:EXP")["extent"], "none");
}

#[test]
fn ops_of_a_subgraph_that_the_cpu_calls_do_count() {
    let flags = ["conformance", "--ops=WHILE", "--types=float32", "--cases=2"];
    let share =
        &runner().args(flags).args(test_delegate::flags("")).jsonl().expect(0).cases()[0]["delegation"];
    assert!(share["extent"] == "partial" && share["cpu_ops"] == serde_json::json!(["WHILE"]), "{share}");
    assert!(share["delegated_ops"].as_u64() > Some(1), "{share}");
}

#[test]
fn the_text_of_an_exception_is_kept() {
    for phase in ["prepare", "invoke"] {
        let case = delegated(&three_graphs(), &format!("fault:throw;phase:{phase};op:EXP"), &[])
            .expect(1)
            .case("exp");
        assert!(
            case["outcome"] == "crash" && case["output"].to_string().contains("the test delegate throws"),
            "{case}"
        );
    }
    delegated(&three_graphs(), "fault:throw;phase:create", &[]).expect_refusal("the test delegate throws");
}

#[test]
fn a_delegate_may_use_the_runtimes_symbols_without_linking_to_it() {
    let asks = "const char *TfLiteVersion(void);\n__attribute__((constructor)) static void ask(void) { TfLiteVersion(); }";
    let library = test_delegate::build(
        &format!("{}{asks}", include_str!("../test_delegate/delegate.c")),
        "libunlinked.so",
        &[],
    );
    let flag = format!("--external_delegate_path={}", library.display());
    assert_eq!(extents(&run(&three_graphs(), [flag]).expect(0)), ["full"; 3]);
}

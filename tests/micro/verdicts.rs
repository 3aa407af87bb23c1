//! What a board's answers are taken to mean, in each kind of run.

use crate::common::model::{one_op, ops, tensor, types};
use crate::common::{Run, Suite, events, invoke, repository};
use crate::micro::{Bench, assert_says, board};

#[test]
#[ignore = "needs qemu and Arm's compiler"]
fn results_name_the_board_and_say_what_a_case_took() {
    let bench = Bench::with(&Suite::new().passing("right").mismatching("wrong"));
    let run = bench.run_on_board(&["suite.zip", "--results=r.jsonl"]).expect(1);
    assert_eq!(run.column("outcome"), ["pass", "mismatch"]);
    assert!(run.case("right")["arena_bytes"].as_u64() > Some(16) && run.case("right")["cycles"].is_u64());
    let start = &events(&run.stdout, "run_start")[0];
    assert_eq!(start["device"]["name"], "qemu-cortex-m4");
    assert!(start["runtime"]["board"]["memory_bytes"].as_u64().unwrap() < 256 << 10);

    bench.runner(&["report", "r.jsonl", "--sheet=ops.md"]).run();
    assert!(std::fs::read_to_string(bench.path("ops.md")).unwrap().contains("NEG"));
}

#[test]
#[ignore = "needs qemu and Arm's compiler"]
fn what_the_board_lacks_is_unsupported() {
    let unary = |op, kind| one_op(op, &[tensor("x", kind, &[1]), tensor("y", kind, &[1])]).build();
    let (one, many) = (invoke(&[("x", "1")], &[("y", "-1")]), vec!["1"; 40_000].join(","));
    let huge = format!(
        "reshape {{ input {{ key: \"x\" value: \"40000\" }} }}\n{}",
        invoke(&[("x", &many)], &[("y", &many)])
    );
    let suite = Suite::new()
        .case("op", &unary(ops::EXP, types::F32), &one)
        .case("type", &unary(ops::NEG, types::I64), &one)
        .case("memory", &unary(ops::NEG, types::F32), &huge)
        .passing("after");
    let run = Bench::with(&suite).run_on_board(&["suite.zip"]).expect(1);
    assert_eq!(run.column("outcome"), ["unsupported", "unsupported", "unsupported", "pass"]);
    assert_says(&run, "op", "EXP");
    assert_says(&run, "memory", "it needs at least 32");
}

#[test]
#[ignore = "needs qemu and Arm's compiler"]
fn a_case_may_resize_its_input_between_invokes() {
    let steps = [("3", "1,2,3", "-1,-2,-3"), ("1", "4", "-4")]
        .map(|(shape, x, y)| {
            format!(
                "reshape {{ input {{ key: \"x\" value: \"{shape}\" }} }}\n{}",
                invoke(&[("x", x)], &[("y", y)])
            )
        })
        .concat();
    let suite = Suite::new().case("resized", &crate::common::model::neg(), &steps);
    assert_eq!(Bench::with(&suite).run_on_board(&["suite.zip"]).expect(0).column("outcome"), ["pass"]);
}

#[test]
#[ignore = "needs qemu and Arm's compiler"]
fn known_bugs_and_baselines_excuse_a_failure() {
    let bench = Bench::with(&Suite::new().passing("right").mismatching("wrong"));
    for (api, status) in [("micro", 0), ("interpreter", 1)] {
        let entry =
            format!("version = 1\n[[bug]]\nid = \"B\"\ncases = \"wrong\"\nwhen = {{ api = \"{api}\" }}\n");
        std::fs::write(bench.path("bugs.toml"), entry).unwrap();
        bench.run_on_board(&["suite.zip", "--known_bugs=bugs.toml"]).expect(status);
    }
    bench.run_on_board(&["suite.zip", "--baseline={device}.tsv", "--update_baseline"]);
    bench.run_on_board(&["suite.zip", "--baseline=qemu-cortex-m4.tsv"]).expect(0);
}

/// That TFLM ignores all but the first of FULLY_CONNECTED's scales.
#[test]
#[ignore = "needs qemu and Arm's compiler"]
fn conformance_finds_and_shrinks_a_real_fault_and_diff_confirms_it() {
    let bench = Bench::with(&Suite::new());
    let flags = ["conformance", "--ops=FULLY_CONNECTED", "--types=int8", "--save_failures=shrunk.zip"];
    let run = bench.run_on_board(&flags).expect(1);
    let wrong = Vec::from_iter(run.cases().into_iter().filter(|case| case["outcome"] == "mismatch"));
    assert!(wrong.iter().any(|case| case["name"].as_str().unwrap().contains("per=channel")), "{run:?}");
    assert!(run.column("outcome").contains(&"pass".into()));

    let cause = &crate::common::events(&run.stdout, "run_end")[0]["causes"][0];
    assert_eq!(cause["needs"], serde_json::json!(["more than 1 unit"]), "{cause}");
    assert!(cause["model"].as_str().unwrap().contains("x: int8 1x1,"), "{cause}");
    bench.run_on_board(&["shrunk.zip"]).expect(1);
    bench.runner(&["shrunk.zip"]).run().expect(0);
    let tested = bench.run_on_board(&["diff", "shrunk.zip"]).expect(1);
    assert!(tested.column("wrong_side").contains(&"tested".into()), "{tested:?}");
    let twin = format!("--baseline_micro_command={}", board());
    let baseline = bench.runner(&["diff", "shrunk.zip", &twin]).jsonl().expect(1);
    assert!(baseline.column("wrong_side").contains(&"baseline".into()), "{baseline:?}");
}

#[test]
#[ignore = "needs qemu and Arm's compiler"]
fn conformance_draws_cases_that_fit() {
    let bench = Bench::with(&Suite::new());
    let too_large = |flags: &[&str]| {
        let run =
            bench.run_on_board(&[&["conformance", "--ops=NEG,SOFTMAX", "--shrink_time=0s"], flags].concat());
        run.column("message").iter().filter(|message| message.contains("does not fit")).count()
    };
    assert!(too_large(&["--max_case_size=1G"]) > 0);
    assert_eq!(too_large(&[]), 0);
}

/// This is their witness, since CI cannot build the TFLM that has them.
#[test]
fn tflite_passes_the_cases_of_tflms_faults_and_each_has_its_row() {
    let run = crate::common::runner().arg(repository("docs/faults-micro.zip")).jsonl().expect(0);
    let page = std::fs::read_to_string(repository("docs/faults.md")).unwrap();
    assert_eq!(run.cases().len(), page.matches("| `micro_").count());
    for case in run.cases() {
        assert!(
            case["outcome"] == "pass" && page.contains(&format!("| `{}` |", case["name"].as_str().unwrap())),
            "{case}"
        );
    }
}

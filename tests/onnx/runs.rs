//! The rest of the runner, on ONNX cases.

use tempfile::{TempDir, tempdir};

use crate::common::{self, Run, bare_runner, events};
use crate::onnx::build::*;
use crate::onnx::{assert_named_outcomes, assert_says, onnx_runtime, runner};

fn three() -> Files {
    Files::default().neg("node/mismatch_a", 5.0).neg("node/pass_b", -2.0).neg("simple/pass_c", -2.0)
}

fn on_disk(files: &Files) -> TempDir {
    let folder = tempdir().unwrap();
    files.write(folder.path());
    folder
}

#[test]
fn a_suite_is_named_after_its_folder_however_it_is_reached() {
    let flat = Files::default().neg("pass_b", -2.0);
    let folder =
        on_disk(&Files::default().file("data.whl", three().zipped()).file("node.zip", flat.zipped()));
    three().write(&folder.path().join("data"));
    for (path, suites) in [
        ("data", &["node", "node", "simple"][..]),
        ("data.whl", &["node", "node", "simple"]),
        ("data/node", &["node", "node"]),
        ("data/node/pass_b", &["node"]),
        ("node.zip", &["node"]),
    ] {
        let run = runner(&folder.path().join(path)).jsonl();
        assert_named_outcomes(&run);
        assert_eq!(run.column("suite"), suites, "{path}");
    }
}

#[test]
fn known_bugs_and_baselines_excuse_only_what_they_list() {
    let bugs = "[[bug]]\nid = 'b/1'\ncases = '^/mismatch_a$'\nexpect = ['mismatch']\nwhen = { kernels = 'onnxruntime' }\n";
    let folder = on_disk(&three().file("bugs.toml", bugs));
    let run = |flags: &[&str]| runner(folder.path()).current_dir(folder.path()).args(flags).jsonl();
    assert_eq!(run(&[]).expect(1).column("verdict"), ["failed", "ok", "ok"]);
    run(&["--baseline=base.csv", "--update_baseline"]);
    for flag in ["--known_bugs=bugs.toml", "--baseline=base.csv"] {
        three().write(folder.path());
        assert_eq!(run(&[flag]).expect(0).column("verdict"), ["known_bug", "ok", "ok"]);
        three().neg("node/mismatch_a", -2.0).neg("node/pass_b", 5.0).write(folder.path());
        assert_eq!(run(&[flag]).expect(1).column("verdict"), ["unexpected_pass", "failed", "ok"]);
    }
}

#[test]
fn shards_split_the_cases_and_an_empty_one_is_green() {
    let folder = on_disk(&three());
    let shard = |index: usize| {
        runner(folder.path())
            .env("GTEST_TOTAL_SHARDS", "4")
            .env("GTEST_SHARD_INDEX", index.to_string())
            .jsonl()
    };
    let shards = [0, 1, 2, 3].map(shard).map(|run| (run.column("name").concat(), run.status));
    assert_eq!(
        shards,
        [("mismatch_a", 1), ("pass_b", 0), ("pass_c", 0), ("", 0)].map(|(n, s)| (n.to_owned(), s))
    );
}

#[cfg(unix)]
#[test]
fn a_loop_that_never_ends_costs_only_its_own_case() {
    let single = |data_type| field(1, [number(1, data_type), field(2, field(1, number(1, 1)))].concat());
    let port = |tag, name, data_type| field(tag, [field(1, name), field(2, single(data_type))].concat());
    let copy = |from, to| field(1, [field(1, from), field(2, to), field(4, "Identity")].concat());
    let ports = [
        port(11, "i", INT64),
        port(11, "c", 9),
        port(11, "v", FLOAT),
        port(12, "d", 9),
        port(12, "w", FLOAT),
    ];
    let body = [copy("c", "d"), copy("v", "w"), field(2, "body"), ports.concat()].concat();
    let attribute = field(5, [field(1, "body"), field(6, body), number(20, 5)].concat());
    let carried = field(5, [field(8, "start"), floats(&[1.0])].concat());
    let in_node = [field(1, ""), field(1, "start"), attribute].concat();
    let endless = model_with("Loop", tensor_of(INT64), tensor_of(FLOAT), in_node, carried);
    let forever = tensor(INT64, 1, number(7, i64::MAX));
    let folder = on_disk(
        &Files::default().case("a/timeout_loop", endless, forever, floats(&[1.0])).neg("b/pass_after", -2.0),
    );
    assert_named_outcomes(&runner(folder.path()).arg("--timeout=3").jsonl().expect(1));
}

#[test]
fn threads_can_share_a_session_with_or_without_isolation() {
    let folder = on_disk(&three());
    for isolate in ["--isolate=true", "--isolate=false"] {
        assert_named_outcomes(
            &runner(folder.path()).args([isolate, "--concurrency=3", "--num_threads=2"]).jsonl(),
        );
    }
}

#[test]
fn a_provider_passes_only_what_it_ran_itself() {
    let folder = on_disk(&Files::default().neg("a", -2.0));
    // The default library has this one, which takes no node of a plain model.
    let run = |flags: &[&str]| runner(folder.path()).arg("--execution_provider=Azure").args(flags).jsonl();
    let alone = run(&[]).expect(1);
    assert_eq!(alone.column("outcome"), ["unsupported"]);
    assert_says(&alone, "a", "fallback to CPU");
    assert_eq!(events(&alone.stdout, "run_start")[0]["runtime"]["delegate"], "azure");
    run(&["--cpu_fallback"]).expect(0);
    run(&["--cpu_fallback", "--require_delegation"]).expect(1);
}

#[test]
fn what_cannot_work_is_refused_before_any_case() {
    let folder = on_disk(&three());
    let tflite_library = format!("--runtime={}", common::runtime().display());
    for (flag, words) in [
        ("--execution_provider=cuda", "no execution provider \"cuda\", only azure, cpu"),
        ("--execution_provider_options=a:b", "takes no options"),
        ("--kernels=xnnpack", "--kernels has no effect on ONNX models"),
        (&tflite_library, "is not ONNX Runtime"),
    ] {
        runner(folder.path()).arg(flag).run().expect_refusal(words);
    }
    let zip = common::Suite::new().passing("neg").zip(folder.path().join("neg.zip"));
    runner(&zip).arg("--execution_provider=cuda").run().expect_refusal("no effect on TFLite models");
    runner(folder.path()).run().expect_refusal("run them apart");
    runner(folder.path()).arg("--gtest_filter=*pass_*").run().expect(0);
}

#[test]
fn the_runtime_describes_itself() {
    let info =
        bare_runner().args(["runtime", "info", "onnx", "--runtime"]).arg(onnx_runtime()).run().expect(0);
    assert!(info.stdout.contains("version: 1."), "{info:#?}");
}

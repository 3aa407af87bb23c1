//! `--adapter=litert`, on `ai-edge-litert`. `.ci/checks/engines.sh` runs all the cases on each Python package.

use std::process::Command;

use crate::common::{Run, bare_runner, events, repository};
use crate::test_delegate;

/// It has no library, and may fetch none.
fn litert(line: &str) -> Command {
    let mut command = bare_runner();
    command.args(line.split_whitespace()).args(["--adapter=litert", "--offline"]);
    command.env("XDG_CACHE_HOME", "/nonexistent").current_dir(repository(""));
    command
}

#[test]
#[ignore = "needs Python; see .ci/checks/adapters.sh"]
fn known_faults_are_recognised_by_their_probes() {
    let ops = "conformance --ops=MATRIX_DIAG,REVERSE_V2,FILL,STABLEHLO_CASE --shrink_time=0";
    let run = litert(ops).jsonl().expect(0);
    let faults = events(&run.stdout, "run_end")[0]["faults"].to_string();
    for id in ["matrix_diag_zero_point", "reverse_no_axes", "case_writes_constant_string"] {
        assert!(faults.contains(id) && run.column("bug").contains(&id.into()), "{id} is not in {faults}");
    }
    litert(ops).arg("--builtin_known_bugs=false").run().expect(1);
}

#[test]
#[ignore = "needs Python; see .ci/checks/adapters.sh"]
fn it_follows_the_flags_for_kernels_and_threads() {
    let run = litert("testdata/conv.zip --kernels=xnnpack").jsonl().expect(0);
    assert!(run.cases().iter().any(|case| case["delegation"]["extent"] == "full"));
    let probe = "docs/faults.zip --gtest_filter=*/_lrn_reference_window --shrink_time=0";
    litert(probe).run().expect(0);
    litert(probe).arg("--kernels=reference").run().expect(1);
    let run = litert("diff testdata/conv.zip --kernels=xnnpack --num_threads=2").jsonl().expect(0);
    assert_eq!(events(&run.stdout, "run_start")[0]["baseline_side"]["kernels"], "reference");
    litert("testdata/neg.zip --use_gpu")
        .run()
        .expect_refusal("has only the builtin, reference and XNNPACK kernels");
    litert("testdata/neg.zip").env_remove("PYTHONPATH").run().expect_refusal("pip install ai-edge-litert");
}

#[test]
#[ignore = "needs Python; see .ci/checks/adapters.sh"]
fn an_external_delegate_is_blamed_by_a_control_run() {
    let graphs = "conformance --ops=graphs --cases=60 --shrink_time=0";
    litert(graphs).args(test_delegate::fusing("none")).run().expect(0);
    let run = litert(graphs).args(test_delegate::fusing("inner")).jsonl().expect(1);
    let failed = Vec::from_iter(run.cases().into_iter().filter(|case| case["verdict"] == "failed"));
    assert!(failed.iter().all(|case| case["computed_by"] == "delegate"), "{failed:?}");
    litert("testdata/neg.zip --external_delegate_path=Cargo.toml").run().expect_refusal("Cargo.toml");
}

//! What an adapter is given, what it may return, and what works with one.

use super::{Desk, NEGATE};
use crate::common::{Run, events, model, runtime};

const NEG: &str = "conformance --ops=NEG --types=float32,int32";

#[test]
#[ignore = "needs Python; see .ci/checks/adapters.sh"]
fn a_wrong_adapter_is_shrunk_and_its_case_replays() {
    let desk = Desk::negating("", "if x.size > 2: return [numpy.abs(x)]");
    let run = desk.runner(&format!("{NEG} --ordinary --save_failures=bug.zip")).jsonl().expect(1);
    let causes = &events(&run.stdout, "run_end")[0]["causes"];
    assert!(causes[0]["needs"].to_string().contains("more than 2 elements"), "{causes}");
    desk.runner("bug.zip").run().expect(1);
    Desk::negating("", "").runner("").arg(desk.path("bug.zip")).run().expect(0);
}

#[test]
#[ignore = "needs Python; see .ci/checks/adapters.sh"]
fn each_model_declares_the_shapes_of_the_inputs_that_it_gets() {
    let declared = "port = schema.ModelT.InitFromPackedBuf(open(path, 'rb').read(), 0).subgraphs[0].tensors";
    let check = "assert all(list(x.shape) == list(t.shape) and (t.shapeSignature is None or -1 not in t.shapeSignature) for t in port)";
    let source = NEGATE.replace("{load}", declared).replace("{invoke}", check);
    let desk = Desk::new(&format!("from ai_edge_litert import schema_py_generated as schema\n{source}"));
    let run = desk.runner(&format!("{NEG} --gtest_filter=*size_resized*")).jsonl().expect(0);
    assert!(run.cases().len() > 1 && run.column("verdict").iter().all(|verdict| verdict == "ok"));
}

#[test]
#[ignore = "needs Python; see .ci/checks/adapters.sh"]
fn a_declined_model_counts_as_it_does_for_a_delegate() {
    let decline = "if is_cursed: raise NotImplementedError('no curses')";
    for desk in [Desk::negating(decline, ""), Desk::negating("", decline)] {
        let run = desk.runner("a.zip").jsonl().expect(0);
        let case = run.case("cursed");
        assert_eq!(
            [&case["verdict"], &case["kind"], &case["delegation"]["extent"]],
            ["skipped", "undelegated", "none"]
        );
        assert!(case["message"].as_str().unwrap().ends_with("no curses"));
        assert_eq!(run.case("after")["delegation"]["extent"], "full");
        assert_eq!(
            desk.runner("a.zip --require_delegation").jsonl().expect(1).column("verdict"),
            ["ok", "failed", "ok"]
        );
        desk.runner("a.zip --gtest_filter=*cursed").run().expect(3);
    }
}

#[test]
#[ignore = "needs Python; see .ci/checks/adapters.sh"]
fn a_model_is_judged_and_compared() {
    for (load, invoke, status) in [("", "", 0), ("", "x = x + 1", 1), ("raise NotImplementedError", "", 3)] {
        let desk = Desk::negating(load, invoke);
        std::fs::write(desk.path("m.tflite"), model::neg()).unwrap();
        let judged = desk.runner("m.tflite").run().expect(status);
        assert_eq!(judged.stdout.contains("right in 3 trials"), status == 0, "{judged:?}");
        desk.runner("diff m.tflite").env("TFLITE_RUNTIME", runtime()).run().expect(status);
    }
}

#[test]
#[ignore = "needs Python; see .ci/checks/adapters.sh"]
fn a_slip_in_what_is_returned_is_an_error_that_says_what_to_do() {
    for (returned, advice) in [
        ("[x.astype('float64')]", ".astype(\"float32\")"),
        ("[x.astype('datetime64[s]')]", ".astype(\"float32\")"),
        ("-x", "must return a list"),
        ("None", "must return a list"),
        ("[[-1.0]]", "numpy.asarray"),
        ("[x, x]", "return one for each"),
    ] {
        let desk = Desk::negating("", &format!("if is_cursed: return {returned}"));
        let run = desk.runner("a.zip --shrink_time=0").jsonl().expect(1);
        assert_eq!(run.column("outcome"), ["pass", "error", "pass"]);
        assert!(run.column("message")[1].contains(advice), "{run:?}");
    }
    // Such a case may be refused, and a slip is no refusal.
    Desk::negating("", "return None")
        .runner("conformance --ops=NEG --gtest_filter=*beyond* --shrink_time=0")
        .run()
        .expect(1);
}

#[test]
#[ignore = "needs Python; see .ci/checks/adapters.sh"]
fn what_keeps_an_adapter_from_starting_is_named() {
    for (source, words) in [
        ("def lode(path): pass", "define `def load(path)`"),
        ("import no_such_engine", "No module named 'no_such_engine'"),
        ("def load(:", "SyntaxError"),
        ("import os; os.abort()", "died of SIGABRT while starting"),
    ] {
        Desk::new(source).runner("a.zip").run().expect_refusal(words);
    }
    let desk = Desk::negating("", "");
    desk.runner("a.zip").env("PATH", desk.path("tmp")).run().expect_refusal("install Python 3");
    desk.runner("a.zip --kernels=xnnpack").run().expect_refusal("--kernels has no effect on an adapter");
    std::fs::write(desk.path("numpy.py"), "raise ImportError").unwrap();
    desk.runner("a.zip").env("PYTHONPATH", desk.path("")).run().expect_refusal("-m pip install numpy");
    std::fs::remove_file(desk.path("a.py")).unwrap();
    desk.runner("a.zip").run().expect_refusal("a.py is not a file");
}

#[test]
#[ignore = "needs Python; see .ci/checks/adapters.sh"]
fn a_file_that_was_saved_on_windows_runs_and_imports_its_neighbours() {
    let source = NEGATE.replace("{load}", "import helper").replace("{invoke}", "").replace('\n', "\r\n");
    let desk = Desk::new(&format!("\u{feff}{source}"));
    std::fs::write(desk.path("helper.py"), "").unwrap();
    desk.runner("a.zip").run().expect(0);
}

#[test]
#[ignore = "needs Python; see .ci/checks/adapters.sh"]
fn a_run_is_not_resumed_with_an_adapter_that_was_edited() {
    let desk = Desk::negating("", "return [x]");
    desk.runner("a.zip --results=r.jsonl --max_failures=1 --shrink_time=0").run().expect(1);
    std::fs::write(desk.path("a.py"), NEGATE.replace("{load}", "").replace("{invoke}", "")).unwrap();
    desk.runner("a.zip --results=r.jsonl --resume").run().expect_refusal("a.py");
}

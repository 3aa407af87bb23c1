//! Failures are shrunk, and each cause is shown once. `.ci/checks/graphs.sh` does this with the whole default run.

use std::io::Read;
use std::path::Path;

use serde_json::{Value, json};
use tflite_model::Graph;

use crate::common::{Run, Suite, events, repository, runner};
use crate::conformance::{causes, conformance};
use crate::test_delegate;

/// The models in a zip, and the size of all its files together.
pub fn contents(zip: &Path) -> (Vec<Graph>, usize) {
    let mut zip = zip::ZipArchive::new(std::fs::File::open(zip).unwrap()).unwrap();
    let (mut models, mut size) = (Vec::new(), 0);
    for index in 0..zip.len() {
        let (mut entry, mut bytes) = (zip.by_index(index).unwrap(), Vec::new());
        size += entry.read_to_end(&mut bytes).unwrap();
        models.extend(entry.name().unwrap().ends_with(".bin").then(|| Graph::read(&bytes.into()).unwrap()));
    }
    (models, size)
}

/// The one cause of a run, once its saved case has been seen to fail with `faulty` and to pass with `healthy`.
fn only_cause(line: &str, faulty: &[String], healthy: &[String]) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let zip = folder.path().join("f.zip");
    let run =
        conformance(line).args(faulty).arg(format!("--save_failures={}", zip.display())).jsonl().expect(1);
    let [cause] = &causes(&run)[..] else { panic!("{:#?}", causes(&run)) };
    let red =
        run.cases().into_iter().filter(|case| case["verdict"] == "failed").map(|case| case["index"].clone());
    assert_eq!(cause["cases"], Value::from_iter(red));
    assert!(contents(&zip).1 < 16 << 10);
    let replayed = runner().arg(&zip).args(faulty).arg("--timeout=1").jsonl().expect(1);
    assert_eq!(
        (&replayed.cases()[0]["outcome"], &replayed.cases()[0]["name"]),
        (&cause["outcome"], &cause["saved"])
    );
    runner().arg(&zip).args(healthy).run().expect(0);
    cause.clone()
}

fn planted(bug: &str, line: &str) -> Value {
    let line = format!("{line} --types=float32 --gtest_filter=-*size_l*:*size_very*:*size_model*");
    only_cause(&line, &test_delegate::fusing(bug), &test_delegate::fusing("none"))
}

#[test]
fn a_wrong_tail_needs_one_element_more_than_a_vector_in_an_op_and_in_graphs() {
    let cause = planted("tail", "--ops=ADD,graphs --cases=40");
    assert_eq!((&cause["ops"], &cause["needs"]), (&json!(["ADD"]), &json!(["more than 16 elements"])));
    assert!(
        cause["cases"].as_array().unwrap().len() > 20
            && cause["model"].as_str().unwrap().contains("float32 17")
    );
}

#[test]
fn wrong_padding_needs_same_padding() {
    let needs = planted("padding", "--ops=CONV_2D")["needs"].to_string();
    assert!(
        needs.contains("SAME padding") && needs.contains(" filter ") && !needs.contains("RELU"),
        "{needs}"
    );
}

#[test]
fn lost_precision_needs_fractions() {
    assert_eq!(
        planted("precision", "--ops=FULLY_CONNECTED --cases=40")["needs"],
        json!(["values that are not whole"])
    );
}

#[test]
fn stale_state_needs_a_second_invoke() {
    let cause = planted("stale", "--ops=DEPTHWISE_CONV_2D");
    assert_eq!(cause["needs"], json!(["more than 1 invoke", "weights that are an input"]));
}

#[test]
fn a_write_outside_a_tensor_shrinks_to_one_element() {
    let message = planted("overrun", "--ops=RELU")["message"].to_string();
    assert!(message.contains("float32 1: the invoke wrote to the bytes after this output"), "{message}");
}

#[test]
fn an_inner_output_that_is_not_written_has_one_cause_whatever_the_ops() {
    let line = "--ops=graphs --types=float32 --gtest_filter=*pattern_batch_norm*:*pattern_bottleneck*:*pattern_pad_window*";
    let cause = only_cause(line, &test_delegate::fusing("inner"), &test_delegate::fusing("none"));
    assert_eq!(cause["ops"], json!(["ADD", "ADD"]));
    assert_eq!(cause["needs"], json!(["an inner tensor that is also an output"]));
}

#[test]
fn a_bad_fusion_keeps_both_of_its_ops() {
    let line = "--ops=graphs --types=float32 --gtest_filter=*pad_max_pool_2d*";
    assert_eq!(only_cause(line, &test_delegate::fusing("fusion"), &[])["ops"], json!(["PAD", "MAX_POOL_2D"]));
}

#[test]
fn crashes_hangs_and_refusals_shrink_too() {
    for (fault, outcome) in [("segv", "crash"), ("hang", "timeout"), ("refuse", "error")] {
        let line = "--ops=graphs --cases=30 --gtest_filter=*int8*pattern_bottleneck*_size_small* --timeout=1";
        let cause =
            only_cause(line, &test_delegate::flags(&format!("fault:{fault};op:DEPTHWISE_CONV_2D")), &[]);
        assert_eq!((&cause["outcome"], &cause["ops"]), (&json!(outcome), &json!(["DEPTHWISE_CONV_2D"])));
        assert!(cause["model"].as_str().unwrap().matches(" 1x1x1x1").count() == 3, "{cause}");
    }
}

#[test]
fn a_shrunk_depthwise_convolution_states_the_multiplier_of_its_shapes() {
    let line =
        "--ops=DEPTHWISE_CONV_2D --types=float32 --gtest_filter=*weights_float32*multiplier_3*size_small*";
    let cause = only_cause(line, &test_delegate::flags("fault:wrong"), &[]);
    let model = cause["model"].as_str().unwrap();
    assert!(model.contains("depth_multiplier=1") && model.matches(" 1x1x1x1").count() == 3, "{model}");
}

#[test]
fn a_fault_in_broadcasting_says_so() {
    let line = "--ops=ADD --types=int16 --builtin_known_bugs=false --gtest_filter=*pot_scale_true*";
    let found = causes(&conformance(line).jsonl().expect(1));
    assert!(found.iter().any(|cause| cause["needs"].to_string().contains("broadcasting")), "{found:?}");
}

#[test]
fn one_fault_in_several_types_is_one_cause_and_two_faults_of_one_op_are_two() {
    let cause = only_cause("--ops=NEG --cases=9", &test_delegate::flags("fault:wrong"), &[]);
    assert_eq!(cause["types"], json!(["float32", "int32", "int64"]));
    let line = "--ops=MAX_POOL_2D --types=float32 --builtin_known_bugs=false";
    let needs = Vec::from_iter(
        causes(&conformance(line).jsonl().expect(1)).iter().map(|cause| cause["needs"].clone()),
    );
    assert_eq!(needs, [json!(["a NaN"]), json!(["an infinity"])]);
}

#[test]
fn a_person_sees_each_cause_once_and_a_scheduler_sees_every_failure() {
    let with = |format| {
        conformance("--ops=NEG --cases=30")
            .args(test_delegate::flags("fault:unwritten"))
            .arg(format)
            .run()
            .expect(1)
            .stdout
    };
    let pretty = with("--format=pretty");
    assert!(pretty.contains("NEG (float32, int32, int64): mismatch in 30 cases\n"), "{pretty}");
    assert_eq!([pretty.matches("outside their bounds").count(), pretty.matches("rerun: ").count()], [1, 1]);
    let gtest = with("--format=gtest");
    assert_eq!(
        [gtest.matches("[  FAILED  ] ").count(), gtest.matches("NEG version").count()],
        [2 * 30 + 1, 2]
    );
}

#[test]
fn with_no_time_to_shrink_failures_are_still_counted_and_saved() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = conformance("--ops=NEG --cases=5 --shrink_time=0s --save_failures=f.zip");
    let found =
        causes(&command.args(test_delegate::flags("fault:wrong")).current_dir(&folder).jsonl().expect(1));
    assert!(found.len() == 1 && found[0]["remark"].as_str().unwrap().contains("--shrink_time"), "{found:?}");
    assert_eq!(contents(&folder.path().join("f.zip")).0.len(), 1);
}

#[test]
fn a_green_run_removes_the_failures_of_an_older_one() {
    let folder = tempfile::tempdir().unwrap();
    let zip = Suite::new().passing("old").zip(folder.path().join("f.zip"));
    let run = conformance("--ops=NEG --cases=1 --save_failures=f.zip").current_dir(&folder).jsonl().expect(0);
    assert!(
        !zip.exists() && events(&run.stdout, "note")[0]["text"].as_str().unwrap().contains("no case to save")
    );
}

#[test]
fn stored_cases_are_shrunk_on_request() {
    let folder = tempfile::tempdir().unwrap();
    let run = |flags: &[&str]| {
        let mut command = runner();
        command.arg(repository("testdata/conv.zip")).args(test_delegate::fusing("padding")).args(flags);
        causes(&command.current_dir(&folder).jsonl().expect(1))
    };
    assert!(run(&[]).is_empty());
    assert!(run(&["--save_failures=f.zip"])[0]["needs"].to_string().contains("SAME padding"));
    runner().arg("f.zip").current_dir(&folder).run().expect(0);
}

#[test]
fn a_case_that_a_delegate_must_take_and_does_not_is_shrunk() {
    let line =
        "--ops=CONV_2D --types=float32 --require_delegation --gtest_filter=*weights_float32*size_small*";
    let found = causes(&conformance(line).args(test_delegate::fusing("none")).jsonl().expect(1));
    assert!(
        found.len() == 1 && found[0]["message"].as_str().unwrap().contains("left on the CPU"),
        "{found:?}"
    );
}

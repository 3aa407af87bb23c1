//! What people and programs read.

use crate::common::{Run, Suite, repository, runner};
use crate::runs::Scratch;

/// Without what differs between runs and machines.
fn steady(output: &str) -> String {
    let replace = |text: &str, (pattern, with): (&str, &str)| {
        regex::Regex::new(pattern).unwrap().replace_all(text, with).into_owned()
    };
    [
        (r"\d+ ms", "0 ms"),
        (r"in [\d.]+ s", "in 0 s"),
        (r"rerun: \S+", "rerun: runner"),
        (r"tested .*", "tested ..."),
    ]
    .into_iter()
    .fold(output.to_owned(), |text, rule| replace(&text, rule))
}

fn printed(flags: &[&str]) -> String {
    let scratch = Scratch::new();
    Suite::new().passing("neg_shape=[2]").mismatching("neg_wrong").zip(scratch.path("neg.zip"));
    steady(&scratch.runner(flags).arg("neg.zip").run().expect(1).stdout)
}

#[test]
fn gtest_is_the_default_off_a_terminal() {
    insta::assert_snapshot!(printed(&[]));
}

#[test]
fn pretty_shows_failures_in_full_and_colours_only_on_request() {
    insta::assert_snapshot!(printed(&["--format=pretty"]));
    assert!(printed(&["--format=pretty", "--gtest_color=yes"]).contains("\x1b[31m"));
}

#[test]
fn the_order_does_not_depend_on_the_jobs() {
    for format in ["--format=gtest", "--format=pretty"] {
        let with = |jobs| {
            steady(
                &runner()
                    .arg(repository("testdata/conv.zip"))
                    .args([format, jobs, "--quantized_steps=0"])
                    .run()
                    .expect(1)
                    .stdout,
            )
        };
        assert_eq!(with("--jobs=1"), with("--jobs=5"));
    }
}

#[cfg(unix)]
#[test]
fn a_rerun_line_runs_that_case_with_the_same_settings() {
    let scratch = Scratch::new();
    let suite = Suite::new().passing("x_a").case(
        "a",
        &crate::common::model::neg(),
        "invoke { input: \"1,2\" output: \"-1,-2.001\" }",
    );
    for name in ["it's here.zip", "twin.zip"] {
        suite.zip(scratch.path(name));
    }
    let first = scratch.runner(&["it's here.zip", "twin.zip", "--rtol=1e-6"]).jsonl().expect(1);
    for case in first.cases().iter().filter(|case| case["name"] == "a") {
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", &format!("{} --format=jsonl", case["rerun"].as_str().unwrap())]);
        let again = shell
            .current_dir(scratch.path(""))
            .env("TFLITE_RUNTIME", crate::common::runtime())
            .run()
            .expect(1);
        assert_eq!([again.column("suite"), again.column("name")], [[case["suite"].as_str().unwrap()], ["a"]]);
    }
}

#[test]
fn off_a_terminal_only_a_scheduler_gets_a_line_for_each_drawn_case() {
    let scratch = Scratch::new();
    scratch.write("neg.tflite", crate::common::model::neg());
    scratch.write("flags", "--jobs=1");
    let is_long =
        |command: &mut std::process::Command| command.run().expect(0).stdout.contains("[ RUN      ]");
    for words in [&["conformance", "--ops=NEG"][..], &["diff", "neg.tflite"], &["neg.tflite"]] {
        assert!(scratch.runner(words).env("GTEST_FILTER", "").run().expect(0).stdout.lines().count() < 10);
        for flag in ["--format=gtest", "--gtest-filter=*", "--gtest_output=xml", "--gtest_flagfile=flags"] {
            assert!(is_long(scratch.runner(words).arg(flag)), "{flag}");
        }
        for (name, value) in
            [("GTEST_COLOR", "no"), ("XML_OUTPUT_FILE", "a.xml"), ("TESTBRIDGE_TEST_ONLY", "*")]
        {
            assert!(is_long(scratch.runner(words).env(name, value)), "{name}");
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_log_gets_a_line_of_progress_even_while_a_case_hangs() {
    let line = ["conformance", "--ops=NEG", "--cases=1", "--timeout=7", "--shrink_time=0"];
    let run = runner().args(line).args(crate::test_delegate::flags("fault:hang")).run().expect(1);
    assert!(run.stderr.contains("runner: 0 of 1 cases after "), "{}", run.stderr);
    assert!(run.stdout.starts_with("FAILED: 1 cause"), "{}", run.stdout);
}

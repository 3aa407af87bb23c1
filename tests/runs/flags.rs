//! What users type, and how it is shown back to them.

use crate::common::{Run, Suite};
use crate::runs::Scratch;

fn listed(flag: &str) -> String {
    let flags = ["conformance", "--gtest_list_tests", "--cases=8", "--ops=CAST", flag];
    Scratch::new().runner(&flags).run().expect(0).stdout
}

#[test]
fn types_and_ops_may_have_their_usual_other_names() {
    for (flag, short, full) in [
        ("types", "f32", "float32"),
        ("types", "float", "float32"),
        ("types", "fp16,i8,u8", "float16,int8,uint8"),
        ("ops", "sigmoid", "LOGISTIC"),
        ("ops", "conv2d,BatchMatMul", "CONV_2D,BATCH_MATMUL"),
    ] {
        assert_eq!(listed(&format!("--{flag}={short}")), listed(&format!("--{flag}={full}")));
    }
    for (flag, hint) in [("--ops=matmul", "BATCH_MATMUL or FULLY_CONNECTED"), ("--ops=conv", "CONV_2D or")] {
        Scratch::new().runner(&["conformance", flag]).run().expect_refusal(hint);
    }
}

#[test]
fn a_timeout_may_have_a_unit_or_none() {
    let (scratch, suite) = (Scratch::new(), Suite::new().mismatching("a"));
    for (time, seconds) in [("45s", "45"), ("2m", "120"), ("1.5m", "90"), ("7.5", "7.5"), (".5h", "1800")] {
        let run = scratch.run(&suite, &[&format!("--timeout={time}"), "--shrink_time=0"]).expect(1);
        assert!(run.column("rerun")[0].contains(&format!("--timeout={seconds} ")), "{run:?}");
    }
    for time in ["soon", "-1", "inf", "3x"] {
        scratch.run(&suite, &[&format!("--timeout={time}")]).expect_refusal("such as 30, 90s");
    }
}

#[test]
fn sizes_count_in_powers_of_1024() {
    let (scratch, suite) = (Scratch::new(), Suite::new().mismatching("a"));
    for size in ["204800", "200K", "200k", "200KB", "200KiB"] {
        let run = scratch.run(&suite, &[&format!("--max_tensor_size={size}")]).expect(1);
        assert!(run.column("rerun")[0].contains("--max_tensor_size=204800 "), "{run:?}");
    }
}

#[cfg(unix)]
#[test]
fn a_line_break_or_an_escape_in_a_path_is_spelt_out() {
    let (scratch, name) = (Scratch::new(), "a\nb\x1b[2J");
    Suite::new().passing("a").zip(scratch.path("good.zip"));
    std::fs::create_dir(scratch.path("folder")).unwrap();
    scratch.write(&format!("folder/{name}.zip"), "no zip");
    scratch.write(&format!("folder/{name}.tflite"), "no model");
    for words in [
        "good.zip --runtime=NAME.so",
        "good.zip --external_delegate_path=NAME.so",
        "good.zip --known_bugs=NAME",
        "good.zip --jobs=NAME",
        "good.zip --NAME",
        "NAME.zip",
        "folder",
        "diff folder",
        "report NAME",
    ] {
        let run = scratch.runner(&[]).args(words.split(' ').map(|word| word.replace("NAME", name))).run();
        let printed = run.stdout + &run.stderr;
        let is_raw = printed.contains("a\nb") || printed.contains('\x1b');
        assert!(printed.contains("a\\nb\\u{1b}") && !is_raw, "{words}: {printed}");
    }
}

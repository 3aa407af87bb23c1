//! No output overwrites an input, and no old output passes for a new one.

use crate::common::{Run, Suite, model};
use crate::runs::Scratch;

#[test]
fn no_output_of_any_command_overwrites_an_input() {
    let scratch = Scratch::new();
    let suite = Suite::new().passing("a");
    suite.zip(scratch.path("neg.zip"));
    suite.folder(scratch.path("unzipped"));
    std::fs::create_dir(scratch.path("zips")).unwrap();
    suite.zip(scratch.path("zips/inner.zip"));
    std::fs::hard_link(scratch.path("neg.zip"), scratch.path("alias")).unwrap();
    scratch.write("m.tflite", model::neg());
    scratch.write("bugs.toml", "version = 1\n");
    scratch.write("flags", "--jobs=1\n");
    scratch.write("library.so", "not loaded");
    scratch
        .runner(&["neg.zip", "--results=r.jsonl", "--baseline=base.tsv", "--update_baseline"])
        .run()
        .expect(0);

    for (command, input) in [
        ("neg.zip --results=neg.zip", "neg.zip"),
        ("neg.zip --results=./alias", "neg.zip"),
        ("--zip_file_path=neg.zip --gtest_output=xml:neg.zip", "neg.zip"),
        ("zips --results=zips/inner.zip", "zips/inner.zip"),
        ("unzipped --results=unzipped/manifest.txt", "unzipped/manifest.txt"),
        ("neg.zip --known_bugs=bugs.toml --results=bugs.toml", "bugs.toml"),
        ("neg.zip --baseline=base.tsv --results=base.tsv", "base.tsv"),
        ("neg.zip --gtest_flagfile=flags --results=flags", "flags"),
        ("neg.zip --runtime=library.so --gtest_output=xml:library.so", "library.so"),
        ("diff m.tflite --results=m.tflite", "m.tflite"),
        ("diff zips --save_failures=zips/inner.zip", "zips/inner.zip"),
        ("record m.tflite --known_bugs=bugs.toml --output=bugs.toml", "bugs.toml"),
        ("merge r.jsonl --output=r.jsonl", "r.jsonl"),
        ("report r.jsonl --csv=r.jsonl", "r.jsonl"),
        ("adb neg.zip --results=neg.zip", "neg.zip"),
    ] {
        let before = std::fs::read(scratch.path(input)).unwrap();
        let mut runner = scratch.runner(&Vec::from_iter(command.split(' ')));
        // With no adb to find, nothing could reach a device even if the check were missing.
        runner.env("PATH", "").env_remove("ANDROID_HOME").env_remove("ANDROID_SDK_ROOT");
        runner.run().expect_refusal("both read and written");
        assert!(before == std::fs::read(scratch.path(input)).unwrap(), "{command}");
    }
    let mut runner = scratch.runner(&["neg.zip", "--gtest_output=xml:library.so"]);
    runner.env("TFLITE_RUNTIME", "library.so").run().expect_refusal("both read and written");
    scratch
        .runner(&["diff", "m.tflite", "--results=new", "--save_failures=./new"])
        .run()
        .expect_refusal("a file of its own");
}

#[test]
fn results_may_be_kept_in_the_folder_that_is_run() {
    let scratch = Scratch::new();
    Suite::new().passing("a").zip(scratch.path("neg.zip"));
    for _ in 0..2 {
        scratch.runner(&[".", "--results=r.jsonl", "--gtest_output=xml:r.xml"]).run().expect(0);
    }
}

#[test]
fn a_run_that_cannot_start_leaves_no_green_file_behind() {
    let scratch = Scratch::new();
    let (suite, outputs) = (Suite::new().passing("a"), ["--results=r.jsonl", "--gtest_output=xml:r.xml"]);
    let merge = || scratch.runner(&["merge", "r.jsonl", "--output=-"]).run();
    for mistake in [
        "--runtime=absent.so",
        "--gtest_filter=none",
        "--known_bugs=absent",
        "--kernels=typo",
        "--gtest_flagfile=absent",
    ] {
        scratch.run(&suite, &outputs).expect(0);
        let green = [scratch.read("r.jsonl"), scratch.read("r.xml")];
        scratch.run(&suite, &[outputs[0], "--resume", mistake]).expect(2);
        assert_eq!(scratch.read("r.jsonl"), green[0], "{mistake}");
        merge().expect(0);

        scratch.run(&suite, &[mistake, outputs[0], outputs[1]]).expect(2);
        merge().expect(3);
        assert_ne!(scratch.read("r.xml"), green[1], "{mistake}");
        scratch.run(&suite, &[outputs[0], "--resume"]).expect(0);
    }

    scratch.runner(&["merge", "r.jsonl", "--output=all.jsonl"]).run().expect(0);
    scratch.runner(&["merge", "r.jsonl", "absent.jsonl", "--output=all.jsonl"]).run().expect(2);
    scratch.runner(&["merge", "all.jsonl", "--output=-"]).run().expect(3);
}

#[test]
fn a_file_that_is_named_by_mistake_survives_a_run_that_cannot_start() {
    let scratch = Scratch::new();
    Suite::new().passing("a").zip(scratch.path("neg.zip"));
    scratch.runner(&["--results", "neg.zip"]).run().expect_refusal("no cases were given");
    scratch.runner(&["neg.zip"]).run().expect(0);
}

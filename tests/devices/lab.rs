//! Through real adb and ssh, to devices that cannot see the host's files. These run one at a time,
//! inside `.ci/rigs/device-lab.sh`.

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

use crate::common::{Run, Suite, bare_runner, events, repository, runtime};
use crate::devices::local::compile;
use crate::devices::{assert_each_case_once, mixed_suite, notes, watch, with_cursed_case};
use crate::test_delegate;

const AWKWARD: &str = "it's a \"suite\" $(exit) `é` ;&*\\";

/// A working folder with a bundle in `dist`.
struct Lab {
    desk: TempDir,
    serials: Vec<String>,
}

impl Lab {
    fn new() -> Self {
        let serials = std::env::var("LAB_SERIALS").expect("run this inside .ci/rigs/device-lab.sh");
        let lab = Self {
            desk: tempfile::tempdir().unwrap(),
            serials: serials.split(' ').map(String::from).collect(),
        };
        let bundle = lab.desk.path().join("dist").join(abi());
        fs::create_dir_all(&bundle).unwrap();
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_runner"), bundle.join("runner")).unwrap();
        runtime();
        ["1", "2", "ssh"].iter().for_each(|device| act("start", device));
        lab
    }

    fn runner(&self, arguments: &[&str]) -> Command {
        let mut command = bare_runner();
        command.current_dir(&self.desk).args(arguments);
        command
    }

    fn save(&self, name: &str, suite: Suite) {
        suite.zip(self.desk.path().join(name));
    }

    /// The lab's name for the device on which this event starts the case.
    fn starter_of(&self, event: &Value, name: &str) -> Option<&'static str> {
        let is_second = event["device"].as_str()?.ends_with(&self.serials[1]);
        (event["event"] == "case_start" && event["name"] == name).then_some(if is_second { "2" } else { "1" })
    }

    fn shell(&self, script: &str) -> crate::common::Finished {
        Command::new("adb").args(["-s", &self.serials[0], "shell", script]).run()
    }
}

fn abi() -> String {
    format!("linux-{}", std::env::consts::ARCH.replace("aarch64", "arm64"))
}

fn act(action: &str, device: &str) {
    Command::new("lab-device").args([action, device]).run().expect(0);
}

fn board() -> String {
    format!("--host={}", std::env::var("LAB_SSH_HOST").unwrap())
}

/// Whether any device has a runner that was given cases.
fn is_running() -> bool {
    Command::new("pgrep").args(["-f", "^/data/.*/runner .*gtest_flagfile"]).run().status == 0
}

fn hang() -> [String; 2] {
    test_delegate::flags("fault:hang;tensor:cursed")
}

#[test]
#[ignore = "needs the device lab; see .ci/checks/adb.sh"]
fn testdata_passes_on_two_devices_and_on_a_board() {
    let (lab, testdata) = (Lab::new(), repository("testdata"));
    let listed = lab.runner(&["--gtest_list_tests"]).arg(&testdata).run().stdout.lines().count() - 1;
    let run = lab.runner(&["adb"]).arg(&testdata).jsonl().expect(0);
    let devices = run.column("device");
    assert_eq!(devices.len(), listed);
    assert!(lab.serials.iter().all(|serial| devices.iter().any(|device| device.ends_with(serial))));
    assert_eq!(lab.runner(&["ssh", &board()]).arg(&testdata).jsonl().expect(0).cases().len(), listed);
}

#[test]
#[ignore = "needs the device lab; see .ci/checks/adb.sh"]
fn an_adapter_is_pushed_to_a_board() {
    let lab = Lab::new();
    lab.save("a.zip", mixed_suite(7));
    std::fs::write(lab.desk.path().join("neg.py"), "def load(path): return lambda inputs: [-inputs[0]]")
        .unwrap();
    let run = lab.runner(&["ssh", &board(), "a.zip", "--adapter=neg.py"]).jsonl().expect(1);
    assert_each_case_once(&run, 7);
    assert!(events(&run.stdout, "run_start")[0]["runtime"]["path"].as_str().unwrap().ends_with("neg.py"));
}

#[test]
#[ignore = "needs the device lab; see .ci/checks/adb.sh"]
fn devices_draw_their_own_cases_and_go_through_further_seeds() {
    let lab = Lab::new();
    // The library passes for TFLite 2.9 and lacks ATAN2, which came later, so those cases are skipped.
    let source = include_str!("../test_delegate/broken_build.c").to_owned()
        + r#"const char *TfLiteVersion(void) { return "2.9.0"; }"#;
    let folder = format!("-L{}", runtime().parent().unwrap().display());
    let by_name = format!("-l:{}", runtime().file_name().unwrap().display());
    let old_library = compile(lab.desk.path(), "libold.so", &source, &[&folder, &by_name]);
    let draw = ["conformance", "--ops=ATAN2,NEG", "--cases=2", "--ignore_unsupported"];
    let on_devices = |place: &[&str]| {
        let mut command = lab.runner(place);
        command
            .args(draw)
            .args(["--env=BROKEN_OP=156", "--env=BROKEN_HOW=missing"])
            .arg("--runtime")
            .arg(&old_library);
        command.arg("--push").arg(runtime());
        command
    };
    for place in [&["adb"][..], &["ssh", &board()]] {
        let run = on_devices(place).jsonl().expect(0);
        assert_eq!(run.column("name"), lab.runner(&draw).jsonl().column("name"));
        assert_eq!(notes(&run).matches("lacks the op").count(), 1);
    }
    let run = on_devices(&["adb"]).arg("--duration=5s").jsonl().expect(0);
    assert!(run.column("name")[7].contains(",seed=2,") && run.column("verdict")[7] == "ok", "{run:?}");
}

#[test]
#[ignore = "needs the device lab; see .ci/checks/adb.sh"]
fn devices_shrink_their_failures_and_the_host_counts_each_cause_once() {
    let lab = Lab::new();
    let draw = ["adb", "conformance", "--ops=NEG", "--cases=20"];
    for more in [&["--each_device"][..], &["--save_failures=f.zip", "--duration=3s"]] {
        let run = lab.runner(&draw).args(test_delegate::flags("fault:segv")).args(more).jsonl().expect(1);
        let causes = &events(&run.stdout, "run_end")[0]["causes"];
        assert_eq!(causes.as_array().unwrap().len(), 1, "{causes}");
        assert_eq!(causes[0]["cases"].as_array().unwrap().len(), run.cases().len());
        assert!(causes[0]["model"].as_str().unwrap().ends_with("float32 1"), "{causes}");
        assert!(causes[0]["example_notes"].to_string().contains(" adb "), "{causes}");
    }
    assert_eq!(lab.runner(&["f.zip"]).jsonl().expect(0).cases().len(), 1);
}

#[test]
#[ignore = "needs the device lab; see .ci/checks/adb.sh"]
fn a_device_that_is_killed_or_frozen_mid_run_costs_no_case() {
    for action in ["kill", "freeze"] {
        let lab = Lab::new();
        lab.save("first.zip", with_cursed_case(Suite::new(), "timeout"));
        lab.save("rest.zip", mixed_suite(700));
        let mut victim = None;
        let run =
            watch(lab.runner(&["adb", "first.zip", "rest.zip", "--timeout=4"]).args(hang()), |event, _| {
                if victim.is_none() {
                    victim = lab.starter_of(event, "timeout").inspect(|device| act(action, device));
                }
            });
        let run = run.expect(1);
        assert_each_case_once(&run, 701);
        assert!(notes(&run).contains("lost "), "{}", notes(&run));
        let mut starts = events(&run.stdout, "case_start");
        starts.retain(|start| start["name"] == "timeout");
        assert_eq!((starts.len(), &starts[1]["alone"]), (2, &Value::Bool(true)));
        assert_ne!(starts[0]["device"], run.case("timeout")["device"]);
    }
}

#[test]
#[ignore = "needs the device lab; see .ci/checks/adb.sh"]
fn a_case_that_takes_both_devices_down_is_blamed_and_the_run_resumes() {
    let lab = Lab::new();
    lab.save("a.zip", with_cursed_case(Suite::new(), "crash"));
    lab.save("b.zip", mixed_suite(200));
    let command = ["adb", "a.zip", "b.zip", "--results=results.jsonl", "--resume", "--jobs=1"];
    let run = watch(lab.runner(&command).args(hang()), |event, _| {
        if let Some(device) = lab.starter_of(event, "crash") {
            // The retry is announced before the device has it.
            eventually("the device's runner starts", is_running);
            std::thread::sleep(Duration::from_secs(1));
            act("kill", device);
        }
    });
    let run = run.expect(1);
    assert!(run.case("crash")["message"].as_str().unwrap().contains("the device was lost twice"));
    assert_ne!(events(&run.stdout, "run_end")[0]["missing"], 0);
    lab.runner(&command).args(hang()).run().expect_refusal("is offline");
    act("start", "2");
    assert_each_case_once(&lab.runner(&command).args(hang()).jsonl().expect(1), 201);
}

#[test]
#[ignore = "needs the device lab; see .ci/checks/adb.sh"]
fn losing_the_only_board_is_never_green() {
    let lab = Lab::new();
    lab.save("a.zip", with_cursed_case(mixed_suite(2), "stuck"));
    let run = watch(lab.runner(&["ssh", &board(), "a.zip"]).args(hang()), |event, _| {
        lab.starter_of(event, "stuck").inspect(|_| act("kill", "ssh"));
    });
    assert!(notes(&run.expect(3)).contains("stuck"));
    lab.runner(&["ssh", &board(), "a.zip"]).run().expect_refusal("check that `ssh lab-board true` works");
}

#[test]
#[ignore = "needs the device lab; see .ci/checks/adb.sh"]
fn an_interrupt_stops_the_runners_on_devices() {
    let lab = Lab::new();
    lab.save("a.zip", with_cursed_case(Suite::new(), "stuck"));
    for place in [&["adb"][..], &["ssh", &board()]] {
        let run = watch(lab.runner(place).args(["a.zip", "--timeout=600"]).args(hang()), |event, host| {
            if event["event"] == "case_start" {
                assert!(is_running());
                Command::new("kill").args(["-INT", &host.to_string()]).run().expect(0);
            }
        });
        assert_eq!(events(&run.expect(3).stdout, "run_end")[0]["reason"], "interrupted");
        eventually("the device's runner stops", || !is_running());
    }
}

#[test]
#[ignore = "needs the device lab; see .ci/checks/adb.sh"]
fn paths_with_spaces_and_quotes_survive() {
    let lab = Lab::new();
    let folder = lab.desk.path().join(AWKWARD);
    Suite::new().passing("pass 'in' a folder").folder(folder.join("it's unzipped"));
    lab.save(&format!("{AWKWARD}.zip"), mixed_suite(7));
    fs::write(folder.join("bugs $HOME.toml"), "[[bug]]\nid = 'b'\ncases = 'mismatch'\nexpect = ['mismatch']")
        .unwrap();
    fs::copy(test_delegate::path(), folder.join(format!("{}'s.so", abi()))).unwrap();
    for place in [&["adb"][..], &["ssh", &board()]] {
        let mut command = lab.runner(place);
        command.args([format!("{AWKWARD}.zip"), format!("{AWKWARD}/it's unzipped")]);
        command.arg(format!("--known_bugs={AWKWARD}/bugs $HOME.toml"));
        command.arg(format!("--external_delegate_path={AWKWARD}/{{abi}}'s.so"));
        let run = command.args(["--require_delegation", &format!("--env=ODD={AWKWARD}")]).jsonl().expect(0);
        assert_each_case_once(&run, 8);
        assert_eq!(run.case("pass_0")["suite"], AWKWARD);
    }
}

#[test]
#[ignore = "needs the device lab; see .ci/checks/adb.sh"]
fn pushed_libraries_and_variables_reach_the_delegate() {
    let lab = Lab::new();
    lab.save("a.zip", mixed_suite(1));
    let vendor =
        "#include <stdlib.h>\n__attribute__((constructor)) void f(void) { if (!getenv(\"KEY\")) abort(); }";
    fs::write(lab.desk.path().join("vendor.c"), vendor).unwrap();
    let cc = |flags: &[&str]| {
        Command::new("cc").current_dir(&lab.desk).args(["-shared", "-fPIC"]).args(flags).run()
    };
    cc(&["vendor.c", "-Wl,-soname,libvendor.so", "-o", "libvendor.so"]).expect(0);
    let source = repository("tests/test_delegate/delegate.c");
    cc(&[source.to_str().unwrap(), "-Wl,--no-as-needed", "-L.", "-lvendor", "-o", "needy.so"]).expect(0);
    let run =
        |flags: &[&str]| lab.runner(&["adb", "a.zip", "--external_delegate_path=needy.so"]).args(flags).run();
    // A library that lies beside the delegate goes with it.
    run(&[]).expect_refusal("SIGABRT");
    run(&["--env=KEY=1"]).expect(0);

    fs::create_dir(lab.desk.path().join("sdk")).unwrap();
    fs::rename(lab.desk.path().join("libvendor.so"), lab.desk.path().join("sdk/libvendor.so")).unwrap();
    run(&["--env=KEY=1"]).expect_refusal("it needs libvendor.so");
    run(&["--push=sdk/libvendor.so", "--env=KEY=1"]).expect(0);
}

#[test]
#[ignore = "needs the device lab; see .ci/checks/adb.sh"]
fn a_phone_with_two_addresses_is_one_device() {
    let lab = Lab::new();
    lab.save("a.zip", mixed_suite(3));
    let alias = lab.serials[0].replace("127.0.0.1", "localhost");
    Command::new("adb").args(["connect", &alias]).run().expect(0);
    let run = lab.runner(&["adb", "a.zip", "--each_device"]).jsonl();
    Command::new("adb").args(["disconnect", &alias]).run().expect(0);
    assert!(run.stderr.contains("are the same device"), "{run:?}");
    assert_eq!(run.expect(0).cases().len(), 2 * 3);
}

#[test]
#[ignore = "needs the device lab; see .ci/checks/adb.sh"]
fn the_doctor_checks_each_phone() {
    let lab = Lab::new();
    assert!(lab.shell("echo $KSH_VERSION").stdout.contains("MIRBSD KSH"));
    assert!(lab.shell("readlink $(which wc)").stdout.contains("toybox"));
    let run = lab.runner(&["doctor"]).run().expect(0);
    assert_eq!(run.stdout.matches("runtime  TFLite 2.").count(), 3, "{}", run.stdout);
    assert!(lab.serials.iter().all(|serial| run.stdout.contains(&format!("\ndevice {serial}\n"))));

    fs::remove_dir_all(lab.desk.path().join("dist")).unwrap();
    let copy = lab.desk.path().join("runner");
    fs::copy(env!("CARGO_BIN_EXE_runner"), &copy).unwrap();
    let run = Command::new(copy).arg("doctor").current_dir(&lab.desk).run().expect(1);
    assert!(run.stdout.contains(&format!("build one with `android/build.sh {}`", abi())), "{}", run.stdout);
}

/// `adb push DIR TARGET` would put the folder inside TARGET the second time, and leave the old files in use.
#[test]
#[ignore = "needs the device lab; see .ci/checks/adb.sh"]
fn the_manuals_steps_by_hand_run_what_was_pushed_last() {
    let lab = Lab::new();
    let bundle = lab.desk.path().join("dist/arm64-v8a");
    fs::create_dir(&bundle).unwrap();
    fs::copy(env!("CARGO_BIN_EXE_runner"), bundle.join("runner")).unwrap();
    fs::copy(runtime(), bundle.join("liblitert-lm.so")).unwrap();
    let manual = fs::read_to_string(repository("docs/devices.md")).unwrap();
    let section =
        manual.split_once("## By hand").unwrap().1.lines().take_while(|line| !line.contains("logcat"));
    let steps = Vec::from_iter(section.filter(|line| line.starts_with("adb "))).join(" && ");
    for (suite, status) in [(Suite::new().passing("a"), 0), (Suite::new().mismatching("a"), 1)] {
        suite.zip(bundle.join("add.zip"));
        let mut shell = Command::new("sh");
        shell
            .args(["-c", &steps])
            .current_dir(&lab.desk)
            .env("ANDROID_SERIAL", &lab.serials[0])
            .run()
            .expect(status);
    }
}

#[test]
#[ignore = "needs the device lab; see .ci/checks/adb.sh"]
fn a_bundle_that_is_pushed_by_hand_needs_no_other_flag() {
    let lab = Lab::new();
    lab.save("a.zip", mixed_suite(3));
    let mut push = Command::new("adb");
    lab.shell("mkdir -p /data/local/tmp/by-hand").expect(0);
    push.args(["-s", &lab.serials[0], "push", env!("CARGO_BIN_EXE_runner")]).arg(runtime());
    push.arg(lab.desk.path().join("a.zip")).arg("/data/local/tmp/by-hand/").run().expect(0);
    let run = lab.shell("/data/local/tmp/by-hand/runner --zip_file_path=a.zip").expect(0);
    assert!(run.stdout.contains("[  PASSED  ] 3 tests"), "{run:#?}");
    lab.shell("rm -r /data/local/tmp/by-hand").expect(0);
}

#[test]
#[ignore = "needs the device lab; see .ci/checks/adb.sh"]
fn subcommands_run_on_the_device_and_their_files_come_back() {
    let lab = Lab::new();
    fs::write(lab.desk.path().join("my model.tflite"), crate::common::model::neg()).unwrap();
    let spoilt = test_delegate::flags("fault:wrong");
    for place in [&["adb"][..], &["ssh", &board()]] {
        let run = |arguments: &[&str], flags: &[String]| lab.runner(place).args(arguments).args(flags).run();
        run(&["record", "my model.tflite", "--output=out/there's.zip"], &[]).expect(0);
        lab.runner(&["record", "my model.tflite", "--output=here.zip"]).run().expect(0);
        let read = |name: &str| fs::read(lab.desk.path().join(name));
        assert_eq!(read("out/there's.zip").unwrap(), read("here.zip").unwrap());

        let diff = ["diff", "my model.tflite", "--localize", "--save_failures=bad.zip", "--format=jsonl"];
        let found = run(&diff, &spoilt).expect(1);
        assert_eq!(found.cases()[0]["localized"]["op"], "NEG");
        assert!(
            !found.stdout.contains("/run-"),
            "a device path shows in {:?}",
            found.stdout.lines().find(|line| line.contains("/run-"))
        );
        lab.runner(&["bad.zip"]).args(&spoilt).run().expect(1);
        lab.runner(&["bad.zip"]).run().expect(0);
        run(&diff, &[]).expect(0);
        assert!(read("bad.zip").is_err(), "an older run's failures were left");

        fs::create_dir_all(lab.desk.path().join("my inputs")).unwrap();
        fs::write(lab.desk.path().join("my inputs/a b.raw"), 3f32.to_le_bytes().repeat(2)).unwrap();
        let model = [
            "my model.tflite",
            "--input=my inputs",
            "--input_shape=2",
            "--save_failures=bad.zip",
            "--format=pretty",
        ];
        let said = run(&model, &spoilt).expect(1).stdout;
        assert!(said.contains("at op 0, NEG") && said.contains("the delegate took all of it"), "{said}");
        lab.runner(&["bad.zip"]).args(&spoilt).run().expect(1);
        assert!(run(&model, &[]).expect(0).stdout.contains("right in 1 trial"));

        assert!(run(&["runtime", "info"], &[]).expect(0).stdout.contains("version: 2."));
        fs::remove_dir_all(lab.desk.path().join("out")).unwrap();
    }
}

#[track_caller]
fn eventually(what: &str, holds: impl Fn() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(60), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

#[test]
#[ignore = "needs the device lab; see .ci/checks/adb.sh"]
fn files_that_are_only_on_the_device_can_be_named() {
    let lab = Lab::new();
    lab.save("a.zip", mixed_suite(6));
    let (suite, program) = (lab.desk.path().join("a.zip"), env!("CARGO_BIN_EXE_runner").as_ref());
    for (file, name) in
        [(runtime(), "lib.so"), (test_delegate::path(), "npu.so"), (&suite, "a.zip"), (program, "runner")]
    {
        let mut adb = Command::new("adb");
        adb.args(["-s", &lab.serials[0], "push"])
            .arg(file)
            .arg(format!("/data/it's here/{name}"))
            .run()
            .expect(0);
    }
    fs::remove_file(suite).unwrap();
    let on_device = |more: &[&str]| {
        let mut command =
            lab.runner(&["adb", "--serial", &lab.serials[0], "--runtime=device:/data/it's here/lib.so"]);
        command
            .arg("--device_binary=device:/data/it's here/runner")
            .args(more)
            .env("XDG_CACHE_HOME", lab.desk.path());
        command
    };
    let (suite, npu) =
        ("device:/data/it's here/a.zip", "--external_delegate_path=device:/data/it's here/npu.so");
    let run = on_device(&[suite, npu, "--require_delegation"]).jsonl().expect(0);
    assert_each_case_once(&run, 6);
    assert_eq!(events(&run.stdout, "run_start")[0]["runtime"]["path"], "/data/it's here/lib.so");
    let draw = |more: &[&str]| on_device(&[&["conformance", "--ops=NEG", "--cases=2"], more].concat()).run();
    assert!(
        !draw(&["--external_delegate_path=device:npu.so", "--push=device:/data/it's here"])
            .expect(0)
            .stderr
            .contains("pushing")
    );
    draw(&["--accelerator=cpu", "--plugin_dir=device:/data/it's here"]).expect(0);

    draw(&["--accelerator=cpu", "--plugin_dir=device:/data/none"])
        .expect_refusal("/data/none is not a folder");
    draw(&["--external_delegate_path=device:/data/none.so"])
        .expect_refusal("/data/none.so: it does not exist");
    draw(&["--results=device:/data/r.jsonl"]).expect_refusal("cannot be on the device");
    on_device(&["device:/data/none.zip"]).run().expect_refusal("cannot copy /data/none.zip");
    on_device(&["device:/data"]).run().expect_refusal("cannot copy /data");
    lab.runner(&["conformance", npu]).run().expect_refusal("use `runner adb` or `runner ssh`");
    lab.shell("rm -r /data/it*here");
}

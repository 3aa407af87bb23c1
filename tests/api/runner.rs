//! The runner, with each of its parts replaced.

use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use tflite_op_runner::*;

use crate::api::floats;
use crate::api::interpreters::{tflite, with_delegate};
use crate::api::pure_rust::{Kernel, PureRust, map};
use crate::common;
use crate::common::model::{self, ops, tensor, types};

struct Listed(Vec<(&'static str, Case)>);

impl Suite for Listed {
    fn name(&self) -> &str {
        "listed"
    }

    fn case_count(&self) -> usize {
        self.0.len()
    }

    fn case_name(&self, index: usize) -> &str {
        self.0[index].0
    }

    fn load(&self, index: usize) -> Result<Case, Fault> {
        Ok(self.0[index].1.clone())
    }
}

fn negation(of: &[f32], is: &[f32]) -> Case {
    Case::new(model::neg()).invoke([floats(of)], [floats(is)])
}

/// One case that passes and one that does not.
fn mixed() -> Runner {
    let cases = vec![("right", negation(&[1., 2.], &[-1., -2.])), ("wrong", negation(&[1., 2.], &[-1., 5.]))];
    Runner::new().suite(Listed(cases)).backend(PureRust::default())
}

struct Verdicts(mpsc::Sender<String>);

impl Reporter for Verdicts {
    fn report(&mut self, event: &Event) -> std::io::Result<()> {
        if let Event::Case(case) = event {
            self.0.send(format!("{} {} {}", case.name, case.outcome, case.verdict)).unwrap();
        }
        Ok(())
    }
}

/// What a reporter sees, and then whether the run was green.
fn verdicts(runner: Runner) -> String {
    let (sender, lines) = mpsc::channel();
    let colour = if runner.reporter(Verdicts(sender)).run().is_ok() { "green" } else { "red" };
    lines.try_iter().chain([colour.into()]).collect::<Vec<_>>().join(", ")
}

fn with_kernel(op: &'static str, kernel: Kernel) -> PureRust {
    let mut backend = PureRust::default();
    backend.0.insert(op, kernel);
    backend
}

fn zip(op: &str) -> Runner {
    Runner::new().path(common::repository(&format!("testdata/{op}.zip")))
}

#[test]
fn the_rust_backend_passes_whole_zips_and_a_wrong_kernel_does_not() {
    for op in ["neg", "floor", "sin"] {
        let end = zip(op).backend(PureRust::default()).run().unwrap();
        assert_eq!(Vec::from_iter(end.counts.keys()), [&Verdict::Ok]);
    }
    let truncating = with_kernel("FLOOR", |x| map(x, f32::trunc));
    assert_error_matches!(zip("floor").backend(truncating).run(), "FAILED  floor_.*  mismatch");
    assert_error_matches!(zip("add").backend(PureRust::default()).run(), r"and \d+ more failures");
}

#[test]
fn the_default_backend_is_tflite() {
    common::runtime();
    zip("add").run().unwrap();
}

#[test]
fn a_red_run_is_an_error_that_tells_all() {
    let text = mixed().run().unwrap_err().to_string();
    insta::with_settings!({ filters => [(r"in [0-9.]+ s", "in TIME"), (r", on \w+ \w+", ", on HOST")] }, {
        insta::assert_snapshot!(text);
    });
}

#[test]
fn cases_of_your_own_are_checked_as_any_other() {
    let named =
        |output| Case::new(model::neg()).invoke_named([("x", floats(&[1.]))], [(output, floats(&[-1.]))]);
    let cases = vec![
        ("named", named("y")),
        ("misnamed", named("z")),
        ("empty", Case::new(model::neg())),
        ("loose", negation(&[1.], &[-1.4]).with_tolerance(0.0, 0.5)),
        ("tight", negation(&[1.], &[-1.001]).with_tolerance(1e-6, 0.0)),
    ];
    assert_eq!(
        verdicts(Runner::new().suite(Listed(cases)).backend(tflite())),
        "named pass ok, misnamed invalid failed, empty invalid failed, loose pass ok, tight mismatch failed, red"
    );
}

#[test]
fn patterns_choose_cases_and_expectations() {
    assert_eq!(verdicts(mixed().include("^r")), "right pass ok, green");
    assert_eq!(verdicts(mixed().include("^/r").include("^w").exclude("ht$")), "wrong mismatch failed, red");
    assert_eq!(
        verdicts(mixed().expect_failure("^x|^wrong")),
        "right pass ok, wrong mismatch known_bug, green"
    );
    assert_eq!(verdicts(mixed().exclude("wrong").expect_failure("r")), "right pass unexpected_pass, red");
    let panicking = mixed().backend(with_kernel("NEG", |_| panic!("oh"))).expect_failure("");
    assert_eq!(verdicts(panicking), "right crash failed, wrong crash failed, red");

    let folder = TestDir::new().unwrap();
    let file = folder.path().join("bugs.toml");
    std::fs::write(&file, "[[bug]]\nid = 'b/1'\ncases = '^/wrong'\nexpect = 'skipped'").unwrap();
    assert_eq!(verdicts(mixed().known_bugs(file)), "wrong skipped skipped, right pass ok, green");
}

#[test]
fn a_run_that_would_test_nothing_is_an_error() {
    assert_error_matches!(Runner::new().run(), "no cases were given");
    assert_error_matches!(mixed().path("absent.zip").run(), "absent.zip");
    assert_error_matches!(mixed().exclude("").run(), "no case to run");
    assert_error_matches!(mixed().include("right").include("rihgt").run(), "`rihgt` matches no case");
    assert_error_matches!(mixed().expect_failure("[").run(), r"`\[` is not a regex");
    assert_error_matches!(mixed().concurrency(0).run(), "1 or more");
    let lacking = |op| zip(op).backend(PureRust::default()).ignore_unsupported().run();
    assert_error_matches!(lacking("relu"), "every case was skipped");
    assert!(lacking("exp").unwrap().counts[&Verdict::Skipped] > 0);
}

#[test]
fn isolation_is_refused_beside_other_threads() {
    let refusal = CheckedThread::spawn(|| mixed().isolate(Duration::from_secs(9)).run());
    assert_error_matches!(refusal.join(), "harness = false");
}

#[test]
fn a_comparator_has_the_last_word() {
    struct Unequal;
    impl Comparator for Unequal {
        fn compare(&self, _: &str, got: &Value, expected: &Value) -> Result<(), String> {
            if got == expected { Err("too alike".into()) } else { Ok(()) }
        }
    }
    assert_eq!(verdicts(mixed().comparator(Unequal)), "right mismatch failed, wrong pass ok, red");
    assert_error_matches!(mixed().comparator(Unequal).run(), "output 0, float32 2: too alike");
}

#[test]
fn the_prepared_model_is_the_one_that_runs() {
    let runner = mixed().prepare_model(|name, bytes| match name {
        "right" if bytes == model::neg() => {
            Ok(model::one_op(ops::EXP, &["x", "y"].map(|name| tensor(name, types::F32, &[2]))).build())
        }
        _ => Err(Fault::error("the compiler refused")),
    });
    assert_eq!(verdicts(runner), "right mismatch failed, wrong error failed, red");
}

#[test]
fn a_suite_gets_its_models_through_the_download_hook() {
    struct Mirror;
    impl Download for Mirror {
        fn download(&self, url: &str, to: &Path) -> anyhow::Result<()> {
            anyhow::ensure!(url == "mirror:neg");
            Ok(std::fs::write(to, model::neg())?)
        }
    }
    struct Remote(TestDir);
    impl Suite for Remote {
        fn name(&self) -> &str {
            "remote"
        }

        fn case_count(&self) -> usize {
            1
        }

        fn case_name(&self, _: usize) -> &str {
            "neg"
        }

        fn prepare(&self, _: usize, download: &dyn Download) {
            let _ = download.download("mirror:neg", &self.0.path().join("model"));
        }

        fn load(&self, _: usize) -> Result<Case, Fault> {
            let model = std::fs::read(self.0.path().join("model")).map_err(|_| Fault::invalid("no model"))?;
            Ok(Case::new(model).invoke([floats(&[1.])], [floats(&[-1.])]))
        }
    }
    let runner = || Runner::new().suite(Remote(TestDir::new().unwrap())).backend(PureRust::default());
    assert_eq!(verdicts(runner().download(Mirror)), "neg pass ok, green");
    assert_eq!(verdicts(runner()), "neg invalid failed, red");
}

#[test]
fn delegation_can_be_required() {
    let required = |backend| verdicts(mixed().include("right").backend(backend).require_delegation());
    assert_eq!(required(with_delegate(&[])), "right pass ok, green");
    assert_eq!(required(with_delegate(&[("take", "nothing")])), "right unsupported failed, red");
}

#[test]
fn concurrency_exposes_shared_state() {
    static SCRATCH: std::sync::Mutex<Option<std::thread::ThreadId>> = std::sync::Mutex::new(None);
    let racy = with_kernel("NEG", |x| {
        let thread = std::thread::current().id();
        let is_shared = SCRATCH.lock().unwrap().replace(thread).is_some_and(|last| last != thread);
        map(x, |value: f32| if is_shared { 0.0 } else { -value })
    });
    let runner = || mixed().include("right").backend(racy.clone());
    runner().run().unwrap();
    SCRATCH.lock().unwrap().take();
    assert_error_matches!(runner().concurrency(3).run(), "in 2 of 3 interpreters");
}

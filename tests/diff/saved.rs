//! What `diff --save_failures` keeps: every finding, as a case that the wrong side fails and a healthy one passes.

use crate::common::Run;
use crate::diff::{Folder, float_chain};
use crate::test_delegate;

const SAVE: &str = "diff m.tflite --trials=1 --save_failures=f.zip";

fn on_baseline_side(options: &str) -> [String; 2] {
    test_delegate::flags(options).map(|flag| flag.replacen("--", "--baseline_", 1))
}

impl Folder {
    #[track_caller]
    fn assert_saved_case_shows(&self, fault: &str) {
        assert_eq!(
            self.runner("f.zip").args(test_delegate::flags(fault)).jsonl().expect(1).column("verdict"),
            ["failed"]
        );
        self.runner("f.zip").run().expect(0);
    }
}

#[test]
fn an_error_that_only_the_bounds_show_is_saved_with_them() {
    let fault = "fault:scaled;by:0.00002;tensor:t1";
    for (length, more) in [(1, ""), (1, " --localize"), (3, ""), (3, " --localize")] {
        let folder = Folder::with(&float_chain(length));
        let words = format!("{SAVE} --baseline_kernels=exact{more}");
        let run = folder.runner(&words).args(test_delegate::flags(fault)).jsonl().expect(1);
        assert_eq!(run.cases()[0]["saved"]["reproduces"], true);
        folder.assert_saved_case_shows(fault);
    }
}

#[test]
fn the_right_values_are_saved_where_the_reference_side_is_wrong() {
    let (fault, other_fault) = ("fault:wrong;tensor:t2", "fault:wrong;by:3;tensor:t2");
    for words in [SAVE, &format!("{SAVE} --localize")] {
        let folder = Folder::with(&float_chain(3));
        folder.runner(words).args(on_baseline_side(fault)).run().expect(1);
        folder.assert_saved_case_shows(fault);

        folder
            .runner(words)
            .args(on_baseline_side(fault))
            .args(test_delegate::flags(other_fault))
            .run()
            .expect(1);
        folder.assert_saved_case_shows(fault);
        folder.assert_saved_case_shows(other_fault);
    }
}

#[test]
fn a_crash_on_the_reference_side_is_saved() {
    let (folder, fault) = (Folder::with(&float_chain(3)), "fault:segv;tensor:t2");
    let on_both = [on_baseline_side(fault), test_delegate::flags(fault)].concat();
    for flags in [&on_both[..2], &on_both] {
        for words in [SAVE, &format!("{SAVE} --localize")] {
            folder.runner(words).args(flags).run().expect(1);
            folder.assert_saved_case_shows(fault);
        }
    }
}

#[test]
fn a_failure_that_does_not_repeat_is_saved_whole() {
    for more in ["--retries=1", "--localize"] {
        let folder = Folder::with(&float_chain(3));
        folder.runner(SAVE).arg(more).args(test_delegate::flags("fault:wrong;counter:count")).run().expect(1);
        folder.assert_saved_case_shows("fault:wrong");
        assert_eq!(folder.entry("f.zip", ".bin"), folder.read("m.tflite"));
    }
}

#[cfg(unix)]
#[test]
fn a_run_that_is_stopped_while_it_localizes_keeps_the_whole_case() {
    use nix::sys::signal::{Signal, kill};

    for signal in [Signal::SIGINT, Signal::SIGKILL] {
        let folder = Folder::with(&float_chain(3));
        let mut diff = folder.runner(SAVE);
        diff.arg("--localize").args(test_delegate::flags("fault:wrong;counter:count;then:hang"));
        let mut stopped = diff.stdout(std::process::Stdio::null()).spawn().unwrap();
        let runs = || std::fs::read(folder.path().join("count")).unwrap_or_default().len();
        while stopped.try_wait().unwrap().is_none() && runs() < 2 {
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        kill(nix::unistd::Pid::from_raw(stopped.id() as i32), signal).unwrap();
        stopped.wait().unwrap();
        folder.assert_saved_case_shows("fault:wrong");
    }
}

//! An adapter that misbehaves costs one case, and leaves nothing behind.

use std::time::{Duration, Instant};

use super::{Desk, NEGATE};
use crate::common::Run;

#[test]
#[ignore = "needs Python; see .ci/checks/adapters.sh"]
fn noise_and_slow_imports_change_nothing() {
    let noise =
        "print('{' * 99999); os.write(1, bytes(range(256))); os.system('echo; cat'); sys.stdin.read()";
    let source = NEGATE.replace("{load}", noise).replace("{invoke}", noise);
    let desk = Desk::new(&format!("{source}\n{noise}\ntime.sleep(3)"));
    std::fs::write(desk.path("sitecustomize.py"), "print('hello')").unwrap();
    let run = desk.runner("a.zip --timeout=2").env("PYTHONPATH", desk.path("")).jsonl().expect(0);
    assert_eq!(run.column("outcome"), ["pass"; 3]);
}

#[test]
#[ignore = "needs Python; see .ci/checks/adapters.sh"]
fn a_crash_a_hang_or_an_exception_is_the_outcome_of_one_case() {
    let in_destructor = "holder.engine = type('Engine', (), {'__del__': lambda _: os.abort()})()";
    for (deed, outcome, words) in [
        ("os.kill(os.getpid(), signal.SIGSEGV)", "crash", "died of SIGSEGV while invoking"),
        ("os._exit(0)", "crash", "exited with status 0"),
        ("os.fork() and os.abort(); time.sleep(60)", "crash", "died of SIGABRT"),
        (in_destructor, "crash", "while freeing"),
        ("time.sleep(60)", "timeout", "--timeout allows more"),
        ("sys.exit(0)", "error", "SystemExit"),
        ("{}['key']", "error", "a.py\", line 10, in invoke"),
    ] {
        let source = NEGATE
            .replace("{load}", "holder = lambda: 0")
            .replace("{invoke}", &format!("if is_cursed: {deed}"));
        let desk = Desk::new(&source);
        for flag in ["--workers=fork", "--workers=exec", "--isolate=false"] {
            let run = desk.runner(&format!("a.zip --timeout=1 --shrink_time=0 {flag}")).jsonl().expect(1);
            assert_eq!(run.column("outcome"), ["pass", outcome, "pass"], "{deed} {run:?}");
            assert!(run.column("message")[1].contains(words), "{run:?}");
        }
    }
}

#[test]
#[ignore = "needs Python; see .ci/checks/adapters.sh"]
fn state_that_a_failure_has_spoilt_reaches_no_other_case() {
    for (exception, status, outcome) in [("ValueError", 1, "error"), ("NotImplementedError", 0, "skipped")] {
        let spoil = format!("if is_cursed: load.is_spoilt = True; raise {exception}");
        let desk = Desk::negating(&spoil, "if hasattr(load, 'is_spoilt'): x = x + 1");
        assert_eq!(desk.runner("a.zip").jsonl().expect(status).column("outcome"), ["pass", outcome, "pass"]);
    }
}

#[test]
#[ignore = "needs Python; see .ci/checks/adapters.sh"]
fn a_compiler_and_its_files_outlive_neither_a_timeout_nor_a_killed_run() {
    let compile = "if is_cursed: subprocess.run('mktemp; echo $$ >pid.new; mv pid.new pid; exec sleep 600', shell=True)";
    for is_killed in [false, true] {
        let desk = Desk::negating(compile, "");
        let mut command = desk.runner(if is_killed { "a.zip" } else { "a.zip --timeout=1 --shrink_time=0" });
        let mut runner = command.stdout(std::process::Stdio::null()).spawn().unwrap();
        wait_until("the compiler starts", || desk.path("pid").exists());
        if is_killed {
            runner.kill().unwrap();
        }
        runner.wait().unwrap();
        let pid = std::fs::read_to_string(desk.path("pid")).unwrap();
        // A zombie has no command line.
        wait_until("the compiler ends", || {
            std::fs::read(format!("/proc/{}/cmdline", pid.trim())).unwrap_or_default().is_empty()
        });
        wait_until("its files are gone", || desk.path("tmp").read_dir().unwrap().next().is_none());
    }
}

fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(30), "still waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

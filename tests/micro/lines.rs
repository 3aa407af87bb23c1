//! Serial ports, and cables that are noisy or come loose.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::common::{Finished, Run, Suite, repository};
use crate::micro::{Bench, board, with_drill};

fn cable(options: &str) -> String {
    format!("python3 '{}' {options} {}", repository("tests/micro/cable.py").display(), board())
}

/// A board on a serial port, until it is dropped.
struct Plugged(Child);

impl Plugged {
    /// The port is `port`, in the bench's folder.
    fn into_bench(bench: &Bench, options: &str) -> Self {
        let line = format!("exec {}", cable(&format!("--port=port {options}")));
        let plugged =
            Self(Command::new("sh").args(["-c", &line]).current_dir(bench.path("")).spawn().unwrap());
        let began = Instant::now();
        while !bench.path("port").exists() {
            assert!(began.elapsed() < Duration::from_secs(60), "the port has not appeared");
            std::thread::sleep(Duration::from_millis(20));
        }
        plugged
    }
}

impl Drop for Plugged {
    fn drop(&mut self) {
        let _ = Command::new("kill").arg(self.0.id().to_string()).status();
        let _ = self.0.wait();
    }
}

fn many_cases() -> Suite {
    (0..40).fold(Suite::new(), |suite, number| suite.passing(&format!("case{number}"))).mismatching("wrong")
}

#[track_caller]
fn assert_unharmed(run: &Finished) {
    assert_eq!(run.column("outcome"), [["pass"; 40].as_slice(), &["mismatch"]].concat());
}

#[test]
#[ignore = "needs qemu and Arm's compiler"]
fn noise_changes_no_outcome() {
    let bench = Bench::with(&many_cases());
    let noisy = format!("--micro_command={} 2>>damage.txt", cable("--noise=0.003"));
    assert_unharmed(&bench.runner(&["suite.zip", &noisy]).jsonl().expect(1));
    assert!(std::fs::read_to_string(bench.path("damage.txt")).unwrap().lines().count() > 100);
}

#[test]
#[ignore = "needs qemu and Arm's compiler"]
fn a_firmware_of_another_protocol_version_is_refused() {
    let newer = format!("--micro_command={}", cable("--version=2"));
    Bench::with(&many_cases()).runner(&["suite.zip", &newer]).run().expect_refusal("speaks version 2");
}

#[test]
#[ignore = "needs qemu and Arm's compiler"]
fn a_port_that_is_unplugged_leaves_a_run_that_can_be_resumed() {
    let bench = Bench::with(&many_cases());
    let run = || bench.runner(&["suite.zip", "--micro_port=port", "--results=r.jsonl", "--resume"]).jsonl();
    let _loose = Plugged::into_bench(&bench, "--unplug-after=6000");
    let cut_off = run().expect(3);
    assert!(cut_off.stderr.contains("--resume continues the run"), "{cut_off:?}");
    assert!(
        (1..40).contains(&cut_off.cases().len()) && cut_off.column("outcome").iter().all(|it| it == "pass")
    );

    let _firm = Plugged::into_bench(&bench, "");
    assert_unharmed(&run().expect(1));
}

#[test]
#[ignore = "needs qemu and Arm's compiler"]
fn a_port_that_comes_back_costs_no_case() {
    for bytes in (6000..6600).step_by(100) {
        let bench = Bench::with(&many_cases());
        let _plugged = Plugged::into_bench(&bench, &format!("--unplug-after={bytes} --replug"));
        assert_unharmed(&bench.runner(&["suite.zip", "--micro_port=port"]).jsonl().expect(1));
    }
}

#[test]
#[ignore = "needs qemu and Arm's compiler"]
fn a_board_that_hangs_on_a_port_needs_its_reset_command() {
    let bench = Bench::with(&with_drill(Suite::new(), "DRILL_HANG").passing("after"));
    let plugged = Plugged::into_bench(&bench, "");
    let flags = ["suite.zip", "--micro_port=port", "--timeout=1"];
    let stranded = bench.runner(&flags).jsonl().expect(1);
    assert_eq!(stranded.column("outcome"), ["timeout"]);
    assert!(stranded.stderr.contains("is gone"), "{stranded:?}");

    // The board still hangs when this run starts.
    let reset = format!("--micro_reset=kill -USR1 {}", plugged.0.id());
    assert_eq!(bench.runner(&flags).arg(reset).jsonl().expect(1).column("outcome"), ["timeout", "pass"]);
}

#[test]
#[ignore = "needs qemu and Arm's compiler"]
fn both_boards_run_a_suite_over_their_uart_through_a_pseudo_terminal() {
    let suite =
        with_drill(Suite::new().passing("right").mismatching("wrong"), "DRILL_FAULT").passing("after");
    let bench = Bench::with(&suite);
    let softmax = repository("testdata/softmax.zip");
    let on_semihosting = bench.run_on_board(&["suite.zip", softmax.to_str().unwrap()]).column("outcome");
    assert_eq!(on_semihosting[..4], ["pass", "mismatch", "crash", "pass"]);
    for board in ["--board=m4", "--board=m55"] {
        let mut qemu = Command::new(repository("micro/qemu.sh"));
        let mut plugged = Plugged(qemu.args([board, "--pty"]).stdout(Stdio::piped()).spawn().unwrap());
        let said = BufReader::new(plugged.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        let port = said.split(' ').find(|word| word.starts_with("/dev/")).unwrap();
        let run =
            bench.runner(&["suite.zip", &format!("--micro_port={port}")]).arg(&softmax).jsonl().expect(1);
        assert_eq!(run.column("outcome"), on_semihosting, "{board}");
    }
}

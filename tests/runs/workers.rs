//! Workers that are forked and workers that are started by exec give the same results.

use crate::common::{Run, Suite, repository, runner};
use crate::runs::Scratch;
use crate::test_delegate;

const KINDS: [&str; 2] = ["--workers=fork", "--workers=exec"];

#[test]
fn a_crash_is_placed_and_keeps_only_its_own_last_words() {
    let scratch = Scratch::new();
    let suite = Suite::new().passing("a").passing("b").passing("c");
    for (number, workers) in KINDS.into_iter().enumerate() {
        let [library, options] = test_delegate::flags(&format!("fault:abort;counter:tries{number};times:2"));
        let run = scratch.run(&suite, &[workers, &library, &options]).expect(1);
        assert_eq!(run.column("outcome"), ["crash", "crash", "pass"]);
        assert_eq!(
            [run.column("signal"), run.column("phase")],
            [["SIGABRT", "SIGABRT", ""], ["invoke", "invoke", ""]]
        );
        assert_eq!(run.column("output")[1].matches("last words").count(), 1);
    }
}

#[test]
fn each_kind_of_run_has_the_same_outcomes() {
    let conv = repository("testdata/conv.zip").display().to_string();
    for arguments in
        [&[&conv[..]][..], &["conformance", "--ops=ADD", "--seed=3"], &["diff", &conv, "--kernels=xnnpack"]]
    {
        let [forked, started] = KINDS.map(|workers| runner().args(arguments).arg(workers).jsonl());
        assert!(forked.status < 2 && forked.status == started.status, "{started:?}");
        for field in ["name", "outcome", "message"] {
            assert_eq!(forked.column(field), started.column(field));
        }
    }
}

/// macOS gives a socket 8 KB, where Linux gives it about 200 KB. This makes Linux give the least that it can.
#[cfg(target_os = "linux")]
const SMALL_BUFFERS: &str = r#"
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>
int socketpair(int domain, int type, int protocol, int ends[2]) {
  int status = syscall(SYS_socketpair, domain, type, protocol, ends), size = 1;
  for (int i = 0; i < 2 && status == 0; i++) setsockopt(ends[i], SOL_SOCKET, SO_SNDBUF, &size, sizeof size);
  write(2, "small buffers\n", 14);
  return status;
}"#;

#[cfg(target_os = "linux")]
#[test]
fn parent_and_worker_do_not_block_each_other_on_small_socket_buffers() {
    // The cases are so quick that many are queued, while each sends back a long description of its mismatch.
    let suite = (0..4000).fold(Suite::new(), |suite, number| suite.mismatching(&format!("case_{number}")));
    let scratch = Scratch::new();
    let mut command = scratch.runner(&["--workers=fork", "--jobs=1", "--timeout=5"]);
    command
        .env("LD_PRELOAD", test_delegate::build(SMALL_BUFFERS, "libsmall.so", &[]))
        .env("RUST_LOG", "debug");
    let run = command.arg(suite.zip(scratch.path("suite.zip"))).jsonl().expect(1);
    assert!(run.stderr.contains("small buffers") && !run.stderr.contains("replacing worker"), "{run:?}");
    assert_eq!(run.column("outcome"), ["mismatch"; 4000]);
}

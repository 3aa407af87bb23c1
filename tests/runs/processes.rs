//! A runner that a test watches and interferes with while it runs.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::common::Finished;

pub struct Running {
    child: Child,
    stdout: BufReader<ChildStdout>,
    read: String,
}

/// A process's state and parent, unless it has gone.
fn state_and_parent(pid: i32) -> Option<(char, i32)> {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    Some((fields.next()?.chars().next()?, fields.next()?.parse().ok()?))
}

fn children(parent: i32) -> Vec<i32> {
    let every = std::fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    every
        .filter(|pid| {
            state_and_parent(*pid).is_some_and(|(state, its_parent)| its_parent == parent && state != 'Z')
        })
        .collect()
}

pub fn signal(pid: i32, signal: Signal) {
    let _ = kill(Pid::from_raw(pid), signal);
}

pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(60), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub fn assert_gone(pids: &[i32]) {
    assert!(!pids.is_empty());
    wait_until("no process is left", || {
        pids.iter().all(|pid| state_and_parent(*pid).is_none_or(|(state, _)| state == 'Z'))
    });
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let mut child =
            command.arg("--format=jsonl").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        Self { stdout: BufReader::new(child.stdout.take().unwrap()), child, read: String::new() }
    }

    /// Reads one line; `None` at the end.
    pub fn next_line(&mut self) -> Option<&str> {
        let start = self.read.len();
        (self.stdout.read_line(&mut self.read).unwrap() > 0).then(|| &self.read[start..])
    }

    pub fn until(mut self, words: &str) -> Self {
        while !self.next_line().unwrap_or_else(|| panic!("it ended without {words}")).contains(words) {}
        self
    }

    pub fn pid(&self) -> i32 {
        self.child.id() as i32
    }

    pub fn servers(&self) -> Vec<i32> {
        children(self.pid())
    }

    pub fn workers(&self) -> Vec<i32> {
        // A worker that was started by exec has no server above it.
        let is_by_exec = |pid| {
            std::fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|line| line.ends_with(b"__worker\0"))
        };
        self.servers()
            .into_iter()
            .flat_map(|child| if is_by_exec(child) { vec![child] } else { children(child) })
            .collect()
    }

    pub fn descendants(&self) -> Vec<i32> {
        [self.servers(), self.workers()].concat()
    }

    pub fn kill(mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    pub fn close_pipe(self) -> Finished {
        drop(self.stdout);
        self.child.wait_with_output().unwrap().into()
    }

    pub fn finish(mut self) -> Finished {
        self.stdout.read_to_string(&mut self.read).unwrap();
        Finished { stdout: self.read, ..self.child.wait_with_output().unwrap().into() }
    }
}

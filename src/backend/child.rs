//! A program that a backend talks to. It ends, with all that it has started, when it is dropped or this process is killed.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

/// What a command has printed.
pub enum Printed {
    Output(Vec<u8>),
    /// A line of its standard error.
    Remark(String),
    /// Its standard output has closed.
    End,
}

pub struct ChildProcess {
    child: Child,
    pub input: ChildStdin,
    pub printed: Receiver<Printed>,
    /// It kills the command and all that it has started, as soon as its own input closes.
    watchdog: Option<Child>,
}

impl ChildProcess {
    /// Starts a user's shell command. What it prints to standard error comes as remarks.
    pub fn shell(line: &str) -> io::Result<Self> {
        Self::start(shell_for(line).stderr(Stdio::piped()), None)
    }

    /// `scratch` is a folder of its own, which is removed if this process is killed.
    pub fn start(command: &mut Command, scratch: Option<&Path>) -> io::Result<Self> {
        let watchdog = watch(command, scratch)?;
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (input, mut output) =
            child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let (sender, printed) = channel();
        if let Some(errors) = child.stderr.take() {
            let remarks = sender.clone();
            std::thread::spawn(move || {
                for line in BufReader::new(errors).split(b'\n').map_while(Result::ok) {
                    let _ = remarks.send(Printed::Remark(String::from_utf8_lossy(&line).trim_end().into()));
                }
            });
        }
        std::thread::spawn(move || {
            let mut block = vec![0; 1 << 16];
            while let Ok(length @ 1..) = output.read(&mut block) {
                let _ = sender.send(Printed::Output(block[..length].into()));
            }
            let _ = sender.send(Printed::End);
        });
        Ok(Self { child, input, printed, watchdog })
    }

    /// Waits for it to end. Returns its status, or `None` if it still runs.
    pub fn wait(&mut self, timeout: Duration) -> Option<std::process::ExitStatus> {
        let began = Instant::now();
        loop {
            match self.child.try_wait() {
                Ok(None) if began.elapsed() < timeout => std::thread::sleep(Duration::from_millis(5)),
                status => return status.ok().flatten(),
            }
        }
    }

    /// The lines of its standard error that have not been read yet.
    pub fn remarks(&self) -> Vec<String> {
        let rest = std::iter::from_fn(|| self.printed.recv_timeout(Duration::from_millis(50)).ok());
        let remark = |printed| if let Printed::Remark(line) = printed { Some(line) } else { None };
        rest.take(1000).filter_map(remark).collect()
    }

    /// Lets what it has started live on, as a reset command may start a debug server or an emulator.
    pub fn spare_its_children(&mut self) {
        if let Some(mut watchdog) = self.watchdog.take() {
            let _ = watchdog.kill();
            let _ = watchdog.wait();
        }
    }
}

impl Drop for ChildProcess {
    fn drop(&mut self) {
        // Waiting for a child closes its input first.
        let _ = self.watchdog.as_mut().map(Child::wait);
        let _ = self.child.kill();
        let _ = self.child.wait();
        // The parent may fork next, so the threads should have ended.
        let deadline = Instant::now() + Duration::from_millis(200);
        while let Some(left) = deadline.checked_duration_since(Instant::now())
            && !matches!(self.printed.recv_timeout(left), Err(RecvTimeoutError::Disconnected))
        {}
    }
}

/// Gives the command a process group of its own, which it shares only with the watchdog that is returned.
#[cfg(unix)]
fn watch(command: &mut Command, scratch: Option<&Path>) -> io::Result<Option<Child>> {
    use std::os::unix::process::CommandExt;

    let mut watchdog = shell_for(r#"read _; [ $# = 0 ] || rm -rf "$1"; kill -KILL 0"#);
    watchdog.arg("watchdog").args(scratch).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let watchdog = watchdog.process_group(0).spawn()?;
    command.process_group(watchdog.id() as i32);
    // SAFETY: `signal` may be called between fork and exec. A worker ignores these signals, and a command must not.
    unsafe {
        command.pre_exec(|| {
            for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
                libc::signal(signal, libc::SIG_DFL);
            }
            Ok(())
        })
    };
    Ok(Some(watchdog))
}

#[cfg(windows)]
fn watch(_command: &mut Command, _scratch: Option<&Path>) -> io::Result<Option<Child>> {
    Ok(None)
}

#[cfg(unix)]
fn shell_for(line: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]);
    command
}

#[cfg(windows)]
fn shell_for(line: &str) -> Command {
    let mut command = Command::new("cmd");
    std::os::windows::process::CommandExt::raw_arg(command.arg("/C"), line);
    command
}

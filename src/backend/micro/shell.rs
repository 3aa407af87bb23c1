//! A user's shell command, which ends when it is dropped, and also when this process is killed.

use std::io::{self, BufRead, BufReader, Read};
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

pub struct ShellCommand {
    child: Child,
    pub input: ChildStdin,
    pub printed: Receiver<Printed>,
    /// It kills the command and all that it has started, as soon as its own input closes.
    watchdog: Option<Child>,
}

impl ShellCommand {
    pub fn start(line: &str) -> io::Result<Self> {
        let (mut command, watchdog) = shell_for(line)?;
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((input, mut output), errors) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        let (sender, printed) = channel();
        let remarks = sender.clone();
        std::thread::spawn(move || {
            let mut block = [0; 4096];
            while let Ok(length @ 1..) = output.read(&mut block) {
                let _ = sender.send(Printed::Output(block[..length].into()));
            }
            let _ = sender.send(Printed::End);
        });
        std::thread::spawn(move || {
            for line in BufReader::new(errors).split(b'\n').map_while(Result::ok) {
                let _ = remarks.send(Printed::Remark(String::from_utf8_lossy(&line).trim_end().into()));
            }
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

impl Drop for ShellCommand {
    fn drop(&mut self) {
        // Waiting for a child closes its input first.
        let _ = self.watchdog.as_mut().map(Child::wait);
        let _ = self.child.kill();
        let _ = self.child.wait();
        // The parent may fork next, so the two threads should have ended.
        let deadline = Instant::now() + Duration::from_millis(200);
        while let Some(left) = deadline.checked_duration_since(Instant::now())
            && !matches!(self.printed.recv_timeout(left), Err(RecvTimeoutError::Disconnected))
        {}
    }
}

/// The command gets a process group of its own, which it shares only with its watchdog.
#[cfg(unix)]
fn shell_for(line: &str) -> io::Result<(Command, Option<Child>)> {
    use std::os::unix::process::CommandExt;

    let mut watchdog = Command::new("/bin/sh");
    watchdog
        .args(["-c", "read _; kill -KILL 0"])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let watchdog = watchdog.process_group(0).spawn()?;
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]).process_group(watchdog.id() as i32);
    // SAFETY: `signal` may be called between fork and exec. A worker ignores these signals, and a command must not.
    unsafe {
        command.pre_exec(|| {
            for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
                libc::signal(signal, libc::SIG_DFL);
            }
            Ok(())
        })
    };
    Ok((command, Some(watchdog)))
}

#[cfg(windows)]
fn shell_for(line: &str) -> io::Result<(Command, Option<Child>)> {
    let mut command = Command::new("cmd");
    std::os::windows::process::CommandExt::raw_arg(command.arg("/C"), line);
    Ok((command, None))
}

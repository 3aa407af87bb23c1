//! A child process that is never waited for without a deadline.

use std::io::Read;
use std::process::{Child, Command};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::util::interrupt;

pub const TICK: Duration = Duration::from_millis(100);
/// A server that the child started may keep its pipes open, so their end is awaited only this long.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stream {
    Out,
    Err,
}

pub enum Received {
    Bytes(Stream, Vec<u8>),
    Nothing,
    End,
}

/// The child is killed when this is dropped.
pub struct WatchedChild {
    child: Child,
    output: Receiver<(Stream, Vec<u8>)>,
    quiet_since_exit: Duration,
}

impl WatchedChild {
    pub fn spawn(mut command: Command) -> Result<Self> {
        log::debug!("running {command:?}");
        let mut child =
            command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))?;
        let (sender, output) = channel();
        forward(child.stdout.take(), Stream::Out, sender.clone());
        forward(child.stderr.take(), Stream::Err, sender);
        Ok(Self { child, output, quiet_since_exit: Duration::ZERO })
    }

    /// Waits up to a tick. Also returns the time that passed, which is capped in case this process was
    /// suspended.
    pub fn receive(&mut self) -> (Received, Duration) {
        let began = Instant::now();
        let message = self.output.recv_timeout(TICK);
        let has_exited = !matches!(self.child.try_wait(), Ok(None));
        let received = match message {
            Ok((stream, bytes)) => Received::Bytes(stream, bytes),
            Err(RecvTimeoutError::Disconnected) if has_exited => Received::End,
            Err(RecvTimeoutError::Disconnected) => {
                std::thread::sleep(Duration::from_millis(1));
                Received::Nothing
            }
            Err(RecvTimeoutError::Timeout) if has_exited => {
                self.quiet_since_exit += TICK;
                if self.quiet_since_exit > DRAIN_TIMEOUT { Received::End } else { Received::Nothing }
            }
            Err(RecvTimeoutError::Timeout) => Received::Nothing,
        };
        (received, began.elapsed().min(TICK * 2))
    }

    /// Returns all that it printed, as an error if it failed. Each time that `timeout` runs out,
    /// `on_timeout` may end the wait with an error.
    pub fn finish(mut self, timeout: Duration, mut on_timeout: impl FnMut() -> Result<()>) -> Result<String> {
        let (mut printed, mut waited) = (Vec::new(), Duration::ZERO);
        loop {
            ensure!(!interrupt::requested(), "interrupted");
            let (received, passed) = self.receive();
            match received {
                Received::Bytes(_, bytes) => printed.extend(bytes),
                Received::Nothing => {}
                Received::End => break,
            }
            waited += passed;
            if waited > timeout {
                on_timeout()?;
                waited = Duration::ZERO;
            }
        }
        let (status, printed) = (self.child.wait()?, String::from_utf8_lossy(&printed).into_owned());
        ensure!(status.success(), "{} ({status})", printed.trim());
        Ok(printed)
    }
}

impl Drop for WatchedChild {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn forward(pipe: Option<impl Read + Send + 'static>, stream: Stream, sender: Sender<(Stream, Vec<u8>)>) {
    let Some(mut pipe) = pipe else { return };
    std::thread::spawn(move || {
        let mut block = vec![0; 1 << 16];
        loop {
            match pipe.read(&mut block) {
                Ok(length @ 1..) if sender.send((stream, block[..length].to_vec())).is_ok() => {}
                Err(error) if error.kind() == std::io::ErrorKind::Interrupted => {}
                _ => break,
            }
        }
    });
}

//! A child process that is never waited for without a deadline.

use std::io::Read;
use std::process::{Child, Command};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::util::interrupt;

pub const TICK: Duration = Duration::from_millis(100);
/// A server that the child started may keep its pipes open, so their end is awaited only this long.
const TIME_TO_DRAIN: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stream {
    Out,
    Err,
}

pub enum Heard {
    Bytes(Stream, Vec<u8>),
    Nothing,
    End,
}

/// Killed when dropped.
pub struct Watched {
    child: Child,
    output: Receiver<(Stream, Vec<u8>)>,
    quiet_since_exit: Duration,
}

impl Watched {
    pub fn spawn(mut command: Command) -> Result<Self> {
        log::debug!("running {command:?}");
        let mut child =
            command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))?;
        let (sender, output) = channel();
        forward(child.stdout.take(), Stream::Out, sender.clone());
        forward(child.stderr.take(), Stream::Err, sender);
        Ok(Self { child, output, quiet_since_exit: Duration::ZERO })
    }

    /// Waits up to a tick. Also returns how long to count that as, which leaves out a suspension of ours.
    pub fn listen(&mut self) -> (Heard, Duration) {
        let began = Instant::now();
        let received = self.output.recv_timeout(TICK);
        let has_exited = !matches!(self.child.try_wait(), Ok(None));
        let heard = match received {
            Ok((stream, bytes)) => Heard::Bytes(stream, bytes),
            Err(RecvTimeoutError::Disconnected) if has_exited => Heard::End,
            Err(RecvTimeoutError::Disconnected) => {
                std::thread::sleep(Duration::from_millis(1));
                Heard::Nothing
            }
            Err(RecvTimeoutError::Timeout) if has_exited => {
                self.quiet_since_exit += TICK;
                if self.quiet_since_exit > TIME_TO_DRAIN { Heard::End } else { Heard::Nothing }
            }
            Err(RecvTimeoutError::Timeout) => Heard::Nothing,
        };
        (heard, began.elapsed().min(TICK * 2))
    }

    /// Returns all that it printed, as an error if it failed. Each time that `patience` runs out,
    /// `overdue` may end the wait with an error.
    pub fn finish(mut self, patience: Duration, mut overdue: impl FnMut() -> Result<()>) -> Result<String> {
        let (mut printed, mut waited) = (Vec::new(), Duration::ZERO);
        loop {
            ensure!(!interrupt::requested(), "interrupted");
            let (heard, passed) = self.listen();
            match heard {
                Heard::Bytes(_, bytes) => printed.extend(bytes),
                Heard::Nothing => {}
                Heard::End => break,
            }
            waited += passed;
            if waited > patience {
                overdue()?;
                waited = Duration::ZERO;
            }
        }
        let (status, printed) = (self.child.wait()?, String::from_utf8_lossy(&printed).into_owned());
        ensure!(status.success(), "{} ({status})", printed.trim());
        Ok(printed)
    }
}

impl Drop for Watched {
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

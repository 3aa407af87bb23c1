//! Keeps the last few kilobytes that a child prints.

use std::io::{self, PipeReader, PipeWriter, Read};

use nix::fcntl::{FcntlArg, OFlag, fcntl};

const KEPT_BYTES: usize = 4096;

pub struct Capture {
    pub pipe: PipeReader,
    tail: Vec<u8>,
    dropped_some: bool,
}

impl Capture {
    /// Also returns the pipe's other end, which becomes the child's standard output and standard error.
    pub fn open() -> io::Result<(Self, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        fcntl(&reader, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        Ok((Self::of(reader), writer))
    }

    pub fn of(pipe: PipeReader) -> Self {
        Self { pipe, tail: Vec::new(), dropped_some: false }
    }

    /// Reads what is in the pipe now. The amount is limited, because a child may print without end.
    pub fn drain(&mut self) {
        let mut block = [0; KEPT_BYTES];
        for _ in 0..256 {
            let Ok(length @ 1..) = self.pipe.read(&mut block) else { break };
            self.tail.extend(&block[..length]);
            let excess = self.tail.len().saturating_sub(KEPT_BYTES);
            self.dropped_some |= self.tail.drain(..excess).len() > 0;
        }
    }

    /// What has been drained since the last call.
    pub fn take(&mut self) -> String {
        let mark = if std::mem::take(&mut self.dropped_some) { "..." } else { "" };
        mark.to_owned() + &String::from_utf8_lossy(&std::mem::take(&mut self.tail))
    }
}

//! Reads what a forked child prints, without ever waiting for it.

use std::io::{self, PipeReader, PipeWriter, Read};

use nix::fcntl::{FcntlArg, OFlag, fcntl};

use crate::worker::isolated::output::{KEPT_BYTES, Tail};

pub struct Capture {
    pub pipe: PipeReader,
    pub tail: Tail,
}

impl Capture {
    /// Also returns the pipe's other end, which becomes the child's standard output and standard error.
    pub fn open() -> io::Result<(Self, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        fcntl(&reader, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        Ok((Self::of(reader), writer))
    }

    pub fn of(pipe: PipeReader) -> Self {
        Self { pipe, tail: Tail::default() }
    }

    /// Reads what is in the pipe now. The amount is limited, because a child may print without end.
    pub fn drain(&mut self) {
        let mut block = [0; KEPT_BYTES];
        for _ in 0..256 {
            let Ok(length @ 1..) = self.pipe.read(&mut block) else { break };
            self.tail.push(&block[..length]);
        }
    }

    pub fn take_all(&mut self) -> String {
        self.drain();
        self.tail.take()
    }
}

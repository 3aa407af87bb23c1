//! What the parent and a worker say to each other. A message is a four-byte length, then MessagePack.

use std::io::{self, Read};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::backend::RuntimeInfo;
use crate::outcome::{Fault, Phase};
use crate::worker::{Job, Observation};

#[derive(Serialize, Deserialize)]
pub enum Request {
    Run(Job),
    /// For a runtime that keeps deadlines itself.
    SetTimeout(Duration),
    /// Run the libraries' exit handlers, and end.
    Exit,
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Started(Result<RuntimeInfo, Fault>),
    /// A worker that shares no memory with its parent tells each phase in a message.
    Phase(Option<Phase>),
    /// What one interpreter has seen of a case that is still running.
    Partial(usize, Observation),
    Done(Observation),
    /// As `Done`, from a worker whose memory may be damaged, and which now ends.
    Last(Observation),
    /// The runtime has lost its machine, so the run cannot go on.
    Stranded(Fault),
}

/// Appends a message to `bytes`.
pub fn encode(message: &impl Serialize, bytes: &mut Vec<u8>) -> io::Result<()> {
    let start = bytes.len() + 4;
    bytes.extend([0; 4]);
    rmp_serde::encode::write_named(bytes, message).map_err(io::Error::other)?;
    let length = u32::try_from(bytes.len() - start).map_err(io::Error::other)?;
    bytes[start - 4..start].copy_from_slice(&length.to_le_bytes());
    Ok(())
}

/// The bytes that have arrived, until they make whole messages.
pub struct Inbox {
    bytes: Vec<u8>,
    /// The part of `bytes` that has been read and not yet decoded.
    unread: std::ops::Range<usize>,
}

impl Inbox {
    pub fn new() -> Self {
        Self { bytes: vec![0; 1 << 16], unread: 0..0 }
    }

    /// Reads once. It is an error if the other side has gone.
    pub fn fill(&mut self, mut source: impl Read) -> io::Result<()> {
        if self.unread.start > 0 {
            self.bytes.copy_within(self.unread.clone(), 0);
            self.unread = 0..self.unread.len();
        }
        if self.unread.end == self.bytes.len() {
            self.bytes.resize(self.bytes.len() * 2, 0);
        }
        match source.read(&mut self.bytes[self.unread.end..]) {
            Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
            Ok(length) => self.unread.end += length,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// The next message, if all of it has been read.
    pub fn next<T: DeserializeOwned>(&mut self) -> io::Result<Option<T>> {
        let Some((length, rest)) = self.bytes[self.unread.clone()].split_first_chunk() else {
            return Ok(None);
        };
        let Some(body) = rest.get(..u32::from_le_bytes(*length) as usize) else { return Ok(None) };
        self.unread.start += 4 + body.len();
        rmp_serde::from_slice(body).map(Some).map_err(|why| io::Error::new(io::ErrorKind::InvalidData, why))
    }

    /// Waits for the next message.
    pub fn receive<T: DeserializeOwned>(&mut self, mut source: impl Read) -> io::Result<T> {
        loop {
            match self.next()? {
                Some(message) => return Ok(message),
                None => self.fill(&mut source)?,
            }
        }
    }
}

//! Messages over a socket: a four-byte length, then MessagePack.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub struct Channel {
    pub socket: UnixStream,
    outgoing: Vec<u8>,
    incoming: Vec<u8>,
    /// The part of `incoming` that has been read from the socket and not yet decoded.
    unread: std::ops::Range<usize>,
}

impl Channel {
    pub fn new(socket: UnixStream) -> Self {
        Self { socket, outgoing: Vec::new(), incoming: vec![0; 1 << 16], unread: 0..0 }
    }

    /// Adds a message to those that the next [`flush`](Self::flush) sends.
    pub fn queue(&mut self, message: &impl Serialize) -> io::Result<()> {
        let start = self.outgoing.len() + 4;
        self.outgoing.extend([0; 4]);
        rmp_serde::encode::write_named(&mut self.outgoing, message).map_err(io::Error::other)?;
        let length = u32::try_from(self.outgoing.len() - start).map_err(io::Error::other)?;
        self.outgoing[start - 4..start].copy_from_slice(&length.to_le_bytes());
        Ok(())
    }

    pub fn flush(&mut self) -> io::Result<()> {
        let written = self.socket.write_all(&self.outgoing);
        self.outgoing.clear();
        written
    }

    pub fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.queue(message)?;
        self.flush()
    }

    /// Reads from the socket once. It is an error if the other side has gone.
    pub fn fill(&mut self) -> io::Result<()> {
        if self.unread.start > 0 {
            self.incoming.copy_within(self.unread.clone(), 0);
            self.unread = 0..self.unread.len();
        }
        if self.unread.end == self.incoming.len() {
            self.incoming.resize(self.incoming.len() * 2, 0);
        }
        match self.socket.read(&mut self.incoming[self.unread.end..]) {
            Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
            Ok(length) => self.unread.end += length,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// The next message, if all of it has been read.
    pub fn next<T: DeserializeOwned>(&mut self) -> io::Result<Option<T>> {
        let Some((length, rest)) = self.incoming[self.unread.clone()].split_first_chunk() else {
            return Ok(None);
        };
        let Some(body) = rest.get(..u32::from_le_bytes(*length) as usize) else { return Ok(None) };
        self.unread.start += 4 + body.len();
        rmp_serde::from_slice(body).map(Some).map_err(io::Error::other)
    }

    /// Waits for the next message.
    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        loop {
            match self.next()? {
                Some(message) => return Ok(message),
                None => self.fill()?,
            }
        }
    }
}

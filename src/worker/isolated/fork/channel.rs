//! Messages over a socket.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::worker::isolated::protocol::{Inbox, encode};

pub struct Channel {
    pub socket: UnixStream,
    pub inbox: Inbox,
    outgoing: Vec<u8>,
    /// How much of `outgoing` has been sent.
    sent: usize,
}

impl Channel {
    pub fn new(socket: UnixStream) -> Self {
        Self { socket, inbox: Inbox::new(), outgoing: Vec::new(), sent: 0 }
    }

    pub fn queue(&mut self, message: &impl Serialize) -> io::Result<()> {
        encode(message, &mut self.outgoing)
    }

    pub fn has_unsent(&self) -> bool {
        !self.outgoing.is_empty()
    }

    /// Sends what is queued or, on a socket that does not block, as much as fits. Returns whether any did.
    pub fn flush(&mut self) -> io::Result<bool> {
        let sent_before = self.sent;
        while self.sent < self.outgoing.len() {
            match self.socket.write(&self.outgoing[self.sent..]) {
                Ok(length) => self.sent += length,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(self.sent > sent_before),
                Err(error) => return Err(error),
            }
        }
        self.outgoing.clear();
        Ok(std::mem::take(&mut self.sent) > sent_before)
    }

    pub fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.queue(message)?;
        self.flush().map(drop)
    }

    /// Reads from the socket once. It is an error if the other side has gone.
    pub fn fill(&mut self) -> io::Result<()> {
        self.inbox.fill(&self.socket)
    }

    /// Waits for the next message.
    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        self.inbox.receive(&self.socket)
    }
}

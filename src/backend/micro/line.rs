//! The bytes to and from a board: a serial port, or a command's standard input and output.

use std::fs::File;
use std::io::{self, Write};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serial2::SerialPort;

use crate::backend::Wire;
use crate::backend::child::{ChildProcess, Printed};

pub enum Heard {
    Bytes(Vec<u8>),
    /// The command has said that it is busy, as with building a firmware.
    Remark,
    Nothing,
}

/// An error means that the line is gone.
pub trait Line: Send {
    fn write(&mut self, bytes: &[u8]) -> io::Result<()>;

    fn read(&mut self, timeout: Duration) -> io::Result<Heard>;
}

pub fn open(wire: &Wire) -> Result<Box<dyn Line>> {
    Ok(match wire {
        Wire::Port { device, baud } => Box::new(Serial::open(device, *baud)?),
        Wire::Command(line) => Box::new(ChildProcess::shell(line).context("cannot start it")?),
    })
}

struct Serial {
    port: SerialPort,
    _lock: Option<File>,
}

impl Serial {
    fn open(device: &str, baud: u32) -> Result<Self> {
        let mut port = SerialPort::open(device, baud).context(
            "cannot open it as a serial port; check its name and its cable and, on Linux, that you are in the group dialout",
        )?;
        port.set_write_timeout(Duration::from_secs(5))?;
        // Linux and macOS raise DTR as they open a port, and on Windows `serial2` lowers it. A USB port such as a Pico's is
        // silent without it. A port that has no such line refuses, and does not need it.
        let _ = port.set_dtr(true);
        // Two runs would take each other's replies. Windows lets only one program open a port anyway.
        #[cfg(unix)]
        let lock = Some(File::from(std::os::fd::AsFd::as_fd(&port).try_clone_to_owned()?));
        #[cfg(not(unix))]
        let lock = None::<File>;
        let is_taken = lock
            .as_ref()
            .is_some_and(|lock| matches!(lock.try_lock(), Err(std::fs::TryLockError::WouldBlock)));
        ensure!(!is_taken, "another run is using it; wait for that one to end");
        Ok(Self { port, _lock: lock })
    }
}

impl Line for Serial {
    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.port.write_all(bytes)
    }

    fn read(&mut self, timeout: Duration) -> io::Result<Heard> {
        let mut block = [0; 4096];
        self.port.set_read_timeout(timeout.max(Duration::from_millis(1)))?;
        match self.port.read(&mut block) {
            Ok(0) => Err(io::Error::other("the port has closed")),
            Ok(length) => Ok(Heard::Bytes(block[..length].into())),
            Err(error) if matches!(error.kind(), io::ErrorKind::TimedOut | io::ErrorKind::Interrupted) => {
                Ok(Heard::Nothing)
            }
            Err(error) => Err(error),
        }
    }
}

impl ChildProcess {
    fn ending(&mut self) -> io::Error {
        let status = self.wait(Duration::from_secs(1));
        self.remarks().iter().for_each(|line| log::info!("{line}"));
        io::Error::other(status.map_or("the command has closed its output".into(), |status| {
            format!("the command has ended ({status})")
        }))
    }
}

impl Line for ChildProcess {
    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.input.write_all(bytes).map_err(|_| self.ending())
    }

    fn read(&mut self, timeout: Duration) -> io::Result<Heard> {
        match self.printed.recv_timeout(timeout) {
            Ok(Printed::Output(bytes)) => Ok(Heard::Bytes(bytes)),
            Ok(Printed::Remark(line)) => {
                log::info!("{line}");
                Ok(Heard::Remark)
            }
            Err(std::sync::mpsc::RecvTimeoutError::Timeout) => Ok(Heard::Nothing),
            Ok(Printed::End) | Err(_) => Err(self.ending()),
        }
    }
}

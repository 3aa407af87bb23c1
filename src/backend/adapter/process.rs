//! One Python process: how it starts, how it is asked, and what its silence or its death means.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use bytes::{Buf, Bytes, BytesMut};
use serde_json::json;
use tempfile::TempDir;

use super::AdapterBackend;
use super::message::{GREETING, Reply, Request, Started};
use crate::backend::child::{ChildProcess, Printed};
use crate::outcome::{Fault, Outcome};
use crate::tensor::Tensor;

/// A virtual environment on Windows has no `python3`.
const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };
/// Importing a large framework takes minutes on a small board.
const START_TIMEOUT: Duration = Duration::from_secs(600);
const END_TIMEOUT: Duration = Duration::from_secs(3);
const TICK: Duration = Duration::from_millis(50);

pub struct Python {
    // This field is dropped first, so that nothing writes to the folder as it is removed.
    child: ChildProcess,
    /// It holds the model, and whatever else the adapter puts beside that or in `TMPDIR`.
    scratch: TempDir,
    models: usize,
    received: BytesMut,
    has_greeted: bool,
    /// Cases run in a forked child, so that one which is spoilt can be replaced without the imports. A user's adapter
    /// may have threads or an open device, which a child would lack.
    forks: bool,
    health: Health,
    pub declined: bool,
    pub declined_earlier_case: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Health {
    Sound,
    /// It must not run another case.
    Spoilt,
    /// The child that it forked has died.
    Childless,
    /// It has died or hung.
    Gone,
}

impl Python {
    pub fn start(settings: &AdapterBackend) -> Result<(Self, Started)> {
        let name = match settings {
            AdapterBackend::File { path, .. } => path.display().to_string(),
            AdapterBackend::Litert(_) => "litert".into(),
        };
        Self::spawn()
            .and_then(|python| python.run(settings))
            .with_context(|| format!("the adapter {name} cannot start"))
    }

    fn spawn() -> Result<Self> {
        let mut builder = tempfile::Builder::new();
        // The model may be a secret.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let scratch =
            builder.prefix("runner-adapter-").tempdir().context("it has no temporary folder; set TMPDIR")?;
        std::fs::create_dir(scratch.path().join("model"))?;
        let host = scratch.path().join("host.py");
        std::fs::write(&host, include_str!("host.py"))?;
        let mut command = Command::new(PYTHON);
        command.arg("-u").arg(host).env("TMPDIR", scratch.path());
        let child = ChildProcess::start(&mut command, Some(scratch.path()))
            .with_context(|| format!("it needs `{PYTHON}` on PATH; install Python 3 with numpy, or activate its virtual environment"))?;
        Ok(Self {
            child,
            scratch,
            models: 0,
            received: BytesMut::new(),
            has_greeted: false,
            forks: false,
            health: Health::Sound,
            declined: false,
            declined_earlier_case: false,
        })
    }

    fn run(mut self, adapter: &AdapterBackend) -> Result<(Self, Started)> {
        let (file, settings) = match adapter {
            AdapterBackend::File { path, .. } => (path.clone(), None),
            AdapterBackend::Litert(litert) => {
                let file = self.scratch.path().join("litert.py");
                std::fs::write(&file, include_str!("litert.py"))?;
                let delegate = serde_json::to_value(&litert.delegate)?;
                (file, Some(json!({ "kernels": litert.kernels, "delegate": delegate })))
            }
        };
        let Reply::Started(started) = self.set_up(&Request::Start { file: &file, settings })? else {
            bail!("its reply makes no sense")
        };
        if let AdapterBackend::Litert(_) = adapter {
            self.forks = cfg!(target_os = "linux");
            self.set_up(&Request::Begin { fork: self.forks })?;
        }
        Ok((self, started))
    }

    /// For the requests that come before any case.
    fn set_up(&mut self, request: &Request) -> Result<Reply> {
        match self.ask(request, &[], START_TIMEOUT) {
            Ok((Reply::Raised { traceback, .. }, _)) => {
                bail!("it raised an exception:\n{}", traceback.trim_end())
            }
            Ok((Reply::Mistake { words } | Reply::Declined { words }, _)) => bail!(words),
            Ok((reply, _)) => Ok(reply),
            Err(fault) if fault.outcome == Outcome::Timeout => {
                bail!("its imports have not ended after ten minutes")
            }
            Err(fault) => bail!("{fault}; check that `{PYTHON}` can make its imports"),
        }
    }

    pub fn is_listening(&self) -> bool {
        matches!(self.health, Health::Sound | Health::Spoilt)
    }

    pub fn spoil(&mut self) {
        if self.health == Health::Sound {
            self.health = Health::Spoilt;
        }
    }

    /// Returns whether it is fit for another case.
    pub fn renew(&mut self) -> bool {
        if self.forks && self.health == Health::Spoilt {
            let _ = self.ask(&Request::End, &[], END_TIMEOUT);
        }
        if self.health == Health::Childless && self.set_up(&Request::Begin { fork: true }).is_ok() {
            self.health = Health::Sound;
        }
        self.health == Health::Sound
    }

    /// Each model gets a new name, since an engine may cache by name. What a compiler writes beside one goes with it.
    pub fn write_model(&mut self, file: &[u8]) -> Result<PathBuf, Fault> {
        let folder = self.scratch.path().join("model");
        // What cannot be removed now goes with the whole scratch folder.
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let _ = std::fs::remove_file(entry.path()).or_else(|_| std::fs::remove_dir_all(entry.path()));
        }
        self.models += 1;
        let path = folder.join(format!("model{}.tflite", self.models));
        std::fs::write(&path, file).map_err(|why| {
            Fault::invalid(format!(
                "cannot write {}: {why}; set TMPDIR to a folder with room",
                path.display()
            ))
        })?;
        Ok(path)
    }

    /// After an error it no longer listens.
    pub fn ask(
        &mut self,
        request: &Request,
        data: &[Tensor],
        timeout: Duration,
    ) -> Result<(Reply, Bytes), Fault> {
        let message = request.encode(data).map_err(|why| Fault::invalid(format!("{why:#}")))?;
        let answer = match self.child.input.write_all(&message) {
            Ok(()) => self.await_reply(request, timeout),
            Err(_) => Err(self.death(request)),
        };
        match answer.inspect_err(|_| self.health = Health::Gone)? {
            (Reply::Ended { status }, _) => {
                self.health = Health::Childless;
                Err(crash(Some(exit_status(status)), request))
            }
            answer => Ok(answer),
        }
    }

    fn await_reply(&mut self, request: &Request, timeout: Duration) -> Result<(Reply, Bytes), Fault> {
        // Ticks are counted in place of a clock, so that the time for which the run was suspended does not count.
        let mut waited = Duration::ZERO;
        while waited < timeout {
            match self.child.printed.recv_timeout(TICK) {
                Ok(Printed::Output(bytes)) => self.received.extend_from_slice(&bytes),
                // A process that it has forked may hold the pipe open.
                Err(RecvTimeoutError::Timeout) if self.child.wait(Duration::ZERO).is_none() => waited += TICK,
                _ => return Err(self.death(request)),
            }
            let garbled =
                |why| Fault::new(Outcome::Crash, format!("the adapter's reply could not be read: {why}"));
            if let Some(reply) = self.next_reply().map_err(garbled)? {
                return Ok(reply);
            }
        }
        let message = format!(
            "the adapter was still {} after {} s, and was killed; --timeout allows more",
            doing(request),
            timeout.as_secs_f64()
        );
        Err(Fault::new(Outcome::Timeout, message))
    }

    fn next_reply(&mut self) -> Result<Option<(Reply, Bytes)>> {
        if !self.has_greeted {
            let Some(start) = memchr::memmem::find(&self.received, GREETING) else { return Ok(None) };
            self.received.advance(start + GREETING.len());
            self.has_greeted = true;
        }
        Reply::take_from(&mut self.received)
    }

    fn death(&mut self, request: &Request) -> Fault {
        crash(self.child.wait(END_TIMEOUT), request)
    }
}

fn crash(status: Option<ExitStatus>, request: &Request) -> Fault {
    let signal = status.and_then(signal_name);
    let how = match (&signal, status.and_then(|status| status.code())) {
        (Some(signal), _) => format!("died of {signal}"),
        (_, Some(code)) => format!("exited with status {code}"),
        _ => "closed its pipes".into(),
    };
    Fault { signal, ..Fault::new(Outcome::Crash, format!("Python {how} while {}", doing(request))) }
}

fn doing(request: &Request) -> &'static str {
    match request {
        Request::Start { .. } | Request::Begin { .. } => "starting",
        Request::End => "ending",
        Request::Load { .. } => "loading the model",
        Request::Prepare { .. } => "allocating tensors",
        Request::Invoke { .. } => "invoking the model",
        Request::Release => "freeing the model",
    }
}

#[cfg(unix)]
fn signal_name(status: ExitStatus) -> Option<String> {
    std::os::unix::process::ExitStatusExt::signal(&status).map(crate::util::interrupt::signal_name)
}

#[cfg(not(unix))]
fn signal_name(_status: ExitStatus) -> Option<String> {
    None
}

#[cfg(unix)]
fn exit_status(raw: i32) -> ExitStatus {
    std::os::unix::process::ExitStatusExt::from_raw(raw)
}

#[cfg(windows)]
fn exit_status(raw: i32) -> ExitStatus {
    std::os::windows::process::ExitStatusExt::from_raw(raw as u32)
}

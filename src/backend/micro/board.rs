//! A board that is brought back after a crash, a hang or a broken line, so that no case can end the run.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::connection::{Connection, Failure, Greeting, Request};
use super::line;
use crate::backend::child::ChildProcess;
use crate::backend::diagnosis::{micro_fault, micro_shortfall};
use crate::backend::{MicroBackend, Wire};
use crate::outcome::{Fault, Outcome};

/// A board that is running answers within this time, however noisy its line.
const REPLY_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a board may take to boot, and its USB port to appear again.
const BOOT_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a command may stay silent before its board greets.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(20);
const RESET_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Board {
    settings: MicroBackend,
    pub greeting: Greeting,
    /// How long a kernel may stay silent.
    pub timeout: Duration,
    /// The error says why the board could not be brought back.
    connection: Result<Connection, String>,
    /// What has happened during the current case, for `recover` to deal with.
    trouble: Option<Trouble>,
}

#[derive(Clone, Copy, PartialEq)]
enum Trouble {
    Crashed,
    Hung,
    /// The line has failed, which may not be the case's doing.
    CutOff,
}

impl Board {
    pub fn connect(settings: &MicroBackend) -> Result<Self> {
        let (connection, greeting) = reach(settings, Duration::ZERO)
            .with_context(|| format!("cannot reach the board at {}", settings.wire))?;
        Ok(Self::new(settings.clone(), connection, greeting))
    }

    pub fn new(settings: MicroBackend, connection: Connection, greeting: Greeting) -> Self {
        Self { settings, greeting, timeout: Duration::MAX, connection: Ok(connection), trouble: None }
    }

    pub fn ask(&mut self, request: Request, arguments: &[usize], data: &[u8]) -> Result<Vec<u8>, Fault> {
        let timeout = if request.runs_kernels() { self.timeout } else { REPLY_TIMEOUT };
        let answer = match &mut self.connection {
            Ok(connection) => connection.ask(request, arguments, data, timeout),
            Err(why) => Err(Failure::Closed(why.clone())),
        };
        answer.map_err(|failure| {
            let (trouble, fault) = self.explain(request, failure);
            self.trouble = trouble.or(self.trouble);
            fault
        })
    }

    fn explain(&self, request: Request, failure: Failure) -> (Option<Trouble>, Fault) {
        let action = if request == Request::Load { "allocate tensors" } else { "invoke" };
        let crash = |message: String| Fault::new(Outcome::Crash, message);
        // TFLM does not check every allocation, so it may crash on an arena that is too small.
        if let Failure::Refused(log) | Failure::Crashed { log, .. } = &failure
            && let Some(missing) = micro_shortfall(log)
        {
            let trouble = matches!(failure, Failure::Crashed { .. }).then_some(Trouble::Crashed);
            return (trouble, self.too_large(self.greeting.info.memory_bytes.saturating_add(missing)));
        }
        match failure {
            Failure::Refused(log) if request.runs_kernels() => (None, micro_fault(action, &log)),
            Failure::Refused(log) => (None, micro_fault("move a tensor", &log)),
            Failure::Crashed { what, address, log } => {
                let words = if log.trim().is_empty() {
                    String::new()
                } else {
                    format!("its last words: {}\n", log.trim())
                };
                let place = if address == 0 { String::new() } else { format!(" at {address:#010x}") };
                (Some(Trouble::Crashed), crash(format!("{words}the firmware stopped on {what}{place}")))
            }
            Failure::Silent if request.runs_kernels() => {
                let seconds = self.timeout.as_secs_f64();
                let message = format!(
                    "the board was silent for {seconds} s when asked to {action}; --timeout allows more"
                );
                (Some(Trouble::Hung), Fault::new(Outcome::Timeout, message))
            }
            Failure::Restarted if request.runs_kernels() => (
                Some(Trouble::CutOff),
                crash(format!("the board restarted when asked to {action}, and gave no reason")),
            ),
            Failure::Closed(how) if request.runs_kernels() => (
                Some(Trouble::CutOff),
                crash(format!("the line closed when the board was asked to {action}: {how}")),
            ),
            Failure::Restarted => (Some(Trouble::CutOff), Fault::error("the board restarted")),
            Failure::Silent => (Some(Trouble::CutOff), Fault::error("the board did not answer")),
            Failure::Closed(how) => (Some(Trouble::CutOff), Fault::error(how)),
        }
    }

    pub fn too_large(&self, needed: usize) -> Fault {
        let has = self.greeting.info.memory_bytes;
        Fault::unsupported(format!(
            "the model does not fit: with its arena it needs at least {needed} bytes, and the board has {has}"
        ))
    }

    /// Makes the board ready for the next case. Returns whether the last one was cut off, and should run again.
    pub fn recover(&mut self) -> Result<bool> {
        let Some(trouble) = self.trouble.take() else { return Ok(false) };
        // A firmware that has crashed resets itself, and the line usually stays open.
        let is_back =
            |connection: &mut Connection| connection.ask(Request::Hello, &[], &[], BOOT_TIMEOUT).is_ok();
        if trouble != Trouble::Crashed || !self.connection.as_mut().is_ok_and(is_back) {
            // The old command must end, or the old port close, before a new one opens.
            self.connection = Err(String::new());
            self.connection = self.reconnect(trouble).map_err(|error| format!("{error:#}"));
        }
        // A case that has its outcome keeps it. If the board is gone, the next case ends the run.
        match &self.connection {
            Err(why) if trouble == Trouble::CutOff => {
                bail!(
                    "the board at {} is gone: {why}. Once it is back, --resume continues the run",
                    self.settings.wire
                )
            }
            _ => Ok(trouble == Trouble::CutOff),
        }
    }

    fn reconnect(&self, trouble: Trouble) -> Result<Connection> {
        let (connection, greeting) = match &self.settings.reset {
            Some(reset) if trouble == Trouble::Hung => reset_and_reach(&self.settings.wire, reset)?,
            _ => reach(&self.settings, BOOT_TIMEOUT)?,
        };
        ensure!(greeting == self.greeting, "it has come back with another firmware, {}", greeting.build);
        Ok(connection)
    }
}

/// Greets the board, and resets it if it does not answer. Its port may take `appearing` to be there.
fn reach(settings: &MicroBackend, appearing: Duration) -> Result<(Connection, Greeting)> {
    match (say_hello(&settings.wire, appearing), &settings.reset) {
        (Ok((connection, payload)), _) => Ok((connection, Greeting::read(&payload)?)),
        (Err(_), Some(reset)) => reset_and_reach(&settings.wire, reset),
        (Err(error), None) => Err(error),
    }
}

fn reset_and_reach(wire: &Wire, reset: &str) -> Result<(Connection, Greeting)> {
    let mut command = ChildProcess::shell(reset).context("cannot start --micro_reset")?;
    let status = command.wait(RESET_TIMEOUT).context("--micro_reset has not ended within a minute")?;
    ensure!(status.success(), "--micro_reset has failed ({status}): {}", command.remarks().join("\n"));
    command.spare_its_children();
    let (connection, payload) = say_hello(wire, BOOT_TIMEOUT).context("even after --micro_reset")?;
    Ok((connection, Greeting::read(&payload)?))
}

fn say_hello(wire: &Wire, appearing: Duration) -> Result<(Connection, Vec<u8>)> {
    let began = Instant::now();
    let line = loop {
        match line::open(wire) {
            Err(_) if began.elapsed() < appearing => std::thread::sleep(Duration::from_millis(100)),
            opened => break opened?,
        }
    };
    let (timeout, advice) = match wire {
        Wire::Port { .. } => (
            BOOT_TIMEOUT,
            "check --micro_baud, and that its firmware runs the server; --micro_reset can restart a board that hangs",
        ),
        Wire::Command(_) => (
            COMMAND_TIMEOUT,
            "the command must pass its standard input and output to a firmware that runs the server",
        ),
    };
    let mut connection = Connection::new(line);
    let payload = connection.ask(Request::Hello, &[], &[], timeout).map_err(|failure| match failure {
        Failure::Closed(how) => anyhow!(how),
        Failure::Crashed { what, address, .. } => {
            anyhow!("its firmware stopped on {what} at {address:#010x}")
        }
        _ => anyhow!("it has not answered a greeting for {} s; {advice}", timeout.as_secs()),
    })?;
    Ok((connection, payload))
}

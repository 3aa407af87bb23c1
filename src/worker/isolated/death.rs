//! How a child ended, and what that says about the case that it was running.

use std::io;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::outcome::{Fault, Outcome, Phase};
use crate::worker::{Observation, Problem};

/// A process that is stuck in a driver cannot be killed. It is left behind rather than waited for.
const KILL_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Death {
    /// It holds the signal's name, such as `SIGSEGV`.
    Signal(String),
    Exit(i32),
    Unknown,
}

impl Death {
    /// Waits for a child to end. `look` tells whether it has, and must first kill it when given `true`, which
    /// happens once `grace` has passed.
    pub fn wait_for(grace: Duration, mut look: impl FnMut(bool) -> Option<Self>) -> Self {
        let began = Instant::now();
        while began.elapsed() < grace + KILL_TIMEOUT {
            match look(began.elapsed() >= grace) {
                Some(death) => return death,
                None => std::thread::sleep(Duration::from_micros(100) + began.elapsed() / 64),
            }
        }
        Self::Unknown
    }

    pub fn signal(&self) -> Option<&str> {
        if let Self::Signal(name) = self { Some(name) } else { None }
    }

    pub fn ended_by_itself(&self) -> bool {
        *self != Self::Unknown && self.signal() != Some("SIGKILL")
    }

    pub fn observation(&self, phase: Phase) -> Observation {
        let problem = if self.signal() == Some("SIGBUS") && phase == Phase::Read {
            Problem::new(
                Outcome::Invalid,
                "the suite's file was cut short while it was being read; run again once it is whole",
            )
        } else {
            Problem::new(Outcome::Crash, format!("the worker {self} in the {phase} phase"))
        };
        Observation { signal: self.signal().map(String::from), ..problem.into() }
    }

    /// The error for a child that did not start. `answer` is its own account, or why it gave none.
    pub fn failed_start(&self, answer: io::Result<Fault>, output: &str, doing: &str) -> anyhow::Error {
        let mut fault = answer.unwrap_or_else(|error| match error.kind() {
            io::ErrorKind::TimedOut => {
                Fault::error(format!("the runtime hung while {doing}; a longer --timeout waits longer"))
            }
            _ => Fault::error(format!(
                "the runtime {self} while {doing}; check that it was built for this device, or name another with --runtime"
            )),
        });
        if self.signal() == Some("SIGILL") {
            let hint = crate::backend::library::diagnose::cpu::illegal_instruction_hint();
            fault.message.extend(hint.map(|hint| format!("\n{hint}")));
        }
        if !output.is_empty() {
            fault.message +=
                &format!("\nits last output:\n  {}", Vec::from_iter(output.lines()).join("\n  "));
        }
        fault.into()
    }
}

impl std::fmt::Display for Death {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Signal(name) => match name.as_str() {
                "SIGKILL" => f.write_str("died of SIGKILL (sent from outside, perhaps for lack of memory)"),
                "SIGILL" => f.write_str("died of SIGILL (a trap, or an instruction that this CPU lacks)"),
                name => write!(f, "died of {name}"),
            },
            Self::Exit(status) => write!(f, "exited with status {status}"),
            Self::Unknown => f.write_str("vanished"),
        }
    }
}

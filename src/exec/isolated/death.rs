//! How a child ended, and what that says about the case that it was running.

use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use crate::exec::{Observation, Problem};
use crate::outcome::{Outcome, Phase};

/// A process that is stuck in a driver cannot be killed. It is left behind rather than waited for.
const KILL_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Death {
    Signal(i32),
    Exit(i32),
    Unknown,
}

impl Death {
    /// Waits for a child to end by itself for `grace`, and kills it if it has not.
    pub fn reap(pid: Pid, grace: Duration) -> Self {
        let began = Instant::now();
        while began.elapsed() < grace + KILL_TIMEOUT {
            if began.elapsed() >= grace {
                // It is our child and has not been waited for, so the id is still its own.
                let _ = kill(pid, Signal::SIGKILL);
            }
            match waitpid(pid, Some(WaitPidFlag::WNOHANG)) {
                Ok(WaitStatus::Signaled(_, signal, _)) => return Self::Signal(signal as i32),
                Ok(WaitStatus::Exited(_, status)) => return Self::Exit(status),
                Ok(_) | Err(Errno::EINTR) => {
                    std::thread::sleep(Duration::from_micros(100) + began.elapsed() / 64)
                }
                Err(_) => break,
            }
        }
        Self::Unknown
    }

    fn signal(self) -> Option<Signal> {
        if let Self::Signal(number) = self { Signal::try_from(number).ok() } else { None }
    }

    pub fn ended_by_itself(self) -> bool {
        self != Self::Unknown && self.signal() != Some(Signal::SIGKILL)
    }

    pub fn observation(self, phase: Phase) -> Observation {
        let problem = if self.signal() == Some(Signal::SIGBUS) && phase == Phase::Read {
            Problem::new(
                Outcome::Invalid,
                "the suite's file was cut short while it was being read; run again once it is whole",
            )
        } else {
            Problem::new(Outcome::Crash, format!("the worker {self} in the {phase} phase"))
        };
        Observation { signal: self.signal().map(|signal| signal.to_string()), ..problem.into() }
    }
}

impl std::fmt::Display for Death {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self, self.signal()) {
            (_, Some(Signal::SIGKILL)) => {
                f.write_str("died of SIGKILL (sent from outside, perhaps for lack of memory)")
            }
            (_, Some(Signal::SIGILL)) => {
                f.write_str("died of SIGILL (a trap, or an instruction that this CPU lacks)")
            }
            (_, Some(signal)) => write!(f, "died of {signal}"),
            (Self::Signal(number), None) => write!(f, "died of signal {number}"),
            (Self::Exit(status), _) => write!(f, "exited with status {status}"),
            (Self::Unknown, _) => f.write_str("vanished"),
        }
    }
}

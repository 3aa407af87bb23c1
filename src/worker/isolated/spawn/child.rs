//! The life of a worker that was started by exec.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail};

use super::{END_OF_OUTPUT, Order, SuiteIdentity, system};
use crate::backend::Runtime;
use crate::cases::Suites;
use crate::outcome::{Fault, Phase};
use crate::worker::Workload;
use crate::worker::isolated::protocol::{Inbox, Reply, Request, encode};
use crate::worker::isolated::worker::{self, Parent};

struct Pipes {
    requests: Mutex<Receiver<Request>>,
    replies: Mutex<File>,
    output: File,
}

/// `open_suites` gives the suites of the run that has these arguments.
pub fn work_for_parent(open_suites: impl FnOnce(Vec<OsString>) -> Result<Suites>) -> Result<()> {
    let [input, replies, output] = system::become_worker()?;
    let mut inbox = Inbox::new();
    let order = inbox.receive(&input).context("only the runner itself can start a worker")?;
    let (arrived, requests) = mpsc::channel();
    let parent = Pipes { requests: requests.into(), replies: replies.into(), output };
    let (mut runtime, workload) = match carry_out(order, open_suites) {
        Ok(ready) => ready,
        Err(error) => return Ok(parent.send(&Reply::Started(Err(Fault::from_error(error))))?),
    };
    // This thread starts only now, because a runtime may need to be alone while it is opened.
    std::thread::Builder::new().spawn(move || {
        while inbox.receive(&input).is_ok_and(|request| arrived.send(request).is_ok()) {}
        // SAFETY: the parent has gone, and a kernel that hangs must not keep this process alive.
        unsafe { libc::_exit(1) }
    })?;
    Ok(worker::work(&parent, &mut *runtime, &workload)?)
}

fn carry_out(
    order: Order,
    open_suites: impl FnOnce(Vec<OsString>) -> Result<Suites>,
) -> Result<(Box<dyn Runtime>, Workload)> {
    let suites = if order.suites.is_empty() { Suites::default() } else { open_suites(order.cases_command)? };
    for (position, wanted) in order.suites.iter().enumerate() {
        if suites.get(position).is_none_or(|found| SuiteIdentity::of(&**found) != *wanted) {
            bail!("the suite {} has changed since the run began; run again", wanted.name);
        }
    }
    let backend = order.backend.into_backend();
    let (concurrency, capabilities) = (order.concurrency, backend.capabilities());
    Ok((backend.open()?, Workload { suites, comparator: None, concurrency, capabilities }))
}

impl Parent for Pipes {
    fn receive(&self) -> io::Result<Request> {
        self.requests.lock().unwrap_or_else(PoisonError::into_inner).recv().map_err(io::Error::other)
    }

    fn send(&self, reply: &Reply) -> io::Result<()> {
        let mut bytes = Vec::new();
        encode(reply, &mut bytes)?;
        self.replies.lock().unwrap_or_else(PoisonError::into_inner).write_all(&bytes)
    }

    fn tell_phase(&self, phase: Option<Phase>) {
        let _ = self.send(&Reply::Phase(phase));
    }

    fn end_output(&self) -> String {
        let _ = (&self.output).write_all(END_OF_OUTPUT);
        String::new()
    }
}

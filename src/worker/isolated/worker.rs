//! A worker takes a job, runs it, and sends back what it observed.

use std::io;

use super::memory;
use super::protocol::{Reply, Request};
use crate::backend::Runtime;
use crate::outcome::{Fault, Phase};
use crate::worker::phase::PhaseCell;
use crate::worker::run_job::Progress;
use crate::worker::{Observation, Workload, start_runtime};

/// A worker's side of its link to the parent. The threads of a case share it.
pub trait Parent: Sync {
    fn receive(&self) -> io::Result<Request>;

    fn send(&self, reply: &Reply) -> io::Result<()>;

    /// The parent must be able to learn the last phase after this process has died.
    fn tell_phase(&self, phase: Option<Phase>);

    /// Ends the output of one case. Returns the part of it that the parent will not read by itself.
    fn end_output(&self) -> String;
}

pub fn work(parent: &dyn Parent, runtime: &mut dyn Runtime, workload: &Workload) -> io::Result<()> {
    memory::raise_oom_score();
    memory::keep_freed_memory();
    let info = match start_runtime(runtime) {
        Ok(info) => info,
        Err(error) => return parent.send(&Reply::Started(Err(Fault::from_error(error)))),
    };
    parent.end_output();
    parent.send(&Reply::Started(Ok(info)))?;
    let tell_phase = |phase| parent.tell_phase(phase);
    let phase = PhaseCell::new(&tell_phase);
    // An error can be ignored here, because sending the final result will fail too.
    let report =
        |interpreter, seen: &Observation| _ = parent.send(&Reply::Partial(interpreter, seen.clone()));
    loop {
        let job = match parent.receive()? {
            Request::Run(job) => job,
            Request::SetTimeout(timeout) => {
                runtime.set_timeout(timeout);
                continue;
            }
            Request::Exit => exit(),
        };
        let mut observation = match workload.run(runtime, &job, Progress { phase: &phase, report: &report }) {
            Ok(observation) => observation,
            Err(error) => return parent.send(&Reply::Stranded(Fault::from_error(error))),
        };
        let printed = parent.end_output();
        if !observation.passed() {
            observation.output = printed;
        }
        // The heap may be damaged now, and a later case would get the blame.
        if observation.exposure.may_stray() && !workload.capabilities.is_remote {
            parent.send(&Reply::Last(observation))?;
            exit();
        }
        // From here on, a death is not the case's doing.
        phase.set(None);
        parent.send(&Reply::Done(observation))?;
    }
}

/// Ends as any program does, so that a driver can free its device, and an instrumented build can write its counts.
fn exit() -> ! {
    // SAFETY: this process has nothing left to do.
    unsafe { libc::exit(0) }
}

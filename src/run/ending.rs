//! Ends a session: settles its baselines, finds what went untested, and writes its last event.

use anyhow::Result;

use super::baselines::Baselines;
use super::session::Session;
use crate::outcome::ExitStatus;
use crate::report::{Cause, Event, FoundFault, RunEnd, Untested};
use crate::util::text::counted;

impl Session<'_> {
    /// `ran` is how the running of the cases ended.
    pub fn finish(mut self, ran: Result<()>) -> (RunEnd, ExitStatus) {
        ran.unwrap_or_else(|error| self.writers.fail(format!("{error:#}")));
        // A device that runs part of a host's cases leaves the counting to the host.
        let is_host = !self.config.output.announce_starts;
        self.skips.notes().into_iter().filter(|_| is_host).for_each(|text| self.note(text));
        let is_complete = self.cases_left() == 0;
        if !is_complete && self.writers.error.is_none() {
            let limit = format!("stopped early, after {}", counted(self.tally.red, "failure"));
            self.writers.error = Some(if self.reached_max_failures() { limit } else { "interrupted".into() });
        }
        let baseline = self.baselines.as_ref().map(Baselines::usage);
        match self.baselines.take().map_or(Ok(Vec::new()), |baselines| baselines.finish(is_complete)) {
            Ok(notes) => notes.into_iter().for_each(|text| self.note(text)),
            Err(error) => self.writers.fail(format!("{error:#}")),
        }
        // Writing the end can fail too, which changes it.
        let causes = self.failures.causes();
        let causes = if is_host { Cause::worst_first(causes) } else { causes };
        let mut faults = std::mem::take(&mut self.faults_in_results);
        faults.extend(self.probes.found().map(FoundFault::from));
        let end = |session: &Self| {
            let (end, status) = session.tally.end(
                &session.start,
                session.writers.error.clone(),
                session.untested(),
                session.elapsed(),
            );
            (
                RunEnd { causes: causes.clone(), faults: faults.iter().cloned().collect(), baseline, ..end },
                status,
            )
        };
        self.writers.record(&Event::RunEnd(end(&self).0), true);
        self.writers.show(&Event::RunEnd(end(&self).0));
        self.writers.flush();
        end(&self)
    }

    fn untested(&self) -> Vec<Untested> {
        // A shard sees too few cases to tell, so `merge` looks at all the shards together.
        let is_exempt = self.config.expect.ignore_unsupported || self.start.is_one_shard();
        let unreached = if is_exempt { Vec::new() } else { self.reach.untested() };
        [self.setup.untested.clone(), unreached, self.compared.untested(&self.plan)].concat()
    }
}

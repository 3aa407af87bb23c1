//! Finds out by experiment which known faults the library has.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use tflite_model::{BuiltinOp, Graph};

use super::session::Session;
use super::spare_side::SpareSide;
use crate::backend::RuntimeInfo;
use crate::backend::tflite::Kernels;
use crate::cases::Case;
use crate::cases::generated::plain_cases;
use crate::catalogue::{self, Confirmed, Culprit, Excuse, Kernel, KnownFault, Suspects};
use crate::compare::Rule;
use crate::config::RunConfig;
use crate::outcome::Outcome;
use crate::worker::{Executor, Job, Observation, Task};

#[derive(Default)]
pub struct Probes {
    threads: usize,
    /// The positions of the faults whose probes have run, or must not.
    tried: HashSet<usize>,
    /// The ops whose plain cases have run.
    checked: HashSet<(BuiltinOp, bool)>,
    /// `None` until a plan has a case that the catalogue covers.
    pub confirmed: Option<Arc<Confirmed>>,
}

impl Session<'_> {
    /// Runs the probes that this plan calls for.
    pub(super) fn run_probes(
        &mut self,
        tested: &mut dyn Executor,
        control: Option<&mut SpareSide>,
    ) -> Result<()> {
        let Self { plan, probes, config, setup, .. } = self;
        // The suite `catalogue` comes last and has every trigger, so a whole run need look no further.
        let covered = || (0..plan.len()).rev().filter(|position| catalogue::covers(plan, *position));
        if !setup.uses_catalogue || covered().next().is_none() {
            return Ok(());
        }
        let graphs = || covered().filter_map(|position| plan.graph(position));
        probes.run_for(graphs, config.exec.isolate, tested, control)
    }
}

impl Probes {
    pub fn new(config: &RunConfig) -> Self {
        Self { threads: config.side.num_threads, ..Self::default() }
    }

    /// Runs the probes of the faults that `graphs` may reach. A fault of the CPU kernels is probed with no delegate.
    pub fn run_for<Graphs: Iterator<Item = Graph>>(
        &mut self,
        graphs: impl Fn() -> Graphs,
        is_isolated: bool,
        tested: &mut dyn Executor,
        control: Option<&mut SpareSide>,
    ) -> Result<()> {
        let RuntimeInfo { version: release, kernels, delegate, .. } = tested.info().clone();
        let is_xnnpack = kernels == Kernels::Xnnpack.as_str();
        // Without isolation, a probe that crashes would end the run.
        let is_risky = |position: &usize| {
            let fault = &KnownFault::all()[*position];
            !is_isolated && (fault.crashes() || fault.corrupts())
        };
        let unprobed = Vec::from_iter((0..KnownFault::all().len()).filter(is_risky));
        self.tried.extend(&unprobed);
        self.confirmed.get_or_insert_with(|| {
            Arc::new(Confirmed { release, kernels, threads: self.threads, unprobed, ..Confirmed::default() })
        });
        let of_cpu = self.due(graphs(), Culprit::Cpu);
        match control {
            Some(control) if !of_cpu.is_empty() => self.run(&of_cpu, Culprit::Cpu, control.executor()?)?,
            None if delegate.is_none() => self.run(&of_cpu, Culprit::Cpu, tested)?,
            _ => {}
        }
        if is_xnnpack {
            self.run(&self.due(graphs(), Culprit::Xnnpack), Culprit::Xnnpack, tested)?;
        }
        Ok(())
    }

    /// The positions of the faults of `culprit` that are untried, and whose trigger one of `graphs` may have.
    fn due(&self, mut graphs: impl Iterator<Item = Graph>, culprit: Culprit) -> Vec<usize> {
        let is_open = |(position, fault): &(usize, &KnownFault)| {
            fault.culprit == culprit && !self.tried.contains(position)
        };
        let mut unreached = Vec::from_iter(KnownFault::all().iter().enumerate().filter(is_open));
        let mut due = Vec::new();
        while !unreached.is_empty()
            && let Some(graph) = graphs.next()
        {
            due.extend(
                unreached.extract_if(.., |(_, fault)| fault.may_reach(&graph)).map(|(position, _)| position),
            );
        }
        due.sort();
        due
    }

    /// Probes `faults` on the side whose kernels they are about, and checks that those are not wholly broken.
    fn run(&mut self, faults: &[usize], culprit: Culprit, side: &mut dyn Executor) -> Result<()> {
        let present = self.confirm(faults, side)?.into_iter().map(|position| &KnownFault::all()[position]);
        let vague = present.filter(|fault| !fault.is_distinctive());
        let is_delegated = side.info().delegate.is_some();
        let ops = Vec::from_iter(
            vague.flat_map(KnownFault::ops).filter(|op| self.checked.insert((*op, is_delegated))),
        );
        loop {
            let failed = failing_plain_cases(&ops, self.confirmed.get_or_insert_default(), side)?;
            // A plain case may have failed of a fault that none of the selected cases reaches.
            let further = self.due(failed.iter().cloned(), culprit);
            if self.confirm(&further, side)?.is_empty() {
                let confirmed = Arc::make_mut(self.confirmed.get_or_insert_default());
                confirmed.broken.extend(failed.iter().flat_map(Kernel::all_in));
                return Ok(());
            }
        }
    }

    /// Runs the probes of `faults`, and returns those that the library has.
    fn confirm(&mut self, faults: &[usize], side: &mut dyn Executor) -> Result<Vec<usize>> {
        let fault_at = |position: usize| &KnownFault::all()[position];
        let job = |position: &usize| {
            let alone = Confirmed { faults: vec![*position], ..Confirmed::default() };
            Ok(job_for(catalogue::probe_of(fault_at(*position))?, Arc::new(alone)))
        };
        let seen = side.run_all(&faults.iter().map(job).collect::<Result<Vec<_>>>()?)?;
        // Stray memory may happen to hold the right values, so such a probe that passes proves nothing.
        let is_taken_on_trust = |fault: &KnownFault| fault.strays() && fault.was_seen_in(side.info());
        let has = |fault, seen| shows(fault, seen) || is_taken_on_trust(fault);
        let shown = faults.iter().zip(&seen).filter(|(position, seen)| has(fault_at(**position), seen));
        let present = Vec::from_iter(shown.map(|(position, _)| *position));
        self.tried.extend(faults);
        let confirmed = Arc::make_mut(self.confirmed.get_or_insert_default());
        confirmed.faults.extend(&present);
        confirmed.faults.sort();
        Ok(present)
    }

    pub fn found(&self) -> impl Iterator<Item = &'static KnownFault> {
        self.confirmed
            .iter()
            .flat_map(|confirmed| &confirmed.faults)
            .map(|position| &KnownFault::all()[*position])
    }
}

/// The user's tolerances have no say in what a library has.
pub fn job_for(case: Case, confirmed: Arc<Confirmed>) -> Job {
    Job { confirmed: Some(confirmed), ..Job::inline(case, Rule::default(), Task::Check) }
}

/// Whether a probe has failed in the recorded way.
fn shows(fault: &KnownFault, seen: &Observation) -> bool {
    let has_died = seen.outcome() == Outcome::Crash || seen.spoils_memory();
    !seen.passed()
        && (has_died || !fault.crashes())
        && !seen.has_idle_delegate()
        && seen.problems.iter().all(|problem| matches!(problem.excuse, Some(Excuse::Fault(_))))
        && fault.is_as_recorded(&seen.differences)
}

/// A fault that crashes or gives garbage looks just like a kernel that is wholly broken. So each type of these ops
/// gets one plain case that no fault could crash or spoil wholly, and the models that fail are returned.
fn failing_plain_cases(
    ops: &[BuiltinOp],
    confirmed: &Arc<Confirmed>,
    side: &mut dyn Executor,
) -> Result<Vec<Graph>> {
    let is_out_of_reach = |case: &Case| {
        let is_clear =
            |suspects: Suspects| suspects.crashing(None).is_empty() && suspects.masking(None, case).is_none();
        Suspects::of(case, confirmed).is_some_and(is_clear)
    };
    let cases = Vec::from_iter(
        ops.iter().copied().flat_map(plain_cases).filter_map(|mut of_type| of_type.find(is_out_of_reach)),
    );
    let seen =
        side.run_all(&Vec::from_iter(cases.iter().map(|case| job_for(case.clone(), confirmed.clone()))))?;
    let has_failed = |seen: &Observation| {
        seen.problems.iter().any(|problem| problem.excuse.is_none() && problem.outcome.is_malfunction())
    };
    let failed = cases.iter().zip(&seen).filter(|(_, seen)| has_failed(seen));
    Ok(failed.filter_map(|(case, _)| Graph::read(&case.model).ok()).collect())
}

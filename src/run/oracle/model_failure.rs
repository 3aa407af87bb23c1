//! Finds out what would help a model that fails, and saves a case that its owner can give away.

use std::collections::BTreeSet;

use anyhow::Result;
use tflite_model::Graph;

use super::findings_zip::FindingsZip;
use crate::catalogue::{Excuse, KnownFault};
use crate::compare::Rule;
use crate::config::RunConfig;
use crate::explain::diff::{Finding, FindingShrinker, Replay, Sides, witness_of_reference_fault};
use crate::explain::model::Disguise;
use crate::outcome::{Outcome, Severity};
use crate::report::{
    CaseResult, ComputedBy, FoundFault, OtherWay, SavedFinding, Secret, ShrunkFinding, secrets_sentence,
};
use crate::run::probes::{Probes, job_for};
use crate::run::spare_side::SpareSide;
use crate::verdict::Control;
use crate::worker::{Job, Task};

pub struct Explainer {
    control: Option<SpareSide>,
    other_ways: Vec<(String, SpareSide)>,
    /// `None` on a microcontroller or a user's adapter, since the catalogue is about TFLite.
    probes: Option<Probes>,
    shrinker: FindingShrinker,
    zip: Option<FindingsZip>,
    secrets_in_zip: BTreeSet<Secret>,
    /// Why each finding that the zip lacks was left out.
    unsaved: Vec<String>,
    is_isolated: bool,
    has_users_inputs: bool,
    has_edge_values: bool,
}

pub struct Explanation {
    severity: Severity,
    known_fault: Option<FoundFault>,
    control: Option<Control>,
    other_ways: Vec<OtherWay>,
    shrunk: Option<ShrunkFinding>,
    saved: Option<SavedFinding>,
}

impl Explanation {
    pub fn add_to(&self, result: &mut CaseResult) {
        (result.diff.shrunk, result.diff.saved) = (self.shrunk.clone(), self.saved.clone());
        result.control = self.control;
        result.computed_by =
            result.computed_by.map(|_| ComputedBy::of(result.delegation.as_ref(), self.control));
        if let Some(check) = &mut result.diff.model_check {
            (check.severity, check.known_fault) = (Some(self.severity), self.known_fault.clone());
            check.other_ways.clone_from(&self.other_ways);
        }
    }
}

impl Explainer {
    pub fn new(
        config: &RunConfig,
        control: Option<SpareSide>,
        other_ways: Vec<(String, SpareSide)>,
    ) -> Result<Self> {
        let inputs = config.mode.input_options();
        Ok(Self {
            control,
            other_ways,
            probes: config.side.is_tflite().then(|| Probes::new(config)),
            shrinker: FindingShrinker { timeout: config.exec.timeout, time_left: config.shrink.time() },
            zip: FindingsZip::create(config)?,
            secrets_in_zip: BTreeSet::new(),
            unsaved: Vec::new(),
            is_isolated: config.exec.isolate,
            has_users_inputs: inputs.as_ref().is_some_and(|inputs| !inputs.arrays.is_empty()),
            has_edge_values: inputs.is_some_and(|inputs| inputs.edge_values),
        })
    }

    pub fn begin(&self) -> Result<()> {
        self.zip.as_ref().map_or(Ok(()), |zip| zip.cases.remove_old())
    }

    /// `number` is the model's place in the run. It stands for the model's name in the zip.
    pub fn explain(
        &mut self,
        number: usize,
        sides: &mut Sides,
        mut finding: Finding,
        rule: Rule,
    ) -> Result<Explanation> {
        finding.case = witness_of_reference_fault(finding.case);
        let known_fault = self.known_fault(sides, &finding)?;
        // The other sides say nothing about a case that fails only inside its model, or only now and then.
        let again = sides.tested.check(&finding.case, rule)?;
        let (mut control, mut other_ways) = (None, Vec::new());
        if again.outcome() == finding.outcome {
            let job = Job::inline(finding.case.clone(), rule, Task::Check);
            control = self.control.as_mut().map(|side| side.repeat(job, &again)).transpose()?;
            other_ways = self.try_other_ways(&finding, rule)?;
        }

        let mut disguise = Disguise::new(self.has_users_inputs);
        if self.zip.is_some() {
            disguise.apply(sides, &mut finding, rule)?;
        }
        self.shrinker.shrink(sides, &mut finding, rule)?;
        let saved = self.save(number, sides, &mut finding, disguise, rule)?;
        // Whatever a real model meets on ordinary inputs is no edge case.
        let shrunk = finding.details.shrunk;
        let is_edge = self.has_edge_values
            && shrunk.as_ref().is_some_and(|shrunk| shrunk.severity == Some(Severity::Edge));
        Ok(Explanation {
            severity: Severity::of(finding.outcome, is_edge),
            known_fault,
            control,
            other_ways,
            shrunk,
            saved,
        })
    }

    /// The fault that the library is shown to have, and that explains all that is wrong in the finding.
    fn known_fault(&mut self, sides: &mut Sides, finding: &Finding) -> Result<Option<FoundFault>> {
        let Some((probes, graph)) = self.probes.as_mut().zip(Graph::read(&finding.case.model).ok()) else {
            return Ok(None);
        };
        probes.run_for(
            || [graph.clone()].into_iter(),
            self.is_isolated,
            sides.tested,
            self.control.as_mut(),
        )?;
        let job = job_for(finding.witness(), probes.confirmed.clone().unwrap_or_default());
        let seen = sides.tested.run_all(&[job])?.remove(0);
        Ok(
            match seen
                .problems
                .first()
                .and_then(|problem| problem.excuse.as_ref())
                .filter(|_| seen.is_excused())
            {
                Some(Excuse::Fault(id)) => KnownFault::named(id).map(FoundFault::from),
                _ => None,
            },
        )
    }

    /// A way is left out if the library does not have it, or if its delegate leaves the case to the CPU.
    fn try_other_ways(&mut self, finding: &Finding, rule: Rule) -> Result<Vec<OtherWay>> {
        let mut ways = Vec::new();
        for (flag, side) in &mut self.other_ways {
            let Ok(side) = side.executor() else { continue };
            let seen = side.check(&finding.case, rule)?;
            if !seen.has_idle_delegate() && seen.outcome() != Outcome::Unsupported {
                ways.push(OtherWay { flag: flag.clone(), outcome: seen.outcome() });
            }
        }
        Ok(ways)
    }

    fn save(
        &mut self,
        number: usize,
        sides: &mut Sides,
        finding: &mut Finding,
        mut disguise: Disguise,
        rule: Rule,
    ) -> Result<Option<SavedFinding>> {
        let Some(zip) = &mut self.zip else { return Ok(None) };
        // The smaller case may do without what the larger one needed.
        disguise.apply(sides, finding, rule)?;
        let witness = finding.witness();
        let name = format!(
            "model{}_{},outcome={}",
            number + 1,
            finding.details.culprit_label().unwrap_or("whole".into()),
            finding.outcome
        );
        let replay = match Replay::of(&witness, sides, rule)? {
            Ok(replay) => replay,
            Err(why) => {
                self.unsaved.push(format!("{name} could not be saved: {why:#}"));
                return Ok(None);
            }
        };
        zip.cases.add(&name, &witness)??;
        zip.add_report(&format!("model{}", number + 1), (&witness, &replay), finding, sides, rule)?;
        zip.cases.save()?;
        self.secrets_in_zip.extend(&disguise.secrets);
        let reproduces = replay.tested.outcome() == finding.outcome;
        Ok(Some(SavedFinding {
            name,
            model_bytes: witness.model.len(),
            reproduces,
            secrets: disguise.secrets,
        }))
    }

    pub fn zip_summary(&self) -> Option<String> {
        let secrets = Vec::from_iter(self.secrets_in_zip.iter().copied());
        let mut parts = vec![self.zip.as_ref()?.cases.summary()];
        parts.extend((!secrets.is_empty()).then(|| secrets_sentence(&secrets)));
        parts.extend(self.unsaved.clone());
        Some(parts.join("; "))
    }
}

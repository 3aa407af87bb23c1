//! What a run needs besides its configuration, read and checked before anything starts.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::rerun::Rerun;
use crate::cases::ModelKind;
use crate::cases::select::Plan;
use crate::config::{RunConfig, RunFlags};
use crate::report::{Reporter, Untested};
use crate::verdict::{Backends, KnownBugs};

/// It is made first, so that mistakes show before any runtime or device is started.
pub struct Setup {
    pub bugs: KnownBugs,
    pub uses_catalogue: bool,
    pub reporters: Vec<Box<dyn Reporter>>,
    /// What results depend on, by flag name.
    pub settings: BTreeMap<String, String>,
    /// Things to tell the user as the run starts.
    pub notes: Vec<String>,
    /// What is known from the start to go untested.
    pub untested: Vec<Untested>,
    /// The command that repeats a case, for each device. A library user's run has none.
    pub reruns: Vec<Rerun>,
    /// Every device runs every case.
    pub each_device: bool,
}

impl Setup {
    /// For a run from the command line, which can be resumed and has rerun lines. It has no reporters yet.
    pub fn for_command(program: String, config: &RunConfig, flags: &RunFlags, plan: &Plan) -> Result<Self> {
        // ONNX Runtime's providers go by names that only it knows.
        let is_onnx = plan.suites.iter().any(|suite| suite.model_kind() == Some(ModelKind::Onnx));
        let backends = if is_onnx { Backends::Any } else { Backends::Stock };
        let (settings, reruns) = (flags.settings(), vec![Rerun::new(program, config, flags)]);
        Ok(Self { settings, reruns, ..Self::on_backends(backends, config, plan, Vec::new())? })
    }

    pub fn new(config: &RunConfig, plan: &Plan, reporters: Vec<Box<dyn Reporter>>) -> Result<Self> {
        Self::on_backends(Backends::Any, config, plan, reporters)
    }

    fn on_backends(
        backends: Backends,
        config: &RunConfig,
        plan: &Plan,
        reporters: Vec<Box<dyn Reporter>>,
    ) -> Result<Self> {
        // The built-in known bugs are those of TFLite, and would hide the faults of any other implementation.
        let needs_builtin = config.mode.cases_bring_their_answers() && config.side.is_tflite();
        let uses_catalogue = config.expect.uses_builtin(needs_builtin);
        let bugs = config.expect.read_known_bugs(backends, uses_catalogue)?;
        config.expect.validate(&plan.suites)?;
        config.baseline.policy()?;
        ensure!(
            config.output.results.is_some() || !config.output.resume,
            "--resume needs --results=FILE, the file to continue"
        );
        ensure!(
            !config.output.resume
                || config.mode.conformance().is_none_or(|conformance| conformance.duration.is_none()),
            "a run with --duration cannot be resumed; start a new one with --seed=N, at the seed that it had reached"
        );
        let notes = Vec::from_iter(
            plan.shuffle_seed.map(|seed| format!("the order is shuffled with --gtest_random_seed={seed}")),
        );
        Ok(Self {
            bugs,
            uses_catalogue,
            reporters,
            settings: BTreeMap::new(),
            notes,
            untested: Vec::new(),
            reruns: Vec::new(),
            each_device: false,
        })
    }
}

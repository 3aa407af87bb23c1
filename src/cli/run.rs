//! The default command: golden cases on this machine.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;

use super::Given;
use super::flags::{
    CaseFlags, CompareFlags, ExecFlags, ExpectFlags, OnnxFlags, OutputFlags, SelectionFlags, SideFlags,
};
use crate::outcome::ExitStatus;
use crate::run::{Expectations, SessionOptions, run_locally};
use crate::select::Plan;
pub use crate::select::model_kind;
use crate::suite::Suites;
use crate::suite::onnx::Curl;
use crate::util::interrupt;

#[derive(Args)]
pub struct RunArgs {
    #[command(flatten)]
    pub cases: CaseFlags,
    #[command(flatten)]
    pub side: SideFlags,
    #[command(flatten)]
    pub onnx: OnnxFlags,
    #[command(flatten)]
    pub compare: CompareFlags,
    #[command(flatten)]
    pub expect: ExpectFlags,
    #[command(flatten)]
    pub exec: ExecFlags,
    #[command(flatten)]
    pub selection: SelectionFlags,
    #[command(flatten)]
    pub output: OutputFlags,
}

impl RunArgs {
    pub fn execute(&self, given: &Given) -> Result<ExitStatus> {
        self.with_plan(self.cases.open()?, given, |plan, expectations, options| {
            let backend = self.onnx.backend_for(model_kind(plan)?, &self.side, given)?;
            plan.prepare(&Curl { offline: self.side.offline });
            interrupt::listen(ExitStatus::Incomplete.code())?;
            let workload = self.exec.workload(plan.suites.clone());
            let shares_hardware = self.side.shares_hardware() || self.onnx.uses_provider();
            let mut executor = crate::exec::start(backend, workload, self.exec.options(shares_hardware))?;
            Ok(run_locally(plan, &mut *executor, crate::device::describe(), expectations, options)?.1)
        })
    }

    /// What every command that runs cases does around its driver: select, list if asked, and set up the books.
    pub fn with_plan(
        &self,
        suites: Suites,
        given: &Given,
        drive: impl FnOnce(&Plan, &Expectations, SessionOptions) -> Result<ExitStatus>,
    ) -> Result<ExitStatus> {
        let (plan, shuffle_seed) = self.selection.plan(suites)?;
        if self.selection.gtest_list_tests {
            return super::print(&SelectionFlags::listing(&plan));
        }
        let expectations = self.expect.expectations(&plan.suites, self.compare.rule(), self.exec.retries)?;
        let mut options = SessionOptions {
            baseline: self.expect.baseline()?,
            max_failures: self.selection.max_failures(),
            rerun: Some(given.rerun()),
            settings: given.settings(),
            ..self.output.session_options()?
        };
        options.reporters.extend(crate::device::system_log());
        if let Some(seed) = shuffle_seed {
            options.notes.push(format!("the order is shuffled with --gtest_random_seed={seed}"));
            options.settings.insert("gtest_random_seed".into(), seed.to_string());
        }
        // Bazel takes a file that is still there for a test that exited before its end.
        let marker =
            std::env::var_os("TEST_PREMATURE_EXIT_FILE").filter(|path| !path.is_empty()).map(PathBuf::from);
        if let Some(path) = &marker {
            std::fs::write(path, "0").with_context(|| {
                format!("cannot create {}, which TEST_PREMATURE_EXIT_FILE names", path.display())
            })?;
        }
        let status = drive(&plan, &expectations, options);
        marker.map(std::fs::remove_file).transpose()?;
        status
    }
}

//! The commands that run cases: the plain one, `conformance`, `diff` and `record`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::argv::Arguments;
use crate::cases::select::{Plan, TEST_SUITE};
use crate::cases::write::SuiteZip;
use crate::config::{Flag, Mode, RunConfig, prepare_outputs};
use crate::outcome::ExitStatus;
use crate::report::Event;
use crate::run::{Overrides, Setup, describe, run};

pub fn execute(config: &RunConfig, arguments: &Arguments) -> Result<ExitStatus> {
    let config = &config.fitted_to_board().inspect_err(|_| arguments.clear_old_results())?;
    if let Some(path) = config.mode.zip_to_write() {
        return with_plan(config, arguments, &[], |plan, _| super::print(&(write_cases(plan, path)? + "\n")));
    }
    let overrides = Overrides { owns_process: true, ..Overrides::default() };
    with_plan(config, arguments, &[], |plan, setup| {
        if config.output.describe {
            let description = Event::RunStart(Box::new(describe(config, plan, &overrides)?));
            return super::print(&(serde_json::to_string(&description)? + "\n"));
        }
        Ok(run(config, plan, setup, overrides)?.1)
    })
}

/// What a run does before and after its cases, wherever those run. `more_files` are read or written too.
pub fn with_plan(
    config: &RunConfig,
    arguments: &Arguments,
    more_files: &[Flag],
    run_cases: impl FnOnce(&Plan, Setup) -> Result<ExitStatus>,
) -> Result<ExitStatus> {
    if config.selection.gtest_list_tests {
        return super::print(&listing(&config.selection.plan(config.open_suites()?)?));
    }
    let flags = config.flags();
    prepare_outputs(&[&flags.all(), &arguments.flag_files, more_files].concat(), config.output.resumed())?;
    let plan = config.selection.plan(config.open_suites()?)?;
    let mut setup = Setup::for_command(arguments.program(), config, &flags, &plan)?;
    let runs_stored_cases = matches!(config.mode, Mode::Check | Mode::Record(_));
    setup.reporters = config.output.reporters(runs_stored_cases || arguments.speak_googletest())?;
    setup.reporters.extend(crate::report::system::system_log());

    // If this file still exists after the run, Bazel concludes that the test exited early.
    let marker =
        std::env::var_os("TEST_PREMATURE_EXIT_FILE").filter(|path| !path.is_empty()).map(PathBuf::from);
    if let Some(path) = &marker {
        std::fs::write(path, "0").with_context(|| {
            format!("cannot create {}, which TEST_PREMATURE_EXIT_FILE names", path.display())
        })?;
    }
    let status = run_cases(&plan, setup);
    marker.map(std::fs::remove_file).transpose()?;
    status
}

/// What `--gtest_list_tests` prints.
fn listing(plan: &Plan) -> String {
    let line = |position| format!("  {}\n", &plan.id(position).test[TEST_SUITE.len() + 1..]);
    let tests: String = (0..plan.len()).map(line).collect();
    if tests.is_empty() { tests } else { format!("{TEST_SUITE}.\n{tests}") }
}

/// Writes the planned cases as an op zip, and says what it wrote.
fn write_cases(plan: &Plan, path: &Path) -> Result<String> {
    let mut zip = SuiteZip::create(path, false)?;
    for position in 0..plan.len() {
        let name = plan.id(position).name;
        let case = plan.load(position).with_context(|| name.clone())?;
        zip.add(&name, &case)?.with_context(|| format!("cannot write {name}"))?;
    }
    if zip.is_empty() {
        zip.remove_old()?
    } else {
        zip.save()?
    }
    Ok(zip.summary())
}

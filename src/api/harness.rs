//! Shows each case as a test to `cargo test` and `cargo nextest`.
//!
//! The cases run as they always do, on the main thread. A trial only waits for its case's result.

use std::collections::HashMap;
use std::process::ExitCode;
use std::sync::mpsc::{self, Receiver};

use anyhow::{Result, bail};
use libtest_mimic::{Arguments, Completion, Failed, Trial};

use super::Runner;
use crate::cases::select::{Filter, Plan, Selection};
use crate::outcome::{ExitStatus, Verdict};
use crate::report::text::case_lines;
use crate::report::{CaseResult, Event};
use crate::util::text::printable;

impl Runner {
    /// The whole `main` of a test with `harness = false`: each case is a test named `SUITE::CASE`.
    ///
    /// It needs the feature `libtest`.
    #[must_use = "return it from `main`, or a failure will not fail the test"]
    pub fn test_main(self) -> ExitCode {
        self.run_trials(&Arguments::from_args()).unwrap_or_else(|error| {
            eprintln!("error: {error:#}");
            ExitCode::from(101)
        })
    }

    fn run_trials(self, arguments: &Arguments) -> Result<ExitCode> {
        let whole = self.plan()?;
        let (mut trials, mut senders) = (Vec::new(), HashMap::new());
        for id in (0..whole.len()).map(|position| whole.id(position)) {
            let (sender, result) = mpsc::channel();
            let name = format!("{}::{}", id.suite, id.name);
            let trial = Trial::ignorable_test(printable(&name), move || conclude(&result));
            if !arguments.is_filtered_out(&trial) && !arguments.is_ignored(&trial) {
                senders.insert(id.test, sender);
            }
            trials.push(trial);
        }
        let show = || libtest_mimic::run(arguments, trials);
        if arguments.list || senders.is_empty() {
            return Ok(show().exit_code());
        }

        let chosen = Filter::parse(&senders.keys().map(String::as_str).collect::<Vec<_>>().join(":"));
        let selection = Selection { filters: vec![chosen], ..Selection::default() };
        let plan = Plan::new(whole.suites.clone(), &selection, |_| true);
        let forks = self.config.exec.isolate;
        let execute = || {
            self.execute(&plan, move |event| {
                if let Event::Case(case) = event
                    && let Some(sender) = senders.get(&case.test)
                {
                    drop(sender.send((**case).clone()));
                }
            })
        };
        // A process must have no other thread when it forks, so then the trials are shown only after the run.
        let ((end, status), conclusion) = if forks {
            (execute()?, show())
        } else {
            std::thread::scope(|scope| {
                let shown = scope.spawn(show);
                let ended = execute();
                ended.map(|ended| {
                    (ended, shown.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                })
            })?
        };
        // nextest runs each test alone, and one skipped or declined case is not a run that tested nothing.
        let is_cut_short = status == ExitStatus::Incomplete && end.untested.is_empty();
        let is_red = is_cut_short || (status != ExitStatus::Green && plan.len() == whole.len());
        if is_red && !conclusion.has_failed() {
            bail!("{}", end.reason.unwrap_or_default());
        }
        Ok(conclusion.exit_code())
    }
}

fn conclude(result: &Receiver<CaseResult>) -> Result<Completion, Failed> {
    let case = result.recv().map_err(|_| "the run ended before this case; the reason follows the summary")?;
    match case.verdict {
        _ if case.is_red() => Err(format!("{}\n{}", case.outcome, case_lines(&case).join("\n")).into()),
        Verdict::Skipped => Ok(Completion::ignored_with(printable(&case.message))),
        _ => Ok(Completion::Completed),
    }
}

//! The builder that stands for the command line.

use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;

use crate::backend::Backend;
use crate::cases::generated::{Wanted, generated_suites};
use crate::cases::onnx::Download;
use crate::cases::select::{Plan, Selection, name_matches};
use crate::cases::{Edit, Suite, Suites, case_names, edited};
use crate::compare::Comparator;
use crate::config::{InputPath, RunConfig, defaults};
use crate::outcome::{ExitStatus, Fault};
use crate::report::text::{case_lines, summary_lines};
use crate::report::{Event, Reporter, RunEnd, RunStart};
use crate::run::{Overrides, Setup, run};
use crate::util::text::{counted, printable};
use crate::verdict::KnownBugs;

const FAILURES_SHOWN: usize = 20;

/// Runs cases as the `runner` binary does. Each part can be replaced alone.
///
/// A pattern is a regex that is searched in a case's name.
#[must_use = "nothing runs until `run` is called"]
pub struct Runner {
    pub(super) config: RunConfig,
    overrides: Overrides,
    suites: Vec<Arc<dyn Suite>>,
    preparation: Option<Edit>,
    reporters: Vec<Box<dyn Reporter>>,
    included: Vec<String>,
    excluded: Vec<String>,
    expected_failures: Vec<String>,
}

impl Default for Runner {
    fn default() -> Self {
        let mut config: RunConfig = defaults();
        // A test's process has other threads, and shares the machine with other tests.
        (config.exec.isolate, config.jobs.jobs) = (false, Some(1));
        Self {
            config,
            overrides: Overrides::default(),
            suites: Vec::new(),
            preparation: None,
            reporters: Vec::new(),
            included: Vec::new(),
            excluded: Vec::new(),
            expected_failures: Vec::new(),
        }
    }
}

impl Runner {
    /// No cases yet, and every part at its default.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the cases of a zip, a tar or a folder.
    pub fn path(mut self, path: impl Into<PathBuf>) -> Self {
        self.config.cases.paths.push(InputPath(path.into()));
        self
    }

    /// Adds the cases that `runner conformance` draws from `seed`.
    pub fn conformance(mut self, seed: u64) -> Self {
        let drawn = generated_suites(&Wanted { seed, ..Wanted::default() });
        self.suites.extend_from_slice(&drawn);
        self
    }

    /// Adds cases of your own, which run after those of the paths.
    pub fn suite(mut self, suite: impl Suite + 'static) -> Self {
        self.suites.push(Arc::new(suite));
        self
    }

    /// What computes. By default it is [`Tflite::new`](crate::Tflite::new), or ONNX Runtime for ONNX cases.
    pub fn backend(mut self, backend: impl Backend + 'static) -> Self {
        self.overrides.backend = Some(Arc::new(backend));
        self
    }

    /// Replaces the comparison of outputs. Shapes that a spec gives are still checked.
    pub fn comparator(mut self, comparator: impl Comparator + 'static) -> Self {
        self.overrides.comparator = Some(Arc::new(comparator));
        self
    }

    /// Given a case's name and model, `prepare` returns the model that the backend is to load.
    pub fn prepare_model(
        mut self,
        prepare: impl Fn(&str, &[u8]) -> Result<Vec<u8>, Fault> + Send + Sync + 'static,
    ) -> Self {
        self.preparation = Some(Arc::new(move |name, _, case| {
            case.model = bytes::Bytes::from(prepare(name, &case.model)?).into();
            Ok(())
        }));
        self
    }

    /// How a model that a case names by URL is fetched. By default it is with `curl`.
    pub fn download(mut self, download: impl Download + 'static) -> Self {
        self.overrides.download = Some(Box::new(download));
        self
    }

    /// Adds a receiver of the run's events. With none, a green run prints its summary.
    pub fn reporter(mut self, reporter: impl Reporter + 'static) -> Self {
        self.reporters.push(Box::new(reporter));
        self
    }

    /// Runs only the cases that match this or another included pattern. It is an error if none does.
    pub fn include(mut self, pattern: impl Into<String>) -> Self {
        self.included.push(pattern.into());
        self
    }

    /// Leaves out the cases that match, even if they are included.
    pub fn exclude(mut self, pattern: impl Into<String>) -> Self {
        self.excluded.push(pattern.into());
        self
    }

    /// The cases that match must end as `mismatch`, `error` or `unsupported`. A pass or a crash is red.
    pub fn expect_failure(mut self, pattern: impl Into<String>) -> Self {
        self.expected_failures.push(pattern.into());
        self
    }

    /// Adds a file of known bugs, as `--known_bugs` does.
    pub fn known_bugs(mut self, file: impl Into<PathBuf>) -> Self {
        self.config.expect.known_bugs.push(InputPath(file.into()));
        self
    }

    /// Skips the cases whose op or type the backend lacks. A run that skips every case is red.
    pub fn ignore_unsupported(mut self) -> Self {
        self.config.expect.ignore_unsupported = true;
        self
    }

    /// Fails every case that does not run wholly on the backend's delegate.
    pub fn require_delegation(mut self) -> Self {
        self.config.expect.require_delegation = true;
        self
    }

    /// Runs each case in this many interpreters of one model at once, to expose shared state.
    pub fn concurrency(mut self, interpreters: usize) -> Self {
        self.config.exec.concurrency = interpreters;
        self
    }

    /// Runs cases in a forked worker, so that a crash, or a case that outlasts `timeout`, is one failure.
    ///
    /// The process must have no other thread, so this is for a `main` of your own, and is refused inside a
    /// `#[test]` thread. Windows and iOS cannot fork, and run cases in process all the same.
    pub fn isolate(mut self, timeout: Duration) -> Self {
        (self.config.exec.isolate, self.config.exec.timeout) = (true, timeout);
        self
    }

    /// Runs the cases. Anything but a green run is an error, whose text has the failures and the summary.
    pub fn run(self) -> Result<RunEnd> {
        let is_quiet = !self.reporters.is_empty();
        let plan = self.plan()?;
        let (sender, events) = mpsc::channel();
        let (end, status) = self.execute(&plan, move |event| match event {
            Event::RunStart(_) => drop(sender.send(event.clone())),
            Event::Case(case) if case.is_red() => drop(sender.send(event.clone())),
            _ => {}
        })?;
        let text = failures_and_summary(events.try_iter(), &end);
        if status != ExitStatus::Green {
            bail!("{text}");
        }
        if !is_quiet {
            println!("{text}");
        }
        Ok(end)
    }

    /// The cases that the patterns leave. No runtime is loaded.
    pub(super) fn plan(&self) -> Result<Plan> {
        let opened = (!self.config.cases.paths.is_empty()).then(|| self.config.open_suites()).transpose()?;
        let mut suites: Suites = [&opened.unwrap_or_default()[..], &self.suites].concat().into();
        ensure!(!suites.is_empty(), "no cases were given; call `path` or `suite`");
        if let Some(preparation) = &self.preparation {
            suites = edited(&suites, preparation).into();
        }

        let compile_all =
            |patterns: &[String]| patterns.iter().map(|one| compile(one)).collect::<Result<Vec<_>>>();
        let (included, excluded) = (compile_all(&self.included)?, compile_all(&self.excluded)?);
        for regex in &included {
            ensure!(
                case_names(&suites).any(|name| name_matches(regex, name)),
                "the included pattern `{regex}` matches no case"
            );
        }
        let plan = Plan::new(suites, &Selection::default(), |name| {
            let any_matches = |patterns: &[Regex]| patterns.iter().any(|regex| name_matches(regex, name));
            (included.is_empty() || any_matches(&included)) && !any_matches(&excluded)
        });
        ensure!(plan.len() > 0, "there is no case to run: the suites are empty, or every case is excluded");
        Ok(plan)
    }

    pub(super) fn execute(
        mut self,
        plan: &Plan,
        watch: impl FnMut(&Event) + 'static,
    ) -> Result<(RunEnd, ExitStatus)> {
        let mut bugs = self.expected_failures()?;
        self.reporters.push(Box::new(Watcher(watch)));
        let setup = Setup::new(&self.config, plan, self.reporters)?;
        bugs.extend(setup.bugs);
        run(&self.config, plan, Setup { bugs, ..setup }, self.overrides)
    }

    fn expected_failures(&self) -> Result<KnownBugs> {
        let mut bugs = KnownBugs::default();
        let anchor = Regex::new(r"(^|[|(])\^")?;
        for pattern in &self.expected_failures {
            compile(pattern)?;
            // A known bug's pattern is searched in `/NAME`, so a `^` must allow for that slash.
            let cases = format!("(?:{})", anchor.replace_all(pattern, "$1^/?"));
            bugs.extend(KnownBugs::failing(format!("expect_failure({pattern:?})"), cases)?);
        }
        Ok(bugs)
    }
}

fn compile(pattern: &str) -> Result<Regex> {
    Regex::new(pattern).with_context(|| format!("the pattern `{pattern}` is not a regex"))
}

struct Watcher<F>(F);

impl<F: FnMut(&Event)> Reporter for Watcher<F> {
    fn report(&mut self, event: &Event) -> std::io::Result<()> {
        self.0(event);
        Ok(())
    }
}

/// `events` holds the run's start and its red cases.
fn failures_and_summary(events: impl Iterator<Item = Event>, end: &RunEnd) -> String {
    let (mut start, mut failures) = (RunStart::default(), Vec::new());
    for event in events {
        match event {
            Event::RunStart(run_start) => start = *run_start,
            Event::Case(case) => failures.push(case),
            _ => {}
        }
    }
    let mut lines = Vec::new();
    for case in failures.iter().take(FAILURES_SHOWN) {
        lines.push(format!("FAILED  {}  {}", printable(&case.name), case.outcome));
        lines.extend(case_lines(case).iter().map(|line| format!("  {line}")));
    }
    if failures.len() > FAILURES_SHOWN {
        lines.push(format!("and {}", counted(failures.len() - FAILURES_SHOWN, "more failure")));
    }
    lines.extend(summary_lines(&start, end));
    lines.join("\n")
}

//! A runtime that takes jobs and hands back what it saw.

use anyhow::{Context, Result};

use crate::backend::RuntimeInfo;
use crate::compare::Rule;
use crate::exec::{Executor, Job, Next, Observation, Pace, Schedule, Source, Task};
use crate::suite::Case;
use crate::util::interrupt;

pub struct Side(pub Box<dyn Executor>);

pub struct Sides {
    pub tested: Side,
    pub baseline: Side,
}

/// Is told of each job that starts, and is asked at each pause (`None`) whether to go on.
pub(super) type Watcher<'a> = &'a mut dyn FnMut(Option<usize>) -> bool;

struct Collector<'a> {
    jobs: &'a [Job],
    seen: Vec<Option<Observation>>,
    watcher: Watcher<'a>,
}

impl Schedule for Collector<'_> {
    fn job(&mut self, ticket: usize) -> Job {
        self.jobs[ticket].clone()
    }

    fn started(&mut self, ticket: usize) {
        (self.watcher)(Some(ticket));
    }

    fn finished(&mut self, ticket: usize, observation: Observation) -> Next {
        self.seen[ticket] = Some(observation);
        Next::Done
    }

    fn keep_going(&mut self) -> bool {
        (self.watcher)(None)
    }
}

pub(super) fn check_job(case: &Case, rule: Rule) -> Job {
    Job { source: Source::Inline(Box::new(case.clone())), rule, task: Task::Check }
}

impl Side {
    pub fn info(&self) -> &RuntimeInfo {
        self.0.info()
    }

    /// An observation for each job; `None` for those that were abandoned.
    pub(super) fn run_all(&mut self, jobs: &[Job], watcher: Watcher) -> Result<Vec<Option<Observation>>> {
        let mut collector = Collector { jobs, seen: vec![None; jobs.len()], watcher };
        self.0.run(&Vec::from_iter(0..jobs.len()), Pace::Announced, &mut collector)?;
        Ok(collector.seen)
    }

    fn run(&mut self, job: Job) -> Result<Observation> {
        self.run_all(&[job], &mut |_| !interrupt::requested())?.pop().flatten().context("interrupted")
    }

    pub(super) fn check(&mut self, case: &Case, rule: Rule) -> Result<Observation> {
        self.run(check_job(case, rule))
    }

    /// The case, expecting what this side computes; or why it could not run.
    pub(super) fn record(&mut self, case: &Case) -> Result<Result<Case, String>> {
        let seen = self.run(Job { task: Task::Record, ..check_job(case, Rule::default()) })?;
        Ok(seen.recorded.ok_or_else(|| format!("{}: {}", seen.outcome, seen.message)))
    }
}

impl Sides {
    /// The shortest words that tell the side under test from the baseline side.
    pub(super) fn labels(&self) -> [String; 2] {
        let both = |word: fn(&RuntimeInfo) -> &String| {
            Some([&self.tested, &self.baseline].map(|side| word(side.info()).clone())).filter(|[a, b]| a != b)
        };
        both(|info| info.delegate.as_ref().unwrap_or(&info.kernels))
            .or_else(|| both(|info| &info.version))
            .unwrap_or_else(|| ["tested", "baseline"].map(String::from))
    }

    /// Whether they have the same library, kernels and delegate.
    pub fn are_alike(&self) -> bool {
        let [one, other] = [&self.tested, &self.baseline].map(|side| {
            let path =
                std::fs::canonicalize(&side.info().path).unwrap_or_else(|_| (&side.info().path).into());
            (path, RuntimeInfo { path: String::new(), ..side.info().clone() })
        });
        one == other
    }
}

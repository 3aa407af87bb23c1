//! The cases of one run, in order.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tflite_model::Graph;

use super::Filter;
use super::names::{UniqueNames, looks_numbered, test_name};
use crate::cases::onnx::Download;
use crate::cases::{Case, Drawing, Suite, Suites, case_names};
use crate::outcome::Fault;

#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// A test must pass all of these.
    pub filters: Vec<Filter>,
    pub shard: Option<Shard>,
    /// How many more times than once each case runs.
    pub extra_rounds: usize,
    pub shuffle_seed: Option<u64>,
    /// The run stops after this many failures.
    pub max_failures: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shard {
    pub index: usize,
    pub total: usize,
}

#[derive(Clone)]
pub struct Plan {
    pub suites: Suites,
    cases: Arc<[Planned]>,
    pub shard: Option<Shard>,
    /// How many cases passed the filters, in all shards together.
    pub selected: usize,
    /// A checksum of their names, which is the same for every shard of one run.
    pub selection: u32,
    pub shuffle_seed: Option<u64>,
    pub max_failures: Option<usize>,
}

#[derive(Clone, Copy)]
struct Planned {
    suite: usize,
    index: usize,
    name_number: u32,
    test_number: u32,
}

/// The names that a case goes by. `test` is unique in a run, and so are `suite` and `name` together.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CaseId {
    pub suite: String,
    pub name: String,
    pub test: String,
}

impl Plan {
    /// `admit` is asked about each case's name, beside the selection's filters.
    pub fn new(suites: Suites, selection: &Selection, admit: impl Fn(&str) -> bool) -> Self {
        let numbered = case_names(&suites).filter(|name| looks_numbered(name));
        let mut tests = UniqueNames::new(numbered.map(|name| test_name(name, 1)));
        let suite_names =
            suites.iter().flat_map(|suite| std::iter::repeat_n(suite.name(), suite.case_count()));
        let mut names =
            UniqueNames::new(suite_names.zip(case_names(&suites)).filter(|(_, name)| name.contains('#')));
        let (mut cases, mut selected, mut checksum) = (Vec::new(), 0, crc32fast::Hasher::new());
        for (suite_index, suite) in suites.iter().enumerate() {
            // An unreadable archive is reported even under a filter, because its test names are unknown.
            let is_unreadable = suite.model_kind().is_none();
            for index in 0..suite.case_count() {
                let name = suite.case_name(index);
                let (test_number, test) = tests.number(|number| test_name(name, number));
                let (name_number, _) = names.number(|number| (suite.name(), unique_name(name, number)));
                let passes = admit(name) && selection.filters.iter().all(|filter| filter.matches(&test));
                if passes
                    || (is_unreadable && !selection.filters.iter().any(|filter| filter.rules_out(&test)))
                {
                    if selection.shard.is_none_or(|shard| selected % shard.total == shard.index) {
                        cases.push(Planned { suite: suite_index, index, name_number, test_number });
                    }
                    selected += 1;
                    checksum.update(test.as_bytes());
                }
            }
        }
        cases.sort_by_cached_key(|case| suites[case.suite].depth(case.index));
        let round = cases.len();
        cases = cases.repeat(selection.extra_rounds + 1);
        if let Some(seed) = selection.shuffle_seed {
            let mut random = fastrand::Rng::with_seed(seed);
            cases.chunks_mut(round.max(1)).for_each(|round| round.sort_by_cached_key(|_| random.u64(..)));
        }
        let Selection { shard, shuffle_seed, max_failures, .. } = *selection;
        Self {
            suites,
            cases: cases.into(),
            shard,
            selected,
            selection: checksum.finalize(),
            shuffle_seed,
            max_failures,
        }
    }

    pub fn len(&self) -> usize {
        self.cases.len()
    }

    /// The number of the suite, and the case's index in it.
    pub fn source(&self, position: usize) -> (usize, usize) {
        (self.cases[position].suite, self.cases[position].index)
    }

    pub fn suite(&self, position: usize) -> &dyn Suite {
        &*self.suites[self.cases[position].suite]
    }

    pub fn load(&self, position: usize) -> Result<Case, Fault> {
        self.suite(position).load(self.source(position).1)
    }

    pub fn graph(&self, position: usize) -> Option<Graph> {
        self.suite(position).graph(self.source(position).1)
    }

    pub fn drawing(&self, position: usize) -> Option<Drawing> {
        self.suite(position).drawing(self.source(position).1)
    }

    /// The suite's own name for a case, which known bugs are matched against.
    pub fn case_name(&self, position: usize) -> &str {
        self.suite(position).case_name(self.cases[position].index)
    }

    pub fn id(&self, position: usize) -> CaseId {
        let (case, name) = (self.cases[position], self.case_name(position));
        CaseId {
            suite: self.suite(position).name().into(),
            name: unique_name(name, case.name_number).into(),
            test: test_name(name, case.test_number),
        }
    }

    /// Whether the test's name has a number that depends on which other suites are in the run.
    pub fn has_numbered_name(&self, position: usize) -> bool {
        self.cases[position].test_number > 1
    }

    /// Downloads the models that the cases need. It comes before the workers, so that no deadline runs.
    pub fn prepare(&self, download: &dyn Download) {
        self.cases.iter().for_each(|case| self.suites[case.suite].prepare(case.index, download));
    }

    /// The suites that have a case in the plan.
    pub fn suites_in_use(&self) -> impl Iterator<Item = &dyn Suite> {
        let used: HashSet<usize> = self.cases.iter().map(|case| case.suite).collect();
        self.suites
            .iter()
            .enumerate()
            .filter(move |(number, _)| used.contains(number))
            .map(|(_, suite)| &**suite)
    }
}

fn unique_name(name: &str, number: u32) -> Cow<'_, str> {
    if number > 1 { format!("{name}#{number}").into() } else { name.into() }
}

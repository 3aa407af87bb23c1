//! Which cases run, and in which order, with GoogleTest's flags and variables.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;

use super::values::{Switch, count_up_to, heading};
use crate::cases::Suites;
use crate::cases::select::{Filter, Plan, Selection, Shard};

#[derive(Args, Clone)]
#[command(next_help_heading = heading::SELECTION)]
pub struct SelectionConfig {
    /// Run the tests that match: GLOB:GLOB-EXCLUDED:EXCLUDED
    #[arg(long = "gtest_filter", env = "GTEST_FILTER", value_name = "GLOBS", allow_hyphen_values = true)]
    gtest_filter: Option<String>,
    /// List the tests and run nothing
    #[arg(long = "gtest_list_tests", env = "GTEST_LIST_TESTS", switch = false)]
    pub gtest_list_tests: bool,
    /// Split the tests into this many shards [env: GTEST_TOTAL_SHARDS, TEST_TOTAL_SHARDS]
    #[arg(long = "total_shards", value_name = "N", hide_short_help = true)]
    total_shards: Option<usize>,
    /// The shard to run, from 0 [env: GTEST_SHARD_INDEX, TEST_SHARD_INDEX]
    #[arg(long = "shard_index", value_name = "I", hide_short_help = true)]
    shard_index: Option<usize>,
    /// Run each test this many times
    #[arg(long = "gtest_repeat", env = "GTEST_REPEAT", value_name = "N", default_value = "1", value_parser = count_up_to(1_000_000), hide_short_help = true)]
    gtest_repeat: usize,
    /// Run the tests in a random order
    #[arg(long = "gtest_shuffle", env = "GTEST_SHUFFLE", switch = false, hide_short_help = true)]
    gtest_shuffle: bool,
    /// The seed of that order; 0 picks one
    #[arg(
        long = "gtest_random_seed",
        env = "GTEST_RANDOM_SEED",
        value_name = "N",
        default_value_t = 0,
        hide_short_help = true
    )]
    gtest_random_seed: u64,
    /// Stop after this many failures, as an incomplete run
    #[arg(long = "max_failures", value_name = "N", value_parser = count_up_to(u32::MAX.into()))]
    max_failures: Option<usize>,
    /// The same as --max_failures=1
    #[arg(long = "gtest_fail_fast", env = "GTEST_FAIL_FAST", switch = false, hide_short_help = true)]
    gtest_fail_fast: bool,
    /// Read more flags from a file, one to a line [env: GTEST_FLAGFILE]
    #[arg(long = "gtest_flagfile", value_name = "FILE", hide_short_help = true)]
    _gtest_flagfile: Option<PathBuf>,
    /// Accepted for schedulers' sake; no test is disabled
    #[arg(long = "gtest_also_run_disabled_tests", switch = false, hide = true)]
    _gtest_also_run_disabled_tests: bool,
}

const MOST_PLANNED: usize = 50_000_000;

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// GoogleTest's variable, or else Bazel's.
fn shard_variable(suffix: &str) -> Option<(String, String)> {
    ["GTEST_", "TEST_"]
        .iter()
        .map(|prefix| format!("{prefix}{suffix}"))
        .find_map(|name| Some((variable(&name)?, name)))
}

impl SelectionConfig {
    pub fn plan(&self, suites: Suites) -> Result<Plan> {
        // Bazel's filter goes to every target, so it may rightly match nothing here.
        let filter = self.gtest_filter.clone().or_else(|| variable("TESTBRIDGE_TEST_ONLY"));
        let seed =
            if self.gtest_random_seed == 0 { fastrand::u64(1..100_000) } else { self.gtest_random_seed };
        let cases: usize = suites.iter().map(|suite| suite.case_count()).sum();
        ensure!(
            cases.saturating_mul(self.gtest_repeat) <= MOST_PLANNED,
            "--gtest_repeat would make over {MOST_PLANNED} cases; use fewer"
        );
        let mut selection = Selection {
            filters: filter.as_deref().map(Filter::parse).into_iter().collect(),
            max_failures: self.max_failures(),
            ..Selection::default()
        };
        if !self.gtest_list_tests {
            selection.shard = self.shard()?;
            selection.extra_rounds = self.gtest_repeat - 1;
            selection.shuffle_seed = self.gtest_shuffle.then_some(seed);
        }
        let plan = Plan::new(suites, &selection, |_| true);
        if let Some(filter) = self.gtest_filter.as_ref().filter(|_| plan.selected == 0) {
            bail!(
                "--gtest_filter={filter} matches none of the {cases} tests; a glob must match a whole name, and --gtest_list_tests shows them"
            );
        }
        Ok(plan)
    }

    fn shard(&self) -> Result<Option<Shard>> {
        if let Some((path, name)) = shard_variable("SHARD_STATUS_FILE") {
            std::fs::write(&path, "").with_context(|| format!("cannot touch {path}, which {name} names"))?;
        }
        let setting = |flag: Option<usize>, suffix| match (flag, shard_variable(suffix)) {
            (None, Some((value, name))) => {
                value.trim().parse().map(Some).with_context(|| format!("{name}={value} is not a count"))
            }
            _ => Ok(flag),
        };
        match (setting(self.shard_index, "SHARD_INDEX")?, setting(self.total_shards, "TOTAL_SHARDS")?) {
            (None, None) => Ok(None),
            (Some(index), Some(total)) if index < total => Ok(Some(Shard { index, total })),
            (Some(index), Some(total)) => {
                bail!("there is no shard {index} of {total}; the index counts from 0")
            }
            _ => bail!(
                "sharding needs both the index and the total; set GTEST_SHARD_INDEX and GTEST_TOTAL_SHARDS"
            ),
        }
    }

    fn max_failures(&self) -> Option<usize> {
        let fail_fast = self.gtest_fail_fast
            || variable("TESTBRIDGE_TEST_RUNNER_FAIL_FAST").is_some_and(|value| value != "0");
        self.max_failures.or(fail_fast.then_some(1))
    }
}

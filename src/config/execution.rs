//! How cases are run: workers, deadlines and retries.

use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use serde::{Serialize, Serializer};

use super::values::{Switch, byte_size, count_up_to, duration, heading, one_of};
use crate::worker::Workers;

#[derive(Args, Clone, Serialize)]
#[command(next_help_heading = heading::EXECUTION)]
pub struct JobsConfig {
    /// Cases at once [default: every core, or 1 with an accelerator or an external delegate]
    #[arg(long, short, value_name = "N", value_parser = count_up_to(256))]
    pub jobs: Option<usize>,
    /// How worker processes are started [default: $RUNNER_WORKERS, or exec on macOS and Windows and fork elsewhere]
    #[arg(long, value_parser = one_of(Workers::ALL), hide_short_help = true)]
    pub workers: Option<Workers>,
}

#[derive(Args, Clone, Serialize)]
#[command(next_help_heading = heading::EXECUTION)]
pub struct FetchConfig {
    /// Never download anything
    #[arg(long, switch = false)]
    pub offline: bool,
}

#[derive(Args, Clone, Serialize)]
#[command(next_help_heading = heading::EXECUTION)]
pub struct ExecConfig {
    /// Kill a case after this long, such as 30, 90s or 2m
    #[arg(long, value_name = "TIME", default_value = "30", value_parser = deadline)]
    #[serde(serialize_with = "as_seconds")]
    pub timeout: Duration,
    /// Try a failed case this many more times, to tell flaky from failed
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub retries: usize,
    /// Run each case in N interpreters of one model at once, to expose shared state
    #[arg(long, value_name = "N", default_value = "1", value_parser = count_up_to(256), hide_short_help = true)]
    pub concurrency: usize,
    /// Also time each case's invoke, one case at a time
    #[arg(long, switch = false)]
    benchmark: bool,
    /// The most invokes that --benchmark times
    #[arg(long = "benchmark_runs", value_name = "N", default_value = "50", value_parser = count_up_to(1_000_000), hide_short_help = true)]
    benchmark_runs: usize,
    /// Kill a case whose worker holds more than this [default: 3/4 of the machine's memory]
    #[arg(long = "max_memory", value_name = "BYTES", value_parser = byte_size, hide_short_help = true)]
    pub max_memory: Option<u64>,
    /// Run cases in worker processes; `=false` suits a debugger, and lets a crash end the run
    #[arg(long, switch = true, hide_short_help = true)]
    pub isolate: bool,
}

fn deadline(text: &str) -> Result<Duration> {
    let time = duration(text)?;
    ensure!(!time.is_zero(), "it must be more than 0 seconds");
    Ok(time)
}

fn as_seconds<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&duration.as_secs_f64())
}

impl ExecConfig {
    /// How many invokes to time, if any.
    pub fn timed_runs(&self) -> Option<usize> {
        self.benchmark.then_some(self.benchmark_runs)
    }
}

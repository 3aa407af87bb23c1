use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;

use super::{Switch, byte_size, count_up_to, heading, non_negative};
use crate::exec::{ExecOptions, Workload};
use crate::suite::Suites;

#[derive(Args)]
#[command(next_help_heading = heading::EXECUTION)]
pub struct ExecFlags {
    /// Cases at once [default: every core, or 1 with an accelerator or an external delegate]
    #[arg(long, short, value_name = "N", value_parser = count_up_to(256))]
    jobs: Option<usize>,
    /// Kill a case after this long
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds)]
    timeout: Duration,
    /// Try a failed case this many more times, to tell flaky from failed
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub retries: usize,
    /// Run each case in N interpreters of one model at once, to expose shared state
    #[arg(long, value_name = "N", default_value = "1", value_parser = count_up_to(256), hide_short_help = true)]
    concurrency: usize,
    /// Also time each case's invoke, one case at a time
    #[arg(long, switch = false)]
    benchmark: bool,
    /// The most invokes that --benchmark times
    #[arg(long = "benchmark_runs", value_name = "N", default_value = "50", value_parser = count_up_to(1_000_000), hide_short_help = true)]
    benchmark_runs: usize,
    /// Kill a case whose worker holds more than this [default: 3/4 of the machine's memory]
    #[arg(long = "max_memory", value_name = "BYTES", value_parser = byte_size, hide_short_help = true)]
    max_memory: Option<u64>,
    /// Run cases in forked workers; `=false` suits a debugger, and lets a crash end the run
    #[arg(long, switch = true, hide_short_help = true)]
    isolate: bool,
}

fn seconds(text: &str) -> Result<Duration> {
    let duration = Duration::try_from_secs_f64(non_negative(text)?)?;
    ensure!(!duration.is_zero(), "it must be more than 0 seconds");
    Ok(duration)
}

impl ExecFlags {
    /// `shares_hardware` is whether workers would compete for one accelerator.
    pub fn options(&self, shares_hardware: bool) -> ExecOptions {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let jobs = if self.benchmark {
            1
        } else {
            self.jobs.unwrap_or_else(|| if shares_hardware { 1 } else { cores() })
        };
        ExecOptions {
            isolate: self.isolate,
            checks_threads: false,
            jobs,
            timeout: self.timeout,
            max_memory: self.max_memory,
        }
    }

    pub fn workload(&self, suites: Suites) -> Workload {
        Workload {
            concurrency: self.concurrency,
            benchmark_runs: self.benchmark.then_some(self.benchmark_runs),
            ..Workload::new(suites)
        }
    }
}

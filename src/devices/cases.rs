//! Gets devices ready to run a plan, and starts its session on the host.

use std::time::Duration;

use anyhow::Result;

use super::describe::describe;
use super::dispatch::{DispatchOptions, dispatch};
use super::fleet::{Fleet, on_each};
use super::job::RemoteJob;
use super::prepared::PreparedDevice;
use crate::cases::select::Plan;
use crate::config::RunConfig;
use crate::outcome::ExitStatus;
use crate::report::RunStart;
use crate::run::{RUNNER_VERSION, Rerun, Session, Setup, run_every_seed};

const EVENT_FLAGS: [&str; 2] = ["--format=jsonl", "--announce_starts"];
/// A runner may take this long to open its suites and load its runtime.
const START_TIMEOUT: Duration = Duration::from_secs(30);

/// An error means that the run could not start.
pub fn run_cases(
    fleet: Fleet,
    job: &RemoteJob,
    config: &RunConfig,
    plan: &Plan,
    mut setup: Setup,
) -> Result<ExitStatus> {
    let stall_timeout = stall_timeout(config);
    let get_ready = |link| {
        let device = PreparedDevice::set_up(link, job)?;
        Ok((describe(&device, stall_timeout)?, device))
    };
    let (mut starts, devices): (Vec<RunStart>, Vec<PreparedDevice>) =
        on_each(fleet.links, |link| &*link.transport, fleet.needs_all, get_ready)?.into_iter().unzip();
    name_devices(&mut starts, &devices, &mut setup.notes);

    let on_device = |rerun: &Rerun, device: &PreparedDevice| {
        let mut rerun = rerun.clone();
        rerun.program.push(device.link.transport.selector());
        rerun
    };
    setup.reruns =
        setup.reruns.iter().flat_map(|rerun| devices.iter().map(|device| on_device(rerun, device))).collect();
    setup.each_device = job.each_device;
    let names = Vec::from_iter(starts.iter().map(|start| start.device.name.clone()));
    let mut session = Session::start(config, plan, setup, starts)?;
    let ran = run_every_seed(&mut session, |session, further_seed| {
        let options = DispatchOptions {
            flags: runner_flags(&session.plan, job, further_seed),
            stall_timeout,
            each_device: job.each_device,
            saves_files: job.saves_files(),
            extends_files: config.output.resume || further_seed.is_some(),
        };
        let ran = dispatch(session, &devices, names.clone(), options);
        // A device that was stopped or lost has not brought its failures back.
        ran.and(session.save_unshrunk_failures())
    });
    Ok(session.finish(ran).1)
}

/// How long a runner may print nothing before it is given up.
fn stall_timeout(config: &RunConfig) -> Duration {
    // A case gets one timeout for each try, and one to spare. `diff` may run a model once for each op.
    let timeouts =
        if config.mode.cases_bring_their_answers() { config.exec.retries.saturating_add(2) } else { 200 };
    let for_a_case = config.exec.timeout.saturating_mul(timeouts.try_into().unwrap_or(u32::MAX));
    let may_shrink = config.mode.conformance().is_some() || config.causes_zip().is_some();
    let for_shrinking = if may_shrink { config.shrink.time() } else { Duration::ZERO };
    START_TIMEOUT.saturating_add(for_a_case).saturating_add(for_shrinking)
}

fn runner_flags(plan: &Plan, job: &RemoteJob, further_seed: Option<u64>) -> Vec<String> {
    let mut flags = Vec::from(EVENT_FLAGS.map(String::from));
    flags.extend(further_seed.map(|seed| format!("--seed={seed}")));
    if let Some(seed) = plan.shuffle_seed {
        flags.extend(["--gtest_shuffle".into(), format!("--gtest_random_seed={seed}")]);
    }
    // A runner that is stopped from here could not save its failures, so it has to stop by itself.
    flags.extend(
        plan.max_failures.filter(|_| job.saves_files()).map(|limit| format!("--max_failures={limit}")),
    );
    flags
}

/// Adds their addresses to the names of devices that share one, and notes how the devices differ.
fn name_devices(starts: &mut [RunStart], devices: &[PreparedDevice], notes: &mut Vec<String>) {
    let names: Vec<String> = starts.iter().map(|start| start.device.name.clone()).collect();
    let first_runtime = starts[0].runtime.to_string();
    for (start, device) in starts.iter_mut().zip(devices) {
        if names.iter().filter(|name| **name == start.device.name).count() > 1 {
            start.device.name += &format!("@{}", device.address());
        }
        start.devices = vec![start.device.clone()];
        let name = &start.device.name;
        if start.runtime.to_string() != first_runtime {
            notes.push(format!("{name} tests another runtime: {}", start.runtime));
        }
        if start.runner != RUNNER_VERSION {
            notes.push(format!("{name} has runner {}, which is not this one's version", start.runner));
        }
    }
}

//! Gets devices ready to run a plan, and opens its books on the host.

use std::time::Duration;

use anyhow::{Result, bail};

use super::driver::{Orders, Seat, drive};
use super::errand::Errand;
use super::fleet::{Fleet, on_each};
use super::station::{Ending, Launch, Station};
use crate::outcome::ExitStatus;
use crate::report::{Event, RunStart};
use crate::run::{Expectations, Judge, Rerun, Session, SessionOptions};
use crate::select::Plan;

const EVENT_FLAGS: [&str; 2] = ["--format=jsonl", "--announce_starts"];
/// A shard with no cases makes a runner load its runtime, describe it and leave.
const EMPTY_SHARD: [&str; 2] = ["--total_shards=2000000000", "--shard_index=1999999999"];

/// A runner that prints nothing for `stall` is given up. An error means that the run could not start.
pub fn run_cases(
    fleet: Fleet,
    errand: &Errand,
    plan: &Plan,
    expectations: &Expectations,
    mut options: SessionOptions,
    stall: Duration,
) -> Result<ExitStatus> {
    let get_ready = |link| {
        let station = Station::set_up(link, errand)?;
        Ok((introduce(&station, stall)?, station))
    };
    let (mut starts, stations): (Vec<RunStart>, Vec<Station>) =
        on_each(fleet.links, |link| &*link.transport, fleet.needs_all, get_ready)?.into_iter().unzip();
    tell_apart(&mut starts, &stations, &mut options.notes);

    let mut flags = Vec::from(EVENT_FLAGS.map(String::from));
    if let Some(seed) = options.settings.get("gtest_random_seed") {
        flags.extend(["--gtest_shuffle".into(), format!("--gtest_random_seed={seed}")]);
    }
    // A runner that is stopped from here could not save its failures, so it has to stop by itself.
    let limit = options.max_failures.filter(|_| errand.saves_files());
    flags.extend(limit.map(|limit| format!("--max_failures={limit}")));
    let seats = stations.iter().zip(&starts).map(|(station, start)| {
        let judge = Judge::new(plan, expectations, &start.runtime, &start.device);
        let rerun = options.rerun.clone().map(|rerun| on_one_device(rerun, station));
        Seat::new(station, start.device.name.clone(), judge, rerun)
    });
    let seats = seats.collect();
    let start = RunStart {
        runtime: starts[0].runtime.clone(),
        baseline_side: starts[0].baseline_side.clone(),
        device: starts[0].device.clone(),
        devices: starts.iter().map(|start| start.device.clone()).collect(),
        ..RunStart::default()
    };
    options.each_device = errand.each_device;
    let orders = Orders {
        flags,
        stall,
        each_device: errand.each_device,
        saves_files: errand.saves_files(),
        resume: options.resume,
    };
    let mut session = Session::start(plan, options, start)?;
    let driven = drive(&mut session, seats, orders);
    Ok(session.finish(driven).1)
}

fn introduce(station: &Station, stall: Duration) -> Result<RunStart> {
    let flags = EVENT_FLAGS.iter().chain(&EMPTY_SHARD).map(|flag| flag.to_string()).collect();
    let (mut start, mut words) = (None, Vec::new());
    let launch = Launch { flags, stall: Some(stall), ..Launch::default() };
    let Ending { status, .. } = station.run(&launch, &mut |_, line| match serde_json::from_str(line) {
        Ok(Event::RunStart(event)) => start = Some(*event),
        Ok(_) => {}
        Err(_) => words.push(line.strip_prefix("error: ").unwrap_or(line).to_owned()),
    })?;
    let words = words.join("\n");
    match start {
        Some(start) => Ok(start),
        None if status == i32::from(ExitStatus::NotStarted.code()) => bail!("{}", words.trim()),
        None => bail!(
            "the runner did not start (status {status}); check that it was built for this device, and that programs may run in {}\n{}",
            station.link.home,
            words.trim()
        ),
    }
}

/// Gives twins their addresses for surnames, and notes what one `run_start` cannot say.
fn tell_apart(starts: &mut [RunStart], stations: &[Station], notes: &mut Vec<String>) {
    let names: Vec<String> = starts.iter().map(|start| start.device.name.clone()).collect();
    let first_runtime = starts[0].runtime.to_string();
    for (start, station) in starts.iter_mut().zip(stations) {
        if names.iter().filter(|name| **name == start.device.name).count() > 1 {
            start.device.name += &format!("@{}", station.address());
        }
        let name = &start.device.name;
        if start.runtime.to_string() != first_runtime {
            notes.push(format!("{name} tests another runtime: {}", start.runtime));
        }
        if start.runner != env!("CARGO_PKG_VERSION") {
            notes.push(format!("{name} has runner {}, which is not this one's version", start.runner));
        }
    }
}

fn on_one_device(mut rerun: Rerun, station: &Station) -> Rerun {
    let selector = station.link.transport.selector();
    let flag = selector.split_inclusive('=').next().unwrap_or_default();
    rerun.flags.retain(|other| !other.starts_with(flag) && !other.starts_with("--each_device"));
    rerun.command.insert(rerun.command.len().min(2), selector);
    rerun
}

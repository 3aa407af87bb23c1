//! Describes a run, for its first event.

use chrono::{SecondsFormat, Utc};

use super::setup::Setup;
use crate::backend::{LibraryFile, RuntimeInfo};
use crate::cases::select::Plan;
use crate::config::RunConfig;
use crate::report::{FORMAT_VERSION, RunStart, SUITES_CHECKSUM};

pub const RUNNER_VERSION: &str = env!("CARGO_PKG_VERSION");

/// A shuffled run records its seed, even if the user gave none.
const SEED_SETTING: &str = "gtest_random_seed";

/// The first event of a run, with all that a resumed run must have in common with it. `devices` describes the
/// runtime and the device, for each device that will run cases.
pub fn describe_run(config: &RunConfig, plan: &Plan, setup: &Setup, devices: Vec<RunStart>) -> RunStart {
    let copies = if setup.each_device { devices.len() } else { 1 };
    let mut devices = devices.into_iter();
    let first = devices.next().unwrap_or_default();
    let mut start = RunStart {
        format: FORMAT_VERSION,
        cases: plan.len() * copies,
        shard: plan.shard,
        selected: plan.selected,
        selection: format!("{:08x}", plan.selection),
        settings: setup.settings.clone(),
        runner: RUNNER_VERSION.into(),
        generator: plan.suites_in_use().find_map(|suite| suite.generator()),
        started: Some(Utc::now().to_rfc3339_opts(SecondsFormat::Secs, true)),
        boot: None,
        ..first
    };
    for other in devices {
        start.devices.extend(other.devices);
        for (side, other) in sides(&mut start).zip([other.runtime].into_iter().chain(other.reference_side)) {
            side.libraries.extend(other.libraries);
            side.libraries.sort();
            side.libraries.dedup();
        }
    }
    // Only the judges need the API, so it is no part of the results format.
    sides(&mut start).for_each(|side| side.api = None);
    start.settings.extend(plan.shuffle_seed.map(|seed| (SEED_SETTING.into(), seed.to_string())));
    if config.output.results.is_some() {
        let contents: Vec<u8> =
            plan.suites.iter().flat_map(|suite| suite.fingerprint().to_le_bytes()).collect();
        start.settings.insert(SUITES_CHECKSUM.into(), format!("{:08x}", crc32fast::hash(&contents)));
        start.boot =
            std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok().map(|id| id.trim().into());
    }
    // Another device has read its libraries already, when it described itself.
    if start.devices.is_empty() && config.output.results.is_some() {
        read_libraries(&mut start);
    }
    start
}

/// Records each library's content, so that a resumed run can tell if one was rebuilt.
pub fn read_libraries(start: &mut RunStart) {
    sides(start).flat_map(|side| &mut side.libraries).for_each(LibraryFile::read_content);
}

fn sides(start: &mut RunStart) -> impl Iterator<Item = &mut RuntimeInfo> {
    [&mut start.runtime].into_iter().chain(&mut start.reference_side)
}

//! The results file. Each event is written to it at once, and it is read back to resume a run.

use std::collections::BTreeMap;
use std::fs::{File, OpenOptions};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use chrono::{SecondsFormat, Utc};

use super::Setup;
use crate::backend::{LibraryFile, RuntimeInfo};
use crate::config::RunConfig;
use crate::report::{
    CaseResult, Event, FORMAT_VERSION, Jsonl, Reporter, RunStart, SUITES_CHECKSUM, parse_results,
};
use crate::select::Plan;
use crate::util::files::{folder_of, write_atomically};
use crate::util::text;

/// A shuffled run records its seed, even if the user gave none.
const SEED_SETTING: &str = "gtest_random_seed";

pub struct Journal {
    path: PathBuf,
    writer: Jsonl<File>,
}

/// What an earlier try at the same run left behind.
#[derive(Default)]
pub struct PreviousRun {
    pub results: BTreeMap<usize, CaseResult>,
    /// The cases that were in flight, and whether each was running alone when the run was lost.
    pub in_flight: BTreeMap<usize, bool>,
    /// The machine has been restarted since, so what was not synced may be lost.
    pub rebooted: bool,
    pub warnings: Vec<String>,
    /// It ran to its end, with a result for every case.
    pub was_complete: bool,
}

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
        runner: env!("CARGO_PKG_VERSION").into(),
        generator: plan.suites_in_use().find_map(|suite| suite.generator()),
        started: Some(Utc::now().to_rfc3339_opts(SecondsFormat::Secs, true)),
        boot: None,
        ..first
    };
    for other in devices {
        start.devices.extend(other.devices);
        for (side, other) in sides(&mut start).zip([other.runtime].into_iter().chain(other.baseline_side)) {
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
    // The runner on another device reads its own libraries, for the host that keeps the results file.
    if start.devices.is_empty() && (config.output.results.is_some() || config.output.announce_starts) {
        sides(&mut start).flat_map(|side| &mut side.libraries).for_each(LibraryFile::read_content);
    }
    start
}

fn sides(start: &mut RunStart) -> impl Iterator<Item = &mut RuntimeInfo> {
    [&mut start.runtime].into_iter().chain(&mut start.baseline_side)
}

impl Journal {
    pub fn open(path: &Path, resume: bool, start: &RunStart) -> Result<(Self, PreviousRun)> {
        let shown = path.display();
        let cannot_resume = || format!("cannot resume from {shown}");
        let mut events = Vec::new();
        if resume && path.exists() {
            events = parse_results(&text::read(path)?).with_context(cannot_resume)?;
        }
        let previous = PreviousRun::read(&events, start).with_context(cannot_resume)?;
        let cannot_write = || format!("cannot write the results to {shown}");
        std::fs::create_dir_all(folder_of(path)).with_context(cannot_write)?;
        if events.is_empty() {
            let mut journal = Self {
                path: path.into(),
                writer: Jsonl::new(File::create(path).with_context(cannot_write)?),
            };
            journal.write(&Event::RunStart(Box::new(start.clone())), true)?;
            return Ok((journal, previous));
        }
        // The file is rewritten without a torn last line and without its old `run_end`. Its warnings are left
        // out too, because the session gives them again.
        let is_kept = |event: &&Event| {
            !matches!(event, Event::RunEnd(_) | Event::Note { warning: true, .. } | Event::Unknown)
        };
        write_atomically(path, |file| {
            let mut writer = Jsonl::new(file);
            Ok(events.iter().filter(is_kept).try_for_each(|event| writer.report(event))?)
        })?;
        let file = OpenOptions::new().append(true).open(path).with_context(cannot_write)?;
        Ok((Self { path: path.into(), writer: Jsonl::new(file) }, previous))
    }

    /// With `sync`, the event is on the disk when this returns.
    pub fn write(&mut self, event: &Event, sync: bool) -> Result<()> {
        let synced = |file: &File| if sync && self.path.is_file() { file.sync_data() } else { Ok(()) };
        let written = self.writer.report(event).and_then(|()| synced(&self.writer.out));
        written.with_context(|| format!("cannot write the results to {}", self.path.display()))
    }
}

impl PreviousRun {
    fn read(events: &[Event], now: &RunStart) -> Result<Self> {
        let mut previous = Self::default();
        for event in events {
            match event {
                Event::RunStart(then) => {
                    check_same_run(then, now)?;
                    previous.rebooted = then.boot != now.boot;
                }
                Event::CaseStart(case) if case.index < now.cases => {
                    _ = previous.in_flight.insert(case.index, case.alone)
                }
                Event::Case(case) if case.index < now.cases || case.is_outside_cases() => {
                    drop(previous.results.insert(case.index, (**case).clone()))
                }
                Event::Note { text, warning: true } => previous.warnings.push(text.clone()),
                // The run was stopped cleanly, so no case that was in flight is to blame.
                Event::RunEnd(end) => {
                    previous.in_flight.values_mut().for_each(|alone| *alone = false);
                    previous.was_complete = end.missing == 0;
                }
                _ => {}
            }
        }
        previous.in_flight.retain(|index, _| !previous.results.contains_key(index));
        Ok(previous)
    }
}

fn check_same_run(then: &RunStart, now: &RunStart) -> Result<()> {
    const ADVICE: &str = "run as before, or start afresh without --resume";
    if then.runner != now.runner {
        bail!(
            "it is from runner {}, and this is runner {}; finish it with that version, or start afresh without --resume (`report` and `merge` still read it)",
            then.runner,
            now.runner
        );
    }
    if (then.cases, &then.selection, then.shard) != (now.cases, &now.selection, now.shard) {
        bail!("it is from other suites, or another filter or shard; {ADVICE}");
    }
    for name in then.settings.keys().chain(now.settings.keys()) {
        let [was, is] = [then, now].map(|start| start.settings.get(name));
        if was != is {
            let [was, is] = [was, is].map(|value| value.map_or("not set", String::as_str));
            bail!("it is from other settings: {name} was {was}, and is {is} now; {ADVICE}");
        }
    }
    let tested = |start: &RunStart| format!("{} on {}", start.runtime, start.device.arch);
    if tested(then) != tested(now) {
        bail!("it tested {}, and this is {}; {ADVICE}", tested(then), tested(now));
    }
    let sides =
        [(&then.runtime, &now.runtime)].into_iter().chain(then.baseline_side.iter().zip(&now.baseline_side));
    for (then, now) in sides {
        if let Some(changed) =
            now.libraries.iter().find(|now| !then.libraries.iter().any(|then| then.is_same_as(now)))
        {
            bail!(
                "the library {} has changed since then, so the earlier results do not hold for it; start afresh without --resume",
                changed.path
            );
        }
    }
    Ok(())
}

//! The results file: flushed per event, and read back to resume.

use std::collections::BTreeMap;
use std::fs::{File, OpenOptions};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::report::{CaseResult, Event, Jsonl, Reporter, RunStart, parse_results};
use crate::util::files::{folder_of, write_atomically};
use crate::util::text;

pub struct Journal {
    path: PathBuf,
    writer: Jsonl<File>,
}

/// What an earlier try at the same run left behind.
#[derive(Default)]
pub struct Earlier {
    pub results: BTreeMap<usize, CaseResult>,
    /// The cases that were in flight, and whether each was running alone when the run was lost.
    pub in_flight: BTreeMap<usize, bool>,
    /// The machine has been restarted since, so what was not synced may be lost.
    pub rebooted: bool,
}

impl Journal {
    pub fn open(path: &Path, resume: bool, start: &RunStart) -> Result<(Self, Earlier)> {
        let shown = path.display();
        let cannot_resume = || format!("cannot resume from {shown}");
        let mut events = Vec::new();
        if resume && path.exists() {
            events = parse_results(&text::read(path)?).with_context(cannot_resume)?;
        }
        let earlier = Earlier::read(&events, start).with_context(cannot_resume)?;
        let cannot_write = || format!("cannot write the results to {shown}");
        std::fs::create_dir_all(folder_of(path)).with_context(cannot_write)?;
        if events.is_empty() {
            let mut journal = Self {
                path: path.into(),
                writer: Jsonl::new(File::create(path).with_context(cannot_write)?),
            };
            journal.write(&Event::RunStart(Box::new(start.clone())), true)?;
            return Ok((journal, earlier));
        }
        // Written anew, the file loses its torn line and its old ending.
        let is_kept = |event: &&Event| !matches!(event, Event::RunEnd(_) | Event::Unknown);
        write_atomically(path, |file| {
            let mut writer = Jsonl::new(file);
            Ok(events.iter().filter(is_kept).try_for_each(|event| writer.report(event))?)
        })?;
        let file = OpenOptions::new().append(true).open(path).with_context(cannot_write)?;
        Ok((Self { path: path.into(), writer: Jsonl::new(file) }, earlier))
    }

    /// With `sync`, the event is on the disk when this returns.
    pub fn write(&mut self, event: &Event, sync: bool) -> Result<()> {
        let synced = |file: &File| if sync && self.path.is_file() { file.sync_data() } else { Ok(()) };
        let written = self.writer.report(event).and_then(|()| synced(&self.writer.out));
        written.with_context(|| format!("cannot write the results to {}", self.path.display()))
    }
}

impl Earlier {
    fn read(events: &[Event], now: &RunStart) -> Result<Self> {
        let mut earlier = Self::default();
        for event in events {
            match event {
                Event::RunStart(then) => {
                    check_same_run(then, now)?;
                    earlier.rebooted = then.boot != now.boot;
                }
                Event::CaseStart(case) if case.index < now.cases => {
                    _ = earlier.in_flight.insert(case.index, case.alone)
                }
                Event::Case(case) if case.index < now.cases => {
                    drop(earlier.results.insert(case.index, (**case).clone()))
                }
                // It was stopped in good order, which is no case's fault.
                Event::RunEnd(_) => earlier.in_flight.values_mut().for_each(|alone| *alone = false),
                _ => {}
            }
        }
        earlier.in_flight.retain(|index, _| !earlier.results.contains_key(index));
        Ok(earlier)
    }
}

fn check_same_run(then: &RunStart, now: &RunStart) -> Result<()> {
    const WAY_OUT: &str = "run as before, or start afresh without --resume";
    if (then.cases, &then.selection, then.shard) != (now.cases, &now.selection, now.shard) {
        bail!("it is from other suites, or another filter or shard; {WAY_OUT}");
    }
    for name in then.settings.keys().chain(now.settings.keys()) {
        let [was, is] = [then, now].map(|start| start.settings.get(name).map_or("not set", String::as_str));
        if was != is {
            bail!("it is from other settings: {name} was {was}, and is {is} now; {WAY_OUT}");
        }
    }
    let tested = |start: &RunStart| format!("{} on {}", start.runtime, start.device.arch);
    if tested(then) != tested(now) {
        bail!("it tested {}, and this is {}; {WAY_OUT}", tested(then), tested(now));
    }
    Ok(())
}

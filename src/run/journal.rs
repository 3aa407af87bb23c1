//! The results file. Each event is written to it at once, and it is read back to resume a run.

use std::fs::{File, OpenOptions};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::previous::PreviousRun;
use crate::report::{Event, Jsonl, Reporter, RunStart, parse_results};
use crate::util::files::{folder_of, write_atomically};
use crate::util::text;

pub struct Journal {
    path: PathBuf,
    writer: Jsonl<File>,
}

impl Journal {
    pub fn open(path: &Path, resume: bool, start: &RunStart) -> Result<(Self, PreviousRun)> {
        let shown = path.display();
        let cannot_resume = || format!("cannot resume from {shown}");
        let mut events = Vec::new();
        if resume && path.exists() {
            events = parse_results(text::open(path)?).collect::<Result<_>>().with_context(cannot_resume)?;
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

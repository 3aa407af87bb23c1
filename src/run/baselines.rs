//! The baseline files of a run: one, or one for each device.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::expect::{Baseline, BaselineEntry, BaselinePolicy, Judgement};
use crate::outcome::Outcome;
use crate::report::{CaseResult, Device, RunStart};
use crate::util::files::{folder_of, write_atomically};
use crate::util::text::{self, counted};

pub struct Baselines {
    policy: BaselinePolicy,
    files: Vec<BaselineFile>,
}

struct BaselineFile {
    path: PathBuf,
    devices: Vec<String>,
    stored: Baseline,
    seen: Baseline,
}

fn read(path: &Path, may_be_absent: bool) -> Result<Baseline> {
    if !path.exists() {
        ensure!(may_be_absent, "the baseline {} does not exist; --update_baseline writes it", path.display());
        return Ok(Baseline::default());
    }
    Baseline::parse(&text::read(path)?).with_context(|| path.display().to_string())
}

fn file_name_for(device: &Device) -> String {
    device.name.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "_")
}

impl Baselines {
    /// `repeats_cases` is whether every device runs every case.
    pub fn open(
        pattern: &Path,
        policy: BaselinePolicy,
        start: &RunStart,
        repeats_cases: bool,
    ) -> Result<Self> {
        let runtime = &start.runtime;
        let delegate = runtime.delegate.as_deref().unwrap_or("none");
        let runtime = format!(
            "{}, {} kernels, delegate {delegate}, {}",
            runtime.version, runtime.kernels, runtime.precision
        );
        let mut files: Vec<BaselineFile> = Vec::new();
        for device in
            if start.devices.is_empty() { std::slice::from_ref(&start.device) } else { &start.devices }
        {
            let path = pattern.to_str().map_or(pattern.into(), |text| {
                PathBuf::from(text.replace("{device}", &file_name_for(device)))
            });
            if let Some(file) = files.iter_mut().find(|file| file.path == path) {
                ensure!(
                    !(repeats_cases && policy.update),
                    "several devices would write {}; put {{device}} in the path",
                    path.display()
                );
                file.devices.push(device.name.clone());
                continue;
            }
            let mut seen = Baseline::default();
            seen.runtime = runtime.clone();
            seen.device = format!(
                "{} {} {}",
                device.os,
                device.arch,
                device.fingerprint.as_deref().unwrap_or_default()
            )
            .trim()
            .into();
            files.push(BaselineFile {
                stored: read(&path, policy.update)?,
                path,
                devices: vec![device.name.clone()],
                seen,
            });
        }
        Ok(Self { policy, files })
    }

    /// Where this run's runtime or device is not the one that a baseline was made with.
    pub fn differences(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for BaselineFile { path, stored, seen, .. } in &self.files {
            for (what, then, now) in
                [("runtime", &stored.runtime, &seen.runtime), ("device", &stored.device, &seen.device)]
            {
                if !then.is_empty() && then != now {
                    notes.push(format!(
                        "the {what} differs from the baseline's: {} was made with {then}, and this is {now}",
                        path.display()
                    ));
                }
            }
        }
        notes
    }

    /// Keeps a result for the update, and returns what was stored for its case.
    pub fn note(&mut self, case: &CaseResult) -> Option<BaselineEntry> {
        let is_its = |file: &&mut BaselineFile| {
            case.device.as_ref().is_none_or(|device| file.devices.contains(device))
        };
        let file = self.files.iter_mut().find(is_its)?;
        file.seen.set(&case.suite, &case.name, entry(case));
        file.stored.get(&case.suite, &case.name)
    }

    pub fn revise(&mut self, case: &mut CaseResult) {
        let before = self.note(case);
        let judgement = Judgement {
            verdict: case.verdict,
            fails_run: case.fails_run,
            could_not_fail: case.could_not_fail,
        };
        let excusable = case.outcome != Outcome::Invalid && !case.delegation_unmet;
        let (revised, change) = self.policy.revise(judgement, entry(case), before, excusable);
        (case.verdict, case.fails_run, case.could_not_fail, case.change) =
            (revised.verdict, revised.fails_run, revised.could_not_fail, change);
    }

    /// Writes the files if that was asked for. Returns notes for the user.
    pub fn finish(&self, is_complete: bool, whole_suites: bool) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        for BaselineFile { path, stored, seen, .. } in &self.files {
            let whole_suites = whole_suites && is_complete;
            if !self.policy.update {
                let gone = if whole_suites { stored.dropped_by(seen).len() } else { 0 };
                notes.extend((gone > 0).then(|| {
                    format!(
                        "{} lists {} that the suites no longer have",
                        path.display(),
                        counted(gone, "case")
                    )
                }));
            } else if is_complete {
                // Shards may update one file at once, so it is read again under a lock, where there are locks.
                let _ = std::fs::create_dir_all(folder_of(path));
                let _lock = File::open(folder_of(path)).inspect(|folder| _ = folder.lock());
                let mut baseline = read(path, true)?;
                baseline.absorb(seen, whole_suites);
                write_atomically(path, |file| Ok(file.write_all(baseline.to_text().as_bytes())?))?;
                notes.push(format!("updated the baseline {}", path.display()));
            } else {
                notes.push(format!("the run is incomplete, so {} was left as it was", path.display()));
            }
        }
        Ok(notes)
    }
}

fn entry(case: &CaseResult) -> BaselineEntry {
    BaselineEntry {
        outcome: case.outcome,
        delegation: case.delegation.as_ref().map(|delegation| delegation.extent),
    }
}

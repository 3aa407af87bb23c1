//! The baseline files of a run: one, or one for each device.

use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::expect::{Baseline, BaselineEntry, BaselinePolicy};
use crate::report::{BaselineUse, CaseResult, Device, RunStart};
use crate::select::{Plan, Selection};
use crate::util::files::{folder_of, write_atomically};
use crate::util::text::{self, counted};

const MAX_SUITES_NAMED: usize = 5;

pub struct Baselines {
    pub policy: BaselinePolicy,
    files: Vec<BaselineFile>,
    /// The entries that have had a result: the file's number, the suite and the name.
    compared: HashSet<(usize, String, String)>,
}

struct BaselineFile {
    path: PathBuf,
    devices: Vec<String>,
    stored: Baseline,
    /// What this run would write.
    seen: Baseline,
}

fn read(path: &Path, may_be_absent: bool) -> Result<Baseline> {
    if !path.exists() {
        ensure!(may_be_absent, "the baseline {} does not exist; --update_baseline writes it", path.display());
        return Ok(Baseline::default());
    }
    Baseline::parse(&text::read(path)?).with_context(|| path.display().to_string())
}

fn path_for(pattern: &Path, device: &Device) -> PathBuf {
    let name = device.name.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "_");
    pattern.to_str().map_or(pattern.into(), |text| text.replace("{device}", &name).into())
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
        for device in start.all_devices() {
            let path = path_for(pattern, device);
            if let Some(file) = files.iter_mut().find(|file| file.path == path) {
                ensure!(
                    !(repeats_cases && policy.update),
                    "several devices would write {}; put {{device}} in the path",
                    path.display()
                );
                file.devices.push(device.name.clone());
                continue;
            }
            let build = device.fingerprint.as_deref().unwrap_or_default();
            let mut seen = Baseline::default();
            seen.runtime = runtime.clone();
            seen.generator = start.generator.map(|version| version.to_string()).unwrap_or_default();
            seen.device = format!("{} {} {build}", device.os, device.arch).trim().into();
            files.push(BaselineFile {
                stored: read(&path, policy.update)?,
                path,
                devices: vec![device.name.clone()],
                seen,
            });
        }
        Ok(Self { policy, files, compared: HashSet::new() })
    }

    /// Where this run's runtime or device is not the one that a baseline was made with.
    pub fn differences(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for BaselineFile { path, stored, seen, .. } in &self.files {
            for (what, then, now) in [
                ("runtime", &stored.runtime, &seen.runtime),
                ("device", &stored.device, &seen.device),
                ("generator", &stored.generator, &seen.generator),
            ] {
                if !then.is_empty() && !now.is_empty() && then != now {
                    notes.push(format!(
                        "the {what} differs from the baseline's: {} was made with {then}, and this is {now}",
                        path.display()
                    ));
                }
            }
        }
        notes
    }

    /// Warns of entries that check nothing, because their cases are gone or have been renamed.
    pub fn unmatched(&self, plan: &Plan) -> Vec<String> {
        let every = Plan::new(plan.suites.clone(), &Selection::default(), |_| true);
        let warning = |BaselineFile { path, stored, .. }: &BaselineFile| {
            let by_suite =
                stored.unmatched((0..every.len()).map(|case| every.id(case)).map(|id| (id.suite, id.name)));
            let (path, missing) = (path.display(), by_suite.values().sum::<usize>());
            let mut suites = Vec::from_iter(
                by_suite.iter().take(MAX_SUITES_NAMED).map(|(suite, count)| format!("{count} of {suite}")),
            );
            suites.extend((by_suite.len() > MAX_SUITES_NAMED).then(|| "and more".into()));
            let (cases, suites) = (counted(missing, "case"), suites.join(", "));
            if missing == stored.len() {
                let listed = if missing == 0 { "no case".into() } else { format!("{cases} ({suites})") };
                return Some(format!(
                    "the baseline {path} matches no case of this run: it lists {listed}; check that no zip was renamed"
                ));
            }
            (missing > 0 && plan.selected == every.len())
                .then(|| format!("the baseline {path} lists {cases} that this run is missing ({suites})"))
        };
        self.files.iter().filter(|_| !self.policy.update).filter_map(warning).collect()
    }

    fn file_of(&self, case: &CaseResult) -> Option<usize> {
        self.files
            .iter()
            .position(|file| case.device.as_ref().is_none_or(|device| file.devices.contains(device)))
    }

    pub fn entry_for(&self, case: &CaseResult) -> Option<&BaselineEntry> {
        self.files[self.file_of(case)?].stored.get(&case.suite, &case.name)
    }

    /// Counts a result, and keeps it for the update.
    pub fn remember(&mut self, case: &CaseResult) {
        let Some(file) = self.file_of(case) else { return };
        if self.entry_for(case).is_some() {
            self.compared.insert((file, case.suite.clone(), case.name.clone()));
        }
        if self.policy.update {
            self.files[file].seen.set(&case.suite, &case.name, case.baseline_entry());
        }
    }

    pub fn usage(&self) -> BaselineUse {
        let listed = self.files.iter().map(|file| file.stored.len()).sum();
        BaselineUse { listed, compared: self.compared.len(), updated: self.policy.update }
    }

    /// Writes the files if that was asked for. Returns notes for the user.
    pub fn finish(&self, is_complete: bool, whole_suites: bool) -> Result<Vec<String>> {
        let update = |BaselineFile { path, seen, .. }: &BaselineFile| {
            if !is_complete {
                return Ok(format!("the run is incomplete, so {} was left as it was", path.display()));
            }
            // Shards may update one file at once, so it is read again under a lock, where there are locks.
            let _ = std::fs::create_dir_all(folder_of(path));
            let _lock = File::open(folder_of(path)).inspect(|folder| _ = folder.lock());
            let mut baseline = read(path, true)?;
            baseline.absorb(seen, whole_suites);
            write_atomically(path, |file| Ok(file.write_all(baseline.to_text().as_bytes())?))?;
            Ok(format!("updated the baseline {}", path.display()))
        };
        self.files.iter().filter(|_| self.policy.update).map(update).collect()
    }
}

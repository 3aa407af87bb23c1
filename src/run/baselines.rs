//! The baseline files of a run: one, or one for each device.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::incidents::WORKERS_SUITE;
use crate::cases::generated::Wanted;
use crate::cases::label;
use crate::cases::select::{Plan, Selection};
use crate::report::{BaselineUse, CaseResult, Device, RunStart, Untested};
use crate::util::files::{folder_of, write_atomically};
use crate::util::text::{self, counted};
use crate::verdict::{Baseline, BaselineEntry, BaselinePolicy};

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
    /// The suite and the name of each entry that an update drops.
    gone: Vec<(String, String)>,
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
                gone: Vec::new(),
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
                        "the {what} differs from the baseline's: {} was made with {then}, and this is {now}{}",
                        path.display(),
                        if what == "generator" { "; it draws other cases, so renew the baseline with --update_baseline" } else { "" }
                    ));
                }
            }
        }
        notes
    }

    /// Finds the entries that check nothing, because their cases are gone or have been renamed. An update is to
    /// drop them, and any other run is incomplete. `drawn` is what a `conformance` run draws.
    pub fn find_missing_cases(&mut self, plan: &Plan, drawn: Option<&Wanted>) -> Vec<Untested> {
        let every = Plan::new(plan.suites.clone(), &Selection::default(), |_| true);
        let is_filtered = plan.selected < every.len();
        let mut untested = Vec::new();
        for BaselineFile { path, stored, seen, gone, .. } in &mut self.files {
            let mut missing =
                stored.unmatched((0..every.len()).map(|case| every.id(case)).map(|id| (id.suite, id.name)));
            let matches_nothing = missing.len() == stored.len();
            let is_outdated = stored.generator != seen.generator;
            let is_due =
                |(suite, name): &(String, String)| !is_filtered && is_due(suite, name, drawn, is_outdated);
            if self.policy.update {
                let is_kept = |suite: &str| is_still_there(suite, plan);
                *gone =
                    Vec::from_iter(missing.into_iter().filter(|entry| is_due(entry) && !is_kept(&entry.0)));
                continue;
            }
            missing.retain(|entry| matches_nothing || (is_due(entry) && entry.0 != WORKERS_SUITE));
            if matches_nothing || !missing.is_empty() {
                let mut by_suite = BTreeMap::new();
                missing.into_iter().for_each(|(suite, _)| *by_suite.entry(suite).or_default() += 1);
                let path = path.display().to_string();
                untested.push(Untested::Baseline { path, listed: stored.len(), missing: by_suite });
            }
        }
        untested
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
    pub fn finish(&self, is_complete: bool) -> Result<Vec<String>> {
        let update = |BaselineFile { path, seen, gone, .. }: &BaselineFile| {
            if !is_complete {
                return Ok(format!("the run is incomplete, so {} was left as it was", path.display()));
            }
            // Shards may update one file at once, so it is read again under a lock, where there are locks.
            let _ = std::fs::create_dir_all(folder_of(path));
            let _lock = File::open(folder_of(path)).inspect(|folder| _ = folder.lock());
            let mut baseline = read(path, true)?;
            baseline.absorb(seen, gone);
            write_atomically(path, |file| Ok(file.write_all(baseline.to_text().as_bytes())?))?;
            let dropped = match gone.iter().filter(|(suite, _)| suite != WORKERS_SUITE).count() {
                0 => String::new(),
                count => format!(", and dropped {} that the suites no longer have", counted(count, "case")),
            };
            Ok(format!("updated the baseline {}{dropped}", path.display()))
        };
        self.files.iter().filter(|_| self.policy.update).map(update).collect()
    }
}

/// Whether an unfiltered run should have this case. `conformance` may choose another seed, or only some ops.
/// The cases of another version of the generator will never be drawn again.
fn is_due(suite: &str, name: &str, drawn: Option<&Wanted>, is_outdated: bool) -> bool {
    let (Some(wanted), Some(drawing)) = (drawn, label::drawing(name)) else { return true };
    let is_drawn = drawing.seed.is_none_or(|seed| seed == wanted.seed) && wanted.has_whole_suites();
    (is_drawn || is_outdated) && wanted.has_suite(suite)
}

/// Whether a suite's archive exists though the run has none of its cases: it cannot be read, or it lies beside the
/// suites that were named. An update keeps the entries of such a suite.
fn is_still_there(suite: &str, plan: &Plan) -> bool {
    if let Some(in_run) = plan.suites.iter().find(|in_run| in_run.name() == suite) {
        return in_run.model_kind().is_none();
    }
    let mut folders = plan.suites.iter().filter_map(|named| named.path()).map(folder_of);
    folders.any(|folder| {
        ["", ".zip", ".tar", ".tar.gz", ".tgz"]
            .iter()
            .any(|ending| folder.join(format!("{suite}{ending}")).exists())
    })
}

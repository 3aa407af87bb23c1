//! [`RunConfig`] describes a run. The command line, the library and the iOS entry point each fill one in.
//!
//! Every field is also a flag, so a run can be written back as a command line. Rerun lines, `--resume` and
//! runs on other devices all come from that.

mod adapter;
mod cases;
mod compare;
mod conformance;
mod devices;
mod engine;
mod execution;
mod expect;
mod files;
mod flags;
mod inputs;
mod micro;
mod mode;
mod output;
mod selection;
mod shrink;
mod side;
mod twin;
pub(crate) mod values;

use std::collections::BTreeMap;
use std::ffi::OsString;

use anyhow::{Result, ensure};
pub use cases::{CasesConfig, LimitsConfig};
use clap::Args;
pub use compare::CompareConfig;
pub use conformance::ConformanceConfig;
pub use devices::{AdbConfig, DevicesConfig, SshConfig};
pub use execution::{ExecConfig, FetchConfig, JobsConfig};
pub use expect::{BaselineConfig, ExpectConfig};
pub use files::{InputPath, OutputPath, clear_old_verdicts, on_device, prepare_outputs, refuse_device_paths};
pub use flags::{Flag, FlagValue, defaults, flags_of, settings_of};
pub use inputs::InputConfig;
pub use mode::{DiffConfig, Mode, RecordConfig};
pub use output::OutputConfig;
pub use selection::SelectionConfig;
pub use shrink::ShrinkConfig;
pub use side::Side;

use crate::cases::Suites;

#[derive(Args, Clone)]
pub struct RunConfig {
    #[command(flatten)]
    pub cases: CasesConfig,
    #[command(flatten)]
    pub side: Side,
    #[command(flatten)]
    pub compare: CompareConfig,
    #[command(flatten)]
    pub expect: ExpectConfig,
    #[command(flatten)]
    pub baseline: BaselineConfig,
    #[command(flatten)]
    pub jobs: JobsConfig,
    #[command(flatten)]
    pub exec: ExecConfig,
    #[command(flatten)]
    pub limits: LimitsConfig,
    #[command(flatten)]
    pub fetch: FetchConfig,
    #[command(flatten)]
    pub selection: SelectionConfig,
    #[command(flatten)]
    pub output: OutputConfig,
    #[command(flatten)]
    pub shrink: ShrinkConfig,
    #[arg(skip)]
    pub mode: Mode,
}

/// The flags of a run that are not at their defaults, grouped by what depends on them.
pub struct RunFlags {
    pub cases: Vec<Flag>,
    /// A case's outcome or verdict can depend on these.
    pub results: Vec<Flag>,
    /// Verdicts depend on these too, but the file stays on the host.
    pub baseline: Vec<Flag>,
    /// These change how the work is done, but no result.
    pub resources: Vec<Flag>,
    /// The zip of a recording or of failures, which is written where the cases run.
    pub saved: Vec<Flag>,
    pub output: Vec<Flag>,
}

impl RunConfig {
    /// The run that has no subcommand. It judges models if it is given those, and else runs suites.
    pub fn plain(self, inputs: InputConfig) -> Self {
        let is_for_models = self.names_models() || !flags_of(&inputs).is_empty();
        Self { mode: if is_for_models { Mode::Model(Box::new(inputs)) } else { Mode::Check }, ..self }
    }

    fn names_models(&self) -> bool {
        self.cases.paths().is_ok_and(|paths| crate::cases::are_models(&paths, self.limits.limits()))
    }

    /// Whether either side needs the default library.
    pub fn uses_default_runtime(&self) -> bool {
        let reference_does = matches!(&self.mode, Mode::Diff(diff) if diff.reference_side.beside(&self.side).uses_default_runtime());
        self.side.uses_default_runtime() || reference_does
    }

    /// The zip for one case of each cause. `diff` saves its findings by itself.
    pub fn causes_zip(&self) -> Option<&OutputPath> {
        self.shrink.save_failures.as_ref().filter(|_| self.mode.cases_bring_their_answers())
    }

    /// The same run, drawing only cases that fit the microcontroller, if it has one and no flag gives a size.
    pub fn fitted_to_board(&self) -> Result<Self> {
        let mut fitted = self.clone();
        if let Mode::Conformance(conformance) = &mut fitted.mode
            && conformance.max_case_size.is_none()
            && let Some(board) = self.side.micro.backend()?
        {
            conformance.max_case_size = Some(board.greet()?.memory_bytes as u64);
        }
        Ok(fitted)
    }

    /// The same run, drawing its cases from another seed if one is given.
    pub fn with_seed(&self, seed: Option<u64>) -> Self {
        let mut reseeded = self.clone();
        if let (Mode::Conformance(conformance), Some(seed)) = (&mut reseeded.mode, seed) {
            conformance.seed = seed;
        }
        reseeded
    }

    pub fn open_suites(&self) -> Result<Suites> {
        if let Some(conformance) = self.mode.conformance() {
            let wanted = conformance.wanted();
            let mut generated = crate::cases::generated::generated_suites(&wanted).to_vec();
            generated.extend(crate::catalogue::suite(&wanted));
            ensure!(
                !generated.is_empty(),
                "none of these ops has one of these types; leave --types out to see those they have"
            );
            let stored = self
                .cases
                .paths()
                .ok()
                .map(|paths| crate::cases::open_all(&paths, self.limits.limits()))
                .transpose()?;
            return Ok(generated.iter().chain(stored.as_deref().unwrap_or_default()).cloned().collect());
        }
        let (paths, limits) = (self.cases.paths()?, self.limits.limits());
        if let Mode::Model(inputs) = &self.mode
            && let Some(flag) = flags_of(&**inputs).into_iter().find_map(|flag| flag.name)
        {
            let has_suite = !self.names_models() && paths.iter().any(|path| path.exists());
            ensure!(
                !has_suite,
                "--{flag} is for bare models, and a suite has its own inputs; name only models, or leave it out"
            );
        }
        match self.mode.input_options() {
            Some(options) => crate::cases::open_with_models(&paths, limits, &options),
            None => crate::cases::open_all(&paths, limits),
        }
    }

    /// The arguments of a run that opens the same suites.
    pub fn cases_command(&self) -> Vec<OsString> {
        let flags = [self.mode.flags(), flags_of(&self.limits), flags_of(&self.cases)].concat();
        let (named, paths): (Vec<_>, Vec<_>) = flags.iter().partition(|flag| flag.name.is_some());
        let subcommand = self.mode.subcommand().into_iter().map(OsString::from);
        let [named, paths] = [named, paths].map(|flags| flags.into_iter().map(Flag::argument));
        subcommand.chain(named).chain(["--".into()]).chain(paths).collect()
    }

    pub fn flags(&self) -> RunFlags {
        // The selection is not needed: a resumed run compares the selected names, and a device is told them.
        let Self {
            cases,
            side,
            compare,
            expect,
            baseline,
            jobs,
            exec,
            limits,
            fetch,
            selection: _,
            output,
            shrink,
            mode,
        } = self;
        let is_setting = |flag: &Flag| !matches!(flag.value, FlagValue::Output(_));
        let (of_mode, recorded): (_, Vec<_>) = mode.flags().into_iter().partition(is_setting);
        let (of_shrinking, failures): (_, Vec<_>) = flags_of(shrink).into_iter().partition(is_setting);
        RunFlags {
            cases: flags_of(cases),
            results: [
                of_mode,
                flags_of(side),
                flags_of(compare),
                flags_of(expect),
                flags_of(exec),
                flags_of(limits),
            ]
            .concat(),
            baseline: flags_of(baseline),
            resources: [flags_of(jobs), flags_of(fetch), of_shrinking].concat(),
            saved: [recorded, failures].concat(),
            output: [flags_of(output), output.junit_flag()].concat(),
        }
    }
}

impl RunFlags {
    pub fn all(&self) -> Vec<Flag> {
        [&self.cases[..], &self.results, &self.baseline, &self.resources, &self.saved, &self.output].concat()
    }

    /// What a resumed run must have in common with the first try.
    pub fn settings(&self) -> BTreeMap<String, String> {
        settings_of(self.results.iter().chain(&self.baseline))
    }

    /// What the runner on another device is given.
    pub fn for_device(&self) -> Vec<Flag> {
        [&self.results[..], &self.resources, &self.saved].concat()
    }
}

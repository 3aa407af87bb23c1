//! One command line for devices, turned into a fleet and an errand.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Parser;

use super::flags::DeviceFlags;
use super::forward::{self, is_one_of};
use crate::cli::given::{Given, GivenFlag};
use crate::cli::run::{RunArgs, model_kind};
use crate::cli::{Cli, Command};
use crate::device::remote::{Errand, Fleet, Transport, run_cases, run_command};
use crate::outcome::ExitStatus;
use crate::runtime::{ONNX_RUNTIME, Product, TFLITE};
use crate::select::Plan;
use crate::suite::onnx::Curl;
use crate::suite::{ModelKind, Suites};
use crate::util::interrupt;

/// A runner may take this long to open its suites and load its runtime.
const TIME_TO_START: Duration = Duration::from_secs(30);
/// A resumed run may have other devices, or the same under other addresses.
const ONLY_SAY_WHERE: [&str; 4] = ["serial", "host", "device_binary", "device_dir"];

pub struct Request<'a> {
    /// The whole command line.
    pub given: &'a Given,
    /// The same as it would be for a local run.
    pub inner: Given,
    pub device: DeviceFlags,
    pub needs_all: bool,
    pub find: &'a dyn Fn() -> Result<Vec<Box<dyn Transport>>>,
}

impl Request<'_> {
    pub fn execute(&self) -> Result<ExitStatus> {
        let cli = self.parse(None);
        let timeout = run_args(&cli).unwrap_or(&cli.run).exec.options(false).timeout;
        let connect = || {
            interrupt::listen(ExitStatus::Incomplete.code())?;
            Fleet::connect((self.find)()?, self.needs_all, self.device.device_dir.as_deref(), timeout)
        };
        // Listing tests and finding mistakes need no device, unless a path depends on one.
        let names_abi = self.inner.flags.iter().any(|flag| flag.is_path && flag.value.contains("{abi}"));
        let fleet = names_abi.then(connect).transpose()?;
        let cli = self.parse(fleet.as_ref());
        let fleet = || fleet.map_or_else(connect, Ok);
        match run_args(&cli) {
            Some(run) => self.run_cases(run, open_suites(&cli)?, timeout, fleet),
            None => run_command(fleet()?, &self.errand(false, self.command_runtime())),
        }
    }

    /// The command as a local one, with `{abi}` filled in for the fleet's first device.
    fn parse(&self, fleet: Option<&Fleet>) -> Cli {
        let word = |flag: &GivenFlag| match fleet.filter(|_| flag.is_path) {
            Some(fleet) => GivenFlag { value: fleet.fill_in_abi(&flag.value), ..flag.clone() }.word(),
            None => flag.word(),
        };
        let (named, positional): (Vec<_>, Vec<_>) =
            self.inner.flags.iter().partition(|flag| flag.name.is_some());
        let words = named.into_iter().map(word).chain(["--".into()]).chain(positional.into_iter().map(word));
        Cli::parse_from(self.inner.command.iter().cloned().chain(words))
    }

    fn run_cases(
        &self,
        run: &RunArgs,
        suites: Suites,
        timeout: Duration,
        fleet: impl FnOnce() -> Result<Fleet>,
    ) -> Result<ExitStatus> {
        run.with_plan(suites, self.given, |plan, expectations, mut options| {
            let kind = model_kind(plan)?;
            ensure!(
                plan.suites.iter().all(|suite| suite.model_kind().is_none_or(|own| own == kind)),
                "the paths hold both TFLite and ONNX models; for a device, name only those of one kind"
            );
            let product = if kind == ModelKind::Onnx { &ONNX_RUNTIME } else { &TFLITE };
            options.settings.retain(|name, _| !ONLY_SAY_WHERE.contains(&name.as_str()));
            // How many deadlines may pass between two events. `diff` may run a model once for every op.
            let is_subcommand = self.inner.command.len() > 1;
            let tries = if is_subcommand { 200 } else { run.exec.retries.saturating_add(2) };
            let stall =
                timeout.saturating_mul(tries.try_into().unwrap_or(u32::MAX)).saturating_add(TIME_TO_START);
            let mut errand = self.errand(true, Some(product));
            add_downloads(&mut errand, plan);
            run_cases(fleet()?, &errand, plan, expectations, options, stall)
        })
    }

    /// The runtime that a subcommand with no plan loads.
    fn command_runtime(&self) -> Option<&'static Product> {
        let names_onnx = self.inner.flags.iter().any(|flag| !flag.is_path && flag.word() == "onnx");
        let reads_only_results = ["merge", "report"].contains(&self.inner.command[1].as_str());
        (!reads_only_results).then_some(if names_onnx { &ONNX_RUNTIME } else { &TFLITE })
    }

    fn has(&self, name: &str) -> bool {
        self.inner.flags.iter().any(|flag| is_one_of(flag, &[name]) && flag.value != "false")
    }

    fn errand(&self, host_keeps_books: bool, runtime: Option<&'static Product>) -> Errand {
        let DeviceFlags { each_device, device_binary, push, env, .. } = &self.device;
        let is_linked = self.inner.flags.iter().any(|flag| flag.word() == "--backend=tflitec");
        let is_chosen = |product: &Product| {
            self.has("runtime") || is_linked || env.iter().any(|(name, _)| name == product.variable)
        };
        Errand {
            subcommands: self.inner.command[1..].into(),
            arguments: forward::arguments(&self.inner, host_keeps_books),
            binary: device_binary.as_ref().map(|path| path.display().to_string()),
            extras: push.iter().map(|path| path.display().to_string()).collect(),
            variables: env.clone(),
            default_runtime: runtime.filter(|product| !is_chosen(product)),
            offline: self.has("offline"),
            each_device: *each_device,
        }
    }
}

/// A device may have no network, so models that cases name by URL are fetched here and pushed.
fn add_downloads(errand: &mut Errand, plan: &Plan) {
    plan.prepare(&Curl { offline: errand.offline });
    let folder = |position| plan.suite(position).downloaded(plan.source(position).1);
    let folders: BTreeSet<PathBuf> = (0..plan.len()).filter_map(folder).collect();
    if !folders.is_empty() {
        errand.extras.extend(folders.iter().map(|folder| folder.display().to_string()));
        errand.variables.push(("ONNX_MODELS".into(), ".".into()));
    }
}

/// `None` for a command that has no plan of cases.
fn run_args(cli: &Cli) -> Option<&RunArgs> {
    match &cli.command {
        None => Some(&cli.run),
        Some(Command::Diff(command)) => Some(command.run_args()),
        Some(_) => None,
    }
}

fn open_suites(cli: &Cli) -> Result<Suites> {
    match &cli.command {
        Some(Command::Diff(command)) => command.cases(),
        _ => cli.run.cases.open(),
    }
}

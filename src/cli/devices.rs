//! `runner adb` and `runner ssh`: any other command, with flags that say where it runs.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;

use super::argv::Arguments;
use super::command::{LocalCommand, RunWith, Task};
use super::tool::Tool;
use super::{Cli, Command};
use crate::backend::library::Product;
use crate::cases::ModelKind;
use crate::cases::onnx::Curl;
use crate::cases::select::model_kind;
use crate::config::{
    DevicesConfig, ExecConfig, Flag, FlagValue, InputConfig, InputPath, RunConfig, defaults, on_device,
    prepare_outputs, settings_of,
};
use crate::devices::{Fleet, RemoteJob, find_adb_devices, run_cases, run_command, ssh_boards};
use crate::outcome::ExitStatus;
use crate::run::Rerun;
use crate::util::interrupt;

#[derive(Args)]
#[command(arg_required_else_help = true)]
pub struct OnDevices<D: Args> {
    #[command(subcommand)]
    command: Option<LocalCommand>,
    #[command(flatten)]
    devices: D,
    #[command(flatten)]
    run: RunWith<InputConfig>,
}

enum Addresses {
    Serials(Vec<String>),
    Hosts(Vec<String>),
}

pub struct Request {
    pub task: Task,
    addresses: Addresses,
    devices: DevicesConfig,
}

pub fn execute(cli: Cli, arguments: &Arguments) -> Result<ExitStatus> {
    let mut request = Request::new(cli);
    // Every machine draws the same cases, so this one can write them.
    if request.task.config().is_some_and(|config| config.mode.zip_to_write().is_some()) {
        return request.task.execute(arguments);
    }
    // Listing tests and finding mistakes need no device, unless a file is on it or a path depends on its ABI.
    let (mut arguments, mut fleet) = (arguments.clone(), None);
    let copied = request.copy_files_from_device(&mut fleet).inspect_err(|_| arguments.clear_old_results())?;
    if !copied.is_empty() {
        arguments = copied.iter().fold(arguments, |words, (path, copy)| words.replace(path, copy));
        request = Request::new(super::parse(&arguments)?);
    }
    let (arguments, flags) = (&arguments, request.task.flags());
    let on_this_machine =
        flags.iter().filter(|flag| flag.path().is_some_and(|path| on_device(path).is_none()));
    let patterns = Vec::from_iter(on_this_machine.map(Flag::text).filter(|path| path.contains("{abi}")));
    // The host opens the files of the first device, and each device is sent its own.
    let mut on_host = None;
    if !patterns.is_empty() {
        let fleet = request.connect_once(&mut fleet).inspect_err(|_| arguments.clear_old_results())?;
        let filled = patterns
            .iter()
            .fold(arguments.clone(), |words, path| words.replace(path, &fleet.fill_in_abi(path)));
        on_host = Some(Request::new(super::parse(&filled)?).task);
    }
    let connect = |request: &Request| fleet.map_or_else(|| request.connect(), Ok);
    match (&request.task, on_host.as_ref().unwrap_or(&request.task)) {
        (Task::Run(config), Task::Run(on_host)) => request.run_cases(config, on_host, arguments, connect),
        (Task::Tool(tool), Task::Tool(on_host)) => {
            prepare_outputs(
                &[on_host.files(), request.devices.flags(), arguments.flag_files.clone()].concat(),
                None,
            )?;
            run_command(connect(&request)?, &request.job_for_tool(&**tool))
        }
        _ => unreachable!("filling in a path does not change the subcommand"),
    }
}

impl Request {
    pub fn new(cli: Cli) -> Self {
        let (task, addresses, devices) = match cli.command {
            Some(Command::Adb(adb)) => {
                let OnDevices { command, devices: mut adb, run } = *adb;
                if adb.serial.is_empty() {
                    adb.serial
                        .extend(std::env::var("ANDROID_SERIAL").ok().filter(|serial| !serial.is_empty()));
                }
                (Task::new(command, run), Addresses::Serials(adb.serial), adb.devices)
            }
            Some(Command::Ssh(ssh)) => {
                (Task::new(ssh.command, ssh.run), Addresses::Hosts(ssh.devices.host), ssh.devices.devices)
            }
            _ => unreachable!("only adb and ssh run elsewhere"),
        };
        Self { task, addresses, devices }
    }

    fn timeout(&self) -> Duration {
        self.task.config().map_or_else(|| defaults::<ExecConfig>().timeout, |config| config.exec.timeout)
    }

    fn connect(&self) -> Result<Fleet> {
        interrupt::listen(ExitStatus::Incomplete.code())?;
        let (transports, needs_all) = match &self.addresses {
            Addresses::Serials(serials) => {
                let needs_all = self.devices.each_device || !serials.is_empty();
                (find_adb_devices(serials, needs_all)?, needs_all)
            }
            Addresses::Hosts(hosts) => (ssh_boards(hosts)?, true),
        };
        Fleet::connect(transports, needs_all, self.devices.install.device_dir.as_deref(), self.timeout())
    }

    fn connect_once<'a>(&self, fleet: &'a mut Option<Fleet>) -> Result<&'a Fleet> {
        let connected = fleet.take().map_or_else(|| self.connect(), Ok)?;
        Ok(fleet.insert(connected))
    }

    /// The host reads suites, models, inputs and known bugs too, so it needs a copy of those that are on the device.
    /// Returns each such path, and that of its copy.
    fn copy_files_from_device(&self, fleet: &mut Option<Fleet>) -> Result<Vec<(String, String)>> {
        let cases = self.task.config().map(|config| config.flags().cases);
        let mut copies = Vec::new();
        for flag in self.task.flags() {
            let Some(path) = flag.path().and_then(on_device) else { continue };
            let (word, name) = (flag.word(), flag.name.as_deref().unwrap_or_default());
            ensure!(!path.is_empty(), "{word} names no file; put its path after the colon");
            let is_written = matches!(flag.value, FlagValue::Output(_)) || name == "baseline";
            ensure!(
                !is_written,
                "{word} cannot be on the device, since this computer keeps that file; leave `device:` out"
            );
            if cases
                .as_ref()
                .is_some_and(|cases| cases.contains(&flag) || ["input", "known_bugs"].contains(&name))
            {
                copies.push((
                    flag.text(),
                    self.connect_once(fleet)?.copy_to_cache(path)?.display().to_string(),
                ));
            }
        }
        Ok(copies)
    }

    fn job_for_tool(&self, tool: &dyn Tool) -> RemoteJob {
        RemoteJob::new(tool.subcommands(), Vec::new(), tool.flags(), &self.devices, tool.default_runtime())
    }

    pub fn job_for_cases(&self, config: &RunConfig, kind: ModelKind) -> RemoteJob {
        let (flags, subcommand) = (config.flags(), config.mode.subcommand());
        let default_runtime =
            config.uses_default_runtime().then_some((Product::of(kind), config.fetch.offline));
        RemoteJob::new(
            subcommand.as_slice(),
            flags.cases.clone(),
            flags.for_device(),
            &self.devices,
            default_runtime,
        )
    }

    /// `on_host` is `config` with `{abi}` filled in.
    fn run_cases(
        &self,
        config: &RunConfig,
        on_host: &RunConfig,
        arguments: &Arguments,
        connect: impl FnOnce(&Self) -> Result<Fleet>,
    ) -> Result<ExitStatus> {
        super::run::with_plan(on_host, arguments, &self.devices.flags(), |plan, mut setup| {
            let kind = model_kind(plan)?;
            ensure!(
                plan.suites.iter().all(|suite| suite.model_kind().is_none_or(|of_suite| of_suite == kind)),
                "the paths hold both TFLite and ONNX models; for a device, name only those of one kind"
            );
            let mut job = self.job_for_cases(config, kind);

            // A device may have no network, so the models that cases name by URL are fetched here and pushed.
            plan.prepare(&Curl { offline: config.fetch.offline });
            let folder = |position| plan.suite(position).downloaded(plan.source(position).1);
            let folders = BTreeSet::from_iter((0..plan.len()).filter_map(folder));
            job.variables.extend((!folders.is_empty()).then(|| ("ONNX_MODELS".into(), ".".into())));
            job.extras.extend(folders.into_iter().map(InputPath));

            let flags = config.flags();
            let mut rerun = Rerun::new(arguments.program(), config, &flags);
            rerun
                .program
                .push(if matches!(self.addresses, Addresses::Hosts(_)) { "ssh" } else { "adb" }.into());
            rerun.flags.extend(self.devices.flags());
            setup.reruns = vec![rerun];
            setup.settings = flags.settings();
            setup.settings.extend(settings_of(&self.devices.settings()));
            run_cases(connect(self)?, &job, on_host, plan, setup)
        })
    }
}

//! A device that has every file that a job needs, and can run it.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::abi::fill_in;
use super::binary::find_binary;
use super::job::RemoteJob;
use super::link::Link;
use super::output::{Output, OutputMode};
use super::store::{FileToPush, push_missing};
use super::watch::Stream;
use crate::backend::tflite::GPU_LIBRARIES;
use crate::config::{Flag, FlagValue, on_device};
use crate::util::text::shell_word;

pub struct PreparedDevice {
    pub link: Link,
    /// The ABI of the runner that was pushed.
    pub abi: String,
    /// The variables and the binary, as shell words.
    program: String,
    /// The job's arguments, as shell words. Each launch adds the outputs.
    arguments: String,
    /// Each output's flag and host path.
    outputs: Vec<(Flag, String)>,
    /// Each pushed path as the device knows it, and as the user does.
    aliases: Vec<(String, String)>,
}

/// One run of the job.
#[derive(Default)]
pub struct Launch {
    pub flags: Vec<String>,
    /// The content of a flag file, for flags that are too long for a command line. It must have no backslash.
    pub flagfile: Option<String>,
    /// How long the runner may go without printing.
    pub stall_timeout: Option<Duration>,
    pub output_mode: OutputMode,
    /// Goes before the extension of each output's name.
    pub output_suffix: String,
}

pub struct RunnerExit {
    pub status: i32,
    /// Whether a file was brought back.
    pub saved: bool,
}

impl PreparedDevice {
    pub fn set_up(link: Link, job: &RemoteJob) -> Result<Self> {
        let (binary, abi) = find_binary(job.binary.as_ref().map(|path| path.0.as_path()), &link.abis)?;
        let fill = |pattern: &Path| fill_in(pattern, std::slice::from_ref(abi));
        let (mut to_push, mut aliases) = (Vec::new(), Vec::new());
        // The runner there looks for the GPU delegate beside the runtime, as it does here.
        let is_use_gpu = |flag: &Flag| flag.name.as_ref().is_some_and(|name| name.ends_with("use_gpu"));
        let companions = if job.flags.iter().any(is_use_gpu) { GPU_LIBRARIES } else { &[] };
        let mut push_later = |path: &Path| -> Result<String> {
            if let Some(already_there) = on_device(path) {
                return Ok(abi.put_into(already_there));
            }
            let file = FileToPush::read(path, companions)?;
            let device_path = file.path_on(&link);
            aliases.push((device_path.clone(), path.display().to_string()));
            to_push.push(file);
            Ok(device_path)
        };

        let program = shell_word(&push_later(&binary)?).into_owned();
        let mut words = Vec::from_iter(job.subcommands.iter().map(|word| word.to_string()));
        let mut outputs = Vec::new();
        for flag in job.cases.iter().chain(&job.flags) {
            let path = flag.path().map(fill).unwrap_or_default();
            let is_readable = || path.is_dir() || (path.is_file() && std::fs::File::open(&path).is_ok());
            let value = match &flag.value {
                FlagValue::Text(text) => text.clone(),
                // The host reports an unreadable suite. Its path stays in the list, because test names depend
                // on the list.
                FlagValue::Input(_) if job.cases.contains(flag) && !is_readable() => {
                    format!("{}/{}", link.fresh_path(), path.file_name().unwrap_or_default().display())
                }
                FlagValue::Input(_) => push_later(&path)?,
                FlagValue::Output(_) => {
                    ensure!(!path.is_dir(), "cannot write {}: it is a folder; name a file", path.display());
                    outputs.push((flag.clone(), path.display().to_string()));
                    continue;
                }
            };
            words.push(shell_word(&flag.word_with(&value)).into());
        }

        let mut variables = Vec::new();
        if let Some(product) = job.default_runtime {
            let library = push_later(&job.library_for(product, &binary, abi)?)?;
            variables.push((product.variable.to_owned(), library));
        }
        variables.extend(job.variables.iter().cloned());
        let mut set_up_script = format!("cd {}", shell_word(&link.scratch));
        if on_device(&binary).is_none() {
            set_up_script += &format!(" && chmod 755 {program}");
        }
        let mut library_path = vec![link.scratch.clone()];
        for extra in job.extras.iter().map(|pattern| fill(&pattern.0)) {
            let device_path = push_later(&extra)?;
            set_up_script += &format!(" && ls -d {0} >/dev/null && ln -s {0} .", shell_word(&device_path));
            // A path on the device may be a folder too, and a file in the library path does no harm.
            library_path.extend((extra.is_dir() || on_device(&extra).is_some()).then_some(device_path));
        }
        let assignments = shell_assignments(&variables, (!job.extras.is_empty()).then_some(library_path));

        push_missing(&link, &to_push)?;
        link.run_checked(&set_up_script)?;
        let abi = abi.name();
        Ok(Self { link, abi, program: assignments + &program, arguments: words.join(" "), outputs, aliases })
    }

    pub fn address(&self) -> &str {
        self.link.transport.address()
    }

    /// What the pushed runner says under `--version`, which every release has.
    pub fn runner_version(&self) -> Option<String> {
        let lines = self.link.run_checked(&format!("{} --version", self.program)).ok()?;
        lines.iter().find_map(|line| Some(line.strip_prefix("runner ")?.trim().to_owned()))
    }

    /// `on_line` first gets an empty line, which means that the device has begun. In the lines after it,
    /// device paths are replaced by host paths.
    pub fn run(&self, launch: &Launch, on_line: &mut dyn FnMut(Stream, &str)) -> Result<RunnerExit> {
        let mut prelude = format!("echo && cd {}", shell_word(&self.link.scratch));
        let mut flags = launch.flags.clone();
        if let Some(content) = &launch.flagfile {
            let file = self.link.fresh_path();
            prelude += &format!(" && echo {} >{}", shell_word(content), shell_word(&file));
            flags.push(format!("--gtest_flagfile={file}"));
        }
        let mut outputs = Vec::new();
        for (flag, path) in &self.outputs {
            let output = Output::new(&self.link, path, &launch.output_suffix, launch.output_mode);
            prelude += &format!(" && {}", output.prepare(&self.link)?);
            flags.push(flag.word_with(&output.device_path));
            outputs.push(output);
        }
        if launch.output_mode == OutputMode::Extend {
            // A runner that resumes keeps the cases that its zip has.
            flags.extend(["--resume".into(), format!("--results={}", self.link.fresh_path())]);
        }
        let flags: String = flags.iter().map(|flag| format!(" {}", shell_word(flag))).collect();
        let (command, stall_timeout) = (
            format!("{} {}{flags}", self.program, self.arguments),
            launch.stall_timeout.unwrap_or(Duration::MAX),
        );
        let status = self.link.run_job(&prelude, &command, stall_timeout, &mut |stream, line| {
            on_line(stream, &self.with_host_paths(line, &outputs))
        })?;
        let mut saved = false;
        for output in &outputs {
            saved |= output.collect(&self.link, status)?;
        }
        Ok(RunnerExit { status, saved })
    }

    fn with_host_paths(&self, line: &str, outputs: &[Output]) -> String {
        let spell = |path: &str| match serde_json::to_string(path) {
            Ok(quoted) if line.starts_with('{') => quoted[1..quoted.len() - 1].to_owned(),
            _ => path.to_owned(),
        };
        if !line.contains("/tflite-op-runner/") {
            return line.into();
        }
        let outputs =
            outputs.iter().map(|output| (output.device_path.clone(), output.host_path.display().to_string()));
        let aliases = self.aliases.iter().cloned().chain(outputs);
        aliases.fold(line.into(), |line: String, (device_path, host_path)| {
            line.replace(&spell(&device_path), &spell(&host_path))
        })
    }
}

/// The `NAME=value ` words that go before a command. The folders of `library_path` are searched before those of the
/// user's `LD_LIBRARY_PATH` or, if the user gave none, before those of the device's.
fn shell_assignments(variables: &[(String, String)], library_path: Option<Vec<String>>) -> String {
    let mut words: String =
        variables.iter().map(|(name, value)| format!("{name}={} ", shell_word(value))).collect();
    if let Some(mut folders) = library_path {
        let given = variables.iter().rfind(|(name, _)| name == "LD_LIBRARY_PATH");
        folders.extend(given.map(|(_, value)| value.clone()));
        let inherited = if given.is_some() { "" } else { "${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" };
        words += &format!("LD_LIBRARY_PATH={}{inherited} ", shell_word(&folders.join(":")));
    }
    words
}

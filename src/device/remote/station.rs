//! A device that has everything an errand needs, and can run it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use super::errand::{Errand, Role};
use super::link::Link;
use super::store::{Parcel, deliver};
use super::watch::Stream;
use crate::device::abi::fill_in;
use crate::util::text::shell_word;

pub struct Station {
    pub link: Link,
    /// The variables, the binary and the errand's arguments but its outputs, as shell words.
    command: String,
    /// Each output's flag and host path.
    outputs: Vec<(String, String)>,
    /// Each pushed path as the device knows it, and as the user does.
    aliases: Vec<(String, String)>,
}

/// One run of the errand.
#[derive(Default)]
pub struct Launch {
    pub flags: Vec<String>,
    /// Flags with no limit on their length, and no backslash.
    pub flagfile: Option<String>,
    /// How long the runner may go without printing.
    pub stall: Option<Duration>,
    /// Goes before the extension of each output's host name. With `None`, no output is asked for.
    pub output_suffix: Option<String>,
}

pub struct Ending {
    pub status: i32,
    /// Whether a file was brought back.
    pub saved: bool,
}

impl Station {
    pub fn set_up(link: Link, errand: &Errand) -> Result<Self> {
        let (binary, abi) = errand.binary_for(&link.abis)?;
        let fill = |pattern: &str| fill_in(pattern, std::slice::from_ref(abi));
        let (mut parcels, mut aliases) = (Vec::new(), Vec::new());
        let mut send = |path: &Path| -> Result<String> {
            let parcel = Parcel::read(path)?;
            let there = parcel.path_on(&link);
            aliases.push((there.clone(), path.display().to_string()));
            parcels.push(parcel);
            Ok(there)
        };

        let program = shell_word(&send(&binary)?).into_owned();
        let mut words = vec![program.clone()];
        words.extend(errand.subcommands.iter().cloned());
        let mut outputs = Vec::new();
        for argument in &errand.arguments {
            let path = PathBuf::from(fill(&argument.value));
            let value = match argument.role {
                Role::Text => argument.value.clone(),
                // The host reports it. It stays in the list, since test names depend on what is there.
                Role::Cases if !path.is_dir() && (!path.is_file() || std::fs::File::open(&path).is_err()) => {
                    format!("{}/{}", link.fresh_path(), path.file_name().unwrap_or_default().display())
                }
                Role::Cases | Role::Input => send(&path)?,
                Role::Output => {
                    outputs.push((argument.prefix.clone(), fill(&argument.value)));
                    continue;
                }
            };
            words.push(shell_word(&format!("{}{value}", argument.prefix)).into());
        }

        let mut variables = Vec::new();
        if let Some(product) = errand.default_runtime {
            let library = send(&errand.library_for(product, &binary, abi)?)?;
            variables.push((product.variable.to_owned(), library));
        }
        variables.extend(errand.variables.iter().cloned());
        let mut finishing = format!("chmod 755 {program} && cd {}", shell_word(&link.scratch));
        let mut library_path = vec![link.scratch.clone()];
        for extra in errand.extras.iter().map(|pattern| PathBuf::from(fill(pattern))) {
            let there = send(&extra)?;
            finishing += &format!(" && ln -s {} .", shell_word(&there));
            library_path.extend(extra.is_dir().then_some(there));
        }
        let mut assignments: String =
            variables.iter().map(|(name, value)| format!("{name}={} ", shell_word(value))).collect();
        if !errand.extras.is_empty() {
            let own = variables.iter().rfind(|(name, _)| name == "LD_LIBRARY_PATH");
            library_path.extend(own.map(|(_, value)| value.clone()));
            let inherited = if own.is_some() { "" } else { "${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" };
            assignments += &format!("LD_LIBRARY_PATH={}{inherited} ", shell_word(&library_path.join(":")));
        }

        deliver(&link, &parcels)?;
        link.ask(&finishing)?;
        Ok(Self { link, command: assignments + &words.join(" "), outputs, aliases })
    }

    pub fn address(&self) -> &str {
        self.link.transport.address()
    }

    /// `on_line` first gets an empty line, when the device has begun. Paths in lines are the host's again.
    pub fn run(&self, launch: &Launch, on_line: &mut dyn FnMut(Stream, &str)) -> Result<Ending> {
        let folder = self.link.fresh_path();
        let mut prelude =
            format!("echo && cd {} && mkdir {}", shell_word(&self.link.scratch), shell_word(&folder));
        let mut flags = launch.flags.clone();
        if let Some(content) = &launch.flagfile {
            prelude += &format!(" && echo {} >{}/flags", shell_word(content), shell_word(&folder));
            flags.push(format!("--gtest_flagfile={folder}/flags"));
        }
        let mut outputs = Vec::new();
        if let Some(suffix) = &launch.output_suffix {
            for (number, (flag, path)) in self.outputs.iter().enumerate() {
                // A suite's name and a report's format may come from the file's name, so it is kept.
                let name = Path::new(path).file_name().unwrap_or("output".as_ref()).display();
                let there = format!("{folder}/{number}/{name}");
                prelude += &format!(" && mkdir {}/{number}", shell_word(&folder));
                flags.push(format!("{flag}{there}"));
                outputs.push((there, with_suffix(path, suffix)));
            }
        }
        let flags: String = flags.iter().map(|flag| format!(" {}", shell_word(flag))).collect();
        let (command, stall) = (format!("{}{flags}", self.command), launch.stall.unwrap_or(Duration::MAX));
        let status = self.link.run_job(&prelude, &command, stall, &mut |stream, line| {
            on_line(stream, &self.with_host_paths(line, &outputs))
        })?;
        let mut saved = false;
        for (there, here) in &outputs {
            let pulled = self.link.download(there, Path::new(here));
            if pulled.with_context(|| format!("cannot bring {here} back"))? {
                log::info!("brought {here} back from {}", self.address());
                saved = true;
            }
        }
        Ok(Ending { status, saved })
    }

    fn with_host_paths(&self, line: &str, outputs: &[(String, String)]) -> String {
        let spell = |path: &str| match serde_json::to_string(path) {
            Ok(quoted) if line.starts_with('{') => quoted[1..quoted.len() - 1].to_owned(),
            _ => path.to_owned(),
        };
        if !line.contains("/tflite-op-runner/") {
            return line.into();
        }
        let aliases = self.aliases.iter().chain(outputs);
        aliases.fold(line.into(), |line: String, (there, here)| line.replace(&spell(there), &spell(here)))
    }
}

fn with_suffix(path: &str, suffix: &str) -> String {
    let extension = Path::new(path).extension().map(|extension| format!(".{}", extension.display()));
    let extension = extension.unwrap_or_default();
    let suffix = suffix.replace(|c: char| !c.is_alphanumeric() && c != '-', "_");
    format!("{}{suffix}{extension}", path.strip_suffix(&extension).unwrap_or(path))
}

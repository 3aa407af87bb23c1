//! Asks a device's runner what it would test.

use std::time::Duration;

use anyhow::{Result, bail};

use super::prepared::{Launch, PreparedDevice, RunnerExit};
use crate::outcome::ExitStatus;
use crate::report::{Event, RunStart};
use crate::run::RUNNER_VERSION;

/// An error says why no case could run there.
pub fn describe(device: &PreparedDevice, stall_timeout: Duration) -> Result<RunStart> {
    let (mut description, mut other_lines) = (None, Vec::new());
    let launch =
        Launch { flags: vec!["--describe".into()], stall_timeout: Some(stall_timeout), ..Launch::default() };
    let RunnerExit { status, .. } = device.run(&launch, &mut |_, line| match serde_json::from_str(line) {
        Ok(Event::RunStart(start)) => description = Some(*start),
        _ => other_lines.push(line.strip_prefix("error: ").unwrap_or(line).to_owned()),
    })?;
    if let Some(description) = description {
        return Ok(description);
    }
    let printed = other_lines.join("\n");
    let printed = printed.trim();
    if status != i32::from(ExitStatus::NotStarted.code()) {
        bail!(
            "the runner did not start (status {status}); check that it was built for this device, and that programs may run in {}\n{printed}",
            device.link.home
        );
    }
    // A runner of another version may have refused only because it does not know one of this version's flags.
    match device.runner_version().filter(|version| version != RUNNER_VERSION) {
        Some(version) => bail!(
            "its runner is version {version}, and this one is {RUNNER_VERSION}; rebuild it with `android/build.sh {}`, or name a new one with --device_binary\nit said: {}",
            device.abi,
            printed.lines().next().unwrap_or_default()
        ),
        None => bail!("{printed}"),
    }
}

//! A subcommand that has no cases to share out, such as `coverage`.

use std::io::Write;

use anyhow::{Context, Result};

use super::fleet::Fleet;
use super::job::RemoteJob;
use super::output::OutputMode;
use super::prepared::{Launch, PreparedDevice, RunnerExit};
use super::watch::Stream;
use crate::outcome::ExitStatus;
use crate::util::text::printable;

/// Runs on the first device, or on each in turn, and passes its output on. Returns the worst status.
pub fn run_command(mut fleet: Fleet, job: &RemoteJob) -> Result<ExitStatus> {
    use ExitStatus::{Green, Incomplete, NotStarted, Red};
    if !job.each_device {
        fleet.links.truncate(1);
    }
    let (is_only, mut statuses) = (fleet.links.len() == 1, Vec::new());
    for link in fleet.links {
        let address = link.transport.address().to_owned();
        let device = PreparedDevice::set_up(link, job).with_context(|| address.clone())?;
        log::info!("running on {address}");
        let suffix = if is_only { String::new() } else { format!("-{address}") };
        let (mut has_begun, mut written) = (false, Ok(()));
        let launch = Launch { output_mode: OutputMode::Replace, output_suffix: suffix, ..Launch::default() };
        let exit = device.run(&launch, &mut |stream, line| match stream {
            Stream::Out if !has_begun => has_begun = line.is_empty(),
            Stream::Out if written.is_ok() => written = writeln!(std::io::stdout(), "{}", printable(line)),
            Stream::Out => {}
            Stream::Err => _ = writeln!(std::io::stderr(), "{}", printable(line)),
        });
        let status = exit.and_then(|RunnerExit { status, .. }| {
            written.context("cannot write the output")?;
            let known = [Green, Red, NotStarted, Incomplete]
                .into_iter()
                .find(|known| i32::from(known.code()) == status);
            known.with_context(|| format!("the runner died with status {status}"))
        });
        statuses.push(status.unwrap_or_else(|error| {
            log::error!("the command did not finish on {address}: {error:#}");
            Incomplete
        }));
    }
    Ok([Red, NotStarted, Incomplete].into_iter().find(|bad| statuses.contains(bad)).unwrap_or(Green))
}

//! Runs scripts and copies files on one device. Every call has a deadline, in case the device does not
//! answer.
//!
//! The exit status of a remote shell cannot be trusted: adb gives 0 when a device vanishes, and old versions
//! always give 0. So each script ends by printing its own status.

use std::fmt;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::abi::{self, Abi};
use super::transport::Transport;
use super::watch::{Received, Stream, WatchedChild};
use crate::util::files::write_atomically;
use crate::util::interrupt;
use crate::util::text::shell_word;

/// The runner escapes control characters, so these two can be told from its output anywhere in a line.
const HEARTBEAT: u8 = 0o6;
const EXIT_STATUS: char = '\x1e';
/// Old adb takes 4 KB of command at most. A longer script is sent as a file.
const LONGEST_INLINE_SCRIPT: usize = 3000;
/// A transfer is given up at this many bytes a second, even if the device still answers.
const SLOWEST_TRANSFER: u64 = 20_000;
const CLEANUP_TIMEOUT: Duration = Duration::from_secs(5);

/// A failure of the device or of its runner, rather than of the command.
#[derive(Debug, PartialEq)]
pub enum DeviceError {
    /// The device is gone, and this is how that showed.
    Lost(String),
    /// The device answers, and the runner on it has said nothing for this long.
    Stalled(Duration),
}

impl fmt::Display for DeviceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lost(how) => f.write_str(how),
            Self::Stalled(time) => write!(f, "the runner made no progress for {} s", time.as_secs()),
        }
    }
}

impl std::error::Error for DeviceError {}

pub fn is_lost(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(DeviceError::Lost(_)))
}

pub struct Link {
    pub transport: Box<dyn Transport>,
    /// What the device can run, best first.
    pub abis: Vec<Abi>,
    /// The runner's folder on the device, which outlasts the run.
    pub home: String,
    /// This run's own folder, which is removed with the link.
    pub scratch: String,
    /// Its serial number or, where it has none, the process id of the daemon that runs its shell.
    identity: String,
    /// How long the device may be silent.
    timeout: Duration,
    names_used: AtomicUsize,
    stopped: AtomicBool,
    lost: AtomicBool,
}

impl Link {
    pub fn connect(transport: Box<dyn Transport>, folder: Option<&str>, timeout: Duration) -> Result<Self> {
        let folder = folder.map_or(transport.default_folder().into(), shell_word);
        let run = format!("run-{:016x}", fastrand::u64(..));
        let mut link = Self {
            transport,
            abis: Vec::new(),
            home: String::new(),
            scratch: String::new(),
            identity: String::new(),
            timeout,
            names_used: AtomicUsize::new(0),
            stopped: AtomicBool::new(false),
            lost: AtomicBool::new(false),
        };
        let home = format!("{folder}/tflite-op-runner");
        let script = format!(
            "{}; id=$(getprop ro.serialno 2>/dev/null); echo \"identity=${{id:-$PPID}}\"; \
             mkdir -p {home}/{run} && cd {home} && echo \"home=$PWD\"",
            abi::PROBE_SCRIPT
        );
        let answers = link.run_checked(&script).map_err(|error| match is_lost(&error) {
            true => error,
            false => anyhow!("{error:#}\n--device_dir names another folder to work in"),
        })?;
        // A login script may print too, so answers are picked out by their keys.
        let answer =
            |key: &str| answers.iter().rev().find_map(|line| line.strip_prefix(key)?.strip_prefix('='));
        link.abis = Abi::all_of(|key| answer(key).unwrap_or_default());
        link.home = answer("home").context("its shell did not print the working folder")?.into();
        link.scratch = format!("{}/{run}", link.home);
        link.identity = answer("identity").unwrap_or_default().into();
        Ok(link)
    }

    /// Emulators and cheap phones share serial numbers, so this link must also see the other's new folder.
    pub fn is_same_device_as(&self, other: &Self) -> bool {
        self.identity == other.identity
            && self.run_checked(&format!("[ -d {} ]", shell_word(&other.scratch))).is_ok()
    }

    /// The bytes that are free in the runner's folder, if the device's `df` tells.
    pub fn free_space(&self) -> Option<u64> {
        let table = self.run_checked(&format!("df -Pk {}", shell_word(&self.home))).ok()?;
        Some(table.last()?.split_whitespace().nth(3)?.parse::<u64>().ok()?.saturating_mul(1024))
    }

    /// An unused path in this run's folder.
    pub fn fresh_path(&self) -> String {
        format!("{}/.{}", self.scratch, self.names_used.fetch_add(1, Ordering::Relaxed))
    }

    /// Makes the job that is running, and any later one, end with an error.
    pub fn stop(&self) {
        self.stopped.store(true, Ordering::Relaxed);
    }

    /// Runs a short script that must succeed, and returns its lines.
    pub fn run_checked(&self, script: &str) -> Result<Vec<String>> {
        let mut lines = Vec::new();
        let status = self.run(script, Duration::MAX, &mut |_, line| lines.push(line.to_owned()))?;
        ensure!(status == 0, "{}", format!("{} (status {status})", lines.join("\n")).trim());
        Ok(lines)
    }

    /// Runs `prelude` and then one long command, which may go `stall_timeout` without printing a line.
    ///
    /// A heartbeat tells a slow command from a frozen device. Once the heartbeat cannot be sent, the host
    /// has gone, and the command is killed: neither adb nor ssh would do that.
    pub fn run_job(
        &self,
        prelude: &str,
        command: &str,
        stall_timeout: Duration,
        on_line: &mut dyn FnMut(Stream, &str),
    ) -> Result<i32> {
        let beat = format!("while sleep 1 >/dev/null 2>&1 && printf '\\{HEARTBEAT:03o}\\n' >&2; do :; done");
        let script = format!(
            "{prelude} || exit 2; {command} </dev/null & job=$!; (trap '' HUP PIPE; {beat}; kill -9 $job) & \
             heart=$!; wait $job; status=$?; kill $heart; exit $status"
        );
        self.run(&script, stall_timeout, on_line)
    }

    fn run(
        &self,
        script: &str,
        stall_timeout: Duration,
        on_line: &mut dyn FnMut(Stream, &str),
    ) -> Result<i32> {
        let script = if script.len() > LONGEST_INLINE_SCRIPT { &self.send_script(script)? } else { script };
        let shell =
            self.transport.shell(&format!("({script}); printf '\\{:03o}%s\\n' $?", EXIT_STATUS as u8));
        let mut client = WatchedChild::spawn(shell)?;
        let (mut lines, mut status, mut last_error_line) = (Lines::default(), None, String::new());
        let (mut silent, mut idle) = (Duration::ZERO, Duration::ZERO);
        loop {
            ensure!(!interrupt::requested() && !self.stopped.load(Ordering::Relaxed), "interrupted");
            let (received, passed) = client.receive();
            (silent, idle) = (silent + passed, idle + passed);
            match received {
                Received::Bytes(stream, bytes) => {
                    silent = Duration::ZERO;
                    for line in lines.add(stream, &bytes) {
                        idle = Duration::ZERO;
                        let (text, status_text) = line.split_once(EXIT_STATUS).unwrap_or((&line, ""));
                        status = status_text.parse().ok().or(status);
                        if status_text.is_empty() || !text.is_empty() {
                            on_line(stream, text);
                        }
                        if stream == Stream::Err && !text.is_empty() {
                            last_error_line = format!(" ({text})");
                        }
                    }
                }
                Received::End => {
                    return status
                        .ok_or_else(|| self.lose(format!("the connection closed{last_error_line}")));
                }
                Received::Nothing if silent > self.timeout => {
                    let how = format!("it has not answered for {} s", self.timeout.as_secs());
                    return status.ok_or_else(|| self.lose(how));
                }
                Received::Nothing if idle > stall_timeout => bail!(DeviceError::Stalled(stall_timeout)),
                Received::Nothing => {}
            }
        }
    }

    fn lose(&self, how: String) -> anyhow::Error {
        // Ctrl-C reaches the client too.
        if interrupt::requested() {
            return anyhow!("interrupted");
        }
        self.lost.store(true, Ordering::Relaxed);
        DeviceError::Lost(how).into()
    }

    /// Copies a script to the device, and returns the command that runs it.
    fn send_script(&self, script: &str) -> Result<String> {
        let (folder, to) = (tempfile::tempdir()?, self.fresh_path());
        std::fs::write(folder.path().join("script"), script)?;
        self.upload(folder.path(), &to, script.len() as u64)?;
        Ok(format!(". {}/script", shell_word(&to)))
    }

    /// `size` is that of the folder's files together.
    pub fn upload(&self, folder: &Path, to: &str, size: u64) -> Result<()> {
        self.transfer(self.transport.upload(folder, to)?, size)
    }

    /// `None` if there is no such file.
    pub fn size_of(&self, file: &str) -> Result<Option<u64>> {
        let answers =
            self.run_checked(&format!("[ ! -e {0} ] || echo size=$(wc -c <{0})", shell_word(file)))?;
        let size = answers.iter().find_map(|line| line.strip_prefix("size="));
        size.map(|size| size.trim().parse().with_context(|| format!("{file} is not a file"))).transpose()
    }

    /// Either the whole of the file arrives, or `to` is left alone.
    pub fn download(&self, file: &str, size: u64, to: &Path) -> Result<()> {
        let folder = tempfile::tempdir()?;
        let draft = folder.path().join("pulled");
        self.transfer(self.transport.download(file, &draft)?, size)?;
        let mut pulled = std::fs::File::open(&draft)?;
        let arrived = pulled.metadata()?.len();
        ensure!(arrived == size, "{arrived} bytes arrived in place of {size}; does a login script print?");
        write_atomically(to, |out| Ok(std::io::copy(&mut pulled, out).map(drop)?))
    }

    /// A client is silent while it copies, so the device is asked whether it is still there.
    fn transfer(&self, command: Command, size: u64) -> Result<()> {
        let mut left = self.timeout.saturating_add(Duration::from_secs(size / SLOWEST_TRANSFER));
        let copied = WatchedChild::spawn(command)?.finish(self.timeout, || {
            self.run_checked("true")?;
            left = left.checked_sub(self.timeout).ok_or_else(|| self.lose("a transfer got stuck".into()))?;
            Ok(())
        });
        if copied.as_ref().is_err_and(|error| !is_lost(error)) {
            self.run_checked("true")?;
        }
        copied.map(drop)
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        if self.scratch.is_empty() || *self.lost.get_mut() {
            return;
        }
        // This does not use `run`, because that refuses to work after Ctrl-C.
        let cleanup = self.transport.shell(&format!("rm -rf {}", shell_word(&self.scratch)));
        let (Ok(mut client), mut waited) = (WatchedChild::spawn(cleanup), Duration::ZERO) else { return };
        while waited < CLEANUP_TIMEOUT
            && let (Received::Bytes(..) | Received::Nothing, passed) = client.receive()
        {
            waited += passed;
        }
    }
}

/// Joins chunks of output into lines. It drops heartbeats, and the carriage returns that an old adb adds.
#[derive(Default)]
struct Lines {
    unfinished: [Vec<u8>; 2],
    /// A heartbeat ends in a line break so that it gets through line buffers. That line break is dropped too.
    in_heartbeat: [bool; 2],
}

impl Lines {
    fn add(&mut self, stream: Stream, bytes: &[u8]) -> Vec<String> {
        let (line, mut whole) = (&mut self.unfinished[stream as usize], Vec::new());
        let in_heartbeat = &mut self.in_heartbeat[stream as usize];
        for byte in bytes {
            match *byte {
                HEARTBEAT => *in_heartbeat = true,
                byte if *in_heartbeat => *in_heartbeat = byte != b'\n',
                b'\n' => {
                    whole.push(String::from_utf8_lossy(&std::mem::take(line)).trim_end_matches('\r').into())
                }
                byte => line.push(byte),
            }
        }
        whole
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_survive_heartbeats_terminals_and_any_cut() {
        let bytes = "\x06\n{\"é\x06\r\n\":1}\r\r\nb\r\ntorn".as_bytes();
        for size in 1..bytes.len() {
            let mut lines = Lines::default();
            let whole: Vec<String> =
                bytes.chunks(size).flat_map(|piece| lines.add(Stream::Out, piece)).collect();
            assert_eq!(whole, ["{\"é\":1}", "b"]);
        }
    }
}

//! Times commands and watches their memory.

use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

/// A red run is a whole run, so 1 is as good as 0 here.
fn check(command: &Command, status: ExitStatus) -> Result<()> {
    ensure!(matches!(status.code(), Some(0 | 1)), "{:?} ended with {status}", command.get_program());
    Ok(())
}

/// The median milliseconds of each piece of work. Every round runs each piece once, after a round to warm up.
pub fn medians<const N: usize>(
    rounds: usize,
    mut work: impl FnMut() -> Result<[Vec<Command>; N]>,
) -> Result<[f64; N]> {
    let mut times = [(); N].map(|()| Vec::new());
    for round in 0..=rounds.max(1) {
        for (times, commands) in times.iter_mut().zip(work()?) {
            let began = Instant::now();
            for mut command in commands {
                let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status();
                check(&command, status.with_context(|| format!("cannot run {:?}", command.get_program()))?)?;
            }
            times.extend((round > 0).then(|| began.elapsed()));
        }
    }
    Ok(times.map(|mut times| {
        times.sort_unstable();
        times[times.len() / 2].as_secs_f64() * 1e3
    }))
}

/// Sizes are in bytes.
#[derive(Default)]
pub struct Memory {
    /// Resident, mapped files included.
    pub parent_peak: u64,
    /// The same for the largest of the parent, the fork server and the workers.
    pub largest_peak: u64,
    /// The most private memory that a worker held beyond the fork server's, which is the runtime loaded and idle.
    pub worker_growth: u64,
    /// How long the run took.
    pub milliseconds: f64,
}

fn status_field(pid: u32, field: &str) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    Some(status.split_once(field)?.1.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
}

fn children(pid: u32) -> Vec<u32> {
    let list = std::fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).unwrap_or_default();
    list.split_whitespace().filter_map(|child| child.parse().ok()).collect()
}

pub fn memory(command: &mut Command) -> Result<Memory> {
    memory_with_output(command, Stdio::null())
}

/// Samples `/proc` while the runner runs.
pub fn memory_with_output(command: &mut Command, output: impl Into<Stdio>) -> Result<Memory> {
    let mut runner = command.stdout(output).stderr(Stdio::null()).spawn()?;
    let (mut memory, began) = (Memory::default(), Instant::now());
    let status = loop {
        if let Some(status) = runner.try_wait()? {
            break status;
        }
        memory.parent_peak = memory.parent_peak.max(status_field(runner.id(), "VmHWM:").unwrap_or(0));
        for server in children(runner.id()) {
            let family = [runner.id(), server].into_iter().chain(children(server));
            let peaks = family.filter_map(|process| status_field(process, "VmHWM:"));
            memory.largest_peak = peaks.fold(memory.largest_peak, u64::max);
            let growth =
                |worker| status_field(worker, "RssAnon:")?.checked_sub(status_field(server, "RssAnon:")?);
            memory.worker_growth =
                children(server).into_iter().filter_map(growth).fold(memory.worker_growth, u64::max);
        }
        std::thread::sleep(Duration::from_micros(500).max(began.elapsed() / 1000));
    };
    memory.milliseconds = began.elapsed().as_secs_f64() * 1e3;
    check(command, status)?;
    let has_seen_all = memory.parent_peak > 0 && (memory.worker_growth > 0 || memory.largest_peak == 0);
    ensure!(has_seen_all, "memory is read from Linux's /proc, which told nothing");
    Ok(memory)
}

/// How much of the CPU time of a command and its children is spent in the code of `library`, from 0 to 1.
pub fn share_of_cpu_time(command: &Command, library: &Path) -> Result<f64> {
    let scratch = tempfile::tempdir()?;
    let perf = |words: &[&str]| {
        let mut perf = Command::new("perf");
        perf.args(words).current_dir(scratch.path());
        perf
    };
    let recorded = perf(&["record", "--freq=500", "--output=samples", "--"])
        .arg(command.get_program())
        .args(command.get_args())
        .output();
    check(command, recorded.context("cannot run perf")?.status)?;
    let samples =
        String::from_utf8(perf(&["script", "--input=samples", "--fields=ip,dso"]).output()?.stdout)?;
    let name = library.file_name().unwrap_or_default().to_string_lossy();
    let inside = samples.lines().filter(|sample| sample.contains(&*name)).count();
    ensure!(inside > 0, "perf has no sample from {name}");
    Ok(inside as f64 / samples.lines().count() as f64)
}

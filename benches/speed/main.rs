//! The runner against baselines, measured in one run, interleaved, as medians. See docs/performance.md.

mod measure;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use measure::{Memory, medians, memory, memory_with_output, share_of_cpu_time};

/// `cargo bench --profile=dist` times the build that devices get.
const RUNNER: &str = env!("CARGO_BIN_EXE_runner");
/// That is 1.8 times as fast.
const TWO_JOBS: &str = "0.56";
const MEGABYTE: f64 = (1 << 20) as f64;

#[derive(Parser)]
struct Options {
    /// Op zips, or folders of them
    #[arg(default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/testdata"))]
    suites: Vec<PathBuf>,
    /// A zip with a few very large cases
    #[arg(long)]
    large: Option<PathBuf>,
    /// ONNX's node suite; python3 must then have onnx and onnxruntime
    #[arg(long)]
    onnx: Option<PathBuf>,
    /// Also time --adapter=litert; python3 must then have ai-edge-litert
    #[arg(long)]
    adapter: bool,
    /// A zip of whole models, from `runner record`
    #[arg(long)]
    recording: Option<PathBuf>,
    /// A model to time `runner MODEL` on
    #[arg(long)]
    model: Option<PathBuf>,
    /// Also profile `conformance`; this needs `perf`
    #[arg(long)]
    perf: bool,
    #[arg(long, default_value_t = 11)]
    rounds: usize,
    /// Load this library and exit, which is one of the baselines
    #[arg(long, hide = true)]
    load: Option<PathBuf>,
    /// Passed by cargo
    #[arg(long, hide = true)]
    bench: bool,
}

fn command(program: impl AsRef<std::ffi::OsStr>, flags: &[&str], paths: &[PathBuf]) -> Command {
    let mut command = Command::new(program);
    command.args(flags).args(paths);
    command
}

fn output(flags: &[&str], paths: &[PathBuf]) -> Result<String> {
    let output = command(RUNNER, flags, paths).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

fn zips_in(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut zips = Vec::new();
    for entry in
        paths.iter().flat_map(|path| walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name())
    {
        zips.extend(Some(entry?.into_path()).filter(|path| path.extension().is_some_and(|end| end == "zip")));
    }
    ensure!(!zips.is_empty(), "there are no zips in {paths:?}");
    Ok(zips)
}

fn row(work: &str, baseline: &str, [ours, other]: [f64; 2], unit: &str, target: &str) {
    println!(
        "| {work} | {baseline} | {ours:.1} {unit} | {other:.1} {unit} | {:.2} | {target} |",
        ours / other
    );
}

fn memory_row(what: &str, bytes: u64, limit: f64) {
    row(what, "the limit", [bytes as f64 / MEGABYTE, limit], "MB", "1");
}

/// The baseline inflates and checks each zip. It writes nothing, so it does not depend on the file system.
fn unzip_checks(zips: &[PathBuf]) -> Vec<Command> {
    zips.iter().map(|zip| command("unzip", &["-tq"], std::slice::from_ref(zip))).collect()
}

fn main() -> Result<()> {
    let options = Options::parse();
    if let Some(library) = options.load {
        // SAFETY: this is the library that the runner itself loads.
        std::mem::forget(unsafe { libloading::Library::new(&library) }?);
        return Ok(());
    }
    let info = output(&["runtime", "info"], &[])?;
    let library = info.lines().find_map(|line| line.strip_prefix("path: ")).context("no runtime")?;
    println!(
        "| work | baseline | measured | baseline | ratio | target |\n| --- | --- | --- | --- | --- | --- |"
    );
    if options.adapter {
        adapter(options.rounds)?;
    }
    op_suites(&zips_in(&options.suites)?, library, options.rounds)?;
    conformance(&zips_in(&options.suites)?, options.rounds)?;
    if options.perf {
        let share = share_of_cpu_time(&command(RUNNER, &["conformance", "--jobs=1"], &[]), library.as_ref())?;
        row("`conformance`, CPU time", "the library's own code", [100.0, 100.0 * share], "%", "4");
    }
    if let Some(path) = options.model {
        model(path, options.rounds)?;
    }
    if let Some(zip) = options.large {
        large_zip(zip, options.rounds)?;
    }
    if let Some(zip) = options.recording {
        let replay = |kernels| vec![command(RUNNER, &["--jobs=1", kernels], std::slice::from_ref(&zip))];
        let times = medians(options.rounds, || Ok(["--kernels=exact", "--kernels=reference"].map(replay)))?;
        row("the recorded models, on the exact evaluator", "the reference kernels", times, "ms", "1");
    }
    if let Some(suite) = options.onnx {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/onnx_python.py");
        let work = || {
            Ok([
                vec![command(RUNNER, &[], std::slice::from_ref(&suite))],
                vec![command("python3", &[], std::slice::from_ref(&script))],
            ])
        };
        row(
            "the ONNX node suite",
            "ONNX's Python runner",
            medians(options.rounds.min(3), work)?,
            "ms",
            "0.33",
        );
    }
    Ok(())
}

fn op_suites(zips: &[PathBuf], library: &str, rounds: usize) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let mut tenfold = Vec::new();
    for (copy, zip) in (0..10).flat_map(|copy| zips.iter().map(move |zip| (copy, zip))) {
        tenfold.push(scratch.path().join(format!(
            "{copy}_{}_{}",
            tenfold.len(),
            zip.file_name().unwrap_or_default().display()
        )));
        std::fs::copy(zip, &tenfold[tenfold.len() - 1])?;
    }
    let listing = output(&["--gtest_list_tests"], zips)?;
    let middle = listing.lines().nth(listing.lines().count() / 2).context("no cases")?;
    let filter = format!("--gtest_filter=*.{}", middle.trim());

    let [one, unzip, two, ten, filtered, load] = medians(rounds, || {
        Ok([
            vec![command(RUNNER, &["--jobs=1"], zips)],
            unzip_checks(zips),
            vec![command(RUNNER, &["--jobs=2"], zips)],
            vec![command(RUNNER, &["--jobs=1"], &tenfold)],
            vec![command(RUNNER, &["--jobs=1", &filter], zips)],
            vec![command(std::env::current_exe()?, &["--load", library], &[])],
        ])
    })?;
    row("the suites", "`unzip -tq`", [one, unzip], "ms", "0.55");
    row("one filtered case", "loading the library", [filtered, load], "ms", "1.5");
    row("the suites on two jobs", "one job", [two, one], "ms", TWO_JOBS);
    row("ten times the suites", "the suites", [ten, one], "ms", "11");
    let Memory { parent_peak, largest_peak, .. } = memory(&mut command(RUNNER, &["--jobs=1"], &tenfold))?;
    memory_row("the parent's memory on that", parent_peak, 64.0);
    memory_row("the largest process on that", largest_peak, 100.0);
    Ok(())
}

fn conformance(zips: &[PathBuf], rounds: usize) -> Result<()> {
    let run = |flags: &[&str]| command(RUNNER, &[&["conformance"], flags].concat(), &[]);
    let work = || Ok([vec![run(&["--jobs=1"])], unzip_checks(zips), vec![run(&["--jobs=2"])]]);
    let [one, unzip, two] = medians(rounds.min(3), work)?;
    row("`conformance`", "`unzip -tq` of the suites", [one, unzip], "ms", "12");
    row("`conformance` on two jobs", "one job", [two, one], "ms", TWO_JOBS);
    memory_row(
        "a worker's private memory on `conformance`",
        memory(&mut run(&["--jobs=1"]))?.worker_growth,
        64.0,
    );

    // Repeating keeps the mix of cases, which `--cases` would change. One run is long enough to be steady.
    let scratch = tempfile::tempdir()?;
    let [results, page] = ["results.jsonl", "page.html"].map(|name| scratch.path().join(name));
    let mut tenfold = run(&["--jobs=1", "--gtest_repeat=10", "--format=jsonl"]);
    let Memory { parent_peak, milliseconds, .. } = memory_with_output(&mut tenfold, File::create(&results)?)?;
    row("ten times `conformance`", "`conformance`", [milliseconds, one], "ms", "11");
    memory_row("the parent's memory on that", parent_peak, 64.0);
    let report = memory(command(RUNNER, &["report"], &[results]).arg("--html").arg(page))?;
    memory_row("`report --html` on its results", report.parent_peak, 200.0);
    Ok(())
}

fn model(path: PathBuf, rounds: usize) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let (model, zip) = ([path], [scratch.path().join("recording.zip")]);
    output(&["record", &format!("--output={}", zip[0].display())], &model)?;
    let timed = output(&["--kernels=reference", "--benchmark", "--format=jsonl"], &zip)?;
    let median_us =
        |line| serde_json::from_str::<serde_json::Value>(line).ok()?["timing"]["median_us"].as_f64();
    let invoke = timed.lines().find_map(median_us).context("the model's invoke was not timed")? / 1e3;

    let trial = |jobs| command(RUNNER, &["--kernels=xnnpack", "--trials=1", jobs], &model);
    let [one, two] = medians(rounds, || Ok([vec![trial("--jobs=1")], vec![trial("--jobs=2")]]))?;
    row("one trial of the model, on XNNPACK", "an invoke on the reference kernels", [one, invoke], "ms", "2");
    row("that trial on two jobs", "one job", [two, one], "ms", TWO_JOBS);
    memory_row("the largest process on that trial", memory(&mut trial("--jobs=1"))?.largest_peak, 150.0);
    Ok(())
}

fn adapter(rounds: usize) -> Result<()> {
    const REPEATS: usize = 200;
    let [zip, script] = ["testdata/neg.zip", "benches/litert_python.py"]
        .map(|path| Path::new(env!("CARGO_MANIFEST_DIR")).join(path));
    let cases = (output(&["--gtest_list_tests"], std::slice::from_ref(&zip))?.lines().count() - 1) * REPEATS;
    let repeat = format!("--gtest_repeat={REPEATS}");
    let [ours, python] = medians(rounds.min(5), || {
        let ours = command(RUNNER, &["--adapter=litert", "--jobs=1", &repeat], std::slice::from_ref(&zip));
        Ok([
            vec![ours],
            vec![command("python3", &[], &[script.clone(), zip.clone(), REPEATS.to_string().into()])],
        ])
    })?;
    row(
        "what `--adapter=litert` adds to a small case",
        "the limit",
        [(ours - python) * 1e3 / cases as f64, 1e3],
        "µs",
        "1",
    );
    Ok(())
}

fn large_zip(zip: PathBuf, rounds: usize) -> Result<()> {
    let archive = zip::ZipArchive::new(std::fs::File::open(&zip)?)?;
    let entries = (0..archive.len()).filter_map(|index| archive.by_index_data(index).ok());
    let largest_spec =
        entries.filter(|entry| entry.name_raw().ends_with(b"_tests.txt")).map(|entry| entry.size()).max();
    let zip = [zip];
    let work = || Ok([vec![command(RUNNER, &["--jobs=1"], &zip)], unzip_checks(&zip)]);
    row("the large zip", "`unzip -tq`", medians(rounds, work)?, "ms", "0.28");
    let Memory { worker_growth, .. } = memory(&mut command(RUNNER, &["--jobs=1"], &zip))?;
    let sizes = [worker_growth, largest_spec.context("the large zip has no spec")?]
        .map(|bytes| bytes as f64 / MEGABYTE);
    row("a worker's private memory on it, above idle", "its largest spec", sizes, "MB", "2");
    Ok(())
}

//! Runs a configuration's cases on this machine.

use anyhow::{Context, Result, bail, ensure};

use super::description::{RUNNER_VERSION, read_libraries};
use super::overrides::Overrides;
use super::run_loop::run_cases;
use super::seeds::run_every_seed;
use super::session::Session;
use super::setup::Setup;
use super::sides::Sides;
use crate::cases::is_model;
use crate::cases::onnx::Curl;
use crate::cases::select::Plan;
use crate::cases::write::SuiteZip;
use crate::config::{Mode, RecordConfig, RunConfig, flags_of};
use crate::explain::diff::FindingShrinker;
use crate::outcome::ExitStatus;
use crate::report::{RunEnd, RunStart, Untested};
use crate::run::oracle::{ExactValues, Explainer, FindingsZip, Oracle, Recording, SecondSide, StoredValues};

/// An error means that the run could not start.
pub fn run(
    config: &RunConfig,
    plan: &Plan,
    mut setup: Setup,
    overrides: Overrides,
) -> Result<(RunEnd, ExitStatus)> {
    plan.prepare(overrides.download.as_deref().unwrap_or(&Curl { offline: config.fetch.offline }));
    let (mut sides, mut oracle) = start(config, plan, &overrides)?;
    setup.notes.extend(sides.note.take());
    setup.untested.extend(sides.are_alike.then_some(Untested::SameSides));
    let machine = describe_machine(&sides, &mut *oracle);
    let zip = config.causes_zip().map(|path| SuiteZip::create(&path.0, config.output.resume)).transpose()?;
    let mut session = Session::start(config, plan, setup, vec![machine])?;
    let mut first_sides = Some(sides);
    let ran = zip.map_or(Ok(()), |zip| zip.remove_old()).and_then(|()| {
        run_every_seed(&mut session, |session, further_seed| {
            // Workers get their suites when they start, so each further seed starts its own.
            let Sides { mut tested, control, .. } = match first_sides.take() {
                Some(sides) => sides,
                None => Sides::start(&config.with_seed(further_seed), &session.plan, &overrides)?,
            };
            run_cases(session, &mut *tested, control, &mut *oracle)
        })
    });
    session.failures.zip_summary().into_iter().for_each(|text| session.note(text));
    Ok(session.finish(ran))
}

/// Starts the sides as a run would, and describes them and this machine to the host that keeps the results.
pub fn describe(config: &RunConfig, plan: &Plan, overrides: &Overrides) -> Result<RunStart> {
    let (sides, mut oracle) = start(config, plan, overrides)?;
    let mut machine = describe_machine(&sides, &mut *oracle);
    read_libraries(&mut machine);
    Ok(machine)
}

/// Starts the sides, and hands to the oracle those that compute or check expected values.
fn start(config: &RunConfig, plan: &Plan, overrides: &Overrides) -> Result<(Sides, Box<dyn Oracle>)> {
    // A mistake in a recording's flags should show before any library is fetched.
    let recording = if let Mode::Record(record) = &config.mode {
        Some(recording(config, record, overrides)?)
    } else {
        None
    };
    let mut sides = Sides::start(config, plan, overrides)?;
    let (stand_in, referee) = (sides.stand_in.take(), sides.referee.take());
    let oracle: Box<dyn Oracle> = match (&config.mode, sides.reference.take(), recording) {
        (Mode::Diff(diff), Some(reference), _) => Box::new(SecondSide {
            reference,
            stand_in,
            referee,
            localize: diff.localize,
            has_bare_model: plan.suites.iter().any(|suite| suite.path().is_some_and(is_model)),
            shrinker: FindingShrinker { timeout: config.exec.timeout, time_left: config.shrink.time() },
            failures: FindingsZip::create(config)?,
        }),
        (Mode::Model(_), ..) => Box::new(ExactValues {
            exact: referee.context("the exact evaluator has not started")?,
            explainer: Explainer::new(config, sides.control.take(), std::mem::take(&mut sides.other_ways))?,
            is_concurrent: config.exec.concurrency > 1,
            explained: Default::default(),
        }),
        (_, _, Some(recording)) => Box::new(Recording { stand_in, referee, ..recording }),
        _ => Box::new(StoredValues),
    };
    Ok((sides, oracle))
}

/// The part of `run_start` that only the machine which computes can tell.
fn describe_machine(sides: &Sides, oracle: &mut dyn Oracle) -> RunStart {
    let tested = sides.tested.info();
    RunStart {
        runtime: tested.clone(),
        reference_side: oracle.source().map(|source| source.info().clone()),
        device: tested
            .board
            .as_ref()
            .map_or_else(crate::report::system::describe, crate::report::system::describe_board),
        runner: RUNNER_VERSION.into(),
        ..RunStart::default()
    }
}

fn recording(config: &RunConfig, record: &RecordConfig, overrides: &Overrides) -> Result<Recording> {
    let mut names = flags_of(&config.compare).into_iter().filter_map(|flag| flag.name);
    if let Some(name) = names.find(|name| name != "min_snr" && name != "compare") {
        bail!("a case can store --min_snr, but not --{name}; give that when you replay it");
    }
    ensure!(
        config.shrink.save_failures.is_none(),
        "a recording has no failures to save; leave --save_failures out"
    );
    ensure!(
        !config.output.resume,
        "a recording is written only at its end, so it cannot be resumed; leave --resume out"
    );
    let is_side_named = config.side.reference_unless_chosen().is_none() || overrides.backend.is_some();
    let (output, min_snr_db) =
        (SuiteZip::create(&record.output.0, false)?, config.compare.rule().whole.min_snr_db);
    Ok(Recording {
        output,
        referee: None,
        stand_in: None,
        is_side_named,
        op_by_op: record.op_by_op,
        min_snr_db,
    })
}

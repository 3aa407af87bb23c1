//! The driver of `diff`: the baseline side records each case, and the side under test is checked against that.

use anyhow::{Context, Result};

use super::Sides;
use super::batches::Batches;
use super::finding::Finding;
use super::side::check_job;
use crate::compare::Rule;
use crate::exec::{Job, Observation};
use crate::outcome::{ExitStatus, Outcome};
use crate::report::{Attempt, CaseResult, RunStart};
use crate::run::{Expectations, Judge, Session, SessionOptions};
use crate::select::Plan;
use crate::suite::Case;
use crate::suite::write::{SuiteZip, as_saved};
use crate::util::interrupt;
use crate::util::text::counted;

pub struct DiffOptions {
    pub sides: Sides,
    /// The same sides without `--benchmark`, which would time every step of a search.
    pub untimed: Option<Sides>,
    pub jobs: usize,
    pub localize: bool,
    pub failures: Option<SuiteZip>,
}

/// An error means that the run could not start.
pub fn run_diff(
    plan: &Plan,
    expectations: &Expectations,
    session: SessionOptions,
    options: DiffOptions,
) -> Result<ExitStatus> {
    let start = RunStart {
        runtime: options.sides.tested.info().clone(),
        baseline_side: Some(options.sides.baseline.info().clone()),
        device: crate::device::describe(),
        ..RunStart::default()
    };
    let judge = Judge::new(plan, expectations, &start.runtime, &start.device);
    let mut driver = Driver { session: Session::start(plan, session, start)?, judge, options };
    let driven = driver.drive().or_else(|error| if interrupt::requested() { Ok(()) } else { Err(error) });
    let saved = driver.options.failures.map_or(Ok(()), |zip| finish_zip(zip, &mut driver.session));
    Ok(driver.session.finish(driven.and(saved)).1)
}

pub(super) fn finish_zip(zip: SuiteZip, session: &mut Session) -> Result<()> {
    let (path, count) = (zip.path().to_owned(), zip.case_count());
    if count > 0 {
        zip.finish()?;
        session.note(format!("saved {} in {}", counted(count, "case"), path.display()));
    } else {
        session.note(format!("there was no case to save, so there is no {}", path.display()));
    }
    Ok(())
}

struct Driver<'a> {
    session: Session<'a>,
    judge: Judge<'a>,
    options: DiffOptions,
}

impl Driver<'_> {
    fn drive(&mut self) -> Result<()> {
        // Should this run find nothing, or be killed, an older zip would pass for its findings.
        if let Some(zip) =
            self.options.failures.as_ref().filter(|zip| zip.case_count() == 0 && zip.path().is_file())
        {
            std::fs::remove_file(zip.path())
                .with_context(|| format!("cannot replace {}", zip.path().display()))?;
        }
        let mut batches = Batches::new(&mut self.session, &self.judge, self.options.jobs);
        while let batch @ [_, ..] =
            &mut batches.next(&mut self.session, &mut self.options.sides.baseline)?[..]
        {
            let mut recorded = Vec::new();
            for (slot, seen) in batch {
                match seen.recorded.take() {
                    Some(case) => recorded.push((*slot, case, seen.timing)),
                    None => {
                        self.session.case_ended(*slot, self.judge.conclude(*slot, not_compared(seen), vec![]))
                    }
                }
            }
            let jobs: Vec<Job> =
                recorded.iter().map(|(slot, case, _)| check_job(case, self.judge.rule(*slot))).collect();
            let checked = self.options.sides.tested.run_all(&jobs, &mut |_| self.session.keep_going())?;
            for ((slot, case, baseline_timing), seen) in recorded.into_iter().zip(checked) {
                let Some(seen) = seen.filter(|_| self.session.keep_going()) else { return Ok(()) };
                let result = self.conclude(slot, &case, seen)?;
                self.session.case_ended(slot, CaseResult { baseline_timing, ..result });
            }
        }
        Ok(())
    }

    fn conclude(&mut self, slot: usize, case: &Case, mut seen: Observation) -> Result<CaseResult> {
        let rule = self.judge.rule(slot);
        let sides = self.options.untimed.as_mut().unwrap_or(&mut self.options.sides);
        let mut attempts = Vec::new();
        let (mut finding, result) = loop {
            let finding = Finding::judge(sides, case, seen, rule)?;
            let result = self.judge.conclude(slot, finding.seen.clone(), attempts.clone());
            if !self.judge.wants_retry(&result) {
                break (finding, result);
            }
            attempts.push(Attempt {
                outcome: result.outcome,
                message: result.message,
                duration_us: result.duration_us,
            });
            seen = sides.tested.check(case, rule)?;
        };
        if matches!(finding.seen.outcome, Outcome::Pass | Outcome::Skipped | Outcome::Invalid) {
            return Ok(CaseResult { extra: finding.extra, ..result });
        }
        // The verdict is in. What follows only tells more of it.
        let judged_words = finding.seen.message.len();
        if self.options.localize && result.is_red() {
            finding.localize(sides, rule)?;
        }
        let mut message = format!(
            "{}\n{}{}",
            headline(sides, finding.seen.outcome),
            result.message,
            &finding.seen.message[judged_words..]
        );
        if let Some(localized) = &finding.localized {
            message += &format!("\n{localized}");
            finding.extra.insert("localized".into(), serde_json::to_value(localized)?);
        }
        if let Some(zip) = self.options.failures.as_mut().filter(|_| result.is_red()) {
            message += &format!("\n{}", save(zip, sides, &result.name, &mut finding, rule)?);
        }
        Ok(CaseResult { message, extra: finding.extra, ..result })
    }
}

/// What becomes of a case that the baseline side did not get through.
fn not_compared(seen: &Observation) -> Observation {
    if seen.outcome == Outcome::Invalid {
        return seen.clone();
    }
    let message = format!("the baseline side cannot run it ({}): {}", seen.outcome, seen.message);
    Observation { outcome: Outcome::Skipped, message, signal: None, ..seen.clone() }
}

fn headline(sides: &Sides, outcome: Outcome) -> String {
    let (tested, baseline) = (sides.tested.info(), sides.baseline.info());
    match outcome {
        Outcome::Mismatch => {
            format!("the sides differ, and either may be at fault: ({tested}) and ({baseline})")
        }
        _ => format!("it ends in {outcome} on one side ({tested}), and runs on the other ({baseline})"),
    }
}

/// Reruns the finding as it will be read back, saves it, and says how that went.
fn save(
    zip: &mut SuiteZip,
    sides: &mut Sides,
    name: &str,
    finding: &mut Finding,
    rule: Rule,
) -> Result<String> {
    let case = match as_saved(&finding.case) {
        Ok(case) => case,
        Err(why) => return Ok(format!("it could not be saved: {why}")),
    };
    let [tested, baseline] =
        [sides.tested.check(&case, rule)?.outcome, sides.baseline.check(&case, rule)?.outcome];
    let part = finding.localized.as_ref().and_then(|localized| localized.label());
    // Known bugs match from the start of a name, and are about other expected values.
    let name = format!("diff_{name}{}", part.map(|part| format!(",{part}")).unwrap_or_default());
    zip.add(&name, &finding.case)?.map_err(anyhow::Error::msg)?;
    let reproduces = tested == finding.seen.outcome && baseline == Outcome::Pass;
    let saved =
        serde_json::json!({ "name": name, "model_bytes": case.model.len(), "reproduces": reproduces });
    finding.extra.insert("saved".into(), saved);
    let rerun = match reproduces {
        true => "rerun, it fails in the same way".into(),
        false => format!(
            "but rerun, it ends in {tested} on the side under test and {baseline} on the baseline side"
        ),
    };
    Ok(format!("saved as {name}, with a model of {} bytes; {rerun}", case.model.len()))
}

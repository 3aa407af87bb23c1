//! Reads what an earlier try at a run left behind, and checks that it is the same run.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

use crate::report::{CaseResult, Event, RunStart};

#[derive(Default)]
pub struct PreviousRun {
    pub results: BTreeMap<usize, CaseResult>,
    /// The cases that were in flight, and whether each was running alone when the run was lost.
    pub in_flight: BTreeMap<usize, bool>,
    /// The machine has been restarted since, so what was not synced may be lost.
    pub rebooted: bool,
    pub warnings: Vec<String>,
    /// It ran to its end, with a result for every case.
    pub was_complete: bool,
}

impl PreviousRun {
    pub fn read(events: &[Event], now: &RunStart) -> Result<Self> {
        let mut previous = Self::default();
        for event in events {
            match event {
                Event::RunStart(then) => {
                    check_same_run(then, now)?;
                    previous.rebooted = then.boot != now.boot;
                }
                Event::CaseStart(case) if case.index < now.cases => {
                    _ = previous.in_flight.insert(case.index, case.alone)
                }
                Event::Case(case) if case.index < now.cases || case.is_outside_cases() => {
                    drop(previous.results.insert(case.index, (**case).clone()))
                }
                Event::Note { text, warning: true } => previous.warnings.push(text.clone()),
                // The run was stopped cleanly, so no case that was in flight is to blame.
                Event::RunEnd(end) => {
                    previous.in_flight.values_mut().for_each(|alone| *alone = false);
                    previous.was_complete = end.missing == 0;
                }
                _ => {}
            }
        }
        previous.in_flight.retain(|index, _| !previous.results.contains_key(index));
        Ok(previous)
    }
}

fn check_same_run(then: &RunStart, now: &RunStart) -> Result<()> {
    const ADVICE: &str = "run as before, or start afresh without --resume";
    if then.runner != now.runner {
        bail!(
            "it is from runner {}, and this is runner {}; finish it with that version, or start afresh without --resume (`report` and `merge` still read it)",
            then.runner,
            now.runner
        );
    }
    if (then.cases, &then.selection, then.shard) != (now.cases, &now.selection, now.shard) {
        bail!("it is from other suites, or another filter or shard; {ADVICE}");
    }
    for name in then.settings.keys().chain(now.settings.keys()) {
        let [was, is] = [then, now].map(|start| start.settings.get(name));
        if was != is {
            let [was, is] = [was, is].map(|value| value.map_or("not set", String::as_str));
            bail!("it is from other settings: {name} was {was}, and is {is} now; {ADVICE}");
        }
    }
    let tested = |start: &RunStart| format!("{} on {}", start.runtime, start.device.arch);
    if tested(then) != tested(now) {
        bail!("it tested {}, and this is {}; {ADVICE}", tested(then), tested(now));
    }
    let sides = [(&then.runtime, &now.runtime)]
        .into_iter()
        .chain(then.reference_side.iter().zip(&now.reference_side));
    for (then, now) in sides {
        if let Some(changed) =
            now.libraries.iter().find(|now| !then.libraries.iter().any(|then| then.is_same_as(now)))
        {
            bail!(
                "the library {} has changed since then, so the earlier results do not hold for it; start afresh without --resume",
                changed.path
            );
        }
    }
    Ok(())
}

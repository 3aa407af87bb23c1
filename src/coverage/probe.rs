//! Asks a runtime which builtin ops and versions it has, through the C API alone.
//!
//! TFLite looks up every op code that a model lists, used or not. So a model with one code and no op
//! builds an interpreter exactly when the runtime has that op, and no kernel runs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use flatbuffers::{FlatBufferBuilder, TableFinishedWIPOffset, WIPOffset};

use super::CUSTOM;
use crate::backend::{Backend, RuntimeInfo};
use crate::compare::{Rule, Tolerance};
use crate::exec::{self, ExecOptions, Job, Next, Observation, Pace, Schedule, Source, Task, Workload};
use crate::model::builtin_name;
use crate::outcome::Outcome;
use crate::suite::Case;

/// Past the last op that has a name here, for newer runtimes.
const CODES: i32 = 256;
/// An op's versions have gaps, so it is given up only after this many in a row are absent.
const VERSIONS_PER_ROUND: i32 = 4;
const MOST_ROUNDS: i32 = 16;

pub struct RuntimeOps {
    pub info: RuntimeInfo,
    /// By op code.
    pub versions: BTreeMap<i32, BTreeSet<i32>>,
}

struct Round {
    /// Op codes and versions.
    questions: Vec<(i32, i32)>,
    answers: Vec<(usize, Observation)>,
}

pub fn probe(backend: Arc<dyn Backend>) -> Result<RuntimeOps> {
    let options = ExecOptions { isolate: true, timeout: Duration::from_secs(30), ..ExecOptions::IN_PROCESS };
    let mut executor = exec::start(backend, Workload::new(Arc::new([])), options)?;
    let mut versions: BTreeMap<i32, BTreeSet<i32>> = BTreeMap::new();
    let mut open: BTreeSet<i32> = (0..CODES).filter(|code| *code != CUSTOM).collect();
    for first in (0..MOST_ROUNDS).map(|round| 1 + round * VERSIONS_PER_ROUND) {
        let ask = |code| (first..first + VERSIONS_PER_ROUND).map(move |version| (code, version));
        let questions: Vec<_> = std::mem::take(&mut open).into_iter().flat_map(ask).collect();
        let tickets = Vec::from_iter(0..questions.len());
        let mut round = Round { questions, answers: Vec::new() };
        executor.run(&tickets, Pace::Announced, &mut round)?;
        for (ticket, seen) in round.answers {
            let (code, version) = round.questions[ticket];
            match seen.outcome {
                Outcome::Pass => {
                    versions.entry(code).or_default().insert(version);
                    open.insert(code);
                }
                Outcome::Unsupported => {}
                other => bail!("{other} on {} version {version}: {}", builtin_name(code), seen.message),
            }
        }
    }
    ensure!(!versions.is_empty(), "it refused every op");
    ensure!(!versions.contains_key(&(CODES - 1)), "it accepts op codes that do not exist");
    Ok(RuntimeOps { info: executor.info().clone(), versions })
}

impl Schedule for Round {
    fn job(&mut self, ticket: usize) -> Job {
        let (code, version) = self.questions[ticket];
        let case =
            Case { model: model_listing(code, version).into(), tolerance: Tolerance::Op, steps: Vec::new() };
        Job { source: Source::Inline(Box::new(case)), rule: Rule::default(), task: Task::Record }
    }

    fn finished(&mut self, ticket: usize, observation: Observation) -> Next {
        self.answers.push((ticket, observation));
        Next::Done
    }
}

fn model_listing(code: i32, version: i32) -> Vec<u8> {
    let slot = |field: u16| 4 + 2 * field;
    let mut builder = FlatBufferBuilder::new();
    let nothing = builder.create_vector::<i32>(&[]);
    let mut list_of_one = |fill: &dyn Fn(&mut FlatBufferBuilder)| {
        let start = builder.start_table();
        fill(&mut builder);
        let table: WIPOffset<TableFinishedWIPOffset> = builder.end_table(start);
        builder.create_vector(&[table])
    };
    let op_codes = list_of_one(&|op_code| {
        op_code.push_slot_always(slot(0), code.min(127) as i8);
        op_code.push_slot_always(slot(2), version);
        op_code.push_slot_always(slot(3), code);
    });
    // Its tensors, inputs, outputs and ops.
    let subgraphs =
        list_of_one(&|subgraph| (0..4).for_each(|field| subgraph.push_slot_always(slot(field), nothing)));
    let buffers = list_of_one(&|_| {});
    let start = builder.start_table();
    builder.push_slot_always(slot(0), 3u32);
    for (field, list) in [(1, op_codes), (2, subgraphs), (4, buffers)] {
        builder.push_slot_always(slot(field), list);
    }
    let model = builder.end_table(start);
    builder.finish(model, Some("TFL3"));
    builder.finished_data().to_vec()
}

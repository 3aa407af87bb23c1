//! Asks a runtime which builtin ops and versions it has, through the C API alone.
//!
//! TFLite looks up every op code that a model lists, used or not. So a model with one code and no op
//! builds an interpreter exactly when the runtime has that op, and no kernel runs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use flatbuffers::{FlatBufferBuilder, TableFinishedWIPOffset, WIPOffset};

use super::CUSTOM;
use crate::backend::{Backend, RuntimeInfo};
use crate::compare::Rule;
use crate::exec::{self, ExecOptions, Job, Task};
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

pub fn probe(backend: Arc<dyn Backend>) -> Result<RuntimeOps> {
    let mut executor = exec::start(backend, Arc::new([]), &ExecOptions::default())?;
    let mut versions: BTreeMap<i32, BTreeSet<i32>> = BTreeMap::new();
    let mut open: BTreeSet<i32> = (0..CODES).filter(|code| *code != CUSTOM).collect();
    for first in (0..MOST_ROUNDS).map(|round| 1 + round * VERSIONS_PER_ROUND) {
        let ask = |code| (first..first + VERSIONS_PER_ROUND).map(move |version| (code, version));
        let questions: Vec<_> = std::mem::take(&mut open).into_iter().flat_map(ask).collect();
        let job = |&(code, version): &_| {
            Job::inline(Case::new(model_listing(code, version)), Rule::default(), Task::Record)
        };
        let answers = executor.run_all(&Vec::from_iter(questions.iter().map(job)))?;
        for ((code, version), seen) in questions.into_iter().zip(answers) {
            match seen.outcome() {
                Outcome::Pass => {
                    versions.entry(code).or_default().insert(version);
                    open.insert(code);
                }
                Outcome::Unsupported => {}
                other => bail!("{other} on {} version {version}: {}", builtin_name(code), seen.message()),
            }
        }
    }
    ensure!(!versions.is_empty(), "it refused every op");
    ensure!(!versions.contains_key(&(CODES - 1)), "it accepts op codes that do not exist");
    Ok(RuntimeOps { info: executor.info().clone(), versions })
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

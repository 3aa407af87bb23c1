//! Asks a runtime which builtin ops and versions it has, through the C API alone.
//!
//! TFLite looks up every op code that a model lists, used or not. So a model with one code and no op
//! builds an interpreter exactly when the runtime has that op, and no kernel runs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use tflite_model::{BuiltinOp, model_listing};

use crate::backend::{Backend, RuntimeInfo};
use crate::cases::Case;
use crate::compare::Rule;
use crate::outcome::Outcome;
use crate::worker::{self, ExecOptions, Job, Task};

/// How many op codes are asked for. This is more than have a name here, since a newer runtime may have more.
const CODES: i32 = 256;
/// An op's versions have gaps, so it is given up only after this many in a row are absent.
const VERSIONS_PER_ROUND: i32 = 4;
const MOST_ROUNDS: i32 = 16;

pub struct RuntimeOps {
    pub info: RuntimeInfo,
    pub versions: BTreeMap<BuiltinOp, BTreeSet<i32>>,
}

pub fn probe(backend: Arc<dyn Backend>) -> Result<RuntimeOps> {
    let mut executor = worker::start(backend, Arc::new([]), &ExecOptions::default())?;
    let mut versions: BTreeMap<BuiltinOp, BTreeSet<i32>> = BTreeMap::new();
    let mut still_to_ask: BTreeSet<BuiltinOp> =
        (0..CODES).map(BuiltinOp::from_number).filter(|code| *code != BuiltinOp::Custom).collect();
    for first in (0..MOST_ROUNDS).map(|round| 1 + round * VERSIONS_PER_ROUND) {
        let ask = |code| (first..first + VERSIONS_PER_ROUND).map(move |version| (code, version));
        let questions: Vec<_> = std::mem::take(&mut still_to_ask).into_iter().flat_map(ask).collect();
        let job = |&(code, version): &_| {
            Job::inline(Case::new(model_listing(code, version)), Rule::default(), Task::Record)
        };
        let answers = executor.run_all(&Vec::from_iter(questions.iter().map(job)))?;
        for ((code, version), seen) in questions.into_iter().zip(answers) {
            match seen.outcome() {
                Outcome::Pass => {
                    versions.entry(code).or_default().insert(version);
                    still_to_ask.insert(code);
                }
                Outcome::Unsupported => {}
                other => bail!("{other} on {code} version {version}: {}", seen.message()),
            }
        }
    }
    ensure!(!versions.is_empty(), "it refused every op");
    ensure!(
        !versions.contains_key(&BuiltinOp::from_number(CODES - 1)),
        "it accepts op codes that do not exist"
    );
    Ok(RuntimeOps { info: executor.info().clone(), versions })
}

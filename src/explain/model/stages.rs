//! Runs a model a stage at a time, with as many of its tensors exposed as the side can give.

use anyhow::Result;
use tflite_model::{BuiltinOp, Cutter, Expose, Selection};

use super::Examination;
use super::values::Values;
use crate::cases::tensor_bytes;
use crate::explain::diff::Finding;
use crate::worker::Observation;

/// The weights and results of a stage take about this many bytes, so that a large model fits in memory.
const STAGE_BYTES: u64 = 32 << 20;
/// A stage that fails is halved, and a hang costs a whole deadline, so only this many are.
const MOST_HALVED: usize = 8;

/// How a stage has run.
enum Exposure {
    Ran(Selection, Values),
    /// The side does not write a result that the next stage needs, so the two must be one.
    EndsUnwritten,
    Failed,
}

impl Examination<'_> {
    /// Only the tensors that are `kept` still have their values afterwards.
    pub(super) fn judge_each_op(&mut self, kept: &[usize]) -> Result<()> {
        let (cutter, mut halved) = (self.model.cutter, 0);
        let mut waiting = stages(cutter, &self.ops);
        while !waiting.is_empty() {
            let stage = waiting.remove(0);
            match self.expose(&stage, !waiting.is_empty() && halved == 0)? {
                Exposure::Ran(exposed, values) => {
                    self.values.include(values);
                    self.referee(&stage, &exposed)?;
                }
                Exposure::EndsUnwritten => {
                    waiting[0].splice(..0, stage);
                    continue;
                }
                Exposure::Failed if stage.len() > 1 && halved < MOST_HALVED && may_split(cutter) => {
                    waiting.splice(..0, stage.chunks(stage.len().div_ceil(2)).map(Vec::from));
                    halved += 1;
                    continue;
                }
                Exposure::Failed => {
                    self.evaluate(&cutter.select(&stage, Expose::Ends))?
                        .into_iter()
                        .for_each(|values| self.values.include(values));
                    self.unexposed.extend(&stage);
                }
            }
            let later = Vec::from_iter(
                waiting.iter().flatten().flat_map(|op| cutter.graph.main().ops[*op].present_inputs()),
            );
            self.values.retain(|tensor| kept.contains(&tensor) || later.contains(&tensor));
        }
        Ok(())
    }

    /// Delegates leave some tensors unwritten once those are outputs. Such a tensor is hidden again, and its op is
    /// judged together with those that read it.
    fn expose(&mut self, stage: &[usize], may_grow: bool) -> Result<Exposure> {
        let (cutter, mut hidden) = (self.model.cutter, Vec::new());
        loop {
            let exposed = cutter.select_showing(stage, &|tensor| !hidden.contains(&tensor));
            let Ok(values) = self.compute(&exposed)? else { return Ok(Exposure::Failed) };
            let is_inner = |tensor: &usize| !cutter.graph.main().outputs.contains(tensor);
            let unwritten = Vec::from_iter(
                exposed
                    .outputs
                    .iter()
                    .copied()
                    .filter(|tensor| is_inner(tensor) && values.is_unwritten(*tensor)),
            );
            if unwritten.is_empty() {
                return Ok(Exposure::Ran(exposed, values));
            } else if unwritten.iter().all(|tensor| hidden.contains(tensor)) {
                return Ok(if may_grow { Exposure::EndsUnwritten } else { Exposure::Failed });
            }
            hidden.extend(unwritten);
        }
    }

    /// For a model that has `failed` to run. The search begins with the stage that fails so, since that is cheaper.
    pub(super) fn locate_failure(&mut self, whole: &Selection, failed: Observation) -> Result<Finding> {
        let stages = Some(stages(self.model.cutter, &self.ops)).filter(|stages| stages.len() > 1);
        for stage in stages.into_iter().flatten() {
            let part = self.model.cutter.select(&stage, Expose::Ends);
            match self.compute(&part)? {
                Ok(values) => self.values.include(values),
                Err(seen) if seen.outcome() == failed.outcome() => return self.failure_of(&part, failed),
                Err(_) => break,
            }
        }
        self.failure_of(whole, failed)
    }
}

/// A variable carries a late op's result back to an early op, so such a model is one stage.
fn may_split(cutter: &Cutter) -> bool {
    cutter.graph.ops().all(|op| op.code != BuiltinOp::AssignVariable)
}

fn stages(cutter: &Cutter, ops: &[usize]) -> Vec<Vec<usize>> {
    let main = cutter.graph.main();
    let bytes = |op: usize| {
        let part = cutter.select(&[op], Expose::All);
        let tensors = part
            .ops
            .iter()
            .flat_map(|op| main.ops[*op].present_inputs().chain(main.ops[*op].outputs.clone()));
        let tensors =
            tensors.filter(|tensor| !part.inputs.contains(tensor)).map(|tensor| &main.tensors[tensor]);
        tensor_bytes(tensors.map(|tensor| (tensor, &tensor.shape[..])))
    };
    let (mut stages, mut room, may_split) = (Vec::<Vec<usize>>::new(), 0, may_split(cutter));
    for &op in ops {
        let bytes = bytes(op);
        match stages.last_mut() {
            Some(stage) if bytes <= room || !may_split => stage.push(op),
            _ => {
                stages.push(vec![op]);
                room = STAGE_BYTES;
            }
        }
        room = room.saturating_sub(bytes);
    }
    stages
}

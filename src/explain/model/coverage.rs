//! Sets aside the ops that cannot be judged, so that they hide nothing else.

use anyhow::Result;
use tflite_exact::Evaluator;
use tflite_generate::{Pattern, ValueGenerator};
use tflite_model::{BuiltinOp, Expose};

use super::Examination;
use crate::cases::Roles;
use crate::outcome::Fault;
use crate::report::UnjudgedOp;

impl Examination<'_> {
    pub(super) fn leave_unjudged(&mut self, index: usize, why: &str) {
        let op = self.model.cutter.graph.main().ops[index].name().into();
        self.unjudged.retain(|known| known.index != index);
        self.unjudged.push(UnjudgedOp { index, op, why: why.lines().next().unwrap_or_default().into() });
    }

    /// Sets aside the ops that the evaluator does not cover, and the custom ops that the library lacks.
    pub(super) fn set_aside_unknown_ops(&mut self, lacks_custom_op: bool) -> Result<()> {
        let (cutter, graph) = (self.model.cutter, self.model.cutter.graph);
        if !lacks_custom_op && Evaluator::check(graph).is_ok() {
            return Ok(());
        }
        for op in self.ops.clone() {
            let part = cutter.select(&[op], Expose::Ends);
            let alone = graph.extract(&part.ops, &part.inputs, &part.outputs).map_err(|why| why.to_string());
            let has_custom_op =
                alone.as_ref().is_ok_and(|alone| alone.ops().any(|op| op.code == BuiltinOp::Custom));
            let checked =
                alone.and_then(|alone| Evaluator::check(&alone).map_err(|why| Fault::from(why).message));
            if lacks_custom_op && has_custom_op && self.compute(&part)?.is_err_and(|seen| seen.lacks_op()) {
                self.set_aside(op, "the library lacks it");
            } else if let Err(why) = checked {
                self.set_aside(op, &why);
            }
        }
        Ok(())
    }

    /// The ops after one that is set aside get drawn values from it, unless the side can compute the real ones.
    fn set_aside(&mut self, op: usize, why: &str) {
        let graph = self.model.cutter.graph;
        self.ops.retain(|other| *other != op);
        self.leave_unjudged(op, why);
        for &result in &graph.main().ops[op].outputs {
            let (declared, role) = (&graph.main().tensors[result], Roles::new(graph, &[]).of(result));
            let mut generator = ValueGenerator::new(self.seed, result);
            self.values.set(result, || {
                let element_type = declared.element_type()?;
                Some(role.draw(&mut generator, Pattern::Noise, element_type, &declared.shape).ok()?.into())
            });
        }
    }

    /// Replaces the drawn values with those that the side computes.
    pub(super) fn take_real_values(&mut self) -> Result<()> {
        let (cutter, ops) = (self.model.cutter, &self.model.cutter.graph.main().ops);
        let results = Vec::from_iter(self.unjudged.iter().flat_map(|op| ops[op.index].outputs.clone()));
        if let Ok(mut real) =
            self.compute(&cutter.select_showing(&cutter.live_ops(), &|tensor| results.contains(&tensor)))?
        {
            real.retain(|tensor| results.contains(&tensor));
            self.values.include(real);
        }
        Ok(())
    }

    /// A custom op's result may be declared with a shape or values that its readers cannot take. That is no fault of
    /// the side, so those readers are set aside too.
    pub(super) fn set_aside_misfits(&mut self) -> Result<()> {
        let before = self.values.clone();
        for op in self.ops.clone() {
            match self.evaluate(&self.model.cutter.select(&[op], Expose::Ends))? {
                Some(values) => self.values.include(values),
                None => {
                    self.set_aside(op, "it cannot take the values that stand in for those of a custom op")
                }
            }
        }
        self.values.include(before);
        Ok(())
    }
}

//! An op's operands as text. That and the op's version are what a delegate looks at when it decides whether to take it.

use crate::{Op, Subgraph};

impl Subgraph {
    /// The op's operands and results, as in `int8, constant int8, absent -> int8`. An op that takes any number of
    /// operands has one text for each of them, as in `any of constant int8`.
    pub fn operand_lists(&self, op: &Op) -> Vec<String> {
        let operand = |input: &Option<usize>| match input.map(|tensor| &self.tensors[tensor]) {
            Some(tensor) if tensor.is_constant() => format!("constant {}", tensor.type_name()),
            Some(tensor) => tensor.type_name(),
            None => "absent".into(),
        };
        let operands = op.code.operands();
        if operands.repeats && operands.roles.last() != Some(&super::OperandRole::Other) {
            return op.inputs.iter().map(|input| format!("any of {}", operand(input))).collect();
        }
        let mut results = Vec::from_iter(op.outputs.iter().map(|tensor| self.tensors[*tensor].type_name()));
        results.dedup();
        let text =
            format!("{} -> {}", Vec::from_iter(op.inputs.iter().map(operand)).join(", "), results.join(", "));
        vec![text.trim().into()]
    }
}

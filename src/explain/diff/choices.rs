//! Outputs that come from a choice made on floats, such as a CAST to an integer or the indices of TOPK_V2.
//!
//! Floats that differ only by rounding may fall on either side of such a choice. So the floats are compared, and
//! then the rest of the model is judged on the floats that the side under test had.

use std::collections::BTreeSet;

use anyhow::Result;
use tflite_model::{BuiltinOp, Cutter, Expose, Op};

use super::{Sides, Trace};
use crate::cases::Case;
use crate::compare::Rule;
use crate::tensor::Value;

/// The ops from the first choice on, as a case on the tested side's floats. `None` if the sides differ before that.
/// `computed` holds the outputs of the side under test, which differ from those that `case` expects.
pub fn rest_after_choices(
    sides: &mut Sides,
    cutter: &Cutter,
    case: &Case,
    computed: &[Value],
    rule: Rule,
) -> Result<Option<Case>> {
    let main = cutter.graph.main();
    let (before, after) = split_at_choices(cutter);
    let Some(rest) = cutter.cut(&after, Expose::Ends).ok().filter(|_| !after.is_empty()) else {
        return Ok(None);
    };
    let is_handed_on = |tensor: &usize| rest.inputs.contains(tensor) || main.outputs.contains(tensor);
    let floats =
        Vec::from_iter(before.iter().flat_map(|op| main.ops[*op].outputs.clone()).filter(is_handed_on));

    let Ok(reference) = Trace::take_showing(cutter, case, sides.reference, &floats)? else {
        return Ok(None);
    };
    let Ok(tested) = reference.retaken_on(sides.tested)? else { return Ok(None) };
    // If showing the floats has changed the result, it may have hidden a fault.
    if !tested.has_outputs(computed) || !reference.agrees_with(&tested, &floats, rule) {
        return Ok(None);
    }
    if !sides.tested.check(&tested.case(&rest, &rest.outputs), rule)?.passed() {
        return Ok(None);
    }
    Ok(sides.reference.record(&tested.case(&rest, &[]))?.ok())
}

/// The ops that depend on no choice, and the others. A choice on the model's own inputs is the same on both sides.
pub fn split_at_choices(cutter: &Cutter) -> (Vec<usize>, Vec<usize>) {
    let ops = &cutter.graph.main().ops;
    let (mut computed, mut chosen) = (BTreeSet::new(), BTreeSet::new());
    cutter.live_ops().into_iter().partition(|index| {
        let op = &ops[*index];
        let follows_choice = op.present_inputs().any(|input| {
            chosen.contains(&input)
                || (computed.contains(&input) && is_float(cutter, input) && chooses(cutter, op))
        });
        if follows_choice { &mut chosen } else { &mut computed }.extend(op.outputs.iter().copied());
        !follows_choice
    })
}

fn chooses(cutter: &Cutter, op: &Op) -> bool {
    use BuiltinOp::*;
    match op.code {
        Shape | Rank | Quantize => false,
        Floor | Ceil | Round | Sign | FloorDiv | FloorMod => true,
        _ => {
            op.name() == "TFLite_Detection_PostProcess"
                || op.outputs.iter().any(|result| !is_float(cutter, *result))
        }
    }
}

fn is_float(cutter: &Cutter, tensor: usize) -> bool {
    cutter.graph.main().tensors[tensor]
        .element_type()
        .is_some_and(|element_type| element_type.integer_range().is_none())
}

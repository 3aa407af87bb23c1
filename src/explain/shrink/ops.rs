//! Fewer ops, and plainer ones.

use std::collections::BTreeSet;

use anyhow::Result;
use tflite_generate::set_versions;
use tflite_model::{AddOptions, BuiltinOp, Cutter, GraphTensor, Op, TensorType};

use super::need::Need;
use super::search::{Search, Trial};
use crate::cases::editable::Subject;

/// Takes the place of an op whose kind does not matter. Every delegate has it, and it may work in place.
pub const STAND_IN: BuiltinOp = BuiltinOp::Add;

type Edit = fn(&Subject, usize) -> Option<Subject>;

pub fn shrink(search: &mut Search) -> Result<()> {
    // Most faults are those of one op, which is quickly found.
    for op in 0..search.best.ops().len() {
        if search.best.ops().len() > 1
            && search.attempt(keeping(&search.best, &|other| other == op))? == Trial::Fails
        {
            break;
        }
    }
    if let [op] = search.best.ops() {
        for subgraph in op.builtin_options.called_subgraphs() {
            if search.attempt(called_subgraph(&search.best, subgraph))? == Trial::Fails {
                break;
            }
        }
        return Ok(());
    }
    let replacements =
        search.uses_stand_ins.then_some([as_reshape as Edit, as_stand_in]).into_iter().flatten();
    for edit in [without as Edit, with_operands_as_outputs, bypassed].into_iter().chain(replacements) {
        for op in (0..search.best.ops().len()).rev() {
            if search.best.ops().len() > 1 {
                search.attempt(edit(&search.best, op))?;
            }
        }
    }
    for output in search.best.graph.main().outputs.clone() {
        let mut candidate = search.best.clone();
        candidate.graph.main_mut().outputs.retain(|other| *other != output);
        search.attempt_without(Need::InnerOutput, search.best.reader(output).map(|_| candidate))?;
    }
    Ok(())
}

/// Keeps some of the ops. Each result of a dropped op becomes an input or a constant, with its exact value.
fn keeping(subject: &Subject, is_kept: &dyn Fn(usize) -> bool) -> Option<Subject> {
    let (mut part, cutter) = (subject.clone(), Cutter::new(&subject.graph));
    let (kept, dropped): (Vec<_>, Vec<_>) =
        subject.ops().iter().enumerate().partition(|(index, _)| is_kept(*index));
    part.graph.main_mut().ops = kept.into_iter().map(|(_, op)| op.clone()).collect();
    for (index, op) in dropped {
        for &result in &op.outputs {
            match part.reader(result).map(|_| subject.exact_values(result)) {
                None => {}
                Some(values) if cutter.is_static(index) => part.set_values(result, values?),
                Some(values) => part.feed(result, values?),
            }
        }
    }
    Some(part.tidy()).filter(|part| !part.graph.main().outputs.is_empty())
}

fn without(subject: &Subject, index: usize) -> Option<Subject> {
    keeping(subject, &|other| other != index)
}

/// An op may matter only because it takes a tensor out of a delegate's partition. An output does that too.
fn with_operands_as_outputs(subject: &Subject, index: usize) -> Option<Subject> {
    let mut part = without(subject, index)?;
    let is_inner =
        |tensor: &usize| part.maker(*tensor).is_some() && !part.graph.main().outputs.contains(tensor);
    let inner = BTreeSet::from_iter(subject.ops()[index].present_inputs().filter(is_inner));
    part.graph.main_mut().outputs.extend(&inner);
    (!inner.is_empty()).then_some(part)
}

/// The readers of an op's result read its input instead.
fn bypassed(subject: &Subject, index: usize) -> Option<Subject> {
    let op = &subject.ops()[index];
    let &[result] = &op.outputs[..] else { return None };
    let input = op.present_inputs().find(|input| subject.maker(*input).is_some())?;
    let [from, to] = [input, result].map(|tensor| subject.tensor(tensor));
    let mut shorter = subject.clone();
    let ops = &mut shorter.graph.main_mut().ops;
    ops.remove(index);
    ops.iter_mut()
        .flat_map(|op| &mut op.inputs)
        .filter(|operand| **operand == Some(result))
        .for_each(|operand| *operand = Some(input));
    ((from.tensor_type, &from.quantization) == (to.tensor_type, &to.quantization)).then(|| shorter.tidy())
}

/// Replaces an op with [`STAND_IN`]. If the failure stays, the op's kind does not matter, and failures with one cause
/// come to look alike.
fn as_stand_in(subject: &Subject, index: usize) -> Option<Subject> {
    // In a longer graph a RESHAPE stays, since it shows which tensors share their memory.
    let stays = |op: &Op| op.code == STAND_IN || (op.code == BuiltinOp::Reshape && subject.ops().len() > 2);
    let op = Some(&subject.ops()[index]).filter(|op| !stays(op))?;
    let &[result] = &op.outputs[..] else { return None };
    let of_result = subject.tensor(result);
    let mut operands = Vec::from_iter(op.present_inputs().filter(|input| subject.maker(*input).is_some()));
    let can_be_added =
        of_result.tensor_type == TensorType::Float32 || of_result.per_tensor_quantization().is_some();
    if !can_be_added
        || operands.iter().any(|operand| subject.tensor(*operand).tensor_type != of_result.tensor_type)
    {
        return None;
    }
    let (mut plainer, template) = (subject.clone(), operands.first().copied().unwrap_or(result));
    while operands.len() < 2 {
        let name = format!("x_{}", plainer.graph.main().tensors.len());
        operands.push(
            plainer.graph.main_mut().add_tensor(GraphTensor { name, ..subject.tensor(template).clone() }),
        );
        plainer.feed(*operands.last()?, subject.exact_values(template)?);
    }
    let add = Op::new(STAND_IN).with_options(AddOptions { pot_scale_int16: false, ..Default::default() });
    Some(replacing(plainer, index, add, &operands[..2]))
}

fn as_reshape(subject: &Subject, index: usize) -> Option<Subject> {
    let op = Some(&subject.ops()[index])
        .filter(|op| matches!(op.code, BuiltinOp::Squeeze | BuiltinOp::ExpandDims))?;
    let sizes = Vec::from_iter(subject.tensor(*op.outputs.first()?).shape.iter().map(|size| *size as i32));
    let mut plainer = subject.clone();
    let shape = plainer.graph.main_mut().add_tensor(GraphTensor::constant("shape", &[sizes.len()], &sizes));
    Some(replacing(plainer, index, Op::new(BuiltinOp::Reshape), &[op.present_inputs().next()?, shape]))
}

fn replacing(mut subject: Subject, index: usize, op: Op, inputs: &[usize]) -> Subject {
    let main = subject.graph.main_mut();
    let outputs = main.ops[index].outputs.clone();
    main.tensors[outputs[0]].name = format!("{}_{}", op.name().to_lowercase(), outputs[0]);
    main.ops[index] = Op { inputs: inputs.iter().copied().map(Some).collect(), outputs, ..op };
    set_versions(&mut subject.graph);
    subject.tidy()
}

/// A subgraph that the only op calls, as a model of its own. Its arguments are that op's last operands.
fn called_subgraph(subject: &Subject, subgraph: usize) -> Option<Subject> {
    let (operands, body) =
        (Vec::from_iter(subject.ops()[0].present_inputs()), subject.graph.subgraphs.get(subgraph)?);
    let mut inner = Subject { graph: subject.graph.clone(), inputs: vec![Vec::new(); subject.inputs.len()] };
    *inner.graph.main_mut() = tflite_model::Subgraph { inputs: Vec::new(), ..body.clone() };
    for (input, operand) in
        body.inputs.iter().zip(&operands[operands.len().checked_sub(body.inputs.len())?..])
    {
        inner.feed(*input, subject.exact_values(*operand)?);
    }
    Some(inner.tidy())
}

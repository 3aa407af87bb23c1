//! Ops that run other subgraphs.

use tflite_model::tensor::Freedom;

use super::prelude::*;

pub const IF_ELSE: Definition = Definition::many(if_else, Steps::NONE);

/// Input 0 is the condition, and the others are the branch's arguments.
fn if_else(node: &Node) -> Result<Vec<Array>> {
    let options = node.options::<IfOptions>();
    let branch = if node.index(0)? != 0 { options.then_subgraph_index } else { options.else_subgraph_index };
    node.call(branch, &node.inputs_from(1)?)
}

pub const CASE: Definition = Definition::many(case, Steps::NONE);

/// An index that is out of range picks the last branch.
fn case(node: &Node) -> Result<Vec<Array>> {
    let branches = node.options::<StablehloCaseOptions>().branch_subgraph_indices;
    node.budget.spend(&[branches.len()])?;
    let branch =
        usize::try_from(node.index(0)?).ok().and_then(|index| branches.get(index)).or(branches.last());
    node.call(*branch.ok_or_else(|| Error::invalid("it has no branch"))?, &node.inputs_from(1)?)
}

pub const WHILE_LOOP: Definition = Definition::many(while_loop, Steps::NONE);

fn while_loop(node: &Node) -> Result<Vec<Array>> {
    let options = node.options::<WhileOptions>();
    let mut values: Vec<Array> = node.inputs_from(0)?.into_iter().cloned().collect();
    loop {
        let answers = node.call(options.cond_subgraph_index, &Vec::from_iter(&values))?;
        let [answer] = &answers[..] else { return Err(Error::invalid("its condition must have one result")) };
        node.doubt_if(!answer.is_certain() || answer.freedom == Freedom::Anything);
        if answer.single::<Int>()?.value == 0 {
            return Ok(values);
        }
        values = node.call(options.body_subgraph_index, &Vec::from_iter(&values))?;
    }
}

pub const CALL_ONCE: Definition = Definition::many(call_once, Steps::NONE);

/// It runs its subgraph in the first invoke only.
fn call_once(node: &Node) -> Result<Vec<Array>> {
    let subgraph = node.options::<CallOnceOptions>().init_subgraph_index;
    let is_first = node.context.state.borrow_mut().initialized_subgraphs.insert(shape::size(subgraph.0)?);
    if is_first { node.call(subgraph, &[]) } else { Ok(Vec::new()) }
}

pub const COMPOSITE: Definition = Definition::many(composite, Steps::NONE);

/// A composite means what its decomposition does, whatever its name.
fn composite(node: &Node) -> Result<Vec<Array>> {
    let options = node.options::<StablehloCompositeOptions>();
    node.budget.spend(&[options.name.len() + options.composite_attributes.len()])?;
    node.call(options.decomposition_subgraph_index, &node.inputs_from(0)?)
}

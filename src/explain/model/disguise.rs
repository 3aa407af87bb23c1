//! Takes out of a finding what its model's owner may want to keep secret, as far as it still fails without that.

use anyhow::Result;
use bytes::Bytes;
use tflite_generate::{Pattern, ValueGenerator};
use tflite_model::{BuiltinOp, Graph, GraphTensor, Selection, VarHandleOptions};

use crate::cases::{Case, Invoke, Role, Roles, Step, by_position};
use crate::compare::Rule;
use crate::explain::diff::{Finding, Sides, witness_of_reference_fault};
use crate::outcome::Outcome;
use crate::report::Secret;
use crate::tensor::{ElementType, Tensor};

/// A fault that depends on values may not show on the first that are drawn.
const DRAWS: u64 = 3;

pub struct Disguise {
    /// What the finding's case still has of the real model and the user's inputs.
    pub secrets: Vec<Secret>,
}

impl Disguise {
    pub fn new(has_users_inputs: bool) -> Self {
        let inputs = has_users_inputs.then_some(Secret::Inputs);
        Self { secrets: [Secret::Names, Secret::Weights].into_iter().chain(inputs).collect() }
    }

    /// Replaces each secret without which the case still fails, and forgets those that it does not have.
    pub fn apply(&mut self, sides: &mut Sides, finding: &mut Finding, rule: Rule) -> Result<()> {
        for secret in self.secrets.clone() {
            for seed in 1..=if secret == Secret::Names { 1 } else { DRAWS } {
                let Some(changed) = without(secret, &finding.case, seed) else { break };
                let expected = match sides.reference.record(&changed)? {
                    Ok(expected) => expected,
                    // Only wrong values need the right ones in order to show.
                    Err(_) if finding.outcome != Outcome::Mismatch => witness_of_reference_fault(changed),
                    Err(_) => continue,
                };
                let seen = sides.tested.check(&expected, rule)?;
                // A case that does not repeat its failure has no use for the real values.
                if seen.outcome() == finding.outcome || sides.tested.check(&finding.case, rule)?.passed() {
                    finding.case = expected;
                    self.secrets.retain(|other| *other != secret);
                    break;
                }
            }
        }
        Ok(())
    }
}

/// The case with drawn values or plain names in place of `secret`. It expects nothing yet.
fn without(secret: Secret, case: &Case, seed: u64) -> Option<Case> {
    let graph = Graph::read(&case.model).ok()?;
    let (mut inputs, Selection { ops, inputs: fed, outputs }) =
        (case.typed_inputs(&graph), Selection::whole(&graph));
    // Extracting drops the metadata and the keys of the signatures.
    let mut changed = graph.extract(&ops, &fed, &outputs).ok()?;
    match secret {
        Secret::Names => rename(&mut changed),
        Secret::Weights => redraw_constants(&mut changed, seed),
        Secret::Inputs => {
            for (position, tensor) in fed.iter().enumerate() {
                let (role, mut generator) =
                    (Roles::new(&graph, &[]).of(*tensor), ValueGenerator::new(seed, position));
                for input in inputs.iter_mut().filter_map(|inputs| inputs.get_mut(position)) {
                    if !matches!(role, Role::Fixed(_)) {
                        *input = drawn_like(input, &role, &mut generator)?;
                    }
                }
            }
        }
    }
    let invoke = |inputs| Step::Invoke(Invoke { inputs: by_position(inputs), ..Invoke::default() });
    Some(Case::from_steps(
        Bytes::from(changed.write().ok()?),
        case.tolerance,
        inputs.into_iter().map(invoke).collect(),
    ))
}

fn rename(graph: &mut Graph) {
    let mut variables = Vec::new();
    for (number, subgraph) in graph.subgraphs.iter_mut().enumerate() {
        subgraph.name = if number == 0 { "main".into() } else { format!("subgraph{number}") };
        subgraph.tensors.iter_mut().enumerate().for_each(|(index, tensor)| tensor.name = format!("t{index}"));
        for op in subgraph.ops.iter_mut().filter(|op| op.code == BuiltinOp::VarHandle) {
            let variable = op.options::<VarHandleOptions>();
            let number = variables.iter().position(|known| *known == variable).unwrap_or(variables.len());
            variables.push(variable);
            op.set_options(VarHandleOptions {
                container: String::new(),
                shared_name: format!("variable{number}"),
            });
        }
    }
}

/// Shapes, axes and the like stay, since they are part of what the op does.
fn redraw_constants(graph: &mut Graph, seed: u64) {
    for subgraph in &mut graph.subgraphs {
        let steers = |index: usize| {
            let operands = subgraph
                .ops
                .iter()
                .flat_map(|op| op.inputs.iter().enumerate().map(move |operand| (op, operand)));
            operands
                .filter(|(_, (_, input))| **input == Some(index))
                .any(|(op, (position, _))| op.role(position).steers())
        };
        let steering = Vec::from_iter((0..subgraph.tensors.len()).map(steers));
        for (index, tensor) in subgraph.tensors.iter_mut().enumerate().filter(|(index, _)| !steering[*index])
        {
            tensor.data =
                tensor.data.clone().map(|data| redrawn(tensor, data, &mut ValueGenerator::new(seed, index)));
        }
    }
}

/// A constant that cannot be read becomes drawn bytes.
fn redrawn(tensor: &GraphTensor, data: Bytes, generator: &mut ValueGenerator) -> Bytes {
    let element_type = tensor.element_type().unwrap_or(ElementType::U8);
    // A sparse or a packed constant stores fewer elements than its shape has.
    let shape = element_type.byte_size(1).map_or(tensor.shape.clone(), |width| vec![data.len() / width]);
    let stored = Tensor::new(element_type, shape, data.clone())
        .or_else(|_| Tensor::new(ElementType::U8, vec![data.len()], data));
    let drawn = stored.ok().and_then(|stored| drawn_like(&stored, &Role::Data(None), generator));
    drawn.map(|drawn| drawn.bytes().to_vec().into()).unwrap_or_default()
}

/// Values of about the same size and sign. A tensor that is all 0, 1 or −1 tells nothing, and optimizers look for it.
fn drawn_like(real: &Tensor, role: &Role, generator: &mut ValueGenerator) -> Option<Tensor> {
    let element_type = real.element_type();
    if element_type == ElementType::String {
        return role.draw(generator, Pattern::Noise, element_type, real.shape()).ok();
    }
    let (mut low, mut high, mut value) = (f64::INFINITY, f64::NEG_INFINITY, [0.0]);
    for position in 0..real.element_count() * element_type.parts() {
        real.read_reals(position, &mut value);
        if value[0].is_finite() {
            (low, high) = (low.min(value[0]), high.max(value[0]));
        }
    }
    let (low, high) = if low <= high { (low, high) } else { (-1.0, 1.0) };
    if low == high && [0.0, 1.0].contains(&low.abs()) {
        return Some(real.clone());
    }
    // The ends go out to powers of two, so that they tell no real value.
    let outwards = |end: f64, round: fn(f64) -> f64| {
        if end == 0.0 { 0.0 } else { round(end.abs().log2()).exp2().copysign(end) }
    };
    let (up, down) = (|power: f64| power.floor() + 1.0, |power: f64| power.ceil() - 1.0);
    let range = (
        outwards(low, if low < 0.0 { up } else { down }),
        outwards(high, if high < 0.0 { down } else { up }),
    );
    let role = if role.takes_edges() { &Role::Data(Some(range)) } else { role };
    role.draw(generator, Pattern::Noise, element_type, real.shape()).ok()
}

//! The evaluator on small models. Each expected value is TensorFlow's, or is worked out from the op's definition.
//!
//! The runner's `tests/exact` has the tests that need a real library, such as those of the recurrent layers.

#[macro_use]
mod assertions;
mod bounds;
mod control_flow;
mod definitions;
mod detection;
mod lookup;
mod notation;
mod random;
mod resources;
mod shorthand;
mod stablehlo;
mod weights;

use shorthand::{constant, declared, float};
use tflite_exact::{Error, Evaluator, Limits};
use tflite_model::tensor::{Element, Tensor};
use tflite_model::*;

/// A model with its state, which lasts from one run to the next.
struct Instance(Result<Evaluator<'static>, Error>);

impl Instance {
    fn run(&mut self, inputs: &[Tensor]) -> Result<Vec<Tensor>, Error> {
        self.0.as_mut().map_err(|refusal| refusal.clone())?.invoke(inputs)
    }
}

/// The graph goes through a file, as a user's does. The tests leave their tensors unnamed, so it has no signature.
fn exact(graph: &Graph) -> Instance {
    load(Graph { signatures: Vec::new(), ..graph.clone() }.write().unwrap())
}

fn load(file: Vec<u8>) -> Instance {
    let graph = Box::leak(Box::new(Graph::read(&file.into()).unwrap()));
    Instance(Evaluator::check(graph).map(|()| Evaluator::new(graph, Limits::default(), false)))
}

/// What `definitions` checks.
fn outputs_of(file: Vec<u8>, inputs: &[Tensor]) -> Result<Vec<Tensor>, Error> {
    load(file).run(inputs)
}

/// Evaluates one op whose inputs are all constants.
fn evaluate(
    op: Op,
    inputs: impl IntoIterator<Item = GraphTensor>,
    outputs: impl IntoIterator<Item = GraphTensor>,
) -> Result<Vec<Tensor>, Error> {
    exact(&Graph::single_op(op, inputs, outputs)).run(&[])
}

fn int(shape: &[usize]) -> GraphTensor {
    declared(TensorType::Int32, shape)
}

fn strings(values: &[&str]) -> GraphTensor {
    let tensor = Tensor::from_strings(vec![values.len()], values).unwrap();
    declared(TensorType::String, tensor.shape()).with_data(tensor.bytes().to_vec())
}

fn scalar<T: Element>(value: T) -> Tensor {
    Tensor::from_values([], &[value]).unwrap()
}

/// A subgraph that applies one op to two float scalars.
fn binary(op: BuiltinOp) -> Subgraph {
    Graph::single_op(Op::new(op), [float(&[]), float(&[])], [float(&[])]).subgraphs.remove(0)
}

/// The subgraphs that `graph` calls are numbered from 1.
fn calling(mut graph: Graph, subgraphs: impl IntoIterator<Item = Subgraph>) -> Graph {
    graph.subgraphs.extend(subgraphs);
    graph
}

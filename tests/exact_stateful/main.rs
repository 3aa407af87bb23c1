//! The exact evaluator on ops that the corpus does not reach: recurrent layers, state, lookups, random numbers,
//! StableHLO and packed weights. Each expected value is TensorFlow's, or is worked out here from the definition.

#[path = "../common/mod.rs"]
mod common;

mod control_flow;
mod detection;
mod layer;
mod lookup;
mod lstm;
mod random;
mod recurrent;
mod resources;
mod stablehlo;
mod weights;

use tflite_op_runner::__model::*;
use tflite_op_runner::{Element, Kernels, Placement, Tensor, TestInterpreter, Tflite, anyhow};

/// The tests leave their tensors unnamed, so the file has no signature.
fn file(graph: &Graph) -> Vec<u8> {
    Graph { signatures: Vec::new(), ..graph.clone() }.write().unwrap()
}

fn exact(graph: &Graph) -> TestInterpreter {
    Tflite::new().kernels(Kernels::Exact).interpreter(&file(graph), Placement::CpuOnly).unwrap()
}

/// Evaluates one op whose inputs are all constants.
fn evaluate(
    op: Op,
    inputs: impl IntoIterator<Item = GraphTensor>,
    outputs: impl IntoIterator<Item = GraphTensor>,
) -> anyhow::Result<Vec<Tensor>> {
    exact(&Graph::single_op(op, inputs, outputs)).run(&[])
}

fn declared(tensor_type: TensorType, shape: &[usize]) -> GraphTensor {
    GraphTensor::new("", tensor_type, shape)
}

fn float(shape: &[usize]) -> GraphTensor {
    declared(TensorType::Float32, shape)
}

fn int(shape: &[usize]) -> GraphTensor {
    declared(TensorType::Int32, shape)
}

fn constant<T: Constant>(shape: &[usize], values: &[T]) -> GraphTensor {
    GraphTensor::constant("", shape, values)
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

//! Runs the ops of a graph in order.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use bytes::Bytes;
use tflite_model::tensor::{ElementType, Freedom, Tensor};
use tflite_model::{BuiltinOp, Graph, Op, Subgraph};

use super::array::{Array, Element};
use super::budget::{Budget, Limits};
use super::definition::Definition;
use super::large_weights::{LargeWeights, joined};
use super::node::{Context, Node};
use super::state::State;
use super::storage::{Storage, is_quantized};
use super::{Error, Result, ops, require};

/// A subgraph that calls itself must not overflow the stack.
const DEEPEST_CALL: usize = 32;
/// What an op costs beyond its elements, in multiplications. It ends an endless loop within seconds.
const WORK_PER_OP: usize = 10_000;

/// Where a healthy sum may lean by a larger share than this, its mean error says nothing.
const MOST_DRIFT: f64 = 0.003;

/// The shape of each tensor that an invoke has fed or computed, by its subgraph and its index in that.
pub type Shapes = BTreeMap<(usize, usize), Vec<usize>>;

/// One instance of a model, with its own state.
pub struct Evaluator<'a> {
    graph: &'a Graph,
    budget: Budget,
    state: RefCell<State>,
    limits: Limits,
    half_precision: bool,
    largest_drift: Cell<f64>,
    depth: Cell<usize>,
    shapes: RefCell<Shapes>,
    a_shape_has_varied: Cell<bool>,
}

/// The values of a subgraph's tensors during one call.
struct Frame<'a> {
    index: usize,
    subgraph: &'a Subgraph,
    values: BTreeMap<usize, Array>,
    /// The model's outputs before they were rounded, with the steps that their op may be off.
    unrounded: BTreeMap<usize, (Array, f64)>,
}

impl<'a> Evaluator<'a> {
    /// With `half_precision`, the bounds are those of kernels that compute float32 in 16 bits.
    pub fn new(graph: &'a Graph, limits: Limits, half_precision: bool) -> Self {
        Self {
            graph,
            budget: Budget::new(limits),
            state: RefCell::default(),
            limits,
            half_precision,
            largest_drift: Cell::new(0.0),
            depth: Cell::new(0),
            shapes: RefCell::default(),
            a_shape_has_varied: Cell::new(false),
        }
    }

    /// Refuses a model that has an op which is not covered, even in a branch that may never run.
    pub fn check(graph: &Graph) -> Result<()> {
        let is_known = |op: &Op| op.loss.is_none() && !op.builtin_options.has_undeclared_parts();
        if let Some(op) = graph.ops().find(|op| ops::find(op).is_none() || !is_known(op)) {
            let options = if ops::find(op).is_some() { ", with these options" } else { "" };
            return Err(Error::unsupported(format!(
                "the exact evaluator does not cover the op {}{options}",
                op.name()
            )));
        }
        match graph
            .subgraphs
            .iter()
            .flat_map(|subgraph| &subgraph.tensors)
            .find_map(|tensor| Some((&tensor.name, tensor.loss?)))
        {
            Some((name, loss)) => {
                Err(Error::unsupported(format!("the exact evaluator cannot read tensor {name:?}: {loss}")))
            }
            None => Ok(()),
        }
    }

    /// Runs the main subgraph. Each output carries its bounds.
    pub fn invoke(&mut self, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
        let input_bytes = inputs.iter().map(|input| input.bytes().len()).sum();
        self.budget = Budget::new(self.limits.for_data_of(input_bytes));
        let main = self.graph.main();
        let decode = |(input, tensor): (&Tensor, &usize)| {
            self.budget.admit(input.shape())?;
            self.storage(main, *tensor).input(input)
        };
        let frame = self.run(0, inputs.iter().zip(&main.inputs).map(decode).collect::<Result<_>>()?)?;
        let encode = |tensor: &usize| {
            let (result, steps) = match frame.unrounded.get(tensor) {
                Some(unrounded) => unrounded.clone(),
                None => (self.read(&frame, *tensor)?, 0.0),
            };
            self.budget.admit(&result.shape)?;
            // Equal strings share their bytes until they are written out.
            let text: u64 =
                Bytes::all_of(&result).unwrap_or_default().iter().map(|string| string.len() as u64).sum();
            self.budget.check_room(text)?;
            self.budget.hold(result.len() + text as usize / 8)?;
            self.storage(main, *tensor).output(&result, steps)
        };
        main.outputs.iter().map(|tensor| encode(tensor).map(|output| self.with_judged_mean(output))).collect()
    }

    /// In half precision each bound is wide, so one float op must also be right on average. In a graph or a hybrid op,
    /// one rounded number may move all the results alike.
    fn with_judged_mean(&self, output: Tensor) -> Tensor {
        let is_one_float_op = || {
            self.graph.ops().filter(|op| op.code != BuiltinOp::Dequantize).count() == 1
                && !self.graph.main().tensors.iter().any(is_quantized)
        };
        let is_halved = self.half_precision && output.element_type() == ElementType::F32;
        if !(is_halved && self.largest_drift.get() <= MOST_DRIFT && is_one_float_op()) {
            return output;
        }
        let mut bounds = output.bounds().cloned();
        bounds.iter_mut().for_each(|bounds| bounds.unbiased_around = Some(0));
        output.with_bounds(bounds)
    }

    /// The first shape that each tensor has had since this was last called.
    pub fn take_shapes(&mut self) -> Shapes {
        self.a_shape_has_varied.set(false);
        self.shapes.take()
    }

    /// Whether a tensor has had a second shape since then, as one that grows in a loop does.
    pub fn a_shape_has_varied(&self) -> bool {
        self.a_shape_has_varied.get()
    }

    fn note_shape(&self, subgraph: usize, tensor: usize, value: &Array) {
        if *self.shapes.borrow_mut().entry((subgraph, tensor)).or_insert_with(|| value.shape.clone())
            != value.shape
        {
            self.a_shape_has_varied.set(true);
        }
    }

    /// Sets a variable tensor of the main subgraph back to zeros.
    pub fn reset_variable(&mut self, tensor: usize) {
        self.state.get_mut().variable_tensors.remove(&(0, tensor));
    }

    /// Sets every variable tensor back to zeros, and starts each random stream again. Resources keep their values.
    pub fn reset(&mut self) {
        self.state.get_mut().variable_tensors.clear();
        self.state.get_mut().random_draws.clear();
    }

    fn storage(&self, subgraph: &'a Subgraph, tensor: usize) -> Storage<'a> {
        Storage { tensor: &subgraph.tensors[tensor], subgraph, half_precision: self.half_precision }
    }

    /// Runs a subgraph for an op of control flow.
    fn call(&self, subgraph: usize, arguments: Vec<Array>) -> Result<Vec<Array>> {
        require!(subgraph < self.graph.subgraphs.len(), "there is no subgraph {subgraph}");
        require!(self.depth.get() < DEEPEST_CALL, "subgraphs call each other more than {DEEPEST_CALL} deep");
        let held = self.budget.held.get();
        self.depth.update(|depth| depth + 1);
        let results = self.run(subgraph, arguments).and_then(|frame| {
            let read = |tensor: &usize| {
                self.read(&frame, *tensor).and_then(|value| self.budget.hold(value.len()).map(|()| value))
            };
            frame.subgraph.outputs.iter().map(read).collect()
        });
        self.depth.update(|depth| depth - 1);
        self.budget.held.set(held);
        results
    }

    fn run(&self, index: usize, arguments: Vec<Array>) -> Result<Frame<'a>> {
        let subgraph = &self.graph.subgraphs[index];
        require!(
            arguments.len() == subgraph.inputs.len(),
            "subgraph {index} is given the wrong number of inputs"
        );
        self.budget.spend(&[WORK_PER_OP + 100 * (subgraph.inputs.len() + subgraph.outputs.len())])?;
        subgraph
            .inputs
            .iter()
            .zip(&arguments)
            .for_each(|(input, value)| self.note_shape(index, *input, value));
        let values = subgraph.inputs.iter().copied().zip(arguments).collect();
        let mut frame = Frame { index, subgraph, values, unrounded: BTreeMap::new() };
        let readers = subgraph
            .ops
            .iter()
            .enumerate()
            .flat_map(|(number, op)| op.present_inputs().map(move |tensor| (tensor, number)));
        let last_reader =
            BTreeMap::from_iter(readers.chain(subgraph.outputs.iter().map(|tensor| (*tensor, usize::MAX))));
        for (number, op) in subgraph.ops.iter().enumerate() {
            self.run_op(&mut frame, number, op).map_err(|error| error.in_op(number, &op.name()))?;
            for tensor in op.present_inputs().filter(|tensor| last_reader[tensor] == number) {
                self.budget.release(frame.values.remove(&tensor).map_or(0, |value| value.len()));
            }
        }
        Ok(frame)
    }

    fn run_op(&self, frame: &mut Frame<'a>, number: usize, op: &'a Op) -> Result<()> {
        self.budget.spend(&[WORK_PER_OP + 100 * (op.inputs.len() + op.outputs.len())])?;
        let held = self.budget.held.get();
        let read = |tensor: usize| {
            let value = self.read(frame, tensor)?;
            // An op's time is at least that of a pass over each input.
            self.budget.admit(&value.shape)?;
            self.budget.hold(if frame.values.contains_key(&tensor) {
                value.len() / 4
            } else {
                value.len()
            })?;
            Ok(value)
        };
        let definition =
            ops::find(op).ok_or_else(|| Error::unsupported("the exact evaluator does not cover it"))?;
        let large = LargeWeights::of(frame.subgraph, number);
        let is_whole = |position| large.as_ref().is_none_or(|large| !large.divides(position));
        let inputs =
            op.inputs.iter().enumerate().map(|(position, input)| input.filter(|_| is_whole(position)));
        let inputs = inputs.map(|input| input.map(read).transpose()).collect::<Result<_>>()?;
        let results = match &large {
            Some(large) => vec![self.evaluate_in_pieces(definition, large, inputs)?],
            None => self.evaluate(definition, self.graph, (frame.index, number), inputs)?,
        };
        require!(results.len() >= op.outputs.len(), "it has too many outputs");
        self.budget.held.set(held);
        for (tensor, result) in op.outputs.iter().zip(results) {
            self.budget.admit(&result.shape)?;
            self.budget.hold(result.len())?;
            self.note_shape(frame.index, *tensor, &result);
            let storage = self.storage(frame.subgraph, *tensor);
            let steps = definition.steps.of(storage.tensor.tensor_type);
            if self.depth.get() == 0 && frame.subgraph.outputs.contains(tensor) {
                frame.unrounded.insert(*tensor, (result.clone(), steps));
                // It is rounded when it is handed out.
                if number + 1 == frame.subgraph.ops.len() {
                    continue;
                }
            }
            frame.values.insert(*tensor, storage.round(result, steps)?);
        }
        Ok(())
    }

    fn evaluate(
        &self,
        definition: Definition,
        graph: &Graph,
        place: (usize, usize),
        inputs: Vec<Option<Array>>,
    ) -> Result<Vec<Array>> {
        let context = Context {
            graph,
            budget: &self.budget,
            state: &self.state,
            half_precision: self.half_precision,
            largest_drift: &self.largest_drift,
            call: &|subgraph, arguments| self.call(subgraph, arguments),
        };
        let node = Node::new(context, place, inputs);
        let mut results = definition.evaluate(&node)?;
        if node.is_in_doubt() {
            results.iter_mut().for_each(|result| result.freedom = Freedom::Anything);
        }
        Ok(results)
    }

    /// `inputs` lacks those that are taken apart.
    fn evaluate_in_pieces(
        &self,
        definition: Definition,
        large: &LargeWeights,
        mut inputs: Vec<Option<Array>>,
    ) -> Result<Array> {
        let evaluate = |kept: &[usize], mut inputs: Vec<Option<Array>>| {
            let piece = large.piece(kept)?;
            let subgraph = piece.main();
            for (position, tensor) in subgraph.ops[0].inputs.iter().enumerate() {
                if let Some(tensor) =
                    tensor.filter(|_| large.divides(position)).map(|tensor| &subgraph.tensors[tensor])
                {
                    self.budget.admit(&tensor.shape)?;
                    inputs[position] =
                        Some(Storage { tensor, subgraph, half_precision: self.half_precision }.constant()?);
                }
            }
            Ok(self.evaluate(definition, &piece, (0, 0), inputs)?.remove(0))
        };
        if let Some(Some(indices)) = large.indices.and_then(|position| inputs.get_mut(position)) {
            let (rows, renumbered) = large.rows(indices)?;
            *indices = renumbered;
            return evaluate(&rows, inputs);
        }
        let mut blocks = Vec::new();
        for channels in large.blocks() {
            let block = evaluate(&channels, inputs.clone())?;
            self.budget.hold(block.len())?;
            blocks.push(block);
        }
        let is_in_doubt = blocks.iter().any(|block| block.freedom == Freedom::Anything);
        Ok(Array { freedom: if is_in_doubt { Freedom::Anything } else { Freedom::None }, ..joined(&blocks)? })
    }

    fn read(&self, frame: &Frame<'a>, tensor: usize) -> Result<Array> {
        let state = self.state.borrow();
        if let Some(value) = state.variable_tensors.get(&(frame.index, tensor)).or(frame.values.get(&tensor))
        {
            return Ok(value.clone());
        }
        let storage = self.storage(frame.subgraph, tensor);
        let declared = storage.tensor;
        self.budget.admit(&declared.shape)?;
        if declared.is_constant() {
            return storage.constant();
        }
        // A file cannot mark a tensor with no elements as a constant.
        require!(
            declared.is_variable || declared.shape.contains(&0) || declared.sparsity.is_some(),
            "nothing gives tensor {:?} a value",
            declared.name
        );
        storage.zeros()
    }
}

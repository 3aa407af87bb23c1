//! One op as its function sees it: operands, options, and the ways to make a result.

use std::cell::{Cell, RefCell};

use tflite_model::tensor::{Freedom, shape_text};
use tflite_model::{Graph, Op, OptionsTable, Subgraph, SubgraphIndex};

use super::array::{Array, Element};
use super::budget::Budget;
use super::number::Int;
use super::rounding::{FloatFormat, half_sum_drift, units_for_half_sum, units_for_sum};
use super::state::State;
use super::storage::Storage;
use super::{Error, Result, require, shape};

/// What an op may use of the evaluator that runs it.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub graph: &'a Graph,
    pub budget: &'a Budget,
    pub state: &'a RefCell<State>,
    pub half_precision: bool,
    /// In half precision, how far the sums so far may lean to one side in a healthy kernel, as a share of themselves.
    pub largest_drift: &'a Cell<f64>,
    /// Runs the subgraph with this index on these arguments.
    pub call: &'a dyn Fn(usize, Vec<Array>) -> Result<Vec<Array>>,
}

pub struct Node<'a> {
    pub context: Context<'a>,
    pub op: &'a Op,
    /// The index of its subgraph, and its index there.
    pub place: (usize, usize),
    /// The floats that its kernels compute with.
    pub float: FloatFormat,
    pub budget: &'a Budget,
    subgraph: &'a Subgraph,
    inputs: Vec<Option<Array>>,
    is_in_doubt: Cell<bool>,
}

impl<'a> Node<'a> {
    pub fn new(context: Context<'a>, place: (usize, usize), inputs: Vec<Option<Array>>) -> Self {
        let Context { graph, budget, half_precision, .. } = context;
        let subgraph = &graph.subgraphs[place.0];
        let op = &subgraph.ops[place.1];
        let float = op.outputs.first().map_or(FloatFormat::F64, |output| {
            Storage { tensor: &subgraph.tensors[*output], subgraph, half_precision }.float_format()
        });
        let is_in_doubt = Cell::new(inputs.iter().flatten().any(|input| input.freedom == Freedom::Anything));
        Self { context, op, place, float, budget, subgraph, inputs, is_in_doubt }
    }

    /// Whether its kernels compute float32 in 16 bits.
    pub fn is_halved(&self) -> bool {
        self.context.half_precision && self.float == FloatFormat::F16
    }

    /// The error allowed for a sum, in the units of [`units_for_sum`].
    pub fn units_for_sum(&self, terms: usize, equal_terms: usize) -> f64 {
        if self.is_halved() {
            units_for_half_sum(terms, equal_terms)
        } else {
            units_for_sum(terms, equal_terms)
        }
    }

    /// How far such sums may also drift, as a share of themselves. `kept` is the share of the terms' sizes that has not
    /// cancelled.
    pub fn drift_of_sum(&self, terms: usize, kept: impl FnOnce() -> f64) -> f64 {
        if !self.is_halved() {
            return 0.0;
        }
        self.context.largest_drift.update(|largest| largest.max(half_sum_drift(terms) * kept().powi(2)));
        half_sum_drift(terms)
    }

    pub fn options<T: OptionsTable>(&self) -> T {
        self.op.options()
    }

    pub fn input(&self, number: usize) -> Result<&Array> {
        self.inputs.get(number).and_then(Option::as_ref).ok_or_else(|| missing_input(number))
    }

    /// The first `N` inputs.
    pub fn inputs<const N: usize>(&self) -> Result<[&Array; N]> {
        let first = (0..N).map(|number| self.input(number)).collect::<Result<Vec<_>>>()?;
        Ok(std::array::from_fn(|number| first[number]))
    }

    pub fn inputs_from(&self, first: usize) -> Result<Vec<&Array>> {
        (first..self.inputs.len()).map(|number| self.input(number)).collect()
    }

    /// Models leave an input out by giving either no tensor or an empty one.
    pub fn optional(&self, number: usize) -> Option<&Array> {
        self.inputs.get(number)?.as_ref().filter(|input| input.len() > 0)
    }

    /// An input that steers the op, such as indices or axes. The numbers are cut off at 32 bits, which is beyond
    /// any axis.
    pub fn indices(&self, number: usize) -> Result<Vec<i64>> {
        let input = self.input_storage(number)?.raw(self.input(number)?)?;
        self.doubt_if(!input.is_certain());
        Ok(input.ints()?.iter().map(|int| int.value.clamp(i32::MIN.into(), i32::MAX.into()) as i64).collect())
    }

    pub fn index(&self, number: usize) -> Result<i64> {
        self.input(number)?.single::<Int>()?;
        Ok(self.indices(number)?[0])
    }

    pub fn sizes(&self, number: usize) -> Result<Vec<usize>> {
        self.indices(number)?.into_iter().map(shape::size).collect()
    }

    /// Notes that healthy kernels may choose differently here, so that any result is right, even its shape.
    pub fn doubt_if(&self, is_in_doubt: bool) {
        self.is_in_doubt.update(|before| before || is_in_doubt);
    }

    pub fn is_in_doubt(&self) -> bool {
        self.is_in_doubt.get()
    }

    pub fn storage(&self, tensor: usize) -> Storage<'a> {
        let (subgraph, half_precision) = (self.subgraph, self.context.half_precision);
        Storage { tensor: &subgraph.tensors[tensor], subgraph, half_precision }
    }

    pub fn input_storage(&self, number: usize) -> Result<Storage<'a>> {
        let tensor = self.op.inputs.get(number).copied().flatten();
        Ok(self.storage(tensor.ok_or_else(|| missing_input(number))?))
    }

    pub fn output_storage(&self) -> Result<Storage<'a>> {
        Ok(self.storage(*self.op.outputs.first().ok_or_else(|| Error::invalid("it has no output"))?))
    }

    /// Keeps `value` in the variable that is input `number`, for the next invoke.
    pub fn set_variable(&self, number: usize, value: &Array) -> Result<()> {
        let storage = self.input_storage(number)?;
        if let Some(tensor) = self.op.inputs[number].filter(|_| storage.tensor.is_variable) {
            let mut value = value.reshaped(&self.input(number)?.shape)?;
            if self.is_in_doubt() {
                value.freedom = Freedom::Anything;
            }
            let mut state = self.context.state.borrow_mut();
            state.variable_tensors.insert((self.place.0, tensor), value);
            state.check_size(self.budget)?;
        }
        Ok(())
    }

    pub fn call(&self, subgraph: SubgraphIndex, arguments: &[&Array]) -> Result<Vec<Array>> {
        // The subgraph may write to variables, and a healthy kernel may not have called it at all.
        self.context.state.borrow_mut().is_in_doubt |= self.is_in_doubt();
        (self.context.call)(shape::size(subgraph.0)?, arguments.iter().copied().cloned().collect())
    }

    /// Makes an array from each element's position.
    pub fn build<T: Element>(
        &self,
        shape: &[usize],
        element: impl FnMut(usize) -> Result<T>,
    ) -> Result<Array> {
        self.budget.admit(shape)?;
        Ok(Array::new(shape, (0..shape::count(shape)).map(element).collect::<Result<Vec<T>>>()?))
    }

    /// Applies `function` to each pair of elements, after broadcasting.
    pub fn zip<T: Element, U: Element>(
        &self,
        a: &Array,
        b: &Array,
        mut function: impl FnMut(T, T) -> U,
    ) -> Result<Array> {
        let shape = shape::broadcast(&a.shape, &b.shape)?;
        let (a, b) = (self.repeating(a, &shape)?, self.repeating(b, &shape)?);
        let pairs = T::all_of(&a)?.iter().cycle().zip(T::all_of(&b)?.iter().cycle());
        let mut results = Vec::with_capacity(shape::count(&shape));
        results.extend(pairs.take(shape::count(&shape)).map(|(a, b)| function(a.clone(), b.clone())));
        Ok(Array::new(&shape, results))
    }

    /// An array that gives `x` broadcast to `shape` when its elements are repeated. A bias needs no copy.
    fn repeating(&self, x: &Array, shape: &[usize]) -> Result<Array> {
        self.budget.admit(shape)?;
        let leading_ones = x.shape.iter().take_while(|length| **length == 1).count();
        if shape.ends_with(&x.shape[leading_ones..]) { Ok(x.clone()) } else { self.broadcast(x, shape) }
    }

    pub fn broadcast(&self, x: &Array, shape: &[usize]) -> Result<Array> {
        self.budget.admit(shape)?;
        require!(
            shape::broadcast(&x.shape, shape)? == shape,
            "{} cannot be broadcast to {}",
            shape_text(&x.shape),
            shape_text(shape)
        );
        x.take(shape, &shape::broadcast_positions(&x.shape, shape), None)
    }

    /// Picks elements of `x`, axis by axis: coordinate `i` of the result is coordinate `source(axis, i)` of `x`.
    /// Where that is outside `x`, the result is `padding`, or zero if there is none.
    pub fn pick(
        &self,
        x: &Array,
        shape: &[usize],
        padding: Option<&Array>,
        source: &dyn Fn(usize, i64) -> i64,
    ) -> Result<Array> {
        require!(shape.len() == x.rank(), "it has {} sizes for {} axes", shape.len(), x.rank());
        self.budget.admit(shape)?;
        let strides = shape::strides(&x.shape);
        let offset = |axis: usize, at: usize| {
            let source = usize::try_from(source(axis, at as i64)).ok();
            Some(source.filter(|source| *source < x.shape[axis])? * strides[axis])
        };
        x.take(shape, &shape::positions(shape, &offset), padding)
    }

    /// Axis `i` of the result is axis `order[i]` of `x`.
    pub fn transpose(&self, x: &Array, order: &[usize]) -> Result<Array> {
        let is_permutation = order.len() == x.rank() && (0..x.rank()).all(|axis| order.contains(&axis));
        require!(is_permutation, "{order:?} is not an order of {} axes", x.rank());
        self.budget.admit(&x.shape)?;
        let (shape, strides) =
            (Vec::from_iter(order.iter().map(|axis| x.shape[*axis])), shape::strides(&x.shape));
        x.take(&shape, &shape::positions(&shape, &|axis, at| Some(at * strides[order[axis]])), None)
    }
}

fn missing_input(number: usize) -> Error {
    Error::invalid(format!("it lacks input {number}"))
}

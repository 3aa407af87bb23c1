//! The walk through a sequence, which RNNs and LSTMs share.

use super::joining::{join, stack};
use super::prelude::*;

/// What the many small arrays of one step cost, in multiplications.
const WORK_PER_STEP: usize = 50_000;

/// How a layer goes through a sequence.
#[derive(Clone, Copy)]
pub struct Walk<'a> {
    pub input: &'a Array,
    /// A second sequence, which has weights of its own.
    pub auxiliary: Option<&'a Array>,
    /// Time is the first axis and batch is the second, instead of the other way round.
    pub time_major: bool,
    pub backwards: bool,
}

/// Takes the input and the auxiliary input of one time, and gives the output of that time.
type Step<'a> = &'a mut dyn FnMut(&Array, Option<&Array>) -> Result<Array>;

impl<'a> Walk<'a> {
    pub fn forwards(input: &'a Array, time_major: bool) -> Self {
        Self { input, auxiliary: None, time_major, backwards: false }
    }

    /// The two walks of a bidirectional layer. An auxiliary input that has no weights is the backward walk's input.
    pub fn both_ways(
        node: &'a Node,
        auxiliary: usize,
        auxiliary_weights: usize,
        time_major: bool,
    ) -> Result<[Self; 2]> {
        let (input, auxiliary) = (node.input(0)?, node.optional(auxiliary));
        let has_same_steps = |other: &Array| other.shape.get(..2) == input.shape.get(..2);
        require!(
            auxiliary.is_none_or(has_same_steps),
            "its two inputs differ in their batches or their steps"
        );
        let (auxiliary, backward_input) = if node.optional(auxiliary_weights).is_some() {
            (auxiliary, input)
        } else {
            (None, auxiliary.unwrap_or(input))
        };
        let forwards = Self { input, auxiliary, time_major, backwards: false };
        Ok([forwards, Self { input: backward_input, backwards: true, ..forwards }])
    }

    pub fn batches(self) -> Result<usize> {
        let shape = self.input.dims::<3>()?;
        if shape[..2].contains(&0) {
            return Err(Error::unsupported("an empty sequence or batch is not covered"));
        }
        Ok(shape[usize::from(self.time_major)])
    }

    pub fn run(self, node: &Node, step: Step) -> Result<Array> {
        let axis = usize::from(!self.time_major);
        let times = self.input.dims::<3>()?[axis];
        let at = |sequence: &Array, time: usize| {
            require!(sequence.dims::<3>()?[..2] == self.input.shape[..2], "its sequences differ in length");
            let source = |along, at| if along == axis { time as i64 } else { at };
            node.pick(sequence, &shape::with_axis(&sequence.shape, axis, 1), None, &source)?
                .reshaped(&shape::without_axis(&sequence.shape, axis))
        };
        let mut outputs = Vec::new();
        for time in (0..times).map(|count| if self.backwards { times - 1 - count } else { count }) {
            node.budget.spend(&[WORK_PER_STEP])?;
            let output = step(
                &at(self.input, time)?,
                self.auxiliary.map(|auxiliary| at(auxiliary, time)).transpose()?.as_ref(),
            )?;
            node.budget.hold(output.len() + 8)?;
            outputs.push(output);
        }
        if self.backwards {
            outputs.reverse();
        }
        stack(node, &Vec::from_iter(&outputs), axis as i64)
    }
}

/// Runs a layer on an input that has no axis of time.
pub fn single_step(node: &Node, layer: &dyn Fn(Walk) -> Result<Array>) -> Result<Array> {
    let [batches, depth] = node.input(0)?.dims()?;
    let output = layer(Walk::forwards(&node.input(0)?.reshaped(&[1, batches, depth])?, true))?;
    output.reshaped(&output.shape[1..])
}

/// The outputs of a bidirectional layer, side by side in one tensor if they are to be merged.
pub fn merged(node: &Node, outputs: [Array; 2], is_merged: bool) -> Result<Vec<Array>> {
    Ok(if is_merged { vec![join(node, &outputs.each_ref(), 2)?] } else { outputs.into() })
}

/// A state as a matrix, with a row for each batch.
pub fn state(node: &Node, input: usize, batches: usize) -> Result<Array> {
    let state = node.input(input)?;
    state.reshaped(&[batches, state.len().checked_div(batches).unwrap_or(0)])
}

/// The sum of matrices of one shape.
pub fn add(node: &Node, a: &Array, b: &Array) -> Result<Array> {
    require!(a.shape == b.shape, "its weights and its states do not fit together");
    node.zip(a, b, |a: Real, b| a + b)
}

//! What the evaluator knows of an op.

use crate::Result;
use crate::array::Array;
use crate::node::Node;
use crate::rounding::Steps;

/// An op's function and its bounds. The function adds the error of float kernels to its results. The error of
/// quantized kernels is stated here, because it applies when a result is rounded to its tensor's scale.
#[derive(Clone, Copy)]
pub struct Definition {
    function: Function,
    pub steps: Steps,
}

#[derive(Clone, Copy)]
enum Function {
    One(fn(&Node) -> Result<Array>),
    Many(fn(&Node) -> Result<Vec<Array>>),
}

impl Definition {
    /// For an op with one result.
    pub const fn one(function: fn(&Node) -> Result<Array>, steps: Steps) -> Self {
        Self { function: Function::One(function), steps }
    }

    /// For an op with no result, or several.
    pub const fn many(function: fn(&Node) -> Result<Vec<Array>>, steps: Steps) -> Self {
        Self { function: Function::Many(function), steps }
    }

    pub fn evaluate(self, node: &Node) -> Result<Vec<Array>> {
        match self.function {
            Function::One(function) => Ok(vec![function(node)?]),
            Function::Many(function) => function(node),
        }
    }
}

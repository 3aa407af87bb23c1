//! How other crates make the values that their suites and backends hand over.

use bytes::Bytes;

use crate::backend::{Delegation, Extent, PortInfo, RuntimeInfo};
use crate::cases::{Case, Data, Invoke, Port, Step, by_position};
use crate::compare::Tolerance;
use crate::tensor::Value;

impl Case {
    /// A case for a model file's bytes, judged as an op case is. It needs at least one invoke.
    pub fn new(model: impl Into<Vec<u8>>) -> Self {
        Self::from_steps(Bytes::from(model.into()), Tolerance::Op, Vec::new())
    }

    /// Adds an invoke, with its inputs and every expected output in the model's order.
    #[must_use]
    pub fn invoke<V: Into<Value>>(
        self,
        inputs: impl IntoIterator<Item = V>,
        expected: impl IntoIterator<Item = V>,
    ) -> Self {
        self.then(Invoke {
            inputs: by_position(inputs),
            outputs: by_position(expected),
            lists_every_output: true,
            ..Invoke::default()
        })
    }

    /// Adds an invoke, with its inputs and the outputs to check by name.
    #[must_use]
    pub fn invoke_named<'a, V: Into<Value>>(
        self,
        inputs: impl IntoIterator<Item = (&'a str, V)>,
        expected: impl IntoIterator<Item = (&'a str, V)>,
    ) -> Self {
        let port = |(name, value): (&str, V)| (Port::Name(name.into()), Data::Value(value.into()));
        self.then(Invoke {
            inputs: inputs.into_iter().map(port).collect(),
            outputs: expected.into_iter().map(port).collect(),
            ..Invoke::default()
        })
    }

    /// Judges its floats by |got − expected| ≤ atol + rtol × |expected|.
    ///
    /// # Panics
    ///
    /// If either is negative or not finite.
    #[must_use]
    pub fn with_tolerance(self, rtol: f64, atol: f64) -> Self {
        let is_sound = |slack: f64| slack.is_finite() && slack >= 0.0;
        assert!(is_sound(rtol) && is_sound(atol), "a tolerance must be a number, zero or more");
        Self { tolerance: Tolerance::Numpy { rtol, atol }, ..self }
    }

    fn then(mut self, invoke: Invoke) -> Self {
        self.steps.push(Step::Invoke(invoke));
        self
    }
}

impl PortInfo {
    /// A port with one name and no quantization.
    pub fn new(name: impl Into<String>) -> Self {
        Self { names: vec![name.into()], ..Self::default() }
    }
}

impl RuntimeInfo {
    /// A runtime with kernels of its own, in fp32.
    pub fn new(name: impl Into<String>, version: impl Into<String>) -> Self {
        let (kernels, precision) = ("custom".into(), "fp32".into());
        Self { path: name.into(), version: version.into(), kernels, precision, ..Self::default() }
    }
}

impl Delegation {
    /// A delegate took `delegated_ops` of a model's `ops`.
    pub fn new(delegated_ops: usize, ops: usize) -> Self {
        let extent = match delegated_ops {
            0 => Extent::None,
            taken if taken < ops => Extent::Partial,
            _ => Extent::Full,
        };
        Self { extent, ops, delegated_ops: Some(delegated_ops), cpu_ops: Vec::new(), notes: String::new() }
    }
}

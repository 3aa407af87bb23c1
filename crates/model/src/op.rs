//! One op of a subgraph.

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;
use serde_json::{Map, Value};

use super::{BuiltinOp, CustomOptionsFormat, Loss, OperandRole, Options, OptionsTable};

#[derive(Clone, Debug, PartialEq)]
pub struct Op {
    pub code: BuiltinOp,
    pub version: i32,
    /// An optional input that is left out is `None`, so that the others keep their positions.
    pub inputs: Vec<Option<usize>>,
    pub outputs: Vec<usize>,
    /// Tensors that only carry the scales of values inside the op, as in a quantized LSTM.
    pub intermediates: Vec<usize>,
    /// For each input, whether it is a variable that the op changes. It may be empty if there is none.
    pub mutating_variable_inputs: Vec<bool>,
    pub builtin_options: Options,
    /// The name of an op whose code is `Custom`.
    pub custom_name: Option<Arc<str>>,
    pub custom_options: Bytes,
    pub custom_options_format: CustomOptionsFormat,
    pub loss: Option<Loss>,
}

impl Op {
    /// The schema's name for a builtin op, such as `CONV_2D`, or a custom op's own name.
    pub fn name(&self) -> Cow<'_, str> {
        match self.code {
            BuiltinOp::Custom => self.custom_name.as_deref().unwrap_or_default().into(),
            builtin => builtin.name(),
        }
    }

    /// The inputs, without those that are left out.
    pub fn present_inputs(&self) -> impl Iterator<Item = usize> {
        self.inputs.iter().flatten().copied()
    }

    /// What the input at `position` is.
    pub fn role(&self, position: usize) -> OperandRole {
        self.code.operands().role(position).unwrap_or(OperandRole::Other)
    }

    /// The input whose type says which kernel computes the op. Some ops have a shape, an axis or a condition before it.
    pub fn main_input(&self) -> Option<usize> {
        *self.inputs.get(self.code.operands().main?)?
    }

    /// The filter, or the second matrix.
    pub fn weights(&self) -> Option<usize> {
        *self.inputs.get(self.code.operands().roles.iter().position(|role| role.is_weights())?)?
    }

    /// The op's options, or the schema's defaults if it has none of this kind.
    pub fn options<T: OptionsTable>(&self) -> T {
        self.builtin_options.get().cloned().unwrap_or_default()
    }

    /// Replaces all of the builtin options, including any that are newer than the declaration.
    pub fn set_options(&mut self, options: impl OptionsTable) {
        self.builtin_options = Options::new(options);
    }

    /// The options by their names in the schema, as results files show them.
    pub fn options_json(&self) -> Map<String, Value> {
        let mut json = self.builtin_options.json();
        if !self.custom_options.is_empty() {
            json.insert("custom_options_bytes".into(), self.custom_options.len().into());
        }
        json
    }
}

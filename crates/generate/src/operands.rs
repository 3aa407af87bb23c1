//! Adds tensors and ops to the case that is being drawn.

use tflite_model::{BuiltinOp, GraphTensor, Op, OptionsTable, Subgraph, SubgraphIndex, TensorType};

use super::domain::{ANY, Domain};
use super::draw::Draw;
use super::elements::Elements;
use super::form::{is_float, is_packed};
use super::random::Random;
use super::role::{Contents, Groups, Id, Role, Scaling};
use super::scenario::Size;
use super::shape::count;

/// Stands for an optional operand that is left out.
pub const ABSENT: Id = Id::MAX;

impl Draw {
    /// Adds a tensor. Unless it is computed or made constant, it is an input of the model.
    pub fn tensor(
        &mut self,
        name: &str,
        tensor_type: TensorType,
        shape: &[usize],
        contents: Contents,
        scaling: Scaling,
    ) -> Id {
        let main = &mut self.subgraphs[0];
        let is_taken = main.tensors.iter().any(|tensor| tensor.name == name);
        let name = if is_taken { format!("{name}_{}", main.tensors.len()) } else { name.into() };
        self.roles.push(Role { contents, scaling, is_constant: false, resized_axis: None });
        main.add_tensor(GraphTensor::new(&name, tensor_type, shape))
    }

    pub fn remove_last_tensor(&mut self) {
        self.roles.pop();
        self.subgraphs[0].tensors.pop();
    }

    pub fn declared(&mut self, tensor: Id) -> &mut GraphTensor {
        &mut self.subgraphs[0].tensors[tensor]
    }

    pub fn shape_of(&self, tensor: Id) -> Vec<usize> {
        self.subgraphs[0].tensors[tensor].shape.clone()
    }

    /// `scaling` if the form is quantized.
    pub fn if_quantized(&self, scaling: Scaling) -> Scaling {
        if self.form.is_quantized { scaling } else { Scaling::None }
    }

    /// An operand of the main type, with a scale of its own.
    pub fn input(&mut self, shape: &[usize], domain: Domain) -> Id {
        self.tensor(
            "x",
            self.form.main,
            shape,
            Contents::Values(domain),
            self.if_quantized(Scaling::FromValues),
        )
    }

    /// An operand of the main type, with the scale of `other`.
    pub fn input_like(&mut self, other: Id, shape: &[usize], domain: Domain) -> Id {
        self.tensor(
            "x",
            self.form.main,
            shape,
            Contents::Values(domain),
            self.if_quantized(Scaling::SameAs(other)),
        )
    }

    /// An operand that is not quantized.
    pub fn input_of(&mut self, name: &str, tensor_type: TensorType, shape: &[usize], domain: Domain) -> Id {
        self.tensor(name, tensor_type, shape, Contents::Values(domain), Scaling::None)
    }

    pub fn rescale(&mut self, tensor: Id, scaling: Scaling) {
        self.roles[tensor].scaling = scaling;
    }

    pub fn constant(&mut self, tensor: Id) -> Id {
        self.roles[tensor].is_constant = true;
        tensor
    }

    /// Makes a tensor constant in two cases of three. Tensors with the same label get the same choice.
    pub fn mostly_constant(&mut self, label: &'static str, tensor: Id) -> Id {
        let is_packed = is_packed(self.declared(tensor).tensor_type);
        let kind =
            self.option(label, if is_packed { &["constant"] } else { &["constant", "constant", "input"] });
        self.roles[tensor].is_constant = kind == "constant";
        tensor
    }

    /// Integers that steer the op, such as axes or sizes. They are the same in each invoke.
    pub fn parameter(
        &mut self,
        name: &str,
        tensor_type: TensorType,
        shape: &[usize],
        values: Vec<i64>,
    ) -> Id {
        self.varying_parameter(name, tensor_type, shape, move |_| values.clone())
    }

    /// A parameter that is a list of sizes.
    pub fn sizes(&mut self, name: &str, tensor_type: TensorType, sizes: &[usize]) -> Id {
        self.parameter(name, tensor_type, &[sizes.len()], sizes.iter().map(|size| *size as i64).collect())
    }

    /// A parameter that is drawn anew for each invoke, unless it is a constant.
    pub fn varying_parameter(
        &mut self,
        name: &str,
        tensor_type: TensorType,
        shape: &[usize],
        draw: impl Fn(&mut Random) -> Vec<i64> + 'static,
    ) -> Id {
        let tensor = self.custom(name, tensor_type, shape, move |random| Elements::integers(draw(random)));
        self.mostly_constant("parameters", tensor)
    }

    /// An input whose elements come from `draw`, whatever the class of values. Indices need that, for example.
    pub fn custom(
        &mut self,
        name: &str,
        tensor_type: TensorType,
        shape: &[usize],
        draw: impl Fn(&mut Random) -> Elements + 'static,
    ) -> Id {
        self.tensor(name, tensor_type, shape, Contents::Custom(Box::new(draw)), Scaling::None)
    }

    /// An input of integers from `low` to `high`.
    pub fn integers(
        &mut self,
        name: &str,
        tensor_type: TensorType,
        shape: &[usize],
        low: i64,
        high: i64,
    ) -> Id {
        let count = count(shape);
        self.custom(name, tensor_type, shape, move |random| {
            Elements::Integers((0..count).map(|_| random.whole(low.into(), high.into())).collect())
        })
    }

    pub fn index_type(&mut self) -> TensorType {
        self.option("indices", &[TensorType::Int32, TensorType::Int64])
    }

    /// Constant weights of the form's type, for sums of `terms` products. Such a sum is about as large as its inputs.
    pub fn weights(&mut self, shape: &[usize], terms: usize, groups: Groups) -> Id {
        let tensor_type = self.form.weights.unwrap_or(self.form.main);
        let scaling = match tensor_type {
            _ if is_float(tensor_type) => Scaling::None,
            TensorType::Uint8 => Scaling::FromValues,
            TensorType::Int2 => Scaling::FullRange(groups),
            TensorType::Int4 if self.option("range", &["narrow", "narrow", "narrow", "full"]) == "full" => {
                Scaling::FullRange(groups)
            }
            _ => Scaling::Symmetric(groups),
        };
        let domain = ANY.within(2.0 / libm::sqrt(terms.max(1) as f64)).leeway(1.0).tame();
        let weights = self.tensor("weights", tensor_type, shape, Contents::Values(domain), scaling);
        self.constant(weights)
    }

    /// Weights that are an input of the model in some cases. For a hybrid op, they are in fewer cases.
    pub fn second_operand(&mut self, shape: &[usize], terms: usize, groups: Groups) -> Id {
        let weights = self.weights(shape, terms, groups);
        if self.form.is_hybrid() && self.pick("surely constant", &[true, true, false]) {
            self.class("second", "constant");
            return weights;
        }
        self.mostly_constant("second", weights)
    }

    /// One scale for all weights, or one for each index of `axis`.
    pub fn weight_groups(&mut self, axis: usize) -> Groups {
        let has_choice =
            self.form.weights.is_some_and(|weights| !is_float(weights) && weights != TensorType::Uint8);
        match has_choice && self.option("per", &["channel", "channel", "tensor"]) == "channel" {
            true => Groups::Channels { axis },
            false => Groups::Whole,
        }
    }

    /// One scale for each `size` weights along a row. This adds the tensor that holds those scales.
    pub fn weight_blocks(&mut self, [rows, columns]: [usize; 2], size: usize) -> Groups {
        let shape = [rows, columns / size];
        let scales = self.tensor("scales", TensorType::Float16, &shape, Contents::Computed, Scaling::None);
        Groups::Blocks { size, scales }
    }

    /// A constant bias for the products of `x` and `weights`.
    pub fn bias(&mut self, tensor_type: TensorType, channels: usize, x: Id, weights: Id) -> Id {
        let scaling = self.if_quantized(Scaling::Product(x, weights));
        let bias =
            self.tensor("bias", tensor_type, &[channels], Contents::Values(ANY.within(3.0).tame()), scaling);
        self.constant(bias)
    }

    /// A tensor that an op keeps from one invoke to the next.
    pub fn state(&mut self, tensor_type: TensorType, shape: &[usize], scaling: Scaling) -> Id {
        let state = self.tensor("state", tensor_type, shape, Contents::Computed, scaling);
        self.declared(state).is_variable = true;
        state
    }

    /// In a case that is resized, this axis grows. All such axes of a case grow by the same amount.
    pub fn resizable(&mut self, tensor: Id, axis: usize) {
        if self.scenario.size == Size::Resized && axis < self.shape_of(tensor).len() {
            self.roles[tensor].resized_axis = Some(axis);
        }
    }

    /// A result of the model. Its shape is filled in when the model has been evaluated.
    pub fn output_as(&mut self, tensor_type: TensorType, scaling: Scaling) -> Id {
        let output = self.tensor("y", tensor_type, &[], Contents::Computed, scaling);
        self.subgraphs[0].outputs.push(output);
        output
    }

    /// A result of the main type, with a calibrated scale.
    pub fn output(&mut self) -> Id {
        self.output_as(self.form.main, self.if_quantized(Scaling::Calibrated))
    }

    /// A result of the main type, with the scale of `other`.
    pub fn output_like(&mut self, other: Id) -> Id {
        self.output_as(self.form.main, self.if_quantized(Scaling::SameAs(other)))
    }

    /// A result that is not quantized.
    pub fn output_of(&mut self, tensor_type: TensorType) -> Id {
        self.output_as(tensor_type, Scaling::None)
    }

    /// Adds the op that the case is about.
    pub fn apply(&mut self, inputs: &[Id], outputs: &[Id]) {
        self.add_op(Op::new(self.op), inputs, outputs);
    }

    pub fn apply_with(&mut self, options: impl OptionsTable, inputs: &[Id], outputs: &[Id]) {
        self.add_op(Op::new(self.op).with_options(options), inputs, outputs);
    }

    pub fn add_op(&mut self, op: Op, inputs: &[Id], outputs: &[Id]) {
        let present = inputs.iter().map(|input| Some(*input).filter(|input| *input != ABSENT));
        self.subgraphs[0].add_op(op, present, outputs.iter().copied());
        for output in outputs {
            if is_packed(self.declared(*output).tensor_type) {
                self.unpack(*output);
            }
        }
    }

    /// A packed result cannot be read, so the model turns it into floats.
    fn unpack(&mut self, packed: Id) {
        self.subgraphs[0].outputs.retain(|output| *output != packed);
        let op =
            if self.roles[packed].scaling == Scaling::None { BuiltinOp::Cast } else { BuiltinOp::Dequantize };
        let floats = self.output_of(TensorType::Float32);
        self.add_op(Op::new(op), &[packed], &[floats]);
    }

    pub fn add_subgraph(&mut self, subgraph: Subgraph) -> SubgraphIndex {
        self.subgraphs.push(Subgraph { name: format!("called_{}", self.subgraphs.len()), ..subgraph });
        SubgraphIndex(self.subgraphs.len() as i32 - 1)
    }
}

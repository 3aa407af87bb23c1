//! A case while it is being drawn: its choices, and the classes that record them.

use std::fmt::Write;

use tflite_model::{Activation, BuiltinOp, Graph, OperandRole, Subgraph, TensorType};

use super::beyond::{BEYOND, Beyond};
use super::class::{Class, ClassValue};
use super::domain::Variety;
use super::form::{Form, bits, is_float, is_packed};
use super::random::{Random, key};
use super::role::{Contents, Role};
use super::scenario::{Scenario, Size, Values};
use super::sketch::Sketch;

/// The functions in `ops` build their case in this. `sizes.rs` adds the methods for shapes, and `operands.rs` those for tensors.
pub struct Draw {
    /// The op that the case is about. For a graph it is `Custom`, as a placeholder.
    pub op: BuiltinOp,
    pub form: Form,
    pub scenario: Scenario,
    pub random: Random,
    /// The main subgraph comes first.
    pub(super) subgraphs: Vec<Subgraph>,
    /// One for each tensor of the main subgraph.
    pub(super) roles: Vec<Role>,
    /// Those that the op has asked about, and whether the case lies beyond one of them.
    pub(super) limits: Vec<Beyond>,
    pub(super) has_gone_beyond: bool,
    /// An op whose version is given, and does not follow from what it uses.
    pub(super) version: Option<(BuiltinOp, i32)>,
    /// The cases of one form share this key, and are counted by `turn`.
    series: u64,
    turn: usize,
    classes: Vec<Class>,
}

impl Draw {
    /// `series` is a key for the seed, the op and the form.
    pub(super) fn new(op: BuiltinOp, form: Form, scenario: Scenario, series: u64, turn: usize) -> Self {
        let random = Random::new(&[series, turn as u64]);
        let subgraphs = vec![Subgraph { name: "main".into(), ..Subgraph::default() }];
        let mut draw = Self {
            op,
            form,
            scenario,
            random,
            subgraphs,
            roles: Vec::new(),
            limits: Vec::new(),
            has_gone_beyond: scenario.beyond == Some(Beyond::Type),
            version: None,
            series,
            turn,
            classes: Vec::new(),
        };
        draw.class("type", form.main);
        let is_narrow_integer = bits(form.main) <= 16 && form.main != TensorType::Bool;
        if is_narrow_integer && !form.is_quantized {
            draw.class("quantized", "no");
        }
        if let Some(weights) = form.weights {
            draw.class("weights", weights);
        }
        // A packed tensor is a constant, and a constant cannot be empty.
        if is_packed(form.main) || form.weights.is_some_and(is_packed) {
            draw.never(Size::Empty);
        }
        draw
    }

    /// Gives the case a class, unless it has one with this key. A new key or word must be added to `vocabulary.rs`.
    pub fn class(&mut self, key: &'static str, value: impl Into<ClassValue>) {
        if self.classes.iter().all(|class| class.key != key) {
            self.classes.push(Class { key, value: value.into() });
        }
    }

    /// Gives the op this version, whatever it uses.
    pub fn set_version(&mut self, version: i32) {
        self.classes.retain(|class| class.key != "version");
        self.class("version", version);
        self.version = Some((self.op, version));
    }

    /// Mends the classes that say which operands are constants, after that has been changed.
    pub(super) fn restate_constants(&mut self) {
        let op = self.subgraphs[0].ops.iter().find(|op| op.code == self.op);
        let word = |is_constant: bool| ClassValue::from(if is_constant { "constant" } else { "input" });
        let is_constant = |wanted: fn(OperandRole) -> bool| {
            let inputs =
                op.iter().flat_map(|op| op.inputs.iter().enumerate().map(|(at, input)| (op.role(at), input)));
            inputs
                .filter(|(role, _)| wanted(*role))
                .flat_map(|(_, input)| *input)
                .all(|input| self.roles[input].is_constant)
        };
        let (weights, parameters) =
            (word(is_constant(OperandRole::is_weights)), word(is_constant(OperandRole::steers)));
        self.classes
            .retain(|class| !["operands", "operand", "value", "slopes", "exponent"].contains(&class.key));
        for class in &mut self.classes {
            match class.key {
                "second" => class.value = weights.clone(),
                "parameters" => class.value = parameters.clone(),
                _ => {}
            }
        }
    }

    pub fn list_class(&mut self, key: &'static str, items: &[impl Into<ClassValue> + Clone]) {
        self.class(key, items);
    }

    /// Picks one of `choices`. Successive cases of a form take each in turn, so none is left to chance.
    /// The order is shuffled for each label, so that two options do not move in step.
    pub fn pick<T: Copy>(&self, label: &str, choices: &[T]) -> T {
        let (lap, place) = (self.turn / choices.len(), self.turn % choices.len());
        choices[Random::new(&[self.series, key(label), lap as u64]).permutation(choices.len())[place]]
    }

    /// Picks one of `choices`, and makes it a class.
    pub fn option<T: Copy + Into<ClassValue>>(&mut self, label: &'static str, choices: &[T]) -> T {
        let choice = self.pick(label, choices);
        self.class(label, choice);
        choice
    }

    /// The same for an option that has a value for each of several axes.
    pub fn list_option<const N: usize>(&mut self, label: &'static str, choices: &[[usize; N]]) -> [usize; N] {
        let choice = self.pick(label, choices);
        self.list_class(label, &choice);
        choice
    }

    pub fn flag(&mut self, label: &'static str) -> bool {
        self.option(label, &[false, true])
    }

    pub fn activation(&mut self) -> Activation {
        use Activation::*;
        self.option("activation", &[None, None, Relu, Relu6, ReluN1To1])
    }

    /// Rules out a class of size that the op cannot have. A case of that class gets the nearest one instead.
    pub fn never(&mut self, size: Size) {
        if self.scenario.size == size {
            self.scenario.size = match size {
                Size::VeryLong => Size::Long,
                Size::Huge => Size::Large,
                Size::Long => Size::Tail,
                _ => Size::Small,
            };
        }
    }

    /// Rules out both classes of size that have a long axis.
    pub fn never_long(&mut self) {
        self.never(Size::VeryLong);
        self.never(Size::Long);
    }

    pub(super) fn finish(mut self, suite: &str, seed: u64, number: usize) -> Sketch {
        self.go_beyond_scales();
        let main = &mut self.subgraphs[0];
        for (index, (role, tensor)) in self.roles.iter_mut().zip(&main.tensors).enumerate() {
            role.is_constant |= self.scenario.is_folded && !matches!(role.contents, Contents::Computed);
            // The file format cannot tell an empty constant from a tensor with no data.
            role.is_constant =
                (role.is_constant || is_packed(tensor.tensor_type) || tensor.sparsity.is_some())
                    && !tensor.shape.contains(&0);
            if !role.is_constant && !matches!(role.contents, Contents::Computed) {
                main.inputs.push(index);
            }
        }
        if self.roles.iter().any(|role| role.resized_axis.is_some() && role.is_constant) {
            self.roles.iter_mut().for_each(|role| role.resized_axis = None);
        }
        if self.roles.iter().all(|role| role.resized_axis.is_none()) {
            self.never(Size::Resized);
        }
        if matches!(self.scenario.values, Values::Nan | Values::Infinity) && !self.can_hold_nan() {
            self.scenario.values = Values::Ordinary;
        }
        self.scenario.beyond = self.scenario.beyond.filter(|_| self.has_gone_beyond);
        let threads = if self.scenario.is_threaded { self.option("threads", &[4, 2, 3]) } else { 1 };
        self.add_common_classes();
        let name = case_name(suite, &self.classes, seed, number);
        let mut graph = Graph::new(self.subgraphs.remove(0));
        graph.subgraphs.append(&mut self.subgraphs);
        graph.set_threads(threads as u8);
        Sketch {
            name,
            classes: self.classes,
            graph,
            roles: self.roles,
            scenario: self.scenario,
            version: self.version,
            random: self.random,
        }
    }

    fn can_hold_nan(&self) -> bool {
        self.roles.iter().zip(&self.subgraphs[0].tensors).any(|(role, tensor)| {
            matches!(role.contents, Contents::Values(domain) if matches!(domain.variety, Variety::All | Variety::Coarse))
                && is_float(tensor.tensor_type)
                && !tensor.shape.contains(&0)
        })
    }

    fn add_common_classes(&mut self) {
        if let Some(first) = self.roles.iter().position(|role| matches!(role.contents, Contents::Values(_))) {
            self.list_class("shape", &self.shape_of(first));
        }
        if self.scenario.is_folded {
            self.restate_constants();
            self.class("folded", true);
        }
        if let Some(limit) = self.scenario.beyond {
            self.class(BEYOND, <&str>::from(limit));
        }
        self.class("size", <&str>::from(self.scenario.size));
        self.class("values", <&str>::from(self.scenario.values));
        if self.form.is_quantized {
            self.class("scales", <&str>::from(self.scenario.scales));
        }
    }
}

fn case_name(suite: &str, classes: &[Class], seed: u64, number: usize) -> String {
    let mut name = format!("{suite}_");
    for class in classes {
        let _ = write!(name, "{class},");
    }
    name + &format!("seed={seed},n={number}")
}

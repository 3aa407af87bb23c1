//! Draws each kind of op that real converters have written. `written.txt` lists them.
//!
//! No rule gives their versions. A quantizer writes those of int8 for int16 too, and the ops of a model share one
//! version for each code, which is the highest that any of them needs.

use tflite_model::{BuiltinOp, Graph, TensorType};

use super::draw::Draw;
use super::form::Form;
use super::ops::Recipe;
use super::role::{Contents, Scaling};
use super::sketch::Sketch;
use super::version::set_versions;

/// Each kind is found among far fewer draws than this.
pub const MOST_TRIES: usize = 2000;

#[derive(Clone, Copy)]
pub struct Written {
    pub op: BuiltinOp,
    pub version: i32,
    /// As `Subgraph::operand_lists` has them.
    pub operands: &'static str,
}

impl Written {
    pub fn all_of(op: BuiltinOp) -> impl Iterator<Item = Self> {
        let name = format!("{} ", op.name());
        include_str!("written.txt").lines().filter_map(move |line| {
            let (version, operands) = line.strip_prefix(&name)?.split_once(' ')?;
            Some(Self { op, version: version.parse().ok()?, operands })
        })
    }

    fn inputs(self) -> impl DoubleEndedIterator<Item = &'static str> {
        self.operands.split("->").next().unwrap_or_default().split(',').map(str::trim)
    }

    /// The op's form that has these types.
    pub fn form(self, recipe: &Recipe) -> Option<Form> {
        let last_word = |text: &'static str| text.rsplit(' ').next();
        let type_at = |position: Option<usize>| self.inputs().nth(position?).and_then(last_word);
        let is = |name: Option<&str>, of: TensorType| {
            name.is_some_and(|name| of.name().eq_ignore_ascii_case(name))
        };
        let operands = self.op.operands();
        let (main, weights) =
            (type_at(operands.main), type_at(operands.roles.iter().position(|role| role.is_weights())));
        let fit = |form: &Form| {
            let has_weights = form.weights.is_some_and(|of| is(weights, of));
            (
                is(main, form.main),
                is(last_word(self.operands), form.main),
                has_weights,
                form.is_quantized,
                is(type_at(Some(1)), form.main),
            )
        };
        recipe.forms.iter().rev().copied().max_by_key(fit)
    }

    /// Gives an op that has been drawn this kind's constants and its version.
    pub fn impose_on(self, d: &mut Draw) {
        d.set_version(self.version);
        let op = d.subgraphs[0].ops.iter().find(|op| op.code == self.op);
        // A kind that names any one operand stands for the last.
        for (input, operand) in op.iter().flat_map(|op| op.inputs.iter().rev()).zip(self.inputs().rev()) {
            if let Some(role) = input.map(|input| &mut d.roles[input])
                && !matches!(role.contents, Contents::Computed)
            {
                role.is_constant = operand.contains("constant");
            }
        }
        d.restate_constants();
    }

    /// Whether a sketch has this kind of op, and uses nothing that only a later version has.
    pub fn is_in(self, sketch: &Sketch) -> bool {
        let graph = with_stand_ins(sketch);
        let has_operands = graph.subgraphs.iter().any(|subgraph| {
            let ops = subgraph.ops.iter().filter(|op| op.code == self.op);
            ops.flat_map(|op| subgraph.operand_lists(op)).any(|list| list == self.operands)
        });
        has_operands
            && self.version_in(graph.clone()) <= self.version.max(self.version_in(with_types_only(graph)))
    }

    /// The version that the op needs, where quantized int16 counts as int8.
    fn version_in(self, mut graph: Graph) -> i32 {
        for tensor in &mut graph.main_mut().tensors {
            if tensor.tensor_type == TensorType::Int16 && tensor.quantization.is_some() {
                tensor.tensor_type = TensorType::Int8;
            }
        }
        set_versions(&mut graph);
        graph.main().ops.iter().find(|op| op.code == self.op).map_or(1, |op| op.version)
    }
}

/// Takes away the options, the shapes, sparsity and the scales for each channel, any of which may raise a version.
fn with_types_only(mut graph: Graph) -> Graph {
    let main = graph.main_mut();
    main.ops.iter_mut().for_each(|op| op.builtin_options = Default::default());
    for tensor in &mut main.tensors {
        (tensor.shape, tensor.sparsity) = (vec![1; 4], None);
        tensor.quantization.iter_mut().for_each(|parameters| parameters.scale.truncate(1));
    }
    graph
}

/// The sketch's graph, with stand-ins for the constants and the scales that it will have.
fn with_stand_ins(sketch: &Sketch) -> Graph {
    let mut graph = sketch.graph.clone();
    for (tensor, role) in graph.main_mut().tensors.iter_mut().zip(&sketch.roles) {
        if role.is_constant {
            tensor.data = Some(Vec::new().into());
        }
        if role.scaling != Scaling::None {
            let scales = vec![0.5; role.scaling.layout(&tensor.shape).0];
            *tensor = std::mem::take(tensor).quantized_per_channel(0, &scales);
        }
    }
    graph
}

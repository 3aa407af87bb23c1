//! Fills a sketch with values, quantizes it, and has it evaluated.

mod grids;
mod spans;

use anyhow::Result;
use tflite_model::tensor::Tensor;
use tflite_model::{BuiltinOp, Graph, GraphTensor, SparseIndexVector, SparsityParameters};

use crate::class::Class;
use crate::elements::Elements;
use crate::form::is_packed;
use crate::grid::{Grid, Span};
use crate::random::Random;
use crate::role::{Contents, Id, Role, Scaling};
use crate::scenario::{Scales, Scenario, Size};
use crate::shape::count;
use crate::values::Operand;
use crate::version::set_versions;

/// Invokes a graph once for each list of inputs, and gives the outputs of each invoke.
pub type Evaluate<'a> = &'a dyn Fn(&Graph, &[Vec<Tensor>]) -> Result<Vec<Vec<Tensor>>>;

/// A case that has its graph and its name, but no values yet.
pub struct Sketch {
    /// The suite, the classes, the seed and the case's number, as in `neg_type=float32,…,seed=1,n=0`.
    pub name: String,
    /// In the order in which the name has them. No key appears twice.
    pub classes: Vec<Class>,
    pub(super) graph: Graph,
    pub(super) roles: Vec<Role>,
    pub(super) scenario: Scenario,
    pub(super) version: Option<(BuiltinOp, i32)>,
    pub(super) random: Random,
}

/// A finished case.
pub struct Specimen {
    /// The model, with its weights and scales.
    pub graph: Graph,
    /// One list for each invoke.
    pub inputs: Vec<Vec<Tensor>>,
    /// What the evaluating function gave for each invoke.
    pub outputs: Vec<Vec<Tensor>>,
    /// It was drawn so that a healthy kernel's rounding errors cancel out.
    pub shows_rounding: bool,
}

/// A tensor's shape and values in one invoke.
struct Filling {
    tensor: Id,
    shape: Vec<usize>,
    elements: Elements,
}

impl Sketch {
    /// Its ops and how they are connected. Its constants have no values yet.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// About how many bytes its model and tensors need. Results have no shape yet, so room is left for them.
    pub(super) fn likely_memory(&self) -> u64 {
        const ROOM_FOR_RESULTS: usize = 3;
        let size = |tensor: &GraphTensor| {
            tensor.element_type().and_then(|element_type| element_type.byte_size(1)).unwrap_or(1)
                * count(&tensor.shape)
        };
        (self.graph.main().tensors.iter().map(size).sum::<usize>() * ROOM_FOR_RESULTS) as u64
    }

    /// Draws the values and the scales. An error is that of `evaluate`, or else a bug in this crate.
    pub fn fill(mut self, evaluate: Evaluate) -> Result<Specimen> {
        let mut spans = self.spans();
        let constants =
            Vec::from_iter((0..self.roles.len()).filter(|tensor| self.roles[*tensor].is_constant));
        let constants = self.fillings(&constants, &spans, 0);
        let fed = self.graph.main().inputs.clone();
        let invokes =
            Vec::from_iter(self.growths().into_iter().map(|growth| self.fillings(&fed, &spans, growth)));

        self.calibrate(&mut spans, &constants, &invokes[0], evaluate)?;
        let grids = self.grids(&spans)?;
        self.declare(&grids);
        store(&mut self.graph, &constants, &grids);
        set_versions(&mut self.graph);
        if let Some((code, version)) = self.version {
            let ops = self.graph.subgraphs.iter_mut().flat_map(|subgraph| &mut subgraph.ops);
            ops.filter(|op| op.code == code).for_each(|op| op.version = version);
        }

        let inputs =
            invokes.iter().map(|invoke| feed(&self.graph, invoke, &grids)).collect::<Result<Vec<_>>>()?;
        let outputs = evaluate(&self.graph, &inputs)?;
        declare_shapes(&mut self.graph, &inputs, &outputs);
        Ok(Specimen {
            graph: self.graph,
            inputs,
            outputs,
            shows_rounding: self.scenario.scales == Scales::Rounding,
        })
    }

    /// For each invoke, how much the resized axes have grown.
    fn growths(&mut self) -> Vec<usize> {
        match self.scenario.size {
            Size::Resized => vec![0, self.random.between(1, 20), 0],
            Size::Small => vec![0; 3],
            Size::Huge => vec![0],
            _ => vec![0; 2],
        }
    }

    fn fillings(&mut self, tensors: &[Id], spans: &[Vec<Span>], growth: usize) -> Vec<Filling> {
        let fill = |&tensor: &Id| {
            let (role, declared) = (&self.roles[tensor], &self.graph.main().tensors[tensor]);
            let mut shape = declared.shape.clone();
            if let Some(axis) = role.resized_axis {
                shape[axis] += growth;
            }
            let elements = match &role.contents {
                Contents::Custom(draw) => draw(&mut self.random),
                Contents::Computed => Elements::Reals(Vec::new()),
                Contents::Values(domain) => {
                    let operand = Operand {
                        tensor_type: declared.tensor_type,
                        is_quantized: role.scaling != Scaling::None,
                        domain: *domain,
                        spans: &spans[tensor],
                        run: role.scaling.layout(&shape).1,
                    };
                    let stored = declared.sparsity.as_deref().map_or(count(&shape), stored_count);
                    operand.draw(self.scenario.values, stored, &mut self.random)
                }
            };
            Filling { tensor, shape, elements }
        };
        tensors.iter().map(fill).collect()
    }
}

/// How many elements a sparse constant stores.
fn stored_count(sparsity: &SparsityParameters) -> usize {
    sparsity.dim_metadata.iter().fold(1, |count, level| match &level.array_indices {
        SparseIndexVector::Int32Vector(indices) => indices.values.len(),
        _ => count * level.dense_size as usize,
    })
}

fn store(graph: &mut Graph, constants: &[Filling], grids: &[Option<Grid>]) {
    for constant in constants {
        let tensor = &mut graph.main_mut().tensors[constant.tensor];
        tensor.data =
            Some(constant.elements.stored(tensor.tensor_type, grids[constant.tensor].as_ref()).into());
    }
}

fn feed(graph: &Graph, inputs: &[Filling], grids: &[Option<Grid>]) -> Result<Vec<Tensor>> {
    let tensor = |input: &Filling| {
        input.elements.to_input(
            &graph.main().tensors[input.tensor],
            &input.shape,
            grids[input.tensor].as_ref(),
        )
    };
    inputs.iter().map(tensor).collect()
}

/// Declares each port's shape in the first invoke, and marks the axes that change after it.
fn declare_shapes(graph: &mut Graph, inputs: &[Vec<Tensor>], outputs: &[Vec<Tensor>]) {
    let main = graph.main_mut();
    for (ports, invokes) in [(&main.inputs, inputs), (&main.outputs, outputs)] {
        for (position, port) in ports.iter().enumerate() {
            let shapes = Vec::from_iter(invokes.iter().map(|invoke| invoke[position].shape()));
            main.tensors[*port].declare_shape(shapes[0], &shapes);
        }
    }
    // A packed result has the shape of the floats that it is turned into.
    for pair in main.ops.windows(2) {
        if let ([packed], [floats]) = (&pair[0].outputs[..], &pair[1].outputs[..])
            && is_packed(main.tensors[*packed].tensor_type)
        {
            main.tensors[*packed].shape = main.tensors[*floats].shape.clone();
        }
    }
}

//! Fills a sketch with values, quantizes it, and has it evaluated.

use anyhow::{Context, Result};
use half::f16;
use tflite_model::tensor::Tensor;
use tflite_model::{BuiltinOp, Graph, GraphTensor, SparseIndexVector, SparsityParameters, TensorType};

use super::beyond::Beyond;
use super::class::Class;
use super::domain::{Domain, Variety};
use super::elements::Elements;
use super::form::is_packed;
use super::grid::{Grid, Span};
use super::random::Random;
use super::role::{Contents, Groups, Id, Role, Scaling};
use super::scenario::{Scales, Scenario, Size, Values};
use super::shape::count;
use super::values::Operand;
use super::version::set_versions;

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

    /// The range of each group of values in each tensor.
    fn spans(&mut self) -> Vec<Vec<Span>> {
        let strength = self.random.uniform(0.6, 1.0);
        let mut spans: Vec<Vec<Span>> = Vec::new();
        for (role, tensor) in self.roles.iter().zip(&self.graph.main().tensors) {
            let groups = role.scaling.layout(&tensor.shape).0;
            spans.push(match (&role.contents, role.scaling) {
                (Contents::Values(_), Scaling::SameAs(other)) if !spans[other].is_empty() => {
                    spans[other].clone()
                }
                (Contents::Values(domain), scaling) => (0..groups)
                    .map(|_| span(*domain, scaling, self.scenario, strength, &mut self.random))
                    .collect(),
                _ => Vec::new(),
            });
        }
        if self.scenario.beyond == Some(Beyond::DegenerateScale) {
            self.collapse_one(&mut spans);
        }
        spans
    }

    /// A converter gives a tensor or a channel that is all zeros a range of about a millionth.
    fn collapse_one(&mut self, spans: &mut [Vec<Span>]) {
        let has_own_scale = |role: &Role| {
            role.scaling == Scaling::FromValues || matches!(role.scaling, Scaling::Symmetric(_))
        };
        let tensors = Vec::from_iter((0..spans.len()).filter(|tensor| has_own_scale(&self.roles[*tensor])));
        let collapsed = self.random.one_of(&tensors);
        let group = self.random.below(spans[collapsed].len());
        for (tensor, spans) in spans.iter_mut().enumerate() {
            if tensor == collapsed || self.roles[tensor].scaling == Scaling::SameAs(collapsed) {
                spans.iter_mut().skip(group).take(1).for_each(|span| *span = span.times(1e-6 / span.size()));
            }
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

    /// Finds the ranges of computed tensors as a converter does: by running the model in floats.
    fn calibrate(
        &mut self,
        spans: &mut [Vec<Span>],
        constants: &[Filling],
        inputs: &[Filling],
        evaluate: Evaluate,
    ) -> Result<()> {
        let wanted = Vec::from_iter(
            (0..self.roles.len()).filter(|tensor| self.roles[*tensor].scaling == Scaling::Calibrated),
        );
        if wanted.is_empty() {
            return Ok(());
        }
        let mut floats = self.graph.clone();
        for (tensor, role) in floats.main_mut().tensors.iter_mut().zip(&self.roles) {
            if role.scaling != Scaling::None {
                tensor.tensor_type = TensorType::Float32;
            }
        }
        floats.main_mut().outputs.clone_from(&wanted);
        let no_grids = vec![None; self.roles.len()];
        store(&mut floats, constants, &no_grids);
        let results = evaluate(&floats, &[feed(&floats, inputs, &no_grids)?])?.concat();
        let input_size = spans.iter().flatten().next().map_or(1.0, |span| span.size());
        for (tensor, result) in wanted.into_iter().zip(results) {
            spans[tensor] = vec![self.output_span(&result.reals(), input_size)];
        }
        Ok(())
    }

    fn output_span(&mut self, results: &[f64], input_size: f64) -> Span {
        let seen = Span::around(results);
        // A few results, or equal ones, do not predict the range of the next invoke.
        let is_telling =
            results.len() >= 16 && !matches!(self.scenario.values, Values::Flat | Values::OneSign);
        let least = input_size * if is_telling { 0.02 } else { 0.25 };
        let span = if seen.size() < least { seen.widened(least) } else { seen };
        match self.scenario.scales {
            Scales::Saturating => span.times(self.random.uniform(0.25, 0.5)),
            Scales::Narrow => span.times(1.0 / self.random.uniform(300.0, 1000.0)),
            // Without a margin, saturation would hide a fused activation that is ignored.
            _ if self.random.chance(0.75) => span.widened(span.size() * self.random.uniform(0.05, 0.4)),
            _ => span,
        }
    }

    fn grids(&self, spans: &[Vec<Span>]) -> Result<Vec<Option<Grid>>> {
        let tensors = &self.graph.main().tensors;
        let is_power_of_two = self.scenario.scales == Scales::PowerOfTwo;
        let first_from_values = self.roles.iter().position(|role| role.scaling == Scaling::FromValues);
        let mut grids: Vec<Option<Grid>> = Vec::new();
        for ((role, tensor), spans) in self.roles.iter().zip(tensors).zip(spans) {
            let earlier =
                |other: Id| grids[other].as_ref().context("a scale comes from a tensor that has none");
            let is_weights =
                matches!(role.contents, Contents::Values(domain) if domain.variety == Variety::Tame);
            let shared = first_from_values.filter(|first| {
                let is_alike = *first < grids.len() && tensors[*first].tensor_type == tensor.tensor_type;
                self.scenario.scales == Scales::Equal && is_alike && !is_weights
            });
            let grid = match (role.scaling, shared) {
                (Scaling::None, _) => None,
                (Scaling::SameAs(other), _) | (Scaling::FromValues | Scaling::Calibrated, Some(other)) => {
                    Some(earlier(other)?.clone())
                }
                (Scaling::FromValues | Scaling::Calibrated, None) => {
                    let is_symmetric = tensor.tensor_type == TensorType::Int16
                        && self.scenario.beyond != Some(Beyond::ZeroPoint);
                    let mut grid =
                        Grid::covering(tensor.tensor_type, spans[0], is_symmetric, is_power_of_two);
                    // A zero point is the one limit that these weights pass. Kernels may still count on there being no -128.
                    if is_weights
                        && tensor.tensor_type == TensorType::Int8
                        && self.scenario.beyond == Some(Beyond::ZeroPoint)
                    {
                        grid.ends.0 += 1;
                    }
                    Some(grid)
                }
                (Scaling::Symmetric(groups) | Scaling::FullRange(groups), _) => {
                    let (run, is_full_range) =
                        (role.scaling.layout(&tensor.shape).1, role.scaling == Scaling::FullRange(groups));
                    let mut grid =
                        Grid::symmetric(tensor.tensor_type, spans, run, is_full_range, is_power_of_two);
                    if let Groups::Blocks { .. } = groups {
                        grid.scales
                            .iter_mut()
                            .for_each(|scale| *scale = f16::from_f32_const(*scale).to_f32_const());
                    }
                    Some(grid)
                }
                (Scaling::Fixed(scale, zero_point), _) => {
                    Some(Grid::fixed(tensor.tensor_type, scale, zero_point))
                }
                (Scaling::Product(x, weights), _) => {
                    Some(Grid::product(tensor.tensor_type, earlier(x)?, earlier(weights)?))
                }
            };
            grids.push(grid);
        }
        Ok(grids)
    }

    /// Writes the scales into the model.
    fn declare(&mut self, grids: &[Option<Grid>]) {
        let tensors = &mut self.graph.main_mut().tensors;
        for (index, (role, grid)) in self.roles.iter().zip(grids).enumerate() {
            let Some(grid) = grid else { continue };
            let tensor = std::mem::take(&mut tensors[index]);
            let scaling = if let Scaling::SameAs(other) = role.scaling {
                self.roles[other].scaling
            } else {
                role.scaling
            };
            tensors[index] = match scaling.groups() {
                Some(Groups::Channels { axis }) => tensor.quantized_per_channel(axis, &grid.scales),
                Some(Groups::Blocks { size, scales }) => {
                    let reals = Elements::Reals(grid.scales.iter().map(|scale| f64::from(*scale)).collect());
                    tensors[scales].data = Some(reals.stored(TensorType::Float16, None).into());
                    tensor.quantized_blockwise(size as i32, scales)
                }
                _ if grid.scales.len() > 1 => tensor.quantized_per_channel(0, &grid.scales),
                _ => tensor.quantized(grid.scales.first().copied().unwrap_or(1.0), grid.zero_point),
            };
        }
    }
}

/// The range of one tensor's values, or of one group of its weights. Each differs, so that no two have one scale.
fn span(domain: Domain, scaling: Scaling, scenario: Scenario, strength: f64, random: &mut Random) -> Span {
    let (near, far) = (random.uniform(0.3, 1.0), random.uniform(0.7, 1.0));
    let (low, high) = match scaling {
        Scaling::Symmetric(_) | Scaling::FullRange(_) => (near, near),
        // Both ends must be at full scale, also on the symmetric grid of int16.
        _ if scenario.values == Values::OneSign => (far, far),
        _ if domain.low < 0.0 && random.chance(0.3) => (far, near),
        _ => (near, far),
    };
    let stretch = match scenario.scales {
        Scales::Tiny => libm::pow(domain.leeway, -strength),
        Scales::Huge => libm::pow(domain.leeway, strength),
        _ => 1.0,
    };
    Span { low: domain.low * low, high: domain.high * high }.times(stretch)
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

//! A bare model as a suite: a case for each trial, and for each set of the user's arrays.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::InputOptions;
use super::arrays::{ArraySet, stem};
use super::roles::{Role, Roles};
use super::values::ValueGenerator;
use crate::compare::Tolerance;
use crate::model::{Cutter, Graph, GraphPort, ModelFile};
use crate::outcome::Fault;
use crate::suite::{Case, Data, Invoke, Limits, Port, Step, Suite, archive, unreadable_case};
use crate::tensor::{ElementType, Tensor};
use crate::util::text::{counted, did_you_mean};

pub struct ModelSuite {
    name: String,
    path: PathBuf,
    case_names: Vec<String>,
    model: ModelFile,
    tolerance: Tolerance,
    edge_values: bool,
    /// For each set of arrays, the model's inputs in order.
    sets: Vec<Vec<Input>>,
    /// For each case, its set and its seed.
    trials: Vec<(usize, u64)>,
}

enum Input {
    Given(Tensor),
    Seeded(ElementType, Vec<usize>, Role),
    /// A resource or the like, which no case can hold.
    Unset,
}

impl ModelSuite {
    /// The error reads on from the model's name.
    pub fn open(path: &Path, limits: Limits, options: &InputOptions, sets: &[ArraySet]) -> Result<Self> {
        let model = ModelFile::from(archive::map(path)?);
        let graph = Graph::read(&model)?;
        let inputs = sets.iter().map(|set| InputMatcher::new(&graph).inputs(options, set, limits));
        let seeds = (0..options.trials as u64).map(|trial| options.seed.wrapping_add(trial));
        // One huge value would drown every other in the rule for whole models.
        let by_value = options.edge_values && Cutter::new(&graph).live_ops().len() == 1;
        let trials =
            Vec::from_iter((0..sets.len()).flat_map(|set| seeds.clone().map(move |seed| (set, seed))));
        let name = stem(path);
        let case_name = |(set, seed): &(usize, u64)| match &sets[*set].name {
            Some(arrays) => format!("{name}_input={arrays},seed={seed}"),
            None => format!("{name}_seed={seed}"),
        };
        Ok(Self {
            case_names: trials.iter().map(case_name).collect(),
            name,
            path: path.into(),
            tolerance: if by_value { Tolerance::Op } else { Tolerance::MODEL },
            edge_values: options.edge_values,
            sets: inputs.collect::<Result<_>>()?,
            trials,
            model,
        })
    }

    fn case(&self, index: usize) -> Result<Case> {
        let (set, seed) = self.trials[index];
        let mut invoke = Invoke::default();
        for (position, input) in self.sets[set].iter().enumerate() {
            let mut generator = ValueGenerator::new(seed, position);
            let tensor = match input {
                Input::Unset => continue,
                Input::Given(tensor) => tensor.clone(),
                Input::Seeded(element_type, shape, role) => {
                    let tensor = generator.tensor(*element_type, shape, role)?;
                    if self.edge_values && role.takes_edges() { generator.with_edges(tensor) } else { tensor }
                }
            };
            invoke.inputs.push((Port::Position(position), Data::Value(tensor.into())));
        }
        Ok(Case::from_steps(self.model.clone(), self.tolerance, vec![Step::Invoke(invoke)]))
    }
}

/// Matches the user's settings to a model's inputs. Errors read on from the model's name.
struct InputMatcher<'a> {
    graph: &'a Graph,
    ports: Vec<GraphPort>,
}

impl<'a> InputMatcher<'a> {
    fn new(graph: &'a Graph) -> Self {
        let mut ports = graph.inputs();
        ports.iter_mut().for_each(|port| port.names.push(graph.main().tensors[port.tensor].name.clone()));
        Self { graph, ports }
    }

    fn find(&self, name: &str) -> Result<usize> {
        self.ports.iter().position(|port| port.names.iter().any(|own| own == name)).with_context(|| {
            let names: Vec<&str> = self.ports.iter().map(|port| port.names[0].as_str()).collect();
            format!("has no input {name:?}; it has {names:?}{}", did_you_mean(name, names.clone()))
        })
    }

    /// Items with a name go to that input, and the others to the inputs that are left, in order.
    fn assign<T>(&self, items: Vec<(Option<&str>, T)>, flag: &str) -> Result<Vec<Option<T>>> {
        let mut assigned: Vec<Option<T>> = self.ports.iter().map(|_| None).collect();
        let (named, unnamed): (Vec<_>, Vec<_>) = items.into_iter().partition(|(name, _)| name.is_some());
        for (name, item) in named.into_iter().chain(unnamed) {
            let too_many = || format!("has {}, and {flag} gives more", counted(assigned.len(), "input"));
            let free = || assigned.iter().position(Option::is_none).with_context(too_many);
            let position = name.map_or_else(free, |name| self.find(name))?;
            if assigned[position].replace(item).is_some() {
                bail!("gets its input {:?} twice from {flag}", self.ports[position].names[0]);
            }
        }
        Ok(assigned)
    }

    fn inputs(&self, options: &InputOptions, set: &ArraySet, limits: Limits) -> Result<Vec<Input>> {
        let tensors = &self.graph.main().tensors;
        let shapes = options.shapes.iter().map(|(name, shape)| (name.as_deref(), shape)).collect();
        let shapes = self.assign(shapes, "--input_shape")?;
        let arrays = set.arrays.iter().map(|array| {
            (Some(array.name.as_str()).filter(|name| array.is_keyed || self.find(name).is_ok()), array)
        });
        let arrays = self.assign(arrays.collect(), "--input")?;

        let (mut given, mut final_shapes) = (Vec::new(), Vec::new());
        for ((port, shape), array) in self.ports.iter().zip(shapes).zip(arrays) {
            let shape = shape.unwrap_or(&tensors[port.tensor].shape);
            let tensor = array.map(|array| {
                let misfit = || format!("cannot take {} as its input {:?}", array.name, port.names[0]);
                array.fitted(&tensors[port.tensor], shape).with_context(misfit)
            });
            let tensor = tensor.transpose()?;
            final_shapes.push((port.tensor, tensor.as_ref().map_or(&shape[..], Tensor::shape).to_vec()));
            given.push(tensor);
        }
        let sizes = self.graph.check_sizes(final_shapes.iter().map(|(_, shape)| shape), limits.tensor_size);
        sizes.context("is too large")?;

        let roles = Roles::new(self.graph, &final_shapes);
        let mut roles: Vec<Role> = self.ports.iter().map(|port| roles.of(port.tensor)).collect();
        // A range with no name leaves indices and shapes alone.
        for (_, range) in options.ranges.iter().filter(|(name, _)| name.is_none()) {
            roles
                .iter_mut()
                .filter(|role| role.takes_edges())
                .for_each(|role| *role = Role::Data(Some(*range)));
        }
        for (name, range) in &options.ranges {
            if let Some(position) = name.as_deref().map(|name| self.find(name)).transpose()? {
                let is_data = roles[position].takes_edges();
                roles[position] = if is_data { Role::Data(Some(*range)) } else { Role::Bounded(*range) };
            }
        }
        let inputs =
            given.into_iter().zip(final_shapes).zip(roles).map(|((given, (tensor, shape)), role)| {
                let seeded = || Some(Input::Seeded(tensors[tensor].element_type()?, shape, role));
                given.map(Input::Given).or_else(seeded).unwrap_or(Input::Unset)
            });
        Ok(inputs.collect())
    }
}

impl Suite for ModelSuite {
    fn name(&self) -> &str {
        &self.name
    }

    fn case_count(&self) -> usize {
        self.case_names.len()
    }

    fn case_name(&self, index: usize) -> &str {
        &self.case_names[index]
    }

    fn load(&self, index: usize) -> Result<Case, Fault> {
        self.case(index).map_err(|why| unreadable_case(&self.path, why))
    }

    fn path(&self) -> Option<&Path> {
        Some(&self.path)
    }

    fn fingerprint(&self) -> u32 {
        let mut checksum = crc32fast::Hasher::new();
        checksum.update(&self.model);
        for input in self.sets.iter().flatten() {
            if let Input::Given(tensor) = input {
                checksum.update(tensor.bytes());
            }
        }
        checksum.finalize()
    }
}

//! What each input of a bare model gets: the user's array, or seeded values of some shape and range.

use anyhow::{Context, Result, bail};
use tflite_model::{Graph, GraphPort, GraphTensor};

use super::InputOptions;
use super::arrays::{Array, Content};
use super::files::TOO_LARGE;
use super::input_files::ArraySet;
use super::roles::{Role, Roles};
use crate::tensor::{ElementType, Tensor};
use crate::util::text::{counted, did_you_mean, printable};

#[derive(Clone)]
pub enum Input {
    /// With a sentence on how it was fitted to the input, if it is a picture or a sound.
    Given(Tensor, Option<String>),
    Seeded(Box<Seeded>),
    /// A resource or the like, which no case can hold.
    Unset,
}

#[derive(Clone)]
pub struct Seeded {
    pub name: String,
    pub declared: GraphTensor,
    pub element_type: ElementType,
    pub shape: Vec<usize>,
    /// The axes whose length neither the model nor the user has fixed.
    pub open_axes: Vec<usize>,
    pub role: Role,
}

impl Input {
    pub fn seeded(&self) -> Option<&Seeded> {
        if let Self::Seeded(seeded) = self { Some(seeded) } else { None }
    }
}

/// Matches the user's settings to a model's inputs. Errors are written to follow the model's name.
pub struct InputMatcher<'a> {
    graph: &'a Graph,
    ports: Vec<GraphPort>,
}

impl<'a> InputMatcher<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let mut ports = graph.inputs();
        ports.iter_mut().for_each(|port| port.names.push(graph.main().tensors[port.tensor].name.clone()));
        Self { graph, ports }
    }

    pub fn find(&self, name: &str) -> Result<usize> {
        self.ports.iter().position(|port| port.names.iter().any(|known| known == name)).with_context(|| {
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

    /// `check_sizes` is given each input's tensor and shape, before any memory is taken for it.
    pub fn inputs(
        &self,
        options: &InputOptions,
        set: &ArraySet,
        check_sizes: impl FnOnce(&[(usize, Vec<usize>)]) -> Result<()>,
    ) -> Result<Vec<Input>> {
        let tensors = &self.graph.main().tensors;
        let shapes = options.shapes.iter().map(|(name, shape)| (name.as_deref(), shape)).collect();
        let shapes = self.assign(shapes, "--input_shape")?;
        let shape_of =
            |position: usize| shapes[position].unwrap_or(&tensors[self.ports[position].tensor].shape);
        let arrays = set.arrays.iter().map(|array| {
            let own = Some(array.name.as_str()).filter(|name| array.is_keyed || self.find(name).is_ok());
            let suits = |position: &usize| matches!(&array.content, Content::Media(media) if media.suits(shape_of(*position)));
            (own.or_else(|| (0..self.ports.len()).find(suits).map(|position| &*self.ports[position].names[0])), array)
        });
        let arrays = self.assign(arrays.collect(), "--input")?;

        let open_axes = |position: usize| {
            let signature = &tensors[self.ports[position].tensor].shape_signature;
            Vec::from_iter(
                (0..signature.len()).filter(|axis| shapes[position].is_none() && signature[*axis] == -1),
            )
        };
        let misfit = |array: &Array, port: &GraphPort| {
            format!("cannot take {} as its input {:?}", printable(&array.name), port.names[0])
        };
        let mut final_shapes = Vec::new();
        for (position, (port, array)) in self.ports.iter().zip(&arrays).enumerate() {
            let shape = shape_of(position);
            let fit = |array: &Array| {
                array.shape_for(shape, &open_axes(position)).with_context(|| misfit(array, port))
            };
            final_shapes.push((port.tensor, array.map_or(Ok(shape.clone()), fit)?));
        }
        check_sizes(&final_shapes).context(TOO_LARGE)?;
        let mut given = Vec::new();
        for ((port, (tensor, shape)), array) in self.ports.iter().zip(&final_shapes).zip(arrays) {
            let ranges = options
                .ranges
                .iter()
                .filter(|(name, _)| name.as_ref().is_none_or(|name| port.names.contains(name)));
            let range = ranges.max_by_key(|(name, _)| name.is_some()).map(|(_, range)| *range);
            let convert = |array: &Array| {
                array.converted(&tensors[*tensor], shape, range).with_context(|| misfit(array, port))
            };
            given.push(array.map(convert).transpose()?);
        }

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
        let mut inputs = Vec::new();
        for (position, ((given, (tensor, shape)), role)) in
            given.into_iter().zip(final_shapes).zip(roles).enumerate()
        {
            let declared = tensors[tensor].clone();
            let open_axes =
                Vec::from_iter(open_axes(position).into_iter().filter(|axis| *axis < shape.len()));
            let name = self.ports[position].names[0].clone();
            inputs.push(match (given, declared.element_type()) {
                (Some((given, how)), _) => Input::Given(given, how),
                (None, Some(element_type)) => {
                    Input::Seeded(Box::new(Seeded { name, declared, element_type, shape, open_axes, role }))
                }
                (None, None) => Input::Unset,
            });
        }
        Ok(inputs)
    }
}

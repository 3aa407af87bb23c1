//! How a tensor of a sketch will get its values and its scales.

use super::domain::Domain;
use super::elements::Elements;
use super::random::Random;

/// The index of a tensor in the main subgraph.
pub type Id = usize;

pub struct Role {
    pub contents: Contents,
    pub scaling: Scaling,
    pub is_constant: bool,
    /// The axis that grows for the second invoke.
    pub resized_axis: Option<usize>,
}

pub enum Contents {
    /// An op writes them, or they are an op's state.
    Computed,
    /// They follow the case's class of values.
    Values(Domain),
    /// The op has rules for them, as for indices. The function is called for each invoke.
    Custom(Box<dyn Fn(&mut Random) -> Elements>),
}

/// Where a tensor's scale and zero point come from.
#[derive(Clone, Copy, PartialEq)]
pub enum Scaling {
    /// It is not quantized.
    None,
    /// From the range that its values are drawn from.
    FromValues,
    /// As `FromValues`, but with one scale for each group of weights, and a zero point of 0.
    Symmetric(Groups),
    /// As `Symmetric`, but the type's least value is used too, such as -8 for int4.
    FullRange(Groups),
    /// From the results of the model in floats.
    Calibrated,
    SameAs(Id),
    Fixed(f32, i64),
    /// The product of the scales of an input and its weights, as a bias has.
    Product(Id, Id),
}

/// Which elements share a scale.
#[derive(Clone, Copy, PartialEq)]
pub enum Groups {
    Whole,
    Channels {
        axis: usize,
    },
    /// Runs along the last axis. Their scales are a tensor of their own.
    Blocks {
        size: usize,
        scales: Id,
    },
}

impl Scaling {
    /// How many scales a tensor has, and for how many elements in a row each one holds.
    pub fn layout(self, shape: &[usize]) -> (usize, usize) {
        match self.groups() {
            Some(Groups::Channels { axis }) => (shape[axis], shape[axis + 1..].iter().product()),
            Some(Groups::Blocks { size, .. }) => (shape.iter().product::<usize>() / size, size),
            _ => (1, usize::MAX),
        }
    }

    pub fn groups(self) -> Option<Groups> {
        if let Self::Symmetric(groups) | Self::FullRange(groups) = self { Some(groups) } else { None }
    }
}

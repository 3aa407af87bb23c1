//! The unusual values of `--edge_values`, for a bare model's inputs and for those of a suite's case.

use tflite_generate::{ValueGenerator, Values};
use tflite_model::{Graph, GraphTensor};

use super::roles::{Role, Roles};
use crate::cases::write::{port_position, values_text};
use crate::cases::{Case, Data, Step};
use crate::tensor::{Tensor, text};

/// Enough for the smallest tensor to meet every special value.
const MIXED_TRIALS: usize = 22;
const CLASSES: [Values; 8] = {
    use Values::*;
    [OneSign, Flat, Ties, Spread, Large, Nan, Infinity, Extremes]
};
/// A class such as `one_sign` picks its sign at random, so each comes several times.
const ROUNDS: usize = 3;
/// This many seeds in a row go through everything.
pub const EDGE_TRIALS: usize = MIXED_TRIALS + ROUNDS * CLASSES.len();

#[derive(Clone, Copy)]
pub enum Edges {
    /// Special values replace up to half of the ordinary ones.
    MixedIn,
    /// All values are drawn as `runner conformance` draws that class.
    Class(Values),
}

impl Edges {
    pub fn for_seed(seed: u64) -> Self {
        let turn = (seed.wrapping_sub(1) % EDGE_TRIALS as u64) as usize;
        turn.checked_sub(MIXED_TRIALS)
            .map_or(Self::MixedIn, |turn| Self::Class(CLASSES[turn % CLASSES.len()]))
    }

    pub fn class_name(self) -> Option<&'static str> {
        if let Self::Class(class) = self { Some(class.into()) } else { None }
    }

    /// An index, an axis or a shape keeps its values.
    pub fn apply(
        self,
        ordinary: Tensor,
        declared: &GraphTensor,
        role: &Role,
        generator: &mut ValueGenerator,
    ) -> Tensor {
        match (self, role) {
            (Self::MixedIn, Role::Data(_)) => Tensor(generator.with_edges(ordinary.0)),
            (Self::Class(class), Role::Data(range)) => {
                generator.of_class(class, declared, ordinary.shape(), *range).map(Tensor).unwrap_or(ordinary)
            }
            _ => ordinary,
        }
    }
}

/// What cannot be read is left as it is, for the run to report.
pub fn mix_in_edges(case: &mut Case, seed: u64) -> Option<()> {
    let graph = Graph::read(&case.model).ok()?;
    let (ports, roles) = (graph.inputs(), Roles::new(&graph, &[]));
    for step in &mut case.steps {
        let Step::Invoke(invoke) = step else { continue };
        for (port, data) in &mut invoke.inputs {
            let (position, Data::Text(values)) = (port_position(&ports, port)?, &*data) else { continue };
            let (declared, role) =
                (&graph.main().tensors[ports[position].tensor], roles.of(ports[position].tensor));
            if role.takes_edges() {
                let flat = text::decode_input(values, declared.element_type()?).ok()?;
                let unusual = Edges::for_seed(seed).apply(
                    flat,
                    declared,
                    &role,
                    &mut ValueGenerator::new(seed, position),
                );
                *data = Data::Text(values_text(&unusual, None).into());
            }
        }
    }
    Some(())
}

//! Mixes edge values into the inputs of an ordinary suite's case.

use super::roles::Roles;
use super::values::ValueGenerator;
use crate::model::Graph;

use crate::suite::write::{port_position, values_text};
use crate::suite::{Case, Data, Step};
use crate::tensor::text;

/// What cannot be read is left as it is, for the run to report.
pub fn mix_in_edges(case: &mut Case, seed: u64) -> Option<()> {
    let graph = Graph::read(&case.model).ok()?;
    let (ports, roles) = (graph.inputs(), Roles::new(&graph, &[]));
    for step in &mut case.steps {
        let Step::Invoke(invoke) = step else { continue };
        for (port, data) in &mut invoke.inputs {
            let (position, Data::Text(values)) = (port_position(&ports, port)?, &*data) else { continue };
            let tensor = ports[position].tensor;
            if roles.of(tensor).takes_edges() {
                let flat = text::decode_input(values, graph.main().tensors[tensor].element_type()?).ok()?;
                *data = Data::Text(
                    values_text(&ValueGenerator::new(seed, position).with_edges(flat), None).into(),
                );
            }
        }
    }
    Some(())
}

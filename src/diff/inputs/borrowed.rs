//! An ordinary suite among bare models, with edge values mixed into its inputs if asked.

use std::path::Path;

use super::roles::Roles;
use super::values::Source;
use crate::model::Graph;
use crate::outcome::Fault;
use crate::suite::write::{port_position, values_text};
use crate::suite::{Case, Data, ModelKind, Step, Suite, Suites};
use crate::tensor::text;

pub struct BorrowedSuite {
    pub suites: Suites,
    pub number: usize,
    pub edge_seed: Option<u64>,
}

impl BorrowedSuite {
    fn inner(&self) -> &dyn Suite {
        &*self.suites[self.number]
    }
}

/// What cannot be read is left as it is, for the run to report.
fn mix_in_edges(case: &mut Case, seed: u64) -> Option<()> {
    let graph = Graph::read(&case.model).ok()?;
    let (ports, roles) = (graph.inputs(), Roles::new(&graph, &[]));
    for step in &mut case.steps {
        let Step::Invoke(invoke) = step else { continue };
        for (port, data) in &mut invoke.inputs {
            let (position, Data::Text(values)) = (port_position(&ports, port)?, &*data) else { continue };
            let tensor = ports[position].tensor;
            if roles.of(tensor).takes_edges() {
                let flat = text::decode(values, graph.main().tensors[tensor].element_type()?).ok()?;
                *data = Data::Text(values_text(&Source::new(seed, position).with_edges(flat), None).into());
            }
        }
    }
    Some(())
}

impl Suite for BorrowedSuite {
    fn name(&self) -> &str {
        self.inner().name()
    }

    fn case_count(&self) -> usize {
        self.inner().case_count()
    }

    fn case_name(&self, index: usize) -> &str {
        self.inner().case_name(index)
    }

    fn load(&self, index: usize) -> Result<Case, Fault> {
        let mut case = self.inner().load(index)?;
        if let Some(seed) = self.edge_seed {
            mix_in_edges(&mut case, seed.wrapping_add(index as u64));
        }
        Ok(case)
    }

    fn model_kind(&self) -> Option<ModelKind> {
        self.inner().model_kind()
    }

    fn path(&self) -> Option<&Path> {
        self.inner().path()
    }

    fn fingerprint(&self) -> u32 {
        self.inner().fingerprint()
    }
}

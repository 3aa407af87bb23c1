//! Suites gathered from several sources, with each model passed through the user's preparation.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::outcome::Fault;
use crate::suite::onnx::Download;
use crate::suite::{Case, ModelKind, Suite, Suites};

pub type Preparation = Arc<dyn Fn(&str, &[u8]) -> Result<Vec<u8>, Fault> + Send + Sync>;

pub fn gather(sources: &[Suites], preparation: Option<&Preparation>) -> Suites {
    let every = sources.iter().flat_map(|source| (0..source.len()).map(move |number| (source, number)));
    let prepared = every.map(|(source, number)| -> Box<dyn Suite> {
        Box::new(Prepared { source: source.clone(), number, preparation: preparation.cloned() })
    });
    prepared.collect()
}

struct Prepared {
    source: Suites,
    number: usize,
    preparation: Option<Preparation>,
}

impl Prepared {
    fn inner(&self) -> &dyn Suite {
        &*self.source[self.number]
    }
}

impl Suite for Prepared {
    fn load(&self, index: usize) -> Result<Case, Fault> {
        let mut case = self.inner().load(index)?;
        if let Some(prepare) = &self.preparation {
            case.model = prepare(self.case_name(index), &case.model)?.into();
        }
        Ok(case)
    }

    fn name(&self) -> &str {
        self.inner().name()
    }

    fn case_count(&self) -> usize {
        self.inner().case_count()
    }

    fn case_name(&self, index: usize) -> &str {
        self.inner().case_name(index)
    }

    fn prepare(&self, index: usize, download: &dyn Download) {
        self.inner().prepare(index, download);
    }

    fn downloaded(&self, index: usize) -> Option<PathBuf> {
        self.inner().downloaded(index)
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

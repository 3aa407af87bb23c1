//! A model that the adapter runs, and what the adapter's exceptions mean for it.

use std::sync::Arc;

use bytes::Bytes;
use tflite_model::Graph;

use super::interpreter::AdapterInterpreter;
use super::message::{Reply, Request};
use super::process::Python;
use super::{AdapterBackend, AdapterRuntime};
use crate::backend::checked::Checked;
use crate::backend::diagnosis::python_tflite_fault;
use crate::backend::{Interpreter, Model, Outline, PortInfo};
use crate::outcome::{Fault, ProblemKind};
use crate::tensor::Tensor;

pub struct AdapterModel<'a> {
    pub(super) runtime: &'a AdapterRuntime,
    pub(super) file: Bytes,
    pub(super) outline: Outline,
}

impl<'a> AdapterModel<'a> {
    pub(super) fn new(runtime: &'a AdapterRuntime, file: Bytes) -> Result<Self, Fault> {
        Ok(Self { runtime, outline: Outline::drivable(Arc::new(Graph::read(&file)?))?, file })
    }

    pub(super) fn with_python<T>(
        &self,
        work: impl FnOnce(&mut Python) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let mut python = self.runtime.python();
        work(
            python
                .as_mut()
                .filter(|python| python.is_listening())
                .ok_or_else(|| Fault::error("Python has ended"))?,
        )
    }

    pub(super) fn load(&self, file: &[u8]) -> Result<(), Fault> {
        let path = self.with_python(|python| python.write_model(file))?;
        self.ask(&Request::Load { path: &path }, &[]).map(drop)
    }

    /// An exception in the adapter becomes a fault.
    pub(super) fn ask(&self, request: &Request, data: &[Tensor]) -> Result<(Reply, Bytes), Fault> {
        let is_litert = matches!(self.runtime.settings, AdapterBackend::Litert(_));
        self.with_python(|python| match python.ask(request, data, self.runtime.timeout)? {
            (Reply::Declined { words }, _) if is_litert => Err(Fault::api_limit(words)),
            (Reply::Raised { words, .. }, _) if is_litert => {
                Err(python_tflite_fault(action(request), &words))
            }
            (Reply::Declined { words }, _) => {
                python.declined = true;
                let message = format!("the adapter declined the model: {words}");
                let declined = Fault::unsupported(message.trim_end().trim_end_matches(':'));
                Err(Fault { kind: Some(ProblemKind::Undelegated), ..declined })
            }
            (Reply::Raised { class, words, traceback }, _) => {
                python.spoil();
                let gist = format!("{class}: {:.300}", words.trim().lines().next().unwrap_or_default());
                let message =
                    format!("the adapter failed to {}: {gist}\n{}", action(request), traceback.trim_end());
                Err(Fault::error(message).quoting(&gist))
            }
            (Reply::Mistake { words }, _) => Err(mistake(words)),
            answer => Ok(answer),
        })
    }
}

impl Model for AdapterModel<'_> {
    fn inputs(&self) -> &[PortInfo] {
        &self.outline.inputs
    }

    fn outputs(&self) -> &[PortInfo] {
        &self.outline.outputs
    }

    fn interpreter(&self) -> Result<Box<dyn Interpreter + '_>, Fault> {
        Ok(Box::new(Checked::new(AdapterInterpreter::new(self), self)))
    }
}

fn action(request: &Request) -> &'static str {
    match request {
        Request::Prepare { .. } => "allocate tensors",
        Request::Invoke { .. } => "invoke",
        _ => "load the model",
    }
}

/// This kind keeps a slip in the adapter from passing for its engine's clean refusal.
pub(super) fn mistake(advice: String) -> Fault {
    Fault { kind: Some(ProblemKind::AdapterMistake), ..Fault::error(&advice).quoting(&advice) }
}

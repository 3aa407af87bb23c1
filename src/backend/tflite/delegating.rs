//! One interpreter's delegate: when it is applied, what it says, and what it takes.

use tflite_model::Graph;

use super::api::Handle;
use super::delegate::{Delegate, DelegateFactory};
use super::messages::Messages;
use super::plan::PlanWatcher;
use crate::backend::Delegation;
use crate::backend::capture::capture;
use crate::backend::diagnosis::delegate_notes;
use crate::outcome::Fault;

pub struct Delegating {
    /// It is `None` for NNAPI, which the runtime creates itself.
    delegate: Option<Delegate>,
    watcher: Box<PlanWatcher>,
    pub needs_static_shapes: bool,
    pub stage: Stage,
    /// The delegate's reasons for leaving ops may go to standard error, and not to the runtime's reporter.
    may_print: bool,
    notes: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    /// A model's declared shapes may be placeholders, so a delegate for static shapes waits for the real ones.
    Waiting,
    /// The runtime refused the graph before it showed it to the delegate.
    NeverAsked,
    Applied,
}

impl Delegating {
    /// `can_wait` says whether the library can apply a delegate to an interpreter that exists already.
    pub fn new(factory: &DelegateFactory, can_wait: bool) -> Result<Self, Fault> {
        let delegate = factory.create().map_err(|error| Fault::error(format!("the delegate: {error}")))?;
        let needs_static_shapes = delegate.as_ref().is_none_or(Delegate::needs_static_shapes);
        let waits = needs_static_shapes && can_wait && delegate.is_some();
        Ok(Self {
            delegate,
            watcher: PlanWatcher::new(),
            needs_static_shapes,
            stage: if waits { Stage::Waiting } else { Stage::Applied },
            may_print: !matches!(factory, DelegateFactory::Internal { is_xnnpack: true, .. }),
            notes: String::new(),
        })
    }

    /// In the order in which they are applied.
    pub fn handles(&self) -> Vec<Handle> {
        self.delegate.iter().map(|delegate| delegate.handle).chain([self.watcher.handle()]).collect()
    }

    /// Runs `apply`, and keeps what is said meanwhile. Also returns the part that went to the runtime's reporter.
    pub fn listen<T>(&mut self, messages: &Messages, mut apply: impl FnMut() -> T) -> (T, String) {
        let captured = self.may_print.then(|| capture(&[], &mut apply).ok()).flatten();
        let (result, printed) = captured.unwrap_or_else(|| (apply(), String::new()));
        let reported = messages.take();
        self.notes = delegate_notes(&format!("{reported}\n{printed}"));
        (result, reported)
    }

    pub fn delegation(&self, graph: &Graph) -> Option<Delegation> {
        (self.stage != Stage::Waiting).then(|| self.watcher.delegation(graph, &self.notes))
    }
}

//! One interpreter's delegate: when it is applied, what it says, and what it takes.

use tflite_model::Graph;

use super::api::Handle;
use super::delegate::{Delegate, DelegateFactory};
use super::messages::Messages;
use super::plan::PlanWatcher;
use super::scout::Scout;
use crate::backend::capture::capture;
use crate::backend::diagnosis::delegate_notes;
use crate::backend::{Delegation, Extent};
use crate::outcome::Fault;

pub struct Delegating<'a> {
    applied: Applied<'a>,
    watcher: Box<PlanWatcher>,
    pub needs_static_shapes: bool,
    pub stage: Stage,
    /// The delegate's reasons for leaving ops may go to standard error, and not to the runtime's reporter.
    may_print: bool,
    notes: String,
}

enum Applied<'a> {
    Own(Delegate),
    /// It holds what stands in for the delegate.
    Scout(&'a Scout, Handle),
    /// The runtime creates NNAPI itself.
    Nnapi,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    /// A model's declared shapes may be placeholders, so a delegate for static shapes waits for the real ones.
    Waiting,
    /// The runtime refused the graph before it showed it to the delegate.
    NeverAsked,
    Applied,
}

impl<'a> Delegating<'a> {
    /// `can_wait` says whether the library can apply a delegate to an interpreter that exists already.
    pub fn new(
        factory: &DelegateFactory,
        scout: Option<&'a Scout>,
        can_wait: bool,
        threads: usize,
    ) -> Result<Self, Fault> {
        let applied = match scout {
            Some(scout) => Applied::Scout(scout, scout.handle_for_next_model()),
            None => factory.create_again(threads)?.map_or(Applied::Nnapi, Applied::Own),
        };
        let needs_static_shapes = match &applied {
            Applied::Own(delegate) | Applied::Scout(Scout { delegate, .. }, _) => {
                delegate.needs_static_shapes()
            }
            Applied::Nnapi => true,
        };
        let waits = needs_static_shapes && can_wait && !matches!(applied, Applied::Nnapi);
        Ok(Self {
            applied,
            watcher: PlanWatcher::new(),
            needs_static_shapes,
            stage: if waits { Stage::Waiting } else { Stage::Applied },
            may_print: !matches!(factory, DelegateFactory::Xnnpack { .. }),
            notes: String::new(),
        })
    }

    /// In the order in which they are applied.
    pub fn handles(&self) -> Vec<Handle> {
        match &self.applied {
            Applied::Own(Delegate { handle, .. }) | Applied::Scout(_, handle) => {
                vec![*handle, self.watcher.handle()]
            }
            Applied::Nnapi => vec![self.watcher.handle()],
        }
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
        let seen = (self.stage != Stage::Waiting).then(|| self.watcher.delegation(graph, &self.notes))?;
        let wants_ops = matches!(self.applied, Applied::Scout(scout, _) if scout.wants_ops());
        Some(if wants_ops { Delegation { extent: Extent::Partial, ..seen } } else { seen })
    }
}

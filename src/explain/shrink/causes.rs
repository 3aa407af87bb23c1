//! Sorts failures by their cause.
//!
//! Two failures have one cause if they shrink to the same ops, fail in the same way and need the same things.
//! Shrinking takes hundreds of runs, so a failure that has all that a known cause needs is counted without it.

use std::collections::BTreeSet;

use anyhow::Result;
use tflite_model::{BuiltinOp, Graph, Op, StablehloCompositeOptions};

use super::need::Need;
use super::operands::{layout, types};
use super::ops::{self, STAND_IN};
use super::reading::subject_of;
use super::search::{Bench, Search, guarded};
use super::severity::classify;
use super::symptom::Symptom;
use super::{invokes, passes};
use crate::cases::Case;
use crate::cases::editable::Subject;
use crate::cases::generated::describe_model;
use crate::outcome::Severity;
use crate::report::Cause;

#[derive(Default)]
pub struct Causes(Vec<Known>);

struct Known {
    kinds: Kinds,
    needs: Vec<Need>,
    /// As it was first reported.
    cause: Cause,
}

/// What a failure is, before its sizes, options and values are looked at.
#[derive(PartialEq)]
struct Kinds {
    symptom: Symptom,
    /// Without the stand-ins, and each once, since one fault shows in graphs of several forms.
    ops: BTreeSet<String>,
    is_graph: bool,
    types: String,
}

impl Causes {
    /// The cause of one failure, and its shrunk case if the cause is new. The error says why there is none.
    pub fn of(&mut self, symptom: &Symptom, case: &Case, bench: &mut Bench) -> Result<(Cause, Option<Case>)> {
        guarded(|| self.find(symptom, subject_of(case)?, bench))
    }

    fn find(
        &mut self,
        symptom: &Symptom,
        subject: Subject,
        bench: &mut Bench,
    ) -> Result<(Cause, Option<Case>)> {
        let has_same_words = |known: &&Known| {
            symptom.last_words.is_some()
                && known.kinds.symptom == *symptom
                && known.needs.iter().all(|need| need.is_met_by(&subject))
                && known.needs.contains(&Need::Empty) == Need::Empty.is_met_by(&subject)
        };
        if let Some(Known { cause, .. }) = self.0.iter().find(has_same_words) {
            let ops = Vec::from_iter(subject.ops().iter().map(op_name));
            let is_other = ops.len() == 1 && ops != cause.ops;
            let (types, other_ops) =
                if is_other { (Vec::new(), ops) } else { (vec![types(&subject)], Vec::new()) };
            return Ok((Cause { types, other_ops, ..cause.clone() }, None));
        }
        let is_plain = matches!(subject.ops(), [op] if op.builtin_options.called_subgraphs().is_empty());
        if let Some(cause) = is_plain.then(|| self.known(symptom, &subject)).flatten() {
            return Ok((cause, None));
        }
        let mut search = Search::start(subject, symptom.outcome, symptom.is_biased(), bench)?;
        search.repeat(ops::shrink)?;
        invokes::shrink(&mut search)?;
        if let Some(cause) = self.known(&search.symptom, &search.best) {
            return Ok((cause, None));
        }
        let shrunk = passes::finish(search)?;
        let (kinds, needs) = (Kinds::of(&Symptom::of(&shrunk.seen), &shrunk.subject), shrunk.needs());
        let triggers = BTreeSet::from_iter(shrunk.needs.iter().map(Need::key));
        let key = format!(
            "{:?} {} {} {} {:?} {triggers:?}{}",
            kinds.ops,
            kinds.is_graph,
            layout(&shrunk.subject),
            symptom.outcome,
            kinds.symptom.sign,
            kinds.symptom.last_words.as_deref().unwrap_or_default()
        );
        let (severity, trigger) = classify(symptom.outcome, &shrunk.subject, &shrunk.needs);
        let trigger = if severity == Severity::Edge { trigger } else { symptom.trigger().or(trigger) };
        let cause = Cause {
            severity: Some(severity),
            trigger,
            id: Cause::id_for(&key),
            ops: shrunk.subject.ops().iter().map(op_name).collect(),
            types: vec![kinds.types.clone()],
            outcome: symptom.outcome,
            needs,
            remark: shrunk.is_cut_short.then(|| "shrinking ran out of time; --shrink_time gives more".into()),
            model: Graph::read(&shrunk.case.model).ok().map(|graph| describe_model(&graph)),
            message: shrunk.seen.message(),
            delegation: shrunk.seen.delegation,
            output: shrunk.seen.output,
            ..Cause::default()
        };
        let is_new = self.0.iter().all(|known| known.cause.id != cause.id);
        self.0.push(Known { kinds, needs: shrunk.needs, cause: cause.clone() });
        Ok((cause, is_new.then_some(shrunk.case)))
    }

    fn known(&self, symptom: &Symptom, subject: &Subject) -> Option<Cause> {
        let kinds = Kinds::of(symptom, subject);
        let explains =
            |known: &&Known| known.kinds == kinds && known.needs.iter().all(|need| need.is_met_by(subject));
        self.0.iter().find(explains).map(|known| known.cause.clone())
    }
}

impl Kinds {
    fn of(symptom: &Symptom, subject: &Subject) -> Self {
        let is_graph = subject.ops().len() > 1;
        let ops = subject.ops().iter().filter(|op| !is_graph || op.code != STAND_IN).map(op_name).collect();
        Self { symptom: symptom.clone(), ops, is_graph, types: types(subject) }
    }
}

fn op_name(op: &Op) -> String {
    match op.code {
        BuiltinOp::StablehloComposite => op.options::<StablehloCompositeOptions>().name,
        _ => op.name().into(),
    }
}

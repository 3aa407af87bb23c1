//! Which cases a known bug is about, by their op and their classes.

use std::cell::OnceCell;
use std::sync::LazyLock;

use anyhow::Result;
use tflite_generate::{ClassKey, ClassValue, GRAPHS};
use tflite_model::{BuiltinOp, Graph};

use crate::cases::select::Plan;
use crate::cases::{Drawing, Suite, label};
use crate::util::value_pattern::{ValuePattern, Vocabulary};

/// A case that known bugs are matched against.
pub struct Candidate<'a> {
    pub name: &'a str,
    pub drawing: Option<Drawing>,
    source: Option<(&'a dyn Suite, usize)>,
    /// It is read only if an entry asks about it.
    graph: OnceCell<Option<Graph>>,
}

impl<'a> Candidate<'a> {
    pub fn in_plan(plan: &'a Plan, position: usize) -> Self {
        let source = Some((plan.suite(position), plan.source(position).1));
        Self {
            name: plan.case_name(position),
            drawing: plan.drawing(position),
            source,
            graph: OnceCell::new(),
        }
    }

    /// For a result that is in no suite.
    pub fn named(name: &'a str) -> Self {
        Self { name, drawing: label::drawing(name), source: None, graph: OnceCell::new() }
    }

    fn graph(&self) -> Option<&Graph> {
        self.graph.get_or_init(|| self.source.and_then(|(suite, index)| suite.graph(index))).as_ref()
    }

    /// The one op that a stored case tests. It may use others to get values into and out of that op.
    fn only_op(&self) -> Option<BuiltinOp> {
        let ops = self.graph()?.main().ops.iter().map(|op| op.code);
        let (helpers, others): (Vec<_>, Vec<_>) =
            ops.partition(|op| matches!(op, BuiltinOp::Quantize | BuiltinOp::Dequantize));
        let tested = if others.is_empty() { helpers } else { others };
        tested.first().copied().filter(|first| tested.iter().all(|op| op == first))
    }
}

/// The keys of an entry that describe its cases, apart from the regex for their names. All must hold.
#[derive(Clone, Debug, Default)]
pub struct CasePattern {
    op: Option<ValuePattern>,
    classes: Vec<(&'static str, ValuePattern)>,
    last_axis: Option<ValuePattern>,
}

impl CasePattern {
    pub fn keys() -> impl Iterator<Item = &'static str> {
        ["op", "last_axis"].into_iter().chain(ClassKey::all().iter().map(|key| key.name))
    }

    /// `written` has only [`keys`](Self::keys).
    pub fn new(written: &toml::Table) -> Result<Self> {
        let mut pattern = Self::default();
        for (key, value) in written {
            match (key.as_str(), ClassKey::named(key)) {
                (_, Some(class)) => {
                    let has_word = &|word: &str| class.has_word(word);
                    let vocabulary =
                        Vocabulary { words: &class.words(), has_word, has_numbers: class.has_numbers };
                    pattern.classes.push((class.name, ValuePattern::new(key, value, &vocabulary)?));
                }
                ("op", _) => pattern.op = Some(ValuePattern::of_words(key, value, &OPS)?),
                _ => pattern.last_axis = Some(ValuePattern::of_numbers(key, value)?),
            }
        }
        Ok(pattern)
    }

    pub fn matches(&self, case: &Candidate) -> bool {
        let has_op = |name: &str| self.op.as_ref().is_none_or(|op| op.matches_word(name));
        match &case.drawing {
            Some(Drawing { suite, classes, .. }) => {
                let last_axis = || match classes.get("shape")? {
                    ClassValue::List(lengths) => lengths.last(),
                    _ => None,
                };
                has_op(suite)
                    && self.classes.iter().all(|(key, pattern)| pattern.matches(classes.get(key)))
                    && self.last_axis.as_ref().is_none_or(|pattern| pattern.matches(last_axis()))
            }
            // Only generated cases have classes.
            None if !self.classes.is_empty() || self.last_axis.is_some() => false,
            None => self.op.is_none() || case.only_op().is_some_and(|op| has_op(&op.name())),
        }
    }
}

static OPS: LazyLock<Vec<String>> = LazyLock::new(|| {
    BuiltinOp::ALL.iter().map(|op| op.name().to_lowercase()).chain([GRAPHS.into()]).collect()
});

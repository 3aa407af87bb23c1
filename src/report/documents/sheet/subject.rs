//! The op and the type that a case is about.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use tflite_generate::GRAPHS;
use tflite_model::{BuiltinOp, TensorType};

use crate::cases::generated::CATALOGUE;
use crate::report::joined::main_kinds;
use crate::report::{CaseResult, Row};

const MOST_NAMED_OPS: usize = 3;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Subject {
    /// Such as `CONV_2D`, or `ADD + MUL` where a failure could be either op's.
    pub op: String,
    pub types: String,
}

/// A result names no ops if its case was not run, or if its file is an older one. It then goes by the results that
/// do, so that it is counted on the same line of the sheet as they are.
pub fn rows_by_subject(rows: &[Row]) -> BTreeMap<Subject, Vec<usize>> {
    let (mut by_subject, mut unstated) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for (number, row) in rows.iter().enumerate() {
        match stated_subject(&row.case()) {
            Some(subject) => by_subject.entry(subject).or_default().push(number),
            None => unstated.push(number),
        }
    }
    let suites = BTreeSet::from_iter(unstated.iter().map(|number| &rows[*number].ending.suite));
    let stated = by_subject
        .iter()
        .flat_map(|(subject, numbers)| numbers.iter().map(move |number| (&rows[*number], subject)));
    let mut known = Known::default();
    stated
        .filter(|(row, _)| suites.contains(&row.ending.suite))
        .for_each(|(row, subject)| known.add(row, subject));
    let inferred = Vec::from_iter(unstated.iter().map(|number| known.infer(&rows[*number].case())));
    for (number, subject) in unstated.into_iter().zip(inferred) {
        by_subject.entry(subject).or_default().push(number);
    }
    by_subject.values_mut().for_each(|numbers| numbers.sort_unstable());
    by_subject
}

fn stated_subject(case: &CaseResult) -> Option<Subject> {
    let kinds = main_kinds(case);
    let (first, ops) = (kinds.first()?, BTreeSet::from_iter(kinds.iter().map(|kind| kind.op.as_str())));
    let is_one_op = ops.len() == 1 && case.suite != GRAPHS;
    let named = if is_one_op { None } else { types_in_name(case) };
    Some(Subject {
        op: if is_one_op {
            first.op.clone()
        } else {
            label(case, &ops).unwrap_or_else(|| case.suite.clone())
        },
        types: named.unwrap_or_else(|| first.types.clone()),
    })
}

fn label(case: &CaseResult, ops: &BTreeSet<&str>) -> Option<String> {
    let is_named = (1..=MOST_NAMED_OPS).contains(&ops.len()) && ![GRAPHS, CATALOGUE].contains(&&*case.suite);
    is_named.then(|| Vec::from_iter(ops.iter().copied()).join(" + "))
}

/// The subjects that results have stated. Each key begins with the suite.
#[derive(Default)]
struct Known<'a> {
    by_name: HashMap<(&'a str, &'a str), &'a Subject>,
    by_types_in_name: HashMap<(&'a str, String), BTreeSet<&'a Subject>>,
    ops_by_suite: HashMap<&'a str, BTreeSet<&'a str>>,
}

impl<'a> Known<'a> {
    fn add(&mut self, row: &'a Row, subject: &'a Subject) {
        let (suite, case) = (&*row.ending.suite, &row.case());
        self.by_name.insert(row.key(), subject);
        self.ops_by_suite.entry(suite).or_default().insert(&subject.op);
        // Such a name does not say which type the model was quantized to.
        if let Some(types) = types_in_name(case).filter(|_| !is_quantized_by_name(case)) {
            self.by_types_in_name.entry((suite, types)).or_default().insert(subject);
        }
    }

    /// The same case in another column says most, and then the cases whose names give the same types.
    fn infer(&self, case: &CaseResult) -> Subject {
        let (suite, types) = (case.suite.as_str(), types_in_name(case).unwrap_or_default());
        let same = self.by_name.get(&(suite, case.name.as_str())).copied();
        let alike = || only(self.by_types_in_name.get(&(suite, types.clone()))?);
        same.or_else(alike).cloned().unwrap_or_else(|| Subject { op: self.infer_op(case), types })
    }

    fn infer_op(&self, case: &CaseResult) -> String {
        let of_its_suite = self.ops_by_suite.get(case.suite.as_str()).and_then(only).map(String::from);
        let named_by_suite = || {
            let mut names = BuiltinOp::ALL.iter().map(|op| op.name());
            names.find(|name| name.eq_ignore_ascii_case(&case.suite)).map(String::from)
        };
        let left_to_cpu = || {
            let ops = case.delegation.as_ref().filter(|_| case.is_undelegated())?.cpu_ops.iter();
            label(
                case,
                &ops.map(String::as_str).filter(|op| !matches!(*op, "QUANTIZE" | "DEQUANTIZE")).collect(),
            )
        };
        of_its_suite.or_else(named_by_suite).or_else(left_to_cpu).unwrap_or_else(|| case.suite.clone())
    }
}

fn only<T: Copy + Ord>(items: &BTreeSet<T>) -> Option<T> {
    items.first().copied().filter(|_| items.len() == 1)
}

/// Spelt as in an [`OpKind`](tflite_model::OpKind), such as `float32 by int8`.
fn types_in_name(case: &CaseResult) -> Option<String> {
    let all = case.parameters();
    let values = |keys: &'static [&str]| {
        let pairs = all.iter().filter_map(|parameter| parameter.split_once('='));
        pairs.filter(|(key, _)| keys.contains(key)).map(|(_, value)| value.trim_start_matches("tf."))
    };
    let main = values(&["type", "dtype"]).next()?;
    let is_other_type = |value: &&str| {
        *value != main && TensorType::ALL.iter().any(|known| known.name().eq_ignore_ascii_case(value))
    };
    let mut types = main.to_owned();
    types.extend(values(&["weights"]).find(is_other_type).map(|weights| format!(" by {weights}")));
    types.extend(
        values(&["to", "output", "result"]).find(is_other_type).map(|result| format!(" to {result}")),
    );
    types.extend(is_quantized_by_name(case).then_some(", quantized"));
    Some(types)
}

fn is_quantized_by_name(case: &CaseResult) -> bool {
    case.parameters().iter().any(|parameter| parameter.ends_with("_quantize=True"))
}

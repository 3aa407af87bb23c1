//! The op and the type that a case is about.

use std::collections::BTreeSet;

use crate::generate::GRAPHS;
use crate::report::CaseResult;
use crate::report::documents::patterns::parameters;

const MOST_NAMED_OPS: usize = 3;

pub struct Subject<'a> {
    /// Such as `CONV_2D`, or `ADD + MUL` where a failure could be either op's.
    pub label: String,
    pub types: String,
    /// Empty if the results do not name them.
    pub ops: BTreeSet<&'a str>,
}

pub fn subject_of(case: &CaseResult) -> Subject<'_> {
    let mut kinds = case.tested_kinds();
    // An op such as WHILE comes with the ops of its body.
    if let Some(own) = kinds.iter().find(|kind| kind.op.eq_ignore_ascii_case(&case.suite)) {
        kinds = vec![*own];
    }
    let ops = BTreeSet::from_iter(kinds.iter().map(|kind| kind.op.as_str()));
    let is_named = (1..=MOST_NAMED_OPS).contains(&ops.len()) && case.suite != GRAPHS;
    let label = if is_named { Vec::from_iter(ops.iter().copied()).join(" + ") } else { case.suite.clone() };
    let types = match kinds.first() {
        Some(kind) if ops.len() == 1 && is_named => kind.types.clone(),
        first => type_in_name(case).or(first.map(|kind| kind.types.clone())).unwrap_or_default(),
    };
    Subject { label, types, ops }
}

fn type_in_name(case: &CaseResult) -> Option<String> {
    let own = parameters(&case.suite, &case.name);
    let named = own.iter().find_map(|own| own.strip_prefix("type=").or(own.strip_prefix("dtype=")))?;
    let quantized = if own.contains(&"fully_quantize=True") { ", quantized" } else { "" };
    Some(format!("{}{quantized}", named.trim_start_matches("tf.")))
}

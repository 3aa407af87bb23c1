//! A known bug's `difference`: what must be wrong with an output for the entry to apply.

use anyhow::{Result, bail};
use strum::VariantArray;
use tflite_generate::ClassValue;

use crate::compare::{Difference, DifferenceKind};
use crate::outcome::Outcome;
use crate::util::text::did_you_mean;
use crate::util::value_pattern::ValuePattern;
use crate::worker::Problem;

/// One problem of a case, with the evidence for it.
#[derive(Clone, Copy)]
pub struct Failure<'a> {
    pub problem: &'a Problem,
    pub differences: &'a [Difference],
    /// What the runtime printed.
    pub output: &'a str,
}

#[derive(Clone, Copy, Debug, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
enum Key {
    Kind,
    Unwritten,
    /// The first invoke that went wrong.
    Invoke,
    /// These three are of the worst value.
    Got,
    Expected,
    Diff,
}

/// One output must meet all of these.
#[derive(Clone, Debug)]
pub struct DifferencePattern(Vec<(Key, ValuePattern)>);

impl DifferencePattern {
    pub fn new(written: &toml::Table) -> Result<Self> {
        let names = Vec::from_iter(Key::VARIANTS.iter().map(Key::to_string));
        let kinds = Vec::from_iter(DifferenceKind::VARIANTS.iter().map(DifferenceKind::to_string));
        let condition = |(name, value): (&String, &toml::Value)| {
            let Some(key) = names.iter().position(|known| known == name).map(|at| Key::VARIANTS[at]) else {
                let hint = did_you_mean(name, names.iter().map(String::as_str));
                bail!("`difference` has no key \"{name}\" (the keys are {}){hint}", names.join(", "));
            };
            let pattern = match key {
                Key::Kind => ValuePattern::of_words(name, value, &kinds),
                Key::Unwritten => ValuePattern::of_words(name, value, &["false".into(), "true".into()]),
                _ => ValuePattern::of_numbers(name, value),
            };
            Ok((key, pattern?))
        };
        written.iter().map(condition).collect::<Result<_>>().map(Self)
    }

    pub fn matches(&self, failure: Failure) -> bool {
        let first_invoke = failure.differences.iter().filter_map(|difference| difference.invoke).min();
        let value_of = |key: Key, difference: &Difference| -> Option<ClassValue> {
            let worst = difference.worst.first();
            Some(match key {
                Key::Kind => difference.kind.to_string().into(),
                Key::Unwritten => difference.unwritten.into(),
                Key::Invoke => difference.invoke.filter(|_| difference.invoke == first_invoke)?.into(),
                Key::Got => worst?.got.parse::<f64>().ok()?.into(),
                Key::Expected => worst?.expected.parse::<f64>().ok()?.into(),
                Key::Diff => worst?.diff?.into(),
            })
        };
        let fits = |difference| {
            self.0.iter().all(|(key, pattern)| pattern.matches(value_of(*key, difference).as_ref()))
        };
        failure.problem.outcome == Outcome::Mismatch && failure.differences.iter().any(fits)
    }
}

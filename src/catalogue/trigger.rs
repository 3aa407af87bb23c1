//! Which ops a fault or a refusal reaches.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::Deserialize;
use strum::VariantNames;
use tflite_generate::ClassValue;
use tflite_model::BuiltinOp;

use super::facts::{Fact, Site};
use super::forms::Form;
use crate::tensor::ElementType;
use crate::util::OneOrMany;
use crate::util::value_pattern::ValuePattern;

/// An op must meet one of these.
#[derive(Debug, Deserialize)]
#[serde(try_from = "OneOrMany<Written>")]
pub struct Trigger(Vec<Conditions>);

#[derive(Deserialize)]
struct Written {
    op: OneOrMany<String>,
    #[serde(default)]
    options: BTreeMap<String, toml::Value>,
    /// By an operand's position, what one of its stored values must be: a number, or `not_finite`.
    #[serde(default)]
    holds: BTreeMap<String, toml::Value>,
    form: Option<toml::Value>,
    #[serde(flatten)]
    facts: BTreeMap<Fact, toml::Value>,
}

/// All of them must hold.
#[derive(Debug)]
struct Conditions {
    ops: Vec<BuiltinOp>,
    options: Vec<(String, ValuePattern)>,
    holds: Vec<(usize, ValuePattern)>,
    facts: Vec<(Fact, ValuePattern)>,
    form: Option<ValuePattern>,
}

impl TryFrom<OneOrMany<Written>> for Trigger {
    type Error = anyhow::Error;

    fn try_from(written: OneOrMany<Written>) -> Result<Self> {
        Vec::from(written).into_iter().map(Conditions::new).collect::<Result<_>>().map(Self)
    }
}

impl Trigger {
    pub fn ops(&self) -> impl Iterator<Item = BuiltinOp> {
        self.0.iter().flat_map(|conditions| &conditions.ops).copied()
    }

    pub fn matches(&self, site: &Site) -> bool {
        self.0.iter().any(|conditions| conditions.hold(site, false))
    }

    /// For an op of a sketch, of which only some facts are known.
    pub fn may_match(&self, site: &Site) -> bool {
        self.0.iter().any(|conditions| conditions.hold(site, true))
    }
}

impl Conditions {
    fn new(Written { op, options, holds, form, facts }: Written) -> Result<Self> {
        let code = |name: String| {
            BuiltinOp::ALL
                .iter()
                .copied()
                .find(|op| op.name() == name)
                .with_context(|| format!("{name} is no op"))
        };
        let option = |(name, value): (String, _)| Ok((name, ValuePattern::of_anything(&value)?));
        let held =
            |(position, value): (String, _)| Ok((position.parse()?, ValuePattern::of_anything(&value)?));
        let fact = |(fact, value): (Fact, _)| Ok((fact, ValuePattern::of_anything(&value)?));
        let forms = Vec::from_iter(Form::VARIANTS.iter().map(ToString::to_string));
        Ok(Self {
            ops: Vec::from(op).into_iter().map(code).collect::<Result<_>>()?,
            options: options.into_iter().map(option).collect::<Result<_>>()?,
            holds: holds.into_iter().map(held).collect::<Result<_>>()?,
            facts: facts.into_iter().map(fact).collect::<Result<_>>()?,
            form: form.map(|form| ValuePattern::of_words("form", &form, &forms)).transpose()?,
        })
    }

    fn hold(&self, site: &Site, is_sketch: bool) -> bool {
        let values = |position| {
            let numbers =
                site.values(position).filter(|values| values.element_type() != ElementType::String)?.reals();
            let word = |number: f64| if number.is_finite() { number.into() } else { "not_finite".into() };
            Some(ClassValue::List(numbers.into_iter().map(word).collect()))
        };
        let has_form = |name: &str| name.parse().is_ok_and(|form: Form| form.is_at(site) == Some(true));
        self.ops.contains(&site.op.code)
            && self.facts.iter().all(|(fact, pattern)| {
                (is_sketch && !fact.is_in_sketch()) || pattern.matches(fact.of(site).as_ref())
            })
            && self.options.iter().all(|(name, pattern)| pattern.matches(site.option(name).as_ref()))
            && (is_sketch || self.form.as_ref().is_none_or(|form| form.matches_words(has_form)))
            && (is_sketch
                || self.holds.iter().all(|(position, pattern)| pattern.matches(values(*position).as_ref())))
    }
}

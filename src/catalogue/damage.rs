//! What a fault does to a case that has its trigger. Nothing else is excused.

use std::collections::BTreeMap;

use anyhow::Result;
use regex::Regex;
use serde::Deserialize;
use tflite_generate::ClassValue;

use super::facts::Site;
use super::mechanisms::{Mechanism, is_clamped};
use super::misreading::Misreading;
use crate::compare::DifferenceKind;
use crate::tensor::{ElementType, Tensor};
use crate::util::OneOrMany;
use crate::util::value_pattern::ValuePattern;

/// The top of `faults.toml` describes the fields.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Damage {
    pub values: Option<WrongValues>,
    pub misreads: Option<Misreading>,
    pub spreads: bool,
    pub difference: Option<DifferenceKind>,
    pub signal: Option<OneOrMany<String>>,
    pub error: Option<Words>,
    pub stray_memory: bool,
    pub corrupts: bool,
}

/// A regex for what the runtime says.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Words(pub Regex);

impl TryFrom<String> for Words {
    type Error = regex::Error;

    fn try_from(regex: String) -> Result<Self, regex::Error> {
        Regex::new(&regex).map(Self)
    }
}

impl Damage {
    /// A worker whose memory is spoilt may end in any way, and may also hang.
    pub fn explains_death(&self, signal: Option<&str>) -> bool {
        // Systems differ in which of these two a bad address raises.
        let signal = signal.map(|signal| if signal == "SIGBUS" { "SIGSEGV" } else { signal });
        self.stray_memory
            || signal
                .zip(self.signal.as_ref())
                .is_some_and(|(signal, known)| known.iter().any(|known| known == signal))
    }

    /// For a difference that is not about single values.
    pub fn explains_form(&self, kind: DifferenceKind) -> bool {
        self.difference == Some(kind) || (self.stray_memory && kind.spoils_memory())
    }

    pub fn is_distinctive(&self) -> bool {
        let says_what_is_got = |rule: &Rule| {
            rule.facts.iter().any(|(fact, _)| *fact >= ValueFact::Got)
                || rule.by.is_some_and(Mechanism::says_what_is_got)
        };
        self.values.as_ref().map_or(self.misreads.is_some(), |values| values.0.iter().all(says_what_is_got))
            && !(self.spreads
                || self.stray_memory
                || self.signal.is_some()
                || self.error.is_some()
                || self.difference.is_some())
    }
}

/// One output of one invoke.
pub struct Output<'a> {
    /// The op that has the trigger.
    pub site: Site<'a>,
    /// Its index in the main subgraph.
    pub tensor: usize,
    /// Counted from 1.
    pub invoke: usize,
    pub expected: &'a Tensor,
    /// The right numbers, before they are rounded to the output's type.
    pub exact: &'a [f64],
}

/// One number of an output.
pub struct Number<'a> {
    pub output: &'a Output<'a>,
    pub position: usize,
    /// The value, and whether it may be one that no kernel wrote. With `None`, the question is whether any value
    /// at all would be excused here.
    pub got: Option<(f64, bool)>,
}

impl Number<'_> {
    pub fn exact(&self) -> f64 {
        self.output.exact[self.position]
    }

    pub fn error(&self) -> Option<f64> {
        Some(self.got?.0 - self.exact())
    }

    /// Its index along each axis.
    pub fn index(&self) -> Vec<usize> {
        let mut rest = self.position / self.output.expected.element_type().parts();
        let mut index = self.output.expected.shape().to_vec();
        index.iter_mut().rev().for_each(|length| (*length, rest) = (rest % *length, rest / *length));
        index
    }
}

/// A value is explained if it meets one of these rules.
#[derive(Debug, Deserialize)]
#[serde(try_from = "OneOrMany<Written>")]
pub struct WrongValues(Vec<Rule>);

#[derive(Deserialize)]
struct Written {
    by: Option<Mechanism>,
    #[serde(flatten)]
    facts: BTreeMap<ValueFact, toml::Value>,
}

/// A rule with no condition explains every value.
#[derive(Debug)]
struct Rule {
    facts: Vec<(ValueFact, ValuePattern)>,
    by: Option<Mechanism>,
}

impl TryFrom<OneOrMany<Written>> for WrongValues {
    type Error = anyhow::Error;

    fn try_from(written: OneOrMany<Written>) -> Result<Self> {
        let fact = |(fact, value): (ValueFact, _)| Ok((fact, ValuePattern::of_anything(&value)?));
        let rule = |Written { by, facts }| {
            Ok(Rule { by, facts: facts.into_iter().map(fact).collect::<Result<_>>()? })
        };
        Vec::from(written).into_iter().map(rule).collect::<Result<_>>().map(Self)
    }
}

impl WrongValues {
    pub fn explain(&self, number: &Number) -> bool {
        self.0.iter().any(|rule| {
            let holds = |(fact, pattern): &(ValueFact, ValuePattern)| {
                fact.of(number).is_some_and(|value| pattern.matches(Some(&value)))
            };
            rule.facts.iter().all(holds) && rule.by.is_none_or(|mechanism| mechanism.explains(number))
        })
    }
}

/// What a rule can ask about a number. Those from `Got` on are about what the kernel gave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
enum ValueFact {
    Invoke,
    /// Which result of its op it is in, counted from 0.
    Result,
    /// The index along the first axis.
    Batch,
    /// The index along the last axis.
    Channel,
    /// Which row it is in, where the last axis runs along a row.
    Row,
    /// Which matrix it is in, where the last two axes are those of a matrix.
    Matrix,
    /// The number, the words of [`describe`], and `clamped` if a quantized result had to be.
    Expected,
    /// How far the right number is from zero, which in a quantized output counts steps from the zero point.
    Size,
    /// The size of the value that an elementwise op was given there, and the words of [`describe`].
    Input,
    /// The number and the words of [`describe`]. It is also `input` if it is what the op was
    /// given there, and `unwritten` if it still holds the bytes that it was filled with.
    Got,
    /// Got minus expected, which in a quantized output counts steps.
    Error,
}

impl ValueFact {
    fn of(self, number: &Number) -> Option<ClassValue> {
        let Output { site, invoke, expected, .. } = number.output;
        let element_type = expected.element_type();
        let zero = site.result()?.per_tensor_quantization().map_or(0.0, |grid| grid.zero_point as f64);
        let input = || {
            let is_alike = |input: &Tensor| {
                input.element_count() == expected.element_count()
                    && input.element_type().parts() == element_type.parts()
            };
            let (input, mut value) = (site.values(0).filter(is_alike)?, [0.0]);
            input.read_reals(number.position, &mut value);
            Some((value[0], input.element_type()))
        };
        Some(match self {
            Self::Invoke => (*invoke).into(),
            Self::Result => site.op.outputs.iter().position(|result| *result == number.output.tensor)?.into(),
            Self::Batch => (*number.index().first()?).into(),
            Self::Channel => (*number.index().last()?).into(),
            Self::Row => (number.position / expected.shape().last()?).into(),
            Self::Matrix => {
                (number.position / expected.shape().iter().rev().take(2).product::<usize>()).into()
            }
            Self::Expected => describe(number.exact(), element_type, &[("clamped", is_clamped(number))]),
            Self::Size => (number.exact() - zero).abs().into(),
            Self::Input => input().map(|(value, element_type)| describe(value.abs(), element_type, &[]))?,
            Self::Got => {
                let (got, may_be_unwritten) = number.got?;
                let words = [
                    ("input", input().is_some_and(|(value, _)| value == got)),
                    ("unwritten", may_be_unwritten),
                ];
                describe(got, element_type, &words)
            }
            Self::Error => number.error()?.into(),
        })
    }
}

/// The number itself, and `nan`, `at_limit` or `infinite` if it is that. The limits are the ends of the type's finite
/// numbers, and whatever is beyond them is infinite. The words in `more` are added where they hold.
fn describe(number: f64, element_type: ElementType, more: &[(&str, bool)]) -> ClassValue {
    let (least, greatest) = match element_type.integer_range() {
        Some((least, greatest)) => (least as f64, greatest as f64),
        None if element_type == ElementType::F16 => (half::f16::MIN.into(), half::f16::MAX.into()),
        None => (f32::MIN.into(), f32::MAX.into()),
    };
    let word = match number {
        _ if number.is_nan() => Some("nan"),
        _ if number < least || number > greatest => Some("infinite"),
        _ if number == least || number == greatest => Some("at_limit"),
        _ => None,
    };
    let words = word.into_iter().chain(more.iter().filter(|(_, holds)| *holds).map(|(word, _)| *word));
    ClassValue::List([number.into()].into_iter().chain(words.map(Into::into)).collect())
}

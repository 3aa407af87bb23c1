//! The kinds of value that flags take.

use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use clap::builder::{BoolishValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction};
use serde::{Serialize, Serializer};

/// The titles of the groups in `--help`.
pub mod heading {
    pub const CASES: &str = "Cases";
    pub const SIDE: &str = "What computes";
    pub const COMPARISON: &str = "Comparison";
    pub const EXPECTATIONS: &str = "Expectations";
    pub const EXECUTION: &str = "Execution";
    pub const SELECTION: &str = "Selection";
    pub const OUTPUT: &str = "Output";
}

/// Lets `#[arg(switch = DEFAULT)]` declare a flag that is written `--flag` or `--flag=false`, as TFLite's are.
pub trait Switch {
    fn switch(self, default: bool) -> Self;
}

impl Switch for Arg {
    fn switch(self, default: bool) -> Self {
        self.action(ArgAction::Set)
            .value_parser(BoolishValueParser::new())
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value("true")
            .default_value(default.to_string())
            .hide_default_value(!default)
            .hide_possible_values(true)
            .value_name("BOOL")
    }
}

/// A parser for an enum that has one spelling for each variant.
pub fn one_of<T: Copy + Send + Sync + std::fmt::Display>(
    all: &'static [T],
) -> impl TypedValueParser<Value = T> {
    let find =
        move |word: String| all.iter().find(|known| known.to_string() == word).copied().ok_or("not a choice");
    PossibleValuesParser::new(all.iter().map(T::to_string)).try_map(find)
}

pub fn non_negative(text: &str) -> Result<f64> {
    let number: f64 = text.parse()?;
    ensure!(number.is_finite() && number >= 0.0, "it must be a number, zero or more");
    Ok(number)
}

/// A count from 1 to `most`.
pub fn count_up_to(most: u64) -> impl TypedValueParser<Value = usize> {
    clap::builder::RangedU64ValueParser::<usize>::new().range(1..=most)
}

/// The options of a delegate or a provider, written `K:V;K:V`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KeyValues(pub Vec<(String, String)>);

impl FromStr for KeyValues {
    type Err = anyhow::Error;

    fn from_str(list: &str) -> Result<Self> {
        let option = |pair: &str| {
            let (key, value) =
                pair.split_once(':').ok_or_else(|| anyhow!("the option \"{pair}\" is not KEY:VALUE"))?;
            Ok((key.trim().into(), value.trim().into()))
        };
        list.split(';').filter(|pair| !pair.trim().is_empty()).map(option).collect::<Result<_>>().map(Self)
    }
}

impl Serialize for KeyValues {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Vec::from_iter(self.0.iter().map(|(key, value)| format!("{key}:{value}")))
            .join(";")
            .serialize(serializer)
    }
}

/// A value that keeps the text it was parsed from, and so can be written back as a flag.
#[derive(Clone, Serialize)]
#[serde(transparent, bound = "")]
pub struct Parsed<T> {
    text: String,
    #[serde(skip)]
    pub value: T,
}

pub fn keeping_text<T>(parse: fn(&str) -> Result<T>) -> impl Fn(&str) -> Result<Parsed<T>> + Clone {
    move |text| Ok(Parsed { text: text.into(), value: parse(text)? })
}

/// `4096`, `64K`, `512M` or `2G`.
pub fn byte_size(text: &str) -> Result<u64> {
    let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let power = ["", "K", "M", "G"]
        .iter()
        .position(|known| unit.to_uppercase().trim_end_matches(['I', 'B']) == *known);
    let size = power.and_then(|power| digits.parse::<u64>().ok()?.checked_mul(1 << (10 * power)));
    size.ok_or_else(|| anyhow!("it must be a number of bytes, such as 4096, 512M or 2G"))
}

/// `90s`, `10m` or `8h`.
pub fn duration(text: &str) -> Result<Duration> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = [("s", 1.0), ("m", 60.0), ("h", 3600.0)].into_iter().find(|(name, _)| *name == unit);
    let seconds = unit.zip(number.trim().parse::<f64>().ok()).map(|((_, seconds), number)| number * seconds);
    seconds
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .context("it must be a time with a unit, such as 90s, 10m or 8h")
}

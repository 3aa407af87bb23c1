//! The kinds of value that flags take.

use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use clap::builder::{BoolishValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction};
use fundu::DurationParser;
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

/// `4096`, `64K`, `512M` or `2G`, in powers of 1024.
pub fn byte_size(text: &str) -> Result<u64> {
    let size = parse_size::Config::new().with_binary().parse_size(text).ok();
    size.context("it must be a number of bytes, such as 4096, 512M or 2G")
}

/// `90s`, `1.5m` or `8h`. A number alone counts seconds.
pub fn duration(text: &str) -> Result<Duration> {
    let parser =
        DurationParser::builder().default_time_units().allow_time_unit_delimiter().disable_infinity().build();
    let time = parser.parse(text).ok().and_then(|time| Duration::try_from(time).ok());
    // The clock cannot count to every duration.
    let time = time.map(|time| time.min(Duration::from_secs(u32::MAX.into())));
    time.context("it must be a time, such as 30, 90s, 10m or 8h")
}

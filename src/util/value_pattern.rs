//! What a known bug or a fault asks of one value: `"int8"`, `["add", "mul"]`, `"!empty"` or `">=500"`.

use std::cmp::Ordering;

use anyhow::{Context, Result, bail, ensure};
use tflite_generate::ClassValue;

use crate::util::text::did_you_mean;

const OPERATORS: [(&str, &[Ordering]); 6] = [
    ("<=", &[Ordering::Less, Ordering::Equal]),
    (">=", &[Ordering::Greater, Ordering::Equal]),
    ("<", &[Ordering::Less]),
    (">", &[Ordering::Greater]),
    ("=", &[Ordering::Equal]),
    ("", &[Ordering::Equal]),
];

/// Splits `>=2.9` into the orderings that it accepts, and `2.9`.
fn comparison(text: &str) -> (&'static [Ordering], &str) {
    let split =
        |(sign, accepted): &(&str, &'static _)| Some((*accepted, text.trim().strip_prefix(sign)?.trim()));
    OPERATORS.iter().find_map(split).expect("the last sign is empty")
}

/// Only as many parts are compared as a bound has, so 2.23.0 meets `2.23`. `None` if either is malformed.
pub fn version_meets(version: &str, range: &str) -> Option<bool> {
    let numbers = |text: &str| text.split('.').map(|part| part.parse().ok()).collect::<Option<Vec<u32>>>();
    let version = numbers(version.split(['-', '+']).next()?)?;
    range.split(',').map(str::trim).try_fold(true, |so_far, bound| {
        let (accepted, text) = comparison(bound);
        let bound = numbers(text)?;
        let parts = version.iter().copied().chain(std::iter::repeat(0)).take(bound.len());
        Some(so_far && accepted.contains(&parts.cmp(bound)))
    })
}

/// The values that a key can have, so that any other is refused.
pub struct Vocabulary<'a> {
    pub words: &'a [String],
    pub has_word: &'a dyn Fn(&str) -> bool,
    pub has_numbers: bool,
}

/// A value must meet one of the wanted tests, if there are any, and none of the unwanted ones.
#[derive(Clone, Debug)]
pub struct ValuePattern {
    wanted: Vec<Test>,
    unwanted: Vec<Test>,
}

#[derive(Clone, Debug)]
enum Test {
    Word(String),
    /// All the comparisons must hold, as in `>=2, <5`.
    Number(Vec<(&'static [Ordering], f64)>),
}

impl ValuePattern {
    pub fn new(key: &str, written: &toml::Value, vocabulary: &Vocabulary) -> Result<Self> {
        let items = written.as_array().map_or(std::slice::from_ref(written), Vec::as_slice);
        ensure!(!items.is_empty(), "`{key}` is an empty list, which would match nothing");
        let mut pattern = Self { wanted: Vec::new(), unwanted: Vec::new() };
        for item in items {
            let text = match item {
                toml::Value::String(text) => text.trim().to_lowercase(),
                toml::Value::Integer(integer) => integer.to_string(),
                toml::Value::Float(real) => real.to_string(),
                toml::Value::Boolean(flag) => flag.to_string(),
                _ => bail!("`{key}` takes a word or a number, or a list of those"),
            };
            let (tests, text) = match text.strip_prefix('!') {
                Some(rest) => (&mut pattern.unwanted, rest.trim()),
                None => (&mut pattern.wanted, &*text),
            };
            tests.push(Test::new(text, vocabulary).with_context(|| vocabulary.refusal(key, text))?);
        }
        Ok(pattern)
    }

    pub fn of_words(key: &str, written: &toml::Value, words: &[String]) -> Result<Self> {
        let has_word = &|word: &str| words.iter().any(|known| known == word);
        Self::new(key, written, &Vocabulary { words, has_word, has_numbers: false })
    }

    pub fn of_numbers(key: &str, written: &toml::Value) -> Result<Self> {
        Self::new(key, written, &Vocabulary { words: &[], has_word: &|_| false, has_numbers: true })
    }

    /// Whatever does not read as a number is a word.
    pub fn of_anything(written: &toml::Value) -> Result<Self> {
        let has_word = &|word: &str| word.starts_with(char::is_alphabetic);
        Self::new("it", written, &Vocabulary { words: &[], has_word, has_numbers: true })
    }

    /// `None` stands for a class that the case does not have. A list meets a test if any of its items does.
    pub fn matches(&self, value: Option<&ClassValue>) -> bool {
        let items = match value {
            Some(ClassValue::List(items)) => items.as_slice(),
            Some(value) => std::slice::from_ref(value),
            None => &[],
        };
        self.holds_if(|test| items.iter().any(|item| test.is_met_by(item)))
    }

    pub fn matches_word(&self, word: &str) -> bool {
        self.matches_words(|wanted| wanted.eq_ignore_ascii_case(word))
    }

    /// For a set of words that is costly to list. `has` is asked only about those that the pattern names.
    pub fn matches_words(&self, has: impl Fn(&str) -> bool) -> bool {
        self.holds_if(|test| matches!(test, Test::Word(wanted) if has(wanted)))
    }

    fn holds_if(&self, is_met: impl Fn(&Test) -> bool) -> bool {
        (self.wanted.is_empty() || self.wanted.iter().any(&is_met)) && !self.unwanted.iter().any(is_met)
    }
}

impl Test {
    fn new(text: &str, vocabulary: &Vocabulary) -> Option<Self> {
        if (vocabulary.has_word)(text) {
            return Some(Self::Word(text.into()));
        }
        let bound = |part| {
            let (accepted, number) = comparison(part);
            Some((accepted, number.parse().ok().filter(|number: &f64| !number.is_nan())?))
        };
        text.split(',').map(bound).collect::<Option<_>>().filter(|_| vocabulary.has_numbers).map(Self::Number)
    }

    fn is_met_by(&self, value: &ClassValue) -> bool {
        let is_within = |bounds: &[(&[Ordering], f64)], number: f64| {
            bounds.iter().all(|(accepted, bound)| {
                number.partial_cmp(bound).is_some_and(|order| accepted.contains(&order))
            })
        };
        match (self, value) {
            (Self::Word(wanted), ClassValue::Word(word)) => wanted == word,
            (Self::Word(wanted), other) => *wanted == other.to_string(),
            (Self::Number(bounds), ClassValue::Integer(integer)) => is_within(bounds, *integer as f64),
            (Self::Number(bounds), ClassValue::Real(real)) => is_within(bounds, *real),
            (Self::Number(_), _) => false,
        }
    }
}

impl Vocabulary<'_> {
    fn refusal(&self, key: &str, text: &str) -> String {
        const MOST_LISTED: usize = 24;
        let words = (1..=MOST_LISTED).contains(&self.words.len()).then(|| self.words.join(", "));
        let numbers = self.has_numbers.then(|| "a number, or a comparison such as \">=500\"".to_owned());
        let choices = Vec::from_iter(words.into_iter().chain(numbers)).join(", or ");
        let choices = if choices.is_empty() { choices } else { format!(" (it takes {choices})") };
        let hint = did_you_mean(text, self.words.iter().map(String::as_str));
        format!("`{key}` is never \"{text}\"{choices}{hint}")
    }
}

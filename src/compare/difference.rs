//! What a comparison found, as data for reports and as text for people.

use std::fmt;

use serde::{Deserialize, Serialize};

const UNWRITTEN: &str = "; nothing wrote this output";

/// What is wrong with an output, or with the memory around it.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, strum::Display, strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum DifferenceKind {
    /// Some values are outside their limits.
    Values,
    /// Judged as a whole, the output is too far from the expected one.
    Signal,
    /// Each value is within its bound, but the errors lean to one side.
    Rounding,
    /// Random values do not follow their distribution.
    Distribution,
    /// The shape or the number of values is wrong.
    Shape,
    Type,
    /// The invoke wrote past the end of this output.
    Overrun,
    /// The invoke changed this input.
    ChangedInput,
    /// A user's comparator has objected, or the difference is from a runner of another version.
    #[default]
    #[serde(other)]
    Other,
}

impl DifferenceKind {
    /// Whether the invoke wrote to memory that it had to leave alone. No tolerance excuses that.
    pub fn spoils_memory(self) -> bool {
        matches!(self, Self::Overrun | Self::ChangedInput)
    }
}

/// How one output differs from what was expected.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Difference {
    pub kind: DifferenceKind,
    /// The invoke after which it was seen, counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub invoke: Option<usize>,
    /// Which output, such as `output "Add"`.
    pub output: String,
    /// Its type and shape.
    pub tensor: String,
    /// One line on what is wrong.
    pub summary: String,
    /// For a wrong shape or type, the right one, such as `the shape 2x3`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected_form: Option<String>,
    #[serde(skip_serializing_if = "is_zero")]
    pub wrong_values: usize,
    /// `diff` and `allowed` count quantization steps.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub in_steps: bool,
    /// The output still holds the bytes that it was filled with before the invoke.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unwritten: bool,
    /// Where the expected values are exact: whether the output is within their bounds, and breaks only the case's
    /// ordinary rule.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub within_bounds: Option<bool>,
    /// The id of the known fault that explains all of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub known_fault: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub worst: Vec<WrongValue>,
    /// The largest error in each of up to 64 equal stretches of the output; `null` where it is not finite.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub profile: Vec<Option<f32>>,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// Values are text, since JSON has no NaN and no 64-bit integers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WrongValue {
    pub index: String,
    pub got: String,
    pub expected: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed: Option<f64>,
}

/// The largest finite error among the values compared, whether or not it was allowed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LargestError {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_error: Option<f64>,
    /// Over the quantized outputs alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_error_steps: Option<f64>,
    /// For exact floats: in units of the last place of that output's largest value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_error_ulp: Option<f32>,
    /// The largest error divided by its bound, where the expected values are exact.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_ratio: Option<f64>,
    /// The same by the case's tolerance, where they are not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tolerance_ratio: Option<f64>,
    /// This and the two after it are those of the worst output, where outputs are judged as a whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mean_error: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cosine: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snr_db: Option<f64>,
}

/// JSON has no infinity, so this stands for an error where none is allowed.
pub(super) const LARGEST_RATIO: f64 = 1e9;

impl LargestError {
    /// The largest error as a share of what was allowed, by whichever rule.
    pub fn share_of_bound(&self) -> Option<f64> {
        self.error_ratio.or(self.tolerance_ratio)
    }

    pub fn include(&mut self, other: Self) {
        let larger = |a: Option<f64>, b: Option<f64>| a.into_iter().chain(b).reduce(f64::max);
        self.max_error = larger(self.max_error, other.max_error);
        self.max_error_steps = larger(self.max_error_steps, other.max_error_steps);
        self.max_error_ulp = self.max_error_ulp.into_iter().chain(other.max_error_ulp).reduce(f32::max);
        self.error_ratio = larger(self.error_ratio, other.error_ratio);
        self.tolerance_ratio = larger(self.tolerance_ratio, other.tolerance_ratio);
        self.mean_error = larger(self.mean_error, other.mean_error);
        let smaller = |a: Option<f64>, b: Option<f64>| a.into_iter().chain(b).reduce(f64::min);
        self.cosine = smaller(self.cosine, other.cosine);
        self.snr_db = smaller(self.snr_db, other.snr_db);
    }
}

impl fmt::Display for LargestError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            self.max_error.map(|error| format!("max error {}", brief(error))),
            self.max_error_steps.map(|steps| format!("{} steps", brief(steps))),
            self.mean_error.map(|error| format!("mean {}", brief(error))),
            self.cosine.map(|cosine| format!("cosine {cosine:.6}")),
            self.snr_db.map(|snr| format!("SNR {snr:.1} dB")),
        ];
        f.write_str(&parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}

/// Four significant digits, which is all that a size of error needs.
pub(super) fn brief(number: f64) -> String {
    let rounded: f64 = format!("{number:.3e}").parse().unwrap_or(number);
    if rounded == 0.0 || (1e-4..1e9).contains(&rounded) {
        format!("{rounded}")
    } else {
        format!("{rounded:e}")
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, &self.summary, ["got", "expected"])
    }
}

impl Difference {
    pub(super) fn new(kind: DifferenceKind, summary: String) -> Self {
        Self { kind, summary, ..Self::default() }
    }

    /// A wrong shape or type, where `form` is the right one.
    pub(super) fn of_form(kind: DifferenceKind, form: String) -> Self {
        Self { summary: format!("expected {form}"), expected_form: Some(form), kind, ..Self::default() }
    }

    pub fn mark_unwritten(&mut self) {
        self.unwritten = true;
        self.summary += UNWRITTEN;
    }

    /// The text for two sides of which neither is known to be right. `other` gave the expected values.
    pub fn between(&self, one: &str, other: &str) -> String {
        let summary = match &self.expected_form {
            Some(form) => &format!("{other} has {form}{}", if self.unwritten { UNWRITTEN } else { "" }),
            None => &self.summary,
        };
        fmt::from_fn(|f| self.write(f, summary, [one, other])).to_string()
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, summary: &str, [got, expected]: [&str; 2]) -> fmt::Result {
        write!(f, "{}, {}: {summary}", self.output, self.tensor)?;
        if self.worst.is_empty() {
            return Ok(());
        }
        let unit = if self.in_steps { " steps" } else { "" };
        let amount = |number: Option<f64>| number.map(|number| brief(number) + unit).unwrap_or_default();
        let has_bounds = self.worst.iter().any(|wrong| wrong.allowed.is_some() || wrong.diff.is_none());
        let mut rows =
            vec![["index", got, expected, "diff", if has_bounds { "allowed" } else { "" }].map(String::from)];
        rows.extend(self.worst.iter().map(|wrong| {
            [
                wrong.index.clone(),
                wrong.got.clone(),
                wrong.expected.clone(),
                amount(wrong.diff),
                amount(wrong.allowed),
            ]
        }));
        // `format!` panics on a larger width.
        let width = |column: usize| {
            rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(u16::MAX.into())
        };
        for row in &rows {
            let cells = row.iter().enumerate().map(|(column, cell)| format!("{cell:<0$}   ", width(column)));
            write!(f, "\n  {}", cells.collect::<String>().trim_end())?;
        }
        Ok(())
    }
}
